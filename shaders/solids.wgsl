// Meets colliders of every shape, a mesh by its triangles near a motion. src/gpu/triangles.rs lays out their tables.

// The next facet of a tree whose box is within the search's ball. src/model/tree.rs has the search.
fn next_leaf(first_node: u32, nodes: u32, search: ptr<function, Search>, corners: ptr<function, mat3x3f>) -> bool {
    while search.cursor < nodes {
        let low = scratch[first_node + 2u * search.cursor];
        let high = scratch[first_node + 2u * search.cursor + 1u];
        let offset = search.centre - clamp(search.centre, low.xyz, high.xyz);
        let is_near = dot(offset, offset) <= search.radius * search.radius;
        search.cursor = select(u32(low.w), search.cursor + 1u, is_near);
        if is_near && search.cursor == u32(low.w) {
            let first = first_node + 2u * nodes + 3u * u32(high.w);
            *corners = mat3x3f(scratch[first].xyz, scratch[first + 1u].xyz, scratch[first + 2u].xyz);
            return true;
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
    while search.cursor < collider.nodes || (search.is_waiting && !search.is_second) {
        if search.cursor == collider.nodes {
            search.cursor = 0u;
            search.is_second = true;
        }
        if next_leaf(collider.first_node, collider.nodes, search, &corners) {
            let is_beside = !is_over(corners, search.end);
            search.is_waiting |= is_beside;
            if is_beside == search.is_second {
                obstacle.facet = placed_facet(*obstacle, corners);
                return true;
            }
        }
    }
    return false;
}

// If a motion leads through a mesh, the particle stays where it was on it, which is at `start`.
fn forbid_crossing(motion: Motion, start: vec3f, obstacle: Obstacle, seconds: f32) -> Motion {
    let carried = surface_velocity(obstacle, start);
    let travel = motion.travel + (motion.position - start) / seconds;
    var search = new_search(obstacle, Motion(start, travel, travel), seconds);
    var part = obstacle;
    while next_facet(&part, &search) {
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
