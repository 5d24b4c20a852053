//! A copy of the simulation at one moment, on the host.

use glam::{DQuat, DVec3, Vec3};

use crate::model::Model;
use crate::scene::{Collider, orientation};

/// Positions, velocities and colliders at one moment, in world coordinates.
///
/// Cloths follow each other in the scene's order, each in its own vertex order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct State {
    /// Whole frames since the start.
    pub frame: u64,
    /// In s.
    pub time: f64,
    /// In m.
    pub positions: Vec<Vec3>,
    /// In m/s.
    pub velocities: Vec<Vec3>,
    /// In the scene's order.
    pub colliders: Vec<ColliderState>,
}

impl State {
    /// A hash of the bits of all positions and velocities, to tell whether two runs agree.
    pub fn hash(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(bytemuck::cast_slice(&self.positions));
        hasher.update(bytemuck::cast_slice(&self.velocities));
        hasher.digest()
    }

    /// Refuses a state that came from another model.
    pub(crate) fn check_fits(&self, model: &Model) -> crate::Result<()> {
        let found = (self.positions.len(), self.velocities.len(), self.colliders.len());
        let wanted = (model.particles(), model.particles(), model.scene().colliders.len());
        if found == wanted {
            return Ok(());
        }
        let problem = format!(
            "it has {found:?} positions, velocities and colliders where the model has {wanted:?}; \
             pass a state of the same simulation"
        );
        Err(crate::Error::invalid("state", problem))
    }
}

/// Refuses a list that has not one entry for each vertex.
pub(crate) fn check_count(name: &str, found: usize, vertices: usize) -> crate::Result<()> {
    if found == vertices {
        return Ok(());
    }
    Err(crate::Error::invalid(name, format!("it has {found} vertices; give one entry for each of the {vertices}")))
}

/// Where a collider is and how it moves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColliderState {
    /// In m.
    pub position: DVec3,
    /// From the shape's axes to the world's.
    pub orientation: DQuat,
    /// In m/s.
    pub velocity: DVec3,
    /// About the world's axes, in rad/s.
    pub angular_velocity: DVec3,
}

impl ColliderState {
    pub(crate) fn initial(collider: &Collider) -> Self {
        Self {
            position: collider.position,
            orientation: orientation(collider.rotation),
            velocity: collider.velocity,
            angular_velocity: collider.angular_velocity,
        }
    }

    pub(crate) fn is_moving(&self) -> bool {
        self.velocity != DVec3::ZERO || self.angular_velocity != DVec3::ZERO
    }

    /// The state `seconds` later.
    pub(crate) fn after(&self, seconds: f64) -> Self {
        if !self.is_moving() {
            return *self;
        }
        let turn = DQuat::from_scaled_axis(self.angular_velocity * seconds);
        Self {
            position: self.position + self.velocity * seconds,
            orientation: (turn * self.orientation).normalize(),
            ..*self
        }
    }
}
