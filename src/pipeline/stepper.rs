//! Runs the stages of a frame on a backend on the host.

use glam::{DVec3, Vec3};
use web_time::Instant;

use super::bodies::{self, Movers};
use super::contact::{self, Contacts, Feedback};
use super::{Backend, Edits, HostEngine, Progress, Span, Stage, TEST_PASSES, integrators};
use crate::model::{Model, Topology};
use crate::physics::motion::ColliderState;
use crate::threads::Threads;

/// Contacts can keep a cloth that has blown up from ever reaching infinity. So one that spreads over so many times its
/// extent counts as not finite.
pub(crate) const MAX_EXTENTS: f64 = 1e4;

type Memory = (Vec<integrators::Memory>, bodies::Memory, Option<contact::Memory>);

/// What the colliders and the cloth have done to each other in one frame.
#[derive(Clone, Default)]
pub(crate) struct Impulses {
    /// For each vertex: see [`HostEngine::take_reactions`].
    pub reactions: Vec<Vec3>,
    /// Of the contacts, in N·s. It may be empty if there are none.
    pub on_colliders: Vec<DVec3>,
}

pub(crate) trait Host: Send + Sync {
    fn engine(&self) -> &dyn HostEngine;

    fn bodies(&self) -> &[ColliderState];

    /// Makes `edits`, then takes the substeps of `span`, which may be none.
    fn advance(&mut self, edits: &Edits, span: &Span) -> Progress;

    /// After a frame that measures forces.
    fn take_impulses(&mut self, model: &Model) -> Impulses;

    /// For each stage, in the last advance.
    fn stage_seconds(&self) -> &[f64];

    /// Between frames. See [`Contents::memory`](crate::checkpoint::Contents::memory).
    fn memory(&self, model: &Model) -> Vec<Vec<u8>>;

    /// Straight after the state was replaced. Returns false, and changes nothing, if it is not of this build's kind.
    fn remember(&mut self, model: &Model, parts: &[Vec<u8>]) -> bool;

    fn memory_bytes(&self) -> u64;

    #[cfg(test)]
    fn pairs(&self) -> Vec<[u32; 4]>;
}

pub(crate) fn host<E: Backend>(engine: E) -> Box<dyn Host> {
    let stage_seconds = vec![0.0; Stage::ALL.len()];
    Box::new(Stepper {
        engine,
        movers: Movers::default(),
        contacts: None,
        feedback: None,
        impulses: Vec::new(),
        stage_seconds,
    })
}

struct Stepper<E: Backend> {
    engine: E,
    movers: Movers,
    contacts: Option<Contacts<E::Real, E::Boxes, E::Solver>>,
    /// What the particles have yet to get from the contacts.
    feedback: Option<Feedback>,
    /// For each collider, while forces are measured.
    impulses: Vec<DVec3>,
    stage_seconds: Vec<f64>,
}

/// One call's way through its span. The engine's work is put off until a stage needs it, so that its threads meet seldom.
struct Run<'a, E: Backend> {
    stepper: &'a mut Stepper<E>,
    span: &'a Span<'a>,
    /// The substeps that the engine has yet to take.
    due: std::ops::Range<u32>,
    progress: Progress,
    lap: Instant,
}

impl<E: Backend> Run<'_, E> {
    fn charge(&mut self, stage: Stage) {
        let last = std::mem::replace(&mut self.lap, Instant::now());
        self.stepper.stage_seconds[stage as usize] += (self.lap - last).as_secs_f64();
    }

    /// Brings the engine up to date. The contacts get the positions and the velocities that they have a `need` of.
    fn flush(&mut self, need: [bool; 2], finishes: bool) {
        let Stepper { engine, contacts, feedback, .. } = self.stepper;
        if self.due.is_empty() && feedback.is_none() && need == [false; 2] && !finishes {
            return;
        }
        let coupling = contacts.as_mut().map(|contacts| contacts.coupling(feedback.take(), need));
        self.progress.follow(engine.advance(&self.span.part(self.due.clone()), coupling, finishes));
        self.due.start = self.due.end;
        self.charge(Stage::Integrate);
    }

    fn take(&mut self, substep: u32, stage: Stage, pass: u32) {
        let is_idle = self.stepper.contacts.as_ref().is_none_or(Contacts::is_idle);
        match stage {
            Stage::Integrate => return self.due.end += 1,
            Stage::Solve if is_idle => return,
            Stage::Solve => self.flush([false, true], false),
            Stage::Pins if !self.due.is_empty() => self.flush([false; 2], false),
            Stage::BroadPhase => {
                let Stepper { engine, contacts, .. } = self.stepper;
                contacts
                    .iter_mut()
                    .for_each(|contacts| contacts.nodes.origin = engine.origin(contacts.topology.surfaces[0].index));
                self.flush([true; 2], false);
            }
            Stage::Refit if pass == 0 => self.flush([true; 2], false),
            _ => {}
        }
        let (span, Stepper { engine, movers, contacts, feedback, impulses, .. }) =
            (&self.span.part(substep..substep + 1), &mut *self.stepper);
        let (model, threads) = (span.model, Threads(engine.helpers()));
        match (stage, contacts) {
            (Stage::Pins, _) => movers.move_pins(engine, span),
            (Stage::Bodies, _) => movers.step_bodies(span),
            (Stage::BroadPhase, Some(contacts)) => contacts.search(threads, span, &movers.bodies),
            (Stage::NarrowPhase, Some(contacts)) => {
                contacts.find_contacts(threads, span, &movers.bodies);
                movers.load_bodies(|body| contacts.on_body(body));
                movers.pad_bodies(contacts.paddings(movers.bodies.len()));
                *feedback = Some(Feedback::Forces);
            }
            (Stage::Solve, Some(contacts)) => {
                contacts.sweep(threads, model, &movers.bodies, pass);
                movers.correct_bodies(model, |body| contacts.on_body(body));
                *feedback = Some(Feedback::Impulses { lag: span.lag(substep) });
            }
            (Stage::Refit, Some(contacts)) => contacts.search_again(threads, span, &movers.bodies, pass),
            (Stage::ContinuousTest, Some(contacts)) => {
                contacts.test(threads, span, &mut movers.bodies, pass);
                if pass + 1 == TEST_PASSES {
                    if span.measures_forces {
                        contacts.add_impulses(impulses);
                    }
                    let set = |vertex, position, velocity| engine.set_particle(model, vertex, position, velocity);
                    self.progress.effort += contacts.end_round(set);
                }
            }
            _ => {}
        }
        self.charge(stage);
    }
}

