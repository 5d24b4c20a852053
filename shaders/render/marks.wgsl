// Views other than the fabric: cloth in given colours, lines over it, and dots on its pins. Colours come in sRGB.

// Of the distance: marks are drawn this much nearer to the eye, or the cloth would hide them in patches.
const LIFT = 0.002;
// In radians.
const DOT_RADIUS = 0.003;

struct MarkFragment {
    @builtin(position) clip: vec4f,
    @location(0) color: vec3f,
    @location(1) position: vec3f,
    // A normal, or the place within a dot.
    @location(2) direction: vec3f,
}

fn as_given(srgb: vec3f) -> vec4f {
    let light = select(pow((srgb + 0.055) / 1.055, vec3f(2.4)), srgb / 12.92, srgb <= vec3f(0.04045));
    return vec4f(select(light, srgb, view.encodes_srgb != 0u), 1.0);
}

fn lifted(position: vec3f, share: f32) -> vec4f {
    return view.clip_from_world * vec4f(mix(position, view.eye, share), 1.0);
}

@vertex
fn tint_vertex(@location(0) position: vec3f, @location(1) normal: vec3f, @location(3) color: vec4f) -> MarkFragment {
    return MarkFragment(lifted(position, 0.0), color.rgb, position, normal);
}

// Shaded only enough to show the folds, so that the colours can be read against a legend.
@fragment
fn tint_fragment(fragment: MarkFragment) -> @location(0) vec4f {
    let facing = dot(fragment.direction, normalize(view.eye - fragment.position));
    return as_given(fragment.color * mix(0.6, 1.0, sqrt(min(abs(facing), 1.0))));
}

@vertex
fn line_vertex(@location(0) position: vec3f, @location(1) color: vec4f) -> MarkFragment {
    return MarkFragment(lifted(position, LIFT), color.rgb, position, vec3f(0.0));
}

@fragment
fn line_fragment(fragment: MarkFragment) -> @location(0) vec4f {
    return as_given(fragment.color);
}

// A square that faces the eye, as a strip of two triangles.
@vertex
fn dot_vertex(@builtin(vertex_index) corner: u32, @location(0) position: vec3f) -> MarkFragment {
    let place = vec2f(vec2u(corner / 2u, corner % 2u)) * 2.0 - 1.0;
    let rows = transpose(view.clip_from_world);
    let offset = place.x * normalize(rows[0].xyz) + place.y * normalize(rows[1].xyz);
    let shown = position + offset * (DOT_RADIUS * distance(position, view.eye));
    return MarkFragment(lifted(shown, 4.0 * DOT_RADIUS), vec3f(0.0), position, vec3f(place, 0.0));
}

@fragment
fn dot_fragment(fragment: MarkFragment) -> @location(0) vec4f {
    let radius = length(fragment.direction);
    if radius > 1.0 {
        discard;
    }
    return as_given(vec3f(select(0.08, 1.0, radius < 0.62)));
}
