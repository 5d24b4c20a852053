//! `muslin run`

mod destinations;
mod leftovers;
mod lock;
mod previous;
mod report;
mod resuming;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use web_time::{Duration, Instant};

use crate::io::{RecordOptions, Recorder, recovery_advice};
use crate::render::View;
use crate::{Model, Restored, Simulation, State};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::arguments::{Length, Machine, Overrides, name_parser};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::{console, interrupt};
use leftovers::Leftovers;
use previous::Previous;
use report::Report;

/// More files are only counted.
const NAMED_FILES: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, a mesh file, or the name of a built-in scene
    scene: PathBuf,
    /// Write a .npy, .npz, .obj, .pc2, .glb, .usda, .png, .gif or .csv file; repeatable. #### in the name of an .obj or .png writes every frame
    #[arg(long = "out", short, value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// Keep every Nth frame and the last, or only the last
    #[arg(long, value_name = "N|last", default_value = "1", value_parser = parse_every, allow_negative_numbers = true)]
    every: Every,
    /// The size of pictures [default: 1280x960 for .png, 640x480 for .gif]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    picture_size: Option<[u32; 2]>,
    /// What pictures show of the cloth
    #[arg(long, default_value = "fabric", value_parser = name_parser(View::ALL, View::name), ignore_case = true)]
    view: View,
    /// Put the colliders that deform or wear cloth into each .glb and .usda, as animated meshes
    #[arg(long)]
    characters: bool,
    /// Save the whole state at the start, at intervals, on Ctrl-C and at the end. With animated outputs, their frames are kept in FILE.frames
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The wall time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "30", requires = "checkpoint", value_parser = parse_interval, allow_negative_numbers = true)]
    checkpoint_every: Duration,
    /// Go on from a checkpoint of the same scene. The outputs hold the frames before it too
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// Count in every frame, exactly, how often an edge of the cloth pierces cloth or a collider
    #[arg(long)]
    crossings: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    machine: Machine,
    /// Print one JSON document instead of the summary
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy)]
enum Every {
    Nth(NonZeroU64),
    Last,
}

fn parse_every(text: &str) -> Result<Every, &'static str> {
    if text.eq_ignore_ascii_case("last") {
        return Ok(Every::Last);
    }
    text.parse().map(Every::Nth).map_err(|_| "use a whole number from 1, or `last`")
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("use a number of seconds from 0")
}

fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let size =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    size.ok_or("write the width and the height in pixels, as 1920x1080")
}

