//! Changes of the scene in a running simulation. They take effect between frames.

use super::controls::check_index;
use super::island::Engine;
use super::kinematics::{Target, goes_on, has_same_joints};
use super::{Dressing, Kinematics, Loads, Simulation, Timeline};
use crate::model::Model;
use crate::pipeline::{BodyEdit, Edits, Field};
use crate::scene::{Collider, Pin, Scene};
use crate::{ColliderState, Error, Result};

/// A model that takes over when the frame in progress ends.
pub(super) struct Pending {
    model: Model,
    /// For each of its colliders, the place in the present model.
    sources: Vec<Option<usize>>,
    /// Whether only pins and colliders have come or gone, so that the islands without those can go on as they are.
    is_local: bool,
}

impl Simulation {
    /// Returns the scene that the next frame will use, including all edits so far.
    ///
    /// The collider and pin indices that other methods take refer to this scene.
    pub fn scene(&self) -> &Scene {
        self.newest_model().scene()
    }

    /// Switches to another scene from the next frame on, keeping the current state.
    ///
    /// Anything may differ except the number of cloths, how their particles are connected, and their render meshes. New
    /// pins hold their vertices where they are now, unless they have a `skin`, a `max_distance` or a `weight`.
    /// Colliders are matched by name, or by index if they have no name. A collider whose placement or velocity was
    /// changed restarts from the new values.
    pub fn reconfigure(&mut self, scene: &Scene) -> Result<()> {
        self.replace_scene(scene, scene.collider_places_in(self.scene()), false)
    }

    /// Adds a collider from the next frame on, and returns its index.
    ///
    /// The collider starts where it is placed. Its keyframes and animations follow the simulation's time.
    pub fn add_collider(&mut self, collider: Collider) -> Result<usize> {
        let (mut scene, index) = (self.scene().clone(), self.scene().colliders.len());
        scene.colliders.push(collider);
        self.replace_scene(scene.edited(), (0..index).map(Some).chain([None]).collect(), true)?;
        Ok(index)
    }

    /// Removes a collider and the pins attached to it from the next frame on, and returns the collider.
    ///
    /// The indices of later colliders shift down.
    pub fn remove_collider(&mut self, index: usize) -> Result<Collider> {
        self.check_collider(index)?;
        let mut scene = self.scene().clone();
        let removed = scene.colliders.remove(index);
        scene.cloths.iter_mut().for_each(|cloth| cloth.detach(&removed));
        let sources = (0..=scene.colliders.len()).filter(|&other| other != index).map(Some).collect();
        self.replace_scene(scene.edited(), sources, true)?;
        Ok(removed)
    }

    /// Adds a pin to a cloth from the next frame on, and returns its index among that cloth's pins.
    ///
    /// See [`reconfigure`](Self::reconfigure) for where a new pin holds its vertices.
    pub fn add_pin(&mut self, cloth: usize, pin: Pin) -> Result<usize> {
        self.edit_pins(cloth, |pins| {
            pins.push(pin);
            Ok(pins.len() - 1)
        })
    }

    /// Removes a pin from a cloth from the next frame on, and returns the pin.
    ///
    /// The released vertices keep their velocity, and the indices of later pins shift down.
    pub fn remove_pin(&mut self, cloth: usize, index: usize) -> Result<Pin> {
        self.edit_pins(cloth, |pins| check_index("pin", index, "the cloth", pins.len()).map(|()| pins.remove(index)))
    }

    /// Resets to time 0 of the current scene, and clears all grabs, grasps, forces, pauses and failures.
    ///
    /// Garments are dressed again, which takes seconds, only if the scene has changed since they were dressed.
    pub fn reset(&mut self) {
        // Garments that can no longer be dressed keep the fit that they have.
        let dressed = Dressing::complete(self.newest_model(), &self.options).ok().flatten();
        if let Some(model) = dressed.and_then(|model| self.machine.admit(model).ok()) {
            self.pending = Some(Pending { model, sources: Vec::new(), is_local: false });
        }
        // Only a device can fail here, and the next step says so.
        _ = self.start_over();
    }

    pub(super) fn start_over(&mut self) -> Result<()> {
        let mut loaded = self.loads.all_vertices(&self.model);
        loaded.extend(self.edits.loads.keys());
        let model = self.pending.take().map_or_else(|| self.model.clone(), |pending| pending.model);
        self.model = model.repinned(0.0).unwrap_or(model).grasping(&Default::default());
        self.forces = Some(vec![glam::DVec3::ZERO; self.model.colliders().len()]);
        (self.timeline, self.loads, self.fault) = (Timeline::new(&self.model), Loads::default(), None);
        self.kinematics = Kinematics::new(&self.model, 0.0);
        self.targets = vec![Target::default(); self.kinematics.states.len()];
        self.halts.clear();
        self.unstarted = (0..self.model.cloths().len()).map(|cloth| (cloth, glam::DAffine3::IDENTITY)).collect();
        let bodies =
            self.model.collider_set().bodies.iter().map(|body| BodyEdit::new(self.kinematics.states[body.collider]));
        self.edits = Edits { bodies: Some(bodies.collect()), ..Edits::default() };
        (0..self.model.cloths().len()).for_each(|cloth| self.edits.set_state(cloth, Field::Initial));
        loaded.extend(self.loads.all_vertices(&self.model));
        self.loads.publish(&self.model, loaded, &mut self.edits);
        for island in &mut self.islands {
            (island.is_stale, island.fault) = (true, None);
            if let Engine::Gpu(engine) = &mut island.engine {
                engine.forget_status();
            }
        }
        (self.effort, self.particle_steps) = (crate::Effort::default(), 0);
        self.rearrange()
    }

