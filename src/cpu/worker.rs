//! One thread's bands, and its scratch space.

use glam::DVec3;

use super::band::Band;
use super::horizon::may_meet_ridges;
use super::kernel::{Kernel, Level};
use super::lanes::Lanes;
use super::patch::BandPatch;
use super::springs::{Carry, Pending};
use super::survey::Survey;
use crate::engine::{Progress, Span};
use crate::model::ClothModel;
use crate::physics::integrate::Timing;
use crate::solver::{Memory, Solver, Task};

/// Aligned so that two workers never share a cache line.
#[repr(align(128))]
pub struct Worker<L: Lanes> {
    /// In the order of their cloths.
    pub bands: Vec<Band<L>>,
    /// Of the last span.
    pub progress: Progress,
    levels: Vec<Level<L>>,
    /// The colliders that move in this frame.
    moving: Vec<usize>,
    survey: Survey,
    /// One for each band, once any has left the fused kernel.
    solvers: Vec<Solver<L>>,
    pending: Vec<Pending<L>>,
}

impl<L: Lanes> Worker<L> {
    pub fn new() -> Self {
        Self {
            bands: Vec::new(),
            progress: Progress::default(),
            levels: Vec::new(),
            moving: Vec::new(),
            survey: Survey::default(),
            solvers: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// Takes each band through the whole span before the next, while it is in the cache.
    pub fn advance(&mut self, zero: L, span: &Span, origins: &[DVec3]) {
        let timing = Timing::of(span.model.scene().solver.integrator).filter(|_| !span.model.has_solids());
        self.progress = Progress::default();
        self.moving.clear();
        self.moving.extend((0..span.colliders.len()).filter(|&index| span.colliders[index].is_moving()));
        for index in 0..self.bands.len() {
            let band = &mut self.bands[index];
            let (cloth, origin) = (&span.model.cloths()[band.cloth], origins[band.cloth]);
            band.exchange();
            zero.enable(
                #[inline(always)]
                || self.survey.update(zero, band, span, origin),
            );
            let task = Task { zero, span, substep: span.substeps.start, cloth, origin };
            let timing = timing.filter(|_| band.triangles.is_none());
            if timing.is_some() && (task.substep == 0 || span.is_fresh) {
                band.meets_ridges = may_meet_ridges(band, task);
            }
            match timing.filter(|_| !band.meets_ridges) {
                Some(timing) => self.sweep(index, task, timing),
                None => self.solve(index, task),
            }
            if span.ends_frame() && self.progress.non_finite.is_none() {
                self.progress.non_finite = zero.enable(
                    #[inline(always)]
                    || self.bands[index].first_non_finite(zero, cloth),
                );
            }
        }
    }

    fn sweep(&mut self, index: usize, Task { zero, span, cloth, origin, .. }: Task<L>, timing: Timing) {
        let band = &mut self.bands[index];
        let kernel = Kernel::new(zero, span.model, cloth, origin, timing);
        let blank =
            || Level { wind: DVec3::ZERO.into(), obstacles: Vec::new(), pending: Vec::new(), carry: Carry::new(zero) };
        self.levels.resize_with(self.levels.len().max(band.depth), blank);

        for first in span.substeps.clone().step_by(band.depth) {
            let is_first = first == span.substeps.start;
            if !is_first {
                band.exchange();
            }
            let levels = &mut self.levels[..band.depth.min((span.substeps.end - first) as usize)];
            for (level, substep) in levels.iter_mut().zip(first..) {
                let obstacle = |index| span.obstacle(index, span.elapsed(substep), cloth, origin);
                level.wind = span.wind(substep).into();
                if is_first {
                    span.place_obstacles(span.elapsed(substep), cloth, origin, &mut level.obstacles);
                } else {
                    self.moving.iter().for_each(|&index| level.obstacles[index] = obstacle(index));
                }
            }
            kernel.step(band, levels, &self.survey);
        }
    }

    fn solve(&mut self, index: usize, task: Task<L>) {
        self.solvers.resize_with(self.bands.len(), Solver::default);
        let (band, survey, pending) = (&mut self.bands[index], &self.survey, &mut self.pending);
        let speaks_for_cloth = band.rows.start == 0;
        let effort = self.solvers[index]
            .advance(&mut BandPatch { zero: task.zero, cloth: task.cloth, band, survey, pending }, task);
        if speaks_for_cloth {
            self.progress.effort += effort;
        }
    }

    /// Adds that of a band to its cloth's.
    pub fn recall(&self, band: usize, cloth: &ClothModel, memory: &mut Memory) {
        self.solvers.get(band).inspect(|solver| solver.recall(self.bands[band].items(cloth), memory));
    }

    pub fn remember(&mut self, zero: L, index: usize, cloth: &ClothModel, memory: &Memory) {
        self.solvers.resize_with(self.bands.len(), Solver::default);
        let band = &self.bands[index];
        let histories = memory.histories.get(band.rows.start * cloth.columns as usize..).unwrap_or_default();
        self.solvers[index].remember(zero, band.items(cloth), memory.pace, histories);
    }

    pub fn solver_bytes(&self) -> usize {
        self.solvers.iter().map(Solver::memory_bytes).sum()
    }
}
