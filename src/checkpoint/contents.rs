//! What a checkpoint holds. The order and the types of these fields are version 1 of its file.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::model::Environment;
use crate::physics::motion::ColliderParts;
use crate::scene::Fit;

#[derive(Deserialize, Serialize)]
pub struct Contents {
    /// See [`identity`](super::identity()).
    pub scene: String,
    pub frame: u64,
    /// A frame and its time (s), from which later ones are counted.
    pub epoch: (u64, f64),
    /// In the order of the fields of [`Effort`](crate::Effort).
    pub effort: Vec<u64>,
    /// For each cloth, what its positions are relative to, in m.
    pub origins: Vec<DVec3>,
    pub particles: Arc<Particles>,
    /// For each collider: its state and its joints, and what the host has ordered of both for the next frame.
    pub colliders: Vec<ColliderParts>,
    pub poses: Vec<Option<Vec<DAffine3>>>,
    pub next_goals: Vec<Option<(DVec3, DQuat)>>,
    pub next_poses: Vec<Option<Vec<DAffine3>>>,
    /// By vertex: a target (m) with the largest force (N), an acceleration (m/s²), and a pin's goal (m).
    pub grabs: BTreeMap<u32, (DVec3, f64)>,
    pub next_accelerations: BTreeMap<u32, DVec3>,
    pub next_pin_goals: BTreeMap<u32, DVec3>,
    /// The version of muslin and the backend, which alone can read the rest.
    pub maker: String,
    pub is_fresh: bool,
    pub reanchors: bool,
    /// What the solvers carry from step to step: first guesses, step lengths and lists of contacts.
    /// Without it they start over from the same positions and velocities.
    pub memory: Vec<Vec<u8>>,
}

/// What follows the contents. The first release wrote none of it, and passes over it.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Trailer {
    /// Whether it is the end of a complete run.
    pub is_finished: bool,
    /// By cloth, of those that are not running.
    pub halts: BTreeMap<usize, Halt>,
    /// By cloth, of those that have yet to be untangled: how they have been teleported.
    pub unstarted: BTreeMap<usize, DAffine3>,
    /// For the next frame.
    pub environment: Option<Environment>,
    /// By collider, the vertices that a program has set: now, and for the end of the next frame.
    pub vertices: [BTreeMap<usize, Vec<Vec3>>; 2],
    /// By cloth, of the garments.
    pub fits: BTreeMap<usize, Arc<Fit>>,
    /// By the first vertex of a cloth: the part of its wearer's velocity that it ignores, in m/s.
    pub ignored_velocities: BTreeMap<u32, DVec3>,
    /// By vertex, the collider that has grasped it.
    pub grasps: BTreeMap<u32, usize>,
    /// By hand, the gap that a program has asked of its fingers, in m.
    pub gaps: BTreeMap<usize, f64>,
    /// On each collider in the last frame, in N.
    pub forces: Option<Vec<DVec3>>,
    /// By the first vertex of a cloth that has been teleported: where it feels the gusts, in m.
    pub gust_places: BTreeMap<u32, DVec3>,
}

/// Why a cloth is not stepped.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Halt {
    /// With the placement that the carrier of its first attached pin had then.
    Paused(Option<(DVec3, DQuat)>),
    /// In that frame.
    Failed(u64),
}

/// The position and the velocity of each, as exact as the backend holds them.
#[derive(Deserialize, Serialize)]
pub enum Particles {
    Single(Vec<[Vec3; 2]>),
    Double(Vec<[DVec3; 2]>),
}

impl Particles {
    pub fn count(&self) -> usize {
        match self {
            Self::Single(particles) => particles.len(),
            Self::Double(particles) => particles.len(),
        }
    }

    pub fn get(&self, vertex: usize) -> [DVec3; 2] {
        match self {
            Self::Single(particles) => particles[vertex].map(|vector| vector.as_dvec3()),
            Self::Double(particles) => particles[vertex],
        }
    }
}
