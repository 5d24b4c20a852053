// A rigid body by itself. src/physics/rigid/body.rs gives the reasoning.

struct Body {
    // Its position is their sum, in m. The origin moves in steps, so that slow motion is not rounded away.
    origin: vec3f,
    offset: vec3f,
    orientation: vec4f,
    velocity: vec3f,
    angular_velocity: vec3f,
    // About its own axes.
    inertia: vec3f,
    mass: f32,
    // Of the cloth, in N and N·m.
    force: vec3f,
    torque: vec3f,
    // See `Padding` in src/physics/rigid/constraint.rs.
    pushes_along: vec3f,
    padding: f32,
    pushes_against: vec3f,
}

// What impulses act on.
struct Rigid {
    velocity: vec3f,
    inverse_mass: f32,
    angular_velocity: vec3f,
    // About the world's axes.
    inverse_inertia: mat3x3f,
}

const IDENTITY = mat3x3f(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0);

// The matrix that takes the cross product of `vector` with another.
fn crossing(vector: vec3f) -> mat3x3f {
    return mat3x3f(0.0, vector.z, -vector.y, -vector.z, 0.0, vector.x, vector.y, -vector.x, 0.0);
}

fn diagonal(vector: vec3f) -> mat3x3f {
    return mat3x3f(vector.x, 0.0, 0.0, 0.0, vector.y, 0.0, 0.0, 0.0, vector.z);
}

fn inverted(matrix: mat3x3f) -> mat3x3f {
    let rows = mat3x3f(cross(matrix[1], matrix[2]), cross(matrix[2], matrix[0]), cross(matrix[0], matrix[1]));
    return transpose(rows) * (1.0 / dot(matrix[0], rows[0]));
}

fn clamp_length(vector: vec3f, longest: f32) -> vec3f {
    return vector * min(longest * inverseSqrt(nonzero_square(vector)), 1.0);
}

fn body_axes(body: Body) -> mat3x3f {
    let turn = body.orientation;
    return mat3x3f(rotated(turn, IDENTITY[0]), rotated(turn, IDENTITY[1]), rotated(turn, IDENTITY[2]));
}

fn rigid_of(body: Body) -> Rigid {
    let axes = body_axes(body);
    return Rigid(body.velocity, 1.0 / body.mass, body.angular_velocity, axes * diagonal(1.0 / body.inertia) * transpose(axes));
}

// The `shape` where the body is, seen from `origin`.
fn collider_of(body: Body, shape: Collider, origin: vec3f) -> Collider {
    var collider = shape;
    let axes = body_axes(body);
    collider.origin = vec3f(0.0);
    collider.centre = between_origins(origin, body.origin) + body.offset;
    collider.x_axis = axes[0];
    collider.y_axis = axes[1];
    collider.z_axis = axes[2];
    collider.velocity = body.velocity;
    collider.angular_velocity = body.angular_velocity;
    return collider;
}

// How far a shape reaches from its centre, in m.
fn reach_of(shape: Collider) -> f32 {
    return length(shape.half_extents) + shape.radius;
}

// Of the point at `arm` (m) from its centre.
fn velocity_at(rigid: Rigid, arm: vec3f) -> vec3f {
    return rigid.velocity + cross(rigid.angular_velocity, arm);
}

// After an `impulse` (N·s) through its centre and an angular one.
fn struck(rigid: Rigid, impulse: vec3f, angular_impulse: vec3f) -> Rigid {
    var after = rigid;
    after.velocity += impulse * rigid.inverse_mass;
    after.angular_velocity += rigid.inverse_inertia * angular_impulse;
    return after;
}

// From an impulse at `arm` to the change of velocity there.
fn mobility_at(rigid: Rigid, arm: vec3f) -> mat3x3f {
    return IDENTITY * rigid.inverse_mass - crossing(arm) * rigid.inverse_inertia * crossing(arm);
}

// The change of `spin` (rad/s, in the body's axes) in `seconds`: one Newton step of implicit Euler on Euler's equations.
fn gyroscopic_change(spin: vec3f, inertia: vec3f, seconds: f32) -> vec3f {
    let momentum = inertia * spin;
    let slope = diagonal(inertia) + (crossing(spin) * diagonal(inertia) - crossing(momentum)) * seconds;
    return inverted(slope) * cross(momentum, spin) * seconds;
}

// Of unit quaternions: first the turn `old`, then `step`. The change, which also restores the length, is added last.
// Scaling `old` by nearly one would round it the same way in every substep, and so tilt a spinning body.
fn product(step: vec4f, old: vec4f) -> vec4f {
    let change = vec4f(old.w * step.xyz + cross(step.xyz, old.xyz), -dot(step.xyz, old.xyz));
    return old + (change + old * (step.w - 1.0 + step.w * (1.0 - dot(old, old)) / 2.0));
}

// After `seconds` of free flight.
fn tumbled(start: Body, seconds: f32) -> Body {
    var body = start;
    let largest = max(max(body.inertia.x, body.inertia.y), body.inertia.z);
    let turns = clamp(ceil(length(body.angular_velocity) * seconds / MAX_TURN), 1.0, f32(MAX_TURNS));
    for (var turn = 0.0; turn < turns; turn += 1.0) {
        let old = body.orientation;
        if any(body.inertia != vec3f(largest)) {
            let spin = rotated(vec4f(-old.xyz, old.w), body.angular_velocity);
            body.angular_velocity += rotated(old, gyroscopic_change(spin, body.inertia / largest, seconds / turns));
        }
        body.orientation = product(quaternion_of(body.angular_velocity * (seconds / turns)), old);
    }
    body.offset += body.velocity * seconds;
    let shift = origin_shift(body.offset, BODY_QUANTUM);
    body.origin += shift;
    body.offset -= shift;
    return body;
}
