//! What the integrators that choose their own amount of work have done.

/// Counts since time 0, summed over the cloths. They stay zero under the other integrators.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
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
}

impl Effort {
    /// What to tell the user if any step stopped short.
    pub fn warning(&self) -> Option<String> {
        let Self { steps, shortfalls, .. } = self;
        let goal = if self.iterations > 0 { "solver.residual" } else { "solver.tolerance" };
        (*shortfalls > 0).then(|| {
            format!(
                "{shortfalls} of {steps} steps stopped short of {goal}; \
                 raise solver.max_iterations or solver.substeps, or loosen {goal}"
            )
        })
    }
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.rejected_steps += other.rejected_steps;
        self.iterations += other.iterations;
        self.shortfalls += other.shortfalls;
    }
}
