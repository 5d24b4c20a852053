// What passes from the contacts to the particles and the rigid bodies.

// The impulse and the angular one that the contacts have summed for a body.
fn take_body_sums(body: u32) -> mat2x3f {
    return mat2x3f(take_body_sum(body_node(body)) * body_scales(body).x, take_body_sum(body_node(body) + 1u) * body_scales(body).y);
}

// The last dispatch before a round's substeps: it hands out the forces, and clears what the round will add up.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn begin_round(invocation: Invocation) {
    let node = item_of(invocation);
    if node == 0u {
        atomicStore(&tallies.contacts, min(atomicExchange(&tallies.found, 0u), substep.max_contacts));
        atomicStore(&tallies.has_zones, 0u);
    }
    if node < substep.bodies {
        let sums = take_body_sums(node + 1u);
        bodies[node].force = sums[0] / substep.seconds;
        bodies[node].torque = sums[1] / substep.seconds;
        let along = take_padding(node + 1u, 0u);
        bodies[node].pushes_along = along.xyz;
        bodies[node].padding = along.w;
        bodies[node].pushes_against = take_padding(node + 1u, 4u).xyz;
        atomicStore(&tallies.nodes[body_node(node + 1u)].burden, 0u);
    }
    if node >= topology.nodes {
        return;
    }
    nodes[node].start = nodes[node].position;
    if node >= topology.cloth_nodes {
        return;
    }
    let tally = &tallies.nodes[node];
    if nodes[node].inverse_mass > 0.0 {
        loads[substep.particles + nodes[node].vertex] = vec4f(take_sum(node) / (substep.seconds * nodes[node].inverse_mass), 0.0);
    }
    nodes[node].is_tangled = atomicLoad(&tally.is_tangled);
    atomicStore(&tally.is_suspect, nodes[node].is_tangled);
    atomicStore(&tally.is_tangled, 0u);
    atomicStore(&tally.burden, 0u);
    atomicStore(&tally.head, 0u);
    if atomicLoad(&tally.parent) != 0u {
        atomicStore(&tally.parent, 0u);
        atomicStore(&tally.shell, 0u);
        clear_zone(node, 0u);
    }
    nodes[node].is_anchored = 0u;
}

fn next_struck(start: u32, stride: u32) -> u32 {
    var node = start;
    while node < topology.cloth_nodes && all(fixed_sum(node) == vec3i(0)) {
        node += stride;
    }
    return node;
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn correct(invocation: Invocation) {
    let stride = stride_of(invocation);
    for (var node = next_struck(item_of(invocation), stride); node < topology.cloth_nodes; node = next_struck(node + stride, stride)) {
        correct_node(node);
    }
}

fn correct_node(node: u32) {
    let struck = take_sum(node);
    var change = struck;
    let vertex = nodes[node].vertex;
    loads[substep.particles + vertex] += vec4f(change * (substep.force_rate / nodes[node].inverse_mass), 0.0);
    var particle = join_particle(heads[vertex], tails[vertex]);
    let cloth = nodes[node].cloth;
    for (var index = 0u; index < cloths[cloth].colliders; index++) {
        let obstacle = obstacle_at(cloths[cloth].first_collider + index, substep.elapsed + substep.seconds, cloths[cloth], placements[cloth].origin);
        change += deflection(obstacle, particle.position, change, substep.seconds);
    }
    react(vertex, change - struck);
    particle.position += change * ((1.0 - substep.lag) * substep.seconds);
    particle.velocity += change;
    heads[vertex] = head_of(particle);
    tails[vertex] = tail_of(particle);
}

// As if the impulses had come before the last substep.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn correct_bodies(invocation: Invocation) {
    let index = item_of(invocation);
    if index >= substep.bodies {
        return;
    }
    let sums = take_body_sums(index + 1u);
    var body = bodies[index];
    let rigid = rigid_of(body);
    let spin = rigid.inverse_inertia * sums[1];
    body.velocity += sums[0] * rigid.inverse_mass;
    body.offset += sums[0] * (rigid.inverse_mass * substep.seconds);
    body.angular_velocity += spin;
    body.orientation = product(quaternion_of(spin * substep.seconds), body.orientation);
    body.force += sums[0] * substep.force_rate;
    body.torque += sums[1] * substep.force_rate;
    bodies[index] = body;
}
