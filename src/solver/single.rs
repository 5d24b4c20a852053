//! The integrators that sample the forces once, for patches that have no fused kernel.

use super::finish::hand_over;
use super::{Patch, Shared, Task};
use crate::physics::air::{linear_drag, surface_drag};
use crate::physics::contact::resolve_contacts;
use crate::physics::integrate::{Timing, propose};
use crate::physics::load::apply_load;
use crate::physics::real::Real;

pub fn step<R: Real, P: Patch<R>>(shared: &mut Shared<R>, patch: &mut P, task: &Task<R>, timing: Timing) {
    let model = task.span.model;
    shared.place_obstacles(task, 0.0);
    shared.sum_forces(patch, task, timing.lead * model.substep_seconds());
    P::enable(
        task.zero,
        #[inline(always)]
        || {
            let (setting, loss, lag) =
                (task.setting(1.0), task.zero.constant(model.drag_loss()), task.zero.constant(timing.lag));
            for (index, site) in shared.sites.iter().enumerate() {
                let (particle, free) = (patch.particles()[index], site.is_free());
                let change = setting.fall.add_scaled(shared.forces[index], setting.mobility * site.inverse_weight);
                let change = apply_load(change, site.load, particle, setting.origin, setting.seconds);
                let airspeed = particle.velocity - setting.wind;
                let change = surface_drag(change, airspeed, shared.normals[index], setting.exposure);
                let mut motion = propose(particle, linear_drag(change, airspeed, loss), lag);
                let nearby = patch.nearby(index, &motion, free);
                resolve_contacts::<R, true, true>(&mut motion, free, &shared.obstacles, nearby, setting.seconds);
                patch.particles()[index] = hand_over(motion, site, setting.seconds, shared.velocities.get_mut(index));
            }
        },
    );
    shared.finish(patch, task, 1.0);
}
