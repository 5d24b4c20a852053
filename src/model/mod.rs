//! A scene once it is checked: particles, springs and the stable step. Nothing here changes.

mod body;
mod cloth;
mod colliders;
mod creases;
mod fingers;
mod grid;
mod island;
mod lists;
mod maps;
mod overlaps;
mod perturbation;
mod pins;
mod pressure;
mod render_surface;
mod rounds;
mod self_collision;
mod shell;
mod skin;
mod solid;
mod solidified;
mod stability;
mod stencil;
mod tethers;
mod timestep;
mod topology;
mod track;
mod triangles;
mod untangling;
mod wind;
mod winged_mesh;

use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec3, Vec2};

pub use cloth::ClothModel;
pub(crate) use cloth::welded_faces;
pub use colliders::ColliderModel;
pub(crate) use colliders::{ColliderSet, collider_name, core_and_radius};
pub(crate) use island::{Members, Selection};
pub(crate) use overlaps::deepest;
pub(crate) use pins::{Attachments, Carrier};
pub(crate) use render_surface::{BULGE_SHARE, Point, RenderSurface};
pub(crate) use rounds::{MAX_SWEEPS, Rounds};
pub(crate) use shell::Shell;
pub(crate) use skin::{Pose, Skin};
pub(crate) use solid::Solid;
pub(crate) use topology::{Kind, Side, Surface, THINNEST_SHARE, Topology, mean_of_welds, plain_slots};
pub(crate) use track::Track;
pub(crate) use triangles::{Element, Triangles, area};
pub(crate) use wind::Environment;
pub(crate) use winged_mesh::WingedMesh;

use crate::Result;
use crate::limits::MAX_PARTICLES;
use crate::physics::motion::ColliderState;
use crate::scene::{Groups, Scene};
use crate::warning::{Warning, WarningKind};

/// Contacts answer an unbalanced force a step late, which keeps a pile swaying. So solves beside them go further.
const CONTACT_RESIDUAL_SHARE: f64 = 0.1;

/// A validated scene, with the cloths, colliders and substeps derived from it.
///
/// Building a model allocates no particles, and cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Model(Arc<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    scene: Scene,
    cloths: Vec<ClothModel>,
    colliders: Vec<ColliderModel>,
    collider_set: ColliderSet,
    /// Every pin of the scene, and what those that hold at `time` (s) are attached to.
    anchors: Vec<pins::Anchor>,
    attachments: Attachments,
    time: f64,
    /// For each collider, if cloth meets it by more than a closed form.
    shells: Vec<Option<Arc<Shell>>>,
    gusts: wind::Gusts,
    schedule: timestep::Schedule,
    warnings: Vec<Warning>,
    /// It takes a search of all cloth, which a change of a running scene has no need of.
    start: OnceLock<Start>,
}

/// What is wrong with the scene as it stands at time 0.
#[derive(Clone, Debug)]
struct Start {
    /// Ascending: the vertices that are on the wrong side of a surface, each with the move (m) that frees it.
    untangling: Vec<(u32, DVec3)>,
    /// Those of the model too.
    warnings: Vec<Warning>,
}

impl Model {
    /// Validates `scene`, and derives its springs and its substep count.
    pub fn new(scene: &Scene) -> Result<Self> {
        Self::build(scene, !scene.solver.islands)
    }

    /// The same for an engine that holds all cloths, and counts all contacts from one origin.
    pub(crate) fn in_one_island(self) -> Result<Self> {
        let is_spread =
            self_collision::too_far_apart(self.cloths().iter().filter(|cloth| cloth.has_contacts)).is_some();
        if is_spread && self.scene().solver.islands { Self::build(self.scene(), true) } else { Ok(self) }
    }

