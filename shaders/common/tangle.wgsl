// Cloth that is already crossed. src/physics/tangle.rs gives the reasoning.

// Where an edge passes through a triangle.
struct Crossing {
    is_found: bool,
    // How far along the edge, and the weights of the triangle's corners.
    share: f32,
    weights: vec3f,
    // By how much the crossing shortens as the edge moves.
    pull: vec3f,
}

fn unit(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(guarded_square(vector));
}

// The edge is the first two corners of `own`.
fn find_crossing(own: mat3x3f, other: mat3x3f) -> Crossing {
    let face = cross(other[1] - other[0], other[2] - other[0]);
    let heights = face * mat2x3f(own[0] - other[0], own[1] - other[0]);
    if (heights.x < 0.0) == (heights.y < 0.0) {
        return Crossing();
    }
    let share = heights.x / (heights.x - heights.y);
    let edge = own[1] - own[0];
    let arms = other - mat3x3f(own[0], own[0], own[0]) - mat3x3f(edge, edge, edge) * share;
    let areas = face * mat3x3f(cross(arms[1], arms[2]), cross(arms[2], arms[0]), cross(arms[0], arms[1]));
    let normal = unit(face);
    let own_normal = unit(cross(edge, own[2] - own[0]));
    let line = unit(cross(own_normal, normal));
    let inwards = select(line, -line, dot(line, cross(own_normal, edge)) < 0.0);
    let rise = dot(unit(edge), normal);
    let slope = dot(unit(edge), inwards) * rise / max(rise * rise, SHALLOW_ANGLE * abs(rise) + TINY);
    return Crossing(all(areas >= vec3f(0.0)), share, areas / (dot(areas, vec3f(1.0)) + TINY), inwards - normal * slope);
}
