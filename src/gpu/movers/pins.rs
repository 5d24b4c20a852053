//! The buffers of `shaders/movers/steer.wgsl`, which explains their fields.

use encase::ShaderType;
use glam::{Mat3, Vec3};

use super::bodies::split;
use crate::engine::Span;
use crate::gpu::colliders::substeps_a_batch;
use crate::gpu::storage::array_of;
use crate::gpu::{Gpu, Uploader, encode, shader_struct};

shader_struct!(Carrier { axes: Mat3, inverse_axes: Mat3, origin: Vec3, offset: Vec3 });
shader_struct!(Leash { anchor: Vec3, vertex: u32, origin: Vec3, cloth: u32, carrier: u32 });

pub struct Pins {
    pub carriers: wgpu::Buffer,
    /// The tethers, then the pins that are led to a goal.
    pub leashes: wgpu::Buffer,
}

fn carrier_rows(span: &Span) -> u64 {
    (span.model.attachments().carriers.len() * (substeps_a_batch(span.model) + 1)) as u64
}

impl Pins {
    /// With room for every pin, so that one more goal never costs the tethers their anchors.
    pub fn new(gpu: &Gpu, span: &Span) -> Self {
        let pins: usize = span.model.cloths().iter().map(|cloth| cloth.pins().len()).sum();
        Self {
            carriers: array_of::<Carrier>(gpu, "muslin carriers", carrier_rows(span)),
            leashes: array_of::<Leash>(gpu, "muslin leashes", pins as u64),
        }
    }

    pub fn capacity(&self) -> u32 {
        (self.leashes.size() / Leash::min_size()) as u32
    }

    /// For a `span` that is one batch.
    pub fn upload(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), span: &Span) {
        let substeps = &span.substeps;
        let (model, attachments) = (span.model, span.model.attachments());
        let leash = |vertex: u32| Leash { vertex, cloth: model.cloth_index(vertex) as u32, ..Leash::default() };
        if span.reanchors_at(substeps.start) && !attachments.tethers.is_empty() {
            let tethers = attachments
                .tethers
                .iter()
                .map(|&(vertex, carrier)| Leash { carrier: carrier as u32 + 1, ..leash(vertex) });
            uploader.write(encoder, &self.leashes, &encode(&tethers.collect::<Vec<_>>()));
        }
        if (substeps.start == 0 || span.reanchors) && !span.pin_goals.is_empty() {
            let led = span.pin_goals.iter().map(|(&vertex, &goal)| {
                let (origin, anchor) = split(goal);
                Leash { origin, anchor, ..leash(vertex) }
            });
            let offset = attachments.tethers.len() as u64 * Leash::min_size().get();
            uploader.write_at(encoder, &self.leashes, offset, &encode(&led.collect::<Vec<_>>()));
        }
        let rows = (substeps.start..=substeps.end).flat_map(|substep| {
            attachments.carriers.iter().map(move |&carrier| {
                let placement = span.carrier(carrier, substep);
                let (origin, offset) = split(placement.translation);
                let inverse = span.reanchors_at(substep).then(|| span.carrier_inverse(carrier, substep));
                let inverse_axes = inverse.unwrap_or_default().matrix3.as_mat3();
                Carrier { axes: placement.matrix3.as_mat3(), inverse_axes, origin, offset }
            })
        });
        if !attachments.carriers.is_empty() {
            uploader.write(encoder, &self.carriers, &encode(&rows.collect::<Vec<_>>()));
        }
    }
}
