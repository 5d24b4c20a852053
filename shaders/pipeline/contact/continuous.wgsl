// The continuous test, and impact zones. src/pipeline/contact/continuous.rs gives the reasoning.
//
// All invocations test the pairs once. Failures are rare and spread a ring at a time, so one workgroup does the rest.

// Where a tally's sums for zones start.
const OWN_ANCHOR = 0u;
const ZONE_ANCHOR = 4u;
const ZONE_MOVE = 8u;
const ZONE_VELOCITY = 12u;

// What is done about a pair that fails. Parting takes two passes, of which the first sums each node's weights.
const WEIGH = 0u;
const PART = 1u;
const JOIN = 2u;
const GIVE_UP = 3u;

// The most that the shell of a rigid body has.
const BODY_VERTICES = 8u;

// See `Advance` in src/pipeline/contact/continuous.rs.
struct Advance {
    has_failed: bool,
    is_lost: bool,
    time: f32,
    nearest: f32,
    core: f32,
}

var<workgroup> shared_count: u32;

fn advance_pair(shape: u32, starts: mat4x3f, ends: mat4x3f, margin: f32, grain: f32, radius: f32) -> Advance {
    let moves = ends - starts;
    var time = 0.0;
    var nearest = 0.0;
    var core = 0.0;
    for (var advance = 0u; advance < MAX_ADVANCES; advance++) {
        let points = starts + moves * time;
        let near = proximity(shape, points);
        if advance == 0u {
            core = min(radius, max(near.distance - margin * LAST_SHARE, 0.0));
            let room = near.distance - core;
            nearest = core + max(min(margin * CLEAR_SHARE, room * 0.5), min(margin * LAST_SHARE, room * SHRINKING));
            if near.distance < grain || !(min(separation(shape, ends, near.normal), separation(shape, starts, near.normal)) < nearest) {
                return Advance(false, near.distance < grain, 0.0, 0.0, 0.0);
            }
        }
        if near.distance < nearest {
            break;
        }
        let room = max(spans(shape, points, near.normal) - (core + (nearest - core) * SHRINKING), vec4f(0.0));
        let closing = -spans(shape, moves, near.normal);
        time += least(select(vec4f(2.0), room / closing, room < 2.0 * closing));
        if !(time < 1.0) {
            return Advance();
        }
    }
    return Advance(true, false, time, nearest, core);
}

fn is_zoned(node: u32) -> bool {
    return atomicLoad(&tallies.nodes[min(node, topology.cloth_nodes)].parent) != 0u;
}

fn root_of(start: u32) -> u32 {
    var node = start;
    while ~atomicLoad(&tallies.nodes[node].parent) < node {
        node = ~atomicLoad(&tallies.nodes[node].parent);
    }
    return node;
}

// The lowest node becomes the root, whatever the order.
fn unite(first: u32, second: u32) {
    atomicMax(&tallies.nodes[first].parent, ~first);
    var roots = vec2u(root_of(first), root_of(second));
    while roots.x != roots.y {
        atomicStore(&tallies.has_grown, 1u);
        let low = min(roots.x, roots.y);
        let displaced = ~atomicMax(&tallies.nodes[max(roots.x, roots.y)].parent, ~low);
        roots = vec2u(root_of(displaced), root_of(low));
    }
}

// Adds a velocity times a `weight`, and that.
fn add_to_zone(node: u32, first: u32, velocity: vec3f, weight: f32) {
    let fixed = vec4i(round(vec4f(velocity, 1.0) * (weight * ZONE_UNITS)));
    for (var index = 0u; index < 4u; index++) {
        atomicAdd(&tallies.nodes[node].zone[first + index], fixed[index]);
    }
}

fn zone_sum(node: u32, first: u32) -> vec4f {
    let sums = &tallies.nodes[node].zone;
    let fixed = vec4i(atomicLoad(&sums[first]), atomicLoad(&sums[first + 1u]), atomicLoad(&sums[first + 2u]), atomicLoad(&sums[first + 3u]));
    return vec4f(fixed) / ZONE_UNITS;
}

