// A whole substep of the midpoint rule, RK4 or the adaptive integrator.

fn take_substep(invocation: Invocation, row: u32) {
    enter(invocation);
    if !IS_ADAPTIVE {
        take_stages(invocation, row);
        return;
    }
    begin_attempts(invocation);
    storageBarrier();
    for (var attempt = 0u; attempt < first_substep.max_iterations; attempt++) {
        judge_on(invocation, fold(invocation, vec3f(take_stages(invocation, row)), true));
        storageBarrier();
        commit_items(invocation);
        storageBarrier();
        if agree(invocation, is_idle()) {
            return;
        }
    }
}

// Returns the largest squared error of the invocation's particles.
fn take_stages(invocation: Invocation, row: u32) -> f32 {
    var largest = 0.0;
    for (var stage = 0u; stage < first_substep.stages; stage++) {
        substep = substeps[row + stage].substep;
        largest = stage_items(invocation);
        storageBarrier();
    }
    return largest;
}
