// Finds the triangles around a vertex of a mesh, and those of a collider near a motion.
// src/gpu/triangles.rs lays out their tables.

// Where a vertex's list of triangles starts, its length, and the vertex's weight.
fn mesh_site(place: vec2i) -> vec3f {
    return scratch[cloth.sites + u32(place.x)].xyz;
}

// The sum of a law over the triangles that a vertex has a part in, and its normal.
fn sum_triangles(place: vec2i, law: Law, velocities: u32) -> array<vec3f, 2> {
    let list = vec2u(mesh_site(place).xy);
    var sums = array<vec3f, 2>();
    for (var index = list.x; index < list.x + list.y; index++) {
        let entry = u32(scratch[cloth.lists + index / 4u][index % 4u]);
        let first = cloth.triangles + TRIANGLE_VECTORS * (entry / 8u);
        let near = vec4u(scratch[first]) + cloth.first_vertex;
        let rest = scratch[first + 1u];
        let far = vec2u(rest.xy) + cloth.first_vertex;
        let last = scratch[first + 6u];
        let bends = array(Weights(scratch[first + 3u], last.x), Weights(scratch[first + 4u], last.y), Weights(scratch[first + 5u], last.z));
        let shape = Triangle(scratch[first + 2u], bends, scratch[first + 7u].xyz, rest.z, rest.w);

        let origin = load_sample(near.x, velocities);
        let a = relative_to(load_sample(near.y, velocities), origin);
        let b = relative_to(load_sample(near.z, velocities), origin);
        let c = relative_to(load_sample(near.w, velocities), origin);
        let d = relative_to(load_sample(far.x, velocities), origin);
        let spans = Spans(
            mat4x3f(a.position, b.position, c.position, d.position),
            mat4x3f(a.velocity, b.velocity, c.velocity, d.velocity),
            relative_to(load_sample(far.y, velocities), origin),
        );
        sums[0] += triangle_part(shape, entry % 8u, spans, law, cloth);
        sums[1] += face_normal(spans) * f32(entry % 8u < 3u);
    }
    return sums;
}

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
