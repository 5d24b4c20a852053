//! The buffers of a simulation. All cloths share them.

use encase::ShaderType;
use glam::IVec2;
use wgpu::BufferUsages;

use super::bodies::{BODIES_BYTES, BODY_BYTES, CONSTRAINTS_BYTES};
use super::meshes::Meshes;
use super::pins::Pins;
use super::scheme::Scheme;
use super::status::{CONTROL_BYTES, STATUS_BYTES};
use super::triangles::tables;
use super::{Gpu, KernelShape, colliders, contact, encode, layout};
use crate::limits::MAX_BODIES;
use crate::model::Model;

pub const HEAD_BYTES: u64 = 16;
pub const TAIL_BYTES: u64 = 8;
pub const PLACEMENT_STRIDE: u64 = 32;
pub const LOAD_BYTES: u64 = 16;
/// Entries in the tables of substeps and of edits, and the bytes from one to the next: the coarsest alignment
/// that a device may ask of uniform offsets.
pub const TABLE_ENTRIES: u32 = 256;
pub const TABLE_STRIDE: u32 = 256;

pub const STORAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_DST).union(BufferUsages::COPY_SRC);
pub const UNIFORM: BufferUsages = BufferUsages::UNIFORM.union(BufferUsages::COPY_DST);
pub const MAPPABLE: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

pub struct Storage {
    /// Both halves of the ping-pong.
    pub heads: [wgpu::Buffer; 2],
    pub tails: [wgpu::Buffer; 2],
    pub tiles: wgpu::Buffer,
    pub tile_count: u32,
    pub cloths: wgpu::Buffer,
    pub placements: wgpu::Buffer,
    pub colliders: wgpu::Buffer,
    /// A stand-in until the first load. `shaders/pipeline/integrators/passes.wgsl` says what follows them.
    pub loads: wgpu::Buffer,
    /// At its end, once forces have been measured.
    pub reaction_bytes: u64,
    /// Of the integrators that take several passes; else a stand-in.
    pub scratch: wgpu::Buffer,
    pub substeps: wgpu::Buffer,
    pub edit: wgpu::Buffer,
    pub status: wgpu::Buffer,
    /// If any cloth has contacts.
    pub contact: Option<contact::Buffers>,
    /// The colliders that have keys.
    pub tracks: u32,
    /// With room for as many as a scene may have, so that they outlive any change of it.
    pub bodies: wgpu::Buffer,
    pub body_count: u64,
    /// If there are bodies.
    pub constraints: Option<wgpu::Buffer>,
    pub meshes: Option<Meshes>,
    /// Once any pin has moved.
    pub pins: Option<Pins>,
}

impl Storage {
    pub fn new(gpu: &Gpu, model: &Model, shape: KernelShape) -> Self {
        // A binding cannot be empty.
        let (particles, cloths) = (model.particles().max(1) as u64, model.cloths().len().max(1) as u64);
        let (tiles, tile_count) = tile_table(gpu, model, shape);
        Self {
            heads: [(); 2].map(|()| gpu.buffer("muslin heads", particles * HEAD_BYTES, STORAGE)),
            tails: [(); 2].map(|()| gpu.buffer("muslin tails", particles * TAIL_BYTES, STORAGE)),
            tiles,
            tile_count,
            cloths: array_of::<layout::Cloth>(gpu, "muslin cloths", cloths),
            placements: array_of::<layout::Placement>(gpu, "muslin placements", cloths),
            colliders: array_of::<layout::Collider>(gpu, "muslin colliders", colliders::rows(model) as u64),
            loads: gpu.buffer("muslin loads", LOAD_BYTES, STORAGE),
            scratch: gpu.buffer("muslin scratch", scratch_bytes(model, shape), STORAGE),
            substeps: gpu.buffer("muslin substeps", (TABLE_ENTRIES * TABLE_STRIDE).into(), UNIFORM),
            edit: gpu.buffer("muslin edit", (TABLE_ENTRIES * TABLE_STRIDE).into(), UNIFORM),
            status: gpu.buffer("muslin status", STATUS_BYTES + cloths * CONTROL_BYTES, STORAGE),
            reaction_bytes: 0,
            tracks: 0,
            bodies: gpu.buffer("muslin bodies", BODIES_BYTES, STORAGE),
            body_count: 0,
            constraints: None,
            meshes: None,
            pins: None,
            contact: None,
        }
    }

    /// Without the reactions.
    pub fn load_bytes(&self) -> u64 {
        self.loads.size() - self.reaction_bytes
    }

    pub fn has_loads(&self) -> bool {
        self.load_bytes() > LOAD_BYTES
    }

    /// To so many bytes of loads and of reactions. Returns the buffer that it replaces.
    pub fn grow_loads(&mut self, gpu: &Gpu, [loads, reactions]: [u64; 2]) -> wgpu::Buffer {
        self.reaction_bytes = reactions;
        std::mem::replace(&mut self.loads, gpu.buffer("muslin loads", loads + reactions, STORAGE))
    }

