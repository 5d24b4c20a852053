// A whole substep of an integrator that writes the other half of the ping-pong. The state is copied back, so that it
// is in the same half after any number of substeps.

fn take_substep(invocation: Invocation, row: u32) {
    step_tile(invocation);
    storageBarrier();
    let own = cloths[tiles[workgroup_index(invocation.workgroup, invocation.workgroups)].cloth];
    let end = own.first_vertex + u32(own.particles.x * own.particles.y);
    for (var vertex = own.first_vertex + invocation.index; vertex < end; vertex += u32(WORKGROUP.x * WORKGROUP.y)) {
        heads[vertex] = next_heads[vertex];
        tails[vertex] = next_tails[vertex];
    }
    storageBarrier();
}
