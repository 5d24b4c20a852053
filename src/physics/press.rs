//! The impulses between two parts of cloth that touch.
//!
//! They change velocities only: a change of position would stretch springs that are far stiffer than a
//! round is short. What a contact keeps giving becomes its *hold*, a force that acts throughout the next
//! round, so that a pile carries its weight without sinking and friction sticks without creeping.

use glam::{DVec3, DVec4};

use super::guard::MAX_LEVER;
use super::pair::{Four, weighted};
use super::real::TINY;
use crate::scene::Integrator;

/// Sweeps over the contacts in each round.
pub const PRESSES: u32 = 3;
/// A pair is a contact if it is expected within this many thicknesses.
pub const NEAR_THICKNESSES: f64 = 1.1;
/// A pair that moves less than this share of its thickness in a round meets where it is.
pub const STILL_SHARE: f64 = 0.05;
/// How fast an overlap is undone, in 1/s. Holds learn from it, which feeds slow swaying at up to a
/// fifth of this rate. With much more than drag takes away, piles never rest.
pub const RECOVERY_RATE: f64 = 2.5;
/// A round also undoes as much of it as the squeeze is past this, but at no more than this speed (m/s).
pub const CRUSHING_SQUEEZE: f64 = 0.6;
pub const MAX_RECOVERY_SPEED: f64 = 0.5;
/// A hold is a spring, which takes this share of the last round's motion out of the next. A spring
/// on the velocity instead would feed vibrations that are faster than a round.
pub const HOLD_STIFFNESS: f64 = 0.5;
/// It also takes over this share of what the round needed beside it, which restores the thickness.
pub const HOLD_UPTAKE: f64 = 0.1;
/// In all it grows by no more than this share of that, or impacts would bounce.
pub const HOLD_GAIN: f64 = 0.25;
/// Between these squeezes both shares rise by one, so that a heavy load is soon carried.
pub const LIGHT_SQUEEZE: f64 = 0.15;
pub const HEAVY_SQUEEZE: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Touch {
    pub weights: DVec4,
    pub normal: DVec3,
    /// The least at which the parts may separate, in m/s. It is negative while they have room.
    pub speed: f64,
    /// The share of the thickness that is lost.
    pub squeeze: f64,
}

/// With the pair's distance now. `moves` are those expected in the round of `seconds`.
#[inline]
pub fn find_touch(points: Four, moves: Four, thickness: f64, is_held: bool, seconds: f64) -> (f64, Option<Touch>) {
    let now = points.gap();
    let closing = (-now.normal.dot(weighted(moves.vectors, now.weights))).max(0.0);
    if !is_held && now.distance - closing > NEAR_THICKNESSES * thickness {
        return (now.distance, None);
    }
    // A held pair closes a gap as gently as it leaves an overlap. All at once, beside its hold, it would chatter.
    let (mut gap, kept) = (now, if is_held { now.distance } else { now.distance.min(thickness) });
    // Met where they are now, the sides of the next triangle would trip a vertex that slides.
    if moves.longest_span() > STILL_SHARE * thickness {
        let later = points.advanced(moves, ((now.distance - kept / 2.0) / (closing + TINY)).min(1.0)).gap();
        if later.normal.dot(now.normal) > 0.0 {
            gap = later;
        }
    }
    // The end of an edge is also the vertex of another pair. Those also carry edges that lie along
    // each other, whose closest point jumps from end to end and would shake them.
    if points.is_edges && (gap.weights.abs().min_element() <= 0.0 || points.are_parallel(thickness)) {
        return (now.distance, None);
    }
    let room = gap.normal.dot(weighted(points.vectors, gap.weights)) - kept;
    let squeeze = (1.0 - kept / thickness).max(0.0);
    let rate = RECOVERY_RATE + (squeeze - CRUSHING_SQUEEZE).max(0.0) / seconds;
    let recovery = (rate * (thickness - kept)).min(MAX_RECOVERY_SPEED);
    (now.distance, Some(Touch { weights: gap.weights, normal: gap.normal, speed: recovery - room / seconds, squeeze }))
}

/// In kg. Each vertex shares its mass among its contacts, whose weights add up to its `burden`,
/// so all of them can push at once without overshooting.
#[inline]
pub fn shared_mass(weights: DVec4, mobilities: DVec4, burdens: DVec4) -> f64 {
    let mobility = weights.abs().dot(mobilities * burdens.max(weights.abs()));
    if mobility > 0.0 { 1.0 / mobility.max(mobilities.max_element() / (MAX_LEVER * MAX_LEVER)) } else { 0.0 }
}

/// The round's whole `impulse` (N·s), corrected for the relative `velocity` that it has left.
#[inline]
pub fn press(touch: &Touch, impulse: DVec3, velocity: DVec3, mass: f64, friction: f64) -> DVec3 {
    within_cone(impulse + (touch.normal * touch.speed - velocity) * mass, touch.normal, f64::MAX, friction)
}

/// How far into the last substep an impulse counts as given, as a share of it. Semi-implicit Euler's
/// velocity is half a substep old, and changing it alone makes the fastest vibrations grow.
pub fn backdating(integrator: Integrator) -> f64 {
    if integrator == Integrator::SemiImplicitEuler { 0.5 } else { 0.0 }
}

/// As an impulse (N·s) over the next round. `travel` is the mean relative velocity of the last.
#[inline]
pub fn next_hold(touch: &Touch, [hold, impulse]: [DVec3; 2], travel: DVec3, mass: f64, friction: f64) -> DVec3 {
    let [held, needed] = [hold.dot(touch.normal), impulse.dot(touch.normal)];
    let urge = ((touch.squeeze - LIGHT_SQUEEZE) / (HEAVY_SQUEEZE - LIGHT_SQUEEZE)).clamp(0.0, 1.0);
    let most = if needed > 0.0 { held + (HOLD_GAIN + urge) * (needed - held).max(0.0) } else { 0.0 };
    let sprung = hold.lerp(impulse, HOLD_UPTAKE + urge) - travel * (HOLD_STIFFNESS * mass);
    within_cone(sprung, touch.normal, most, friction)
}

/// What a contact can give of an `impulse`, pushing with at `most`.
#[inline(always)]
fn within_cone(impulse: DVec3, normal: DVec3, most: f64, friction: f64) -> DVec3 {
    let along = impulse.dot(normal);
    let (push, rub) = (along.min(most).max(0.0), impulse - normal * along);
    normal * push + rub * (friction * push / (rub.length_squared() + TINY).sqrt()).min(1.0)
}
