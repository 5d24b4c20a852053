//! Falls and vibrations.

use std::f64::consts::PI;

use crate::Simulation;
use crate::glam::{DVec3, Vec3};
use crate::scene::{Cloth, Edge, Pin};

use super::rig::{DENSITY, GRAVITY, Measured, Rig, Stop, TOLERANCE, WEIGHT, material, mean, run};
use crate::cli::commands::stability::spring::{DAMPING_RATIOS, Limit, Spring};
use crate::cli::commands::stability::theory;
use crate::cli::plot::{Axis, Chart, Series, Style};

/// The first zero of Bessel's J₀.
const BESSEL_ZERO: f64 = 2.404_83;
/// Of the swinging strip, in m.
const SWING_LENGTH: f64 = 0.5;
const AIR_DENSITY: f64 = 1.204;
const PLATE_DRAG: f64 = 1.28;

pub fn free_fall(rig: &mut Rig) -> Measured<()> {
    for (height, damping) in [(0.0, 0.0), (100.0, 1e-3)] {
        let measure = || {
            let mut sheet = Cloth::grid([3, 3], [0.5, 0.5]).at([0.0, height, 0.0]).rotated([20.0, 0.0, 30.0]);
            (sheet.material.stretch, sheet.material.damping) = ([100.0; 2], damping);
            let state = run(&mut rig.start(&rig.scene([sheet]))?, 1.0)?;
            Ok((height - mean(&state.positions).y) / state.time.powi(2))
        };
        rig.check(format!("drop in 1 s from {height} m, damping {damping} s"), GRAVITY / 2.0, measure(), TOLERANCE)?;
    }
    Ok(())
}

pub fn falling_sheet(rig: &mut Rig) -> Measured<()> {
    let terminal = (2.0 * WEIGHT / (AIR_DENSITY * PLATE_DRAG)).sqrt();
    let exact = |time: f64| terminal * (GRAVITY * time / terminal).tanh();
    let mut scene = rig.scene([Cloth::grid([5, 5], [0.5, 0.5]).made_of(material(1000.0, 1e-5))]);
    scene.world.air_density = AIR_DENSITY;
    let (mut simulation, mut points) = (rig.start(&scene)?, Vec::new());
    for frame in 1..=24 {
        let state = run(&mut simulation, 1.0 / 30.0)?;
        let speed = -mean(&state.velocities).y;
        points.push((state.time, speed));
        if frame == 4 || frame == 24 {
            rig.check(format!("speed after {:.2} s, m/s", state.time), exact(state.time), Ok(speed), TOLERANCE)?;
        }
    }
    let curve = (0..=100).map(|step| simulation.time() * f64::from(step) / 100.0).map(|time| (time, exact(time)));
    rig.charts.push(Chart {
        title: "Flat sheet falling in air".into(),
        x: Axis::linear("time, s"),
        y: Axis::linear("speed, m/s").over(0.0..2.0),
        series: vec![Series::new("v·tanh(gt/v)", Style::Exact, curve), Series::new("measured", Style::Dots(2), points)],
    });
    Ok(())
}

/// In Hz, from the first five times that a `signal` passes zero.
fn frequency(simulation: &mut Simulation, signal: impl Fn(&[Vec3]) -> f32) -> Measured<f64> {
    let (mut crossings, start) = (Vec::new(), simulation.time());
    let mut last = (start, f64::from(signal(&simulation.state()?.positions)));
    while crossings.len() < 5 {
        let state = run(simulation, 0.0)?;
        let now = (state.time, f64::from(signal(&state.positions)));
        if now.1 * last.1 < 0.0 {
            crossings.push(last.0 + (now.0 - last.0) * last.1 / (last.1 - now.1));
        }
        if now.0 > start + 20.0 {
            return Err(Stop::OutOfReach("it does not vibrate".to_owned()));
        }
        last = now;
    }
    Ok(2.0 / (crossings[4] - crossings[0]))
}

pub fn exact_swing() -> f64 {
    BESSEL_ZERO * (GRAVITY / SWING_LENGTH).sqrt() / (4.0 * PI)
}

