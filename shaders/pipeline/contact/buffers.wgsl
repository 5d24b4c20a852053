// The buffers of the contact pipeline. Each kernel is bound to those that it uses, by their names.
// src/model/topology.rs explains the nodes, and src/backends/gpu/contact/buffers.rs fills them.

struct Topology {
    // By side and kind: the first feature, their count, their first box, and how many collide with cloth.
    sets: array<vec4u, 6>,
    cloth_nodes: u32,
    first_shell_node: u32,
    nodes: u32,
    features: u32,
    // The cloth whose origin the nodes are counted from.
    origin_cloth: u32,
    // The objects that are cloths.
    cloths: u32,
    sweeps: u32,
    has_ties: u32,
    tethers: u32,
}

// In m/s².
fn gravity() -> f32 {
    return length(substep.fall) / substep.seconds;
}

// See `Surface` in src/model/topology.rs.
struct Object {
    first_node: u32,
    // Its place among the rigid bodies, from one.
    body: u32,
    friction: f32,
    firmness: f32,
    margin: f32,
    thickness: f32,
    spacing: f32,
    grain: f32,
    strength: f32,
    mass: f32,
    radius: f32,
    restitution: f32,
    cone: f32,
    tube: f32,
    reach: f32,
    groups: u32,
    world: u32,
    // For each set, where the features of its world begin and end. Worlds lie through each other, so boxes cannot part them.
    features: array<vec2u, 6>,
}

fn share_a_group(first_node: u32, second_node: u32) -> bool {
    let first = &objects[nodes[first_node].owner];
    let second = &objects[nodes[second_node].owner];
    return (first.groups & second.groups) != 0u && first.world == second.world;
}

// See src/pipeline/contact/nodes.rs.
struct Node {
    position: vec3f,
    owner: u32,
    start: vec3f,
    inverse_mass: f32,
    velocity: vec3f,
    vertex: u32,
    rest: vec4f,
    path_start: vec4f,
    path_end: vec4f,
    // The plane that it is not pushed through when a pair is moved apart.
    support: vec4f,
    // Of a tied vertex, its place in the body's axes. Of a body's shell, the centre; of another, the spin.
    anchor: vec3f,
    // The object that it is tied to, or zero.
    tie: u32,
    has_strayed: u32,
    is_tangled: u32,
    is_anchored: u32,
    cloth: u32,
}

// In the shell's own axes, at both ends of the frame.
struct ShellVertex {
    position: vec4f,
    normal: vec4f,
    last_position: vec4f,
    last_normal: vec4f,
}

// A fixture now and at the end of the coming round. Its position is the origin plus an offset, in m.
struct ShellPose {
    orientation: vec4f,
    next_orientation: vec4f,
    origin: vec3f,
    share: f32,
    offset: vec3f,
    next_share: f32,
    next_offset: vec3f,
    spin: vec3f,
}

struct Pair {
    // Among all features.
    first: u32,
    second: u32,
    // One of the classes of src/pipeline/contact/pair.rs, or NO_PAIR in a slot that is free.
    category: u32,
    margin: f32,
    // One entry in the stack of free slots. From the far end, one in the list of the pairs that have failed.
    free_slot: u32,
}

// See src/pipeline/contact/solver.rs.
struct Contact {
    nodes: vec4u,
    weights: vec4f,
    normal: vec3f,
    gap: f32,
    // A fixture's velocity, or the arm from a body's centre.
    carried: vec3f,
    // Until it is prepared, the contact's share.
    mass: f32,
    force: vec3f,
    friction: f32,
    impulse: vec3f,
    max_force: f32,
    reach: f32,
    parting: f32,
    category: u32,
    body: u32,
    bearing: f32,
    stiffness: f32,
    slowing: f32,
}

struct WarmStart {
    nodes: vec4u,
    weights: vec4f,
    force: vec3f,
    // One more than the next with the same first node, times `CATEGORIES`, plus its own category.
    link: u32,
}

// What many invocations add to one node. Sums are in fixed point, so that their order does not matter.
struct Tally {
    sum: array<atomic<i32>, 3>,
    burden: atomic<u32>,
    // One more than its first warm start.
    head: atomic<u32>,
    is_suspect: atomic<u32>,
    is_tangled: atomic<u32>,
    // A node of its impact zone that is no higher, with the bits inverted, or zero.
    parent: atomic<u32>,
    // Of a zone's root: whether the zone would sink into a primitive.
    is_stopped: atomic<u32>,
    // A node of the last shell that holds it or its zone, or zero.
    shell: atomic<u32>,
    // One more than the last parting that has moved it.
    parting: atomic<u32>,
    // The sum of the velocities of the shells that hold it, and their count; before that, its weights in pairs that part. Then for a zone's root: the same of all
    // its nodes, and the sums of their mean and their last velocities, each by mass. A rigid body keeps its padding here, the remainder of its sum, and then its moves.
    zone: array<atomic<i32>, 16>,
}

