//! `muslin bench`

mod copy;
mod plot;
pub mod report;
mod stopwatch;
mod table;
mod workload;

use std::path::PathBuf;

use crate::{Backend, Batch, Gpu, KernelShape, Model, Options, Simulation};
use serde_json::json;

use crate::cli::arguments::{Length, Overrides, Tuning, backend_parser};
use crate::cli::console::{self, print};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::interrupt;
use stopwatch::{Repeats, Stopwatch};
use table::Row;
use workload::Pose;

const SWEEP: [&str; 12] = [
    "1x1/8x8",
    "1x1/16x8",
    "1x1/32x8",
    "1x1/64x4",
    "1x2/32x4",
    "1x4/32x2",
    "1x8/32x2",
    "1x16/64x1",
    "2x4/16x4",
    "2x16/8x1",
    "4x16/8x1",
    "8x16/8x1",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// A scene to time from its start, in place of a sheet of each size
    #[arg(conflicts_with_all = ["sizes", "self_collision", "plot"])]
    scene: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    length: Length,
    /// Particles a side
    #[arg(
        long,
        value_name = "N,N",
        value_delimiter = ',',
        default_value = "64,256,1024",
        default_value_if("self_collision", "true", "64,128,256"),
        allow_negative_numbers = true
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=8192))]
    sizes: Vec<u32>,
    /// One backend or several, such as gpu,cpu
    #[arg(long, default_value = "auto", value_delimiter = ',', value_parser = backend_parser(), ignore_case = true)]
    backend: Vec<Backend>,
    /// Try a range of kernel shapes on the GPU, to find its best
    #[arg(long, conflicts_with = "kernel_shape")]
    sweep: bool,
    /// Time the cloth with self-collision [default sizes: 64,128,256]
    #[arg(long)]
    self_collision: bool,
    /// Step the scene once, and also give the share of each stage of its frames
    #[arg(long)]
    stages: bool,
    /// Time a batch of so many worlds of the scene
    #[arg(long, value_name = "N", conflicts_with = "stages", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(crate::limits::MAX_WORLDS)))]
    worlds: Option<u32>,
    /// Run all that is needed to judge and tune a GPU, in under eight minutes, and write it to a new Markdown file
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["scene", "sizes", "backend", "sweep", "self_collision", "min_time", "plot", "tables", "kernel_shape", "json"])]
    report: Option<PathBuf>,
    /// Wall seconds to spend on each measurement, at least
    #[arg(long, value_name = "S", default_value_t = 0.5, allow_negative_numbers = true)]
    min_time: f64,
    /// Draw the rates over the particle count
    #[arg(long, value_name = "FILE.svg|png")]
    plot: Option<PathBuf>,
    /// Write the table to a .csv or .md file; repeatable
    #[arg(long = "table", value_name = "FILE")]
    tables: Vec<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
}

