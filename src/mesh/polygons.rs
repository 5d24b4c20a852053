//! Collects faces of any number of corners, and splits them into triangles.

use earcut::Earcut;
use glam::{DVec2, DVec3, Vec2};

use super::Mesh;
use super::refusals::{CUT_SHORT, check_count, check_triangle_count};

/// Clipping the ears of a tangled polygon takes more than quadratic time.
const MAX_CORNERS: u32 = 4096;
/// A quad keeps its first diagonal unless the other gives far fuller triangles.
const OTHER_DIAGONAL_GAIN: f64 = 100.0;

/// Faces wait here, because a file may list their vertices after them.
#[derive(Default)]
pub(super) struct Polygons {
    /// The vertex at each corner, face after face.
    pub corners: Vec<u32>,
    /// One for each corner, or none at all.
    pub uvs: Vec<Vec2>,
    /// Where each face ends in `corners`.
    ends: Vec<usize>,
}

pub(super) fn check_corner_count(count: usize) -> Result<(), String> {
    check_count(count as u64, MAX_CORNERS, "corners in one face")
}

impl Polygons {
    /// Makes a face of the corners pushed since the last one.
    pub fn end_face(&mut self) -> Result<(), String> {
        let count = self.corners.len() - self.ends.last().unwrap_or(&0);
        if count < 3 {
            return Err(format!("a face needs at least 3 corners, not {count}; {CUT_SHORT}"));
        }
        check_corner_count(count)?;
        self.ends.push(self.corners.len());
        check_triangle_count((self.corners.len() - 2 * self.ends.len()) as u64)
    }

    /// Every corner must index `positions`.
    pub fn into_mesh(self, positions: Vec<DVec3>) -> Mesh {
        let mut mesh = Mesh { positions, ..Mesh::default() };
        let mut points = Vec::new();
        let mut start = 0;
        for end in self.ends {
            let face = &self.corners[start..end];
            points.clear();
            points.extend(face.iter().map(|&vertex| mesh.positions[vertex as usize]));
            split(&points, |triangle| {
                mesh.triangles.push(triangle.map(|corner| face[corner]));
                if !self.uvs.is_empty() {
                    mesh.corner_uvs.push(triangle.map(|corner| self.uvs[start + corner]));
                }
            });
            start = end;
        }
        mesh
    }
}

/// Emits triangles of indices into `points`, wound as the polygon is.
fn split(points: &[DVec3], mut emit: impl FnMut([usize; 3])) {
    match *points {
        [_, _, _] => emit([0, 1, 2]),
        [a, b, c, d] => {
            // Negative where the diagonal from `a` to `c` lies outside the quad.
            let fullness = |[a, b, c, d]: [DVec3; 4]| (b - a).cross(c - a).dot((c - a).cross(d - a));
            let turn = fullness([b, c, d, a]) > (OTHER_DIAGONAL_GAIN * fullness([a, b, c, d])).max(0.0);
            if turn { [[0, 1, 3], [1, 2, 3]] } else { [[0, 1, 2], [0, 2, 3]] }.into_iter().for_each(emit);
        }
        _ => match clip_ears(points) {
            Some(triangles) => triangles.into_iter().for_each(emit),
            // It has no area, which the repair reports.
            None => (2..points.len()).for_each(|corner| emit([0, corner - 1, corner])),
        },
    }
}

fn clip_ears(points: &[DVec3]) -> Option<Vec<[usize; 3]>> {
    let offsets: Vec<_> = points.iter().map(|&point| point - points[0]).collect();
    let normal = offsets.windows(2).map(|pair| pair[0].cross(pair[1])).sum::<DVec3>().try_normalize()?;
    // Dropping an axis is exact, so corners in a line stay in one.
    let axis = normal.abs().max_position();
    let flat: Vec<_> = offsets.iter().map(|point| DVec2::new(point[(axis + 1) % 3], point[(axis + 2) % 3])).collect();
    let mut corners = Vec::<usize>::new();
    Earcut::new().earcut(flat.iter().map(DVec2::to_array), &[], &mut corners);
    let wound = |&[a, b, c]: &[usize; 3]| {
        if (flat[b] - flat[a]).perp_dot(flat[c] - flat[a]) * normal[axis] < 0.0 { [a, c, b] } else { [a, b, c] }
    };
    (!corners.is_empty()).then(|| corners.as_chunks().0.iter().map(wound).collect())
}
