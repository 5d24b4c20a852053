// Lets the colliders have their say on what the pairs have added up for each vertex.

@group(0) @binding(5) var<storage> cloths: array<Cloth>;
@group(0) @binding(6) var<storage> colliders: array<Collider>;
@group(0) @binding(7) var<storage> placements: array<Placement>;
// Only its tables of the meshes are read.
@group(0) @binding(8) var<storage> scratch: array<vec4f>;

var<private> cloth: Cloth;

fn is_mending() -> bool {
    return turn.mode == MODE_MEND || turn.mode == MODE_TETHERED_MEND;
}

fn nearby_obstacle(slot: u32, is_listed: bool) -> Obstacle {
    let elapsed = substep.elapsed + select(0.0, substep.seconds, is_mending());
    let obstacle = obstacle_at(slot, elapsed, cloth, placements[layers[0].cloth].origin);
    if is_mending() {
        return yielding_to_mends(obstacle);
    }
    return obstacle;
}

// In m/s.
fn wanted_travel(member: u32) -> vec3f {
    let node = &nodes[member];
    if !is_mending() {
        return node.velocity + vector_of(member, CHANGE);
    }
    var goal = node.position + vector_of(member, CHANGE) * (layers[node.layer].spacing / burden_of(member));
    if turn.mode == MODE_TETHERED_MEND {
        goal = tethered(goal, expected_of(member, 0u), margin_of(member) / 2.0);
    }
    clear(member, CHANGE, HOLD);
    return (goal - node.position) / turn.seconds;
}

fn mend(member: u32, mended: vec3f) {
    let strayed = distance(mended, expected_of(member, 0u)) / margin_of(member);
    if turn.mode == MODE_TETHERED_MEND && strayed > TETHER_SHARE {
        return;
    }
    if turn.mode == MODE_MEND && strayed > STRAY_SHARE {
        atomicStore(&ledger.is_due, 1u);
    }
    nodes[member].position = mended;
    nodes[member].moved = mended - nodes[member].start;
    nodes[member].is_mended = 1u;
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn settle(invocation: Invocation) {
    let member = item_of(invocation);
    if member == 0u && is_mending() {
        ledger.needs_judging = atomicLoad(&ledger.has_mends);
        ledger.is_mended |= ledger.needs_judging;
        if ledger.needs_judging != 0u {
            clear_judgement();
        }
    }
    if member >= turn.members || word(member, BURDEN) == 0 {
        return;
    }
    let node = &nodes[member];
    var travel = wanted_travel(member);
    if HAS_COLLIDERS && node.mobility > 0.0 {
        cloth = cloths[layers[node.layer].cloth];
        travel = meet_all(Motion(node.position, travel, travel), substep.colliders, false, turn.seconds).travel;
    }
    node.travel = travel;
    if turn.mode == MODE_FIRST {
        node.first_travel = travel;
    }
    if is_mending() && node.mobility > 0.0 {
        mend(member, node.position + travel * turn.seconds);
    }
}
