//! The dispatches of a run of substeps, in their order.

use super::{GpuEngine, Recording};
use crate::backends::gpu::bodies::MotionKernel;
use crate::backends::gpu::capacity::dispatches_a_submit;
use crate::backends::gpu::contact::Job;
use crate::backends::gpu::passes::{DISPATCHES_BESIDE_SUBSTEPS, Dispatch};
use crate::backends::gpu::scheme;
use crate::backends::gpu::source::Entry;
use crate::backends::gpu::storage::TABLE_STRIDE;
use crate::backends::gpu::timer::{MAX_TIMED_PASSES, StageTimer};
use crate::backends::gpu::{colliders, encode, layout};
use crate::model::Model;
use crate::physics::integrators::runge_kutta::Stage;
use crate::pipeline::contact::nodes::Clock;
use crate::pipeline::{self, Span};

/// Those of the cloth in a substep, each with the row of the table that it reads.
pub fn integrator(model: &Model, residence: Option<u32>) -> Vec<(Entry, u32)> {
    if residence.is_some() { vec![(Entry::Resident, 0)] } else { scheme::dispatches(model) }
}

/// Those of one `substep` of a batch, each with its stage, the row of the table that it reads and its turn. `integrator` has those of the cloth.
fn dispatches<'a>(
    span: &'a Span,
    substep: u32,
    integrator: &'a [(Entry, u32)],
) -> impl Iterator<Item = (pipeline::Stage, Dispatch, [u32; 2])> {
    let is_taken =
        integrator == [(Entry::Resident, 0)] && substep > span.substeps.start && !span.has_work_between_substeps();
    span.stages(substep).flat_map(move |(stage, pass)| {
        let single = match stage {
            pipeline::Stage::Pins => Some(Dispatch::Motion(MotionKernel::Pins)),
            pipeline::Stage::Bodies => Some(Dispatch::Motion(MotionKernel::Bodies)),
            _ => None,
        };
        let entries = if stage == pipeline::Stage::Integrate && !is_taken { integrator } else { &[] };
        let (jobs, turn) = Job::of(stage, pass);
        (single.map(|dispatch| (dispatch, [0; 2])).into_iter())
            .chain(entries.iter().map(|&(entry, row)| (Dispatch::Substep(entry), [row, 0])))
            .chain(
                jobs.iter().filter(|job| job.serves(span.model)).map(move |&job| (Dispatch::Contact(job), [0, turn])),
            )
            .map(move |(dispatch, rows)| (stage, dispatch, rows))
    })
}