impl<E: Backend> Host for Stepper<E> {
    fn engine(&self) -> &dyn HostEngine {
        &self.engine
    }

    fn bodies(&self) -> &[ColliderState] {
        &self.movers.bodies
    }

    fn advance(&mut self, edits: &Edits, span: &Span) -> Progress {
        self.stage_seconds.fill(0.0);
        if !edits.is_empty() {
            self.engine.apply(span.model, edits);
            edits.bodies.iter().for_each(|bodies| self.movers.edit(bodies));
        }
        if edits.model_changed {
            let renewed =
                span.model.rounds().map(|_| Contacts::new(self.engine.zero(), Topology::new(span.model, E::slots)));
            let earlier = std::mem::replace(&mut self.contacts, renewed);
            self.contacts.iter_mut().zip(earlier).for_each(|(contacts, earlier)| contacts.inherit(earlier));
            self.movers.load_bodies(|_| Default::default());
            self.movers.pad_bodies(Vec::new());
        }
        self.contacts.iter_mut().filter(|_| edits.break_with_the_past()).for_each(Contacts::forget);
        if span.substeps.is_empty() {
            return Progress::default();
        }
        if span.measures_forces && span.substeps.start == 0 {
            self.engine.measure_reactions(span.model);
            self.impulses = vec![DVec3::ZERO; span.colliders.len()];
        }
        let has_stages = self.contacts.is_some() || span.has_movers();
        let _awake = has_stages.then(|| Threads(self.engine.helpers()).keep_awake());
        let due = span.substeps.start..if has_stages { span.substeps.start } else { span.substeps.end };
        let mut run = Run { stepper: self, span, due, progress: Progress::default(), lap: Instant::now() };
        for substep in span.substeps.clone().filter(|_| has_stages) {
            span.stages(substep).for_each(|(stage, pass)| run.take(substep, stage, pass));
        }
        run.flush([false; 2], span.ends_frame());
        let Run { mut progress, .. } = run;
        if span.ends_frame() && self.contacts.is_some() {
            progress.non_finite = progress.non_finite.or_else(|| first_burst(&self.engine, span.model));
        }
        progress
    }

    fn take_impulses(&mut self, model: &Model) -> Impulses {
        Impulses { reactions: self.engine.take_reactions(model), on_colliders: std::mem::take(&mut self.impulses) }
    }

    fn stage_seconds(&self) -> &[f64] {
        &self.stage_seconds
    }

    fn memory(&self, model: &Model) -> Vec<Vec<u8>> {
        let memory: Memory =
            (self.engine.memory(model), self.movers.memory(), self.contacts.as_ref().map(Contacts::memory));
        postcard::to_stdvec(&memory).into_iter().collect()
    }

    fn remember(&mut self, model: &Model, parts: &[Vec<u8>]) -> bool {
        let decoded = parts.first().and_then(|bytes| postcard::take_from_bytes::<Memory>(bytes).ok());
        let Some(((cloths, movers, contacts), [])) = decoded else { return false };
        let fits = match (&mut self.contacts, contacts) {
            (Some(own), Some(memory)) => own.remember(memory),
            (own, memory) => own.is_none() && memory.is_none(),
        };
        if fits {
            self.engine.remember(model, &cloths);
            self.movers.remember(movers);
        }
        fits
    }

    #[cfg(test)]
    fn pairs(&self) -> Vec<[u32; 4]> {
        self.contacts.iter().flat_map(Contacts::pairs).collect()
    }

    fn memory_bytes(&self) -> u64 {
        self.engine.memory_bytes() + self.contacts.as_ref().map_or(0, Contacts::memory_bytes) as u64
    }
}

/// The first vertex of the first cloth that has spread over more than [`MAX_EXTENTS`].
fn first_burst(engine: &impl HostEngine, model: &Model) -> Option<u32> {
    let has_burst = |&index: &usize| {
        let ([low, high], _) = engine.bounds(model, index);
        (high - low).max_element() > MAX_EXTENTS * model.cloths()[index].extent()
    };
    (0..model.cloths().len()).find(has_burst).map(|index| model.cloths()[index].vertices().start)
}
