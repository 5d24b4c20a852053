//! `muslin verify`: cases with known answers, built through the public interface.
//!
//! No constant of the solver is fitted to a case.

mod bodies;
mod conservation;
mod convergence;
mod drape;
mod dynamics;
mod elastica;
mod friction;
mod meshes;
mod rig;
mod statics;

use std::path::PathBuf;

use crate::scene::{Integrator, Solver};
use crate::{Model, Scene, Simulation};
use clap::builder::PossibleValuesParser;
use serde_json::json;

use crate::cli::arguments::Machine;
use crate::cli::console::{self, print};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::{interrupt, plot};
use rig::{Check, Measured, Rig, Stop};

type Case = fn(&mut Rig) -> Measured<()>;

/// Each with whether it is quick.
const CASES: [(&str, Case, bool); 26] = [
    ("free-fall", dynamics::free_fall, true),
    ("hanging", statics::hanging, true),
    ("swing", dynamics::swing, true),
    ("membrane", dynamics::membrane, true),
    ("falling-sheet", dynamics::falling_sheet, true),
    ("slope", friction::slope, true),
    ("cylinder", friction::cylinder, false),
    ("grip", friction::grip, false),
    ("catenary", statics::catenary, false),
    ("cantilever", statics::cantilever, false),
    ("peirce", statics::peirce, true),
    ("mesh-hanging", meshes::hanging, false),
    ("mesh-cantilever", meshes::cantilever, false),
    ("balloon", meshes::balloon, true),
    ("spring", dynamics::spring, false),
    ("momentum", conservation::momentum, false),
    ("energy", conservation::energy, false),
    ("ball-momentum", bodies::ball_momentum, false),
    ("hammock", bodies::hammock, false),
    ("elastic", bodies::elastic, true),
    ("rolling", bodies::rolling, true),
    ("flip", bodies::flip, false),
    ("frame-rate", convergence::frame_rate, false),
    ("resolution", convergence::resolution, false),
    ("step", convergence::step, true),
    ("cusick", drape::cusick, false),
];
/// What `--set` may change. The cases choose the rest themselves.
const KEYS: [&str; 4] = ["solver.integrator", "solver.tolerance", "solver.residual", "solver.max_iterations"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The integrator under test [default: semi-implicit-euler]
    #[arg(long, value_name = "NAME")]
    integrator: Option<Integrator>,
    /// Override solver.integrator, solver.tolerance, solver.residual or solver.max_iterations; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// Only these cases
    #[arg(long = "case", value_name = "NAME,NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(CASES.map(|case| case.0)))]
    cases: Vec<String>,
    /// Only the quick cases
    #[arg(long, conflicts_with = "cases")]
    quick: bool,
    /// Take N times as many substeps, to see the errors shrink
    #[arg(long, value_name = "N", default_value_t = 1, allow_negative_numbers = true, value_parser = clap::value_parser!(u32).range(1..=256))]
    refine: u32,
    /// Draw the results on their exact curves
    #[arg(long, visible_alias = "out", value_name = "FILE.svg|png")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn solver(&self) -> Outcome<Solver> {
        if let Some(set) =
            self.sets.iter().find(|set| !KEYS.contains(&set.split('=').next().unwrap_or_default().trim()))
        {
            return Err(Failure::bad_input(format!(
                "--set {set}: the cases choose that themselves; set only {}",
                KEYS.join(", ")
            )));
        }
        let mut scene = Scene::open_with("drape", &self.sets)?;
        scene.solver.integrator = self.integrator.unwrap_or(scene.solver.integrator);
        let solver = scene.solver.clone();
        // Checks the ranges, without holding the drape's stiffness against a small budget.
        scene.solver.allow_unstable = true;
        Model::new(&scene)?;
        Ok(solver)
    }

    fn includes(&self, name: &str, is_quick: bool) -> bool {
        (self.cases.is_empty() || self.cases.iter().any(|case| case == name)) && (is_quick || !self.quick)
    }
}

