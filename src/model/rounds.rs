//! Divides a frame into rounds: runs of substeps, between which cloth meets cloth.

use std::ops::Range;

use glam::DVec3;

use super::stability::Spectrum;
use super::{Cast, ClothModel};
use crate::scene::{Integrator, Scene};

/// An automatic round is no longer than this many stable steps of semi-implicit Euler. With more, the
/// fastest waves swing over half a period in a round, and the holds feed them. Implicit steps damp those.
const STABLE_STEPS: f64 = 2.0;
/// Nor than it takes to cover a cloth's spacing at this speed, in m/s.
const SPACING_SPEED: f64 = 8.0;
/// Nor than it takes to cover this many thicknesses at the speeds that the scene gives, or at
/// that of a short fall (m/s).
const THICKNESSES: f64 = 2.5;
const LEAST_SPEED: f64 = 2.0;
/// A pile sinks by its layers times the square of a round, so that speed grows as the root of the
/// number of cloths, up to this many. Implicit steps, which nothing else keeps short, allow for a few.
const MAX_LAYERS: usize = 9;
const IMPLICIT_LAYERS: usize = 6;
/// Nor than this, in s.
const MAX_SECONDS: f64 = 1.0 / 480.0;

#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// Both are for each frame.
    pub count: u32,
    substeps: u32,
}

/// The rounds in a frame that the scene asks for, if any cloth collides with itself.
pub(super) fn wanted(scene: &Scene, cast: &Cast, cloths: &[ClothModel]) -> Option<f64> {
    let colliding = || cloths.iter().filter(|cloth| cloth.self_collision);
    let velocities =
        colliding().map(|cloth| cloth.initial_velocity).chain(scene.colliders.iter().map(|collider| collider.velocity));
    let speed = velocities.clone().reduce(DVec3::max)?.distance(velocities.reduce(DVec3::min)?) + cast.peak_speed;
    let is_implicit = matches!(scene.solver.integrator, Integrator::ImplicitEuler | Integrator::Bdf2);
    let layers = colliding().count().clamp(if is_implicit { IMPLICIT_LAYERS } else { 1 }, MAX_LAYERS);
    let speed = speed.max(LEAST_SPEED * (layers as f64).sqrt());
    let longest = |cloth: &ClothModel| {
        let stable = Spectrum::new(&cloth.stencil, scene.world.drag).largest_step(Integrator::SemiImplicitEuler);
        let seconds = (cloth.spacing() / SPACING_SPEED).min(THICKNESSES * cloth.kept_thickness() / speed);
        if is_implicit { seconds } else { seconds.min(STABLE_STEPS * stable) }
    };
    let automatic = 1.0 / (scene.solver.fps * colliding().map(longest).reduce(f64::min)?.min(MAX_SECONDS));
    Some(scene.solver.collision_rounds.map_or(automatic, f64::from))
}

impl Rounds {
    /// Nearly all have the same length, since a round's forces are measured by the one before.
    pub(super) fn new(wanted: f64, substeps: u32) -> Self {
        let length = (f64::from(substeps) / wanted).floor().max(1.0) as u32;
        Self { count: substeps.div_ceil(length), substeps }
    }

    /// In substeps.
    pub fn longest(self) -> u32 {
        self.substeps.div_ceil(self.count)
    }

    /// The substeps of the round that `substep` is in.
    pub fn around(self, substep: u32) -> Range<u32> {
        let (count, substeps) = (u64::from(self.count), u64::from(self.substeps));
        let round = u64::from(substep) * count / substeps;
        let start = |round: u64| (round * substeps).div_ceil(count) as u32;
        start(round)..start(round + 1)
    }
}
