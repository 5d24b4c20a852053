// Lists the pairs of features that may meet before the search ends.
//
// Each set of features has a tree four wide with no pointers, whose levels follow each other from the leaves up.
// Within a search, boxes only grow. So one dispatch refits them, with atomics.

const VERTICES = 0u;
const SEGMENTS = 1u;
const FACES = 2u;
// Added to a kind, it gives the set of the shells.
const SHELLS = 3u;

// The highest corner at both ends of the paths, then the opposite of the lowest.
alias Bounds = mat4x3f;

// Where a walk through a tree stands. The features are level zero.
struct Walk {
    level: u32,
    index: u32,
    // Of that level.
    first_box: u32,
}

// Unsigned integers in the order of the floats, all above zero.
fn ordered(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits | 0x80000000u, ~bits, bits >= 0x80000000u);
}

fn unordered(keys: vec3u) -> vec3f {
    return bitcast<vec3f>(select(~keys, keys & vec3u(0x7fffffffu), keys >= vec3u(0x80000000u)));
}

fn stored_corner(index: u32, first: u32) -> vec3f {
    return unordered(vec3u(atomicLoad(&boxes[index][first]), atomicLoad(&boxes[index][first + 1u]), atomicLoad(&boxes[index][first + 2u])));
}

fn stored_bounds(index: u32) -> Bounds {
    return Bounds(stored_corner(index, 0u), stored_corner(index, 3u), stored_corner(index, 6u), stored_corner(index, 9u));
}

fn node_bounds(node: u32) -> Bounds {
    let start = nodes[node].path_start.xyz;
    let end = nodes[node].path_end;
    return Bounds(start + end.w, end.xyz + end.w, end.w - start, end.w - end.xyz);
}

fn united(first: Bounds, second: Bounds) -> Bounds {
    return Bounds(max(first[0], second[0]), max(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3]));
}

fn feature_bounds(feature: vec4u) -> Bounds {
    return united(united(node_bounds(feature.x), node_bounds(feature.y)), node_bounds(feature.z));
}

fn overlap(first: Bounds, second: Bounds) -> bool {
    return all(min(max(first[0] + second[2], first[1] + second[3]), max(second[0] + first[2], second[1] + first[3])) > vec3f(0.0));
}

fn has_strayed(feature: vec4u) -> bool {
    return (nodes[feature.x].has_strayed | nodes[feature.y].has_strayed | nodes[feature.z].has_strayed) != 0u;
}

fn level_length(count: u32, level: u32) -> u32 {
    return ((count - 1u) >> (2u * level)) + 1u;
}

fn set_of(feature: u32) -> u32 {
    let low = vec3u(topology.sets[1].x, topology.sets[2].x, topology.sets[3].x);
    let high = vec2u(topology.sets[4].x, topology.sets[5].x);
    return dot(vec3u(vec3u(feature) >= low), vec3u(1u)) + dot(vec2u(vec2u(feature) >= high), vec2u(1u));
}

fn start_walk(tree: vec4u) -> Walk {
    var walk = Walk(1u, 0u, tree.z);
    while level_length(tree.y, walk.level) > 1u {
        walk.first_box += level_length(tree.y, walk.level);
        walk.level++;
    }
    return walk;
}

// Among the first `count` features of a set: from the first of a node's world to the end of its last.
fn range_for(node: u32, tree: u32, count: u32) -> vec2u {
    return min(objects[nodes[node].owner].features[tree], vec2u(count));
}

// Steps to the next feature in a `range` of a tree whose leaf overlaps `bounds`. Past the last, it gives the range's end.
fn next_feature(tree: vec4u, range: vec2u, bounds: Bounds, walk: ptr<function, Walk>) -> u32 {
    let count = range.y;
    while (walk.index << (2u * walk.level)) < count {
        let here = *walk;
        let is_in_range = ((here.index + 1u) << (2u * here.level)) > range.x;
        if here.level > 0u && is_in_range && overlap(bounds, stored_bounds(here.first_box + here.index)) {
            *walk = Walk(here.level - 1u, 4u * here.index, here.first_box - level_length(tree.y, here.level - 1u));
            continue;
        }
        walk.index++;
        while walk.index % 4u == 0u {
            *walk = Walk(walk.level + 1u, walk.index / 4u, walk.first_box + level_length(tree.y, walk.level));
        }
        if here.level == 0u && is_in_range {
            return here.index;
        }
    }
    return count;
}