fn clear_zone(node: u32, first: u32) {
    for (var index = first; index < 16u; index++) {
        atomicStore(&tallies.nodes[node].zone[index], 0);
    }
}

fn mean_velocity(node: u32) -> vec3f {
    return (nodes[node].position - nodes[node].start) / substep.clock_after.z;
}

// The mean velocity in the round that the turn of a `shell`, given by a node or as zero, gives the end of an `arm`.
fn swing(shell: u32, arm: vec3f) -> vec3f {
    let turn = select(vec3f(0.0), nodes[shell].anchor * substep.clock_after.z, shell != 0u);
    return (rotated(quaternion_of(turn), arm) - arm) / substep.clock_after.z;
}

fn advance_of(pair: Pair, four: vec4u) -> Advance {
    let sizes = sizes_of(pair.category, four);
    let core = select(0.0, sizes.radius * select(CORE_SHARE, 1.0, pair.category == VERTEX_SHELL), object_of(four.w).body != 0u);
    return advance_pair(shape_of(pair.category), starts_of(four), positions_of(four), pair.margin, sizes.grain, core);
}

fn suspect(category: u32, four: vec4u) {
    for (var corner = 0u; corner < cloth_nodes(category); corner++) {
        atomicStore(&tallies.nodes[four[corner]].is_suspect, 1u);
    }
}

// Whether a `parting`, counted from one, has moved it. With zero, whether it is in a zone.
fn is_moved(node: u32, parting: u32) -> bool {
    return select(is_zoned(node), atomicLoad(&tallies.nodes[min(node, topology.cloth_nodes)].parting) == parting, parting != 0u);
}

fn test_pair(slot: u32, tests_all: bool, parting: u32) {
    let pair = pairs[slot];
    let four = nodes_of(pair);
    let is_due = is_moved(four.x, parting) | is_moved(four.y, parting) | is_moved(four.z, parting) | is_moved(four.w, parting);
    if !(tests_all || is_due || object_of(four.w).body != 0u) {
        return;
    }
    if meets_cloth(pair.category) {
        let flags = vec4u(nodes[four.x].is_tangled, nodes[four.y].is_tangled, nodes[four.z].is_tangled, nodes[four.w].is_tangled);
        if is_tangled(pair.category, flags) {
            return;
        }
    } else if object_of(four.w).firmness == 0.0 && any(nodes[four.w].rest != vec4f(0.0)) {
        return;
    }
    var found = advance_of(pair, four);
    if found.has_failed && !meets_cloth(pair.category) {
        let near = proximity(shape_of(pair.category), starts_of(four));
        found.has_failed = !(dot(points_in(rest_of(four)) * select(-near.weights, vec4f(0.0), first_part(pair.category)), near.normal) < 0.0);
    }
    if found.has_failed {
        pairs[arrayLength(&pairs) - 1u - atomicAdd(&tallies.failures, 1u)].free_slot = slot;
    } else if found.is_lost && meets_cloth(pair.category) {
        suspect(pair.category, four);
    }
}

fn test_pairs(first: u32, stride: u32, tests_all: bool, parting: u32) {
    for (var slot = first; slot < pair_count(); slot += stride) {
        if pairs[slot].category != NO_PAIR {
            test_pair(slot, tests_all, parting);
        }
    }
}

// For a pair that has failed, in a `growth` of its pass.
fn apply_remedy(pair: Pair, remedy: u32, growth: u32) {
    let four = nodes_of(pair);
    let found = advance_of(pair, four);
    let near = proximity(shape_of(pair.category), starts_of(four) + (positions_of(four) - starts_of(four)) * found.time);
    let height = dot(weighted(positions_of(four), near.weights), near.normal);
    let parting = near.normal * (PARTING_GAIN * (found.nearest - found.core + max(found.nearest - height, 0.0)) / substep.clock_after.z);
    let body = object_of(four.w).body;
    if remedy == GIVE_UP {
        suspect(pair.category, four);
        atomicOr(&tallies.was_tangled, u32(height < max(found.core - pair.margin, 0.0)));
        return;
    }
    if body != 0u && remedy != WEIGH && (turn > 1u || growth >= CLOTH_PARTINGS) {
        add_to_zone(body_node(body), OWN_ANCHOR, -parting, 1.0);
        atomicStore(&tallies.has_grown, 1u);
    }
    if remedy != JOIN {
        part_pair(pair.category, four, near.weights, parting, remedy, growth);
    } else if body == 0u {
        join_zones(pair.category, four);
    }
}

