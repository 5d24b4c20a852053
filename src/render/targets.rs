//! Textures to draw into, and passes over them.

use crate::Gpu;

/// One without multisampling can also be sampled and copied.
pub fn attachment(
    gpu: &Gpu,
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
    sample_count: u32,
) -> wgpu::TextureView {
    let mut usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
    usage.set(wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_SRC, sample_count == 1);
    let texture = gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: Some("muslin attachment"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

pub fn cleared<T>(value: T) -> wgpu::Operations<T> {
    wgpu::Operations { load: wgpu::LoadOp::Clear(value), store: wgpu::StoreOp::Discard }
}

pub fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    color_attachments: &[Option<wgpu::RenderPassColorAttachment>],
    depth: &wgpu::TextureView,
    depth_ops: wgpu::Operations<f32>,
) -> wgpu::RenderPass<'a> {
    let depth = wgpu::RenderPassDepthStencilAttachment { view: depth, depth_ops: Some(depth_ops), stencil_ops: None };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("muslin render"),
        color_attachments,
        depth_stencil_attachment: Some(depth),
        ..Default::default()
    })
}
