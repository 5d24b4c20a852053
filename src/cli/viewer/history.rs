//! The latest values of what is plotted.

use std::collections::VecDeque;

use web_time::Instant;

use crate::{Measurements, Result, Simulation};

pub const SAMPLES: usize = 240;
/// Energy needs the state on the host, which may take at most one part in this of the wall time.
const MEASURING_PARTS: u32 = 10;

#[derive(Default)]
pub struct History {
    /// In J: kinetic, elastic and total.
    pub energies: VecDeque<[f64; 3]>,
    /// In ms: from one picture to the next, and of that the stepping.
    pub frame_times: VecDeque<[f64; 2]>,
    next_measurement: Option<Instant>,
}

fn push<T>(samples: &mut VecDeque<T>, sample: T) {
    samples.drain(..samples.len().saturating_sub(SAMPLES - 1));
    samples.push_back(sample);
}

impl History {
    /// `seconds` are as in [`frame_times`](Self::frame_times).
    pub fn sample(&mut self, simulation: &mut Simulation, seconds: Option<[f64; 2]>) -> Result<()> {
        seconds.into_iter().for_each(|seconds| push(&mut self.frame_times, seconds.map(|seconds| 1e3 * seconds)));
        let start = Instant::now();
        if self.next_measurement.is_none_or(|time| time <= start) {
            self.add(&simulation.state()?.measure()?);
            self.next_measurement = Some(start + start.elapsed() * MEASURING_PARTS);
        }
        Ok(())
    }

    /// Takes only a leap of the energy, so that a blow-up has its own samples however quick it is.
    pub fn watch(&mut self, measured: &Measurements) {
        let motion = measured.kinetic_energy + measured.stretch_energy + measured.bending_energy;
        if self.energies.back().is_none_or(|[kinetic, elastic, _]| motion > 2.0 * (kinetic + elastic)) {
            self.add(measured);
        }
    }

    fn add(&mut self, measured: &Measurements) {
        let elastic = measured.stretch_energy + measured.bending_energy;
        push(&mut self.energies, [measured.kinetic_energy, elastic, measured.total_energy()]);
    }
}
