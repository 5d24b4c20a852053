//! Many worlds that never meet, stepped together.
//!
//! Off the GPU each world is a simulation of its own, and the threads take them in turn. On the GPU worlds are joined into one
//! simulation, so that they share each dispatch.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use glam::{DQuat, DVec3};

use super::controls::{check_index, check_placement};
use super::grippers::check_length;
use super::options::Machine;
use super::{Backend, Cost, Dressing, Options, Simulation, Target};
use crate::checkpoint::Halt;
use crate::limits::{MAX_BODIES, MAX_CLOTHS, MAX_COLLIDERS, MAX_COLLIDING_PARTICLES, MAX_WORLDS};
use crate::pipeline::{BodyEdit, Field};
use crate::threads::{Pool, Threads};
use crate::{Error, Gpu, Model, Result, Scene, State};

/// A set of independent worlds that are stepped together.
///
/// All worlds must have the same meshes and the same colliders by name; any other value may differ. On the CPU
/// backends, each world's results are bit-identical to running it alone. A world that blows up (NaN or infinity) is
/// [flagged](Self::has_failed), and the others continue.
///
/// Lists have one entry per world, and a rejected call changes nothing.
///
/// ```
/// let scene = muslin::Scene::open("towel")?;
/// let mut batch = muslin::Batch::new(&vec![scene; 4], muslin::Backend::Cpu)?;
/// batch.step()?;
/// batch.reset(&[3])?;
/// let frames: Vec<_> = batch.states()?.iter().map(|state| state.frame).collect();
/// assert_eq!(frames, [1, 1, 1, 0]);
/// # Ok::<(), muslin::Error>(())
/// ```
pub struct Batch {
    worlds: Vec<World>,
    simulations: Vec<Simulation>,
    /// For each simulation.
    options: Options,
    pool: Pool,
}

crate::opaque::opaque_debug!(Batch);

#[derive(Clone)]
struct World {
    model: Model,
    simulation: usize,
    /// Among the worlds of that.
    place: usize,
    /// The simulation's frame at which it last started.
    start: u64,
}

impl World {
    fn range(&self, count: usize) -> Range<usize> {
        self.place * count..(self.place + 1) * count
    }

    fn cloths(&self) -> Range<usize> {
        self.range(self.model.cloths().len())
    }

    fn colliders(&self) -> Range<usize> {
        self.range(self.model.colliders().len())
    }

    /// Its part of the state of all that are joined with it.
    fn state(&self, all: &State) -> State {
        let (vertices, frame) = (self.range(self.model.particles()), all.frame - self.start);
        let time = frame as f64 / self.model.scene().solver.fps;
        State {
            frame,
            time,
            positions: all.positions[vertices.clone()].to_vec(),
            velocities: all.velocities[vertices.clone()].to_vec(),
            roundings: all.roundings.get(vertices).unwrap_or_default().to_vec(),
            colliders: all.colliders[self.colliders()].to_vec(),
            collider_forces: all.collider_forces.as_ref().map(|forces| forces[self.colliders()].to_vec()),
            poses: all.poses[self.colliders()].to_vec(),
            model: self.model.repinned(time).unwrap_or_else(|| self.model.clone()),
            environment: all.environment,
        }
    }
}

