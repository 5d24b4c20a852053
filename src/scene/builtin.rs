//! The scenes that are embedded in the library.

use std::path::Path;

use glam::DVec3;

use super::{Cloth, Collider, Mesh, Scene, SewingPattern, Unit};
use crate::{Error, Result};

/// A scene that needs no file: pass its name to [`Scene::open`](super::Scene::open).
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    name: &'static str,
    toml: &'static str,
}

macro_rules! embed {
    ($($name:literal),+) => {
        &[$(BuiltIn { name: $name, toml: include_str!(concat!("../../scenes/", $name, ".toml")) }),+]
    };
}

impl BuiltIn {
    /// All of them, the default first.
    pub const ALL: &[Self] = embed![
        "drape",
        "spheres",
        "flag",
        "curtain",
        "tablecloth",
        "fabrics",
        "round-table",
        "pile",
        "layers",
        "sweep",
        "hammock",
        "cape",
        "twist",
        "tumble",
        "dress",
        "sewing",
        "pillow",
        "towel",
        "gripper"
    ];

    /// The one called `name`.
    pub fn find(name: &str) -> crate::Result<Self> {
        super::by_name("built-in scene", name, Self::ALL, Self::name)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// What it shows, in one line.
    pub fn summary(self) -> &'static str {
        let first_line = self.toml.lines().next().unwrap_or_default();
        first_line.trim_start_matches("# ")
    }

    /// Its scene file.
    pub fn toml(self) -> &'static str {
        self.toml
    }
}

impl Scene {
    /// Whether it was opened from the text of one, whatever was overridden then.
    pub(crate) fn is_built_in(&self) -> bool {
        BuiltIn::ALL.iter().any(|scene| scene.toml == &*self.source.text)
    }
}

/// In m. Files do not say their unit, so the largest is taken in which the mesh is no wider.
const LARGEST_LIKELY_SIZE: f64 = 4.0;
/// Of its size.
const HEIGHT_SHARE: f64 = 0.25;
/// In m. Coarse enough to be sewn while one watches.
const PATTERN_SPACING: f64 = 0.02;
/// In m, as in the built-in `sewing`.
const PATTERN_THICKNESS: f64 = 0.002;

/// Its text, for the mesh's own folder.
pub(super) fn preview(path: &Path) -> Result<String> {
    let read =
        crate::formats::read(path, None).map_err(|problem| Error::invalid(path.display().to_string(), problem))?;
    let corners = || read.triangles.as_flattened().iter().map(|&vertex| read.positions[vertex as usize]);
    let (low, high) = (corners().fold(DVec3::INFINITY, DVec3::min), corners().fold(DVec3::NEG_INFINITY, DVec3::max));
    let size = (high - low).max_element();
    let mut mesh = Mesh::file(path.file_name().unwrap_or_default());
    let is_likely = |unit: &Unit| size * unit.metres() <= LARGEST_LIKELY_SIZE;
    mesh.unit = [Unit::Metre, Unit::Centimetre].into_iter().find(is_likely).unwrap_or(Unit::Millimetre);
    let position = (DVec3::Y * HEIGHT_SHARE * size - low.midpoint(high).with_y(low.y)) * mesh.unit.metres();
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let cloth = Cloth::mesh(mesh).named(name).at((position * 1e4).round() / 1e4);
    let mut scene =
        Scene { cloths: vec![cloth], colliders: vec![Collider::plane().named("floor")], ..Scene::default() };
    scene.world.drag = 1.0;
    scene.to_toml()
}

/// The text of a scene that sews a pattern, for the pattern's own folder. Nobody wears it, since its panels are laid out for one body.
pub(super) fn fitting(path: &Path) -> Result<String> {
    let pattern = SewingPattern::file(path.file_name().unwrap_or_default(), PATTERN_SPACING);
    let mut garment = Cloth::sewn(pattern).named(path.file_stem().unwrap_or_default().to_string_lossy());
    garment.material.thickness = PATTERN_THICKNESS;
    Scene { cloths: vec![garment], colliders: vec![Collider::plane().named("floor")], ..Scene::default() }.to_toml()
}
