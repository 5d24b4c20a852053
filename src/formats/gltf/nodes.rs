//! The tree of nodes in glTF's default scene: where each stands, and which meshes are wanted.

use std::collections::BTreeSet;
use std::collections::btree_map::{BTreeMap, Entry};

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec2, Vec4};

use super::buffers::Buffers;
use super::document::{Document, InstanceAttributes, Node, item};
use super::shape::{self, Surface};
use super::skin::{self, Binding};
use crate::formats::Mesh;
use crate::formats::checks::{check_object, check_triangle_count, check_vertex_count, finite};
use crate::formats::rig::{Bone, Curve, Influence, Posture, Property, place_bones, rotation};

pub(super) struct Nodes {
    /// One for each node of the scene, depth first.
    pub bones: Vec<Bone>,
    /// For each node of the file, if it is in the scene.
    pub bone_of: Vec<Option<usize>>,
    /// Those that are wanted, depth first.
    pub placed: Vec<Placed>,
}

/// A node with a mesh.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub node: usize,
    pub bone: usize,
    pub mesh: usize,
}

impl Nodes {
    /// `object` names a node with a mesh, or else a node above some, or else a mesh. It may be invisible.
    pub fn new(document: &Document, object: Option<&str>) -> Result<Self, String> {
        let mut pending: Vec<_> =
            roots(document)?.into_iter().rev().map(|root| (root, None, object.is_none())).collect();
        let (mut bones, mut bone_of, mut names) = (Vec::new(), vec![None; document.nodes.len()], Vec::new());
        let [mut by_node, mut by_ancestor, mut by_mesh] = [const { Vec::new() }; 3];
        while let Some((index, parent, under_wanted)) = pending.pop() {
            let (node, bone) = (item(&document.nodes, index, "node")?, bones.len());
            if bone_of[index].replace(bone).is_some() {
                return Err(format!("node {index} has two parents or is its own ancestor; export the file again"));
            }
            bones.push(Bone { parent, rest: rest(node) });
            let is_named = object.is_some() && node.name.as_deref() == object;
            let is_wanted = is_named || under_wanted && !node.extensions.is_invisible();
            pending.extend(node.children.iter().rev().map(|&child| (child, Some(bone), is_wanted)));
            let Some(mesh) = node.mesh else { continue };
            let mesh_name = item(&document.meshes, mesh, "mesh")?.name.as_deref();
            names.extend(node.name.as_deref().into_iter().chain(mesh_name));
            let placed = Placed { node: index, bone, mesh };
            by_node.extend(is_named.then_some(placed));
            by_ancestor.extend(is_wanted.then_some(placed));
            by_mesh.extend((object.is_some() && mesh_name == object).then_some(placed));
        }
        let found = [by_node, by_ancestor, by_mesh].into_iter().find(|placed| !placed.is_empty());
        let placed = found.map_or_else(|| check_object(object, &names).map(|()| Vec::new()), Ok)?;
        Ok(Self { bones, bone_of, placed })
    }

    /// For each bone, into the scene.
    pub fn transforms(&self) -> Vec<DAffine3> {
        place_bones(&self.bones, self.bones.iter().map(|bone| bone.rest))
    }
}

fn roots(document: &Document) -> Result<Vec<usize>, String> {
    if !document.scenes.is_empty() {
        return Ok(item(&document.scenes, document.scene, "scene")?.nodes.clone());
    }
    let mut children: Vec<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
    children.sort_unstable();
    Ok((0..document.nodes.len()).filter(|node| children.binary_search(&node).is_err()).collect())
}

fn rest(node: &Node) -> Posture {
    Posture {
        matrix: node.matrix.map(|columns| DAffine3::from_mat4(DMat4::from_cols_array(&columns))),
        translation: node.translation.into(),
        rotation: node.rotation.map_or(DQuat::IDENTITY, |own| rotation(own.into())),
        scale: node.scale.map_or(DVec3::ONE, DVec3::from),
    }
}

/// Where each copy of the node's mesh stands within the node.
pub(super) fn instances(node: &Node, buffers: &mut Buffers) -> Result<Vec<DAffine3>, String> {
    let Some(instancing) = &node.extensions.instancing else { return Ok(vec![DAffine3::IDENTITY]) };
    let InstanceAttributes { translation, rotation: turn, scale } = instancing.attributes;
    let translations = translation.map(|accessor| buffers.accessor::<3>(accessor)).transpose()?;
    let rotations = turn.map(|accessor| buffers.accessor::<4>(accessor)).transpose()?;
    let scales = scale.map(|accessor| buffers.accessor::<3>(accessor)).transpose()?;
    let counts = [translations.as_ref().map(Vec::len), rotations.as_ref().map(Vec::len), scales.as_ref().map(Vec::len)];
    let count = counts.into_iter().flatten().max().unwrap_or(1);
    if counts.into_iter().flatten().any(|own| own != count) {
        return Err("its instances have unequal numbers of attributes; export the file again".to_owned());
    }
    let instance = |at: usize| {
        DAffine3::from_scale_rotation_translation(
            scales.as_ref().map_or(DVec3::ONE, |all| all[at].into()),
            rotations.as_ref().map_or(DQuat::IDENTITY, |all| rotation(DVec4::from(all[at]))),
            translations.as_ref().map_or(DVec3::ZERO, |all| all[at].into()),
        )
    };
    Ok((0..count).map(instance).collect())
}

