//! The edges and corners of a collider that would reach between the particles of a cloth.
//!
//! A ridge is a segment or a point, with the collider's radius around it. It is stored as a flat facet.

use std::sync::Arc;

use glam::{BVec3, Vec3};

use super::creases::Scale;
use super::{ClothModel, Solid, Tree};
use crate::physics::passage::DEPTH_SHARE;
use crate::scene::{Collider, Scene, Shape};

/// A collider is smooth if a flat cell cuts into it by less than the cloth rests off it, or by less
/// than this share of the cell's diagonal. Round shapes get more, since they would lose the fused
/// kernel, and pictures hide that much of them.
const ROUND_SAG_SHARE: f64 = 0.04;
const MESH_SAG_SHARE: f64 = 0.01;

#[derive(Clone, Debug)]
pub struct Ridges {
    pub tree: Arc<Tree>,
    /// Around each, in m.
    pub radius: f64,
    /// How far the collider reaches behind each, in m. Only a box has an inside there.
    pub depth: f64,
}

impl Ridges {
    /// How far `cloth` may be behind one and still be brought back, in m.
    pub fn depth_for(&self, cloth: &ClothModel) -> f64 {
        self.depth.min(DEPTH_SHARE * cloth.coarseness())
    }
}

impl ClothModel {
    fn scale(&self, sag_share: f64) -> Scale {
        Scale { chord: self.coarseness(), sag: self.margin.max(sag_share * self.coarseness()) }
    }

    /// The least radius of a collider that is smooth to it, in m.
    pub(crate) fn smooth_radius(&self) -> f64 {
        let Scale { chord, sag } = self.scale(ROUND_SAG_SHARE);
        chord * chord / (8.0 * sag) - self.margin
    }
}

/// For each collider. A mesh has those of the coarsest cloth and of the one that feels the least sag.
pub(super) fn find(scene: &Scene, solids: &[Option<Arc<Solid>>], cloths: &[ClothModel]) -> Vec<Option<Ridges>> {
    let smooth_radius = cloths.iter().map(ClothModel::smooth_radius).fold(0.0, f64::max);
    let scales = || cloths.iter().map(|cloth| cloth.scale(MESH_SAG_SHARE));
    let extremes =
        scales().max_by(|a, b| a.chord.total_cmp(&b.chord)).zip(scales().min_by(|a, b| a.sag.total_cmp(&b.sag)));
    let ridges = |(collider, solid): (&Collider, &Option<Arc<Solid>>)| {
        let (core, radius) = collider.shape.core_and_radius();
        let tree = match collider.shape {
            _ if collider.smooth || collider.mass.is_some() || radius >= smooth_radius => None,
            Shape::Plane => None,
            Shape::Mesh => solid.as_ref().filter(|solid| solid.skin.is_none())?.ridges(extremes?.into()),
            _ => tree_of(&box_edges(core.as_vec3())),
        };
        Some(Ridges { tree: tree?, radius, depth: core.min_element() })
    };
    scene.colliders.iter().zip(solids).map(ridges).collect()
}

/// The core of a capsule or a sphere is a box without width.
fn box_edges(half_extents: Vec3) -> Vec<[Vec3; 2]> {
    let corner = |bits: u32| {
        Vec3::select(BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), half_extents, Vec3::ZERO - half_extents)
    };
    let edges = (0..8).flat_map(|bits| [1, 2, 4].map(|axis| [bits, bits | axis]));
    edges.map(|ends| ends.map(corner)).collect()
}

/// Of `segments` and their ends, each once.
pub(super) fn tree_of(segments: &[[Vec3; 2]]) -> Option<Arc<Tree>> {
    let mut facets: Vec<_> = segments.iter().flat_map(|&[a, b]| [[a, b, b], [a; 3], [b; 3]]).collect();
    facets.sort_unstable_by_key(|&[a, b, _]| [a, b].map(|end| end.to_array().map(f32::to_bits)));
    facets.dedup();
    (!facets.is_empty()).then(|| Arc::new(Tree::new(facets)))
}
