//! What the user describes: cloths, colliders, the world and the solver, in code or in TOML.
//!
//! Units are SI, Y is up, and angles are in degrees. A scene is plain data and may hold any
//! value; it is checked when a [`Model`](crate::Model) or a simulation is built from it.

mod builtin;
mod cloth;
mod collider;
mod key;
mod material;
mod mesh;
mod names;
mod overrides;
mod pin;
mod read;
mod settings;
mod source;
mod validate;

pub use builtin::BuiltIn;
pub use cloth::{Cloth, Grid, Pattern, Pleats, Springs};
pub use collider::{Collider, Shape};
pub use key::Key;
pub use material::{Fabric, Material};
pub use mesh::{Mesh, Unit, Up};
pub use pin::{Edge, Pin};
pub use settings::{Camera, Gusts, Integrator, Solver, World};

pub(crate) use mesh::{Disc, MeshSource};
pub(crate) use names::{by_name, named, unknown};
pub(crate) use pin::Selector;
pub(crate) use read::read_text;

use glam::{DQuat, DVec3};
use serde::Deserialize;

/// Everything needed to start a simulation.
///
/// ```
/// use muslin::scene::{Cloth, Collider, Fabric, Scene};
///
/// let mut scene = Scene::default();
/// scene.cloths.push(Cloth::grid([32, 32], [1.0, 1.0]).at([0.0, 0.35, 0.0]).made_of(Fabric::Silk));
/// scene.colliders.push(Collider::sphere(0.25));
/// assert_eq!(muslin::Model::new(&scene)?.particles(), 1024);
/// # Ok::<(), muslin::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct Scene {
    /// How long a run lasts unless told otherwise, in s.
    pub duration: f64,
    /// Gravity and air.
    pub world: World,
    /// How time is stepped.
    pub solver: Solver,
    /// The cloths. Vertices are numbered through them in this order.
    #[serde(rename = "cloth")]
    pub cloths: Vec<Cloth>,
    /// The solid shapes that cloth meets.
    #[serde(rename = "collider")]
    pub colliders: Vec<Collider>,
    /// The view for pictures. Without one, the scene is framed automatically.
    pub camera: Option<Camera>,
    version: u32,
    #[serde(skip)]
    source: source::Source,
}

/// The newest scene format that this build reads.
const FORMAT_VERSION: u32 = 1;

impl Default for Scene {
    fn default() -> Self {
        Self {
            duration: 5.0,
            world: World::default(),
            solver: Solver::default(),
            cloths: Vec::new(),
            colliders: Vec::new(),
            camera: None,
            version: FORMAT_VERSION,
            source: source::Source::default(),
        }
    }
}

/// The turn about the world's X, then Y, then Z axis.
pub(crate) fn orientation(degrees: DVec3) -> DQuat {
    let radians = degrees.map(f64::to_radians);
    DQuat::from_euler(glam::EulerRot::XYZEx, radians.x, radians.y, radians.z)
}
