//! glTF 2.0, GLB and VRM: the meshes of the default scene, placed by their nodes and joints.

mod animation;
mod buffers;
mod document;
mod nodes;
mod shape;
mod skin;

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;

use glam::{DAffine3, DMat3};

use super::rig::{Influence, Morph, Property, Rig};
use super::{Mesh, Parts};
use buffers::Buffers;
use document::Document;
use nodes::Nodes;

/// The mesh as a viewer shows it before any animation. `folder` holds the buffers that are files of their own.
pub(super) fn parse(bytes: &[u8], folder: &Path, object: Option<&str>) -> Result<Mesh, String> {
    let (document, glb_chunk) = &Document::parse(bytes)?;
    let nodes = Nodes::new(document, object)?;
    let transforms = nodes.transforms();
    let (mut mesh, mut runs) = (Mesh::default(), Vec::new());
    nodes::for_each(document, (&nodes, &[]), &mut Buffers::new(document, glb_chunk, folder), |placed, part| {
        let joints: Vec<_> = part.bindings.iter().map(|&(_, bone, inverse)| transforms[bone] * inverse).collect();
        let triangles = mesh.triangles.len();
        part.append(&mut mesh, transforms[placed.bone], |influence| influence.blend(&joints))?;
        runs.extend(part.material_runs(document, triangles));
        Ok(())
    })?;
    mesh.parts = Parts::from_runs(&runs, mesh.triangles.len());
    let is_scaled_away = |bone: usize| transforms[bone].matrix3.abs_diff_eq(DMat3::ZERO, 0.0);
    if mesh.positions.windows(2).all(|pair| pair[0] == pair[1])
        && let Some(placed) = nodes.placed.iter().find(|placed| is_scaled_away(placed.bone))
    {
        return Err(format!("node {} is scaled to zero; scale it up, or play an `animation` that does", placed.node));
    }
    Ok(mesh)
}

/// The mesh in its bind pose, and what moves each vertex: the joints of a skin, or else the mesh's own node.
pub(super) fn parse_rigged(
    bytes: &[u8],
    folder: &Path,
    object: Option<&str>,
    animation: Option<&str>,
) -> Result<(Mesh, Rig), String> {
    let (document, glb_chunk) = &Document::parse(bytes)?;
    let nodes = Nodes::new(document, object)?;
    let mut buffers = Buffers::new(document, glb_chunk, folder);
    let curves = animation.map(|name| animation::read(document, name, &nodes.bone_of, &mut buffers)).transpose()?;
    let mut rig = Rig { bones: nodes.bones.clone(), curves: curves.unwrap_or_default(), ..Rig::default() };
    let (transforms, mut mesh, mut first_joints) = (rig.bind_transforms(), Mesh::default(), BTreeMap::new());
    let curves = std::mem::take(&mut rig.curves);
    let weights: BTreeMap<_, _> = (curves.iter().enumerate())
        .filter_map(|(index, curve)| {
            if let Property::Weight(target) = curve.property { Some(((curve.bone, target), index)) } else { None }
        })
        .collect();
    nodes::for_each(document, (&nodes, &curves), &mut buffers, |placed, part| {
        let (skin, transform) = (document.nodes[placed.node].skin, transforms[placed.bone]);
        let first = match skin.map(|skin| first_joints.entry(skin)) {
            Some(Entry::Occupied(entry)) => *entry.get(),
            Some(Entry::Vacant(entry)) => *entry.insert(skin::add_joints(&mut rig, document, part.bindings)?),
            None => 0,
        };
        let own = match skin.is_none() || part.shape.influences.contains(&None) {
            true => skin::add_joints(&mut rig, document, &[(placed.node, placed.bone, transform.inverse())])?,
            false => 0,
        };
        part.append(&mut mesh, transform, |_| DAffine3::IDENTITY)?;
        let in_rig = |influence: &Option<Influence>| match *influence {
            Some(Influence { joints, weights }) => Influence { joints: joints.map(|joint| first + joint), weights },
            None => Influence::of(own.into()),
        };
        for (copy, &instance) in part.instances.iter().enumerate() {
            let start = rig.influences.len() + copy * part.shape.influences.len();
            for &(target, first, ref offsets) in &part.shape.targets {
                let is_skinned = part.shape.influences.get(first).is_some_and(Option::is_some);
                rig.morphs.extend(weights.get(&(placed.bone, target)).map(|&curve| Morph {
                    curve,
                    rest_weight: shape::weight(part.weights, target),
                    first: start + first,
                    offsets: offsets.clone(),
                    axes: if is_skinned { DMat3::IDENTITY } else { (transform * instance).matrix3 },
                }));
            }
        }
        let count = mesh.positions.len() - rig.influences.len();
        rig.influences.extend(part.shape.influences.iter().map(in_rig).cycle().take(count));
        Ok(())
    })?;
    rig.curves = curves;
    match rig.joint_matrices(0.0).iter().position(|matrix| !matrix.is_finite()) {
        Some(joint) => Err(format!("joint {joint} is not finite; check its inverse bind matrix and its scale")),
        None => Ok((mesh, rig)),
    }
}

/// The bytes of each buffer that is a file of its own. One that cannot be read is not needed, or has been refused already.
pub(super) fn visit_buffer_files(bytes: &[u8], folder: &Path, mut visit: impl FnMut(&[u8])) -> Result<(), String> {
    let (document, glb_chunk) = Document::parse(bytes)?;
    let mut buffers = Buffers::new(&document, glb_chunk, folder);
    for (index, buffer) in document.buffers.iter().enumerate() {
        if is_file(buffer.uri.as_deref()) {
            buffers.buffer(index).into_iter().for_each(&mut visit);
        }
    }
    Ok(())
}

pub(super) fn has_buffer_files(bytes: &[u8]) -> Result<bool, String> {
    Ok(Document::parse(bytes)?.0.buffers.iter().any(|buffer| is_file(buffer.uri.as_deref())))
}

fn is_file(uri: Option<&str>) -> bool {
    uri.is_some_and(|uri| !uri.starts_with("data:"))
}
