//! What contact, and the integrators that choose their own amount of work, have done.

use crate::warning::{Warning, WarningKind};

/// Counts since time 0. Those of steps are summed over the cloths, and stay zero under the other integrators.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Effort {
    /// Steps of the adaptive and the implicit integrators.
    pub steps: u64,
    /// Attempts that the adaptive integrator threw away.
    pub rejected_steps: u64,
    /// Of conjugate gradients, in the implicit integrators.
    pub iterations: u64,
    /// Steps that were taken although they missed `solver.tolerance` or `solver.residual`.
    pub shortfalls: u64,
    /// Rounds of contact.
    pub rounds: u64,
    /// Rounds after which the broad phase was repeated for cloth that had left its foreseen path.
    pub repeated_searches: u64,
    /// Rounds in which the continuous test moved some vertices, so as not to pass through each other.
    pub shortened_rounds: u64,
    /// Rounds in which cloth was crossed, or squeezed until it had no sides.
    pub tangled_rounds: u64,
    /// Rounds in which more cloth was near other cloth than could be listed.
    pub overfull_rounds: u64,
    /// The sum over all rounds of their contacts.
    pub contacts: u64,
}

impl Effort {
    pub(crate) const COUNTS: usize = 10;

    /// What to tell the user of work that fell short.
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
