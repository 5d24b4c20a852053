//! All that the contact pipeline meets, as one set of nodes, edges and faces.
//!
//! The nodes of the cloths come first. Then each rigid body has two, which hold its velocity and its angular
//! velocity, and two more stand still. Last come those of the shells.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::pins::Anchor;
use super::{ClothModel, Model, Shell};
use crate::Result;
use crate::geometry::bvh::cluster;
use crate::geometry::edges_of;
use crate::limits::MAX_CONTACT_PARTICLES;
use crate::math::MAX_LANES;
use crate::physics::collider::SLOP_SHARE;
use crate::scene::{Groups, Scene};

/// Even cloth of no thickness keeps this share of its spacing off itself and off meshes, and this many grains.
pub const THINNEST_SHARE: f64 = 0.01;
const THINNEST_GRAINS: f64 = 100.0;
/// How hard a collider may press, by [`Surface::firmness`]. Limbs pass into each other, so a skin yields.
/// A rigid body has to be borne whatever it weighs.
const SKIN_FIRMNESS: f64 = 0.0;
const BODY_FIRMNESS: f64 = 1e9;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    Cloth,
    Shell,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Vertex,
    Edge,
    Face,
}

/// One cloth or one shell. Lengths are in m.
#[derive(Clone, Default)]
pub struct Surface {
    /// Among the cloths or among the colliders.
    pub index: usize,
    /// Both ends are multiples of the widest vector.
    pub nodes: Range<usize>,
    pub groups: Groups,
    pub friction: f64,
    /// How much harder it presses once it has squeezed cloth flat, in that cloth's `strength`.
    pub firmness: f64,
    /// Of a cloth: how far it rests off a round shell, and half as far as off anything else.
    pub margin: f64,
    pub thickness: f64,
    pub spacing: f64,
    pub grain: f64,
    pub strength: f64,
    /// Of a typical vertex, in kg.
    pub mass: f64,
    /// Of a shell.
    pub radius: f64,
    pub restitution: f64,
    pub cone: f64,
    pub body: Option<usize>,
}

#[derive(Default)]
pub struct Topology {
    pub surfaces: Vec<Surface>,
    /// How many of them are cloths.
    pub cloths: usize,
    /// For each cloth of the model.
    pub first_nodes: Vec<Option<usize>>,
    pub body_nodes: Range<usize>,
    /// For each node: its surface, and its place at rest in m.
    pub owners: Vec<u32>,
    pub rest: Vec<Vec3>,
    /// For each node of the cloths: its vertex, and its inverse mass in 1/kg, which is zero unless it is free.
    pub vertices: Vec<u32>,
    pub inverse_masses: Vec<f64>,
    /// Ascending: the nodes that are tied to a rigid body, each with its surface.
    pub ties: Vec<[u32; 2]>,
    /// The node of each of the model's tethers.
    pub tethered: Vec<u32>,
    /// While cloth is being sewn: each node that a stitch pulls to another, with that one.
    pub stitches: Vec<[u32; 2]>,
    /// And for each node of the cloths, the one that it will be welded to.
    sewn_to: Vec<u32>,
    /// By side and kind, with the last node repeated. Every aligned run of a power of two is compact.
    pub features: [[Vec<[u32; 3]>; 3]; 2],
    /// How many of the cloths' first features of each kind collide with cloth.
    pub colliding: [usize; 3],
}

