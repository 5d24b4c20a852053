//! The force of the cloth on each collider.

use glam::{DVec3, Vec3};

use super::Simulation;
use super::island::{Engine, Island};
use crate::physics::collider::{Obstacle, is_within_reach, nearest_surface};
use crate::{Result, State};

impl Simulation {
    /// [`step_measuring_forces`](Self::step_measuring_forces) for a caller that reads them from the [`State`].
    /// If there is no collider, or a GPU has no room for them, it only steps.
    pub fn step_measuring_forces_if_possible(&mut self) -> Result<()> {
        let frame = self.frame();
        match (!self.model.colliders().is_empty()).then(|| self.step_measuring_forces()) {
            None | Some(Err(crate::Error::Invalid { .. })) if self.frame() == frame => self.step(),
            measured => measured.transpose().map(drop),
        }
    }

    /// Takes a whole frame as [`step`](Self::step) does, waits for it, and returns the mean force (N) of the cloth on each collider in it.
    ///
    /// That is the force of contact, and on a rigid body also the pull of the vertices that are attached to it.
    pub fn step_measuring_forces(&mut self) -> Result<Vec<DVec3>> {
        self.check_between_frames("forces")?;
        for island in &self.islands {
            if let Engine::Gpu(engine) = &island.engine {
                engine.check_can_measure(&island.model)?;
            }
        }
        self.timeline.measures_forces = true;
        // This also leaves the pins of the next frame for later, since they may replace the islands.
        let (frame, stepped) = (self.frame(), self.step());
        self.timeline.measures_forces = false;
        // The forces of the cloths that go on are still wanted when one fails.
        if self.frame() == frame {
            return stepped.map(|()| Vec::new());
        }
        let (mut reactions, mut impulses) =
            (vec![Vec3::ZERO; self.model.particles()], vec![DVec3::ZERO; self.model.colliders().len()]);
        for Island { members, model, engine, .. } in self.islands.iter_mut().filter(|island| island.members.is_running)
        {
            let (own_reactions, own_impulses) = match engine {
                Engine::Host(host) => host.take_impulses(model),
                Engine::Gpu(engine) => engine.read_impulses(model)?,
            };
            let vertices = members.cloths.iter().flat_map(|&cloth| self.model.cloths()[cloth].vertices());
            vertices.zip(own_reactions).for_each(|(vertex, reaction)| reactions[vertex as usize] = reaction);
            members.colliders.iter().zip(own_impulses).for_each(|(&collider, impulse)| impulses[collider] += impulse);
        }
        self.adopt_pending()?;
        let outcome = stepped.and(self.wait());
        add_reactions(&self.state()?, &reactions, &mut impulses);
        let forces: Vec<_> = impulses.into_iter().map(|impulse| impulse / self.model.frame_seconds()).collect();
        self.forces = Some(forces.clone());
        outcome.map(|()| forces)
    }
}

/// The kernels add up only what all closed forms together have done to a vertex. That goes to the nearest which can have pushed it so.
fn add_reactions(state: &State, reactions: &[Vec3], impulses: &mut [DVec3]) {
    let (model, position) = (state.model(), |vertex: u32| state.positions[vertex as usize].as_dvec3());
    let place = |&index: &u32| {
        let index = index as usize;
        (index, Obstacle::<f64>::bare(&model.scene().colliders[index], &state.colliders[index]))
    };
    let obstacles: Vec<_> = model.collider_set().primitives.iter().map(place).collect();
    for cloth in model.cloths() {
        let (middle, mut radius) = (position(cloth.middle_vertex()), 0.0_f64);
        for vertex in cloth.vertices() {
            let flight = f64::from(state.velocities[vertex as usize].length()) * model.frame_seconds();
            radius = radius.max(position(vertex).distance(middle) + flight + 2.0 * cloth.margin);
        }
        let is_near =
            |(_, obstacle): &&(usize, Obstacle<f64>)| is_within_reach(obstacle, middle, radius, model.frame_seconds());
        let is_met = |(index, _): &&(usize, Obstacle<f64>)| cloth.meets(&model.scene().colliders[*index]);
        let near: Vec<_> = obstacles.iter().filter(is_near).filter(is_met).collect();
        for vertex in cloth.vertices().filter(|&vertex| reactions[vertex as usize] != Vec3::ZERO) {
            let impulse = reactions[vertex as usize].as_dvec3() * cloth.vertex_mass(vertex);
            let rank = |&&(index, ref obstacle): &&(usize, Obstacle<f64>)| {
                let surface = nearest_surface::<f64>(obstacle, position(vertex).into());
                (
                    DVec3::from(surface.normal).dot(impulse) < 0.0,
                    surface.distance - cloth.margin * model.margin_share(index),
                    index,
                )
            };
            let nearest = near.iter().map(rank).min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            nearest.into_iter().for_each(|(.., index)| impulses[index] -= impulse);
        }
    }
}
