// Finds the ledges of a vertex: each ridge within its reach, against each of its spokes.

// The last three planes hold a motion that waits for its ledges, with the mobility in the start's w.
const START = PLANES - 3u;
const TRAVEL = PLANES - 2u;
const FINAL_VELOCITY = PLANES - 1u;

// Where a search for ledges stands. One that is `is_expected` comes before an implicit solve.
struct Sweep {
    place: vec2i,
    own: Corner,
    outlook: Outlook,
    is_expected: bool,
    // How far from the vertex its fan can be looked for in this step, in m.
    reach: f32,
    is_listed: bool,
    // The next collider.
    slot: u32,
    obstacle: Obstacle,
    search: Search,
    nodes: u32,
    ridge: Ridge,
    // The next spoke, and their number.
    spoke: u32,
    spokes: u32,
}

fn mobility_of(site: Site) -> f32 {
    return select(1.0 / site.weight, 0.0, is_pinned(site.load));
}

fn hand_over(vertex: u32, motion: Motion, site: Site) {
    scratch[plane(START, vertex)] = vec4f(motion.position, mobility_of(site));
    scratch[plane(TRAVEL, vertex)] = vec4f(motion.travel, 0.0);
    scratch[plane(FINAL_VELOCITY, vertex)] = vec4f(motion.velocity, 0.0);
}

fn corner_at(place: vec2i, is_expected: bool) -> Corner {
    let vertex = vertex_of(place);
    if is_expected {
        // It may lie in another tile, and without loads their buffer is one of zeros.
        let mobility = mobility_of(site_with(place, loads[min(vertex, arrayLength(&loads) - 1u)]));
        let particle = load_state(vertex);
        return Corner(particle.position, particle.velocity + substep.fall * f32(mobility > 0.0), mobility);
    }
    let start = scratch[plane(START, vertex)];
    return Corner(start.xyz, scratch[plane(TRAVEL, vertex)].xyz, start.w);
}

// Where a vertex's spokes start, and their number.
fn fan_at(place: vec2i) -> vec2u {
    if HAS_MESHES && is_mesh(cloth.particles) {
        return vec2u(scratch[cloth.fans + u32(place.x)].xy);
    }
    return vec2u(0u, 6u);
}

// The neighbour at `index` around a vertex of a grid. src/model/fan.rs has the ring.
fn around(place: vec2i, index: u32) -> vec2i {
    var ring = array(vec2i(1, 0), vec2i(0, 1), vec2i(-1, 1), vec2i(-1, 0), vec2i(0, -1), vec2i(1, -1));
    return place + ring[index % 6u];
}

fn is_in_cloth(place: vec2i) -> bool {
    return all((place >= vec2i(0)) & (place < cloth.particles));
}

// The places of its far end, which may be outside a grid, and of its third corner.
fn spoke_at(place: vec2i, index: u32) -> vec4i {
    if HAS_MESHES && is_mesh(cloth.particles) {
        let ends = vec2i(scratch[cloth.fans + u32(cloth.particles.x) + fan_at(place).x + index].xy);
        return vec4i(ends.x, 0, ends.y, 0);
    }
    let end = around(place, index);
    let third = around(place, index + 1u);
    return vec4i(end, select(end, third, is_in_cloth(third)));
}

fn new_sweep(place: vec2i, seconds: f32, is_expected: bool) -> Sweep {
    var sweep = Sweep();
    sweep.place = place;
    sweep.own = corner_at(place, is_expected);
    sweep.outlook = Outlook(seconds, select(0.0, NEARNESS_SHARE * cloth.coarseness, is_expected));
    sweep.is_expected = is_expected;
    var farthest = 0.0;
    var fastest = length(sweep.own.travel);
    for (var index = 0u; HAS_RIDGES && index < fan_at(place).y; index++) {
        let end = corner_at(spoke_at(place, index).xy, is_expected);
        farthest = max(farthest, distance(end.position, sweep.own.position));
        fastest = max(fastest, length(end.travel));
    }
    sweep.reach = farthest + STRIDES * fastest * seconds;
    let is_compact = sweep.reach <= SPOKE_REACH * cloth.longest_edge;
    sweep.is_listed = is_compact && may_use_list(Motion(sweep.own.position, sweep.own.travel, sweep.own.travel));
    return sweep;
}

fn next_ridge(sweep: ptr<function, Sweep>) -> bool {
    var corners: mat3x3f;
    var search = sweep.search;
    while !next_leaf(sweep.obstacle.collider.first_ridge_node, sweep.nodes, &search, &corners) {
        if sweep.slot >= nearby_count(sweep.is_listed) {
            return false;
        }
        let obstacle = nearby_obstacle(sweep.slot, sweep.is_listed);
        let radius = sweep.reach + clearance_of(obstacle, sweep.outlook.nearness) + STRIDES * surface_speed(obstacle) * sweep.outlook.seconds;
        search = search_around(obstacle, sweep.own.position, radius);
        sweep.slot++;
        sweep.obstacle = obstacle;
        sweep.nodes = select(0u, obstacle.collider.ridge_nodes, obstacle.collider.radius < cloth.smooth_radius);
    }
    let placed = placed_facet(sweep.obstacle, corners);
    sweep.search = search;
    sweep.ridge = Ridge(mat2x3f(placed[0], placed[1]), all(corners[0] == corners[1]));
    sweep.spoke = 0u;
    sweep.spokes = fan_at(sweep.place).y;
    return true;
}

// With no weight once there are no more. Its collider is the sweep's.
fn next_ledge(sweep: ptr<function, Sweep>) -> Ledge {
    var ledge = Ledge();
    while ledge.weight == 0.0 {
        if sweep.spoke == sweep.spokes {
            if !next_ridge(sweep) {
                break;
            }
        }
        let spoke = spoke_at(sweep.place, sweep.spoke);
        sweep.spoke++;
        if is_in_cloth(spoke.xy) && !(sweep.ridge.is_point && all(spoke.xy == spoke.zw)) {
            let end = corner_at(spoke.xy, sweep.is_expected);
            let third = corner_at(select(spoke.xy, spoke.zw, sweep.ridge.is_point), sweep.is_expected);
            ledge = find_ledge(sweep.own, end, third, sweep.ridge, sweep.obstacle, sweep.outlook);
        }
    }
    return ledge;
}

// Concludes the motion of `seconds` that was handed over.
fn finish_particle(place: vec2i, seconds: f32) -> Particle {
    var sweep = new_sweep(place, seconds, false);
    let velocity = scratch[plane(FINAL_VELOCITY, vertex_of(place))].xyz;
    var footing = Footing(sweep.own.travel, sweep.own.travel, velocity, vec3f(0.0), vec3f(0.0), 0u);
    while HAS_RIDGES && sweep.own.mobility > 0.0 {
        let ledge = next_ledge(&sweep);
        if ledge.weight == 0.0 {
            break;
        }
        footing = stand_on(footing, ledge, sweep.obstacle.collider.friction);
    }
    if footing.count == 0u {
        return conclude(Motion(sweep.own.position, sweep.own.travel, velocity), seconds);
    }
    return conclude(collide(motion_on(footing, sweep.own.position, seconds), site_at(place), seconds), seconds);
}
