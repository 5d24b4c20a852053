//! The `mesh` table of a cloth or a collider.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{Vec2, Vec3};
use serde::Deserialize;

use super::write::is_default;
use crate::formats::Influence;

/// A triangle mesh: a cloth's rest shape, or a collider. It keeps its origin and its vertex order.
///
/// A file is read once, when a model is first built from this or from a clone of it.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "MeshTable", into = "MeshTable")]
#[non_exhaustive]
pub struct Mesh {
    /// Of its coordinates.
    pub unit: Unit,
    /// The axis that points up in its coordinates.
    pub up: Up,
    /// A factor on top of the unit.
    pub scale: f64,
    /// For a collider: the name of the animation that moves its joints and morph targets, or its number from 0.
    pub animation: Option<String>,
    /// Whether the animation starts over at its end, as it does by default.
    pub looping: bool,
    /// For a collider: whether it has joints without an animation, for a program to move.
    pub skinned: bool,
    /// For a collider: a PC2 file with the position of each vertex in each frame, in place of an animation.
    /// Clear `looping` to play it once, as a scene file does by default.
    pub point_cache: Option<PathBuf>,
    /// For a cloth: whether its loose edges are seams, which close before time 0.
    pub sew: bool,
    /// For a cloth: whether vertices in the same place are joined, as they are by default.
    pub weld: bool,
    /// For a cloth: whether its UVs are its rest shape.
    pub rest_from_uvs: bool,
    /// The length of one unit of those, in m. The default keeps the mesh's area.
    pub uv_scale: Option<f64>,
    pub(crate) source: MeshSource,
    pub(crate) cache: Cache,
}

/// Keeps what a model builds from a [`Mesh`] for all its clones, so that a change of the scene reads no file again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache(Arc<OnceLock<Box<dyn Any + Send + Sync>>>);

impl Cache {
    /// Every call must ask for the same type.
    pub fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        self.0.get_or_init(|| Box::new(T::default())).downcast_ref().expect("a cache holds one type")
    }
}

/// Meshes are equal when they describe the same thing, read or not.
impl PartialEq for Cache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum MeshSource {
    File { path: PathBuf, object: Option<String> },
    Bytes { name: PathBuf, bytes: Arc<[u8]>, object: Option<String> },
    Disc(Disc),
    Dress { fineness: f64 },
    Figure,
    Given { positions: Arc<[Vec3]>, triangles: Arc<[[u32; 3]]>, uvs: Arc<[Vec2]>, influences: Arc<[Influence]> },
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5, cells = 32 }")]
pub(crate) struct Disc {
    /// In m.
    pub radius: f64,
    /// Along its radius.
    pub cells: u32,
}

impl Mesh {
    fn of(source: MeshSource) -> Self {
        Self {
            unit: Unit::default(),
            up: Up::default(),
            scale: 1.0,
            animation: None,
            looping: true,
            skinned: false,
            point_cache: None,
            sew: false,
            weld: true,
            rest_from_uvs: false,
            uv_scale: None,
            source,
            cache: Default::default(),
        }
    }

