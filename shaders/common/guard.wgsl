// Whether a pair passes through itself in a round, and how to mend that. src/physics/guard.rs gives the reasoning.

struct Verdict {
    // The share of the motion that is proved free, and the gap at that time.
    time: f32,
    gap: Gap,
    // How far its end should be pushed apart, in m.
    depth: f32,
}

// What is left of a `vector` across an `axis`, which counts only if its square is well above `least`.
fn across_axis(vector: vec3f, axis: vec3f, least: f32) -> vec3f {
    return vector - axis * (dot(vector, axis) / (guarded_square(axis) + least));
}

// Its distance is what its plane proves. In f32 the normal of a narrow gap is tilted by enough for
// the far corners to cut that plane, so it is squared to the sides along which the closest points lie.
fn proved_gap(points: mat4x3f, is_edges: bool) -> Gap {
    let gap = gap_of(points, is_edges);
    let has_part = gap.weights != vec4f(0.0);
    var first = select(vec3f(0.0), points[1] - points[0], has_part.x && has_part.y);
    if !is_edges {
        first = select(vec3f(0.0), select(points[3], points[2], has_part.z) - points[1], has_part.y && any(has_part.zw));
    }
    let second = select(vec3f(0.0), points[3] - points[2], has_part.z && has_part.w);
    let levelled = across_axis(gap.normal, across_axis(second, first, 0.0), 1e-10 * dot(second, second));
    let squared = across_axis(levelled, first, 0.0);
    let normal = squared * inverseSqrt(guarded_square(squared));
    return Gap(gap.weights, normal, least_of(heights_of(points, is_edges, normal)));
}

// `first` is the proved gap at the `starts`.
fn judge_motion(starts: mat4x3f, moves: mat4x3f, is_edges: bool, first: Gap, thickness: f32) -> Verdict {
    let least = max(min(SQUEEZED_SHARE * thickness, first.distance) / 2.0, min(LAST_SHARE * thickness, LAST_SHRINKING * first.distance));
    let nearest = min(2.0 * least, (least + first.distance) / 2.0);
    var time = 0.0;
    var gap = first;
    for (var advances = 0u; advances < MAX_ADVANCES; advances++) {
        let falls = -heights_of(moves, is_edges, gap.normal);
        let room = heights_of(starts, is_edges, gap.normal) - falls * time - least;
        if gap.distance < nearest || least_of(room) < 0.0 {
            break;
        }
        let is_free = falls * (1.0 - time) <= room;
        if all(is_free) {
            time = 1.0;
            break;
        }
        time += least_of(select(room / max(falls, vec4f(TINY)), vec4f(1.0), is_free));
        gap = proved_gap(starts + moves * time, is_edges);
    }
    let ends = starts + moves;
    if time >= 1.0 && least_of(heights_of(ends, is_edges, gap.normal)) < SQUEEZED_SHARE * thickness {
        gap = gap_of(ends, is_edges);
    }
    let height = dot(gap.normal, weighted(ends, gap.weights));
    let needs_push = time < 1.0 || height < SQUEEZED_SHARE * thickness;
    return Verdict(time, gap, select(0.0, MENDED_SHARE * thickness - height, needs_push));
}

// How far each vertex moves along the normal, in m. `mobilities` are inverse masses.
fn mend_shares(verdict: Verdict, mobilities: vec4f) -> vec4f {
    let levers = verdict.gap.weights * mobilities;
    let least = largest_of(mobilities) / (MAX_LEVER * MAX_LEVER);
    return levers * (verdict.depth / max(max(dot(levers, verdict.gap.weights), least), TINY));
}
