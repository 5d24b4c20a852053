//! A cloth as mesh files hold it: triangles, normals and texture coordinates over its own vertices.

use std::collections::HashMap;
use std::ops::Range;

use glam::{DVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::formats::Parts;
use crate::{ClothModel, Model};

#[derive(Clone, Deserialize, Serialize)]
pub struct Surface {
    pub name: String,
    /// Its place among the vertices of all cloths. All other indices here count from its start.
    pub vertices: Range<usize>,
    pub triangles: Vec<[u32; 3]>,
    /// One for each vertex.
    pub uvs: Vec<Vec2>,
    /// One for each triangle. They take the place of `uvs` in the formats that can hold them.
    pub corner_uvs: Option<Vec<[Vec2; 3]>>,
    /// A spool keeps them after its outline.
    #[serde(skip)]
    pub parts: Parts,
}

impl Surface {
    /// As it is simulated. Like the next two, it counts its vertices from zero.
    pub fn of_cloth(cloth: &ClothModel) -> Self {
        let start = cloth.vertices().start;
        Self {
            name: cloth.name().to_owned(),
            vertices: 0..cloth.vertices().len(),
            triangles: cloth.triangles().map(|triangle| triangle.map(|vertex| vertex - start)).collect(),
            uvs: cloth.uvs().collect(),
            corner_uvs: cloth.mesh.as_ref().map(|mesh| mesh.corner_uvs.to_vec()).filter(|uvs| !uvs.is_empty()),
            parts: cloth.mesh.as_ref().map(|mesh| mesh.parts.clone()).unwrap_or_default(),
        }
    }

    /// If it has one.
    pub fn of_render_mesh(cloth: &ClothModel) -> Option<Self> {
        cloth.render_surface.as_ref().map(|surface| Self {
            name: cloth.name().to_owned(),
            vertices: 0..surface.points.len(),
            triangles: surface.faces.clone(),
            uvs: surface.points.iter().map(|point| point.uv).collect(),
            corner_uvs: Some(surface.corner_uvs.clone()).filter(|uvs| !uvs.is_empty()),
            parts: surface.parts.clone(),
        })
    }

    /// If it is a mesh.
    pub fn of_collider(model: &Model, index: usize) -> Option<Self> {
        let (positions, triangles) = model.solids()[index].as_ref()?.surface(None);
        let (name, uvs) = (model.colliders()[index].name().to_owned(), vec![Vec2::ZERO; positions.len()]);
        Some(Self { name, vertices: 0..positions.len(), triangles, uvs, corner_uvs: None, parts: Parts::default() })
    }

    /// Gives each further UV of a vertex a copy of that, after all the others. Returns the vertex that each copy is of.
    pub fn split_seams(&mut self) -> Vec<u32> {
        let (mut copies, mut known) = (Vec::new(), HashMap::new());
        for (vertex, &uv) in
            self.triangles.as_flattened_mut().iter_mut().zip(self.corner_uvs.take().unwrap_or_default().as_flattened())
        {
            if uv != self.uvs[*vertex as usize] {
                *vertex = *known.entry((*vertex, uv.to_array().map(f32::to_bits))).or_insert_with(|| {
                    copies.push(*vertex);
                    self.uvs.push(uv);
                    self.uvs.len() as u32 - 1
                });
            }
        }
        self.vertices.end += copies.len();
        copies
    }

    /// The name and the triangles of each part that has any.
    pub fn subsets(&self) -> Vec<(&str, Vec<usize>)> {
        let mut subsets: Vec<_> = self.parts.names.iter().map(|name| (name.as_str(), Vec::new())).collect();
        self.parts.of_faces.iter().enumerate().for_each(|(triangle, &part)| subsets[part as usize].1.push(triangle));
        subsets.retain(|(_, triangles)| !triangles.is_empty());
        subsets
    }

    /// The texture coordinates and, unless there is one for each vertex, each triangle's indices into them.
    pub fn indexed_uvs(&self) -> (Vec<Vec2>, Option<Vec<[u32; 3]>>) {
        let Some(corner_uvs) = &self.corner_uvs else {
            return (self.uvs.clone(), None);
        };
        // Readers see a seam wherever two corners of a vertex differ in index.
        let (mut uvs, mut known) = (Vec::new(), HashMap::new());
        let mut index = |vertex: u32, uv: Vec2| {
            *known.entry((vertex, uv.to_array().map(f32::to_bits))).or_insert_with(|| {
                uvs.push(uv);
                uvs.len() as u32 - 1
            })
        };
        let corners = self.triangles.iter().zip(corner_uvs);
        let indices = corners.map(|(triangle, uvs)| [0, 1, 2].map(|at| index(triangle[at], uvs[at]))).collect();
        (uvs, Some(indices))
    }

    /// The vertices that no triangle uses. One that names a vertex twice is dropped by readers, and does not count.
    pub fn unused_vertices(&self) -> impl Iterator<Item = u32> {
        let mut is_used = vec![false; self.vertices.len()];
        for &vertex in self.triangles.iter().filter(|[a, b, c]| a != b && b != c && c != a).flatten() {
            is_used[vertex as usize] = true;
        }
        (0..).zip(is_used).filter_map(|(vertex, is_used)| (!is_used).then_some(vertex))
    }
}

/// Gives a surface its normals, frame after frame.
pub struct Shading {
    triangles: Vec<[u32; 3]>,
    /// For each vertex, the first that is in the same place.
    originals: Vec<u32>,
}

impl Shading {
    /// Vertices that share one of `positions` are copies along a seam, which is shaded smooth.
    pub fn new(surface: &Surface, positions: &[Vec3]) -> Self {
        let mut first_at = HashMap::with_capacity(positions.len());
        let original =
            |(vertex, position): (u32, &Vec3)| *first_at.entry(position.to_array().map(f32::to_bits)).or_insert(vertex);
        Self { triangles: surface.triangles.clone(), originals: (0..).zip(positions).map(original).collect() }
    }

    /// Of unit length, weighted by area. A vertex with no area around it faces up.
    pub fn normals(&self, positions: &[Vec3]) -> Vec<Vec3> {
        let mut own = vec![DVec3::ZERO; positions.len()];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|vertex| positions[vertex as usize].as_dvec3());
            let across = (b - a).cross(c - a);
            for &vertex in triangle {
                own[vertex as usize] += across;
            }
        }
        let mut shared = vec![DVec3::ZERO; positions.len()];
        for (across, &original) in own.iter().zip(&self.originals) {
            shared[original as usize] += across;
        }
        let normal = |(&own, &original): (&DVec3, &u32)| {
            // The copies of a face that is stored once for each side cancel.
            let shared = shared[original as usize];
            let across = if shared.dot(own) > 1e-6 * own.length_squared() { shared } else { own };
            across.normalize_or(DVec3::Y).as_vec3()
        };
        own.iter().zip(&self.originals).map(normal).collect()
    }
}

