//! Records substeps into an encoder. Only reading back waits.

mod memory;

use glam::{DVec3, Vec3};

use super::capacity::{check_size, dispatches_a_submit};
use super::colliders::{self, ColliderTable};
use super::collision::{self, Standing, Task, Tasks};
use super::edit::Editor;
use super::features::Features;
use super::movers::pins::Pins;
use super::movers::skins::{self, Skins};
use super::movers::{Chore, bodies};
use super::passes::{DISPATCHES_BESIDE_SUBSTEPS, Dispatch, Passes};
use super::recipe::{self, Recipe};
use super::source::Entry;
use super::status::{STATUS_BYTES, Status};
use super::storage::{Storage, TABLE_ENTRIES, TABLE_STRIDE};
use super::watch::Watch;
use super::{Gpu, KernelShape, Uploader, layout};
use crate::Result;
use crate::checkpoint::Particles;
use crate::engine::{BodyEdit, Edits, Span};
use crate::model::Model;
use crate::physics::runge_kutta::Stage;
use crate::state::ColliderState;

/// Where to record.
pub struct Recording<'a> {
    pub encoder: &'a mut wgpu::CommandEncoder,
    /// Whether the encoder is ours, so that it may be submitted and replaced within a long substep.
    pub is_own: bool,
}

pub struct GpuEngine {
    gpu: Gpu,
    wanted_shape: KernelShape,
    shape: KernelShape,
    storage: Storage,
    passes: Passes,
    /// The half of the ping-pong that holds the state.
    half: usize,
    uploader: Uploader,
    status: Watch<Status>,
    bodies: Watch<Vec<ColliderState>>,
    skins: Option<Skins>,
    /// Whether the tiles' bounds, or their lists of colliders, are out of date.
    needs_inspection: bool,
    needs_survey: bool,
    needs_clean_status: bool,
    /// Whether nothing was recorded since the last wait.
    is_finished: bool,
    colliders: ColliderTable,
    table: Vec<u8>,
    /// Of one substep, each with its stage.
    dispatches: Vec<(Entry, u32)>,
    tasks: Tasks,
    standing: Standing,
}

impl GpuEngine {
    pub fn new(gpu: &Gpu, model: &Model, shape: Option<KernelShape>) -> Result<Self> {
        let wanted_shape = shape.unwrap_or_else(|| KernelShape::default_for(gpu, model));
        let shape = wanted_shape.limited_for(gpu, model);
        check_size(gpu, model, shape)?;
        let has_loads = model.cloths().iter().any(|cloth| !cloth.pins().is_empty() || cloth.self_collision);
        let storage = gpu.guarded(|| {
            let mut storage = Storage::new(gpu, model, shape);
            if has_loads {
                storage.add_loads(gpu, model);
            }
            storage
        })?;
        let any_moves = any_moves(model, &model.initial_colliders());
        Ok(Self {
            passes: Passes::new(gpu, &storage, shape, features(gpu, model, has_loads, any_moves))?,
            gpu: gpu.clone(),
            wanted_shape,
            shape,
            storage,
            half: 0,
            uploader: Uploader::new(gpu),
            status: Watch::new(gpu, STATUS_BYTES, Status::decode),
            bodies: Watch::new(gpu, bodies::BODIES_BYTES, bodies::decode),
            skins: None,
            needs_inspection: true,
            needs_survey: true,
            needs_clean_status: false,
            is_finished: false,
            colliders: ColliderTable::default(),
            table: Vec::new(),
            dispatches: recipe::dispatches(model),
            tasks: Tasks::new(),
            standing: Standing::Fresh,
        })
    }

    /// Records `edits`, then the substeps of `span`, which may be none. On an error neither was.
    pub fn encode(&mut self, recording: Recording, edits: &Edits, span: &Span) -> Result<()> {
        let Recording { encoder, is_own } = recording;
        let any_moves = any_moves(span.model, span.colliders);
        if !edits.is_empty() {
            self.interrupt_round(encoder, edits);
        }
        self.adapt(span, edits, any_moves)?;
        self.is_finished &= edits.is_empty() && span.substeps.is_empty();
        if std::mem::take(&mut self.needs_clean_status) {
            encoder.clear_buffer(&self.storage.status, 0, None);
        }
        if !edits.is_empty() {
            let Self { uploader, storage, passes, half, .. } = self;
            Editor { encoder, uploader, storage, passes, half: *half }.record(span.model, edits);
            self.needs_inspection = true;
            edits.bodies.iter().for_each(|edits| self.bodies.replace(BodyEdit::apply(edits, &self.bodies.latest())));
        }
        if !span.substeps.is_empty() {
            self.encode_substeps(Recording { encoder, is_own }, span, any_moves);
        }
        self.uploader.finish(encoder);
        Ok(())
    }

