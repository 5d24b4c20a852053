// Before a frame: poses a skin for both its ends, and refits the two trees. src/gpu/triangles.rs lays out their tables.
//
// The first dispatch takes the leaves. Each later one takes nodes up to a larger size, and makes
// them of the largest descendants that are done.

struct Refit {
    first_node: u32,
    nodes: u32,
    twin: u32,
    first_joint: u32,
    joints: u32,
    // Subtrees of up to so many nodes are done, and those of up to so many will be.
    done: u32,
    goal: u32,
}

@group(0) @binding(0) var<uniform> refit: Refit;
// For each skin, those of the start of the frame and then those of its end.
@group(0) @binding(1) var<storage> joints: array<mat4x4f>;
@group(0) @binding(2) var<storage, read_write> scratch: array<vec4f>;

fn skinned(corner: u32, end: u32) -> vec3f {
    let first = refit.first_node + 2u * refit.twin + 3u * corner;
    let own = refit.first_joint + end * refit.joints + vec4u(scratch[first + 1u]);
    let bound = scratch[first];
    let places = mat4x4f(joints[own.x] * bound, joints[own.y] * bound, joints[own.z] * bound, joints[own.w] * bound);
    return (places * scratch[first + 2u]).xyz;
}

fn place(index: u32, point: vec3f) {
    scratch[index] = vec4f(point, scratch[index].w);
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn skin(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) invocation: u32,
) {
    let item = workgroup_index(workgroup, workgroups) * LINEAR_WORKGROUP + invocation;
    let node = item % refit.nodes;
    let end = item / refit.nodes;
    let tree = refit.first_node + min(end, 1u) * refit.twin;
    let skip = u32(scratch[tree + 2u * node].w);
    if end > 1u || skip - node <= refit.done || skip - node > refit.goal {
        return;
    }
    var low = vec3f(3e38);
    var high = -low;
    for (var corner = 0u; skip == node + 1u && corner < 3u; corner++) {
        let index = 3u * u32(scratch[tree + 2u * node + 1u].w) + corner;
        let point = skinned(index, end);
        place(tree + 2u * refit.nodes + index, point);
        low = min(low, point);
        high = max(high, point);
    }
    for (var cursor = node + 1u; cursor < skip;) {
        let after = u32(scratch[tree + 2u * cursor].w);
        let is_done = after - cursor <= refit.done;
        if is_done {
            low = min(low, scratch[tree + 2u * cursor].xyz);
            high = max(high, scratch[tree + 2u * cursor + 1u].xyz);
        }
        cursor = select(cursor + 1u, after, is_done);
    }
    place(tree + 2u * node, low);
    place(tree + 2u * node + 1u, high);
}
