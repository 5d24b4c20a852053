//! glTF 2.0 and GLB: the meshes of the default scene, placed by their nodes.

mod animation;
mod buffers;
mod document;
mod shape;
mod skin;

use std::path::Path;

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec2};

use super::Mesh;
use super::refusals::{check_object, check_triangle_count, check_vertex_count, finite};
use super::rig::Posture;
use buffers::Buffers;
use document::{Document, Node, item};
pub(super) use skin::parse_rig;

/// `folder` holds the buffers that are files of their own.
pub(super) fn parse(bytes: &[u8], folder: &Path, object: Option<&str>) -> Result<Mesh, String> {
    let (document, glb_chunk) = Document::parse(bytes)?;
    let mut buffers = Buffers::new(&document, glb_chunk, folder);
    let mut shapes = vec![None; document.meshes.len()];
    let mut mesh = Mesh::default();
    for Placed { shape: index, transform, .. } in placed_shapes(&document, object)? {
        let located = |problem| format!("mesh {index}: {problem}");
        let shape = match &mut shapes[index] {
            Some(shape) => shape,
            unread => unread.insert(shape::read(&document.meshes[index], &mut buffers).map_err(located)?),
        };
        append(&mut mesh, shape, transform).map_err(located)?;
    }
    if !mesh.corner_uvs.is_empty() {
        mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
    }
    Ok(mesh)
}

/// The bytes of each buffer that is a file of its own. One that cannot be read is not needed, or has been refused already.
pub(super) fn visit_buffer_files(bytes: &[u8], folder: &Path, mut visit: impl FnMut(&[u8])) -> Result<(), String> {
    let (document, glb_chunk) = Document::parse(bytes)?;
    let mut buffers = Buffers::new(&document, glb_chunk, folder);
    for (index, buffer) in document.buffers.iter().enumerate() {
        if buffer.uri.as_ref().is_some_and(|uri| !uri.starts_with("data:")) {
            buffers.buffer(index).into_iter().for_each(&mut visit);
        }
    }
    Ok(())
}

/// A node with a mesh, and the index of that.
#[derive(Clone, Copy)]
struct Placed {
    node: usize,
    shape: usize,
    transform: DAffine3,
}

/// Depth first.
///
/// `object` names a node with a mesh, or else a node above some, or else a mesh.
fn placed_shapes(document: &Document, object: Option<&str>) -> Result<Vec<Placed>, String> {
    let mut pending: Vec<_> =
        roots(document)?.into_iter().rev().map(|root| (root, DAffine3::IDENTITY, false)).collect();
    let mut seen = vec![false; document.nodes.len()];
    let mut names = Vec::new();
    let [mut by_node, mut by_ancestor, mut by_mesh] = [const { Vec::new() }; 3];
    while let Some((index, parent, under_wanted)) = pending.pop() {
        let node = item(&document.nodes, index, "node")?;
        if std::mem::replace(&mut seen[index], true) {
            return Err(format!("node {index} has two parents or is its own ancestor; export the file again"));
        }
        let world = parent * rest(node).transform();
        let is_wanted = object.is_none() || node.name.as_deref() == object;
        pending.extend(node.children.iter().rev().map(|&child| (child, world, under_wanted || is_wanted)));
        let Some(mesh) = node.mesh else { continue };
        let mesh_name = item(&document.meshes, mesh, "mesh")?.name.as_deref();
        names.extend(node.name.as_deref().into_iter().chain(mesh_name));
        // Only joints move a skinned mesh, so it stays in its bind pose.
        let transform = if node.skin.is_some() { DAffine3::IDENTITY } else { world };
        let placed = Placed { node: index, shape: mesh, transform };
        by_node.extend(is_wanted.then_some(placed));
        by_ancestor.extend(under_wanted.then_some(placed));
        by_mesh.extend((mesh_name == object).then_some(placed));
    }
    let found = [by_node, by_ancestor, by_mesh].into_iter().find(|placed| !placed.is_empty());
    found.map_or_else(|| check_object(object, &names).map(|()| Vec::new()), Ok)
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
    let rotation = node.rotation.and_then(|rotation| DVec4::from(rotation).try_normalize());
    Posture {
        matrix: node.matrix.map(|columns| DAffine3::from_mat4(DMat4::from_cols_array(&columns))),
        translation: node.translation.into(),
        rotation: rotation.map_or(DQuat::IDENTITY, DQuat::from_vec4),
        scale: node.scale.map_or(DVec3::ONE, DVec3::from),
    }
}

fn append(mesh: &mut Mesh, shape: &Mesh, transform: DAffine3) -> Result<(), String> {
    check_vertex_count((mesh.positions.len() + shape.positions.len()) as u64)?;
    check_triangle_count((mesh.triangles.len() + shape.triangles.len()) as u64)?;
    let first = mesh.positions.len() as u32;
    for (index, &position) in shape.positions.iter().enumerate() {
        let placed = finite(position).and_then(|position| finite(transform.transform_point3(position)));
        mesh.positions.push(placed.map_err(|problem| format!("vertex {index}: {problem}"))?);
    }
    // A mirror would turn the surface inside out.
    let order = if transform.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
    if !shape.corner_uvs.is_empty() {
        mesh.corner_uvs.resize(mesh.triangles.len(), [Vec2::ZERO; 3]);
        mesh.corner_uvs.extend(shape.corner_uvs.iter().map(|uvs| order.map(|corner| uvs[corner])));
    }
    mesh.triangles.extend(shape.triangles.iter().map(|corners| order.map(|corner| first + corners[corner])));
    Ok(())
}
