// Chooses the steps of the adaptive integrator. src/physics/pace.rs gives the reasoning.

fn begin_pace(pace: ptr<function, Pace>, attempts: u32, stable: f32, is_fresh: bool) {
    pace.remaining = 1.0;
    pace.attempts_left = attempts;
    if is_fresh {
        pace.wanted = stable;
    }
    choose_step(pace, stable);
}

// Takes the step's error over the tolerance, and returns what became of the step.
fn judge_step(pace: ptr<function, Pace>, excess: f32, stable: f32) -> Effort {
    pace.attempts_left--;
    let is_inaccurate = excess > 1.0;
    let can_shorten = pace.remaining < PACE_SAFETY * pace.step * f32(pace.attempts_left);
    let is_rejected = is_inaccurate && can_shorten;
    // The estimate is of third order in the step.
    let change = PACE_SAFETY / pow(max(excess, TINY), 1.0 / 3.0);
    pace.wanted = pace.step * clamp(change, 1.0 / MAX_PACE_CHANGE, MAX_PACE_CHANGE);
    if !is_rejected {
        pace.remaining -= pace.step;
    }
    if pace.remaining > 0.0 {
        choose_step(pace, stable);
    }
    return Effort(u32(!is_rejected), u32(is_rejected), 0u, u32(is_inaccurate && !is_rejected));
}

fn choose_step(pace: ptr<function, Pace>, stable: f32) {
    let steps = min(ceil(pace.remaining / min(pace.wanted, stable) - PACE_SLACK), f32(pace.attempts_left));
    // A GPU's division is not exact even by one, and the last step must leave nothing.
    pace.step = select(pace.remaining, pace.remaining / steps, steps > 1.0);
}