impl Batch {
    /// Starts one world for each of the `scenes`. The thread count in `options` applies to the whole batch.
    pub fn new(scenes: &[Scene], options: impl Into<Options>) -> Result<Self> {
        if !(1..=MAX_WORLDS as usize).contains(&scenes.len()) {
            return Err(Error::invalid("scenes", format!("there are {}; give 1 to {MAX_WORLDS}", scenes.len())));
        }
        let mut options = options.into();
        let models = models(scenes.iter().enumerate(), None, &options)?;
        let pool = options.clone().start(&models[0], |machine, _| Ok(machine)).and_then(|machine| match machine {
            Machine::Gpu(gpu, _) => {
                (options.backend, options.gpu) = (Backend::Gpu, Some(gpu));
                Ok(Pool::NONE)
            }
            Machine::Cpu { pool, most, .. } => {
                (options.backend, options.threads) = (Backend::Cpu, Some((most / scenes.len()).max(1)));
                if pool.helpers.is_some() { Ok(pool) } else { Pool::new(most.min(scenes.len())) }
            }
            Machine::Reference => Ok(Pool::NONE),
        })?;
        #[cfg(feature = "threads")]
        if options.pool.take().is_some() {
            options.threads = Some(1);
        }
        let (mut groups, mut worlds) = (Vec::<Vec<&Model>>::new(), Vec::new());
        for model in &models {
            let has_room = |group: &Vec<&Model>| group.len() < room(model) && group[0].scene().can_join(model.scene());
            let joined = (options.backend == Backend::Gpu).then(|| groups.iter().position(has_room)).flatten();
            let simulation = joined.unwrap_or(groups.len());
            groups.resize(groups.len().max(simulation + 1), Vec::new());
            worlds.push(World { model: model.clone(), simulation, place: groups[simulation].len(), start: 0 });
            groups[simulation].push(model);
        }
        let start = |group: &Vec<&Model>| {
            let [_, _, ..] = group[..] else { return Simulation::start(group[0].clone(), &options) };
            let joined = Model::new(&Scene::joined(&Vec::from_iter(group.iter().map(|model| (model.scene(), 0.0)))))?;
            joined.take_untangling_from(group.iter().copied());
            Simulation::start(joined, &options)
        };
        Ok(Self { simulations: groups.iter().map(start).collect::<Result<_>>()?, worlds, options, pool })
    }

    /// Returns the model of each world.
    pub fn models(&self) -> impl ExactSizeIterator<Item = &Model> {
        self.worlds.iter().map(|world| &world.model)
    }

