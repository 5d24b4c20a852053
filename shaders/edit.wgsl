// Applies the host's edits, which it has staged in the half of the ping-pong that is not in use.

struct Edit {
    kind: u32,
    count: u32,
    // The rest is for a teleport: see src/pipeline/mod.rs.
    cloth: u32,
    first_vertex: u32,
    turn: mat3x3f,
    translation: vec3f,
    origin_quantum: f32,
    velocity_turn: vec4f,
}

@group(0) @binding(0) var<uniform> edit: Edit;
@group(0) @binding(1) var<storage, read_write> heads: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> tails: array<vec2f>;
@group(0) @binding(3) var<storage> values: array<vec4f>;
// For kicks and loads. Positions and velocities are each in their vertex's place.
@group(0) @binding(4) var<storage> vertices: array<u32>;
@group(0) @binding(5) var<storage, read_write> loads: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> placements: array<Placement>;

// The shift is left with what the particles have to make up.
fn teleport_origin() {
    let moved = edit.turn * placements[edit.cloth].origin + edit.translation;
    let origin = origin_shift(moved, edit.origin_quantum);
    placements[edit.cloth] = Placement(origin, moved - origin);
}

fn teleported(particle: Particle) -> Particle {
    return Particle(edit.turn * particle.position + placements[edit.cloth].shift, rotated(edit.velocity_turn, particle.velocity));
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn main(invocation: Invocation) {
    let item = item_of(invocation);
    if item >= edit.count {
        return;
    }
    if edit.kind == EDIT_ORIGIN {
        teleport_origin();
        return;
    }
    let value = values[edit.first_vertex + item];
    if edit.kind == EDIT_LOADS {
        loads[vertices[item]] = value;
        return;
    }
    let vertex = select(edit.first_vertex + item, vertices[item], edit.kind == EDIT_KICKS);
    var particle = join_particle(heads[vertex], tails[vertex]);
    switch edit.kind {
        case EDIT_POSITIONS: { particle.position = value.xyz; }
        case EDIT_VELOCITIES: { particle.velocity = value.xyz; }
        case EDIT_TELEPORT: { particle = teleported(particle); }
        default: { particle.velocity += value.xyz; }
    }
    heads[vertex] = head_of(particle);
    tails[vertex] = tail_of(particle);
}
