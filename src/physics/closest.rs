//! The closest points of segments and triangles.

use glam::{DVec2, DVec3};

use super::real::TINY;

/// How far along a segment, from 0 to 1, its point nearest to `point` lies.
#[inline(always)]
pub fn share_along([start, end]: [DVec3; 2], point: DVec3) -> f64 {
    ((point - start).dot(end - start) / (start.distance_squared(end) + TINY)).clamp(0.0, 1.0)
}

/// The same for the closest points of two segments.
#[inline(always)]
pub fn closest_shares(first: [DVec3; 2], second: [DVec3; 2]) -> DVec2 {
    let along = second[1] - second[0];
    let across = (first[1] - first[0]).cross(along);
    let of_lines = ((second[0] - first[0]).cross(along).dot(across) / (across.length_squared() + TINY)).clamp(0.0, 1.0);
    let on_second = share_along(second, first[0].lerp(first[1], of_lines));
    let is_inside = 0.0 < on_second && on_second < 1.0;
    DVec2::new(if is_inside { of_lines } else { share_along(first, second[0].lerp(second[1], on_second)) }, on_second)
}

/// The weights of the corners in a triangle's point nearest to `point`.
#[inline(always)]
pub fn closest_weights([a, b, c]: [DVec3; 3], point: DVec3) -> DVec3 {
    let (face, [a, b, c]) = ((b - a).cross(c - a), [a - point, b - point, c - point]);
    let areas = DVec3::new(b.cross(c).dot(face), c.cross(a).dot(face), a.cross(b).dot(face));
    if areas.min_element() > 0.0 {
        return areas / areas.element_sum();
    }
    let [ab, bc, ca] =
        [share_along([a, b], DVec3::ZERO), share_along([b, c], DVec3::ZERO), share_along([c, a], DVec3::ZERO)];
    let square = |weights: DVec3| (a * weights.x + b * weights.y + c * weights.z).length_squared();
    let nearer = |first: DVec3, second: DVec3| if square(second) < square(first) { second } else { first };
    nearer(nearer(DVec3::new(1.0 - ab, ab, 0.0), DVec3::new(0.0, 1.0 - bc, bc)), DVec3::new(ca, 0.0, 1.0 - ca))
}