    /// What a kernel means by a `name`, while the state is in that `half` of the ping-pong.
    pub fn binding(&self, name: &str, half: usize) -> wgpu::BufferBinding<'_> {
        let buffer = match name {
            "substep" | "first_substep" | "substeps" => Some(&self.substeps),
            "heads" => Some(&self.heads[half]),
            "tails" => Some(&self.tails[half]),
            // Edits are staged in the other half.
            "next_heads" | "values" => Some(&self.heads[1 - half]),
            "next_tails" | "vertices" => Some(&self.tails[1 - half]),
            "tiles" => Some(&self.tiles),
            "cloths" => Some(&self.cloths),
            "placements" => Some(&self.placements),
            "colliders" => Some(&self.colliders),
            "loads" => Some(&self.loads),
            "scratch" => Some(&self.scratch),
            "edit" => Some(&self.edit),
            "status" => Some(&self.status),
            "bodies" => Some(&self.bodies),
            "constraints" => self.constraints.as_ref(),
            "meshes" => self.meshes.as_ref().map(|meshes| &meshes.entries),
            "mesh_nodes" => self.meshes.as_ref().map(|meshes| &meshes.nodes),
            "mesh_triangles" => self.meshes.as_ref().map(|meshes| &meshes.triangles),
            "mesh_vertices" => self.meshes.as_ref().map(|meshes| &meshes.vertices),
            "manifolds" => self.meshes.as_ref().map(|meshes| &meshes.manifolds),
            "carriers" => self.pins.as_ref().map(|pins| &pins.carriers),
            "moving_pins" => self.pins.as_ref().map(|pins| &pins.moving_pins),
            _ => self.contact.as_ref().and_then(|contact| contact.find(name)),
        };
        let size = match name {
            "substep" | "first_substep" => Some(layout::Substep::min_size()),
            "edit" => Some(layout::Edit::min_size()),
            "turn" => wgpu::BufferSize::new(16),
            // A kernel counts the bodies by the size of their binding. With the count in a uniform, Mesa's
            // software adapter unrolls its loops anew for every dispatch, which takes a hundred times as long.
            "bodies" => wgpu::BufferSize::new(self.body_count * BODY_BYTES),
            _ => None,
        };
        wgpu::BufferBinding { buffer: buffer.expect("a kernel is bound only once its buffers exist"), offset: 0, size }
    }

    pub fn collider_capacity(&self) -> usize {
        (self.colliders.size() / layout::Collider::min_size()) as usize
    }

    pub fn grow_colliders(&mut self, gpu: &Gpu, count: usize) {
        self.colliders = array_of::<layout::Collider>(gpu, "muslin colliders", count.next_power_of_two() as u64);
    }

    /// For a new model.
    pub fn renew_movers(&mut self, gpu: &Gpu, model: &Model) {
        self.pins = None;
        let constraints = || gpu.buffer("muslin constraints", u64::from(MAX_BODIES) * CONSTRAINTS_BYTES, STORAGE);
        self.constraints =
            (!model.collider_set().bodies.is_empty()).then(|| self.constraints.take().unwrap_or_else(constraints));
        let earlier = self.meshes.take().filter(|meshes| meshes.are_of(model));
        self.meshes = self.constraints.is_some().then(|| earlier.unwrap_or_else(|| Meshes::new(gpu, model)));
        self.tracks = colliders::tracks(model) as u32;
        self.body_count = model.collider_set().bodies.len() as u64;
    }

    pub fn retile(&mut self, gpu: &Gpu, model: &Model, shape: KernelShape) {
        (self.tiles, self.tile_count) = tile_table(gpu, model, shape);
    }

    pub fn fit_scratch(&mut self, gpu: &Gpu, model: &Model, shape: KernelShape) {
        let bytes = scratch_bytes(model, shape);
        if bytes != self.scratch.size() {
            self.scratch = gpu.buffer("muslin scratch", bytes, STORAGE);
        }
    }

    pub fn bytes(&self) -> u64 {
        let others =
            [&self.tiles, &self.cloths, &self.placements, &self.colliders, &self.loads, &self.scratch, &self.substeps];
        let buffers = self.heads.iter().chain(&self.tails).chain(others);
        let buffers = buffers
            .chain(self.pins.iter().flat_map(|pins| [&pins.carriers, &pins.moving_pins]))
            .chain(&self.constraints);
        let buffers = buffers.chain(self.meshes.iter().flat_map(Meshes::buffers));
        buffers.map(wgpu::Buffer::size).sum::<u64>() + self.contact.as_ref().map_or(0, contact::Buffers::bytes)
    }
}

/// With all that follows them.
pub fn load_bytes(model: &Model) -> u64 {
    let planes = model.particles() as u64 * if model.rounds().is_some() { 2 } else { 1 };
    LOAD_BYTES * tables(model).last().filter(|_| model.has_mesh_cloth()).map_or(planes, |last| last.end.into())
}

/// The planes of the model's integrator, and a sum for each tile.
pub fn scratch_bytes(model: &Model, shape: KernelShape) -> u64 {
    let planes = u64::from(Scheme::of(model).planes());
    HEAD_BYTES
        * if planes == 0 || model.particles() == 0 { 1 } else { planes * model.particles() as u64 + shape.tiles(model) }
}

/// A binding cannot be empty, so there is room for one at least.
pub fn array_of<T: ShaderType>(gpu: &Gpu, label: &str, count: u64) -> wgpu::Buffer {
    gpu.buffer(label, count.max(1) * T::min_size().get(), STORAGE)
}

fn tile_table(gpu: &Gpu, model: &Model, shape: KernelShape) -> (wgpu::Buffer, u32) {
    let mut tiles = Vec::new();
    for (index, cloth) in (0..).zip(model.cloths()) {
        let [columns, rows] = shape.tile(cloth).map(|count| count as usize);
        for row in (0..cloth.rows as i32).step_by(rows) {
            tiles.extend((0..cloth.columns as i32).step_by(columns).map(|column| layout::Tile {
                corner: IVec2::new(column, row),
                cloth: index,
                ..Default::default()
            }));
        }
    }
    (gpu.filled("muslin tiles", &encode(&tiles), STORAGE), tiles.len() as u32)
}
