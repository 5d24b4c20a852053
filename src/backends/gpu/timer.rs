//! Times the stages of a frame by the GPU's own clock.

use super::storage::MAPPABLE;
use super::{Gpu, download};
use crate::Result;
use crate::pipeline::Stage;

/// One frame in so many is timed, since its many short passes and its waits slow it.
const TIMED_FRAMES: u64 = 16;
/// In one submit. Metal has frozen on more than 682.
pub const MAX_TIMED_PASSES: usize = 512;
const BYTES: u64 = 2 * MAX_TIMED_PASSES as u64 * wgpu::QUERY_SIZE as u64;

pub struct StageTimer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    copy: wgpu::Buffer,
    /// Of the passes that have not been read yet.
    stages: Vec<Stage>,
    /// For each stage, over the timed frames.
    pub seconds: Vec<f64>,
}

impl StageTimer {
    /// If the device has timestamps.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        use wgpu::BufferUsages as Usage;
        let count = 2 * MAX_TIMED_PASSES as u32;
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
        gpu.device().features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            queries: gpu.device().create_query_set(&descriptor),
            resolved: gpu.buffer("muslin timestamps", BYTES, Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            copy: gpu.buffer("muslin timestamps", BYTES, MAPPABLE),
            stages: Vec::new(),
            seconds: vec![0.0; Stage::ALL.len()],
        })
    }

    /// The first is left out, since drivers may compile kernels in it.
    pub fn times(frame: u64) -> bool {
        frame % TIMED_FRAMES == 2
    }

    pub fn begin<'a>(&mut self, encoder: &'a mut wgpu::CommandEncoder, stage: Stage) -> wgpu::ComputePass<'a> {
        let first = 2 * self.stages.len() as u32;
        self.stages.push(stage);
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(stage.name()),
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            }),
        })
    }

    /// Submits the `encoder`, and waits for it.
    pub fn read(&mut self, gpu: &Gpu, mut encoder: wgpu::CommandEncoder) -> Result<()> {
        let stages = std::mem::take(&mut self.stages);
        encoder.resolve_query_set(&self.queries, 0..2 * stages.len() as u32, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.copy, 0, BYTES);
        let ticks: Vec<[u64; 2]> = download(gpu, encoder, &self.copy, bytemuck::pod_collect_to_vec)?;
        let tick_seconds = f64::from(gpu.queue().get_timestamp_period()) * 1e-9;
        for (stage, [start, end]) in stages.into_iter().zip(ticks) {
            self.seconds[stage as usize] += end.saturating_sub(start) as f64 * tick_seconds;
        }
        Ok(())
    }
}
