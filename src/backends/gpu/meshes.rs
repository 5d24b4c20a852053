//! The mesh colliders that rigid bodies meet. `shaders/pipeline/bodies/meshes.wgsl` explains the fields.

use std::sync::Arc;

use encase::ShaderType;
use encase::internal::WriteInto;
use glam::{UVec3, Vec3, Vec4};

use super::storage::STORAGE;
use super::{Gpu, Uploader, encode, shader_struct};
use crate::Result;
use crate::limits::MAX_BODIES;
use crate::model::{Model, Solid, WingedMesh};
use crate::physics::rigid::manifold::{MANIFOLD_POINTS, MAX_MANIFOLDS};
use crate::pipeline::Span;

/// Of one `Manifold` in `shaders/physics/rigid/manifold.wgsl`.
pub const MANIFOLD_BYTES: u64 = 112 + 48 * MANIFOLD_POINTS as u64;
/// A software adapter has `SOFTWARE_LOOP_COUNT` iterations for an invocation, and a box takes about
/// 70 for a triangle. So where more than this many are near, one stands for each cluster there. Hardware takes all.
const SOFTWARE_BUDGET: u32 = 320;

shader_struct!(MeshEntry {
    first_node: u32,
    nodes: u32,
    first_triangle: u32,
    first_vertex: u32,
    stride: f32,
    budget: u32
});
shader_struct!(MeshNode { low: Vec3, skip: u32, high: Vec3, facet: u32, plane: Vec4 });
shader_struct!(MeshTriangle { corners: UVec3, is_one_sided: u32, wings: UVec3 });
shader_struct!(MeshVertex { position: Vec3, last_position: Vec3 });

/// All share each buffer.
pub struct Meshes {
    pub entries: wgpu::Buffer,
    pub nodes: wgpu::Buffer,
    pub triangles: wgpu::Buffer,
    pub vertices: wgpu::Buffer,
    /// Room for the kernel to reduce contact points in.
    pub manifolds: wgpu::Buffer,
    /// What they hold.
    solids: Vec<(Arc<Solid>, MeshEntry)>,
}

/// Each with its index among the colliders.
fn solids(model: &Model) -> impl Iterator<Item = (usize, &Arc<Solid>)> {
    model
        .collider_set()
        .meshes
        .iter()
        .filter_map(|&index| Some((index as usize, model.solids()[index as usize].as_ref()?)))
}

fn nodes(mesh: &WingedMesh) -> impl Iterator<Item = MeshNode> {
    let nodes = mesh.nodes.iter().zip(&mesh.planes);
    nodes.map(|(node, &plane)| MeshNode { low: node.low, skip: node.skip, high: node.high, facet: node.facet, plane })
}

fn triangles(mesh: &WingedMesh) -> impl Iterator<Item = MeshTriangle> {
    mesh.triangles.iter().map(|own| MeshTriangle {
        corners: own.corners.into(),
        is_one_sided: own.is_one_sided.into(),
        wings: own.wings.into(),
    })
}

fn vertices(mesh: &WingedMesh) -> impl Iterator<Item = MeshVertex> {
    mesh.vertices.iter().map(|&[position, last_position]| MeshVertex { position, last_position })
}

/// With one blank item at the end, since a binding cannot be empty.
fn table<T: Default>(gpu: &Gpu, label: &str, items: impl Iterator<Item = T>) -> wgpu::Buffer
where
    Vec<T>: ShaderType + WriteInto,
{
    gpu.filled(label, &encode(&items.chain([T::default()]).collect::<Vec<_>>()), STORAGE)
}

/// Refuses meshes that are too large for `gpu`.
pub fn check_size(gpu: &Gpu, model: &Model) -> Result<()> {
    let mut counts = [1; 2];
    for (index, solid) in solids(model) {
        counts = [counts[0] + solid.tree.nodes.len() as u64, counts[1] + solid.winged_mesh().vertices.len() as u64];
        let bytes = (counts[0] * MeshNode::min_size().get()).max(counts[1] * MeshVertex::min_size().get());
        if bytes > gpu.max_binding_bytes() {
            let (name, limit) = (&gpu.info().name, gpu.max_binding_bytes() / (2 * MeshNode::min_size().get()));
            let problem =
                format!("on {name}, rigid bodies meet at most {limit} triangles; use fewer, or the cpu backend");
            return Err(model.scene().invalid(&format!("collider.{index}.mesh"), problem));
        }
    }
    Ok(())
}

impl Meshes {
    pub fn new(gpu: &Gpu, model: &Model) -> Self {
        let mut next =
            MeshEntry { budget: if gpu.is_software() { SOFTWARE_BUDGET } else { 0 }, ..MeshEntry::default() };
        let place = |(_, solid): (usize, &Arc<Solid>)| {
            let mesh = solid.winged_mesh();
            let entry = MeshEntry { nodes: mesh.nodes.len() as u32, ..next };
            next.first_node += entry.nodes;
            next.first_triangle += mesh.triangles.len() as u32;
            next.first_vertex += mesh.vertices.len() as u32;
            (solid.clone(), entry)
        };
        let solids: Vec<_> = solids(model).map(place).collect();
        let all = || solids.iter().map(|(solid, _)| solid.winged_mesh());
        Self {
            entries: table(gpu, "muslin meshes", solids.iter().map(|&(_, entry)| entry)),
            nodes: table(gpu, "muslin mesh nodes", all().flat_map(nodes)),
            triangles: table(gpu, "muslin mesh triangles", all().flat_map(triangles)),
            vertices: table(gpu, "muslin mesh vertices", all().flat_map(vertices)),
            manifolds: gpu.buffer(
                "muslin manifolds",
                u64::from(MAX_BODIES) * MAX_MANIFOLDS as u64 * MANIFOLD_BYTES,
                STORAGE,
            ),
            solids,
        }
    }

    /// Whether they serve `model` too, so that throwing another body uploads nothing.
    pub fn are_of(&self, model: &Model) -> bool {
        self.solids.iter().map(|(solid, _)| Arc::as_ptr(solid)).eq(solids(model).map(|(_, solid)| Arc::as_ptr(solid)))
    }

    pub fn buffers(&self) -> [&wgpu::Buffer; 5] {
        [&self.entries, &self.nodes, &self.triangles, &self.vertices, &self.manifolds]
    }

    /// For the frame of `span`.
    pub fn upload_skins(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), span: &Span) {
        for ((slot, (index, solid)), &(_, entry)) in (0..).zip(solids(span.model)).zip(&self.solids) {
            let Some((skin, [from, to])) = solid.skin.as_ref().zip(span.poses[index].as_ref()) else { continue };
            let mesh = solid.winged_mesh().posed(from.vertices(skin), to.vertices(skin));
            let parts = [
                (&self.entries, slot, MeshEntry::min_size(), encode(&MeshEntry { stride: mesh.stride, ..entry })),
                (&self.nodes, entry.first_node, MeshNode::min_size(), encode(&nodes(&mesh).collect::<Vec<_>>())),
                (
                    &self.vertices,
                    entry.first_vertex,
                    MeshVertex::min_size(),
                    encode(&vertices(&mesh).collect::<Vec<_>>()),
                ),
            ];
            for (buffer, first, size, bytes) in parts {
                uploader.write_at(encoder, buffer, u64::from(first) * size.get(), &bytes);
            }
        }
    }
}
