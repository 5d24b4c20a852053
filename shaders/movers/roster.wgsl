// The list of particles near rigid bodies, and what its kernels share. src/movers/grips.rs is their twin.

struct Near {
    // Before the substep, from the origin that its cloth had then.
    start: vec3f,
    vertex: u32,
    origin: vec3f,
    cloth: u32,
    // Of a tie, in its body's axes.
    anchor: vec3f,
    mass: f32,
    // A bit for each body that it may meet.
    bodies: vec2u,
    is_tied: u32,
    // On the body at hand.
    grip: Grip,
}

// The ties come first, and stay.
struct Roster {
    ties: u32,
    count: u32,
    // For each body, the first entry that may meet it and the one after the last.
    ranges: array<vec2u, MAX_BODIES>,
    nears: array<Near>,
}

@group(0) @binding(0) var<uniform> substep: Substep;
@group(0) @binding(1) var<storage, read_write> heads: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> tails: array<vec2f>;
@group(0) @binding(3) var<storage> cloths: array<Cloth>;
@group(0) @binding(4) var<storage> colliders: array<Collider>;
@group(0) @binding(5) var<storage> placements: array<Placement>;
@group(0) @binding(6) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(7) var<storage, read_write> roster: Roster;

fn body_obstacle(body: u32, cloth: u32) -> Obstacle {
    let collider = collider_of(bodies[body], colliders[substep.colliders + body], placements[cloth].origin);
    return new_obstacle(collider, 0.0, cloths[cloth], vec3f(0.0));
}

fn bit_of(body: u32) -> vec2u {
    return select(vec2u(0u), vec2u(1u << (body % 32u)), vec2u(body / 32u) == vec2u(0u, 1u));
}

fn may_meet(item: u32, body: u32) -> bool {
    return any((roster.nears[item].bodies & bit_of(body)) != vec2u(0u));
}
