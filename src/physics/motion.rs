//! The placement and the velocity of a collider.

use glam::{DQuat, DVec3};

use crate::scene::{Collider, orientation};

/// Where a collider is and how it moves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColliderState {
    /// The position in world coordinates, in m.
    pub position: DVec3,
    /// The rotation from the shape's local axes to the world's.
    pub orientation: DQuat,
    /// The linear velocity, in m/s.
    pub velocity: DVec3,
    /// The angular velocity about the world's axes, in rad/s.
    pub angular_velocity: DVec3,
}

pub(crate) type ColliderParts = (DVec3, DQuat, DVec3, DVec3);

impl ColliderState {
    pub(crate) fn initial(collider: &Collider) -> Self {
        Self {
            position: collider.position,
            orientation: orientation(collider.rotation),
            velocity: collider.velocity,
            angular_velocity: collider.angular_velocity,
        }
    }

    /// As files hold it.
    pub(crate) fn to_parts(self) -> ColliderParts {
        (self.position, self.orientation, self.velocity, self.angular_velocity)
    }

    pub(crate) fn from_parts((position, orientation, velocity, angular_velocity): ColliderParts) -> Self {
        Self { position, orientation, velocity, angular_velocity }
    }

    pub(crate) fn still((position, orientation): (DVec3, DQuat)) -> Self {
        Self { position, orientation, velocity: DVec3::ZERO, angular_velocity: DVec3::ZERO }
    }

    /// With the velocities that take it there in `seconds`, the shorter way round.
    pub(crate) fn heading_for(self, (position, orientation): (DVec3, DQuat), seconds: f64) -> Self {
        let turn =
            if orientation == self.orientation { DQuat::IDENTITY } else { orientation * self.orientation.inverse() };
        let (axis, sine) = (turn.xyz() * turn.w.signum(), turn.xyz().length());
        let angular_velocity = axis.normalize_or_zero() * (2.0 * sine.atan2(turn.w.abs()) / seconds);
        Self { velocity: (position - self.position) / seconds, angular_velocity, ..self }
    }

    pub(crate) fn is_moving(&self) -> bool {
        self.velocity != DVec3::ZERO || self.angular_velocity != DVec3::ZERO
    }

    /// The state `seconds` later.
    pub(crate) fn after(&self, seconds: f64) -> Self {
        if !self.is_moving() {
            return *self;
        }
        let turn = DQuat::from_scaled_axis(self.angular_velocity * seconds);
        Self {
            position: self.position + self.velocity * seconds,
            orientation: (turn * self.orientation).normalize(),
            ..*self
        }
    }
}