    /// The backend in use, which is never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        self.options.backend
    }

    /// Returns the GPU that the batch runs on, if any.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.simulations[0].gpu()
    }

    /// Returns the total memory use and GPU dispatches per frame of all worlds.
    pub fn cost(&self) -> Cost {
        let add = |sum: Cost, own: Cost| Cost {
            memory_bytes: sum.memory_bytes + own.memory_bytes,
            dispatches_per_frame: sum.dispatches_per_frame.saturating_add(own.dispatches_per_frame),
            ..sum
        };
        self.simulations[1..].iter().map(Simulation::cost).fold(self.simulations[0].cost(), add)
    }

    /// Advances every world by one frame.
    pub fn step(&mut self) -> Result<()> {
        self.step_by(Simulation::step)
    }

    /// Advances every world by one frame, and measures the [`collider_forces`](State::collider_forces) that
    /// [`states`](Self::states) then returns.
    pub fn step_measuring_forces(&mut self) -> Result<()> {
        self.step_by(Simulation::step_measuring_forces_if_possible)
    }

    fn step_by(&mut self, step: fn(&mut Simulation) -> Result<()>) -> Result<()> {
        let failure = Mutex::new(None);
        Threads(self.pool.helpers.as_deref()).share(usize::MAX, self.simulations.iter_mut(), |simulation| {
            let frame = simulation.frame();
            let stepped = simulation.despite_failures(|own| if own.frame() == frame { step(own) } else { Ok(()) });
            if let Err(error) = stepped {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            }
        });
        failure.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), Err)
    }

    /// Waits until all steps are done.
    pub fn wait(&mut self) -> Result<()> {
        self.simulations.iter_mut().try_for_each(|simulation| simulation.despite_failures(Simulation::wait))
    }

    /// Waits until all steps are done, and copies each world's state to the host.
    ///
    /// A world's frame and time count from its last reset.
    pub fn states(&mut self) -> Result<Vec<State>> {
        let states = self.simulations.iter_mut().map(|simulation| simulation.despite_failures(Simulation::state));
        let states = states.collect::<Result<Vec<_>>>()?;
        if states.len() == self.worlds.len() {
            return Ok(states);
        }
        Ok(self.worlds.iter().map(|world| world.state(&states[world.simulation])).collect())
    }

    /// Returns, for each world, whether one of its cloths has blown up (NaN or infinity).
    ///
    /// A failed cloth returns to its starting position, and stays there until its world is reset. On the GPU the result
    /// may be a few frames out of date, except after [`wait`](Self::wait) or [`states`](Self::states).
    pub fn has_failed(&self) -> impl Iterator<Item = bool> {
        self.worlds.iter().map(|world| {
            self.simulations[world.simulation]
                .halts
                .range(world.cloths())
                .any(|(_, halt)| matches!(halt, Halt::Failed(_)))
        })
    }

    /// Returns the target position (m) and orientation of `collider` in each world. See [`Simulation::collider_goals`].
    pub fn collider_goals(&self, collider: usize) -> Result<Vec<(DVec3, DQuat)>> {
        let all: Vec<_> = self.simulations.iter().map(Simulation::collider_goals).collect();
        Ok(self
            .in_each_world(collider, &self.worlds)?
            .into_iter()
            .map(|((simulation, index), _)| all[simulation][index])
            .collect())
    }

    /// Moves `collider` to a position (m) and orientation in each world. See [`Simulation::move_collider`].
    pub fn move_collider(&mut self, collider: usize, placements: &[(DVec3, DQuat)]) -> Result<()> {
        for ((simulation, index), &(position, orientation)) in self.in_each_world(collider, placements)? {
            self.simulations[simulation].check_can_be_moved(index)?;
            check_placement(("position", position), ("orientation", orientation))?;
        }
        self.in_each_world(collider, placements)?.into_iter().try_for_each(
            |((simulation, index), &(position, orientation))| {
                self.simulations[simulation].move_collider(index, position, orientation)
            },
        )
    }

    /// Drives the fingers of `hand` towards a gap (m) in each world. See [`Simulation::move_fingers`].
    pub fn move_fingers(&mut self, hand: usize, gaps: &[f64]) -> Result<()> {
        gaps.iter().try_for_each(|&gap| check_length("gap", gap).map(drop))?;
        let hands = self.in_each_world(hand, gaps)?;
        hands
            .into_iter()
            .try_for_each(|((simulation, index), &gap)| self.simulations[simulation].move_fingers(index, gap))
    }

    /// Attaches the vertices within `radius` (m) to `collider` in the listed `worlds`. See [`Simulation::grasp`].
    pub fn grasp(&mut self, collider: usize, radius: f64, worlds: &[usize]) -> Result<()> {
        check_length("radius", radius)?;
        for (simulation, colliders) in self.by_simulation(collider, worlds)? {
            let simulation = &mut self.simulations[simulation];
            let positions = simulation.despite_failures(Simulation::state)?.positions;
            let counts = colliders.into_iter().map(|index| {
                simulation.grasped(index).count() + simulation.plan_grasp(index, radius, &positions).len()
            });
            if counts.sum::<usize>() > 0 {
                simulation.adopt_grasps()?;
            }
        }
        Ok(())
    }

    /// Ends the grasp of `collider` in the listed `worlds`. See [`Simulation::release_grasp`].
    pub fn release_grasp(&mut self, collider: usize, worlds: &[usize]) -> Result<()> {
        for (simulation, colliders) in self.by_simulation(collider, worlds)? {
            let simulation = &mut self.simulations[simulation];
            if colliders.into_iter().filter(|&index| simulation.plan_release(index)).count() > 0 {
                simulation.adopt_grasps()?;
            }
        }
        Ok(())
    }

    /// Returns, for each world, whether `collider` is grasping any vertex.
    pub fn is_grasping(&self, collider: usize) -> Result<Vec<bool>> {
        let holds = |((simulation, index), _): ((usize, usize), _)| {
            self.simulations[simulation].grasped(index).next().is_some()
        };
        Ok(self.in_each_world(collider, &self.worlds)?.into_iter().map(holds).collect())
    }

    /// Resets the listed `worlds` to time 0.
    pub fn reset(&mut self, worlds: &[usize]) -> Result<()> {
        self.check_worlds(worlds)?;
        self.restart(worlds.iter().map(|&world| (world, None)).collect())
    }

    /// Resets the listed `worlds` to time 0, each with a new scene, for example one with different materials or poses.
    ///
    /// On the GPU, a world that shares its dispatches with others must keep its `[world]` and `[solver]` settings.
    pub fn reset_to(&mut self, worlds: &[usize], scenes: &[Scene]) -> Result<()> {
        self.check_worlds(worlds)?;
        check_entries("scenes", scenes.len(), worlds.len())?;
        let models = models(worlds.iter().copied().zip(scenes), Some(&self.worlds[0].model), &self.options)?;
        for (&index, model) in worlds.iter().zip(&models) {
            let world = &self.worlds[index];
            if self.simulations[world.simulation].model.has_worlds() && !world.model.scene().can_join(model.scene()) {
                let problem =
                    "on the GPU it keeps its [world] and [solver], and gains no animation or garment; make a new batch";
                return Err(Error::invalid(format!("world {index}"), problem));
            }
        }
        self.restart(worlds.iter().copied().zip(models.into_iter().map(Some)).collect())
    }

    /// Each world may come with a new model.
    fn restart(&mut self, mut restarts: Vec<(usize, Option<Model>)>) -> Result<()> {
        restarts.sort_by_key(|&(world, _)| self.worlds[world].simulation);
        let owners: Vec<_> = self.worlds.iter().map(|world| world.simulation).collect();
        for own in restarts.chunk_by(|a, b| owners[a.0] == owners[b.0]) {
            let index = owners[own[0].0];
            let simulation = &mut self.simulations[index];
            if let ([.., (world, model)], false) = (own, simulation.model.has_worlds()) {
                match model {
                    Some(model) => {
                        *simulation = Simulation::start(model.clone(), &self.options)?;
                        self.worlds[*world].model = model.clone();
                    }
                    None => simulation.reset(),
                }
                continue;
            }
            simulation.despite_failures(Simulation::wait)?;
            let mut worlds = self.worlds.clone();
            for (world, model) in own {
                worlds[*world].start = simulation.frame();
                model.iter().for_each(|model| worlds[*world].model = model.clone());
            }
            let delayed = worlds
                .iter()
                .filter(|world| world.simulation == index)
                .map(|world| (world.model.scene(), world.start as f64 / world.model.scene().solver.fps));
            let scene = Scene::joined(&delayed.collect::<Vec<_>>());
            simulation.restart(&scene, own.iter().map(|&(world, _)| &worlds[world]))?;
            self.worlds = worlds;
        }
        Ok(())
    }

    fn check_worlds(&self, worlds: &[usize]) -> Result<()> {
        worlds.iter().try_for_each(|&world| check_index("world", world, "the batch", self.worlds.len()))
    }

    /// For each world: its simulation, a `collider` as that counts it, and one of the `values`.
    fn in_each_world<'a, T>(&self, collider: usize, values: &'a [T]) -> Result<Vec<((usize, usize), &'a T)>> {
        check_index("collider", collider, "a world", self.worlds[0].model.colliders().len())?;
        check_entries("worlds", values.len(), self.worlds.len())?;
        Ok(self.worlds.iter().map(|world| (world.simulation, world.colliders().start + collider)).zip(values).collect())
    }

    /// By simulation, a `collider` of some `worlds`.
    fn by_simulation(
        &self,
        collider: usize,
        worlds: &[usize],
    ) -> Result<std::collections::BTreeMap<usize, Vec<usize>>> {
        self.check_worlds(worlds)?;
        let (all, mut some) =
            (self.in_each_world(collider, &self.worlds)?, std::collections::BTreeMap::<_, Vec<_>>::new());
        worlds
            .iter()
            .map(|&world| all[world].0)
            .for_each(|(simulation, index)| some.entry(simulation).or_default().push(index));
        Ok(some)
    }
}