/// Marks the cloths that have contacts.
pub(super) fn enlist(
    scene: &Scene,
    shells: &[Option<Arc<Shell>>],
    anchors: &[Anchor],
    cloths: &mut [ClothModel],
) -> Result<()> {
    let tethered: BTreeSet<_> = anchors.iter().filter_map(Anchor::tethered_cloth).collect();
    let radius = |shell: &Arc<Shell>| if shell.faces.is_empty() { shell.radius } else { f64::NEG_INFINITY };
    let (sharpest, mut count) = (shells.iter().flatten().map(radius).fold(f64::INFINITY, f64::min), 0);
    for (index, cloth) in cloths.iter_mut().enumerate() {
        let is_open = cloth.mesh.as_ref().is_some_and(|mesh| !mesh.sewn_to.is_empty());
        cloth.has_contacts =
            cloth.self_collision || is_open || tethered.contains(&index) || sharpest < cloth.smooth_radius();
        count += if cloth.has_contacts { cloth.vertices().len() } else { 0 };
        if count > MAX_CONTACT_PARTICLES as usize {
            let problem = format!(
                "{count} particles meet meshes, rigid bodies or sharp colliders; use at most {MAX_CONTACT_PARTICLES}"
            );
            return Err(scene.invalid(&format!("cloth.{index}"), problem));
        }
    }
    Ok(())
}

pub fn plain_slots(cloth: &ClothModel) -> (Vec<u32>, usize) {
    ((0..cloth.vertices().len() as u32).collect(), cloth.vertices().len())
}

impl Topology {
    /// `slots` gives the place of each vertex of a cloth in a backend's layout, and the room that those take.
    pub fn new(model: &Model, slots: impl Fn(&ClothModel) -> (Vec<u32>, usize)) -> Self {
        let (mut all, mut cloths) = (Self::default(), Vec::new());
        for (index, cloth) in model.cloths().iter().enumerate() {
            all.first_nodes.push(cloth.has_contacts.then_some(all.owners.len()));
            if cloth.has_contacts {
                cloths.push((cloth, all.add_cloth(model, index, slots(cloth))));
            }
        }
        all.cloths = all.surfaces.len();
        all.body_nodes = all.add_nodes(2 * model.collider_set().bodies.len() + 2);
        for (index, shell) in model.shells().iter().enumerate() {
            shell.iter().for_each(|shell| all.add_shell(model, index, shell));
        }
        for &(vertex, body) in &model.attachments().ties {
            let (cloth, nodes) = &cloths[model.cloth_index(vertex)];
            let surface = all.surfaces.iter().position(|surface| surface.body == Some(body));
            all.ties.extend(surface.map(|surface| [nodes[cloth.local(vertex)], surface as u32]));
        }
        all.ties.sort_unstable();
        for (cloth, nodes) in &cloths {
            let tethers = &model.attachments().tethers;
            let [first, end] = [cloth.vertices().start, cloth.vertices().end]
                .map(|vertex| tethers.partition_point(|own| own.vertex < vertex));
            all.tethered.extend(tethers[first..end].iter().map(|tether| nodes[cloth.local(tether.vertex)]));
            let stitches = cloth.mesh.iter().flat_map(|mesh| mesh.open_stitches());
            all.stitches.extend(stitches.map(|ends| ends.map(|vertex| nodes[vertex as usize])));
        }
        all.sewn_to = (0..all.vertices.len() as u32).filter(|_| !all.stitches.is_empty()).collect();
        all.stitches.iter().for_each(|&[node, target]| all.sewn_to[node as usize] = target);
        cloths.sort_by_key(|(cloth, _)| !cloth.self_collision);
        cloths.iter().for_each(|(cloth, nodes)| all.add_cloth_features(cloth, nodes));
        all
    }

    pub fn features(&self, side: Side, kind: Kind) -> &[[u32; 3]] {
        &self.features[side as usize][kind as usize]
    }

    #[inline(always)]
    pub fn surface(&self, node: u32) -> &Surface {
        &self.surfaces[self.owners[node as usize] as usize]
    }

    /// Whether two features of cloth will share a vertex once their seam is closed. They never collide, so that it can close.
    pub fn are_sewn_together(&self, first: &[u32], second: &[u32]) -> bool {
        let target = |&node: &u32| self.sewn_to[node as usize];
        !self.stitches.is_empty()
            && first.iter().map(target).any(|own| second.iter().map(target).any(|other| other == own))
    }

    pub fn share_a_group(&self, first_node: u32, second_node: u32) -> bool {
        self.surface(first_node).groups.meets(self.surface(second_node).groups)
    }

