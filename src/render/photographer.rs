//! Pictures of states, without a window.

use glam::DVec3;

use super::pipelines::{DEPTH_FORMAT, attachment};
use super::{Renderer, View};
use crate::backends::gpu::download;
use crate::limits::MAX_PICTURE_SIDE;
use crate::scene::{Camera, Scene, Shape};
use crate::{ColliderState, Error, Gpu, MeshBuffers, Model, Result, State};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const PIXEL_BYTES: u32 = 4;

/// An opaque image in sRGB.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Picture {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The pixels as RGBA, four bytes each, row by row from the top.
    pub rgba: Vec<u8>,
}

impl Picture {
    /// Returns the pixels as RGB, three bytes each.
    pub fn rgb(&self) -> Vec<u8> {
        self.rgba.as_chunks().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

/// An offscreen renderer that draws states of one set of cloths into [`Picture`]s.
pub struct Photographer {
    gpu: Gpu,
    mesh: MeshBuffers,
    renderer: Renderer,
    target: wgpu::TextureView,
    copy: wgpu::Buffer,
}

impl Photographer {
    /// Creates a photographer for the cloths of `model`. `size` is the pictures' width and height in pixels.
    pub fn new(gpu: &Gpu, model: &Model, size: [u32; 2]) -> Result<Self> {
        let largest = MAX_PICTURE_SIDE.min(gpu.device().limits().max_texture_dimension_2d);
        if !size.iter().all(|side| (1..=largest).contains(side)) {
            let problem = format!("{}x{} is out of range; use 1 to {largest} pixels a side", size[0], size[1]);
            return Err(Error::invalid("picture size", problem));
        }
        let (mesh, renderer) = (MeshBuffers::new(gpu, model)?, Renderer::new(gpu, FORMAT)?);
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        gpu.scoped(|| Self {
            gpu: gpu.clone(),
            mesh,
            renderer,
            target: attachment(gpu, size, FORMAT, 1),
            copy: gpu.buffer("muslin picture", u64::from(row_bytes(size[0]) * size[1]), usage),
        })
    }

    /// Draws `state`, and waits for the picture.
    pub fn take(&mut self, state: &State, camera: Camera, view: View) -> Result<Picture> {
        let mut encoder = self.begin(state, camera)?;
        let shot = Shot::new(state.model(), &self.mesh, &state.colliders, camera).showing(view, state);
        self.renderer.draw(&mut encoder, &self.target, shot)?;
        Ok(Picture { size: self.size(), rgba: self.read(encoder, self.target.texture())? })
    }

    /// Draws a depth image of `state`, row by row from the top.
    ///
    /// Each value is the distance (m) along the camera's forward axis to the surface at the pixel's centre, or infinity
    /// if there is none.
    pub fn take_depth(&mut self, state: &State, camera: Camera) -> Result<Vec<f32>> {
        let (mut encoder, size) = (self.begin(state, camera)?, self.size());
        let target = self.gpu.scoped(|| attachment(&self.gpu, size, DEPTH_FORMAT, 1))?;
        self.renderer.draw_depth(
            &mut encoder,
            &target,
            Shot::new(state.model(), &self.mesh, &state.colliders, camera),
        )?;
        let drawn: Vec<f32> = bytemuck::pod_collect_to_vec(&self.read(encoder, target.texture())?);

        // Planes have no end, so they are met by their formula. In the camera's axes, each has a normal and a height.
        let (view, rays, [near, far]) = (camera.extrinsics(), camera.intrinsics(size).inverse(), camera.depth_range());
        let planes =
            state.model().scene().colliders.iter().zip(&state.colliders).filter(|(own, _)| own.shape == Shape::Plane);
        let planes = planes.map(|(_, plane)| (plane.orientation * DVec3::Y, camera.position - plane.position));
        let planes: Vec<_> = planes
            .map(|(up, offset)| (view.transform_vector3(up), up.dot(offset)))
            .filter(|plane| plane.1 > 0.0)
            .collect();
        let depth = |(pixel, drawn): (u32, f32)| {
            let ray = rays * (glam::uvec2(pixel % size[0], pixel / size[0]).as_dvec2() + 0.5).extend(1.0);
            let own = if drawn < 1.0 { near * far / (far - f64::from(drawn) * (far - near)) } else { f64::INFINITY };
            let depths = planes.iter().map(|&(up, height)| -height / up.dot(ray)).filter(|&depth| depth > 0.0);
            depths.fold(own, f64::min) as f32
        };
        Ok((0..).zip(drawn).map(depth).collect())
    }

    /// The width and height of the pictures, in pixels.
    pub fn size(&self) -> [u32; 2] {
        [self.target.texture().width(), self.target.texture().height()]
    }

    fn begin(&mut self, state: &State, camera: Camera) -> Result<wgpu::CommandEncoder> {
        state.check()?;
        camera.validate(&Scene::default())?;
        let mut encoder = self.gpu.encoder();
        self.mesh.upload(&mut encoder, state).map(|()| encoder)
    }

    /// Of four bytes a pixel.
    fn read(&self, mut encoder: wgpu::CommandEncoder, texture: &wgpu::Texture) -> Result<Vec<u8>> {
        let stride = row_bytes(texture.width());
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(stride), rows_per_image: None };
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &self.copy, layout },
            texture.size(),
        );
        download(&self.gpu, encoder, &self.copy, |bytes| {
            let rows = bytes.chunks(stride as usize).map(|row| &row[..(texture.width() * PIXEL_BYTES) as usize]);
            rows.collect::<Vec<_>>().concat()
        })
    }
}

fn row_bytes(width: u32) -> u32 {
    (width * PIXEL_BYTES).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

/// What to draw, and from where.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shot<'a> {
    /// The model, which supplies the colours and the colliders' shapes.
    pub model: &'a Model,
    /// The cloth's buffers, which also supply skin poses and, on the GPU, the placements of rigid bodies.
    pub mesh: &'a MeshBuffers,
    /// Where the colliders are.
    pub colliders: &'a [ColliderState],
    /// The point of view. Shadows are cast around its target.
    pub camera: Camera,
    /// Whether to draw a dot on each pinned or attached vertex.
    pub shows_pins: bool,
    pub(super) marked: Option<(View, &'a State)>,
}

impl<'a> Shot<'a> {
    /// Creates a shot with the [`View::Fabric`] view and no dots on pins.
    pub fn new(model: &'a Model, mesh: &'a MeshBuffers, colliders: &'a [ColliderState], camera: Camera) -> Self {
        Self { model, mesh, colliders, camera, shows_pins: false, marked: None }
    }

    /// Selects a `view` of the cloth, computed on the host from `state`, which must be the state that the mesh holds.
    pub fn showing(self, view: View, state: &'a State) -> Self {
        Self { marked: (view != View::Fabric).then_some((view, state)), ..self }
    }
}
