//! Turns Ctrl-C into an error, so that files are completed on the way out.

use std::sync::OnceLock;

use web_time::{Duration, Instant};

use crate::Simulation;

use crate::cli::failure::{Failure, Outcome};

/// Between two looks at the flag: a few seconds on the slowest backend.
const PARTICLE_STEPS_A_LOOK: usize = 1 << 25;

/// Signals this close together are one: `timeout` sends one to the process, and one to its group.
const ECHO: Duration = Duration::from_millis(500);

static FIRST_INTERRUPT: OnceLock<Instant> = OnceLock::new();

/// `wake` is called on the first interrupt. A second ends the process at once. Without a handler the first one does,
/// and existing files are still safe.
#[cfg(not(target_family = "wasm"))]
pub fn listen(wake: impl Fn() + Send + 'static) {
    drop(ctrlc::set_handler(move || {
        if FIRST_INTERRUPT.get_or_init(Instant::now).elapsed() > ECHO {
            std::process::exit(1);
        }
        wake();
    }));
}

/// The page has a button for it.
#[cfg(target_family = "wasm")]
pub fn listen(_: impl Fn()) {}

/// Makes a write past `ulimit -f` fail as on a full disk, where it would end the process. Later threads inherit that.
pub fn survive_size_limits() {
    #[cfg(unix)]
    nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block().unwrap_or_default();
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

#[cfg(not(target_family = "wasm"))]
pub fn is_pending() -> bool {
    FIRST_INTERRUPT.get().is_some()
}

#[cfg(target_family = "wasm")]
pub use crate::cli::page::is_interrupted as is_pending;

pub fn check(simulation: &Simulation) -> Outcome {
    if !is_pending() {
        return Ok(());
    }
    Err(Failure::of_run(format!("interrupted after frame {}", simulation.frame())))
}
