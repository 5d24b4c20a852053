//! What happens before time 0: seams are closed, and garments are put on their wearers and left to settle.
//!
//! The garments of a wearer are pushed out of its bind pose and sewn one after the other. All are then carried to its first pose.
//! This always runs on the `cpu` backend, since the host steers every frame of it. So every backend starts from the same garment.

mod layering;
mod posing;
mod stage;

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
use posing::Posing;
use stage::{Gap, Held, Stage, Work, Worn};

/// Sews the garments of a scene and puts them on their wearers, a frame at a time.
///
/// [`Simulation::new`] does all this by itself. Use it to show the work, or to dress a scene once for many simulations.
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
    /// See [`Fitting::key`]. There is none unless it dresses for time 0.
    key: Option<u64>,
    /// Where the garments are to end up: each collider as it is then.
    colliders: Vec<Held>,
    tasks: VecDeque<Task>,
    /// With the cloths that it holds.
    stage: Option<(Stage, Vec<usize>)>,
    /// By cloth, of those that have been begun.
    garments: BTreeMap<usize, Garment>,
}

crate::opaque::opaque_debug!(Dressing);

/// Each has the cloths of one wearer so far, or one cloth that has none.
enum Task {
    /// Pushes the last out, and closes its seams.
    Fit(Vec<usize>),
    /// On the bind pose, so that the next can be sewn over them.
    Rest(Vec<usize>),
    Settle(Vec<usize>),
}

/// Positions are in m, in world coordinates.
struct Garment {
    positions: Vec<DVec3>,
    /// See [`Fit`].
    bound: Vec<DVec3>,
    /// Whether anything holds it up.
    is_held: bool,
}

impl Garment {
    fn fit(&self) -> Arc<Fit> {
        Arc::new(Fit { bound: self.bound.clone(), start: self.positions.clone() })
    }
}

impl Dressing {
    /// Checks `scene`. Only the threads of the `options` count. A scene that is dressed already needs no step.
    pub fn new(scene: &Scene, options: impl Into<Options>) -> Result<Self> {
        Self::at_start(Model::new(scene)?, &options.into())
    }