    fn build(scene: &Scene, is_one_island: bool) -> Result<Self> {
        scene.validate()?;
        let mut warnings = Vec::new();
        let mut cloths: Vec<ClothModel> = Vec::new();
        for index in 0..scene.cloths.len() {
            let first_vertex = cloths.last().map_or(0, |cloth| cloth.vertices().end);
            cloths.push(ClothModel::new(scene, index, first_vertex, &mut warnings)?);
            if scene.cloths[index].lacks_carrier() {
                warnings.push(WarningKind::Unused.with(format!(
                    "nothing carries {}, so `ignored_motion` and `teleport_distance` do nothing; give it `worn_by`, or a pin with `attach`",
                    cloths[index].name()
                )));
            }
            if cloths[index].vertices().end > MAX_PARTICLES {
                let problem = format!("it brings the scene past {MAX_PARTICLES} particles; use fewer");
                return Err(scene.invalid(&format!("cloth.{index}"), problem));
            }
        }
        let scene = self_collision::decide(scene, is_one_island, &mut cloths, &mut warnings)?;
        let collider_set = ColliderSet::new(&scene, &mut warnings)?;
        let anchors = pins::Anchor::all(&scene, &cloths, &collider_set)?;
        if scene.solver.allow_unstable && cloths.iter().any(|cloth| cloth.self_collision) {
            let trial = Self::assemble(
                scene.clone(),
                cloths.clone(),
                collider_set.clone(),
                (anchors.clone(), 0.0),
                is_one_island,
                Vec::new(),
            )?;
            self_collision::drop_if_unstable(&trial, &mut cloths, &mut warnings);
        }
        Self::assemble(scene, cloths, collider_set, (anchors, 0.0), is_one_island, warnings)
    }

    /// With the pins that hold at `time` (s).
    fn assemble(
        scene: Scene,
        mut cloths: Vec<ClothModel>,
        collider_set: ColliderSet,
        (anchors, time): (Vec<pins::Anchor>, f64),
        is_one_island: bool,
        mut warnings: Vec<Warning>,
    ) -> Result<Self> {
        let attachments = pins::apply(&anchors, time, &mut cloths, &collider_set);
        let shells = shell::find(&scene, &collider_set.solids, &cloths);
        topology::enlist(&scene, &shells, &anchors, &mut cloths)?;
        let distance = self_collision::too_far_apart(cloths.iter().filter(|cloth| cloth.has_contacts && is_one_island));
        warnings.extend(
            distance.map(|problem| WarningKind::Precision.with(format!("{problem}; give each a scene of its own"))),
        );
        Ok(Self(Arc::new(Parts {
            schedule: timestep::fit(&scene, &collider_set, &mut cloths, &mut warnings)?,
            colliders: ColliderModel::all(&scene, &collider_set, &shells),
            gusts: wind::Gusts::new(&scene.world),
            start: OnceLock::new(),
            shells,
            cloths,
            collider_set,
            anchors,
            attachments,
            time,
            warnings,
            scene,
        })))
    }

    fn start(&self) -> &Start {
        let Parts { scene, cloths, collider_set, attachments, warnings, start, .. } = &*self.0;
        start.get_or_init(|| {
            let mut warnings = warnings.clone();
            // Where a garment starts is not known before it is dressed, so until then it meets nothing.
            let mut cloths = std::borrow::Cow::Borrowed(&cloths[..]);
            for (index, _) in scene.cloths.iter().enumerate().filter(|(_, given)| given.is_garment()) {
                if cloths[index].fit.is_none() {
                    let cloth = &mut cloths.to_mut()[index];
                    (cloth.groups, cloth.self_collision) = (crate::scene::Groups::NONE, false);
                }
            }
            let cloths = &*cloths;
            warnings.extend(overlaps::initial_overlaps(scene, cloths, collider_set, attachments));
            Start { untangling: untangling::find(scene, &self.initial_meshes(), cloths, &mut warnings), warnings }
        })
    }

