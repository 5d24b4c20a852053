// Reads and writes the state as a substep does, and computes nothing: the limit that `bench` shows.

@group(0) @binding(0) var<storage> heads: array<vec4f>;
@group(0) @binding(1) var<storage> tails: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> next_heads: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> next_tails: array<vec2f>;

const WORKGROUP = 256u;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) invocation: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    let vertex = invocation.y * workgroups.x * WORKGROUP + invocation.x;
    if vertex < arrayLength(&heads) {
        next_heads[vertex] = heads[vertex];
        next_tails[vertex] = tails[vertex];
    }
}
