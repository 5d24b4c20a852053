//! The weights of each triangle's springs, from the rest shape.
//!
//! Curvature is a sum over the three edges: the jump of slope across each, of which the triangle
//! takes its share by height. Unlike a hinge for each edge, that is the same in every direction.

use std::f64::consts::SQRT_2;

use glam::{DMat2, DMat3, DVec2, DVec3, Vec2};

use super::patch_test::{self, Facet, Hinge, Side};
use super::rest_shape::RestShape;
use crate::geometry::{Edges, side_vertices};
use crate::physics::forces::triangle::{CORNERS, Triangle};

/// In radians over a triangle's side. A rest shape that bends less is flat but for rounding.
const FLAT_ANGLE: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// Within the cloth. Beyond a free edge, the first stands in with no weight.
    pub vertices: [u32; CORNERS],
    pub triangle: Triangle<f32>,
    /// The furthest that folding its edges can take each second derivative from rest, in 1/m.
    pub max_bends: [f32; 3],
}

/// A triangle with its neighbours, at rest.
struct Flaps {
    vertices: [u32; CORNERS],
    /// From the first, in m.
    corners: [DVec3; CORNERS],
    /// Warp, weft and normal.
    axes: DMat3,
    /// The corners along warp and weft, with the neighbours unfolded into its plane, in m.
    flat: [DVec2; CORNERS],
    /// Of each corner over the edge that it faces, in m. It is zero beyond a free edge.
    heights: [f64; CORNERS],
    /// Stretches warp and weft so that bending is the same in every direction.
    scale: DVec2,
}

/// The welded `faces` have those corners at `rest`. `anisotropy` is the rigidity along the warp over that along the weft.
pub fn build(
    faces: &[[u32; 3]],
    edges: &Edges,
    rest: &RestShape,
    corner_uvs: &[[Vec2; 3]],
    anisotropy: f64,
) -> Vec<Element> {
    let (beyond, scale) = (far_sides(faces, edges), DVec2::new(anisotropy.powf(-0.125), anisotropy.powf(0.125)));
    let flaps = |index: usize| {
        let (mut vertices, mut corners) = ([faces[index][0]; CORNERS], [rest.corners[index][0]; CORNERS]);
        for corner in 0..3 {
            (vertices[corner], corners[corner]) = (faces[index][corner], rest.corners[index][corner]);
            if let Some(side) = beyond[index][corner] {
                (vertices[3 + corner], corners[3 + corner]) =
                    (side_vertices(faces, side)[2], rest.far_corner(faces, [index, corner], side));
            }
        }
        let corners = corners.map(|corner| (corner - corners[0]) * rest.scale(index));
        Flaps::new(vertices, corners, beyond[index].map(|side| side.is_some()), corner_uvs.get(index), scale)
    };
    let facets: Vec<_> = (0..faces.len()).map(|index| flaps(index).facet()).collect();
    let factors = patch_test::factors(&facets, &hinges(faces, edges));
    factors.iter().enumerate().map(|(index, factor)| flaps(index).element(factor.as_dmat3())).collect()
}

/// For each corner of each face, the neighbour's side on the edge that it faces. Where more than two
/// faces share an edge, each bends against the next.
fn far_sides(faces: &[[u32; 3]], edges: &Edges) -> Vec<[Option<u32>; 3]> {
    let mut beyond = vec![[None; 3]; faces.len()];
    for shared in edges.iter().filter(|shared| shared.len() > 1) {
        for (&(_, own), &(_, other)) in shared.iter().zip(shared.iter().cycle().skip(1)) {
            beyond[own as usize / 3][(own as usize + 2) % 3] = Some(other);
        }
    }
    beyond
}

fn hinges(faces: &[[u32; 3]], edges: &Edges) -> Vec<Hinge> {
    let hinge = |shared: &[(u64, u32)]| {
        let &[(_, first), (_, second)] = shared else { return None };
        Some(Hinge {
            ends: [first, second].map(|side| (side / 3, ((side + 2) % 3) as u8)),
            is_oriented: side_vertices(faces, first)[0] != side_vertices(faces, second)[0],
        })
    };
    edges.iter().filter_map(hinge).collect()
}

/// Of the edge that a corner of the triangle faces.
fn ends(corner: usize) -> [usize; 2] {
    [(corner + 1) % 3, (corner + 2) % 3]
}

/// A vector times itself, as a tensor of the [patch test](patch_test).
fn square(vector: DVec2) -> DVec3 {
    DVec3::new(vector.x * vector.x, vector.y * vector.y, SQRT_2 * vector.x * vector.y)
}

impl Flaps {
    fn new(
        vertices: [u32; CORNERS],
        corners: [DVec3; CORNERS],
        is_hinged: [bool; 3],
        uvs: Option<&[Vec2; 3]>,
        scale: DVec2,
    ) -> Self {
        let normal = corners[1].cross(corners[2]).normalize();
        let warp = warp_direction(&corners, normal, uvs);
        let axes = DMat3::from_cols(warp, normal.cross(warp), normal);
        let (mut flat, mut heights) = (corners.map(|corner| (axes.transpose() * corner).truncate()), [0.0; CORNERS]);
        for apex in (0..CORNERS).filter(|&apex| apex < 3 || is_hinged[apex - 3]) {
            let [start, end] = ends(apex);
            let (edge, arm) = ((corners[end] - corners[start]).normalize(), corners[apex] - corners[start]);
            heights[apex] = arm.reject_from_normalized(edge).length();
            if apex >= 3 {
                let along = (flat[end] - flat[start]).normalize();
                flat[apex] = flat[start] + along * arm.dot(edge) - along.perp() * heights[apex];
            }
        }
        Self { vertices, corners, axes, flat, heights, scale }
    }

