//! Every integrator as passes over a cloth, for both backends on the host.
//!
//! Every cloth is solved by itself. A backend only says how its particles are laid out, as a [`Patch`].

mod explicit;
mod implicit;
mod obstacles;
mod runge_kutta;

use glam::DVec3;
use serde::{Deserialize, Serialize};

pub use obstacles::Obstacles;

use super::Span;
use crate::Effort;
use crate::math::{Real, Vector};
use crate::model::ClothModel;
use crate::physics::forces::load::obey_pin;
use crate::physics::forces::pressure::pressure_force;
use crate::physics::forces::spring::{Force, Law};
use crate::physics::forces::triangle::Terms;
use crate::physics::integrators::explicit::{Motion, Timing, conclude};
use crate::physics::integrators::implicit::History;
use crate::physics::{Particle, Setting, Site};
use crate::scene::Integrator;

/// Whole rows of one cloth. The patches of a cloth must make the same calls at the same time.
pub trait Patch<R: Real> {
    /// The items in a row, each of one particle to a lane.
    fn row_length(&self) -> usize;

    /// Between substeps they are the state. Within one, they are whatever springs are summed over.
    fn particles(&mut self) -> &mut [Particle<R>];

    /// In N. It is empty if there are none.
    fn contact_forces(&mut self) -> &mut Vec<Vector<R>>;

    /// The velocity (m/s) that the closed forms have given each particle in this frame. It is empty unless forces are measured.
    fn reactions(&mut self) -> &mut [Vector<R>];

    fn list_sites(&self, sites: &mut Vec<Site<R>>);

    /// Normals are only found if there is room for them, which needs the law of force.
    fn sum_springs(&mut self, law: impl Law<R>, sums: &mut [Vector<R>], normals: &mut [Vector<R>]);

    /// The same for some `terms` of a mesh without their dashpots, after a drift of `lead` (s).
    fn sum_elastic(&mut self, terms: Terms, lead: f64, sums: &mut [Vector<R>], normals: &mut [Vector<R>]);

    /// The colliders that a motion of item `index` has to be tested against.
    fn nearby(&self, index: usize, motion: &Motion<R>, free: R::Mask) -> &[u32];

    /// Folds a value of each of its rows with those of the other patches, in the order of the rows.
    fn combine(&mut self, rows: &[DVec3], fold: fn(DVec3, DVec3) -> DVec3) -> DVec3;
}

/// The scratch space of one patch.
pub struct Solver<R: Real> {
    shared: Shared<R>,
    runge_kutta: runge_kutta::RungeKutta<R>,
    implicit: implicit::Implicit<R>,
}

/// What every integrator needs, for each item of the patch unless said.
struct Shared<R: Real> {
    sites: Vec<Site<R>>,
    /// At the start of the step.
    starts: Vec<Particle<R>>,
    forces: Vec<Vector<R>>,
    normals: Vec<Vector<R>>,
    /// Lent by the caller, whose cloths share it.
    obstacles: Obstacles<R::Scalar>,
    /// Of a multirate cloth: the force of bending, which is held together with the normals.
    bending: Vec<Vector<R>>,
    /// For each row.
    row_sums: Vec<DVec3>,
}

/// One substep of one cloth.
#[derive(Clone, Copy)]
pub struct Task<'a, R> {
    pub zero: R,
    pub span: &'a Span<'a>,
    pub substep: u32,
    pub cloth: &'a ClothModel,
    pub origin: DVec3,
    pub gusts: [DVec3; 2],
}

impl<'a, R: Real> Task<'a, R> {
    /// For the first substep of `span`.
    pub fn new(zero: R, span: &'a Span<'a>, cloth: &'a ClothModel, origin: DVec3) -> Self {
        let gusts = if span.substeps.is_empty() { [DVec3::ZERO; 2] } else { span.gusts(cloth) };
        Self { zero, span, substep: span.substeps.start, cloth, origin, gusts }
    }

    /// For a step that is `share` of the substep.
    #[inline(always)]
    fn setting(&self, share: f64) -> Setting<R> {
        let (zero, model) = (self.zero, self.span.model);
        let (seconds, world) = (share * model.substep_seconds(), &model.scene().world);
        Setting {
            seconds: zero.constant(seconds),
            fall: zero.splat_vector((self.span.environment.gravity * seconds).into()),
            mobility: zero.constant(seconds / self.cloth.stencil.mass),
            exposure: zero.constant(share * model.exposure(self.cloth)),
            drag: zero.constant(world.drag * seconds),
            wind: zero.splat_vector(self.span.wind(self.gusts, self.substep).into()),
            origin: zero.splat_vector(self.origin.into()),
        }
    }

    fn is_fresh(&self) -> bool {
        self.span.is_fresh_at(self.substep)
    }
}

impl<R: Real> Shared<R> {
    /// Those of the springs and of contact.
    fn sum_forces<P: Patch<R>>(&mut self, patch: &mut P, task: &Task<R>, lead: f64) {
        self.sum_springs(patch, task, lead);
        add_forces(task.zero, &mut self.forces, patch.contact_forces());
    }

