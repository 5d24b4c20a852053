// Two parts of cloth that may meet: a vertex and a triangle, or two edges.
//
// A mat4x3f holds a vector for each of a pair's vertices: the vertex and then the triangle, or one edge after the other.

// Between the closest points. The weights are positive in the first part, towards which the normal points.
struct Gap {
    weights: vec4f,
    normal: vec3f,
    distance: f32,
}

fn weighted(vectors: mat4x3f, weights: vec4f) -> vec3f {
    // The weights add up to zero, and differences round less.
    return mat3x3f(vectors[1] - vectors[0], vectors[2] - vectors[0], vectors[3] - vectors[0]) * weights.yzw;
}

// As seen from the first vertex, so that what is added to them rounds less.
fn from_first(vectors: mat4x3f) -> mat4x3f {
    return vectors - mat4x3f(vectors[0], vectors[0], vectors[0], vectors[0]);
}

fn gap_of(points: mat4x3f, is_edges: bool) -> Gap {
    var weights: vec4f;
    if is_edges {
        let shares = closest_shares(mat2x3f(points[0], points[1]), mat2x3f(points[2], points[3]));
        weights = vec4f(1.0 - shares.x, shares.x, shares.y - 1.0, -shares.y);
    } else {
        weights = vec4f(1.0, -closest_weights(mat3x3f(points[1], points[2], points[3]), points[0]));
    }
    let offset = weighted(points, weights);
    let distance = sqrt(guarded_square(offset));
    return Gap(weights, offset / distance, distance);
}

// What a pair of one cloth keeps of the `thickness`, from its places at rest. Lengths are in m.
fn thickness_at_rest(rests: mat4x3f, is_edges: bool, thickness: f32, spacing: f32) -> f32 {
    let gap = gap_of(rests, is_edges);
    let across = select(cross(rests[2] - rests[1], rests[3] - rests[1]), cross(rests[1] - rests[0], rests[3] - rests[2]), is_edges);
    let is_facing = abs(dot(gap.normal, across)) > FACING_COSINE * length(across) && !(is_edges && are_parallel(rests, thickness));
    return min(thickness, max(REST_SHARE * gap.distance, select(0.0, THINNEST_SHARE * spacing, is_facing)));
}

// From each vertex of the second part to each of the first.
fn spans_of(vectors: mat4x3f, is_edges: bool) -> mat4x3f {
    let first = select(vectors[0], vectors[1], is_edges);
    return mat4x3f(
        vectors[0] - vectors[2],
        vectors[0] - vectors[3],
        first - select(vectors[1], vectors[2], is_edges),
        first - select(vectors[1], vectors[3], is_edges),
    );
}

// While all are positive, a plane across `normal` lies between the parts.
fn heights_of(vectors: mat4x3f, is_edges: bool, normal: vec3f) -> vec4f {
    return normal * spans_of(vectors, is_edges);
}

// Of moves: the most by which they can change the distance.
fn longest_span(moves: mat4x3f, is_edges: bool) -> f32 {
    let spans = spans_of(moves, is_edges);
    return sqrt(largest_of(vec4f(dot(spans[0], spans[0]), dot(spans[1], spans[1]), dot(spans[2], spans[2]), dot(spans[3], spans[3]))));
}

fn least_of(values: vec4f) -> f32 {
    return min(min(values.x, values.y), min(values.z, values.w));
}

fn largest_of(values: vec4f) -> f32 {
    return -least_of(-values);
}

// Of edges: whether the shorter strays less than `width` (m) from the direction of the longer.
fn are_parallel(points: mat4x3f, width: f32) -> bool {
    let first = points[1] - points[0];
    let second = points[3] - points[2];
    let across = cross(first, second);
    return dot(across, across) < width * width * max(dot(first, first), dot(second, second));
}
