//! What the shaders know of each cloth and each collider.

use glam::Vec3;

use super::style::cloth_color;
use crate::model::Model;
use crate::scene::{Collider, Shape};
use crate::state::ColliderState;

/// Of a round collider's radius.
const MAX_INSET_SHARE: f64 = 0.05;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ClothInstance {
    color: [f32; 3],
    size: [f32; 2],
    pattern: u32,
}

impl ClothInstance {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![3 => Float32x3, 4 => Float32x2, 5 => Uint32],
    };

    pub fn all(model: &Model) -> Vec<Self> {
        let instance = |index: usize| Self {
            color: cloth_color(model.scene(), index),
            size: model.cloths()[index].size.map(|side| side as f32),
            pattern: model.scene().cloths[index].pattern as u32,
        };
        (0..model.cloths().len()).map(instance).collect()
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ColliderInstance {
    centre: Vec3,
    radius: f32,
    orientation: [f32; 4],
    half_extents: Vec3,
}

impl ColliderInstance {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![2 => Float32x3, 3 => Float32, 4 => Float32x4, 5 => Float32x3],
    };

    /// The primitives, then the meshes, then the planes, and the number of primitives.
    pub fn all(model: &Model, states: &[ColliderState]) -> (Vec<Self>, u32) {
        let colliders = model.scene().colliders.iter().zip(states);
        let (planes, solids): (Vec<_>, Vec<_>) = colliders.partition(|(collider, _)| collider.shape == Shape::Plane);
        let (meshes, solids): (Vec<_>, Vec<_>) =
            solids.into_iter().partition(|(collider, _)| collider.shape == Shape::Mesh);
        let cell = model.cloths().iter().map(crate::ClothModel::cell_diagonal).fold(0.0, f64::max);
        let instances =
            solids.iter().chain(&meshes).chain(&planes).map(|(collider, state)| Self::new(collider, state, cell));
        (instances.collect(), solids.len() as u32)
    }

    /// Flat cells cut into a round shape that their corners rest on, so it is drawn smaller by
    /// that much: the sagitta of a chord of `cell` (m).
    fn new(collider: &Collider, state: &ColliderState, cell: f64) -> Self {
        let (core, radius) = collider.shape.core_and_radius();
        let radius = radius - (cell * cell / (8.0 * radius)).min(MAX_INSET_SHARE * radius);
        Self {
            centre: state.position.as_vec3(),
            radius: radius as f32,
            orientation: state.orientation.as_quat().to_array(),
            half_extents: if collider.shape == Shape::Mesh { Vec3::ONE } else { core.as_vec3() },
        }
    }
}