    /// With the pressure, after a drift of `lead` (s). Also normals, if there is air outside or inside to need them.
    fn sum_springs<P: Patch<R>>(&mut self, patch: &mut P, task: &Task<R>, lead: f64) {
        let has_air = task.span.model.scene().world.air_density > 0.0 || task.cloth.pressure > 0.0;
        if task.cloth.is_multirate {
            self.sum_multirate(patch, task, has_air);
        } else {
            task.zero.enable(
                #[inline(always)]
                || {
                    let law = Force {
                        damping: task.zero.constant(task.cloth.stencil.damping),
                        shear_damping: task.zero.constant(task.cloth.stencil.shear_damping()),
                        lead: (lead > 0.0).then_some(task.zero.constant(lead)),
                    };
                    patch.sum_springs(law, &mut self.forces, if has_air { &mut self.normals } else { &mut [] });
                },
            );
        }
        if task.cloth.pressure > 0.0 {
            task.zero.enable(
                #[inline(always)]
                || {
                    for (force, &normal) in self.forces.iter_mut().zip(&self.normals) {
                        *force = *force + pressure_force(normal, task.zero.constant(task.cloth.pressure));
                    }
                },
            );
        }
    }

    /// For a step that starts `share` of the way into the substep.
    fn place_obstacles(&mut self, task: &Task<R>, share: f64) {
        self.obstacles.begin(task.span.elapsed(task.substep) + share * task.span.model.substep_seconds());
    }
}

impl<R: Real> Default for Solver<R> {
    fn default() -> Self {
        let shared = Shared {
            sites: Vec::new(),
            starts: Vec::new(),
            forces: Vec::new(),
            normals: Vec::new(),
            obstacles: Obstacles::default(),
            bending: Vec::new(),
            row_sums: Vec::new(),
        };
        Self { shared, runge_kutta: runge_kutta::RungeKutta::new(), implicit: implicit::Implicit::new() }
    }
}

impl<R: Real> Solver<R> {
    /// Takes the substeps of the task's span, from the task's own on.
    pub fn advance<P: Patch<R>>(
        &mut self,
        patch: &mut P,
        task: Task<R>,
        obstacles: &mut Obstacles<R::Scalar>,
    ) -> Effort {
        let shared = &mut self.shared;
        std::mem::swap(&mut shared.obstacles, obstacles);
        if shared.sites.is_empty() {
            patch.list_sites(&mut shared.sites);
        }
        let none = Vector::new(task.zero, task.zero, task.zero);
        shared.forces.resize(shared.sites.len(), none);
        shared.normals.resize(shared.sites.len(), none);
        shared.row_sums.resize(shared.sites.len() / patch.row_length(), DVec3::ZERO);

        let mut effort = Effort::default();
        for substep in task.substep..task.span.substeps.end {
            let task = &Task { substep, ..task };
            match task.span.model.scene().solver.integrator {
                integrator if let Some(timing) = Timing::of(integrator) => explicit::step(shared, patch, task, timing),
                Integrator::ImplicitEuler | Integrator::Bdf2 => effort += self.implicit.step(shared, patch, task),
                Integrator::Adaptive => effort += self.runge_kutta.adapt(shared, patch, task),
                _ => self.runge_kutta.step(shared, patch, task),
            }
        }
        std::mem::swap(&mut shared.obstacles, obstacles);
        effort
    }

    /// Masses or loads have changed.
    pub fn forget_sites(&mut self) {
        self.shared.sites.clear();
    }

    pub fn memory_bytes(&self) -> usize {
        let Shared { sites, starts, forces, bending, .. } = &self.shared;
        let shared = size_of_val(&sites[..]) + size_of_val(&starts[..]) + 2 * size_of_val(&forces[..]);
        shared + size_of_val(&bending[..]) + self.runge_kutta.memory_bytes() + self.implicit.memory_bytes()
    }
}

fn add_forces<R: Real>(zero: R, forces: &mut [Vector<R>], more: &[Vector<R>]) {
    zero.enable(
        #[inline(always)]
        || {
            for (force, &more) in forces.iter_mut().zip(more) {
                *force = *force + more;
            }
        },
    );
}

/// Adds to one of the [reactions](Patch::reactions), if they are measured.
#[inline(always)]
pub fn react<R: Real>(reactions: &mut [Vector<R>], index: usize, change: Vector<R>) {
    if let Some(reaction) = reactions.get_mut(index) {
        *reaction = *reaction + change;
    }
}

/// The particle at the end of a step of `seconds`.
#[inline(always)]
fn finish<R: Real>(motion: Motion<R>, site: &Site<R>, seconds: R) -> Particle<R> {
    conclude(obey_pin(motion, site.load), seconds)
}

#[inline(always)]
fn lanes<R: Real>(value: &R) -> impl Iterator<Item = f64> {
    (0..R::LANES).map(|lane| value.lane(lane))
}

/// Of one cloth.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Memory {
    /// The share of a substep that an adaptive step wants.
    pub step_control: f64,
    /// For each vertex, once an implicit step has been taken.
    pub histories: Vec<[DVec3; 3]>,
}

/// In both, `items` has the item and the lane of each vertex of the patch.
impl<R: Real> Solver<R> {
    pub fn recall(&self, items: impl Iterator<Item = (usize, usize)>, memory: &mut Memory) {
        memory.step_control = self.runge_kutta.step_control.wanted;
        memory.histories.extend(items.map_while(|(item, lane)| {
            let History { travel, change, support } = self.implicit.histories.get(item)?;
            Some([travel, change, support].map(|vector| vector.lane(lane)))
        }));
    }

    pub fn remember(
        &mut self,
        zero: R,
        items: impl Iterator<Item = (usize, usize)>,
        step_control: f64,
        histories: &[[DVec3; 3]],
    ) {
        let (own, none) = (&mut self.implicit.histories, Vector::new(zero, zero, zero));
        self.runge_kutta.step_control.wanted = step_control;
        own.clear();
        for ((item, lane), stored) in items.zip(histories) {
            own.resize(item + 1, History { travel: none, change: none, support: none });
            let History { travel, change, support } = &mut own[item];
            [travel, change, support].into_iter().zip(stored).for_each(|(vector, &value)| vector.set_lane(lane, value));
        }
    }
}