// The `parting` is a mean velocity in the round.
fn part_pair(category: u32, four: vec4u, weights: vec4f, parting: vec3f, remedy: u32, growth: u32) {
    var inverse_masses = vec4f(0.0);
    var mobility = 0.0;
    for (var corner = 0u; corner < cloth_nodes(category); corner++) {
        let node = four[corner];
        inverse_masses[corner] = nodes[node].inverse_mass;
        atomicStore(&tallies.nodes[node].parting, growth + 1u);
        if remedy == PART {
            mobility += abs(weights[corner]) * inverse_masses[corner] * zone_sum(node, OWN_ANCHOR).w;
        } else if inverse_masses[corner] > 0.0 {
            add_to_zone(node, OWN_ANCHOR, vec3f(0.0), abs(weights[corner]));
            atomicMax(&tallies.nodes[node].parent, ~node);
        }
    }
    atomicStore(&tallies.has_grown, 1u);
    let shares = weights * inverse_masses / max(mobility, -least(-inverse_masses) / MAX_LEVERAGE);
    for (var corner = 0u; remedy == PART && corner < cloth_nodes(category); corner++) {
        if inverse_masses[corner] > 0.0 {
            add_to_sum(four[corner], parting * shares[corner]);
        }
    }
}

fn join_zones(category: u32, four: vec4u) {
    for (var corner = 0u; corner < cloth_nodes(category); corner++) {
        unite(four[corner], four.x);
    }
    if !meets_cloth(category) && nodes[four.x].is_anchored == 0u && nodes[four.x].inverse_mass > 0.0 {
        let weights = select(-proximity(shape_of(category), starts_of(four)).weights, vec4f(0.0), first_part(category));
        let carried = (positions_of(four) - starts_of(four)) * weights / substep.clock_after.z;
        add_to_zone(four.x, OWN_ANCHOR, carried + swing(four.w, nodes[four.x].start - starts_of(four) * weights), 1.0);
        atomicMax(&tallies.nodes[four.x].shell, four.w);
        atomicStore(&tallies.has_grown, 1u);
    }
}

