//! Keeps a run from destroying files that it was not meant to replace.

use std::io::Read;
use std::path::{Path, PathBuf};

use muslin::Scene;
use muslin::io::StagedFile;

use super::Arguments;
use super::resuming::frames_beside;
use crate::failure::{Failure, Outcome};

/// What every checkpoint starts with.
const CHECKPOINT_START: &[u8] = b"muslin checkpoint";

/// One spelling of a path, whose file need not exist.
fn place(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let by_folder = || Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?));
    whole.canonicalize().ok().or_else(by_folder).unwrap_or(whole)
}

pub fn check(arguments: &Arguments, scene: &Scene) -> Outcome {
    let scene_file = Some(&arguments.scene).filter(|path| path.is_file());
    let inputs: Vec<_> = scene.files().iter().chain(scene_file).map(|path| place(path)).collect();
    let refuse = |flag: &str, path: &Path, problem: &str| {
        Err(Failure::bad_input(format!("{flag} {}: {problem}; give it a name of its own", path.display())))
    };
    for output in &arguments.outputs {
        if inputs.contains(&place(output)) {
            return refuse("--out", output, "the scene is read from it");
        }
        if arguments.checkpoint.iter().chain(&arguments.resume).any(|checkpoint| place(checkpoint) == place(output)) {
            return refuse("--out", output, "it is the checkpoint too");
        }
    }
    let Some(path) = &arguments.checkpoint else { return Ok(()) };
    StagedFile::create(path)?;
    let mut start = Vec::new();
    drop(std::fs::File::open(path).and_then(|file| file.take(CHECKPOINT_START.len() as u64).read_to_end(&mut start)));
    if !CHECKPOINT_START.starts_with(&start) {
        return refuse("--checkpoint", path, "it would replace a file that is not a checkpoint");
    }
    Ok(())
}

/// The checkpoint of another run, which stays until this one is complete. It is all that saves a user who forgets `--resume`.
pub struct Previous(pub PathBuf);

impl Previous {
    pub fn set_aside(arguments: &Arguments) -> Outcome<Option<Self>> {
        let is_resumed = |path: &Path| arguments.resume.as_deref().is_some_and(|resumed| place(resumed) == place(path));
        let Some(path) = arguments.checkpoint.as_deref().filter(|path| !is_resumed(path)) else { return Ok(None) };
        let previous = Self(path.with_added_extension("previous"));
        if !path.exists() || is_resumed(&previous.0) {
            drop(std::fs::remove_file(frames_beside(path)));
            return Ok(None);
        }
        previous.discard();
        // A copy, so that there is a checkpoint under this name at every moment.
        std::fs::copy(path, &previous.0).map_err(|cause| {
            previous.discard();
            Failure::of_run(format!("cannot keep {} as {}: {cause}; delete it", path.display(), previous.0.display()))
        })?;
        drop(std::fs::rename(frames_beside(path), frames_beside(&previous.0)));
        Ok(Some(previous))
    }

    pub fn discard(&self) {
        [&self.0, &frames_beside(&self.0)].into_iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}
