//! A backend on the host, with self-collision around it if the scene has any.

use crate::engine::{Edits, HostEngine, Progress, Span};
use crate::self_collision::SelfCollision;

pub(super) struct Host {
    pub engine: Box<dyn HostEngine>,
    collision: Option<Box<SelfCollision>>,
    /// The model that `collision` was made for.
    model: crate::Model,
}

impl Host {
    pub fn new(engine: Box<dyn HostEngine>, model: &crate::Model) -> Self {
        Self { engine, collision: None, model: model.clone() }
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
            if edits.model_changed {
                (self.collision, self.model) = (SelfCollision::new(span.model).map(Box::new), span.model.clone());
            }
            self.collision.iter_mut().for_each(|collision| collision.notice(span.model, edits));
        }
        if !span.substeps.is_empty() {
            let stepped = match &mut self.collision {
                Some(collision) => collision.advance(engine, span),
                None => engine.advance(span),
            };
            progress.non_finite = stepped.non_finite;
            progress.effort += stepped.effort;
        }
        progress
    }

    pub fn memory_bytes(&self) -> u64 {
        self.engine.memory_bytes() + self.collision.as_ref().map_or(0, |collision| collision.memory_bytes() as u64)
    }
}
