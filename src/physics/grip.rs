//! A rigid body and the particles on it, once all have taken a substep without each other.
//!
//! Given the body's velocity, each particle's impulse is that of any other contact. So only those six numbers are
//! unknown, and Newton's method finds them with the particles' masses added to the body's. That is
//! what keeps a body stable that is lighter than the cloth it touches.

use glam::{DMat3, DVec3};

use super::body::{MAX_LIFT_SPEED, Rigid, crossing};
use super::collider::{Obstacle, nearest_surface};
use super::contact::impulse;
use super::real::TINY;

/// A solve ends after so many rounds, or when the body is this near (m/s) to what the particles took it for.
pub const MAX_GRIP_ROUNDS: u32 = 8;
pub const GRIP_TOLERANCE: f64 = 1e-5;
/// Impulses that have not converged are scaled to at most this many times those that would take the most energy.
/// Past two they would add some.
pub const MAX_OVERSHOOT: f64 = 1.5;
/// Particles are listed within this share of a cell's diagonal, beside twice what they and the body could cover.
pub const LISTED_SHARE: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Grip {
    /// The particle's, in kg.
    mass: f64,
    /// From the body's centre, in m.
    arm: DVec3,
    /// The particle's, less what it may cover towards the body, in m/s.
    travel: DVec3,
    /// Zero for a tie, which holds in all directions.
    normal: DVec3,
    /// Out of an overlap, in m.
    pub lift: DVec3,
}

/// Whether a particle may meet a body within `seconds`. `speed` (m/s) bounds how fast they close.
pub fn may_grip(body: &Obstacle<f64>, position: DVec3, speed: f64, coarseness: f64, seconds: f64) -> bool {
    nearest_surface::<f64>(body, position.into()).distance
        < body.margin + LISTED_SHARE * coarseness + 2.0 * speed * seconds
}

impl Grip {
    /// For a particle that moved from `start` at `travel` for `seconds`. The body is where it was before that.
    pub fn touching(body: &Obstacle<f64>, mass: f64, start: DVec3, travel: DVec3, seconds: f64) -> Self {
        let surface = nearest_surface::<f64>(body, start.into());
        let (height, normal) = (surface.distance - body.margin, DVec3::from(surface.normal));
        let height = if height.abs() > body.slop { height } else { 0.0 };
        Self {
            mass,
            arm: start - body.centre(),
            travel: travel + normal * (height.max(0.0) / seconds),
            normal,
            lift: normal * (-height).clamp(0.0, MAX_LIFT_SPEED * seconds),
        }
    }

    /// Likewise for one that belongs at `anchor`, in the body's axes.
    pub fn tied(body: &Obstacle<f64>, mass: f64, start: DVec3, travel: DVec3, anchor: DVec3, seconds: f64) -> Self {
        let place = DVec3::from(body.place::<f64>(anchor.into()));
        let travel = travel + ((start - place) / seconds).clamp_length_max(MAX_LIFT_SPEED);
        Self { mass, arm: start - body.centre(), travel, normal: DVec3::ZERO, lift: DVec3::ZERO }
    }

    /// The change of its velocity if the body moves so.
    pub fn change(&self, body: &Rigid, friction: f64) -> DVec3 {
        let relative = self.travel - body.velocity_at(self.arm);
        match -relative.dot(self.normal) {
            _ if self.normal == DVec3::ZERO => -relative,
            push if push > 0.0 => impulse::<f64>(relative.into(), self.normal.into(), push, friction).into(),
            _ => DVec3::ZERO,
        }
    }

    /// How much of a change of the body's velocity it would follow, after such a `change`.
    fn following(&self, body: &Rigid, change: DVec3) -> DMat3 {
        let (normal, relative) = (self.normal, self.travel - body.velocity_at(self.arm));
        let across = |vector: DVec3| vector.reject_from_normalized(normal).length_squared() + TINY;
        let stopped = if normal == DVec3::ZERO { 1.0 } else { (across(change) / across(relative)).sqrt().min(1.0) };
        DMat3::IDENTITY * stopped
            + DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z) * (1.0 - stopped)
    }
}

