// After a frame or an edit: bounds each tile, reports what is not finite, and moves each cloth's
// local origin after it. `recentre` then makes the particles follow.

@group(0) @binding(0) var<uniform> substep: Substep;
@group(0) @binding(1) var<storage, read_write> heads: array<vec4f>;
@group(0) @binding(2) var<storage> tails: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> tiles: array<Tile>;
@group(0) @binding(4) var<storage> cloths: array<Cloth>;
@group(0) @binding(5) var<storage, read_write> placements: array<Placement>;
@group(0) @binding(6) var<storage> loads: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> status: Status;

// No sound cloth goes so many times its extent in a frame.
const MAX_TRAVEL = 1e5;

// The bits of squares, which are ordered as the squares are.
var<workgroup> largest_offset: atomic<u32>;
var<workgroup> largest_velocity: atomic<u32>;
var<workgroup> any_load: atomic<u32>;

@compute @workgroup_size(WORKGROUP.x, WORKGROUP.y)
fn inspect(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) invocation: u32,
) {
    let index = workgroup_index(workgroup, workgroups);
    if index >= substep.tiles {
        return;
    }
    let corner = tiles[index].corner;
    let cloth = cloths[tiles[index].cloth];
    let tile_end = min(corner + tile_reach(cloth.particles, WORKGROUP * BLOCK), cloth.particles);
    let centre = heads[vertex_at(cloth.first_vertex, cloth.particles, (corner + tile_end) / 2)].xyz;

    let size = tile_end - corner;
    var squares = vec2f(0.0);
    var is_loaded = false;
    var lowest_fault = ~0u;
    for (var item = i32(invocation); item < size.x * size.y; item += WORKGROUP.x * WORKGROUP.y) {
        let vertex = vertex_at(cloth.first_vertex, cloth.particles, corner + vec2i(item % size.x, item / size.x));
        let particle = join_particle(heads[vertex], tails[vertex]);
        let offset = particle.position - centre;
        squares = max(squares, vec2f(dot(offset, offset), dot(particle.velocity, particle.velocity)));
        if HAS_LOADS {
            is_loaded |= any(loads[vertex] != vec4f(0.0));
        }
        // Contacts add up in fixed point, which keeps a cloth that has blown up from ever reaching infinity.
        let has_burst = substep.max_contacts > 0u && any(abs(offset) > vec3f(MAX_EXTENTS * cloth.extent));
        if !is_finite(particle.position) || !is_finite(particle.velocity) || has_burst {
            lowest_fault = min(lowest_fault, vertex);
        }
    }
    report(lowest_fault);
    atomicMax(&largest_offset, bitcast<u32>(squares.x));
    atomicMax(&largest_velocity, bitcast<u32>(squares.y));
    atomicOr(&any_load, u32(is_loaded));
    workgroupBarrier();

    if invocation == 0u {
        tiles[index].centre = centre;
        tiles[index].radius = sqrt(bitcast<f32>(atomicLoad(&largest_offset)));
        tiles[index].speed = sqrt(bitcast<f32>(atomicLoad(&largest_velocity)));
        tiles[index].is_loaded = atomicLoad(&any_load);
        if all(corner == vec2i(0)) {
            follow(tiles[index].cloth, cloth);
        }
    }
}

// WGSL has no isNan, and compilers may assume that comparisons never meet one.
fn is_finite(vector: vec3f) -> bool {
    let exponent = vec3u(0x7f800000u);
    return all((bitcast<vec3u>(vector) & exponent) != exponent);
}

// Only the first frame that fails is kept.
fn report(vertex: u32) {
    if vertex != ~0u {
        let failed = atomicLoad(&status.frame);
        if failed == 0u || failed == substep.frame {
            atomicStore(&status.frame, substep.frame);
            atomicMax(&status.inverted_vertex, ~vertex);
        }
    }
}

fn follow(index: u32, cloth: Cloth) {
    let middle = heads[cloth.middle_vertex].xyz;
    // Contacts are counted from one cloth's origin, which must outlast that cloth's failure.
    let is_sound = is_finite(middle) && all(abs(middle) < vec3f(MAX_TRAVEL * cloth.extent));
    let shift = select(vec3f(0.0), origin_shift(middle, cloth.origin_quantum), is_sound);
    placements[index] = Placement(placements[index].origin + shift, shift);
}

@compute @workgroup_size(WORKGROUP.x, WORKGROUP.y)
fn recentre(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) invocation: u32,
) {
    let index = workgroup_index(workgroup, workgroups);
    if index >= substep.tiles {
        return;
    }
    let shift = placements[tiles[index].cloth].shift;
    if all(shift == vec3f(0.0)) {
        return;
    }
    let cloth = cloths[tiles[index].cloth];
    let corner = tiles[index].corner;
    let size = min(tile_reach(cloth.particles, WORKGROUP * BLOCK), cloth.particles - corner);
    for (var item = i32(invocation); item < size.x * size.y; item += WORKGROUP.x * WORKGROUP.y) {
        let vertex = vertex_at(cloth.first_vertex, cloth.particles, corner + vec2i(item % size.x, item / size.x));
        heads[vertex] -= vec4f(shift, 0.0);
    }
    if invocation == 0u {
        tiles[index].centre -= shift;
    }
}
