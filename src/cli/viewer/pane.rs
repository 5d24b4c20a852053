//! The part of the window in which one run is drawn.

use crate::glam::DVec3;
use crate::render::{Renderer, Shot, View};
use crate::scene::Camera;
use crate::{Gpu, MeshBuffers, Result, Simulation, wgpu};

use super::overlay::Overlay;

/// What egui takes.
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

/// In pixels of the window.
#[derive(Clone, Copy)]
pub struct Area {
    pub corner: [f64; 2],
    pub size: [u32; 2],
}

impl Area {
    pub fn contains(&self, pixel: [f64; 2]) -> bool {
        (0..2).all(|axis| (0.0..f64::from(self.size[axis])).contains(&(pixel[axis] - self.corner[axis])))
    }

    pub fn middle(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.corner[axis] + f64::from(self.size[axis]) / 2.0)
    }

    /// The direction from the eye through a `pixel` of the window.
    pub fn ray(&self, camera: &Camera, pixel: [f64; 2]) -> DVec3 {
        camera.ray([0, 1].map(|axis| pixel[axis] - self.corner[axis]), self.size)
    }
}

pub struct Pane {
    pub area: Area,
    renderer: Renderer,
    target: wgpu::TextureView,
    texture: egui::TextureId,
}

fn target(gpu: &Gpu, [width, height]: [u32; 2]) -> wgpu::TextureView {
    let texture = gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: Some("muslin pane"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

impl Pane {
    pub fn new(gpu: &Gpu, overlay: &mut Overlay) -> Result<Self> {
        let (area, target) = (Area { corner: [0.0; 2], size: [1; 2] }, target(gpu, [1; 2]));
        Ok(Self {
            area,
            renderer: Renderer::new(gpu, FORMAT)?,
            texture: overlay.show_texture(gpu, &target, None),
            target,
        })
    }

    /// Makes it fill a `rect` of the window.
    pub fn place(&mut self, ui: &egui::Ui, rect: egui::Rect) {
        let [low, high] = [rect.min, rect.max].map(|corner| (corner * ui.pixels_per_point()).round());
        let size = <[f32; 2]>::from(high - low).map(|side| side.max(1.0) as u32);
        self.area = Area { corner: [low.x.into(), low.y.into()], size };
        let (rect, whole) =
            (egui::Rect { min: low, max: high }, egui::Rect { min: egui::Pos2::ZERO, max: egui::pos2(1.0, 1.0) });
        ui.painter().image(self.texture, rect / ui.pixels_per_point(), whole, egui::Color32::WHITE);
    }

    pub fn draw(
        &mut self,
        (gpu, overlay): (&Gpu, &mut Overlay),
        encoder: &mut wgpu::CommandEncoder,
        (simulation, mesh): (&mut Simulation, &mut MeshBuffers),
        (camera, view): (Camera, View),
    ) -> Result<()> {
        if [self.target.texture().width(), self.target.texture().height()] != self.area.size {
            self.target = target(gpu, self.area.size);
            overlay.show_texture(gpu, &self.target, Some(self.texture));
        }
        let state = (view != View::Fabric).then(|| simulation.state()).transpose()?;
        mesh.update(encoder, simulation)?;
        let colliders = simulation.colliders();
        let mut shot = Shot::new(simulation.model(), mesh, &colliders, camera);
        shot.shows_pins = true;
        self.renderer.draw(encoder, &self.target, state.as_ref().map_or(shot, |state| shot.showing(view, state)))
    }
}
