//! What the frames have put to the test, so that a few of free fall are not taken for proof.

use super::frame::Ending;
use crate::cli::failure::Outcome;

#[derive(Default, serde::Serialize)]
pub struct Exercise {
    /// Those in which cloth pushed on a collider.
    frames_on_colliders: u64,
    max_strain: f64,
    /// In m/s.
    pub max_speed: f32,
    /// Summed over the rounds.
    contacts: u64,
    /// Those in which the continuous test stepped in.
    shortened_rounds: u64,
}

impl Exercise {
    pub fn add(&mut self, Ending { state, points, is_on_collider, contacts, shortened_rounds }: &Ending) -> Outcome {
        (self.contacts, self.shortened_rounds) = (self.contacts + contacts, self.shortened_rounds + shortened_rounds);
        self.frames_on_colliders += u64::from(*is_on_collider);
        self.max_strain = self.max_strain.max(state.measure()?.max_strain);
        self.max_speed = points.iter().map(|point| point.velocity.length()).fold(self.max_speed, f32::max);
        Ok(())
    }

    pub fn describe(&self, frames: u64) -> String {
        let Self { frames_on_colliders, max_strain, max_speed, contacts, shortened_rounds } = self;
        let percent = 100.0 * max_strain;
        format!(
            "exercised: colliders in {frames_on_colliders} of {frames} frames, {contacts} contacts, \
             {shortened_rounds} shortened rounds, strain up to {percent:.2}%, and speeds up to {max_speed:.2} m/s"
        )
    }
}
