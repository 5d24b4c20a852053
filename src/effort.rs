//! What contact, and the integrators that choose their own amount of work, have done.

use crate::warning::{Warning, WarningKind};

/// Counters of the solver's work since time 0.
///
/// The step counters are summed over the cloths, and stay zero unless the integrator is adaptive or implicit.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Effort {
    /// Steps of the adaptive and the implicit integrators.
    pub steps: u64,
    /// Step attempts that the adaptive integrator rejected.
    pub rejected_steps: u64,
    /// Conjugate gradient iterations in the implicit integrators.
    pub iterations: u64,
    /// Steps that were taken although they missed `solver.tolerance` or `solver.residual`.
    pub shortfalls: u64,
    /// Collision rounds: passes of contact detection.
    pub rounds: u64,
    /// Rounds after which the broad phase was repeated because cloth had left its predicted path.
    pub repeated_searches: u64,
    /// Rounds in which continuous collision detection moved vertices to prevent tunnelling.
    pub shortened_rounds: u64,
    /// Rounds in which cloth intersected, or was pinched so flat that its sides could not be told apart.
    pub tangled_rounds: u64,
    /// Rounds in which the list of nearby cloth pairs overflowed.
    pub overfull_rounds: u64,
    /// The total number of contacts over all rounds.
    pub contacts: u64,
}

impl Effort {
    pub(crate) const COUNTS: usize = 10;

    /// Returns warnings about missed tolerances, tangled cloth and overflows of the pair list.
    pub fn warnings(&self) -> Vec<Warning> {
        let Self { steps, shortfalls, rounds, tangled_rounds, overfull_rounds, .. } = *self;
        let goal = if self.iterations > 0 { "solver.residual" } else { "solver.tolerance" };
        let warnings = [
            (shortfalls > 0).then(|| {
                WarningKind::Shortfall.with(format!(
                    "{shortfalls} of {steps} steps stopped short of {goal}; \
                     raise solver.max_iterations or solver.substeps, or loosen {goal}"
                ))
            }),
            (tangled_rounds > 0).then(|| {
                WarningKind::Pinched.with(format!(
                    "cloth was crossed or pinched flat in {tangled_rounds} of {rounds} rounds, \
                     and may have passed through itself or a collider there"
                ))
            }),
            (overfull_rounds > 0).then(|| {
                WarningKind::PairsFull.with(format!(
                    "the list of pairs was full in {overfull_rounds} of {rounds} rounds, so cloth may have passed \
                     through itself; raise solver.max_pairs on the GPU, or use thinner, slower or more evenly meshed cloth"
                ))
            }),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// In the order of the fields.
    pub(crate) fn counts_mut(&mut self) -> [&mut u64; Self::COUNTS] {
        [
            &mut self.steps,
            &mut self.rejected_steps,
            &mut self.iterations,
            &mut self.shortfalls,
            &mut self.rounds,
            &mut self.repeated_searches,
            &mut self.shortened_rounds,
            &mut self.tangled_rounds,
            &mut self.overfull_rounds,
            &mut self.contacts,
        ]
    }
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, mut other: Self) {
        self.counts_mut().into_iter().zip(other.counts_mut()).for_each(|(count, more)| *count += *more);
    }
}
