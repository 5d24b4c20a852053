//! What the user describes: cloths, colliders, the world and the solver, in code or in TOML.
//!
//! Units are SI, Y is up, and angles are in degrees. A scene is plain data and may hold any
//! value; it is checked when a [`Model`](crate::Model) or a simulation is built from it.

mod builtin;
mod cloth;
mod collider;
mod collider_table;
mod gripper;
mod groups;
mod map;
mod material;
mod mesh;
mod names;
mod pin;
mod read;
mod render_mesh;
#[cfg(test)]
mod schema;
mod settings;
mod sewing_pattern;
mod source;
mod validate;
mod worlds;
mod write;

use glam::{DQuat, DVec3};
use serde::Deserialize;

pub use builtin::BuiltIn;
pub use cloth::{Cloth, Grid, Pattern, Pleats, Springs};
pub(crate) use cloth::{Fit, Fitting};
pub use collider::{Collider, Key, Shape};
pub use gripper::Gripper;
pub use groups::Groups;
pub(crate) use map::MapSource;
pub use map::{Channel, Map, Part, Quantity};
pub use material::{Fabric, Material};
pub(crate) use mesh::{Disc, MeshSource};
pub use mesh::{Mesh, Unit, Up};
pub(crate) use names::{by_name, named, unknown};
pub(crate) use pin::Selector;
pub use pin::{Edge, Pin};
pub(crate) use read::read_text;
pub use render_mesh::RenderMesh;
pub(crate) use settings::default_field_of_view;
pub use settings::{Camera, Gusts, Integrator, Solver, World};
pub(crate) use sewing_pattern::PatternSource;
pub use sewing_pattern::SewingPattern;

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
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    #[serde(rename = "cloth", skip_serializing_if = "Vec::is_empty")]
    pub cloths: Vec<Cloth>,
    /// The solid shapes that cloth meets.
    #[serde(rename = "collider", skip_serializing_if = "Vec::is_empty")]
    pub colliders: Vec<Collider>,
    /// The view for pictures. Without one, the scene is framed automatically.
    pub camera: Option<Camera>,
    /// Of the format. A later one is refused.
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

impl Scene {
    /// A JSON Schema of scene files, with which editors complete and check them.
    pub const JSON_SCHEMA: &str = include_str!("../../docs/scene.schema.json");

    /// With only some of its cloths and colliders.
    pub(crate) fn subset(&self, cloths: &[usize], colliders: &[usize]) -> Self {
        Self {
            world: self.world.clone(),
            solver: self.solver.clone(),
            cloths: cloths.iter().map(|&index| self.cloths[index].clone()).collect(),
            colliders: colliders.iter().map(|&index| self.colliders[index].clone()).collect(),
            ..Self::default()
        }
    }

    /// Whether [`open`](Self::open) takes a file of this name for a mesh.
    pub(crate) fn is_mesh_file(path: &std::path::Path) -> bool {
        crate::formats::has_known_extension(path)
    }

    /// Whether it has anything that forces move: a cloth or a rigid body.
    #[cfg(feature = "cli")]
    pub(crate) fn is_dynamic(&self) -> bool {
        !self.cloths.is_empty() || self.colliders.iter().any(|collider| collider.mass.is_some())
    }

    /// The one collider of that `name`.
    pub(crate) fn collider_named(&self, name: &str) -> Result<usize, String> {
        let mut namesakes =
            (0..self.colliders.len()).filter(|&index| self.colliders[index].name.as_deref() == Some(name));
        let known = || self.colliders.iter().filter_map(|collider| collider.name.as_deref());
        match (namesakes.next(), namesakes.next()) {
            (Some(index), None) => Ok(index),
            (Some(_), Some(_)) => Err(format!("several colliders are named `{name}`; rename all but one")),
            _ if known().next().is_none() => Err(format!("no collider has a name; give one name = \"{name}\"")),
            _ => Err(unknown("collider", name, &known().collect::<Vec<_>>())),
        }
    }

    /// For each collider, where `other` has it: recognised by its name, or else by its place.
    pub(crate) fn collider_places_in(&self, other: &Self) -> Vec<Option<usize>> {
        let place = |(index, collider): (usize, &Collider)| {
            let is_namesake = |other: &Collider| other.name == collider.name;
            let by_name = || other.colliders.iter().position(is_namesake).filter(|_| collider.name.is_some());
            other.colliders.get(index).is_some_and(is_namesake).then_some(index).or_else(by_name)
        };
        self.colliders.iter().enumerate().map(place).collect()
    }
}

/// The turn of a scene's `rotation`: about the world's X, then Y, then Z axis.
pub fn orientation(degrees: DVec3) -> DQuat {
    let radians = degrees.map(f64::to_radians);
    DQuat::from_euler(glam::EulerRot::XYZEx, radians.x, radians.y, radians.z)
}