pub fn run(arguments: &Arguments) -> Outcome {
    // All that can be refused comes before anything is written.
    let scene = arguments.overrides.open(&arguments.scene)?;
    let mut model = Model::new(&scene)?;
    let frames = arguments.length.frames(model.scene())?;
    let start = arguments.resume.as_deref().map(|path| resuming::open(path, frames)).transpose()?;
    if let Some(completed) = start.as_ref().map(|start| start.complete(&scene)) {
        if completed != *model.scene() {
            console::note("the run goes on under the presets and defaults that the checkpoint was made with");
        }
        model = Model::new(&completed)?;
    }
    destinations::check(arguments, model.scene())?;
    let locks = lock::take_all(arguments)?;
    let Machine { backend, tuning } = &arguments.machine;
    let gpu = tuning.open_named_gpu()?;
    interrupt::listen(|| {});
    let mut recorder = create_recorder(arguments, &model, frames, gpu.clone())?;
    let options = tuning.options(*backend, gpu.clone());
    let (dressed, dressing_seconds) = super::dress(model.scene(), &options)?;
    let mut simulation = Simulation::with_options(&dressed, options)?;
    // The first was made so as to refuse bad outputs at once. Pictures have to frame the garments, and not their panels.
    if dressing_seconds.is_some() {
        drop(recorder);
        recorder = create_recorder(arguments, simulation.model(), frames, gpu)?;
    }
    if arguments.json {
        simulation.time_stages();
    }
    super::warm_up(&mut simulation)?;
    let restored = start.map(|checkpoint| simulation.restore(&checkpoint)).transpose();
    let restored = restored.map_err(|refusal| previous::suggest(arguments, refusal))?;
    console::announce(&simulation);
    let previous = Previous::set_aside(arguments)?;
    let leftovers = Leftovers::new(arguments, &locks);
    destinations::announce_foreign_frames(arguments);

    let (crossings, stepping) = (arguments.crossings.then(Vec::new), (Duration::ZERO, 0));
    let saved = arguments.resume.as_deref().map(|path| (path, simulation.frame()));
    let mut run = Run { arguments, simulation, recorder, crossings, stepping, saved, is_catching_up: true };
    let state = match run.simulate(restored, frames) {
        Ok(state) => state,
        Err(failure) => return Err(run.salvage(failure, &leftovers)),
    };
    let Run { mut simulation, recorder, crossings, stepping, .. } = run;
    let mut report = Report::new(&simulation, &state, stepping, crossings)?;
    report.dressing_seconds = dressing_seconds;
    let text = if arguments.json { format!("{:#}", report.json()) } else { report.summary() };
    let blow_up = report.blow_up.clone();
    recorder.finish(state)?;
    if let Some(path) = &arguments.checkpoint {
        simulation.checkpoint()?.finished().save(path)?;
    }
    previous.iter().for_each(Previous::discard_if_finished);
    leftovers.remove(model.scene());
    console::warn_of_shortfalls(&simulation);
    console::print(text)?;
    for path in arguments.outputs.iter().chain(&arguments.checkpoint).filter(|_| !arguments.json) {
        console::print(format_args!("wrote {}", path.display()))?;
    }
    match blow_up {
        Some(problem) if !model.scene().solver.allow_unstable => {
            return Err(Failure::of_run(problem).and("raise solver.substeps, or use the default integrator"));
        }
        Some(problem) => console::note(format_args!("warning: {problem}")),
        None => {}
    }
    Ok(())
}

fn create_recorder(arguments: &Arguments, model: &Model, frames: u64, gpu: Option<crate::Gpu>) -> Outcome<Recorder> {
    let mut options = RecordOptions::default();
    (options.gpu, options.picture_size, options.view) = (gpu, arguments.picture_size, arguments.view);
    options.characters = arguments.characters;
    options.states = Some(match arguments.every {
        Every::Nth(count) => frames.div_ceil(count.get()) + 1,
        Every::Last => 1,
    });
    let keeps_frames = matches!(arguments.every, Every::Nth(_)) && arguments.outputs.iter().any(Recorder::is_animated);
    let frames = arguments.checkpoint.as_deref().filter(|_| keeps_frames).map(resuming::frames_beside);
    Ok(Recorder::create(model, &Vec::from_iter(arguments.outputs.iter().chain(&frames)), options)?)
}

struct Run<'a> {
    arguments: &'a Arguments,
    simulation: Simulation,
    recorder: Recorder,
    /// For each frame so far, if they are counted.
    crossings: Option<Vec<[u64; 2]>>,
    /// The time spent on stepping, and the frames stepped.
    stepping: (Duration, u64),
    /// The last checkpoint, and its frame.
    saved: Option<(&'a Path, u64)>,
    /// Whether the outputs are still behind the simulation.
    is_catching_up: bool,
}

