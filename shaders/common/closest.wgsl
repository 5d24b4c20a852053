// The closest points of segments and triangles.

// How far along a segment, from 0 to 1, its point nearest to `point` lies.
fn share_along(start: vec3f, end: vec3f, point: vec3f) -> f32 {
    return saturate(dot(point - start, end - start) / guarded_square(end - start));
}

// The same for the closest points of two segments.
fn closest_shares(first: mat2x3f, second: mat2x3f) -> vec2f {
    let along = second[1] - second[0];
    let normal = cross(first[1] - first[0], along);
    let of_lines = saturate(dot(cross(second[0] - first[0], along), normal) / guarded_square(normal));
    let on_second = share_along(second[0], second[1], first[0] + (first[1] - first[0]) * of_lines);
    let is_inside = 0.0 < on_second && on_second < 1.0;
    return vec2f(select(share_along(first[0], first[1], second[0] + along * on_second), of_lines, is_inside), on_second);
}

// The weights of the corners in a triangle's point nearest to `point`.
fn closest_weights(corners: mat3x3f, point: vec3f) -> vec3f {
    let arms = corners - mat3x3f(point, point, point);
    let face = cross(corners[1] - corners[0], corners[2] - corners[0]);
    let areas = face * mat3x3f(cross(arms[1], arms[2]), cross(arms[2], arms[0]), cross(arms[0], arms[1]));
    if all(areas > vec3f(0.0)) {
        return areas / dot(areas, vec3f(1.0));
    }
    let ab = share_along(arms[0], arms[1], vec3f(0.0));
    let bc = share_along(arms[1], arms[2], vec3f(0.0));
    let ca = share_along(arms[2], arms[0], vec3f(0.0));
    return nearer(arms, nearer(arms, vec3f(1.0 - ab, ab, 0.0), vec3f(0.0, 1.0 - bc, bc)), vec3f(ca, 0.0, 1.0 - ca));
}

fn nearer(arms: mat3x3f, first: vec3f, second: vec3f) -> vec3f {
    return select(first, second, guarded_square(arms * second) < guarded_square(arms * first));
}
