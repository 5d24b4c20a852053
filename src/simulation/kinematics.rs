//! Where the colliders are at the start of a frame, and how they move through it.

use std::sync::Arc;

use glam::{DQuat, DVec3};

use crate::model::{Model, Pose, Track};
use crate::physics::motion::ColliderState;
use crate::pipeline::collider_at;

/// What the host wants of a collider by the end of the next frame.
#[derive(Clone, Default)]
pub(super) struct Target {
    pub goal: Option<(DVec3, DQuat)>,
    pub pose: Option<Arc<Pose>>,
}

/// Each list has an entry for each collider. [`Span`](crate::pipeline::Span) explains the first two. A finger's state is that of its mount.
pub(super) struct Kinematics {
    pub states: Vec<ColliderState>,
    pub poses: Vec<Option<[Arc<Pose>; 2]>>,
    /// Of a hand: the gap (m) that the host has asked of its fingers.
    pub gaps: Vec<Option<f64>>,
    /// Of the frame in progress.
    goals: Vec<Option<(DVec3, DQuat)>>,
}

impl Kinematics {
    /// As the scene places them, at `time` (s) of their animations.
    pub fn new(model: &Model, time: f64) -> Self {
        let states = model.initial_colliders();
        let still = |index| model.collider_set().pose(model.scene(), index, time).map(|pose| [pose.clone(), pose]);
        Self {
            poses: (0..states.len()).map(still).collect(),
            gaps: vec![None; states.len()],
            goals: vec![None; states.len()],
            states,
        }
    }

    /// For the frame between two `times` (s). It uses up the `targets`.
    pub fn begin_frame(&mut self, model: &Model, [start, end]: [f64; 2], targets: &mut [Target]) {
        for (index, Target { goal, pose }) in targets.iter_mut().map(std::mem::take).enumerate() {
            let state = &mut self.states[index];
            if let Some(track) = &model.collider_set().tracks[index] {
                *state = envelope(track, model, start);
            } else if let Some(goal) = goal {
                (*state, self.goals[index]) = (state.heading_for(goal, model.frame_seconds()), Some(goal));
            }
            if let Some([from, to]) = &mut self.poses[index] {
                let played =
                    || model.collider_set().pose(model.scene(), index, end).filter(|_| model.is_animated(index));
                *to = pose.or_else(played).unwrap_or_else(|| from.clone());
            }
        }
        for (index, finger) in model.collider_set().fingers() {
            let is_closed = model.scene().colliders[finger.hand].gripper.iter().any(|own| own.is_closed_at(start));
            let gap = self.gaps[finger.hand].unwrap_or(if is_closed { 0.0 } else { finger.gap });
            let [from, to] = [0.0, model.frame_seconds()].map(|elapsed| {
                finger.mount(&collider_at(model, (finger.hand, &self.states[finger.hand]), start, elapsed), gap)
            });
            self.states[index] = ColliderState::still(from).heading_for(to, model.frame_seconds());
        }
    }

    pub fn end_frame(&mut self, model: &Model) {
        for (state, goal) in self.states.iter_mut().zip(&mut self.goals) {
            *state = goal.take().map_or_else(|| state.after(model.frame_seconds()), ColliderState::still);
        }
        self.poses.iter_mut().flatten().for_each(|[from, to]| *from = to.clone());
    }

    /// Puts some `colliders` back as the scene places them. None may be animated.
    pub fn restart(&mut self, model: &Model, colliders: std::ops::Range<usize>) {
        for index in colliders {
            self.states[index] = model.collider_set().initial_state(model.scene(), index);
            self.poses[index] = model.collider_set().pose(model.scene(), index, 0.0).map(|pose| [pose.clone(), pose]);
            self.gaps[index] = None;
        }
    }

    /// Between frames, at `time` (s). `sources` has each new collider's place in the old model.
    pub fn replace_scene(&mut self, [old, new]: [&Model; 2], sources: &[Option<usize>], time: f64) {
        let mut renewed = Self::new(new, time);
        for (index, source) in sources.iter().enumerate().filter_map(|(index, &source)| Some((index, source?))) {
            if goes_on([old, new], [source, index]) {
                renewed.states[index] = self.states[source];
            }
            renewed.gaps[index] = self.gaps[source];
            if has_same_joints([old, new], [source, index]) {
                renewed.poses[index] = self.poses[source].clone();
            }
        }
        *self = renewed;
    }
}

/// Whether a collider stays where it has got to: it is placed and launched in both models alike.
pub(super) fn goes_on([old, new]: [&Model; 2], [source, index]: [usize; 2]) -> bool {
    let role = |model: &Model, index: usize| {
        let collider = &model.scene().colliders[index];
        (ColliderState::initial(collider), collider.keys.is_empty())
    };
    role(old, source) == role(new, index)
}

/// Whether it has the same skin in both, which the host poses.
pub(super) fn has_same_joints([old, new]: [&Model; 2], [source, index]: [usize; 2]) -> bool {
    !new.is_animated(index) && old.scene().colliders[source].mesh == new.scene().colliders[index].mesh
}

/// Where it is at `time` (s), with the highest speeds of the frame that starts then.
fn envelope(track: &Track, model: &Model, time: f64) -> ColliderState {
    let (track, seconds) = (track.during(time), model.substep_seconds());
    let faster =
        |first: DVec3, second: DVec3| if second.length_squared() > first.length_squared() { second } else { first };
    (1..model.substeps()).fold(track.state(time, seconds), |bound, substep| {
        let state = track.state(time + f64::from(substep) * seconds, seconds);
        ColliderState {
            velocity: faster(bound.velocity, state.velocity),
            angular_velocity: faster(bound.angular_velocity, state.angular_velocity),
            ..bound
        }
    })
}