    /// For a model that joins these `worlds`, in which a search would meet all of them everywhere.
    pub(crate) fn take_untangling_from<'a>(&self, worlds: impl Iterator<Item = &'a Self>) {
        let moves = (0..).zip(worlds).flat_map(|(world, own)| {
            own.untangling().iter().map(move |&(vertex, moved)| (world * own.particles() as u32 + vertex, moved))
        });
        self.0.start.get_or_init(|| Start { untangling: moves.collect(), warnings: self.0.warnings.clone() });
    }

    /// Whether it joins the worlds of a batch.
    pub(crate) fn has_worlds(&self) -> bool {
        self.cloths().last().is_some_and(|cloth| cloth.groups.world > 0)
    }

    /// The moves (m) that free one of its cloths at the start, by the vertices of that.
    pub(crate) fn untangling_of(&self, cloth: &ClothModel) -> Vec<(usize, DVec3)> {
        let all = self.untangling();
        let [first, end] =
            [cloth.vertices().start, cloth.vertices().end].map(|vertex| all.partition_point(|own| own.0 < vertex));
        all[first..end].iter().map(|&(vertex, moved)| (cloth.local(vertex), moved)).collect()
    }

    pub(crate) fn untangling(&self) -> &[(u32, DVec3)] {
        &self.start().untangling
    }

    /// Returns the scene that this model was built from.
    ///
    /// Self-collision is off in it wherever it was on only by default and could not be supported.
    pub fn scene(&self) -> &Scene {
        &self.0.scene
    }

    /// The cloths, in the scene's order.
    pub fn cloths(&self) -> &[ClothModel] {
        &self.0.cloths
    }

    /// The colliders, in the scene's order.
    pub fn colliders(&self) -> &[ColliderModel] {
        &self.0.colliders
    }

    /// The total number of particles (vertices) in all cloths.
    pub fn particles(&self) -> usize {
        self.cloths().last().map_or(0, |cloth| cloth.vertices().end as usize)
    }

    /// The number of substeps per frame. An [island](crate::Simulation::islands) may take fewer.
    pub fn substeps(&self) -> u32 {
        self.0.schedule.substeps
    }

    /// The iteration limit of one implicit solve, or the adaptive integrator's limit on attempts per substep.
    pub fn max_iterations(&self) -> Option<u32> {
        self.0.schedule.max_iterations
    }

    /// The number of times per frame that contacts are detected. Zero if cloth collides only with smooth primitives.
    pub fn collision_rounds(&self) -> u32 {
        self.rounds().map_or(0, |rounds| rounds.count)
    }

    /// Returns warnings about likely mistakes in the scene, and about settings that could not be used as given.
    pub fn warnings(&self) -> &[Warning] {
        &self.start().warnings
    }

    /// The triangles of all cloths, anticlockwise from the front.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        self.cloths().iter().flat_map(ClothModel::triangles)
    }

    /// The number of triangles over all cloths.
    pub fn triangle_count(&self) -> usize {
        self.cloths().iter().map(ClothModel::triangle_count).sum()
    }

    /// The texture coordinates of every vertex.
    ///
    /// They run from 0 to 1 across a grid. A mesh uses those of its file (the first pair at a UV seam), or a planar
    /// projection if the file has none.
    pub fn uvs(&self) -> impl Iterator<Item = Vec2> {
        self.cloths().iter().flat_map(ClothModel::uvs)
    }
}

impl Model {
    pub(crate) fn collider_set(&self) -> &ColliderSet {
        &self.0.collider_set
    }

    pub(crate) fn skin(&self, collider: usize) -> Option<&Skin> {
        self.solids().get(collider)?.as_ref()?.skin.as_ref()
    }

    /// Whether the collider, which must exist, plays an animation or a point cache.
    pub(crate) fn is_animated(&self, collider: usize) -> bool {
        self.scene().colliders[collider].mesh.as_ref().is_some_and(|mesh| mesh.is_animated())
    }

    /// Whether the vertex, which must exist, is pinned and attached to nothing.
    pub(crate) fn has_fixed_pin(&self, vertex: u32) -> bool {
        self.is_pinned(vertex)
            && self.attachments().carried_pins.binary_search_by_key(&vertex, |carried_pin| carried_pin.0).is_err()
    }

