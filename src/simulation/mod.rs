//! One face over the three backends.

mod batch;
mod checkpoints;
mod cloths;
mod controls;
mod dressing;
mod forces;
mod grippers;
mod island;
mod kinematics;
mod loads;
mod options;
mod partition;
mod reading;
mod reconfigure;
mod stepping;
#[cfg(test)]
mod tests;
mod timeline;
mod wearers;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use glam::DAffine3;

pub use batch::Batch;
pub use checkpoints::Restored;
pub use cloths::{ClothHandle, ClothStatus};
pub use dressing::Dressing;
pub use options::{Backend, Options};
pub use reading::StateRequest;
pub(crate) use timeline::Moment;

use crate::backends::gpu::{Gpu, KernelShape, Submission};
use crate::checkpoint::Halt;
use crate::model::{Model, Pose};
use crate::pipeline::{BodyEdit, Edits, Fault, collider_at};
use crate::scene::Scene;
use crate::{ColliderState, Effort, Result, Stage};
use island::{Engine, Island};
use kinematics::{Kinematics, Target};
use loads::Loads;
use options::Machine;
use timeline::Timeline;

/// A running simulation of a [`Scene`].
///
/// The same calls on the same backend and device give bit-identical results, at any number of threads.
pub struct Simulation {
    model: Model,
    pending: Option<reconfigure::Pending>,
    machine: Machine,
    /// For dressing the garments that are added.
    options: Options,
    fallback_reason: Option<String>,
    islands: Vec<Island>,
    /// Whether they are those of the model. Only a device that fails leaves them behind.
    is_arranged: bool,
    /// For each cloth, ascending.
    handles: Vec<ClothHandle>,
    /// By cloth, of those that are not running.
    halts: BTreeMap<usize, Halt>,
    /// By cloth, before the first frame: how those that are as the scene shapes them have been teleported.
    unstarted: BTreeMap<usize, DAffine3>,
    timeline: Timeline,
    kinematics: Kinematics,
    /// For each collider of the newest model.
    targets: Vec<Target>,
    loads: Loads,
    /// Not yet handed to the islands.
    edits: Edits,
    /// For each cloth: see [`Moment`].
    jumps: Vec<u64>,
    /// See [`State::collider_forces`](crate::State::collider_forces).
    forces: Option<Vec<glam::DVec3>>,
    /// Of the last cloth that had not failed.
    fault: Option<Fault>,
    /// Without what a GPU has counted since the last reset.
    effort: Effort,
    particle_steps: u64,
    stage_seconds: Vec<f64>,
    /// Our latest submissions to the GPU, the oldest first.
    in_flight: VecDeque<Submission>,
}

/// The memory and the GPU dispatches that a simulation uses.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// The memory held for the particles, on the GPU or the host, in bytes.
    pub memory_bytes: u64,
    /// The number of compute dispatches per frame. Zero on the CPU backends.
    pub dispatches_per_frame: u32,
    /// The kernel shape in use. `None` on the CPU backends.
    pub kernel_shape: Option<KernelShape>,
}

impl Simulation {
    /// Validates `scene`, [dresses](Dressing) its garments, and starts it on a hardware GPU, or else on the CPU.
    pub fn new(scene: &Scene) -> Result<Self> {
        Self::with_options(scene, Backend::Auto)
    }

    /// Starts a simulation of `scene` with the given [`Options`]. A [`Backend`] or a `&`[`Gpu`] can be passed instead.
    pub fn with_options(scene: &Scene, options: impl Into<Options>) -> Result<Self> {
        let (model, options) = (Model::new(scene)?, options.into());
        Self::start(Dressing::complete(&model, &options)?.unwrap_or(model), &options)
    }

    fn start(model: Model, options: &Options) -> Result<Self> {
        options.start(&model, |mut machine, fallback_reason| {
            let model = machine.admit(model.clone())?;
            let mut simulation = Self {
                model: model.clone(),
                pending: None,
                machine,
                options: options.clone(),
                fallback_reason,
                islands: Vec::new(),
                is_arranged: false,
                handles: model.cloths().iter().map(|_| ClothHandle::new()).collect(),
                halts: BTreeMap::new(),
                unstarted: BTreeMap::new(),
                timeline: Timeline::new(&model),
                kinematics: Kinematics::new(&model, 0.0),
                targets: Vec::new(),
                loads: Loads::default(),
                edits: Edits::default(),
                jumps: vec![0; model.cloths().len()],
                forces: None,
                fault: None,
                effort: Effort::default(),
                particle_steps: 0,
                stage_seconds: vec![0.0; Stage::ALL.len()],
                in_flight: VecDeque::new(),
            };
            simulation.start_over().map(|()| simulation)
        })
    }

    /// Returns the model being simulated, with its cloths, substep count and warnings.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Returns the number of frames completed since the start.
    pub fn frame(&self) -> u64 {
        self.timeline.frame
    }

    /// Returns the simulated time, in s.
    pub fn time(&self) -> f64 {
        self.timeline.time(&self.model)
    }

