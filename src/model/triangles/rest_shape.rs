//! The shape of each triangle at rest. Panels, UVs, gathers and shrinkage make it differ from the mesh's own.

use glam::{DVec2, DVec3};

use crate::formats::Repaired;
use crate::geometry::{Edges, side_vertices};

/// A side is gathered if it is longer than its partner by more than this share.
const GATHER_SHARE: f64 = 1e-3;
/// A gathered triangle keeps this share of the room that its other two sides leave it, so that it never closes up.
const OPEN_SHARE: f64 = 0.25;
/// A triangle of UVs is a line if it is no higher than this share of its longest side.
const FLAT_HEIGHT: f64 = 1e-5;

/// Lengths are in m.
pub struct RestShape {
    /// For each face. Two neighbours keep the angle between them if they agree on their edge, and else lie flat.
    pub corners: Vec<[DVec3; 3]>,
    /// For each face: the area of fabric in it over that at rest.
    pub fullness: Vec<f64>,
    /// For each face, or none: what shrinkage leaves of its lengths.
    scales: Vec<f64>,
    is_flat: bool,
}

pub fn area([a, b, c]: [DVec3; 3]) -> f64 {
    (b - a).cross(c - a).length() / 2.0
}

impl RestShape {
    /// With a `uv_scale` (m), the UVs are the rest shape.
    pub fn new(
        Repaired { mesh, welded_to, .. }: &Repaired,
        uv_scale: Option<f64>,
        scales: &[f64],
    ) -> Result<Self, String> {
        let corners: Vec<[DVec3; 3]> = match uv_scale {
            Some(scale) => mesh.corner_uvs.iter().map(|uvs| uvs.map(|uv| uv.as_dvec2().extend(0.0) * scale)).collect(),
            None => mesh
                .triangles
                .iter()
                .map(|face| face.map(|vertex| mesh.positions[welded_to[vertex as usize] as usize]))
                .collect(),
        };
        if corners.is_empty() {
            return Err("it has no UVs to take its rest shape from; unwrap it, or remove `rest_from_uvs`".to_owned());
        }
        let is_line =
            |&own: &[DVec3; 3]| 2.0 * area(own) <= FLAT_HEIGHT * lengths(own).into_iter().fold(0.0, f64::max).powi(2);
        if let Some(face) = uv_scale.and_then(|_| corners.iter().position(is_line)) {
            let [a, b, c] = mesh.triangles[face];
            return Err(format!(
                "the UVs of the face of vertices {a}, {b} and {c} have no area; unwrap it again, or remove `rest_from_uvs`"
            ));
        }
        let fullness = (0..corners.len()).map(|face| scales.get(face).map_or(1.0, |scale| scale.powi(-2))).collect();
        Ok(Self { corners, fullness, scales: scales.to_vec(), is_flat: uv_scale.is_some() })
    }

    pub fn scale(&self, face: usize) -> f64 {
        self.scales.get(face).copied().unwrap_or(1.0)
    }

    /// Shortens each side to the shortest on its edge, as if the extra were folded into the seam. The next row then has to ruffle.
    pub fn gather(&mut self, edges: &Edges) {
        let own: Vec<_> = self.corners.iter().copied().map(lengths).collect();
        let mut gathered = own.clone();
        for shared in edges.iter() {
            let sides = || shared.iter().map(|&(_, side)| side as usize);
            let shortest = sides().map(|side| own.as_flattened()[side]).fold(f64::INFINITY, f64::min);
            for side in sides().filter(|&side| own.as_flattened()[side] > (1.0 + GATHER_SHARE) * shortest) {
                let [length, next, last] = [0, 1, 2].map(|ahead| gathered[side / 3][(side + ahead) % 3]);
                let closed = (next - last).abs();
                gathered[side / 3][side % 3] = shortest.max(closed + OPEN_SHARE * (length - closed));
            }
        }
        for face in (0..own.len()).filter(|&face| gathered[face] != own[face]) {
            let ([a, b, c], [base, opposite, arm]) = (self.corners[face], gathered[face]);
            let (along, reach) = ((b - a).normalize(), (base * base + arm * arm - opposite * opposite) / (2.0 * base));
            let across = (c - a).reject_from_normalized(along).normalize();
            self.corners[face] = [a, a + along * base, a + along * reach + across * (arm * arm - reach * reach).sqrt()];
            self.fullness[face] *= area([a, b, c]) / area(self.corners[face]);
        }
    }

    /// Where the corner that faces a neighbour's `side` lies beside a `face`, beyond the edge that faces its `corner`.
    pub fn far_corner(&self, faces: &[[u32; 3]], [face, corner]: [usize; 2], side: u32) -> DVec3 {
        let [apex, start, end] = [0, 1, 2].map(|ahead| self.corners[face][(corner + ahead) % 3]);
        let [mut from, mut to, far] =
            [0, 1, 2].map(|ahead| self.corners[side as usize / 3][(side as usize + ahead) % 3]);
        if side_vertices(faces, side)[0] != faces[face][(corner + 1) % 3] {
            (from, to) = (to, from);
        }
        if [from, to] == [start, end] && !self.is_flat {
            return far;
        }
        let place = DVec2::new(
            (far - from).dot(to - from) / from.distance_squared(to),
            (far - from).reject_from(to - from).length(),
        );
        start.lerp(end, place.x) - (apex - start).reject_from(end - start).normalize() * place.y
    }
}

/// Of the side from each corner to the next.
fn lengths([a, b, c]: [DVec3; 3]) -> [f64; 3] {
    [a.distance(b), b.distance(c), c.distance(a)]
}
