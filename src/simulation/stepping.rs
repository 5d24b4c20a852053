//! Advances a simulation.

use std::ops::Range;

use web_time::Instant;

use super::island::{Engine, Island};
use super::options::Machine;
use super::{Moment, Simulation};
use crate::backends::gpu::{Gpu, Needs, Recording, Stored};
use crate::model::{Members, Model};
use crate::pipeline::Edits;
use crate::threads::Threads;
use crate::{Error, Result, Stage};

/// In s. A game that hitches for longer loses the rest, or catching up would make it hitch again.
const MAX_ELAPSED: f64 = 0.1;
/// Islands that have drifted apart are parted once in so many frames.
const PARTING_FRAMES: u64 = 30;
/// Enough to keep the GPU busy, few enough that a failure or an interrupt is noticed soon.
const MAX_SUBMITS_IN_FLIGHT: usize = 3;

impl Simulation {
    /// Returns `true` unless a frame has been only partly stepped.
    pub fn is_between_frames(&self) -> bool {
        self.timeline.substep == 0
    }

    /// Advances by one frame of `1 / solver.fps` seconds, or to the end of the one in progress.
    ///
    /// On the GPU this submits the work and reads nothing back, so [`Error::NonFinite`] may come
    /// a few calls late. [`wait`](Self::wait) and [`state`](Self::state) never miss it.
    pub fn step(&mut self) -> Result<()> {
        self.step_part(u32::MAX).map(drop)
    }

    /// Steps as many whole frames as fit into the `elapsed` time (s) of the caller's clock, and returns how many.
    ///
    /// The remainder carries over to the next call. [`MeshBuffers`](crate::MeshBuffers) then interpolate between the
    /// last two frames, so cloth moves smoothly at any rendering rate. `elapsed` is capped as in
    /// [`frames_due`](Self::frames_due).
    pub fn advance(&mut self, elapsed: f64) -> Result<u32> {
        let frames = self.frames_due(elapsed)?;
        let (end, mut outcome) = (self.frame() + u64::from(frames), Ok(frames));
        while self.frame() < end {
            match self.step() {
                // The other cloths still get all of their time.
                Err(failure @ Error::NonFinite { .. }) if self.fault.is_none() => outcome = outcome.and(Err(failure)),
                other => other?,
            }
        }
        outcome
    }

    /// Adds the `elapsed` time (s) of the caller's clock, and returns how many frames are due, without stepping them.
    ///
    /// Use this instead of [`advance`](Self::advance) to move colliders before each frame, or to record frames into an
    /// encoder. The remainder carries over to the next call. `elapsed` is capped at 0.1 s, or at one frame if that is
    /// longer.
    pub fn frames_due(&mut self, elapsed: f64) -> Result<u32> {
        if !(0.0..f64::INFINITY).contains(&elapsed) {
            return Err(Error::invalid("elapsed", format!("{elapsed} is out of range; use a time from 0, in s")));
        }
        let seconds = self.model.frame_seconds();
        let owed = self.timeline.remainder.unwrap_or(0.0) + elapsed.min(MAX_ELAPSED.max(seconds));
        self.timeline.remainder = Some(owed.rem_euclid(seconds));
        Ok(owed.div_euclid(seconds) as u32)
    }

    /// Returns the simulated time (s) at which the cloth is drawn.
    ///
    /// This equals [`time`](Self::time), or is up to one frame earlier when [`advance`](Self::advance) or
    /// [`frames_due`](Self::frames_due) drives the simulation.
    pub fn shown_time(&self) -> f64 {
        let lag = self.timeline.remainder.map_or(0.0, |remainder| self.model.frame_seconds() - remainder);
        (self.time() - lag.max(0.0)).max(0.0)
    }

    pub(crate) fn moment(&self) -> Moment {
        let mut cloths: Vec<_> = self.handles.iter().copied().zip(self.jumps.iter().copied()).collect();
        self.edits.jumping().for_each(|cloth| cloths[cloth].1 += 1);
        Moment { time: self.time(), cloths }
    }

    /// Runs at most `max_substeps` substeps of a frame, and returns whether the frame is now complete.
    ///
    /// Splitting a frame into parts does not change its result.
    pub fn step_part(&mut self, max_substeps: u32) -> Result<bool> {
        let Some(gpu) = self.gpu().cloned() else { return self.advance_islands(None, max_substeps) };
        let of_island = |island: &Island| match &island.engine {
            Engine::Gpu(engine) if island.members.is_running => Some(engine.substeps_a_submit(&island.model)),
            _ => None,
        };
        let most = self.islands.iter().find_map(of_island).unwrap_or(1);
        let mut remaining = max_substeps;
        loop {
            let is_full = self.in_flight.len() == MAX_SUBMITS_IN_FLIGHT;
            if let Some(oldest) = self.in_flight.pop_front_if(|_| is_full) {
                gpu.wait_for(oldest)?;
            }
            let mut encoder = gpu.encoder();
            let has_ended =
                self.advance_islands(Some(Recording { encoder: &mut encoder, is_own: true }), remaining.min(most))?;
            self.in_flight.push_back(gpu.submit(encoder));
            remaining = remaining.saturating_sub(most);
            if has_ended || remaining == 0 {
                return Ok(has_ended);
            }
        }
    }