impl Simulation {
    /// Repeats `work` while cloths fail. Once all have, time goes on without them.
    fn despite_failures<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        loop {
            match work(self) {
                Err(Error::NonFinite { .. }) => self.fault = None,
                outcome => return outcome,
            }
        }
    }

    /// Puts some of the `worlds` that it joins back as the `scene` places them.
    fn restart<'a>(&mut self, scene: &Scene, worlds: impl Iterator<Item = &'a World>) -> Result<()> {
        if scene != self.scene() {
            self.reconfigure(scene)?;
        }
        let (mut has_released, mut has_woken) = (false, false);
        for world in worlds {
            self.kinematics.restart(&self.model, world.colliders());
            for collider in world.colliders() {
                self.targets[collider] = Target::default();
                self.forces.iter_mut().for_each(|forces| forces[collider] = DVec3::ZERO);
                has_released |= self.plan_release(collider);
                if let Some(body) = self.model.collider_set().body_of(collider) {
                    *self.body_edit(body) = BodyEdit::new(self.kinematics.states[collider]);
                }
            }
            for (cloth, own) in world.cloths().zip(world.model.cloths()) {
                has_woken |= self.halts.remove(&cloth).is_some();
                self.loads.forget_travel(&self.model.cloths()[cloth]);
                self.edits.kicks.extract_if(self.model.cloths()[cloth].vertices(), |_, _| true).for_each(drop);
                self.edits.set_state(cloth, Field::Initial);
                self.edits.positions.insert(cloth, Field::Untangled(world.model.untangling_of(own)));
                self.unstarted.remove(&cloth);
                if self.frame() > 0 {
                    self.perturb(cloth);
                }
            }
        }
        match (has_released, has_woken) {
            (true, _) => self.adopt_grasps(),
            (_, true) => self.rearrange(),
            _ => Ok(()),
        }
    }
}

