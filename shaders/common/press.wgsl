// The impulses between two parts of cloth that touch. src/physics/press.rs gives the reasoning.

struct Touch {
    weights: vec4f,
    normal: vec3f,
    // The least at which the parts may separate, in m/s.
    speed: f32,
    // The share of the thickness that is lost.
    squeeze: f32,
}

// Its weights are zero if there is none. `now` is the gap at the `points`, and `moves` are expected in the round.
fn find_touch(points: mat4x3f, moves: mat4x3f, is_edges: bool, now: Gap, thickness: f32, is_held: bool, seconds: f32) -> Touch {
    let closing = max(-dot(now.normal, weighted(moves, now.weights)), 0.0);
    if !is_held && now.distance - closing > NEAR_THICKNESSES * thickness {
        return Touch();
    }
    var gap = now;
    let kept = select(min(now.distance, thickness), now.distance, is_held);
    if longest_span(moves, is_edges) > STILL_SHARE * thickness {
        let later = gap_of(points + moves * min((now.distance - kept / 2.0) / (closing + TINY), 1.0), is_edges);
        if dot(later.normal, now.normal) > 0.0 {
            gap = later;
        }
    }
    if is_edges && (least_of(abs(gap.weights)) <= 0.0 || are_parallel(points, thickness)) {
        return Touch();
    }
    let room = dot(gap.normal, weighted(points, gap.weights)) - kept;
    let squeeze = max(1.0 - kept / thickness, 0.0);
    let rate = RECOVERY_RATE + max(squeeze - CRUSHING_SQUEEZE, 0.0) / seconds;
    let recovery = min(rate * (thickness - kept), MAX_RECOVERY_SPEED);
    return Touch(gap.weights, gap.normal, recovery - room / seconds, squeeze);
}

// In kg.
fn shared_mass(weights: vec4f, mobilities: vec4f, burdens: vec4f) -> f32 {
    let mobility = dot(abs(weights), mobilities * max(burdens, abs(weights)));
    return select(0.0, 1.0 / max(mobility, largest_of(mobilities) / (MAX_LEVER * MAX_LEVER) + TINY), mobility > 0.0);
}

// The round's whole `impulse` (N·s), corrected for the relative `velocity` that it has left.
fn press(touch: Touch, impulse: vec3f, velocity: vec3f, mass: f32, friction: f32) -> vec3f {
    let wanted = impulse + (touch.normal * touch.speed - velocity) * mass;
    return within_cone(wanted, touch.normal, dot(wanted, touch.normal), friction);
}

// As an impulse (N·s) over the next round. `travel` is the mean relative velocity of the last.
fn next_hold(touch: Touch, hold: vec3f, impulse: vec3f, travel: vec3f, mass: f32, friction: f32) -> vec3f {
    let held = dot(hold, touch.normal);
    let needed = dot(impulse, touch.normal);
    let urge = saturate((touch.squeeze - LIGHT_SQUEEZE) / (HEAVY_SQUEEZE - LIGHT_SQUEEZE));
    let most = select(0.0, held + (HOLD_GAIN + urge) * max(needed - held, 0.0), needed > 0.0);
    let sprung = mix(hold, impulse, HOLD_UPTAKE + urge) - travel * (HOLD_STIFFNESS * mass);
    return within_cone(sprung, touch.normal, most, friction);
}

// What a contact can give of an `impulse`, pushing with at `most`.
fn within_cone(impulse: vec3f, normal: vec3f, most: f32, friction: f32) -> vec3f {
    let along = dot(impulse, normal);
    let push = max(min(along, most), 0.0);
    let rub = impulse - normal * along;
    return normal * push + rub * min(friction * push * inverseSqrt(guarded_square(rub)), 1.0);
}
