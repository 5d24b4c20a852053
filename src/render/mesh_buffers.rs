//! The vertex and index buffers that cloth is drawn from.

use std::ops::Range;
use std::sync::Arc;

use encase::ShaderType;
use wgpu::BufferUsages;

use crate::backends::gpu::kernel::{Kernel, LINEAR_WORKGROUP};
use crate::backends::gpu::source::Program;
use crate::backends::gpu::storage::{HEAD_BYTES, STORAGE, UNIFORM, array_of};
use crate::backends::gpu::{Gpu, Stored, Uploader, encode, layout};
use crate::model::{Model, Pose};
use crate::simulation::Moment;
use crate::{Result, Simulation, State};

const VERTEX_BYTES: u64 = size_of::<Vertex>() as u64;
const TANGENT_BYTES: u64 = size_of::<[f32; 4]>() as u64;
const TRIANGLE_BYTES: u64 = size_of::<[u32; 3]>() as u64;

/// One vertex in [`MeshBuffers::vertices`]: 32 bytes.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// The position in world coordinates, in m.
    pub position: [f32; 3],
    /// The unit normal, pointing out of the front face.
    pub normal: [f32; 3],
    /// The texture coordinates, as given by [`Model::uvs`].
    pub uv: [f32; 2],
}

impl Vertex {
    /// The vertex buffer layout for a render pipeline: position at location 0, normal at 1 and UV at 2.
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: VERTEX_BYTES,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2],
    };

    /// The vertex buffer layout of [`MeshBuffers::tangents`], at location 3.
    pub const TANGENT_LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: TANGENT_BYTES,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![3 => Float32x4],
    };
}

/// GPU buffers that hold all cloths of a simulation as one indexed triangle list, with normals computed on the GPU.
///
/// The same `wgpu::Buffer`s stay in use until a cloth is added or removed. Every backend is supported: the state of a
/// simulation on the CPU or on another device is uploaded.
pub struct MeshBuffers {
    gpu: Gpu,
    model: Model,
    vertices: wgpu::Buffer,
    tangents: wgpu::Buffer,
    indices: wgpu::Buffer,
    index_ranges: Vec<Range<u32>>,
    sheets: wgpu::Buffer,
    fans: wgpu::Buffer,
    kernel: Kernel,
    /// Places the vertices of the render meshes, if there are any, of which there are so many.
    follower: Option<(Kernel, wgpu::BindGroup, u32)>,
    /// The latest, and once the simulation is drawn between its frames the one before.
    snapshots: Vec<Snapshot>,
    /// Each with its first vertex and its uniform.
    parts: Vec<(u32, wgpu::Buffer)>,
    uploader: Uploader,
    /// Of the last update: for each collider its pose, and the rigid bodies if they live on this GPU.
    pub(crate) poses: Vec<Option<Arc<Pose>>>,
    pub(crate) bodies: Option<wgpu::Buffer>,
}

/// The positions of all cloths at one moment.
struct Snapshot {
    /// Heads and placements.
    buffers: [wgpu::Buffer; 2],
    moment: Option<Moment>,
    /// For each part, with this as the latest.
    groups: Vec<wgpu::BindGroup>,
}

impl Snapshot {
    fn stored(&self, model: &Model, cloth: usize) -> Stored {
        Stored { buffers: self.buffers.to_vec(), cloth, first_vertex: model.cloths()[cloth].vertices().start }
    }
}

crate::opaque::opaque_debug!(MeshBuffers);