    /// From the joints of each collider, as files hold them. `None` if they are not of this model's skins.
    pub(crate) fn poses_of(
        &self,
        joints: Vec<Option<Vec<DAffine3>>>,
        given: &std::collections::BTreeMap<usize, Vec<glam::Vec3>>,
    ) -> Option<Vec<Option<Arc<Pose>>>> {
        let pose = |(index, joints): (usize, Option<Vec<DAffine3>>)| {
            let Some(joints) = joints else { return Some(None) };
            let skin = self.skin(index).filter(|skin| skin.joint_names().count() == joints.len())?;
            let pose = skin.pose_in_metres(joints);
            given.get(&index).map_or(Some(pose.clone()), |given| skin.restored(&pose, given)).map(Some)
        };
        (joints.len() == self.solids().len()).then(|| joints.into_iter().enumerate().map(pose).collect())?
    }

    /// The vertices of each pin of the scene, over all cloths.
    pub(crate) fn pin_selections(&self) -> impl Iterator<Item = &[u32]> {
        self.0.anchors.iter().filter(|anchor| !anchor.is_grasp).map(|anchor| &anchor.vertices[..])
    }

    /// Those that have `self_collision` on.
    pub(crate) fn colliding_cloths(&self) -> impl Iterator<Item = &ClothModel> + Clone {
        self.cloths().iter().filter(|cloth| cloth.self_collision)
    }

    pub(crate) fn attachments(&self) -> &Attachments {
        &self.0.attachments
    }

    /// The same with the pins of the frame that starts at `time` (s), if those are others.
    pub(crate) fn repinned(&self, time: f64) -> Option<Self> {
        let differs = self.0.anchors.iter().any(|anchor| anchor.holds_at(time) != anchor.holds_at(self.0.time));
        differs.then(|| self.anchored(self.0.anchors.clone(), time))
    }

    fn anchored(&self, anchors: Vec<pins::Anchor>, time: f64) -> Self {
        let mut parts = Parts { anchors, time, ..Parts::clone(&self.0) };
        parts.attachments = pins::apply(&parts.anchors, time, &mut parts.cloths, &parts.collider_set);
        Self(Arc::new(parts))
    }

    /// The length of a frame, in s.
    pub(crate) fn frame_seconds(&self) -> f64 {
        1.0 / self.scene().solver.fps
    }

    /// The length of a substep, in s.
    pub(crate) fn substep_seconds(&self) -> f64 {
        self.frame_seconds() / f64::from(self.substeps())
    }

    /// If any cloth meets cloth or a shell.
    pub(crate) fn rounds(&self) -> Option<Rounds> {
        self.0.schedule.rounds
    }

    /// The substeps through which multirate cloths hold their bending, if there are any.
    pub(crate) fn bending_periods(&self) -> Option<Rounds> {
        self.0.schedule.bending_periods
    }

    /// The share of a substep that a stable step of `cloth` takes, at most one.
    pub(crate) fn stable_share(&self, cloth: &ClothModel) -> f64 {
        (cloth.stable_step / self.substep_seconds()).min(1.0)
    }

    /// What an implicit solve may leave unbalanced, in m/s².
    pub(crate) fn residual(&self) -> f64 {
        self.scene().solver.residual * if self.rounds().is_some() { CONTACT_RESIDUAL_SHARE } else { 1.0 }
    }

    /// The share of the velocity relative to the wind that linear drag takes in one substep.
    pub(crate) fn drag_loss(&self) -> f64 {
        -(-self.scene().world.drag * self.substep_seconds()).exp_m1()
    }

    /// What [`surface_drag`](crate::physics::forces::air::surface_drag) takes for `cloth`, in s/m.
    pub(crate) fn exposure(&self, cloth: &ClothModel) -> f64 {
        self.substep_seconds() * self.scene().world.air_density / (2.0 * cloth.density)
    }

