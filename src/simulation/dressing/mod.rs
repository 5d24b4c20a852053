//! What happens before time 0: seams are closed, and garments are put on their wearers and left to settle.
//!
//! The garments of a wearer are pushed out of its bind pose and sewn one after the other. All are then carried to its first pose.
//! This always runs on the `cpu` backend, since the host steers every frame of it. So every backend starts from the same garment.

mod layering;
mod phase;
mod posing;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::{Backend, Options, Simulation};
use crate::checkpoint::identity_hash;
use crate::geometry::bvh::bounds_f64;
use crate::model::{Model, Pose, mean_of_welds};
use crate::scene::{Fit, Fitting, Scene};
use crate::{ColliderState, Result};
use layering::Wearer;
use phase::{Gap, Phase, SEWING_DRAGS, StillCollider, Work, Worn};
use posing::Posing;

/// Sews the garments of a scene and puts them on their wearers, one frame at a time.
///
/// [`Simulation::new`] does this automatically. Use a `Dressing` to show the progress, or to dress a scene once for
/// many simulations.
///
/// ```
/// let mut dressing = muslin::Dressing::new(&muslin::Scene::open("pillow")?, muslin::Options::default())?;
/// while let Some(shown) = dressing.step()? {
///     assert!(shown.time() < 10.0);
/// }
/// let simulation = muslin::Simulation::new(&dressing.finish()?)?;
/// assert_eq!(simulation.frame(), 0);
/// # Ok::<(), muslin::Error>(())
/// ```
pub struct Dressing {
    model: Model,
    options: Options,
    /// See [`Fit::scene_hash`].
    scene_hash: Option<u64>,
    /// Where the garments are to end up: each collider as it is then.
    colliders: Vec<StillCollider>,
    tasks: VecDeque<Task>,
    /// With the cloths that it holds.
    phase: Option<(Phase, Vec<usize>)>,
    /// Of the failed attempts to sew a cloth, the one with the narrowest gap.
    best: Option<(Phase, Gap)>,
    /// By cloth, of those that have been begun.
    garments: BTreeMap<usize, Garment>,
}

crate::opaque::opaque_debug!(Dressing);

/// Each has the cloths of one wearer so far, or one cloth that has none.
enum Task {
    /// Pushes the last out, and closes its seams, after so many attempts.
    Fit(Vec<usize>, usize),
    /// On the bind pose, so that the next can be sewn over them.
    Rest(Vec<usize>),
    Settle(Vec<usize>),
}

struct Garment {
    /// In m, in world coordinates.
    positions: Vec<DVec3>,
    /// See [`Fit`].
    bound: Vec<DVec3>,
    /// Whether anything holds it up.
    is_held: bool,
}

impl Garment {
    fn fit(&self, scene_hash: Option<u64>) -> Arc<Fit> {
        Arc::new(Fit { bound: self.bound.clone(), start: self.positions.clone(), scene_hash })
    }
}

impl Dressing {
    /// Validates `scene`, and prepares to dress its garments.
    ///
    /// Only the thread settings in `options` are used. A scene that is already dressed needs no steps.
    pub fn new(scene: &Scene, options: impl Into<Options>) -> Result<Self> {
        Self::at_start(Model::new(scene)?, &options.into())
    }

    fn at_start(model: Model, options: &Options) -> Result<Self> {
        let garments =
            || model.scene().cloths.iter().zip(model.cloths()).enumerate().filter(|(_, (given, _))| given.is_garment());
        let scene_hash = garments().next().map(|_| identity_hash(&model)).transpose()?;
        let is_dressed =
            garments().all(|(_, (_, cloth))| cloth.fit.as_ref().is_some_and(|fit| fit.scene_hash == scene_hash));
        let cloths: Vec<_> = garments().filter(|_| !is_dressed).map(|(index, _)| index).collect();
        let poses = (0..model.colliders().len())
            .map(|index| (!is_dressed).then(|| model.collider_set().pose(model.scene(), index, 0.0)).flatten());
        Ok(Self {
            scene_hash,
            ..Self::of_cloths(model.clone(), &cloths, (model.initial_colliders(), poses.collect()), options)
        })
    }

