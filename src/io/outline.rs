//! All that the spooled formats need of a model, so that they can be put together without its scene.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::surface::Surface;
use crate::scene::Shape;
use crate::{ColliderModel, Model};

#[derive(Deserialize, Serialize)]
pub struct Outline {
    pub fps: f64,
    pub surfaces: Vec<Surface>,
    pub colliders: Vec<NamedShape>,
    /// Whether each frame also has the velocities and the forces on the colliders.
    #[serde(skip)]
    pub has_dynamics: bool,
}

#[derive(Deserialize, Serialize)]
pub struct NamedShape {
    pub name: String,
    #[serde(with = "StoredShape")]
    pub shape: Shape,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Shape")]
enum StoredShape {
    Sphere { radius: f64 },
    Plane,
    Capsule { radius: f64, length: f64 },
    Box { size: DVec3 },
    Mesh,
}

impl Outline {
    pub fn new(model: &Model, surfaces: &[Surface], has_dynamics: bool) -> Self {
        let names = model.colliders().iter().map(ColliderModel::name);
        let colliders = names.zip(&model.scene().colliders);
        Self {
            fps: model.scene().solver.fps,
            surfaces: surfaces.to_vec(),
            has_dynamics,
            colliders: colliders.map(|(name, own)| NamedShape { name: name.to_owned(), shape: own.shape }).collect(),
        }
    }

    /// In postcard's format. What the first release did not write comes last, so that its spools can still be recovered.
    pub fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(&(
            self,
            Vec::from_iter(self.surfaces.iter().map(|surface| &surface.parts)),
            self.has_dynamics,
        ))
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut outline, rest): (Self, _) = postcard::take_from_bytes(bytes).ok()?;
        let parts: Vec<_>;
        (parts, outline.has_dynamics) = postcard::from_bytes(rest).unwrap_or_default();
        outline.surfaces.iter_mut().zip(parts).for_each(|(surface, parts)| surface.parts = parts);
        Some(outline).filter(Self::is_sound)
    }

    pub fn vertices(&self) -> usize {
        self.surfaces.last().map_or(0, |surface| surface.vertices.end)
    }

    /// Whether the surfaces follow each other, and every index is in range.
    fn is_sound(&self) -> bool {
        let mut next = 0;
        self.surfaces.iter().all(|Surface { vertices, triangles, uvs, corner_uvs, parts, .. }| {
            let start = next;
            next += uvs.len();
            *vertices == (start..next)
                && triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < uvs.len())
                && corner_uvs.as_ref().is_none_or(|corners| corners.len() == triangles.len())
                && [0, triangles.len()].contains(&parts.of_faces.len())
                && parts.of_faces.iter().all(|&part| (part as usize) < parts.names.len())
        })
    }
}
