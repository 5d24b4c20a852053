//! What the facade hands to a backend: spans of substeps to take, and edits to make.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{DVec3, Vec3};

use crate::Effort;
use crate::model::{ClothModel, Model};
use crate::physics::collider::Obstacle;
use crate::physics::implicit::BDF2_MEMORY;
use crate::physics::load::Load;
use crate::physics::origin::{origin_quantum, origin_shift};
use crate::physics::real::Scalar;
use crate::scene::Integrator;
use crate::state::ColliderState;

/// Consecutive substeps of one frame. How a frame is cut into spans never changes its result.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    pub model: &'a Model,
    /// The frame that is being made, from 1.
    pub frame: u64,
    /// When the frame starts, in s.
    pub frame_start: f64,
    pub substeps: Range<u32>,
    /// At the start of the frame. Their velocities hold throughout it.
    pub colliders: &'a [ColliderState],
    /// Whether earlier steps say nothing about the first: the state or the kind of step was replaced.
    pub is_fresh: bool,
}

impl Span<'_> {
    pub fn ends_frame(&self) -> bool {
        self.substeps.end == self.model.substeps()
    }

    /// Its part of each round, and whether that ends the round. Without self-collision it is one part, and does not.
    pub fn rounds(&self) -> impl Iterator<Item = (Self, bool)> {
        let mut start = self.substeps.start;
        std::iter::from_fn(move || {
            let round_end = self.model.rounds().map_or(u32::MAX, |rounds| rounds.around(start).end);
            let substeps = start..round_end.min(self.substeps.end);
            let part = Self { substeps: substeps.clone(), is_fresh: self.is_fresh_at(start), ..*self };
            start = substeps.end;
            (!substeps.is_empty()).then_some((part, start == round_end))
        })
    }

    /// From the start of the frame to the start of `substep`, in s.
    pub fn elapsed(&self, substep: u32) -> f64 {
        f64::from(substep) * self.model.substep_seconds()
    }

    pub fn wind(&self, substep: u32) -> DVec3 {
        self.model.wind(self.frame_start, substep)
    }

    pub fn is_fresh_at(&self, substep: u32) -> bool {
        self.is_fresh && substep == self.substeps.start
    }

    /// How much an implicit step takes over from the last. BDF2 starts with a step of implicit Euler.
    pub fn memory(&self, substep: u32) -> f64 {
        if self.model.scene().solver.integrator == Integrator::Bdf2 && !self.is_fresh_at(substep) {
            BDF2_MEMORY
        } else {
            0.0
        }
    }

    /// Collider `index` when `elapsed` (s) of the frame have passed.
    pub fn obstacle<T: Scalar>(&self, index: usize, elapsed: f64, cloth: &ClothModel, origin: DVec3) -> Obstacle<T> {
        let state = self.colliders[index].after(elapsed);
        Obstacle::new(&self.model.scene().colliders[index], self.model.solids()[index].as_ref(), &state, cloth, origin)
    }
}

/// New values for every vertex.
pub(crate) enum Field {
    /// Those of time 0.
    Initial,
    Given(Vec<Vec3>),
}

impl Field {
    pub fn position(&self, cloth: &ClothModel, vertex: u32) -> DVec3 {
        match self {
            Self::Initial => cloth.initial_position(vertex),
            Self::Given(positions) => positions[vertex as usize].as_dvec3(),
        }
    }

    pub fn velocity(&self, cloth: &ClothModel, vertex: u32) -> DVec3 {
        match self {
            _ if cloth.pins().binary_search(&vertex).is_ok() => DVec3::ZERO,
            Self::Initial => cloth.initial_velocity,
            Self::Given(velocities) => velocities[vertex as usize].as_dvec3(),
        }
    }

    /// The local origin of a cloth at these positions.
    pub fn origin(&self, cloth: &ClothModel) -> DVec3 {
        let middle = self.position(cloth, cloth.middle_vertex());
        let origin = origin_shift(middle, origin_quantum(cloth.extent()));
        origin.as_vec3().as_dvec3()
    }
}

/// Changes since the last span, to be made in the order of the fields.
#[derive(Default)]
pub(crate) struct Edits {
    /// The model was replaced by one of the same layout.
    pub model_changed: bool,
    pub positions: Option<Field>,
    pub velocities: Option<Field>,
    /// Changes of velocity by vertex, in m/s.
    pub kicks: BTreeMap<u32, DVec3>,
    pub loads: BTreeMap<u32, Load<f64>>,
}

impl Edits {
    pub fn break_with_the_past(&self) -> bool {
        self.positions.is_some() || self.velocities.is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.break_with_the_past() && !self.model_changed && self.kicks.is_empty() && self.loads.is_empty()
    }
}

/// The first frame that ended with a value that is not finite, and the lowest such vertex.
#[derive(Clone, Copy)]
pub(crate) struct Fault {
    pub frame: u64,
    pub vertex: u32,
}

/// What became of a span.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// If the span ended a frame, the lowest vertex that is not finite.
    pub non_finite: Option<u32>,
    pub effort: Effort,
}

/// A backend that runs on the host.
pub(crate) trait HostEngine: Send + Sync {
    fn apply(&mut self, model: &Model, edits: &Edits);

    fn advance(&mut self, span: &Span) -> Progress;

    /// Positions and velocities in world coordinates.
    fn read(&self, model: &Model) -> (Vec<Vec3>, Vec<Vec3>);

    /// The same of one cloth, unrounded, into the start of each slice.
    fn gather(&self, model: &Model, cloth: usize, positions: &mut [DVec3], velocities: &mut [DVec3]);

    /// In world coordinates.
    fn set_particle(&mut self, model: &Model, vertex: u32, position: DVec3, velocity: DVec3);

    fn set_load(&mut self, model: &Model, vertex: u32, load: Load<f64>);

    /// Its threads beside the caller's.
    fn helpers(&self) -> Option<&rayon::ThreadPool>;

    /// The instructions and threads in use.
    fn describe(&self) -> String;

    /// The bytes held for the particles.
    fn memory_bytes(&self) -> u64;
}
