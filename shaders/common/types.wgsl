// What the host and the kernels share. A test checks every offset against src/backends/gpu/layout.rs.

// The same for all particles in one substep, or in one stage of it.
struct Substep {
    // Gravity times the substep, in m/s.
    fall: vec3f,
    seconds: f32,
    // Without the gusts.
    wind: vec3f,
    // Since the start of the frame, in s.
    elapsed: f32,
    drag_loss: f32,
    frame_seconds: f32,
    frame: u32,
    // Those that have a closed form and no mass.
    colliders: u32,
    tiles: u32,
    // The rest is for the integrators that take several passes.
    particles: u32,
    // The linear drag's rate times the substep.
    drag: f32,
    is_fresh: u32,
    // Of a Runge-Kutta stage: see src/physics/integrators/runge_kutta.rs.
    velocity: vec4f,
    travel: vec4f,
    span: f32,
    // Which stage or linearisation this is, and how many there are.
    stage: u32,
    stages: u32,
    // See src/physics/integrators/implicit.rs.
    memory: f32,
    // The share of a substep by which positions trail a change of velocity.
    lag: f32,
    // See src/pipeline/contact/solver.rs.
    force_rate: f32,
    // Of an adaptive step in m, or of an implicit solve in m/s².
    tolerance: f32,
    max_iterations: u32,
    // See src/pipeline/integrators/explicit.rs.
    bending_lead: f32,
    renews_bending: u32,
    // Its place in the table, and the substeps that a resident kernel takes from it on.
    row: u32,
    run_length: u32,
    // The rest is for what moves. This substep's rows start here, among the colliders and among the carriers.
    first_moment: u32,
    first_carrier: u32,
    carriers: u32,
    moving_pins: u32,
    // To the end of the frame, this one included.
    substeps_left: u32,
    reanchors: u32,
    // The rest is for contacts: see `Clock` in src/pipeline/contact/nodes.rs. The shells' poses start here.
    bodies: u32,
    clock_before: vec4f,
    clock_after: vec4f,
    poses_before: u32,
    poses_after: u32,
    max_contacts: u32,
    // Whether this frame adds up the impulses of the colliders.
    measures_forces: u32,
}

// Pairs are (warp, weft). src/model/stencil.rs explains the spring constants.
struct Cloth {
    particles: vec2i,
    spacing: vec2f,
    structural: vec2f,
    bend: vec2f,
    first_vertex: u32,
    diagonal: f32,
    diagonal_length: f32,
    skip: f32,
    twist: f32,
    damping: f32,
    shear_damping: f32,
    border_share: f32,
    // The substep over an interior particle's mass, in s/kg.
    mobility: f32,
    exposure: f32,
    margin: f32,
    extent: f32,
    origin_quantum: f32,
    // Its mass over an interior particle's.
    weight: f32,
    // On the squared angular frequency, in 1/s².
    frequency_bound: f32,
    // For friction in an implicit step, in m/s².
    max_support: f32,
    // The share of a substep that a stable step takes.
    stable_share: f32,
    // The vertex that its origin follows.
    middle_vertex: u32,
    // Where the tables of a mesh start.
    sites: u32,
    lists: u32,
    triangles: u32,
    is_multirate: u32,
    // A bit for each collision group.
    groups: u32,
    // In Pa.
    pressure: f32,
    // At both ends of the frame, in m/s.
    first_gust: vec3f,
    last_gust: vec3f,
    // The rows of the primitives of its world.
    first_collider: u32,
    colliders: u32,
}

// In the middle of a substep, in m/s.
fn wind_on(cloth: Cloth, substep: Substep) -> vec3f {
    return substep.wind + mix(cloth.first_gust, cloth.last_gust, (substep.elapsed + substep.seconds / 2.0) / substep.frame_seconds);
}

// A cloth's local origin, and how far it moved when last it could, in m.
struct Placement {
    origin: vec3f,
    shift: vec3f,
}

