//! `muslin bench`

mod copy;
mod plot;
mod stopwatch;
mod workload;

use std::path::PathBuf;

use muslin::{Backend, Gpu, KernelShape, Model, Options, Simulation};
use serde_json::json;

use crate::arguments::{Tuning, backend_parser};
use crate::console::{self, print};
use crate::failure::{Failure, Outcome};
use crate::interrupt;
use stopwatch::{Stopwatch, Timing};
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
    /// Particles a side
    #[arg(
        long,
        value_name = "N,N",
        value_delimiter = ',',
        default_value = "64,256,1024",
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
    /// Wall seconds to spend on each measurement, at least
    #[arg(long, value_name = "S", default_value_t = 0.5, allow_negative_numbers = true)]
    min_time: f64,
    /// Draw the rates over the particle count
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
}

/// One line of the table.
#[derive(serde::Serialize)]
struct Row {
    backend: &'static str,
    adapter: String,
    software_adapter: bool,
    kernel_shape: Option<String>,
    size: u32,
    particles: usize,
    pose: &'static str,
    particle_steps_per_second: f64,
    /// By the GPU's own clock.
    timestamp_particle_steps_per_second: Option<f64>,
    /// Of a kernel that only copies the state.
    copy_particles_per_second: Option<f64>,
    bytes_per_particle_step: u32,
    memory_bytes_per_particle: f64,
    substeps: u32,
    dispatches_per_frame: u32,
    /// Simulated over wall time, for cotton that is not softened.
    share_of_real_time: f64,
}

pub fn bench(arguments: &Arguments) -> Outcome {
    if !(0.0..=3600.0).contains(&arguments.min_time) {
        return Err(Failure::bad_input(format!("--min-time: {} is out of range; use 0 to 3600 s", arguments.min_time)));
    }
    interrupt::listen(|| {});
    let plot = crate::plot::create(arguments.plot.as_deref())?;
    let mut rows = Vec::new();
    for variants in plan(arguments)? {
        let first = rows.len();
        for (options, &size) in
            arguments.sizes.iter().flat_map(|size| variants.iter().map(move |options| (options, size)))
        {
            let mut simulation = Simulation::with_options(&workload::scene(size), options.clone())?;
            if rows.len() == first && !arguments.json {
                print_heading(&simulation)?;
            }
            for row in measure(&mut simulation, size, arguments.min_time)? {
                if !arguments.json {
                    print_row(&row)?;
                }
                rows.push(row);
            }
        }
    }
    if let Some(file) = plot {
        crate::plot::write(file, 800, vec![(vec![plot::chart(&rows)], 480)])?;
    }
    if arguments.json { console::print_json(&json!({ "results": rows })) } else { Ok(()) }
}

/// For each backend, the options to try. Sizes that a backend cannot hold are refused here.
fn plan(arguments: &Arguments) -> Outcome<Vec<Vec<Options>>> {
    let largest = arguments.sizes.iter().max().map_or(0, |size| size * size);
    let mut plan = Vec::new();
    for &backend in &arguments.backend {
        let backend = if arguments.sweep && backend == Backend::Auto { Backend::Gpu } else { backend };
        let options = arguments.tuning.options(backend, arguments.tuning.open_named_gpu()?);
        let probe = Simulation::with_options(&workload::scene(2), options)?;
        console::announce(&probe);
        let limit = match probe.backend() {
            Backend::Reference => muslin::limits::MAX_REFERENCE_PARTICLES,
            _ => probe.gpu().map_or(muslin::limits::MAX_PARTICLES, Gpu::max_particles),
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

fn measure(simulation: &mut Simulation, size: u32, min_time: f64) -> Outcome<Vec<Row>> {
    let model = simulation.model().clone();
    let stopwatch = Stopwatch::new(simulation.gpu());
    let copy_rate =
        simulation.gpu().map(|gpu| copy::particles_per_second(gpu, model.particles(), min_time)).transpose()?;
    let real = Model::new(&workload::unsoftened(size))?;
    let steps_a_simulated_second = real.particles() as f64 * f64::from(real.substeps()) * real.scene().solver.fps;
    super::warm_up(simulation)?;

    let mut rows = Vec::new();
    for pose in [Pose::Falling, Pose::Draped] {
        let Timing { wall_seconds, gpu_seconds } = stopwatch::median(min_time, workload::MAX_FRAMES, |frames| {
            pose.take(simulation)?;
            stopwatch.time(|| {
                (0..frames).try_for_each(|_| interrupt::step(simulation))?;
                Ok(simulation.wait()?)
            })
        })?;
        let (cost, steps_a_frame) = (simulation.cost(), model.particles() as f64 * f64::from(model.substeps()));
        rows.push(Row {
            backend: simulation.backend().name(),
            adapter: simulation.adapter(),
            software_adapter: simulation.gpu().is_some_and(Gpu::is_software),
            kernel_shape: cost.kernel_shape.map(|shape| shape.to_string()),
            size,
            particles: model.particles(),
            pose: pose.name(),
            particle_steps_per_second: steps_a_frame / wall_seconds,
            timestamp_particle_steps_per_second: gpu_seconds.map(|seconds| steps_a_frame / seconds),
            copy_particles_per_second: copy_rate,
            bytes_per_particle_step: state_traffic(simulation.backend()),
            memory_bytes_per_particle: cost.memory_bytes as f64 / model.particles() as f64,
            substeps: model.substeps(),
            dispatches_per_frame: cost.dispatches_per_frame,
            share_of_real_time: steps_a_frame / wall_seconds / steps_a_simulated_second,
        });
    }
    Ok(rows)
}

fn print_heading(simulation: &Simulation) -> Outcome {
    print(format_args!(
        "{} ({}), in million particle-steps a second",
        simulation.backend(),
        console::describe_adapter(simulation)
    ))?;
    print_cells(&[
        "size",
        "pose",
        "shape",
        "rate",
        "by GPU",
        "copy",
        "of copy",
        "B/step",
        "B/particle",
        "dispatches",
        "real time",
    ])
}

fn print_row(row: &Row) -> Outcome {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let millions = |rate: f64| format!("{:.1}", rate / 1e6);
    let percent = 100.0 * row.share_of_real_time;
    let decimals = (1.0 - percent.log10().floor()).clamp(0.0, 6.0) as usize;
    print_cells(&[
        format!("{}²", row.size),
        row.pose.to_owned(),
        or_dash(row.kernel_shape.clone()),
        millions(row.particle_steps_per_second),
        or_dash(row.timestamp_particle_steps_per_second.map(millions)),
        or_dash(row.copy_particles_per_second.map(millions)),
        or_dash(
            row.copy_particles_per_second.map(|copy| format!("{:.0}%", 100.0 * row.particle_steps_per_second / copy)),
        ),
        row.bytes_per_particle_step.to_string(),
        format!("{:.0}", row.memory_bytes_per_particle),
        or_dash((row.dispatches_per_frame > 0).then(|| row.dispatches_per_frame.to_string())),
        format!("{percent:.decimals$}%"),
    ])
}

fn print_cells(cells: &[impl AsRef<str>]) -> Outcome {
    let widths = [6, 9, 11, 9, 9, 9, 9, 8, 12, 12, 11];
    print(cells.iter().zip(widths).map(|(cell, width)| format!("{:>width$}", cell.as_ref())).collect::<String>())
}

/// The bytes that one substep of one particle reads and writes, without neighbours: six numbers each way.
fn state_traffic(backend: Backend) -> u32 {
    2 * 6 * if backend == Backend::Reference { 8 } else { 4 }
}
