// One substep of every cloth: a workgroup for each tile, an invocation for each block of a tile.
//
// An invocation walks down its block with a window of three rows, so it loads each particle and
// computes each spring once. It starts two rows early, and the compiler drops whatever does not
// reach the block: a block of 1×1 is left as the plain gather of twelve neighbours.
//
// The window stays in registers only if its indices are constants. So for each `NAME_column` here
// the host writes out a `NAME_row`, which calls it for one column after another.

// The host looks for this access mode, which it widens in a resident kernel.
@group(0) @binding(1) var<storage, read> heads: array<vec4f>;
@group(0) @binding(2) var<storage, read> tails: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> next_heads: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> next_tails: array<vec2f>;
@group(0) @binding(5) var<storage> tiles: array<Tile>;
@group(0) @binding(6) var<storage> cloths: array<Cloth>;
@group(0) @binding(7) var<storage> colliders: array<Collider>;
@group(0) @binding(8) var<storage, read_write> loads: array<vec4f>;

// From the present row down.
struct Column {
    particles: array<Particle, 3>,
    forces: array<vec3f, 3>,
    // The edges that lead right and down from the present row, and down from the one above.
    warp_edge: vec3f,
    weft_edges: array<vec3f, 2>,
}

// A motion, and the colliders that it has yet to meet: the tile's list, or else all.
struct Proposal {
    motion: Motion,
    colliders: u32,
    is_listed: bool,
}

var<private> tile_index: u32;
var<private> tile: Tile;
var<private> cloth: Cloth;
var<private> wind: vec3f;
// The block's first column in the present row, and the rows from there to the block's first.
var<private> cursor: vec2i;
var<private> lag: i32;
// The block's columns, and two more on each side.
var<private> window: array<Column, BLOCK.x + 4>;
var<private> proposals: array<Proposal, BLOCK.x>;
var<private> may_touch: bool;

@compute @workgroup_size(WORKGROUP.x * WORKGROUP.y)
fn main(invocation: Invocation) {
    step_tile(invocation);
}

fn step_tile(invocation: Invocation) {
    tile_index = workgroup_index(invocation.workgroup, invocation.workgroups);
    if tile_index >= substep.tiles {
        return;
    }
    tile = tiles[tile_index];
    cloth = cloths[tile.cloth];
    wind = wind_on(cloth, substep);
    let first = tile.corner + vec2i(i32(invocation.index) % WORKGROUP.x, i32(invocation.index) / WORKGROUP.x) * BLOCK;
    if any(first >= cloth.particles) {
        return;
    }
    window = array<Column, BLOCK.x + 4>();
    cursor = first - vec2i(0, 5);
    move_down(4);
    move_down(3);
    move_down(2);
    move_down(1);
    let last = min(first.y + BLOCK.y, cloth.particles.y) - 1;
    loop {
        move_down(0);
        may_touch = false;
        propose_row();
        if HAS_COLLIDERS && may_touch {
            collide_row();
        }
        store_row();
        continuing {
            break if BLOCK.y == 1 || cursor.y == last;
        }
    }
}

fn move_down(rows_early: i32) {
    cursor.y++;
    lag = rows_early;
    slide_row();
    if lag <= 2 {
        pull_row();
    }
}

fn vertex_beside(offset: vec2i) -> u32 {
    return vertex_at(cloth.first_vertex, cloth.particles, cursor + offset);
}

fn slide_column(index: i32) {
    let column = &window[index];
    column.particles = array(column.particles[1], column.particles[2], Particle());
    column.forces = array(column.forces[1], column.forces[2], vec3f(0.0));
    column.weft_edges[1] = column.weft_edges[0];
    // The stencil is a diamond, so the outer columns need fewer rows.
    let reach = min(min(index, BLOCK.x + 3 - index), 2);
    if lag <= 2 * reach {
        let vertex = vertex_beside(vec2i(index - 2, reach));
        column.particles[reach] = join_particle(heads[vertex], tails[vertex]);
    }
}

