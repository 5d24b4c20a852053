//! Takes a checkpoint, and goes on from one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::island::{Engine, Island};
use super::{Simulation, Target};
use crate::checkpoint::{Contents, Trailer, damaged, first_difference, identity};
use crate::model::{Environment, Members, Model, Pose};
use crate::pipeline::{BodyEdit, Field};
use crate::{Checkpoint, ColliderState, Error, Result};

/// The outcome of [`Simulation::restore`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Restored {
    /// Whether the checkpoint came from the same backend and version of muslin.
    ///
    /// If so, and on the same device, the run continues bit-identically to an uninterrupted one. Otherwise it continues
    /// from the same state, but its solvers restart.
    pub is_exact: bool,
}

/// One part of [`Contents::memory`].
#[derive(Deserialize, Serialize)]
struct IslandMemory {
    members: Members,
    is_fresh: bool,
    reanchors: bool,
    parts: Vec<Vec<u8>>,
}

impl Simulation {
    /// Waits until all steps are done, and returns a checkpoint of the whole state.
    ///
    /// Call this between frames. It does not affect the simulation.
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.check_between_frames("checkpoint")?;
        self.wait()?;
        let ((origins, particles), mut memory) = (self.read_exactly()?, Vec::new());
        for Island { members, model, engine, is_fresh, reanchors, .. } in &self.islands {
            let parts = match engine {
                Engine::Host(host) => host.memory(model),
                Engine::Gpu(engine) => engine.memory(model)?,
            };
            let own = IslandMemory { members: members.clone(), is_fresh: *is_fresh, reanchors: *reanchors, parts };
            memory.extend(postcard::to_stdvec(&own));
        }
        let trailer = Trailer {
            is_finished: false,
            halts: self.halts.clone(),
            unstarted: self.unstarted.clone(),
            fits: (0..)
                .zip(self.model.cloths())
                .filter_map(|(index, cloth)| Some((index, cloth.fit.clone()?)))
                .collect(),
            ignored_velocities: self.loads.ignored_velocities.clone(),
            gust_places: self.loads.gust_places.clone(),
            grasps: self.loads.grasps.clone(),
            gaps: (0..).zip(&self.kinematics.gaps).filter_map(|(hand, &gap)| Some((hand, gap?))).collect(),
            forces: self.forces.clone(),
            environment: Some(self.timeline.next_environment),
            vertices: [self.poses(), self.targets.iter().map(|target| target.pose.clone()).collect()]
                .map(|poses| Pose::given_vertices(&poses)),
        };
        let joints = |pose: &Option<Arc<Pose>>| pose.as_ref().map(|pose| pose.joints.clone());
        let contents = Contents {
            scene: identity(&self.model)?,
            frame: self.timeline.frame,
            epoch: self.timeline.epoch,
            effort: self.effort().counts_mut().map(|count| *count).into(),
            origins,
            particles: particles.into(),
            colliders: self.colliders().into_iter().map(ColliderState::to_parts).collect(),
            poses: self.poses().iter().map(joints).collect(),
            next_goals: self.targets.iter().map(|target| target.goal).collect(),
            next_poses: self.targets.iter().map(|target| joints(&target.pose)).collect(),
            grabs: self.loads.grabs.clone(),
            next_accelerations: self.loads.next_accelerations.clone(),
            next_pin_goals: self.loads.next_pin_goals.clone(),
            maker: self.maker(),
            is_fresh: self.islands.iter().any(|island| island.is_fresh),
            reanchors: self.islands.iter().any(|island| island.reanchors),
            memory,
        };
        Ok(Checkpoint::new(contents, trailer))
    }

    /// Resumes the simulation from a checkpoint.
    ///
    /// The checkpoint must be of the current [`scene`](Self::scene), although the duration, camera and colours may
    /// differ.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<Restored> {
        let scene = checkpoint.complete(self.scene());
        let has_own_fits =
            scene.cloths.iter().zip(&self.scene().cloths).all(|(stored, own)| stored.fitting.fit == own.fitting.fit);
        let completed = (scene != *self.scene() || !has_own_fits).then(|| Model::new(&scene)).transpose()?;
        let (contents, model) = (&checkpoint.contents, completed.as_ref().unwrap_or(self.newest_model()));
        let unreadable = |cause: Error| checkpoint.refusal(format!("its scene cannot be read: {cause}"));
        if let Some(difference) = first_difference(&contents.scene, model).map_err(unreadable)? {
            return Err(checkpoint.refusal(format!("the checkpoint is of another scene: {difference}; use the scene and the overrides that it was made with")));
        }
        let poses = [0, 1].map(|next| {
            model.poses_of([&contents.poses, &contents.next_poses][next].clone(), &checkpoint.trailer.vertices[next])
        });
        let ([Some(poses), Some(next_poses)], true) = (poses, self.fits(checkpoint)) else {
            return Err(checkpoint.refusal(damaged("its state does not fit its scene")));
        };

        if completed.is_some() {
            self.reconfigure(&scene)?;
        }
        self.start_over()?;
        (self.timeline.frame, self.timeline.epoch) = (contents.frame, contents.epoch);
        self.unstarted = checkpoint.trailer.unstarted.clone();
        self.loads.grasps = checkpoint.trailer.grasps.clone();
        if self.loads.grasps.is_empty() { self.adopt_pending() } else { self.adopt_grasps() }?;
        checkpoint.trailer.gaps.iter().for_each(|(&hand, &gap)| self.kinematics.gaps[hand] = Some(gap));
        self.forces.clone_from(&checkpoint.trailer.forces);
        self.effort.counts_mut().into_iter().zip(&contents.effort).for_each(|(count, &stored)| *count = stored);
        self.kinematics.states = contents.colliders.iter().copied().map(ColliderState::from_parts).collect();
        for (own, pose) in self.kinematics.poses.iter_mut().zip(poses).filter_map(|(own, pose)| Some((own, pose?))) {
            *own = Some([pose.clone(), pose]);
        }
        self.targets = contents.next_goals.iter().zip(next_poses).map(|(&goal, pose)| Target { goal, pose }).collect();
        self.loads.grabs = contents.grabs.clone();
        self.loads.ignored_velocities = checkpoint.trailer.ignored_velocities.clone();
        self.loads.gust_places = checkpoint.trailer.gust_places.clone();
        self.loads.next_accelerations = contents.next_accelerations.clone();
        self.loads.next_pin_goals = contents.next_pin_goals.clone();
        self.loads.publish(&self.model, contents.grabs.keys().copied(), &mut self.edits);
        let fields = Field::saved(&self.model, &contents.origins, &contents.particles);
        fields.into_iter().enumerate().for_each(|(cloth, field)| self.edits.set_state(cloth, field));
        self.halts = checkpoint.trailer.halts.clone();
        self.timeline.next_environment =
            checkpoint.trailer.environment.unwrap_or(Environment { gust_origin: None, ..self.model.environment() });
        let bodies =
            self.model.collider_set().bodies.iter().map(|body| BodyEdit::new(self.kinematics.states[body.collider]));
        self.edits.bodies = Some(bodies.collect());

        let memories = self.memories(contents);
        self.islands.iter_mut().for_each(|island| island.is_stale = true);
        self.is_arranged = false;
        let stored = memories.as_ref().map(|memories| memories.iter().map(|own| own.members.clone()).collect());
        self.arrange(stored.unwrap_or_else(|| self.partition(false)))?;
        self.wait()?;
        let mut is_exact = memories.is_some();
        for (island, memory) in self.islands.iter_mut().zip(memories.into_iter().flatten()) {
            let remembers = match &mut island.engine {
                Engine::Host(host) => host.remember(&island.model, &memory.parts),
                Engine::Gpu(engine) => engine.remember(&island.model, &memory.parts)?,
            };
            if remembers {
                (island.is_fresh, island.reanchors) = (memory.is_fresh, memory.reanchors);
            }
            is_exact &= remembers;
        }
        Ok(Restored { is_exact })
    }

    /// Of its islands, if this build and backend made them, and they hold each cloth and each rigid body once.
    fn memories(&self, contents: &Contents) -> Option<Vec<IslandMemory>> {
        let decoded = contents.memory.iter().map(|bytes| postcard::from_bytes::<IslandMemory>(bytes).ok());
        let (memories, model) =
            (decoded.collect::<Option<Vec<_>>>().filter(|_| contents.maker == self.maker())?, &self.model);
        let mut cloths: Vec<_> = memories.iter().flat_map(|own| own.members.cloths.clone()).collect();
        cloths.sort_unstable();
        let is_body = |&collider: &usize| model.collider_set().body_of(collider).is_some();
        let with_bodies = memories.iter().filter(|own| own.members.colliders.iter().any(is_body));
        let counts: Vec<_> = with_bodies.map(|own| own.members.colliders.len()).collect();
        let is_sound = |IslandMemory { members, .. }: &IslandMemory| {
            [&members.cloths, &members.colliders].iter().all(|list| list.is_sorted_by(|a, b| a < b))
                && members.colliders.last().is_none_or(|&last| last < model.colliders().len())
        };
        let fits = cloths.into_iter().eq(0..model.cloths().len())
            && memories.iter().filter(|own| own.members.cloths.is_empty()).count() <= 1
            && (model.collider_set().bodies.is_empty() || counts == [model.colliders().len()])
            && memories.iter().all(is_sound);
        fits.then_some(memories)
    }

    fn maker(&self) -> String {
        format!("muslin {} {}", env!("CARGO_PKG_VERSION"), self.backend())
    }

    /// A checksum proves only that the file is as someone wrote it.
    fn fits(&self, Checkpoint { contents, trailer, .. }: &Checkpoint) -> bool {
        let (model, Contents { grabs, next_accelerations, next_pin_goals, .. }) = (self.newest_model(), &**contents);
        let mut vertices =
            grabs.keys().chain(next_accelerations.keys()).chain(next_pin_goals.keys()).chain(trailer.grasps.keys());
        let colliders = model.scene().colliders.len();
        [contents.origins.len(), contents.particles.count(), contents.colliders.len(), contents.next_goals.len()]
            == [model.cloths().len(), model.particles(), colliders, colliders]
            && vertices.all(|&vertex| (vertex as usize) < model.particles())
            && trailer.halts.keys().chain(trailer.unstarted.keys()).all(|&cloth| cloth < model.cloths().len())
            && trailer.grasps.values().chain(trailer.gaps.keys()).all(|&collider| collider < colliders)
            && trailer.forces.iter().all(|forces| forces.len() == colliders)
            && (contents.epoch.0..u64::MAX / 2).contains(&contents.frame)
            && (0.0..f64::INFINITY).contains(&contents.epoch.1)
            && contents.effort.iter().all(|&count| count < u64::MAX / 2)
    }
}
