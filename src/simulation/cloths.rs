//! Cloths that come, go, pause and fail while a simulation runs.

use std::sync::atomic::{AtomicU64, Ordering};

use glam::{DAffine3, DQuat, DVec3};

use super::island::Engine;
use super::{Dressing, Simulation};
use crate::checkpoint::Halt;
use crate::geometry::bvh::bounds_f64;
use crate::model::{Model, Selection};
use crate::pipeline::{Edits, Fault, Field};
use crate::scene::{Cloth, Scene};
use crate::{Error, Result};

/// A handle to one cloth of one simulation, which stays valid when other cloths are added or removed.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ClothHandle(u64);

impl ClothHandle {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Whether a cloth is running, paused or failed.
///
/// A cloth that is not running collides with nothing, and costs only its memory.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ClothStatus {
    /// The cloth is simulated in every frame.
    Running,
    /// The cloth is paused, and keeps its positions and velocities.
    Paused,
    /// The cloth has blown up, and is stopped at its starting position in the scene.
    Failed {
        /// The frame that ended with a NaN or infinite value.
        frame: u64,
    },
}

impl Simulation {
    /// Returns the handle of each cloth, in the scene's order.
    pub fn cloth_handles(&self) -> &[ClothHandle] {
        &self.handles
    }

    /// Returns a cloth's current index in the scene and the model.
    pub fn cloth_index(&self, cloth: ClothHandle) -> Result<usize> {
        self.handles
            .binary_search(&cloth)
            .map_err(|_| Error::invalid("cloth", "it was removed, or belongs to another simulation"))
    }

    /// Returns whether a cloth is running, paused or failed.
    pub fn cloth_status(&self, cloth: ClothHandle) -> Result<ClothStatus> {
        Ok(match self.halts.get(&self.cloth_index(cloth)?) {
            None => ClothStatus::Running,
            Some(Halt::Paused(_)) => ClothStatus::Paused,
            Some(&Halt::Failed(frame)) => ClothStatus::Failed { frame },
        })
    }

    /// Adds a cloth after the existing ones, and returns its handle. Call this between frames.
    ///
    /// The cloth starts where it is placed, and its attached pins hold it from there. A garment is [dressed](Dressing)
    /// on its wearer's current pose, together with the garments already worn, which takes seconds.
    pub fn add_cloth(&mut self, cloth: Cloth) -> Result<ClothHandle> {
        let (mut scene, index) = (self.scene().clone(), self.handles.len());
        scene.cloths.push(cloth);
        scene.edited();
        let dressed = self.dress_last(&mut scene)?;
        self.replace_cloths(&scene, &Vec::from_iter(0..index))?;
        for cloth in dressed {
            self.edits.set_state(cloth, Field::Initial);
            self.loads.forget_travel(&self.model.cloths()[cloth]);
            if let Some(Halt::Paused(_)) = self.halts.get(&cloth) {
                self.halts.insert(cloth, Halt::Paused(self.carrier_placement(cloth)));
            }
        }
        self.handles.push(ClothHandle::new());
        self.jumps.push(0);
        self.edits.set_state(index, Field::Initial);
        if self.frame() == 0 {
            self.unstarted.insert(index, DAffine3::IDENTITY);
        } else {
            self.edits.positions.insert(index, Field::Untangled(self.untangling(index, DAffine3::IDENTITY)));
            self.perturb(index);
        }
        self.rearrange().map(|()| self.handles[index])
    }

