//! The dispatches that make up one substep of each integrator.

use super::source::Entry;
use crate::model::Model;
use crate::physics::integrators::explicit::Timing;
use crate::physics::integrators::implicit::LINEARISATIONS;
use crate::physics::integrators::runge_kutta::{Stage, stages};
use crate::scene::{Integrator, Shape};

/// The planes of an implicit solve that outlive its step.
pub const HISTORY_PLANES: std::ops::Range<u32> = 12..15;

/// What an integrator needs of the GPU.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Scheme {
    /// One dispatch, from one half of the ping-pong to the other.
    Fused,
    /// The same integrators, in a scene with a mesh. The others step in place.
    Single,
    RungeKutta,
    Adaptive,
    Implicit,
}

impl Scheme {
    pub fn of(model: &Model) -> Self {
        Self::new(model.scene().solver.integrator, model.has_mesh_cloth())
    }

    pub fn new(integrator: Integrator, has_tables: bool) -> Self {
        match integrator {
            _ if Timing::of(integrator).is_some() => {
                if has_tables {
                    Self::Single
                } else {
                    Self::Fused
                }
            }
            Integrator::Adaptive => Self::Adaptive,
            Integrator::ImplicitEuler | Integrator::Bdf2 => Self::Implicit,
            _ => Self::RungeKutta,
        }
    }

    pub fn entries(self) -> &'static [Entry] {
        match self {
            Self::Fused | Self::Single => &[Entry::Step],
            Self::RungeKutta => &[Entry::Stage],
            Self::Adaptive => &[Entry::Begin, Entry::Stage, Entry::Judge, Entry::Commit],
            Self::Implicit => &[Entry::Constrain, Entry::Linearise, Entry::Multiply, Entry::Decide, Entry::Descend],
        }
    }

    /// Vectors of scratch space for each particle.
    pub fn planes(self) -> u32 {
        match self {
            Self::Fused | Self::Single => 0,
            Self::RungeKutta | Self::Adaptive => 7,
            Self::Implicit => 16,
        }
    }
}

/// One entry in the table of substeps for each, with its weights if it is of a Runge-Kutta method.
pub fn table_stages(model: &Model) -> Vec<Option<Stage>> {
    match Scheme::of(model) {
        Scheme::Fused | Scheme::Single => vec![None],
        Scheme::RungeKutta | Scheme::Adaptive => {
            stages(model.scene().solver.integrator).iter().copied().map(Some).collect()
        }
        Scheme::Implicit => vec![None; LINEARISATIONS as usize + 1],
    }
}

/// Of cloths that are not [resident](super::residence), each with the stage of the table that it reads. A loop of unknown length has its whole budget.
pub fn dispatches(model: &Model) -> Vec<(Entry, u32)> {
    let budget = model.max_iterations().unwrap_or(1) as usize;
    let last = table_stages(model).len() as u32 - 1;
    let stages = || (0..=last).map(|stage| (Entry::Stage, stage));
    match Scheme::of(model) {
        _ if model.particles() == 0 => Vec::new(),
        Scheme::Fused | Scheme::Single => vec![(Entry::Step, 0)],
        Scheme::RungeKutta => stages().collect(),
        Scheme::Adaptive => {
            let attempt: Vec<_> = stages().chain([(Entry::Judge, last), (Entry::Commit, last)]).collect();
            [vec![(Entry::Begin, 0)], attempt.repeat(budget)].concat()
        }
        Scheme::Implicit => {
            // Beside the iterations there is the move along gravity, and a last look at the residual.
            let round = [Entry::Multiply, Entry::Decide, Entry::Descend];
            let solve = [&[Entry::Constrain, Entry::Linearise], &round.repeat(budget + 1)[..], &round[..2]].concat();
            let solves = (0..last).flat_map(|stage| solve.iter().map(move |&entry| (entry, stage)));
            solves.chain([(Entry::Constrain, last)]).collect()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Features {
    pub integrator: Integrator,
    /// See [`residence`](super::residence).
    pub is_resident: bool,
    pub meshes: bool,
    /// Whether every cloth is a multirate mesh.
    pub all_multirate: bool,
    pub contacts: bool,
    pub skip_stiffness: bool,
    pub air: bool,
    pub loads: bool,
    pub colliders: bool,
    pub capsules: bool,
    pub boxes: bool,
    pub moving_colliders: bool,
    pub tracks: bool,
}

impl Features {
    /// Serves any scene of grids, for kernels that run too seldom to be worth compiling twice.
    pub const ALL: Self = Self {
        integrator: Integrator::Verlet,
        is_resident: false,
        meshes: false,
        all_multirate: false,
        contacts: false,
        skip_stiffness: true,
        air: true,
        loads: true,
        colliders: true,
        capsules: true,
        boxes: true,
        moving_colliders: true,
        tracks: false,
    };

    pub fn scheme(self) -> Scheme {
        Scheme::new(self.integrator, self.meshes)
    }

    pub fn new(model: &Model, loads: bool, moving_colliders: bool) -> Self {
        let scene = model.scene();
        let shapes = || model.collider_set().primitives.iter().map(|&index| scene.colliders[index as usize].shape);
        let colliders = shapes().next().is_some();
        let tracks = super::colliders::tracks(model) > 0;
        Self {
            integrator: scene.solver.integrator,
            is_resident: false,
            meshes: model.has_mesh_cloth(),
            all_multirate: model.cloths().iter().all(|cloth| cloth.is_multirate),
            contacts: model.rounds().is_some(),
            skip_stiffness: model.cloths().iter().any(|cloth| cloth.stencil.skip > 0.0),
            air: scene.world.air_density > 0.0,
            loads,
            colliders,
            capsules: shapes().any(|shape| matches!(shape, Shape::Capsule { .. })),
            boxes: shapes().any(|shape| matches!(shape, Shape::Box { .. })),
            moving_colliders: colliders && (moving_colliders || tracks),
            tracks,
        }
    }
}
