//! The rate of a kernel that only copies the state, which no step can beat.

use crate::{Gpu, wgpu};

use super::stopwatch::{self, Stopwatch, buffer, submit};
use crate::cli::failure::Outcome;

/// As in the shader.
const WORKGROUP: usize = 256;
/// The bytes of a particle's head and of its tail.
const PART_BYTES: [u64; 2] = [16, 8];

pub fn particles_per_second(gpu: &Gpu, particles: usize, min_time: f64) -> Outcome<f64> {
    let device = gpu.device();
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("copy"),
        layout: None,
        module: &device.create_shader_module(wgpu::include_wgsl!("../../../../shaders/copy.wgsl")),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let halves =
        [(); 2].map(|()| PART_BYTES.map(|bytes| buffer(gpu, bytes * particles as u64, wgpu::BufferUsages::STORAGE)));
    let groups = [0, 1].map(|half| {
        let buffers = (0..).zip(halves[half].iter().chain(&halves[1 - half]));
        let entries: Vec<_> = buffers
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        })
    });
    let workgroups = particles.div_ceil(WORKGROUP) as u32;
    let rows = workgroups.div_ceil(device.limits().max_compute_workgroups_per_dimension);
    let copy = |times: u32| {
        submit(gpu, |encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            for group in groups.iter().cycle().take(times as usize) {
                pass.set_bind_group(0, group, &[]);
                pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
            }
        });
        Ok(gpu.wait()?)
    };
    // The first run compiles the kernel and zeroes the buffers.
    copy(2)?;
    let timing = stopwatch::repeat(min_time, 1024, |times| Stopwatch::new(None).time(|| copy(times)))?.median;
    Ok(particles as f64 / timing.wall_seconds)
}
