// Lists the pairs that may come near each other, and marks the crossings that there already are.

// A box of the tree, and where its level starts.
struct Cursor {
    level: u32,
    index: u32,
    first: u32,
}

// What the pairs of two faces have in common. Lengths are in m.
struct Meeting {
    thickness: f32,
    margin: f32,
    is_one_cloth: bool,
}

fn root() -> Cursor {
    var cursor = Cursor();
    while level_count(cursor.level) > 1u {
        cursor = Cursor(cursor.level + 1u, 0u, cursor.first + level_count(cursor.level));
    }
    return cursor;
}

// The next face after `face` whose box overlaps `own`, or else zero.
fn next_neighbour(face: u32, own: Box, cursor: ptr<function, Cursor>) -> u32 {
    var found = 0u;
    while found == 0u && cursor.index < level_count(cursor.level) {
        let box = boxes[cursor.first + cursor.index];
        let is_near = cursor.index >= (face + 1u) >> (2u * cursor.level) && all((box.low <= own.high) & (own.low <= box.high));
        if is_near && cursor.level > 0u {
            *cursor = Cursor(cursor.level - 1u, 4u * cursor.index, cursor.first - level_count(cursor.level - 1u));
            continue;
        }
        found = select(0u, cursor.index, is_near);
        cursor.index++;
        while cursor.index % 4u == 0u {
            *cursor = Cursor(cursor.level + 1u, cursor.index / 4u, cursor.first + level_count(cursor.level));
        }
    }
    return found;
}

// Both parts as three paths, of which a part with fewer vertices repeats one.
struct Paths {
    first: array<mat3x3f, 3>,
    second: array<mat3x3f, 3>,
}

fn paths_of(members: vec3u) -> array<mat3x3f, 3> {
    let horizon = ledger.lease.horizon;
    return array(path_of(members.x, horizon), path_of(members.y, horizon), path_of(members.z, horizon));
}

// How far all of the first part is ahead of all of the second along `axis`, at each time.
fn lead(paths: Paths, axis: vec3f) -> vec3f {
    let base = paths.first[0];
    let low = min(vec3f(0.0), min(axis * (paths.first[1] - base), axis * (paths.first[2] - base)));
    return low - max(axis * (paths.second[0] - base), max(axis * (paths.second[1] - base), axis * (paths.second[2] - base)));
}

// Whether they stay `reach` (m) apart along the line that is now between their centres.
fn stay_apart(paths: Paths, reach: f32) -> bool {
    let axis = paths.first[0][1] + paths.first[1][1] + paths.first[2][1] - paths.second[0][1] - paths.second[1][1] - paths.second[2][1];
    return all(lead(paths, axis) > vec3f(reach * length(axis)));
}

// What the pair had in the last round.
fn last_hold(members: vec4u, is_edges: bool) -> vec3f {
    for (var link = u32(word(members.x, CHAIN)); link != 0u; link = contacts[link - 1u].next) {
        if all(contacts[link - 1u].members == members) && contacts[link - 1u].is_edges == u32(is_edges) {
            return contacts[link - 1u].impulse;
        }
    }
    return vec3f(0.0);
}

fn consider(members: vec4u, is_edges: bool, meeting: Meeting) {
    let paths = Paths(paths_of(select(members.xxx, members.xyy, is_edges)), paths_of(select(members.yzw, members.zzw, is_edges)));
    if stay_apart(paths, meeting.thickness + meeting.margin) {
        return;
    }
    let leads = lead(paths, gap_of(positions_of(members), is_edges).normal);
    let room = least_of(leads.xyzz) - meeting.margin;
    var thickness = meeting.thickness;
    if meeting.is_one_cloth && room <= thickness {
        let rests = mat4x3f(nodes[members.x].rest, nodes[members.y].rest, nodes[members.z].rest, nodes[members.w].rest);
        thickness = thickness_at_rest(rests, is_edges, thickness, layer_of(members.x).spacing);
    }
    if room <= thickness {
        let index = atomicAdd(&ledger.pairs, 1u);
        if index < arrayLength(&pairs) {
            pairs[index] = Pair(members, last_hold(members, is_edges), leads.x, thickness, u32(is_edges));
        } else {
            // The next search takes a narrower margin.
            atomicStore(&ledger.has_overflowed, 1u);
            atomicStore(&ledger.is_due, 1u);
        }
    }
}

