// Colliders: matte solids, and planes that fade into the background.

// In radii of the view.
const GROUND_REACH = 7.0;

struct SolidFragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) color: vec3f,
}

@vertex
fn solid_vertex(solid: SolidVertex) -> SolidFragment {
    let position = solid_position(solid);
    return SolidFragment(view.clip_from_world * vec4f(position, 1.0), position, rotate(solid.orientation, solid.direction), solid.color);
}

// A square under the focus, as a strip of two triangles.
@vertex
fn ground_vertex(
    @builtin(vertex_index) corner: u32,
    @location(2) centre: vec3f,
    @location(4) orientation: vec4f,
    @location(7) color: vec3f,
) -> SolidFragment {
    let normal = rotate(orientation, vec3f(0.0, 1.0, 0.0));
    let across = vec3f(f32(corner / 2u), 0.5, f32(corner % 2u)) * 2.0 - 1.0;
    // A hair below its true place, or cloth that lies on it would flicker.
    let foot = view.focus - normal * (dot(view.focus - centre, normal) + 2e-4 * view.radius);
    let position = foot + rotate(orientation, across) * (GROUND_REACH * view.radius);
    return SolidFragment(view.clip_from_world * vec4f(position, 1.0), position, normal, color);
}

fn matte(color: vec3f, position: vec3f, normal: vec3f) -> vec3f {
    let sun = SUN * max(dot(normal, view.to_sun), 0.0) * sun_visibility(position, normal);
    return color * (sun + ambient(normal) * mix(0.55, 1.0, sky_visibility(position, normal)));
}

@fragment
fn solid_fragment(fragment: SolidFragment) -> @location(0) vec4f {
    return to_screen(matte(fragment.color, fragment.position, normalize(fragment.normal)));
}

@fragment
fn ground_fragment(fragment: SolidFragment) -> @location(0) vec4f {
    let lit = to_screen(matte(fragment.color, fragment.position, fragment.normal));
    let haze = smoothstep(1.0, GROUND_REACH, distance(fragment.position, view.focus) / view.radius);
    return mix(lit, select(BACKGROUND_LINEAR, BACKGROUND_SRGB, view.encodes_srgb != 0u), haze);
}
