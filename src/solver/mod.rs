//! Every integrator as passes over a cloth, for both backends on the host.
//!
//! Every cloth is solved by itself. A backend only says how its particles are laid out, as a [`Patch`].

mod finish;
mod implicit;
mod ledges;
mod memory;
mod runge_kutta;
mod single;

use glam::DVec3;

pub use memory::Memory;

use crate::Effort;
use crate::engine::Span;
use crate::model::ClothModel;
use crate::physics::collider::Obstacle;
use crate::physics::integrate::{Motion, Timing};
use crate::physics::real::{Real, Vector};
use crate::physics::spring::{Force, Law};
use crate::physics::{Particle, Setting, Site};
use crate::scene::Integrator;

/// Whole rows of one cloth. The patches of a cloth must make the same calls at the same time.
pub trait Patch<R: Real> {
    /// Runs `work`, an `#[inline(always)]` closure, with the instructions that `zero` needs.
    fn enable<T>(zero: R, work: impl FnOnce() -> T) -> T;

    /// The items in a row, each of one particle to a lane.
    fn row_length(&self) -> usize;

    /// Between substeps they are the state. Within one, they are whatever springs are summed over.
    fn particles(&mut self) -> &mut [Particle<R>];

    fn first_row(&self) -> usize;

    /// Lets [`particle`](Self::particle) see what the other patches now hold beside this one.
    fn share(&mut self);

    /// The slot of a vertex in the patch or next to it.
    fn locate(&self, vertex: u32) -> usize;

    /// Its position and velocity.
    fn particle(&self, slot: usize) -> [DVec3; 2];

    fn list_sites(&self, sites: &mut Vec<Site<R>>);

    /// Normals are only found if there is room for them, which needs the law of force.
    fn sum_springs(&mut self, law: impl Law<R>, sums: &mut [Vector<R>], normals: &mut [Vector<R>]);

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
    /// For each collider.
    obstacles: Vec<Obstacle<R::Scalar>>,
    /// At the end of a step that waits for its ledges. Empty if no collider is sharp to the cloth.
    velocities: Vec<Vector<R>>,
    ledges: ledges::Ledges<R>,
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
}

impl<R: Real> Task<'_, R> {
    /// For a step that is `share` of the substep.
    #[inline(always)]
    fn setting(&self, share: f64) -> Setting<R> {
        let (zero, model) = (self.zero, self.span.model);
        let (seconds, world) = (share * model.substep_seconds(), &model.scene().world);
        Setting {
            seconds: zero.constant(seconds),
            fall: zero.splat_vector((world.gravity * seconds).into()),
            mobility: zero.constant(seconds / self.cloth.stencil.mass),
            exposure: zero.constant(share * model.exposure(self.cloth)),
            drag: zero.constant(world.drag * seconds),
            wind: zero.splat_vector(self.span.wind(self.substep).into()),
            origin: zero.splat_vector(self.origin.into()),
        }
    }

    fn is_fresh(&self) -> bool {
        self.span.is_fresh_at(self.substep)
    }
}

impl<R: Real> Shared<R> {
    /// After a drift of `lead` (s). Also normals, if there is air to need them.
    fn sum_forces<P: Patch<R>>(&mut self, patch: &mut P, task: &Task<R>, lead: f64) {
        let has_air = task.span.model.scene().world.air_density > 0.0;
        P::enable(
            task.zero,
            #[inline(always)]
            || {
                let law = Force {
                    damping: task.zero.constant(task.cloth.stencil.damping),
                    lead: (lead > 0.0).then_some(task.zero.constant(lead)),
                };
                patch.sum_springs(law, &mut self.forces, if has_air { &mut self.normals } else { &mut [] });
            },
        );
    }

    /// For a step that starts `share` of the way into the substep.
    fn place_obstacles(&mut self, task: &Task<R>, share: f64) {
        let elapsed = task.span.elapsed(task.substep) + share * task.span.model.substep_seconds();
        self.ledges.place(task, elapsed);
        task.span.place_obstacles(elapsed, task.cloth, task.origin, &mut self.obstacles);
    }
}

impl<R: Real> Default for Solver<R> {
    fn default() -> Self {
        let shared = Shared {
            sites: Vec::new(),
            starts: Vec::new(),
            forces: Vec::new(),
            normals: Vec::new(),
            obstacles: Vec::new(),
            velocities: Vec::new(),
            ledges: ledges::Ledges::new(),
            row_sums: Vec::new(),
        };
        Self { shared, runge_kutta: runge_kutta::RungeKutta::new(), implicit: implicit::Implicit::new() }
    }
}

impl<R: Real> Solver<R> {
    /// Takes the substeps of the task's span, from the task's own on.
    pub fn advance<P: Patch<R>>(&mut self, patch: &mut P, task: Task<R>) -> Effort {
        let shared = &mut self.shared;
        shared.sites.clear();
        patch.list_sites(&mut shared.sites);
        let none = Vector::new(task.zero, task.zero, task.zero);
        shared.forces.resize(shared.sites.len(), none);
        shared.normals.resize(shared.sites.len(), none);
        let waiting = if task.span.model.ridges_for(task.cloth).next().is_some() { shared.sites.len() } else { 0 };
        shared.velocities.resize(waiting, none);
        if task.substep == 0 || task.is_fresh() {
            shared.ledges.forget(waiting, &task);
        }
        shared.row_sums.resize(shared.sites.len() / patch.row_length(), DVec3::ZERO);

        let mut effort = Effort::default();
        for substep in task.substep..task.span.substeps.end {
            let task = &Task { substep, ..task };
            match task.span.model.scene().solver.integrator {
                integrator if let Some(timing) = Timing::of(integrator) => single::step(shared, patch, task, timing),
                Integrator::ImplicitEuler | Integrator::Bdf2 => effort += self.implicit.step(shared, patch, task),
                Integrator::Adaptive => effort += self.runge_kutta.adapt(shared, patch, task),
                _ => self.runge_kutta.step(shared, patch, task),
            }
        }
        effort
    }

    pub fn memory_bytes(&self) -> usize {
        let Shared { sites, starts, forces, velocities, ledges, .. } = &self.shared;
        let shared = size_of_val(&sites[..]) + size_of_val(&starts[..]) + 2 * size_of_val(&forces[..]);
        let sharp = size_of_val(&velocities[..]) + ledges.memory_bytes();
        shared + sharp + self.runge_kutta.memory_bytes() + self.implicit.memory_bytes()
    }
}

#[inline(always)]
fn lanes<R: Real>(value: &R) -> impl Iterator<Item = f64> {
    (0..R::LANES).map(|lane| value.lane(lane))
}
