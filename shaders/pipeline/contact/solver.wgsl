// Projected Jacobi sweeps over the contacts. src/pipeline/contact/solver.rs gives the reasoning.

// The first of the two tallies of a body, counted from one. Those before stay zero, and stand in for the shells' nodes.
fn body_node(body: u32) -> u32 {
    return topology.cloth_nodes + 2u * body;
}

fn least_inertia(body: u32) -> f32 {
    let inertia = bodies[body - 1u].inertia;
    return min(min(inertia.x, inertia.y), inertia.z);
}

// See `mobility` in src/physics/rigid/body.rs.
fn body_mobility(body: u32, arm: vec3f) -> f32 {
    let inertia = bodies[body - 1u].inertia;
    let middle = inertia.x + inertia.y + inertia.z - least_inertia(body) - max(max(inertia.x, inertia.y), inertia.z);
    let own_axis = select(select(vec3f(0.0, 0.0, 1.0), vec3f(0.0, 1.0, 0.0), inertia.y == least_inertia(body)), vec3f(1.0, 0.0, 0.0), inertia.x == least_inertia(body));
    let across = cross(arm, rotated(bodies[body - 1u].orientation, own_axis));
    return 1.0 / bodies[body - 1u].mass + dot(arm, arm) / middle + dot(across, across) * max(1.0 / least_inertia(body) - 1.0 / middle, 0.0);
}

// What an impulse and an angular one on a body are divided by, to make them velocities.
fn body_scales(body: u32) -> vec2f {
    return vec2f(bodies[body - 1u].mass, sqrt(bodies[body - 1u].mass * least_inertia(body)));
}

// A body far outweighs a vertex, so most of what one contact gives it is under a unit. That remainder is summed too.
const BODY_REMAINDER = 8u;
const REMAINDER_UNITS = 4096.0;

fn add_to_body_sum(node: u32, change: vec3f) {
    add_to_sum(node, change);
    let units = change * VELOCITY_UNITS;
    let remainder = vec3i(round((units - round(units)) * REMAINDER_UNITS));
    for (var axis = 0u; axis < 3u; axis++) {
        atomicAdd(&tallies.nodes[node].zone[BODY_REMAINDER + axis], remainder[axis]);
    }
}

fn take_body_sum(node: u32) -> vec3f {
    var remainder: vec3f;
    for (var axis = 0u; axis < 3u; axis++) {
        remainder[axis] = f32(atomicExchange(&tallies.nodes[node].zone[BODY_REMAINDER + axis], 0));
    }
    return take_sum(node) + remainder / (REMAINDER_UNITS * VELOCITY_UNITS);
}

fn keep_forces(invocation: Invocation) {
    for (var slot = item_of(invocation); slot < atomicLoad(&tallies.contacts); slot += stride_of(invocation)) {
        let four = contacts[slot].nodes;
        let link = atomicExchange(&tallies.nodes[four.x].head, slot + 1u) * CATEGORIES + contacts[slot].category;
        warm_starts[slot] = WarmStart(four, contacts[slot].weights, contacts[slot].force, link);
    }
}

fn add_contact(found: Contact) {
    var contact = found;
    let slot = atomicAdd(&tallies.found, 1u);
    if slot >= arrayLength(&contacts) {
        atomicStore(&tallies.is_overfull, 1u);
        return;
    }
    for (var next = atomicLoad(&tallies.nodes[contact.nodes.x].head); next != 0u; next = warm_starts[next - 1u].link / CATEGORIES) {
        let start = warm_starts[next - 1u];
        // In a tight fold, the same four nodes are both a vertex with a face and two edges.
        if all(start.nodes == contact.nodes) && start.link % CATEGORIES == contact.category && any(start.force != vec3f(0.0)) {
            contact.force = start.force;
            let excess = contact.slowing * length(start.force) - ROCKING_FACTOR;
            let play = PIVOT_PLAY * min(excess / ROCKING_FACTOR, 1.0);
            let share = (1.0 - play / max(-least(-abs(found.weights - start.weights)), play)) / (1.0 + excess);
            contact.weights = select(found.weights, mix(start.weights, found.weights, share), excess > 0.0 && contact.body == 0u);
        }
    }
    contacts[slot] = contact;
    let burdens = vec4u(ceil(abs(contact.weights) * (contact.mass * BURDEN_UNITS)));
    for (var corner = 0u; corner < cloth_nodes(contact.category); corner++) {
        atomicAdd(&tallies.nodes[contact.nodes[corner]].burden, burdens[corner]);
    }
    if contact.body != 0u {
        atomicAdd(&tallies.nodes[body_node(contact.body)].burden, u32(ceil(contact.mass * BODY_BURDEN_UNITS)));
    }
    if contact.body != 0u && contact.category != TIE {
        let thicknesses = select(IMPACT_CLEARANCE, LOADED_CLEARANCE, any(contact.force != vec3f(0.0)));
        pad(contact.body, 0u, vec4f(-contact.normal, object_of(contact.nodes.x).thickness * thicknesses));
        pad(contact.body, 4u, vec4f(contact.normal, 0.0));
    }
}

