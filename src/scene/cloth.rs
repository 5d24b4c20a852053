//! The `[[cloth]]` table.

use std::sync::Arc;

use glam::DVec3;
use serde::Deserialize;

use super::write::is_default;
use super::{Collider, Groups, Map, Material, Mesh, Part, Pin, RenderMesh, SewingPattern};

/// One piece of cloth.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[cloth]] table")]
#[non_exhaustive]
pub struct Cloth {
    /// Shown in reports and written to files. The default is `cloth0`, `cloth1` and so on.
    pub name: Option<String>,
    /// The rest shape. A cloth has this, a mesh or a sewing pattern.
    pub grid: Option<Grid>,
    /// The rest shape, in place of a grid.
    pub mesh: Option<Mesh>,
    /// Flat panels and their seams, in place of a grid.
    pub sewing_pattern: Option<SewingPattern>,
    /// The collider around whose bind pose it is laid out. Before time 0 it is pushed out of that and of the cloths that are
    /// worn under it, carried to the first pose, and left to settle.
    pub worn_by: Option<String>,
    /// Of the grid's centre or the mesh's origin, in m.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub position: DVec3,
    /// About the world's X, then Y, then Z axis, in degrees.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub rotation: DVec3,
    /// At time 0, in m/s.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    pub velocity: DVec3,
    /// Starts a grid in folds, like a drawn curtain. Its rest shape stays flat.
    pub pleats: Option<Pleats>,
    /// Cloths that have it on collide with themselves and with each other. It is on unless the scene is too large for it.
    #[serde(default = "on", skip_serializing_if = "is_on")]
    pub self_collision: bool,
    #[serde(skip)]
    pub(super) is_self_collision_stated: Stated,
    /// It meets only the cloths and the colliders that share one of these groups, from 0 to 31. The default is all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub collision_groups: Groups,
    /// What it is made of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub material: Material,
    /// Textbook springs in place of the material's stretch, shear and bending.
    pub springs: Option<Springs>,
    /// Above the air's, in Pa. The cloth must be closed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pressure: f64,
    /// The share by which the rest lengths of a mesh or a pattern are shorter than they are given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shrinkage: f64,
    /// The share of its wearer's travel that it does not feel, from 0 to 1. Without a wearer, that is what holds its first attached pin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored_motion: f64,
    /// If its wearer moves further than this in one frame, in m, both are teleported.
    pub teleport_distance: Option<f64>,
    /// Values for each vertex.
    #[serde(default, rename = "map", skip_serializing_if = "is_default")]
    pub maps: Vec<Map>,
    /// The panels or the groups that differ from the rest.
    #[serde(default, rename = "part", skip_serializing_if = "is_default")]
    pub parts: Vec<Part>,
    /// What is drawn and exported in its place.
    pub render_mesh: Option<RenderMesh>,
    #[serde(skip)]
    pub(crate) fitting: Fitting,
    /// The vertices that are held. Of two pins on one vertex, the later counts.
    #[serde(default, rename = "pin", skip_serializing_if = "is_default")]
    pub pins: Vec<Pin>,
    /// For pictures: sRGB from 0 to 1. The default differs from cloth to cloth.
    pub color: Option<[f32; 3]>,
    /// For pictures.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pattern: Pattern,
}

fn on() -> bool {
    true
}

fn is_on(value: &bool) -> bool {
    *value
}

/// Whether a key was written out. Cloths are equal either way.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stated(pub bool);

impl PartialEq for Stated {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// How far a cloth has been dressed. Cloths are equal either way.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fitting {
    /// Whether it is being sewn, and its panels are still apart.
    pub is_open: bool,
    /// Whether its stitches do not pull yet.
    pub is_slack: bool,
    pub fit: Option<Arc<Fit>>,
}

impl PartialEq for Fitting {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Each vertex of a dressed cloth, in m.
#[derive(Debug, Deserialize, PartialEq, serde::Serialize)]
pub(crate) struct Fit {
    /// Closed, and outside its wearer's bind pose. In the axes of the wearer, if it has one.
    pub bound: Vec<DVec3>,
    /// As it starts, in world coordinates.
    pub start: Vec<DVec3>,
    /// A hash of the scene for whose time 0 it was dressed. There is none if that was done for a later moment.
    pub scene_hash: Option<u64>,
}

impl Cloth {
    /// A level cotton sheet at the origin, of `particles` and `size` (m) along X and Z.
    pub fn grid(particles: [u32; 2], size: [f64; 2]) -> Self {
        Self::shaped(Some(Grid { particles, size }), None)
    }

    /// Cotton in the shape of `mesh`, at the origin.
    pub fn mesh(mesh: Mesh) -> Self {
        Self::shaped(None, Some(mesh))
    }

    /// Cotton that is cut and sewn to a `pattern`.
    pub fn sewn(pattern: SewingPattern) -> Self {
        Self { sewing_pattern: Some(pattern), ..Self::shaped(None, None) }
    }

    /// Sets the collider that wears it.
    pub fn worn_by(mut self, collider: impl Into<String>) -> Self {
        self.worn_by = Some(collider.into());
        self
    }

