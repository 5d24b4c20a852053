//! Brings a run and its outputs to where a checkpoint was taken.

use std::path::{Path, PathBuf};

use crate::io::{Recorder, canonical, read_frames};
use crate::{Checkpoint, Restored, State};
use indicatif::ProgressBar;

use super::{Arguments, Run};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::{console, interrupt};

/// For a run that ends at `frames`.
pub fn open(path: &Path, frames: u64) -> Outcome<Checkpoint> {
    let checkpoint = Checkpoint::open(path)?;
    if checkpoint.frame() <= frames {
        return Ok(checkpoint);
    }
    Err(Failure::bad_input(format!(
        "{} is at frame {}, past the end at frame {frames}; --frames and --seconds count from time 0",
        path.display(),
        checkpoint.frame()
    )))
}

/// Whether the run goes on from the checkpoint that it writes.
pub fn is_in_place(arguments: &Arguments) -> bool {
    arguments.resume.is_some()
        && arguments.resume.as_deref().map(canonical) == arguments.checkpoint.as_deref().map(canonical)
}

pub fn frames_beside(checkpoint: &Path) -> PathBuf {
    checkpoint.with_added_extension("frames")
}

impl Run<'_> {
    /// The frames before the checkpoint come from the file beside it, or else are simulated again.
    pub(super) fn catch_up(&mut self, path: &Path, restored: Restored, progress: &ProgressBar) -> Outcome {
        let present = self.simulation.state()?;
        let (model, beside, end) = (self.simulation.model().clone(), frames_beside(path), self.simulation.frame());
        let stored = || read_frames(&beside, &model).into_iter().flatten().take_while(|state| state.frame < end);
        let needed = (0..end).filter(|&frame| self.needs(frame));
        let needs_any = needed.clone().next().is_some();
        let needs_forces = self.arguments.outputs.iter().any(Recorder::takes_forces) && !model.colliders().is_empty();
        let is_whole = |state: &State| state.collider_forces.is_some() || !needs_forces || !self.keeps(state.frame);
        let whole = stored().filter(is_whole);
        if needs_any
            && (!is_whole(&present) || !whole.map(|state| state.frame).filter(|&frame| self.needs(frame)).eq(needed))
        {
            console::note(format_args!(
                "note: {} lacks frames that the outputs need, so the first {end} are simulated again",
                beside.display()
            ));
            // It goes on from those. The checkpoint may be of another backend, and the cloth would jump to it.
            self.simulation.reset();
            while self.simulation.frame() < end {
                progress.set_position(self.simulation.frame());
                self.take_frame(end, false)?;
            }
            return Ok(());
        }
        if !restored.is_exact {
            console::note(format_args!(
                "note: {} is from another backend or version of muslin, so the bits will differ from an unbroken run's",
                path.display()
            ));
        }
        for state in stored().take_while(|_| needs_any) {
            interrupt::check(&self.simulation)?;
            progress.set_position(state.frame);
            self.note(state)?;
        }
        Ok(())
    }
}