    /// Records one frame into `encoder`, without submitting, polling or blocking.
    ///
    /// An edit creates the kernels and buffers that it needs when it is made, except for the staging memory of its
    /// upload. This method replaces buffers only when a pin reaches its start or release time, or when an edit made in
    /// the middle of a frame takes effect. It may compile kernels only after a cloth has failed.
    ///
    /// Submit every encoder, in the order of recording, before any call that submits by itself: [`step`](Self::step),
    /// [`wait`](Self::wait) or [`state`](Self::state). On the CPU backends this method acts as `step`, and leaves the
    /// encoder untouched.
    pub fn encode_step(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.encode_part(encoder, u32::MAX).map(drop)
    }

    /// Records at most `max_substeps` substeps of a frame into `encoder`, and returns whether the frame is complete.
    ///
    /// This is the encoder form of [`step_part`](Self::step_part), for spreading a long frame over several submits.
    pub fn encode_part(&mut self, encoder: &mut wgpu::CommandEncoder, max_substeps: u32) -> Result<bool> {
        self.advance_islands(Some(Recording { encoder, is_own: false }), max_substeps)
    }

    /// Waits until all steps and edits are done.
    pub fn wait(&mut self) -> Result<()> {
        if !self.edits.is_empty() || !self.is_arranged || self.islands.iter().any(|island| island.has_new_model) {
            self.step_part(0)?;
        }
        for island in &mut self.islands {
            if let Engine::Gpu(engine) = &mut island.engine {
                engine.finish()?;
            }
        }
        self.check_faults()
    }

