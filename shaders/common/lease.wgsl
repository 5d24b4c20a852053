// How long a list of pairs holds. src/physics/lease.rs gives the reasoning.

struct Lease {
    // As a share of a cloth's spacing.
    margin: f32,
    // In rounds: how far the search looked ahead, and how long ago that was.
    horizon: u32,
    age: u32,
}

const FIRST_LEASE = Lease(MIN_MARGIN, 1u, 0u);

// For the next search, if this one found `crowding` pairs for each vertex.
fn renewed(lease: Lease, crowding: f32) -> Lease {
    let change = clamp(CROWDING / max(crowding, 1.0), MIN_MARGIN_CHANGE, MAX_MARGIN_CHANGE);
    let most = select(MAX_HORIZON, lease.horizon / 2u, change < 1.0);
    let horizon = max(min(lease.age + lease.age / 2u + 1u, most), 1u);
    return Lease(clamp(lease.margin * change, MIN_MARGIN, MAX_MARGIN), horizon, 0u);
}

// Where a vertex should be, so many rounds `ahead`, that was found at `anchor` and moving a `stride` a round.
fn expected(lease: Lease, anchor: vec3f, stride: vec3f, ahead: u32) -> vec3f {
    return anchor + stride * f32(min(lease.age + ahead, lease.horizon));
}

// `position`, or the nearest point to it within `radius` of `centre`.
fn tethered(position: vec3f, centre: vec3f, radius: f32) -> vec3f {
    let offset = position - centre;
    return centre + offset * min(radius * inverseSqrt(guarded_square(offset)), 1.0);
}
