//! Connects egui to the window and the GPU.

use std::time::Duration;

use crate::{Gpu, wgpu};
use winit::event::WindowEvent;

use super::screen::Screen;

/// In points. A narrower window shrinks its controls, down to the share that can still be read.
const COMFORTABLE_WIDTH: f32 = 720.0;
const MIN_ZOOM: f32 = 0.7;

pub struct Overlay {
    input: egui_winit::State,
    renderer: egui_wgpu::Renderer,
    shapes: Vec<egui::ClippedPrimitive>,
    /// Textures that the last picture was the last to use.
    spent: Vec<egui::TextureId>,
}

impl Overlay {
    pub fn new(screen: &Screen) -> Self {
        let (context, window) = (egui::Context::default(), &screen.window);
        context.set_theme(egui::Theme::Dark);
        context.options_mut(|options| options.zoom_with_keyboard = false);
        let largest = screen.gpu.device().limits().max_texture_dimension_2d as usize;
        // Dithering would add noise to the pictures in the panes.
        let options = egui_wgpu::RendererOptions { dithering: false, ..Default::default() };
        let scale = Some(window.scale_factor() as f32);
        Self {
            input: egui_winit::State::new(context, egui::ViewportId::ROOT, window, scale, None, Some(largest)),
            renderer: egui_wgpu::Renderer::new(screen.gpu.device(), screen.format(), options),
            shapes: Vec::new(),
            spent: Vec::new(),
        }
    }

    /// Lets the controls show a texture, under a new name or an `earlier` one.
    pub fn show_texture(
        &mut self,
        gpu: &Gpu,
        view: &wgpu::TextureView,
        earlier: Option<egui::TextureId>,
    ) -> egui::TextureId {
        let (device, filter) = (gpu.device(), wgpu::FilterMode::Nearest);
        earlier
            .iter()
            .for_each(|&name| self.renderer.update_egui_texture_from_wgpu_texture(device, view, filter, name));
        earlier.unwrap_or_else(|| self.renderer.register_native_texture(device, view, filter))
    }

    pub fn is_typing(&self) -> bool {
        self.input.egui_ctx().text_edit_focused()
    }

    pub fn handle(&mut self, screen: &Screen, event: &WindowEvent) -> egui_winit::EventResponse {
        self.input.on_window_event(&screen.window, event)
    }

    /// Whether a list or a message lies at `pixel`. Asked by place, since egui learns of the pointer only
    /// when it is drawn, which on a slow machine is later than the click.
    pub fn covers(&self, pixel: [f64; 2]) -> bool {
        let context = self.input.egui_ctx();
        let [x, y] = pixel.map(|coordinate| coordinate as f32 / context.pixels_per_point());
        context.layer_id_at(egui::pos2(x, y)).is_some_and(|layer| layer.order != egui::Order::Background)
    }

    /// Lays out the controls, and returns how soon they want to be drawn again.
    pub fn run(&mut self, screen: &Screen, controls: impl FnMut(&mut egui::Ui)) -> Duration {
        let context = self.input.egui_ctx().clone();
        let size = egui::Vec2::from(screen.size().map(|side| side as f32)) / screen.window.scale_factor() as f32;
        let comfortable = COMFORTABLE_WIDTH / if super::panel::is_upright(size) { 2.0 } else { 1.0 };
        context.set_zoom_factor((size.x / comfortable).clamp(MIN_ZOOM, 1.0));
        let mut output = context.run_ui(self.input.take_egui_input(&screen.window), controls);
        self.input.handle_platform_output(&screen.window, output.platform_output);
        self.spent.drain(..).for_each(|texture| self.renderer.free_texture(&texture));
        for (texture, changes) in output.textures_delta.set.drain() {
            for change in changes {
                self.renderer.update_texture(screen.gpu.device(), screen.gpu.queue(), texture, &change);
            }
        }
        self.spent.extend(std::mem::take(&mut output.textures_delta.free));
        self.shapes = context.tessellate(output.shapes, output.pixels_per_point);
        output.viewport_output.get(&egui::ViewportId::ROOT).map_or(Duration::MAX, |viewport| viewport.repaint_delay)
    }

    pub fn draw(&mut self, screen: &Screen, encoder: &mut wgpu::CommandEncoder, view: &wgpu::TextureView) {
        let area = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [view.texture().width(), view.texture().height()],
            pixels_per_point: self.input.egui_ctx().pixels_per_point(),
        };
        self.renderer.update_buffers(screen.gpu.device(), screen.gpu.queue(), encoder, &self.shapes, &area);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store };
        let color_attachments =
            &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
        self.renderer.render(&mut pass.forget_lifetime(), &self.shapes, &area);
    }
}
