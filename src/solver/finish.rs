//! The end of a step: once every particle has met the colliders, the cloth between them does.

use super::ledges::Found;
use super::{Patch, Shared, Task};
use crate::physics::contact::resolve_contacts;
use crate::physics::footing::Footing;
use crate::physics::integrate::{Motion, conclude};
use crate::physics::ledge::Outlook;
use crate::physics::load::obey_pin;
use crate::physics::real::{Real, Vector};
use crate::physics::{Particle, Site};

/// The new particle, unless its velocity has a place to wait in. Then it is the start and the
/// travel, for its neighbours to see.
#[inline(always)]
pub fn hand_over<R: Real>(
    motion: Motion<R>,
    site: &Site<R>,
    seconds: R,
    waiting: Option<&mut Vector<R>>,
) -> Particle<R> {
    let motion = obey_pin(motion, site.load);
    let Some(velocity) = waiting else {
        return conclude(motion, seconds);
    };
    *velocity = motion.velocity;
    Particle { position: motion.position, velocity: motion.travel }
}

impl<R: Real> Shared<R> {
    /// Concludes a step of `share` of the substep, if its particles are waiting.
    pub fn finish<P: Patch<R>>(&mut self, patch: &mut P, task: &Task<R>, share: f64) {
        if self.velocities.is_empty() {
            return;
        }
        let seconds = share * task.span.model.substep_seconds();
        self.ledges.find(patch, &self.sites, task, Outlook::certain(seconds));
        for ledges in self.ledges.found.chunk_by(Found::is_of_same_vertex) {
            let (item, lane) = (ledges[0].item, ledges[0].lane);
            let (travel, velocity) = (&mut patch.particles()[item].velocity, &mut self.velocities[item]);
            let mut footing = Footing::new(travel.lane(lane), velocity.lane(lane));
            for found in ledges {
                footing.stand_on(&found.ledge, self.ledges.obstacle(found).friction);
            }
            let [new_travel, new_velocity] = footing.outcome(seconds);
            travel.set_lane(lane, new_travel);
            velocity.set_lane(lane, new_velocity);
        }
        P::enable(
            task.zero,
            #[inline(always)]
            || {
                let (seconds, mut ledges) = (task.zero.constant(seconds), self.ledges.found.iter().peekable());
                for (index, (site, &velocity)) in self.sites.iter().zip(&self.velocities).enumerate() {
                    let (Particle { position, velocity: travel }, free) = (patch.particles()[index], site.is_free());
                    let mut motion = Motion { position, travel, velocity };
                    if ledges.peek().is_some_and(|found| found.item == index) {
                        let mut borne = free & !free;
                        while let Some(found) = ledges.next_if(|found| found.item == index) {
                            borne = borne | found.mask(task.zero);
                        }
                        let nearby = patch.nearby(index, &motion, borne);
                        resolve_contacts::<R, true, true>(&mut motion, borne, &self.obstacles, nearby, seconds);
                    }
                    patch.particles()[index] = conclude(motion, seconds);
                }
            },
        );
    }
}
