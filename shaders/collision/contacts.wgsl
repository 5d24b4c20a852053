// Before a round: the impulses and the holds of the pairs that touch.

fn find_contact(index: u32) {
    let pair = pairs[index];
    let members = pair.members;
    let is_edges = pair.is_edges != 0u;
    let is_held = any(pair.hold != vec3f(0.0));
    let moves = from_first(mat4x3f(nodes[members.x].velocity, nodes[members.y].velocity, nodes[members.z].velocity, nodes[members.w].velocity)) * turn.seconds;
    let clearance = pair.clearance - longest_span(moves_of(members), is_edges);
    pairs[index].clearance = clearance;
    if !is_held && clearance - longest_span(moves, is_edges) > NEAR_THICKNESSES * pair.thickness {
        return;
    }
    let points = positions_of(members);
    let now = gap_of(points, is_edges);
    let touch = find_touch(points, moves, is_edges, now, pair.thickness, is_held, turn.seconds);
    pairs[index].clearance = now.distance;
    if all(touch.weights == vec4f(0.0)) || now.distance <= grain_of(members) || is_tangled(members, is_edges) {
        pairs[index].hold = vec3f(0.0);
        return;
    }
    let slot = atomicAdd(&ledger.contacts, 1u);
    if slot >= arrayLength(&contacts) {
        atomicStore(&ledger.lacks_contacts, 1u);
        return;
    }
    let next = u32(atomicExchange(&ledger.tallies[TALLIES * members.x + CHAIN], i32(slot + 1u)));
    let friction = sqrt(layer_of(members.x).friction * layer_of(members.w).friction);
    contacts[slot] = Contact(members, touch.weights, touch.normal, touch.speed, pair.hold, touch.squeeze, index, next, pair.is_edges, friction);
    burden(members, touch.weights);
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn find_contacts(invocation: Invocation) {
    for (var index = item_of(invocation); index < pair_count(); index += invocations(invocation)) {
        find_contact(index);
    }
}

fn press_contact(index: u32) {
    let contact = contacts[index];
    let members = contact.members;
    let touch = Touch(contact.weights, contact.normal, contact.speed, contact.squeeze);
    let mobilities = mobilities_of(members);
    let mass = shared_mass(touch.weights, mobilities, vec4f(burden_of(members.x), burden_of(members.y), burden_of(members.z), burden_of(members.w)));
    let travels = mat4x3f(nodes[members.x].travel, nodes[members.y].travel, nodes[members.z].travel, nodes[members.w].travel);
    var impulse = press(touch, contact.impulse, weighted(travels, touch.weights), mass, contact.friction);
    spread(members, CHANGE, impulse - contact.impulse, touch.weights * mobilities);
    if turn.mode == MODE_LAST {
        let travel = weighted(moves_of(members), touch.weights) / turn.seconds;
        impulse = next_hold(touch, pairs[contact.pair].hold, impulse, travel, mass, contact.friction);
        pairs[contact.pair].hold = impulse;
        spread(members, HOLD, impulse, touch.weights * mobilities);
    }
    contacts[index].impulse = impulse;
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn press_contacts(invocation: Invocation) {
    let count = min(atomicLoad(&ledger.contacts), arrayLength(&contacts));
    for (var index = item_of(invocation); index < count; index += invocations(invocation)) {
        press_contact(index);
    }
}