impl Run<'_> {
    /// Returns the last state, which is counted and saved but not recorded.
    fn simulate(&mut self, restored: Option<Restored>, frames: u64) -> Outcome<State> {
        let style =
            ProgressStyle::with_template("{wide_bar} frame {pos} of {len}, {eta} left").expect("a valid template");
        let progress = ProgressBar::new(frames).with_style(style).with_finish(ProgressFinish::AndClear);
        if let Some((path, restored)) = self.arguments.resume.as_deref().zip(restored) {
            self.catch_up(path, restored, &progress)?;
        }
        self.is_catching_up = false;
        self.save()?;
        let mut last_save = Instant::now();
        while self.simulation.frame() < frames {
            progress.set_position(self.simulation.frame());
            let is_due = last_save.elapsed() >= self.arguments.checkpoint_every || interrupt::is_pending();
            if is_due && self.arguments.checkpoint.is_some() {
                self.save()?;
                last_save = Instant::now();
            }
            self.take_frame(frames, self.arguments.checkpoint.is_some())?;
        }
        self.save()?;
        let state = self.simulation.state()?;
        self.count(&state)?;
        Ok(state)
    }

    /// Whether the state at the start of `frame` is recorded.
    fn keeps(&self, frame: u64) -> bool {
        matches!(self.arguments.every, Every::Nth(count) if frame % count == 0)
            && self.arguments.outputs.iter().any(Recorder::is_animated)
    }

    fn needs(&self, frame: u64) -> bool {
        self.keeps(frame) || self.crossings.is_some()
    }

    fn note(&mut self, state: State) -> Outcome {
        self.count(&state)?;
        Ok(if self.keeps(state.frame) { self.recorder.record(state) } else { Ok(()) }?)
    }

    fn count(&mut self, state: &State) -> Outcome {
        if let Some(counts) = &mut self.crossings {
            counts.push([state.crossings()?, state.collider_crossings()?]);
        }
        Ok(())
    }

    /// A frame that `is_saved` afterwards is stepped to its end, whatever the user presses.
    fn take_frame(&mut self, frames: u64, is_saved: bool) -> Outcome {
        let frame = self.simulation.frame();
        if is_saved && self.saved.is_some_and(|(_, saved)| saved == frame) {
            interrupt::check(&self.simulation)?;
        }
        if self.needs(frame) {
            let state = self.simulation.state()?;
            self.note(state)?;
        }
        let start = Instant::now();
        let is_last = frame + 1 == frames;
        // The frames beside a checkpoint may serve any output later.
        let takes_forces =
            self.arguments.checkpoint.is_some() || self.arguments.outputs.iter().any(Recorder::takes_forces);
        let is_exported = takes_forces && (is_last || self.keeps(frame + 1));
        if (is_exported || (is_last && self.arguments.json)) && !self.simulation.scene().colliders.is_empty() {
            if !is_saved {
                interrupt::check(&self.simulation)?;
            }
            match self.simulation.step_measuring_forces() {
                Err(refusal @ crate::Error::Invalid { .. }) if is_last => {
                    console::note(format_args!("note: {refusal}"))
                }
                Err(crate::Error::Invalid { .. }) => {}
                measured => drop(measured?),
            }
        }
        if self.simulation.frame() == frame {
            if is_saved {
                self.simulation.step().map_err(Failure::from)
            } else {
                interrupt::step(&mut self.simulation)
            }?;
        }
        if self.needs(frame + 1) || is_last {
            self.simulation.wait()?;
        }
        self.stepping = (self.stepping.0 + start.elapsed(), self.stepping.1 + 1);
        Ok(())
    }

    fn save(&mut self) -> Outcome {
        // First, since a checkpoint that is ahead of its frames costs them all. A failed write must also show by the end.
        self.recorder.flush()?;
        if let Some(path) = &self.arguments.checkpoint {
            self.simulation.checkpoint()?.save(path)?;
            self.saved = Some((path, self.simulation.frame()));
        }
        Ok(())
    }

    /// Completes the files with what there is, and says where they are.
    fn salvage(mut self, mut failure: Failure, leftovers: &Leftovers) -> Failure {
        if interrupt::is_pending() && self.simulation.is_between_frames() && !self.is_catching_up {
            // A failure to write is told by the absence of its file below.
            drop(self.simulation.state().and_then(|state| self.recorder.record(state)));
        }
        let mut kept = self.recorder.stop();
        leftovers.add(&kept);
        kept.retain(|path| path.extension().is_none_or(|extension| extension != "frames"));
        let names: Vec<_> = kept.iter().take(NAMED_FILES).map(|path| path.display().to_string()).collect();
        if !names.is_empty() {
            let more = if kept.len() > names.len() {
                format!(" and {} more files", kept.len() - names.len())
            } else {
                String::new()
            };
            failure = failure.and(&format!("the frames so far are in {}{more}", names.join(", ")));
        }
        if let Some(advice) = recovery_advice(&kept) {
            failure = failure.and(&advice);
        }
        match self.saved {
            Some((path, frame)) => {
                failure.and(&format!("to go on from frame {frame}, run it again with --resume {}", path.display()))
            }
            None => failure,
        }
    }
}
