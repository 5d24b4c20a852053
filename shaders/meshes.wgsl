// Finds the triangles around a vertex of a mesh. src/gpu/triangles.rs lays out their tables.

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