pub fn verify(arguments: &Arguments) -> Outcome {
    let (solver, Machine { backend, tuning }) = (arguments.solver()?, &arguments.machine);
    interrupt::listen(|| {});
    let file = plot::create(arguments.plot.as_deref())?;
    let probe = Simulation::with_options(&Scene::open("drape")?, tuning.options(*backend, tuning.open_named_gpu()?))?;
    console::announce(&probe);
    let (integrator, backend) = (solver.integrator, probe.backend());
    let table = |line: &str| if arguments.json { Ok(()) } else { print(line.trim_end()) };
    table(&format!("{integrator} on {backend} ({})", console::describe_adapter(&probe)))?;
    table(&line("case", "quantity", ["exact", "measured", "error", "tolerance"].map(str::to_owned), ""))?;

    let mut checks = Vec::new();
    let mut on_check = |check: Check| {
        table(&describe(&check))?;
        checks.push(check);
        Ok(())
    };
    let options = tuning.options(backend, probe.gpu().cloned());
    let mut rig =
        Rig { options, solver, refinement: arguments.refine, case: "", on_check: &mut on_check, charts: Vec::new() };
    for (name, case, _) in CASES.into_iter().filter(|&(name, _, is_quick)| arguments.includes(name, is_quick)) {
        rig.case = name;
        let stopped = |rig: &mut Rig, stop| match name {
            "spring" | "step" => rig.record("all".into(), 0.0, Err(stop), Some(0.0)),
            _ => rig.check("all".into(), 0.0, Err(stop), 0.0),
        };
        if let Err(Stop::Failed(failure)) = case(&mut rig).or_else(|stop| stopped(&mut rig, stop).map(drop)) {
            return Err(failure);
        }
    }
    if let Some(file) = file {
        write_plot(file, rig.charts)?;
    }

    let count = |passed: Option<bool>| checks.iter().filter(|check| check.passed == passed).count();
    let (passed, missed, reported) = (count(Some(true)), count(Some(false)), count(None));
    if arguments.json {
        console::print_json(&json!({
            "backend": backend.name(),
            "adapter": probe.adapter(),
            "integrator": integrator.name(),
            "passed": missed == 0,
            "checks": checks,
        }))?;
    }
    if missed > 0 {
        return Err(Failure::of_run(format!("{missed} of {} checks missed their tolerance", passed + missed)));
    }
    if passed == 0 {
        if checks.iter().all(|check| check.measured.is_none()) {
            return Err(Failure::of_run("no check could be measured".to_owned()));
        }
        return table(&format!("nothing was judged; {reported} checks report their error"));
    }
    let others = if reported > 0 { format!("; {reported} more only report their error") } else { String::new() };
    table(&format!("passed: {passed} checks are within their tolerance{others}"))
}

fn write_plot(file: plot::File, mut charts: Vec<plot::Chart>) -> Outcome {
    if charts.is_empty() {
        console::note("note: no plot was written; only falling-sheet, cantilever, energy and step have one");
        return Ok(());
    }
    let mut rows = Vec::new();
    while !charts.is_empty() {
        rows.push((charts.drain(..charts.len().min(2)).collect(), 360));
    }
    plot::write(file, 1000, rows)
}

fn line(case: &str, quantity: &str, figures: [String; 4], verdict: &str) -> String {
    format!("{case:<17}{quantity:<42}{}  {verdict}", figures.map(|figure| format!("{figure:>11}")).concat())
}

fn describe(check: &Check) -> String {
    let figure = |value: f64| match value.abs() {
        0.0 => "0".to_owned(),
        size if size < 0.01 => format!("{value:.3e}"),
        _ => format!("{value:.5}"),
    };
    // Where the exact value is zero, the error is in the quantity's own unit.
    let error = |error: f64| if check.exact == 0.0 { format!("{error:.1e}") } else { format!("{:.3}%", 100.0 * error) };
    let figures =
        [Some(figure(check.exact)), check.measured.map(figure), check.error.map(error), check.tolerance.map(error)];
    let verdict = check.problem.as_deref().unwrap_or(if check.passed == Some(false) { "MISSED" } else { "" });
    line(check.case, &check.quantity, figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned())), verdict)
}
