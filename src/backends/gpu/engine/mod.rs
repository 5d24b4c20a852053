//! Records substeps into an encoder. Only reading back waits.

mod readback;
mod substeps;

use std::collections::BTreeMap;

use super::capacity::{check_fits, dispatches_a_submit};
use super::colliders::{self, ColliderTable};
use super::edit::Editor;
use super::passes::Passes;
use super::pins::Pins;
use super::scheme::Features;
use super::source::Entry;
use super::status::{STATUS_BYTES, Status};
use super::storage::{Storage, load_bytes};
use super::timer::StageTimer;
use super::transfer::Readback;
use super::{Download, Gpu, KernelShape, Stored, Uploader, bodies, contact, residence};
use crate::Result;
use crate::model::Model;
use crate::physics::motion::ColliderState;
use crate::pipeline::{BodyEdit, Edits, Span};
use readback::reaction_bytes;

/// Where to record.
pub struct Recording<'a> {
    pub encoder: &'a mut wgpu::CommandEncoder,
    /// Whether the encoder is ours, so that it may be submitted and replaced within a long substep.
    pub is_own: bool,
}

/// What a model alone does not call for.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub loads: bool,
    pub moving_pins: bool,
    pub moving_colliders: bool,
    pub reactions: bool,
}

/// What the next recording has to copy first.
#[derive(Default)]
struct Inheritance {
    /// By cloth.
    cloths: BTreeMap<usize, Stored>,
    bodies: Option<wgpu::Buffer>,
    /// With the bytes that are kept.
    loads: Option<(wgpu::Buffer, u64)>,
}

pub struct GpuEngine {
    gpu: Gpu,
    /// Whether the buffers have yet to be fitted to the model.
    pub has_new_model: bool,
    inheritance: Inheritance,
    /// Its buffers serve the next.
    download: Option<Download>,
    wanted_shape: Option<KernelShape>,
    shape: KernelShape,
    /// If the cloths are resident, the most substeps in a dispatch.
    residence: Option<u32>,
    storage: Storage,
    passes: Passes,
    /// The half of the ping-pong that holds the state.
    half: usize,
    uploader: Uploader,
    status: Readback<Status>,
    bodies: Readback<Vec<ColliderState>>,
    /// Whether the tiles' bounds, or their lists of colliders, are out of date.
    needs_inspection: bool,
    needs_culling: bool,
    needs_clean_status: bool,
    /// Whether nothing was recorded since the last wait.
    is_finished: bool,
    colliders: ColliderTable,
    table: Vec<u8>,
    /// Of one substep, each with its stage.
    dispatches: Vec<(Entry, u32)>,
    /// The first substep of the round in progress.
    round_start: u32,
    timer: Option<StageTimer>,
}

impl GpuEngine {
    pub fn new(gpu: &Gpu, model: &Model, wanted_shape: Option<KernelShape>) -> Result<Self> {
        let shape = KernelShape::choose(gpu, model, wanted_shape);
        check_fits(gpu, model, Some(shape))?;
        let residence = residence::substeps_a_dispatch(gpu, model, shape);
        let has_loads =
            model.cloths().iter().any(|cloth| !cloth.pins().is_empty() || cloth.has_contacts || cloth.mesh.is_some());
        let storage = gpu.scoped(|| {
            let mut storage = Storage::new(gpu, model, shape);
            if has_loads {
                storage.grow_loads(gpu, [load_bytes(model), 0]);
            }
            storage
        })?;
        let any_moves = any_moves(model, &model.initial_colliders());
        Ok(Self {
            passes: Passes::new(gpu, model, &storage, shape, features(gpu, model, residence, has_loads, any_moves))?,
            gpu: gpu.clone(),
            has_new_model: true,
            inheritance: Inheritance::default(),
            download: None,
            wanted_shape,
            shape,
            residence,
            storage,
            half: 0,
            uploader: Uploader::new(gpu),
            status: Readback::new(gpu, STATUS_BYTES, Status::decode),
            bodies: Readback::new(gpu, bodies::BODIES_BYTES, bodies::decode),
            needs_inspection: true,
            needs_culling: true,
            needs_clean_status: false,
            is_finished: false,
            colliders: ColliderTable::default(),
            table: Vec::new(),
            dispatches: substeps::integrator(model, residence),
            round_start: 0,
            timer: None,
        })
    }

    pub fn time_stages(&mut self) {
        self.timer = self.timer.take().or_else(|| StageTimer::new(&self.gpu));
    }