// The part of a cloth that one workgroup steps.
struct Tile {
    // Its first column and row.
    corner: vec2i,
    cloth: u32,
    is_loaded: u32,
    // As measured by `inspect`, in m and m/s.
    centre: vec3f,
    radius: f32,
    origin: vec3f,
    speed: f32,
    // `nearby` holds for particles within this distance of the centre and under this speed.
    radius_limit_squared: f32,
    speed_limit_squared: f32,
    nearby_count: u32,
    nearby: array<u32, MAX_NEARBY>,
}

// At the start of the frame, in world coordinates. Primitives without a mass come first, then the shapes of the
// others, and then for each substep a moment of each one that has keys.
struct Collider {
    centre: vec3f,
    shape: u32,
    x_axis: vec3f,
    radius: f32,
    y_axis: vec3f,
    friction: f32,
    z_axis: vec3f,
    restitution: f32,
    half_extents: vec3f,
    // The largest half extent plus the radius, in m.
    size: f32,
    velocity: vec3f,
    // The share of a cloth's margin at which it stops that.
    margin_share: f32,
    angular_velocity: vec3f,
    // Its place among those that have keys, from one. Its velocities then only bound its speeds.
    track: u32,
    // In the table, the centre is counted from here, so that it is as exact far from the world's origin.
    origin: vec3f,
    rolling_resistance: f32,
    groups: u32,
    // Within a batch.
    world: u32,
    // Of a finger, whose row is its mount: the other's place among the bodies, from one, and its motor.
    partner: u32,
    acceleration: f32,
    outward: vec3f,
    speed: f32,
    forward: vec3f,
    is_hand: u32,
}

// Position (m, from the cloth's origin) and velocity (m/s). It is stored as a vec4 head and a
// vec2 tail: two aligned loads, and no padding.
struct Particle {
    position: vec3f,
    velocity: vec3f,
}

fn join_particle(head: vec4f, tail: vec2f) -> Particle {
    return Particle(head.xyz, vec3f(head.w, tail));
}

fn head_of(particle: Particle) -> vec4f {
    return vec4f(particle.position, particle.velocity.x);
}

fn tail_of(particle: Particle) -> vec2f {
    return particle.velocity.yz;
}

fn relative_to(particle: Particle, other: Particle) -> Particle {
    return Particle(particle.position - other.position, particle.velocity - other.velocity);
}

// The way from one origin to another, to which a small offset can then be added exactly. WGSL lets a compiler reassociate
// floats, and Metal's does, which would round the offset against an origin. No compiler reassociates through integers.
fn between_origins(start: vec3f, end: vec3f) -> vec3f {
    let bits = bitcast<vec3u>(end - start);
    // Only a negative zero changes, but the compiler must keep the integers for it.
    return bitcast<vec3f>(select(bits, vec3u(0u), bits == vec3u(0x80000000u)));
}

// The squared length plus a trifle, which is safe to divide by.
fn nonzero_square(vector: vec3f) -> f32 {
    return dot(vector, vector) + TINY;
}

// The vertex at a column and row, or the nearest one on the border.
fn vertex_at(first_vertex: u32, particles: vec2i, place: vec2i) -> u32 {
    let inside = clamp(place, vec2i(0), particles - 1);
    return first_vertex + u32(inside.y * particles.x + inside.x);
}

// A mesh is laid out as one row of all its vertices.
fn is_mesh(particles: vec2i) -> bool {
    return particles.y == 1;
}

// The columns and rows of a whole tile, where a workgroup takes `shape` of a grid.
fn tile_reach(particles: vec2i, shape: vec2i) -> vec2i {
    return select(shape, vec2i(shape.x * shape.y, 1), is_mesh(particles));
}

fn rotated(quaternion: vec4f, vector: vec3f) -> vec3f {
    return vector + 2.0 * cross(quaternion.xyz, cross(quaternion.xyz, vector) + quaternion.w * vector);
}

// A dimension holds only 65,535 workgroups, so long dispatches are folded into rows.
fn workgroup_index(workgroup: vec3u, workgroups: vec3u) -> u32 {
    return workgroup.y * workgroups.x + workgroup.x;
}

struct Invocation {
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) index: u32,
}

// In a kernel that takes one item an invocation.
fn item_of(invocation: Invocation) -> u32 {
    return workgroup_index(invocation.workgroup, invocation.workgroups) * LINEAR_WORKGROUP + invocation.index;
}
