//! The weights of each triangle's springs, from the rest shape.
//!
//! Curvature is a sum over the three edges: the jump of slope across each, of which the triangle
//! takes its share by height. Unlike a hinge for each edge, that is the same in every direction.

use glam::{DVec2, DVec3, Vec2};

use crate::mesh::{Edges, side_vertices};
use crate::physics::triangle::{CORNERS, Triangle};

/// In radians over a triangle's side. A rest shape that bends less is flat but for rounding.
const FLAT_ANGLE: f64 = 1e-4;
/// The weights of the squares of the three second derivatives in the energy.
const METRIC: DVec3 = DVec3::new(1.0, 1.0, 2.0);

#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// Within the cloth. Beyond a free edge, the first stands in with no weight.
    pub vertices: [u32; CORNERS],
    pub triangle: Triangle<f32>,
}

pub fn build(positions: &[DVec3], faces: &[[u32; 3]], corner_uvs: &[[Vec2; 3]]) -> Vec<Element> {
    let beyond = far_corners(faces);
    let element = |index: usize| Element::new(positions, faces[index], beyond[index], corner_uvs.get(index));
    (0..faces.len()).map(element).collect()
}

/// For each corner of each face, the vertex beyond the edge that it faces. Where more than two
/// faces share an edge, each bends against the next.
fn far_corners(faces: &[[u32; 3]]) -> Vec<[Option<u32>; 3]> {
    let mut beyond = vec![[None; 3]; faces.len()];
    for shared in Edges::new(faces).iter().filter(|shared| shared.len() > 1) {
        for (&(_, own), &(_, other)) in shared.iter().zip(shared.iter().cycle().skip(1)) {
            beyond[own as usize / 3][(own as usize + 2) % 3] = Some(side_vertices(faces, other)[2]);
        }
    }
    beyond
}

impl Element {
    fn new(positions: &[DVec3], face: [u32; 3], beyond: [Option<u32>; 3], uvs: Option<&[Vec2; 3]>) -> Self {
        let vertices: [u32; CORNERS] =
            std::array::from_fn(|corner| if corner < 3 { face[corner] } else { beyond[corner - 3].unwrap_or(face[0]) });
        let corners = vertices.map(|vertex| positions[vertex as usize] - positions[face[0] as usize]);
        let across = corners[1].cross(corners[2]);
        let (area, normal) = (across.length() / 2.0, across.normalize());
        let warp = warp_direction(&corners, normal, uvs);
        let flat =
            [0, 1, 2].map(|corner| DVec2::new(corners[corner].dot(warp), corners[corner].dot(normal.cross(warp))));
        let inverse = glam::DMat2::from_cols(flat[1], flat[2]).inverse();

        let mut bends = [DVec3::ZERO; CORNERS];
        for (corner, direction) in bend_directions(flat, beyond).into_iter().enumerate() {
            let (start, end) = ((corner + 1) % 3, (corner + 2) % 3);
            let edge = corners[end] - corners[start];
            let apex = |apex: usize| {
                let along = (corners[apex] - corners[start]).dot(edge) / edge.length_squared();
                (apex, along, corners[apex].distance(corners[start] + along * edge))
            };
            let apexes = [apex(corner), apex(corner + 3)];
            for (apex, along, height) in apexes.into_iter().filter(|_| beyond[corner].is_some()) {
                let weight = direction * 2.0 / (height * (apexes[0].2 + apexes[1].2));
                bends[apex] += weight;
                bends[start] -= weight * (1.0 - along);
                bends[end] -= weight * along;
            }
        }
        let rest_bend = |bend: usize| {
            let curvature =
                corners.iter().zip(bends).map(|(corner, weights)| corner * weights[bend]).sum::<DVec3>().length();
            if curvature * area.sqrt() < FLAT_ANGLE { 0.0 } else { curvature }
        };
        let triangle = Triangle {
            warp: inverse.x_axis.into(),
            weft: inverse.y_axis.into(),
            bends: [0, 1, 2].map(|bend| std::array::from_fn(|corner| bends[corner + 1][bend])),
            rest_bends: [0, 1, 2].map(rest_bend),
            stretch_area: area,
            bend_area: area,
        };
        Self { vertices, triangle: triangle.map(|value| value as f32) }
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

/// What a unit of curvature across each edge adds to the three second derivatives. A free edge
/// takes whatever slope costs least, which removes its direction from the others.
fn bend_directions(flat: [DVec2; 3], beyond: [Option<u32>; 3]) -> [DVec3; 3] {
    let mut directions = [0, 1, 2].map(|corner| {
        let out = (flat[(corner + 2) % 3] - flat[(corner + 1) % 3]).perp().normalize();
        DVec3::new(out.x * out.x, out.y * out.y, out.x * out.y)
    });
    for corner in (0..3).filter(|&corner| beyond[corner].is_none()) {
        let free = directions[corner];
        let square = free.dot(free * METRIC).max(1e-30);
        directions = directions.map(|direction| direction - free * direction.dot(free * METRIC) / square);
    }
    directions
}
