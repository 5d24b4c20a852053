//! `muslin run`

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use muslin::io::{RecordOptions, Recorder};
use muslin::{Measurements, Model, Simulation, State};
use serde_json::json;

use crate::arguments::{Length, Machine, Overrides};
use crate::failure::Outcome;
use crate::{console, interrupt};

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, or the name of a built-in scene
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
    /// Count in every frame, exactly, how often an edge of the cloth pierces a triangle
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

fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let size =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    size.ok_or("write the width and the height in pixels, as 1920x1080")
}

pub fn run(arguments: &Arguments) -> Outcome {
    // All that can be refused comes before the particles are allocated.
    let model = Model::new(&arguments.overrides.open(&arguments.scene)?)?;
    let frames = arguments.length.frames(model.scene())?;
    let Machine { backend, tuning } = &arguments.machine;
    let gpu = tuning.open_named_gpu()?;
    let mut record_options = RecordOptions::default();
    (record_options.gpu, record_options.picture_size) = (gpu.clone(), arguments.picture_size);
    record_options.states = Some(match arguments.every {
        Every::Nth(count) => frames.div_ceil(count.get()) + 1,
        Every::Last => 1,
    });
    interrupt::listen();
    let mut recorder = Recorder::create(&model, &arguments.outputs, record_options)?;
    let mut simulation = Simulation::with_options(model.scene(), tuning.options(*backend, gpu))?;
    console::announce(&simulation);
    super::warm_up(&mut simulation)?;

    let mut crossings = arguments.crossings.then(Vec::new);
    let stepping =
        simulate(&mut simulation, &mut recorder, frames, arguments.every, &mut crossings).map_err(|failure| {
            match simulation.finish() {
                Err(muslin::Error::NonFinite { frame, .. }) if !arguments.outputs.is_empty() => {
                    failure.and(&format!("no file was written; --frames {} keeps what came before", frame - 1))
                }
                _ => failure,
            }
        })?;
    let state = simulation.state()?;
    if let Some(counts) = &mut crossings {
        counts.push(state.crossings(&model)?);
    }
    let report = Report::new(&simulation, &state, stepping, crossings)?;
    let text = if arguments.json { format!("{:#}", report.json()) } else { report.summary() };
    recorder.finish(state)?;
    console::warn_of_shortfalls(&simulation);
    console::print(text)?;
    for path in arguments.outputs.iter().filter(|_| !arguments.json) {
        console::print(format_args!("wrote {}", path.display()))?;
    }
    Ok(())
}

/// Records and counts all frames but the last, and returns the time spent on stepping.
fn simulate(
    simulation: &mut Simulation,
    recorder: &mut Recorder,
    frames: u64,
    every: Every,
    crossings: &mut Option<Vec<u64>>,
) -> Outcome<Duration> {
    let style = ProgressStyle::with_template("{wide_bar} frame {pos} of {len}, {eta} left").expect("a valid template");
    let progress = ProgressBar::new(frames).with_style(style).with_finish(ProgressFinish::AndClear);
    let mut stepping = Duration::ZERO;
    let is_animated = recorder.is_animated();
    let is_kept = |frame: u64| is_animated && matches!(every, Every::Nth(count) if frame % count == 0);
    for frame in 0..frames {
        if let Some(counts) = crossings {
            counts.push(simulation.state()?.crossings(simulation.model())?);
        }
        if is_kept(frame) {
            recorder.record(simulation.state()?)?;
        }
        let start = Instant::now();
        interrupt::step(simulation)?;
        if is_kept(frame + 1) || frame + 1 == frames || crossings.is_some() {
            simulation.finish()?;
        }
        stepping += start.elapsed();
        progress.inc(1);
    }
    Ok(stepping)
}

struct Report<'a> {
    simulation: &'a Simulation,
    state: &'a State,
    measured: Measurements,
    step_seconds: f64,
    particle_steps_per_second: f64,
    /// For each frame from 0, if they were counted.
    crossings: Option<Vec<u64>>,
}

