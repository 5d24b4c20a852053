// A warm sun, a cool sky, their shadows, and the way to the screen.

@group(1) @binding(0) var sun_depth: texture_depth_2d;
@group(1) @binding(1) var sky_depth: texture_depth_2d;
@group(1) @binding(2) var comparison: sampler_comparison;

const SUN = vec3f(1.25, 1.17, 1.04);
const SKY = vec3f(0.46, 0.50, 0.57);
const BOUNCE = vec3f(0.22, 0.21, 0.20);

// The share of a disc of `spread` (in texture coordinates) that sees the light.
fn visibility(depth: texture_depth_2d, light_space: vec4f, spread: f32) -> f32 {
    let uv = light_space.xy * vec2f(0.5, -0.5) + 0.5;
    var lit = 0.0;
    lit += tap_pair(depth, uv, vec2f(0.30, 0.22) * spread, light_space.z);
    lit += tap_pair(depth, uv, vec2f(-0.36, 0.50) * spread, light_space.z);
    lit += tap_pair(depth, uv, vec2f(0.86, -0.14) * spread, light_space.z);
    lit += tap_pair(depth, uv, vec2f(0.34, 0.88) * spread, light_space.z);
    let outside = smoothstep(0.9, 1.0, max(max(abs(light_space.x), abs(light_space.y)), light_space.z));
    return mix(lit / 8.0, 1.0, outside);
}

fn tap_pair(depth: texture_depth_2d, uv: vec2f, offset: vec2f, reference: f32) -> f32 {
    return textureSampleCompareLevel(depth, comparison, uv + offset, reference)
        + textureSampleCompareLevel(depth, comparison, uv - offset, reference);
}

// The point is lifted towards the light's side of its surface by more than the disc is wide, so
// that no surface shadows itself.
fn sun_visibility(position: vec3f, normal: vec3f) -> f32 {
    const SPREAD = 0.0018;
    let lift = normal * sign(dot(normal, view.to_sun)) * (2.0 * view.radius * SPREAD * 1.3);
    return visibility(sun_depth, view.sun_from_world * vec4f(position + lift, 1.0), SPREAD);
}

fn sky_visibility(position: vec3f, normal: vec3f) -> f32 {
    const SPREAD = 0.016;
    let lift = (normal + vec3f(0.0, 1.0 - abs(normal.y), 0.0)) * (2.0 * view.radius * SPREAD * 0.5);
    return visibility(sky_depth, view.sky_from_world * vec4f(position + lift, 1.0), SPREAD);
}

fn ambient(normal: vec3f) -> vec3f {
    return mix(BOUNCE, SKY, 0.5 + 0.5 * normal.y);
}

fn to_screen(light: vec3f) -> vec4f {
    // Rolls highlights off and leaves the darker half of the range nearly alone.
    let color = light * inverseSqrt(1.0 + 0.8 * light * light);
    if view.encodes_srgb == 0u {
        return vec4f(color, 1.0);
    }
    return vec4f(select(1.055 * pow(max(color, vec3f(0.0031308)), vec3f(1.0 / 2.4)) - 0.055, 12.92 * color, color < vec3f(0.0031308)), 1.0);
}
