// What the integrators that take several passes share: a workgroup for each tile, a plain gather
// of twelve neighbours, and sums in a fixed order.
//
// The kernel supplies `load_sample(vertex, velocities)`: the particle that springs are summed over,
// with one of its planes of velocities if it has several.

@group(0) @binding(1) var<storage, read_write> heads: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> tails: array<vec2f>;
// Planes of one vector for each particle, and then one for each tile.
@group(0) @binding(3) var<storage, read_write> scratch: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> status: Status;
@group(0) @binding(5) var<storage> tiles: array<Tile>;
@group(0) @binding(6) var<storage> cloths: array<Cloth>;
@group(0) @binding(7) var<storage> colliders: array<Collider>;
// Planes of the loads, the forces of contact, and the held bending and normals. Then the tables of the meshes.
@group(0) @binding(8) var<storage, read_write> loads: array<vec4f>;

const INVOCATIONS = u32(WORKGROUP.x * WORKGROUP.y);

// A particle's mass over an interior particle's, and its load.
struct Site {
    weight: f32,
    load: vec4f,
}

// See src/physics/mod.rs.
struct Setting {
    seconds: f32,
    fall: vec3f,
    mobility: f32,
    exposure: f32,
    drag: f32,
    wind: vec3f,
    origin: vec3f,
}

var<private> tile_index: u32;
var<private> tile: Tile;
var<private> cloth: Cloth;
var<private> tile_size: vec2i;
// How long after the start of the frame the colliders are met, in s.
var<private> elapsed: f32;

var<workgroup> agreement: u32;
var<workgroup> parts: array<vec3f, INVOCATIONS>;

// Returns false in the workgroups that only pad a dispatch.
fn enter(invocation: Invocation) -> bool {
    let index = workgroup_index(invocation.workgroup, invocation.workgroups);
    tile_index = min(index, substep.tiles - 1u);
    tile = tiles[tile_index];
    cloth = cloths[tile.cloth];
    tile_size = min(tile_reach(cloth.particles, WORKGROUP * BLOCK), cloth.particles - tile.corner);
    elapsed = substep.elapsed;
    return index < substep.tiles;
}

fn is_first_tile() -> bool {
    return all(tile.corner == vec2i(0));
}

fn is_idle() -> bool {
    return status.controls[tile.cloth].is_idle != 0u;
}

// The first invocation's `value`, in a form that may guard a barrier.
fn agree(invocation: Invocation, value: bool) -> bool {
    if invocation.index == 0u {
        agreement = u32(value);
    }
    return workgroupUniformLoad(&agreement) != 0u;
}

fn tile_items() -> u32 {
    return u32(tile_size.x * tile_size.y);
}

fn place_of(item: u32) -> vec2i {
    return tile.corner + vec2i(i32(item) % tile_size.x, i32(item) / tile_size.x);
}

fn vertex_of(place: vec2i) -> u32 {
    return vertex_at(cloth.first_vertex, cloth.particles, place);
}

fn plane(index: u32, item: u32) -> u32 {
    return index * substep.particles + item;
}

fn load_state(vertex: u32) -> Particle {
    return join_particle(heads[vertex], tails[vertex]);
}

fn store_state(vertex: u32, particle: Particle) {
    heads[vertex] = head_of(particle);
    tails[vertex] = tail_of(particle);
}

fn site_at(place: vec2i) -> Site {
    var load = vec4f(0.0);
    if tile.is_loaded != 0u {
        load = loads[vertex_of(place)];
    }
    return site_with(place, load);
}

fn site_with(place: vec2i, load: vec4f) -> Site {
    let shares = line_shares(cloth, place);
    if HAS_MESHES && is_mesh(cloth.particles) {
        // One without mass is not stepped.
        let weight = mesh_site(place).z;
        return Site(select(1.0, weight, weight > 0.0), select(vec4f(0.0, 0.0, 0.0, -1.0), load, weight > 0.0));
    }
    return Site(shares.x * shares.y, load);
}

// Returns the share of the substep that the cloth's step takes, and sets the time at its start.
fn start_step() -> f32 {
    if !IS_ADAPTIVE {
        return 1.0;
    }
    let step_control = status.controls[tile.cloth].step_control;
    elapsed = substep.elapsed + (1.0 - step_control.remaining) * substep.seconds;
    return step_control.step;
}