impl<'a> Report<'a> {
    fn new(
        simulation: &'a Simulation,
        state: &'a State,
        stepping: Duration,
        crossings: Option<Vec<u64>>,
    ) -> Outcome<Self> {
        let (model, step_seconds) = (simulation.model(), stepping.as_secs_f64());
        let particle_steps = state.frame as f64 * f64::from(model.substeps()) * model.particles() as f64;
        let particle_steps_per_second = if step_seconds > 0.0 { particle_steps / step_seconds } else { 0.0 };
        Ok(Self {
            simulation,
            state,
            measured: Measurements::new(model, state)?,
            step_seconds,
            particle_steps_per_second,
            crossings,
        })
    }

    fn summary(&self) -> String {
        let Self { simulation, state, measured, step_seconds, .. } = self;
        let summary = format!(
            "{} frames of {} particles, {} substeps each, on {} ({})\n\
             {:.3} s simulated in {step_seconds:.3} s: {:.1} million particle-steps a second\n\
             strain {:.3}% on average and {:.3}% at most, penetration {:.3} mm",
            state.frame,
            simulation.model().particles(),
            simulation.model().substeps(),
            simulation.backend(),
            console::describe_adapter(simulation),
            state.time,
            self.particle_steps_per_second / 1e6,
            100.0 * measured.mean_strain,
            100.0 * measured.max_strain,
            1e3 * measured.max_penetration,
        );
        let crossings = self.crossings.as_ref().map(|counts| match counts.iter().position(|&count| count > 0) {
            None => "no crossings in any frame".to_owned(),
            Some(first) => {
                let (most, last) = (counts.iter().max().unwrap_or(&0), counts.last().unwrap_or(&0));
                format!("crossings from frame {first}: {most} at most, and {last} in the last frame")
            }
        });
        let bodies =
            state.colliders.iter().enumerate().filter(|&(index, _)| simulation.scene().colliders[index].mass.is_some());
        let bodies = bodies.map(|(index, body)| {
            let name = simulation.model().collider_name(index).unwrap_or_default();
            format!("{name} is at {:.3} m, at {:.3} m/s", body.position, body.velocity.length())
        });
        let lines =
            [summary].into_iter().chain(bodies).chain(console::describe_effort(simulation.effort())).chain(crossings);
        lines.collect::<Vec<_>>().join("\n")
    }

    fn json(&self) -> serde_json::Value {
        let Self { simulation, state, measured, .. } = self;
        let (model, effort) = (simulation.model(), simulation.effort());
        let colliders = state.colliders.iter().enumerate().map(|(index, collider)| {
            json!({
                "name": model.collider_name(index),
                "position": collider.position,
                "quaternion": collider.orientation,
                "velocity": collider.velocity,
                "angular_velocity": collider.angular_velocity,
            })
        });
        json!({
            "backend": simulation.backend().name(),
            "adapter": simulation.adapter(),
            "software_adapter": simulation.gpu().is_some_and(muslin::Gpu::is_software),
            "integrator": model.scene().solver.integrator.name(),
            "particles": model.particles(),
            "frames": state.frame,
            "time": state.time,
            "substeps": model.substeps(),
            "collision_rounds": model.collision_rounds(),
            "step_seconds": self.step_seconds,
            "particle_steps_per_second": self.particle_steps_per_second,
            "total_energy": measured.total_energy(),
            "mean_strain": measured.mean_strain,
            "max_strain": measured.max_strain,
            "max_penetration": measured.max_penetration,
            "crossings": self.crossings,
            "memory_bytes": simulation.cost().memory_bytes,
            "state_hash": format!("{:016x}", state.hash()),
            "effort": {
                "steps": effort.steps,
                "rejected_steps": effort.rejected_steps,
                "iterations": effort.iterations,
                "shortfalls": effort.shortfalls,
                "rounds": effort.rounds,
                "mended_rounds": effort.mended_rounds,
                "shortened_rounds": effort.shortened_rounds,
                "tangled_rounds": effort.tangled_rounds,
                "overfull_rounds": effort.overfull_rounds,
            },
            "warnings": model.warnings().iter().cloned().chain(effort.warnings()).collect::<Vec<_>>(),
            "cloths": super::cloths_json(model),
            "colliders": colliders.collect::<Vec<_>>(),
        })
    }
}