    pub(super) fn newest_model(&self) -> &Model {
        self.pending.as_ref().map_or(&self.model, |pending| &pending.model)
    }

    pub(super) fn check_collider(&self, index: usize) -> Result<()> {
        check_index("collider", index, "the scene", self.scene().colliders.len())
    }

    fn edit_pins<T>(&mut self, cloth: usize, edit: impl FnOnce(&mut Vec<Pin>) -> Result<T>) -> Result<T> {
        let mut scene = self.scene().clone();
        check_index("cloth", cloth, "the scene", scene.cloths.len())?;
        let result = edit(&mut scene.cloths[cloth].pins)?;
        self.replace_scene(scene.edited(), (0..self.targets.len()).map(Some).collect(), true)?;
        Ok(result)
    }

    /// `sources` has each collider's place in the newest model.
    fn replace_scene(&mut self, scene: &Scene, mut sources: Vec<Option<usize>>, mut is_local: bool) -> Result<()> {
        let mut scene = scene.clone();
        for (cloth, present) in
            scene.cloths.iter_mut().zip(&self.scene().cloths).filter(|(cloth, _)| cloth.fitting.fit.is_none())
        {
            cloth.fitting = present.fitting.clone();
        }
        let model = self.machine.admit(Model::new(&scene)?)?;
        if !model.same_layout(&self.model) {
            return Err(Error::invalid("scene", "its cloths have other particles; make a new simulation"));
        }
        if !self.is_between_frames() {
            self.compile_ahead(&model)?;
        }
        let target = |(index, &source): (usize, &Option<usize>)| {
            let (models, source) = ([self.newest_model(), &model], source?);
            let Target { goal, pose } = self.targets[source].clone();
            let is_led = scene.colliders[index].keys.is_empty() && scene.colliders[index].mass.is_none();
            Some(Target {
                goal: goal.filter(|_| is_led),
                pose: pose.filter(|_| has_same_joints(models, [source, index])),
            })
        };
        self.targets = sources.iter().enumerate().map(target).map(Option::unwrap_or_default).collect();
        if let Some(earlier) = &self.pending {
            sources.iter_mut().for_each(|source| *source = source.and_then(|source| earlier.sources[source]));
            is_local &= earlier.is_local;
        }
        self.pending = Some(Pending { model, sources, is_local });
        if self.is_between_frames() { self.adopt_pending() } else { Ok(()) }
    }

    /// Between frames, after the grasps have changed.
    pub(super) fn adopt_grasps(&mut self) -> Result<()> {
        self.pending = Some(self.with_other_pins(self.model.clone()));
        self.adopt_pending()
    }

    fn with_other_pins(&self, model: Model) -> Pending {
        Pending { model, sources: (0..self.targets.len()).map(Some).collect(), is_local: true }
    }

    /// Between frames. It also takes up and lets go of the pins whose time has come.
    pub(super) fn adopt_pending(&mut self) -> Result<()> {
        let time = self.time();
        let pending = self.pending.take().or_else(|| Some(self.with_other_pins(self.model.repinned(time)?)));
        let Some(Pending { model, sources, is_local }) = pending else { return Ok(()) };
        let model = model.repinned(time).unwrap_or(model);
        self.loads.grasps.retain(|_, holder| {
            sources.iter().position(|&source| source == Some(*holder)).inspect(|&index| *holder = index).is_some()
        });
        let model = model.grasping(&self.loads.grasps);
        if let Some(forces) = &mut self.forces {
            *forces = sources.iter().map(|source| source.map(|source| forces[source]).unwrap_or_default()).collect();
        }
        // A body that loses its mass stays where it was last seen.
        let colliders = self.colliders();
        for index in self.model.collider_set().bodies.iter().map(|body| body.collider) {
            let ColliderState { position, orientation, .. } = colliders[index];
            self.kinematics.states[index] =
                ColliderState { position, orientation, ..ColliderState::initial(&self.model.scene().colliders[index]) };
        }
        let (models, earlier) = ([&self.model, &model], self.edits.bodies.take());
        self.timeline.change_model(&self.model, &model);
        self.kinematics.replace_scene(models, &sources, time);
        let body = |index: usize| {
            let state = self.kinematics.states[index];
            let source = sources[index].filter(|&source| goes_on(models, [source, index]));
            match source.and_then(|source| self.model.collider_set().body_of(source)) {
                Some(slot) => earlier.as_ref().map_or(BodyEdit::keeping(slot), |earlier| earlier[slot]),
                None => BodyEdit::new(state),
            }
        };
        self.edits.bodies = Some(model.collider_set().bodies.iter().map(|own| body(own.collider)).collect());
        self.loads.publish(&model, models.map(|model| self.loads.all_vertices(model)).concat(), &mut self.edits);
        for island in &mut self.islands {
            let keeps_colliders = island.members.colliders.iter().all(|&own| sources.get(own) == Some(&Some(own)));
            island.is_stale |= !(is_local && keeps_colliders && self.model.has_same_island(&model, &island.members));
        }
        self.model = model;
        self.rearrange()
    }
}