// For a step that is `share` of the substep.
fn setting_for(share: f32) -> Setting {
    return Setting(
        share * substep.seconds,
        share * substep.fall,
        share * cloth.mobility,
        share * cloth.exposure,
        share * substep.drag,
        wind_on(cloth, substep),
        tile.origin,
    );
}

// In N.
fn contact_force(place: vec2i) -> vec3f {
    if HAS_CONTACTS {
        return loads[substep.particles + vertex_of(place)].xyz;
    }
    return vec3f(0.0);
}

// Those of the springs and of contact.
fn sum_forces(place: vec2i, velocities: u32) -> array<vec3f, 2> {
    let sums = sum_springs(place, velocities);
    return array(sums[0] + contact_force(place), sums[1]);
}

// The force (N) of all springs and of the pressure on a sample, and its normal.
fn sum_springs(place: vec2i, velocities: u32) -> array<vec3f, 2> {
    if HAS_MESHES && is_mesh(cloth.particles) {
        let sums = sum_triangles(place, Law(LAW_FORCE, 0.0, vec3f(0.0)), velocities);
        return array(sums[0] + pressure_force(sums[1], cloth.pressure), sums[1]);
    }
    let here = load_sample(vertex_of(place), velocities);
    var force = vec3f(0.0);
    var edges = array<vec3f, 2>();
    for (var index = 0; index < NEIGHBOURS; index++) {
        let neighbour = neighbour_of(cloth, place, index);
        let span = relative_to(load_sample(vertex_of(place + neighbour.offset), velocities), here);
        force += span.position * spring_pull(neighbour.spring, neighbour.damping, span);
        // An edge that leaves the grid is zero, since both its ends are the same vertex.
        if index < 4 {
            edges[0] += span.position * f32(neighbour.offset.x);
            edges[1] += span.position * f32(neighbour.offset.y);
        }
    }
    return array(force, cross(edges[1], edges[0]));
}

fn nearby_obstacle(slot: u32, is_listed: bool) -> Obstacle {
    return listed_obstacle(slot, is_listed, elapsed);
}

// The particle after a motion of `seconds`, unless it is pinned.
fn collide(motion: Motion, site: Site, seconds: f32) -> Motion {
    if !HAS_COLLIDERS || is_pinned(site.load) {
        return obey_pin(motion, site.load);
    }
    let is_listed = may_use_list(motion);
    return resolve_contacts(motion, nearby_count(is_listed), is_listed, seconds);
}

// What stops a pinned particle is no collider.
fn reaction_of(change: vec3f, site: Site) -> vec3f {
    return select(change, vec3f(0.0), is_pinned(site.load));
}

// Sums over the workgroup, or takes the largest. Only the first invocation gets the result.
fn fold(invocation: Invocation, value: vec3f, takes_largest: bool) -> vec3f {
    let index = invocation.index;
    parts[index] = value;
    for (var stride = 1u << firstLeadingBit(INVOCATIONS); stride > 0u; stride /= 2u) {
        workgroupBarrier();
        if index < stride && index + stride < INVOCATIONS {
            parts[index] = merge(parts[index], parts[index + stride], takes_largest);
        }
    }
    return parts[index];
}

fn merge(first: vec3f, second: vec3f, takes_largest: bool) -> vec3f {
    return select(first + second, max(first, second), takes_largest);
}

fn publish_tile(invocation: Invocation, value: vec3f, takes_largest: bool) {
    let folded = fold(invocation, value, takes_largest);
    if invocation.index == 0u {
        scratch[plane(PLANES, tile_index)] = vec4f(folded, 0.0);
    }
}

// Folds what the tiles of a cloth have published. It runs in the first of them.
fn fold_cloth(invocation: Invocation, takes_largest: bool) -> vec3f {
    let whole = tile_reach(cloth.particles, WORKGROUP * BLOCK);
    let counts = (cloth.particles + whole - 1) / whole;
    var value = vec3f(0.0);
    for (var index = invocation.index; index < u32(counts.x * counts.y); index += INVOCATIONS) {
        value = merge(value, scratch[plane(PLANES, tile_index + index)].xyz, takes_largest);
    }
    return fold(invocation, value, takes_largest);
}

fn record_effort(effort: Effort) {
    count_up(EFFORT_STEPS, effort.steps);
    count_up(EFFORT_REJECTED_STEPS, effort.rejected_steps);
    count_up(EFFORT_ITERATIONS, effort.iterations);
    count_up(EFFORT_SHORTFALLS, effort.shortfalls);
}
