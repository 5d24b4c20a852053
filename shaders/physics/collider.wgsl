// A collider at one instant, as one cloth sees it, and the distance to its surface.

struct Obstacle {
    // In the cloth's local coordinates.
    collider: Collider,
    // How far off the surface the cloth rests, in m.
    margin: f32,
    // Gaps and overlaps under this (m) count as touching.
    slop: f32,
}

struct Surface {
    // Negative inside, in m.
    distance: f32,
    normal: vec3f,
}

fn new_obstacle(at_frame_start: Collider, elapsed: f32, cloth: Cloth, origin: vec3f) -> Obstacle {
    var collider = at_frame_start;
    collider.centre += between_origins(origin, collider.origin);
    if HAS_MOVING_COLLIDERS {
        collider.centre += collider.velocity * elapsed;
        let turn = collider.angular_velocity * elapsed;
        if any(turn != vec3f(0.0)) {
            collider.x_axis = turned(collider.x_axis, turn);
            collider.y_axis = turned(collider.y_axis, turn);
            collider.z_axis = turned(collider.z_axis, turn);
        }
    }
    let slop = SLOP_SHARE * (cloth.extent + collider.size);
    // A rigid body asks with a cloth of zeros, and meets all.
    let is_ignored = cloth.groups != 0u && (cloth.groups & collider.groups) == 0u;
    return Obstacle(collider, select(max(cloth.margin * collider.margin_share, slop), IGNORED_MARGIN, is_ignored), slop);
}

// The row that holds a collider in this substep.
fn row_at(index: u32) -> u32 {
    if HAS_TRACKS && colliders[index].track != 0u {
        return substep.first_moment + colliders[index].track - 1u;
    }
    return index;
}

// As it is `since` (s) after the start of the frame, within this substep.
fn obstacle_at(index: u32, since: f32, cloth: Cloth, origin: vec3f) -> Obstacle {
    let row = row_at(index);
    return new_obstacle(colliders[row], select(since, since - substep.elapsed, HAS_TRACKS && row != index), cloth, origin);
}

fn turned(vector: vec3f, turn: vec3f) -> vec3f {
    return rotated(quaternion_of(turn), vector);
}

// WGSL's sine may be off by 5e-4, so small turns, the usual ones, take the series.
fn quaternion_of(turn: vec3f) -> vec4f {
    let square = dot(turn, turn) / 4.0;
    let half_angle = sqrt(square + TINY);
    let series = vec2f(1.0) - square / vec2f(6.0, 2.0) * (1.0 - square / vec2f(20.0, 12.0) * (1.0 - square / vec2f(42.0, 30.0)));
    let parts = select(vec2f(sin(half_angle) / half_angle, cos(half_angle)), series, square < 0.25);
    return normalize(vec4f(turn * parts.x / 2.0, parts.y));
}

fn nearest_surface(obstacle: Obstacle, point: vec3f) -> Surface {
    let collider = obstacle.collider;
    var offset = point - collider.centre;
    if HAS_BOXES && collider.shape == SHAPE_BOX {
        return box_surface(collider, offset);
    }
    if collider.shape == SHAPE_PLANE {
        // Two products, because the plane's own point may be far away and would round the offset.
        return Surface(dot(point, collider.y_axis) - dot(collider.centre, collider.y_axis), collider.y_axis);
    }
    if HAS_CAPSULES {
        let half_length = collider.half_extents.y;
        offset -= collider.y_axis * clamp(dot(offset, collider.y_axis), -half_length, half_length);
    }
    return round_surface(offset, collider.radius);
}

fn round_surface(offset: vec3f, radius: f32) -> Surface {
    let nudged = offset + vec3f(0.0, AXIS_NUDGE, 0.0);
    let square = nonzero_square(nudged);
    let inverse_length = inverseSqrt(square);
    return Surface(square * inverse_length - radius, nudged * inverse_length);
}

fn box_surface(collider: Collider, offset: vec3f) -> Surface {
    let axes = mat3x3f(collider.x_axis, collider.y_axis, collider.z_axis);
    let local = offset * axes;
    let beyond = abs(local) - collider.half_extents;
    let furthest = max(max(beyond.x, beyond.y), beyond.z);
    let is_outside = furthest > AXIS_NUDGE;
    // Inside, the way out is through the nearest face.
    let away = select(vec3f(beyond >= vec3f(furthest)), max(beyond, vec3f(0.0)), is_outside);
    let square = nonzero_square(away);
    let inverse_length = inverseSqrt(square);
    let normal = select(away, -away, local < vec3f(0.0)) * inverse_length;
    return Surface(select(furthest, square * inverse_length, is_outside), axes * normal);
}

// The velocity that `point` would have if it were fixed to the obstacle.
fn surface_velocity(obstacle: Obstacle, point: vec3f) -> vec3f {
    let collider = obstacle.collider;
    return collider.velocity + cross(collider.angular_velocity, point - collider.centre);
}

// The least change of a `travel` (m/s) from `start` that keeps it from sinking into the obstacle within `seconds`.
fn deflection(obstacle: Obstacle, start: vec3f, travel: vec3f, seconds: f32) -> vec3f {
    let surface = nearest_surface(obstacle, start);
    return surface.normal * max(-dot(travel, surface.normal) - max(surface.distance - obstacle.margin, 0.0) / seconds, 0.0);
}

// A bound on the speed of its surface, in m/s.
fn surface_speed(obstacle: Obstacle) -> f32 {
    let collider = obstacle.collider;
    return length(collider.velocity) + length(collider.angular_velocity) * (length(collider.half_extents) + collider.radius);
}

fn axes_of(obstacle: Obstacle) -> mat3x3f {
    return mat3x3f(obstacle.collider.x_axis, obstacle.collider.y_axis, obstacle.collider.z_axis);
}

// Whether the obstacle can touch anything within `radius` (m) of `point` in the next `seconds`.
fn is_within_reach(obstacle: Obstacle, point: vec3f, radius: f32, seconds: f32) -> bool {
    let speed = length(obstacle.collider.velocity);
    let arm = distance(point, obstacle.collider.centre) + radius + speed * seconds;
    let sweep = (speed + length(obstacle.collider.angular_velocity) * arm) * seconds;
    return nearest_surface(obstacle, point).distance <= radius + sweep + 2.0 * (obstacle.margin + obstacle.slop);
}

// A guess at the radius (m) that particles within `radius`, at up to `speed`, stay in for `seconds`.
fn roaming_radius(radius: f32, speed: f32, seconds: f32) -> f32 {
    return 1.25 * radius + 1.5 * speed * seconds;
}
