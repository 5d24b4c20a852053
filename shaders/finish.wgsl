// The end of a step that was handed over: once every particle has met the colliders, the cloth between them does.

@compute @workgroup_size(INVOCATIONS)
fn finish(invocation: Invocation) {
    if !enter(invocation) || (IS_ADAPTIVE && is_idle()) {
        return;
    }
    let seconds = start_step() * substep.seconds;
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        store_result(vertex_of(place_of(item)), finish_particle(place_of(item), seconds));
    }
}
