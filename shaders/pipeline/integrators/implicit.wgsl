// The passes of implicit Euler and BDF2. Each loads only the planes of an equation that it needs.

// Where the springs are linearised.
const POINT = 0u;
const PROBE = 1u;
const PRODUCT = 2u;
// Until the solve starts, these two hold the velocity that leads to the point, and the way from
// that to the first guess.
const DIRECTION = 3u;
const PUSH = 4u;
const VELOCITY = 5u;
const RESIDUAL = 6u;
const FREEDOM = 7u;
const FRICTION = 8u;
// With the inertia in w.
const FACING = 9u;
const LOWER = 10u;
const PIVOTS = 11u;
const LAST_TRAVEL = FIRST_HISTORY_PLANE;
const LAST_CHANGE = FIRST_HISTORY_PLANE + 1u;
const LAST_SUPPORT = FIRST_HISTORY_PLANE + 2u;
const BRAKE = 15u;

fn load(index: u32, vertex: u32) -> vec3f {
    return scratch[plane(index, vertex)].xyz;
}

fn store(index: u32, vertex: u32, vector: vec3f) {
    scratch[plane(index, vertex)] = vec4f(vector, 0.0);
}

fn load_sample(vertex: u32, velocities: u32) -> Particle {
    return Particle(load(POINT, vertex), load(velocities, vertex));
}

// The compiler drops the loads of fields that are not used.
fn load_equation(vertex: u32) -> Equation {
    let facing = scratch[plane(FACING, vertex)];
    return Equation(
        load(VELOCITY, vertex),
        load(RESIDUAL, vertex),
        scratch[plane(FREEDOM, vertex)],
        load(FRICTION, vertex),
        load(BRAKE, vertex),
        facing.w,
        facing.xyz,
        Factors(load(LOWER, vertex), load(PIVOTS, vertex)),
        load(DIRECTION, vertex),
        load(PUSH, vertex),
    );
}

// With the forces of contact as an impulse: see src/pipeline/integrators/implicit.rs.
fn load_start(place: vec2i, site: Site) -> Particle {
    let state = load_state(vertex_of(place));
    return Particle(state.position, state.velocity + contact_force(place) * (cloth.mobility / site.weight));
}

// Without a past, a particle is expected to fall.
fn load_history(vertex: u32) -> History {
    if substep.is_fresh != 0u {
        return History(vec3f(0.0), substep.fall, vec3f(0.0));
    }
    return History(load_state(vertex).velocity + load(LAST_TRAVEL, vertex), load(LAST_CHANGE, vertex), load(LAST_SUPPORT, vertex));
}

// How long the forces at the end of the step act, in s.
fn reach() -> f32 {
    return (1.0 - substep.memory) * substep.seconds;
}

// The springs' answer (N) to the velocities in a plane.
fn sum_responses(place: vec2i, velocities: u32) -> vec3f {
    if HAS_MESHES && is_mesh(cloth.particles) {
        return sum_triangles(place, Law(LAW_RESPONSE, reach(), vec3f(0.0)), velocities)[0];
    }
    let here = load_sample(vertex_of(place), velocities);
    var sum = vec3f(0.0);
    for (var index = 0; index < NEIGHBOURS; index++) {
        let neighbour = neighbour_of(cloth, place, index);
        let span = relative_to(load_sample(vertex_of(place + neighbour.offset), velocities), here);
        sum += spring_response(neighbour.spring, neighbour.damping, reach(), span);
    }
    return sum;
}

// The force (N) that resists a particle which alone gains a unit of velocity, along each axis.
fn sum_own_responses(place: vec2i) -> mat3x3f {
    if HAS_MESHES && is_mesh(cloth.particles) {
        return mat3x3f(
            sum_triangles(place, Law(LAW_OWN_RESPONSE, reach(), AXES[0]), POINT)[0],
            sum_triangles(place, Law(LAW_OWN_RESPONSE, reach(), AXES[1]), POINT)[0],
            sum_triangles(place, Law(LAW_OWN_RESPONSE, reach(), AXES[2]), POINT)[0],
        );
    }
    let here = load(POINT, vertex_of(place));
    var sum = mat3x3f();
    for (var index = 0; index < NEIGHBOURS; index++) {
        let neighbour = neighbour_of(cloth, place, index);
        let offset = load(POINT, vertex_of(place + neighbour.offset)) - here;
        sum += mat3x3f(
            spring_response(neighbour.spring, neighbour.damping, reach(), Particle(offset, AXES[0])),
            spring_response(neighbour.spring, neighbour.damping, reach(), Particle(offset, AXES[1])),
            spring_response(neighbour.spring, neighbour.damping, reach(), Particle(offset, AXES[2])),
        );
    }
    return sum;
}