// The first feature that has strayed, from `start` on. Past the last there is none.
fn next_stray(start: u32, stride: u32) -> u32 {
    var feature = select(start, topology.features, atomicLoad(&tallies.has_strays) == 0u);
    while feature < topology.features && !has_strayed(features[feature]) {
        feature += stride;
    }
    return feature;
}

// Grows the boxes around the features that have strayed, and frees their pairs.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn refit(invocation: Invocation) {
    let stride = stride_of(invocation);
    for (var slot = item_of(invocation); slot < pair_count() * atomicLoad(&tallies.has_strays); slot += stride) {
        if pairs[slot].category != NO_PAIR && (has_strayed(features[pairs[slot].first]) || has_strayed(features[pairs[slot].second])) {
            pairs[slot].category = NO_PAIR;
            pairs[atomicAdd(&tallies.free_slots, 1)].free_slot = slot;
        }
    }
    for (var feature = next_stray(item_of(invocation), stride); feature < topology.features; feature = next_stray(feature + stride, stride)) {
        enclose(feature);
    }
}

fn enclose(feature: u32) {
    let tree = topology.sets[set_of(feature)];
    let bounds = feature_bounds(features[feature]);
    var first_box = tree.z;
    // Whoever has made a box large enough also sees to those above it.
    for (var level = 1u; ; level++) {
        let index = first_box + ((feature - tree.x) >> (2u * level));
        let has_grown = grow(index, 0u, bounds[0]) | grow(index, 3u, bounds[1]) | grow(index, 6u, bounds[2]) | grow(index, 9u, bounds[3]);
        if !has_grown || level_length(tree.y, level) == 1u {
            return;
        }
        first_box += level_length(tree.y, level);
    }
}

fn grow(index: u32, first: u32, corner: vec3f) -> bool {
    return grow_side(index, first, corner.x) | grow_side(index, first + 1u, corner.y) | grow_side(index, first + 2u, corner.z);
}

fn grow_side(index: u32, side: u32, value: f32) -> bool {
    return atomicLoad(&boxes[index][side]) < ordered(value) && atomicMax(&boxes[index][side], ordered(value)) < ordered(value);
}

// The least distance (m) between the parts' tubes that a plane proves, and the same between all that they may touch.
fn clearances(category: u32, four: vec4u) -> vec2f {
    let starts = mat4x4f(nodes[four.x].path_start, nodes[four.y].path_start, nodes[four.z].path_start, nodes[four.w].path_start);
    let ends = mat4x4f(nodes[four.x].path_end, nodes[four.y].path_end, nodes[four.z].path_end, nodes[four.w].path_end);
    let shape = shape_of(category);
    let share = (clock().x - clock().z) / clock().y;
    let moves = points_in(ends) - points_in(starts);
    let normal = proximity(shape, points_in(starts) + moves * ((share + 1.0) / 2.0)).normal;
    let apart = min(separation(shape, points_in(starts) + moves * share, normal), separation(shape, points_in(ends), normal));
    return apart - vec2f(widest(category, fourths_in(starts)), widest(category, fourths_in(ends)));
}

// The largest of the first part plus the largest of the second.
fn widest(category: u32, radii: vec4f) -> f32 {
    return -least(select(vec4f(0.0), -radii, first_part(category))) - least(select(-radii, vec4f(0.0), first_part(category)));
}

fn consider(category: u32, first: u32, second: u32) {
    let four = join_features(category, features[first], features[second]);
    let clearance = clearances(category, four);
    let other = nodes[four.w].owner;
    let is_tied = any(vec3u(nodes[four.x].tie, nodes[four.y].tie, nodes[four.z].tie) == vec3u(other)) && !meets_cloth(category);
    if !(clearance.y < 0.0) || is_tied || !share_a_group(four.x, four.w) {
        return;
    }
    let sizes = sizes_of(category, four);
    var margin = sizes.margin;
    if nodes[four.x].owner == other {
        let rest = proximity(shape_of(category), points_in(rest_of(four)));
        let is_facing = rest.distance * FACING_COSINE < rest.height && select(rest.distance > 0.0, rest.is_interior, category == EDGE_CLOTH);
        margin = min(margin, max(rest.distance * REST_SHARE, select(0.0, sizes.spacing * THINNEST_SHARE, is_facing)));
        if !(clearance.x < margin * (1.0 + SLACK_SHARE)) {
            return;
        }
    }
    var slot: u32;
    let free_slots = atomicSub(&tallies.free_slots, 1);
    if free_slots > 0 {
        slot = pairs[free_slots - 1].free_slot;
    } else {
        slot = atomicAdd(&tallies.pairs, 1u);
    }
    if slot >= arrayLength(&pairs) {
        atomicStore(&tallies.is_overfull, 1u);
        return;
    }
    pairs[slot].first = first;
    pairs[slot].second = second;
    pairs[slot].category = category;
    pairs[slot].margin = margin;
}

