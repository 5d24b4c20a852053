//! The motor of a parallel gripper.
//!
//! Each finger is a rigid body that is steered to a mount, which is where the hand would have it. The two are geared
//! together, so their opening has one limited force. A finger also yields towards its hand, as a sprung fingertip does, so that
//! it can be pressed on a table. In every other way it follows the hand.

use glam::DVec3;

use crate::physics::motion::ColliderState;

/// A finger makes up this share of the way to its mount in a substep.
pub const FINGER_RECOVERY_SHARE: f64 = 0.25;
/// And at most at this speed, in m/s, which bounds the force on what blocks it.
pub const FINGER_RECOVERY_SPEED: f64 = 0.25;
/// It yields at this share of its force, so that it can still close against the friction of that.
pub const FINGER_PUSH_SHARE: f64 = 0.5;

/// Of one finger along its slide.
#[derive(Clone, Copy, Debug, Default)]
pub struct Motor {
    /// Away from the other finger, in its own axes.
    pub outward: DVec3,
    /// Across that and away from the hand, likewise. It is zero if there is no such way.
    pub forward: DVec3,
    /// The most, in m/s and m/s².
    pub speed: f64,
    pub acceleration: f64,
}

/// The velocity and the angular velocity of the first of two `fingers` for a substep of `seconds`.
/// Their velocities hold all other forces, with the `fall` (m/s) that gravity has added.
pub fn drive(
    fingers: [ColliderState; 2],
    mounts: [ColliderState; 2],
    motor: Motor,
    fall: DVec3,
    seconds: f64,
) -> [DVec3; 2] {
    let (outward, rate) = (mounts[0].orientation * motor.outward, FINGER_RECOVERY_SHARE / seconds);
    let errors = [0, 1].map(|side| mounts[side].position - fingers[side].position);
    let lag = (errors[0] - errors[1]).dot(outward) / 2.0;
    let opening = (fingers[0].velocity - fingers[1].velocity).dot(outward) / 2.0;
    // Slow enough to stop at the mount.
    let wanted = lag.signum() * motor.speed.min((motor.acceleration * lag.abs()).sqrt()).min(lag.abs() * rate);
    let most = motor.acceleration * seconds;
    let slide = outward * (opening + (wanted - opening).clamp(-most, most));
    let carried = mounts[0].velocity - mounts[0].angular_velocity.cross(errors[0]);
    let steered = carried + ((errors[0] - outward * lag) * rate).clamp_length_max(FINGER_RECOVERY_SPEED) + slide;
    let forward = mounts[0].orientation * motor.forward;
    let excess = ((steered - fingers[0].velocity + fall).dot(forward) - FINGER_PUSH_SHARE * most).max(0.0);
    let turn = DVec3::AXES.map(|axis| (fingers[0].orientation * axis).cross(mounts[0].orientation * axis));
    [steered - forward * excess, mounts[0].angular_velocity + turn.iter().sum::<DVec3>() * (rate / 2.0)]
}
