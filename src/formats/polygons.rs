//! Collects faces of any number of corners, and splits them into triangles.

use std::collections::BTreeMap;

use earcut::Earcut;
use glam::{DVec2, DVec3, Vec2};

use super::checks::{CUT_SHORT, check_count, check_triangle_count};
use super::{Mesh, Parts};

/// Clipping the ears of a tangled polygon takes more than quadratic time.
const MAX_CORNERS: u32 = 4096;
/// A quad keeps its first diagonal unless the other gives far fuller triangles.
const OTHER_DIAGONAL_GAIN: f64 = 4.0;
/// Corners are rounded to this many steps of a polygon's reach. Every area is then exact in `f64`, as ear clipping needs.
const STEPS: f64 = (1 << 24) as f64;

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

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Every corner must index `positions`. The `parts` are those of the faces before they are split.
    pub fn into_mesh(self, positions: Vec<DVec3>, parts: Parts) -> Mesh {
        let mut mesh = Mesh { positions, ..Mesh::default() };
        mesh.parts.names = parts.names;
        let mut points = Vec::new();
        let mut start = 0;
        for (index, end) in self.ends.into_iter().enumerate() {
            let face = &self.corners[start..end];
            points.clear();
            points.extend(face.iter().map(|&vertex| mesh.positions[vertex as usize]));
            split(&points, |triangle| {
                mesh.triangles.push(triangle.map(|corner| face[corner]));
                mesh.parts.of_faces.extend(parts.of_faces.get(index));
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
        _ => match triangulate(points) {
            Some(triangles) => triangles.into_iter().for_each(emit),
            // It has no area, which the repair reports.
            None => (2..points.len()).for_each(|corner| emit([0, corner - 1, corner])),
        },
    }
}

/// The constrained Delaunay triangulation, whose smallest angle is the largest that the corners allow.
fn triangulate(points: &[DVec3]) -> Option<Vec<[usize; 3]>> {
    let offsets: Vec<_> = points.iter().map(|&point| point - points[0]).collect();
    let normal = offsets.windows(2).map(|pair| pair[0].cross(pair[1])).sum::<DVec3>().try_normalize()?;
    let (across, along) = normal.any_orthonormal_pair();
    let step = offsets.iter().map(|offset| offset.length()).fold(0.0, f64::max) / STEPS;
    let in_plane = |corner: usize| [across, along].map(|axis| (offsets[corner].dot(axis) / step).round());
    let is_distinct = |&corner: &usize| in_plane(corner) != in_plane((corner + 1) % points.len());
    let corners: Vec<_> = (0..points.len()).filter(is_distinct).collect();
    let flat: Vec<_> = corners.iter().map(|&corner| in_plane(corner)).collect();
    let mut ears = Vec::<usize>::new();
    Earcut::new().earcut(flat.iter().copied(), &[], &mut ears);
    if ears.is_empty() {
        return None;
    }
    let mut triangles = ears.as_chunks().0.to_vec();
    // Corners in their own order are wound as the polygon is.
    triangles.iter_mut().for_each(|triangle| triangle.sort_unstable());
    // Any other gap comes of a tangled outline, and stays open.
    let is_flat = |gap: &[usize; 3]| {
        let [a, b, c] = gap.map(|corner| DVec2::from(flat[corner]));
        (b - a).perp_dot(c - a) == 0.0
    };
    triangles.extend(gaps(&triangles, corners.len()).into_iter().filter(is_flat));
    earcut::refine(triangles.as_flattened_mut(), &flat);
    Some(triangles.iter().map(|triangle| triangle.map(|corner| corners[corner])).collect())
}

/// What `triangles` of ascending corners leave open of a polygon with `count` corners.
///
/// Ear clipping skips corners that are exactly in line, and cloth would tear there.
/// The flat triangles that close those gaps are then flipped away like any sliver.
fn gaps(triangles: &[[usize; 3]], count: usize) -> Vec<[usize; 3]> {
    let middles: BTreeMap<_, _> = triangles.iter().map(|&[first, middle, last]| ((first, last), middle)).collect();
    let (mut gaps, mut diagonals) = (Vec::new(), vec![(0, count - 1)]);
    while let Some((first, last)) = diagonals.pop() {
        if last - first < 2 {
            continue;
        }
        let middle = middles.get(&(first, last)).copied().unwrap_or_else(|| {
            let longest = middles.range((first, first)..(first, last)).next_back();
            let middle = longest.map_or(first + 1, |(&(_, end), _)| end);
            gaps.push([first, middle, last]);
            middle
        });
        diagonals.extend([(first, middle), (middle, last)]);
    }
    gaps
}
