//! Cloth that is already crossed.
//!
//! It does not collide along the crossing, which is under tension like a thread, and so shrinks until it is gone.

use glam::DVec3;

use super::real::TINY;

/// The tension, as the acceleration (m/s²) that it gives a vertex.
pub const TENSION: f64 = 100.0;
/// Cloth that crosses at a smaller angle (radians) than this is pulled no harder.
pub const SHALLOW_ANGLE: f64 = 0.25;

/// Where an edge passes through a triangle.
pub struct Crossing {
    /// How far along the edge, and the weights of the triangle's corners.
    pub share: f64,
    pub weights: DVec3,
    /// By how much the crossing shortens as the edge moves.
    pub pull: DVec3,
}

/// The edge is the first two corners of `own`.
#[inline]
pub fn find_crossing(own: [DVec3; 3], [a, b, c]: [DVec3; 3]) -> Option<Crossing> {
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