/// Of each scene, which comes with its world. Equal ones that follow each other are built and dressed once.
fn models<'a>(
    scenes: impl Iterator<Item = (usize, &'a Scene)>,
    like: Option<&Model>,
    options: &Options,
) -> Result<Vec<Model>> {
    let (mut models, mut last) = (Vec::<Model>::new(), None);
    for (world, scene) in scenes {
        let scene = scene.with_absolute_paths();
        let build = || Model::new(&scene).and_then(|model| Ok(Dressing::complete(&model, options)?.unwrap_or(model)));
        let model = match models.last().filter(|_| last.as_ref() == Some(&scene)) {
            Some(model) => model.clone(),
            None => build().map_err(|error| match error {
                Error::Invalid { .. } => Error::invalid(format!("world {world}"), error.to_string()),
                other => other,
            })?,
        };
        let parts = |model: &'_ Model| {
            Vec::from_iter(
                model.scene().colliders.iter().map(|own| (own.name.clone(), own.mass.is_some(), own.gripper.is_some())),
            )
        };
        if like.or(models.first()).is_some_and(|first| !first.same_layout(&model) || parts(first) != parts(&model)) {
            let problem =
                "it differs from the others in its meshes, or in its colliders' names or kinds; give all the same";
            return Err(Error::invalid(format!("world {world}"), problem));
        }
        models.push(model);
        last = Some(scene);
    }
    Ok(models)
}

/// How many such worlds one scene can hold. Worlds without cloth are not joined.
fn room(model: &Model) -> usize {
    let counts = [
        (MAX_BODIES, model.collider_set().bodies.len()),
        (MAX_COLLIDERS, model.colliders().len()),
        (MAX_CLOTHS, model.cloths().len()),
        (MAX_COLLIDING_PARTICLES, model.particles()),
    ];
    let rooms = counts.into_iter().filter_map(|(limit, count)| (limit as usize).checked_div(count));
    rooms.min().filter(|_| model.particles() > 0).unwrap_or(1)
}

fn check_entries(name: &str, found: usize, worlds: usize) -> Result<()> {
    if found == worlds {
        return Ok(());
    }
    Err(Error::invalid(name, format!("there are {found} entries; give one for each of the {worlds} worlds")))
}