    /// Lets go of a collider that is being removed: it no longer wears this, and the pins that are attached to it are removed.
    pub fn detach(&mut self, collider: &Collider) {
        self.pins.retain(|pin| pin.attach.is_none() || pin.attach != collider.name);
        self.worn_by.take_if(|wearer| Some(&*wearer) == collider.name.as_ref());
    }

    /// Whether a collider wears it, or holds any of its pins.
    pub(crate) fn is_carried_by(&self, collider: &Collider) -> bool {
        collider.name.is_some()
            && (self.worn_by == collider.name || self.pins.iter().any(|pin| pin.attach == collider.name))
    }

    /// Whether it has keys for following a collider, but no collider to follow.
    pub(crate) fn lacks_carrier(&self) -> bool {
        let is_carried = self.worn_by.is_some() || self.pins.iter().any(|pin| pin.attach.is_some());
        !is_carried && (self.ignored_motion > 0.0 || self.teleport_distance.is_some())
    }

    pub(crate) fn has_seams(&self) -> bool {
        self.sewing_pattern.is_some() || self.mesh.as_ref().is_some_and(|mesh| mesh.sew)
    }

    /// Whether anything is done to it before time 0.
    pub(crate) fn is_garment(&self) -> bool {
        self.has_seams() || self.worn_by.is_some()
    }

    fn shaped(grid: Option<Grid>, mesh: Option<Mesh>) -> Self {
        Self {
            name: None,
            grid,
            mesh,
            sewing_pattern: None,
            worn_by: None,
            pressure: 0.0,
            shrinkage: 0.0,
            ignored_motion: 0.0,
            teleport_distance: None,
            maps: Vec::new(),
            parts: Vec::new(),
            render_mesh: None,
            fitting: Fitting::default(),
            position: DVec3::ZERO,
            rotation: DVec3::ZERO,
            velocity: DVec3::ZERO,
            pleats: None,
            self_collision: on(),
            is_self_collision_stated: Stated(false),
            collision_groups: Groups::default(),
            material: Material::default(),
            springs: None,
            pins: Vec::new(),
            color: None,
            pattern: Pattern::default(),
        }
    }

    /// Sets the position, in m.
    pub fn at(mut self, position: impl Into<DVec3>) -> Self {
        self.position = position.into();
        self
    }

    /// Sets the rotation, in degrees.
    pub fn rotated(mut self, degrees: impl Into<DVec3>) -> Self {
        self.rotation = degrees.into();
        self
    }

    /// Sets the material, from a [`Fabric`](super::Fabric) or a [`Material`].
    pub fn made_of(mut self, material: impl Into<Material>) -> Self {
        self.material = material.into();
        self
    }

    /// Sets the name.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Insists on self-collision: a scene that is too large for it is then refused.
    pub fn self_colliding(mut self) -> Self {
        (self.self_collision, self.is_self_collision_stated) = (true, Stated(true));
        self
    }

    /// Turns self-collision off, for speed.
    pub fn without_self_collision(mut self) -> Self {
        self.self_collision = false;
        self
    }

    /// Whether self-collision is on only because nothing says otherwise.
    pub fn collides_by_default(&self) -> bool {
        self.self_collision && !self.is_self_collision_stated.0
    }

    /// Adds a pin.
    pub fn pinned(mut self, pin: Pin) -> Self {
        self.pins.push(pin);
        self
    }
}

/// A rectangle in the cloth's XZ plane. Vertex `j * particles[0] + i` has `i` along X, the warp.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a table such as { particles = [64, 64], size = [1.0, 1.0] }")]
#[non_exhaustive]
pub struct Grid {
    /// Along X and Z, at least 2 each.
    pub particles: [u32; 2],
    /// Along X and Z, in m.
    pub size: [f64; 2],
}

/// Even folds that run along a grid's weft and gather its warp, without stretching it.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { count = 8, width = 1.2 }")]
#[non_exhaustive]
pub struct Pleats {
    /// Whole waves. Each needs four cells at least.
    pub count: u32,
    /// Along X once it is gathered, in m: from a fifth of the grid's size to all of it.
    pub width: f64,
}

impl Pleats {
    /// `count` waves that gather a grid to `width` (m).
    pub fn new(count: u32, width: f64) -> Self {
        Self { count, width }
    }
}

/// Hooke springs between particles of equal mass, in N/m each.
///
/// Unlike a [`Material`], they give another cloth at another resolution.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a table such as { structural = 100, shear = 10, bend = 2 }")]
#[non_exhaustive]
pub struct Springs {
    /// To the next particle in the row and in the column.
    pub structural: f64,
    /// Across each cell's diagonals.
    pub shear: f64,
    /// To the next particle but one.
    pub bend: f64,
}

impl Springs {
    /// The three stiffnesses, in N/m.
    pub fn new(structural: f64, shear: f64, bend: f64) -> Self {
        Self { structural, shear, bend }
    }
}

/// What is woven into a cloth, in its colour and off-white.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Pattern {
    /// Gingham checks.
    #[default]
    Checks,
    /// Broad stripes along the warp.
    Stripes,
    /// One colour with a hem.
    Plain,
}

super::named!(Pattern, "pattern", { Checks = "checks", Stripes = "stripes", Plain = "plain" });
