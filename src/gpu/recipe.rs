//! The dispatches that make up one substep of each integrator.

use super::source::Entry;
use crate::model::Model;
use crate::physics::implicit::LINEARISATIONS;
use crate::physics::integrate::Timing;
use crate::physics::runge_kutta::{Stage, stages};
use crate::scene::Integrator;

/// The planes of an implicit solve that outlive its step.
pub const HISTORY_PLANES: std::ops::Range<u32> = 12..15;

/// What an integrator needs of the GPU.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Recipe {
    /// One dispatch, from one half of the ping-pong to the other. The others step in place.
    Fused,
    /// The same integrators, in a scene with a mesh or with ridges.
    Single,
    RungeKutta,
    Adaptive,
    Implicit,
}

impl Recipe {
    pub fn of(model: &Model) -> Self {
        Self::new(model.scene().solver.integrator, model.has_meshes() || model.has_ridges())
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

    /// Whether a step's motion waits in the scratch for a last dispatch.
    fn hands_over(self, has_ridges: bool) -> bool {
        self == Self::Single || has_ridges
    }

    pub fn entries(self, has_ridges: bool) -> Vec<Entry> {
        let own: &[Entry] = match self {
            Self::Fused => &[Entry::Step],
            Self::Single | Self::RungeKutta => &[Entry::Stage],
            Self::Adaptive => &[Entry::Begin, Entry::Stage, Entry::Judge, Entry::Commit],
            Self::Implicit => &[Entry::Hold, Entry::Linearise, Entry::Multiply, Entry::Decide, Entry::Descend],
        };
        own.iter().copied().chain(self.hands_over(has_ridges).then_some(Entry::Finish)).collect()
    }

    /// Vectors of scratch space for each particle.
    pub fn planes(self, has_ridges: bool) -> u32 {
        let own = match self {
            Self::Fused | Self::Single => 0,
            Self::RungeKutta | Self::Adaptive => 7,
            Self::Implicit => 16,
        };
        own + if self.hands_over(has_ridges) { 3 } else { 0 }
    }
}

/// One entry in the table of substeps for each, with its weights if it is of a Runge-Kutta method.
pub fn table_stages(model: &Model) -> Vec<Option<Stage>> {
    match Recipe::of(model) {
        Recipe::Fused | Recipe::Single => vec![None],
        Recipe::RungeKutta | Recipe::Adaptive => {
            stages(model.scene().solver.integrator).iter().copied().map(Some).collect()
        }
        Recipe::Implicit => vec![None; LINEARISATIONS as usize + 1],
    }
}

/// Each with the stage of the table that it reads. A loop of unknown length has its whole budget.
pub fn dispatches(model: &Model) -> Vec<(Entry, u32)> {
    let budget = model.max_iterations().unwrap_or(1) as usize;
    let last = table_stages(model).len() as u32 - 1;
    let stages = || (0..=last).map(|stage| (Entry::Stage, stage));
    let finish = Recipe::of(model).hands_over(model.has_ridges()).then_some((Entry::Finish, last));
    match Recipe::of(model) {
        _ if model.particles() == 0 => Vec::new(),
        Recipe::Fused => vec![(Entry::Step, 0)],
        Recipe::Single | Recipe::RungeKutta => stages().chain(finish).collect(),
        Recipe::Adaptive => {
            let attempt: Vec<_> = stages().chain(finish).chain([(Entry::Judge, last), (Entry::Commit, last)]).collect();
            [vec![(Entry::Begin, 0)], attempt.repeat(budget)].concat()
        }
        Recipe::Implicit => {
            // Beside the iterations there is the move along gravity, and a last look at the residual.
            let round = [Entry::Multiply, Entry::Decide, Entry::Descend];
            let solve = [&[Entry::Hold, Entry::Linearise], &round.repeat(budget + 1)[..], &round[..2]].concat();
            let solves = (0..last).flat_map(|stage| solve.iter().map(move |&entry| (entry, stage)));
            solves.chain([(Entry::Hold, last)]).chain(finish).collect()
        }
    }
}
