// A rigid body and the particles on it. src/physics/grip.rs gives the reasoning.

struct Grip {
    arm: vec3f,
    mass: f32,
    travel: vec3f,
    // Zero for a tie, which holds in all directions.
    normal: vec3f,
    lift: vec3f,
}

// Over the particles that touch, for one guess at the body's velocity.
struct Haul {
    impulse: vec3f,
    work: f32,
    angular_impulse: vec3f,
    square: f32,
    straight: mat3x3f,
    mixed: mat3x3f,
    angular: mat3x3f,
}

// Whether a particle may meet a body within `seconds`. `speed` (m/s) bounds how fast they close.
fn may_grip(body: Obstacle, position: vec3f, speed: f32, coarseness: f32, seconds: f32) -> bool {
    return nearest_surface(body, position).distance < body.margin + LISTED_SHARE * coarseness + 2.0 * speed * seconds;
}

// For a particle that moved from `start` at `travel` for `seconds`. The body is where it was before that.
fn touching(body: Obstacle, mass: f32, start: vec3f, travel: vec3f, seconds: f32) -> Grip {
    let surface = nearest_surface(body, start);
    let above = surface.distance - body.margin;
    let height = select(0.0, above, abs(above) > body.slop);
    let lift = surface.normal * clamp(-height, 0.0, MAX_LIFT_SPEED * seconds);
    return Grip(start - body.collider.centre, mass, travel + surface.normal * (max(height, 0.0) / seconds), surface.normal, lift);
}

// Likewise for one that belongs at `anchor`, in the body's axes.
fn tied(body: Obstacle, mass: f32, start: vec3f, travel: vec3f, anchor: vec3f, seconds: f32) -> Grip {
    let arm = start - body.collider.centre;
    let stray = clamp_length((arm - axes_of(body) * anchor) / seconds, MAX_LIFT_SPEED);
    return Grip(arm, mass, travel + stray, vec3f(0.0), vec3f(0.0));
}

fn is_tie(grip: Grip) -> bool {
    return all(grip.normal == vec3f(0.0));
}

// The change of its velocity if the body moves so.
fn change_under(grip: Grip, body: Rigid, friction: f32) -> vec3f {
    let relative = grip.travel - velocity_at(body, grip.arm);
    return select(impulse(relative, grip.normal, max(-dot(relative, grip.normal), 0.0), friction), -relative, is_tie(grip));
}

// How much of a change of the body's velocity it would follow, after such a `change`.
fn following(grip: Grip, body: Rigid, change: vec3f) -> mat3x3f {
    let normal = grip.normal;
    let slide = across(grip.travel - velocity_at(body, grip.arm), normal);
    let stopped = select(min(sqrt(guarded_square(across(change, normal)) / guarded_square(slide)), 1.0), 1.0, is_tie(grip));
    return IDENTITY * stopped + mat3x3f(normal * normal.x, normal * normal.y, normal * normal.z) * (1.0 - stopped);
}

fn haul_of(grip: Grip, free: Rigid, guess: Rigid, change: vec3f) -> Haul {
    let mass = following(grip, guess, change) * grip.mass;
    let lever = crossing(grip.arm);
    return Haul(
        -change * grip.mass,
        -grip.mass * dot(change, grip.travel - velocity_at(free, grip.arm)),
        -cross(grip.arm, change) * grip.mass,
        grip.mass * dot(change, change),
        mass,
        lever * mass,
        lever * mass * transpose(lever),
    );
}

fn joined(first: Haul, second: Haul) -> Haul {
    return Haul(
        first.impulse + second.impulse,
        first.work + second.work,
        first.angular_impulse + second.angular_impulse,
        first.square + second.square,
        first.straight + second.straight,
        first.mixed + second.mixed,
        first.angular + second.angular,
    );
}

// One step of Newton's method from `guess`, which the impulses would turn into `outcome`.
fn improved(haul: Haul, guess: Rigid, outcome: Rigid) -> Rigid {
    let miss = outcome.velocity - guess.velocity;
    let yielding = inverted(IDENTITY + haul.straight * guess.inverse_mass);
    let turning = guess.inverse_inertia * haul.mixed * yielding;
    let dragging = transpose(haul.mixed) * guess.inverse_mass;
    let slope = IDENTITY + guess.inverse_inertia * haul.angular - turning * dragging;
    let turn = inverted(slope) * (outcome.angular_velocity - guess.angular_velocity - turning * miss);
    var better = guess;
    better.velocity += yielding * (miss - dragging * turn);
    better.angular_velocity += turn;
    return better;
}

// The share of the impulses that is safe to apply.
fn safe_share(haul: Haul, body: Rigid) -> f32 {
    let own = dot(haul.impulse, haul.impulse) * body.inverse_mass + dot(haul.angular_impulse, body.inverse_inertia * haul.angular_impulse);
    return saturate(MAX_OVERSHOOT * haul.work / (haul.square + own + TINY));
}

// How far (m/s) the body is from what the particles took it for, where it reaches `size` (m).
fn miss_of(guess: Rigid, outcome: Rigid, size: f32) -> f32 {
    return distance(outcome.velocity, guess.velocity) + size * distance(outcome.angular_velocity, guess.angular_velocity);
}
