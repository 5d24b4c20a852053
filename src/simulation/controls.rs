//! What a program can do to the vertices of a running simulation. Each call is checked whole before it changes anything.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Mat4, Vec3};

use super::Simulation;
use crate::checkpoint::Halt;
use crate::limits::{MAX_COORDINATE, MAX_GRAVITY, MAX_SPEED, MAX_SPIN};
use crate::model::{ClothModel, Pose, Skin, collider_name};
use crate::pipeline::{BodyEdit, Field};
use crate::state::check_count;
use crate::{Error, Result};

/// In N or N·s: far beyond any cloth, and far from overflowing f32 on the lightest particle.
const MAX_FORCE: f64 = 1e9;

impl Simulation {
    /// Sets the position of every vertex, including pinned ones, in world coordinates (m).
    ///
    /// The rest shape and the velocities do not change.
    pub fn set_positions(&mut self, positions: &[Vec3]) -> Result<()> {
        self.edits.positions = self.fields("positions", positions, MAX_COORDINATE, "m")?;
        self.unstarted.clear();
        self.edits.teleports.values_mut().for_each(|teleport| teleport.positions = DAffine3::IDENTITY);
        Ok(())
    }

    /// Sets the velocity of every vertex, in m/s. Pinned vertices still follow their pins.
    pub fn set_velocities(&mut self, velocities: &[Vec3]) -> Result<()> {
        self.edits.velocities = self.fields("velocities", velocities, MAX_SPEED, "m/s")?;
        self.edits.teleports.values_mut().for_each(|teleport| teleport.velocities = DQuat::IDENTITY);
        self.edits.kicks.clear();
        Ok(())
    }

    /// Sets the mean wind velocity (m/s) from the next frame on.
    ///
    /// The call is cheap, and the scene's gusts scale with the wind.
    pub fn set_wind(&mut self, wind: impl Into<DVec3>) -> Result<()> {
        self.timeline.next_environment.wind = check_vector("wind", wind.into(), MAX_SPEED, "m/s")?;
        Ok(())
    }

    /// Sets the acceleration of gravity (m/s²) from the next frame on. The call is cheap.
    pub fn set_gravity(&mut self, gravity: impl Into<DVec3>) -> Result<()> {
        self.timeline.next_environment.gravity = check_vector("gravity", gravity.into(), MAX_GRAVITY, "m/s²")?;
        Ok(())
    }

    /// Applies a total `force` (N) to `vertices` throughout the next frame.
    ///
    /// The force is shared in proportion to mass, so all vertices get the same acceleration. Repeated calls add up.
    pub fn apply_force(&mut self, vertices: &[u32], force: impl Into<DVec3>) -> Result<()> {
        let (particles, acceleration) = self.per_mass(vertices, ("force", "N"), force.into())?;
        for vertex in particles {
            *self.loads.next_accelerations.entry(vertex).or_default() += acceleration;
        }
        self.prepare()
    }

    /// Applies a total `impulse` (N·s) to `vertices` immediately.
    ///
    /// The impulse is shared in proportion to mass, so all vertices get the same change in velocity.
    pub fn apply_impulse(&mut self, vertices: &[u32], impulse: impl Into<DVec3>) -> Result<()> {
        let (particles, kick) = self.per_mass(vertices, ("impulse", "N·s"), impulse.into())?;
        for vertex in particles.into_iter().filter(|&vertex| !self.model.is_pinned(vertex)) {
            *self.edits.kicks.entry(vertex).or_default() += kick;
        }
        Ok(())
    }

    /// Pulls `vertex` towards `target` (m) with at most `max_force` (N), until [`release_grab`](Self::release_grab).
    ///
    /// Call this again to move the target. Colliders still stop the vertex, and a pin still holds it.
    pub fn grab(&mut self, vertex: u32, target: impl Into<DVec3>, max_force: f64) -> Result<()> {
        let target = check_vector("target", target.into(), MAX_COORDINATE, "m")?;
        self.check_vertex(vertex)?;
        if !(1e-12..=MAX_FORCE).contains(&max_force) {
            return Err(Error::invalid(
                "max_force",
                format!("{max_force} is out of range; use 1e-12 to {MAX_FORCE:e} N"),
            ));
        }
        if let Some(particle) = self.model.particle(vertex) {
            self.loads.grabs.insert(particle, (target, max_force));
            self.loads.publish(&self.model, [particle], &mut self.edits);
        }
        self.prepare()
    }

    /// Ends the grab of `vertex`, if there is one.
    pub fn release_grab(&mut self, vertex: u32) {
        if let Some(particle) = self.check_vertex(vertex).ok().and_then(|()| self.model.particle(vertex))
            && self.loads.grabs.remove(&particle).is_some()
        {
            self.loads.publish(&self.model, [particle], &mut self.edits);
        }
    }

