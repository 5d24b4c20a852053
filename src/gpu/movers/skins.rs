//! Runs `shaders/movers/skin.wgsl`, which explains how.

use encase::ShaderType;
use glam::{DMat4, Mat4};

use crate::Result;
use crate::engine::Span;
use crate::gpu::kernel::{Kernel, LINEAR_WORKGROUP, dispatch};
use crate::gpu::source::Program;
use crate::gpu::storage::{STORAGE, TABLE_STRIDE, UNIFORM};
use crate::gpu::triangles::{tree_tables, tree_vectors};
use crate::gpu::{Gpu, Uploader, encode, shader_struct};
use crate::model::Model;

/// Each dispatch takes subtrees of up to this many times the nodes of the last one's.
const GROWTH: u32 = 32;

shader_struct!(Refit { first_node: u32, nodes: u32, twin: u32, first_joint: u32, joints: u32, done: u32, goal: u32 });

/// One for each dispatch.
pub fn refits(model: &Model) -> Vec<Refit> {
    let (trees, mut refits, mut first_joint) = (tree_tables(model).collect::<Vec<_>>(), Vec::new(), 0);
    for (index, solid) in model.cast().skinned().filter(|_| model.particles() > 0) {
        let (nodes, joints) = (solid.tree.nodes.len() as u32, model.colliders()[index].joints().len() as u32);
        let (first_node, twin, mut done) = (trees[index][0], tree_vectors(&solid.tree), 0);
        while done < nodes {
            let goal = done.saturating_mul(GROWTH).max(1);
            refits.push(Refit { first_node, nodes, twin, first_joint, joints, done, goal });
            done = goal;
        }
        first_joint += 2 * joints;
    }
    refits
}

pub struct Skins {
    kernel: Kernel,
    group: wgpu::BindGroup,
    joints: wgpu::Buffer,
    /// For each dispatch.
    workgroups: Vec<u32>,
}

impl Skins {
    /// If any cloth could meet one.
    pub fn new(gpu: &Gpu, model: &Model, scratch: &wgpu::Buffer) -> Result<Option<Self>> {
        let refits = refits(model);
        let Some(last) = refits.last() else { return Ok(None) };
        let kernel = gpu.kernel(Program::Skin)?;
        let entry = |refit| encode(refit).into_iter().chain(std::iter::repeat(0)).take(TABLE_STRIDE as usize);
        gpu.guarded(|| {
            let table = gpu.filled("muslin refits", &refits.iter().flat_map(entry).collect::<Vec<_>>(), UNIFORM);
            let bytes = u64::from(last.first_joint + 2 * last.joints) * size_of::<Mat4>() as u64;
            let joints = gpu.buffer("muslin joints", bytes, STORAGE);
            let mut parts = [&table, &joints, scratch].map(wgpu::Buffer::as_entire_buffer_binding);
            parts[0].size = Some(Refit::min_size());
            let workgroups = refits.iter().map(|refit| (2 * refit.nodes).div_ceil(LINEAR_WORKGROUP)).collect();
            Some(Self { group: kernel.bind_parts(gpu, parts), kernel, joints, workgroups })
        })
    }

    /// For the frame of `span`.
    pub fn pose(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), span: &Span) {
        let joints = span.poses.iter().flatten().flatten().flat_map(|pose| &pose.joints);
        let joints: Vec<_> = joints.map(|&joint| DMat4::from(joint).as_mat4()).collect();
        uploader.write(encoder, &self.joints, bytemuck::cast_slice(&joints));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.kernel.select(&mut pass);
        for (entry, &workgroups) in (0..).zip(&self.workgroups) {
            pass.set_bind_group(0, &self.group, &[entry * TABLE_STRIDE]);
            dispatch(&mut pass, workgroups);
        }
    }
}
