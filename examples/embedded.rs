//! A host with its own device, encoder and pipeline, as a game has. It steps a flag and draws it
//! straight from muslin's buffers, in one submit a frame and with nothing read back.

use muslin::{Gpu, MeshBuffers, Scene, Simulation, Vertex, wgpu};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

const SHADER: &str = "
struct Fragment { @builtin(position) clip: vec4f, @location(0) color: vec3f }

@vertex
fn vertex(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f) -> Fragment {
    return Fragment(vec4f(position.xy - vec2f(0.6, 1.6), 0.5, 1.0), vec3f(uv, 0.5) * abs(normal.z));
}

@fragment
fn fragment(@location(0) color: vec3f) -> @location(0) vec4f {
    return vec4f(color, 1.0);
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = block_on(adapter.request_device(&Default::default()))?;
    let (pipeline, view) = (host_pipeline(&device), host_target(&device));

    let gpu = Gpu::from_device(device.clone(), queue.clone());
    let mut simulation = Simulation::with_options(&Scene::open("flag")?, &gpu)?;
    let mut mesh = MeshBuffers::new(&gpu, simulation.model())?;

    for _ in 0..30 {
        let mut encoder = device.create_command_encoder(&Default::default());
        simulation.encode_step(&mut encoder)?;
        mesh.update(&mut encoder, &mut simulation)?;

        let target = wgpu::RenderPassColorAttachment {
            view: &view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(target)],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_vertex_buffer(0, mesh.vertices().slice(..));
        pass.set_index_buffer(mesh.indices().slice(..), wgpu::IndexFormat::Uint32);
        pass.draw_indexed(0..mesh.index_count(), 0, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }
    simulation.wait()?;
    println!("stepped and drew {} frames on {}", simulation.frame(), simulation.adapter());
    Ok(())
}

fn host_pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(Vertex::LAYOUT)],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

/// Stands in for the host's window.
fn host_target(device: &wgpu::Device) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 512, height: 512, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

/// Stands in for the host's executor. On native targets wgpu's futures are ready at once.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut context) = (std::pin::pin!(future), std::task::Context::from_waker(std::task::Waker::noop()));
    loop {
        if let std::task::Poll::Ready(value) = future.as_mut().poll(&mut context) {
            return value;
        }
    }
}
