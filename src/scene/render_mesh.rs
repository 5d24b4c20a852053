//! The `render_mesh` table of a cloth.

use serde::Deserialize;

use super::Mesh;
use super::mesh::Cache;
use super::write::is_default;

/// A finer or thicker mesh that follows the simulated one. It is drawn and exported in its place.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "a table such as { subdivisions = 1, thickness = 0.002 }")]
#[non_exhaustive]
pub struct RenderMesh {
    /// Modelled around the cloth, in its axes. Without one, it is made from the cloth's own triangles.
    pub mesh: Option<Mesh>,
    /// How often each of those is split in four.
    #[serde(skip_serializing_if = "is_default")]
    pub subdivisions: u32,
    /// Gives those two sides and a rim, so far apart, in m.
    #[serde(skip_serializing_if = "is_default")]
    pub thickness: f64,
    #[serde(skip)]
    pub(crate) cache: Cache,
}
