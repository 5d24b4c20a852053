//! Joins the primitives of one glTF mesh, in its own coordinates and with its morph targets applied.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use glam::{DVec3, Vec2, Vec3, Vec4};

use super::buffers::Buffers;
use super::document::{Primitive, Shape};
use super::skin;
use crate::formats::checks::{check_count, check_triangle_count, check_vertex_count, no_such_vertex};
use crate::formats::rig::Influence;
use crate::formats::{Mesh, finite_uv};
use crate::limits::MAX_MESH_VERTICES;

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;
/// A vertex counts once for each morph target that has a weight.
const MAX_MORPHED_VERTICES: u32 = 10 * MAX_MESH_VERTICES;

#[derive(Default)]
pub(super) struct Surface {
    pub mesh: Mesh,
    /// For each vertex, if joints move it.
    pub influences: Vec<Option<Influence>>,
    /// The first triangle of each primitive, and its material.
    pub materials: Vec<(usize, Option<usize>)>,
    /// The morph targets that are animated: the number of each, its first vertex and its offsets.
    pub targets: Vec<(usize, usize, Arc<[Vec3]>)>,
}

/// The accessors that make a primitive's vertices.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Sources {
    positions: usize,
    uvs: Option<usize>,
    colors: Option<usize>,
    /// Of the morph targets that have a weight or may get one, each after its number.
    targets: Vec<(usize, usize)>,
    /// Of joints and their weights.
    skinning: Vec<(usize, usize)>,
}

/// The vertices of a primitive.
struct Vertices {
    /// Where they begin in the joined mesh.
    first: u32,
    count: usize,
    uvs: Vec<Vec2>,
}

/// `weights` are those of the morph targets, with whether they are animated, and `joints` counts those of the node's skin, if it has one.
/// `morphed` adds up the vertices of all targets.
pub(super) fn read(
    shape: &Shape,
    weights: (&[f64], bool),
    joints: Option<usize>,
    morphed: &mut u64,
    buffers: &mut Buffers,
) -> Result<Surface, String> {
    let mut surface = Surface::default();
    // Primitives that differ only in material often share their vertices.
    let mut shared = BTreeMap::new();
    for primitive in &shape.primitives {
        let mode = primitive.mode.unwrap_or(TRIANGLES);
        let (TRIANGLES | STRIP | FAN, Some(sources)) = (mode, Sources::of(primitive, weights, joints.is_some())) else {
            continue;
        };
        let vertices = match shared.entry(sources) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let positions = entry.key().morphed_positions(weights, morphed, buffers, &mut surface)?;
                let vertices = surface.add_vertices(positions, entry.key(), joints.unwrap_or(0), buffers)?;
                entry.insert(vertices)
            }
        };
        let (mesh, triangles) = (&mut surface.mesh, assemble(&indices(primitive, vertices.count, buffers)?, mode)?);
        check_triangle_count((mesh.triangles.len() + triangles.len()) as u64)?;
        surface.materials.push((mesh.triangles.len(), primitive.material));
        if !vertices.uvs.is_empty() {
            mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
            mesh.corner_uvs.extend(triangles.iter().map(|corners| corners.map(|vertex| vertices.uvs[vertex as usize])));
        }
        mesh.triangles.extend(triangles.iter().map(|corners| corners.map(|vertex| vertices.first + vertex)));
    }
    Ok(surface)
}

/// A file need not list the weights that are zero.
pub(super) fn weight(weights: &[f64], target: usize) -> f64 {
    weights.get(target).copied().unwrap_or(0.0)
}

impl Sources {
    fn of(primitive: &Primitive, (weights, is_animated): (&[f64], bool), has_skin: bool) -> Option<Self> {
        let own = &primitive.attributes;
        let weighted =
            primitive.targets.iter().enumerate().filter(|&(number, _)| is_animated || weight(weights, number) != 0.0);
        let sets = [own.joints.zip(own.weights), own.more_joints.zip(own.more_weights)];
        Some(Self {
            positions: own.positions?,
            uvs: own.uvs,
            colors: own.colors,
            targets: weighted.filter_map(|(number, target)| Some((number, target.positions?))).collect(),
            skinning: sets.into_iter().flatten().filter(|_| has_skin).collect(),
        })
    }