    /// By cloth.
    fn fields(&self, name: &str, values: &[Vec3], largest: f64, unit: &str) -> Result<BTreeMap<usize, Field>> {
        check_count(name, values.len(), self.model.particles())?;
        if let Some(vertex) = values.iter().position(|value| !is_within(value.as_dvec3(), largest)) {
            check_vector(&format!("{name}[{vertex}]"), values[vertex].as_dvec3(), largest, unit)?;
        }
        let of_cloth = |cloth: &ClothModel| {
            Field::Given(values[cloth.vertices().start as usize..][..cloth.vertices().len()].to_vec())
        };
        Ok(self.model.cloths().iter().map(of_cloth).enumerate().collect())
    }

    /// Also returns what is stepped for `vertices`, each once.
    fn per_mass(&self, vertices: &[u32], (name, unit): (&str, &str), total: DVec3) -> Result<(BTreeSet<u32>, DVec3)> {
        check_vector(name, total, MAX_FORCE, unit)?;
        vertices.iter().try_for_each(|&vertex| self.check_vertex(vertex))?;
        let particles: BTreeSet<_> = vertices.iter().filter_map(|&vertex| self.model.particle(vertex)).collect();
        let mass: f64 = particles.iter().map(|&particle| self.model.vertex_mass(particle)).sum();
        Ok((particles, total / mass))
    }

    pub(super) fn check_between_frames(&self, key: &str) -> Result<()> {
        if self.is_between_frames() {
            return Ok(());
        }
        Err(Error::invalid(key, "the simulation is in the middle of a frame; step to its end first"))
    }

    pub(super) fn check_vertex(&self, vertex: u32) -> Result<()> {
        check_index("vertex", vertex as usize, "the scene", self.model.particles())
    }
}

impl Simulation {
    /// Moves a collider to `position` (m) and `orientation` over the next frame, pushing cloth on the way.
    ///
    /// The collider then stops. It must have neither keyframes (`keys`) nor a mass.
    pub fn move_collider(&mut self, index: usize, position: impl Into<DVec3>, orientation: DQuat) -> Result<()> {
        self.check_can_be_moved(index)?;
        self.targets[index].goal = Some(check_placement(("position", position.into()), ("orientation", orientation))?);
        self.prepare()
    }

    /// Returns each collider's target from [`move_collider`](Self::move_collider), or else its current position (m) and
    /// orientation. Call this between frames.
    pub fn collider_goals(&self) -> Vec<(DVec3, DQuat)> {
        let goals = self.colliders().into_iter().zip(&self.targets);
        goals.map(|(now, target)| target.goal.unwrap_or((now.position, now.orientation))).collect()
    }

    pub(super) fn check_can_be_moved(&self, index: usize) -> Result<()> {
        self.check_has_no_keys(index)?;
        if self.scene().colliders[index].mass.is_some() {
            return Err(self.refusal(index, "has a mass; use place_collider or set_collider_velocity"));
        }
        Ok(())
    }

    /// Teleports a collider to `position` (m) and `orientation` without pushing anything. Call this between frames.
    ///
    /// Its fingers and every cloth that it wears or holds are [teleported](Self::teleport_cloth) with it, and a pending
    /// [`move_collider`](Self::move_collider) is cancelled. For a rigid body that holds cloth, or a hand with fingers,
    /// this also calls [`wait`](Self::wait).
    pub fn place_collider(&mut self, index: usize, position: impl Into<DVec3>, orientation: DQuat) -> Result<()> {
        self.check_can_jump(index)?;
        let (position, orientation) = check_placement(("position", position.into()), ("orientation", orientation))?;
        let (slot, cloths) = (self.model.collider_set().body_of(index), self.cloths_on(index));
        if slot.is_some() && !cloths.is_empty() {
            self.wait()?;
        }
        let fingers = self.model.collider_set().fingers().filter(|(_, finger)| finger.hand == index);
        let fingers: Vec<_> = fingers.map(|(finger, _)| finger).collect();
        if !fingers.is_empty() {
            self.wait()?;
        }
        let states = self.colliders();
        let (old, turn) = (states[index], orientation * states[index].orientation.inverse());
        for finger in fingers {
            let own = states[finger];
            self.place_collider(finger, position + turn * (own.position - old.position), turn * own.orientation)?;
        }
        self.carry(cloths, [(old.position, old.orientation), (position, orientation)]);
        self.targets[index].goal = None;
        let state = match slot {
            Some(slot) => {
                let edit = self.body_edit(slot);
                edit.is_placed = true;
                &mut edit.state
            }
            None => &mut self.kinematics.states[index],
        };
        (state.position, state.orientation) = (position, orientation);
        Ok(())
    }

