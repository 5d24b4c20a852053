// Meets colliders of every shape, a mesh by its triangles near a motion. src/gpu/triangles.rs lays out their tables.

// The next facet of a tree whose box is within the search's ball. src/model/tree.rs has the search.
fn next_leaf(first_node: u32, nodes: u32, search: ptr<function, Search>, corners: ptr<function, mat3x3f>) -> bool {
    while search.cursor < nodes {
        let low = scratch[first_node + 2u * search.cursor];
        let high = scratch[first_node + 2u * search.cursor + 1u];
        if reaches_leaf(search, low.xyz, high.xyz, u32(low.w)) {
            *corners = corners_at(first_node + 2u * nodes + 3u * u32(high.w));
            return true;
        }
    }
    return false;
}

// Moves the search into a node or past it.
fn reaches_leaf(search: ptr<function, Search>, low: vec3f, high: vec3f, skip: u32) -> bool {
    let offset = search.centre - clamp(search.centre, low, high);
    let is_near = dot(offset, offset) <= search.radius * search.radius;
    search.cursor = select(skip, search.cursor + 1u, is_near);
    return is_near && search.cursor == skip;
}

fn corners_at(first: u32) -> mat3x3f {
    return mat3x3f(scratch[first].xyz, scratch[first + 1u].xyz, scratch[first + 2u].xyz);
}

// The same as `next_leaf` for a skin, with the facet's `drift` in its own axes. A closed part is not met from behind.
fn next_moving_leaf(obstacle: Obstacle, search: ptr<function, Search>, corners: ptr<function, mat3x3f>, drift: ptr<function, vec3f>) -> bool {
    let skin = obstacle.collider;
    let shares = vec2f(obstacle.share, obstacle.share + obstacle.rate * search.seconds);
    while search.cursor < skin.nodes {
        let node = skin.first_node + 2u * search.cursor;
        let low = scratch[node];
        let high = scratch[node + 1u];
        let low_way = scratch[node + skin.twin].xyz - low.xyz;
        let high_way = scratch[node + skin.twin + 1u].xyz - high.xyz;
        let lowest = low.xyz + min(low_way * shares.x, low_way * shares.y);
        if reaches_leaf(search, lowest, high.xyz + max(high_way * shares.x, high_way * shares.y), u32(low.w)) {
            let first = skin.first_node + 2u * skin.nodes + 3u * u32(high.w);
            let ways = corners_at(first + skin.twin) - corners_at(first);
            let facet = corners_at(first) + ways * obstacle.share;
            if scratch[first].w == 0.0 || dot(search.start - facet[0], cross(facet[1] - facet[0], facet[2] - facet[0])) > 0.0 {
                *corners = facet;
                *drift = value_near(facet, ways * obstacle.rate, search.start);
                return true;
            }
        }
    }
    return false;
}

// From the obstacle's own axes to the cloth's.
fn placed_facet(obstacle: Obstacle, corners: mat3x3f) -> mat3x3f {
    let centre = obstacle.collider.centre;
    return axes_of(obstacle) * corners + mat3x3f(centre, centre, centre);
}

// Gives a mesh collider its next triangle, if there is one.
fn next_facet(obstacle: ptr<function, Obstacle>, search: ptr<function, Search>) -> bool {
    let collider = obstacle.collider;
    var corners: mat3x3f;
    var drift = vec3f(0.0);
    while search.cursor < collider.nodes || (search.is_waiting && !search.is_second) {
        if search.cursor == collider.nodes {
            search.cursor = 0u;
            search.is_second = true;
        }
        var is_found = false;
        if HAS_SKINS && collider.twin != 0u {
            is_found = next_moving_leaf(*obstacle, search, &corners, &drift);
        } else {
            is_found = next_leaf(collider.first_node, collider.nodes, search, &corners);
        }
        if is_found {
            let is_beside = !is_over(corners, search.end - drift * search.seconds);
            search.is_waiting |= is_beside;
            if is_beside == search.is_second {
                obstacle.facet = placed_facet(*obstacle, corners);
                obstacle.drift = axes_of(*obstacle) * drift;
                return true;
            }
        }
    }
    return false;
}

// If a motion leads through a mesh, the particle stays where it was on it, which is at `start`.
fn forbid_crossing(motion: Motion, start: vec3f, obstacle: Obstacle, seconds: f32) -> Motion {
    let travel = motion.travel + (motion.position - start) / seconds;
    var search = new_search(obstacle, Motion(start, travel, travel), seconds);
    var part = obstacle;
    while next_facet(&part, &search) {
        let carried = velocity_of_target(part, start);
        if !is_missed(part, start, (travel - carried) * seconds) {
            return Motion(start, carried, carried);
        }
    }
    return motion;
}

// Whether the obstacle has one more convex part: itself once, or each triangle of a mesh that is near.
fn next_target(obstacle: ptr<function, Obstacle>, search: ptr<function, Search>) -> bool {
    if is_facet(*obstacle) {
        return next_facet(obstacle, search);
    }
    search.cursor++;
    return search.cursor == 1u;
}

fn meet(motion: ptr<function, Motion>, correction: ptr<function, Correction>, obstacle: Obstacle, seconds: f32) {
    var search = new_search(obstacle, *motion, seconds);
    var part = obstacle;
    while next_target(&part, &search) {
        resolve_contact(motion, correction, part, seconds);
    }
}

fn meet_all(motion: Motion, count: u32, is_listed: bool, seconds: f32) -> Motion {
    var resolved = resolve_contacts(motion, count, is_listed, seconds);
    for (var slot = 0u; HAS_MESHES && has_looped && slot < count; slot++) {
        resolved = forbid_crossing(resolved, motion.position, nearby_obstacle(slot, is_listed), seconds);
    }
    return resolved;
}
