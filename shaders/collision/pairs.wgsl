// The lists of pairs and of contacts, and what their kernels look up.

struct Pair {
    members: vec4u,
    hold: vec3f,
    // The least distance when the round began, and what the parts keep between them, in m.
    clearance: f32,
    thickness: f32,
    is_edges: u32,
}

struct Contact {
    members: vec4u,
    weights: vec4f,
    normal: vec3f,
    speed: f32,
    // Of the whole round, and after the last sweep the hold.
    impulse: vec3f,
    squeeze: f32,
    pair: u32,
    // The next in the chain of its first member.
    next: u32,
    is_edges: u32,
    friction: f32,
}

struct Box {
    low: vec3f,
    high: vec3f,
}

// Three members, then six bits for what the face owns. See src/model/members.rs.
@group(0) @binding(5) var<storage> faces: array<vec4u>;
// One for each face, then one for each four of those, and so on.
@group(0) @binding(6) var<storage, read_write> boxes: array<Box>;
@group(0) @binding(7) var<storage, read_write> pairs: array<Pair>;
@group(0) @binding(8) var<storage, read_write> contacts: array<Contact>;

fn pair_count() -> u32 {
    return min(atomicLoad(&ledger.pairs), arrayLength(&pairs));
}

fn positions_of(members: vec4u) -> mat4x3f {
    return from_first(mat4x3f(nodes[members.x].position, nodes[members.y].position, nodes[members.z].position, nodes[members.w].position));
}

fn starts_of(members: vec4u) -> mat4x3f {
    return from_first(mat4x3f(nodes[members.x].start, nodes[members.y].start, nodes[members.z].start, nodes[members.w].start));
}

fn moves_of(members: vec4u) -> mat4x3f {
    return from_first(mat4x3f(nodes[members.x].moved, nodes[members.y].moved, nodes[members.z].moved, nodes[members.w].moved));
}

fn mobilities_of(members: vec4u) -> vec4f {
    return vec4f(nodes[members.x].mobility, nodes[members.y].mobility, nodes[members.z].mobility, nodes[members.w].mobility);
}

fn layer_of(member: u32) -> Layer {
    return layers[nodes[member].layer];
}

// Far from the shared origin, rounding is coarser than the cloth's own.
fn grain_of(members: vec4u) -> f32 {
    return max(max(layer_of(members.x).grain, layer_of(members.w).grain), SLOP_SHARE / 2.0 * length(nodes[members.x].position));
}

// Whether both parts lie along a crossing.
fn is_tangled(members: vec4u, is_edges: bool) -> bool {
    if atomicLoad(&ledger.has_tangles) == 0u {
        return false;
    }
    let each = vec4i(word(members.x, TANGLED), word(members.y, TANGLED), word(members.z, TANGLED), word(members.w, TANGLED)) != vec4i(0);
    return select(each.x && any(each.yzw), any(each.xy) && any(each.zw), is_edges);
}

// Gives each member its `share` of a vector.
fn spread(members: vec4u, tally: u32, vector: vec3f, shares: vec4f) {
    if any(vector != vec3f(0.0)) {
        add_vector(members.x, tally, vector * shares.x);
        add_vector(members.y, tally, vector * shares.y);
        add_vector(members.z, tally, vector * shares.z);
        add_vector(members.w, tally, vector * shares.w);
    }
}

fn burden(members: vec4u, weights: vec4f) {
    // At least a step of the fixed point, which marks the member.
    let steps = max(ceil(abs(weights) * BURDEN_UNIT), vec4f(1.0));
    add_steps(members.x, BURDEN, steps.x);
    add_steps(members.y, BURDEN, steps.y);
    add_steps(members.z, BURDEN, steps.z);
    add_steps(members.w, BURDEN, steps.w);
}
