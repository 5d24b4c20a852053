// Before a substep: gives each moving pin the velocity that takes it to its place. src/pipeline/pins.rs is its twin.

// From a collider's or a joint's axes to the world's, at one moment.
struct Carrier {
    axes: mat3x3f,
    inverse_axes: mat3x3f,
    // Its position is their sum, in m. A pin would shake if that were rounded far from the world's origin.
    origin: vec3f,
    offset: vec3f,
}

struct MovingPin {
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
@group(0) @binding(5) var<storage, read_write> moving_pins: array<MovingPin>;

@compute @workgroup_size(LINEAR_WORKGROUP)
fn move_pins(invocation: Invocation) {
    let item = item_of(invocation);
    if item >= substep.moving_pins {
        return;
    }
    let pin = &moving_pins[item];
    let origin = placements[pin.cloth].origin;
    let position = heads[pin.vertex].xyz;
    var way = (between_origins(origin, pin.origin) + pin.anchor - position) / f32(substep.substeps_left);
    if pin.carrier != 0u {
        let row = substep.first_carrier + pin.carrier - 1u;
        if substep.reanchors != 0u {
            pin.anchor = carriers[row].inverse_axes * (position - (between_origins(origin, carriers[row].origin) + carriers[row].offset));
        }
        let carrier = carriers[row + substep.carriers];
        way = between_origins(origin, carrier.origin) + (carrier.offset + carrier.axes * pin.anchor) - position;
    }
    loads[pin.vertex] = vec4f(way / substep.seconds, -1.0);
}
