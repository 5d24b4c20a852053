//! The tables that vary a cloth from place to place: `[[cloth.map]]` and `[[cloth.part]]`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::Material;
use super::write::is_default;

/// A value for each vertex, which scales one of the cloth's quantities there.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "MapTable", into = "MapTable")]
#[non_exhaustive]
pub struct Map {
    /// What it scales.
    pub scales: Quantity,
    /// The factors for a value of 0 and of 1. Other values lie on the line through both.
    pub range: [f64; 2],
    pub(crate) source: MapSource,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum MapSource {
    Values(Arc<[f64]>),
    File(PathBuf),
    Color(Channel),
}

/// What a [`Map`] scales.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Quantity {
    /// The material's stretch, and its shear with it.
    Stretch,
    /// The material's bending.
    Bending,
    /// The material's density.
    Mass,
    /// That of the cloth's pins.
    MaxDistance,
    /// That of the cloth and of its parts.
    Shrinkage,
}

super::named!(Quantity, "quantity", {
    Stretch = "stretch", Bending = "bending", Mass = "mass", MaxDistance = "max_distance", Shrinkage = "shrinkage",
});

/// A channel of a mesh's vertex colours.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Channel {
    /// The first.
    Red,
    /// The second.
    Green,
    /// The third.
    Blue,
    /// The fourth, which is 1 if the file has none.
    Alpha,
}

super::named!(Channel, "channel", { Red = "red", Green = "green", Blue = "blue", Alpha = "alpha" });

const UNIT_RANGE: [f64; 2] = [0.0, 1.0];

impl Map {
    /// From one value for each vertex of the cloth.
    pub fn values(scales: Quantity, values: impl Into<Arc<[f64]>>) -> Self {
        Self { scales, range: UNIT_RANGE, source: MapSource::Values(values.into()) }
    }

    /// From the vertex colours of the cloth's mesh.
    pub fn color(scales: Quantity, channel: Channel) -> Self {
        Self { scales, range: UNIT_RANGE, source: MapSource::Color(channel) }
    }
}

#[derive(Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[cloth.map]] table")]
struct MapTable {
    /// What it scales.
    scales: Quantity,
    /// One for each vertex.
    values: Option<Arc<[f64]>>,
    /// The same from a file, separated by white space or commas.
    file: Option<PathBuf>,
    /// The same from a channel of the mesh's vertex colours.
    color: Option<Channel>,
    /// The factors for a value of 0 and of 1. The default is [0, 1].
    range: Option<[f64; 2]>,
}

impl TryFrom<MapTable> for Map {
    type Error = &'static str;

    fn try_from(MapTable { scales, values, file, color, range }: MapTable) -> Result<Self, Self::Error> {
        let source = match (values, file, color) {
            (Some(values), None, None) => MapSource::Values(values),
            (None, Some(path), None) => MapSource::File(path),
            (None, None, Some(channel)) => MapSource::Color(channel),
            _ => return Err("give each map exactly one of `values`, `file` and `color`"),
        };
        Ok(Self { scales, range: range.unwrap_or(UNIT_RANGE), source })
    }
}

impl From<Map> for MapTable {
    fn from(Map { scales, range, source }: Map) -> Self {
        let table =
            Self { scales, values: None, file: None, color: None, range: (range != UNIT_RANGE).then_some(range) };
        match source {
            MapSource::Values(values) => Self { values: Some(values), ..table },
            MapSource::File(path) => Self { file: Some(path), ..table },
            MapSource::Color(channel) => Self { color: Some(channel), ..table },
        }
    }
}

/// A panel of a sewing pattern, or a material or a group of a mesh, that differs from the rest of its cloth.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[cloth.part]] table")]
#[non_exhaustive]
pub struct Part {
    /// As the file has it.
    pub name: String,
    /// Gives it its density, and its mean stretch and bending. All else stays the cloth's.
    pub material: Option<Material>,
    /// In place of the cloth's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shrinkage: Option<f64>,
}

impl Part {
    /// The part of that `name`, as yet like the rest.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), material: None, shrinkage: None }
    }
}
