// A mesh collider is met one triangle at a time. src/physics/facet.rs gives the reasoning.

fn is_facet(obstacle: Obstacle) -> bool {
    return HAS_MESHES && obstacle.collider.shape == SHAPE_MESH;
}

fn nearest_of_target(obstacle: Obstacle, point: vec3f) -> Surface {
    if is_facet(obstacle) {
        return facet_surface(obstacle.facet, point);
    }
    return nearest_surface(obstacle, point);
}

fn velocity_of_target(obstacle: Obstacle, point: vec3f) -> vec3f {
    if HAS_SKINS {
        return surface_velocity(obstacle, point) + obstacle.drift;
    }
    return surface_velocity(obstacle, point);
}

// The tangent plane to clip a `path` (m) from `start` against, and the start's height over it.
fn first_plane(obstacle: Obstacle, start: vec3f, path: vec3f) -> Surface {
    if is_facet(obstacle) {
        let face = own_plane(obstacle.facet, start);
        if face.distance + min(dot(face.normal, path), 0.0) > obstacle.margin - obstacle.slop {
            return face;
        }
        let last = facet_surface(obstacle.facet, start + path);
        let height = last.distance - dot(last.normal, path);
        if height > obstacle.margin - obstacle.slop {
            return Surface(height, last.normal);
        }
    }
    return nearest_of_target(obstacle, start);
}

// Whether a `path` (m) from `start` is in front of the tangent plane at one of its ends, or of the triangle's own.
fn is_missed(obstacle: Obstacle, start: vec3f, path: vec3f) -> bool {
    let first = facet_surface(obstacle.facet, start);
    let last = facet_surface(obstacle.facet, start + path);
    let ahead = first.distance + dot(first.normal, path);
    let behind = last.distance - dot(last.normal, path);
    let face = own_plane(obstacle.facet, start);
    let above = face.distance + min(dot(face.normal, path), 0.0);
    return max(max(ahead, above), min(behind, last.distance)) >= min(obstacle.slop * LAST_CLEARANCE, first.distance);
}

// The triangle's plane, facing `point`.
fn own_plane(facet: mat3x3f, point: vec3f) -> Surface {
    let face = cross(facet[1] - facet[0], facet[2] - facet[0]);
    let normal = select(face, -face, dot(point - facet[0], face) < 0.0) * inverseSqrt(guarded_square(face));
    return Surface(dot(point - facet[0], normal), normal);
}

fn facet_surface(facet: mat3x3f, point: vec3f) -> Surface {
    let face = own_plane(facet, point);
    let first = beside_edge(facet[1] - facet[0], point - facet[0]);
    let second = beside_edge(facet[2] - facet[1], point - facet[1]);
    let third = beside_edge(facet[0] - facet[2], point - facet[2]);
    let away = select(shorter(shorter(first, second), third), face.normal * face.distance, is_over(facet, point)) + face.normal * AXIS_NUDGE;
    let inverse_length = inverseSqrt(guarded_square(away));
    return Surface(guarded_square(away) * inverse_length, away * inverse_length);
}

// What the corners' `values` come to at the point of the triangle that is nearest to `point`.
fn value_near(facet: mat3x3f, values: mat3x3f, point: vec3f) -> vec3f {
    let surface = facet_surface(facet, point);
    let offset = point - surface.normal * surface.distance - facet[0];
    let face = cross(facet[1] - facet[0], facet[2] - facet[0]);
    let second = saturate(dot(cross(offset, facet[2] - facet[0]), face) / guarded_square(face));
    let third = clamp(dot(cross(facet[1] - facet[0], offset), face) / guarded_square(face), 0.0, 1.0 - second);
    return values[0] + (values[1] - values[0]) * second + (values[2] - values[0]) * third;
}

// From the nearest point of an edge.
fn beside_edge(edge: vec3f, offset: vec3f) -> vec3f {
    return offset - edge * saturate(dot(offset, edge) / guarded_square(edge));
}

// Whether `point` lies straight above or below the triangle.
fn is_over(facet: mat3x3f, point: vec3f) -> bool {
    let turns = mat3x3f(
        cross(facet[1] - facet[0], point - facet[0]),
        cross(facet[2] - facet[1], point - facet[1]),
        cross(facet[0] - facet[2], point - facet[2]),
    );
    let face = cross(facet[1] - facet[0], facet[2] - facet[0]);
    return all(face * turns > vec3f(-OVERHANG * dot(face, face)));
}

fn shorter(first: vec3f, second: vec3f) -> vec3f {
    return select(first, second, dot(second, second) < dot(first, first));
}

// In the obstacle's own axes: a motion's start and end, a ball around it, and the node that has been reached.
struct Search {
    start: vec3f,
    end: vec3f,
    centre: vec3f,
    radius: f32,
    cursor: u32,
    is_second: bool,
    // Whether a triangle was left for the second search.
    is_waiting: bool,
    seconds: f32,
}

// In a tree that keeps its shape, around a `point` of the cloth.
fn search_around(obstacle: Obstacle, point: vec3f, radius: f32) -> Search {
    let centre = (point - obstacle.collider.centre) * axes_of(obstacle);
    return Search(centre, centre, centre, radius, 0u, false, false, 0.0);
}

fn new_search(obstacle: Obstacle, motion: Motion, seconds: f32) -> Search {
    let collider = obstacle.collider;
    let axes = axes_of(obstacle);
    let halfway = (motion.travel - surface_velocity(obstacle, motion.position)) * (seconds / 2.0);
    let centre = motion.position + halfway - collider.centre;
    let radius = length(halfway) + SEARCH_MARGINS * (obstacle.margin + obstacle.slop);
    return Search((centre - halfway) * axes, (centre + halfway) * axes, centre * axes, radius, 0u, false, false, seconds);
}
