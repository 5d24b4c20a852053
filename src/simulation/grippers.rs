//! Holding cloth: with fingers, or by attaching the vertices near a collider.

use glam::Vec3;

use super::Simulation;
use crate::limits::MAX_COORDINATE;
use crate::{Error, Result};

impl Simulation {
    /// Drives the fingers of a `hand` with a [`gripper`](crate::scene::Collider::gripper) towards a `gap` (m), from the
    /// next frame on.
    ///
    /// The fingers stop at whatever they pinch, and open no wider than their starting gap. After this call, the
    /// gripper's own closing and opening times are ignored.
    pub fn move_fingers(&mut self, hand: usize, gap: f64) -> Result<()> {
        self.check_between_frames("collider")?;
        self.check_collider(hand)?;
        if self.scene().colliders[hand].gripper.is_none() {
            return Err(self.refusal(hand, "has no fingers; give it a `gripper`"));
        }
        self.kinematics.gaps[hand] = Some(check_length("gap", gap)?);
        Ok(())
    }

    /// Attaches the vertices within `radius` (m) of a collider's position to that collider, and returns them.
    ///
    /// Call this between frames. The collider releases its previous grasp, takes vertices from other grasps, and skips
    /// pinned vertices. The scene is not modified: a checkpoint restores the grasp, and a reset ends it.
    pub fn grasp(&mut self, collider: usize, radius: f64) -> Result<Vec<u32>> {
        self.check_between_frames("collider")?;
        self.check_collider(collider)?;
        check_length("radius", radius)?;
        let positions = self.state()?.positions;
        let held = self.plan_grasp(collider, radius, &positions);
        self.adopt_grasps().map(|()| held)
    }

    /// Ends the grasp of a collider, if it has one. The vertices keep their velocity.
    pub fn release_grasp(&mut self, collider: usize) -> Result<()> {
        self.check_between_frames("collider")?;
        self.check_collider(collider)?;
        if self.plan_release(collider) { self.adopt_grasps() } else { Ok(()) }
    }

    /// The vertices that a collider has grasped.
    pub fn grasped(&self, collider: usize) -> impl Iterator<Item = u32> {
        self.loads.grasps.iter().filter(move |&(_, &holder)| holder == collider).map(|(&vertex, _)| vertex)
    }

    /// Takes effect with [`adopt_grasps`](Self::adopt_grasps), so that many cost no more than one.
    pub(super) fn plan_grasp(&mut self, collider: usize, radius: f64, positions: &[Vec3]) -> Vec<u32> {
        let (centre, world) =
            (self.colliders()[collider].position, self.scene().colliders[collider].collision_groups.world);
        let cloths = self.model.cloths().iter().enumerate();
        let cloths = cloths.filter(|(index, cloth)| cloth.groups.world == world && !self.halts.contains_key(index));
        let is_taken = |&vertex: &u32| {
            positions[vertex as usize].as_dvec3().distance(centre) <= radius
                && self.model.particle(vertex) == Some(vertex)
                && !self.model.has_pin(vertex)
        };
        let held: Vec<_> = cloths.flat_map(|(_, cloth)| cloth.vertices()).filter(is_taken).collect();
        self.plan_release(collider);
        self.loads.grasps.extend(held.iter().map(|&vertex| (vertex, collider)));
        held
    }

    /// Likewise. Returns whether it held any.
    pub(super) fn plan_release(&mut self, collider: usize) -> bool {
        self.loads.grasps.extract_if(.., |_, holder| *holder == collider).count() > 0
    }
}

pub(super) fn check_length(name: &str, length: f64) -> Result<f64> {
    if (0.0..=MAX_COORDINATE).contains(&length) {
        return Ok(length);
    }
    Err(Error::invalid(name, format!("{length} is out of range; use 0 to {MAX_COORDINATE:e} m")))
}
