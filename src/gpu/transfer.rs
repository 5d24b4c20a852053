//! Moves bytes to and from the device.

use std::sync::mpsc;

use wgpu::util::StagingBelt;

use super::Gpu;
use crate::{Error, Result};

const CHUNK_BYTES: u64 = 1 << 17;
/// Larger uploads get a buffer of their own, since the belt never lets go of memory.
const MAX_RECYCLED_BYTES: usize = 32 << 20;

/// Uploads through the encoder. With `Queue::write_buffer`, two steps in one submit would both
/// see the last value.
pub struct Uploader {
    gpu: Gpu,
    belt: StagingBelt,
}

impl Uploader {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), belt: StagingBelt::new(gpu.device().clone(), CHUNK_BYTES) }
    }

    /// Replaces the start of `buffer`. Call [`finish`](Self::finish) before the encoder is submitted.
    pub fn write(&mut self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer, bytes: &[u8]) {
        self.write_at(encoder, buffer, 0, bytes);
    }

    pub fn write_at(&mut self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        if bytes.len() > MAX_RECYCLED_BYTES {
            self.write_once(encoder, buffer, offset, bytes);
        } else if let Some(size) = wgpu::BufferSize::new(bytes.len() as u64) {
            self.belt.write_buffer(encoder, buffer, offset, size).copy_from_slice(bytes);
        }
    }

    /// For what will not be uploaded again soon: its staging memory is freed.
    pub fn write_once(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer, offset: u64, contents: &[u8]) {
        let staging = self.gpu.filled("muslin upload", contents, wgpu::BufferUsages::COPY_SRC);
        encoder.copy_buffer_to_buffer(&staging, 0, buffer, offset, contents.len() as u64);
    }

    pub fn finish(&mut self, encoder: &wgpu::CommandEncoder) {
        self.belt.finish_and_recall_on_submit(encoder);
    }
}

/// Submits `encoder`, which fills the mappable `buffers`, waits, and lends their bytes to `read`.
pub fn download<const COUNT: usize, T>(
    gpu: &Gpu,
    encoder: wgpu::CommandEncoder,
    buffers: [&wgpu::Buffer; COUNT],
    read: impl FnOnce([&[u8]; COUNT]) -> T,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    for buffer in buffers {
        let sender = sender.clone();
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
    }
    drop(sender);
    gpu.wait(Some(gpu.queue().submit([encoder.finish()])))?;
    // Another thread that polls the device may be the one to run the callbacks.
    let mapped = receiver.iter().filter(|result| result.is_ok()).count();
    let views: Vec<_> = buffers.iter().filter_map(|buffer| buffer.get_mapped_range(..).ok()).collect();
    if mapped < COUNT || views.len() < COUNT {
        return Err(Error::Device("a result could not be read back".to_owned()));
    }
    let result = read(std::array::from_fn(|index| &*views[index]));
    drop(views);
    buffers.into_iter().for_each(wgpu::Buffer::unmap);
    Ok(result)
}
