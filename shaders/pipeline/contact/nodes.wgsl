// Where the nodes are, and the paths that the broad phase expects of them.

// The fields of `Clock` in src/pipeline/contact/nodes.rs.
fn clock() -> vec4f {
    return select(substep.clock_after, substep.clock_before, turn == 0u);
}

// Once more after the continuous test, only impact zones and rigid bodies can have strayed.
fn is_update_due() -> bool {
    return turn < 2u || atomicLoad(&tallies.has_zones) != 0u;
}

fn follow_path(node: u32, position: vec3f, velocity: vec3f) {
    let times = clock();
    let own = &nodes[node];
    own.position = position;
    own.velocity = velocity;
    let start = own.path_start;
    let way = own.path_end.xyz - start.xyz;
    let now = position - (start.xyz + way * (times.x / times.y));
    let then = position + velocity * times.w - (start.xyz + way * ((times.x + times.w) / times.y));
    let strays = turn == 0u || !(max(dot(now, now), dot(then, then)) < start.w * start.w);
    own.has_strayed = u32(strays);
    if strays {
        let drift = select((position - own.start) / times.z, velocity, turn == 0u);
        let tube = min(object_of(node).tube, object_of(node).tube * RESTING_TUBE_SHARE + length(drift) * (PATH_SHARE * times.y));
        let radius = tube + distance(velocity, drift) * times.w;
        own.path_start = vec4f(position - drift * times.x, radius);
        own.path_end = vec4f(position + drift * (times.y - times.x), radius + object_of(node).reach);
        atomicStore(&tallies.has_strays, 1u);
    }
}

// Takes the cloths' nodes from their particles, and empties what starts over.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn capture(invocation: Invocation) {
    let node = item_of(invocation);
    if node == 0u {
        atomicMax(&tallies.free_slots, 0);
        if turn == 0u {
            atomicStore(&tallies.pairs, 0u);
            atomicStore(&tallies.free_slots, 0);
            atomicStore(&tallies.is_overfull, 0u);
        }
    }
    for (var index = node; turn == 0u && index < 12u * arrayLength(&boxes); index += stride_of(invocation)) {
        atomicStore(&boxes[index / 12u][index % 12u], 0u);
    }
    if node < topology.cloth_nodes && is_update_due() {
        let particle = join_particle(heads[nodes[node].vertex], tails[nodes[node].vertex]);
        let offset = between_origins(placements[topology.origin_cloth].origin, placements[nodes[node].cloth].origin);
        follow_path(node, particle.position + offset, particle.velocity);
    }
}

fn pose_of(shell: u32) -> ShellPose {
    if objects[shell].body == 0u {
        return shell_poses[select(substep.poses_after, substep.poses_before, turn == 0u) + shell - topology.cloths];
    }
    let body = bodies[objects[shell].body - 1u];
    let turned = product(quaternion_of(body.angular_velocity * clock().w), body.orientation);
    let next = body.offset + body.velocity * clock().w;
    return ShellPose(body.orientation, turned, body.origin, 0.0, body.offset, 0.0, next, vec3f(0.0));
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn place_shells(invocation: Invocation) {
    let node = topology.first_shell_node + item_of(invocation);
    if node >= topology.nodes || !is_update_due() {
        return;
    }
    let own = shell_vertices[item_of(invocation)];
    let pose = pose_of(nodes[node].owner);
    let origin = between_origins(placements[topology.origin_cloth].origin, pose.origin);
    let way = own.last_position.xyz - own.position.xyz;
    let now = rotated(pose.orientation, own.position.xyz + way * pose.share);
    let then = rotated(pose.next_orientation, own.position.xyz + way * pose.next_share);
    let normal = own.normal.xyz + (own.last_normal.xyz - own.normal.xyz) * pose.share;
    nodes[node].rest = vec4f(rotated(pose.orientation, normal), own.normal.w);
    nodes[node].anchor = select(origin + pose.offset, pose.spin, object_of(node).body == 0u);
    let velocity = (then - now + (pose.next_offset - pose.offset)) / clock().w;
    follow_path(node, now + (origin + pose.offset), select(vec3f(0.0), velocity, clock().w > 0.0));
}
