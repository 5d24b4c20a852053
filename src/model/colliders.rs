//! The colliders, by what moves them.

use std::sync::Arc;

use glam::DVec3;

use super::body::{self, BodyModel};
use super::{Pose, Shell, Skin, Solid, Track, triangles};
use crate::Result;
use crate::physics::motion::ColliderState;
use crate::scene::{Collider, Scene};
use crate::warning::{Warning, WarningKind};

/// An animation that jumps by this share of its mesh's size when it starts over was not made to loop.
const SEAM_SHARE: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct ColliderSet {
    /// For each collider, if it is a mesh.
    pub solids: Vec<Option<Arc<Solid>>>,
    /// For each collider, if it has keys.
    pub tracks: Vec<Option<Track>>,
    pub bodies: Vec<BodyModel>,
    /// The indices of the other colliders, which nothing pushes back, that have a closed form. Particles meet them
    /// within a substep.
    pub primitives: Vec<u32>,
    /// Those that are meshes, if there is a body to meet them.
    pub meshes: Vec<u32>,
    /// For each collider, a bound on how fast keys and animations move its surface, in m/s.
    peak_speeds: Vec<f64>,
}

impl ColliderSet {
    pub(super) fn new(scene: &Scene, warnings: &mut Vec<Warning>) -> Result<Self> {
        let (mut solids, mut tracks, mut peak_speeds) = (Vec::new(), Vec::new(), Vec::new());
        for (index, collider) in scene.colliders.iter().enumerate() {
            let solid = collider.mesh.as_ref().map(|mesh| triangles::load_solid(scene, mesh)).transpose();
            let solid = solid.map_err(|problem| scene.invalid(&format!("collider.{index}.mesh"), problem))?;
            let (track, (core, radius)) = (Track::new(scene, index)?, core_and_radius(collider, solid.as_ref()));
            let mut speed = track.as_ref().map_or(0.0, |track| track.peak_speed(core.length() + radius));
            if let Some((solid, mesh)) = solid.as_ref().zip(collider.mesh.as_ref()) {
                let (name, across) = (collider_name(collider, index), solid.tree.size());
                warnings.extend(triangles::size_warning(&name, across));
                speed += solid.skin.as_ref().map_or(0.0, |skin| skin.peak_speed);
                if let Some(skin) = solid.skin.as_ref().filter(|skin| mesh.looping && skin.seam > SEAM_SHARE * across) {
                    warnings.push(WarningKind::AnimationJumps.with(format!(
                        "{name}: its animation jumps by {:.2} m when it starts over, which whips cloth; \
                         set `loop = false` in its mesh, or export a cycle that stays on the spot",
                        skin.seam
                    )));
                }
            }
            peak_speeds.push(speed);
            solids.push(solid);
            tracks.push(track);
        }
        let all = Self::sorted(scene, solids, tracks, peak_speeds);
        all.check_fingers(scene)?;
        warnings.extend(body::crushing_warning(scene, &all.bodies));
        Ok(all)
    }

    /// For the `scene` that has only those `colliders`.
    pub(super) fn subset(&self, scene: &Scene, colliders: &[usize]) -> Self {
        fn pick<T: Clone>(all: &[T], indices: &[usize]) -> Vec<T> {
            indices.iter().map(|&index| all[index].clone()).collect()
        }
        Self::sorted(
            scene,
            pick(&self.solids, colliders),
            pick(&self.tracks, colliders),
            pick(&self.peak_speeds, colliders),
        )
    }

    fn sorted(
        scene: &Scene,
        solids: Vec<Option<Arc<Solid>>>,
        tracks: Vec<Option<Track>>,
        peak_speeds: Vec<f64>,
    ) -> Self {
        let bodies: Vec<_> = scene.colliders.iter().enumerate().filter_map(BodyModel::new).collect();
        let fixtures = (0_u32..).zip(&scene.colliders).filter(|(_, collider)| collider.mass.is_none());
        let (primitives, mut meshes): (_, Vec<_>) =
            fixtures.map(|(index, _)| index).partition(|&index| solids[index as usize].is_none());
        meshes.retain(|_| !bodies.is_empty());
        let mut all = Self { solids, tracks, bodies, primitives, meshes, peak_speeds };
        all.find_fingers(scene);
        all
    }