// The plane of the nearest primitive that is round or bears vertices by its closed form.
fn support_of_node(node: u32) -> vec4f {
    let origin = placements[topology.origin_cloth].origin;
    var nearest = vec4f(0.0);
    let cloth = cloths[nodes[node].cloth];
    for (var index = 0u; index < cloth.colliders; index++) {
        let obstacle = obstacle_at(cloth.first_collider + index, substep.elapsed + substep.seconds, cloth, origin);
        let surface = nearest_surface(obstacle, nodes[node].position);
        let is_nearer = all(nearest.xyz == vec3f(0.0)) || surface.distance - obstacle.margin < nearest.w;
        if is_nearer && (obstacle.collider.radius > 0.0 || obstacle.collider.margin_share == 1.0) {
            nearest = vec4f(surface.normal, surface.distance - obstacle.margin);
        }
    }
    return vec4f(nearest.xyz, max(nearest.w, 0.0) - dot(nearest.xyz, nodes[node].position));
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn test(invocation: Invocation) {
    if item_of(invocation) == 0u {
        end_update();
    }
    for (var node = item_of(invocation); turn == 1u && node < topology.cloth_nodes; node += stride_of(invocation)) {
        nodes[node].support = support_of_node(node);
    }
    if is_update_due() {
        test_pairs(item_of(invocation), stride_of(invocation), turn == 1u, 0u);
    }
}

// Sums are counted from the root's velocities, which keeps them small.
fn add_to_root(node: u32) {
    let root = root_of(node);
    let own = zone_sum(node, OWN_ANCHOR);
    nodes[node].is_anchored = u32(own.w > 0.0);
    if nodes[node].inverse_mass == 0.0 {
        add_to_zone(root, ZONE_ANCHOR, mean_velocity(node), 1.0);
        return;
    }
    let shell = atomicLoad(&tallies.nodes[node].shell);
    add_to_zone(root, ZONE_ANCHOR, own.xyz / max(own.w, 1.0) + swing(shell, nodes[root].start - nodes[node].start), own.w);
    atomicMax(&tallies.nodes[root].shell, shell);
    let weight = 1.0 / (nodes[node].inverse_mass * object_of(root).mass);
    add_to_zone(root, ZONE_MOVE, mean_velocity(node) - mean_velocity(root), weight);
    add_to_zone(root, ZONE_VELOCITY, nodes[node].velocity - nodes[root].velocity, weight);
}

// The mean velocity in the round that its zone gives a node, and the last.
fn zone_motion(node: u32) -> mat2x3f {
    let root = root_of(node);
    let anchor = zone_sum(root, ZONE_ANCHOR);
    if anchor.w > 0.0 {
        let velocity = anchor.xyz / anchor.w + swing(atomicLoad(&tallies.nodes[root].shell), nodes[node].start - nodes[root].start);
        return mat2x3f(velocity, velocity);
    }
    let moved = zone_sum(root, ZONE_MOVE);
    return mat2x3f(mean_velocity(root) + moved.xyz / moved.w, nodes[root].velocity + zone_sum(root, ZONE_VELOCITY).xyz / moved.w);
}

fn stop_if_sinking(node: u32) {
    let start = vec4f(nodes[node].start, 1.0);
    let end = start + vec4f(zone_motion(node)[0] * substep.clock_after.z, 0.0);
    if nodes[node].inverse_mass > 0.0 && dot(nodes[node].support, end) < min(dot(nodes[node].support, start), -object_of(node).margin) {
        atomicStore(&tallies.nodes[root_of(node)].is_stopped, 1u);
    }
}

// The roots come last, since the others read them.
fn rigidify(node: u32, of_roots: bool) {
    let root = root_of(node);
    if (root == node) != of_roots || nodes[node].inverse_mass == 0.0 {
        return;
    }
    let motion = zone_motion(node) * f32(atomicLoad(&tallies.nodes[root].is_stopped) == 0u);
    move_node(node, nodes[node].start + motion[0] * substep.clock_after.z, motion[1]);
    // It may leave its tube, and no search follows.
    atomicOr(&tallies.nodes[node].is_suspect, u32(turn == TEST_PASSES));
}

fn apply_parting(node: u32) {
    let support = nodes[node].support;
    var change = take_sum(node) * substep.clock_after.z;
    change -= support.xyz * min(dot(support, vec4f(nodes[node].position + change, 1.0)), 0.0);
    move_node(node, nodes[node].position + change, nodes[node].velocity + change / substep.clock_after.z);
    clear_zone(node, OWN_ANCHOR);
}

fn move_node(node: u32, position: vec3f, velocity: vec3f) {
    let vertex = nodes[node].vertex;
    let particle = Particle(heads[vertex].xyz + (position - nodes[node].position), velocity);
    heads[vertex] = head_of(particle);
    tails[vertex] = tail_of(particle);
    nodes[node].position = position;
    nodes[node].velocity = velocity;
}

// Moves the shell of a rigid body as its pairs have asked, and keeps the sum for the body itself.
fn part_body(shell: Object) {
    let asked = zone_sum(body_node(shell.body), OWN_ANCHOR);
    let velocity = asked.xyz / max(asked.w, 1.0);
    clear_zone(body_node(shell.body), 0u);
    add_to_zone(body_node(shell.body) + 1u, OWN_ANCHOR, velocity, 1.0);
    for (var node = shell.first_node; node < shell.first_node + BODY_VERTICES; node++) {
        nodes[node].position += velocity * substep.clock_after.z;
    }
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn shift_bodies(invocation: Invocation) {
    let index = item_of(invocation);
    if index < substep.bodies {
        bodies[index].offset += zone_sum(body_node(index + 1u) + 1u, OWN_ANCHOR).xyz * substep.clock_after.z;
        clear_zone(body_node(index + 1u) + 1u, 0u);
    }
}

// Hands a count of the tallies to the whole workgroup.
fn share(index: u32, count: u32) -> u32 {
    if index == 0u {
        shared_count = count;
    }
    return workgroupUniformLoad(&shared_count);
}

fn apply_remedies(index: u32, failures: u32, remedy: u32, growth: u32) {
    for (var failure = index; failure < failures; failure += ZONE_WORKGROUP) {
        apply_remedy(pairs[pairs[arrayLength(&pairs) - 1u - failure].free_slot], remedy, growth);
    }
}

fn move_zones(index: u32, is_parting: bool) {
    for (var shell = topology.cloths + index; shell < arrayLength(&objects); shell += ZONE_WORKGROUP) {
        if objects[shell].body != 0u {
            part_body(objects[shell]);
        }
    }
    for (var phase = select(1u, 0u, is_parting); phase < select(6u, 1u, is_parting); phase++) {
        for (var node = index; node < topology.cloth_nodes; node += ZONE_WORKGROUP) {
            if is_zoned(node) {
                switch phase {
                    case 0u: { apply_parting(node); }
                    case 1u: { clear_zone(node, ZONE_ANCHOR); atomicStore(&tallies.nodes[node].is_stopped, 0u); }
                    case 2u: { add_to_root(node); }
                    case 3u: { stop_if_sinking(node); }
                    default: { rigidify(node, phase == 5u); }
                }
            }
        }
        storageBarrier();
    }
}

@compute @workgroup_size(ZONE_WORKGROUP)
fn grow_zones(@builtin(local_invocation_index) index: u32) {
    let partings = select(0u, MAX_PARTINGS, turn == 1u);
    var growth = 0u;
    var failures = share(index, atomicLoad(&tallies.failures));
    while failures > 0u {
        if index == 0u {
            atomicStore(&tallies.failures, 0u);
            atomicStore(&tallies.has_grown, 0u);
            atomicStore(&tallies.has_zones, 1u);
        }
        storageBarrier();
        let is_parting = growth < partings;
        let last_remedy = select(JOIN, PART, is_parting);
        for (var remedy = select(JOIN, WEIGH, is_parting); remedy <= last_remedy && growth < partings + MAX_GROWTHS; remedy++) {
            apply_remedies(index, failures, remedy, growth);
            storageBarrier();
        }
        if share(index, atomicLoad(&tallies.has_grown)) == 0u {
            break;
        }
        move_zones(index, is_parting);
        growth++;
        test_pairs(index, ZONE_WORKGROUP, false, select(0u, growth, is_parting));
        storageBarrier();
        failures = share(index, atomicLoad(&tallies.failures));
    }
    if turn == TEST_PASSES {
        apply_remedies(index, failures, GIVE_UP, growth);
    }
    note_loop_limit();
    storageBarrier();
    if index == 0u {
        atomicStore(&tallies.failures, 0u);
        if turn == TEST_PASSES {
            end_round();
        }
    }
}

fn end_round() {
    atomicStore(&tallies.is_searched, 1u - atomicLoad(&tallies.is_overfull));
    count_up(EFFORT_ROUNDS, 1u);
    count_up(EFFORT_CONTACTS, atomicLoad(&tallies.contacts));
    count_up(EFFORT_REPEATED_SEARCHES, atomicExchange(&tallies.was_repeated, 0u));
    count_up(EFFORT_SHORTENED_ROUNDS, atomicLoad(&tallies.has_zones));
    count_up(EFFORT_TANGLED_ROUNDS, atomicExchange(&tallies.was_tangled, 0u));
    count_up(EFFORT_OVERFULL_ROUNDS, atomicLoad(&tallies.is_overfull));
}
