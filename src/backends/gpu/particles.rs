//! Moves the particles of cloths between buffers, and to the host.

use glam::{DVec3, UVec3, Vec3, Vec4};

use super::bodies;
use super::contact::IMPULSE_UNITS;
use super::storage::{HEAD_BYTES, PLACEMENT_STRIDE, TAIL_BYTES};
use super::transfer::StagedCopy;
use crate::Result;
use crate::model::ClothModel;
use crate::physics::motion::ColliderState;
use crate::pipeline::Impulses;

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
pub struct Download(pub(super) [StagedCopy; 4]);

impl Download {
    pub fn has_arrived(&self) -> Result<bool> {
        have_arrived(self.0.iter())
    }

    pub fn wait(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|copy| copy.mapping.wait())
    }

    /// Visits the position and the velocity of each vertex of cloth `index`, with its origin, which it also returns.
    pub fn read(
        &self,
        index: usize,
        cloth: &ClothModel,
        mut visit: impl FnMut(usize, Vec3, [Vec3; 2]),
    ) -> Result<Vec3> {
        let (heads, placements, tails) =
            (self.0[0].mapping.view()?, self.0[1].mapping.view()?, self.0[2].mapping.view()?);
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
        Ok(bodies::decode(&self.0[3].mapping.view()?))
    }
}

/// A copy of the [`Impulses`] of a frame, on its way to the host.
pub struct ImpulseDownload {
    /// If there is cloth, and if that has contacts.
    pub(super) reactions: Option<StagedCopy>,
    pub(super) on_colliders: Option<StagedCopy>,
}

impl ImpulseDownload {
    pub fn has_arrived(&self) -> Result<bool> {
        have_arrived(self.reactions.iter().chain(&self.on_colliders))
    }

    pub fn wait(&mut self) -> Result<()> {
        self.reactions.iter_mut().chain(&mut self.on_colliders).try_for_each(|copy| copy.mapping.wait())
    }

    pub fn read(&self) -> Result<Impulses> {
        let mut impulses = Impulses::default();
        if let Some(copy) = &self.reactions {
            let reactions: Vec<Vec4> = bytemuck::pod_collect_to_vec(&copy.mapping.view()?);
            impulses.reactions = reactions.into_iter().map(Vec4::truncate).collect();
        }
        if let Some(copy) = &self.on_colliders {
            let sums: Vec<[[[u32; 2]; 3]; 2]> = bytemuck::pod_collect_to_vec(&copy.mapping.view()?);
            impulses.on_colliders =
                sums.into_iter().map(|[along, against]| impulse(along) - impulse(against)).collect();
        }
        Ok(impulses)
    }
}

/// In N·s, from a low and a high word of fixed point for each axis.
fn impulse(axes: [[u32; 2]; 3]) -> DVec3 {
    let [low, high] = [0, 1].map(|word| UVec3::from(axes.map(|words| words[word])).as_dvec3());
    (high + low / (f64::from(u32::MAX) + 1.0)) / IMPULSE_UNITS
}

fn have_arrived<'a>(mut copies: impl Iterator<Item = &'a StagedCopy>) -> Result<bool> {
    copies.try_fold(true, |all, copy| Ok(copy.mapping.has_arrived()? && all))
}