    /// The first of the two nodes that hold the velocities of a body, or else none.
    pub fn body_node(&self, body: Option<usize>) -> usize {
        body.map_or(self.body_nodes.end - 2, |body| self.body_nodes.start + 2 * body)
    }

    /// What a node is called in any layout: its vertex, or else its place among the shells' with the bits inverted.
    #[cfg(test)]
    pub fn name(&self, node: u32) -> u32 {
        self.vertices.get(node as usize).copied().unwrap_or_else(|| !(node - self.body_nodes.end as u32))
    }

    /// With each vertex of a cloth in its own place.
    pub fn plain(model: &Model) -> Self {
        Self::new(model, plain_slots)
    }

    pub fn memory_bytes(&self) -> usize {
        let features: usize = self.features.iter().flatten().map(|features| size_of_val(&features[..])).sum();
        features + 16 * self.owners.len() + 12 * self.vertices.len()
    }

    fn add_nodes(&mut self, count: usize) -> Range<usize> {
        let nodes = self.owners.len()..self.owners.len() + count.next_multiple_of(MAX_LANES);
        self.owners.resize(nodes.end, self.surfaces.len() as u32);
        self.rest.resize(nodes.end, Vec3::ZERO);
        nodes
    }

    /// Returns the node of each vertex.
    fn add_cloth(&mut self, model: &Model, index: usize, (mut slots, room): (Vec<u32>, usize)) -> Vec<u32> {
        let (cloth, material) = (&model.cloths()[index], &model.scene().cloths[index].material);
        let (nodes, spacing) = (self.add_nodes(room), cloth.spacing());
        self.vertices.resize(nodes.end, cloth.vertices().start);
        self.inverse_masses.resize(nodes.end, 0.0);
        let rest = cloth.rest_positions();
        for ((vertex, node), rest) in cloth.vertices().zip(&mut slots).zip(rest) {
            *node += nodes.start as u32;
            let (node, mass) = (*node as usize, cloth.vertex_mass(vertex));
            (self.vertices[node], self.rest[node]) = (vertex, rest.as_vec3());
            if mass > 0.0 && cloth.pins().binary_search(&vertex).is_err() {
                self.inverse_masses[node] = 1.0 / mass;
            }
        }
        self.surfaces.push(Surface {
            index,
            nodes,
            groups: cloth.groups,
            friction: material.friction,
            firmness: 1.0,
            margin: cloth.margin.max(cloth.grain()),
            thickness: cloth.kept_thickness(),
            spacing,
            grain: cloth.grain(),
            strength: cloth.strength(),
            mass: cloth.density * spacing * spacing,
            ..Surface::default()
        });
        slots
    }

    fn add_shell(&mut self, model: &Model, index: usize, shell: &Shell) {
        let (collider, nodes) = (&model.scene().colliders[index], self.add_nodes(shell.vertices.len()));
        let (first, body) = (nodes.start as u32, model.collider_set().body_of(index));
        self.rest[nodes.start..][..shell.vertices.len()].copy_from_slice(&shell.vertices);
        self.add(Side::Shell, Kind::Vertex, shell.corners.iter().map(|&corner| [first + corner; 3]));
        self.add(Side::Shell, Kind::Edge, shell.edges.iter().map(|&[a, b]| [first + a, first + b, first + b]));
        self.add(Side::Shell, Kind::Face, shell.faces.iter().map(|face| face.map(|corner| first + corner)));
        let of_fixture = if model.skin(index).is_some() { SKIN_FIRMNESS } else { 1.0 };
        self.surfaces.push(Surface {
            index,
            nodes,
            groups: collider.collision_groups,
            friction: collider.friction,
            firmness: if body.is_some() { BODY_FIRMNESS } else { of_fixture },
            radius: shell.radius,
            // Cloth does not bounce off a body.
            restitution: if body.is_some() { 0.0 } else { collider.restitution },
            cone: shell.cone,
            grain: SLOP_SHARE
                * shell.vertices.iter().map(|vertex| f64::from(vertex.abs().max_element())).fold(0.0, f64::max),
            body,
            ..Surface::default()
        });
    }

