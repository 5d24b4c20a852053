//! What a wearer does to its cloths as each frame begins: it leads their pins, and spares them its jumps and a share of its travel.

use glam::{DAffine3, DVec3};

use super::Simulation;
use crate::pipeline::collider_at;
use crate::{ColliderState, Result};

impl Simulation {
    /// The least [`teleport_distance`](crate::scene::Cloth::teleport_distance) of the cloths on each collider that has any, in m.
    fn teleport_distances(&self) -> std::collections::BTreeMap<usize, f64> {
        let mut distances = std::collections::BTreeMap::new();
        for (index, cloth) in self.model.scene().cloths.iter().enumerate() {
            for (distance, carrier) in cloth
                .teleport_distance
                .into_iter()
                .flat_map(|own| std::iter::repeat(own).zip(self.model.carriers_of(index)))
            {
                distances
                    .entry(carrier.collider)
                    .and_modify(|least: &mut f64| *least = least.min(distance))
                    .or_insert(distance);
            }
        }
        distances
    }

    /// Before the colliders begin their frame: one that a program sends too far is put there at once.
    pub(super) fn jump_to_far_goals(&mut self) -> Result<()> {
        for (index, distance) in self.teleport_distances() {
            let position = self.kinematics.states[index].position;
            if let Some((goal, orientation)) =
                self.targets[index].goal.filter(|goal| goal.0.distance(position) > distance)
            {
                self.place_collider(index, goal, orientation)?;
            }
        }
        Ok(())
    }

    /// After that: so is a skin whose next pose lies too far off, as when a clip starts over.
    pub(super) fn jump_to_far_poses(&mut self) {
        for (index, distance) in self.teleport_distances() {
            let Some((skin, [from, to])) = self.model.skin(index).zip(self.kinematics.poses[index].as_mut()) else {
                continue;
            };
            let shift = skin.centre(to) - skin.centre(from);
            if shift.length() > distance {
                *from = skin.transformed(from, DAffine3::from_translation(shift));
                let ColliderState { position, orientation, .. } = self.kinematics.states[index];
                self.carry(
                    self.cloths_on(index),
                    [(position, orientation), (position + orientation * shift, orientation)],
                );
            }
        }
    }

    /// At one `end` of the frame that begins.
    fn collider_and_pose(&self, index: usize, end: usize) -> (ColliderState, Option<&crate::model::Pose>) {
        let (start, elapsed) = (self.timeline.frame_start(&self.model, 0), end as f64 * self.model.frame_seconds());
        let state = collider_at(&self.model, (index, &self.kinematics.states[index]), start, elapsed);
        (state, self.kinematics.poses[index].as_ref().map(|poses| &*poses[end]))
    }

    pub(super) fn lead_skin_pins(&mut self) {
        let pins = self.model.attachments().skin_pins.iter();
        let goals: Vec<_> =
            pins.map(|pin| (pin.vertex, pin.place(&self.model, |index| self.collider_and_pose(index, 1))[0])).collect();
        self.loads.next_pin_goals.extend(goals);
    }

    /// A cloth is given the share that it ignores of each change in its wearer's velocity, and so is its air.
    pub(super) fn ignore_motion(&mut self) {
        for (index, (given, cloth)) in self.model.scene().cloths.iter().zip(self.model.cloths()).enumerate() {
            let carrier = (given.ignored_motion > 0.0).then(|| self.model.carriers_of(index).next()).flatten();
            let Some(collider) =
                carrier.map(|carrier| carrier.collider).filter(|&own| self.model.collider_set().body_of(own).is_none())
            else {
                self.loads.ignored_velocities.remove(&cloth.vertices().start);
                continue;
            };
            if self.halts.contains_key(&index) {
                continue;
            }
            let [from, to] = [0, 1].map(|end| {
                let (state, pose) = self.collider_and_pose(collider, end);
                state.position
                    + state.orientation
                        * self.model.skin(collider).zip(pose).map_or(DVec3::ZERO, |(skin, pose)| skin.centre(pose))
            });
            let ignored = (to - from) * (given.ignored_motion / self.model.frame_seconds());
            let last = self
                .loads
                .ignored_velocities
                .insert(cloth.vertices().start, ignored)
                .unwrap_or(given.velocity * given.ignored_motion);
            for vertex in cloth
                .vertices()
                .filter(|&vertex| ignored != last && cloth.vertex_mass(vertex) > 0.0 && !self.model.is_pinned(vertex))
            {
                *self.edits.kicks.entry(vertex).or_default() += ignored - last;
            }
        }
    }
}
