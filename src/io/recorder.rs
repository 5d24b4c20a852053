//! Feeds states to the outputs.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};

use super::output::{Format, Frame, Output};
use super::sequence::{Numbering, covers};
use super::spool::recovery_advice;
use super::worker::Worker;
use crate::files::{Written, canonical};
use crate::render::{Photographer, View};
use crate::scene::Camera;
use crate::{ColliderState, Error, Gpu, Model, Result, State};

/// In pixels. A GIF is smaller, since it holds every frame.
const PNG_SIZE: [u32; 2] = [1280, 960];
const GIF_SIZE: [u32; 2] = [640, 480];

/// Options for a [`Recorder`]: how to draw pictures, what to export, and how many states to expect.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RecordOptions {
    /// The GPU to draw on. If `None`, the best available one is opened when an output needs it.
    pub gpu: Option<Gpu>,
    /// Width and height in pixels. The default is 1280×960 for PNG and 640×480 for GIF.
    pub picture_size: Option<[u32; 2]>,
    /// The camera for pictures. The default is the scene's camera, or else one that frames the cloth.
    pub camera: Option<Camera>,
    /// What pictures show of the cloth.
    pub view: View,
    /// Whether a `.glb` or a `.usda` also holds each collider that deforms or wears cloth, as an animated mesh.
    pub characters: bool,
    /// The number of states to expect, including the last. If set, a file that cannot hold them is rejected up front.
    pub states: Option<u64>,
}

/// Writes the states of a run to files, in the formats given by their extensions.
///
/// Only [`finish`](Self::finish) replaces an existing file; until then, its replacement is written as
/// `NAME.partial.EXTENSION`. Finishing a numbered sequence removes every frame of the previous sequence.
///
/// The frames of a `.npz`, `.glb` or `.usda` file are collected in `FILE.spool`, from which `muslin recover` can build
/// the file after a crash. A recorder that is [stopped](Self::stop) or dropped completes its files with the states
/// recorded so far.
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
    /// Of the last state, in s.
    time: Option<f64>,
    /// Until it has ended.
    worker: Option<Worker>,
    /// Where the frames are, if it has ended early.
    kept: Vec<PathBuf>,
}

pub type Ending = (Vec<PathBuf>, Result<()>);

pub enum Request {
    Record(Box<State>),
    /// Is answered once all that came before is written.
    Answer(SyncSender<()>),
    Finish,
}

impl Recorder {
    /// Creates a recorder, checking that every path is writable and that there is a GPU if any output is a picture.
    pub fn create(model: &Model, paths: &[impl AsRef<Path>], options: RecordOptions) -> Result<Self> {
        let outputs = distinct(paths)?
            .into_iter()
            .map(|path| Output::create(path, model, options.characters))
            .collect::<Result<Vec<_>>>()?;
        let RecordOptions { mut gpu, picture_size, camera, view, states, .. } = options;
        let mut outlets = Vec::new();
        for output in outputs {
            let fits = output.writer.check_length(states.unwrap_or(1));
            fits.map_err(|cause| Error::invalid(output.path.display().to_string(), cause.to_string()))?;
            let size = picture_size.unwrap_or(if output.format == Format::Gif { GIF_SIZE } else { PNG_SIZE });
            let photographer = output.is_drawn().then(|| {
                let cannot_draw = |cause| Error::NoGpu(format!("cannot draw {}: {cause}", output.path.display()));
                let opened = gpu.take().map_or_else(|| Gpu::open("").map_err(cannot_draw), Ok)?;
                Photographer::new(gpu.insert(opened), model, size)
            });
            outlets.push(Outlet { photographer: photographer.transpose()?, output, has_any: false, has_latest: false });
        }
        let writer = Writer {
            model: model.clone(),
            outlets,
            camera,
            view,
            latest: None,
            placements: Vec::new(),
            forces: Vec::new(),
        };
        Ok(Self { model: model.clone(), time: None, worker: Some(Worker::start(writer)?), kept: Vec::new() })
    }

    /// Returns whether an output at `path` stores more than the last state.
    ///
    /// If no output does, only the last state needs to be read from the simulation.
    pub fn is_animated(path: impl AsRef<Path>) -> bool {
        super::output::is_animated(path.as_ref())
    }

