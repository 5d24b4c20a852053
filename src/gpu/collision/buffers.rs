//! The buffers of self-collision. `shaders/collision/` explains their fields.

use encase::ShaderType;
use glam::{UVec4, Vec3, Vec4};

use super::tasks::Mode;
use crate::gpu::storage::{STORAGE, TABLE_STRIDE, UNIFORM, array_of};
use crate::gpu::{Gpu, encode, shader_struct};
use crate::model::{Members, Model};
use crate::physics::press::backdating;

/// Words for each member, after the ledger's own.
pub const TALLIES: u32 = 9;
pub const LEDGER_BYTES: u64 = 68;
/// Where the ledger counts the pairs.
pub const PAIR_COUNT_BYTES: std::ops::Range<u64> = 12..16;
/// Automatic room for each member of thin cloth, and the pairs for each contact that there is room for.
const PAIRS_A_MEMBER: f64 = 96.0;
const PAIRS_A_CONTACT: u64 = 3;
const MAX_AUTOMATIC_PAIRS: f64 = 1024.0;

shader_struct!(Round { mode: u32, members: u32, faces: u32, middle: u32, seconds: f32, backdated: f32 });
shader_struct!(Layer { cloth: u32, thickness: f32, friction: f32, spacing: f32, grain: f32, mass: f32 });
shader_struct!(Node {
    rest: Vec3,
    layer: u32,
    position: Vec3,
    mobility: f32,
    velocity: Vec3,
    vertex: u32,
    start: Vec3,
    is_mended: u32,
    start_velocity: Vec3,
    moved: Vec3,
    anchor: Vec3,
    stride: Vec3,
    travel: Vec3,
    first_travel: Vec3,
    load: Vec4,
});
shader_struct!(Pair { members: UVec4, hold: Vec3, clearance: f32, thickness: f32, is_edges: u32 });
shader_struct!(Contact {
    members: UVec4,
    weights: Vec4,
    normal: Vec3,
    speed: f32,
    impulse: Vec3,
    squeeze: f32,
    pair: u32,
    next: u32,
    is_edges: u32,
    friction: f32,
});
/// Two vectors.
const BOX_BYTES: u64 = 32;

pub struct Buffers {
    pub member_count: u32,
    pub face_count: u32,
    /// One entry for each mode.
    pub rounds: wgpu::Buffer,
    pub nodes: wgpu::Buffer,
    pub ledger: wgpu::Buffer,
    pub layers: wgpu::Buffer,
    pub faces: wgpu::Buffer,
    pub boxes: wgpu::Buffer,
    pub pairs: wgpu::Buffer,
    pub contacts: wgpu::Buffer,
}

impl Buffers {
    /// The model must have a cloth that collides with itself.
    pub fn new(gpu: &Gpu, model: &Model) -> Self {
        let all = Members::new(model);
        let (members, faces) = (all.members.len() as u64, all.faces.len() as u64);
        let nodes = (0..).zip(&all.members).map(|(index, member)| Node {
            rest: member.rest,
            layer: member.layer,
            mobility: member.mobility as f32,
            vertex: all.vertex(model, index),
            ..Node::default()
        });
        let layers = all.layers.iter().map(|layer| Layer {
            cloth: layer.cloth as u32,
            thickness: layer.thickness as f32,
            friction: layer.friction as f32,
            spacing: layer.spacing as f32,
            grain: layer.grain as f32,
            mass: layer.mass as f32,
        });
        let corners: Vec<_> = all.faces.iter().map(|face| glam::UVec3::from(face.corners).extend(face.owned)).collect();
        let room = (members * pairs_a_member(model, &all)).min(gpu.max_binding_bytes() / Pair::min_size().get());
        Self {
            member_count: members as u32,
            face_count: faces as u32,
            rounds: gpu.filled("muslin rounds", &round_table(model, &all), UNIFORM),
            nodes: gpu.filled("muslin nodes", &encode(&nodes.collect::<Vec<_>>()), STORAGE),
            ledger: gpu.buffer("muslin ledger", LEDGER_BYTES + 4 * u64::from(TALLIES) * members, STORAGE),
            layers: gpu.filled("muslin layers", &encode(&layers.collect::<Vec<_>>()), STORAGE),
            faces: gpu.filled("muslin faces", bytemuck::cast_slice(&corners), STORAGE),
            boxes: gpu.buffer("muslin boxes", box_bytes(faces), STORAGE),
            pairs: array_of::<Pair>(gpu, "muslin pairs", room),
            contacts: array_of::<Contact>(gpu, "muslin contacts", room / PAIRS_A_CONTACT),
        }
    }

    pub fn bytes(&self) -> u64 {
        let Self { rounds, nodes, ledger, layers, faces, boxes, pairs, contacts, .. } = self;
        [rounds, nodes, ledger, layers, faces, boxes, pairs, contacts].into_iter().map(wgpu::Buffer::size).sum()
    }
}

/// Of the buffers that cannot be made smaller.
pub fn largest_bytes(model: &Model) -> u64 {
    let colliding = || model.colliding_cloths();
    let members: usize = colliding().map(|cloth| cloth.vertices().len()).sum();
    let faces: usize = colliding().map(crate::ClothModel::triangle_count).sum();
    (members as u64 * Node::min_size().get()).max(box_bytes(faces as u64))
}

/// Each level has a quarter as many as the one below, rounded up.
fn box_bytes(faces: u64) -> u64 {
    BOX_BYTES * (faces + faces / 3 + 16)
}

/// Thick cloth touches more of its surroundings.
fn pairs_a_member(model: &Model, all: &Members) -> u64 {
    let thickest = all.layers.iter().map(|layer| layer.thickness / layer.spacing).fold(0.0, f64::max);
    let automatic = (PAIRS_A_MEMBER * (1.0 + thickest).powi(2)).min(MAX_AUTOMATIC_PAIRS);
    model.scene().solver.max_pairs.map_or(automatic as u64, u64::from)
}

fn round_table(model: &Model, all: &Members) -> Vec<u8> {
    let entry = |mode: usize| {
        let mut bytes = encode(&Round {
            mode: mode as u32,
            members: all.members.len() as u32,
            faces: all.faces.len() as u32,
            middle: all.middle,
            seconds: model.round_seconds() as f32,
            backdated: (backdating(model.scene().solver.integrator) * model.substep_seconds()) as f32,
        });
        bytes.resize(TABLE_STRIDE as usize, 0);
        bytes
    };
    (0..Mode::NAMES.len()).flat_map(entry).collect()
}
