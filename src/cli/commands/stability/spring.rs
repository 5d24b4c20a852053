//! One mass on one spring, as a scene that the product steps like any other.
//!
//! Time is counted in radians of the spring, and the state in shares of the first amplitude, so
//! the exact undamped motion is the unit circle.

use crate::glam::{DMat2, DVec2, DVec3, Vec3};
use crate::scene::{Cloth, Integrator, Pin, Solver, Springs};
use crate::{Error, Options, Scene, Simulation};

use crate::cli::failure::Outcome;
use crate::cli::interrupt;

/// In rad/s.
const FREQUENCY: f64 = 1000.0;
/// In m, on a spring of 1 m. Along itself, a spring is exactly linear until it has no length left.
const AMPLITUDE: f64 = 0.03;
/// BDF2 has a second, false solution, which is gone after so many steps.
const SETTLING_STEPS: u32 = 16;
pub const DAMPING_RATIOS: [f64; 4] = [0.0, 0.01, 0.1, 1.0];

pub struct Spring {
    pub options: Options,
    pub solver: Solver,
    pub damping_ratio: f64,
}

/// The largest stable h·ω.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    None,
    UpTo(f64),
    Any,
}

impl Spring {
    /// Each frame is so many `steps` of h·ω = `phase`.
    pub fn scene(&self, phase: f64, steps: u32) -> Scene {
        // The free corner of a 2×2 grid. Its other spring is so long that it stays unstretched.
        let mut cloth = Cloth::grid([2, 2], [1.0, 100.0]).at([-0.5, 0.0, -50.0]).pinned(Pin::vertices([0, 1, 2]));
        cloth.self_collision = false;
        cloth.springs = Some(Springs::new(FREQUENCY * FREQUENCY, 0.0, 0.0));
        (cloth.material.density, cloth.material.damping) = (0.04, 2.0 * self.damping_ratio / FREQUENCY);
        let mut scene = Scene::default();
        (scene.world.gravity, scene.world.air_density, scene.cloths) = (DVec3::ZERO, 0.0, vec![cloth]);
        scene.solver = self.solver.clone();
        let solver = &mut scene.solver;
        (solver.substeps, solver.allow_unstable) = (Some(steps), true);
        (solver.fps, solver.max_substeps) = (FREQUENCY / (phase * f64::from(steps)), crate::limits::MAX_SUBSTEPS);
        scene
    }

    pub fn start(&self, scene: &Scene, state: DVec2) -> Outcome<Simulation> {
        let mut simulation = Simulation::with_options(scene, self.options.clone())?;
        let mut start = simulation.state()?;
        start.positions[3] = Vec3::X * (AMPLITUDE * state.x) as f32;
        start.velocities[3] = Vec3::X * (AMPLITUDE * FREQUENCY * state.y) as f32;
        simulation.set_positions(&start.positions)?;
        simulation.set_velocities(&start.velocities)?;
        Ok(simulation)
    }

    /// The factor by which so many `steps` multiply the amplitude.
    fn growth_over(&self, phase: f64, steps: u32) -> Outcome<f64> {
        let scene = self.scene(phase, steps);
        let column = |state| next_state(&mut self.start(&scene, state)?);
        let matrix = DMat2::from_cols(column(DVec2::X)?, column(DVec2::Y)?);
        // Beyond this the spring has turned inside out.
        if !matrix.to_cols_array().iter().all(|entry| entry.abs() < 1.0 / AMPLITUDE) {
            return Ok(f64::INFINITY);
        }
        let (mean, product) = ((matrix.x_axis.x + matrix.y_axis.y) / 2.0, matrix.determinant());
        Ok(if mean * mean > product { mean.abs() + (mean * mean - product).sqrt() } else { product.sqrt() })
    }

    /// In one step.
    pub fn growth(&self, phase: f64) -> Outcome<f64> {
        if self.solver.integrator != Integrator::Bdf2 {
            return self.growth_over(phase, 1);
        }
        Ok(self.growth_over(phase, SETTLING_STEPS + 1)? / self.growth_over(phase, SETTLING_STEPS)?)
    }

    pub fn limit(&self) -> Outcome<Limit> {
        // Undamped, a stable growth may be exactly one, so rounding needs room.
        let allowed = if self.damping_ratio > 0.0 { 1.0 } else { 1.001 };
        // Short steps grow slowly, so more of them are taken.
        let watch = |phase: f64| self.growth_over(phase, phase.powi(-2).clamp(1.0, 1024.0) as u32);
        let mut large = [4.0, 30.0, 1000.0].into_iter().map(|phase| self.growth_over(phase, SETTLING_STEPS));
        if large.try_fold(true, |all, growth| growth.map(|growth| all && growth <= allowed))? {
            return Ok(Limit::Any);
        }
        let (mut stable, mut unstable) = (1e-3_f64, 4.0_f64);
        for _ in 0..18 {
            let middle = (stable * unstable).sqrt();
            *(if watch(middle)? <= allowed { &mut stable } else { &mut unstable }) = middle;
        }
        // A growth that merely became too slow to see is still there at half the step.
        let still_grows = watch(stable / 2.0)? > 1.0 + (allowed - 1.0) / 25.0;
        Ok(if still_grows { Limit::None } else { Limit::UpTo(stable) })
    }
}

/// After one more frame. It is infinite if the run blew up.
pub fn next_state(simulation: &mut Simulation) -> Outcome<DVec2> {
    interrupt::check(simulation)?;
    match simulation.step().and_then(|()| simulation.state()) {
        Ok(state) => {
            Ok(DVec2::new(state.positions[3].x.into(), f64::from(state.velocities[3].x) / FREQUENCY) / AMPLITUDE)
        }
        Err(Error::NonFinite { .. }) => Ok(DVec2::INFINITY),
        Err(error) => Err(error.into()),
    }
}
