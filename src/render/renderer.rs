//! Records the passes of one picture: two shadow maps, then the scene.

use std::sync::Arc;

use encase::ShaderType;
use wgpu::BufferUsages;

use super::Shot;
use super::camera::Lens;
use super::instances::{ClothInstance, ColliderInstance};
use super::marks::Marks;
use super::pipelines::{DEPTH_FORMAT, Pair, Pipelines, SAMPLES, attachment, begin, cleared};
use super::solid::{SolidVertex, facets};
use super::view::{BACKGROUND, to_linear};
use crate::backends::gpu::{BODY_BYTES, PLACEMENT_BYTES, Uploader, encode};
use crate::limits::{MAX_CLOTHS, MAX_COLLIDERS};
use crate::model::Solid;
use crate::{Error, Gpu, MeshBuffers, Model, Result};

/// The sides of the sun's and the sky's shadow maps. The sky's is coarse to make it soft.
const SHADOW_SIDES: [u32; 2] = [2048, 96];

/// Draws cloth and colliders with shadows and anti-aliasing, as the viewer does.
pub struct Renderer {
    gpu: Gpu,
    format: wgpu::TextureFormat,
    pipelines: Pipelines,
    view: wgpu::Buffer,
    view_group: wgpu::BindGroup,
    shadow_maps: [wgpu::TextureView; 2],
    shadow_group: wgpu::BindGroup,
    solid_vertices: wgpu::Buffer,
    solid_indices: wgpu::Buffer,
    /// The mesh colliders of the last shot, with their vertices.
    meshes: Vec<(Arc<Solid>, wgpu::Buffer)>,
    cloths: wgpu::Buffer,
    colliders: wgpu::Buffer,
    /// The tints and the lines of the last shot that had any.
    marks: [Option<wgpu::Buffer>; 2],
    /// The size of the last target, and the multisampled colour and depth for it.
    attachments: Option<([u32; 2], [wgpu::TextureView; 2])>,
    uploader: Uploader,
}

