//! Learns what the kernels report without waiting for the GPU: a frame or two late.

use std::sync::{Arc, Mutex, PoisonError};

use super::Gpu;
use crate::Effort;
use crate::engine::Fault;

/// The part of `Status` in `shaders/common/status.wgsl` that comes before the controls.
pub const STATUS_BYTES: u64 = 8 + 8 * Effort::COUNTS as u64;
/// The size of a `Control` there.
pub const CONTROL_BYTES: u64 = 44;

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub fault: Option<Fault>,
    pub effort: Effort,
}

impl Status {
    pub fn decode(bytes: &[u8]) -> Self {
        let [[frame, inverted_vertex], counts @ ..]: [[u32; 2]; 1 + Effort::COUNTS] =
            bytemuck::pod_read_unaligned(bytes);
        let mut effort = Effort::default();
        for (count, [low, high]) in effort.counts_mut().into_iter().zip(counts) {
            *count = u64::from(high) << 32 | u64::from(low);
        }
        Self { fault: (frame != 0).then_some(Fault { frame: frame.into(), vertex: !inverted_vertex }), effort }
    }
}

pub struct StatusWatch {
    /// Shared with the callback while a copy is on its way.
    mappable: Arc<wgpu::Buffer>,
    latest: Arc<Mutex<Status>>,
}

impl StatusWatch {
    pub fn new(gpu: &Gpu) -> Self {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        Self { mappable: Arc::new(gpu.buffer("muslin status copy", STATUS_BYTES, usage)), latest: Arc::default() }
    }

    /// Skipped while the last request is still on its way: the status never clears by itself.
    pub fn request(&self, encoder: &mut wgpu::CommandEncoder, status: &wgpu::Buffer) {
        if Arc::strong_count(&self.mappable) > 1 {
            return;
        }
        encoder.copy_buffer_to_buffer(status, 0, &self.mappable, 0, STATUS_BYTES);
        let (mappable, latest) = (self.mappable.clone(), self.latest.clone());
        encoder.map_buffer_on_submit(&self.mappable, wgpu::MapMode::Read, .., move |result| {
            if result.is_ok() {
                if let Ok(bytes) = mappable.get_mapped_range(..) {
                    *latest.lock().unwrap_or_else(PoisonError::into_inner) = Status::decode(&bytes);
                }
                mappable.unmap();
            }
        });
    }

    pub fn latest(&self) -> Status {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also ignores a copy that is still on its way.
    pub fn replace(&mut self, status: Status) {
        self.latest = Arc::new(Mutex::new(status));
    }
}
