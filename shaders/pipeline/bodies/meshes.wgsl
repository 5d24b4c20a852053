// Finds the contact points of a rigid body and a mesh collider. src/pipeline/bodies/meshes.rs is its twin.

// Where one's parts start. Their indices count from there. src/model/winged_mesh.rs explains the rest.
struct MeshEntry {
    first_node: u32,
    nodes: u32,
    first_triangle: u32,
    first_vertex: u32,
    stride: f32,
    // The most triangles that a box meets one by one, or zero for any number. See src/backends/gpu/meshes.rs.
    budget: u32,
}

struct MeshNode {
    low: vec3f,
    skip: u32,
    high: vec3f,
    facet: u32,
    plane: vec4f,
}

struct MeshTriangle {
    corners: vec3u,
    is_one_sided: u32,
    wings: vec3u,
}

// At the start of the frame and at its end.
struct MeshVertex {
    position: vec3f,
    last_position: vec3f,
}

@group(0) @binding(4) var<storage> meshes: array<MeshEntry>;
@group(0) @binding(5) var<storage> mesh_nodes: array<MeshNode>;
@group(0) @binding(6) var<storage> mesh_triangles: array<MeshTriangle>;
@group(0) @binding(7) var<storage> mesh_vertices: array<MeshVertex>;

// The last entry is blank.
fn mesh_count() -> u32 {
    return arrayLength(&meshes) - 1u;
}

fn first_positions(vertices: vec3u) -> mat3x3f {
    return mat3x3f(mesh_vertices[vertices.x].position, mesh_vertices[vertices.y].position, mesh_vertices[vertices.z].position);
}

// Through the whole frame, in the mesh's axes.
fn strides_of(vertices: vec3u) -> mat3x3f {
    let last = mat3x3f(mesh_vertices[vertices.x].last_position, mesh_vertices[vertices.y].last_position, mesh_vertices[vertices.z].last_position);
    return last - first_positions(vertices);
}

// Now, from the body's `origin` in the mesh's axes. Subtracting that first keeps small triangles flat on a large mesh.
fn places_of(vertices: vec3u, origin: vec3f) -> mat3x3f {
    let first = first_positions(vertices);
    let offsets = mat3x3f(between_origins(origin, first[0]), between_origins(origin, first[1]), between_origins(origin, first[2]));
    return offsets + strides_of(vertices) * (substep.elapsed / substep.frame_seconds);
}

// Offers those of a mesh with that `placement` to the manifolds.
fn meet_mesh(mesh: MeshEntry, placement: Convex, whole: Query) {
    let body = whole.body;
    let reach = whole.reach + 2.0 * mesh.stride * substep.seconds / substep.frame_seconds;
    let origin = -placement.centre * placement.axes;
    let shape = Convex(origin + body.centre * placement.axes, transpose(placement.axes) * body.axes, body.half_extents, body.radius);
    let local = Query(shape, whole.travel * placement.axes, reach, whole.fall);
    let most = cluster_size(mesh, local);
    for (var cursor = 0u; cursor < mesh.nodes; cursor = mesh_nodes[mesh.first_node + cursor].skip) {
        cursor = next_cluster(mesh, cursor, most, local);
        if cursor == mesh.nodes {
            break;
        }
        var own = mesh_triangles[mesh.first_triangle + nearest_facet(mesh, cursor, shape)];
        // The neighbour that a ball is left to may have been passed over.
        own.wings = select(own.wings, own.corners.zxy, most > 1u && body.radius > 0.0);
        let corners = own.corners + mesh.first_vertex;
        let facet = new_facet(placement.axes * places_of(corners, origin), placement.axes * places_of(own.wings + mesh.first_vertex, origin));
        let flows = placement.axes * strides_of(corners) * (1.0 / substep.frame_seconds);
        meet_facet(facet, Query(body, whole.travel - flows * vec3f(substep.seconds / 3.0), reach, whole.fall), own.is_one_sided != 0u);
        for (var index = 0u; index < point_count; index++) {
            var point = points[index];
            point.flow = flow_at(facet, flows, point.position);
            offer(body, point);
        }
        point_count = 0u;
    }
}

// From node `start` on, the first subtree of at `most` so many nodes that can matter to a `query` in the mesh's axes.
fn next_cluster(mesh: MeshEntry, start: u32, most: u32, query: Query) -> u32 {
    var cursor = start;
    while cursor < mesh.nodes {
        let node = mesh_nodes[mesh.first_node + cursor];
        let is_near = can_matter(query, node.low, node.high, node.plane);
        if is_near && node.skip - cursor <= most {
            break;
        }
        cursor = select(node.skip, cursor + 1u, is_near);
    }
    return cursor;
}

// In nodes: one, unless more triangles than the budget are near. A ball or a capsule takes a third of a box's turns.
fn cluster_size(mesh: MeshEntry, query: Query) -> u32 {
    let budget = mesh.budget * select(1u, 3u, query.body.radius > 0.0);
    var most = 1u;
    var count = 0u;
    for (var cursor = 0u; budget > 0u && mesh.nodes > 2u * budget && cursor < mesh.nodes; count++) {
        if count > budget {
            most = 4u * most + 3u;
            count = 0u;
            cursor = 0u;
        }
        cursor = next_cluster(mesh, cursor, most, query);
        if cursor < mesh.nodes {
            cursor = mesh_nodes[mesh.first_node + cursor].skip;
        }
    }
    return most;
}

// The one that stands for a cluster, by way of the boxes that are nearer to the `body`.
fn nearest_facet(mesh: MeshEntry, cluster: u32, body: Convex) -> u32 {
    var cursor = cluster;
    while mesh_nodes[mesh.first_node + cursor].skip > cursor + 1u {
        let first = &mesh_nodes[mesh.first_node + cursor + 1u];
        let second = &mesh_nodes[mesh.first_node + first.skip];
        cursor = select(cursor + 1u, first.skip, distance_from(body, second.low, second.high) < distance_from(body, first.low, first.high));
    }
    return mesh_nodes[mesh.first_node + cursor].facet;
}
