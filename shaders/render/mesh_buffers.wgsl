// Writes the vertices that are drawn: world position, normal, texture coordinates and tangent.

struct Sheet {
    particles: vec2i,
    first_vertex: u32,
    // Of a mesh, in `fans`.
    first_word: u32,
}

// A binding may hold less than the vertex buffer, which is then written in parts.
struct Part {
    first_vertex: u32,
    // The share of the way back to the earlier state.
    lag: f32,
}

@group(0) @binding(0) var<uniform> part: Part;
@group(0) @binding(1) var<storage> heads: array<vec4f>;
@group(0) @binding(2) var<storage> placements: array<Placement>;
@group(0) @binding(3) var<storage> sheets: array<Sheet>;
@group(0) @binding(4) var<storage, read_write> vertices: array<array<vec4f, 2>>;
// See `encode_fans` in src/backends/gpu/triangles.rs.
@group(0) @binding(5) var<storage> fans: array<u32>;
@group(0) @binding(6) var<storage, read_write> tangents: array<vec4f>;
@group(0) @binding(7) var<storage> earlier_heads: array<vec4f>;
@group(0) @binding(8) var<storage> earlier_placements: array<Placement>;
@group(0) @binding(9) var<storage> render_points: array<RenderPoint>;

// A vertex of a render mesh: see `Point` in src/model/render_surface.rs.
struct RenderPoint {
    corners: vec3u,
    weights: vec3f,
    offset: vec3f,
    normal: vec3f,
    along_u: vec3f,
    along_v: vec3f,
    uv: vec2f,
}

struct Point {
    position: vec3f,
    // Of any length.
    normal: vec3f,
    uv: vec2f,
    // Of any length: the directions in which U and V grow.
    along_u: vec3f,
    along_v: vec3f,
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn main(invocation: Invocation) {
    let item = item_of(invocation);
    if item >= arrayLength(&vertices) {
        return;
    }
    let vertex = part.first_vertex + item;
    let index = sheet_of(vertex);
    let sheet = sheets[index];
    var point: Point;
    if is_mesh(sheet.particles) {
        point = mesh_point(sheet, vertex - sheet.first_vertex);
    } else {
        point = grid_point(sheet, i32(vertex - sheet.first_vertex));
    }
    let origin = placements[index].origin + (earlier_placements[index].origin - placements[index].origin) * part.lag;
    point.position += origin;
    store(item, point);
}

// Runs after `main`, on all the vertices at once.
@compute @workgroup_size(LINEAR_WORKGROUP)
fn follow(invocation: Invocation) {
    let item = item_of(invocation);
    if item >= arrayLength(&render_points) {
        return;
    }
    let own = render_points[item];
    let first = vertices[own.corners.x][0].xyz;
    let sides = mat3x3f(vec3f(0.0), vertices[own.corners.y][0].xyz - first, vertices[own.corners.z][0].xyz - first);
    let flat = sides * own.weights;
    var normal = vec3f(0.0);
    var rise = vec3f(0.0);
    for (var corner = 0u; corner < 3u; corner++) {
        let of_corner = vec3f(vertices[own.corners[corner]][0].w, vertices[own.corners[corner]][1].xy);
        normal += of_corner * own.weights[corner];
        rise += of_corner * (dot(sides[corner] - flat, of_corner) * own.weights[corner]);
    }
    let axes = frame(sides[1], normal);
    let position = first + (flat + rise * BULGE_SHARE + axes * own.offset);
    let vertex = arrayLength(&vertices) - arrayLength(&render_points) + item;
    store(vertex, Point(position, axes * own.normal, own.uv, axes * own.along_u, axes * own.along_v));
}

// Axes at right angles whose Z is along `across`, and whose X is as near to an `edge` as that allows.
fn frame(edge: vec3f, across: vec3f) -> mat3x3f {
    let normal = select(vec3f(0.0, 1.0, 0.0), normalize(across), dot(across, across) > TINY);
    let along = edge - normal * dot(edge, normal);
    let any_across = cross(normal, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(normal.x) > 0.5));
    let tangent = normalize(select(any_across, along, dot(along, along) > TINY));
    return mat3x3f(tangent, cross(normal, tangent), normal);
}

fn store(item: u32, point: Point) {
    let axes = frame(point.along_u, point.normal);
    vertices[item] = array(vec4f(point.position, axes[2].x), vec4f(axes[2].yz, point.uv));
    tangents[item] = vec4f(axes[0], select(1.0, -1.0, dot(axes[1], point.along_v) < 0.0));
}

// From the cloth's origin.
fn position_of(vertex: u32) -> vec3f {
    return select(heads[vertex].xyz, mix(heads[vertex].xyz, earlier_heads[vertex].xyz, part.lag), part.lag > 0.0);
}

fn grid_point(sheet: Sheet, local: i32) -> Point {
    let place = vec2i(local % sheet.particles.x, local / sheet.particles.x);
    let warp = position_at(sheet, place + vec2i(1, 0)) - position_at(sheet, place - vec2i(1, 0));
    let weft = position_at(sheet, place + vec2i(0, 1)) - position_at(sheet, place - vec2i(0, 1));
    return Point(position_at(sheet, place), cross(weft, warp), vec2f(place) / vec2f(sheet.particles - 1), warp, weft);
}

fn mesh_point(sheet: Sheet, local: u32) -> Point {
    let word = sheet.first_word + 7u * local;
    let position = position_of(sheet.first_vertex + fans[word]);
    var normal = vec3f(0.0);
    for (var face = 0u; face < fans[word + 2u]; face++) {
        let others = fans[word + 1u] + 2u * face;
        normal += cross(position_of(sheet.first_vertex + fans[others]) - position, position_of(sheet.first_vertex + fans[others + 1u]) - position);
    }
    let corners = sheet.first_word + 7u * vec2u(fans[word + 5u], fans[word + 6u]);
    let edges = mat2x3f(position_of(sheet.first_vertex + fans[corners.x]) - position, position_of(sheet.first_vertex + fans[corners.y]) - position);
    let first = uv_at(corners.x) - uv_at(word);
    let second = uv_at(corners.y) - uv_at(word);
    let area = first.x * second.y - first.y * second.x;
    let scale = select(0.0, 1.0 / area, abs(area) > TINY);
    return Point(position, normal, uv_at(word), edges * vec2f(second.y, -first.y) * scale, edges * vec2f(-second.x, first.x) * scale);
}

fn uv_at(word: u32) -> vec2f {
    return bitcast<vec2f>(vec2u(fans[word + 3u], fans[word + 4u]));
}

fn position_at(sheet: Sheet, place: vec2i) -> vec3f {
    return position_of(vertex_at(sheet.first_vertex, sheet.particles, place));
}

fn sheet_of(vertex: u32) -> u32 {
    var low = 0u;
    var high = arrayLength(&sheets);
    while high - low > 1u {
        let middle = (low + high) / 2u;
        if sheets[middle].first_vertex <= vertex {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}