    fn encode_substeps(&mut self, Recording { encoder, is_own }: Recording, span: &Span, any_moves: bool) {
        let model = span.model;
        if let Some(skins) = self.skins.as_ref().filter(|_| span.substeps.start == 0) {
            skins.pose((&mut self.uploader, encoder), span);
        }
        let forgets = !matches!(Recipe::of(model), Recipe::Adaptive | Recipe::Implicit) || !span.is_fresh;
        let Features { tracks, skins, .. } = self.passes.features;
        let is_steady = !(any_moves || tracks || skins || span.has_movers()) && model.has_steady_wind() && forgets;
        let stages = recipe::table_stages(model);
        let most = (TABLE_ENTRIES as usize / stages.len()).min(colliders::substeps_a_batch(model));
        let length = if is_steady { span.substeps.len() } else { most };
        for start in span.substeps.clone().step_by(length) {
            let batch = &span.part(start..span.substeps.end.min(start + length as u32));
            self.colliders.upload((&mut self.uploader, encoder), &self.storage.colliders, batch);
            self.storage.pins.iter().for_each(|pins| pins.upload((&mut self.uploader, encoder), batch));
            let stride = self.upload_table(
                encoder,
                &batch.part(start..if is_steady { start + 1 } else { batch.substeps.end }),
                &stages,
            );
            self.encode_batch(Recording { encoder, is_own }, batch, if is_steady { 0 } else { stride });
        }
        if span.ends_frame() {
            self.status.request(encoder, &self.storage.status);
            self.storage.bumps.iter().for_each(|_| self.bodies.request(encoder, &self.storage.bodies));
        }
    }

    /// The guard must not take an edit for motion, and the edit must find the user's own loads.
    fn interrupt_round(&mut self, encoder: &mut wgpu::CommandEncoder, edits: &Edits) {
        if self.standing == Standing::Open {
            let close = self.tasks.close.iter().map(|&task| (Dispatch::Collision(task), 0));
            self.passes.step(&mut encoder.begin_compute_pass(&Default::default()), &mut self.half, close);
            self.standing = Standing::Closed;
        }
        if edits.break_with_the_past() || edits.model_changed {
            self.standing = Standing::Fresh;
        }
    }

    /// Returns the bytes from one substep to the next.
    fn upload_table(&mut self, encoder: &mut wgpu::CommandEncoder, span: &Span, stages: &[Option<Stage>]) -> u32 {
        let substeps = span.substeps.clone();
        self.table.resize(substeps.len() * stages.len() * TABLE_STRIDE as usize, 0);
        let entries = substeps.flat_map(|substep| (0..stages.len()).map(move |stage| (substep, stage)));
        for (bytes, (substep, stage)) in self.table.chunks_mut(TABLE_STRIDE as usize).zip(entries) {
            let entry = layout::Substep::new(span, substep, &self.storage, stages, stage);
            encase::StorageBuffer::new(bytes).write(&entry).expect("an entry fits its stride");
        }
        self.uploader.write(encoder, &self.storage.substeps, &self.table);
        stages.len() as u32 * TABLE_STRIDE
    }

    /// One compute pass for each submit. Steady substeps are all alike, and have a `stride` of zero.
    fn encode_batch(&mut self, Recording { encoder, is_own }: Recording, span: &Span, stride: u32) {
        let substeps = &span.substeps;
        let most = if is_own { dispatches_a_submit(span.model) } else { usize::MAX };
        let rounds = span.model.rounds();
        let is_open = rounds.is_some_and(|rounds| rounds.around(substeps.end - 1).end != substeps.end);
        let standing = std::mem::replace(&mut self.standing, if is_open { Standing::Open } else { Standing::Closed });
        let of_substep = |substep: u32| {
            let offset = (substep - substeps.start) * stride;
            let collide = move |&task: &Task| (Dispatch::Collision(task), offset);
            let step = move |&(entry, stage): &(Entry, u32)| (Dispatch::Substep(entry), offset + stage * TABLE_STRIDE);
            let [before, after] = self.tasks.around(rounds, substeps, substep, standing);
            let [first, last] = Chore::around(span, substep)
                .map(|chores| chores.iter().map(move |&chore| (Dispatch::Mover(chore), offset)));
            let own = first.chain(self.dispatches.iter().map(step)).chain(last);
            before.iter().map(collide).chain(own).chain(after.iter().map(collide))
        };
        let mut dispatches = substeps.clone().flat_map(of_substep).peekable();
        loop {
            let descriptor = wgpu::ComputePassDescriptor { label: Some("muslin substeps"), timestamp_writes: None };
            let mut pass = encoder.begin_compute_pass(&descriptor);
            if std::mem::take(&mut self.needs_inspection) {
                self.passes.cloth.iter().for_each(|passes| passes.inspect(&mut pass, self.half));
                self.needs_survey = true;
            }
            if std::mem::take(&mut self.needs_survey) {
                self.passes.cloth.iter().for_each(|passes| passes.survey(&mut pass));
            }
            self.passes.step(&mut pass, &mut self.half, dispatches.by_ref().take(most));
            if dispatches.peek().is_none() {
                if substeps.end == span.model.substeps() {
                    self.passes.cloth.iter().for_each(|passes| passes.inspect(&mut pass, self.half));
                    self.needs_survey = true;
                }
                return;
            }
            drop(pass);
            self.uploader.finish(encoder);
            self.gpu.queue().submit([std::mem::replace(encoder, self.gpu.encoder()).finish()]);
        }
    }