    /// If the last cloth of `scene` is a garment, dresses all that share its wearer, and returns them.
    fn dress_last(&self, scene: &mut Scene) -> Result<Vec<usize>> {
        let (last, index) = (&scene.cloths[scene.cloths.len() - 1], scene.cloths.len() - 1);
        if self.frame() > 0 && last.pins.iter().any(|pin| pin.has_places() && pin.attach != last.worn_by) {
            let problem = "its pins with `skin`, `max_distance` or `weight` have no pose to be measured on; attach them to the collider that it is `worn_by`";
            return Err(Error::invalid("cloth", problem));
        }
        if !last.is_garment() {
            return Ok(Vec::new());
        }
        self.check_between_frames("cloth")?;
        let shares_wearer =
            |&other: &usize| other == index || (last.worn_by.is_some() && scene.cloths[other].worn_by == last.worn_by);
        let cloths: Vec<_> = (0..=index).filter(shares_wearer).collect();
        *scene = Dressing::of_cloths(Model::new(scene)?, &cloths, (self.colliders(), self.poses()), &self.options)
            .finish()?;
        Ok(cloths)
    }

    /// Removes a cloth, and returns its description. Call this between frames.
    ///
    /// The indices of later cloths and of their vertices shift down.
    pub fn remove_cloth(&mut self, cloth: ClothHandle) -> Result<Cloth> {
        let (mut scene, index) = (self.scene().clone(), self.cloth_index(cloth)?);
        let removed = scene.cloths.remove(index);
        self.replace_cloths(scene.edited(), &Vec::from_iter((0..self.handles.len()).filter(|&other| other != index)))?;
        self.rearrange().map(|()| removed)
    }

    /// Pauses a cloth, which keeps its positions and velocities. Call this between frames.
    pub fn pause_cloth(&mut self, cloth: ClothHandle) -> Result<()> {
        let index = self.cloth_index(cloth)?;
        self.check_between_frames("cloth")?;
        let halt = Halt::Paused(self.carrier_placement(index));
        self.halts.entry(index).or_insert(halt);
        self.rearrange()
    }

    /// Resumes a paused cloth. Call this between frames.
    ///
    /// A cloth that is worn by or pinned to a collider is first teleported by as much as that collider has moved and
    /// turned during the pause. It follows its wearer if it has one, or else the collider or joint of its first
    /// attached pin.
    pub fn wake_cloth(&mut self, cloth: ClothHandle) -> Result<()> {
        let index = self.cloth_index(cloth)?;
        self.check_between_frames("cloth")?;
        match self.halts.get(&index) {
            None => return Ok(()),
            Some(Halt::Failed(_)) => return Err(Error::invalid("cloth", "it has failed; remove it, and add it again")),
            Some(&Halt::Paused(then)) => {
                let moved = then.zip(self.carrier_placement(index)).filter(|(then, now)| then != now);
                moved.into_iter().for_each(|placements| self.carry([index], placements.into()));
            }
        }
        self.halts.remove(&index);
        self.rearrange()
    }

    /// As the first frame begins, frees the cloths that start crossed.
    pub(super) fn untangle_unstarted(&mut self) {
        let unstarted = std::mem::take(&mut self.unstarted);
        for (&index, &teleported) in &unstarted {
            let in_scene = self.model.untangling_of(&self.model.cloths()[index]);
            // Cloths that were moved together still lie through each other as they do in the scene.
            let has_company = || unstarted.iter().any(|(&other, &its)| other != index && its == teleported);
            let moves: Vec<_> = if teleported == DAffine3::IDENTITY || (!in_scene.is_empty() && has_company()) {
                in_scene
            } else {
                self.untangling(index, teleported)
            };
            if !moves.is_empty() {
                self.edits.positions.insert(index, Field::Untangled(moves));
                if teleported != DAffine3::IDENTITY {
                    self.edits.teleports.entry(index).or_default().positions = teleported;
                }
            }
        }
    }

    /// The moves (m) that free a cloth of the meshes as they are now, before it is `teleported` from where the scene puts it.
    fn untangling(&self, index: usize, teleported: DAffine3) -> Vec<(usize, DVec3)> {
        let (cloth, back) = (&self.model.cloths()[index], teleported.inverse());
        let positions = cloth.vertices().map(|vertex| teleported.transform_point3(cloth.initial_position(vertex)));
        let (meshes, mut states) = (self.meshes_near(bounds_f64(positions)), self.colliders());
        for state in &mut states {
            state.position = back.transform_point3(state.position);
            state.orientation = DQuat::from_mat3(&back.matrix3) * state.orientation;
        }
        self.model.untangle(index, &meshes, &states, &self.poses())
    }

