//! Moves the particles of cloths between buffers, and to the host.

use glam::Vec3;

use super::storage::{HEAD_BYTES, MAPPABLE, PLACEMENT_STRIDE, TAIL_BYTES};
use super::transfer::Mapping;
use super::{Gpu, bodies};
use crate::Result;
use crate::model::ClothModel;
use crate::physics::motion::ColliderState;

/// Where the particles of one cloth are on the device.
#[derive(Clone)]
pub struct Stored {
    /// Heads and placements, and perhaps tails.
    pub buffers: Vec<wgpu::Buffer>,
    pub cloth: usize,
    pub first_vertex: u32,
}

impl Stored {
    /// To the place of cloth `index` in the same kinds of buffers, of which the last may be left out.
    pub fn copy_to(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        targets: &[&wgpu::Buffer],
        index: usize,
        cloth: &ClothModel,
    ) {
        let vertices = [self.first_vertex, cloth.vertices().start, cloth.vertices().len() as u32].map(u64::from);
        let parts =
            [(vertices, HEAD_BYTES), ([self.cloth as u64, index as u64, 1], PLACEMENT_STRIDE), (vertices, TAIL_BYTES)];
        for ((source, target), ([from, to, count], bytes)) in self.buffers.iter().zip(targets).zip(parts) {
            encoder.copy_buffer_to_buffer(source, from * bytes, target, to * bytes, count * bytes);
        }
    }
}

/// A copy of an engine's heads, placements, tails and rigid bodies, on its way to the host.
pub struct Download([Mapping; 4]);

impl Download {
    /// It takes the buffers of a `spare` one, whose copy has come.
    pub fn record(
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        sources: [&wgpu::Buffer; 4],
        spare: Option<Self>,
    ) -> Result<Self> {
        let buffers = match spare.filter(|spare| spare.has_arrived().is_ok_and(|has_arrived| has_arrived)) {
            Some(Self(mappings)) => mappings.map(|Mapping { buffer, .. }| {
                buffer.unmap();
                buffer
            }),
            None => gpu.scoped(|| sources.map(|source| gpu.buffer("muslin copy", source.size(), MAPPABLE)))?,
        };
        for (source, copy) in sources.into_iter().zip(&buffers) {
            encoder.copy_buffer_to_buffer(source, 0, copy, 0, source.size());
        }
        Ok(Self(buffers.map(|buffer| Mapping::on_submit(encoder, buffer))))
    }

    pub fn has_arrived(&self) -> Result<bool> {
        self.0.iter().try_fold(true, |all, mapping| Ok(mapping.has_arrived()? && all))
    }

    pub fn wait(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(Mapping::wait)
    }

    /// Visits the position and the velocity of each vertex of cloth `index`, with its origin, which it also returns.
    pub fn read(
        &self,
        index: usize,
        cloth: &ClothModel,
        mut visit: impl FnMut(usize, Vec3, [Vec3; 2]),
    ) -> Result<Vec3> {
        let (heads, placements, tails) = (self.0[0].view()?, self.0[1].view()?, self.0[2].view()?);
        let vertices = cloth.vertices().start as usize..cloth.vertices().end as usize;
        let heads = &bytemuck::cast_slice::<u8, [f32; 4]>(&heads)[vertices.clone()];
        let tails = &bytemuck::cast_slice::<u8, [f32; 2]>(&tails)[vertices];
        let origin = Vec3::from_slice(&bytemuck::cast_slice::<u8, [f32; 8]>(&placements)[index]);
        for (local, (head, tail)) in heads.iter().zip(tails).enumerate() {
            visit(local, origin, [Vec3::from_slice(head), Vec3::new(head[3], tail[0], tail[1])]);
        }
        Ok(origin)
    }

    pub fn bodies(&self) -> Result<Vec<ColliderState>> {
        Ok(bodies::decode(&self.0[3].view()?))
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|mapping| mapping.buffer.size()).sum()
    }
}
