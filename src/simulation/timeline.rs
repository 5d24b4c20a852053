//! Time, and where the colliders are in it.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};

use crate::engine::Span;
use crate::model::Model;
use crate::state::ColliderState;

pub(super) struct Timeline {
    /// Whole frames since the start.
    pub frame: u64,
    /// Substeps taken of the frame in progress.
    pub substep: u32,
    /// Whether the next substep has no past to go by.
    pub is_fresh: bool,
    /// The frame and the time (s) of the last change of the model. Counting frames from there
    /// keeps time free of accumulated rounding.
    epoch: (u64, f64),
    /// At the start of the frame in progress.
    colliders: Vec<ColliderState>,
    /// By collider: where it is to be after the next frame, and after the one in progress.
    pub next_goals: BTreeMap<usize, (DVec3, DQuat)>,
    goals: BTreeMap<usize, (DVec3, DQuat)>,
}

impl Timeline {
    pub fn new(model: &Model) -> Self {
        Self {
            frame: 0,
            substep: 0,
            is_fresh: true,
            epoch: (0, 0.0),
            colliders: model.initial_colliders(),
            next_goals: BTreeMap::new(),
            goals: BTreeMap::new(),
        }
    }

    /// Up to `count` substeps from now, within the frame.
    pub fn span<'a>(&'a self, model: &'a Model, count: u32) -> Span<'a> {
        Span {
            model,
            frame: self.frame + 1,
            frame_start: self.epoch.1 + (self.frame - self.epoch.0) as f64 / model.scene().solver.fps,
            substeps: self.substep..self.substep.saturating_add(count).min(model.substeps()),
            colliders: &self.colliders,
            is_fresh: self.is_fresh,
        }
    }

    /// In s.
    pub fn time(&self, model: &Model) -> f64 {
        let span = self.span(model, 0);
        span.frame_start + span.elapsed(self.substep)
    }

    pub fn colliders(&self, model: &Model) -> Vec<ColliderState> {
        let elapsed = self.span(model, 0).elapsed(self.substep);
        self.colliders.iter().map(|collider| collider.after(elapsed)).collect()
    }

    pub fn begin_frame(&mut self, model: &Model) {
        self.goals.append(&mut self.next_goals);
        for (&index, &(position, orientation)) in &self.goals {
            let collider = &mut self.colliders[index];
            let turn = orientation * collider.orientation.inverse();
            let shortest = if turn.w < 0.0 { -turn } else { turn };
            collider.velocity = (position - collider.position) / model.frame_seconds();
            collider.angular_velocity = shortest.to_scaled_axis() / model.frame_seconds();
        }
    }

    pub fn end_frame(&mut self, model: &Model) {
        for collider in &mut self.colliders {
            *collider = collider.after(model.frame_seconds());
        }
        for (index, (position, orientation)) in std::mem::take(&mut self.goals) {
            self.colliders[index] =
                ColliderState { position, orientation, velocity: DVec3::ZERO, angular_velocity: DVec3::ZERO };
        }
        (self.frame, self.substep) = (self.frame + 1, 0);
    }

    /// Between frames. A collider stays where it has got to unless its own placement was changed.
    pub fn change_model(&mut self, old: &Model, new: &Model) {
        // A GPU may lay its scratch space out anew for other colliders.
        let stepping = |model: &Model| {
            (
                model.scene().solver.integrator,
                model.substep_seconds(),
                model.solids().iter().flatten().map(|solid| solid.tree.nodes.len()).collect::<Vec<_>>(),
                model.ridges().iter().flatten().map(|ridges| ridges.tree.nodes.len()).collect::<Vec<_>>(),
            )
        };
        self.is_fresh |= stepping(old) != stepping(new);
        self.epoch = (self.frame, self.time(old));
        let (old_starts, mut colliders) = (old.initial_colliders(), new.initial_colliders());
        for ((collider, old_start), current) in colliders.iter_mut().zip(old_starts).zip(&self.colliders) {
            if *collider == old_start {
                *collider = *current;
            }
        }
        self.next_goals.retain(|&index, _| index < colliders.len());
        self.colliders = colliders;
    }
}
