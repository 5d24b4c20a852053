//! Moves bytes to and from the device.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures_channel::oneshot;
use wgpu::util::StagingBelt;

use super::Gpu;
use super::storage::MAPPABLE;
use crate::{Error, Result, block_on};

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

/// A mappable buffer that an encoder fills, on its way to the host.
pub struct Mapping {
    pub buffer: wgpu::Buffer,
    /// Once it has come: whether it could be mapped.
    arrival: Arc<OnceLock<bool>>,
    /// Until it has been waited for.
    end: Option<oneshot::Receiver<()>>,
}

impl Mapping {
    pub fn on_submit(encoder: &wgpu::CommandEncoder, buffer: wgpu::Buffer) -> Self {
        let (arrival, (sender, end)) = (Arc::new(OnceLock::new()), oneshot::channel());
        let shared = arrival.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            _ = shared.set(result.is_ok());
            _ = sender.send(());
        });
        Self { buffer, arrival, end: Some(end) }
    }

    pub fn has_arrived(&self) -> Result<bool> {
        self.arrival.get().map_or(Ok(false), |&is_mapped| is_mapped.then_some(true).ok_or_else(lost))
    }

    /// After its submission is done. Another thread that polls the device may be the one to run the callback.
    pub fn wait(&mut self) -> Result<()> {
        self.end.take().map_or(Ok(()), |end| block_on(end)?.map_err(|_| lost()))
    }

    pub fn view(&self) -> Result<wgpu::BufferView> {
        self.buffer.get_mapped_range(..).map_err(|_| lost())
    }
}

/// Some bytes of a buffer.
pub type Region<'a> = (&'a wgpu::Buffer, Range<u64>);

pub fn whole(buffer: &wgpu::Buffer) -> Region<'_> {
    (buffer, 0..buffer.size())
}

/// Mappable buffers that are free again, so that a program which reads in every frame creates none.
#[derive(Clone, Default)]
pub struct StagingPool(Arc<Mutex<Vec<wgpu::Buffer>>>);

impl StagingPool {
    /// The region must not be empty.
    pub fn copy(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, (source, bytes): Region) -> Result<StagedCopy> {
        let (size, mut free) = (bytes.end - bytes.start, self.lock());
        let buffer = match free.iter().position(|buffer| buffer.size() == size) {
            Some(index) => free.swap_remove(index),
            None => gpu.scoped(|| gpu.buffer("muslin copy", size, MAPPABLE))?,
        };
        encoder.copy_buffer_to_buffer(source, bytes.start, &buffer, 0, size);
        Ok(StagedCopy { mapping: Mapping::on_submit(encoder, buffer), pool: self.clone() })
    }

    pub fn bytes(&self) -> u64 {
        self.lock().iter().map(wgpu::Buffer::size).sum()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<wgpu::Buffer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Its buffer goes back to the pool, unless it is dropped before it has arrived.
pub struct StagedCopy {
    pub mapping: Mapping,
    pool: StagingPool,
}

impl Drop for StagedCopy {
    fn drop(&mut self) {
        if self.mapping.has_arrived().is_ok_and(|has_arrived| has_arrived) {
            self.mapping.buffer.unmap();
            self.pool.lock().push(self.mapping.buffer.clone());
        }
    }
}

fn lost() -> Error {
    Error::Device("a result could not be read back".to_owned())
}

/// Submits `encoder`, which fills the mappable `buffer`, waits, and lends its bytes to `read`.
pub fn download<T>(
    gpu: &Gpu,
    encoder: wgpu::CommandEncoder,
    buffer: &wgpu::Buffer,
    read: impl FnOnce(&[u8]) -> T,
) -> Result<T> {
    let mut mapping = Mapping::on_submit(&encoder, buffer.clone());
    gpu.wait_for(gpu.submit(encoder))?;
    mapping.wait()?;
    let result = read(&mapping.view()?);
    buffer.unmap();
    Ok(result)
}

pub struct Readback<T> {
    /// Shared with the callback while a copy is on its way.
    mappable: Arc<wgpu::Buffer>,
    /// For the copies that are waited for.
    awaited: wgpu::Buffer,
    decode: fn(&[u8]) -> T,
    latest: Arc<Mutex<T>>,
}

impl<T: Clone + Default + Send + 'static> Readback<T> {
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
        self.replace(download(gpu, encoder, &self.awaited, self.decode)?);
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
