//! Measures what the cloth and the colliders do to each other in a frame.

use super::GpuEngine;
use crate::Result;
use crate::backends::gpu::ImpulseDownload;
use crate::backends::gpu::storage::{LOAD_BYTES, load_bytes};
use crate::backends::gpu::transfer::whole;
use crate::model::Model;

pub(super) fn reaction_bytes(model: &Model) -> u64 {
    LOAD_BYTES * model.particles() as u64
}

impl GpuEngine {
    pub fn check_can_measure(&self, model: &Model) -> Result<()> {
        if load_bytes(model).max(self.storage.load_bytes()) + reaction_bytes(model) <= self.gpu.max_binding_bytes() {
            return Ok(());
        }
        Err(model.invalid_size(format!("{} has no room to measure forces; use fewer particles", self.gpu.info().name)))
    }

    pub(super) fn clear_impulses(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.storage.loads, self.storage.load_bytes(), None);
        self.storage.contact.iter().for_each(|contact| encoder.clear_buffer(contact.get("impulses"), 0, None));
    }

    /// Those of the frame that was measured last.
    pub fn download_impulses(&self, encoder: &mut wgpu::CommandEncoder) -> Result<ImpulseDownload> {
        let (storage, mut copy) = (&self.storage, |region| self.staging.copy(&self.gpu, encoder, region));
        let reactions =
            (storage.reaction_bytes > 0).then(|| (&storage.loads, storage.load_bytes()..storage.loads.size()));
        Ok(ImpulseDownload {
            reactions: reactions.map(&mut copy).transpose()?,
            on_colliders: storage.contact.as_ref().map(|contact| copy(whole(contact.get("impulses")))).transpose()?,
        })
    }
}
