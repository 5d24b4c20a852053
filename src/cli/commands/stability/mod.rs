//! `muslin stability`

pub mod spring;
pub mod theory;

use std::f64::consts::TAU;
use std::path::PathBuf;

use crate::Backend;
use crate::glam::DVec2;
use crate::scene::{Integrator, Solver};
use serde_json::json;

use crate::cli::console::{self, print};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::interrupt;
use crate::cli::plot::{self, Axis, Chart, Series, Style};
use spring::{DAMPING_RATIOS, Limit, Spring, next_state};

/// The periods that are drawn.
const PERIODS: f64 = 4.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// h·ω: the step times the spring's angular frequency, for the growth and the plot
    #[arg(long, value_name = "Z", default_value_t = 0.5, allow_negative_numbers = true)]
    step: f64,
    /// Draw phase portraits, and energy over time
    #[arg(long, visible_alias = "out", value_name = "FILE.svg|png")]
    plot: Option<PathBuf>,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
}

struct Row {
    integrator: Integrator,
    /// Measured, and by the formula.
    growth: Option<[f64; 2]>,
    order: f64,
    limits: Vec<Limit>,
}

/// The reference backend, so that rounding hides nothing.
fn spring(integrator: Integrator, damping_ratio: f64) -> Spring {
    let solver = Solver { integrator, ..Solver::default() };
    Spring { options: Backend::Reference.into(), solver, damping_ratio }
}

pub fn stability(arguments: &Arguments) -> Outcome {
    let step = arguments.step;
    if !(0.01..=3.0).contains(&step) {
        return Err(Failure::bad_input(format!("--step: {step} is out of range; use 0.01 to 3")));
    }
    interrupt::listen(|| {});
    let file = plot::create(arguments.plot.as_deref())?;
    let rows = Integrator::ALL.iter().map(|&integrator| measure(integrator, step)).collect::<Outcome<Vec<_>>>()?;
    if let Some(file) = file {
        plot::write(file, 1200, charts(step)?)?;
    }
    if arguments.json { console::print_json(&to_json(&rows, step)) } else { print_table(&rows, step) }
}

fn measure(integrator: Integrator, step: f64) -> Outcome<Row> {
    let undamped = spring(integrator, 0.0);
    let growth = theory::growth(integrator, step).map(|exact| undamped.growth(step).map(|measured| [measured, exact]));
    let limits = DAMPING_RATIOS.iter().map(|&ratio| spring(integrator, ratio).limit());
    Ok(Row {
        integrator,
        growth: growth.transpose()?,
        order: order(&undamped)?,
        limits: limits.collect::<Outcome<_>>()?,
    })
}

/// How fast the error falls with the number of steps, once it is small.
fn order(spring: &Spring) -> Outcome<f64> {
    // After whole periods, the first-order error of semi-implicit Euler happens to vanish.
    let angle = 1.25 * TAU;
    let steps_and_error = |level: i32| {
        let is_adaptive = spring.solver.integrator == Integrator::Adaptive;
        let steps = if is_adaptive { 1 } else { 32 << level };
        let mut scene = spring.scene(angle / f64::from(steps), steps);
        (scene.solver.tolerance, scene.solver.max_iterations) = (1e-4 / 8.0_f64.powi(level), Some(1000));
        let mut simulation = spring.start(&scene, DVec2::X)?;
        let error = next_state(&mut simulation)?.distance(DVec2::from_angle(-angle));
        Outcome::Ok((if is_adaptive { simulation.effort().steps as f64 } else { steps.into() }, error))
    };
    let (mut coarse, mut fine) = (steps_and_error(0)?, steps_and_error(1)?);
    for level in 2..10 {
        if coarse.1 > 0.01 {
            (coarse, fine) = (fine, steps_and_error(level)?);
        }
    }
    Ok((coarse.1 / fine.1).ln() / (fine.0 / coarse.0).ln())
}

