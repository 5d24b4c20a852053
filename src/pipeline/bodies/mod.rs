//! Moving pins and rigid bodies, for both backends on the host.

mod constraints;
mod meshes;

use glam::DVec3;

use super::contact::solver::force_rate;
use super::{BodyEdit, HostEngine, Span, pins};
use crate::Model;
use crate::physics::motion::ColliderState;
use crate::physics::rigid::body::{Rigid, tumbled};
use crate::physics::rigid::constraint::Padding;
use crate::physics::rigid::finger::drive;

#[derive(Default)]
pub struct Movers {
    /// For each body.
    pub bodies: Vec<ColliderState>,
    rigids: Vec<Rigid>,
    pins: pins::Pins,
    /// For each body, the force (N) and the torque (N·m) of the cloth.
    loads: Vec<[DVec3; 2]>,
    constraints: constraints::Constraints,
}

/// For checkpoints: the anchors of the carried pins, and the last constraints.
pub type Memory = (Vec<DVec3>, Vec<constraints::Found>);

impl Movers {
    pub fn memory(&self) -> Memory {
        (self.pins.anchors.clone(), self.constraints.found.clone())
    }

    pub fn remember(&mut self, memory: Memory) {
        (self.pins.anchors, self.constraints.found) = memory;
    }

    pub fn edit(&mut self, edits: &[BodyEdit]) {
        self.bodies = BodyEdit::apply(edits, &self.bodies);
        self.constraints = constraints::Constraints::default();
        self.load_bodies(|_| Default::default());
    }

    /// Before the one substep of `span`.
    pub fn move_pins(&mut self, engine: &mut dyn HostEngine, span: &Span) {
        self.pins.advance(engine, span);
    }

    pub fn load_bodies(&mut self, load: impl Fn(usize) -> [DVec3; 2]) {
        self.loads = (0..self.bodies.len()).map(load).collect();
    }

    pub fn pad_bodies(&mut self, paddings: Vec<Padding>) {
        self.constraints.paddings = paddings;
    }

    /// Gives each body an impulse and an angular one, as if they had come before the last substep.
    pub fn correct_bodies(&mut self, model: &Model, impulses: impl Fn(usize) -> [DVec3; 2]) {
        let seconds = model.substep_seconds();
        for (body, ((state, rigid), load)) in
            self.bodies.iter_mut().zip(&mut self.rigids).zip(&mut self.loads).enumerate()
        {
            let (impulses, before) = (impulses(body), *rigid);
            *rigid = before.struck(impulses[0], impulses[1]);
            let (velocity, angular_velocity) =
                (rigid.velocity - before.velocity, rigid.angular_velocity - before.angular_velocity);
            let moved = ColliderState { velocity, angular_velocity, ..*state }.after(seconds);
            *state = ColliderState { velocity: rigid.velocity, angular_velocity: rigid.angular_velocity, ..moved };
            *load = [0, 1].map(|kind| load[kind] + impulses[kind] * force_rate(model));
        }
    }

    fn drive_fingers(&mut self, span: &Span) {
        let (models, elapsed) = (&span.model.collider_set().bodies, span.elapsed(span.substeps.start));
        let seconds = span.model.substep_seconds();
        for (body, model) in models.iter().enumerate() {
            let Some(partner) = model.finger.map(|finger| finger.partner).filter(|&partner| body < partner) else {
                continue;
            };
            let state = |body: usize| ColliderState { velocity: self.rigids[body].velocity, ..self.bodies[body] };
            let driven = [[body, partner], [partner, body]].map(|pair| {
                let mounts = pair.map(|body| span.collider(models[body].collider, elapsed));
                let motor = models[pair[0]].finger.expect("a finger's partner is one").motor;
                (pair[0], drive(pair.map(state), mounts, motor, span.environment.gravity * seconds, seconds))
            });
            for (body, velocities) in driven {
                [self.rigids[body].velocity, self.rigids[body].angular_velocity] = velocities;
            }
        }
    }

    /// Through the one substep of `span`.
    pub fn step_bodies(&mut self, span: &Span) {
        let (models, seconds) = (&span.model.collider_set().bodies, span.model.substep_seconds());
        self.rigids.clear();
        for ((state, model), &[force, torque]) in self.bodies.iter_mut().zip(models).zip(&self.loads) {
            state.velocity += span.environment.gravity * seconds;
            self.rigids.push(Rigid::new(state, model.mass, model.inertia).struck(force * seconds, torque * seconds));
        }
        self.drive_fingers(span);
        self.constraints.find(span, &self.bodies, &self.rigids);
        self.constraints.solve(&mut self.rigids, seconds, false);
        for ((state, rigid), model) in self.bodies.iter_mut().zip(&mut self.rigids).zip(models) {
            let ended = ColliderState { velocity: rigid.velocity, angular_velocity: rigid.angular_velocity, ..*state };
            *state = tumbled(ended, model.inertia, seconds);
            *rigid = Rigid::new(state, model.mass, model.inertia);
        }
        self.constraints.solve(&mut self.rigids, seconds, true);
        self.constraints.open(span, &mut self.bodies, &self.rigids);
        for (state, rigid) in self.bodies.iter_mut().zip(&self.rigids) {
            (state.velocity, state.angular_velocity) = (rigid.velocity, rigid.angular_velocity);
        }
    }
}
