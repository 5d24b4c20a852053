//! The rigid bodies that are the fingers of grippers.

use glam::{DQuat, DVec3};

use super::ColliderSet;
use super::pins::is_in_time;
use crate::Result;
use crate::physics::motion::ColliderState;
use crate::physics::rigid::finger::Motor;
use crate::scene::{Gripper, Scene};

/// Fingers that are less than this share of their distance from their hand point nowhere.
const MIN_AHEAD_SHARE: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub struct Finger {
    /// Among the colliders.
    pub hand: usize,
    /// Among the bodies.
    pub partner: usize,
    pub motor: Motor,
    /// Between the two when they are fully open, in m.
    pub gap: f64,
    /// Its placement then, in the hand's axes.
    position: DVec3,
    orientation: DQuat,
}

impl Finger {
    /// Its placement on a `hand` in that state, if the two are `gap` (m) apart.
    pub fn mount(&self, hand: &ColliderState, gap: f64) -> (DVec3, DQuat) {
        let orientation = hand.orientation * self.orientation;
        let closing = orientation * self.motor.outward * (self.gap - gap.min(self.gap)) / 2.0;
        (hand.position + hand.orientation * self.position - closing, orientation)
    }
}

impl Gripper {
    /// By its own times, in the frame that starts at `time` (s).
    pub(crate) fn is_closed_at(&self, time: f64) -> bool {
        is_in_time([self.close, self.open].map(|own| own.unwrap_or(f64::INFINITY)), time)
    }
}

impl ColliderSet {
    /// Marks the bodies that are fingers. An island may have a hand without them.
    pub(super) fn find_fingers(&mut self, scene: &Scene) {
        for (hand, gripper) in
            scene.colliders.iter().enumerate().filter_map(|(hand, own)| Some((hand, own.gripper.as_ref()?)))
        {
            let bodies = gripper.fingers.each_ref().map(|name| self.body_of(scene.collider_named(name).ok()?));
            let [Some(first), Some(second)] = bodies else { continue };
            let holder = self.initial_state(scene, hand);
            let [own, other] = [first, second].map(|body| &scene.colliders[self.bodies[body].collider]);
            let apart = own.position - other.position;
            let ahead = (own.position.midpoint(other.position) - holder.position).reject_from(apart);
            let forward =
                if ahead.length() > MIN_AHEAD_SHARE * apart.length() { ahead.normalize() } else { DVec3::ZERO };
            let reaches = [own, other].map(|finger| {
                let (core, radius) = finger.shape.core_and_radius();
                let axis = ColliderState::initial(finger).orientation.inverse() * apart.normalize_or_zero();
                axis.abs().dot(core) + radius
            });
            for (body, partner, collider, outward) in [(first, second, own, apart), (second, first, other, -apart)] {
                let orientation = ColliderState::initial(collider).orientation;
                self.bodies[body].finger = Some(Finger {
                    hand,
                    partner,
                    motor: Motor {
                        outward: orientation.inverse() * outward.normalize_or_zero(),
                        forward: orientation.inverse() * forward,
                        speed: gripper.speed / 2.0,
                        acceleration: gripper.force / self.bodies[body].mass,
                    },
                    gap: apart.length() - reaches[0] - reaches[1],
                    position: holder.orientation.inverse() * (collider.position - holder.position),
                    orientation: holder.orientation.inverse() * orientation,
                });
            }
        }
    }

    pub(super) fn check_fingers(&self, scene: &Scene) -> Result<()> {
        self.fingers().find(|(_, finger)| finger.gap <= 0.0).map_or(Ok(()), |(_, finger)| {
            let key = format!("collider.{}.gripper.fingers", finger.hand);
            Err(scene.invalid(&key, "there is no gap between them; place them as they are when fully open"))
        })
    }

    /// Each with its index among the colliders.
    pub fn fingers(&self) -> impl Iterator<Item = (usize, &Finger)> {
        self.bodies.iter().filter_map(|body| Some((body.collider, body.finger.as_ref()?)))
    }

    /// Whether a `body` meets that collider. A finger may overlap a hand.
    pub fn body_meets(&self, scene: &Scene, body: usize, collider: usize) -> bool {
        let [own, other] = [self.bodies[body].collider, collider].map(|index| &scene.colliders[index]);
        own.collision_groups.world == other.collision_groups.world
            && (self.bodies[body].finger.is_none() || other.gripper.is_none())
    }
}
