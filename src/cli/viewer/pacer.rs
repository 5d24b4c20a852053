//! Keeps simulated time level with the clock, in fixed steps.
//!
//! Stepping gets a budget for each picture. A machine that cannot keep up slows time, and may
//! spread one frame over many pictures, so the window always answers.

use web_time::Instant;

use crate::Result;

use super::run::{Part, Run};

/// In s of wall time. Between these, stepping may take as long as drawing did.
const MIN_BUDGET: f64 = 0.03;
const MAX_BUDGET: f64 = 0.12;
/// In s. Longer gaps, as when the window was moved, are not caught up.
const MAX_GAP: f64 = 0.5;
/// In s of wall time: the figures on screen are averages over this.
const AVERAGING: f64 = 0.5;

#[derive(Default)]
pub struct Pacer {
    /// When the last turn started and ended.
    last_turn: Option<(Instant, Instant)>,
    /// Simulated time that is due, in s.
    owed: f64,
    /// Wall time, in s. Zero until it is measured.
    substep_cost: f64,
    /// The least wall time (s) that any part of a frame has taken. In a browser, it is mostly the wait for the GPU's answer.
    latency: Option<f64>,
    /// Since the figures were last updated: wall time, that spent on stepping, and frames.
    tally: [f64; 3],
    /// Wall time from the turn before to the last, and that of its stepping.
    pub last_seconds: Option<[f64; 2]>,
    pub milliseconds_a_frame: f64,
    pub share_of_real_time: f64,
}

impl Pacer {
    /// Steps what is due at a `speed`, in shares of real time, or else to the end of one frame if `is_single`.
    /// It stops at a blow-up. `step_part` takes at most so many substeps of the `run`, and waits for them.
    pub fn advance(
        &mut self,
        run: &mut Run,
        (speed, is_single): (f64, bool),
        mut step_part: impl FnMut(&mut Run, u32) -> Result<Part>,
    ) -> Result<Part> {
        let start = Instant::now();
        let since = |then: Instant| (start - then).as_secs_f64().min(MAX_GAP);
        let (gap, idle) = self.last_turn.map_or((0.0, 0.0), |(started, ended)| (since(started), since(ended)));
        let (budget, fps) = (idle.clamp(MIN_BUDGET, MAX_BUDGET), run.simulation.model().scene().solver.fps);
        let started_at = run.simulation.time();
        self.owed += gap * speed;

        let mut part = Part::WithinFrame;
        while part != Part::BlewUp && if is_single { part == Part::WithinFrame } else { self.owed > 0.0 } {
            // Within less, a slow answer would leave time for only one substep.
            let remaining = budget.max(2.0 * self.latency.unwrap_or(0.0)).min(MAX_GAP) - start.elapsed().as_secs_f64();
            if remaining <= 0.0 {
                self.owed = 0.0;
                break;
            }
            let (part_start, time, substeps_a_second) =
                (Instant::now(), run.simulation.time(), run.substeps_a_second());
            let affordable = if self.substep_cost > 0.0 { remaining / self.substep_cost } else { 1.0 };
            // Slow motion shows the substeps within a frame.
            let due = if speed < 1.0 && !is_single { self.owed * substeps_a_second } else { f64::INFINITY };
            part = step_part(run, affordable.min(due).ceil() as u32)?;
            let simulated = run.simulation.time() - time;
            let seconds = part_start.elapsed().as_secs_f64();
            let cost = seconds / (simulated * substeps_a_second).max(1.0);
            // The few substeps that were left of a frame say little, unless they took too long.
            if part == Part::WithinFrame || cost < self.substep_cost || seconds > remaining || self.latency.is_none() {
                self.substep_cost = cost;
            }
            self.latency = Some(self.latency.map_or(seconds, |latency| latency.min(seconds)));
            self.owed -= simulated;
        }
        self.count(gap, start.elapsed().as_secs_f64(), (run.simulation.time() - started_at) * fps, fps);
        self.last_seconds =
            self.last_turn.map(|(started, _)| [start - started, start.elapsed()].map(|time| time.as_secs_f64()));
        self.last_turn = Some((start, Instant::now()));
        Ok(part)
    }

    /// Time stands still until the next [`advance`](Self::advance).
    pub fn rest(&mut self) {
        (self.last_turn, self.owed, self.tally) = (None, 0.0, [0.0; 3]);
    }

    /// The wall time (s) until more is due at a `speed`.
    pub fn lead(&self, speed: f64) -> f64 {
        let since_start = self.last_turn.map_or(0.0, |(started, _)| started.elapsed().as_secs_f64());
        (-self.owed / speed - since_start).clamp(0.0, MAX_GAP)
    }

    fn count(&mut self, wall: f64, stepping: f64, frames: f64, fps: f64) {
        let [wall, stepping, frames] = [self.tally[0] + wall, self.tally[1] + stepping, self.tally[2] + frames];
        self.tally = [wall, stepping, frames];
        if wall >= AVERAGING && frames > 0.0 {
            (self.milliseconds_a_frame, self.share_of_real_time) = (1e3 * stepping / frames, frames / fps / wall);
            self.tally = [0.0; 3];
        }
    }
}