impl MeshBuffers {
    /// Creates buffers for the cloths of `model`. The vertices are zero until the first update.
    pub fn new(gpu: &Gpu, model: &Model) -> Result<Self> {
        Self::check_size(gpu, model)?;
        let kernel = gpu.kernel(Program::Surface)?;
        let mut triangles = Vec::with_capacity(model.triangle_count());
        let (mut index_ranges, mut points) = (Vec::new(), Vec::new());
        for cloth in model.cloths() {
            let first = 3 * triangles.len() as u32;
            match &cloth.render_surface {
                Some(surface) => {
                    let first = (model.particles() + points.len()) as u32;
                    triangles.extend(surface.faces.iter().map(|face| face.map(|vertex| first + vertex)));
                    points.extend(surface.points.iter().map(|point| layout::RenderPoint::new(cloth, point)));
                }
                None => triangles.extend(cloth.triangles()),
            }
            index_ranges.push(first..3 * triangles.len() as u32);
        }
        // A binding cannot be empty.
        triangles.resize(triangles.len().max(1), [0; 3]);
        let (mut sheets, mut fans) = (Vec::new(), vec![0]);
        for cloth in model.cloths() {
            sheets.push(layout::Sheet::new(cloth, fans.len() as u32));
            cloth.mesh.iter().for_each(|mesh| crate::backends::gpu::triangles::encode_fans(mesh, &mut fans));
        }
        let count = (model.particles() + points.len()).max(1) as u64;
        // The kernel of the render meshes is bound to all vertices at once.
        let of_points = if points.is_empty() { 0 } else { (count * VERTEX_BYTES).max(points.size().get()) };
        if of_points.max(size_of_val(&fans[..]) as u64) > gpu.max_binding_bytes() {
            return Err(model
                .invalid_size(format!("its meshes are too large to draw on {}; use coarser ones", gpu.info().name)));
        }
        let shared = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let part = |first_vertex| (first_vertex, gpu.buffer("muslin part", layout::Part::min_size().get(), UNIFORM));
        let mut buffers = gpu.scoped(|| Self {
            gpu: gpu.clone(),
            model: model.clone(),
            vertices: gpu.buffer("muslin vertices", count * VERTEX_BYTES, BufferUsages::VERTEX | shared),
            tangents: gpu.buffer("muslin tangents", count * TANGENT_BYTES, BufferUsages::VERTEX | shared),
            indices: gpu.filled("muslin indices", bytemuck::cast_slice(&triangles), BufferUsages::INDEX | shared),
            index_ranges,
            sheets: gpu.filled("muslin sheets", &encode(&sheets), BufferUsages::STORAGE),
            fans: gpu.filled("muslin fans", bytemuck::cast_slice(&fans), BufferUsages::STORAGE),
            kernel,
            follower: None,
            snapshots: Vec::new(),
            parts: (0..model.particles() as u32).step_by(part_size(gpu) as usize).map(part).collect(),
            uploader: Uploader::new(gpu),
            poses: Vec::new(),
            bodies: None,
        })?;
        if !points.is_empty() {
            let kernel = gpu.kernel(Program::RenderMesh)?;
            let group = gpu.scoped(|| {
                let points = gpu.filled("muslin render points", &encode(&points), BufferUsages::STORAGE);
                kernel.bind(gpu, |name| match name {
                    "render_points" => points.as_entire_buffer_binding(),
                    "tangents" => buffers.tangents.as_entire_buffer_binding(),
                    _ => buffers.vertices.as_entire_buffer_binding(),
                })
            })?;
            buffers.follower = Some((kernel, group, points.len() as u32));
        }
        buffers.add_snapshot()?;
        Ok(buffers)
    }

    fn check_size(gpu: &Gpu, model: &Model) -> Result<()> {
        let limit = (gpu.device().limits().max_buffer_size / VERTEX_BYTES.max(2 * TRIANGLE_BYTES))
            .min(gpu.max_particles().into());
        if model.particles() as u64 <= limit {
            return Ok(());
        }
        let (particles, name) = (model.particles(), &gpu.info().name);
        Err(model.invalid_size(format!("{particles} particles are too many to draw on {name}; use at most {limit}")))
    }

