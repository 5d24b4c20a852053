//! `muslin compare`
//!
//! Buckling amplifies rounding without limit, so two correct runs drift apart. Both sides
//! therefore start every frame from the same state, and the error is that of one frame.
//! An impact can amplify rounding within a frame too. That is told from a fault by nudging the start.

mod diagnosis;
mod exercise;
mod frame;
mod nudge;
mod plot;

use std::path::PathBuf;

use crate::{Backend, Gpu, Model, Simulation};
use serde_json::json;

use crate::cli::arguments::{Length, Overrides, Tuning, backend_parser};
use crate::cli::console::{self, print};
use crate::cli::failure::{Failure, Outcome};
use exercise::Exercise;
use frame::{FrameError, OUTLIER_FACTOR, step_from};

/// In m/s. Ten times the kick that breaks symmetry, which moves even cloth that nothing acts on.
const MIN_SPEED: f32 = 2e-3;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, a mesh file, or the name of a built-in scene
    scene: PathBuf,
    /// What is checked against the reference; auto means gpu
    #[arg(long, default_value = "gpu", value_parser = backend_parser(), ignore_case = true)]
    backend: Backend,
    /// The largest mean distance between the two after one frame, in m; one vertex may be 100 times as far off [default: 1e-6 for each m of the largest cloth or each 500 substeps, from 1e-6, or 2e-6 for implicit steps, to 5e-6, and more in a frame that amplifies rounding]
    #[arg(long, value_name = "M", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Draw the error of each frame, beside the drift of two runs that are left alone
    #[arg(long, value_name = "FILE.svg|png")]
    plot: Option<PathBuf>,
    /// Replace the text OLD by NEW in the WGSL, to see that such a fault is caught
    #[arg(long, num_args = 2, action = clap::ArgAction::Set, value_names = ["OLD", "NEW"], allow_hyphen_values = true)]
    plant: Vec<String>,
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

