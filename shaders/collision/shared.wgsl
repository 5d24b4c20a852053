// What all kernels of self-collision share. src/gpu/collision/tasks.rs lists them in the order of a round.
//
// Positions are from the origin of the first cloth that collides. Pairs add to their vertices in
// fixed point, so the order in which they were listed does not change a bit of the result.

struct Round {
    // Which of its jobs a kernel does.
    mode: u32,
    members: u32,
    faces: u32,
    // The member that a search moves along with.
    middle: u32,
    seconds: f32,
    // How long before the round its impulses count as given, in s.
    backdated: f32,
}

// See src/model/members.rs.
struct Layer {
    cloth: u32,
    thickness: f32,
    friction: f32,
    spacing: f32,
    grain: f32,
    mass: f32,
}

// One vertex. See src/self_collision/mod.rs.
struct Node {
    rest: vec3f,
    layer: u32,
    position: vec3f,
    mobility: f32,
    velocity: vec3f,
    vertex: u32,
    start: vec3f,
    is_mended: u32,
    start_velocity: vec3f,
    moved: vec3f,
    anchor: vec3f,
    stride: vec3f,
    travel: vec3f,
    first_travel: vec3f,
    // The user's.
    load: vec4f,
}

// Every kernel is dispatched in every round, and these tell it whether there is work.
struct Ledger {
    lease: Lease,
    // Those that were wanted, which may be more than there is room for.
    pairs: atomic<u32>,
    contacts: atomic<u32>,
    is_due: atomic<u32>,
    is_searching: u32,
    is_suspect: u32,
    needs_judging: u32,
    is_mended: u32,
    has_mends: atomic<u32>,
    has_tangles: atomic<u32>,
    has_lost_track: atomic<u32>,
    has_wild_faces: atomic<u32>,
    has_overflowed: atomic<u32>,
    lacks_contacts: atomic<u32>,
    // The bits of the share of the round that is not proved free.
    doubt: atomic<u32>,
    // TALLIES words for each member.
    tallies: array<atomic<i32>>,
}

// A change is of velocity in m/s, or of position in spacings.
const CHANGE = 0u;
const BURDEN = 3u;
const HOLD = 4u;
const TANGLED = 7u;
// One more than the place of the last contact that starts with the member.
const CHAIN = 8u;
// The fixed point: steps of 2.4e-7, up to 512.
const UNIT = 4194304.0;
// A vertex of coarse cloth may carry all of a fine one: steps of 6e-5, up to 131,072.
const BURDEN_UNIT = 16384.0;

@group(0) @binding(0) var<uniform> substep: Substep;
@group(0) @binding(1) var<uniform> turn: Round;
@group(0) @binding(2) var<storage, read_write> nodes: array<Node>;
@group(0) @binding(3) var<storage, read_write> ledger: Ledger;
@group(0) @binding(4) var<storage> layers: array<Layer>;

struct Invocation {
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) index: u32,
}

fn item_of(invocation: Invocation) -> u32 {
    return workgroup_index(invocation.workgroup, invocation.workgroups) * LINEAR_WORKGROUP + invocation.index;
}

fn invocations(invocation: Invocation) -> u32 {
    return invocation.workgroups.x * invocation.workgroups.y * LINEAR_WORKGROUP;
}

fn word(member: u32, tally: u32) -> i32 {
    return atomicLoad(&ledger.tallies[TALLIES * member + tally]);
}

fn clear(member: u32, first: u32, end: u32) {
    for (var tally = first; tally < end; tally++) {
        atomicStore(&ledger.tallies[TALLIES * member + tally], 0);
    }
}

fn burden_of(member: u32) -> f32 {
    return f32(word(member, BURDEN)) / BURDEN_UNIT;
}

fn vector_of(member: u32, tally: u32) -> vec3f {
    return vec3f(vec3i(word(member, tally), word(member, tally + 1u), word(member, tally + 2u))) / UNIT;
}

fn add_steps(member: u32, tally: u32, steps: f32) {
    atomicAdd(&ledger.tallies[TALLIES * member + tally], i32(steps));
}

fn add_vector(member: u32, tally: u32, vector: vec3f) {
    let steps = round(vector * UNIT);
    add_steps(member, tally, steps.x);
    add_steps(member, tally + 1u, steps.y);
    add_steps(member, tally + 2u, steps.z);
}

// In m.
fn margin_of(member: u32) -> f32 {
    return ledger.lease.margin * layers[nodes[member].layer].spacing;
}

fn expected_of(member: u32, ahead: u32) -> vec3f {
    return expected(ledger.lease, nodes[member].anchor, nodes[member].stride, ahead);
}

// Before the pairs are judged afresh.
fn clear_judgement() {
    atomicStore(&ledger.has_mends, 0u);
    atomicStore(&ledger.has_lost_track, 0u);
    atomicStore(&ledger.doubt, 0u);
}
