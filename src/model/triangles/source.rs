//! Gets a scene's mesh into metres with Y up, once.

use std::sync::{Arc, Mutex, PoisonError};

use glam::DVec3;

use super::{Triangles, disc};
use crate::limits::MAX_COORDINATE;
use crate::mesh;
use crate::model::Solid;
use crate::scene::{Mesh, MeshSource, Scene, Up};

/// In m. Smaller meshes are lost in the rounding of the squared length's guard.
const MIN_SIZE: f64 = 1e-4;
/// In m. A larger mesh is probably in another unit.
const LARGEST_LIKELY_SIZE: f64 = 20.0;

/// The last conversion, and its result.
type Slot<T> = Arc<Mutex<Option<((f64, Up), Arc<T>)>>>;

/// Shared by the clones of a [`Mesh`].
#[derive(Clone, Default)]
pub struct MeshCache {
    cloth: Slot<Triangles>,
    collider: Slot<Solid>,
}

/// Meshes are equal when they describe the same thing, read or not.
impl PartialEq for MeshCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for MeshCache {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("..")
    }
}

pub fn load(scene: &Scene, description: &Mesh) -> Result<Arc<Triangles>, String> {
    load_as(scene, description, &description.cache.cloth, Triangles::new)
}

pub fn load_solid(scene: &Scene, description: &Mesh) -> Result<Arc<Solid>, String> {
    load_as(scene, description, &description.cache.collider, Solid::new)
}

fn load_as<T>(
    scene: &Scene,
    description: &Mesh,
    slot: &Slot<T>,
    build: fn(mesh::Repaired) -> T,
) -> Result<Arc<T>, String> {
    let (scale, up) = (description.unit.metres() * description.scale, description.up);
    let mut cache = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, built)) = cache.as_ref().filter(|(conversion, _)| *conversion == (scale, up)) {
        return Ok(built.clone());
    }
    let mut repaired = match &description.source {
        MeshSource::File { path, object } => {
            let path = scene.resolve(path);
            mesh::read(&path, object.as_deref())
                .and_then(mesh::repair)
                .map_err(|problem| format!("{}: {problem}", path.display()))?
        }
        MeshSource::Disc(disc) => mesh::repair(disc::mesh(*disc))?,
        MeshSource::Given { positions, triangles, uvs } => {
            if !uvs.is_empty() && uvs.len() != positions.len() {
                return Err(format!(
                    "it has {} UVs for {} vertices; give one for each, or none",
                    uvs.len(),
                    positions.len()
                ));
            }
            let corners =
                |triangle: &[u32; 3]| triangle.map(|vertex| uvs.get(vertex as usize).copied().unwrap_or_default());
            mesh::repair(mesh::Mesh {
                positions: positions.iter().map(|position| position.as_dvec3()).collect(),
                triangles: triangles.to_vec(),
                corner_uvs: triangles.iter().filter(|_| !uvs.is_empty()).map(corners).collect(),
            })?
        }
    };
    for position in &mut repaired.mesh.positions {
        *position = scale * if up == Up::Z { DVec3::new(position.x, position.z, -position.y) } else { *position };
    }
    check_size(&repaired.mesh)?;
    Ok(cache.insert(((scale, up), Arc::new(build(repaired)))).1.clone())
}

fn check_size(mesh: &mesh::Mesh) -> Result<(), String> {
    let reach = mesh.positions.iter().map(|position| position.abs().max_element()).fold(0.0, f64::max);
    let used = || mesh.triangles.as_flattened().iter().map(|&vertex| mesh.positions[vertex as usize]);
    let size = (used().fold(DVec3::NEG_INFINITY, DVec3::max) - used().fold(DVec3::INFINITY, DVec3::min)).max_element();
    if size >= MIN_SIZE && reach <= MAX_COORDINATE {
        return Ok(());
    }
    Err(format!(
        "it is {size:.3e} m across and reaches {reach:.3e} m from its origin; \
         set `unit` or `scale` so that both lie from {MIN_SIZE:e} to {MAX_COORDINATE:e} m"
    ))
}

/// For a mesh that is `across` (m) wide.
pub fn size_warning(name: &str, across: f64) -> Option<String> {
    let remedy = "if it is not in metres, set its `unit` (cm, mm or in) or `scale`, and check `up`";
    (across > LARGEST_LIKELY_SIZE).then(|| format!("{name}: its mesh is {across:.0} m across; {remedy}"))
}
