//! A backend on the host, with moving pins, rigid bodies and self-collision around it.

use crate::crew::Crew;
use crate::engine::{Edits, HostEngine, Progress, Span};
use crate::movers::{self, Movers};
use crate::self_collision::{self, SelfCollision};
use crate::solver;

type Memory = (Vec<solver::Memory>, movers::Memory, Option<self_collision::Memory>);

pub(super) struct Host {
    pub engine: Box<dyn HostEngine>,
    pub movers: Box<Movers>,
    collision: Option<Box<SelfCollision>>,
    /// The model that `collision` was made for.
    model: crate::Model,
}

impl Host {
    pub fn new(engine: Box<dyn HostEngine>, model: &crate::Model) -> Self {
        Self { engine, movers: Box::default(), collision: None, model: model.clone() }
    }

    /// Makes `edits`, then takes the substeps of `span`, which may be none.
    pub fn advance(&mut self, edits: &Edits, span: &Span) -> Progress {
        let (engine, mut progress) = (&mut *self.engine, Progress::default());
        if !edits.is_empty() {
            if let Some(collision) = &mut self.collision {
                if edits.model_changed {
                    collision.let_go(engine, &self.model);
                } else if edits.positions.is_none() {
                    progress.effort += collision.interrupt(engine, span);
                }
            }
            engine.apply(span.model, edits);
            edits.bodies.iter().for_each(|bodies| self.movers.edit(bodies));
            if edits.model_changed {
                (self.collision, self.model) = (SelfCollision::new(span.model).map(Box::new), span.model.clone());
            }
            self.collision.iter_mut().for_each(|collision| collision.notice(span.model, edits));
        }
        if !span.substeps.is_empty() {
            let _vigil = (self.collision.is_some() || span.has_movers()).then(|| Crew(engine.helpers()).keep_awake());
            progress.follow(match &mut self.collision {
                Some(collision) => collision.advance(engine, &mut self.movers, span),
                None => self.movers.advance(engine, span),
            });
        }
        progress
    }

    /// Between frames. See [`Contents::memory`](crate::checkpoint::Contents::memory).
    pub fn memory(&self, model: &crate::Model) -> Vec<Vec<u8>> {
        let memory: Memory =
            (self.engine.memory(model), self.movers.memory(), self.collision.as_ref().map(|own| own.memory()));
        postcard::to_stdvec(&memory).into_iter().collect()
    }

    /// Straight after the state was replaced. Returns false, and changes nothing, if it is not of this build's kind.
    pub fn remember(&mut self, model: &crate::Model, parts: &[Vec<u8>]) -> bool {
        let decoded = parts.first().and_then(|bytes| postcard::take_from_bytes::<Memory>(bytes).ok());
        let Some(((cloths, movers, collision), [])) = decoded else { return false };
        match (&mut self.collision, collision) {
            (Some(own), Some(memory)) if own.takes(&memory) => own.remember(memory),
            (None, None) => {}
            _ => return false,
        }
        self.engine.remember(model, &cloths);
        self.movers.remember(model, movers);
        true
    }

    pub fn memory_bytes(&self) -> u64 {
        self.engine.memory_bytes()
            + self.movers.memory_bytes() as u64
            + self.collision.as_ref().map_or(0, |collision| collision.memory_bytes() as u64)
    }
}
