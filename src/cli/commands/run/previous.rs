//! Sets aside the checkpoint that has the name of a run's own. It is all that saves a user who forgets `--resume`.

use std::path::{Path, PathBuf};

use crate::Checkpoint;
use crate::io::{Stamp, canonical, covers, is_free, previous_names};

use super::Arguments;
use super::resuming::{frames_beside, is_in_place};
use crate::cli::console;
use crate::cli::failure::{Failure, Outcome};

pub struct Previous {
    path: PathBuf,
    stamp: Option<Stamp>,
    /// Whether its run was complete. One that does not say so, or cannot be read, counts as unfinished.
    is_finished: bool,
}

impl Previous {
    pub fn set_aside(arguments: &Arguments) -> Outcome<Option<Self>> {
        let Some(own) = arguments.checkpoint.as_deref().filter(|_| !is_in_place(arguments)) else { return Ok(None) };
        if !own.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            // Without their checkpoint they are of no use, and must not pass for this run's.
            drop(std::fs::remove_file(frames_beside(own)));
            return Ok(None);
        }
        let is_unused = |name: &Path| is_free(name) && !arguments.outputs.iter().any(|output| covers(output, name));
        let path = previous_names(own).find(|name| is_unused(name) && is_unused(&frames_beside(name)));
        let path = path.expect("the names do not end");
        let move_frames = |()| match std::fs::rename(frames_beside(own), frames_beside(&path)) {
            Err(_) if is_free(&frames_beside(own)) => Ok(()),
            outcome => outcome,
        };
        // Not moved, so that there is a checkpoint under this name at every moment. A link takes no room, and is never half made.
        let kept = std::fs::hard_link(canonical(own), &path).or_else(|_| std::fs::copy(own, &path).map(drop));
        kept.and_then(move_frames).map_err(|cause| {
            drop(std::fs::remove_file(&path));
            Failure::of_run(format!("cannot keep {} as {}: {cause}; move or delete it", own.display(), path.display()))
        })?;
        let is_finished = Checkpoint::open(&path).is_ok_and(|checkpoint| checkpoint.is_finished());
        let fate = if is_finished {
            "is the checkpoint of an earlier run; until this one is complete, it is kept as"
        } else {
            "is the checkpoint of an unfinished run; for --resume, it is kept as"
        };
        console::note(format_args!("note: {} {fate} {}", own.display(), path.display()));
        Ok(Some(Self { stamp: Stamp::of(&path), path, is_finished }))
    }

    /// Unless another run has gone on in it meanwhile.
    pub fn discard_if_finished(&self) {
        if self.is_finished && Stamp::of(&self.path) == self.stamp {
            [&self.path, &frames_beside(&self.path)].into_iter().for_each(|path| drop(std::fs::remove_file(path)));
        }
    }
}

/// Adds to the refusal of the checkpoint to resume those that were set aside from its name. One may be what was meant.
pub fn suggest(arguments: &Arguments, refusal: crate::Error) -> Failure {
    let kept = arguments.resume.iter().flat_map(|path| previous_names(path).take_while(|name| name.is_file()));
    kept.fold(refusal.into(), |failure, name| {
        failure.and(&format!("an earlier checkpoint of that name is kept as {}", name.display()))
    })
}
