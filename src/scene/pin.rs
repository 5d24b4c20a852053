//! The `[[cloth.pin]]` table.

use std::path::PathBuf;

use glam::DVec3;
use serde::Deserialize;

use super::write::is_default;

/// Selects vertices to hold: still, or where they are on a collider.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "PinTable", into = "PinTable")]
#[non_exhaustive]
pub struct Pin {
    /// The name of the collider that they move with.
    pub attach: Option<String>,
    /// The name of the joint of its skin that they move with.
    pub joint: Option<String>,
    /// They are let go when the first frame starts that is not before this time, in s.
    pub release: Option<f64>,
    /// They are held from when the first frame starts that is not before this time, in s.
    pub start: f64,
    /// Whether each follows the nearest point of the collider's skin, in place of one joint.
    pub skin: bool,
    /// How far each may move from its place, in m.
    pub max_distance: f64,
    /// How far each may move from its place towards the skin, in m.
    pub backstop: Option<f64>,
    /// From 0 to 1. Under 1 they are held by springs, which at 0.5 let a lone vertex sag by 11 mm.
    pub weight: f64,
    pub(crate) selector: Selector,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Selector {
    Vertices(Vec<u32>),
    VerticesFile(PathBuf),
    Edge(Edge),
    Box(Bounds),
}

impl Pin {
    fn of(selector: Selector) -> Self {
        Self {
            attach: None,
            joint: None,
            release: None,
            start: 0.0,
            skin: false,
            max_distance: 0.0,
            backstop: None,
            weight: 1.0,
            selector,
        }
    }

    /// These vertices, counted from 0 within the cloth.
    pub fn vertices(vertices: impl IntoIterator<Item = u32>) -> Self {
        Self::of(Selector::Vertices(vertices.into_iter().collect()))
    }

    /// One whole edge of a grid.
    pub fn edge(edge: Edge) -> Self {
        Self::of(Selector::Edge(edge))
    }

    /// Every vertex that starts inside a box, given by its corners in world coordinates (m).
    pub fn within(min: impl Into<DVec3>, max: impl Into<DVec3>) -> Self {
        let (min, max) = (min.into(), max.into());
        Self::of(Selector::Box(Bounds { min, max }))
    }

    /// Makes them move with the collider of that name.
    pub fn attached_to(mut self, collider: impl Into<String>) -> Self {
        self.attach = Some(collider.into());
        self
    }

    /// Makes them move with a joint of the collider that they are attached to.
    pub fn on_joint(mut self, joint: impl Into<String>) -> Self {
        self.joint = Some(joint.into());
        self
    }

    /// Makes each follow the nearest point of the skin that they are attached to, within `max_distance` (m).
    pub fn on_skin(mut self, max_distance: f64) -> Self {
        (self.skin, self.max_distance) = (true, max_distance);
        self
    }

    /// Whether the scene gives their places, which are otherwise where they are as it takes hold.
    pub(crate) fn has_places(&self) -> bool {
        self.skin || self.max_distance > 0.0 || self.weight < 1.0
    }

    /// Takes hold of them only at `time` (s).
    pub fn starting_at(mut self, time: f64) -> Self {
        self.start = time;
        self
    }

    /// Lets them go at `time` (s).
    pub fn released_at(mut self, time: f64) -> Self {
        self.release = Some(time);
        self
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table with `min` and `max`")]
pub(crate) struct Bounds {
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub min: DVec3,
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub max: DVec3,
}

#[derive(Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[cloth.pin]] table")]
struct PinTable {
    /// These, counted from 0 within the cloth.
    vertices: Option<Vec<u32>>,
    /// The same from a file, separated by white space or commas.
    vertices_file: Option<PathBuf>,
    /// A side of a grid, before rotation.
    edge: Option<Edge>,
    /// All that start inside, in world coordinates (m).
    r#box: Option<Bounds>,
    /// The name of the collider that they move with.
    attach: Option<String>,
    /// The joint of its skin that they move with.
    joint: Option<String>,
    /// When they are let go, in s.
    release: Option<f64>,
    /// When it takes hold, in s.
    #[serde(default, skip_serializing_if = "is_default")]
    start: f64,
    /// Follow the nearest point of the collider's skin, in place of one joint.
    #[serde(default, skip_serializing_if = "is_default")]
    skin: bool,
    /// How far each may move from its place, in m.
    #[serde(default, skip_serializing_if = "is_default")]
    max_distance: f64,
    /// How far each may move from its place towards the skin, in m.
    backstop: Option<f64>,
    /// From 0 to 1, the default. Under 1 they are held by springs.
    weight: Option<f64>,
}

impl TryFrom<PinTable> for Pin {
    type Error = &'static str;

    fn try_from(table: PinTable) -> Result<Self, Self::Error> {
        let selectors = [
            table.vertices.map(Selector::Vertices),
            table.vertices_file.map(Selector::VerticesFile),
            table.edge.map(Selector::Edge),
            table.r#box.map(Selector::Box),
        ];
        let mut given = selectors.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(selector), None) => {
                let PinTable { attach, joint, release, start, skin, max_distance, backstop, weight, .. } = table;
                Ok(Self {
                    attach,
                    joint,
                    release,
                    start,
                    skin,
                    max_distance,
                    backstop,
                    weight: weight.unwrap_or(1.0),
                    selector,
                })
            }
            _ => Err("give each pin exactly one of `vertices`, `vertices_file`, `edge` and `box`"),
        }
    }
}

impl From<Pin> for PinTable {
    fn from(Pin { attach, joint, release, start, skin, max_distance, backstop, weight, selector }: Pin) -> Self {
        let weight = (weight != 1.0).then_some(weight);
        let table = Self {
            vertices: None,
            vertices_file: None,
            edge: None,
            r#box: None,
            attach,
            joint,
            release,
            start,
            skin,
            max_distance,
            backstop,
            weight,
        };
        match selector {
            Selector::Vertices(vertices) => Self { vertices: Some(vertices), ..table },
            Selector::VerticesFile(path) => Self { vertices_file: Some(path), ..table },
            Selector::Edge(edge) => Self { edge: Some(edge), ..table },
            Selector::Box(bounds) => Self { r#box: Some(bounds), ..table },
        }
    }
}

/// A side of a grid, named before the grid is rotated.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Edge {
    /// The first column.
    MinusX,
    /// The last column.
    PlusX,
    /// The first row.
    MinusZ,
    /// The last row.
    PlusZ,
}

super::named!(Edge, "edge", { MinusX = "-x", PlusX = "+x", MinusZ = "-z", PlusZ = "+z" });
