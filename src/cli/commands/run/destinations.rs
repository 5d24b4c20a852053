//! Keeps a run from destroying files that it was not meant to replace.

use std::io::Read;
use std::path::Path;

use crate::Scene;
use crate::io::{StagedFile, covers, first_covered, foreign_frames};

use super::Arguments;
use super::resuming::frames_beside;
use crate::cli::console;
use crate::cli::failure::{Failure, Outcome};

/// What every checkpoint starts with, and every file of its frames.
const CHECKPOINT_START: &[u8] = b"muslin checkpoint";
const FRAMES_START: &[u8] = b"muslin frames";

pub fn check(arguments: &Arguments, scene: &Scene) -> Outcome {
    let mut inputs = scene.files();
    inputs.extend(Some(arguments.scene.clone()).filter(|path| path.is_file()));
    let refuse = |flag: &str, path: &Path, problem: &str| {
        Err(Failure::bad_input(format!("{flag} {}: {problem}; give it a name of its own", path.display())))
    };
    let spare_inputs = |flag: &str, path: &Path, written: &Path| {
        let input = first_covered(written, &inputs);
        input.map_or(Ok(()), |input| refuse(flag, path, &format!("the scene is read from {}", input.display())))
    };
    for output in &arguments.outputs {
        spare_inputs("--out", output, output)?;
        if arguments.checkpoint.iter().chain(&arguments.resume).any(|checkpoint| covers(output, checkpoint)) {
            return refuse("--out", output, "it is the checkpoint too");
        }
    }
    let Some(path) = &arguments.checkpoint else { return Ok(()) };
    StagedFile::create(path)?;
    let files = [(path, CHECKPOINT_START, "a checkpoint"), (&frames_beside(path), FRAMES_START, "the frames of one")];
    for (written, start, kind) in files {
        spare_inputs("--checkpoint", path, written)?;
        if written.exists() && !may_start_with(written, start) {
            return refuse(
                "--checkpoint",
                path,
                &format!("it would replace {}, which is not {kind}", written.display()),
            );
        }
    }
    Ok(())
}

/// A file that is cut short before the end of `start` does too.
fn may_start_with(path: &Path, start: &[u8]) -> bool {
    let mut found = Vec::new();
    path.is_file()
        && std::fs::File::open(path).and_then(|file| file.take(start.len() as u64).read_to_end(&mut found)).is_ok()
        && start.starts_with(&found)
}

pub fn announce_foreign_frames(arguments: &Arguments) {
    for output in &arguments.outputs {
        if let [first, rest @ ..] = &foreign_frames(output)[..] {
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            console::note(format_args!(
                "note: {} also names {}{more}, which muslin did not write as such; \
                 a file whose number the run needs is kept as NAME.previous",
                output.display(),
                first.display()
            ));
        }
    }
}