// Like `next_feature`, but only those that themselves overlap and share no node with `own`. Before `earlier`,
// only those that have not strayed.
fn next_overlap(tree: vec4u, range: vec2u, own: vec4u, bounds: Bounds, earlier: u32, walk: ptr<function, Walk>) -> u32 {
    var index: u32;
    loop {
        index = next_feature(tree, range, bounds, walk);
        if index == range.y {
            break;
        }
        let other = features[tree.x + index];
        let is_joined = any(own.xyz == other.xyz) | any(own.xyz == other.yzx) | any(own.xyz == other.zxy);
        if !is_joined && !(index < earlier && has_strayed(other)) && overlap(bounds, feature_bounds(other)) {
            break;
        }
    }
    return index;
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn search(invocation: Invocation) {
    let stride = stride_of(invocation);
    // When all starts over, the cloth finds every pair.
    let end = select(topology.features, topology.sets[SHELLS].x, turn == 0u);
    for (var feature = next_stray(item_of(invocation), stride); feature < end; feature = next_stray(feature + stride, stride)) {
        search_around(feature);
    }
    note_loop_limit();
}

// Mesa's software adapter ends an invocation's loops after 65,535 iterations in all. Then this one takes only one.
fn note_loop_limit() {
    var turns = 0u;
    while turns < 2u + atomicLoad(&tallies.has_strays) {
        turns++;
    }
    if turns < 2u {
        atomicStore(&tallies.is_overfull, 1u);
    }
}

// A feature that has strayed looks in the trees of what it meets. Of two that have, the first part lists the pair.
fn search_around(feature: u32) {
    let own = features[feature];
    let own_set = set_of(feature);
    let kind = own_set % SHELLS;
    let bounds = feature_bounds(own);
    let collides = feature - topology.sets[own_set].x < topology.sets[own_set].w;
    for (var side = 0u; side < select(2u, 1u, own_set >= SHELLS || topology.sets[SHELLS].x == topology.features); side++) {
        let tree = topology.sets[FACES - kind + side * SHELLS];
        let is_cloth_pair = own_set < SHELLS && side == 0u;
        let is_second = own_set >= SHELLS || (is_cloth_pair && kind == FACES);
        let category = select(VERTEX_SHELL + select(kind, FACES - kind, is_second), u32(kind == SEGMENTS), is_cloth_pair);
        let range = range_for(own.x, FACES - kind + side * SHELLS, select(tree.y, tree.w * u32(collides), is_cloth_pair));
        let count = range.y;
        if count == 0u || (is_second && turn == 0u) {
            continue;
        }
        var walk = start_walk(tree);
        // The features of the tree that would be the first part.
        let earlier = select(select(0u, feature - tree.x, category == EDGE_CLOTH), count, is_second);
        var overlaps = 0u;
        loop {
            let index = next_overlap(tree, range, own, bounds, earlier, &walk);
            if index == count {
                break;
            }
            // A coarse feature may well be near all of a finer surface.
            overlaps += u32(nodes[features[tree.x + index].x].owner == nodes[own.x].owner);
            if overlaps > MAX_OVERLAPS {
                atomicStore(&tallies.is_overfull, 1u);
                break;
            }
            consider(category, select(feature, tree.x + index, index < earlier), select(tree.x + index, feature, index < earlier));
        }
    }
}

// In the dispatch after a search.
fn end_update() {
    if atomicExchange(&tallies.has_strays, 0u) != 0u && turn > 0u {
        atomicStore(&tallies.was_repeated, 1u);
    }
}
