//! What the cases share: the machine and the solver under test, and how a result is judged.

use crate::glam::{DVec3, Vec3};
use crate::limits::MAX_SUBSTEPS;
use crate::scene::{Cloth, Integrator, Material, Solver};
use crate::{Model, Options, Scene, Simulation, State};

use crate::cli::failure::Failure;
use crate::cli::interrupt;
use crate::cli::plot::Chart;

pub const GRAVITY: f64 = 9.81;
/// Cotton's, in kg/m², and its weight in N/m².
pub const DENSITY: f64 = 0.175;
pub const WEIGHT: f64 = DENSITY * GRAVITY;
pub const TOLERANCE: f64 = 0.01;
/// Substeps for each simulated second, beyond which a case would take too long.
const MAX_RATE: f64 = 1e6;

/// Why a measurement was not made.
pub enum Stop {
    /// The integrator needs too many substeps or iterations, or it blew up.
    OutOfReach(String),
    Failed(Failure),
}

pub type Measured<T> = Result<T, Stop>;

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<crate::Error> for Stop {
    fn from(error: crate::Error) -> Self {
        match error {
            crate::Error::NonFinite { .. } => Self::OutOfReach("it blew up".to_owned()),
            other => Self::Failed(other.into()),
        }
    }
}

#[derive(serde::Serialize)]
pub struct Check {
    pub case: &'static str,
    pub quantity: String,
    pub exact: f64,
    /// Both are absent if there is a `problem`.
    pub measured: Option<f64>,
    /// A share of the exact value, or of what the quantity names if that is zero.
    pub error: Option<f64>,
    /// Absent if the error is only reported.
    pub tolerance: Option<f64>,
    pub passed: Option<bool>,
    pub problem: Option<String>,
}

pub struct Rig<'a> {
    pub options: Options,
    pub solver: Solver,
    /// Multiplies the substeps.
    pub refinement: u32,
    pub case: &'static str,
    pub on_check: &'a mut dyn FnMut(Check) -> Result<(), Failure>,
    pub charts: Vec<Chart>,
}

impl Rig<'_> {
    /// In vacuum, never softened, and without self-collision, since strips share a place.
    pub fn scene(&self, cloths: impl IntoIterator<Item = Cloth>) -> Scene {
        let mut scene = Scene::default();
        (scene.world.air_density, scene.solver) = (0.0, self.solver.clone());
        scene.solver.max_substeps = MAX_SUBSTEPS;
        scene.cloths.extend(cloths.into_iter().map(Cloth::without_self_collision));
        scene
    }

    pub fn start(&self, scene: &Scene) -> Measured<Simulation> {
        self.start_refined(scene, 1)
    }

    /// With `factor` times the automatic substeps.
    pub fn start_refined(&self, scene: &Scene, factor: u32) -> Measured<Simulation> {
        Ok(Simulation::with_options(&self.refined(scene, factor)?, self.options.clone())?)
    }

    pub fn refined(&self, scene: &Scene, factor: u32) -> Measured<Scene> {
        let (automatic, mut scene) = (Model::new(scene)?.substeps(), scene.clone());
        let substeps = automatic.saturating_mul(factor * self.refinement);
        if f64::from(automatic) * scene.solver.fps > MAX_RATE || substeps >= MAX_SUBSTEPS {
            return Err(Stop::OutOfReach(format!("needs over {MAX_RATE:e} substeps a second")));
        }
        scene.solver.substeps = Some(substeps);
        Ok(scene)
    }

    /// Judged for semi-implicit Euler and Verlet. The other integrators only report their error.
    pub fn check(
        &mut self,
        quantity: String,
        exact: f64,
        measured: Measured<f64>,
        tolerance: f64,
    ) -> Measured<Option<f64>> {
        let is_judged = matches!(self.solver.integrator, Integrator::SemiImplicitEuler | Integrator::Verlet);
        self.record(quantity, exact, measured, is_judged.then_some(tolerance))
    }

    /// Returns the measured value, if there is one.
    pub fn record(
        &mut self,
        quantity: String,
        exact: f64,
        measured: Measured<f64>,
        tolerance: Option<f64>,
    ) -> Measured<Option<f64>> {
        let (measured, problem) = match measured {
            Ok(value) => (Some(value), None),
            Err(Stop::OutOfReach(problem)) => (None, Some(problem)),
            Err(failed) => return Err(failed),
        };
        let error = measured.map(|value| if exact == 0.0 { value.abs() } else { (value / exact - 1.0).abs() });
        let passed = tolerance.map(|tolerance| error.is_some_and(|error| error <= tolerance));
        (self.on_check)(Check { case: self.case, quantity, exact, measured, error, tolerance, passed, problem })?;
        Ok(measured)
    }
}

/// Of a `stretch` (N/m) and a `bending` (N·m). A strip two particles wide has no use for shear.
pub fn material(stretch: f64, bending: f64) -> Material {
    let mut material = Material::default();
    (material.density, material.stretch, material.shear, material.bending) = (DENSITY, [stretch; 2], 0.0, [bending; 2]);
    material
}

/// Steps the whole frames that are nearest to `seconds`.
pub fn run(simulation: &mut Simulation, seconds: f64) -> Measured<State> {
    for _ in 0..(seconds * simulation.model().scene().solver.fps).round().max(1.0) as u32 {
        interrupt::check(simulation)?;
        simulation.step()?;
    }
    let (state, effort) = (simulation.state()?, simulation.effort());
    if 2 * effort.shortfalls > effort.steps {
        return Err(Stop::OutOfReach("most steps stopped short".to_owned()));
    }
    Ok(state)
}

/// Lays both rows of each strip along a curve in the XY plane, given the strip's index and the
/// share of its length.
pub fn lay_strips(simulation: &mut Simulation, curve: impl Fn(usize, f64) -> [f64; 2]) -> Measured<()> {
    let (mut positions, model) = (simulation.state()?.positions, simulation.model());
    let strips = model.cloths().iter().enumerate().flat_map(|(index, cloth)| cloth.vertices().map(move |_| index));
    for ((position, uv), strip) in positions.iter_mut().zip(model.uvs()).zip(strips) {
        [position.x, position.y] = curve(strip, uv.x.into()).map(|value| value as f32);
    }
    Ok(simulation.set_positions(&positions)?)
}

pub fn mean(vectors: &[Vec3]) -> DVec3 {
    vectors.iter().map(|vector| vector.as_dvec3()).sum::<DVec3>() / vectors.len() as f64
}
