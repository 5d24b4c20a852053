// After a substep: one workgroup takes the rigid bodies in turn, and exchanges impulses with the particles near each.
//
// An entry of the roster always falls to the same invocation, so only the sums need barriers.

// Only its tables of the meshes are read.
@group(0) @binding(8) var<storage> scratch: array<vec4f>;

var<private> cloth: Cloth;
var<private> origin: vec3f;

var<workgroup> hauls: array<Haul, TEAM>;
// One if any particle touches.
var<workgroup> any_touch: atomic<u32>;
// For each body, where its range ends.
var<workgroup> ends: array<u32, MAX_BODIES>;
var<workgroup> verdict: Verdict;

struct Verdict {
    velocity: vec3f,
    share: f32,
    angular_velocity: vec3f,
    is_final: u32,
}

fn nearby_obstacle(slot: u32, is_listed: bool) -> Obstacle {
    return obstacle_at(slot, substep.elapsed, cloth, origin);
}

fn start_of(item: u32) -> vec3f {
    let near = &roster.nears[item];
    return near.start + (near.origin - placements[near.cloth].origin);
}

fn take_grip(item: u32, body: u32) -> Grip {
    let near = roster.nears[item];
    let obstacle = body_obstacle(body, near.cloth);
    let start = start_of(item);
    let travel = (heads[near.vertex].xyz - start) / substep.seconds;
    if near.is_tied != 0u {
        return tied(obstacle, near.mass, start, travel, near.anchor, substep.seconds);
    }
    return touching(obstacle, near.mass, start, travel, substep.seconds);
}

// Between a body and a fixture, the fixture wins.
fn push_particle(item: u32, change: vec3f) {
    let near = roster.nears[item];
    let start = start_of(item);
    let particle = join_particle(heads[near.vertex], tails[near.vertex]);
    var motion = Motion(start, (particle.position - start + near.grip.lift) / substep.seconds + change, particle.velocity + change);
    if HAS_COLLIDERS {
        cloth = cloths[near.cloth];
        origin = placements[near.cloth].origin;
        motion = meet_all(motion, substep.colliders, false, substep.seconds);
    }
    let pushed = conclude(motion, substep.seconds);
    heads[near.vertex] = head_of(pushed);
    tails[near.vertex] = tail_of(pushed);
}

// In the first invocation, once all have left their hauls.
fn judge(body: u32, free: Rigid, guess: Rigid, is_last: bool) -> Verdict {
    if atomicExchange(&any_touch, 0u) == 0u && all(guess.velocity == free.velocity) && all(guess.angular_velocity == free.angular_velocity) {
        return Verdict(guess.velocity, 0.0, guess.angular_velocity, 1u);
    }
    var haul = hauls[0];
    for (var other = SQUAD; other < TEAM; other += SQUAD) {
        haul = joined(haul, hauls[other]);
    }
    let outcome = struck(free, haul.impulse, haul.angular_impulse);
    if !is_last && miss_of(guess, outcome, reach_of(colliders[substep.colliders + body])) > GRIP_TOLERANCE {
        let better = improved(haul, guess, outcome);
        return Verdict(better.velocity, 0.0, better.angular_velocity, 0u);
    }
    let share = safe_share(haul, free);
    bodies[body].velocity += haul.impulse * (share * free.inverse_mass);
    bodies[body].angular_velocity += free.inverse_inertia * haul.angular_impulse * share;
    return Verdict(guess.velocity, share, guess.angular_velocity, 1u);
}

fn solve_body(body: u32, member: u32) {
    let range = roster.ranges[body];
    let first = range.x + (member - range.x) % TEAM;
    let friction = colliders[substep.colliders + body].friction;
    var free = rigid_of(bodies[body]);
    free.velocity += substep.fall;
    var guess = free;
    for (var item = first; item < range.y; item += TEAM) {
        if may_meet(item, body) {
            roster.nears[item].grip = take_grip(item, body);
        }
    }
    storageBarrier();
    var share = 0.0;
    for (var round = 1u; ; round++) {
        var haul = Haul();
        for (var item = first; item < range.y; item += TEAM) {
            let grip = roster.nears[item].grip;
            let change = change_under(grip, guess, friction);
            if may_meet(item, body) && any(change != vec3f(0.0)) {
                haul = joined(haul, haul_of(grip, free, guess, change));
                atomicStore(&any_touch, 1u);
            }
        }
        hauls[member] = haul;
        workgroupBarrier();
        if member % SQUAD == 0u {
            for (var other = 1u; other < SQUAD; other++) {
                haul = joined(haul, hauls[member + other]);
            }
            hauls[member] = haul;
        }
        workgroupBarrier();
        if member == 0u {
            verdict = judge(body, free, guess, round == MAX_GRIP_ROUNDS);
        }
        let judged = workgroupUniformLoad(&verdict);
        guess.velocity = judged.velocity;
        guess.angular_velocity = judged.angular_velocity;
        share = judged.share;
        if judged.is_final != 0u {
            break;
        }
    }
    for (var item = first; item < range.y; item += TEAM) {
        let grip = roster.nears[item].grip;
        let change = change_under(grip, guess, friction) * share;
        if may_meet(item, body) && any((change != vec3f(0.0)) | (grip.lift != vec3f(0.0))) {
            push_particle(item, change);
        }
    }
}

@compute @workgroup_size(TEAM)
fn grip(@builtin(local_invocation_index) member: u32) {
    ends[member] = roster.ranges[member].y;
    for (var body = 0u; body < arrayLength(&bodies); body++) {
        if workgroupUniformLoad(&ends[body]) != 0u {
            solve_body(body, member);
        }
    }
    for (var item = member; item < roster.count; item += TEAM) {
        let near = &roster.nears[item];
        near.start = heads[near.vertex].xyz;
        near.origin = placements[near.cloth].origin;
    }
}