    /// Grows buffers and switches kernels when the scene starts to use something new.
    fn adapt(&mut self, span: &Span, edits: &Edits, any_moves: bool) -> Result<()> {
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
            if self.storage.bumps.is_some() {
                self.bodies.catch_up(&self.gpu, &self.storage.bodies)?;
            }
            self.is_finished = true;
        }
        Ok(())
    }

    /// Refuses a model that is too large for this GPU under its integrator.
    pub fn check_fits(&self, model: &Model) -> Result<()> {
        check_size(&self.gpu, model, self.wanted_shape.limited_for(&self.gpu, model))
    }

    /// Of the model that was last recorded: as many as one submit should hold, and at least one.
    pub fn substeps_a_submit(&self, model: &Model) -> u32 {
        (dispatches_a_submit(model) / self.dispatches.len().max(1)).max(1) as u32
    }

    pub fn read(&mut self, model: &Model) -> Result<(Vec<Vec3>, Vec<Vec3>)> {
        let (origins, particles) = self.storage.read_particles(&self.gpu, model, self.half)?;
        let of_cloths =
            model.cloths().iter().zip(origins).flat_map(|(cloth, origin)| cloth.vertices().map(move |_| origin));
        Ok(of_cloths.zip(particles).map(|(origin, [position, velocity])| (origin + position, velocity)).unzip())
    }

    pub fn read_exactly(&mut self, model: &Model) -> Result<(Vec<DVec3>, Particles)> {
        let (origins, particles) = self.storage.read_particles(&self.gpu, model, self.half)?;
        Ok((origins.iter().map(|origin| origin.as_dvec3()).collect(), Particles::Single(particles)))
    }

    /// The heads that hold the state, and the cloths' origins.
    pub fn positions(&self) -> [&wgpu::Buffer; 2] {
        [&self.storage.heads[self.half], &self.storage.placements]
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub fn shape(&self) -> KernelShape {
        self.shape
    }

    pub fn memory_bytes(&self) -> u64 {
        self.storage.bytes()
    }

    pub fn dispatches_per_frame(span: &Span) -> u32 {
        let model = span.model;
        let frame = Span { substeps: 0..model.substeps(), reanchors: false, ..*span };
        let chores: usize =
            frame.substeps.clone().flat_map(|substep| Chore::around(&frame, substep)).map(<[_]>::len).sum();
        let of_cloth = if model.particles() > 0 { DISPATCHES_BESIDE_SUBSTEPS } else { 0 };
        let Tasks { open, close, .. } = Tasks::new();
        let of_rounds = model.rounds().map_or(0, |rounds| rounds.count * (open.len() + close.len()) as u32 + 1);
        model
            .substeps()
            .saturating_mul(recipe::dispatches(model).len() as u32)
            .saturating_add(of_cloth + of_rounds + (chores + skins::refits(model).len()) as u32)
    }
}

/// Of those without a mass.
fn any_moves(model: &Model, colliders: &[ColliderState]) -> bool {
    model.cast().fixtures.iter().any(|&index| colliders[index as usize].is_moving())
}

/// Hardware skips unused branches, so it gets from the start what a grab or a moved collider
/// will need, and never stalls to compile in the middle of a game.
fn features(gpu: &Gpu, model: &Model, has_loads: bool, any_moves: bool) -> Features {
    let is_hardware = !gpu.is_software();
    Features::new(model, has_loads || is_hardware, any_moves || is_hardware)
}