    /// Records the commands that bring the vertices up to date with `simulation`.
    ///
    /// If the simulation is driven by [elapsed time](Simulation::advance), the vertices are interpolated between the
    /// last two states that this method has seen.
    pub fn update(&mut self, encoder: &mut wgpu::CommandEncoder, simulation: &mut Simulation) -> Result<()> {
        let (moment, shown) = (simulation.moment(), simulation.shown_time());
        // Another simulation of the same cloths goes on in the same buffers.
        let has_others = self.snapshots[0].moment.as_ref().is_some_and(|last| {
            let is_known = |handle| last.cloths.binary_search_by_key(&handle, |&(own, _)| own).is_ok();
            !last.handles().eq(moment.handles()) && (simulation.scene().is_edited() || moment.handles().any(is_known))
        });
        if has_others || !self.fits(simulation.model()) {
            self.replace_cloths(encoder, simulation.model(), &moment)?;
        }
        let stored = simulation.encode_edits_on(&self.gpu, encoder)?;
        if shown < moment.time && self.snapshots.len() == 1 {
            self.add_snapshot()?;
        }
        if self.snapshots[0].moment.as_ref().is_some_and(|last| last.time != moment.time) {
            self.snapshots.rotate_left(1);
        }
        match stored {
            Some((cloths, bodies)) => {
                for (index, (stored, cloth)) in cloths.iter().zip(self.model.cloths()).enumerate() {
                    stored.copy_to(encoder, &self.snapshots[0].buffers.each_ref(), index, cloth);
                }
                (self.poses, self.bodies) = (simulation.poses(), bodies);
            }
            None => self.write(encoder, &simulation.state()?),
        }
        let mut lag = 0.0;
        if let [latest, Snapshot { buffers, moment: Some(earlier), .. }] = &mut self.snapshots[..]
            && earlier.time < moment.time
        {
            // A cloth that has jumped is not drawn on the way.
            for index in (0..moment.cloths.len()).filter(|&index| earlier.cloths[index] != moment.cloths[index]) {
                latest.stored(&self.model, index).copy_to(
                    encoder,
                    &buffers.each_ref(),
                    index,
                    &self.model.cloths()[index],
                );
            }
            earlier.cloths.clone_from(&moment.cloths);
            lag = ((moment.time - shown) / (moment.time - earlier.time)).min(1.0);
        }
        self.snapshots[0].moment = Some(moment);
        self.encode_surface(encoder, lag);
        Ok(())
    }

    /// Makes new buffers, which take over the snapshots of the cloths that are still there `now`.
    fn replace_cloths(&mut self, encoder: &mut wgpu::CommandEncoder, model: &Model, now: &Moment) -> Result<()> {
        let mut new = Self::new(&self.gpu, model)?;
        if self.snapshots.len() > 1 {
            new.add_snapshot()?;
        }
        for (old, new) in self.snapshots.iter().zip(&mut new.snapshots) {
            let Some(then) = &old.moment else { continue };
            let mut cloths = Vec::new();
            for (index, handle) in now.handles().enumerate() {
                let place = then.cloths.binary_search_by_key(&handle, |&(handle, _)| handle).ok();
                place.iter().for_each(|&place| {
                    old.stored(&self.model, place).copy_to(
                        encoder,
                        &new.buffers.each_ref(),
                        index,
                        &model.cloths()[index],
                    );
                });
                // A new cloth counts as one that has jumped.
                cloths.push(place.map_or((handle, u64::MAX), |place| then.cloths[place]));
            }
            new.moment = Some(Moment { time: then.time, cloths });
        }
        *self = new;
        Ok(())
    }

    /// Records the commands that set the vertices from `state`.
    pub fn upload(&mut self, encoder: &mut wgpu::CommandEncoder, state: &State) -> Result<()> {
        crate::state::check_count("state", state.positions.len(), self.model.particles())?;
        self.snapshots[0].moment = None;
        self.write(encoder, state);
        self.encode_surface(encoder, 0.0);
        Ok(())
    }

    fn write(&mut self, encoder: &mut wgpu::CommandEncoder, state: &State) {
        let [heads, placements] = &self.snapshots[0].buffers;
        let padded: Vec<_> = state.positions.iter().map(|position| position.extend(0.0)).collect();
        self.uploader.write(encoder, heads, bytemuck::cast_slice(&padded));
        encoder.clear_buffer(placements, 0, None);
        (self.poses, self.bodies) = (state.poses.clone(), None);
    }

    /// The vertex buffer: one [`Vertex`] per particle, followed by the vertices of the render meshes.
    ///
    /// Usable as `VERTEX`, `STORAGE` and `COPY_SRC`.
    pub fn vertices(&self) -> &wgpu::Buffer {
        &self.vertices
    }

