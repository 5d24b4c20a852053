//! What a program can do to a running simulation. Each call is checked whole before it changes anything.

use std::collections::BTreeSet;

use glam::{DQuat, DVec3, Vec3};

use super::{Engine, Loads, Simulation, Timeline};
use crate::engine::{Edits, Field};
use crate::limits::{MAX_COORDINATE, MAX_SPEED};
use crate::model::Model;
use crate::scene::Scene;
use crate::state::check_count;
use crate::{Error, Result};

/// In N or N·s: far beyond any cloth, and far from overflowing f32 on the lightest particle.
const MAX_FORCE: f64 = 1e9;

impl Simulation {
    /// Moves every vertex (m, world coordinates), pinned ones too. The rest shape and the
    /// velocities stay as they are.
    pub fn set_positions(&mut self, positions: &[Vec3]) -> Result<()> {
        self.edits.positions = Some(self.field("positions", positions, MAX_COORDINATE, "m")?);
        Ok(())
    }

    /// Sets the velocity of every vertex, in m/s. Pinned vertices stay still.
    pub fn set_velocities(&mut self, velocities: &[Vec3]) -> Result<()> {
        self.edits.velocities = Some(self.field("velocities", velocities, MAX_SPEED, "m/s")?);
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
    pub fn release(&mut self, vertex: u32) {
        if let Some(particle) = self.check_vertex(vertex).ok().and_then(|()| self.model.particle(vertex))
            && self.loads.grabs.remove(&particle).is_some()
        {
            self.loads.publish(&self.model, [particle], &mut self.edits);
        }
    }

    /// Carries a collider to `position` (m) and `orientation` in the course of the next frame,
    /// pushing cloth on the way. It then stands still.
    pub fn move_collider(&mut self, index: usize, position: impl Into<DVec3>, orientation: DQuat) -> Result<()> {
        let count = self.next_model.as_ref().unwrap_or(&self.model).scene().colliders.len();
        if index >= count {
            return Err(Error::invalid(
                "collider",
                format!("there is no collider {index}; the scene has {count}, counted from 0"),
            ));
        }
        let position = check_vector("position", position.into(), MAX_COORDINATE, "m")?;
        let Some(unit) = glam::DVec4::from(orientation).try_normalize() else {
            return Err(Error::invalid("orientation", format!("{orientation} is no rotation; pass a unit quaternion")));
        };
        self.timeline.next_goals.insert(index, (position, DQuat::from_vec4(unit)));
        Ok(())
    }

    /// Goes on from the present state under another scene, from the next frame on.
    ///
    /// Anything may differ but the number of cloths and how their particles are joined. New pins hold
    /// their vertices where they are now. A collider whose placement was changed jumps there.
    pub fn reconfigure(&mut self, scene: &Scene) -> Result<()> {
        let model = Model::new(scene)?;
        if !model.same_layout(&self.model) {
            return Err(Error::invalid("scene", "its cloths have other particles; make a new simulation"));
        }
        if let Engine::Gpu(engine) = &self.engine {
            engine.check_fits(&model)?;
        }
        self.next_model = Some(model);
        if self.timeline.substep == 0 {
            self.adopt_next_model();
        }
        Ok(())
    }

    /// Returns to time 0 of the present scene, and forgets all grabs, forces and failures.
    pub fn reset(&mut self) {
        let mut loaded = self.loads.vertices(&self.model);
        loaded.extend(self.edits.loads.keys());
        self.model = self.next_model.take().unwrap_or_else(|| self.model.clone());
        (self.timeline, self.loads, self.fault) = (Timeline::new(&self.model), Loads::default(), None);
        self.effort = crate::Effort::default();
        self.edits = Edits {
            model_changed: true,
            positions: Some(Field::Initial),
            velocities: Some(Field::Initial),
            ..Edits::default()
        };
        loaded.extend(self.loads.vertices(&self.model));
        self.loads.publish(&self.model, loaded, &mut self.edits);
        if let Engine::Gpu(engine) = &mut self.engine {
            engine.forget_status();
        }
    }

    pub(super) fn adopt_next_model(&mut self) {
        if let Some(model) = self.next_model.take() {
            let loaded = [&self.model, &model].map(|model| self.loads.vertices(model)).concat();
            self.timeline.change_model(&self.model, &model);
            self.loads.publish(&model, loaded, &mut self.edits);
            (self.model, self.edits.model_changed) = (model, true);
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

    fn check_vertex(&self, vertex: u32) -> Result<()> {
        let last = self.model.particles() - 1;
        if vertex as usize > last {
            return Err(Error::invalid("vertex", format!("{vertex} is out of range; use 0 to {last}")));
        }
        Ok(())
    }
}

fn is_within(vector: DVec3, largest: f64) -> bool {
    vector.abs().cmple(DVec3::splat(largest)).all()
}

fn check_vector(name: &str, vector: DVec3, largest: f64, unit: &str) -> Result<DVec3> {
    if is_within(vector, largest) {
        return Ok(vector);
    }
    Err(Error::invalid(name, format!("{vector} is out of range; use -{largest:e} to {largest:e} {unit}")))
}
