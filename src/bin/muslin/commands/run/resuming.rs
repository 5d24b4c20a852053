//! Brings a run and its outputs to where a checkpoint was taken.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use muslin::Checkpoint;
use muslin::io::read_frames;

use super::Run;
use crate::failure::{Failure, Outcome};
use crate::{console, interrupt};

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

/// Refuses a checkpoint that would replace the scene or an output.
pub fn check_destination(path: &Path, scene: &Path, outputs: &[PathBuf]) -> Outcome {
    let is_same = |other: &Path| {
        other == path || other.canonicalize().is_ok_and(|other| path.canonicalize().is_ok_and(|own| own == other))
    };
    if (scene.is_file() && is_same(scene)) || outputs.iter().any(|output| is_same(output)) {
        return Err(Failure::bad_input(format!(
            "--checkpoint {}: it is the scene or an output; give it a name of its own",
            path.display()
        )));
    }
    Ok(())
}

pub fn frames_beside(checkpoint: &Path) -> PathBuf {
    checkpoint.with_added_extension("frames")
}

impl Run<'_> {
    /// The frames before the checkpoint come from the file beside it, or else are simulated again.
    pub(super) fn resume(&mut self, checkpoint: &Checkpoint, path: &Path, progress: &ProgressBar) -> Outcome {
        if !self.simulation.restore(checkpoint)? {
            console::note(format_args!(
                "note: {} is from another backend or version of muslin, so the bits will differ from an unbroken run's",
                path.display()
            ));
        }
        let (model, beside, end) = (self.simulation.model().clone(), frames_beside(path), checkpoint.frame());
        let stored = || read_frames(&beside, &model).into_iter().flatten().take_while(|state| state.frame < end);
        let needed = (0..end).filter(|&frame| self.needs(frame));
        if needed.clone().next().is_none() {
            return Ok(());
        }
        if stored().map(|state| state.frame).filter(|&frame| self.needs(frame)).eq(needed) {
            for state in stored() {
                interrupt::check(&self.simulation)?;
                progress.set_position(state.frame);
                self.note(state)?;
            }
            return Ok(());
        }
        console::note(format_args!(
            "note: {} lacks frames that the outputs need, so the first {end} are simulated again",
            beside.display()
        ));
        self.simulation.reset();
        while self.simulation.frame() < end {
            progress.set_position(self.simulation.frame());
            self.take_frame(end, false)?;
        }
        Ok(self.simulation.restore(checkpoint).map(drop)?)
    }
}
