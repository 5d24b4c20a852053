//! The ways to look at cloth, and their colours.

use glam::Vec3;

use crate::scene::{Collider, Scene, Shape};

/// What a picture shows of the cloth.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum View {
    /// The cloth's colour and pattern.
    #[default]
    Fabric,
    /// The largest stretch or compression along warp or weft at each vertex.
    Strain,
    /// Each vertex's speed, with a line that shows its travel over the next 0.05 s.
    Velocity,
    /// The vertices that touch a collider, and those that touch cloth.
    Contacts,
    /// The edges of the cloth's triangles.
    Wireframe,
    /// The springs along warp and weft.
    Structural,
    /// The springs across the cells.
    Shear,
    /// The springs that skip a particle, or cross an edge of a mesh, drawn as arcs.
    Bend,
}

crate::scene::named!(View, "view", {
    Fabric = "fabric", Strain = "strain", Velocity = "velocity", Contacts = "contacts", Wireframe = "wireframe",
    Structural = "structural", Shear = "shear", Bend = "bend",
});

/// All in sRGB. Those of the scale get lighter, so that it reads in grey too.
pub(super) const PALE: [u8; 3] = [226, 224, 218];
pub(super) const SCALE: [[u8; 3]; 4] = [[46, 32, 104], [38, 112, 148], [74, 186, 110], [250, 226, 48]];
pub(super) const ON_COLLIDER: [u8; 3] = [236, 122, 20];
pub(super) const ON_CLOTH: [u8; 3] = [30, 104, 216];
pub(super) const INK: [u8; 3] = [24, 24, 30];
/// The lowest values of the scale, in which each colour is ten times the last: a share, and m/s.
pub(super) const LEAST_STRAIN: f32 = 1e-4;
pub(super) const LEAST_SPEED: f32 = 0.01;

impl View {
    /// Returns the label and the sRGB value of each colour in this view.
    ///
    /// Strain and speed are interpolated between these colours on a logarithmic scale.
    pub fn legend(self) -> &'static [(&'static str, [u8; 3])] {
        match self {
            Self::Fabric | Self::Wireframe => &[],
            Self::Strain => &[("0.01%", SCALE[0]), ("0.1%", SCALE[1]), ("1%", SCALE[2]), ("10%", SCALE[3])],
            Self::Velocity => {
                &[("0.01 m/s", SCALE[0]), ("0.1 m/s", SCALE[1]), ("1 m/s", SCALE[2]), ("10 m/s", SCALE[3])]
            }
            Self::Contacts => &[("free", PALE), ("on a collider", ON_COLLIDER), ("on cloth", ON_CLOTH)],
            Self::Structural => &[("along the warp", [20, 70, 190]), ("along the weft", [0, 150, 170])],
            Self::Shear => &[("across a cell", [20, 130, 50])],
            Self::Bend => &[("over a particle or an edge", [150, 40, 170])],
        }
    }
}

/// The colour of a `value` on the scale that starts at `least`.
pub(super) fn on_scale(value: f32, least: f32) -> [u8; 3] {
    let place = (value / least).max(1.0).log10().min(SCALE.len() as f32 - 1.001);
    let [low, high] = [0, 1].map(|step| Vec3::from(SCALE[place as usize + step].map(f32::from)));
    low.lerp(high, place.fract()).to_array().map(|channel| channel.round() as u8)
}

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
