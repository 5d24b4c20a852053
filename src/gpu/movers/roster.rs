//! The buffers of `shaders/movers/roster.wgsl` and `list.wgsl`, which explain their fields.

use encase::ShaderType;
use glam::{UVec2, Vec3};

use crate::gpu::storage::STORAGE;
use crate::gpu::{Gpu, Uploader, encode, shader_struct};
use crate::limits::{MAX_BODIES, MAX_GRIPPED_PARTICLES};
use crate::model::Model;

/// The part of a `Roster` that comes before its entries.
pub const ROSTER_BYTES: u64 = 16 + 8 * MAX_BODIES as u64;

shader_struct!(Grip { arm: Vec3, mass: f32, travel: Vec3, normal: Vec3, lift: Vec3 });
shader_struct!(Near {
    start: Vec3,
    vertex: u32,
    origin: Vec3,
    cloth: u32,
    anchor: Vec3,
    mass: f32,
    bodies: UVec2,
    is_tied: u32,
    grip: Grip,
});

pub struct Roster {
    pub nears: wgpu::Buffer,
    pub words: wgpu::Buffer,
    pub mark_words: u32,
}

pub fn bytes(model: &Model) -> u64 {
    let room = model.particles().min(model.attachments().ties.len() + MAX_GRIPPED_PARTICLES as usize);
    ROSTER_BYTES + room as u64 * Near::min_size().get()
}

impl Roster {
    /// If there are both bodies and cloth.
    pub fn new(gpu: &Gpu, model: &Model) -> Option<Self> {
        let (particles, mark_words) = (model.particles() as u64, model.particles().div_ceil(32) as u32);
        (particles > 0 && !model.cast().bodies.is_empty()).then(|| Self {
            nears: gpu.buffer("muslin roster", bytes(model), STORAGE),
            words: gpu.buffer("muslin marks", 4 * (particles + u64::from(mark_words)), STORAGE),
            mark_words,
        })
    }

    /// Into new buffers.
    pub fn upload(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), model: &Model) {
        let (cloths, ties) = (model.cloths(), &model.attachments().ties);
        let mut masses = Vec::with_capacity(model.particles());
        cloths.iter().for_each(|cloth| masses.extend(cloth.vertices().map(|vertex| cloth.vertex_mass(vertex) as f32)));
        let tie = |&(vertex, body): &(u32, usize)| {
            let bodies = UVec2::new((1_u64 << body) as u32, (1_u64 << body >> 32) as u32);
            Near { vertex, mass: std::mem::take(&mut masses[vertex as usize]), bodies, is_tied: 1, ..Near::default() }
        };
        let nears: Vec<_> = ties.iter().map(tie).collect();
        cloths.iter().flat_map(|cloth| cloth.pins()).for_each(|&vertex| masses[vertex as usize] = 0.0);
        uploader.write_once(encoder, &self.words, 0, bytemuck::cast_slice(&masses));
        if !nears.is_empty() {
            uploader.write(encoder, &self.nears, bytemuck::bytes_of(&(nears.len() as u32)));
            uploader.write_once(encoder, &self.nears, ROSTER_BYTES, &encode(&nears));
        }
    }
}
