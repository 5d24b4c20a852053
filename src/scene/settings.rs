//! The scene-wide tables: `[world]`, `[solver]` and `[camera]`.

use glam::DVec3;
use serde::de::{Deserialize, Deserializer, Error as _};

/// Gravity and air.
#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct World {
    /// In m/s².
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub gravity: DVec3,
    /// The mean velocity of the air, in m/s.
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub wind: DVec3,
    /// How the wind varies in time.
    pub gusts: Gusts,
    /// In kg/m³, for drag and lift on the surface; 0 is vacuum.
    pub air_density: f64,
    /// In 1/s: the cloth's velocity relative to the wind decays as exp(−drag·t).
    pub drag: f64,
    /// Picks the gusts, and the slight kick that breaks exact symmetry.
    pub seed: u64,
}

impl Default for World {
    fn default() -> Self {
        Self {
            gravity: DVec3::new(0.0, -9.81, 0.0),
            wind: DVec3::ZERO,
            gusts: Gusts::default(),
            air_density: 1.204,
            drag: 0.0,
            seed: 0,
        }
    }
}

/// A seeded variation of the wind, which travels with it. Each cloth feels it where its middle starts.
#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "a table such as { strength = 0.3, period = 2 }")]
#[non_exhaustive]
pub struct Gusts {
    /// The root mean square of the variation over the wind's speed; 0 is a steady wind.
    pub strength: f64,
    /// The period of the slowest gusts, in s. Faster, weaker ones ride on them.
    pub period: f64,
}

impl Gusts {
    /// How many times its mean speed the wind is taken to reach.
    pub(crate) fn peak_factor(&self) -> f64 {
        1.0 + 2.0 * self.strength
    }
}

impl Default for Gusts {
    fn default() -> Self {
        Self { strength: 0.0, period: 3.0 }
    }
}

/// How time is stepped.
#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct Solver {
    /// The rule for one substep.
    pub integrator: Integrator,
    /// Frames per simulated second.
    pub fps: f64,
    /// Substeps per frame. `None` (`"auto"` in TOML) takes the count from the stability bound.
    #[serde(deserialize_with = "auto_or_count", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(schema_with = "super::schema::auto_or_count"))]
    pub substeps: Option<u32>,
    /// The budget for automatic substeps. Cloth that needs more is softened, with a warning.
    pub max_substeps: u32,
    /// Accept a count of substeps below the stable one. Explicit Euler and the midpoint rule then
    /// take as few automatic substeps as semi-implicit Euler, and implicit steps soften nothing.
    pub allow_unstable: bool,
    /// For [`Integrator::Adaptive`]: the largest estimated error of any vertex in one step, in m.
    pub tolerance: f64,
    /// For the implicit integrators: the root mean square of the acceleration that a solve may
    /// leave unbalanced, in m/s².
    pub residual: f64,
    /// The budget of one implicit solve, or the adaptive integrator's attempts in one substep.
    /// `None` (`"auto"` in TOML) takes it from the stiffness.
    #[serde(deserialize_with = "auto_or_count", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(schema_with = "super::schema::auto_or_count"))]
    pub max_iterations: Option<u32>,
    /// How often in a frame contacts are found, which is at most once a substep.
    /// `None` (`"auto"` in TOML) takes it from the cloths' cells.
    #[serde(deserialize_with = "auto_or_count", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(schema_with = "super::schema::auto_or_count"))]
    pub collision_rounds: Option<u32>,
    /// On the GPU: the room for pairs of features that are near each other, for each particle.
    /// `None` (`"auto"` in TOML) takes it from the thickness.
    #[serde(deserialize_with = "auto_or_count", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(schema_with = "super::schema::auto_or_count"))]
    pub max_pairs: Option<u32>,
    /// Off the GPU: whether cloths that are too far apart to meet are stepped apart, each with its own substeps.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub islands: bool,
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            integrator: Integrator::default(),
            fps: 60.0,
            substeps: None,
            max_substeps: 2000,
            allow_unstable: false,
            tolerance: 1e-5,
            residual: 0.5,
            max_iterations: None,
            collision_rounds: None,
            max_pairs: None,
            islands: true,
        }
    }
}

fn auto_or_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    if value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("auto")) {
        return Ok(None);
    }
    let count = value.as_integer().and_then(|count| count.try_into().ok());
    let problem = || format!("{value} is not a count; use \"auto\" or a whole number from 1");
    count.map(Some).ok_or_else(|| D::Error::custom(problem()))
}

/// The rule that advances positions and velocities by one substep.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Integrator {
    /// Velocity first, then position with the new velocity. First order.
    #[default]
    SemiImplicitEuler,
    /// Drift, kick, drift. Second order, and exact under constant acceleration.
    Verlet,
    /// Position and velocity both from the old state. First order, and it always gains energy.
    ExplicitEuler,
    /// Two samples of the forces a step. Second order, and it slowly gains energy.
    Midpoint,
    /// The classical Runge-Kutta method: four samples, fourth order.
    Rk4,
    /// RK4 with steps that keep its difference from the midpoint rule under [`Solver::tolerance`].
    Adaptive,
    /// Forces from the end of the step. First order, stable at any step, and it loses energy.
    ImplicitEuler,
    /// The implicit two-step backward difference. Second order, and it loses far less.
    Bdf2,
}

impl Integrator {
    pub(crate) fn is_implicit(self) -> bool {
        matches!(self, Self::ImplicitEuler | Self::Bdf2)
    }

    /// Whether a substep repeats something until a tolerance is met.
    pub(crate) fn iterates(self) -> bool {
        self == Self::Adaptive || self.is_implicit()
    }
}

super::named!(Integrator, "integrator", {
    SemiImplicitEuler = "semi-implicit-euler",
    Verlet = "verlet",
    ExplicitEuler = "explicit-euler",
    Midpoint = "midpoint",
    Rk4 = "rk4",
    Adaptive = "adaptive",
    ImplicitEuler = "implicit-euler",
    Bdf2 = "bdf2",
});

/// A point of view.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table with `position` and `target`")]
#[non_exhaustive]
pub struct Camera {
    /// Where the eye is, in m.
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub position: DVec3,
    /// The point in the middle of the picture, in m.
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub target: DVec3,
    /// What is up in the picture, for a camera that rolls. The default is Y.
    #[cfg_attr(test, schemars(with = "Option<[f64; 3]>"))]
    pub up: Option<DVec3>,
    /// Across the shorter side of the picture, in degrees.
    #[serde(default = "default_field_of_view", skip_serializing_if = "is_default_field_of_view")]
    pub field_of_view: f64,
}

pub(crate) fn default_field_of_view() -> f64 {
    35.5
}

fn is_default_field_of_view(degrees: &f64) -> bool {
    *degrees == default_field_of_view()
}

impl Camera {
    /// A camera at `position` that looks at `target`.
    pub fn new(position: impl Into<DVec3>, target: impl Into<DVec3>) -> Self {
        Self { position: position.into(), target: target.into(), up: None, field_of_view: default_field_of_view() }
    }
}