    fn edge(&self, corner: usize) -> DVec2 {
        let [start, end] = ends(corner);
        self.flat[end] - self.flat[start]
    }

    fn is_hinged(&self, corner: usize) -> bool {
        self.heights[corner + 3] > 0.0
    }

    /// What a unit of curvature across each edge adds to the triangle's. A free edge
    /// takes whatever slope costs least, which removes its direction from the others.
    fn bend_directions(&self) -> [DVec3; 3] {
        let mut directions = [0, 1, 2].map(|corner| square(self.edge(corner).perp().normalize() / self.scale));
        for corner in (0..3).filter(|&corner| !self.is_hinged(corner)) {
            let free = directions[corner];
            let square = free.length_squared().max(1e-30);
            directions = directions.map(|direction| direction - free * direction.dot(free) / square);
        }
        directions
    }

    /// Each corner's part in the curvature, in 1/m².
    fn weights(&self, directions: [DVec3; 3]) -> [DVec3; CORNERS] {
        let mut weights = [DVec3::ZERO; CORNERS];
        for corner in (0..3).filter(|&corner| self.is_hinged(corner)) {
            let ([start, end], edge) = (ends(corner), self.edge(corner));
            for apex in [corner, corner + 3] {
                let along = (self.flat[apex] - self.flat[start]).dot(edge) / edge.length_squared();
                let width = self.heights[corner] + self.heights[corner + 3];
                let weight = directions[corner] * 2.0 / (self.heights[apex] * width);
                weights[apex] += weight;
                weights[start] -= weight * (1.0 - along);
                weights[end] -= weight * along;
            }
        }
        weights
    }

    fn facet(&self) -> Facet {
        let (directions, mut gauge) = (self.bend_directions(), DMat3::ZERO);
        for (weight, place) in self.weights(directions).into_iter().zip(self.flat) {
            let rise = square(place * self.scale) / 2.0;
            gauge += DMat3::from_cols(weight * rise.x, weight * rise.y, weight * rise.z);
        }
        let side = |corner: usize| {
            let share = self.heights[corner] / (self.heights[corner] + self.heights[corner + 3]);
            let unit = square(self.edge(corner).perp().normalize() / self.scale).length();
            Side {
                lever: (directions[corner] * share / unit).as_vec3(),
                along: (self.edge(corner) * self.scale).normalize().as_vec2(),
            }
        };
        Facet { gauge: gauge.as_mat3(), sides: [0, 1, 2].map(side) }
    }

    fn element(&self, factor: DMat3) -> Element {
        let (edges, derivatives) =
            (DMat2::from_cols(self.flat[1], self.flat[2]), (self.scale * self.scale).extend(1.0 / SQRT_2));
        let (threads, area) = (edges.inverse(), edges.determinant() / 2.0);
        let weights = self.weights(self.bend_directions()).map(|weight| derivatives * (factor * weight));
        let mut bends: [[f64; 5]; 3] = [0, 1, 2].map(|bend| std::array::from_fn(|corner| weights[corner + 1][bend]));
        let mut rest_bends = [0.0; 3];
        for (bend, rest_bend) in bends.iter_mut().zip(&mut rest_bends) {
            let sum: DVec3 = self.corners[1..].iter().zip(*bend).map(|(corner, weight)| corner * weight).sum();
            let rest = self.axes.transpose() * sum;
            if rest.length() * area.sqrt() >= FLAT_ANGLE {
                // What lies in the plane is a sum of the triangle's own edges, so the weights can take it away.
                let within = threads * rest.truncate();
                (bend[0], bend[1], *rest_bend) = (bend[0] - within.x, bend[1] - within.y, rest.z);
            }
        }
        let folded = (3..CORNERS).map(|far| 2.0 * self.heights[far] * weights[far].abs()).sum::<DVec3>();
        let triangle = Triangle {
            warp: threads.x_axis.into(),
            weft: threads.y_axis.into(),
            bends,
            rest_bends,
            stretch_area: area,
            bend_area: area,
        };
        Element {
            vertices: self.vertices,
            triangle: triangle.map(|value| value as f32),
            max_bends: folded.as_vec3().into(),
        }
    }
}

/// Along U where the UVs span the triangle, or else as near to X as it allows.
fn warp_direction(corners: &[DVec3; CORNERS], normal: DVec3, uvs: Option<&[Vec2; 3]>) -> DVec3 {
    let along_u = uvs.and_then(|&[first, second, third]| {
        let [second, third] = [second, third].map(|uv| (uv - first).as_dvec2());
        (second.perp_dot(third) != 0.0).then(|| (corners[1] * third.y - corners[2] * second.y).try_normalize())?
    });
    along_u.unwrap_or_else(|| {
        if normal.x.abs() < 0.99 { DVec3::X } else { DVec3::Z }.reject_from_normalized(normal).normalize()
    })
}
