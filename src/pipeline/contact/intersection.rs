//! Cloth that is already crossed.
//!
//! It does not collide along the crossing, which is under tension like a thread, and so shrinks until it is gone.

use glam::DVec3;

use super::broad_phase::Boxes;
use super::nodes::Nodes;
use crate::math::{Real, TINY};
use crate::model::{Kind, Side, Topology};

/// The tension, as the acceleration (m/s²) that it gives a vertex.
pub const TENSION: f64 = 100.0;
/// Cloth that crosses at a smaller angle (radians) than this is pulled no harder.
pub const SHALLOW_ANGLE: f64 = 0.25;

/// Where an edge passes through a triangle.
struct Crossing {
    /// How far along the edge, and the weights of the triangle's corners.
    share: f64,
    weights: DVec3,
    /// By how much the crossing shortens as the edge moves.
    pull: DVec3,
}

/// The edge is the first two corners of `own`.
#[inline]
fn find_crossing(own: [DVec3; 3], [a, b, c]: [DVec3; 3]) -> Option<Crossing> {
    let face = (b - a).cross(c - a);
    let [from, to] = [own[0], own[1]].map(|end| (end - a).dot(face));
    if (from < 0.0) == (to < 0.0) {
        return None;
    }
    let (share, edge) = (from / (from - to), own[1] - own[0]);
    let [a, b, c] = [a, b, c].map(|corner| corner - own[0] - edge * share);
    let areas = DVec3::new(b.cross(c).dot(face), c.cross(a).dot(face), a.cross(b).dot(face));
    if areas.min_element() < 0.0 {
        return None;
    }
    let unit = |vector: DVec3| vector / (vector.length_squared() + TINY).sqrt();
    let (normal, own_normal) = (unit(face), unit(edge.cross(own[2] - own[0])));
    let line = unit(own_normal.cross(normal));
    let inwards = if line.dot(own_normal.cross(edge)) < 0.0 { -line } else { line };
    let rise = unit(edge).dot(normal);
    let slope = unit(edge).dot(inwards) * rise / (rise * rise).max(SHALLOW_ANGLE * rise.abs() + TINY);
    Some(Crossing { share, weights: areas / (areas.element_sum() + TINY), pull: inwards - normal * slope })
}

/// A search gives up after so many overlaps for each face.
const MAX_OVERLAPS: usize = 256;

/// The force (N) on each node of each edge and face that cross, among the `faces` that are marked and those near them.
pub fn tensions<R: Real>(zero: R, faces: &impl Boxes<R>, topology: &Topology, nodes: &Nodes<R>) -> Vec<(u32, DVec3)> {
    let features = &topology.features(Side::Cloth, Kind::Face)[..topology.colliding[Kind::Face as usize]];
    let (mut forces, mut budget) = (Vec::new(), MAX_OVERLAPS * features.len());
    let mut pull = |own: [u32; 3], face: [u32; 3]| {
        for side in [[0, 1, 2], [1, 2, 0], [2, 0, 1]].map(|corners| corners.map(|corner| own[corner])) {
            if face.contains(&side[0]) || face.contains(&side[1]) || topology.are_sewn_together(&side[..2], &face) {
                continue;
            }
            let [wing, corners] = [side, face].map(|face| face.map(|node| nodes.position(node)));
            if let Some(Crossing { share, weights, pull }) = find_crossing(wing, corners) {
                let force = pull * TENSION * topology.surface(side[0]).mass.min(topology.surface(face[0]).mass);
                forces.extend([(side[0], force * (1.0 - share)), (side[1], force * share)]);
                forces.extend((0..3).map(|corner| (face[corner], force * -weights[corner])));
            }
        }
    };
    faces.overlaps(zero, 0..features.len(), faces, |own, other| {
        if let Some(&other) = features.get(other).filter(|other| topology.share_a_group(features[own][0], other[0])) {
            pull(features[own], other);
            pull(other, features[own]);
        }
        budget = budget.saturating_sub(1);
        budget > 0
    });
    forces
}
