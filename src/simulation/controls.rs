//! What a program can do to the vertices of a running simulation. Each call is checked whole before it changes anything.

use std::collections::BTreeSet;

use glam::{DAffine3, DQuat, DVec3, Vec3};

use super::Simulation;
use super::checks::{check_index, check_vector, is_within};
use crate::engine::Field;
use crate::limits::{MAX_COORDINATE, MAX_SPEED};
use crate::state::check_count;
use crate::{Error, Result};

/// In N or N·s: far beyond any cloth, and far from overflowing f32 on the lightest particle.
const MAX_FORCE: f64 = 1e9;

impl Simulation {
    /// Moves every vertex (m, world coordinates), pinned ones too. The rest shape and the
    /// velocities stay as they are.
    pub fn set_positions(&mut self, positions: &[Vec3]) -> Result<()> {
        self.edits.positions = Some(self.field("positions", positions, MAX_COORDINATE, "m")?);
        self.edits.teleports.values_mut().for_each(|teleport| teleport.positions = DAffine3::IDENTITY);
        Ok(())
    }

    /// Sets the velocity of every vertex, in m/s. Pinned vertices keep to their pins.
    pub fn set_velocities(&mut self, velocities: &[Vec3]) -> Result<()> {
        self.edits.velocities = Some(self.field("velocities", velocities, MAX_SPEED, "m/s")?);
        self.edits.teleports.values_mut().for_each(|teleport| teleport.velocities = DQuat::IDENTITY);
        self.edits.kicks.clear();
        Ok(())
    }

    /// Pushes `vertices` with a total `force` (N) throughout the next frame. They share it by
    /// mass, so that all get the same acceleration. Calls add up.
    pub fn apply_force(&mut self, vertices: &[u32], force: impl Into<DVec3>) -> Result<()> {
        let (particles, acceleration) = self.per_mass(vertices, ("force", "N"), force.into())?;
        for vertex in particles {
            *self.loads.next_accelerations.entry(vertex).or_default() += acceleration;
        }
        Ok(())
    }

    /// Gives `vertices` a total `impulse` (N·s) at once. They share it by mass, so that all change
    /// their velocity alike.
    pub fn apply_impulse(&mut self, vertices: &[u32], impulse: impl Into<DVec3>) -> Result<()> {
        let (particles, kick) = self.per_mass(vertices, ("impulse", "N·s"), impulse.into())?;
        for vertex in particles.into_iter().filter(|&vertex| !self.model.is_pinned(vertex)) {
            *self.edits.kicks.entry(vertex).or_default() += kick;
        }
        Ok(())
    }

    /// Pulls `vertex` towards `target` (m) with at most `max_force` (N), until it is released.
    /// Call it again to move the target. Colliders still stop the vertex, and a pin still holds it.
    pub fn grab(&mut self, vertex: u32, target: impl Into<DVec3>, max_force: f64) -> Result<()> {
        let target = check_vector("target", target.into(), MAX_COORDINATE, "m")?;
        self.check_vertex(vertex)?;
        if !(1e-12..=MAX_FORCE).contains(&max_force) {
            return Err(Error::invalid(
                "max_force",
                format!("{max_force} is out of range; use 1e-12 to {MAX_FORCE:e} N"),
            ));
        }
        if let Some(particle) = self.model.particle(vertex) {
            self.loads.grabs.insert(particle, (target, max_force));
            self.loads.publish(&self.model, [particle], &mut self.edits);
        }
        Ok(())
    }

    /// Ends the grab of `vertex`, if there is one.
    pub fn release_grab(&mut self, vertex: u32) {
        if let Some(particle) = self.check_vertex(vertex).ok().and_then(|()| self.model.particle(vertex))
            && self.loads.grabs.remove(&particle).is_some()
        {
            self.loads.publish(&self.model, [particle], &mut self.edits);
        }
    }

    fn field(&self, name: &str, values: &[Vec3], largest: f64, unit: &str) -> Result<Field> {
        check_count(name, values.len(), self.model.particles())?;
        if let Some(vertex) = values.iter().position(|value| !is_within(value.as_dvec3(), largest)) {
            check_vector(&format!("{name}[{vertex}]"), values[vertex].as_dvec3(), largest, unit)?;
        }
        Ok(Field::Given(values.to_vec()))
    }

    /// Also returns what is stepped for `vertices`, each once.
    fn per_mass(&self, vertices: &[u32], (name, unit): (&str, &str), total: DVec3) -> Result<(BTreeSet<u32>, DVec3)> {
        check_vector(name, total, MAX_FORCE, unit)?;
        vertices.iter().try_for_each(|&vertex| self.check_vertex(vertex))?;
        let particles: BTreeSet<_> = vertices.iter().filter_map(|&vertex| self.model.particle(vertex)).collect();
        let mass: f64 = particles.iter().map(|&particle| self.model.vertex_mass(particle)).sum();
        Ok((particles, total / mass))
    }

    pub(super) fn check_vertex(&self, vertex: u32) -> Result<()> {
        check_index("vertex", vertex as usize, "the scene", self.model.particles())
    }
}