// Finds what contact holds. Before a linearisation it leaves the point of that, and after the last
// the new state.
fn constrain_particle(place: vec2i) {
    let vertex = vertex_of(place);
    let site = site_at(place);
    var history = load_history(vertex);
    let memory = substep.memory;
    let is_first = substep.stage == 0u;
    let start = load_start(place, site);
    var equation = Equation();
    if !is_first {
        equation = load_equation(vertex);
        history.support = support_of(equation, site, memory);
    }
    let guess = select(equation.velocity, start.velocity, is_first);
    var active_set = expected_active_set(start, guess + select(vec3f(0.0), history.change, is_first), history, site, memory);
    if HAS_COLLIDERS && !is_pinned(site.load) {
        var loading = expected_loading(start, history, memory, moving_inertia(cloth.frequency_bound, reach()), cloth.max_support * substep.seconds);
        loading.may_let_go = substep.stage < LINEARISATIONS;
        let is_listed = may_use_list(active_set.motion);
        for (var slot = 0u; slot < nearby_count(is_listed); slot++) {
            activate_contact(&active_set, &loading, nearby_obstacle(slot, is_listed), substep.seconds);
        }
    }

    let solved = travel_of(guess, history, memory);
    if substep.stage == LINEARISATIONS {
        let motion = collide(Motion(start.position, solved, active_set.motion.velocity), site, substep.seconds);
        let next = remember(start, start.velocity - load_state(vertex).velocity, motion, active_set.freedom, history.support);
        react(vertex, reaction_of(history.support + motion.velocity - guess, site));
        store(LAST_TRAVEL, vertex, next.travel);
        store(LAST_CHANGE, vertex, next.change);
        store(LAST_SUPPORT, vertex, next.support);
        store_state(vertex, conclude(motion, substep.seconds));
        return;
    }
    constrain(&equation, guess, active_set, history, memory);
    let moved = select(solved, vec3f(0.0), is_first);
    let velocity = velocity_for(moved, history, memory);
    store(POINT, vertex, start.position + moved * substep.seconds);
    store(DIRECTION, vertex, velocity);
    store(PUSH, vertex, equation.velocity - velocity);
    store(VELOCITY, vertex, equation.velocity);
    scratch[plane(FREEDOM, vertex)] = equation.freedom;
    store(FRICTION, vertex, equation.friction);
    store(BRAKE, vertex, equation.brake);
}

fn constrain_items(invocation: Invocation) {
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        constrain_particle(place_of(item));
    }
    if is_first_tile() && invocation.index == 0u {
        status.controls[tile.cloth] = Control();
    }
}

fn linearise_items(invocation: Invocation) {
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        let place = place_of(item);
        let vertex = vertex_of(place);
        let pulled = sum_springs(place, DIRECTION);
        let pulls = Pulls(pulled[0] + sum_responses(place, PUSH), pulled[1], sum_own_responses(place));
        let setting = setting_for(1.0 - substep.memory);
        var equation = load_equation(vertex);
        store(PROBE, vertex, linearise(&equation, load_start(place, site_at(place)), load_history(vertex), pulls, site_at(place), setting, substep.memory));
        store(RESIDUAL, vertex, equation.residual);
        store(LOWER, vertex, equation.factors.lower);
        store(PIVOTS, vertex, equation.factors.inverse_pivots);
        scratch[plane(FACING, vertex)] = vec4f(equation.facing, equation.inertia);
    }
}

fn multiply_items(invocation: Invocation) -> vec3f {
    var sums = vec3f(0.0);
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        let place = place_of(item);
        let vertex = vertex_of(place);
        let equation = load_equation(vertex);
        let probe = load(PROBE, vertex);
        let product = product_of(equation, probe, sum_responses(place, PROBE), site_at(place), -setting_for(1.0 - substep.memory).mobility);
        store(PRODUCT, vertex, product);
        sums += sums_of(equation, probe, product, site_at(place));
    }
    return sums;
}

fn decide_on(invocation: Invocation, totals: vec3f) {
    if invocation.index == 0u {
        let control = &status.controls[tile.cloth];
        let sums = Sums(totals.x, totals.y, sqrt(totals.z / cloth.weight) / reach());
        var descent = control.descent;
        if !update_conjugate_gradients(&descent, sums, substep.tolerance, substep.max_iterations) {
            let is_last = substep.stage + 1u == LINEARISATIONS;
            record_effort(Effort(u32(is_last), 0u, descent.rounds, u32(is_last && has_stopped_short(descent, sums, substep.tolerance, substep.max_iterations))));
            control.is_idle = 1u;
        }
        control.descent = descent;
    }
}

fn descend_items(invocation: Invocation) {
    let descent = status.controls[tile.cloth].descent;
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        let vertex = vertex_of(place_of(item));
        var equation = load_equation(vertex);
        store(PROBE, vertex, descend(&equation, load(PROBE, vertex), load(PRODUCT, vertex), descent.stride, descent.blend));
        store(DIRECTION, vertex, equation.direction);
        store(PUSH, vertex, equation.push);
        store(VELOCITY, vertex, equation.velocity);
        store(RESIDUAL, vertex, equation.residual);
    }
}

@compute @workgroup_size(INVOCATIONS)
fn constrain_tile(invocation: Invocation) {
    if enter(invocation) {
        constrain_items(invocation);
    }
}

@compute @workgroup_size(INVOCATIONS)
fn linearise_tile(invocation: Invocation) {
    if enter(invocation) {
        linearise_items(invocation);
    }
}

@compute @workgroup_size(INVOCATIONS)
fn multiply(invocation: Invocation) {
    if agree(invocation, enter(invocation) && !is_idle()) {
        publish_tile(invocation, multiply_items(invocation), false);
    }
}

@compute @workgroup_size(INVOCATIONS)
fn decide(invocation: Invocation) {
    if agree(invocation, enter(invocation) && is_first_tile() && !is_idle()) {
        decide_on(invocation, fold_cloth(invocation, false));
    }
}

@compute @workgroup_size(INVOCATIONS)
fn descend_tile(invocation: Invocation) {
    if enter(invocation) && !is_idle() {
        descend_items(invocation);
    }
}