    /// Sets a collider's `velocity` (m/s) and `angular_velocity` (rad/s). Call this between frames.
    ///
    /// A collider without a mass keeps moving at these velocities.
    pub fn set_collider_velocity(
        &mut self,
        index: usize,
        velocity: impl Into<DVec3>,
        angular_velocity: impl Into<DVec3>,
    ) -> Result<()> {
        self.check_can_jump(index)?;
        let velocity = check_vector("velocity", velocity.into(), MAX_SPEED, "m/s")?;
        let angular_velocity = check_vector("angular_velocity", angular_velocity.into(), MAX_SPIN, "rad/s")?;
        let state = match self.model.collider_set().body_of(index) {
            Some(slot) => {
                let edit = self.body_edit(slot);
                edit.is_launched = true;
                &mut edit.state
            }
            None => &mut self.kinematics.states[index],
        };
        (state.velocity, state.angular_velocity) = (velocity, angular_velocity);
        self.prepare()
    }

    /// Moves a skinned collider to a new pose over the next frame. The collider then holds that pose.
    ///
    /// Its mesh must be `skinned` and have no `animation`. Pass one skinning matrix for each of its
    /// [`joints`](crate::ColliderModel::joints), as a vertex shader would get it: the joint's transform times its
    /// inverse bind matrix, in the units and axes of the mesh's file.
    pub fn set_joints(&mut self, index: usize, joints: &[Mat4]) -> Result<()> {
        let skin = self.skin_to_set(index)?;
        let count = skin.joint_names().count();
        if joints.len() != count {
            return Err(Error::invalid(
                "joints",
                format!("there are {}; give one for each of the {count}", joints.len()),
            ));
        }
        let affine = |joint: &Mat4| DAffine3::from_mat4(DMat4::from_cols_array(&joint.to_cols_array().map(f64::from)));
        let pose = skin.pose(&joints.iter().map(affine).collect::<Vec<_>>());
        if !pose.is_in_range() {
            return Err(Error::invalid(
                "joints",
                format!("they must be finite, and keep the skin within {MAX_COORDINATE:e} m"),
            ));
        }
        self.targets[index].pose = Some(pose);
        Ok(())
    }

    /// Moves the vertices of a collider's mesh to `positions` over the next frame. The mesh then holds that shape.
    ///
    /// Pass one position per vertex, in the mesh's own units and axes. The mesh must be
    /// [`deformable`](crate::scene::Mesh::deformable), or `skinned` without an `animation`.
    pub fn set_vertices(&mut self, index: usize, positions: &[Vec3]) -> Result<()> {
        let skin = self.skin_to_set(index)?;
        check_count("positions", positions.len(), skin.vertex_count())?;
        let joints = self.targets[index].pose.clone().unwrap_or_else(|| self.latest_pose(index, skin));
        let pose = skin.deformed(&joints, positions);
        if !(positions.iter().all(|position| position.is_finite()) && pose.is_in_range()) {
            return Err(Error::invalid("positions", format!("they must be finite, and within {MAX_COORDINATE:e} m")));
        }
        self.targets[index].pose = Some(pose);
        Ok(())
    }

    /// At the end of the frame in progress, unless the collider is only to come.
    fn latest_pose(&self, index: usize, skin: &Skin) -> Arc<Pose> {
        let poses = self.kinematics.poses.get(index).and_then(Option::as_ref).filter(|[_, pose]| skin.takes(pose));
        poses.map_or_else(|| skin.pose_at(0.0, false), |[_, pose]| pose.clone())
    }

    fn skin_to_set(&self, index: usize) -> Result<&Skin> {
        self.check_collider(index)?;
        let model = self.newest_model();
        model.skin(index).filter(|_| !model.is_animated(index)).ok_or_else(|| {
            self.refusal(index, "has no joints to set; give it a mesh with `skinned = true` and no `animation`")
        })
    }

    /// Moves a pinned `vertex` to `position` (m) over the next frame. The vertex then stays there.
    pub fn move_pin(&mut self, vertex: u32, position: impl Into<DVec3>) -> Result<()> {
        self.check_vertex(vertex)?;
        let position = check_vector("position", position.into(), MAX_COORDINATE, "m")?;
        let Some(particle) = self.model.particle(vertex) else { return Ok(()) };
        let is_on_skin =
            self.newest_model().attachments().skin_pins.binary_search_by_key(&particle, |pin| pin.vertex).is_ok();
        if is_on_skin || !self.newest_model().has_fixed_pin(particle) {
            let problem =
                format!("{vertex} has no pin, or one that is attached to a collider; pin it, or move that collider");
            return Err(Error::invalid("vertex", problem));
        }
        self.loads.next_pin_goals.insert(particle, position);
        self.prepare()
    }

