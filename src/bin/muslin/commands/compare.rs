//! `muslin compare`
//!
//! Buckling amplifies rounding without limit, so two correct runs drift apart. Both sides
//! therefore start every frame from the same state, and the error is that of one frame.

use std::path::PathBuf;

use muslin::glam::Vec3;
use muslin::scene::Integrator;
use muslin::{Backend, Model, Simulation, State};
use serde_json::json;

use crate::arguments::{Length, Overrides, Tuning, backend_parser};
use crate::console::{self, print};
use crate::failure::{Failure, Outcome};

/// In m. Within it, world coordinates in f32 are far finer than any useful tolerance.
const FINE_RANGE: f32 = 4.0;
/// One vertex may be this many tolerances off: rounding can move the instant at which it lands.
const OUTLIER_FACTOR: f64 = 100.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, a mesh file, or the name of a built-in scene
    scene: PathBuf,
    /// What is checked against the reference; auto means gpu
    #[arg(long, default_value = "gpu", value_parser = backend_parser(), ignore_case = true)]
    backend: Backend,
    /// The largest mean distance between the two after one frame, in m; one vertex may be 100 times as far off [default: 5e-6, or 2e-4 for implicit steps]
    #[arg(long, value_name = "M", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    tuning: Tuning,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
}

/// Distances between the two results of one frame, in m.
#[derive(serde::Serialize)]
struct FrameError {
    frame: u64,
    mean_error: f64,
    max_error: f64,
    /// Rigid bodies count as one vertex each, after those of the cloth.
    worst_vertex: usize,
}

impl FrameError {
    /// What the tolerance is held against, in m.
    fn size(&self) -> f64 {
        self.mean_error.max(self.max_error / OUTLIER_FACTOR)
    }

    fn new(frame: u64, tested: &[Vec3], reference: &[Vec3]) -> Self {
        let mut error = Self { frame, mean_error: 0.0, max_error: 0.0, worst_vertex: 0 };
        for (vertex, (tested, reference)) in tested.iter().zip(reference).enumerate() {
            // Far from the origin, equal results may round to neighbouring values of f32.
            let rounding = (reference.abs() - FINE_RANGE).max(Vec3::ZERO) * f32::EPSILON;
            let distance = f64::from(((*tested - *reference).abs() - rounding).max(Vec3::ZERO).length());
            error.mean_error += distance;
            if distance > error.max_error {
                (error.max_error, error.worst_vertex) = (distance, vertex);
            }
        }
        error.mean_error /= tested.len().max(1) as f64;
        error
    }
}

pub fn compare(arguments: &Arguments) -> Outcome {
    let (model, tuning) = (Model::new(&arguments.overrides.open(&arguments.scene)?)?, &arguments.tuning);
    // A solve stops at a residual, and rounding can change what its contacts hold.
    let is_implicit = matches!(model.scene().solver.integrator, Integrator::ImplicitEuler | Integrator::Bdf2);
    let tolerance = &arguments.tolerance.unwrap_or(if is_implicit { 2e-4 } else { 5e-6 });
    if !(0.0..f64::INFINITY).contains(tolerance) {
        return Err(Failure::bad_input(format!(
            "--tolerance: {tolerance} is out of range; use a distance from 0, in m"
        )));
    }
    let frames = arguments.length.frames(model.scene())?;
    if frames == 0 {
        return Err(Failure::bad_input("there is nothing to compare in 0 frames; use --frames 1 or more"));
    }
    let backend = match arguments.backend {
        Backend::Auto => Backend::Gpu,
        Backend::Reference => {
            return Err(Failure::bad_input("--backend: the reference cannot check itself; use gpu or cpu"));
        }
        other => other,
    };
    let mut reference = Simulation::with_options(model.scene(), Backend::Reference)?;
    let mut tested = Simulation::with_options(model.scene(), tuning.options(backend, tuning.open_named_gpu()?))?;
    console::announce(&tested);

    let table = |line: std::fmt::Arguments| if arguments.json { Ok(()) } else { print(line) };
    table(format_args!("{backend} ({}) against the reference", console::describe_adapter(&tested)))?;
    table(format_args!("{:>6}  {:>14}  {:>14}  {:>9}", "frame", "mean error (m)", "largest (m)", "at vertex"))?;
    let mut errors = Vec::new();
    for _ in 0..frames {
        let error = compare_frame(&mut tested, &mut reference)?;
        let FrameError { frame, mean_error, max_error, worst_vertex } = error;
        let mark = if error.size() > *tolerance { "  past the tolerance" } else { "" };
        table(format_args!("{frame:>6}  {mean_error:>14.2e}  {max_error:>14.2e}  {worst_vertex:>9}{mark}"))?;
        errors.push(error);
    }

    let worst = errors.iter().max_by(|a, b| a.size().total_cmp(&b.size())).expect("there is a frame");
    let has_passed = worst.size() <= *tolerance;
    if arguments.json {
        console::print_json(&json!({
            "backend": backend.name(),
            "adapter": tested.adapter(),
            "tolerance": tolerance,
            "passed": has_passed,
            "worst": worst,
            "frames": errors,
        }))?;
    }
    let FrameError { frame, mean_error, max_error, .. } = worst;
    let verdict = format!(
        "the mean error is {mean_error:.2e} m and the largest {max_error:.2e} m at frame {frame}; \
         the tolerances are {tolerance:e} and {:.0e} m",
        OUTLIER_FACTOR * tolerance
    );
    if has_passed {
        return table(format_args!("passed: at worst {verdict}"));
    }
    let doubt = if model.warnings().is_empty() { "" } else { "; a scene with warnings may be too violent to compare" };
    Err(Failure::of_run(verdict + doubt))
}

fn compare_frame(tested: &mut Simulation, reference: &mut Simulation) -> Outcome<FrameError> {
    let (start, scene) = (tested.state()?, tested.scene().clone());
    let bodies = (0..scene.colliders.len()).filter(|&index| scene.colliders[index].mass.is_some());
    let [tested, reference] = [tested, reference].map(|simulation| {
        for (index, body) in bodies.clone().map(|index| (index, start.colliders[index])) {
            simulation.place_collider(index, body.position, body.orientation)?;
            simulation.set_collider_velocity(index, body.velocity, body.angular_velocity)?;
        }
        // Both, because world coordinates in f32 are coarser than what either holds.
        simulation.set_positions(&start.positions)?;
        simulation.set_velocities(&start.velocities)?;
        simulation.step()?;
        let State { mut positions, colliders, .. } = simulation.state()?;
        positions.extend(bodies.clone().map(|index| {
            // Off its centre, so that a wrong turn shows.
            let squares = simulation.model().colliders()[index].inertia().unwrap_or_default()
                / scene.colliders[index].mass.unwrap_or(1.0);
            (colliders[index].position + colliders[index].orientation * squares.map(f64::sqrt)).as_vec3()
        }));
        Ok(positions)
    });
    let failed = |error: muslin::Error| Failure::of_run(error.to_string());
    Ok(FrameError::new(start.frame + 1, &tested.map_err(failed)?, &reference.map_err(failed)?))
}
