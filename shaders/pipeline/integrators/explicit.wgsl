// Semi-implicit Euler, Verlet and explicit Euler in a scene with a mesh, from one half of the ping-pong to the other.

@group(0) @binding(9) var<storage, read_write> next_heads: array<vec4f>;
@group(0) @binding(10) var<storage, read_write> next_tails: array<vec2f>;

// Among the loads. src/pipeline/integrators/explicit.rs gives the reasoning.
const HELD_BENDING = 2u;
const HELD_NORMALS = 3u;

fn load_sample(vertex: u32, velocities: u32) -> Particle {
    return drift(load_state(vertex), LEAD_SHARE * substep.seconds);
}

// An invocation reads only what it has held itself, so no barrier has to follow.
fn sample_bending(invocation: Invocation) {
    for (var item = invocation.index; item < tile_items() * cloth.is_multirate * substep.renews_bending; item += INVOCATIONS) {
        let sums = sum_triangles(place_of(item), Law(LAW_BENDING, substep.bending_lead, vec3f(0.0)), 0u);
        loads[plane(HELD_BENDING, vertex_of(place_of(item)))] = vec4f(sums[0] + pressure_force(sums[1], cloth.pressure), 0.0);
        loads[plane(HELD_NORMALS, vertex_of(place_of(item)))] = vec4f(sums[1], 0.0);
    }
}

fn forces_on(place: vec2i) -> array<vec3f, 2> {
    if !ALL_MULTIRATE && cloth.is_multirate == 0u {
        return sum_forces(place, 0u);
    }
    let stretch = sum_triangles(place, Law(LAW_STRETCH, cloth.damping, vec3f(0.0)), 0u)[0];
    let force = stretch + loads[plane(HELD_BENDING, vertex_of(place))].xyz + contact_force(place);
    return array(force, loads[plane(HELD_NORMALS, vertex_of(place))].xyz);
}

@compute @workgroup_size(INVOCATIONS)
fn main(invocation: Invocation) {
    step_tile(invocation);
}

fn step_tile(invocation: Invocation) {
    if !enter(invocation) {
        return;
    }
    sample_bending(invocation);
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        let place = place_of(item);
        let vertex = vertex_of(place);
        let particle = load_state(vertex);
        let site = site_at(place);
        let pulled = forces_on(place);
        var change = substep.fall + pulled[0] * (cloth.mobility / site.weight);
        change = apply_load(change, site.load, particle, tile.origin, substep.seconds);
        let airspeed = particle.velocity - wind_on(cloth, substep);
        change = linear_drag(surface_drag(change, airspeed, pulled[1], cloth.exposure), airspeed, substep.drag_loss);
        let proposed = propose(particle, change);
        let resolved = collide(proposed, site, substep.seconds);
        react(vertex, reaction_of(resolved.velocity - proposed.velocity, site));
        let next = conclude(resolved, substep.seconds);
        next_heads[vertex] = head_of(next);
        next_tails[vertex] = tail_of(next);
    }
}
