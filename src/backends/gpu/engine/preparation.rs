//! Makes the buffers and the kernels that a model calls for, ahead of the steps that use them.

use super::impulses::reaction_bytes;
use super::{GpuEngine, any_moves, substeps};
use crate::Result;
use crate::backends::gpu::capacity::check_fits;
use crate::backends::gpu::colliders::{self, ColliderTable};
use crate::backends::gpu::passes::{Passes, Variant};
use crate::backends::gpu::pins::Pins;
use crate::backends::gpu::scheme::Features;
use crate::backends::gpu::storage::load_bytes;
use crate::backends::gpu::transfer::StagingPool;
use crate::backends::gpu::{KernelShape, contact, residence};
use crate::model::Model;

/// What a model alone does not call for.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// An engine that only keeps particles takes none.
    pub substeps: bool,
    pub loads: bool,
    pub moving_pins: bool,
    pub moving_colliders: bool,
    pub reactions: bool,
}

impl GpuEngine {
    /// Grows buffers and switches kernels when the scene starts to use something new. It records nothing.
    pub fn prepare(&mut self, model: &Model, needs: Needs) -> Result<()> {
        self.gpu.check()?;
        let (gpu, storage, is_new) = (&self.gpu, &mut self.storage, self.has_new_model);
        let needs_loads = needs.loads || (is_new && takes_loads(model));
        let lacks_loads = needs_loads && (is_new || !storage.has_loads()) && storage.load_bytes() < load_bytes(model);
        let loads = if lacks_loads { load_bytes(model) } else { storage.load_bytes() };
        // They follow the loads in one buffer.
        let reactions = if needs.reactions { reaction_bytes(model) } else { 0 };
        let grows_loads = lacks_loads || storage.reaction_bytes < reactions;
        let lacks_pins = (needs.moving_pins || model.has_moving_pins()) && (is_new || storage.pins.is_none());
        if !is_new && !grows_loads && !lacks_pins && (self.has_moving_colliders || !needs.moving_colliders) {
            return Ok(());
        }
        let (colliders, shape) = (colliders::rows(model), check_fits(gpu, model, self.wanted_shape)?);
        gpu.scoped(|| {
            if is_new {
                let earlier = storage.contact.take();
                storage.contact = model.rounds().map(|_| contact::Buffers::new(gpu, model, earlier));
                storage.renew_movers(gpu, model);
                self.staging = StagingPool::default();
            }
            if grows_loads {
                let (kept, earlier) = (storage.load_bytes(), storage.grow_loads(gpu, [loads, reactions]));
                self.inheritance.loads.get_or_insert((earlier, kept));
            }
            if colliders > storage.collider_capacity() {
                storage.grow_colliders(gpu, colliders);
            }
            if shape != self.shape {
                storage.retile(gpu, model, shape);
            }
            if lacks_pins {
                storage.pins = Some(Pins::new(gpu, model));
            }
            storage.fit_scratch(gpu, model, shape);
        })?;
        self.has_moving_colliders |= needs.moving_colliders;
        (self.shape, self.residence) = (shape, residence::substeps_a_dispatch(gpu, model, shape));
        self.passes = Passes::new(gpu, model, &self.storage, self.variant(model, (shape, self.residence), needs))?;
        (self.colliders, self.dispatches) = (ColliderTable::default(), substeps::integrator(model, self.residence));
        self.has_new_model = false;
        self.compile_for_later_pins(model, needs)
    }

    /// For a model that will take over within a step, where there is no time to compile.
    pub fn compile_ahead(&self, model: &Model, needs: Needs) -> Result<()> {
        let moving_colliders = needs.moving_colliders || any_moves(model, &model.initial_colliders());
        let needs = Needs { moving_colliders, ..needs };
        self.compile(model, needs).and_then(|()| self.compile_for_later_pins(model, needs))
    }

    fn compile_for_later_pins(&self, model: &Model, needs: Needs) -> Result<()> {
        model.with_each_kind_of_pin().iter().try_for_each(|model| self.compile(model, needs))
    }

    fn compile(&self, model: &Model, needs: Needs) -> Result<()> {
        let shape = KernelShape::choose(&self.gpu, model, self.wanted_shape);
        let variant = self.variant(model, (shape, residence::substeps_a_dispatch(&self.gpu, model, shape)), needs);
        variant.programs(&self.gpu, model).into_iter().try_for_each(|(_, program)| self.gpu.kernel(program).map(drop))
    }

    /// Hardware skips unused branches, so it gets from the start what a grab or a moved collider
    /// will need, and never stalls to compile in the middle of a game.
    fn variant(&self, model: &Model, (shape, residence): (KernelShape, Option<u32>), needs: Needs) -> Variant {
        let is_hardware = !self.gpu.is_software();
        let has_loads = self.storage.has_loads() || (takes_loads(model) && model.particles() > 0);
        let moving_colliders = self.has_moving_colliders || needs.moving_colliders || is_hardware;
        let features = Features::new(model, has_loads || is_hardware, moving_colliders);
        Variant {
            shape,
            features: Features { is_resident: residence.is_some(), ..features },
            takes_substeps: needs.substeps,
            has_loads,
            moves_pins: self.storage.pins.is_some() || model.has_moving_pins(),
        }
    }
}

/// Pins count even if they take hold only later.
fn takes_loads(model: &Model) -> bool {
    model.has_anchors() || model.rounds().is_some() || model.has_mesh_cloth()
}
