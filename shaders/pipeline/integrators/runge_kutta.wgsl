// The passes of the midpoint rule, RK4 and the adaptive integrator.

// Two samples, each a plane of positions and one of velocities, and the changes of three stages.
const CHANGES = 4u;

fn is_last_stage() -> bool {
    return substep.stage + 1u == substep.stages;
}

// Stages write the two samples in turn.
fn load_sample(vertex: u32, velocities: u32) -> Particle {
    if substep.stage == 0u {
        return load_state(vertex);
    }
    return stored_sample(substep.stage - 1u, vertex);
}

fn stored_sample(stage: u32, vertex: u32) -> Particle {
    let first = 2u * (stage % 2u);
    return Particle(scratch[plane(first, vertex)].xyz, scratch[plane(first + 1u, vertex)].xyz);
}

fn store_sample(vertex: u32, particle: Particle) {
    let first = 2u * (substep.stage % 2u);
    scratch[plane(first, vertex)] = vec4f(particle.position, 0.0);
    scratch[plane(first + 1u, vertex)] = vec4f(particle.velocity, 0.0);
}

// An adaptive step has yet to be accepted.
fn store_result(vertex: u32, particle: Particle, reaction: vec3f) {
    if IS_ADAPTIVE {
        store_sample(vertex, particle);
        scratch[plane(CHANGES, vertex)] = vec4f(reaction, 0.0);
    } else {
        store_state(vertex, particle);
        react(vertex, reaction);
    }
}

fn change_of(stage: u32, vertex: u32, latest: vec3f) -> vec3f {
    if stage < substep.stage {
        return scratch[plane(CHANGES + stage, vertex)].xyz;
    }
    return select(vec3f(0.0), latest, stage == substep.stage);
}

// Returns the squared error, if this is the last stage.
fn take_stage(place: vec2i, share: f32) -> f32 {
    let vertex = vertex_of(place);
    let site = site_at(place);
    let setting = setting_for(share);
    let pulled = sum_forces(place, 0u);
    let change = sampled_change(load_sample(vertex, 0u), pulled[0], pulled[1], site, setting);
    let changes = mat4x3f(change_of(0u, vertex, change), change_of(1u, vertex, change), change_of(2u, vertex, change), change_of(3u, vertex, change));

    let seconds = setting.seconds * substep.span;
    let motion = stage_motion(load_state(vertex), changes, substep.travel, substep.velocity);
    let resolved = collide(motion, site, seconds);
    if !is_last_stage() {
        scratch[plane(CHANGES + substep.stage, vertex)] = vec4f(change, 0.0);
        store_sample(vertex, conclude(resolved, seconds));
    } else {
        store_result(vertex, conclude(resolved, seconds), reaction_of(resolved.velocity - motion.velocity, site));
    }
    return select(squared_error(changes), 0.0, is_pinned(site.load));
}

// Returns the largest squared error.
fn stage_items(invocation: Invocation) -> f32 {
    let share = start_step();
    var largest = 0.0;
    for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
        largest = max(largest, take_stage(place_of(item), share));
    }
    return largest;
}

fn begin_attempts(invocation: Invocation) {
    if is_first_tile() && invocation.index == 0u {
        var control = status.controls[tile.cloth];
        var step_control = control.step_control;
        begin_step_control(&step_control, substep.max_iterations, cloth.stable_share, substep.is_fresh != 0u);
        status.controls[tile.cloth] = Control(step_control, control.descent, 0u, 0u);
    }
}

fn judge_on(invocation: Invocation, largest: vec3f) {
    let error = sqrt(largest.x);
    if invocation.index == 0u {
        let control = &status.controls[tile.cloth];
        var effort = Effort();
        if !is_idle() {
            var step_control = control.step_control;
            effort = judge_step(&step_control, error * step_control.step * substep.seconds / substep.tolerance, cloth.stable_share);
            control.step_control = step_control;
            control.is_idle = u32(step_control.remaining <= 0.0);
        }
        control.is_accepted = effort.steps;
        record_effort(effort);
    }
}

fn commit_items(invocation: Invocation) {
    if status.controls[tile.cloth].is_accepted != 0u {
        for (var item = invocation.index; item < tile_items(); item += INVOCATIONS) {
            let vertex = vertex_of(place_of(item));
            store_state(vertex, stored_sample(substep.stage, vertex));
            react(vertex, scratch[plane(CHANGES, vertex)].xyz);
        }
    }
}

@compute @workgroup_size(INVOCATIONS)
fn stage(invocation: Invocation) {
    if agree(invocation, enter(invocation) && !(IS_ADAPTIVE && is_idle())) {
        let largest = stage_items(invocation);
        if IS_ADAPTIVE && agree(invocation, is_last_stage()) {
            publish_tile(invocation, vec3f(largest), true);
        }
    }
}

@compute @workgroup_size(INVOCATIONS)
fn begin(invocation: Invocation) {
    if enter(invocation) {
        begin_attempts(invocation);
    }
}

@compute @workgroup_size(INVOCATIONS)
fn judge(invocation: Invocation) {
    if agree(invocation, enter(invocation) && is_first_tile()) {
        judge_on(invocation, fold_cloth(invocation, true));
    }
}

@compute @workgroup_size(INVOCATIONS)
fn commit(invocation: Invocation) {
    if enter(invocation) {
        commit_items(invocation);
    }
}