// All zeros is a state without a past.
struct Tallies {
    contacts: atomic<u32>,
    found: atomic<u32>,
    pairs: atomic<u32>,
    free_slots: atomic<i32>,
    has_strays: atomic<u32>,
    has_zones: atomic<u32>,
    has_grown: atomic<u32>,
    failures: atomic<u32>,
    // Whether cloth can be crossed only around the suspects.
    is_searched: atomic<u32>,
    is_overfull: atomic<u32>,
    // In this round.
    was_tangled: atomic<u32>,
    was_repeated: atomic<u32>,
    nodes: array<Tally>,
}

@group(0) @binding(0) var<uniform> substep: Substep;
// How often this stage has come before in the substep. An update of the pairs at a round's end counts from one.
@group(0) @binding(1) var<uniform> turn: u32;
@group(0) @binding(2) var<uniform> topology: Topology;
@group(0) @binding(3) var<storage> objects: array<Object>;
// With the last node repeated.
@group(0) @binding(4) var<storage> features: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> nodes: array<Node>;
@group(0) @binding(6) var<storage, read_write> tallies: Tallies;
@group(0) @binding(7) var<storage, read_write> boxes: array<array<atomic<u32>, 12>>;
@group(0) @binding(8) var<storage, read_write> pairs: array<Pair>;
@group(0) @binding(9) var<storage, read_write> contacts: array<Contact>;
@group(0) @binding(10) var<storage, read_write> warm_starts: array<WarmStart>;
@group(0) @binding(11) var<storage> shell_vertices: array<ShellVertex>;
@group(0) @binding(12) var<storage> shell_poses: array<ShellPose>;
@group(0) @binding(13) var<storage, read_write> heads: array<vec4f>;
@group(0) @binding(14) var<storage, read_write> tails: array<vec2f>;
@group(0) @binding(15) var<storage, read_write> loads: array<vec4f>;
@group(0) @binding(16) var<storage> placements: array<Placement>;
@group(0) @binding(17) var<storage> cloths: array<Cloth>;
@group(0) @binding(18) var<storage> colliders: array<Collider>;
@group(0) @binding(19) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(20) var<storage, read_write> status: Status;
// For each collider, the impulses on it along the three axes and then against them, each as a low and a high word.
@group(0) @binding(21) var<storage, read_write> impulses: array<array<array<atomic<u32>, 2>, 6>>;

// The host does not know how long a list is, so each invocation takes every so-manieth item. Where few items have work,
// a light loop first skips to one that has: lanes then work together, and a software adapter runs every branch anyway.
fn stride_of(invocation: Invocation) -> u32 {
    return invocation.workgroups.x * invocation.workgroups.y * LINEAR_WORKGROUP;
}

fn pair_count() -> u32 {
    return min(atomicLoad(&tallies.pairs), arrayLength(&pairs));
}

fn object_of(node: u32) -> Object {
    return objects[nodes[node].owner];
}

// Adds a change of velocity, in m/s.
fn add_to_sum(node: u32, change: vec3f) {
    let fixed = vec3i(round(change * VELOCITY_UNITS));
    atomicAdd(&tallies.nodes[node].sum[0], fixed.x);
    atomicAdd(&tallies.nodes[node].sum[1], fixed.y);
    atomicAdd(&tallies.nodes[node].sum[2], fixed.z);
}

fn fixed_sum(node: u32) -> vec3i {
    let sum = &tallies.nodes[node].sum;
    return vec3i(atomicLoad(&sum[0]), atomicLoad(&sum[1]), atomicLoad(&sum[2]));
}

// Leaves zero.
fn take_sum(node: u32) -> vec3f {
    let sum = &tallies.nodes[node].sum;
    let fixed = fixed_sum(node);
    if any(fixed != vec3i(0)) {
        atomicStore(&sum[0], 0);
        atomicStore(&sum[1], 0);
        atomicStore(&sum[2], 0);
    }
    return vec3f(fixed) / VELOCITY_UNITS;
}
