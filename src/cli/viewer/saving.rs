//! Saves scenes, pictures and recordings, each under a number that no file has yet.

use std::path::{Path, PathBuf};

use crate::io::{RecordOptions, Recorder, entries};
use crate::{Result, Scene, Simulation, State};

/// Of recordings. A page has none with a file for each frame, since each would be a download.
pub const FORMATS: &[&str] = if cfg!(target_family = "wasm") {
    &["gif", "glb", "usda", "pc2", "npz", "npy", "csv"]
} else {
    &["gif", "png", "glb", "usda", "pc2", "obj", "npz", "npy", "csv"]
};

#[derive(Default)]
pub struct Saving {
    /// What the names of the files start with. It may hold a folder.
    pub stem: String,
    /// One of [`FORMATS`].
    pub format: usize,
    recording: Option<Recording>,
}

struct Recording {
    recorder: Recorder,
    path: PathBuf,
    last: Option<State>,
}

impl Saving {
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Like the next two, it returns what to tell the user.
    pub fn save_scene(&self, scene: &Scene) -> Result<String> {
        let path = self.free_path(".toml");
        scene.save(&path).map(|()| format!("saved {}", path.display()))
    }

    pub fn save_frame(&self, ending: &str, state: State, options: RecordOptions) -> Result<String> {
        let path = self.free_path(ending);
        Recorder::create(state.model(), &[&path], options)?.finish(state).map(|()| format!("saved {}", path.display()))
    }

    /// Between frames.
    pub fn start_recording(&mut self, simulation: &mut Simulation, options: RecordOptions) -> Result<String> {
        let ending = format!(".{}", FORMATS[self.format]);
        let path = self.free_path(&if Recorder::is_animated(format!("a{ending}")) {
            ending
        } else {
            format!("-####{ending}")
        });
        let notice = format!("recording to {}", path.display());
        self.recording =
            Some(Recording { recorder: Recorder::create(simulation.model(), &[&path], options)?, path, last: None });
        self.record(simulation).map(|()| notice)
    }

    /// At the end of each frame. An error ends the recording, whose frames so far are kept.
    pub fn record(&mut self, simulation: &mut Simulation) -> Result<()> {
        let Some(mut recording) = self.recording.take() else { return Ok(()) };
        recording.recorder.record(recording.last.insert(simulation.state()?).clone())?;
        self.recording = Some(recording);
        Ok(())
    }

    pub fn stop_recording(&mut self) -> Result<Option<String>> {
        let Some(Recording { recorder, path, last: Some(last) }) = self.recording.take() else { return Ok(None) };
        recorder.finish(last).map(|()| Some(format!("saved {}", path.display())))
    }

    fn free_path(&self, ending: &str) -> PathBuf {
        let prefix = PathBuf::from(format!("{}-", self.stem.trim()));
        let folder = prefix.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let start = prefix.file_name().unwrap_or_default().to_string_lossy();
        let number = |name: &std::ffi::OsString| {
            name.to_str()?.strip_prefix(&*start)?.split(['.', '-']).next()?.parse::<u32>().ok()
        };
        let last = entries(folder).iter().filter_map(number).max().unwrap_or(0);
        format!("{}{}{ending}", prefix.display(), u64::from(last) + 1).into()
    }
}
