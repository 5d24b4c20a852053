//! Reads what moves each vertex of a glTF file: the joints of a skin, or else the mesh's own node.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glam::{DAffine3, DMat4};

use super::super::MAX_JOINTS;
use super::super::refusals::check_count;
use super::super::rig::{Bone, Influence, Joint, Rig};
use super::buffers::Buffers;
use super::document::{Attributes, Document, Skin, item};
use super::{Placed, animation, placed_shapes, rest, roots, shape};

struct Reader<'a> {
    document: &'a Document,
    buffers: Buffers<'a>,
    /// For each node, if it is in the scene.
    bones: Vec<Option<usize>>,
    rig: Rig,
}

/// For the vertices that [`parse`](super::parse) has read from the same file.
pub(in crate::mesh) fn parse_rig(
    bytes: &[u8],
    folder: &Path,
    object: Option<&str>,
    animation: Option<&str>,
) -> Result<Rig, String> {
    let (document, glb_chunk) = &Document::parse(bytes)?;
    let placed = placed_shapes(document, object)?;
    let (buffers, bones) = (Buffers::new(document, glb_chunk, folder), vec![None; document.nodes.len()]);
    let mut reader = Reader { document, buffers, bones, rig: Rig::default() };
    reader.add_bones()?;
    let mut first_joints = BTreeMap::new();
    for placed in placed {
        let located = |problem| format!("node {}: {problem}", placed.node);
        let first = match document.nodes[placed.node].skin.map(|skin| first_joints.entry(skin)) {
            Some(Entry::Occupied(entry)) => Ok(*entry.get()),
            Some(Entry::Vacant(entry)) => item(&document.skins, *entry.key(), "skin")
                .and_then(|skin| reader.add_skin(skin))
                .map(|first| *entry.insert(first)),
            None => reader.add_joint(placed.node, placed.transform.inverse()),
        };
        first.and_then(|first| reader.add_influences(placed, first)).map_err(located)?;
    }
    if let Some(name) = animation {
        reader.rig.curves = animation::read(document, name, &reader.bones, &mut reader.buffers)?;
    }
    Ok(reader.rig)
}

impl Reader<'_> {
    /// The nodes are known to form a tree.
    fn add_bones(&mut self) -> Result<(), String> {
        let mut pending: Vec<_> = roots(self.document)?.into_iter().map(|root| (root, None)).collect();
        while let Some((index, parent)) = pending.pop() {
            let (node, bone) = (&self.document.nodes[index], Some(self.rig.bones.len()));
            self.rig.bones.push(Bone { parent, rest: rest(node) });
            self.bones[index] = bone;
            pending.extend(node.children.iter().map(|&child| (child, bone)));
        }
        Ok(())
    }

    /// Returns its index.
    fn add_joint(&mut self, node: usize, inverse_bind: DAffine3) -> Result<usize, String> {
        check_count(self.rig.joints.len() as u64 + 1, MAX_JOINTS, "joints")?;
        let outside = || format!("the joint at node {node} is not in the scene; export the armature too");
        let bone = item(&self.bones, node, "node")?.ok_or_else(outside)?;
        let name = self.document.nodes[node].name.clone().unwrap_or_else(|| self.rig.joints.len().to_string());
        self.rig.joints.push(Joint { name, bone, inverse_bind });
        Ok(self.rig.joints.len() - 1)
    }

    /// Returns the index of its first joint.
    fn add_skin(&mut self, skin: &Skin) -> Result<usize, String> {
        let matrices = skin.inverse_bind_matrices.map(|accessor| self.buffers.accessor::<16>(accessor)).transpose()?;
        let first = self.rig.joints.len();
        for (index, &node) in skin.joints.iter().enumerate() {
            let columns = matrices.as_ref().map(|all| item(all, index, "inverse bind matrix")).transpose()?;
            self.add_joint(node, DAffine3::from_mat4(columns.map_or(DMat4::IDENTITY, DMat4::from_cols_array)))?;
        }
        Ok(first)
    }

    fn add_influences(&mut self, placed: Placed, first_joint: usize) -> Result<(), String> {
        let (document, mut seen) = (self.document, BTreeSet::new());
        for (primitive, (positions, _), _) in
            shape::surfaces(&document.meshes[placed.shape]).filter(|own| seen.insert(own.1))
        {
            let count = document.accessors[positions].count;
            let Some(skin) = document.nodes[placed.node].skin else {
                self.rig.influences.extend(std::iter::repeat_n(Influence::of(first_joint), count));
                continue;
            };
            for (vertex, influence) in self.influences(&primitive.attributes, count)?.into_iter().enumerate() {
                let checked = influence.checked(document.skins[skin].joints.len());
                let own = checked.map_err(|problem| format!("vertex {vertex}: {problem}"))?;
                self.rig
                    .influences
                    .push(Influence { joints: own.joints.map(|joint| joint + first_joint as u16), ..own });
            }
        }
        Ok(())
    }

    /// Of up to eight for each vertex, the four that weigh most.
    fn influences(&mut self, attributes: &Attributes, count: usize) -> Result<Vec<Influence>, String> {
        let mut sets = Vec::new();
        let accessors =
            [attributes.joints.zip(attributes.weights), attributes.more_joints.zip(attributes.more_weights)];
        for (joints, weights) in accessors.into_iter().flatten() {
            sets.push([self.buffers.accessor::<4>(joints)?, self.buffers.accessor::<4>(weights)?]);
        }
        if sets.is_empty() || sets.iter().flatten().any(|list| list.len() != count) {
            return Err("it has a skin, but not all vertices have joints and weights; export the file again".to_owned());
        }
        let strongest = |vertex: usize| {
            let mut parts: Vec<_> =
                sets.iter().flat_map(|[joints, weights]| joints[vertex].into_iter().zip(weights[vertex])).collect();
            parts.sort_by(|a, b| b.1.total_cmp(&a.1));
            Influence {
                joints: std::array::from_fn(|at| parts[at].0 as u16),
                weights: std::array::from_fn(|at| parts[at].1 as f32),
            }
        };
        Ok((0..count).map(strongest).collect())
    }
}
