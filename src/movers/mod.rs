//! Moving pins and rigid bodies, for both backends on the host.
//!
//! Both work between substeps, and reach a backend only through loads, positions and velocities.

mod bumps;
mod grips;
mod pins;

use glam::DVec3;

use crate::Model;
use crate::engine::{BodyEdit, HostEngine, Progress, Span};
use crate::physics::body::{Rigid, tumbled};
use crate::state::ColliderState;

#[derive(Default)]
pub struct Movers {
    /// For each body.
    pub bodies: Vec<ColliderState>,
    rigids: Vec<Rigid>,
    pins: pins::Pins,
    grips: grips::Grips,
    bumps: bumps::Bumps,
}

/// For checkpoints: the anchors of the tethers and of the ties, and the last bumps.
pub type Memory = (Vec<DVec3>, Vec<DVec3>, Vec<bumps::Found>);

impl Movers {
    pub fn memory(&self) -> Memory {
        (self.pins.anchors.clone(), self.grips.anchors.clone(), self.bumps.found.clone())
    }

    pub fn remember(&mut self, model: &Model, memory: Memory) {
        (self.pins.anchors, self.grips.anchors, self.bumps.found) = memory;
        // They are fewer only if they are about to be measured anew.
        self.grips.anchors.resize(model.attachments().ties.len(), DVec3::ZERO);
    }

    pub fn edit(&mut self, edits: &[BodyEdit]) {
        self.bodies = BodyEdit::apply(edits, &self.bodies);
        self.bumps = bumps::Bumps::default();
    }

    /// Steps the engine through `span`.
    pub fn advance(&mut self, engine: &mut dyn HostEngine, span: &Span) -> Progress {
        if !span.has_movers() {
            return engine.advance(span);
        }
        let mut progress = Progress::default();
        for substep in span.substeps.clone() {
            let span = &span.part(substep..substep + 1);
            self.pins.steer(engine, span);
            if span.lists_grips_at(substep) {
                self.grips.list(engine, span, &self.bodies);
            }
            progress.follow(engine.advance(span));
            self.step_bodies(engine, span);
        }
        progress
    }

    fn step_bodies(&mut self, engine: &mut dyn HostEngine, span: &Span) {
        let (models, seconds) = (&span.model.cast().bodies, span.model.substep_seconds());
        self.rigids.clear();
        for (state, model) in self.bodies.iter_mut().zip(models) {
            state.velocity += span.model.scene().world.gravity * seconds;
            self.rigids.push(Rigid::new(state, model.mass, model.inertia));
        }
        self.grips.solve(engine, span, &self.bodies, &mut self.rigids);
        self.bumps.find(span, &self.bodies, &self.rigids);
        self.bumps.solve(&mut self.rigids, seconds, false);
        for ((state, rigid), model) in self.bodies.iter_mut().zip(&mut self.rigids).zip(models) {
            let ended = ColliderState { velocity: rigid.velocity, angular_velocity: rigid.angular_velocity, ..*state };
            *state = tumbled(ended, model.inertia, seconds);
            *rigid = Rigid::new(state, model.mass, model.inertia);
        }
        self.bumps.solve(&mut self.rigids, seconds, true);
        self.bumps.open(span, &mut self.bodies, &self.rigids);
        for (state, rigid) in self.bodies.iter_mut().zip(&self.rigids) {
            (state.velocity, state.angular_velocity) = (rigid.velocity, rigid.angular_velocity);
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.grips.memory_bytes()
    }
}
