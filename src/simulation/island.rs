//! Cloths that are stepped together, with the engine that holds their particles.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;

use super::{Simulation, Timeline};
use crate::backends::gpu::{GpuEngine, Recording};
use crate::model::{Members, Model, Pose, Selection};
use crate::physics::motion::ColliderState;
use crate::pipeline::{BodyEdit, Edits, Fault, Field, Host, Span};
use crate::{Effort, Result};

pub(super) enum Engine {
    Host(Box<dyn Host>),
    Gpu(Box<GpuEngine>),
}

pub(super) struct Island {
    pub members: Members,
    pub model: Model,
    pub engine: Engine,
    /// Whether it has one thread, and so runs beside others.
    pub is_single_threaded: bool,
    /// Whether the scene has changed since its model was made.
    pub is_stale: bool,
    /// Whether its engine has yet to be told of that model.
    pub has_new_model: bool,
    /// For its next substep: see [`Span`].
    pub is_fresh: bool,
    pub reanchors: bool,
    restarts: bool,
    /// Of an engine on the host, until they are collected.
    pub fault: Option<Fault>,
    pub effort: Effort,
}

/// What an island gets of the simulation for one advance, as its own model counts it.
pub(super) struct Input {
    pub edits: Edits,
    pub substeps: Range<u32>,
    colliders: Vec<ColliderState>,
    poses: Vec<Option<[Arc<Pose>; 2]>>,
    pin_goals: BTreeMap<u32, DVec3>,
    ignored_velocities: BTreeMap<u32, DVec3>,
    gust_places: BTreeMap<u32, DVec3>,
}

impl Island {
    pub fn has_bodies(&self) -> bool {
        !self.model.collider_set().bodies.is_empty()
    }

    /// Past the last of them the list is meaningless.
    pub fn bodies(&self) -> Vec<ColliderState> {
        match &self.engine {
            Engine::Host(host) => host.bodies().to_vec(),
            Engine::Gpu(engine) => engine.bodies(),
        }
    }

    pub fn span<'a>(&'a self, input: &'a Input, timeline: &Timeline) -> Span<'a> {
        span(&self.model, input, timeline, [self.is_fresh, self.reanchors, self.restarts])
    }

    /// An engine on the GPU needs a `recording`.
    pub fn advance(&mut self, input: &Input, timeline: &Timeline, recording: Option<Recording>) {
        let (edits, is_replaced) = (&input.edits, input.edits.break_with_the_past());
        let flags = [self.is_fresh | is_replaced, self.reanchors | is_replaced, self.restarts | edits.move_anything()];
        let span = span(&self.model, input, timeline, flags);
        match &mut self.engine {
            Engine::Gpu(engine) => engine.encode(recording.expect("the GPU is given an encoder"), edits, &span),
            Engine::Host(host) => {
                let progress = host.advance(edits, &span);
                self.fault = self.fault.or(progress.non_finite.map(|vertex| Fault { frame: span.frame, vertex }));
                self.effort += progress.effort;
            }
        }
        [self.is_fresh, self.reanchors, self.restarts] = flags.map(|flag| flag && input.substeps.is_empty());
        self.has_new_model = false;
    }

    /// For the same cloths.
    fn replace_model(&mut self, members: Members, model: Model) {
        let stepping = |model: &Model| (model.scene().solver.integrator, model.substep_seconds());
        self.is_fresh |= stepping(&self.model) != stepping(&model) || !self.members.is_running;
        (self.members, self.model) = (members, model);
        (self.is_stale, self.has_new_model, self.reanchors) = (false, true, true);
        if let Engine::Gpu(engine) = &mut self.engine {
            engine.has_new_model = true;
        }
    }
}

fn span<'a>(
    model: &'a Model,
    input: &'a Input,
    timeline: &Timeline,
    [is_fresh, reanchors, restarts]: [bool; 3],
) -> Span<'a> {
    Span {
        model,
        frame: timeline.frame + 1,
        frame_start: timeline.frame_start(model, 0),
        substeps: input.substeps.clone(),
        environment: timeline.environment,
        colliders: &input.colliders,
        poses: &input.poses,
        pin_goals: &input.pin_goals,
        ignored_velocities: &input.ignored_velocities,
        gust_places: &input.gust_places,
        is_fresh,
        reanchors,
        restarts,
        measures_forces: timeline.measures_forces,
    }
}

impl Simulation {
    /// For each cloth, its island and its place in that, unless it is new.
    pub(super) fn homes(&self) -> Vec<Option<(usize, usize)>> {
        let mut homes = vec![None; self.model.cloths().len()];
        for (index, island) in self.islands.iter().enumerate() {
            for (place, &cloth) in island.members.cloths.iter().enumerate() {
                homes.get_mut(cloth).into_iter().for_each(|home| *home = Some((index, place)));
            }
        }
        homes
    }

    /// Without edits, and for no substep.
    pub(super) fn still_input(&self, Members { cloths, colliders, .. }: &Members, model: &Model) -> Input {
        let selection = Selection { from: &self.model, cloths, to: model };
        Input {
            edits: Edits::default(),
            substeps: 0..0,
            colliders: colliders.iter().map(|&index| self.kinematics.states[index]).collect(),
            poses: colliders.iter().map(|&index| self.kinematics.poses[index].clone()).collect(),
            pin_goals: selection.by_vertex(&self.loads.pin_goals),
            ignored_velocities: selection.by_vertex(&self.loads.ignored_velocities),
            gust_places: selection.by_vertex(&self.loads.gust_places),
        }
    }

