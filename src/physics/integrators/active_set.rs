//! Contact within an implicit solve.
//!
//! Clipping a long step afterwards would tear the cloth, so the solve has to know what is held.
//! That is decided from the expected motion and from the impulse that contact gave in the last
//! solve. A particle that sticks loses all freedom. One that slides loses the normal, and feels
//! Coulomb's force against its expected direction and a brake on turning from that.

use super::explicit::Motion;
use super::filter::Freedom;
use crate::math::{Mask, Real, Vector};
use crate::physics::collider::Obstacle;
use crate::physics::contact::{Approach, rebound};

/// The least square of a normal's free part that still takes a dimension away.
pub const MIN_OPENING: f64 = 0.01;
/// The brake is at most the inertia over this.
pub const MIN_SLIP: f64 = 1e-4;
/// Motion along a surface counts as this share of it into the surface.
pub const GRAZING: f64 = 1e-5;
/// Friction has reversed a particle if it moves with it by more than this share of the impulse.
pub const REVERSAL: f64 = 1e-3;

#[derive(Clone, Copy)]
pub struct ActiveSet<R> {
    /// What is expected, made to respect the colliders.
    pub motion: Motion<R>,
    pub freedom: Freedom<R>,
    /// Sliding friction adds `friction − brake·(brake·travel)` to the travel.
    pub friction: Vector<R>,
    pub brake: Vector<R>,
}

/// What is known of a particle beside its expected motion.
#[derive(Clone, Copy)]
pub struct Loading<R> {
    /// What contact added to its travel in the last solve, in m/s.
    pub impulse: Vector<R>,
    /// Roughly how many of its own masses move with it within a step.
    pub inertia: R,
    /// The most pressure that counts for friction, in m/s.
    pub max_pressure: R,
    /// Whether a solve follows. If not, a particle that was pulled onto a surface stays held there.
    pub may_let_go: bool,
    /// At the start of the step.
    pub velocity: Vector<R>,
}

#[inline(always)]
pub fn activate_contact<R: Real>(
    active: &mut ActiveSet<R>,
    loading: &mut Loading<R>,
    free: R::Mask,
    obstacle: &Obstacle<R::Scalar>,
    seconds: R,
) {
    let (zero, one) = (seconds.constant(0.0), seconds.constant(1.0));
    let mut approach = Approach::new(&active.motion, obstacle, seconds);
    // An overlap counts as a touch here. It is lifted at the end of the step.
    approach.look_ahead(&mut { active.motion }, free, obstacle, seconds);
    let Approach { normal, carried, travel, .. } = approach;
    let is_close = (-zero.splat(obstacle.margin)).less_than(approach.excess());
    let (excess, pressure) = (approach.excess() / seconds, loading.impulse.dot(normal));
    let pressure = if loading.may_let_go { pressure } else { pressure.max(zero) };
    // Rounding must not decide about a particle that glides on the surface, or lands just on it.
    let doubt = (travel.nonzero_square() + carried.dot(carried)).sqrt() * one.constant(GRAZING);
    let push = excess + pressure + doubt + approach.gap.max(zero).min(zero.splat(obstacle.slop)) / seconds;
    let is_first =
        !zero.less_than(active.freedom.axis.dot(active.freedom.axis)) & zero.less_than(active.freedom.others);
    let active_sets = free & is_close & zero.less_than(push);
    if !active_sets.any() {
        return;
    }

    // What friction would have to take to stop it, and what it can.
    let inertia = R::select(zero.less_than(pressure), loading.inertia, one);
    let (momentum, rubbed) = (travel.across(normal) * inertia, loading.impulse.across(normal));
    // After a bounce, the pressure that counts may be less than the speed of leaving.
    let counted = (push - (pressure - loading.max_pressure).max(zero)).max(zero);
    let (slide, limit) = (momentum - rubbed, zero.splat(obstacle.friction) * counted);
    let inverse_length = slide.nonzero_square().inverse_sqrt();
    let stopped = limit * inverse_length;
    let has_reversed = is_first & (rubbed.nonzero_square() * one.constant(REVERSAL)).less_than(momentum.dot(rubbed));
    // A wedge within the angle of friction holds with any force.
    let (opening, friction) = (active.freedom.project(normal), zero.splat(obstacle.friction));
    let is_wedged = active.freedom.axis.dot(normal).less_than(zero)
        & opening.dot(opening).less_than(friction * friction * (one - opening.dot(opening)));
    let slides =
        active_sets & stopped.less_than(one) & !(has_reversed & zero.less_than(pressure.min(limit))) & !is_wedged;
    let firmness = inertia * stopped / (one - stopped).max(one.constant(MIN_SLIP));
    let brake = normal.cross(slide) * (inverse_length * firmness.sqrt());
    // After a first contact there is only a line to slide along, and nothing to turn from.
    let brake = Vector::select(slides & is_first, brake, Vector::zero(zero));
    active.friction =
        active.friction.add_scaled(slide, R::select(slides, -stopped, zero)).add_scaled(brake, brake.dot(carried));
    active.brake = active.brake + brake;

    // The impulse is that of all colliders together, and the next may count only what is left of it.
    let left = Vector::select(slides, rubbed.add_scaled(slide, stopped), Vector::zero(zero));
    loading.impulse = Vector::select(active_sets, left, loading.impulse);

    // Along what is still free, so that earlier contacts stay satisfied.
    let is_open = one.constant(MIN_OPENING).less_than(opening.dot(opening));
    let way_out = Vector::select(is_open, opening * (one / opening.nonzero_square()), normal);
    let cleared = travel.add_scaled(way_out, R::select(is_open, excess, excess.max(zero)));
    let cleared = carried + Vector::select(slides, cleared, normal * cleared.dot(normal));

    let sliding = Vector::select(slides, (active.motion.velocity - carried).across(normal), Vector::zero(zero));
    let leaving = (carried + sliding).add_scaled(normal, rebound(obstacle, -(loading.velocity - carried).dot(normal)));
    active.motion.travel = Vector::select(active_sets, cleared, active.motion.travel);
    active.motion.velocity = Vector::select(active_sets, leaving, active.motion.velocity);
    active.freedom = Freedom::select(active_sets & is_open, active.freedom.without(normal), active.freedom);
    active.freedom =
        Freedom::select(active_sets & !slides, Freedom::all_or_nothing(!active_sets, zero), active.freedom);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::physics::motion::ColliderState;
    use crate::scene::Collider;

    #[test]
    fn friction_does_not_push_a_particle_that_has_bounced() {
        let floor = Collider::plane();
        let mut obstacle = Obstacle::<f64>::bare(&floor, &ColliderState::initial(&floor));
        obstacle.margin = 1e-3;
        let (velocity, none) = (Vector::new(1.0, 0.5, 0.0), Vector::zero(0.0));
        let motion = Motion { position: Vector::new(0.0, 1e-3, 0.0), travel: velocity, velocity };
        let freedom = Freedom::all_or_nothing(true, 0.0);
        let mut active = ActiveSet { motion, freedom, friction: none, brake: none };
        let impulse = Vector::new(0.0, 2.0, 0.0);
        let mut loading = Loading { impulse, inertia: 1.0, max_pressure: 0.1, may_let_go: true, velocity };
        activate_contact(&mut active, &mut loading, true, &obstacle, 1e-3);
        assert_eq!((active.freedom.axis.y, active.friction.x, active.brake.z), (1.0, 0.0, 0.0));
    }
}
