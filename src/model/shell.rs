//! A collider as the contact pipeline sees it: points, segments and triangles with a radius around them.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{BVec3, Vec3, Vec4};

use super::creases::Scale;
use super::{ClothModel, Solid};
use crate::geometry::{Tree, edges_of};
use crate::scene::{Collider, Scene, Shape};

/// A collider is smooth if a flat cell cuts into it by less than the cloth rests off it, or by less
/// than this share of the cell's diagonal. Round shapes get more, since their closed form is far cheaper,
/// and pictures hide that much of them.
const ROUND_SAG_SHARE: f64 = 0.04;
const MESH_SAG_SHARE: f64 = 0.01;
/// A garment is pressed on its wearer, and has only this share of its margin to spare.
const WORN_MARGIN_SHARE: f64 = 0.4;
/// The closed form of a box that has faces stops cloth only at this share of its margin, so that the faces bear it.
const BACKSTOP_SHARE: f64 = 0.25;
/// Cloth is behind an edge or a corner if it lies within this cosine of straight inwards. Elsewhere it
/// has passed beside it. A box's sides are at 0.71 and 0.58 from its edges and corners.
const BOX_CONE: f64 = 0.69;
const SKIN_CONE: f64 = 0.5;
/// The share of a skin's size within which its other side is looked for.
const MAX_THICKNESS_SHARE: f32 = 0.02;

/// In m, in the collider's own axes.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    pub vertices: Vec<Vec3>,
    /// For each vertex of a closed part, its outward normal and how deep cloth may be behind it and still
    /// be brought back. It is zero where both sides are met alike.
    pub normals: Vec<Vec4>,
    /// What meets the cloth's faces, its edges and its vertices.
    pub corners: Vec<u32>,
    pub edges: Vec<[u32; 2]>,
    pub faces: Vec<[u32; 3]>,
    pub radius: f64,
    /// A cosine: see [`BOX_CONE`].
    pub cone: f64,
}

impl ClothModel {
    fn scale(&self, sag_share: f64) -> Scale {
        let room = self.margin * if self.wearer.is_some() { WORN_MARGIN_SHARE } else { 1.0 };
        Scale { chord: self.coarseness(), sag: room.max(sag_share * self.coarseness()), margin: self.margin }
    }

    /// The least radius of a collider that is smooth to it, in m.
    pub(super) fn smooth_radius(&self) -> f64 {
        let Scale { chord, sag, .. } = self.scale(ROUND_SAG_SHARE);
        chord * chord / (8.0 * sag) - self.margin
    }
}

/// For each collider. A mesh has the creases of the coarsest cloth and of the one that feels the least sag.
pub(super) fn find(scene: &Scene, solids: &[Option<Arc<Solid>>], cloths: &[ClothModel]) -> Vec<Option<Arc<Shell>>> {
    let smooth_radius = cloths.iter().map(ClothModel::smooth_radius).fold(0.0, f64::max);
    let scales = || cloths.iter().map(|cloth| cloth.scale(MESH_SAG_SHARE));
    let extremes =
        scales().max_by(|a, b| a.chord.total_cmp(&b.chord)).zip(scales().min_by(|a, b| a.sag.total_cmp(&b.sag)));
    let can_pinch = scene.colliders.len() > 1;
    let shell = |(collider, solid): (&Collider, &Option<Arc<Solid>>)| {
        let (scales, (core, radius)) = (extremes?.into(), collider.shape.core_and_radius());
        let is_smooth = collider.shape == Shape::Plane || collider.smooth || radius >= smooth_radius;
        let shell = match solid {
            Some(solid) => solid.shell(scales),
            None if is_smooth && collider.mass.is_none() => return None,
            None if radius == 0.0 => Arc::new(Shell::cuboid(core.as_vec3())),
            None => Arc::new(Shell::round(core.as_vec3(), radius, collider.mass.is_some() || can_pinch)),
        };
        let faces_alone = || Arc::new(Shell { corners: Vec::new(), edges: Vec::new(), ..Shell::clone(&shell) });
        Some(if collider.smooth { faces_alone() } else { shell })
    };
    scene.colliders.iter().zip(solids).map(shell).collect()
}

impl Shell {
    /// A sphere or a capsule. Its face has no area. Without one it leaves particles to its closed form, which has no pressure.
    fn round(core: Vec3, radius: f64, has_face: bool) -> Self {
        let last = u32::from(core != Vec3::ZERO);
        Self {
            vertices: vec![-core, core],
            normals: vec![Vec4::ZERO; 2],
            corners: (0..=last).collect(),
            edges: (0..last).map(|_| [0, 1]).collect(),
            faces: has_face.then_some([0, last, last]).into_iter().collect(),
            radius,
            cone: 0.0,
        }
    }