    /// For each stage, in the frames that were timed.
    pub fn stage_seconds(&self) -> &[f64] {
        self.timer.as_ref().map_or(&[], |timer| &timer.seconds)
    }

    /// Where a cloth of its `model` is.
    pub fn stored(&self, model: &Model, cloth: usize) -> Stored {
        let Storage { heads, tails, placements, .. } = &self.storage;
        self.inheritance.cloths.get(&cloth).cloned().unwrap_or_else(|| Stored {
            buffers: [&heads[self.half], placements, &tails[self.half]].map(Clone::clone).into(),
            cloth,
            first_vertex: model.cloths()[cloth].vertices().start,
        })
    }

    /// Goes on with particles that another engine has held.
    pub fn inherit_cloth(&mut self, cloth: usize, stored: Stored) {
        self.inheritance.cloths.insert(cloth, stored);
    }

    pub fn inherit_bodies(&mut self, earlier: &Self) {
        self.inheritance.bodies = Some(earlier.inheritance.bodies.as_ref().unwrap_or(&earlier.storage.bodies).clone());
        self.bodies.replace(earlier.bodies());
    }

    fn copy_inheritance(&mut self, encoder: &mut wgpu::CommandEncoder, model: &Model) {
        let (Inheritance { cloths, bodies, loads }, storage) = (std::mem::take(&mut self.inheritance), &self.storage);
        let targets = [&storage.heads[self.half], &storage.placements, &storage.tails[self.half]];
        cloths.iter().for_each(|(&index, stored)| stored.copy_to(encoder, &targets, index, &model.cloths()[index]));
        bodies.iter().for_each(|bodies| encoder.copy_buffer_to_buffer(bodies, 0, &storage.bodies, 0, bodies.size()));
        loads.iter().for_each(|(loads, bytes)| encoder.copy_buffer_to_buffer(loads, 0, &storage.loads, 0, *bytes));
    }

    /// Records `edits`, then the substeps of `span`, which may be none. It must be [prepared](Self::prepare) for both.
    pub fn encode(&mut self, Recording { encoder, is_own }: Recording, edits: &Edits, span: &Span) {
        let any_moves = any_moves(span.model, span.colliders);
        self.copy_inheritance(encoder, span.model);
        if let Some(contact) = self.storage.contact.as_ref().filter(|_| edits.break_with_the_past()) {
            // Worlds that go on keep their warm starts, or their grips would slip whenever another starts over.
            let some_go_on = span.model.has_worlds() && edits.positions.len() < span.model.cloths().len();
            let (start, size) = if some_go_on { (contact::buffers::IS_SEARCHED_OFFSET, Some(4)) } else { (0, None) };
            encoder.clear_buffer(contact.get("tallies"), start, size);
        }
        self.is_finished &= edits.is_empty() && span.substeps.is_empty();
        if std::mem::take(&mut self.needs_clean_status) {
            encoder.clear_buffer(&self.storage.status, 0, None);
        }
        if !edits.is_empty() {
            let Self { uploader, storage, passes, half, .. } = self;
            Editor { encoder, uploader, storage, passes, half: *half, queued: Vec::new() }.record(span, edits);
            self.needs_inspection = true;
            edits.bodies.iter().for_each(|edits| self.bodies.replace(BodyEdit::apply(edits, &self.bodies.latest())));
        }
        if !span.substeps.is_empty() {
            if span.measures_forces && span.substeps.start == 0 {
                self.clear_impulses(encoder);
            }
            self.encode_substeps(Recording { encoder, is_own }, span, any_moves);
        }
        self.uploader.finish(encoder);
    }

    /// What the GPU has reported so far.
    pub fn status(&self) -> Status {
        self.status.latest()
    }

    /// Likewise. Past the last body the list is meaningless.
    pub fn bodies(&self) -> Vec<ColliderState> {
        self.bodies.latest()
    }

    pub fn body_buffer(&self) -> &wgpu::Buffer {
        &self.storage.bodies
    }

    pub fn forget_status(&mut self) {
        self.status.replace(Status::default());
        self.needs_clean_status = true;
    }

    /// Waits for all submitted work, and brings the status and the bodies up to date.
    pub fn finish(&mut self) -> Result<()> {
        if !self.is_finished {
            self.status.catch_up(&self.gpu, &self.storage.status)?;
            if self.storage.constraints.is_some() {
                self.bodies.catch_up(&self.gpu, &self.storage.bodies)?;
            }
            self.is_finished = true;
        }
        Ok(())
    }