    /// The `model` with its garments dressed for time 0, unless it is so already.
    pub(super) fn complete(model: &Model, options: &Options) -> Result<Option<Model>> {
        let dressing = Self::at_start(model.clone(), options)?;
        let has_stale_fit = model.scene().cloths.iter().any(|cloth| cloth.fitting.fit.is_some() && !cloth.is_garment());
        (has_stale_fit || !dressing.is_done()).then(|| Model::new(&dressing.finish()?)).transpose()
    }

    /// For colliders in those `states` and `poses`.
    pub(super) fn of_cloths(
        model: Model,
        cloths: &[usize],
        (states, poses): (Vec<ColliderState>, Vec<Option<Arc<Pose>>>),
        options: &Options,
    ) -> Self {
        let mut outfits = BTreeMap::<_, Vec<_>>::new();
        cloths
            .iter()
            .for_each(|&cloth| outfits.entry(model.cloths()[cloth].wearer.ok_or(cloth)).or_default().push(cloth));
        let mut tasks = VecDeque::new();
        for outfit in outfits.into_values() {
            for count in 1..=outfit.len() {
                tasks.push_back(Task::Fit(outfit[..count].to_vec(), 0));
                let is_sewn_under = count < outfit.len() && model.scene().cloths[outfit[count - 1]].has_seams();
                tasks.extend(is_sewn_under.then(|| Task::Rest(outfit[..count].to_vec())));
            }
            tasks.push_back(Task::Settle(outfit));
        }
        let colliders = model.scene().colliders.iter().cloned().zip(states).zip(poses);
        let colliders = colliders.map(|((collider, state), pose)| StillCollider { collider, state, pose }).collect();
        let options = Options { backend: Backend::Cpu, ..options.clone() };
        Self { model, options, scene_hash: None, colliders, tasks, phase: None, best: None, garments: BTreeMap::new() }
    }

    /// Returns whether dressing is complete.
    pub fn is_done(&self) -> bool {
        self.phase.is_none() && self.tasks.is_empty()
    }

    /// Advances dressing by one frame, and returns a simulation to draw, or `None` when dressing is complete.
    ///
    /// That simulation holds only the cloths and colliders being worked on, and its time restarts with each phase.
    pub fn step(&mut self) -> Result<Option<&mut Simulation>> {
        if let Some((phase, _)) = &mut self.phase
            && (phase.step()? || phase.has_blown_up()?)
        {
            self.end_phase()?;
        }
        while self.phase.is_none()
            && let Some(task) = self.tasks.pop_front()
        {
            self.phase = match task {
                Task::Fit(cloths, attempt) => self.fit(&cloths, attempt)?.map(|phase| (phase, cloths)),
                Task::Rest(cloths) => Some((self.rest(&cloths)?, cloths)),
                Task::Settle(cloths) => Some((self.settle(&cloths)?, cloths)),
            };
        }
        Ok(self.shown())
    }

    /// Returns the simulation that the last [`step`](Self::step) returned.
    pub fn shown(&mut self) -> Option<&mut Simulation> {
        self.phase.as_mut().map(|(phase, _)| &mut phase.simulation)
    }

    /// Returns whether the current phase is closing seams, rather than letting garments settle.
    pub fn is_sewing(&self) -> bool {
        self.phase.as_ref().is_some_and(|(phase, _)| matches!(phase.work, Work::Sew { .. }))
    }

    /// Runs the remaining steps, and returns the scene with its garments dressed.
    ///
    /// Saving the scene does not preserve the dressed state.
    pub fn finish(mut self) -> Result<Scene> {
        while self.step()?.is_some() {}
        // Settling can leave an edge or two through, which frame 0 should not show.
        if self.scene_hash.is_some() && !self.garments.is_empty() {
            let dressed = Model::new(&self.scene())?;
            for &(vertex, moved) in dressed.untangling() {
                let index = dressed.cloth_index(vertex);
                self.garments
                    .entry(index)
                    .and_modify(|garment| garment.positions[dressed.cloths()[index].local(vertex)] += moved);
            }
        }
        Ok(self.scene())
    }

    fn scene(&self) -> Scene {
        let mut scene = self.model.scene().clone();
        for (index, cloth) in scene.cloths.iter_mut().enumerate() {
            let kept = cloth.fitting.fit.take().filter(|_| cloth.is_garment());
            cloth.fitting.fit = self.garments.get(&index).map(|garment| garment.fit(self.scene_hash)).or(kept);
        }
        scene
    }