    /// Only the kinds that anything meets.
    fn add_cloth_features(&mut self, cloth: &ClothModel, nodes: &[u32]) {
        let node = |vertex: u32| nodes[cloth.local(cloth.stand_in(vertex))];
        let [has_corners, has_edges, has_faces] =
            self.features[Side::Shell as usize].each_ref().map(|features| cloth.self_collision || !features.is_empty());
        let faces: Vec<_> = cloth.triangles().map(|face| face.map(node)).collect();
        if has_faces {
            let stepped = cloth.vertices().filter(|&vertex| cloth.vertex_mass(vertex) > 0.0);
            self.add(Side::Cloth, Kind::Vertex, stepped.map(|vertex| [node(vertex); 3]));
        }
        if has_edges {
            self.add(Side::Cloth, Kind::Edge, edges_of(&faces).into_iter().map(|[a, b]| [a, b, b]));
        }
        if has_corners {
            self.add(Side::Cloth, Kind::Face, faces.into_iter());
        }
        if cloth.self_collision {
            self.colliding = self.features[Side::Cloth as usize].each_ref().map(Vec::len);
        }
    }

    fn add(&mut self, side: Side, kind: Kind, features: impl Iterator<Item = [u32; 3]>) {
        let list = &mut self.features[side as usize][kind as usize];
        let centre = |nodes: &[u32; 3]| nodes[..=kind as usize].iter().map(|&node| self.rest[node as usize]).sum();
        let sorted = cluster(features.map(|nodes| (centre(&nodes), nodes)).collect(), list.len());
        list.extend(sorted);
    }
}

impl ClothModel {
    /// How far a typical vertex is from the edges across its triangles, in m.
    pub(crate) fn spacing(&self) -> f64 {
        2.0 * self.area() / self.triangle_count() as f64 / self.coarseness()
    }

    /// The pull (N) that would double the length of a strip one spacing wide.
    pub(crate) fn strength(&self) -> f64 {
        (self.stencil.structural[0] + self.stencil.structural[1]) / 2.0 * self.spacing()
    }

    /// Parts that are closer than this cannot tell which side they are on, in m.
    fn grain(&self) -> f64 {
        SLOP_SHARE * self.extent()
    }

    /// How far it rests off itself under self-collision, in m: its thickness, unless that is too thin to keep.
    pub fn kept_thickness(&self) -> f64 {
        (2.0 * self.margin).max(THINNEST_SHARE * self.spacing()).max(THINNEST_GRAINS * self.grain())
    }

    /// Of each vertex in its own axes, in m. A seam lies midway between its panels.
    pub(crate) fn rest_positions(&self) -> Vec<DVec3> {
        let Some(mesh) = &self.mesh else {
            return self
                .vertices()
                .map(|vertex| (self.uv(vertex) * glam::DVec2::from(self.size)).extend(0.0))
                .collect();
        };
        let own: Vec<_> = mesh.positions.iter().map(|position| position - mesh.bounds[0]).collect();
        if self.stitches() > 0 { mean_of_welds(&own, &mesh.welded_to, |_| true) } else { own }
    }
}

/// Each vertex at the mean of those that `count` among the ones that it is welded to, if there are any.
pub fn mean_of_welds(positions: &[DVec3], welded_to: &[u32], counts: impl Fn(usize) -> bool) -> Vec<DVec3> {
    let mut sums = vec![glam::DVec4::ZERO; positions.len()];
    (0..positions.len())
        .filter(|&vertex| counts(vertex))
        .for_each(|vertex| sums[welded_to[vertex] as usize] += positions[vertex].extend(1.0));
    let mean = |(&target, &own): (&u32, &DVec3)| {
        Some(sums[target as usize]).filter(|sum| sum.w > 0.0).map_or(own, |sum| sum.truncate() / sum.w)
    };
    welded_to.iter().zip(positions).map(mean).collect()
}
