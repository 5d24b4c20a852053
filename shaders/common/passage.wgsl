// Where cloth touches a ridge on its way past it. src/physics/passage.rs gives the reasoning.

// A segment of a collider, or a point.
struct Ridge {
    ends: mat2x3f,
    is_point: bool,
}

// The closest points of cloth and a ridge.
struct Touch {
    weights: vec3f,
    // On the ridge.
    point: vec3f,
    normal: vec3f,
    // Above where cloth rests, in m.
    height: f32,
    // Cloth inside a box may not touch.
    exists: bool,
}

// The columns are the corners. Paths are relative to the ridge, in m.
struct Passage {
    starts: mat3x3f,
    paths: mat3x3f,
    ridge: Ridge,
    obstacle: Obstacle,
    nearness: f32,
}

// How far off a ridge cloth rests, in m.
fn ridge_margin(obstacle: Obstacle) -> f32 {
    return obstacle.margin - min(obstacle.margin / 2.0, SLACK_SHARE * (obstacle.collider.radius + obstacle.collider.ridge_depth));
}

// How far cloth can sink in a step and be far from crossing, in m.
fn safe_depth(obstacle: Obstacle) -> f32 {
    return SAFE_SHARE * (ridge_margin(obstacle) + obstacle.collider.radius + obstacle.collider.ridge_depth);
}

// The corners are the columns. A segment meets only the first edge.
fn touch(corners: mat3x3f, ridge: Ridge, obstacle: Obstacle) -> Touch {
    var weights: vec3f;
    var point = ridge.ends[0];
    if ridge.is_point {
        weights = closest_weights(corners, point);
    } else {
        let shares = closest_shares(mat2x3f(corners[0], corners[1]), ridge.ends);
        weights = vec3f(1.0 - shares.x, shares.x, 0.0);
        point += (ridge.ends[1] - point) * shares.y;
    }
    // Differences first, so that the normal keeps its digits.
    let away = (corners - mat3x3f(point, point, point)) * weights + vec3f(0.0, AXIS_NUDGE, 0.0);
    let depth = obstacle.collider.ridge_depth;
    let is_inside = HAS_BOXES && depth > 0.0 && box_surface(obstacle.collider, point + away - obstacle.collider.centre).distance < 0.0;
    let distance = sqrt(guarded_square(away)) * select(1.0, -1.0, is_inside);
    let is_way_out = (ridge.is_point && all(weights > vec3f(0.0))) || min(length(point - ridge.ends[0]), length(point - ridge.ends[1])) > -distance;
    let exists = !is_inside || (distance > -depth && is_way_out);
    return Touch(weights, point, away / distance, distance - obstacle.collider.radius - ridge_margin(obstacle), exists);
}

// In m.
fn closing_of(passage: Passage, contact: Touch) -> f32 {
    return -dot(passage.paths * contact.weights, contact.normal);
}

fn gap_of(passage: Passage, height: f32) -> f32 {
    return max(height - passage.obstacle.slop, 0.0);
}

fn is_contact(passage: Passage, contact: Touch) -> bool {
    return closing_of(passage, contact) - gap_of(passage, contact.height) > -passage.nearness || contact.height < -passage.obstacle.slop;
}

// Whether the contact's plane, taken through the ridge itself, parts all `corners` from that.
fn has_before_it(contact: Touch, corners: mat3x3f) -> bool {
    return all(contact.normal * corners > vec3f(dot(contact.point, contact.normal)));
}

// Whether it may turn so far in the step that its touching point says nothing about the rest.
fn is_wild(passage: Passage) -> bool {
    let paths = passage.paths;
    let turn = max(max(distance(paths[0], paths[1]), distance(paths[0], paths[2])), distance(paths[1], paths[2]));
    return turn * longest_path(passage) > safe_depth(passage.obstacle) * distance(passage.starts[0], passage.starts[1]);
}

// Whether it would end past the plane of `contact`, and beyond the ridge or nearly so.
fn crosses(passage: Passage, contact: Touch) -> bool {
    let ends = passage.starts + passage.paths;
    if has_before_it(contact, ends) {
        return false;
    }
    let last = touch(ends, passage.ridge, passage.obstacle);
    let is_behind = dot(last.normal, contact.normal) < 0.0 || last.height < -safe_depth(passage.obstacle);
    return last.exists && is_behind && all(last.weights <= vec3f(PARTICLE_WEIGHT));
}

// A tangent plane nearer to where it would hit, and the start's height over that. The last probe is at the end.
fn look_ahead_of(passage: Passage, first: Touch) -> Touch {
    let slop = passage.obstacle.slop;
    var contact = first;
    var is_far = first.height > passage.obstacle.margin;
    for (var probes = 1u; contact.height > slop + RESTING_SHARE * passage.obstacle.margin && is_contact(passage, contact); probes++) {
        let closing = closing_of(passage, contact);
        let is_last = probes >= MAX_PROBES || !is_far || closing <= contact.height;
        let fraction = select(contact.height / closing, 1.0, is_last);
        var probe = touch(passage.starts + passage.paths * fraction, passage.ridge, passage.obstacle);
        probe.exists &= has_before_it(probe, passage.starts);
        is_far = probe.exists && probe.height > passage.obstacle.margin;
        probe.height += fraction * closing_of(passage, probe);
        if probe.exists && (!is_last || probe.height > -slop) {
            contact = probe;
        }
        if is_last {
            break;
        }
    }
    return contact;
}

// In m.
fn longest_path(passage: Passage) -> f32 {
    return max(max(length(passage.paths[0]), length(passage.paths[1])), length(passage.paths[2]));
}

// From 0 to 1: whether its corners are so fast that a deflection could take it through the ridge.
fn haste_of(passage: Passage) -> f32 {
    return saturate(longest_path(passage) / safe_depth(passage.obstacle) - 1.0);
}

// From 0 to 1.
fn caution_of(passage: Passage, contact: Touch) -> f32 {
    let margin = ridge_margin(passage.obstacle);
    let body = passage.obstacle.collider.radius + passage.obstacle.collider.ridge_depth;
    let closing = -dot(min(contact.normal * passage.paths, vec3f(0.0)), contact.weights);
    let danger = (closing - contact.height) / safe_depth(passage.obstacle);
    let sinking = -contact.height / (margin + SLACK_SHARE * body);
    return saturate(max(danger - 1.0, sinking / (2.0 * SAFE_SHARE))) * saturate(contact.weights.x / FAINT_WEIGHT);
}
