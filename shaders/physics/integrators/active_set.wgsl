// Contact within an implicit solve. src/physics/integrators/active_set.rs gives the reasoning.

struct ActiveSet {
    motion: Motion,
    freedom: vec4f,
    friction: vec3f,
    brake: vec3f,
}

struct Loading {
    impulse: vec3f,
    inertia: f32,
    max_pressure: f32,
    may_let_go: bool,
    velocity: vec3f,
}

fn activate_contact(active_set: ptr<function, ActiveSet>, loading: ptr<function, Loading>, obstacle: Obstacle, seconds: f32) {
    let approach = look_ahead(active_set.motion, obstacle, seconds);
    let normal = approach.normal;
    let carried = approach.carried;
    let excess = approach.excess / seconds;
    let pressure = select(max(dot(loading.impulse, normal), 0.0), dot(loading.impulse, normal), loading.may_let_go);
    let doubt = sqrt(nonzero_square(approach.travel) + dot(carried, carried)) * GRAZING;
    let push = excess + pressure + doubt + clamp(approach.gap, 0.0, obstacle.slop) / seconds;
    let is_first = all(active_set.freedom == vec4f(0.0, 0.0, 0.0, 1.0));
    if approach.excess <= -obstacle.margin || push <= 0.0 {
        return;
    }

    let inertia = select(1.0, loading.inertia, pressure > 0.0);
    let momentum = across(approach.travel, normal) * inertia;
    let rubbed = across(loading.impulse, normal);
    let slide = momentum - rubbed;
    let limit = obstacle.collider.friction * max(push - max(pressure - loading.max_pressure, 0.0), 0.0);
    let inverse_length = inverseSqrt(nonzero_square(slide));
    let stopped = limit * inverse_length;
    let has_reversed = is_first && dot(momentum, rubbed) > nonzero_square(rubbed) * REVERSAL;
    let opening = project(active_set.freedom, normal);
    let friction = obstacle.collider.friction;
    let is_wedged = dot(active_set.freedom.xyz, normal) < 0.0 && dot(opening, opening) < friction * friction * (1.0 - dot(opening, opening));
    let slides = stopped < 1.0 && !(has_reversed && min(pressure, limit) > 0.0) && !is_wedged;
    if slides {
        let firmness = inertia * stopped / max(1.0 - stopped, MIN_SLIP);
        let brake = select(vec3f(0.0), cross(normal, slide) * (inverse_length * sqrt(firmness)), is_first);
        active_set.friction += brake * dot(brake, carried) - slide * stopped;
        active_set.brake += brake;
    }

    loading.impulse = select(vec3f(0.0), rubbed + slide * stopped, slides);

    let is_open = dot(opening, opening) > MIN_OPENING;
    let cleared = approach.travel + select(normal * max(excess, 0.0), opening * (excess / nonzero_square(opening)), is_open);
    active_set.motion.travel = carried + select(normal * dot(cleared, normal), cleared, slides);

    let sliding = select(vec3f(0.0), across(active_set.motion.velocity - carried, normal), slides);
    active_set.motion.velocity = carried + sliding + normal * rebound(obstacle, -dot(loading.velocity - carried, normal));
    active_set.freedom = select(vec4f(0.0), select(active_set.freedom, without(active_set.freedom, normal), is_open), slides);
}