pub fn bench(arguments: &Arguments, program: &[std::ffi::OsString]) -> Outcome {
    if !(0.0..=3600.0).contains(&arguments.min_time) {
        return Err(Failure::bad_input(format!("--min-time: {} is out of range; use 0 to 3600 s", arguments.min_time)));
    }
    if arguments.sweep && !arguments.backend.iter().any(|backend| matches!(backend, Backend::Auto | Backend::Gpu)) {
        return Err(Failure::bad_input("--sweep tries the kernel shapes of a GPU; add gpu to --backend"));
    }
    // Not by clap's `requires`, which lapses when another flag conflicts with the scene.
    let Arguments { overrides, length, stages, worlds, .. } = arguments;
    if arguments.scene.is_none() && (!overrides.sets.is_empty() || length.is_given() || *stages || worlds.is_some()) {
        let problem = "--set, --seconds, --frames, --stages and --worlds need a SCENE; give one, as in `bench drape`";
        return Err(Failure::bad_input(problem));
    }
    let scene = arguments.scene.as_deref().map(|path| arguments.overrides.open(path)).transpose()?;
    let frames = scene.as_ref().map(|scene| arguments.length.frames(scene)).transpose()?;
    if frames == Some(0) {
        return Err(Failure::bad_input("there is nothing to time in 0 frames; use --frames 1 or more"));
    }
    if scene.as_ref().is_some_and(|scene| !scene.is_dynamic()) {
        return Err(Failure::bad_input("there is nothing to time: the scene has no cloth and no rigid body"));
    }
    interrupt::listen(|| {});
    if let Some(path) = &arguments.report {
        return report::report(path, &arguments.tuning, program);
    }
    let plot = crate::cli::plot::create(arguments.plot.as_deref())?;
    let tables = arguments.tables.iter().map(|path| table::File::create(path)).collect::<Outcome<Vec<_>>>()?;
    let (mut rows, mut heading, workload) = (Vec::new(), String::new(), workload_name(arguments));
    for variants in plan(arguments)? {
        let sizes = if scene.is_some() { &arguments.sizes[..1] } else { &arguments.sizes };
        for (options, &size) in sizes.iter().flat_map(|size| variants.iter().map(move |options| (options, size))) {
            let sheet = workload::scene(size, arguments.self_collision);
            let mut simulation = Simulation::with_options(scene.as_ref().unwrap_or(&sheet), options.clone())?;
            if scene.is_some() && rows.is_empty() {
                console::warn(simulation.model());
            }
            let own = format!("{} ({})", simulation.backend(), console::describe_adapter(&simulation));
            if std::mem::replace(&mut heading, own) != heading && !arguments.json {
                print(format_args!(
                    "{} on {heading}, in million particle-steps a second\n{}",
                    workload,
                    table::heading()
                ))?;
            }
            super::warm_up(&mut simulation)?;
            let measured = match frames {
                Some(frames) if arguments.stages => vec![measure_stages(&mut simulation, frames)?],
                Some(frames) if let Some(worlds) = arguments.worlds => {
                    let batch = &mut Batch::new(&vec![simulation.scene().clone(); worlds as usize], options.clone())?;
                    vec![measure_batch(batch, &mut simulation, frames, arguments.min_time)?]
                }
                Some(frames) => vec![measure_scene(&mut simulation, frames, arguments.min_time)?],
                None => measure_sheet(&mut simulation, size, arguments.min_time)?,
            };
            measured.iter().filter(|_| !arguments.json).try_for_each(|row| print(table::line(row)))?;
            rows.extend(measured.into_iter().map(|row| Row { workload: workload.clone(), ..row }));
        }
    }
    if let Some(file) = plot {
        crate::cli::plot::write(file, 800, vec![(vec![plot::chart(&rows)], 480)])?;
    }
    let (machine, findings) = (table::machine(), table::findings(&rows));
    tables.into_iter().try_for_each(|file| file.write(&rows, &machine, &findings))?;
    if arguments.json {
        return console::print_json(&json!({ "machine": machine, "results": rows, "findings": findings }));
    }
    findings.iter().chain([&machine]).try_for_each(print)
}

/// What is timed, as the command line has asked for it.
fn workload_name(Arguments { scene, overrides, self_collision, .. }: &Arguments) -> String {
    console::in_one_line(match scene {
        Some(path) => overrides.sets.iter().fold(path.display().to_string(), |name, set| format!("{name} --set {set}")),
        None => format!("cotton sheet{}", if *self_collision { " with self-collision" } else { "" }),
    })
}

/// For each backend, the options to try. Sizes that a backend cannot hold are refused here.
fn plan(arguments: &Arguments) -> Outcome<Vec<Vec<Options>>> {
    let largest = arguments.sizes.iter().max().map_or(0, |size| size * size);
    let mut plan = Vec::new();
    for &backend in &arguments.backend {
        let backend = if arguments.sweep && backend == Backend::Auto { Backend::Gpu } else { backend };
        let options = arguments.tuning.options(backend, arguments.tuning.open_named_gpu()?);
        let probe = Simulation::with_options(&workload::scene(2, false), options)?;
        console::announce(&probe);
        let limit = match probe.backend() {
            _ if arguments.self_collision => crate::limits::MAX_COLLIDING_PARTICLES,
            Backend::Reference => crate::limits::MAX_REFERENCE_PARTICLES,
            _ => probe.gpu().map_or(crate::limits::MAX_PARTICLES, Gpu::max_particles),
        };
        if largest > limit {
            let problem = format!(
                "--sizes: {} is too large for {}; use at most {}",
                largest.isqrt(),
                probe.adapter(),
                limit.isqrt()
            );
            return Err(Failure::bad_input(problem));
        }
        let options = arguments.tuning.options(probe.backend(), probe.gpu().cloned());
        let shaped = |text: &str| {
            let mut options = options.clone();
            options.kernel_shape = Some(text.parse::<KernelShape>()?);
            Ok(options)
        };
        let is_swept = arguments.sweep && probe.gpu().is_some();
        plan.push(if is_swept { SWEEP.into_iter().map(shaped).collect::<Outcome<_>>()? } else { vec![options] });
    }
    Ok(plan)
}

