// A whole substep of implicit Euler or BDF2. Each solve ends as soon as it has converged.

fn take_substep(invocation: Invocation, row: u32) {
    enter(invocation);
    for (var stage = 0u; stage <= LINEARISATIONS; stage++) {
        substep = substeps[row + stage].substep;
        constrain_items(invocation);
        storageBarrier();
        if stage < LINEARISATIONS {
            linearise_items(invocation);
            storageBarrier();
            solve(invocation);
        }
    }
}

fn solve(invocation: Invocation) {
    loop {
        decide_on(invocation, fold(invocation, multiply_items(invocation), false));
        storageBarrier();
        if agree(invocation, is_idle()) {
            return;
        }
        descend_items(invocation);
        storageBarrier();
    }
}