    fn cuboid(half_extents: Vec3) -> Self {
        let sign =
            |bits: u32| Vec3::select(BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), Vec3::ONE, -Vec3::ONE);
        let edges = (0..8).flat_map(|bits| [1, 2, 4].map(|axis| [bits, bits | axis]));
        let sides = [[1, 2, 4], [2, 4, 1], [4, 1, 2]].into_iter().flat_map(|[axis, u, v]| [[0, u, v], [axis, u, v]]);
        Self {
            vertices: (0..8).map(|bits| sign(bits) * half_extents).collect(),
            normals: (0..8).map(|bits| sign(bits).normalize().extend(half_extents.min_element())).collect(),
            corners: (0..8).collect(),
            edges: edges.filter(|[start, end]| start != end).collect(),
            faces: sides.flat_map(|[at, u, v]| [[at, at | u, at | u | v], [at, at | u | v, at | v]]).collect(),
            radius: 0.0,
            cone: BOX_CONE,
        }
    }

    /// A rigid mesh, met from both sides. Its `creases` need not end at its vertices, and may be points.
    pub(super) fn rigid(positions: &[Vec3], faces: &[[u32; 3]], creases: &[[Vec3; 2]]) -> Self {
        let (mut vertices, mut known) = (positions.to_vec(), BTreeMap::new());
        let mut vertex = |end: Vec3| {
            *known.entry(end.to_array().map(f32::to_bits)).or_insert_with(|| {
                vertices.push(end);
                vertices.len() as u32 - 1
            })
        };
        let mut edges: Vec<_> = creases.iter().map(|ends| ends.map(&mut vertex)).filter(|[a, b]| a != b).collect();
        edges.sort_unstable();
        edges.dedup();
        let (normals, corners) = (vec![Vec4::ZERO; vertices.len()], known.into_values().collect());
        Self { vertices, normals, corners, edges, faces: faces.to_vec(), ..Self::default() }
    }

    /// A skin in its bind pose, whose `tree` holds the same faces. Any edge may be sharp in some pose.
    /// The faces that are closed wind outwards.
    pub(super) fn skin(vertices: Vec<Vec3>, faces: &[([u32; 3], bool)], tree: &Tree) -> Self {
        let normals =
            vertex_normals(&vertices, faces.iter().filter(|(_, is_closed)| *is_closed).map(|&(face, _)| face));
        let reach = MAX_THICKNESS_SHARE * tree.size() as f32;
        let normal = |(&vertex, normal): (&Vec3, Vec3)| {
            if normal == Vec3::ZERO {
                Vec4::ZERO
            } else {
                normal.extend(thickness(tree, vertex, -normal * reach) / 2.0)
            }
        };
        let faces: Vec<_> = faces.iter().map(|&(face, _)| face).collect();
        Self {
            normals: vertices.iter().zip(normals).map(normal).collect(),
            corners: (0..vertices.len() as u32).collect(),
            edges: edges_of(&faces),
            vertices,
            faces,
            radius: 0.0,
            cone: SKIN_CONE,
        }
    }

    /// The share of a cloth's margin at which the collider's closed form stops it.
    pub(super) fn margin_share(&self) -> f64 {
        if self.faces.is_empty() { 1.0 } else { BACKSTOP_SHARE }
    }
}

/// Each face counts by its angle there. A vertex without one has zero.
pub(super) fn vertex_normals(vertices: &[Vec3], faces: impl Iterator<Item = [u32; 3]>) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; vertices.len()];
    for face in faces {
        for first in 0..3 {
            let [a, b, c] = [0, 1, 2].map(|ahead| vertices[face[(first + ahead) % 3] as usize]);
            let normal = (b - a).cross(c - a).try_normalize();
            sums[face[first] as usize] += normal.map_or(Vec3::ZERO, |normal| normal * (b - a).angle_between(c - a));
        }
    }
    sums.into_iter().map(Vec3::normalize_or_zero).collect()
}

/// How far a `ray` (m) from a vertex gets before it leaves the mesh again, in m.
fn thickness(tree: &Tree, start: Vec3, ray: Vec3) -> f32 {
    let exit = |facet: usize| {
        let [a, b, c] = tree.facets[facet].map(|corner| corner - start);
        let face = (b - a).cross(c - a);
        let is_through = [a.cross(b), b.cross(c), c.cross(a)].iter().all(|side| side.dot(ray) >= 0.0);
        Some(a.dot(face) / ray.dot(face)).filter(|&share| is_through && share > 1e-3)
    };
    let shares = tree.overlapping(start.min(start + ray), start.max(start + ray)).filter_map(exit);
    shares.fold(1.0, f32::min) * ray.length()
}
