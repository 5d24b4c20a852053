//! Turns Ctrl-C into an error, so that files are completed on the way out.

use std::sync::atomic::{AtomicBool, Ordering};

use muslin::Simulation;

use crate::failure::{Failure, Outcome};

/// Between two looks at the flag: a few seconds on the slowest backend.
const PARTICLE_STEPS_A_LOOK: usize = 1 << 25;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A second interrupt ends the process at once. Without a handler the first one does, and
/// existing files are still safe.
pub fn listen() {
    drop(ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    }));
}

/// One frame, unless the user interrupts it.
pub fn step(simulation: &mut Simulation) -> Outcome {
    let model = simulation.model();
    let substeps = (PARTICLE_STEPS_A_LOOK / model.particles().max(1)).max(8) as u32;
    let substeps = substeps.div_ceil(model.max_iterations().unwrap_or(1));
    loop {
        check(simulation)?;
        if simulation.step_part(substeps)? {
            return Ok(());
        }
    }
}

pub fn is_pending() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

pub fn check(simulation: &Simulation) -> Outcome {
    if !is_pending() {
        return Ok(());
    }
    Err(Failure::of_run(format!("interrupted after frame {}", simulation.frame())))
}