impl Renderer {
    /// Creates a renderer for targets of `format`.
    ///
    /// 8-bit and 10-bit formats receive sRGB colour, and float formats receive linear colour.
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Result<Self> {
        let device = gpu.device();
        gpu.scoped(|| {
            let pipelines = Pipelines::new(device, format);
            let view =
                gpu.buffer("muslin view", Lens::min_size().get(), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
            let shadow_maps = SHADOW_SIDES.map(|side| attachment(gpu, [side; 2], DEPTH_FORMAT, 1));
            let comparison = device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                compare: Some(wgpu::CompareFunction::LessEqual),
                ..Default::default()
            });
            let [sun, sky] = shadow_maps.each_ref().map(wgpu::BindingResource::TextureView);
            let (vertices, indices) = super::solid::mesh();
            let instances = |count: u32, bytes: usize| {
                gpu.buffer(
                    "muslin instances",
                    u64::from(count) * bytes as u64,
                    BufferUsages::VERTEX | BufferUsages::COPY_DST,
                )
            };
            Self {
                gpu: gpu.clone(),
                format,
                view_group: gpu.bind(&pipelines.view_layout, [view.as_entire_binding()]),
                shadow_group: gpu
                    .bind(&pipelines.shadow_layout, [sun, sky, wgpu::BindingResource::Sampler(&comparison)]),
                pipelines,
                view,
                shadow_maps,
                solid_vertices: gpu.filled("muslin solid", bytemuck::cast_slice(&vertices), BufferUsages::VERTEX),
                solid_indices: gpu.filled("muslin solid", bytemuck::cast_slice(&indices), BufferUsages::INDEX),
                meshes: Vec::new(),
                cloths: instances(MAX_CLOTHS, size_of::<ClothInstance>()),
                colliders: instances(MAX_COLLIDERS, size_of::<ColliderInstance>()),
                marks: [None, None],
                attachments: None,
                uploader: Uploader::new(gpu),
            }
        })
    }

    /// Records the commands that draw `shot` into `target`, which must view a whole texture without multisampling.
    pub fn draw(&mut self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::TextureView, shot: Shot) -> Result<()> {
        let size = [target.texture().width(), target.texture().height()];
        let [color, depth] = self.attachments_for(size)?;
        let is_float = matches!(self.format, wgpu::TextureFormat::Rgba16Float | wgpu::TextureFormat::Rg11b10Ufloat);
        let encodes_srgb = !is_float && !self.format.is_srgb();
        let [solids, colliders, lines] =
            self.upload(encoder, shot, &Lens::new(&shot.camera, size, encodes_srgb), true)?;

        for (map, pipelines) in self.shadow_maps.iter().zip(&self.pipelines.shadows) {
            self.draw_depths(encoder, map, pipelines, shot.mesh, solids);
        }

        let [r, g, b] = if encodes_srgb { BACKGROUND } else { to_linear(BACKGROUND) }.map(f64::from);
        let color = wgpu::RenderPassColorAttachment {
            view: &color,
            depth_slice: None,
            resolve_target: Some(target),
            ops: cleared(wgpu::Color { r, g, b, a: 1.0 }),
        };
        let mut pass = begin(encoder, &[Some(color)], &depth, cleared(0.0));
        pass.set_bind_group(1, &self.shadow_group, &[]);
        match self.marks[0].as_ref().filter(|_| shot.marked.is_some()) {
            Some(tints) => self.draw_cloth(&mut pass, &self.pipelines.tints, tints, shot.mesh),
            None => self.draw_cloth(&mut pass, &self.pipelines.shaded.cloth, &self.cloths, shot.mesh),
        }
        self.draw_solids(&mut pass, &self.pipelines.shaded.solid, solids);
        self.draw_marks(&mut pass, shot, lines);
        pass.set_pipeline(&self.pipelines.ground);
        pass.set_vertex_buffer(0, self.colliders.slice(..));
        // A browser warns of a draw without instances.
        let planes = solids + self.meshes.len() as u32..colliders;
        if !planes.is_empty() {
            pass.draw(0..4, planes);
        }
        Ok(())
    }

    /// Records the depths of all but the planes, from 0 to 1 over the camera's range.
    pub(super) fn draw_depth(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        shot: Shot,
    ) -> Result<()> {
        let size = [target.texture().width(), target.texture().height()];
        // It is the sky's shadow map, seen from the camera.
        let sky_from_world = shot.camera.clip_from_world(size, shot.camera.depth_range());
        let [solids, ..] =
            self.upload(encoder, shot, &Lens { sky_from_world, ..Lens::new(&shot.camera, size, false) }, false)?;
        self.draw_depths(encoder, target, &self.pipelines.shadows[1], shot.mesh, solids);
        Ok(())
    }

    fn draw_depths(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        pipelines: &Pair,
        mesh: &MeshBuffers,
        solids: u32,
    ) {
        let mut pass = begin(
            encoder,
            &[],
            target,
            wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Store },
        );
        self.draw_cloth(&mut pass, &pipelines.cloth, &self.cloths, mesh);
        self.draw_solids(&mut pass, &pipelines.solid, solids);
    }

    /// Returns the counts of the primitives, of all colliders and of the lines. Round shapes have their true size unless they are inset.
    fn upload(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        shot: Shot,
        lens: &Lens,
        is_inset: bool,
    ) -> Result<[u32; 3]> {
        shot.marked.iter().try_for_each(|(_, state)| state.check())?;
        if !shot.mesh.fits(shot.model) || shot.marked.is_some_and(|(_, state)| !shot.mesh.fits(state.model())) {
            return Err(Error::invalid("mesh", "it was made for another model; make new buffers"));
        }
        if shot.colliders.len() != shot.model.scene().colliders.len() {
            return Err(Error::invalid("colliders", "they are those of another model; give a state for each collider"));
        }
        self.update_meshes(shot.model)?;
        let (colliders, solids) = ColliderInstance::all(shot.model, shot.colliders, is_inset);
        self.uploader.write(encoder, &self.view, &encode(lens));
        self.uploader.write(encoder, &self.cloths, bytemuck::cast_slice(&ClothInstance::all(shot.model)));
        self.uploader.write(encoder, &self.colliders, bytemuck::cast_slice(&colliders));
        let lines = self.upload_marks(encoder, shot)?;
        self.catch_up(encoder, shot);
        self.uploader.finish(encoder);
        Ok([solids, colliders.len() as u32, lines])
    }

    /// Skins are posed on the host, for any backend. Rigid bodies on the GPU are ahead of what the host knows of them.
    fn catch_up(&mut self, encoder: &mut wgpu::CommandEncoder, Shot { model, mesh, .. }: Shot) {
        let indices = (0..model.solids().len()).filter(|&index| model.solids()[index].is_some());
        for (index, (solid, vertices)) in indices.zip(&self.meshes) {
            let pose = mesh.poses.get(index).and_then(Option::as_ref);
            if let Some((skin, pose)) = solid.skin.as_ref().zip(pose).filter(|(skin, pose)| skin.takes(pose)) {
                self.uploader.write(encoder, vertices, bytemuck::cast_slice(&facets(pose.tree(skin))));
            }
        }
        for (bodies, body) in mesh
            .bodies
            .iter()
            .flat_map(|bodies| std::iter::repeat(bodies).zip(0..model.collider_set().bodies.len() as u64))
        {
            let instance = body * size_of::<ColliderInstance>() as u64;
            encoder.copy_buffer_to_buffer(bodies, body * BODY_BYTES, &self.colliders, instance, PLACEMENT_BYTES.end);
        }
    }

    /// Returns the number of lines.
    fn upload_marks(&mut self, encoder: &mut wgpu::CommandEncoder, shot: Shot) -> Result<u32> {
        let Some((view, state)) = shot.marked else { return Ok(0) };
        let Marks { tints, lines } = Marks::new(view, state);
        for (buffer, bytes) in self.marks.iter_mut().zip([bytemuck::cast_slice(&tints), bytemuck::cast_slice(&lines)]) {
            let bytes: &[u8] = bytes;
            if buffer.as_ref().map_or(0, wgpu::Buffer::size) < bytes.len() as u64 {
                let usage = BufferUsages::VERTEX | BufferUsages::COPY_DST;
                *buffer = Some(self.gpu.scoped(|| self.gpu.buffer("muslin marks", bytes.len() as u64, usage))?);
            }
            buffer.iter().for_each(|buffer| self.uploader.write(encoder, buffer, bytes));
        }
        Ok(lines.len() as u32)
    }

    fn draw_marks(&self, pass: &mut wgpu::RenderPass, Shot { model, mesh, shows_pins, .. }: Shot, lines: u32) {
        if let Some(buffer) = &self.marks[1] {
            pass.set_pipeline(&self.pipelines.lines);
            pass.set_vertex_buffer(0, buffer.slice(..));
            pass.draw(0..2 * lines, 0..1);
        }
        pass.set_pipeline(&self.pipelines.dots);
        pass.set_vertex_buffer(0, mesh.vertices().slice(..));
        let runs = model.cloths().iter().flat_map(|cloth| cloth.pins().chunk_by(|&a, &b| a + 1 == b));
        let ties = model.attachments().ties.iter().map(|(vertex, _)| std::slice::from_ref(vertex));
        runs.chain(ties).filter(|_| shows_pins).for_each(|run| pass.draw(0..4, run[0]..run[0] + run.len() as u32));
    }

    /// `colors` are of each cloth or of each vertex, as the pipeline takes them.
    fn draw_cloth(
        &self,
        pass: &mut wgpu::RenderPass,
        pipeline: &wgpu::RenderPipeline,
        colors: &wgpu::Buffer,
        mesh: &MeshBuffers,
    ) {
        pass.set_bind_group(0, &self.view_group, &[]);
        pass.set_pipeline(pipeline);
        pass.set_vertex_buffer(0, mesh.vertices().slice(..));
        pass.set_vertex_buffer(1, colors.slice(..));
        pass.set_index_buffer(mesh.indices().slice(..), wgpu::IndexFormat::Uint32);
        for (cloth, indices) in (0..).zip(mesh.index_ranges()) {
            pass.draw_indexed(indices.clone(), 0, cloth..cloth + 1);
        }
    }

    fn draw_solids(&self, pass: &mut wgpu::RenderPass, pipeline: &wgpu::RenderPipeline, solids: u32) {
        pass.set_pipeline(pipeline);
        pass.set_vertex_buffer(0, self.solid_vertices.slice(..));
        pass.set_vertex_buffer(1, self.colliders.slice(..));
        pass.set_index_buffer(self.solid_indices.slice(..), wgpu::IndexFormat::Uint32);
        if solids > 0 {
            pass.draw_indexed(0..(self.solid_indices.size() / size_of::<u32>() as u64) as u32, 0, 0..solids);
        }
        for (instance, (solid, vertices)) in (solids..).zip(&self.meshes) {
            pass.set_vertex_buffer(0, vertices.slice(..));
            pass.draw(0..6 * solid.tree.facets.len() as u32, instance..instance + 1);
        }
    }

    fn update_meshes(&mut self, model: &Model) -> Result<()> {
        let solids = || model.solids().iter().flatten();
        if !solids().map(Arc::as_ptr).eq(self.meshes.iter().map(|(solid, _)| Arc::as_ptr(solid))) {
            let (gpu, limit) =
                (&self.gpu, self.gpu.device().limits().max_buffer_size / (6 * size_of::<SolidVertex>()) as u64);
            if solids().any(|solid| solid.tree.facets.len() as u64 > limit) {
                return Err(Error::invalid(
                    "collider",
                    format!("its mesh is too large to draw; use at most {limit} triangles"),
                ));
            }
            let upload = |solid: &Arc<Solid>| {
                (
                    solid.clone(),
                    gpu.filled(
                        "muslin mesh collider",
                        bytemuck::cast_slice(&facets(&solid.tree)),
                        BufferUsages::VERTEX | BufferUsages::COPY_DST,
                    ),
                )
            };
            self.meshes = gpu.scoped(|| solids().map(upload).collect())?;
        }
        Ok(())
    }

    fn attachments_for(&mut self, size: [u32; 2]) -> Result<[wgpu::TextureView; 2]> {
        if let Some((_, views)) = self.attachments.as_ref().filter(|(kept, _)| *kept == size) {
            return Ok(views.clone());
        }
        let views = self
            .gpu
            .scoped(|| [self.format, DEPTH_FORMAT].map(|format| attachment(&self.gpu, size, format, SAMPLES)))?;
        self.attachments = Some((size, views.clone()));
        Ok(views)
    }
}