    /// Of all that keys and animations move, in m/s.
    pub fn peak_speed(&self) -> f64 {
        self.peak_speeds.iter().copied().fold(0.0, f64::max)
    }

    /// Where collider `index` is at time 0.
    pub fn initial_state(&self, scene: &Scene, index: usize) -> ColliderState {
        let by_keys = self.tracks[index].as_ref().map(|track| track.during(0.0).state(0.0, 1.0 / scene.solver.fps));
        by_keys.unwrap_or_else(|| ColliderState::initial(&scene.colliders[index]))
    }

    /// The pose that collider `index` has by itself at `time` (s), if it has a skin.
    pub fn pose(&self, scene: &Scene, index: usize, time: f64) -> Option<Arc<Pose>> {
        let (skin, mesh) = (self.solids[index].as_ref()?.skin.as_ref()?, scene.colliders[index].mesh.as_ref()?);
        Some(skin.pose_at(time, mesh.looping))
    }

    /// The place of a collider among the bodies.
    pub fn body_of(&self, collider: usize) -> Option<usize> {
        self.bodies.binary_search_by_key(&collider, |body| body.collider).ok()
    }
}

/// One collider of a [`Model`](super::Model). Its description is in the scene, at the same index.
#[derive(Clone, Debug)]
pub struct ColliderModel {
    name: String,
    solid: Option<Arc<Solid>>,
    ridges: usize,
    inertia: Option<DVec3>,
}

impl ColliderModel {
    pub(super) fn all(scene: &Scene, collider_set: &ColliderSet, shells: &[Option<Arc<Shell>>]) -> Vec<Self> {
        let collider = |(index, collider)| Self {
            name: collider_name(collider, index),
            solid: collider_set.solids[index].clone(),
            ridges: shells[index].as_ref().map_or(0, |shell| shell.corners.len() + shell.edges.len()),
            inertia: collider_set.body_of(index).map(|body| collider_set.bodies[body].inertia),
        };
        scene.colliders.iter().enumerate().map(collider).collect()
    }

    /// The name from the scene, or `collider0`, `collider1` and so on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Descriptions of the repairs made to the collider's mesh, if it has one.
    pub fn repairs(&self) -> &[String] {
        self.solid.as_ref().map_or(&[], |solid| &solid.repairs)
    }

    /// The number of the collider's edges and corners that also collide with cloth between its particles.
    ///
    /// Zero if the collider is smooth at the resolution of every cloth.
    pub fn ridges(&self) -> usize {
        self.ridges
    }

    /// The names of the collider's joints, in the order that [`set_joints`](crate::Simulation::set_joints) expects.
    ///
    /// Empty unless its mesh has an `animation` or is `skinned`.
    pub fn joints(&self) -> Vec<&str> {
        self.solid.iter().flat_map(|solid| &solid.skin).flat_map(Skin::joint_names).collect()
    }

    /// The collider's moments of inertia about its own axes, in kg·m², if it has a mass.
    pub fn inertia(&self) -> Option<DVec3> {
        self.inertia
    }
}

pub fn collider_name(collider: &Collider, index: usize) -> String {
    collider.name.clone().unwrap_or_else(|| format!("collider{index}"))
}

/// The half extents of a box and a radius around it, in m. A mesh has a box that holds it.
pub fn core_and_radius(collider: &Collider, solid: Option<&Arc<Solid>>) -> (DVec3, f64) {
    solid.map_or(collider.shape.core_and_radius(), |solid| (solid.tree.reach(), 0.0))
}