fn charts(step: f64) -> Outcome<Vec<plot::Row>> {
    let circle = || (0..=90).map(|index| DVec2::from_angle(TAU * f64::from(index) / 90.0).into());
    let mut portraits = Vec::new();
    let mut energies = vec![Series::new("exact", Style::Exact, [(0.0, 1.0), (PERIODS, 1.0)])];
    for (index, &integrator) in Integrator::ALL.iter().enumerate() {
        let spring = spring(integrator, 0.0);
        let (mut simulation, mut states) = (spring.start(&spring.scene(step, 1), DVec2::X)?, vec![DVec2::X]);
        // Far beyond the picture, the spring is no longer linear.
        while states.len() as f64 * step <= PERIODS * TAU && states[states.len() - 1].length() < 10.0 {
            states.push(next_state(&mut simulation)?);
        }
        let energy = |(frame, state): (usize, &DVec2)| (frame as f64 * step / TAU, state.length_squared());
        energies.push(Series::new(integrator.name(), Style::Line(index), states.iter().enumerate().map(energy)));
        let shown = states.iter().take_while(|state| state.abs().max_element() < 2.5).map(|&state| state.into());
        portraits.push(Chart {
            title: integrator.to_string(),
            x: Axis::linear("position").over(-2.5..2.5),
            y: Axis::linear("velocity / ω").over(-2.5..2.5),
            series: vec![Series::new("", Style::Exact, circle()), Series::new("", Style::DottedLine(index), shown)],
        });
    }
    let energy = Chart {
        title: format!("Energy of an undamped spring, at h·ω = {step}"),
        x: Axis::linear("periods").over(-0.75..PERIODS + 0.01),
        y: Axis::logarithmic("energy over the first").over(0.1..10.0),
        series: energies,
    };
    let lower = portraits.split_off(portraits.len() / 2);
    Ok(vec![(portraits, 305), (lower, 305), (vec![energy], 380)])
}

fn limit_json(limit: &Limit) -> serde_json::Value {
    match limit {
        Limit::None => json!("none"),
        Limit::UpTo(phase) => json!(phase),
        Limit::Any => json!("any"),
    }
}

fn to_json(rows: &[Row], step: f64) -> serde_json::Value {
    let describe = |row: &Row| {
        json!({
            "integrator": row.integrator.name(),
            "growth": row.growth.map(|[measured, exact]| json!({ "measured": measured, "exact": exact })),
            "order": { "measured": row.order, "exact": theory::order(row.integrator) },
            "largest_stable_step": {
                "measured": row.limits.iter().map(limit_json).collect::<Vec<_>>(),
                "exact": theory::limits(row.integrator).each_ref().map(limit_json),
            },
        })
    };
    json!({ "step": step, "damping_ratios": DAMPING_RATIOS, "integrators": rows.iter().map(describe).collect::<Vec<_>>() })
}

fn print_table(rows: &[Row], step: f64) -> Outcome {
    let line = |name: &str, cells: Vec<String>| {
        let cells = cells.iter().zip([10, 12, 12, 12, 8, 8, 8]).map(|(cell, width)| format!("{cell:>width$}"));
        print(format_args!("{name:<20}{}", cells.collect::<String>()))
    };
    print(format_args!(
        "{:<20}{:>22}{:>12}{:>36}",
        "one spring",
        format!("growth at h·ω = {step}"),
        "order of",
        "largest stable h·ω at damping"
    ))?;
    let ratios = DAMPING_RATIOS.map(|ratio| format!("ζ={ratio}"));
    line("", ["measured", "formula", "accuracy"].map(str::to_owned).into_iter().chain(ratios).collect())?;
    for row in rows {
        let growth = row.growth.map_or(["-"; 2].map(str::to_owned), |both| both.map(|growth| format!("{growth:.6}")));
        let limits = row.limits.iter().map(|limit| match limit {
            Limit::None => "none".to_owned(),
            Limit::UpTo(phase) => format!("{phase:.3}"),
            Limit::Any => "any".to_owned(),
        });
        line(row.integrator.name(), growth.into_iter().chain([format!("{:.2}", row.order)]).chain(limits).collect())?;
    }
    Ok(())
}