    /// Returns the current position, orientation and velocities of each collider.
    ///
    /// This does not wait for the GPU, so rigid bodies (colliders with a mass) may be a few frames out of date there,
    /// except after [`wait`](Self::wait) or [`state`](Self::state).
    pub fn colliders(&self) -> Vec<ColliderState> {
        let (start, elapsed) = (
            self.timeline.frame_start(&self.model, 0),
            f64::from(self.timeline.substep) * self.model.substep_seconds(),
        );
        let states = self.kinematics.states.iter().enumerate();
        let mut colliders: Vec<_> =
            states.map(|(index, state)| collider_at(&self.model, (index, state), start, elapsed)).collect();
        let mut bodies = self.islands.iter().find(|island| island.has_bodies()).map(Island::bodies).unwrap_or_default();
        self.edits.bodies.iter().for_each(|edits| bodies = BodyEdit::apply(edits, &bodies));
        self.model.collider_set().bodies.iter().zip(bodies).for_each(|(body, state)| colliders[body.collider] = state);
        colliders
    }

    /// For each collider, if it has a skin.
    pub(crate) fn poses(&self) -> Vec<Option<Arc<Pose>>> {
        let share = f64::from(self.timeline.substep) / f64::from(self.model.substeps());
        let pose =
            |(index, ends): (usize, &Option<_>)| Some(Pose::between(self.model.skin(index)?, ends.as_ref()?, share));
        self.kinematics.poses.iter().enumerate().map(pose).collect()
    }

    /// Returns counters of the work done by contact handling and by the adaptive and implicit integrators.
    ///
    /// This does not wait for the GPU, so the counters may be a few frames out of date there, except after
    /// [`wait`](Self::wait) or [`state`](Self::state).
    pub fn effort(&self) -> Effort {
        let mut effort = self.effort;
        for island in &self.islands {
            if let Engine::Gpu(engine) = &island.engine {
                effort += engine.status().effort;
            }
        }
        effort
    }

    /// Returns the number of substeps taken since the last reset or restore, summed over all particles.
    pub fn particle_steps(&self) -> u64 {
        self.particle_steps
    }

    /// Returns the cloth indices and the substeps per frame of each island, a group of running cloths stepped together.
    ///
    /// On the CPU backends, cloths that are too far apart to touch within a frame are in different islands.
    pub fn islands(&self) -> impl Iterator<Item = (&[usize], u32)> {
        let running =
            self.islands.iter().filter(|island| island.members.is_running && !island.members.cloths.is_empty());
        running.map(|island| (&island.members.cloths[..], island.model.substeps()))
    }

    /// The backend in use, which is never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        match self.machine {
            Machine::Gpu(..) => Backend::Gpu,
            Machine::Cpu { .. } => Backend::Cpu,
            Machine::Reference => Backend::Reference,
        }
    }

    /// Why [`Backend::Auto`] chose the CPU, if it did.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.fallback_reason.as_deref()
    }

    /// Returns the GPU's name, or the CPU's instruction set and thread count.
    pub fn adapter(&self) -> String {
        self.machine.describe()
    }

    /// Returns the GPU that the simulation runs on, if any.
    pub fn gpu(&self) -> Option<&Gpu> {
        if let Machine::Gpu(gpu, _) = &self.machine { Some(gpu) } else { None }
    }

    /// Returns the simulation's memory use and GPU dispatches per frame.
    pub fn cost(&self) -> Cost {
        let mut cost = Cost { memory_bytes: 0, dispatches_per_frame: 0, kernel_shape: None };
        for island in &self.islands {
            cost.memory_bytes += match &island.engine {
                Engine::Host(host) => host.memory_bytes(),
                Engine::Gpu(engine) => engine.memory_bytes(),
            };
            if let (Engine::Gpu(engine), true) = (&island.engine, island.members.is_running && self.is_arranged) {
                let input = self.still_input(&island.members, &island.model);
                cost.dispatches_per_frame = engine.dispatches_per_frame(&island.span(&input, &self.timeline));
                cost.kernel_shape = Some(engine.shape());
            }
        }
        cost
    }

    /// Returns the fraction of stepping time spent in each stage, or `None` until a frame has been timed.
    ///
    /// On a GPU, timing needs timestamp queries and a call to [`time_stages`](Self::time_stages).
    pub fn stage_shares(&self) -> Option<Vec<(Stage, f64)>> {
        let on_gpu = self.islands.iter().filter(|island| island.members.is_running).find_map(|island| {
            if let Engine::Gpu(engine) = &island.engine { Some(engine.stage_seconds()) } else { None }
        });
        let seconds = on_gpu.unwrap_or(&self.stage_seconds);
        let total: f64 = seconds.iter().sum();
        (total > 0.0).then(|| Stage::ALL.iter().copied().zip(seconds.iter().map(|own| own / total)).collect())
    }

    /// Turns on GPU timing for [`stage_shares`](Self::stage_shares), until the cloths change.
    ///
    /// [`step`](Self::step) then times every 16th frame with the GPU's clock, starting with the second, and waits for
    /// those frames. The CPU backends always time every frame.
    pub fn time_stages(&mut self) {
        for island in &mut self.islands {
            if let Engine::Gpu(engine) = &mut island.engine {
                engine.time_stages();
            }
        }
    }

    /// Those that the broad phase of the first island has listed, by the [names](crate::model::Topology::name) of their nodes.
    #[cfg(test)]
    pub(crate) fn pairs(&self) -> Vec<[u32; 4]> {
        match &self.islands[0].engine {
            Engine::Host(host) => host.pairs(),
            Engine::Gpu(engine) => engine.pairs(&self.islands[0].model),
        }
    }
}

impl std::fmt::Debug for Simulation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Simulation");
        fields.field("backend", &self.backend()).field("particles", &self.model.particles());
        fields.field("frame", &self.frame()).finish_non_exhaustive()
    }
}