    /// The mass of each vertex, in kg. It is zero for a mesh's vertex that is welded to another, or that no triangle uses.
    pub fn masses(&self) -> impl Iterator<Item = f64> {
        self.cloths().iter().flat_map(|cloth| cloth.vertices().map(|vertex| cloth.vertex_mass(vertex)))
    }

    /// In kg. The vertex must exist.
    pub(crate) fn vertex_mass(&self, vertex: u32) -> f64 {
        self.cloths()[self.cloth_index(vertex)].vertex_mass(vertex)
    }

    /// The vertex that is stepped for `vertex`, which must exist, unless no triangle uses it.
    pub(crate) fn particle(&self, vertex: u32) -> Option<u32> {
        let cloth = &self.cloths()[self.cloth_index(vertex)];
        Some(cloth.stand_in(vertex)).filter(|&particle| cloth.vertex_mass(particle) > 0.0)
    }

    /// Gives each welded vertex the value of the one that is stepped for it.
    pub(crate) fn fill_welds<T: Copy>(&self, values: &mut [T]) {
        for cloth in self.cloths().iter().filter(|cloth| cloth.mesh.is_some()) {
            cloth.vertices().for_each(|vertex| values[vertex as usize] = values[cloth.stand_in(vertex) as usize]);
        }
    }

    /// For each collider, if it is a mesh.
    pub(crate) fn solids(&self) -> &[Option<Arc<Solid>>] {
        &self.0.collider_set.solids
    }

    /// For each collider, if cloth meets it by more than a closed form.
    pub(crate) fn shells(&self) -> &[Option<Arc<Shell>>] {
        &self.0.shells
    }

    /// The share of a cloth's margin at which the closed form of a collider stops it.
    pub(crate) fn margin_share(&self, collider: usize) -> f64 {
        self.shells()[collider].as_ref().map_or(1.0, |shell| shell.margin_share())
    }

    /// Whether the air is not the same for all cloths, or changes within a frame.
    pub(crate) fn has_local_wind(&self) -> bool {
        self.has_gusts() || self.scene().cloths.iter().any(|cloth| cloth.ignored_motion > 0.0)
    }

    pub(crate) fn has_mesh_cloth(&self) -> bool {
        self.cloths().iter().any(|cloth| cloth.mesh.is_some())
    }

    /// The vertex must exist.
    pub(crate) fn is_pinned(&self, vertex: u32) -> bool {
        self.cloths()[self.cloth_index(vertex)].pins().binary_search(&vertex).is_ok()
    }

    /// The vertex must exist.
    pub(crate) fn groups_of(&self, vertex: u32) -> Groups {
        self.cloths()[self.cloth_index(vertex)].groups
    }

    /// The cloth that holds `vertex`, which must exist.
    pub(crate) fn cloth_index(&self, vertex: u32) -> usize {
        self.cloths().partition_point(|cloth| cloth.vertices().end <= vertex)
    }

    /// A complaint about the number of particles, placed at the largest cloth.
    pub(crate) fn invalid_size(&self, problem: String) -> crate::Error {
        let largest = (0..self.cloths().len()).max_by_key(|&index| self.cloths()[index].vertices().len());
        let largest = largest.unwrap_or_default();
        let key = format!(
            "cloth.{largest}.{}",
            if self.cloths().get(largest).is_some_and(|cloth| cloth.mesh.is_some()) {
                "mesh"
            } else {
                "grid.particles"
            }
        );
        self.scene().invalid(&key, problem)
    }

    pub(crate) fn initial_colliders(&self) -> Vec<ColliderState> {
        (0..self.scene().colliders.len()).map(|index| self.collider_set().initial_state(self.scene(), index)).collect()
    }

    /// Whether both have the same particles in the same grids, so that they can share buffers.
    pub(crate) fn same_layout(&self, other: &Self) -> bool {
        self.cloths().len() == other.cloths().len()
            && self.cloths().iter().zip(other.cloths()).all(|(a, b)| a.same_layout(b))
    }
}