    /// Of the model that was last recorded: as many as one submit should hold, and at least one.
    pub fn substeps_a_submit(&self, model: &Model) -> u32 {
        self.residence.unwrap_or_else(|| (dispatches_a_submit(model) / self.dispatches.len().max(1)).max(1) as u32)
    }

    pub fn download(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<Download> {
        let Storage { heads, tails, placements, bodies, .. } = &self.storage;
        Download::record(
            &self.gpu,
            encoder,
            [&heads[self.half], placements, &tails[self.half], bodies],
            self.download.take(),
        )
    }

    /// One of its own that has been read.
    pub fn recycle(&mut self, download: Download) {
        self.download = Some(download);
    }

    pub fn shape(&self) -> KernelShape {
        self.shape
    }

    pub fn memory_bytes(&self) -> u64 {
        self.storage.bytes() + self.download.as_ref().map_or(0, Download::bytes)
    }

    /// Grows buffers and switches kernels when the scene starts to use something new. It records nothing.
    pub fn prepare(&mut self, model: &Model, needs: Needs) -> Result<()> {
        self.gpu.check()?;
        let (gpu, storage, old) = (&self.gpu, &mut self.storage, self.passes.features);
        let (is_new, any_moves) = (self.has_new_model, needs.moving_colliders);
        let needs_loads = needs.loads || model.rounds().is_some() || model.has_mesh_cloth();
        let lacks_loads = needs_loads && (is_new || !storage.has_loads()) && storage.load_bytes() < load_bytes(model);
        let reactions = if needs.reactions { reaction_bytes(model) } else { 0 };
        let (loads, lacks_loads) = (
            if lacks_loads { load_bytes(model) } else { storage.load_bytes() },
            lacks_loads || storage.reaction_bytes < reactions,
        );
        let moves_pins = needs.moving_pins || !model.attachments().carried_pins.is_empty();
        let lacks_pins = moves_pins && (is_new || storage.pins.is_none());
        if !is_new && !lacks_loads && !lacks_pins && (old.moving_colliders || !any_moves) {
            return Ok(());
        }
        let colliders = colliders::rows(model);
        let lacks_colliders = colliders > storage.collider_capacity();
        let shape = KernelShape::choose(gpu, model, self.wanted_shape);
        check_fits(gpu, model, Some(shape))?;
        let residence = residence::substeps_a_dispatch(gpu, model, shape);
        let renews_contact = is_new && (model.rounds().is_some() || storage.contact.is_some());
        let has_new_others = gpu.scoped(|| {
            if renews_contact {
                let earlier = storage.contact.take();
                storage.contact = model.rounds().map(|_| contact::Buffers::new(gpu, model, earlier));
            }
            if lacks_loads {
                let (kept, earlier) = (storage.load_bytes(), storage.grow_loads(gpu, [loads, reactions]));
                self.inheritance.loads.get_or_insert((earlier, kept));
            }
            if lacks_colliders {
                storage.grow_colliders(gpu, colliders);
            }
            if shape != self.shape {
                storage.retile(gpu, model, shape);
            }
            let has_new_movers = is_new && storage.renew_movers(gpu, model);
            if lacks_pins {
                storage.pins = Some(Pins::new(gpu, model));
            }
            storage.fit_scratch(gpu, model, shape) || has_new_movers
        })?;
        let features = features(gpu, model, residence, storage.has_loads(), any_moves || old.moving_colliders);
        let has_new_buffers = lacks_loads || lacks_colliders || lacks_pins || has_new_others || renews_contact;
        if features != old || has_new_buffers || shape != self.shape {
            self.passes = Passes::new(gpu, model, storage, shape, features)?;
        }
        (self.shape, self.residence, self.colliders) = (shape, residence, ColliderTable::default());
        self.dispatches = substeps::integrator(model, residence);
        self.has_new_model = false;
        Ok(())
    }
}

/// Of the primitives without a mass.
fn any_moves(model: &Model, colliders: &[ColliderState]) -> bool {
    model.collider_set().primitives.iter().any(|&index| colliders[index as usize].is_moving())
}

/// Hardware skips unused branches, so it gets from the start what a grab or a moved collider
/// will need, and never stalls to compile in the middle of a game.
fn features(gpu: &Gpu, model: &Model, residence: Option<u32>, has_loads: bool, any_moves: bool) -> Features {
    let is_hardware = !gpu.is_software();
    Features {
        is_resident: residence.is_some(),
        ..Features::new(model, has_loads || is_hardware, any_moves || is_hardware)
    }
}