/// Over the particles that touch, for one guess at the body's velocity.
#[derive(Clone, Copy)]
struct Haul {
    /// On the body.
    impulse: DVec3,
    angular_impulse: DVec3,
    /// The blocks of the mass that follows the body.
    linear: DMat3,
    mixed: DMat3,
    angular: DMat3,
    /// The impulses change the kinetic energy by `square / 2 − work`, without the body's part of the square.
    work: f64,
    square: f64,
}

impl Haul {
    fn new(grips: &[Grip], free: &Rigid, guess: &Rigid, friction: f64) -> Self {
        let (none, zero) = (DVec3::ZERO, DMat3::ZERO);
        let mut sum = Self {
            impulse: none,
            angular_impulse: none,
            linear: zero,
            mixed: zero,
            angular: zero,
            work: 0.0,
            square: 0.0,
        };
        for grip in grips {
            let change = grip.change(guess, friction);
            if change != DVec3::ZERO {
                let (mass, lever) = (grip.following(guess, change) * grip.mass, crossing(grip.arm));
                sum.impulse -= change * grip.mass;
                sum.angular_impulse -= grip.arm.cross(change) * grip.mass;
                sum.linear += mass;
                sum.mixed += lever * mass;
                sum.angular -= lever * mass * lever;
                sum.work -= grip.mass * change.dot(grip.travel - free.velocity_at(grip.arm));
                sum.square += grip.mass * change.length_squared();
            }
        }
        sum
    }

    /// One step of Newton's method from `guess`, which the impulses would turn into `struck`.
    fn improved(&self, guess: Rigid, struck: &Rigid) -> Rigid {
        let (miss, angular_miss) = (struck.velocity - guess.velocity, struck.angular_velocity - guess.angular_velocity);
        let yielding = (DMat3::IDENTITY + self.linear * guess.inverse_mass).inverse();
        let (turning, dragging) =
            (guess.inverse_inertia * self.mixed * yielding, self.mixed.transpose() * guess.inverse_mass);
        let slope = DMat3::IDENTITY + guess.inverse_inertia * self.angular - turning * dragging;
        let turn = slope.inverse() * (angular_miss - turning * miss);
        let velocity = guess.velocity + yielding * (miss - dragging * turn);
        Rigid { velocity, angular_velocity: guess.angular_velocity + turn, ..guess }
    }

    /// The share of the impulses that is safe to apply.
    fn safe_share(&self, body: &Rigid) -> f64 {
        let own = self.impulse.length_squared() * body.inverse_mass
            + self.angular_impulse.dot(body.inverse_inertia * self.angular_impulse);
        (MAX_OVERSHOOT * self.work / (self.square + own + TINY)).clamp(0.0, 1.0)
    }
}

/// Gives the `body`, which reaches `size` (m) from its centre, its part. Each particle's is its
/// [`change`](Grip::change) for the returned guess, times the returned share.
pub fn solve_grips(grips: &[Grip], body: &mut Rigid, friction: f64, size: f64) -> (Rigid, f64) {
    let (free, mut guess, mut round) = (*body, *body, 1);
    loop {
        let haul = Haul::new(grips, &free, &guess, friction);
        let struck = free.struck(haul.impulse, haul.angular_impulse);
        let miss =
            struck.velocity.distance(guess.velocity) + size * struck.angular_velocity.distance(guess.angular_velocity);
        if miss <= GRIP_TOLERANCE || round == MAX_GRIP_ROUNDS {
            let share = haul.safe_share(&free);
            *body = free.struck(haul.impulse * share, haul.angular_impulse * share);
            return (guess, share);
        }
        (guess, round) = (haul.improved(guess, &struck), round + 1);
    }
}
