//! A copy of the simulation at one moment, on the host.

mod blow_up;
mod crossings;
pub(crate) mod measure;

use std::sync::Arc;

use glam::{DVec3, Vec3};

use crate::model::{Environment, Model, Pose};
use crate::physics::motion::ColliderState;

/// A snapshot of vertex positions, velocities and colliders, in world coordinates.
///
/// Vertices are listed cloth by cloth in the scene's order, each cloth in its own vertex order.
#[derive(Clone)]
#[non_exhaustive]
pub struct State {
    /// The number of frames completed since the start.
    pub frame: u64,
    /// The simulated time, in s.
    pub time: f64,
    /// The position of each vertex, in m.
    pub positions: Vec<Vec3>,
    /// The velocity of each vertex, in m/s.
    pub velocities: Vec<Vec3>,
    /// The state of each collider, in the scene's order.
    pub colliders: Vec<ColliderState>,
    /// The mean force (N) of the cloth on each collider during the last frame, if that frame was
    /// [measured](crate::Simulation::step_measuring_forces). The forces are zero before the first frame.
    pub collider_forces: Option<Vec<DVec3>>,
    /// What f32 has lost of each position, in m. It is empty unless some cloth is far from the origin.
    pub(crate) roundings: Vec<Vec3>,
    /// For each collider, if it has a skin.
    pub(crate) poses: Vec<Option<Arc<Pose>>>,
    pub(crate) model: Model,
    pub(crate) environment: Environment,
}

impl State {
    /// Returns the model that was being simulated when this state was taken.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Returns a bitwise hash of all positions and velocities of cloth and rigid bodies, to tell whether two runs
    /// agree.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(bytemuck::cast_slice(&self.positions));
        hasher.update(bytemuck::cast_slice(&self.velocities));
        for body in self.model.collider_set().bodies.iter().filter_map(|body| self.colliders.get(body.collider)) {
            hasher.update(bytemuck::cast_slice(&[body.position, body.velocity, body.angular_velocity]));
            hasher.update(bytemuck::bytes_of(&body.orientation));
        }
        hasher.digest()
    }

    /// In m.
    pub(crate) fn exact_position(&self, vertex: u32) -> DVec3 {
        let rounding = self.roundings.get(vertex as usize).copied().unwrap_or_default();
        self.positions[vertex as usize].as_dvec3() + rounding.as_dvec3()
    }

    /// Refuses a state whose lists were cut or extended.
    pub(crate) fn check(&self) -> crate::Result<()> {
        let model = &self.model;
        let found = (self.positions.len(), self.velocities.len(), self.colliders.len());
        let wanted = (model.particles(), model.particles(), model.scene().colliders.len());
        if found == wanted && self.collider_forces.iter().all(|forces| forces.len() == wanted.2) {
            return Ok(());
        }
        let problem = format!(
            "it has {found:?} positions, velocities and colliders where the model has {wanted:?}; \
             change their entries, and not their lengths"
        );
        Err(crate::Error::invalid("state", problem))
    }
}

/// Compares the frame, time, positions, velocities, colliders and skin poses, but not the models.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        (self.frame, self.time, &self.positions, &self.velocities, &self.colliders, &self.poses)
            == (other.frame, other.time, &other.positions, &other.velocities, &other.colliders, &other.poses)
    }
}

impl std::fmt::Debug for State {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("State");
        fields.field("frame", &self.frame).field("time", &self.time).field("positions", &self.positions);
        fields.field("velocities", &self.velocities).field("colliders", &self.colliders).finish_non_exhaustive()
    }
}

/// Refuses a list that has not one entry for each vertex.
pub(crate) fn check_count(name: &str, found: usize, vertices: usize) -> crate::Result<()> {
    if found == vertices {
        return Ok(());
    }
    Err(crate::Error::invalid(name, format!("it has {found} vertices; give one entry for each of the {vertices}")))
}