pub fn compare(arguments: &Arguments) -> Outcome {
    let (mut scene, tuning) = (arguments.overrides.open(&arguments.scene)?, &arguments.tuning);
    // The GPU steps all cloths together, so the reference has to.
    scene.solver.islands &= arguments.backend == Backend::Cpu;
    let model = Model::new(&scene)?;
    let size = model.cloths().iter().map(|cloth| cloth.area().sqrt().round()).fold(1.0, f64::max);
    // Each substep rounds every position.
    let roundings = (f64::from(model.substeps()) / 500.0).round();
    // Implicit steps are long, so what a contact's impulse loses to rounding moves a vertex further.
    let is_implicit = model.scene().solver.integrator.is_implicit();
    let least = if is_implicit { 2.0 } else { 1.0 };
    let tolerance = arguments.tolerance.unwrap_or(size.max(roundings).clamp(least, 5.0) / 1e6);
    if !(0.0..f64::INFINITY).contains(&tolerance) {
        return Err(Failure::bad_input(format!(
            "--tolerance: {tolerance} is out of range; use a distance from 0, in m"
        )));
    }
    let frames = arguments.length.frames(model.scene())?;
    if frames == 0 {
        return Err(Failure::bad_input("there is nothing to compare in 0 frames; use --frames 1 or more"));
    }
    if !model.scene().is_dynamic() {
        return Err(Failure::bad_input("there is nothing to compare: the scene has no cloth and no rigid body"));
    }
    let backend = match arguments.backend {
        Backend::Auto => Backend::Gpu,
        Backend::Reference => {
            return Err(Failure::bad_input("--backend: the reference cannot check itself; use gpu or cpu"));
        }
        other => other,
    };
    let file = crate::cli::plot::create(arguments.plot.as_deref())?;
    let mut options = tuning.options(backend, tuning.open_named_gpu()?);
    if let [old, new] = &arguments.plant[..] {
        if old.is_empty() {
            return Err(Failure::bad_input("--plant: OLD is empty; give a text that the WGSL has"));
        }
        options.gpu = Some(options.gpu.map_or_else(|| Gpu::open(""), Ok)?.with_planted(old, new));
    }
    let model = Model::new(&super::dress(model.scene(), &options)?.0)?;
    let mut reference = Simulation::with_options(model.scene(), Backend::Reference)?;
    let mut tested = Simulation::with_options(model.scene(), options)?;
    console::announce(&tested);
    if !arguments.plant.is_empty() && !tested.gpu().is_some_and(Gpu::has_planted) {
        return Err(Failure::bad_input("--plant: no kernel that this scene and backend run has that text"));
    }
    let options = tuning.options(backend, tested.gpu().cloned());

    let table = |line: std::fmt::Arguments| if arguments.json { Ok(()) } else { print(line) };
    table(format_args!("{backend} ({}) against the reference", console::describe_adapter(&tested)))?;
    table(format_args!("{:>6}  {:>14}  {:>14}  {:>9}", "frame", "mean error (m)", "largest (m)", "at vertex"))?;
    let (mut errors, mut exercise, mut first_fault) = (Vec::new(), Exercise::default(), None);
    for _ in 0..frames {
        let (start, before) = (tested.state()?, reference.checkpoint()?);
        let (ended, expected) = (step_from(&mut tested, &start)?, step_from(&mut reference, &start)?);
        if !expected.is_finite() || expected.state.blown_up_cloth()?.is_some() {
            let frame = start.frame + 1;
            return Err(Failure::of_run(format!(
                "the scene blows up in frame {frame} on the reference too, so that cannot be judged; raise solver.substeps, or use fewer --frames"
            )));
        }
        exercise.add(&ended)?;
        let mut error = FrameError::new(&model, start.frame + 1, &ended.points, &expected.points);
        // Once there is a fault, the verdict stands, and nudges would only take time.
        if arguments.tolerance.is_none() && error.size() > tolerance && first_fault.is_none() && ended.is_finite() {
            error.rounding = nudge::explain((&before, &start), [&ended, &expected], tolerance, &options)?;
        }
        let mark = match error.rounding {
            _ if !error.passes(tolerance) => "  past the tolerance".to_owned(),
            Some(rounding) => format!("  amplified rounding: {rounding}"),
            None => String::new(),
        };
        let FrameError { frame, mean_error, max_error, worst_vertex, .. } = error;
        table(format_args!("{frame:>6}  {mean_error:>14.2e}  {max_error:>14.2e}  {worst_vertex:>9}{mark}"))?;
        if first_fault.is_none() && !error.passes(tolerance) {
            first_fault = Some((errors.len(), diagnosis::diagnose((&before, &start), &error, &options)?));
        }
        errors.push(error);
        if !ended.is_finite() {
            break;
        }
    }
    let frames = errors.len() as u64;
    console::warn_of_shortfalls(&tested);
    if let Some(file) = file {
        let chart = plot::chart(&errors, plot::drift(&model, options, frames)?, tolerance);
        crate::cli::plot::write(file, 800, vec![(vec![chart], 480)])?;
    }

    let largest = |size: &dyn Fn(&FrameError) -> f64| {
        errors.iter().max_by(|a, b| size(a).total_cmp(&size(b))).expect("there is a frame")
    };
    let failures = errors.iter().filter(|error| !error.passes(tolerance)).count();
    let worst = largest(&|error| if failures > 0 && error.passes(tolerance) { 0.0 } else { error.size() });
    let amplified = errors.iter().filter(|error| error.rounding.is_some()).count();
    let unjudged =
        (amplified == errors.len())
            .then_some("every frame amplifies rounding; use a calmer scene")
            .or((exercise.max_speed < MIN_SPEED)
                .then_some("nothing moves; unpin some of the cloth, or let something fall"));
    if arguments.json {
        console::print_json(&json!({
            "backend": backend.name(),
            "adapter": tested.adapter(),
            "tolerance": tolerance,
            "passed": failures == 0 && unjudged.is_none(),
            "amplified_frames": amplified,
            "exercised": exercise,
            "worst": worst,
            "first_fault": first_fault.as_ref().map(|(index, (stage, evidence))| {
                json!({ "frame": errors[*index].frame, "vertex": errors[*index].worst_vertex, "stage": stage.name(), "evidence": evidence })
            }),
            "frames": errors,
        }))?;
    }
    let limits = format!("the tolerances are {tolerance:e} and {:e} m", (OUTLIER_FACTOR * tolerance) as f32);
    if let Some((index, (stage, evidence))) = first_fault {
        let FrameError { frame, mean_error, max_error, worst_vertex, .. } = errors[index];
        return Err(Failure::of_run(format!(
            "{failures} of {frames} frames differ; in frame {frame}, the first, the mean error is {mean_error:.2e} m, \
             and vertex {worst_vertex} is {max_error:.2e} m off; {limits}\n\
             the stage is {stage}: {evidence}"
        )));
    }
    if let Some(cause) = unjudged {
        return Err(Failure::of_run(format!("nothing was judged: {cause}")));
    }
    let [mean, vertex] = [largest(&|error| error.mean_error), largest(&|error| error.max_error)];
    table(format_args!("{}", exercise.describe(frames)))?;
    table(format_args!(
        "passed: the largest mean error is {:.2e} m in frame {}, and the largest of a vertex {:.2e} m in frame {}; {limits}",
        mean.mean_error, mean.frame, vertex.max_error, vertex.frame
    ))?;
    if amplified > 0 {
        let others = largest(&|error| if error.rounding.is_none() { error.mean_error } else { -1.0 }).mean_error;
        table(format_args!(
            "{amplified} frames amplify rounding past them; the largest mean error of the others is {others:.2e} m"
        ))?;
    }
    Ok(())
}