    /// Of the wearer of a cloth, or else of what holds its first attached pin.
    fn carrier_placement(&self, cloth: usize) -> Option<(DVec3, DQuat)> {
        let carrier = self.model.carriers_of(cloth).next()?;
        let (state, poses) = (self.colliders()[carrier.collider], self.kinematics.poses[carrier.collider].as_ref());
        let joint = carrier.joint.zip(poses).map_or(DAffine3::IDENTITY, |(joint, [pose, _])| pose.joints[joint]);
        let whole = DAffine3::from_rotation_translation(state.orientation, state.position) * joint;
        let (_, rotation, translation) = whole.to_scale_rotation_translation();
        Some((translation, rotation.normalize())).filter(|(_, rotation)| rotation.is_finite())
    }

    /// The first cloths of `scene` are those that are `kept`. The islands are left to be arranged.
    fn replace_cloths(&mut self, scene: &Scene, kept: &[usize]) -> Result<()> {
        self.check_between_frames("cloth")?;
        let model = self.machine.admit(Model::new(scene)?)?;
        let model = model.repinned(self.time()).unwrap_or(model);
        let selection = Selection { from: &self.model, cloths: kept, to: &model };
        self.edits = Edits { bodies: self.edits.bodies.take(), ..self.edits.select(selection) };
        (self.loads, self.halts) = (self.loads.select(selection), selection.by_cloth(&mut self.halts));
        self.unstarted = selection.by_cloth(&mut self.unstarted);
        self.jumps = kept.iter().map(|&cloth| self.jumps[cloth]).collect();
        self.handles = kept.iter().map(|&cloth| self.handles[cloth]).collect();

        // One cloth can take self-collision past its limit for all, or make a track jump.
        let mut pairs = kept.iter().zip(model.cloths());
        let affects_all = pairs.any(|(&old, new)| self.model.cloths()[old].self_collision != new.self_collision)
            || self.model.collider_set().tracks != model.collider_set().tracks;
        for island in &mut self.islands {
            island.members.cloths.iter_mut().for_each(|cloth| *cloth = kept.binary_search(cloth).unwrap_or(REMOVED));
            island.is_stale |= affects_all || island.members.cloths.contains(&REMOVED);
        }
        (self.model, self.fault) = (model.grasping(&self.loads.grasps), None);
        Ok(())
    }

    /// Halts each cloth that has blown up, and reports the first once. The last cloth to fail is reported for good.
    pub(super) fn check_faults(&mut self) -> Result<()> {
        let mut faults = Vec::new();
        for island in &mut self.islands {
            if let Engine::Gpu(engine) = &mut island.engine
                && let Some(fault) = engine.status().fault
            {
                self.effort += engine.status().effort;
                engine.forget_status();
                island.fault = Some(fault);
            }
            let Some(Fault { frame, vertex }) = island.fault.take() else { continue };
            let place = island.model.cloth_index(vertex);
            let (index, local) = (island.members.cloths[place], island.model.cloths()[place].local(vertex) as u32);
            faults.extend(self.model.cloths().get(index).map(|cloth| (frame, cloth.vertices().start + local, index)));
        }
        for &(frame, _, index) in &faults {
            self.halts.insert(index, Halt::Failed(frame));
            self.edits.set_state(index, Field::Initial);
            self.edits.teleports.remove(&index);
        }
        let first = faults.into_iter().min().map(|(frame, vertex, _)| Fault { frame, vertex });
        if first.is_some()
            && self.halts.values().filter(|halt| matches!(halt, Halt::Failed(_))).count() == self.handles.len()
        {
            self.fault = self.fault.or(first);
        }
        self.fault.or(first).map_or(Ok(()), |Fault { frame, vertex }| Err(Error::NonFinite { frame, vertex }))
    }
}

/// Among the members of an island.
const REMOVED: usize = usize::MAX;