    /// The tangent buffer: four `f32` per vertex, as in glTF.
    ///
    /// XYZ is the unit tangent along U, and W is the sign that makes `cross(normal, tangent)` point along V. Usable as
    /// `VERTEX`, `STORAGE` and `COPY_SRC`.
    pub fn tangents(&self) -> &wgpu::Buffer {
        &self.tangents
    }

    /// The index buffer: three `u32` per triangle, anticlockwise from the front.
    ///
    /// Usable as `INDEX`, `STORAGE` and `COPY_SRC`.
    pub fn indices(&self) -> &wgpu::Buffer {
        &self.indices
    }

    /// The number of indices over all cloths.
    pub fn index_count(&self) -> u32 {
        self.index_ranges.last().map_or(0, |range| range.end)
    }

    /// Each cloth's range in the index buffer, for drawing it with its own material.
    ///
    /// If a cloth has a render mesh, its range draws that mesh.
    pub fn index_ranges(&self) -> &[Range<u32>] {
        &self.index_ranges
    }

    pub(crate) fn fits(&self, model: &Model) -> bool {
        self.model.same_layout(model)
    }

    /// A share `lag` of the way back to the earlier snapshot.
    fn encode_surface(&mut self, encoder: &mut wgpu::CommandEncoder, lag: f64) {
        for &(first_vertex, ref part) in &self.parts {
            self.uploader.write(encoder, part, &encode(&layout::Part { first_vertex, lag: lag as f32 }));
        }
        self.uploader.finish(encoder);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (&(first_vertex, _), group) in self.parts.iter().zip(&self.snapshots[0].groups) {
            self.kernel.run(&mut pass, group, self.part_length(first_vertex).div_ceil(LINEAR_WORKGROUP));
        }
        self.follower
            .iter()
            .for_each(|(kernel, group, count)| kernel.run(&mut pass, group, count.div_ceil(LINEAR_WORKGROUP)));
    }

    fn part_length(&self, first_vertex: u32) -> u32 {
        (self.model.particles() as u32 - first_vertex).min(part_size(&self.gpu))
    }

    fn add_snapshot(&mut self) -> Result<()> {
        let gpu = self.gpu.clone();
        gpu.scoped(|| {
            let heads = gpu.buffer("muslin drawn heads", self.model.particles().max(1) as u64 * HEAD_BYTES, STORAGE);
            let placements =
                array_of::<layout::Placement>(&gpu, "muslin drawn origins", self.index_ranges.len() as u64);
            self.snapshots.push(Snapshot { buffers: [heads, placements], moment: None, groups: Vec::new() });
            for index in 0..self.snapshots.len() {
                let pair = [index, self.snapshots.len() - 1 - index].map(|index| &self.snapshots[index].buffers);
                self.snapshots[index].groups = self.parts.iter().map(|part| self.bind(part, pair)).collect();
            }
        })
    }

    fn bind(
        &self,
        &(first_vertex, ref part): &(u32, wgpu::Buffer),
        [latest, earlier]: [&[wgpu::Buffer; 2]; 2],
    ) -> wgpu::BindGroup {
        let part_of = |buffer, stride: u64| wgpu::BufferBinding {
            buffer,
            offset: u64::from(first_vertex) * stride,
            size: wgpu::BufferSize::new(u64::from(self.part_length(first_vertex)) * stride),
        };
        self.kernel.bind(&self.gpu, |name| match name {
            "part" => part.as_entire_buffer_binding(),
            "heads" => latest[0].as_entire_buffer_binding(),
            "placements" => latest[1].as_entire_buffer_binding(),
            "earlier_heads" => earlier[0].as_entire_buffer_binding(),
            "earlier_placements" => earlier[1].as_entire_buffer_binding(),
            "sheets" => self.sheets.as_entire_buffer_binding(),
            "fans" => self.fans.as_entire_buffer_binding(),
            "tangents" => part_of(&self.tangents, TANGENT_BYTES),
            _ => part_of(&self.vertices, VERTEX_BYTES),
        })
    }
}

/// The vertices that one binding holds: a power of two, so that every part starts at an aligned offset.
fn part_size(gpu: &Gpu) -> u32 {
    1 << (gpu.max_binding_bytes() / VERTEX_BYTES).min(1 << 30).ilog2()
}
