//! Reads triangle meshes from OBJ, PLY, STL and glTF files, and repairs them for simulation.

mod checks;
mod dress;
mod figure;
mod file;
mod gltf;
mod obj;
mod pattern;
mod pc2;
mod ply;
mod polygons;
mod repair;
mod rig;
mod stl;
#[cfg(test)]
mod tests;
mod text;

use std::collections::HashMap;

use glam::{DVec2, DVec3, Vec2, Vec4};

pub use dress::dress;
pub use figure::figure;
pub use file::{has_known_extension, read, read_given, read_whole};
pub use pattern::{SeamNames, read_pattern};
pub use pc2::read_point_cache;
pub use repair::{Repaired, repair, repair_skin, repair_unwelded};
pub use rig::{Influence, PointCache, Rig, hermite};

/// Triangles as a file holds them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// The file's vertices, in its order and units.
    pub positions: Vec<DVec3>,
    /// Indices into `positions`.
    pub triangles: Vec<[u32; 3]>,
    /// One for each triangle, or none at all. The origin is at the bottom left.
    pub corner_uvs: Vec<[Vec2; 3]>,
    /// Red, green, blue and alpha from 0 to 1. One for each vertex, or none at all.
    pub colors: Vec<Vec4>,
    /// Lines that belong to no face, as Blender keeps seams.
    pub loose_edges: Vec<[u32; 2]>,
    /// Whether the file had more, whose ends are no vertices.
    pub has_broken_lines: bool,
    pub parts: Parts,
}

/// The panels, the materials or the groups of a mesh.
#[derive(Clone, Debug, Default, serde::Deserialize, PartialEq, serde::Serialize)]
pub struct Parts {
    pub names: Vec<String>,
    /// An index into the names for each triangle, or none at all.
    pub of_faces: Vec<u32>,
}

/// For faces that a file leaves out of its parts.
const UNNAMED_PART: &str = "default";

impl Parts {
    /// From runs of faces, each given by its first face and its name. There are none unless a face has a name.
    fn from_runs(runs: &[(usize, String)], faces: usize) -> Self {
        let (mut parts, mut known) = (Self::default(), HashMap::new());
        let names = [""].into_iter().chain(runs.iter().map(|(_, name)| name.as_str()));
        for (name, end) in names.zip(runs.iter().map(|&(first, _)| first).chain([faces])) {
            let name = if name.is_empty() { UNNAMED_PART } else { name };
            if end > parts.of_faces.len() {
                let index = *known.entry(name).or_insert_with(|| {
                    parts.names.push(name.to_owned());
                    parts.names.len() as u32 - 1
                });
                parts.of_faces.resize(end, index);
            }
        }
        if parts.names == [UNNAMED_PART] { Self::default() } else { parts }
    }
}

/// Exporters write NaN for faces that were never unwrapped, which is no reason to refuse the shape.
fn finite_uv(u: f64, v: f64) -> Vec2 {
    Some(DVec2::new(u, v).as_vec2()).filter(|uv| uv.is_finite()).unwrap_or_default()
}
