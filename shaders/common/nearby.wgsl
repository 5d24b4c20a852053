// The colliders that a particle of the kernel's `tile` has to meet: the tile's list, or else all of its world.

fn may_use_list(motion: Motion) -> bool {
    let offset = motion.position - tile.centre;
    return (dot(offset, offset) <= tile.radius_limit_squared) & (dot(motion.travel, motion.travel) <= tile.speed_limit_squared);
}

fn nearby_count(is_listed: bool) -> u32 {
    return select(cloth.colliders, tile.nearby_count, is_listed);
}

// As it is `since` (s) after the start of the frame.
fn listed_obstacle(slot: u32, is_listed: bool, since: f32) -> Obstacle {
    var index = cloth.first_collider + slot;
    if is_listed {
        index = tiles[tile_index].nearby[slot];
    }
    return obstacle_at(index, since, cloth, tile.origin);
}
