//! What an undamped cloth in vacuum must keep, at a quarter of the automatic step.

use crate::glam::{DVec3, Vec2};
use crate::scene::{Cloth, Pin};
use crate::{Model, State};

use super::rig::{GRAVITY, Measured, Rig, TOLERANCE, run};
use crate::cli::plot::{Axis, Chart, Series, Style};

/// In m.
const SIDE: f64 = 0.5;
const PARTICLES_A_SIDE: u32 = 17;
const REFINEMENT: u32 = 4;
/// Only rounding may change it.
const MOMENTUM_TOLERANCE: f64 = 1e-4;

/// Cotton without its dashpots.
pub fn sheet() -> Cloth {
    let mut sheet = Cloth::grid([PARTICLES_A_SIDE; 2], [SIDE; 2]);
    sheet.material.damping = 0.0;
    sheet
}

/// Linear and angular, of one such sheet, in kg·m/s and kg·m²/s.
pub fn momenta(model: &Model, state: &State) -> [DVec3; 2] {
    let mass = model.cloths()[0].mass() / f64::from(PARTICLES_A_SIDE - 1).powi(2);
    let share = |along: f32| if along == 0.0 || along == 1.0 { 0.5 } else { 1.0 };
    let particles = model.uvs().zip(&state.positions).zip(&state.velocities);
    particles.fold([DVec3::ZERO; 2], |[linear, angular], ((uv, position), velocity)| {
        let momentum = velocity.as_dvec3() * mass * share(uv.x) * share(uv.y);
        [linear + momentum, angular + position.as_dvec3().cross(momentum)]
    })
}

pub fn momentum(rig: &mut Rig) -> Measured<()> {
    let measure = || {
        let mut scene = rig.scene([sheet()]);
        scene.world.gravity = DVec3::ZERO;
        let mut simulation = rig.start_refined(&scene, REFINEMENT)?;
        // It drifts, tumbles and flaps.
        let velocity = |uv: Vec2| {
            let (place, flap) =
                (DVec3::new(uv.x.into(), 0.0, uv.y.into()) - 0.5, f64::from((7.0 * uv.x + 3.0 * uv.y).sin()));
            (DVec3::new(0.1, 0.3 * flap, 0.05) + DVec3::new(0.5, 1.0, 0.3).cross(place.with_y(0.0))).as_vec3()
        };
        simulation.set_velocities(&simulation.model().uvs().map(velocity).collect::<Vec<_>>())?;
        let (start, end) = (simulation.state()?, run(&mut simulation, 2.0)?);
        let [start, end] = [start, end].map(|state| momenta(simulation.model(), &state));
        Ok([0, 1].map(|kind| start[kind].distance(end[kind]) / start[kind].length()))
    };
    let [linear, angular] = match measure() {
        Ok(changes) => changes,
        Err(stop) => return rig.check("change in 2 s".into(), 0.0, Err(stop), TOLERANCE).map(drop),
    };
    rig.check("change in 2 s, over the first".into(), 0.0, Ok(linear), MOMENTUM_TOLERANCE)?;
    rig.check("the same of angular momentum".into(), 0.0, Ok(angular), MOMENTUM_TOLERANCE).map(drop)
}

pub fn energy(rig: &mut Rig) -> Measured<()> {
    let mut points = Vec::new();
    let mut measure = || {
        let scene = rig.scene([sheet().pinned(Pin::vertices([0, PARTICLES_A_SIDE - 1]))]);
        let mut simulation = rig.start_refined(&scene, REFINEMENT)?;
        let (model, mut state) = (simulation.model().clone(), simulation.state()?);
        let (start, scale) = (state.measure()?.total_energy(), model.cloths()[0].mass() * GRAVITY * SIDE / 2.0);
        while state.time < 10.0 - 1e-9 {
            state = run(&mut simulation, 0.0)?;
            points.push((state.time, (state.measure()?.total_energy() - start) / scale));
        }
        Ok(points.iter().map(|point| point.1.abs()).fold(0.0, f64::max))
    };
    let drift = measure();
    rig.check("largest drift in 10 s, over mgL/2".into(), 0.0, drift, TOLERANCE)?;
    rig.charts.push(Chart {
        title: "Sheet released from two corners".into(),
        x: Axis::linear("time, s"),
        y: Axis::linear("energy drift, % of mgL/2"),
        series: vec![
            Series::new("", Style::Exact, [(0.0, 0.0), (10.0, 0.0)]),
            Series::new("", Style::Line(2), points.iter().map(|&(time, drift)| (time, 100.0 * drift))),
        ],
    });
    Ok(())
}
