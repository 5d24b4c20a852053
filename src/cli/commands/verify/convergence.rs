//! The answers must not depend on the frame rate, and must settle as cells and steps shrink.

use crate::glam::Vec3;
use crate::scene::{Cloth, Integrator, Pin};
use crate::{Backend, Simulation};

use super::dynamics::{exact_swing, swing_frequency};
use super::rig::{Measured, Rig, TOLERANCE, material, run};
use super::statics::{CANTILEVERS, cantilever_slope};
use crate::cli::commands::stability::theory;
use crate::cli::plot::{Axis, Chart, Series, Style};

/// What may be left of the change in an answer when the cells are halved again.
const SHRINKAGE: f64 = 0.5;
/// A change under this share of the answer counts as that much, so that rounding does not decide.
const SETTLED: f64 = 1e-3;
/// In m. f32's error is a random walk of such steps, and grows as the steps shrink.
const ROUNDING: f64 = 2e-7;
const CANTILEVER: (f64, f64, u32) = CANTILEVERS[3];

pub fn frame_rate(rig: &mut Rig) -> Measured<()> {
    let (gamma, exact, _) = CANTILEVER;
    for fps in [30.0, 60.0, 240.0] {
        rig.check(
            format!("swing at {fps} frames a second, Hz"),
            exact_swing(),
            swing_frequency(rig, 12, Some(fps)),
            TOLERANCE,
        )?;
        let slope = cantilever_slope(rig, gamma, 16, Some(fps));
        rig.check(format!("cantilever at {fps} frames a second"), exact, slope, TOLERANCE)?;
    }
    Ok(())
}

pub fn resolution(rig: &mut Rig) -> Measured<()> {
    let (gamma, exact, _) = CANTILEVER;
    refine_cells(rig, "swing", exact_swing(), 6, |rig, segments| swing_frequency(rig, segments, None))?;
    refine_cells(rig, "cantilever", exact, 12, |rig, segments| cantilever_slope(rig, gamma, segments, None))
}

fn refine_cells(
    rig: &mut Rig,
    name: &str,
    exact: f64,
    coarsest: u32,
    measure: impl Fn(&Rig, u32) -> Measured<f64>,
) -> Measured<()> {
    let mut answers = Vec::new();
    for segments in [coarsest, 2 * coarsest, 4 * coarsest] {
        answers.extend(rig.check(
            format!("{name} of {segments} segments"),
            exact,
            measure(rig, segments),
            TOLERANCE,
        )?);
    }
    if let [coarse, middle, fine] = answers[..] {
        rig.check(
            "its second change over its first".into(),
            0.0,
            Ok((fine - middle).abs() / (middle - coarse).abs().max(SETTLED * exact)),
            SHRINKAGE,
        )?;
    }
    Ok(())
}

/// Every integrator is judged here: a sheet swings down from two corners, and is compared with
/// RK4 in f64 at a far shorter step.
pub fn step(rig: &mut Rig) -> Measured<()> {
    let mut fabric = material(10.0, 1e-3);
    fabric.shear = 1.0;
    let mut scene = rig.scene([Cloth::grid([4, 4], [0.6, 0.6]).made_of(fabric).pinned(Pin::vertices([0, 3]))]);
    (scene.world.air_density, scene.world.drag) = (1.204, 1.0);
    let mut exact = scene.clone();
    (exact.solver.integrator, exact.solver.substeps) = (Integrator::Rk4, Some(500));
    let exact = run(&mut Simulation::with_options(&exact, Backend::Reference)?, 0.3)?.positions;

    let mut points = Vec::new();
    for factor in [1, 2, 4, 8] {
        let mut simulation = rig.start_refined(&scene, factor)?;
        let distance = |(measured, exact): (&Vec3, &Vec3)| f64::from(measured.distance(*exact));
        let error = run(&mut simulation, 0.3)?.positions.iter().zip(&exact).map(distance).fold(0.0, f64::max);
        let step = 1.0 / (scene.solver.fps * f64::from(simulation.model().substeps()));
        points.push((step, error));
    }
    let (first, last) = (points[0].1, points[3].1);
    rig.record("error at the automatic step, m".into(), 0.0, Ok(first), None)?;
    // Verlet takes drag to first order.
    let order = if scene.solver.integrator == Integrator::Verlet { 1 } else { theory::order(scene.solver.integrator) };
    let allowed = (2.0 * first / 8.0_f64.powi(order as i32)).max(ROUNDING * (0.3 / points[3].0).sqrt());
    rig.record("error at an eighth of it, m".into(), 0.0, Ok(last), Some(allowed))?;
    rig.charts.push(Chart {
        title: "Sheet swinging for 0.3 s".into(),
        x: Axis::logarithmic("step, s"),
        y: Axis::logarithmic("largest error, m"),
        series: vec![Series::new("", Style::DottedLine(2), points)],
    });
    Ok(())
}
