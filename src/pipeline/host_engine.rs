//! What a backend on the host has to provide.

use glam::{DVec3, Vec3};

use super::contact::solver::Solver;
use super::contact::{Boxes, Coupling};
use super::integrators::Memory;
use super::{Edits, Span};
use crate::Effort;
use crate::checkpoint::Particles;
use crate::math::Real;
use crate::model::{ClothModel, Model};
use crate::physics::forces::load::Load;

/// What became of a span.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// If it finished a frame, the lowest vertex that is not finite.
    pub non_finite: Option<u32>,
    pub effort: Effort,
}

impl Progress {
    pub fn follow(&mut self, later: Self) {
        self.non_finite = later.non_finite;
        self.effort += later.effort;
    }
}

/// A backend that runs on the host.
pub(crate) trait HostEngine: Send + Sync {
    fn apply(&mut self, model: &Model, edits: &Edits);

    /// The positions and the velocities of a cloth, in world coordinates.
    fn read(&self, model: &Model, cloth: usize, into: [&mut [Vec3]; 2]);

    /// The corners of a box around a cloth (m), and its largest speed (m/s).
    fn bounds(&self, model: &Model, cloth: usize) -> ([DVec3; 2], f64);

    /// The cloths' origins, and the particles as it holds them.
    fn read_exactly(&self, model: &Model) -> (Vec<DVec3>, Particles);

    /// For each cloth.
    fn memory(&self, model: &Model) -> Vec<Memory>;

    fn remember(&mut self, model: &Model, memories: &[Memory]);

    /// The point that a cloth's positions are counted from, in m.
    fn origin(&self, cloth: usize) -> DVec3;

    /// In world coordinates.
    fn set_particle(&mut self, model: &Model, vertex: u32, position: DVec3, velocity: DVec3);

    /// Its position and velocity, likewise.
    fn particle(&mut self, model: &Model, vertex: u32) -> [DVec3; 2];

    fn set_load(&mut self, model: &Model, vertex: u32, load: Load<f64>);

    /// Starts to add up the velocity (m/s) that the closed forms give each vertex.
    fn measure_reactions(&mut self, model: &Model);

    /// Ends that.
    fn take_reactions(&mut self, model: &Model) -> Vec<Vec3>;

    /// Its threads beside the caller's.
    fn helpers(&self) -> Option<&crate::threads::ThreadPool>;

    /// The bytes held for the particles.
    fn memory_bytes(&self) -> u64;
}

/// The part of it that depends on its numbers.
pub(crate) trait Backend: HostEngine + 'static {
    type Real: Real;
    type Boxes: Boxes<Self::Real>;
    type Solver: Solver<Self::Real>;

    fn zero(&self) -> Self::Real;

    /// Where each vertex of a cloth is among its lanes, and how many of those there are.
    fn slots(cloth: &ClothModel) -> (Vec<u32>, usize);

    /// Takes the substeps of `span`, which may be none. If it `finishes` a frame, it then checks the state and moves the origins.
    fn advance(&mut self, span: &Span, coupling: Option<Coupling<Self::Real>>, finishes: bool) -> Progress;
}
