//! Learns what a small buffer holds without waiting for the GPU: a frame or two late.

use std::sync::{Arc, Mutex, PoisonError};

use super::storage::MAPPABLE;
use super::{Gpu, download};
use crate::Result;

pub struct Watch<T> {
    /// Shared with the callback while a copy is on its way.
    mappable: Arc<wgpu::Buffer>,
    /// For the copies that are waited for.
    awaited: wgpu::Buffer,
    decode: fn(&[u8]) -> T,
    latest: Arc<Mutex<T>>,
}

impl<T: Clone + Default + Send + 'static> Watch<T> {
    /// Of the first so many `bytes`.
    pub fn new(gpu: &Gpu, bytes: u64, decode: fn(&[u8]) -> T) -> Self {
        let [mappable, awaited] = [(); 2].map(|()| gpu.buffer("muslin watched copy", bytes, MAPPABLE));
        Self { mappable: Arc::new(mappable), awaited, decode, latest: Arc::default() }
    }

    /// Skipped while the last request is still on its way.
    pub fn request(&self, encoder: &mut wgpu::CommandEncoder, source: &wgpu::Buffer) {
        if Arc::strong_count(&self.mappable) > 1 {
            return;
        }
        encoder.copy_buffer_to_buffer(source, 0, &self.mappable, 0, self.mappable.size());
        let (mappable, latest, decode) = (self.mappable.clone(), self.latest.clone(), self.decode);
        encoder.map_buffer_on_submit(&self.mappable, wgpu::MapMode::Read, .., move |result| {
            if result.is_ok() {
                if let Ok(bytes) = mappable.get_mapped_range(..) {
                    *latest.lock().unwrap_or_else(PoisonError::into_inner) = decode(&bytes);
                }
                mappable.unmap();
            }
        });
    }

    /// Waits for all work.
    pub fn catch_up(&mut self, gpu: &Gpu, source: &wgpu::Buffer) -> Result<()> {
        let mut encoder = gpu.encoder();
        encoder.copy_buffer_to_buffer(source, 0, &self.awaited, 0, self.awaited.size());
        self.replace(download(gpu, encoder, [&self.awaited], |[bytes]| (self.decode)(bytes))?);
        Ok(())
    }

    pub fn latest(&self) -> T {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Also ignores a copy that is still on its way.
    pub fn replace(&mut self, value: T) {
        self.latest = Arc::new(Mutex::new(value));
    }
}