fn pull_column(index: i32) {
    let place = cursor + vec2i(index - 2, 0);
    let warp = line_springs(cloth, 0, place);
    let weft = line_springs(cloth, 1, place);
    let diagonal = diagonal_spring(cloth, place);
    let here = vec2i(index, 0);
    window[index].warp_edge = pull(here, here + vec2i(1, 0), warp.structural, cloth.damping, true);
    window[index].weft_edges[0] = pull(here, here + vec2i(0, 1), weft.structural, cloth.damping, true);
    pull(here, here + vec2i(2, 0), warp.skip, cloth.damping, HAS_SKIP_STIFFNESS);
    pull(here, here + vec2i(0, 2), weft.skip, cloth.damping, HAS_SKIP_STIFFNESS);
    pull(here, here + vec2i(1, 1), diagonal, cloth.shear_damping, true);
    pull(here + vec2i(1, 0), here + vec2i(0, 1), diagonal, cloth.shear_damping, true);
}

// Adds a spring's force to both its ends in the window, and returns the vector between them.
fn pull(first: vec2i, second: vec2i, spring: Spring, damping: f32, is_stiff: bool) -> vec3f {
    let stored = relative_to(window[second.x].particles[second.y], window[first.x].particles[first.y]);
    let span = drift(stored, LEAD_SHARE * substep.seconds);
    var factor = spring.bending;
    if is_stiff {
        factor = spring_pull(spring, damping, span);
    }
    window[first.x].forces[first.y] += span.position * factor;
    window[second.x].forces[second.y] -= span.position * factor;
    return span.position;
}

fn propose_column(index: i32) {
    let column = &window[index + 2];
    let particle = column.particles[0];
    let shares = line_shares(cloth, cursor + vec2i(index, 0));
    var force = column.forces[0];
    if HAS_CONTACTS {
        force += loads[substep.particles + vertex_beside(vec2i(index, 0))].xyz;
    }
    var change = substep.fall + force * (cloth.mobility / (shares.x * shares.y));
    var is_free = cursor.x + index < cloth.particles.x;
    var load = vec4f(0.0);
    if HAS_LOADS && tile.is_loaded != 0u {
        load = loads[vertex_beside(vec2i(index, 0))];
        is_free &= !is_pinned(load);
        change = apply_load(change, load, particle, tile.origin, substep.seconds);
    }
    let airspeed = particle.velocity - wind;
    if HAS_AIR {
        // An edge that leaves the grid is zero, since both its ends are the same vertex.
        let normal = cross(column.weft_edges[0] + column.weft_edges[1], column.warp_edge + window[index + 1].warp_edge);
        change = surface_drag(change, airspeed, normal, cloth.exposure);
    }
    change = linear_drag(change, airspeed, substep.drag_loss);

    let motion = obey_pin(propose(particle, change), load);
    let is_listed = may_use_list(motion);
    let count = select(0u, nearby_count(is_listed), is_free);
    proposals[index] = Proposal(motion, count, is_listed);
    may_touch |= count > 0u;
}

// Contact is most of the kernel's code, so one copy of it serves the columns as they rotate past.
fn collide_row() {
    var turns = 0;
    loop {
        var proposal = proposals[0];
        proposal.motion = resolve_contacts(proposal.motion, proposal.colliders, proposal.is_listed, substep.seconds);
        // A column past the edge stands for the last vertex, which is another invocation's.
        if proposal.colliders > 0u {
            react(vertex_beside(vec2i(turns, 0)), proposal.motion.velocity - proposals[0].motion.velocity);
        }
        rotate_row();
        proposals[BLOCK.x - 1] = proposal;
        continuing {
            turns++;
            break if BLOCK.x == 1 || turns == BLOCK.x;
        }
    }
}

fn rotate_column(index: i32) {
    proposals[index] = proposals[(index + 1) % BLOCK.x];
}

fn nearby_obstacle(slot: u32, is_listed: bool) -> Obstacle {
    return listed_obstacle(slot, is_listed, substep.elapsed);
}

fn store_column(index: i32) {
    if cursor.x + index < cloth.particles.x {
        let next = conclude(proposals[index].motion, substep.seconds);
        let vertex = vertex_beside(vec2i(index, 0));
        next_heads[vertex] = head_of(next);
        next_tails[vertex] = tail_of(next);
    }
}