    pub(super) fn at_start(model: Model, options: &Options) -> Result<Self> {
        let garments =
            || model.scene().cloths.iter().zip(model.cloths()).enumerate().filter(|(_, (given, _))| given.is_garment());
        let key = garments().next().map(|_| identity_hash(&model)).transpose()?;
        let is_dressed = garments().all(|(_, (given, cloth))| {
            cloth.fit.is_some() && (given.fitting.key.is_none() || given.fitting.key == key)
        });
        let cloths: Vec<_> = garments().filter(|_| !is_dressed).map(|(index, _)| index).collect();
        let poses = (0..model.colliders().len())
            .map(|index| model.collider_set().pose(model.scene(), index, 0.0).filter(|_| !is_dressed));
        Ok(Self {
            key,
            ..Self::of_cloths(model.clone(), &cloths, (model.initial_colliders(), poses.collect()), options)
        })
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
                tasks.push_back(Task::Fit(outfit[..count].to_vec()));
                let is_sewn_under = count < outfit.len() && model.scene().cloths[outfit[count - 1]].has_seams();
                tasks.extend(is_sewn_under.then(|| Task::Rest(outfit[..count].to_vec())));
            }
            tasks.push_back(Task::Settle(outfit));
        }
        let colliders = model.scene().colliders.iter().cloned().zip(states).zip(poses);
        let colliders = colliders.map(|((collider, state), pose)| Held { collider, state, pose }).collect();
        let options = Options { backend: Backend::Cpu, ..options.clone() };
        Self { model, options, key: None, colliders, tasks, stage: None, garments: BTreeMap::new() }
    }

    /// Whether nothing is left to do.
    pub fn is_done(&self) -> bool {
        self.stage.is_none() && self.tasks.is_empty()
    }

    /// Takes a frame, and returns what there is to see of it, or `None` when all is done. That holds only the cloths and the
    /// colliders that are being worked on, and its time starts over with each piece of the work.
    pub fn step(&mut self) -> Result<Option<&mut Simulation>> {
        if let Some((stage, _)) = &mut self.stage
            && stage.step()?
        {
            self.end_stage()?;
        }
        while self.stage.is_none()
            && let Some(task) = self.tasks.pop_front()
        {
            self.stage = match task {
                Task::Fit(cloths) => self.fit(&cloths)?.map(|stage| (stage, cloths)),
                Task::Rest(cloths) => Some((self.rest(&cloths)?, cloths)),
                Task::Settle(cloths) => Some((self.settle(&cloths)?, cloths)),
            };
        }
        Ok(self.shown())
    }

    /// What the last [`step`](Self::step) has returned.
    pub fn shown(&mut self) -> Option<&mut Simulation> {
        self.stage.as_mut().map(|(stage, _)| &mut stage.simulation)
    }

    /// Whether that closes seams, and does not let garments settle.
    pub fn is_sewing(&self) -> bool {
        self.stage.as_ref().is_some_and(|(stage, _)| matches!(stage.work, Work::Sew))
    }

    /// Takes the steps that are left, and returns the scene with its garments dressed. Saving that does not keep them so.
    pub fn finish(mut self) -> Result<Scene> {
        while self.step()?.is_some() {}
        // Settling can leave an edge or two through, which frame 0 should not show.
        if self.key.is_some() && !self.garments.is_empty() {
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
        self.garments.iter().for_each(|(&index, garment)| scene.cloths[index].fitting.fit = Some(garment.fit()));
        // No scene has the hash zero, so garments that were dressed for a later moment are dressed again for time 0.
        scene
            .cloths
            .iter_mut()
            .for_each(|cloth| (cloth.fitting.key, cloth.fitting.is_open) = (self.key.or(Some(0)), false));
        scene
    }

    fn wearer(&self, cloths: &[usize]) -> Option<usize> {
        self.model.cloths()[cloths[0]].wearer
    }

    /// The wearer of some `cloths` alone, in its bind pose and where the scene places it. Without one, all colliders.
    fn fitting_room(&self, cloths: &[usize]) -> Vec<Held> {
        let Some(wearer) = self.wearer(cloths) else { return self.colliders.clone() };
        let collider = self.colliders[wearer].collider.clone();
        vec![Held {
            state: ColliderState::initial(&collider),
            pose: self.model.skin(wearer).map(|skin| skin.bind_pose()),
            collider,
        }]
    }

    /// As they are now, for a stage.
    fn on_stage(&self, cloths: &[usize]) -> Vec<Worn<'_>> {
        let of_garment = |index: &usize| {
            let (garment, mut cloth) = (&self.garments[index], self.model.scene().cloths[*index].clone());
            let positions = &garment.positions;
            cloth.fitting = Fitting { fit: Some(garment.fit()), ..Fitting::default() };
            Worn { cloth, positions, spacing: self.model.cloths()[*index].spacing() }
        };
        cloths.iter().map(of_garment).collect()
    }

    fn fit(&mut self, cloths: &[usize]) -> Result<Option<Stage>> {
        let (&index, under) = cloths.split_last().expect("a task has a cloth");
        let (given, cloth, room) =
            (&self.model.scene().cloths[index], &self.model.cloths()[index], self.fitting_room(cloths));
        let mut positions: Vec<_> = cloth.vertices().map(|vertex| cloth.given_position(vertex)).collect();
        if let Some(solid) = cloth.wearer.and_then(|wearer| self.model.solids()[wearer].as_ref()) {
            let (skin, faces) = room[0].surface(solid);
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
                bound: positions.clone(),
                positions,
                is_held: cloth.wearer.is_some() || !cloth.pins().is_empty(),
            },
        );
        if !given.has_seams() {
            return Ok(None);
        }
        let mut all = self.on_stage(cloths);
        all[under.len()].cloth.fitting.is_open = true;
        Stage::new(self.model.scene(), Work::Sew, all, room, &self.options).map(Some)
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

    fn rest(&self, cloths: &[usize]) -> Result<Stage> {
        let mut all = self.on_stage(cloths);
        all.iter_mut().for_each(|Worn { cloth, .. }| cloth.pins.retain(|pin| pin.attach == cloth.worn_by));
        Stage::new(
            self.model.scene(),
            Work::Settle { has_gravity: true, posing: None },
            all,
            self.fitting_room(cloths),
            &self.options,
        )
    }

    fn settle(&mut self, cloths: &[usize]) -> Result<Stage> {
        let posing = self.wearer(cloths).and_then(|wearer| {
            let Held { collider, state, pose } = &self.colliders[wearer];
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
        Stage::new(self.model.scene(), work, self.on_stage(cloths), self.colliders.clone(), &self.options)
    }

    fn end_stage(&mut self) -> Result<()> {
        let Some((stage, cloths)) = &mut self.stage else { return Ok(()) };
        let last = cloths[cloths.len() - 1];
        if let Some(gap) = stage.open_seam()? {
            return Err(self.model.scene().invalid(&format!("cloth.{last}"), describe(&self.model, last, gap)));
        }
        let fallen = stage.fallen_cloth()?.map(|index| cloths[index]);
        if let Some(index) = fallen.filter(|&index| self.model.cloths()[index].wearer.is_some()) {
            let problem = "the cloth has slid off its wearer; check that it lies around the body, and that it is neither \
                           too small to go round nor too wide to stay on, or give it a pin";
            return Err(self.model.scene().invalid(&format!("cloth.{index}.worn_by"), problem));
        }
        for (index, positions) in cloths.iter().zip(stage.positions()?) {
            self.garments.entry(*index).and_modify(|garment| garment.positions = positions);
        }
        let open = stage
            .simulation
            .model
            .cloths()
            .last()
            .and_then(|cloth| cloth.mesh.as_ref())
            .filter(|mesh| !mesh.sewn_to.is_empty());
        if let Some((open, garment)) = open.zip(self.garments.get_mut(&last)) {
            garment.positions = mean_of_welds(&garment.positions, &open.sewn_to, |vertex| open.areas[vertex] > 0.0);
            (garment.bound, garment.is_held) = (garment.positions.clone(), garment.is_held || stage.has_touched);
        }
        self.stage = None;
        Ok(())
    }
}

fn placement(state: ColliderState) -> DAffine3 {
    DAffine3::from_rotation_translation(state.orientation, state.position)
}

fn describe(model: &Model, cloth: usize, Gap { vertices, width, .. }: Gap) -> String {
    let names = model.cloths()[cloth].source.as_ref().map_or(&[][..], |source| &source.edge_names);
    let [first, second] = vertices
        .map(|vertex| names.iter().find(|own| own.0 == vertex).map_or(format!("vertex {vertex}"), |own| own.1.clone()));
    format!(
        "the seam between {first} and {second} stays {:.0} mm open; the garment may be too small, or a limb lies between its panels",
        1e3 * width
    )
}
