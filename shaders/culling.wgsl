// Before a frame: lists the colliders that each tile can reach, so that far ones cost nothing.
//
// The tile's sphere is only a guess at where its particles will go. One that leaves it, or moves
// too fast, meets all colliders instead, so culling never changes a result.

@group(0) @binding(0) var<uniform> substep: Substep;
@group(0) @binding(1) var<storage, read_write> tiles: array<Tile>;
@group(0) @binding(2) var<storage> cloths: array<Cloth>;
@group(0) @binding(3) var<storage> placements: array<Placement>;
@group(0) @binding(4) var<storage> colliders: array<Collider>;

@compute @workgroup_size(LINEAR_WORKGROUP)
fn main(invocation: Invocation) {
    let index = item_of(invocation);
    if index >= substep.tiles {
        return;
    }
    let tile = &tiles[index];
    let cloth = cloths[tile.cloth];
    let origin = placements[tile.cloth].origin;
    let centre = tile.centre;
    let radius = roaming_radius(tile.radius, tile.speed, substep.frame_seconds);
    let stride = STRIDE_SHARE * radius;

    var count = 0u;
    for (var collider = cloth.first_collider; collider < cloth.first_collider + cloth.colliders; collider++) {
        let obstacle = new_obstacle(colliders[collider], 0.0, cloth, origin);
        if is_within_reach(obstacle, centre, radius + stride, substep.frame_seconds) {
            tile.nearby[min(count, MAX_NEARBY - 1u)] = collider;
            count++;
        }
    }
    tile.origin = origin;
    tile.nearby_count = count;
    // When the list is too short, no particle may use it.
    tile.radius_limit_squared = select(-1.0, radius * radius, count <= MAX_NEARBY);
    tile.speed_limit_squared = (stride / substep.seconds) * (stride / substep.seconds);
}