    /// Teleports a whole cloth: rotates it about the world's origin, then moves it by `translation` (m).
    ///
    /// Its pins, pin targets and grabs move with it and its velocities are rotated, so the jump does not disturb it.
    pub fn teleport_cloth(&mut self, cloth: usize, translation: impl Into<DVec3>, rotation: DQuat) -> Result<()> {
        check_index("cloth", cloth, "the scene", self.model.cloths().len())?;
        let (translation, rotation) = check_placement(("translation", translation.into()), ("rotation", rotation))?;
        self.teleport(cloth, translation, rotation);
        Ok(())
    }

    /// As a frame ends, the colliders whose keys jump take their cloths along.
    pub(super) fn follow_jumps(&mut self) {
        let (model, times) = (self.model.clone(), [0, 1].map(|frames| self.timeline.frame_start(&self.model, frames)));
        for (index, track) in model.collider_set().tracks.iter().enumerate() {
            if let Some(placements) = track.as_ref().and_then(|track| track.jump(times)) {
                self.carry(self.cloths_on(index), placements);
            }
        }
    }

    /// Those that a collider wears or holds by a pin, and that are running.
    pub(super) fn cloths_on(&self, index: usize) -> Vec<usize> {
        let is_on = |&cloth: &usize| {
            !self.halts.contains_key(&cloth) && self.model.carriers_of(cloth).any(|own| own.collider == index)
        };
        (0..self.model.cloths().len()).filter(is_on).collect()
    }

    pub(super) fn carry(&mut self, cloths: impl IntoIterator<Item = usize>, [from, to]: [(DVec3, DQuat); 2]) {
        let rotation = to.1 * from.1.inverse();
        cloths.into_iter().for_each(|cloth| self.teleport(cloth, to.0 - rotation * from.0, rotation));
    }

    fn teleport(&mut self, cloth: usize, translation: DVec3, rotation: DQuat) {
        let (jump, vertices) =
            (DAffine3::from_rotation_translation(rotation, translation), self.model.cloths()[cloth].vertices());
        let teleport = self.edits.teleports.entry(cloth).or_default();
        (teleport.positions, teleport.velocities) = (jump * teleport.positions, rotation * teleport.velocities);
        self.unstarted.entry(cloth).and_modify(|earlier| *earlier = jump * *earlier);
        // It must not make this jump again when it wakes.
        if let Some(Halt::Paused(Some((position, orientation)))) = self.halts.get_mut(&cloth) {
            (*position, *orientation) = (jump.transform_point3(*position), rotation * *orientation);
        }
        self.edits.kicks.range_mut(vertices).for_each(|(_, kick)| *kick = rotation * *kick);
        self.loads.teleport(&self.model, &self.model.cloths()[cloth], jump, &mut self.edits);
    }

    pub(super) fn body_edit(&mut self, slot: usize) -> &mut BodyEdit {
        let count = self.model.collider_set().bodies.len();
        &mut self.edits.bodies.get_or_insert_with(|| (0..count).map(BodyEdit::keeping).collect())[slot]
    }

    fn check_has_no_keys(&self, index: usize) -> Result<()> {
        self.check_collider(index)?;
        if self.scene().colliders[index].keys.is_empty() {
            return Ok(());
        }
        Err(self.refusal(index, "follows its keys; reconfigure the scene without them"))
    }

    fn check_can_jump(&self, index: usize) -> Result<()> {
        self.check_has_no_keys(index)?;
        if self.is_between_frames() {
            return Ok(());
        }
        Err(self.refusal(index, "is in the middle of a frame; step to its end first"))
    }

    pub(super) fn refusal(&self, index: usize, problem: &str) -> Error {
        Error::invalid("collider", format!("{} {problem}", collider_name(&self.scene().colliders[index], index)))
    }
}

pub fn is_within(vector: DVec3, largest: f64) -> bool {
    vector.abs().cmple(DVec3::splat(largest)).all()
}

pub fn check_vector(name: &str, vector: DVec3, largest: f64, unit: &str) -> Result<DVec3> {
    if is_within(vector, largest) {
        return Ok(vector);
    }
    Err(Error::invalid(name, format!("{vector} is out of range; use -{largest:e} to {largest:e} {unit}")))
}

/// Each comes with its name. The rotation is returned at unit length.
pub fn check_placement((name, position): (&str, DVec3), (turn, rotation): (&str, DQuat)) -> Result<(DVec3, DQuat)> {
    let position = check_vector(name, position, MAX_COORDINATE, "m")?;
    match DVec4::from(rotation).try_normalize() {
        Some(unit) => Ok((position, DQuat::from_vec4(unit))),
        None => Err(Error::invalid(turn, format!("{rotation} is no rotation; pass a unit quaternion"))),
    }
}

/// `owner` has `count` of what is called `name`.
pub fn check_index(name: &str, index: usize, owner: &str, count: usize) -> Result<()> {
    if index < count {
        return Ok(());
    }
    Err(Error::invalid(name, format!("there is no {name} {index}; {owner} has {count}, counted from 0")))
}