    /// All of an OBJ, PLY, STL, glTF, GLB or VRM file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::of(MeshSource::File { path: path.into(), object: None })
    }

    /// The part of such a file that is called `object`.
    pub fn file_object(path: impl Into<PathBuf>, object: impl Into<String>) -> Self {
        Self::of(MeshSource::File { path: path.into(), object: Some(object.into()) })
    }

    /// The `bytes` of such a file, whose `name` gives only the format. A glTF file must hold its own buffers.
    pub fn from_bytes(name: impl Into<PathBuf>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::of(MeshSource::Bytes { name: name.into(), bytes: bytes.into(), object: None })
    }

    /// A level disc of so many `cells` along its `radius` (m).
    pub fn disc(radius: f64, cells: u32) -> Self {
        Self::of(MeshSource::Disc(Disc { radius, cells }))
    }

    /// `uvs` has one entry for each position, or none. The warp runs along U, or else along X.
    pub fn new(positions: &[Vec3], triangles: &[[u32; 3]], uvs: &[Vec2]) -> Self {
        Self::of(MeshSource::Given {
            positions: positions.into(),
            triangles: triangles.into(),
            uvs: uvs.into(),
            influences: [].into(),
        })
    }

    /// A collider's skin in its bind pose. Each position has four joints and their weights, as in glTF.
    /// The joints are named `0`, `1` and so on, and [`set_joints`](crate::Simulation::set_joints) moves them.
    pub fn skin(positions: &[Vec3], triangles: &[[u32; 3]], influences: &[([u16; 4], [f32; 4])]) -> Self {
        let influences = influences.iter().map(|&(joints, weights)| Influence { joints, weights }).collect();
        let source =
            MeshSource::Given { positions: positions.into(), triangles: triangles.into(), uvs: [].into(), influences };
        Self { skinned: true, ..Self::of(source) }
    }

    /// A collider whose vertices [`set_vertices`](crate::Simulation::set_vertices) moves.
    pub fn deformable(positions: &[Vec3], triangles: &[[u32; 3]]) -> Self {
        Self::skin(positions, triangles, &vec![([0; 4], [1.0, 0.0, 0.0, 0.0]); positions.len()])
    }

    /// A mannequin, 1.7 m tall, that stands on the origin and faces +Z. Its animations are `Run` and `Walk`.
    pub fn figure() -> Self {
        Self::of(MeshSource::Figure)
    }

    /// A dress that fits the [`figure`](Self::figure) at the start of `Walk`.
    pub fn dress() -> Self {
        Self::of(MeshSource::Dress { fineness: 1.0 })
    }

    /// Sets the animation.
    pub fn playing(mut self, animation: impl Into<String>) -> Self {
        self.animation = Some(animation.into());
        self
    }

    pub(crate) fn has_joints(&self) -> bool {
        self.skinned || self.animation.is_some()
    }

    /// Whether it deforms by itself.
    pub(crate) fn is_animated(&self) -> bool {
        self.animation.is_some() || self.point_cache.is_some()
    }
}

/// A unit of length.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Unit {
    /// Metres.
    #[default]
    Metre,
    /// Centimetres.
    Centimetre,
    /// Millimetres.
    Millimetre,
    /// Inches.
    Inch,
}

super::named!(Unit, "unit", { Metre = "m", Centimetre = "cm", Millimetre = "mm", Inch = "in" });

impl Unit {
    pub(crate) fn metres(self) -> f64 {
        match self {
            Self::Metre => 1.0,
            Self::Centimetre => 0.01,
            Self::Millimetre => 0.001,
            Self::Inch => 0.0254,
        }
    }
}

/// The axis that points up in a mesh.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Up {
    /// As in scenes.
    #[default]
    Y,
    /// (x, y, z) becomes (x, z, −y).
    Z,
}

super::named!(Up, "axis", { Y = "y", Z = "z" });

#[derive(Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { file = \"shirt.obj\" }")]
struct MeshTable {
    /// An OBJ, PLY, STL, glTF, GLB or VRM file, relative to the scene file.
    file: Option<PathBuf>,
    /// One part of the file. The default is all.
    object: Option<String>,
    /// The file's contents in Base64. Its name then gives only the format.
    data: Option<String>,
    /// In place of a file: the mesh itself.
    inline: Option<Inline>,
    /// In place of a file: a level disc.
    disc: Option<Disc>,
    /// Of its coordinates.
    #[serde(default, skip_serializing_if = "is_default")]
    unit: Unit,
    /// The axis that points up in its coordinates.
    #[serde(default, skip_serializing_if = "is_default")]
    up: Up,
    /// A factor on top of the unit.
    scale: Option<f64>,
    /// In place of a file: a mannequin with the animations Run and Walk.
    #[serde(default, skip_serializing_if = "is_default")]
    figure: bool,
    /// In place of a file: a dress that fits the mannequin at the start of Walk.
    #[serde(default, skip_serializing_if = "is_default")]
    dress: bool,
    /// Of the dress: the factor on its rows and its columns, from 0.5 to 16. At 1 it has about 4,400 vertices.
    fineness: Option<f64>,
    /// For a collider: the animation that moves its joints and morph targets.
    animation: Option<String>,
    /// Whether the animation starts over at its end, as it does by default.
    r#loop: Option<bool>,
    /// For a collider: a PC2 file with a sample for each frame, in the mesh's coordinates. It loops only if told to.
    cache: Option<PathBuf>,
    /// For a cloth: take its loose edges as seams.
    #[serde(default, skip_serializing_if = "is_default")]
    sew: bool,
    /// For a cloth: whether vertices in the same place are joined, as they are by default.
    weld: Option<bool>,
    /// For a cloth: take its rest shape from its UVs.
    #[serde(default, skip_serializing_if = "is_default")]
    rest_from_uvs: bool,
    /// The length of one unit of those, in m. The default keeps the mesh's area.
    uv_scale: Option<f64>,
    /// For a collider: keep its joints without an animation, for a program to move.
    #[serde(default, skip_serializing_if = "is_default")]
    skinned: bool,
}

