// The motor of a parallel gripper. src/physics/rigid/finger.rs gives the reasoning.

// The velocity and the angular velocity of a `finger` for a substep of `seconds`, which starts `elapsed` (s) into the frame.
// The mounts are as that frame starts.
fn drive(finger: Body, partner: Body, mount: Collider, partner_mount: Collider, fall: vec3f, elapsed: f32, seconds: f32) -> mat2x3f {
    let turned_by = mount.angular_velocity * elapsed;
    let axes = mat3x3f(turned(mount.x_axis, turned_by), turned(mount.y_axis, turned_by), turned(mount.z_axis, turned_by));
    let outward = axes * mount.outward;
    let rate = FINGER_RECOVERY_SHARE / seconds;
    let error = way_to(finger, mount, elapsed);
    let lag = dot(error - way_to(partner, partner_mount, elapsed), outward) / 2.0;
    let opening = dot(finger.velocity - partner.velocity, outward) / 2.0;
    let wanted = sign(lag) * min(min(mount.speed, sqrt(mount.acceleration * abs(lag))), abs(lag) * rate);
    let most = mount.acceleration * seconds;
    let slide = outward * (opening + clamp(wanted - opening, -most, most));
    let carried = mount.velocity - cross(mount.angular_velocity, error);
    let steered = carried + clamp_length((error - outward * lag) * rate, FINGER_RECOVERY_SPEED) + slide;
    let forward = axes * mount.forward;
    let excess = max(dot(steered - finger.velocity + fall, forward) - FINGER_PUSH_SHARE * most, 0.0);
    let own = body_axes(finger);
    let turn = cross(own[0], axes[0]) + cross(own[1], axes[1]) + cross(own[2], axes[2]);
    return mat2x3f(steered - forward * excess, mount.angular_velocity + turn * (rate / 2.0));
}

fn way_to(finger: Body, mount: Collider, elapsed: f32) -> vec3f {
    return between_origins(finger.origin, mount.origin) + (mount.centre - finger.offset) + mount.velocity * elapsed;
}
