// Ends a substep for the rigid bodies, with an invocation for each. src/pipeline/bodies/constraints.rs is its twin.
//
// Each finds where it meets other colliders. The first then takes all those points in turn.

struct Constraints {
    count: u32,
    // Which of the lists is this substep's.
    side: u32,
    lists: array<array<Constraint, MAX_CONSTRAINTS>, 2>,
}

@group(0) @binding(0) var<uniform> substep: Substep;
@group(0) @binding(1) var<storage> colliders: array<Collider>;
@group(0) @binding(2) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(3) var<storage, read_write> constraints: array<Constraints, MAX_BODIES>;

var<workgroup> rigids: array<Rigid, MAX_BODIES>;
// How far each has moved out of overlaps, in m.
var<workgroup> moves: array<vec3f, MAX_BODIES>;

// The rows are the primitives without a mass, the bodies, and the meshes.
fn first_mesh_row() -> u32 {
    return substep.colliders + arrayLength(&bodies);
}

fn is_body(row: u32) -> bool {
    return substep.colliders <= row && row < first_mesh_row();
}

// Any collider, as the `body` sees it from its own origin.
fn party(row: u32, body: u32) -> Obstacle {
    if !is_body(row) {
        return obstacle_at(row, substep.elapsed, Cloth(), bodies[body].origin);
    }
    return new_obstacle(collider_of(bodies[row - substep.colliders], colliders[row], bodies[body].origin), 0.0, Cloth(), vec3f(0.0));
}

fn partners(body: u32, row: u32) -> Partners {
    if is_body(row) {
        return Partners(rigids[body], rigids[row - substep.colliders]);
    }
    let fixture = &colliders[row_at(row)];
    return Partners(rigids[body], Rigid(fixture.velocity, 0.0, fixture.angular_velocity, mat3x3f()));
}

fn store_partners(body: u32, row: u32, pair: Partners) {
    rigids[body] = pair.own;
    if is_body(row) {
        rigids[row - substep.colliders] = pair.other;
    }
}

// A bound on the speed of the surface of the `other`, in that `row`, near a `body`, in m/s.
fn speed_near(other: Obstacle, row: u32, body: Convex) -> f32 {
    let is_boundless = other.collider.shape == SHAPE_PLANE || row >= first_mesh_row();
    let arm = select(0.0, distance(other.collider.centre, body.centre) + size_of(body), is_boundless);
    return surface_speed(other) + length(other.collider.angular_velocity) * arm;
}

// A bound on the speed of a body's surface, in m/s. What strikes it passes its own on within the same substep.
fn peak_speed_of(body: u32, own: Obstacle) -> f32 {
    var peak_speed = surface_speed(own);
    for (var row = 0u; row < first_mesh_row(); row++) {
        let other = party(row, body);
        let speed = speed_near(other, row, convex_of(own));
        let gap = nearest_surface(other, own.collider.centre).distance - reach_of(own.collider);
        peak_speed = max(peak_speed, select(0.0, speed, gap < (surface_speed(own) + speed) * substep.seconds && other.collider.world == own.collider.world));
    }
    return peak_speed;
}

// Among the points of a `body` of that `size` (m): the nearest to `found` with the same party within `limit`, or else MAX_CONSTRAINTS.
fn nearest_to(found: Constraint, body: u32, size: f32, limit: f32) -> u32 {
    var nearest = MAX_CONSTRAINTS;
    var least = limit;
    for (var slot = 0u; slot < constraints[body].count; slot++) {
        let other = &constraints[body].lists[constraints[body].side][slot];
        let apart = select(limit, remoteness(found, other.arm, other.normal, size), other.other == found.other);
        nearest = select(nearest, slot, apart < least);
        least = min(least, apart);
    }
    return nearest;
}

