//! What the kernels carry from one frame to the next, for checkpoints: regions of their buffers, as they are.

use encase::ShaderType;

use super::GpuEngine;
use crate::Result;
use crate::backends::gpu::bodies::{BODY_BYTES, CONSTRAINTS_BYTES};
use crate::backends::gpu::contact::buffers::Contact;
use crate::backends::gpu::pins::MovingPin;
use crate::backends::gpu::scheme::{HISTORY_PLANES, Scheme};
use crate::backends::gpu::status::STATUS_BYTES;
use crate::backends::gpu::storage::{HEAD_BYTES, MAPPABLE};
use crate::backends::gpu::transfer::{Region, whole};
use crate::backends::gpu::{Gpu, download};
use crate::model::Model;

impl GpuEngine {
    /// Waits for all work. The last part is the contacts, if there can be any.
    pub fn memory(&self, model: &Model) -> Result<Vec<Vec<u8>>> {
        let mut parts =
            self.regions(model).into_iter().map(|region| read(&self.gpu, region)).collect::<Result<Vec<_>>>()?;
        if let Some(own) = &self.storage.contact {
            let count: u32 = bytemuck::pod_read_unaligned(&read(&self.gpu, (own.get("tallies"), 0..4))?);
            parts.push(read(&self.gpu, (own.get("contacts"), 0..u64::from(count) * Contact::min_size().get()))?);
        }
        Ok(parts)
    }

    /// Straight after the state was replaced. Returns false, and changes nothing, if it is not of this build's kind.
    pub fn remember(&mut self, model: &Model, parts: &[Vec<u8>]) -> Result<bool> {
        let mut regions = self.regions(model);
        let (contacts, length) =
            (self.storage.contact.as_ref().map(|own| own.get("contacts")), parts.last().map_or(0, Vec::len));
        regions.extend(contacts.map(|contacts| (contacts, 0..contacts.size().min(length as u64 / 4 * 4))));
        if !regions.iter().map(|(_, bytes)| bytes.end - bytes.start).eq(parts.iter().map(|part| part.len() as u64)) {
            return Ok(false);
        }
        let mut encoder = self.gpu.encoder();
        for ((buffer, bytes), part) in regions.iter().zip(parts).filter(|(_, part)| !part.is_empty()) {
            self.uploader.write_once(&mut encoder, buffer, bytes.start, part);
        }
        self.gpu.wait_for(self.gpu.submit(encoder))?;
        Ok(true)
    }

    #[cfg(test)]
    pub fn pairs(&self, model: &Model) -> Vec<[u32; 4]> {
        let (own, topology) = (self.storage.contact.as_ref().unwrap(), crate::model::Topology::plain(model));
        let words = |name| bytemuck::pod_collect_to_vec::<u8, u32>(&read(&self.gpu, whole(own.get(name))).unwrap());
        let (pairs, features) = (words("pairs"), topology.features.as_flattened().concat());
        let nodes = |&[first, second, class, _, _]: &[u32; 5]| {
            let split = crate::pipeline::contact::Class::SEARCHED.get(class as usize)?.shape().split();
            let nodes = [&features[first as usize][..split], &features[second as usize]].concat();
            Some([0, 1, 2, 3].map(|corner| topology.name(nodes[corner])))
        };
        pairs.as_chunks().0[..words("tallies")[2] as usize].iter().filter_map(nodes).collect()
    }

    fn regions(&self, model: &Model) -> Vec<Region<'_>> {
        let (storage, attachments) = (&self.storage, model.attachments());
        let mut regions = vec![(&storage.status, STATUS_BYTES..storage.status.size())];
        if Scheme::of(model) == Scheme::Implicit && model.particles() > 0 {
            let start = |plane: u32| HEAD_BYTES * u64::from(plane) * model.particles() as u64;
            regions.push((&storage.scratch, start(HISTORY_PLANES.start)..start(HISTORY_PLANES.end)));
        }
        let carried_pins = attachments.carried_pins.len() as u64;
        regions.extend(
            storage
                .pins
                .iter()
                .filter(|_| carried_pins > 0)
                .map(|pins| (&pins.moving_pins, 0..carried_pins * MovingPin::min_size().get())),
        );
        let constraints =
            storage.constraints.iter().map(|constraints| (constraints, 0..storage.body_count * CONSTRAINTS_BYTES));
        regions.extend(
            constraints.flat_map(|constraints| [constraints, (&storage.bodies, 0..storage.body_count * BODY_BYTES)]),
        );
        regions.extend(storage.contact.iter().map(|own| whole(own.get("tallies"))));
        // Only the nodes' anchors are needed.
        regions
            .extend(storage.contact.iter().filter(|_| !attachments.ties.is_empty()).map(|own| whole(own.get("nodes"))));
        regions
    }
}

fn read(gpu: &Gpu, (buffer, bytes): Region) -> Result<Vec<u8>> {
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let (copy, mut encoder) =
        (gpu.scoped(|| gpu.buffer("muslin copy", bytes.end - bytes.start, MAPPABLE))?, gpu.encoder());
    encoder.copy_buffer_to_buffer(buffer, bytes.start, &copy, 0, copy.size());
    download(gpu, encoder, &copy, <[u8]>::to_vec)
}
