// Contacts that keep a vertex near its place. src/pipeline/contact/tethers.rs is its twin.

// See src/model/tethers.rs. Lengths are in m.
struct Tether {
    // Its place at the start of the frame is their sum.
    origin: vec3f,
    node: u32,
    offset: vec3f,
    max_distance: f32,
    velocity: vec3f,
    // It is negative if there is none.
    backstop: f32,
    outward: vec3f,
    // In N/m. It is zero at full weight.
    stiffness: f32,
}

@group(0) @binding(22) var<storage> tethers: array<Tether>;

fn add_plane(held: Tether, category: u32, plane: vec4f, stiffness: f32, travel: vec3f) {
    let own = object_of(held.node);
    let share = saturate(2.0 - 2.0 * (plane.w + min(dot(travel, plane.xyz), 0.0)) / (MAX_SLACK_SHARE * own.spacing + length(travel)));
    if !(share > 0.0) {
        return;
    }
    var contact = Contact();
    contact.nodes = vec4u(held.node);
    contact.weights.x = 1.0;
    contact.normal = plane.xyz;
    contact.gap = plane.w;
    contact.carried = held.velocity;
    contact.mass = share;
    contact.parting = clamp(-plane.w * min(SQUEEZED_RECOVERY_RATE, MAX_RECOVERY_SHARE / substep.clock_before.w), 0.0, MAX_RETURN_SPEED);
    contact.bearing = select(own.strength, 0.0, stiffness > 0.0);
    contact.stiffness = stiffness;
    contact.max_force = own.strength;
    contact.category = category;
    add_contact(contact);
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn tether(invocation: Invocation) {
    if item_of(invocation) >= topology.tethers {
        return;
    }
    let own = tethers[item_of(invocation)];
    let place = between_origins(placements[topology.origin_cloth].origin, own.origin) + own.offset + own.velocity * substep.elapsed;
    let offset = nodes[own.node].position - place;
    let travel = (nodes[own.node].velocity - own.velocity) * substep.clock_before.w;
    let ahead = offset + travel;
    let inwards = select(vec3f(0.0, 1.0, 0.0), -normalize(ahead), dot(ahead, ahead) > TINY);
    add_plane(own, TETHER, vec4f(inwards, own.max_distance + dot(offset, inwards)), own.stiffness, travel);
    if own.backstop >= 0.0 {
        add_plane(own, BACKSTOP, vec4f(own.outward, own.backstop + dot(offset, own.outward)), 0.0, travel);
    }
}