    /// Returns whether an output at `path` stores the [forces on the colliders](State::collider_forces).
    pub fn takes_forces(path: impl AsRef<Path>) -> bool {
        Format::of(path.as_ref()) == Some(Format::Npz)
    }

    /// Records a state, which must have the same cloths as the recorder's model.
    ///
    /// A state with the same time as the previous one is skipped. This blocks only if writing has fallen behind.
    pub fn record(&mut self, state: State) -> Result<()> {
        state.check()?;
        if !state.model().same_layout(&self.model) {
            return Err(Error::invalid("state", "its cloths are not those of this recorder; make a new one"));
        }
        match self.time {
            Some(latest) if state.time < latest => {
                let problem =
                    format!("one at {} s follows one at {latest} s; make a new recorder after a reset", state.time);
                Err(Error::invalid("state", problem))
            }
            Some(latest) if state.time == latest => Ok(()),
            _ => {
                self.time = Some(state.time);
                self.send(Request::Record(state.into()))
            }
        }
    }

    /// Waits until every state so far is written.
    pub fn flush(&mut self) -> Result<()> {
        let (sender, receiver) = sync_channel(1);
        self.send(Request::Answer(sender))?;
        receiver.recv().or_else(|_| self.join())
    }

    /// Records the last state and completes every file, replacing any existing file of the same name.
    ///
    /// If one file cannot be written, no existing file is replaced, and the error says where the other new files are.
    pub fn finish(mut self, last: State) -> Result<()> {
        match self.record(last).and_then(|()| self.send(Request::Finish)).and_then(|()| self.join()) {
            Err(Error::Write { path, source }) if !self.kept.is_empty() => {
                let (count, first) = (self.kept.len(), self.kept[0].display());
                let mut problem = format!("{source}; files kept with the frames so far: {count}, the first as {first}");
                problem.extend(recovery_advice(&self.kept).map(|advice| format!("\n{advice}")));
                Err(Error::Write { path, source: std::io::Error::new(source.kind(), problem) })
            }
            outcome => outcome,
        }
    }

    /// Stops recording early or after an error, completes as many files as possible, and returns their paths.
    pub fn stop(mut self) -> Vec<PathBuf> {
        drop(self.join());
        std::mem::take(&mut self.kept)
    }

    fn send(&mut self, request: Request) -> Result<()> {
        if self.worker.as_mut().is_some_and(|worker| worker.send(request)) { Ok(()) } else { self.join() }
    }

    fn join(&mut self) -> Result<()> {
        let worker =
            self.worker.take().ok_or_else(|| Error::invalid("recorder", "it has failed before; make a new one"))?;
        let outcome;
        (self.kept, outcome) = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome
    }
}

/// Waits for writing to finish, so that the files are complete even if the process exits next.
impl Drop for Recorder {
    fn drop(&mut self) {
        drop(self.worker.take().map(Worker::join));
    }
}

/// Each file once, however it is spelled.
fn distinct(paths: &[impl AsRef<Path>]) -> Result<Vec<&Path>> {
    let mut distinct = Vec::<&Path>::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if distinct.iter().any(|other| canonical(other) == canonical(path) && Format::of(other) == Format::of(path)) {
            continue;
        }
        if let Some(other) = distinct.iter().find(|other| covers(other, path) || covers(path, other)) {
            let problem = format!("{} writes the same file; give it a name of its own", other.display());
            return Err(Error::invalid(path.display().to_string(), problem));
        }
        distinct.push(path);
    }
    Ok(distinct)
}

pub struct Outlet {
    pub output: Output,
    pub photographer: Option<Photographer>,
    /// Whether it has taken any state, and whether the latest.
    pub has_any: bool,
    pub has_latest: bool,
}

pub struct Writer {
    pub model: Model,
    pub outlets: Vec<Outlet>,
    pub camera: Option<Camera>,
    pub view: View,
    pub latest: Option<State>,
    /// See [`Frame::placements`].
    pub placements: Vec<[f32; 7]>,
    pub forces: Vec<[f32; 3]>,
}

