//! The window and its surface, kept usable through resizing and loss.

use std::sync::Arc;

use crate::{Gpu, wgpu};
use wgpu::CurrentSurfaceTexture as Acquired;
use winit::window::Window;

use crate::cli::failure::{Failure, Outcome};

pub struct Screen {
    surface: Option<wgpu::Surface<'static>>,
    instance: wgpu::Instance,
    configuration: wgpu::SurfaceConfiguration,
    is_configured: bool,
    pub gpu: Gpu,
    pub window: Arc<Window>,
    pub is_occluded: bool,
}

pub fn unusable(cause: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format!("cannot open a window: {cause}\n`muslin run` needs none."))
}

impl Screen {
    pub fn open(window: Window, adapter_name: &str) -> Outcome<Self> {
        let (instance, window) = (Gpu::instance(), Arc::new(window));
        let adapters = Gpu::adapters(&instance, adapter_name).map_err(unusable)?;
        let surface = instance.create_surface(window.clone()).map_err(unusable)?;
        let usable = adapters.iter().find_map(|adapter| Some((adapter, surface.get_default_config(adapter, 1, 1)?)));
        let (adapter, mut configuration) = usable.ok_or_else(|| unusable("no adapter can draw on this display"))?;

        // egui blends in sRGB, so it wants a format that does not convert.
        let formats = surface.get_capabilities(adapter).formats;
        configuration.format = egui_wgpu::preferred_framebuffer_format(&formats).unwrap_or(configuration.format);
        configuration.present_mode = wgpu::PresentMode::AutoVsync;
        let gpu = Gpu::from_adapter(adapter)?;
        Ok(Self {
            surface: Some(surface),
            instance,
            configuration,
            is_configured: false,
            gpu,
            window,
            is_occluded: false,
        })
    }

    pub fn format(&self) -> wgpu::TextureFormat {
        self.configuration.format
    }

    /// In pixels.
    pub fn size(&self) -> [u32; 2] {
        let largest = self.gpu.device().limits().max_texture_dimension_2d;
        <[u32; 2]>::from(self.window.inner_size()).map(|side| side.min(largest))
    }

    pub fn is_hidden(&self) -> bool {
        self.is_occluded
            || self.size().contains(&0)
            || self.window.is_minimized() == Some(true)
            || self.window.is_visible() == Some(false)
    }

    /// The texture to draw the next picture into, or `None` if it has to be tried again later.
    pub fn acquire(&mut self) -> Outcome<Option<wgpu::SurfaceTexture>> {
        let size = self.size();
        if size.contains(&0) {
            return Ok(None);
        }
        let surface = match &mut self.surface {
            Some(surface) => surface,
            lost => {
                let renewed = self.instance.create_surface(self.window.clone());
                lost.insert(
                    renewed.map_err(|cause| Failure::of_run(format!("the window's surface was lost: {cause}")))?,
                )
            }
        };
        if !self.is_configured || size != [self.configuration.width, self.configuration.height] {
            [self.configuration.width, self.configuration.height] = size;
            // A window that changes size at this moment makes it fail, and the next try mends that.
            let scope = self.gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
            surface.configure(self.gpu.device(), &self.configuration);
            self.is_configured = crate::block_on(scope.pop())?.is_none();
            if !self.is_configured {
                self.surface = None;
                return Ok(None);
            }
        }
        let acquired = surface.get_current_texture();
        self.is_configured = matches!(acquired, Acquired::Success(_) | Acquired::Timeout | Acquired::Occluded);
        match acquired {
            Acquired::Success(texture) | Acquired::Suboptimal(texture) => return Ok(Some(texture)),
            Acquired::Lost | Acquired::Validation => self.surface = None,
            Acquired::Timeout | Acquired::Occluded | Acquired::Outdated => {}
        }
        Ok(None)
    }

    pub fn present(&self, texture: wgpu::SurfaceTexture) {
        self.window.pre_present_notify();
        self.gpu.queue().present(texture);
    }
}