    /// The `positions` of a cloth around the bind pose, as [`Fit::bound`] has them.
    fn bound(&self, cloth: usize, positions: &[DVec3]) -> Vec<DVec3> {
        let wearer = self.wearer(&[cloth]).map(|wearer| ColliderState::initial(&self.colliders[wearer].collider));
        let back = wearer.map(placement).unwrap_or_default().inverse();
        positions.iter().map(|&position| back.transform_point3(position)).collect()
    }

    fn wearer(&self, cloths: &[usize]) -> Option<usize> {
        self.model.cloths()[cloths[0]].wearer
    }

    /// The wearer of some `cloths` alone, in its bind pose and where the scene places it. Without one, all colliders.
    fn in_bind_pose(&self, cloths: &[usize]) -> Vec<StillCollider> {
        let Some(wearer) = self.wearer(cloths) else { return self.colliders.clone() };
        let collider = self.colliders[wearer].collider.clone();
        vec![StillCollider {
            state: ColliderState::initial(&collider),
            pose: self.model.skin(wearer).map(|skin| skin.bind_pose()),
            collider,
        }]
    }

    /// As they are now, for a phase.
    fn worn(&self, cloths: &[usize]) -> Vec<Worn<'_>> {
        let of_garment = |index: &usize| {
            let (garment, mut cloth) = (&self.garments[index], self.model.scene().cloths[*index].clone());
            let positions = &garment.positions;
            cloth.fitting = Fitting { fit: Some(garment.fit(None)), ..Fitting::default() };
            Worn { cloth, positions, spacing: self.model.cloths()[*index].spacing() }
        };
        cloths.iter().map(of_garment).collect()
    }

    fn fit(&mut self, cloths: &[usize], attempt: usize) -> Result<Option<Phase>> {
        let (&index, under) = cloths.split_last().expect("a task has a cloth");
        let (given, cloth, colliders) =
            (&self.model.scene().cloths[index], &self.model.cloths()[index], self.in_bind_pose(cloths));
        let mut positions: Vec<_> = cloth.vertices().map(|vertex| cloth.given_position(vertex)).collect();
        if let Some((skin, faces)) =
            cloth.wearer.and_then(|wearer| colliders[0].surface(self.model.solids()[wearer].as_deref()))
        {
            self.check_around(index, &positions, &skin)?;
            let (mut wearer, mut clearance) = (Wearer::new(&skin, faces), cloth.kept_thickness());
            for inner in under {
                let own = &self.model.cloths()[*inner];
                wearer.add_layer(&self.garments[inner].positions, own.panel_faces());
                clearance = clearance.max(own.kept_thickness());
            }
            wearer.push_out(&mut positions, &cloth.panel_faces(), clearance);
            cloth.source.iter().for_each(|source| {
                positions = source.repaired.welded_to.iter().map(|&vertex| positions[vertex as usize]).collect()
            });
        }
        self.garments.insert(
            index,
            Garment {
                bound: self.bound(index, &positions),
                positions,
                is_held: cloth.wearer.is_some() || !cloth.pins().is_empty(),
            },
        );
        if !given.has_seams() {
            return Ok(None);
        }
        let mut all = self.worn(cloths);
        all[under.len()].cloth.fitting.is_open = true;
        Phase::new(self.model.scene(), Work::Sew { attempt }, all, colliders, &self.options).map(Some)
    }

    fn check_around(&self, index: usize, positions: &[DVec3], skin: &[DVec3]) -> Result<()> {
        let [[low, high], [least, most]] = [positions, skin].map(|points| bounds_f64(points.iter().copied()));
        if (low - most).max(least - high).max_element() < least.distance(most) / 2.0 {
            return Ok(());
        }
        let problem = format!(
            "the cloth lies from {low:.2} to {high:.2} m and its wearer's bind pose from {least:.2} to {most:.2} m; \
             give both the same `position`, `rotation`, `unit` and `up`"
        );
        Err(self.model.scene().invalid(&format!("cloth.{index}.worn_by"), problem))
    }

    fn rest(&self, cloths: &[usize]) -> Result<Phase> {
        let mut all = self.worn(cloths);
        all.iter_mut().for_each(|Worn { cloth, .. }| cloth.pins.retain(|pin| pin.attach == cloth.worn_by));
        Phase::new(
            self.model.scene(),
            Work::Settle { has_gravity: true, posing: None },
            all,
            self.in_bind_pose(cloths),
            &self.options,
        )
    }

    fn settle(&mut self, cloths: &[usize]) -> Result<Phase> {
        let posing = self.wearer(cloths).and_then(|wearer| {
            let StillCollider { collider, state, pose } = &self.colliders[wearer];
            let posing = self.model.skin(wearer).zip(pose.clone()).map(|(skin, pose)| Posing::new(skin, pose));
            let within = posing.as_ref().map_or(DAffine3::IDENTITY, |posing| posing.jump);
            let jump = placement(*state) * within * placement(ColliderState::initial(collider)).inverse();
            let garments = self.garments.iter_mut().filter(|(index, _)| cloths.contains(index));
            garments
                .flat_map(|(_, garment)| &mut garment.positions)
                .for_each(|position| *position = jump.transform_point3(*position));
            posing.map(|posing| (wearer, posing))
        });
        let work = Work::Settle { has_gravity: self.garments[&cloths[0]].is_held, posing };
        Phase::new(self.model.scene(), work, self.worn(cloths), self.colliders.clone(), &self.options)
    }

    fn end_phase(&mut self) -> Result<()> {
        let Some((mut phase, cloths)) = self.phase.take() else { return Ok(()) };
        let last = cloths[cloths.len() - 1];
        if phase.has_blown_up()? {
            let problem = "it has blown up before time 0; lower its `pressure` or `shrinkage`, or make it stiffer";
            return Err(self.model.scene().invalid(&format!("cloth.{last}"), problem));
        }
        if let (best, Some(gap), &Work::Sew { attempt }) = (self.best.take(), phase.open_seam()?, &phase.work) {
            let (best, gap) = best.filter(|(_, other)| other.width < gap.width).unwrap_or((phase, gap));
            if attempt + 1 < SEWING_DRAGS.len() {
                self.tasks.push_front(Task::Fit(cloths, attempt + 1));
                self.best = Some((best, gap));
                return Ok(());
            }
            if !gap.can_be_welded() {
                return Err(self.model.scene().invalid(&format!("cloth.{last}"), describe(&self.model, last, gap)));
            }
            phase = best;
        }
        let fallen = phase.fallen_cloth()?.map(|index| cloths[index]);
        if let Some(index) = fallen {
            // Cloth that has only brushed a collider starts where it was sewn, like any that nothing holds.
            if self.model.cloths()[index].wearer.is_none() {
                return Ok(());
            }
            let problem = "the cloth has slid off its wearer; check that it lies around the body, with the same `position`, and that it is neither \
                           too small to go round nor too wide to stay on, or give it a pin";
            return Err(self.model.scene().invalid(&format!("cloth.{index}.worn_by"), problem));
        }
        for (index, positions) in cloths.iter().zip(phase.positions()?) {
            self.garments.entry(*index).and_modify(|garment| garment.positions = positions);
        }
        let open = phase
            .simulation
            .model
            .cloths()
            .last()
            .and_then(|cloth| cloth.mesh.as_ref())
            .filter(|mesh| !mesh.sewn_to.is_empty());
        if let Some(open) = open {
            let Garment { positions, is_held, .. } = &self.garments[&last];
            let positions = mean_of_welds(positions, &open.sewn_to, |vertex| open.areas[vertex] > 0.0);
            let (bound, is_held) = (self.bound(last, &positions), *is_held || phase.has_touched);
            self.garments.insert(last, Garment { positions, bound, is_held });
        }
        Ok(())
    }
}

fn placement(state: ColliderState) -> DAffine3 {
    DAffine3::from_rotation_translation(state.orientation, state.position)
}

fn describe(model: &Model, cloth: usize, Gap { vertex, width, .. }: Gap) -> String {
    let names = model.cloths()[cloth].source.as_ref().map_or(&[][..], |source| &source.seam_names);
    let seam = names.iter().find(|own| own.0 == vertex).map_or(format!("at vertex {vertex}"), |own| own.1.to_string());
    format!(
        "the seam {seam} stays {:.0} mm open; the garment may be too small, a limb or cloth may lie between its edges, or it may be twisted",
        1e3 * width
    )
}
