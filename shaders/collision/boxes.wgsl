// Before a search: fits the tree of boxes around the paths of the faces.

// A workgroup fits the boxes over its own faces up to this level, and then one fits the rest.
const OWN_LEVELS = 3u;
const NO_BOX = Box(vec3f(1e30), vec3f(-1e30));

var<workgroup> is_due: u32;

fn level_count(level: u32) -> u32 {
    return ((turn.faces - 1u) >> (2u * level)) + 1u;
}

fn next_lease() -> Lease {
    return renewed(ledger.lease, f32(atomicLoad(&ledger.pairs)) / f32(turn.members));
}

// When the round began, now, and at the horizon.
fn path_of(member: u32, horizon: u32) -> mat3x3f {
    let position = nodes[member].position;
    return mat3x3f(nodes[member].start, position, position + nodes[member].velocity * (turn.seconds * f32(horizon)));
}

fn face_box(corners: vec3u, lease: Lease) -> Box {
    let middle = path_of(turn.middle, lease.horizon);
    var box = NO_BOX;
    for (var corner = 0; corner < 3; corner++) {
        let path = path_of(corners[corner], lease.horizon) - middle;
        box = Box(min(min(box.low, path[0]), min(path[1], path[2])), max(max(box.high, path[0]), max(path[1], path[2])));
    }
    let layer = layer_of(corners.x);
    // As bits, so that what is not a number is too large as well.
    if any(bitcast<vec3u>(box.high - box.low) > bitcast<vec3u>(vec3f(MAX_SWEEP * layer.spacing))) {
        atomicStore(&ledger.has_wild_faces, 1u);
        return NO_BOX;
    }
    let padding = (layer.thickness + lease.margin * layer.spacing) / 2.0;
    return Box(box.low - padding, box.high + padding);
}

// The level below starts at `below`.
fn fit_box(level: u32, below: u32, index: u32) {
    var box = NO_BOX;
    for (var child = 4u * index; child < min(4u * index + 4u, level_count(level - 1u)); child++) {
        box = Box(min(box.low, boxes[below + child].low), max(box.high, boxes[below + child].high));
    }
    boxes[below + level_count(level - 1u) + index] = box;
}

fn fit_faces(invocation: Invocation) {
    let item = item_of(invocation);
    for (var member = item; member < turn.members; member += invocations(invocation)) {
        nodes[member].anchor = nodes[member].position;
        nodes[member].stride = nodes[member].velocity * turn.seconds;
        clear(member, HOLD, CHAIN);
    }
    if item < turn.faces {
        boxes[item] = face_box(faces[item].xyz, next_lease());
    }
}

fn start_search() {
    ledger.lease = next_lease();
    ledger.needs_judging = 1u;
    clear_judgement();
    atomicStore(&ledger.is_due, 0u);
    atomicStore(&ledger.pairs, 0u);
    atomicStore(&ledger.has_tangles, 0u);
    atomicStore(&ledger.has_overflowed, atomicExchange(&ledger.has_wild_faces, 0u));
}

// MODE_FIRST runs over all faces, and MODE_LAST in one workgroup.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn fit(invocation: Invocation) {
    let is_first = turn.mode == MODE_FIRST;
    if invocation.index == 0u {
        is_due = atomicLoad(&ledger.is_due);
        if !is_first {
            ledger.is_searching = is_due;
        }
    }
    if workgroupUniformLoad(&is_due) == 0u {
        return;
    }
    if is_first {
        fit_faces(invocation);
    } else if invocation.index == 0u {
        start_search();
    }
    var below = 0u;
    for (var level = 1u; level_count(level - 1u) > 1u && (level <= OWN_LEVELS || !is_first); level++) {
        storageBarrier();
        if is_first {
            let own = LINEAR_WORKGROUP >> (2u * level);
            let index = workgroup_index(invocation.workgroup, invocation.workgroups) * own + invocation.index;
            if invocation.index < own && index < level_count(level) {
                fit_box(level, below, index);
            }
        } else if level > OWN_LEVELS {
            for (var index = invocation.index; index < level_count(level); index += LINEAR_WORKGROUP) {
                fit_box(level, below, index);
            }
        }
        below += level_count(level - 1u);
    }
}