pub fn swing_frequency(rig: &Rig, segments: u32, fps: Option<f64>) -> Measured<f64> {
    let stretch = 400.0;
    let strip = Cloth::grid([2, segments + 1], [0.2, SWING_LENGTH]).made_of(material(stretch, 0.0));
    let mut scene = rig.scene([strip.rotated([90.0, 0.0, 0.0]).pinned(Pin::edge(Edge::MinusZ))]);
    scene.solver.fps = fps.unwrap_or(scene.solver.fps);
    let mut simulation = rig.start(&scene)?;
    // It starts stretched by its weight, and displaced in the shape of its lowest mode.
    let mut positions = simulation.state()?.positions;
    for (position, uv) in positions.iter_mut().zip(simulation.model().uvs()) {
        let below = 1.0 - f64::from(uv.y);
        let bessel =
            (1..12).rev().fold(1.0, |sum, term| 1.0 - sum * BESSEL_ZERO.powi(2) * below / f64::from(4 * term * term));
        let sag = WEIGHT * SWING_LENGTH.powi(2) * (1.0 - below * below) / (2.0 * stretch);
        *position += DVec3::new(0.0, -sag, 0.002 * bessel).as_vec3();
    }
    simulation.set_positions(&positions)?;
    frequency(&mut simulation, |positions| mean(positions).z as f32)
}

pub fn swing(rig: &mut Rig) -> Measured<()> {
    rig.check("frequency, Hz".into(), exact_swing(), swing_frequency(rig, 24, None), TOLERANCE).map(drop)
}

pub fn membrane(rig: &mut Rig) -> Measured<()> {
    let (side, stretch, scale) = (0.5, 5.0, 1.02_f64);
    let measure = || {
        let sheet = Cloth::grid([17, 17], [side; 2]).made_of(material(stretch, 0.0));
        let mut scene = rig.scene([Edge::ALL.iter().fold(sheet, |sheet, &edge| sheet.pinned(Pin::edge(edge)))]);
        scene.world.gravity = DVec3::ZERO;
        let mut simulation = rig.start(&scene)?;
        let mut positions = simulation.state()?.positions;
        for (position, uv) in positions.iter_mut().zip(simulation.model().uvs()) {
            let mode = (uv * std::f32::consts::PI).map(f32::sin).element_product();
            *position = (*position * scale as f32).with_y(5e-4 * mode);
        }
        simulation.set_positions(&positions)?;
        frequency(&mut simulation, |positions| positions[144].y)
    };
    // Tension, density and side are those of the stretched sheet.
    let (tension, density) = (stretch * (scale - 1.0) / scale, DENSITY / (scale * scale));
    rig.check("lowest mode, Hz".into(), (2.0 * tension / density).sqrt() / (2.0 * side * scale), measure(), TOLERANCE)
        .map(drop)
}

/// Every integrator is judged here, since each has a formula of its own.
pub fn spring(rig: &mut Rig) -> Measured<()> {
    let (options, solver, integrator) = (rig.options.clone(), rig.solver.clone(), rig.solver.integrator);
    let spring = |damping_ratio| Spring { options: options.clone(), solver: solver.clone(), damping_ratio };
    if let Some(exact) = theory::growth(integrator, 1.0) {
        rig.record("growth a step at h·ω = 1".into(), exact, Ok(spring(0.0).growth(1.0)?), Some(TOLERANCE / 10.0))?;
    }
    for (ratio, exact) in DAMPING_RATIOS.into_iter().zip(theory::limits(integrator)) {
        match (exact, spring(ratio).limit()?) {
            (Limit::UpTo(exact), Limit::UpTo(measured)) => {
                rig.record(format!("largest stable h·ω at ζ = {ratio}"), exact, Ok(measured), Some(TOLERANCE))?
            }
            (exact, measured) => {
                let claim = match exact {
                    Limit::None => "no step is stable",
                    Limit::UpTo(_) => "some steps are stable",
                    Limit::Any => "any step is stable",
                };
                rig.record(
                    format!("{claim} at ζ = {ratio} (1 if so)"),
                    1.0,
                    Ok(f64::from(exact == measured)),
                    Some(0.0),
                )?
            }
        };
    }
    Ok(())
}
