// Fabric: a woven pattern, soft on both sides, with light that shines through and a sheen.

// In m.
const CHECK_PERIOD = 0.07;
const HEM = 0.015;
const STITCH_PERIOD = 0.007;

struct ClothFragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // From the cloth's centre along warp and weft, in m.
    @location(2) flat: vec2f,
    @location(3) @interpolate(flat) color: vec3f,
    @location(4) @interpolate(flat) size: vec2f,
    @location(5) @interpolate(flat) pattern: u32,
    @location(6) @interpolate(flat) weave: u32,
    @location(7) @interpolate(flat) look: vec4f,
}

struct Covered {
    @location(0) color: vec4f,
    @builtin(sample_mask) samples: u32,
}

@vertex
fn cloth_vertex(vertex: ClothVertex) -> ClothFragment {
    let clip = view.clip_from_world * vec4f(vertex.position, 1.0);
    let flat = (vertex.uv - 0.5) * vertex.size;
    return ClothFragment(clip, vertex.position, vertex.normal, flat, vertex.color, vertex.size, vertex.pattern, vertex.weave, vertex.look);
}

// A `pixel` is in m.
fn patterned(fragment: ClothFragment, pixel: vec2f) -> vec3f {
    let longest = max(fragment.size.x, fragment.size.y);
    if fragment.pattern == PATTERN_CHECKS {
        let period = clamp(CHECK_PERIOD, longest / 40.0, longest / 8.0);
        let threads = bands(fragment.flat / period, pixel / period);
        return mix(UNDYED, fragment.color, 1.0 - (1.0 - 0.68 * threads.x) * (1.0 - 0.68 * threads.y) + 0.1 * threads.x * threads.y);
    }
    if fragment.pattern == PATTERN_STRIPES {
        let period = fragment.size.y / 3.5;
        return mix(fragment.color, UNDYED, bands(fragment.flat / period, pixel / period).y);
    }
    if fragment.pattern != PATTERN_PLAIN {
        return fragment.color;
    }
    // The hem is double, and stitched along its inner side.
    let hem = min(HEM, min(fragment.size.x, fragment.size.y) / 25.0);
    let inwards = (fragment.size / 2.0 - abs(fragment.flat) - hem) / max(pixel, vec2f(1e-7));
    let inside = saturate(inwards + 0.5);
    let stitches = saturate(1.0 - abs(inwards)) * bands(fragment.flat / STITCH_PERIOD, pixel / STITCH_PERIOD).yx;
    return mix(fragment.color * mix(0.75, 1.0, inside.x * inside.y), UNDYED, 0.3 * max(stitches.x, stitches.y));
}

// What a glossy surface shows in the `mirrored` direction: the sun, and a band of bright sky.
fn reflection(mirrored: vec3f, sun: vec3f) -> vec3f {
    // WGSL's `pow` goes through a logarithm, so its base must be positive.
    let to_sun = max(dot(mirrored, view.to_sun), 1e-3);
    let band = 1.0 - smoothstep(0.0, 0.45, abs(mirrored.y - 0.15));
    return sun * (1.1 * pow(to_sun, 14.0) + 0.2 * pow(to_sun, 3.0)) + SKY * (0.9 * band * band);
}

// Of a pixel's four samples. A dither makes up the rest, and the back takes others, so that layers add up.
fn samples_for(cover: f32, pixel: vec2u, is_front: bool) -> u32 {
    let dither = (f32((pixel.x * 2u + pixel.y % 2u * 3u) % 4u) + 0.5) / 4.0;
    let samples = ((1u << u32(4.0 * cover + dither)) - 1u) << u32(!is_front);
    return samples | (samples >> 4u);
}

@fragment
fn cloth_fragment(fragment: ClothFragment, @builtin(front_facing) is_front: bool) -> Covered {
    let fuzz = fragment.look.x;
    let gloss = fragment.look.y;
    let translucency = fragment.look.z;
    // Averaging over more than the pixel softens the edges, as yarn does.
    let pixel = 1.2 * fwidth(fragment.flat);
    let color = woven(fragment.weave, patterned(fragment, pixel), fragment.flat / THREAD_PERIOD, pixel / THREAD_PERIOD);
    let normal = select(-1.0, 1.0, is_front) * fragment.normal * inverseSqrt(dot(fragment.normal, fragment.normal) + 1e-12);
    let to_eye = normalize(view.eye - fragment.position);
    let facing = dot(normal, view.to_sun);
    let grazing = saturate(1.0 - abs(dot(normal, to_eye)));
    // A surface edge-on to the sun would flicker between light and shadow.
    let sun = SUN * mix(0.5, sun_visibility(fragment.position, normal), smoothstep(0.0, 0.2, abs(facing)));

    // Fibres scatter light around the terminator, and some comes through from behind.
    let direct = max(facing + 0.1, 0.0) / 1.1 + translucency * sqrt(color) * max(-facing, 0.0);
    // Folds that turn away from the eye are mostly filled by their neighbours.
    let around = ambient(normal) * (1.0 - 0.35 * grazing) + 0.4 * translucency * sqrt(color) * ambient(-normal);
    let diffuse = color * (sun * direct + around) * (1.0 - 0.45 * gloss);
    let sheen = sqrt(color) * (grazing * grazing * grazing) * fuzz * (0.7 * sun * saturate(facing + 0.3) + 0.4 * ambient(normal));
    // Silk colours what it mirrors; a finish does not.
    let tint = mix(vec3f(0.3), 0.15 + sqrt(color), gloss * gloss * gloss);
    let shine = gloss * tint * reflection(reflect(-to_eye, normal), sun * smoothstep(0.0, 0.2, facing));
    // From the side, threads close up.
    let cover = min(fragment.look.w / max(1.0 - 0.8 * grazing * grazing, 1e-3), 1.0);
    return Covered(to_screen(diffuse + sheen + shine), samples_for(cover, vec2u(fragment.clip.xy), is_front));
}
