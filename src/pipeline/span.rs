//! Some substeps of one frame, and where the colliders are in them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};

use crate::math::Scalar;
use crate::model::{Carrier, ClothModel, Environment, Model, Pose};
use crate::physics::collider::Obstacle;
use crate::physics::integrators::explicit::Timing;
use crate::physics::integrators::implicit::BDF2_MEMORY;
use crate::physics::motion::ColliderState;
use crate::scene::Integrator;

/// A time this near to the end of a substep, as a share of it, belongs to the next.
const ROUNDING_SHARE: f64 = 1e-6;

/// Consecutive substeps of one frame. How a frame is cut into spans never changes its result.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    pub model: &'a Model,
    /// The frame that is being made, from 1.
    pub frame: u64,
    /// When the frame starts, in s.
    pub frame_start: f64,
    pub substeps: Range<u32>,
    pub environment: Environment,
    /// At the start of the frame. Their velocities hold throughout it; under keys they only bound its speeds.
    /// Those of rigid bodies are out of date.
    pub colliders: &'a [ColliderState],
    /// For each collider that has a skin: at the start of the frame and at its end.
    pub poses: &'a [Option<[Arc<Pose>; 2]>],
    /// By pinned vertex: where it is to be at the end of the frame.
    pub pin_goals: &'a BTreeMap<u32, DVec3>,
    /// By the first vertex of a cloth: the part of its wearer's velocity that it ignores, in m/s. Its air moves along.
    pub ignored_velocities: &'a BTreeMap<u32, DVec3>,
    /// By the first vertex of a cloth that has been teleported: where it feels the gusts, in m.
    pub gust_places: &'a BTreeMap<u32, DVec3>,
    /// Whether earlier steps say nothing about the first: the state or the kind of step was replaced.
    pub is_fresh: bool,
    /// Whether the first has to measure anew where attached vertices are on their colliders.
    pub reanchors: bool,
    /// Whether it begins a search and a round wherever it is in them, since something was moved by hand.
    pub restarts: bool,
    /// Whether the impulses of the colliders are added up in this frame.
    pub measures_forces: bool,
}