    fn morphed_positions(
        &self,
        (weights, is_animated): (&[f64], bool),
        morphed: &mut u64,
        buffers: &mut Buffers,
        surface: &mut Surface,
    ) -> Result<Vec<DVec3>, String> {
        let mut positions: Vec<_> = buffers.accessor(self.positions)?.into_iter().map(DVec3::from_array).collect();
        let count = positions.len();
        *morphed += count as u64 * self.targets.len() as u64;
        check_count(*morphed, MAX_MORPHED_VERTICES, "vertices in morph targets")?;
        for &(number, accessor) in &self.targets {
            let offsets = buffers.accessor(accessor)?;
            if offsets.len() != count {
                let own = offsets.len();
                return Err(format!("morph target {number} has {own} vertices, not {count}; export the file again"));
            }
            let offsets = offsets.into_iter().map(DVec3::from_array);
            positions
                .iter_mut()
                .zip(offsets.clone())
                .for_each(|(position, offset)| *position += weight(weights, number) * offset);
            if is_animated {
                surface.targets.push((
                    number,
                    surface.mesh.positions.len(),
                    offsets.map(|offset| offset.as_vec3()).collect(),
                ));
            }
        }
        Ok(positions)
    }
}

impl Surface {
    fn add_vertices(
        &mut self,
        positions: Vec<DVec3>,
        sources: &Sources,
        joints: usize,
        buffers: &mut Buffers,
    ) -> Result<Vertices, String> {
        let (first, count) = (self.mesh.positions.len(), positions.len());
        check_vertex_count((first + count) as u64)?;
        self.mesh.positions.extend(positions);
        if !sources.skinning.is_empty() {
            for (vertex, influence) in (first..).zip(skin::influences(&sources.skinning, count, buffers)?) {
                let checked = influence.checked(joints).map_err(|problem| format!("vertex {vertex}: {problem}"));
                self.influences.push(Some(checked?));
            }
        }
        self.influences.resize(first + count, None);
        if let Some(accessor) = sources.colors {
            self.mesh.colors.resize(first, Vec4::ONE);
            self.mesh.colors.extend(buffers.colors(accessor)?.into_iter().take(count));
        }
        let uvs = sources.uvs.map(|accessor| buffers.accessor::<2>(accessor)).transpose()?;
        if let Some(uvs) = uvs.as_ref().filter(|uvs| uvs.len() != count) {
            return Err(format!("there are {} UVs for {count} vertices; export the file again", uvs.len()));
        }
        // glTF's origin is at the top left.
        let uvs = uvs.into_iter().flatten().map(|[u, v]| finite_uv(u, 1.0 - v)).collect();
        Ok(Vertices { first: first as u32, count, uvs })
    }
}

fn indices(primitive: &Primitive, vertex_count: usize, buffers: &mut Buffers) -> Result<Vec<u32>, String> {
    let Some(accessor) = primitive.indices else { return Ok((0..vertex_count as u32).collect()) };
    let checked = |[index]: [f64; 1]| {
        if !(0.0..vertex_count as f64).contains(&index) {
            return Err(format!("accessor {accessor}: {}", no_such_vertex(index, vertex_count, 0)));
        }
        Ok(index as u32)
    };
    buffers.accessor(accessor)?.into_iter().map(checked).collect()
}

fn assemble(indices: &[u32], mode: u32) -> Result<Vec<[u32; 3]>, String> {
    let runs = indices.windows(3);
    match (mode, indices.as_chunks()) {
        (STRIP, _) => Ok(runs.enumerate().map(|(at, run)| [run[0], run[1 + at % 2], run[2 - at % 2]]).collect()),
        (FAN, _) => Ok(runs.map(|run| [run[1], run[2], indices[0]]).collect()),
        (_, (triangles, [])) => Ok(triangles.to_vec()),
        _ => Err(format!("{} corners do not make whole triangles; export the file again", indices.len())),
    }
}
