// Semi-implicit Euler, Verlet and explicit Euler in a scene with a mesh or with ridges. Their tables
// take the bindings that the fused kernel has for its output, so the motion is handed over in the scratch.

fn load_sample(vertex: u32, velocities: u32) -> Particle {
    return drift(load_state(vertex), LEAD_SHARE * substep.seconds);
}

fn store_result(vertex: u32, particle: Particle) {
    store_state(vertex, particle);
}

@compute @workgroup_size(INVOCATIONS)
fn stage(invocation: Invocation) {
    if !enter(invocation) {
        return;
    }
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        let place = place_of(item);
        let vertex = vertex_of(place);
        let particle = load_state(vertex);
        let site = site_at(place);
        let pulled = sum_forces(place, 0u);
        var change = substep.fall + pulled[0] * (cloth.mobility / site.weight);
        change = apply_load(change, site.load, particle, tile.origin, substep.seconds);
        let airspeed = particle.velocity - substep.wind;
        change = linear_drag(surface_drag(change, airspeed, pulled[1], cloth.exposure), airspeed, substep.drag_loss);
        hand_over(vertex, collide(propose(particle, change), site, substep.seconds), site);
    }
}
