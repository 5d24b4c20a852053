//! What is timed: a square metre of cotton in air, with a sphere and a floor.

use crate::glam::Vec3;
use crate::scene::{Cloth, Collider};
use crate::{Scene, Simulation};

use crate::cli::failure::Outcome;

/// In m. So large that the whole sheet can lie on it without wrinkles.
const RADIUS: f32 = 4.0;
/// In m, above the sphere.
const HEIGHT: f64 = 1.0;
/// From one pose. The sheet falls less than its height in this time.
pub const MAX_FRAMES: u32 = 100;

/// The cloth is softened to a fixed number of substeps, which does not change what one costs.
pub fn scene(size: u32, self_collision: bool) -> Scene {
    let mut scene = unsoftened(size, self_collision);
    (scene.solver.fps, scene.solver.max_substeps) = (240.0, 32);
    scene
}

pub fn unsoftened(size: u32, self_collision: bool) -> Scene {
    let mut scene = Scene::default();
    scene.solver.max_substeps = crate::limits::MAX_SUBSTEPS;
    // Short enough that the finest grid stays within that limit.
    scene.solver.fps = if size > 1024 { 6000.0 } else { 60.0 };
    scene.world.drag = 1.0;
    let sheet = Cloth::grid([size; 2], [1.0; 2]).at([0.0, HEIGHT, 0.0]);
    scene.cloths.push(if self_collision { sheet.self_colliding() } else { sheet.without_self_collision() });
    let radius = f64::from(RADIUS);
    scene.colliders.push(Collider::sphere(radius).at([0.0, -radius, 0.0]));
    scene.colliders.push(Collider::plane().at([0.0, -radius, 0.0]));
    scene
}

#[derive(Clone, Copy)]
pub enum Pose {
    Falling,
    /// Every particle starts on the sphere.
    Draped,
}

impl Pose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Falling => "falling",
            Self::Draped => "draped",
        }
    }

    pub fn take(self, simulation: &mut Simulation) -> Outcome {
        simulation.reset();
        if let Self::Draped = self {
            let resting = RADIUS + simulation.model().scene().cloths[0].material.thickness as f32 / 2.0;
            let lowered = |uv: crate::glam::Vec2| {
                let flat = uv - 0.5;
                Vec3::new(flat.x, (resting * resting - flat.length_squared()).sqrt() - RADIUS, flat.y)
            };
            simulation.set_positions(&simulation.model().uvs().map(lowered).collect::<Vec<_>>())?;
        }
        Ok(simulation.wait()?)
    }
}
