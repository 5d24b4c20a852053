//! A compiled compute pipeline, and how it is bound and dispatched.
//!
//! A binding is declared only in WGSL. Its layout is read from there, and its buffer is found by its name.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, StorageAccess};

use super::Gpu;
use super::source::Program;
use crate::{Error, Result};

/// The workgroup size of kernels that take one item an invocation.
pub const LINEAR_WORKGROUP: u32 = 64;
/// WebGPU's default limit.
const MAX_WORKGROUPS_A_DIMENSION: u32 = 65_535;
/// The uniforms that are one entry of a table, which a dynamic offset chooses. They are bound in this order.
const TABLES: [&[&str]; 2] = [&["substep", "first_substep", "edit"], &["turn"]];

#[derive(Clone, Debug)]
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    bindings: Vec<(String, wgpu::BindGroupLayoutEntry)>,
    /// Those that it reads.
    tables: std::ops::Range<usize>,
}

/// Those that an entry point uses, each with its name.
pub fn bindings(source: &str, entry_point: &str) -> Result<Vec<(String, wgpu::BindGroupLayoutEntry)>> {
    let module = naga::front::wgsl::parse_str(source).map_err(|error| Error::Device(error.to_string()))?;
    let info = Validator::new(ValidationFlags::empty(), Capabilities::default()).validate(&module);
    let info = info.map_err(|error| Error::Device(error.to_string()))?;
    let entry = module.entry_points.iter().position(|entry| entry.name == entry_point);
    let entry = entry.ok_or_else(|| Error::Device(format!("the WGSL has no kernel {entry_point}")))?;
    let used = module.global_variables.iter().filter(|&(handle, _)| !info.get_entry_point(entry)[handle].is_empty());
    let binding = |(_, variable): (_, &naga::GlobalVariable)| {
        let name = variable.name.clone()?;
        let ty = match variable.space {
            AddressSpace::Storage { access } => {
                wgpu::BufferBindingType::Storage { read_only: !access.contains(StorageAccess::STORE) }
            }
            _ => wgpu::BufferBindingType::Uniform,
        };
        let ty = wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: TABLES.concat().contains(&name.as_str()),
            min_binding_size: None,
        };
        let binding = variable.binding.as_ref()?.binding;
        Some((name, wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }))
    };
    Ok(used.filter_map(binding).collect())
}

impl Kernel {
    pub fn new(device: &wgpu::Device, program: Program, source: String) -> Result<Self> {
        let name = format!("muslin {program:?}");
        let (label, bindings) = (Some(name.as_str()), bindings(&source, program.entry_point())?);
        let entries: Vec<_> = bindings.iter().map(|&(_, entry)| entry).collect();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some(program.entry_point()),
            compilation_options: Default::default(),
            cache: None,
        });
        let [first, second] =
            TABLES.map(|table| usize::from(bindings.iter().any(|(name, _)| table.contains(&name.as_str()))));
        Ok(Self { pipeline, layout, bindings, tables: 1 - first..1 + second })
    }

    pub fn bind<'a>(&self, gpu: &Gpu, buffer: impl Fn(&str) -> wgpu::BufferBinding<'a>) -> wgpu::BindGroup {
        let entry = |(name, entry): &(String, wgpu::BindGroupLayoutEntry)| wgpu::BindGroupEntry {
            binding: entry.binding,
            resource: wgpu::BindingResource::Buffer(buffer(name)),
        };
        let entries: Vec<_> = self.bindings.iter().map(entry).collect();
        gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        })
    }

    /// Sets the pipeline and runs it once, on the first entry of each table.
    pub fn run(&self, pass: &mut wgpu::ComputePass, group: &wgpu::BindGroup, workgroups: u32) {
        self.select(pass);
        self.dispatch(pass, group, [0; 2], workgroups);
    }

    pub fn select(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
    }

    /// With an offset into each table. `workgroups` are folded into rows, so the few that pad the last must exit at once.
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass, group: &wgpu::BindGroup, offsets: [u32; 2], workgroups: u32) {
        pass.set_bind_group(0, group, &offsets[self.tables.clone()]);
        let rows = workgroups.div_ceil(MAX_WORKGROUPS_A_DIMENSION);
        pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
    }
}
