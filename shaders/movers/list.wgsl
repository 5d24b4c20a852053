// Every few substeps: `mark` sets a bit for each particle near a rigid body, and `list` gathers those in their order.

// The bits of each vertex's mass, which is zero if it is pinned or tied, and then the marks.
@group(0) @binding(8) var<storage, read_write> words: array<u32>;

var<workgroup> counts: array<u32, TEAM>;
var<workgroup> firsts: array<atomic<u32>, MAX_BODIES>;
var<workgroup> ends: array<atomic<u32>, MAX_BODIES>;

fn mark_words() -> u32 {
    return (substep.particles + 31u) / 32u;
}

fn cloth_of(vertex: u32) -> u32 {
    var range = vec2u(0u, arrayLength(&cloths));
    while range.x + 1u < range.y {
        let middle = (range.x + range.y) / 2u;
        range = select(vec2u(range.x, middle), vec2u(middle, range.y), cloths[middle].first_vertex <= vertex);
    }
    return range.x;
}

// `particle` is of that `cloth`.
fn is_near(body: Obstacle, particle: Particle, cloth: u32) -> bool {
    let fall = length(substep.fall) / substep.seconds * substep.listed_seconds;
    let speed = surface_speed(body) + fall + length(particle.velocity);
    return may_grip(body, particle.position, speed, cloths[cloth].coarseness, substep.listed_seconds);
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn mark(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) invocation: u32,
) {
    let word = workgroup_index(workgroup, workgroups) * LINEAR_WORKGROUP + invocation;
    if word >= mark_words() {
        return;
    }
    var marks = 0u;
    let end = min(32u * word + 32u, substep.particles);
    for (var first = 32u * word; first < end;) {
        let cloth = cloth_of(first);
        let last = min(end, cloths[cloth].first_vertex + u32(cloths[cloth].particles.x * cloths[cloth].particles.y));
        for (var body = 0u; body < arrayLength(&bodies); body++) {
            let obstacle = body_obstacle(body, cloth);
            for (var vertex = first; vertex < last; vertex++) {
                let is_marked = is_near(obstacle, join_particle(heads[vertex], tails[vertex]), cloth) && words[vertex] != 0u;
                marks |= u32(is_marked) << (vertex % 32u);
            }
        }
        first = last;
    }
    words[substep.particles + word] = marks;
}

fn fill(item: u32) {
    let near = &roster.nears[item];
    near.cloth = cloth_of(near.vertex);
    near.origin = placements[near.cloth].origin;
    near.start = heads[near.vertex].xyz;
    if near.is_tied == 0u {
        near.mass = bitcast<f32>(words[near.vertex]);
        near.bodies = vec2u(0u);
    }
    for (var body = 0u; body < arrayLength(&bodies); body++) {
        let obstacle = body_obstacle(body, near.cloth);
        if near.is_tied == 0u && is_near(obstacle, join_particle(heads[near.vertex], tails[near.vertex]), near.cloth) {
            near.bodies |= bit_of(body);
        }
        if may_meet(item, body) {
            atomicMax(&firsts[body], ~item);
            atomicMax(&ends[body], item + 1u);
            if near.is_tied != 0u && substep.reanchors != 0u {
                near.anchor = (near.start - obstacle.collider.centre) * axes_of(obstacle);
            }
        }
    }
}

@compute @workgroup_size(TEAM)
fn list(@builtin(local_invocation_index) member: u32) {
    let share = (mark_words() + TEAM - 1u) / TEAM;
    let own = min(vec2u(member, member + 1u) * share, vec2u(mark_words()));
    for (var word = own.x; word < own.y; word++) {
        counts[member] += countOneBits(words[substep.particles + word]);
    }
    workgroupBarrier();
    var item = roster.ties;
    var count = item;
    for (var other = 0u; other < TEAM; other++) {
        item += select(0u, counts[other], other < member);
        count += counts[other];
    }
    count = min(count, arrayLength(&roster.nears));
    for (var word = own.x; word < own.y; word++) {
        for (var marks = words[substep.particles + word]; marks != 0u && item < count; marks &= marks - 1u) {
            roster.nears[item].vertex = 32u * word + firstTrailingBit(marks);
            item++;
        }
    }
    storageBarrier();
    for (item = member; item < count; item += TEAM) {
        fill(item);
    }
    workgroupBarrier();
    let end = atomicLoad(&ends[member]);
    roster.ranges[member] = vec2u(min(~atomicLoad(&firsts[member]), end), end);
    if member == 0u {
        roster.count = count;
    }
}
