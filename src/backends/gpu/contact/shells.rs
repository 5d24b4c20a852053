//! Tells the GPU where the shells and the tethers are. The shaders in `shaders/pipeline/contact/` explain the fields.

use encase::ShaderType;
use glam::{Vec3, Vec4};

use super::Buffers;
use crate::backends::gpu::bodies::split;
use crate::backends::gpu::{Uploader, encode, shader_struct};
use crate::model::{Model, Surface};
use crate::pipeline::Span;
use crate::pipeline::contact::nodes::{Clock, Placement};

shader_struct!(ShellVertex { position: Vec4, normal: Vec4, last_position: Vec4, last_normal: Vec4 });
shader_struct!(ShellPose {
    orientation: Vec4,
    next_orientation: Vec4,
    origin: Vec3,
    share: f32,
    offset: Vec3,
    next_share: f32,
    next_offset: Vec3,
    spin: Vec3,
});

shader_struct!(Tether {
    origin: Vec3,
    node: u32,
    offset: Vec3,
    max_distance: f32,
    velocity: Vec3,
    backstop: f32,
    outward: Vec3,
    stiffness: f32
});

impl ShellVertex {
    /// Nodes that only pad a shell repeat its last vertex.
    pub(super) fn all(model: &Model, surfaces: &[Surface]) -> Vec<Self> {
        let shells =
            surfaces.iter().filter_map(|surface| Some((model.shells()[surface.index].as_ref()?, surface.nodes.len())));
        let vertices = shells.flat_map(|(shell, nodes)| {
            let vertices = (0..nodes).map(|node| node.min(shell.vertices.len() - 1));
            vertices.map(|vertex| (shell.vertices[vertex].extend(1.0), shell.normals[vertex]))
        });
        vertices
            .map(|(position, normal)| Self { position, normal, last_position: position, last_normal: normal })
            .collect()
    }
}

impl Buffers {
    /// At both ends of the frame.
    pub fn upload_skins(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), span: &Span) {
        for &(collider, first) in &self.shells {
            if let Some((skin, [from, to])) = span.model.skin(collider).zip(span.poses[collider].as_ref()) {
                let ends: Vec<_> =
                    from.vertices(skin).iter().zip(to.vertices(skin)).map(|(&from, &to)| [from, to]).collect();
                let offset = first * ShellVertex::min_size().get();
                uploader.write_at(encoder, self.get("shell_vertices"), offset, bytemuck::cast_slice(&ends));
            }
        }
    }

    /// For the frame of `span`.
    pub fn upload_tethers(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), span: &Span) {
        if self.tethered.is_empty() {
            return;
        }
        let finite_or = |value: f64, other: f32| if value.is_finite() { value as f32 } else { other };
        let tethers = span.model.attachments().tethers.iter().zip(&self.tethered).zip(span.tether_paths());
        let tethers = tethers.map(|((tether, &node), [from, to, outward])| Tether {
            origin: split(from).0,
            node,
            offset: split(from).1,
            max_distance: tether.max_distance as f32,
            velocity: ((to - from) / span.model.frame_seconds()).as_vec3(),
            backstop: finite_or(tether.backstop, -1.0),
            outward: outward.as_vec3(),
            stiffness: finite_or(tether.stiffness, 0.0),
        });
        uploader.write(encoder, self.get("tethers"), &encode(&tethers.collect::<Vec<_>>()));
    }

    /// Adds a row of `poses` for the moment before `substep`, and returns where it starts.
    pub fn add_poses(&self, poses: &mut Vec<ShellPose>, span: &Span, substep: u32, clock: Clock) -> u32 {
        let first = poses.len() as u32;
        poses.extend(self.shells.iter().map(|&(collider, _)| {
            let Placement { states: [now, next], shares } = Placement::new(span, collider, None, substep, clock);
            let (origin, offset) = split(now.position);
            ShellPose {
                orientation: now.orientation.as_quat().into(),
                next_orientation: next.orientation.as_quat().into(),
                origin,
                share: shares[0] as f32,
                offset,
                next_share: shares[1] as f32,
                next_offset: (next.position - origin.as_dvec3()).as_vec3(),
                spin: now.angular_velocity.as_vec3(),
            }
        }));
        first
    }

    pub fn upload_poses(&self, (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder), poses: &[ShellPose]) {
        if !poses.is_empty() {
            uploader.write(encoder, self.get("shell_poses"), &encode(poses));
        }
    }
}