impl GpuEngine {
    pub(super) fn encode_substeps(&mut self, Recording { encoder, is_own }: Recording, span: &Span, any_moves: bool) {
        let model = span.model;
        if let Some(contact) = self.storage.contact.as_ref().filter(|_| span.substeps.start == 0 || span.restarts) {
            contact.upload_skins((&mut self.uploader, encoder), span);
            contact.upload_tethers((&mut self.uploader, encoder), span);
        }
        if let Some(meshes) = self.storage.meshes.as_ref().filter(|_| span.substeps.start == 0 || span.restarts) {
            meshes.upload_skins((&mut self.uploader, encoder), span);
        }
        if model.has_local_wind() && span.substeps.start == 0 {
            self.uploader.write(encoder, &self.storage.cloths, &encode(&layout::Cloth::all(span)));
        }
        let forgets = !model.scene().solver.integrator.iterates() || !span.is_fresh;
        let has_periods = model.rounds().or(model.bending_periods()).is_some();
        let is_steady =
            !(any_moves || self.passes.features.tracks || has_periods || span.has_movers() || model.has_local_wind())
                && forgets
                && self.residence.is_none();
        let stages = scheme::table_stages(model);
        let length = if is_steady { span.substeps.len() } else { self.substeps_a_batch(model) };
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
            self.storage.constraints.iter().for_each(|_| self.bodies.request(encoder, &self.storage.bodies));
        }
    }

    /// That share one upload of the tables.
    fn substeps_a_batch(&self, model: &Model) -> usize {
        self.residence.map_or_else(|| colliders::substeps_a_batch(model), |substeps| substeps as usize)
    }

    /// Returns the bytes from one substep to the next.
    fn upload_table(&mut self, encoder: &mut wgpu::CommandEncoder, span: &Span, stages: &[Option<Stage>]) -> u32 {
        let substeps = span.substeps.clone();
        self.table.resize(substeps.len() * stages.len() * TABLE_STRIDE as usize, 0);
        let mut poses = Vec::new();
        for (rows, substep) in self.table.chunks_mut(stages.len() * TABLE_STRIDE as usize).zip(substeps) {
            let mut clocks = [Default::default(); 2];
            for (contact, stage) in
                self.storage.contact.iter().flat_map(|own| span.stages(substep).map(move |stage| (own, stage)))
            {
                let (end, since) = match stage {
                    (pipeline::Stage::NarrowPhase, _) => (0, None),
                    (pipeline::Stage::Refit, 0) => (1, Some(self.round_start)),
                    _ => continue,
                };
                let clock @ Clock { elapsed, search, last_round, next_round } = Clock::new(span, substep + end, since);
                let times = glam::dvec4(elapsed, search, last_round, next_round).as_vec4();
                clocks[end as usize] = (times, contact.add_poses(&mut poses, span, substep + end, clock));
                self.round_start = since.unwrap_or(substep);
            }
            let [(clock_before, poses_before), (clock_after, poses_after)] = clocks;
            for (stage, bytes) in rows.chunks_mut(TABLE_STRIDE as usize).enumerate() {
                let entry = layout::Substep::new(span, substep, &self.storage, stages, stage);
                let entry = layout::Substep { clock_before, clock_after, poses_before, poses_after, ..entry };
                encase::StorageBuffer::new(bytes).write(&entry).expect("an entry fits its stride");
            }
        }
        self.storage.contact.iter().for_each(|contact| contact.upload_poses((&mut self.uploader, encoder), &poses));
        self.uploader.write(encoder, &self.storage.substeps, &self.table);
        stages.len() as u32 * TABLE_STRIDE
    }

    /// One compute pass for each submit, unless it is timed. Steady substeps are all alike, and have a `stride` of zero.
    fn encode_batch(&mut self, Recording { encoder, is_own }: Recording, span: &Span, stride: u32) {
        let substeps = &span.substeps;
        let most = if is_own { dispatches_a_submit(span.model) } else { usize::MAX };
        let of_substep = |substep: u32| {
            let offset = (substep - substeps.start) * stride;
            dispatches(span, substep, &self.dispatches).map(move |(stage, dispatch, [row, turn])| {
                (stage, (dispatch, [offset + row * TABLE_STRIDE, turn * TABLE_STRIDE]))
            })
        };
        let inspection = [Dispatch::Inspect, Dispatch::Recentre].map(|dispatch| (dispatch, [0; 2]));
        let mut dispatches = substeps.clone().flat_map(of_substep).peekable();
        let descriptor = wgpu::ComputePassDescriptor { label: Some("muslin substeps"), timestamp_writes: None };
        loop {
            let mut pass = encoder.begin_compute_pass(&descriptor);
            if std::mem::take(&mut self.needs_inspection) {
                self.passes.run(&mut pass, &mut self.half, inspection);
                self.needs_culling = true;
            }
            if std::mem::take(&mut self.needs_culling) {
                self.passes.run(&mut pass, &mut self.half, [(Dispatch::Culling, [0; 2])]);
            }
            if let Some(timer) = self.timer.as_mut().filter(|_| is_own && StageTimer::times(span.frame)) {
                drop(pass);
                for run in
                    Vec::from_iter(dispatches.by_ref().take(most.min(MAX_TIMED_PASSES))).chunk_by(|a, b| a.0 == b.0)
                {
                    self.passes.run(&mut timer.begin(encoder, run[0].0), &mut self.half, run.iter().map(|own| own.1));
                }
                self.uploader.finish(encoder);
                // A device that has failed says so at the next step.
                _ = timer.read(&self.gpu, std::mem::replace(encoder, self.gpu.encoder()));
                pass = encoder.begin_compute_pass(&descriptor);
            } else {
                self.passes.run(&mut pass, &mut self.half, dispatches.by_ref().take(most).map(|own| own.1));
            }
            if dispatches.peek().is_none() {
                if substeps.end == span.model.substeps() {
                    self.passes.run(&mut pass, &mut self.half, inspection);
                    self.needs_culling = true;
                }
                return;
            }
            drop(pass);
            self.uploader.finish(encoder);
            self.gpu.queue().submit([std::mem::replace(encoder, self.gpu.encoder()).finish()]);
        }
    }

    pub fn dispatches_per_frame(&self, span: &Span) -> u32 {
        let (model, length) = (span.model, self.substeps_a_batch(span.model));
        let of_batch = |start: u32| {
            let batch = Span { substeps: start..model.substeps().min(start + length as u32), restarts: false, ..*span };
            batch.substeps.clone().map(|substep| dispatches(&batch, substep, &self.dispatches).count()).sum::<usize>()
        };
        let of_substeps: usize = (0..model.substeps()).step_by(length).map(of_batch).sum();
        let of_cloth = if model.particles() > 0 { DISPATCHES_BESIDE_SUBSTEPS } else { 0 };
        u32::try_from(of_substeps).unwrap_or(u32::MAX).saturating_add(of_cloth)
    }
}
