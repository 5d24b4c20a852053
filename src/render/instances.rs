//! What the shaders know of each cloth and each collider.

use glam::Vec3;

use super::look::Look;
use super::view::{cloth_color, collider_color};
use crate::model::Model;
use crate::physics::motion::ColliderState;
use crate::scene::{Pattern, Shape};

/// In place of the plain pattern on panels, whose edges are not those of their UVs.
const UNHEMMED: u32 = u32::MAX;
/// Of a round collider's radius.
const MAX_INSET_SHARE: f64 = 0.05;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ClothInstance {
    color: [f32; 3],
    size: [f32; 2],
    pattern: u32,
    look: Look,
}

impl ClothInstance {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![3 => Float32x3, 4 => Float32x2, 5 => Uint32, 6 => Uint32, 7 => Float32x4],
    };

    pub fn all(model: &Model) -> Vec<Self> {
        let instance = |index: usize| Self {
            color: cloth_color(model.scene(), index),
            size: model.cloths()[index].size.map(|side| side as f32),
            pattern: match model.scene().cloths[index].pattern {
                Pattern::Plain if model.scene().cloths[index].has_seams() => UNHEMMED,
                pattern => pattern as u32,
            },
            look: model.scene().cloths[index].material.preset.into(),
        };
        (0..model.cloths().len()).map(instance).collect()
    }
}

/// It starts as a rigid body does on the GPU, so that one's placement can be copied over it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ColliderInstance {
    /// Its centre is the sum of both, without their last words.
    origin: [f32; 4],
    offset: [f32; 4],
    orientation: [f32; 4],
    half_extents: Vec3,
    radius: f32,
    color: [f32; 3],
}

impl ColliderInstance {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![
            2 => Float32x4, 3 => Float32x4, 4 => Float32x4, 5 => Float32x3, 6 => Float32, 7 => Float32x3
        ],
    };

    /// The rigid bodies, the other primitives, the meshes and the planes, and the number of the first two.
    pub fn all(model: &Model, states: &[ColliderState], is_inset: bool) -> (Vec<Self>, u32) {
        let colliders = &model.scene().colliders;
        let rank = |&index: &usize| match colliders[index].shape {
            Shape::Plane => 3,
            Shape::Mesh => 2,
            _ => usize::from(colliders[index].mass.is_none()),
        };
        let mut order: Vec<_> = (0..colliders.len()).collect();
        order.sort_by_key(rank);
        let cell = model.cloths().iter().filter(|_| is_inset).map(crate::ClothModel::cell_diagonal).fold(0.0, f64::max);
        let instances = order.iter().map(|&index| Self::new(model, index, &states[index], cell));
        (instances.collect(), order.partition_point(|index| rank(index) < 2) as u32)
    }

    /// Flat cells cut into a round shape that their corners rest on, so it is drawn smaller by
    /// that much: the sagitta of a chord of `cell` (m).
    fn new(model: &Model, index: usize, state: &ColliderState, cell: f64) -> Self {
        let collider = &model.scene().colliders[index];
        let (core, radius) = collider.shape.core_and_radius();
        let radius = radius - (cell * cell / (8.0 * radius)).min(MAX_INSET_SHARE * radius);
        Self {
            origin: state.position.as_vec3().extend(0.0).into(),
            offset: [0.0; 4],
            orientation: state.orientation.as_quat().to_array(),
            half_extents: if collider.shape == Shape::Mesh { Vec3::ONE } else { core.as_vec3() },
            radius: radius as f32,
            color: collider_color(collider),
        }
    }
}