// The warm start. Each point of the last substep hands its impulse to one new point at most, so none is counted twice.
fn hand_on(last: Constraint, body: u32, size: f32) {
    let matched = nearest_to(last, body, size, MATCH_REMOTENESS);
    if matched < MAX_CONSTRAINTS {
        var constraint = constraints[body].lists[constraints[body].side][matched];
        resume(&constraint, last);
        constraints[body].lists[constraints[body].side][matched] = constraint;
    }
}

// A twin or a full list loses the wider gap.
fn keep_nearest(body: u32, found: Constraint, size: f32) {
    let own = &constraints[body];
    var slot = nearest_to(found, body, size, MERGE_REMOTENESS);
    let is_added = slot == MAX_CONSTRAINTS && own.count < MAX_CONSTRAINTS;
    if is_added {
        slot = own.count;
        own.count++;
    } else if slot == MAX_CONSTRAINTS {
        slot = 0u;
        for (var other = 1u; other < own.count; other++) {
            slot = select(slot, other, own.lists[own.side][other].gap > own.lists[own.side][slot].gap);
        }
    }
    if is_added || found.gap < own.lists[own.side][slot].gap {
        own.lists[own.side][slot] = found;
    }
}

// Adds the points of a body and a `row` that could close within the substep.
fn find_with(body: u32, own: Obstacle, row: u32, peak_speed: f32) {
    let other = party(row, body);
    let pair = partners(body, row);
    let size = reach_of(own.collider);
    let travel = (own.collider.velocity - surface_velocity(other, own.collider.centre)) * substep.seconds;
    var partner = Body();
    if is_body(row) {
        partner = bodies[row - substep.colliders];
    }
    let slop = BODY_SLOP_SHARE * size + max(bodies[body].padding, partner.padding);
    let reach = 2.0 * (peak_speed + speed_near(other, row, convex_of(own))) * substep.seconds + slop;
    let query = Query(convex_of(own), travel, reach, length(substep.fall) * substep.seconds);
    let radius = select(own.collider.radius, other.collider.radius, lends_balls(own.collider, other.collider));
    manifold_count = 0u;
    point_count = 0u;
    if row >= first_mesh_row() {
        meet_mesh(meshes[row - first_mesh_row()], convex_of(other), query);
    } else {
        meet_primitive(query, own, other);
    }
    for (var manifold = 0u; manifold < manifold_count || point_count > 0u; manifold++) {
        if manifold < manifold_count {
            drain(first_manifold + manifold, slop_of(query));
        }
        for (var index = 0u; index < point_count; index++) {
            var constraint = new_constraint(points[index], own.collider.centre, other.collider.centre);
            constraint.friction = sqrt(own.collider.friction * other.collider.friction);
            constraint.restitution = max(own.collider.restitution, other.collider.restitution);
            constraint.rolling = max(own.collider.rolling_resistance, other.collider.rolling_resistance) * radius;
            constraint.other = row;
            constraint.approach = -dot(relative_velocity(constraint, pair), constraint.normal);
            let widest = max(clearance(bodies[body], constraint.normal), clearance(partner, -constraint.normal));
            constraint.gap = padded_gap(constraint, widest, substep.seconds);
            keep_nearest(body, constraint, size);
        }
        point_count = 0u;
    }
}

// See src/model/fingers.rs.
fn body_meets(own: Collider, row: u32) -> bool {
    return own.world == colliders[row].world && (own.partner == 0u || colliders[row].is_hand == 0u);
}

// Only into its `rigids`, since its partner has yet to read the body.
fn drive_finger(body: u32) {
    let mount = colliders[substep.colliders + body];
    if mount.partner != 0u {
        let partner = mount.partner - 1u;
        let driven = drive(bodies[body], bodies[partner], mount, colliders[substep.colliders + partner], substep.fall, substep.elapsed, substep.seconds);
        rigids[body].velocity = driven[0];
        rigids[body].angular_velocity = driven[1];
    }
}

