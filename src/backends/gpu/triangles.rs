//! The tables of the meshes, which `shaders/pipeline/integrators/meshes.wgsl` reads from the end of the buffer of loads.
//!
//! Indices are stored as floats, which hold them exactly: a GPU may flush their bits to zero otherwise.

use crate::geometry::sorted_corners;
use crate::model::{ClothModel, Element, Model, Triangles};
use crate::physics::forces::triangle::CORNERS;

pub const TRIANGLE_VECTORS: u32 = 8;
/// Before them come so many planes of one vector for each particle.
pub const LOAD_PLANES: u32 = 4;

/// Where a cloth's tables start, in vectors.
#[derive(Clone, Copy, Default)]
pub struct Tables {
    pub sites: u32,
    pub lists: u32,
    pub triangles: u32,
    pub end: u32,
}

/// For each cloth.
pub fn tables(model: &Model) -> impl Iterator<Item = Tables> {
    model.cloths().iter().scan(LOAD_PLANES * model.particles() as u32, |end, cloth: &ClothModel| {
        let (vertices, elements) =
            cloth.mesh.as_ref().map_or((0, 0), |mesh| (cloth.columns, mesh.elements.len() as u32));
        let (sites, lists) = (*end, end.saturating_add(vertices));
        let triangles = lists.saturating_add((elements * CORNERS as u32).div_ceil(4));
        *end = triangles.saturating_add(TRIANGLE_VECTORS * elements);
        Some(Tables { sites, lists, triangles, end: *end })
    })
}

pub fn encode_tables(model: &Model) -> Vec<[f32; 4]> {
    let mut vectors = Vec::new();
    for (cloth, tables) in model.cloths().iter().zip(tables(model)) {
        let Some(mesh) = &cloth.mesh else { continue };
        let entries = entries(mesh);
        let mut first = 0;
        for (local, vertex) in (0..).zip(cloth.vertices()) {
            let count = entries[first..].iter().take_while(|entry| entry.0 == local).count();
            let corners = entries[first..first + count].iter().filter(|entry| entry.1 % 8 < 3).count();
            let weight = cloth.vertex_mass(vertex) / cloth.stencil.mass;
            vectors.push([first as f32, count as f32, weight as f32, corners as f32]);
            first += count;
        }
        vectors.extend(
            entries.chunks(4).map(|four| std::array::from_fn(|at| four.get(at).map_or(0.0, |entry| entry.1 as f32))),
        );
        vectors.resize(tables.triangles as usize - LOAD_PLANES as usize * model.particles(), [0.0; 4]);
        vectors.extend(mesh.elements.iter().flat_map(encode_element));
    }
    vectors
}

/// Of the triangles that one vertex has a part in.
pub fn longest_list(mesh: &Triangles) -> u64 {
    let mut counts = vec![0; mesh.positions.len()];
    mesh.elements.iter().flat_map(parts).for_each(|(_, vertex)| counts[vertex as usize] += 1);
    counts.into_iter().max().unwrap_or(0)
}

/// The corners that it acts on, each with its vertex.
fn parts(element: &Element) -> impl Iterator<Item = (u32, u32)> {
    let has_part = |corner: u32| corner < 3 || element.triangle.bends.iter().any(|own| own[corner as usize - 1] != 0.0);
    (0..).zip(element.vertices).filter(move |&(corner, _)| has_part(corner))
}

/// Each vertex with eight times an element that it has a part in, plus its corner there.
fn entries(mesh: &Triangles) -> Vec<(u32, u32)> {
    let corners = (0..).zip(&mesh.elements).flat_map(|(index, element): (u32, &Element)| {
        parts(element).map(move |(corner, vertex)| (vertex, 8 * index + corner))
    });
    let mut entries: Vec<_> = corners.collect();
    entries.sort_unstable_by_key(|&(vertex, entry)| (vertex, entry % 8 >= 3, entry));
    entries
}

fn encode_element(Element { vertices, triangle, .. }: &Element) -> [[f32; 4]; TRIANGLE_VECTORS as usize] {
    let ([a, b, c, d, e, f], [x, y, z]) = (vertices.map(|vertex| vertex as f32), triangle.bends);
    let near = |[a, b, c, d, _]: [f32; 5]| [a, b, c, d];
    [
        [a, b, c, d],
        [e, f, triangle.stretch_area, triangle.bend_area],
        [triangle.warp[0], triangle.warp[1], triangle.weft[0], triangle.weft[1]],
        near(x),
        near(y),
        near(z),
        [x[4], y[4], z[4], 0.0],
        [triangle.rest_bends[0], triangle.rest_bends[1], triangle.rest_bends[2], 0.0],
    ]
}

/// What `shaders/render/mesh_buffers.wgsl` needs of a mesh: seven words for each vertex (the one that it is welded to,
/// where that one's fan starts, its length, the UV, and the other corners of the triangle that gives its tangent),
/// then the two other corners of each triangle of each fan.
pub fn encode_fans(mesh: &Triangles, words: &mut Vec<u32>) {
    let corners = sorted_corners(mesh.elements.iter().map(|&Element { vertices: [a, b, c, ..], .. }| [a, b, c]));
    let fans = (words.len() + 7 * mesh.uvs.len()) as u32;
    for ((&source, uv), [next, previous]) in mesh.welded_to.iter().zip(&mesh.uvs).zip(tangent_corners(mesh)) {
        let [first, end] =
            [source, source + 1].map(|vertex| corners.partition_point(|corner| corner[0] < vertex) as u32);
        words.extend([source, fans + 2 * first, end - first, uv.x.to_bits(), uv.y.to_bits(), next, previous]);
    }
    words.extend(corners.iter().flat_map(|&[_, next, previous]| [next, previous]));
}

/// For each vertex, of its triangle that is least distorted by the UVs. One that spans a seam is far more so.
fn tangent_corners(mesh: &Triangles) -> impl Iterator<Item = [u32; 2]> {
    let mut best: Vec<_> = (0..mesh.uvs.len() as u32).map(|vertex| (0.0, [vertex; 2])).collect();
    for &[a, b, c] in &mesh.faces {
        let [first, second] = [b, c].map(|corner| mesh.uvs[corner as usize] - mesh.uvs[a as usize]);
        let roundness = first.perp_dot(second).abs() / (first.length_squared() + second.length_squared());
        for [vertex, next, previous] in [[a, b, c], [b, c, a], [c, a, b]] {
            if roundness > best[vertex as usize].0 {
                best[vertex as usize] = (roundness, [next, previous]);
            }
        }
    }
    best.into_iter().map(|(_, corners)| corners)
}
