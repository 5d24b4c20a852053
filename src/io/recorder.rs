//! Feeds states to the outputs on a thread of its own, so that writing overlaps stepping.

use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::output::{Format, Frame, Output};
use super::staging::Written;
use crate::render::Photographer;
use crate::scene::Camera;
use crate::{Error, Gpu, Model, Result, State};

/// In pixels. A GIF is smaller, since it holds every frame.
const PNG_SIZE: [u32; 2] = [1280, 960];
const GIF_SIZE: [u32; 2] = [640, 480];

/// How a [`Recorder`] draws, and what it can expect.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RecordOptions {
    /// The GPU to draw on. Without one, the best is opened if an output needs it.
    pub gpu: Option<Gpu>,
    /// Width and height in pixels. The default is 1280×960 for PNG and 640×480 for GIF.
    pub picture_size: Option<[u32; 2]>,
    /// How many states will come, with the last. A file that cannot hold them is then refused at once.
    pub states: Option<u64>,
}

/// Writes the states of a run to files, whose extensions pick the formats.
///
/// No file is made or replaced before [`finish`](Self::finish).
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("drape.npy");
/// let mut simulation = muslin::Simulation::new(&muslin::Scene::open("drape")?)?;
/// let mut recorder = muslin::io::Recorder::create(simulation.model(), &[&path], Default::default())?;
/// for _ in 0..3 {
///     recorder.record(simulation.state()?)?;
///     simulation.step()?;
/// }
/// recorder.finish(simulation.state()?)?;
/// assert!(path.exists());
/// # Ok::<(), muslin::Error>(())
/// ```
pub struct Recorder {
    model: Model,
    is_animated: bool,
    /// Carries each state with whether it is the last. Both are gone once the thread has ended.
    sender: Option<SyncSender<(State, bool)>>,
    thread: Option<JoinHandle<Result<Vec<Written>>>>,
}

impl Recorder {
    /// Checks that every path can be written, and that there is a GPU if one is drawn.
    pub fn create(model: &Model, paths: &[impl AsRef<Path>], options: RecordOptions) -> Result<Self> {
        let outputs = paths.iter().map(|path| Output::create(path.as_ref(), model)).collect::<Result<Vec<_>>>()?;
        let is_animated = outputs.iter().any(|output| output.is_animated);
        let RecordOptions { mut gpu, picture_size, states } = options;
        let mut equipped = Vec::new();
        for output in outputs {
            let fits = output.writer.check_length(model, states.unwrap_or(1));
            fits.map_err(|cause| Error::invalid(output.path.display().to_string(), cause.to_string()))?;
            let size = picture_size.unwrap_or(if output.format == Format::Gif { GIF_SIZE } else { PNG_SIZE });
            let photographer = output.is_drawn().then(|| {
                let cannot_draw = |cause| Error::NoGpu(format!("cannot draw {}: {cause}", output.path.display()));
                let opened = gpu.take().map_or_else(|| Gpu::open("").map_err(cannot_draw), Ok)?;
                Photographer::new(gpu.insert(opened), model, size)
            });
            equipped.push((photographer.transpose()?, output));
        }
        let (sender, receiver) = sync_channel(2);
        let shared = model.clone();
        let thread = std::thread::Builder::new().name("muslin-recorder".to_owned());
        let thread = thread.spawn(move || write_all(&shared, equipped, &receiver));
        let thread =
            thread.map_err(|cause| Error::invalid("", format!("cannot start a thread to write on: {cause}")))?;
        Ok(Self { model: model.clone(), is_animated, sender: Some(sender), thread: Some(thread) })
    }

    /// Whether any output takes more than the last state. If not, there is no need to read others.
    pub fn is_animated(&self) -> bool {
        self.is_animated
    }

    /// Adds a state that is not the last. It waits only if the writing has fallen behind.
    pub fn record(&mut self, state: State) -> Result<()> {
        self.send(state, false)
    }

    /// Adds the last state and completes every file. Only then do the files take their names.
    pub fn finish(mut self, last: State) -> Result<()> {
        self.send(last, true)?;
        self.join()?.into_iter().try_for_each(Written::commit)
    }

    fn send(&mut self, state: State, is_last: bool) -> Result<()> {
        state.check_fits(&self.model)?;
        match self.sender.as_ref().map(|sender| sender.send((state, is_last))) {
            Some(Ok(())) => Ok(()),
            _ => self.join().map(drop),
        }
    }

    fn join(&mut self) -> Result<Vec<Written>> {
        self.sender = None;
        let thread =
            self.thread.take().ok_or_else(|| Error::invalid("recorder", "it has failed before; make a new one"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Waits for the thread, so that its unfinished files are removed even if the process ends now.
impl Drop for Recorder {
    fn drop(&mut self) {
        self.sender = None;
        drop(self.thread.take().map(JoinHandle::join));
    }
}

fn write_all(
    model: &Model,
    mut outputs: Vec<(Option<Photographer>, Output)>,
    states: &Receiver<(State, bool)>,
) -> Result<Vec<Written>> {
    let fixed_camera = Camera::of(model);
    for (state, is_last) in states {
        for (photographer, output) in &mut outputs {
            if output.writer.wants(&state, is_last) {
                let camera = || if output.is_animated { fixed_camera } else { Camera::of_state(model, &state) };
                let picture =
                    photographer.as_mut().map(|photographer| photographer.take(&state, camera())).transpose()?;
                let frame = Frame { model, state: &state, picture: picture.as_ref() };
                output.writer.write(&frame).map_err(|source| Error::Write { path: output.path.clone(), source })?;
            }
        }
        if is_last {
            let finish =
                |(_, Output { path, writer, .. })| writer.finish(model).map_err(|source| Error::Write { path, source });
            let written: Vec<_> = outputs.into_iter().map(finish).collect::<Result<_>>()?;
            return Ok(written.into_iter().flatten().collect());
        }
    }
    Ok(Vec::new())
}