    /// If the state lives on `gpu`, records the pending edits, and returns where each cloth is and where the rigid bodies are.
    pub(crate) fn encode_edits_on(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Option<OnDevice>> {
        if self.gpu().is_none_or(|own| own.device() != gpu.device()) {
            return Ok(None);
        }
        self.encode_part(encoder, 0)?;
        let engine =
            |index: usize| if let Engine::Gpu(engine) = &self.islands[index].engine { Some(engine) } else { None };
        let stored = |(index, place): (usize, usize)| Some(engine(index)?.stored(&self.islands[index].model, place));
        let bodies = self.islands.iter().position(Island::has_bodies).and_then(engine);
        Ok(Some((
            self.homes().into_iter().flatten().filter_map(stored).collect(),
            bodies.map(|engine| engine.body_buffer().clone()),
        )))
    }

    /// Makes the buffers and the kernels that the next step on the GPU will need.
    pub(super) fn prepare(&mut self) -> Result<()> {
        if self.gpu().is_none() || !self.is_arranged {
            return Ok(());
        }
        let needs = self.needs();
        self.islands.iter_mut().try_for_each(|Island { engine, model, members, .. }| match engine {
            Engine::Gpu(engine) => engine.prepare(model, Needs { substeps: members.is_running, ..needs }),
            Engine::Host(_) => Ok(()),
        })
    }

    /// Compiles the kernels of a `model` that will take over when the frame in progress ends.
    pub(super) fn compile_ahead(&self, model: &Model) -> Result<()> {
        for Island { engine, members, .. } in self.islands.iter().filter(|island| island.members.is_running) {
            if let Engine::Gpu(engine) = engine {
                let members = Members { colliders: (0..model.colliders().len()).collect(), ..members.clone() };
                engine.compile_ahead(&model.island(&members)?, self.needs())?;
            }
        }
        Ok(())
    }

    fn needs(&self) -> Needs {
        let (loads, collider_set) = (&self.loads, self.model.collider_set());
        let is_led = self.targets.iter().any(|target| target.goal.is_some());
        let moves = |&index: &u32| {
            self.kinematics.states[index as usize].is_moving() || collider_set.tracks[index as usize].is_some()
        };
        Needs {
            substeps: true,
            loads: !(self.edits.loads.is_empty() && loads.next_accelerations.is_empty()),
            moving_pins: !(loads.pin_goals.is_empty() && loads.next_pin_goals.is_empty()),
            moving_colliders: is_led || collider_set.primitives.iter().any(moves),
            reactions: self.timeline.measures_forces,
        }
    }

    /// Between frames, after the cloths or the scene have changed.
    pub(super) fn rearrange(&mut self) -> Result<()> {
        self.is_arranged = false;
        self.arrange(self.partition(false))
    }

    fn begin_frame(&mut self) -> Result<()> {
        self.forces = None;
        self.untangle_unstarted();
        let times = [0, 1].map(|frames| self.timeline.frame_start(&self.model, frames));
        self.timeline.environment = self.timeline.next_environment;
        self.jump_to_far_goals()?;
        self.kinematics.begin_frame(&self.model, times, &mut self.targets);
        self.jump_to_far_poses();
        self.lead_skin_pins();
        self.ignore_motion();
        self.loads.begin_frame(&self.model, &mut self.edits);
        if self.timeline.frame == 0 {
            (0..self.model.cloths().len()).for_each(|cloth| self.perturb(cloth));
        }
        let wanted = self.partition(self.timeline.frame.is_multiple_of(PARTING_FRAMES));
        if wanted.iter().eq(self.islands.iter().map(|island| &island.members)) { Ok(()) } else { self.arrange(wanted) }
    }

    pub(super) fn perturb(&mut self, cloth: usize) {
        if self.halts.contains_key(&cloth) {
            return;
        }
        for (vertex, kick) in self.model.perturbation(&self.model.cloths()[cloth]) {
            *self.edits.kicks.entry(vertex).or_default() += kick;
        }
    }

    /// Hands the edits and up to `count` substeps to the islands. Returns whether the frame ended.
    fn advance_islands(&mut self, recording: Option<Recording>, count: u32) -> Result<bool> {
        if !self.is_arranged {
            self.rearrange()?;
        }
        self.check_faults()?;
        if count > 0 && self.is_between_frames() {
            self.begin_frame()?;
        }
        self.prepare()?;
        let substeps = self.timeline.substep..self.timeline.substep.saturating_add(count).min(self.model.substeps());
        self.edits.jumping().for_each(|cloth| self.jumps[cloth] += 1);
        self.run(&substeps, recording);
        (self.timeline.substep, self.edits) = (substeps.end, Edits::default());
        let has_ended = substeps.end == self.model.substeps();
        if has_ended {
            self.follow_jumps();
            (self.timeline.frame, self.timeline.substep) = (self.timeline.frame + 1, 0);
            self.kinematics.end_frame(&self.model);
        }
        // A caller of ours submits what was recorded only if this succeeds, so the GPU's faults wait for the next call.
        let outcome = if self.gpu().is_none() { self.check_faults() } else { Ok(()) };
        if has_ended && !self.timeline.measures_forces {
            self.adopt_pending()?;
        }
        outcome.map(|()| has_ended)
    }

    fn run(&mut self, substeps: &Range<u32>, mut recording: Option<Recording>) {
        let inputs: Vec<_> = (0..self.islands.len()).map(|index| self.take_input(index, substeps)).collect();
        let jobs = self
            .islands
            .iter_mut()
            .zip(&inputs)
            .filter(|(_, input)| !(input.edits.is_empty() && input.substeps.is_empty()));
        let (mut single, mut others): (Vec<_>, Vec<_>) = jobs.partition(|(island, _)| island.is_single_threaded);
        for (island, input) in &mut others {
            let recording =
                recording.as_mut().map(|Recording { encoder, is_own }| Recording { encoder, is_own: *is_own });
            island.advance(input, &self.timeline, recording);
        }
        let helpers = match &self.machine {
            Machine::Cpu { pool, .. } if single.len() > 1 && !substeps.is_empty() => pool.helpers.as_deref(),
            _ => None,
        };
        // The longest first, so that the threads end together.
        single.sort_by_cached_key(|(island, _)| std::cmp::Reverse(crate::backends::cpu::work(&island.model)));
        let start = Instant::now();
        Threads(helpers)
            .share(usize::MAX, single.iter_mut(), |(island, input)| island.advance(input, &self.timeline, None));

        for (jobs, most_seconds) in [(single, start.elapsed().as_secs_f64()), (others, f64::INFINITY)] {
            let mut sums = vec![0.0; Stage::ALL.len()];
            for (island, input) in jobs {
                self.effort += std::mem::take(&mut island.effort);
                self.particle_steps += (island.model.particles() * input.substeps.len()) as u64;
                if let Engine::Host(host) = &island.engine {
                    sums.iter_mut().zip(host.stage_seconds()).for_each(|(sum, seconds)| *sum += seconds);
                }
            }
            // Islands that ran side by side share the time that has passed.
            let share = (most_seconds / sums.iter().sum::<f64>()).min(1.0);
            self.stage_seconds.iter_mut().zip(sums).for_each(|(total, sum)| *total += share * sum);
        }
    }
}

type OnDevice = (Vec<Stored>, Option<wgpu::Buffer>);
