//! What the kernels carry from one frame to the next, for checkpoints: stretches of their buffers, as they are.

use std::ops::Range;

use encase::ShaderType;

use super::GpuEngine;
use crate::Result;
use crate::gpu::collision::Standing;
use crate::gpu::collision::buffers::{PAIR_COUNT_BYTES, Pair};
use crate::gpu::movers::bodies::{BODY_BYTES, BUMPS_BYTES};
use crate::gpu::movers::pins::Leash;
use crate::gpu::movers::roster::{Near, ROSTER_BYTES};
use crate::gpu::recipe::{HISTORY_PLANES, Recipe};
use crate::gpu::status::STATUS_BYTES;
use crate::gpu::storage::{HEAD_BYTES, MAPPABLE};
use crate::gpu::{Gpu, download};
use crate::model::Model;

type Stretch<'a> = (&'a wgpu::Buffer, Range<u64>);

fn whole(buffer: &wgpu::Buffer) -> Stretch<'_> {
    (buffer, 0..buffer.size())
}

impl GpuEngine {
    /// Waits for all work. The last part is the pairs that are listed; it is missing if they are out of date.
    pub fn memory(&self, model: &Model) -> Result<Vec<Vec<u8>>> {
        let mut parts =
            self.stretches(model).into_iter().map(|stretch| read(&self.gpu, stretch)).collect::<Result<Vec<_>>>()?;
        if let Some(own) = self.storage.collision.as_ref().filter(|_| self.standing != Standing::Fresh) {
            let count: u32 = bytemuck::pod_read_unaligned(&read(&self.gpu, (&own.ledger, PAIR_COUNT_BYTES))?);
            parts.push(read(
                &self.gpu,
                (&own.pairs, 0..own.pairs.size().min(u64::from(count) * Pair::min_size().get())),
            )?);
        }
        Ok(parts)
    }

    /// Straight after the state was replaced. Returns false, and changes nothing, if it is not of this build's kind.
    pub fn remember(&mut self, model: &Model, parts: &[Vec<u8>]) -> Result<bool> {
        let mut stretches = self.stretches(model);
        let pairs = self.storage.collision.as_ref().zip(parts.get(stretches.len()));
        stretches.extend(pairs.map(|(own, part)| (&own.pairs, 0..own.pairs.size().min(part.len() as u64 / 4 * 4))));
        if !stretches.iter().map(|(_, bytes)| bytes.end - bytes.start).eq(parts.iter().map(|part| part.len() as u64)) {
            return Ok(false);
        }
        let mut encoder = self.gpu.encoder();
        for ((buffer, bytes), part) in stretches.iter().zip(parts).filter(|(_, part)| !part.is_empty()) {
            self.uploader.write_once(&mut encoder, buffer, bytes.start, part);
        }
        self.gpu.wait(Some(self.gpu.queue().submit([encoder.finish()])))?;
        self.standing = if pairs.is_some() { Standing::Closed } else { Standing::Fresh };
        Ok(true)
    }

    fn stretches(&self, model: &Model) -> Vec<Stretch<'_>> {
        let (storage, attachments) = (&self.storage, model.attachments());
        let mut stretches = vec![(&storage.status, STATUS_BYTES..storage.status.size())];
        if Recipe::of(model) == Recipe::Implicit && model.particles() > 0 {
            let start = |plane: u32| {
                HEAD_BYTES * (u64::from(storage.table_vectors) + u64::from(plane) * model.particles() as u64)
            };
            stretches.push((&storage.scratch, start(HISTORY_PLANES.start)..start(HISTORY_PLANES.end)));
        }
        let [tethers, ties] = [attachments.tethers.len(), attachments.ties.len()].map(|count| count as u64);
        stretches.extend(
            storage
                .pins
                .iter()
                .filter(|_| tethers > 0)
                .map(|pins| (&pins.leashes, 0..tethers * Leash::min_size().get())),
        );
        stretches.extend(
            storage
                .roster
                .iter()
                .map(|roster| (&roster.nears, ROSTER_BYTES..ROSTER_BYTES + ties * Near::min_size().get())),
        );
        let bumps = storage.bumps.iter().map(|bumps| (bumps, 0..storage.body_count * BUMPS_BYTES));
        stretches.extend(bumps.flat_map(|bumps| [bumps, (&storage.bodies, 0..storage.body_count * BODY_BYTES)]));
        stretches.extend(storage.collision.iter().flat_map(|own| [whole(&own.nodes), whole(&own.ledger)]));
        stretches
    }
}

fn read(gpu: &Gpu, (buffer, bytes): Stretch) -> Result<Vec<u8>> {
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let (copy, mut encoder) =
        (gpu.guarded(|| gpu.buffer("muslin copy", bytes.end - bytes.start, MAPPABLE))?, gpu.encoder());
    encoder.copy_buffer_to_buffer(buffer, bytes.start, &copy, 0, copy.size());
    download(gpu, encoder, [&copy], |[bytes]| bytes.to_vec())
}