/// What one node holds.
pub(super) struct Part<'a> {
    pub shape: &'a Surface,
    /// Of its skin, if it has one.
    pub bindings: &'a [Binding],
    /// Of its morph targets, before any animation.
    pub weights: &'a [f64],
    pub instances: Vec<DAffine3>,
}

/// Meshes and skins that several nodes share are read once. The `curves` tell which morph targets are animated.
pub(super) fn for_each(
    document: &Document,
    (nodes, curves): (&Nodes, &[Curve]),
    buffers: &mut Buffers,
    mut take: impl FnMut(Placed, Part) -> Result<(), String>,
) -> Result<(), String> {
    let (mut shapes, mut skins, mut morphed) = (BTreeMap::new(), BTreeMap::new(), 0);
    let morphing: BTreeSet<_> =
        curves.iter().filter(|curve| curve.property == Property::Weight(0)).map(|curve| curve.bone).collect();
    let mut visit = |placed: Placed| {
        let (node, mesh) = (&document.nodes[placed.node], &document.meshes[placed.mesh]);
        let bindings = match node.skin.map(|skin| (skin, skins.entry(skin))) {
            Some((_, Entry::Occupied(entry))) => &*entry.into_mut(),
            Some((skin, Entry::Vacant(entry))) => entry.insert(skin::bindings(document, skin, nodes, buffers)?),
            None => &Vec::new(),
        };
        let (weights, joints) = (node.weights.as_ref().unwrap_or(&mesh.weights), node.skin.map(|_| bindings.len()));
        let own_weights = node.weights.as_ref().map(|_| placed.node);
        let is_animated = morphing.contains(&placed.bone);
        let shape = match shapes.entry((placed.mesh, own_weights, joints, is_animated)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(shape::read(mesh, (weights, is_animated), joints, &mut morphed, buffers)?)
            }
        };
        if node.extensions.instancing.is_some() && shape.influences.iter().any(Option::is_some) {
            return Err("glTF does not say where the instances of a skin go; export without instancing".to_owned());
        }
        let instances = if shape.influences.is_empty() { Vec::new() } else { instances(node, buffers)? };
        take(placed, Part { shape, bindings, weights, instances })
    };
    nodes.placed.iter().try_for_each(|&placed| {
        visit(placed).map_err(|problem| format!("node {}, mesh {}: {problem}", placed.node, placed.mesh))
    })
}

impl Part<'_> {
    /// The first triangle and the material's name of each of its primitives, if it is appended after so many `triangles`.
    pub fn material_runs(&self, document: &Document, triangles: usize) -> impl Iterator<Item = (usize, String)> {
        let name = |index: usize| {
            document.materials.get(index).and_then(|own| own.name.clone()).unwrap_or(format!("material{index}"))
        };
        (0..self.instances.len()).flat_map(move |instance| {
            let start = triangles + instance * self.shape.mesh.triangles.len();
            self.shape
                .materials
                .iter()
                .map(move |&(first, material)| (start + first, material.map(name).unwrap_or_default()))
        })
    }

    /// `skinning` alone places a vertex that has joints, and `transform` any other.
    pub fn append(
        &self,
        mesh: &mut Mesh,
        transform: DAffine3,
        skinning: impl Fn(Influence) -> DAffine3,
    ) -> Result<(), String> {
        let (own, copies) = (&self.shape.mesh, self.instances.len() as u64);
        check_vertex_count(mesh.positions.len() as u64 + copies * own.positions.len() as u64)?;
        check_triangle_count(mesh.triangles.len() as u64 + copies * own.triangles.len() as u64)?;
        for &instance in &self.instances {
            let (first, rigid, mut is_mirrored) = (mesh.positions.len() as u32, transform * instance, Vec::new());
            for (index, (&position, influence)) in own.positions.iter().zip(&self.shape.influences).enumerate() {
                let transform = influence.map_or(rigid, &skinning);
                let placed = finite(position).and_then(|position| finite(transform.transform_point3(position)));
                mesh.positions.push(placed.map_err(|problem| format!("vertex {index}: {problem}"))?);
                is_mirrored.push(transform.matrix3.determinant() < 0.0);
            }
            if !own.colors.is_empty() {
                mesh.colors.resize(first as usize, Vec4::ONE);
                mesh.colors.extend(&own.colors);
            }
            for (index, corners) in own.triangles.iter().enumerate() {
                // A mirror would turn the surface inside out.
                let mirrored = corners.iter().filter(|&&vertex| is_mirrored[vertex as usize]).count();
                let order = if mirrored > 1 { [0, 2, 1] } else { [0, 1, 2] };
                if let Some(uvs) = own.corner_uvs.get(index) {
                    mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
                    mesh.corner_uvs.push(order.map(|corner| uvs[corner]));
                }
                mesh.triangles.push(order.map(|corner| first + corners[corner]));
            }
        }
        if !mesh.colors.is_empty() {
            mesh.colors.resize(mesh.positions.len(), Vec4::ONE);
        }
        if !mesh.corner_uvs.is_empty() {
            mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
        }
        Ok(())
    }
}