    /// It takes the edits of an island. Its substeps are those of its own that end within the scene's `substeps`.
    pub(super) fn take_input(&mut self, index: usize, substeps: &Range<u32>) -> Input {
        let island @ Island { members, model, .. } = &self.islands[index];
        let mut edits = self.edits.select(Selection { from: &self.model, cloths: &members.cloths, to: model });
        edits.model_changed = island.has_new_model;
        edits.bodies = if island.has_bodies() { self.edits.bodies.take() } else { island.has_new_model.then(Vec::new) };
        let own =
            |substep: u32| (u64::from(substep) * u64::from(model.substeps()) / u64::from(self.model.substeps())) as u32;
        let substeps = if members.is_running { own(substeps.start)..own(substeps.end) } else { 0..0 };
        Input { edits, substeps, ..self.still_input(members, model) }
    }

    /// Makes the islands those that are `wanted`. One that has the same cloths as before keeps its engine.
    ///
    /// Any other goes on from the same positions and velocities, and its solvers start over. On an error nothing has changed.
    pub(super) fn arrange(&mut self, wanted: Vec<Members>) -> Result<()> {
        let (homes, with_bodies) = (self.homes(), self.islands.iter().position(Island::has_bodies));
        let earlier = |members: &Members| {
            let index = match members.cloths.first() {
                Some(&first) => homes[first]?.0,
                None => self.islands.iter().position(|island| island.members.cloths.is_empty())?,
            };
            let keeps_bodies = !members.has_bodies(&self.model) || with_bodies.is_none_or(|holder| holder == index);
            Some(index).filter(|_| keeps_bodies && self.islands[index].members.cloths == members.cloths)
        };
        let mut plans = Vec::new();
        for members in wanted {
            let earlier = earlier(&members);
            let same = earlier.map(|index| &self.islands[index]).filter(|own| !own.is_stale && own.members == members);
            let model = same.map_or_else(|| self.model.island(&members), |own| Ok(own.model.clone()))?;
            plans.push((members, model, earlier, same.is_some()));
        }
        let total_work =
            plans.iter().filter(|plan| plan.0.is_running).map(|plan| crate::backends::cpu::work(&plan.1)).sum();
        let (mut built, mut saved) = (Vec::new(), BTreeMap::new());
        for (members, model, ..) in plans.iter().filter(|(_, _, earlier, _)| earlier.is_none()) {
            built.push(self.build(members, model, total_work, &homes, &mut saved)?);
        }

        let (mut old, mut built): (Vec<_>, _) = (self.islands.drain(..).map(Some).collect(), built.into_iter());
        for (members, model, earlier, is_same) in plans {
            let island = earlier.map_or_else(|| built.next(), |index| old[index].take());
            let mut island = island.expect("each plan has an island of its own");
            if earlier.is_none() {
                let loaded = members.cloths.iter().flat_map(|&cloth| self.loads.vertices(&self.model.cloths()[cloth]));
                self.loads.publish(&self.model, loaded, &mut self.edits);
            } else if !is_same {
                island.replace_model(members, model);
            }
            self.islands.push(island);
        }
        for island in old.into_iter().flatten() {
            if let Engine::Gpu(engine) = island.engine {
                self.effort += engine.status().effort;
            }
        }
        self.is_arranged = true;
        self.prepare()
    }

    /// `saved` has the particles of the islands on the host that were read so far.
    fn build(
        &self,
        members: &Members,
        model: &Model,
        total_work: u64,
        homes: &[Option<(usize, usize)>],
        saved: &mut BTreeMap<usize, Vec<Field>>,
    ) -> Result<Island> {
        let (mut engine, is_single_threaded) = self.machine.engine(model, total_work)?;
        let mut edits = Edits { model_changed: true, ..Edits::default() };
        for (place, cloth) in members.cloths.iter().enumerate() {
            let is_replaced = self.edits.positions.contains_key(cloth) && self.edits.velocities.contains_key(cloth);
            let Some((index, earlier_place)) = homes[*cloth].filter(|_| !is_replaced) else { continue };
            let Island { model: earlier_model, engine: earlier, .. } = &self.islands[index];
            match (&mut engine, earlier) {
                (Engine::Gpu(engine), Engine::Gpu(earlier)) => {
                    engine.inherit_cloth(place, earlier.stored(earlier_model, earlier_place))
                }
                (_, Engine::Host(earlier)) => {
                    let fields = saved.entry(index).or_insert_with(|| {
                        let (origins, particles) = earlier.engine().read_exactly(earlier_model);
                        Field::saved(earlier_model, &origins, &particles.into())
                    });
                    edits.set_state(place, fields[earlier_place].clone());
                }
                _ => unreachable!("all islands have one kind of engine"),
            }
        }
        if let Some(earlier) = self.islands.iter().find(|island| island.has_bodies() && members.has_bodies(&self.model))
        {
            match (&mut engine, &earlier.engine) {
                (Engine::Gpu(engine), Engine::Gpu(earlier)) => engine.inherit_bodies(earlier),
                _ => edits.bodies = Some(earlier.bodies().into_iter().map(BodyEdit::new).collect()),
            }
        }
        let mut island = Island {
            members: members.clone(),
            model: model.clone(),
            engine,
            is_single_threaded,
            is_stale: false,
            has_new_model: true,
            is_fresh: true,
            reanchors: true,
            restarts: true,
            fault: None,
            effort: Effort::default(),
        };
        if let Engine::Host(_) = island.engine {
            island.advance(&Input { edits, ..self.still_input(members, model) }, &self.timeline, None);
        }
        Ok(island)
    }
}
