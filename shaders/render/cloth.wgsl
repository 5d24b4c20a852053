// Fabric: a woven pattern, soft on both sides, with light that shines through and a sheen.

const UNDYED = vec3f(0.80, 0.77, 0.70);
// In m.
const CHECK_PERIOD = 0.07;
const THREAD_PERIOD = 0.004;
const HEM = 0.02;

struct ClothFragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // From the cloth's centre along warp and weft, in m.
    @location(2) flat: vec2f,
    @location(3) @interpolate(flat) color: vec3f,
    @location(4) @interpolate(flat) size: vec2f,
    @location(5) @interpolate(flat) pattern: u32,
}

@vertex
fn cloth_vertex(vertex: ClothVertex) -> ClothFragment {
    let clip = view.clip_from_world * vec4f(vertex.position, 1.0);
    let flat = (vertex.uv - 0.5) * vertex.size;
    return ClothFragment(clip, vertex.position, vertex.normal, flat, vertex.color, vertex.size, vertex.pattern);
}

// A square wave of period 1, averaged over a pixel that is `width` wide.
fn bands(phase: vec2f, width: vec2f) -> vec2f {
    let span = max(width, vec2f(1e-3));
    let before = abs(fract(phase - span / 2.0 + 0.25) - 0.5);
    let after = abs(fract(phase + span / 2.0 + 0.25) - 0.5);
    return 0.5 + 0.5 * (before - after) / span;
}

fn albedo(fragment: ClothFragment) -> vec3f {
    // Averaging over more than the pixel softens the edges, as yarn does.
    let pixel = 1.2 * fwidth(fragment.flat);
    var dyed: f32;
    if fragment.pattern == PATTERN_CHECKS {
        let period = clamp(CHECK_PERIOD, max(fragment.size.x, fragment.size.y) / 40.0, max(fragment.size.x, fragment.size.y) / 8.0);
        let threads = bands(fragment.flat / period, pixel / period);
        dyed = 1.0 - (1.0 - 0.68 * threads.x) * (1.0 - 0.68 * threads.y) + 0.1 * threads.x * threads.y;
    } else if fragment.pattern == PATTERN_STRIPES {
        let period = fragment.size.y / 3.5;
        dyed = 1.0 - bands(fragment.flat / period, pixel / period).y;
    } else {
        let hem = min(HEM, min(fragment.size.x, fragment.size.y) / 25.0);
        let inside = saturate((fragment.size / 2.0 - abs(fragment.flat) - hem) / max(pixel, vec2f(1e-7)) + 0.5);
        dyed = mix(0.55, 1.0, inside.x * inside.y);
    }
    let yarn = 2.0 * bands(fragment.flat / THREAD_PERIOD, pixel / THREAD_PERIOD) - 1.0;
    let fade = saturate(1.5 - 3.0 * max(pixel.x, pixel.y) / THREAD_PERIOD);
    return mix(UNDYED, fragment.color, dyed) * (1.0 + 0.14 * fade * yarn.x * yarn.y);
}

@fragment
fn cloth_fragment(fragment: ClothFragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let color = albedo(fragment);
    let normal = select(-1.0, 1.0, is_front) * fragment.normal * inverseSqrt(dot(fragment.normal, fragment.normal) + 1e-12);
    let to_eye = normalize(view.eye - fragment.position);
    let facing = dot(normal, view.to_sun);
    let grazing = 1.0 - abs(dot(normal, to_eye));
    // A surface edge-on to the sun would flicker between light and shadow.
    let sun = SUN * mix(0.5, sun_visibility(fragment.position, normal), smoothstep(0.0, 0.2, abs(facing)));

    // Fibres scatter light around the terminator, and some comes through from behind.
    let direct = max(facing + 0.1, 0.0) / 1.1 + 0.3 * sqrt(color) * max(-facing, 0.0);
    // Folds that turn away from the eye are mostly filled by their neighbours.
    let diffuse = color * (sun * direct + ambient(normal) * (1.0 - 0.35 * grazing));
    let sheen = sqrt(color) * pow(grazing, 3.0) * (0.35 * sun * saturate(facing + 0.3) + 0.2 * ambient(normal));
    return to_screen(diffuse + sheen);
}
