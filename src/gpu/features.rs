//! What a scene uses. Kernels are compiled without the rest.

use super::recipe::Recipe;
use crate::model::Model;
use crate::scene::{Integrator, Shape};

#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Features {
    pub integrator: Integrator,
    pub meshes: bool,
    pub ridges: bool,
    pub skip_stiffness: bool,
    pub air: bool,
    pub loads: bool,
    pub colliders: bool,
    pub capsules: bool,
    pub boxes: bool,
    pub moving_colliders: bool,
    pub tracks: bool,
    pub skins: bool,
}

impl Features {
    /// Serves any scene of grids, for kernels that run too seldom to be worth compiling twice.
    pub const ALL: Self = Self {
        integrator: Integrator::Verlet,
        meshes: false,
        ridges: false,
        skip_stiffness: true,
        air: true,
        loads: true,
        colliders: true,
        capsules: true,
        boxes: true,
        moving_colliders: true,
        tracks: false,
        skins: false,
    };

    pub fn recipe(self) -> Recipe {
        Recipe::new(self.integrator, self.meshes || self.ridges)
    }

    pub fn of_colliders(self) -> Self {
        let Self { meshes, colliders, capsules, boxes, moving_colliders, tracks, skins, .. } = self;
        Self { meshes, colliders, capsules, boxes, moving_colliders, tracks, skins, ..Self::default() }
    }

    pub fn new(model: &Model, loads: bool, moving_colliders: bool) -> Self {
        let scene = model.scene();
        let shapes = || model.cast().fixtures.iter().map(|&index| scene.colliders[index as usize].shape);
        let colliders = shapes().next().is_some();
        let (tracks, skins) = (super::colliders::tracks(model) > 0, model.cast().skinned().next().is_some());
        Self {
            integrator: scene.solver.integrator,
            meshes: model.has_meshes(),
            ridges: model.has_ridges(),
            skip_stiffness: model.cloths().iter().any(|cloth| cloth.stencil.skip > 0.0),
            air: scene.world.air_density > 0.0,
            loads,
            colliders,
            capsules: shapes().any(|shape| matches!(shape, Shape::Capsule { .. })),
            boxes: shapes().any(|shape| matches!(shape, Shape::Box { .. })),
            moving_colliders: colliders && (moving_colliders || tracks || skins),
            tracks,
            skins,
        }
    }
}
