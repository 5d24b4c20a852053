// What the user does to single vertices. A load's w is negative for a pin with the velocity in xyz, zero for the
// acceleration in xyz, else the largest acceleration (m/s²) of a grab towards the point in xyz.

fn is_pinned(load: vec4f) -> bool {
    return load.w < 0.0;
}

// The same `motion`, or that of the pin if the load is one.
fn obey_pin(motion: Motion, load: vec4f) -> Motion {
    if is_pinned(load) {
        return Motion(motion.position, load.xyz, load.xyz);
    }
    return motion;
}

// Adds a load's effect to a substep's `change` of velocity. `particle` is relative to `origin`.
fn apply_load(change: vec3f, load: vec4f, particle: Particle, origin: vec3f, seconds: f32) -> vec3f {
    let missing = wanted_velocity(load, particle, origin, seconds) - (particle.velocity + change);
    let granted = min(load.w * seconds * inverseSqrt(nonzero_square(missing)), 1.0);
    return change + select(load.xyz * seconds, missing * granted, load.w > 0.0);
}

// A load's change of velocity in an implicit step that ends with the particle's, and in w how fast
// that falls as the velocity rises.
fn implicit_load(load: vec4f, particle: Particle, origin: vec3f, seconds: f32) -> vec4f {
    let missing = wanted_velocity(load, particle, origin, seconds) - particle.velocity;
    let drag = clamp(load.w * seconds * min(inverseSqrt(nonzero_square(missing)), 1.0 / GRAB_SLIP), 0.0, MAX_GRAB_DRAG);
    return vec4f(select(load.xyz * seconds, missing * drag, load.w > 0.0), drag);
}

fn wanted_velocity(load: vec4f, particle: Particle, origin: vec3f, seconds: f32) -> vec3f {
    return (between_origins(origin, load.xyz) - particle.position) * min(GRAB_RATE, 1.0 / seconds);
}
