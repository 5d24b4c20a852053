// Moves the state between the simulation and the nodes, at both ends of a round.

@group(0) @binding(5) var<storage, read_write> heads: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> tails: array<vec2f>;
@group(0) @binding(7) var<storage, read_write> loads: array<vec4f>;
@group(0) @binding(8) var<storage> placements: array<Placement>;
@group(0) @binding(9) var<storage, read_write> status: Status;

fn particle_of(member: u32) -> Particle {
    return join_particle(heads[nodes[member].vertex], tails[nodes[member].vertex]);
}

fn store_particle(member: u32, particle: Particle) {
    heads[nodes[member].vertex] = head_of(particle);
    tails[nodes[member].vertex] = tail_of(particle);
}

fn fetch(member: u32) {
    let particle = particle_of(member);
    let offset = placements[layers[nodes[member].layer].cloth].origin - placements[layers[0].cloth].origin;
    nodes[member].position = particle.position + offset;
    nodes[member].velocity = particle.velocity;
}

fn begin(member: u32) {
    fetch(member);
    nodes[member].load = loads[nodes[member].vertex];
    if turn.mode != MODE_RESTART {
        return;
    }
    nodes[member].start = nodes[member].position;
    nodes[member].moved = vec3f(0.0);
    clear(member, 0u, TALLIES);
    if member == 0u {
        ledger.lease = FIRST_LEASE;
        ledger.is_suspect = 1u;
        atomicStore(&ledger.is_due, 1u);
        atomicStore(&ledger.pairs, 0u);
        atomicStore(&ledger.contacts, 0u);
    }
}

fn hand_out(member: u32) {
    let node = &nodes[member];
    var change = vector_of(member, CHANGE);
    let hold = vector_of(member, HOLD);
    // The load of a grab has no room for an acceleration.
    if node.load.w != 0.0 {
        change += hold;
    } else if any(hold != vec3f(0.0)) {
        loads[node.vertex] = node.load + vec4f(hold / turn.seconds, 0.0);
    }
    if any(change != vec3f(0.0)) {
        let shift = select(vec3f(0.0), (node.travel - node.first_travel) * turn.backdated, word(member, BURDEN) != 0);
        store_particle(member, Particle(particle_of(member).position + shift, node.velocity + change));
    }
    node.start = node.position;
    node.start_velocity = node.velocity + change;
    clear(member, CHANGE, TANGLED);
    if member == 0u {
        ledger.lease.age++;
    }
}

fn capture(member: u32) {
    fetch(member);
    let node = &nodes[member];
    node.moved = node.position - node.start;
    node.is_mended = 0u;
    let next = node.position + node.velocity * turn.seconds;
    let strayed = max(distance(node.position, expected_of(member, 0u)), distance(next, expected_of(member, 1u)));
    if strayed > STRAY_SHARE * margin_of(member) || (member == 0u && ledger.is_suspect != 0u) {
        atomicStore(&ledger.is_due, 1u);
    }
    if member == 0u {
        clear_judgement();
        ledger.needs_judging = 1u;
        ledger.is_mended = 0u;
    }
}

fn commit(member: u32) {
    let node = &nodes[member];
    let doubt = bitcast<f32>(atomicLoad(&ledger.doubt));
    if doubt > 0.0 || node.is_mended != 0u {
        node.moved *= 1.0 - doubt;
        let velocity = node.velocity + (node.start_velocity - node.velocity) * doubt;
        // As a difference, since a cloth's own coordinates may be finer than the shared ones.
        fetch(member);
        store_particle(member, Particle(particle_of(member).position + (node.start - node.position + node.moved), velocity));
        fetch(member);
    }
    loads[node.vertex] = node.load;
    clear(member, CHANGE, HOLD);
    clear(member, CHAIN, TALLIES);
    if member == 0u {
        let is_tangled = atomicLoad(&ledger.has_tangles) | atomicLoad(&ledger.has_lost_track);
        let is_overfull = atomicLoad(&ledger.has_overflowed) | atomicExchange(&ledger.lacks_contacts, 0u);
        ledger.is_suspect = is_tangled | is_overfull;
        atomicOr(&ledger.is_due, u32(doubt > 0.0));
        atomicStore(&ledger.contacts, 0u);
        count_up(EFFORT_ROUNDS, 1u);
        count_up(EFFORT_MENDED_ROUNDS, ledger.is_mended);
        count_up(EFFORT_SHORTENED_ROUNDS, u32(doubt > 0.0));
        count_up(EFFORT_TANGLED_ROUNDS, is_tangled);
        count_up(EFFORT_OVERFULL_ROUNDS, is_overfull);
    }
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn exchange(invocation: Invocation) {
    let member = item_of(invocation);
    if member < turn.members {
        switch turn.mode {
            case MODE_HAND_OUT: { hand_out(member); }
            case MODE_CAPTURE: { capture(member); }
            case MODE_COMMIT: { commit(member); }
            default: { begin(member); }
        }
    }
}