impl Span<'_> {
    pub fn ends_frame(&self) -> bool {
        self.substeps.end == self.model.substeps()
    }

    pub fn part(&self, substeps: Range<u32>) -> Self {
        Self {
            is_fresh: self.is_fresh_at(substeps.start),
            reanchors: self.reanchors_at(substeps.start),
            restarts: self.restarts && substeps.start == self.substeps.start,
            substeps,
            ..*self
        }
    }

    /// Whether it has moving pins or rigid bodies.
    pub fn has_movers(&self) -> bool {
        self.moving_pins() > 0 || !self.model.collider_set().bodies.is_empty()
    }

    pub fn has_work_between_substeps(&self) -> bool {
        self.has_movers() || self.model.rounds().is_some()
    }

    pub fn moving_pins(&self) -> usize {
        self.model.attachments().carried_pins.len() + self.pin_goals.len()
    }

    pub fn reanchors_at(&self, substep: u32) -> bool {
        self.reanchors && substep == self.substeps.start
    }

    /// If bending is taken anew before `substep`, the time (s) to the middle of those that it is held for.
    pub fn bending_lead(&self, substep: u32) -> Option<f64> {
        let period = self.model.bending_periods()?.around(substep);
        let is_due = period.start == substep || (self.restarts && substep == self.substeps.start);
        is_due.then(|| self.elapsed(period.end - substep - 1) / 2.0)
    }

    /// Whether a collider stays where it is throughout the frame.
    pub fn is_still(&self, index: usize) -> bool {
        let collider_set = self.model.collider_set();
        !self.colliders[index].is_moving()
            && collider_set.tracks[index].is_none()
            && collider_set.body_of(index).is_none()
            && self.poses[index].is_none()
    }

    /// From the start of the frame to the start of `substep`, in s.
    pub fn elapsed(&self, substep: u32) -> f64 {
        f64::from(substep) * self.model.substep_seconds()
    }

    /// On a cloth at both ends of the frame, in m/s. They change evenly in between.
    pub fn gusts(&self, cloth: &ClothModel) -> [DVec3; 2] {
        let times = [self.frame_start, self.frame_start + self.model.frame_seconds()];
        let place = self.gust_places.get(&cloth.vertices().start).copied().unwrap_or_else(|| cloth.middle());
        let gusts = times.map(|time| self.model.gust(&self.environment, place, time));
        self.ignored_velocities.get(&cloth.vertices().start).map_or(gusts, |ignored| gusts.map(|gust| gust + ignored))
    }

    /// For each tether: its place at both ends of the frame (m), and the direction away from the skin in between.
    pub fn tether_paths(&self) -> impl Iterator<Item = [DVec3; 3]> {
        let states = [0.0, self.model.frame_seconds()]
            .map(|elapsed| Vec::from_iter((0..self.colliders.len()).map(|index| self.collider(index, elapsed))));
        self.model.attachments().tethers.iter().map(move |tether| {
            let [[from, first], [to, last]] = [0, 1].map(|end| {
                tether.place(self.model, |index| {
                    (states[end][index], self.poses[index].as_ref().map(|poses| &*poses[end]))
                })
            });
            [from, to, (first + last).normalize_or(DVec3::Y)]
        })
    }

    /// The share of the frame that has passed in the middle of `substep`.
    pub fn middle_share(&self, substep: u32) -> f64 {
        (f64::from(substep) + 0.5) / f64::from(self.model.substeps())
    }

    /// In m/s, with those `gusts`.
    pub fn wind(&self, [first, last]: [DVec3; 2], substep: u32) -> DVec3 {
        self.environment.wind + first.lerp(last, self.middle_share(substep))
    }

    pub fn is_fresh_at(&self, substep: u32) -> bool {
        self.is_fresh && substep == self.substeps.start
    }

    /// How much an implicit step takes over from the last. BDF2 starts with a step of implicit Euler.
    pub fn memory(&self, substep: u32) -> f64 {
        if self.model.scene().solver.integrator == Integrator::Bdf2 && !self.is_fresh_at(substep) {
            BDF2_MEMORY
        } else {
            0.0
        }
    }

    /// The share of a substep by which positions trail a change of velocity.
    pub fn lag(&self, substep: u32) -> f64 {
        match self.model.scene().solver.integrator {
            integrator if let Some(timing) = Timing::of(integrator) => timing.lag,
            Integrator::ImplicitEuler | Integrator::Bdf2 => self.memory(substep) / (1.0 - self.memory(substep)),
            _ => 0.5,
        }
    }

    /// Collider `index` when `elapsed` (s) of the frame have passed. Its velocities hold to the end of that substep.
    pub fn collider(&self, index: usize, elapsed: f64) -> ColliderState {
        collider_at(self.model, (index, &self.colliders[index]), self.frame_start, elapsed)
    }

    /// The same as a cloth sees it.
    pub fn obstacle<T: Scalar>(&self, index: usize, elapsed: f64, cloth: &ClothModel, origin: DVec3) -> Obstacle<T> {
        self.obstacle_in(&self.collider(index, elapsed), index, cloth, origin)
    }

    /// The same, with speeds that it does not exceed in this frame.
    pub fn envelope(&self, index: usize, elapsed: f64, cloth: &ClothModel, origin: DVec3) -> Obstacle<f64> {
        let ColliderState { position, orientation, .. } = self.collider(index, elapsed);
        self.obstacle_in(&ColliderState { position, orientation, ..self.colliders[index] }, index, cloth, origin)
    }

    fn obstacle_in<T: Scalar>(
        &self,
        state: &ColliderState,
        index: usize,
        cloth: &ClothModel,
        origin: DVec3,
    ) -> Obstacle<T> {
        let sizes = [cloth.extent(), cloth.margin * self.model.margin_share(index)];
        let collider = &self.model.scene().colliders[index];
        Obstacle::seen_by(collider, state, sizes, origin).met_if(cloth.meets(collider))
    }

    /// From a carrier's axes to the world's, at the start of `substep`.
    pub fn carrier(&self, Carrier { collider, joint }: Carrier, substep: u32) -> DAffine3 {
        let ColliderState { position, orientation, .. } = self.collider(collider, self.elapsed(substep));
        let placement = DAffine3::from_rotation_translation(orientation, position);
        let Some((joint, [from, to])) = joint.zip(self.poses[collider].as_ref()) else { return placement };
        placement * Pose::joint_between(from, to, joint, f64::from(substep) / f64::from(self.model.substeps()))
    }

    /// Its inverse. A joint that is scaled to nothing takes every point to its origin.
    pub fn carrier_inverse(&self, carrier: Carrier, substep: u32) -> DAffine3 {
        let DAffine3 { matrix3, translation } = self.carrier(carrier, substep);
        let matrix3 = Some(matrix3.inverse()).filter(|inverse| inverse.as_mat3().is_finite()).unwrap_or(DMat3::ZERO);
        DAffine3 { matrix3, translation: matrix3 * -translation }
    }
}

/// See [`Span::collider`]. It has that `state` as the frame starts at `frame_start` (s).
pub(crate) fn collider_at(
    model: &Model,
    (index, state): (usize, &ColliderState),
    frame_start: f64,
    elapsed: f64,
) -> ColliderState {
    let Some(track) = &model.collider_set().tracks[index] else { return state.after(elapsed) };
    let seconds = model.substep_seconds();
    let start = (elapsed / seconds + ROUNDING_SHARE).floor() * seconds;
    track.during(frame_start).state(frame_start + start, seconds).after(elapsed - start)
}
