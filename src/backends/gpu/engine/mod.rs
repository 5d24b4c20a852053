//! Records substeps into an encoder. Only reading back waits.

mod impulses;
mod memory;
mod preparation;
mod substeps;

use std::collections::BTreeMap;

use super::capacity::{check_fits, dispatches_a_submit};
use super::colliders::ColliderTable;
use super::edit::Editor;
use super::passes::Passes;
use super::source::Entry;
use super::status::{STATUS_BYTES, Status};
use super::storage::Storage;
use super::timer::StageTimer;
use super::transfer::{Readback, StagingPool, whole};
use super::{Download, Gpu, KernelShape, Stored, Uploader, bodies, contact};
use crate::Result;
use crate::model::Model;
use crate::physics::motion::ColliderState;
use crate::pipeline::{BodyEdit, Edits, Span};
pub use preparation::Needs;

/// Where to record.
pub struct Recording<'a> {
    pub encoder: &'a mut wgpu::CommandEncoder,
    /// Whether the encoder is ours, so that it may be submitted and replaced within a long substep.
    pub is_own: bool,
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
    /// Whether any collider has moved, or has been about to.
    has_moving_colliders: bool,
    staging: StagingPool,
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
    /// It has no kernels until it is [prepared](Self::prepare).
    pub fn new(gpu: &Gpu, model: &Model, wanted_shape: Option<KernelShape>) -> Result<Self> {
        let shape = check_fits(gpu, model, wanted_shape)?;
        Ok(Self {
            passes: Passes::default(),
            gpu: gpu.clone(),
            has_new_model: true,
            inheritance: Inheritance::default(),
            has_moving_colliders: false,
            staging: StagingPool::default(),
            wanted_shape,
            shape,
            residence: None,
            storage: gpu.scoped(|| Storage::new(gpu, model, shape))?,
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
            dispatches: Vec::new(),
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

    pub fn download(&self, encoder: &mut wgpu::CommandEncoder) -> Result<Download> {
        let Storage { heads, tails, placements, bodies, .. } = &self.storage;
        let [heads, placements, tails, bodies] = [&heads[self.half], placements, &tails[self.half], bodies]
            .map(|buffer| self.staging.copy(&self.gpu, encoder, whole(buffer)));
        Ok(Download([heads?, placements?, tails?, bodies?]))
    }

    pub fn shape(&self) -> KernelShape {
        self.shape
    }

    pub fn memory_bytes(&self) -> u64 {
        self.storage.bytes() + self.staging.bytes()
    }
}

/// Of the primitives without a mass.
fn any_moves(model: &Model, colliders: &[ColliderState]) -> bool {
    model.collider_set().primitives.iter().any(|&index| colliders[index as usize].is_moving())
}
