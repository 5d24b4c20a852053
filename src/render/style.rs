//! Colours that the host chooses.

use crate::scene::{Collider, Scene, Shape};

/// In sRGB.
pub const BACKGROUND: [f32; 3] = [0.80, 0.81, 0.83];

/// In sRGB, for cloths without a colour of their own.
const DYES: [[f32; 3]; 6] = [
    [0.72, 0.14, 0.14],
    [0.16, 0.33, 0.62],
    [0.82, 0.58, 0.14],
    [0.22, 0.48, 0.30],
    [0.52, 0.26, 0.52],
    [0.13, 0.52, 0.55],
];

/// In linear RGB.
pub fn cloth_color(scene: &Scene, index: usize) -> [f32; 3] {
    to_linear(scene.cloths[index].color.unwrap_or(DYES[index % DYES.len()]))
}

/// In sRGB, for colliders without a colour of their own.
const SOLID: [f32; 3] = [0.584, 0.593, 0.61];
const BODY: [f32; 3] = [0.88, 0.68, 0.25];
const GROUND: [f32; 3] = [0.665, 0.654, 0.634];

/// In linear RGB.
pub fn collider_color(collider: &Collider) -> [f32; 3] {
    to_linear(collider.color.unwrap_or(match collider.shape {
        Shape::Plane => GROUND,
        _ if collider.mass.is_some() => BODY,
        _ => SOLID,
    }))
}

pub fn to_linear(srgb: [f32; 3]) -> [f32; 3] {
    srgb.map(|value| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) })
}