fn find(body: u32) {
    let last_count = constraints[body].count;
    constraints[body].count = 0u;
    constraints[body].side ^= 1u;
    let own = party(substep.colliders + body, body);
    let peak_speed = peak_speed_of(body, own);
    first_manifold = body * MAX_MANIFOLDS;
    for (var row = 0u; row < first_mesh_row() + mesh_count(); row++) {
        if (row < substep.colliders || row > substep.colliders + body) && body_meets(own.collider, row) {
            find_with(body, own, row, peak_speed);
        }
    }
    for (var slot = 0u; slot < last_count; slot++) {
        hand_on(constraints[body].lists[1u - constraints[body].side][slot], body, reach_of(own.collider));
    }
}

// Before the bodies move, or else for their bounces. A round of preparation comes first.
fn solve(has_moved: bool) {
    for (var round = 0u; round <= MAX_BODY_ITERATIONS; round++) {
        var goes_on = false;
        for (var body = 0u; body < arrayLength(&bodies); body++) {
            for (var slot = 0u; slot < constraints[body].count; slot++) {
                var constraint = constraints[body].lists[constraints[body].side][slot];
                var pair = partners(body, constraint.other);
                if round > 0u {
                    goes_on |= solve_constraint(&constraint, &pair, least_speed(constraint, substep.seconds, has_moved)) > BODY_TOLERANCE;
                    constraints[body].lists[constraints[body].side][slot] = constraint;
                } else if !has_moved {
                    strike(constraint, &pair, constraint.normal * constraint.pressure + constraint.rub, constraint.roll);
                }
                goes_on |= round == 0u && (!has_moved || bounces(constraint));
                store_partners(body, constraint.other, pair);
            }
        }
        if !goes_on {
            return;
        }
    }
}

fn open_overlaps() {
    for (var body = 0u; body < arrayLength(&bodies); body++) {
        for (var slot = 0u; slot < constraints[body].count; slot++) {
            let constraint = constraints[body].lists[constraints[body].side][slot];
            let pair = partners(body, constraint.other);
            let other = select(body, constraint.other - substep.colliders, is_body(constraint.other));
            let parted = moves[body] - select(vec3f(0.0), moves[other], is_body(constraint.other));
            let shift = opening(constraint, pair, reach_of(colliders[substep.colliders + body]), parted, substep.seconds);
            moves[body] += shift * pair.own.inverse_mass;
            moves[other] -= shift * pair.other.inverse_mass;
        }
    }
}

@compute @workgroup_size(BODY_WORKGROUP)
fn solve_bodies(@builtin(local_invocation_index) body: u32) {
    let exists = body < arrayLength(&bodies);
    if exists && substep.max_contacts == 0u {
        // No round renews what the last cloth has left.
        bodies[body].force = vec3f(0.0);
        bodies[body].torque = vec3f(0.0);
        bodies[body].padding = 0.0;
    }
    if exists {
        bodies[body].velocity += substep.fall;
        rigids[body] = struck(rigid_of(bodies[body]), bodies[body].force * substep.seconds, bodies[body].torque * substep.seconds);
        bodies[body].velocity = rigids[body].velocity;
    }
    synchronise();
    if exists {
        drive_finger(body);
    }
    synchronise();
    if exists {
        bodies[body].velocity = rigids[body].velocity;
        bodies[body].angular_velocity = rigids[body].angular_velocity;
    }
    synchronise();
    if exists {
        find(body);
    }
    for (var phase = 0u; phase < 2u; phase++) {
        synchronise();
        if body == 0u {
            solve(phase == 1u);
        }
        synchronise();
        if exists {
            bodies[body].velocity = rigids[body].velocity;
            bodies[body].angular_velocity = rigids[body].angular_velocity;
            if phase == 0u {
                bodies[body] = tumbled(bodies[body], substep.seconds);
                rigids[body] = rigid_of(bodies[body]);
            }
        }
    }
    if body == 0u {
        open_overlaps();
    }
    synchronise();
    if exists {
        bodies[body].offset += moves[body];
    }
}

fn synchronise() {
    storageBarrier();
    workgroupBarrier();
}
