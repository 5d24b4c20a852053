//! Keeps the buffers and the kernels fit for what the scene uses.

use super::GpuEngine;
use crate::Result;
use crate::engine::{Edits, Span};
use crate::gpu::capacity::check_size;
use crate::gpu::colliders::{self, ColliderTable};
use crate::gpu::features::Features;
use crate::gpu::movers::pins::Pins;
use crate::gpu::movers::skins::Skins;
use crate::gpu::passes::Passes;
use crate::gpu::{Gpu, collision, recipe};
use crate::model::Model;
use crate::state::ColliderState;

impl GpuEngine {
    /// Grows buffers and switches kernels when the scene starts to use something new.
    pub(super) fn adapt(&mut self, span: &Span, edits: &Edits, any_moves: bool) -> Result<()> {
        self.gpu.check()?;
        let (model, gpu, storage, old) = (span.model, &self.gpu, &mut self.storage, self.passes.features);
        let lacks_loads = (!edits.loads.is_empty() || model.rounds().is_some()) && !storage.has_loads();
        let lacks_pins = span.steered_pins() > 0 && (edits.model_changed || storage.pins.is_none());
        if !edits.model_changed && !lacks_loads && !lacks_pins && (old.moving_colliders || !any_moves) {
            return Ok(());
        }
        let colliders = colliders::rows(model);
        let lacks_colliders = colliders > storage.collider_capacity();
        let shape = self.wanted_shape.limited_for(gpu, model);
        check_size(gpu, model, shape)?;
        let renews_collision = edits.model_changed && (model.rounds().is_some() || storage.collision.is_some());
        let has_new_others = gpu.guarded(|| {
            if renews_collision {
                storage.collision = model.rounds().map(|_| collision::Buffers::new(gpu, model));
            }
            if lacks_loads {
                storage.add_loads(gpu, model);
            }
            if lacks_colliders {
                storage.grow_colliders(gpu, colliders);
            }
            if shape != self.shape {
                storage.retile(gpu, model, shape);
            }
            let has_new_movers = edits.model_changed && storage.renew_movers(gpu, model);
            if lacks_pins {
                storage.pins = Some(Pins::new(gpu, span));
            }
            storage.fit_scratch(gpu, model, shape) || has_new_movers
        })?;
        let features = features(gpu, model, storage.has_loads(), any_moves || old.moving_colliders);
        let has_new_buffers = lacks_loads || lacks_colliders || lacks_pins || has_new_others || renews_collision;
        if features != old || has_new_buffers || shape != self.shape {
            self.passes = Passes::new(gpu, storage, shape, features)?;
        }
        if edits.model_changed {
            self.skins = Skins::new(gpu, model, &storage.scratch)?;
        }
        (self.shape, self.colliders, self.dispatches) = (shape, ColliderTable::default(), recipe::dispatches(model));
        Ok(())
    }
}

/// Of those without a mass.
pub(super) fn any_moves(model: &Model, colliders: &[ColliderState]) -> bool {
    model.cast().fixtures.iter().any(|&index| colliders[index as usize].is_moving())
}

/// Hardware skips unused branches, so it gets from the start what a grab or a moved collider
/// will need, and never stalls to compile in the middle of a game.
pub(super) fn features(gpu: &Gpu, model: &Model, has_loads: bool, any_moves: bool) -> Features {
    let is_hardware = !gpu.is_software();
    Features::new(model, has_loads || is_hardware, any_moves || is_hardware)
}
