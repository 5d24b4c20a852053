//! Joins the primitives of one glTF mesh, in its own coordinates.

use std::collections::btree_map::{BTreeMap, Entry};

use glam::{DVec3, Vec2};

use super::super::refusals::{check_triangle_count, check_vertex_count, no_such_vertex};
use super::super::{Mesh, finite_uv};
use super::buffers::Buffers;
use super::document::{Primitive, Shape};

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// The vertices of a primitive.
struct Vertices {
    /// Where they begin in the joined mesh.
    first: u32,
    count: usize,
    uvs: Vec<Vec2>,
}

/// The accessors of positions and UVs. Primitives that have the same share their vertices.
pub(super) type VertexKey = (usize, Option<usize>);

/// The primitives that have triangles, each with its mode.
pub(super) fn surfaces(shape: &Shape) -> impl Iterator<Item = (&Primitive, VertexKey, u32)> {
    shape.primitives.iter().filter_map(|primitive| {
        let mode = Some(primitive.mode.unwrap_or(TRIANGLES)).filter(|mode| [TRIANGLES, STRIP, FAN].contains(mode))?;
        Some((primitive, (primitive.attributes.positions?, primitive.attributes.uvs), mode))
    })
}

pub(super) fn read(shape: &Shape, buffers: &mut Buffers) -> Result<Mesh, String> {
    let mut mesh = Mesh::default();
    // Primitives that differ only in material often share their vertices.
    let mut shared = BTreeMap::new();
    for (primitive, key @ (positions, _), mode) in surfaces(shape) {
        let vertices = match shared.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(add_vertices(&mut mesh, positions, primitive, buffers)?),
        };
        let triangles = assemble(&indices(primitive, vertices.count, buffers)?, mode)?;
        check_triangle_count((mesh.triangles.len() + triangles.len()) as u64)?;
        if !vertices.uvs.is_empty() {
            mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
            mesh.corner_uvs.extend(triangles.iter().map(|corners| corners.map(|vertex| vertices.uvs[vertex as usize])));
        }
        mesh.triangles.extend(triangles.iter().map(|corners| corners.map(|vertex| vertices.first + vertex)));
    }
    if !mesh.corner_uvs.is_empty() {
        mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
    }
    Ok(mesh)
}

fn add_vertices(
    mesh: &mut Mesh,
    accessor: usize,
    primitive: &Primitive,
    buffers: &mut Buffers,
) -> Result<Vertices, String> {
    let positions = buffers.accessor::<3>(accessor)?;
    let (first, count) = (mesh.positions.len(), positions.len());
    check_vertex_count((first + count) as u64)?;
    mesh.positions.extend(positions.into_iter().map(DVec3::from));
    let uvs = primitive.attributes.uvs.map(|accessor| buffers.accessor::<2>(accessor)).transpose()?;
    if let Some(uvs) = uvs.as_ref().filter(|uvs| uvs.len() != count) {
        return Err(format!("there are {} UVs for {count} vertices; export the file again", uvs.len()));
    }
    // glTF's origin is at the top left.
    let uvs = uvs.into_iter().flatten().map(|[u, v]| finite_uv(u, 1.0 - v)).collect();
    Ok(Vertices { first: first as u32, count, uvs })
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
