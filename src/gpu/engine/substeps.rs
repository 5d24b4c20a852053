//! The dispatches of a run of substeps, in their order.

use super::{GpuEngine, Recording};
use crate::engine::{Edits, Span};
use crate::gpu::capacity::dispatches_a_submit;
use crate::gpu::collision::{Standing, Task, Tasks};
use crate::gpu::features::Features;
use crate::gpu::movers::{Chore, skins};
use crate::gpu::passes::{DISPATCHES_BESIDE_SUBSTEPS, Dispatch};
use crate::gpu::recipe::{self, Recipe};
use crate::gpu::source::Entry;
use crate::gpu::storage::{TABLE_ENTRIES, TABLE_STRIDE};
use crate::gpu::{colliders, layout};
use crate::physics::runge_kutta::Stage;

impl GpuEngine {
    pub(super) fn encode_substeps(&mut self, Recording { encoder, is_own }: Recording, span: &Span, any_moves: bool) {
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
    pub(super) fn interrupt_round(&mut self, encoder: &mut wgpu::CommandEncoder, edits: &Edits) {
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
