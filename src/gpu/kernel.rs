//! A compiled compute pipeline, and how it is bound and dispatched.

use encase::ShaderType;

use super::source::Program;
use super::{Gpu, layout};

/// The workgroup size of kernels that take one item an invocation.
pub const LINEAR_WORKGROUP: u32 = 64;
/// WebGPU's default limit.
const MAX_WORKGROUPS_A_DIMENSION: u32 = 65_535;

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Binding {
    Uniform,
    /// One entry of a table, such as that of the substeps, chosen by a dynamic offset.
    Substep,
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Kernel {
    pub fn new(device: &wgpu::Device, program: Program) -> Self {
        let name = format!("muslin {program:?}");
        let label = Some(name.as_str());
        let entry = |(binding, &kind): (u32, &Binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match kind {
                    Binding::Uniform | Binding::Substep => wgpu::BufferBindingType::Uniform,
                    _ => wgpu::BufferBindingType::Storage { read_only: kind == Binding::Read },
                },
                has_dynamic_offset: kind == Binding::Substep,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(program.bindings()).map(entry).collect();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let source = wgpu::ShaderSource::Wgsl(program.source().into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some(program.entry_point()),
            compilation_options: Default::default(),
            cache: None,
        });
        Self { program, pipeline, layout }
    }

    /// Binds whole buffers, in the order of the shader's bindings.
    pub fn bind<'a>(&self, gpu: &Gpu, buffers: impl IntoIterator<Item = &'a wgpu::Buffer>) -> wgpu::BindGroup {
        let mut bindings: Vec<_> = buffers.into_iter().map(wgpu::Buffer::as_entire_buffer_binding).collect();
        if self.program.bindings()[0] == Binding::Substep {
            bindings[0].size = Some(layout::Substep::min_size());
        }
        self.bind_parts(gpu, bindings)
    }

    pub fn bind_parts<'a>(
        &self,
        gpu: &Gpu,
        parts: impl IntoIterator<Item = wgpu::BufferBinding<'a>>,
    ) -> wgpu::BindGroup {
        gpu.bind(&self.layout, parts.into_iter().map(wgpu::BindingResource::Buffer))
    }

    /// Sets the pipeline and runs it once, on the first substep of the table if it takes one.
    pub fn run(&self, pass: &mut wgpu::ComputePass, group: &wgpu::BindGroup, workgroups: u32) {
        let offsets: &[u32] = if self.program.bindings()[0] == Binding::Substep { &[0] } else { &[] };
        self.select(pass);
        pass.set_bind_group(0, group, offsets);
        dispatch(pass, workgroups);
    }

    pub fn select(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
    }
}

/// Folds `workgroups` into rows. The few that pad the last row must exit at once.
pub fn dispatch(pass: &mut wgpu::ComputePass, workgroups: u32) {
    let rows = workgroups.div_ceil(MAX_WORKGROUPS_A_DIMENSION);
    pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
}