fn is_in(member: u32, members: vec3u) -> bool {
    return any(members == vec3u(member));
}

// The edge is the first two of `own`.
fn pull_crossing(own: vec3u, face: vec3u) {
    let crossing = find_crossing(
        mat3x3f(nodes[own.x].start, nodes[own.y].start, nodes[own.z].start),
        mat3x3f(nodes[face.x].start, nodes[face.y].start, nodes[face.z].start),
    );
    if crossing.is_found && !is_in(own.x, face) && !is_in(own.y, face) {
        let impulse = crossing.pull * (TENSION * turn.seconds * min(layer_of(own.x).mass, layer_of(face.x).mass));
        var members = array(own.x, own.y, face.x, face.y, face.z);
        var weights = array(1.0 - crossing.share, crossing.share, -crossing.weights.x, -crossing.weights.y, -crossing.weights.z);
        for (var index = 0; index < 5; index++) {
            add_vector(members[index], HOLD, impulse * (weights[index] * nodes[members[index]].mobility));
            atomicStore(&ledger.tallies[TALLIES * members[index] + TANGLED], 1);
        }
        atomicStore(&ledger.has_tangles, 1u);
    }
}

// From corner `first` on.
fn turned_face(face: vec4u, first: u32) -> vec3u {
    return select(select(face.xyz, face.yzx, first == 1u), face.zxy, first == 2u);
}

fn meet_faces(own: vec4u, far: vec4u) {
    let first = layer_of(own.x);
    let second = layer_of(far.x);
    let margin = ledger.lease.margin * (first.spacing + second.spacing) / 2.0;
    let meeting = Meeting((first.thickness + second.thickness) / 2.0, margin, first.cloth == second.cloth);
    if stay_apart(Paths(paths_of(own.xyz), paths_of(far.xyz)), meeting.thickness + margin) {
        return;
    }
    for (var edge = 0u; ledger.is_suspect != 0u && edge < 6u; edge++) {
        pull_crossing(turned_face(select(far, own, edge < 3u), edge % 3u), select(own, far, edge < 3u).xyz);
    }
    // A bit for each vertex of either face, and then for each two edges.
    let own_edges = ((own.w >> 3u) & 1u) | (((own.w >> 4u) & 1u) << 3u) | (((own.w >> 5u) & 1u) << 6u);
    var features = (own.w & 7u) | ((far.w & 7u) << 3u) | ((own_edges * (far.w >> 3u)) << 6u);
    for (; features != 0u; features &= features - 1u) {
        let feature = firstTrailingBit(features);
        let is_edges = feature >= 6u;
        var members = vec4u(turned_face(select(far, own, feature < 3u), feature % 3u).x, select(own, far, feature < 3u).xyz);
        if is_edges {
            members = vec4u(turned_face(own, feature / 3u - 2u).xy, turned_face(far, feature % 3u).xy);
        }
        if !is_in(members.x, members.yzw) && !(is_edges && is_in(members.y, members.zzw)) {
            consider(members, is_edges, meeting);
        }
    }
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn search(invocation: Invocation) {
    let face = item_of(invocation);
    if ledger.is_searching == 0u || face >= turn.faces {
        return;
    }
    let own = boxes[face];
    var cursor = root();
    for (var count = 0u; count < MAX_NEIGHBOURS; count++) {
        let other = next_neighbour(face, own, &cursor);
        if other == 0u {
            return;
        }
        meet_faces(faces[face], faces[other]);
    }
    atomicStore(&ledger.has_overflowed, 1u);
}