// Keeps the largest of each. Positive floats are in the order of their bits.
fn pad(body: u32, first: u32, values: vec4f) {
    for (var index = 0u; index < 4u; index++) {
        atomicMax(&tallies.nodes[body_node(body)].zone[first + index], bitcast<i32>(values[index]));
    }
}

fn take_padding(body: u32, first: u32) -> vec4f {
    var values: vec4f;
    for (var index = 0u; index < 4u; index++) {
        values[index] = bitcast<f32>(atomicExchange(&tallies.nodes[body_node(body)].zone[first + index], 0));
    }
    return values;
}

fn project(contact: Contact, wanted: vec3f, most: f32) -> vec3f {
    let push = max(min(dot(wanted, contact.normal), most), 0.0);
    return select(impulse(-wanted, contact.normal, push, contact.friction), wanted, contact.category == TIE);
}

// Adds an impulse to the nodes.
fn spread(contact: Contact, push: vec3f) {
    if all(push == vec3f(0.0)) {
        return;
    }
    for (var corner = 0u; corner < cloth_nodes(contact.category); corner++) {
        let node = contact.nodes[corner];
        add_to_sum(node, push * (contact.weights[corner] * nodes[node].inverse_mass));
    }
    if contact.body != 0u {
        let scales = body_scales(contact.body);
        add_to_body_sum(body_node(contact.body), -push / scales.x);
        add_to_body_sum(body_node(contact.body) + 1u, cross(push, contact.carried) / scales.y);
    }
}

// Splits the masses, and sums the forces that the contacts start with.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn prepare(invocation: Invocation) {
    for (var slot = item_of(invocation); slot < min(atomicLoad(&tallies.found), arrayLength(&contacts)); slot += stride_of(invocation)) {
        let contact = contacts[slot];
        let share = contact.mass;
        var mobility = 0.0;
        var largest = 0.0;
        for (var corner = 0u; corner < cloth_nodes(contact.category); corner++) {
            let node = contact.nodes[corner];
            mobility += abs(contact.weights[corner]) * nodes[node].inverse_mass * f32(atomicLoad(&tallies.nodes[node].burden)) / BURDEN_UNITS;
            largest = max(largest, nodes[node].inverse_mass);
        }
        if contact.body != 0u {
            mobility += body_mobility(contact.body, contact.carried) * f32(atomicLoad(&tallies.nodes[body_node(contact.body)].burden)) / BODY_BURDEN_UNITS;
        }
        mobility = max(mobility, share * largest / MAX_LEVERAGE);
        let force = project(contact, select(vec3f(0.0), contact.force * share, mobility > 0.0), contact.max_force);
        contacts[slot].mass = select(0.0, share / mobility, mobility > 0.0);
        contacts[slot].force = force;
        contacts[slot].parting /= dot(force, contact.normal) * contact.slowing + 1.0;
        spread(contact, force * substep.seconds);
    }
}

// In N·s.
fn add_impulse(collider: u32, impulse: vec3f) {
    for (var axis = 0u; axis < 3u; axis++) {
        let words = &impulses[collider][axis + select(0u, 3u, impulse[axis] < 0.0)];
        let units = abs(impulse[axis]) * IMPULSE_UNITS;
        let low = u32(fract(units) * 0x1p32f);
        atomicAdd(&words[1], u32(units) + u32(atomicAdd(&words[0], low) > ~low));
    }
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn sweep(invocation: Invocation) {
    let seconds = substep.seconds;
    for (var slot = item_of(invocation); slot < atomicLoad(&tallies.contacts); slot += stride_of(invocation)) {
        let contact = contacts[slot];
        var velocity = -contact.carried;
        if contact.body != 0u {
            velocity = -bodies[contact.body - 1u].velocity - cross(bodies[contact.body - 1u].angular_velocity, contact.carried);
        }
        for (var corner = 0u; corner < cloth_nodes(contact.category); corner++) {
            let vertex = nodes[contact.nodes[corner]].vertex;
            velocity += vec3f(heads[vertex].w, tails[vertex]) * contact.weights[corner];
        }
        let least_speed = select(contact.parting, -contact.gap / seconds, contact.gap > contact.reach);
        let before = select(contact.impulse, contact.force * seconds, turn == 0u);
        let wanted = before - (velocity - contact.normal * least_speed) * contact.mass;
        let spring = contact.stiffness * max(-(least_speed * seconds + contact.gap), 0.0) + contact.bearing;
        let yielding = contact.mass / max(contact.mass + contact.stiffness * seconds * seconds, TINY);
        let most = spring * seconds * yielding + dot(wanted, contact.normal) * (1.0 - yielding);
        let after = project(contact, wanted, min(most, contact.max_force * seconds));
        let change = after - before;
        contacts[slot].force = contact.force + change * substep.force_rate;
        if turn + 1u < topology.sweeps {
            contacts[slot].impulse = after;
        } else if contact.category != TIE {
            let rise = dot(velocity + select(vec3f(0.0), change / contact.mass, contact.mass > 0.0), contact.normal);
            contacts[slot].gap = contact.gap + rise * seconds;
        }
        spread(contact, change);
        if substep.measures_forces != 0u && turn + 1u == topology.sweeps && !meets_cloth(contact.category) && contact.category <= TIE {
            add_impulse(nodes[contact.nodes.w].cloth, -after);
        }
    }
}