#[derive(Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table with `positions` and `triangles`")]
struct Inline {
    #[cfg_attr(test, schemars(with = "Vec<[f32; 3]>"))]
    positions: Arc<[Vec3]>,
    /// Each has three indices into the positions, from 0.
    triangles: Arc<[[u32; 3]]>,
    /// One for each position, or none.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[cfg_attr(test, schemars(with = "Vec<[f32; 2]>"))]
    uvs: Arc<[Vec2]>,
    /// For a skin: four joints and their weights for each position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    influences: Vec<([u16; 4], [f32; 4])>,
}

impl TryFrom<MeshTable> for Mesh {
    type Error = &'static str;

    fn try_from(table: MeshTable) -> Result<Self, Self::Error> {
        if table.fineness.is_some_and(|fineness| !table.dress || !(0.5..=16.0).contains(&fineness)) {
            return Err("`fineness` goes with `dress = true`, and is from 0.5 to 16");
        }
        let kinds = [table.file.is_some(), table.inline.is_some(), table.disc.is_some(), table.figure, table.dress];
        if kinds.into_iter().filter(|&is_given| is_given).count() != 1
            || (!kinds[0] && (table.object.is_some() || table.data.is_some()))
        {
            return Err(
                "give a mesh either a `file`, with an `object` if need be, or a `disc`, `inline`, `figure = true` or `dress = true`",
            );
        }
        let source = match (table.file, table.data, table.inline, table.disc) {
            (Some(name), Some(data), ..) => {
                let bytes = BASE64_STANDARD.decode(data).map_err(|_| "its `data` is not Base64")?;
                MeshSource::Bytes { name, bytes: bytes.into(), object: table.object }
            }
            (Some(path), ..) => MeshSource::File { path, object: table.object },
            (_, _, Some(Inline { positions, triangles, uvs, influences }), _) => {
                let influences =
                    influences.into_iter().map(|(joints, weights)| Influence { joints, weights }).collect();
                MeshSource::Given { positions, triangles, uvs, influences }
            }
            (.., Some(disc)) => MeshSource::Disc(disc),
            _ if table.figure => MeshSource::Figure,
            _ => MeshSource::Dress { fineness: table.fineness.unwrap_or(1.0) },
        };
        Ok(Self {
            unit: table.unit,
            up: table.up,
            scale: table.scale.unwrap_or(1.0),
            animation: table.animation,
            looping: table.r#loop.unwrap_or(table.cache.is_none()),
            point_cache: table.cache,
            sew: table.sew,
            weld: table.weld.unwrap_or(true),
            rest_from_uvs: table.rest_from_uvs,
            uv_scale: table.uv_scale,
            skinned: table.skinned,
            ..Self::of(source)
        })
    }
}

impl From<Mesh> for MeshTable {
    fn from(mesh: Mesh) -> Self {
        let Mesh {
            unit,
            up,
            scale,
            animation,
            looping,
            skinned,
            point_cache: cache,
            sew,
            weld,
            rest_from_uvs,
            uv_scale,
            source,
            cache: _,
        } = mesh;
        let (figure, mut dress, mut fineness) = (source == MeshSource::Figure, false, None);
        let (mut file, mut object, mut data, mut inline, mut disc) = (None, None, None, None, None);
        match source {
            MeshSource::File { path, object: own } => (file, object) = (Some(path), own),
            MeshSource::Bytes { name, bytes, object: own } => {
                (file, object, data) = (Some(name), own, Some(BASE64_STANDARD.encode(bytes)))
            }
            MeshSource::Given { positions, triangles, uvs, influences } => {
                let influences = influences.iter().map(|own| (own.joints, own.weights)).collect();
                inline = Some(Inline { positions, triangles, uvs, influences });
            }
            MeshSource::Disc(own) => disc = Some(own),
            MeshSource::Dress { fineness: own } => (dress, fineness) = (true, (own != 1.0).then_some(own)),
            MeshSource::Figure => {}
        }
        let (scale, r#loop) = ((scale != 1.0).then_some(scale), (looping != cache.is_none()).then_some(looping));
        let weld = (!weld).then_some(false);
        Self {
            file,
            object,
            data,
            inline,
            disc,
            unit,
            up,
            scale,
            figure,
            dress,
            fineness,
            animation,
            r#loop,
            skinned,
            cache,
            sew,
            weld,
            rest_from_uvs,
            uv_scale,
        }
    }
}