/// The sheet is softened, so its frames are judged by the substeps that true cotton would take.
fn measure_sheet(simulation: &mut Simulation, size: u32, min_time: f64) -> Outcome<Vec<Row>> {
    let (stopwatch, particles) = (Stopwatch::new(simulation.gpu()), simulation.model().particles());
    let copy_rate = simulation.gpu().map(|gpu| copy::particles_per_second(gpu, particles, min_time)).transpose()?;
    let real = Model::new(&workload::unsoftened(size, simulation.scene().cloths[0].self_collision))?;
    let measure = |pose: Pose| {
        let repeats = stopwatch::repeat(min_time, workload::MAX_FRAMES, |frames| {
            pose.take(simulation)?;
            stopwatch.time(|| step(simulation, frames.into()))
        })?;
        let row = Row::new(simulation, &real, &repeats, 1);
        Ok(Row { size: Some(size), pose: pose.name(), copy_particles_per_second: copy_rate, ..row })
    };
    [Pose::Falling, Pose::Draped].into_iter().map(measure).collect()
}

fn measure_scene(simulation: &mut Simulation, frames: u64, min_time: f64) -> Outcome<Row> {
    let stopwatch = Stopwatch::new(simulation.gpu());
    let repeats = stopwatch::repeat(min_time, 1, |_| {
        simulation.reset();
        simulation.wait()?;
        stopwatch.time(|| step(simulation, frames))
    })?;
    Ok(Row::new(simulation, simulation.model(), &repeats, frames))
}

/// One of its worlds `alone` gives the count of the substeps. A frame is one of all worlds.
fn measure_batch(batch: &mut Batch, alone: &mut Simulation, frames: u64, min_time: f64) -> Outcome<Row> {
    let (stopwatch, worlds) = (Stopwatch::new(batch.gpu()), Vec::from_iter(0..batch.models().len()));
    step(alone, frames)?;
    let repeats = stopwatch::repeat(min_time, 1, |_| {
        batch.reset(&worlds).and_then(|()| batch.wait())?;
        stopwatch.time(|| {
            (0..frames).try_for_each(|_| interrupt::check(alone).and_then(|()| Ok(batch.step()?)))?;
            Ok(batch.wait()?)
        })
    })?;
    let (row, count) = (Row::new(alone, alone.model(), &repeats, frames), worlds.len() as f64);
    Ok(Row {
        pose: "batch",
        particles: row.particles * worlds.len(),
        particle_steps_per_second: row.particle_steps_per_second * count,
        timestamp_particle_steps_per_second: row.timestamp_particle_steps_per_second.map(|rate| rate * count),
        dispatches_per_frame: batch.cost().dispatches_per_frame,
        ..row
    })
}

fn measure_stages(simulation: &mut Simulation, frames: u64) -> Outcome<Row> {
    simulation.time_stages();
    let median = Stopwatch::new(simulation.gpu()).time(|| step(simulation, frames))?;
    let row = Row::new(simulation, simulation.model(), &Repeats { median, count: 1, spread: 0.0 }, frames);
    let stages = simulation.stage_shares().into_iter().flatten().filter(|&(_, share)| share > 0.0);
    let stages: Vec<_> = stages.map(|(stage, share)| format!("{stage} {:.1}%", 100.0 * share)).collect();
    let unknown = "unknown; on a GPU they take timestamps and 2 frames".to_owned();
    Ok(Row { stages: Some(if stages.is_empty() { unknown } else { stages.join(", ") }), ..row })
}

fn step(simulation: &mut Simulation, frames: u64) -> Outcome {
    (0..frames).try_for_each(|_| interrupt::step(simulation))?;
    Ok(simulation.wait()?)
}
