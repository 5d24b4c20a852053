// Cloth that is already crossed. src/pipeline/contact/intersection.rs gives the reasoning.

// Where an edge passes through a triangle.
struct Crossing {
    is_found: bool,
    // How far along the edge, and the weights of the triangle's corners.
    share: f32,
    weights: vec3f,
    // By how much the crossing shortens as the edge moves.
    pull: vec3f,
}

fn unit(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(nonzero_square(vector));
}

// The edge is the first two corners of `own`.
fn find_crossing(own: mat3x3f, other: mat3x3f) -> Crossing {
    let face = cross(other[1] - other[0], other[2] - other[0]);
    let heights = face * mat2x3f(own[0] - other[0], own[1] - other[0]);
    if (heights.x < 0.0) == (heights.y < 0.0) {
        return Crossing();
    }
    let share = heights.x / (heights.x - heights.y);
    let edge = own[1] - own[0];
    let arms = other - mat3x3f(own[0], own[0], own[0]) - mat3x3f(edge, edge, edge) * share;
    let areas = face * mat3x3f(cross(arms[1], arms[2]), cross(arms[2], arms[0]), cross(arms[0], arms[1]));
    let normal = unit(face);
    let own_normal = unit(cross(edge, own[2] - own[0]));
    let line = unit(cross(own_normal, normal));
    let inwards = select(line, -line, dot(line, cross(own_normal, edge)) < 0.0);
    let rise = dot(unit(edge), normal);
    let slope = dot(unit(edge), inwards) * rise / max(rise * rise, SHALLOW_ANGLE * abs(rise) + TINY);
    return Crossing(all(areas >= vec3f(0.0)), share, areas / (dot(areas, vec3f(1.0)) + TINY), inwards - normal * slope);
}

fn face_positions(face: vec3u) -> mat3x3f {
    return mat3x3f(nodes[face.x].position, nodes[face.y].position, nodes[face.z].position);
}

fn pull_node(node: u32, force: vec3f) {
    add_to_sum(node, force * (substep.seconds * nodes[node].inverse_mass));
    atomicStore(&tallies.nodes[node].is_tangled, 1u);
}

// The edge is the first two corners of `side`.
fn pull_crossing(side: vec3u, face: vec3u) {
    if any(face == side.xxx) || any(face == side.yyy) {
        return;
    }
    let crossing = find_crossing(face_positions(side), face_positions(face));
    if crossing.is_found {
        let force = crossing.pull * TENSION * min(object_of(side.x).mass, object_of(face.x).mass);
        pull_node(side.x, force * (1.0 - crossing.share));
        pull_node(side.y, force * crossing.share);
        pull_node(face.x, force * -crossing.weights.x);
        pull_node(face.y, force * -crossing.weights.y);
        pull_node(face.z, force * -crossing.weights.z);
        atomicStore(&tallies.was_tangled, 1u);
    }
}

fn is_suspect(face: vec3u) -> bool {
    let flags = atomicLoad(&tallies.nodes[face.x].is_suspect) | atomicLoad(&tallies.nodes[face.y].is_suspect);
    return (flags | atomicLoad(&tallies.nodes[face.z].is_suspect)) != 0u || atomicLoad(&tallies.is_searched) == 0u;
}

fn next_suspect(start: u32, stride: u32) -> u32 {
    var face = start;
    while face < topology.sets[FACES].w && !is_suspect(features[topology.sets[FACES].x + face].xyz) {
        face += stride;
    }
    return face;
}

// The first dispatch of a round. It also keeps the forces of the last.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn intersect(invocation: Invocation) {
    if item_of(invocation) == 0u {
        end_update();
    }
    keep_forces(invocation);
    let stride = stride_of(invocation);
    for (var face = next_suspect(item_of(invocation), stride); face < topology.sets[FACES].w; face = next_suspect(face + stride, stride)) {
        pull_around(face);
    }
}

fn pull_around(item: u32) {
    let tree = topology.sets[FACES];
    let own = features[tree.x + item];
    let bounds = feature_bounds(own);
    let range = range_for(own.x, FACES, tree.w);
    var walk = start_walk(tree);
    for (var overlaps = 0u; overlaps < MAX_OVERLAPS; overlaps++) {
        let index = next_feature(tree, range, bounds, &walk);
        if index == range.y {
            return;
        }
        var faces = array(own.xyz, features[tree.x + index].xyz);
        let is_due = (index > item || !is_suspect(faces[1])) && share_a_group(faces[0].x, faces[1].x);
        for (var side = 0u; is_due && side < 6u; side++) {
            pull_crossing(faces[0], faces[1]);
            faces = array(faces[1], faces[0].yzx);
        }
    }
}
