// Contact between the particles. src/physics/ledge.rs gives the reasoning.

// Of a triangle, at the start of a step.
struct Corner {
    position: vec3f,
    travel: vec3f,
    // Its inverse mass, in any unit. It is zero for a pin.
    mobility: f32,
}

struct Outlook {
    seconds: f32,
    // A contact that is missed by less than this (m) counts too.
    nearness: f32,
}

// What a contact asks of its first corner. Without one, the weight is zero.
struct Ledge {
    weight: f32,
    height: f32,
    firmness: f32,
    normal: vec3f,
    resting: vec3f,
    carried: vec3f,
    least_travel: f32,
    bounce: f32,
    spare: f32,
    lift: f32,
}

// How near (m) to a ridge cloth at rest has to be for a contact.
fn clearance_of(obstacle: Obstacle, nearness: f32) -> f32 {
    return obstacle.collider.radius + obstacle.margin + obstacle.slop + obstacle.collider.ridge_depth + nearness;
}

// For corner `a`, which is free. A segment has `b` again for `c`.
fn find_ledge(a: Corner, b: Corner, c: Corner, ridge: Ridge, obstacle: Obstacle, outlook: Outlook) -> Ledge {
    let starts = mat3x3f(a.position, b.position, c.position);
    let first = touch(starts, ridge, obstacle);
    let carried = surface_velocity(obstacle, first.point);
    let paths = mat3x3f(a.travel - carried, b.travel - carried, c.travel - carried) * outlook.seconds;
    var passage = Passage(starts, paths, ridge, obstacle, outlook.nearness);
    let haste = haste_of(passage);
    passage.nearness += haste * longest_path(passage);
    if !first.exists {
        return Ledge();
    }
    var contact = look_ahead_of(passage, first);
    var caution = 1.0;
    if is_wild(passage) || crosses(passage, contact) {
        contact.height += dot(a.position - starts * contact.weights, contact.normal);
        contact.weights = vec3f(1.0, 0.0, 0.0);
        if contact.height > longest_path(passage) + outlook.nearness {
            return Ledge();
        }
    } else if is_contact(passage, contact) && contact.weights.x > 0.0 && all(contact.weights <= vec3f(PARTICLE_WEIGHT)) {
        caution = caution_of(passage, contact);
    } else {
        return Ledge();
    }

    let yields = contact.weights * vec3f(a.mobility, b.mobility, c.mobility);
    let leverage = min(yields.x / dot(yields, contact.weights), MAX_LEVERAGE);
    let closing = closing_of(passage, contact);
    let gap = gap_of(passage, contact.height);
    let share = mix(leverage, 1.0, caution);
    let by_lever = dot(paths[0], contact.normal) + leverage * (closing - gap);
    let bounce = select(0.0, rebound(obstacle, closing / outlook.seconds), closing > gap);
    return Ledge(
        contact.weights.x,
        contact.height,
        max(caution, haste),
        contact.normal,
        a.position - contact.normal * gap,
        carried,
        mix(by_lever, -gap, caution) / outlook.seconds,
        select(0.0, share * (gap / outlook.seconds + bounce), bounce > 0.0),
        safe_depth(obstacle) / (2.0 * outlook.seconds),
        share * gap_of(passage, -contact.height),
    );
}

// Whether a corner slides on much the same plane already.
fn is_like(normal: vec3f, freedom: vec4f) -> bool {
    return dot(freedom.xyz, normal) * freedom.w > LIKE_COSINE;
}

// What an implicit solve holds the corner on.
fn plane_of(ledge: Ledge, obstacle: Obstacle) -> Obstacle {
    var flat = obstacle;
    flat.collider.shape = SHAPE_PLANE;
    flat.collider.centre = ledge.resting - ledge.normal * obstacle.margin;
    flat.collider.y_axis = ledge.normal;
    flat.collider.velocity = ledge.carried;
    flat.collider.angular_velocity = vec3f(0.0);
    return flat;
}