/// The least and the greatest of each coordinate.
pub fn bounds(points: &[Vec3]) -> [Vec3; 2] {
    points.iter().fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[min, max], &point| [min.min(point), max.max(point)])
}

#[cfg(test)]
pub mod tests {
    use glam::{vec2, vec3};

    use super::*;

    pub const POSITIONS: [Vec3; 5] = [vec3(5.0, 5.0, 5.0), Vec3::ZERO, Vec3::X, vec3(1.0, 1.0, 0.0), Vec3::Y];

    /// An unused vertex, then a square whose texture is cut at one end of the diagonal.
    pub fn square(first_vertex: usize) -> Surface {
        const CORNERS: [[Vec2; 3]; 2] = [[Vec2::ZERO, Vec2::X, Vec2::ONE], [Vec2::ZERO, vec2(0.5, 1.0), Vec2::Y]];
        Surface {
            name: "square".to_owned(),
            vertices: first_vertex..first_vertex + 5,
            triangles: vec![[1, 2, 3], [1, 3, 4]],
            uvs: POSITIONS.map(Vec3::truncate).to_vec(),
            corner_uvs: Some(CORNERS.to_vec()),
            parts: Parts::default(),
        }
    }

    fn normals(triangles: &[[u32; 3]], positions: &[Vec3]) -> Vec<Vec3> {
        let surface = Surface { triangles: triangles.to_vec(), ..square(0) };
        Shading::new(&surface, positions).normals(positions)
    }

    #[test]
    fn a_seam_is_shaded_smooth() {
        let normals = normals(&[[0, 1, 2], [3, 4, 5]], &[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::ZERO, Vec3::Y, Vec3::Z]);
        assert!(normals[0].abs_diff_eq(vec3(1.0, 0.0, 1.0).normalize(), 1e-6));
        assert_eq!([normals[3], normals[1], normals[5]], [normals[0], Vec3::Z, Vec3::X]);
    }

    #[test]
    fn the_two_sides_of_a_face_keep_their_normals() {
        let normals = normals(&[[0, 1, 2], [5, 4, 3]], &[Vec3::ZERO, Vec3::X, Vec3::Y].repeat(2));
        assert_eq!([normals[0], normals[3]], [Vec3::Z, Vec3::NEG_Z]);
    }
}
