// A particle on all its ledges at once. src/physics/footing.rs gives the reasoning.

struct Footing {
    proposed: vec3f,
    travel: vec3f,
    velocity: vec3f,
    lift: vec3f,
    carried: vec3f,
    count: u32,
}

struct Bound {
    normal: vec3f,
    least: f32,
    most: f32,
    spare: f32,
}

var<private> bounds: array<Bound, MAX_LEDGES>;

fn raised(velocity: vec3f, bounce: f32, most: f32, ledge: Ledge, friction: f32) -> vec3f {
    let relative = velocity - ledge.carried;
    let push = clamp(ledge.least_travel + bounce - dot(relative, ledge.normal), 0.0, most + bounce);
    return velocity + impulse(relative, ledge.normal, push, friction);
}

fn stand_on(footing: Footing, ledge: Ledge, friction: f32) -> Footing {
    let proposed = footing.proposed - ledge.carried;
    let most = MAX_GAIN * (max(ledge.least_travel - dot(proposed, ledge.normal), 0.0) + ledge.firmness * length(proposed));
    bounds[footing.count % MAX_LEDGES] = Bound(ledge.normal, min(ledge.least_travel, 0.0) + dot(ledge.carried, ledge.normal), most, ledge.spare);
    return Footing(
        footing.proposed,
        raised(footing.travel, 0.0, most, ledge, friction),
        raised(footing.velocity, ledge.bounce, most, ledge, friction),
        footing.lift + ledge.normal * select(0.0, max(ledge.lift - dot(footing.lift, ledge.normal), 0.0), ledge.lift > 0.0),
        ledge.carried,
        footing.count + 1u,
    );
}

fn motion_on(footing: Footing, position: vec3f, seconds: f32) -> Motion {
    let count = min(footing.count, MAX_LEDGES);
    let travel = mended(footing.travel + footing.lift / seconds, count);
    return Motion(position, slowed(travel, footing.carried, count), slowed(mended(footing.velocity, count), footing.carried, count));
}

fn slowed(velocity: vec3f, carried: vec3f, count: u32) -> vec3f {
    let relative = velocity - carried;
    var allowed = 1.0;
    for (var index = 0u; index < count; index++) {
        let bound = bounds[index];
        let room = max(dot(bound.normal, carried) - bound.least, 0.0) + bound.spare;
        allowed = min(allowed, room / max(room, -dot(bound.normal, relative)));
    }
    return velocity - relative * (1.0 - allowed);
}

fn mended(start: vec3f, count: u32) -> vec3f {
    var velocity = start;
    var last = vec3f(0.0);
    for (var mends = 0u; mends < MAX_MENDS; mends++) {
        var lack = 0.0;
        var normal = vec3f(0.0);
        for (var index = 0u; index < count; index++) {
            let bound = bounds[index];
            let own = min(bound.least, dot(bound.normal, start) + bound.most) - dot(bound.normal, velocity);
            normal = select(normal, bound.normal, own > lack);
            lack = max(lack, own);
        }
        if lack == 0.0 {
            break;
        }
        let way = normal - last * min(dot(normal, last), 0.0);
        velocity += way * (lack / max(dot(way, way), MIN_WEDGE));
        last = normal;
    }
    return velocity;
}