impl Writer {
    pub fn serve(mut self, request: Request) -> ControlFlow<Ending, Self> {
        let outcome = match request {
            Request::Record(state) => self.take(*state),
            Request::Answer(sender) => self.flush().map(|()| sender.send(()).unwrap_or_default()),
            Request::Finish => return ControlFlow::Break(self.close(true)),
        };
        let Err(error) = outcome else { return ControlFlow::Continue(self) };
        let (kept, closed) = self.close(false);
        ControlFlow::Break((kept, closed.and(Err(error))))
    }

    pub fn take(&mut self, state: State) -> Result<()> {
        let sources = self.model.scene().collider_places_in(state.model().scene());
        let starts = self.model.initial_colliders().into_iter().skip(self.placements.len());
        self.placements.extend(starts.map(placement));
        let force = |source: &Option<usize>| match &state.collider_forces {
            Some(forces) => source.map_or([0.0; 3], |source| forces[source].as_vec3().into()),
            None => [f32::NAN; 3],
        };
        self.forces = sources.iter().map(force).collect();
        for (own, source) in self.placements.iter_mut().zip(sources) {
            // One that was removed stays where it was.
            *own = source.map_or(*own, |source| placement(state.colliders[source]));
        }
        self.latest = Some(state);
        self.outlets.iter_mut().for_each(|outlet| outlet.has_latest = false);
        self.hand_out(false)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.outlets.iter_mut().try_for_each(|Outlet { output, .. }| {
            output.writer.flush().map_err(|source| Error::Write { path: output.path.clone(), source })
        })
    }

    /// Completes every file that can be. Only if the run `is_whole` and nothing fails do they replace earlier ones.
    /// Returns where they are.
    pub fn close(mut self, is_whole: bool) -> (Vec<PathBuf>, Result<()>) {
        let (mut outcome, mut results) = (self.hand_out(true), Vec::new());
        for Outlet { output: Output { path, writer, .. }, .. } in
            self.outlets.into_iter().filter(|outlet| outlet.has_any)
        {
            let (mut files, mut failure) =
                writer.finish().map_or_else(|cause| (Vec::new(), Some(cause)), |files| (files, None));
            files.retain_mut(|file| {
                let shown = file.show();
                let is_kept = shown.is_ok();
                failure = failure.take().or(file.failure.take()).or(shown.err());
                is_kept
            });
            if let Some(source) = failure {
                outcome = outcome.and(Err(Error::Write { path: path.clone(), source }));
            }
            results.push((path, files));
        }
        if is_whole && outcome.is_ok() {
            outcome = results.iter_mut().try_for_each(|(path, files)| {
                commit(path, files).map_err(|source| Error::Write { path: path.clone(), source })
            });
        }
        (results.iter().flat_map(|(_, files)| files).map(|file| file.place().to_owned()).collect(), outcome)
    }

    /// Goes on past a failure, so that the other files get the frame. The one that failed gets no more.
    fn hand_out(&mut self, is_last: bool) -> Result<()> {
        let (Some(state), mut outcome) = (&self.latest, Ok(())) else { return Ok(()) };
        for outlet in self.outlets.iter_mut().filter(|outlet| !outlet.has_latest) {
            let Outlet { output, photographer, .. } = outlet;
            if !output.writer.wants(state, is_last) {
                continue;
            }
            let framing = || if output.is_animated { Camera::of(&self.model) } else { Camera::of_state(state) };
            let shoot = |photographer: &mut Photographer| {
                photographer.take(state, self.camera.unwrap_or_else(framing), self.view)
            };
            let written = photographer.as_mut().map(shoot).transpose().and_then(|picture| {
                let frame = Frame {
                    model: &self.model,
                    state,
                    placements: &self.placements,
                    forces: &self.forces,
                    picture: picture.as_ref(),
                };
                output.writer.write(&frame).map_err(|source| Error::Write { path: output.path.clone(), source })
            });
            (outlet.has_any, outlet.has_latest) = (outlet.has_any || written.is_ok(), true);
            outcome = outcome.and(written);
        }
        outcome
    }
}

fn commit(output: &Path, files: &mut [Written]) -> io::Result<()> {
    Numbering::find(output).map_or(Ok(()), |numbering| numbering.make_way(files))?;
    files.iter_mut().try_for_each(Written::commit)
}

fn placement(ColliderState { position: at, orientation: turn, .. }: ColliderState) -> [f32; 7] {
    [at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w].map(|value| value as f32)
}
