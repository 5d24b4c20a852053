// Before a substep: gives each moving pin the velocity that takes it to its place. src/movers/pins.rs is its twin.

// From a collider's or a joint's axes to the world's, at one moment.
struct Carrier {
    axes: mat3x3f,
    inverse_axes: mat3x3f,
    // Its position is their sum, in m. A pin would shake if that were rounded far from the world's origin.
    origin: vec3f,
    offset: vec3f,
}

struct Leash {
    // In its carrier's axes, or else its goal is their sum.
    anchor: vec3f,
    vertex: u32,
    origin: vec3f,
    cloth: u32,
    // Its place among the carriers, from one.
    carrier: u32,
}

@group(0) @binding(0) var<uniform> substep: Substep;
@group(0) @binding(1) var<storage> heads: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> loads: array<vec4f>;
@group(0) @binding(3) var<storage> placements: array<Placement>;
// For the start of each substep, and for the end of the last.
@group(0) @binding(4) var<storage> carriers: array<Carrier>;
@group(0) @binding(5) var<storage, read_write> leashes: array<Leash>;

@compute @workgroup_size(LINEAR_WORKGROUP)
fn steer(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) invocation: u32,
) {
    let item = workgroup_index(workgroup, workgroups) * LINEAR_WORKGROUP + invocation;
    if item >= substep.leashes {
        return;
    }
    let leash = &leashes[item];
    let origin = placements[leash.cloth].origin;
    let position = heads[leash.vertex].xyz;
    var way = ((leash.origin - origin) + leash.anchor - position) / f32(substep.substeps_left);
    if leash.carrier != 0u {
        let row = substep.first_carrier + leash.carrier - 1u;
        if substep.reanchors != 0u {
            leash.anchor = carriers[row].inverse_axes * (position - ((carriers[row].origin - origin) + carriers[row].offset));
        }
        let carrier = carriers[row + substep.carriers];
        way = (carrier.origin - origin) + (carrier.offset + carrier.axes * leash.anchor) - position;
    }
    loads[leash.vertex] = vec4f(way / substep.seconds, -1.0);
}
