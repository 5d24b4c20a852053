//! The stages of a frame, which every backend runs in this order.

use super::Span;

/// One stage of a frame.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Stage {
    /// Lists the pairs of features that may collide in the next few collision rounds.
    BroadPhase,
    /// Creates contacts from the listed pairs that may touch in this collision round.
    NarrowPhase,
    /// Moves the pins that follow a collider or a target.
    Pins,
    /// Advances the cloth by one substep, including its collisions with smooth primitives.
    Integrate,
    /// Advances the rigid bodies by one substep.
    Bodies,
    /// Iterates over the contacts, and corrects the substep's result.
    Solve,
    /// Updates the collision pairs of anything that has left its predicted path.
    Refit,
    /// Runs continuous collision detection, to prevent tunnelling during the collision round.
    ContinuousTest,
}

crate::scene::named!(Stage, "stage", {
    BroadPhase = "broad_phase",
    NarrowPhase = "narrow_phase",
    Pins = "pins",
    Integrate = "integrate",
    Bodies = "bodies",
    Solve = "solve",
    Refit = "refit",
    ContinuousTest = "continuous_test",
});

/// Impact zones move nodes off their paths, so the pairs are renewed and tested once more.
pub const TEST_PASSES: u32 = 2;

impl Span<'_> {
    /// Those of one `substep`, each with how often it has come before in it.
    pub fn stages(&self, substep: u32) -> impl Iterator<Item = (Stage, u32)> + use<> {
        let (rounds, restarts) = (self.model.rounds(), self.restarts && substep == self.substeps.start);
        let searches = rounds.is_some_and(|rounds| restarts || rounds.search_around(substep).start == substep);
        let begins = rounds.is_some_and(|rounds| restarts || rounds.around(substep).start == substep);
        let ends = rounds.is_some_and(|rounds| rounds.around(substep).end == substep + 1);
        let counts = [
            (Stage::BroadPhase, searches.into()),
            (Stage::NarrowPhase, begins.into()),
            (Stage::Pins, (self.moving_pins() > 0).into()),
            (Stage::Integrate, 1),
            (Stage::Bodies, (!self.model.collider_set().bodies.is_empty()).into()),
            (Stage::Solve, if rounds.is_some() { self.model.sweeps() } else { 0 }),
        ];
        let tests =
            (0..TEST_PASSES * u32::from(ends)).flat_map(|pass| [(Stage::Refit, pass), (Stage::ContinuousTest, pass)]);
        counts.into_iter().flat_map(|(stage, count)| (0..count).map(move |pass| (stage, pass))).chain(tests)
    }
}
