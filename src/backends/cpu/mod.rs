//! The `cpu` backend: f32 in the widest vectors that the processor has, on all cores.
//!
//! Each particle's forces are summed in the same order however the rows are divided, so the
//! result has the same bits at any number of threads.

mod band;
mod bvh;
mod contacts;
mod culling;
mod exchange;
mod kernel;
mod lanes;
mod partition;
mod patch;
mod springs;
mod strips;
mod triangles;
mod worker;

use std::sync::{Arc, Mutex, PoisonError};

use glam::{DVec3, Vec3};

use crate::checkpoint::Particles;
use crate::limits::MAX_PARTICLES;
use crate::math::Vector;
use crate::model::{ClothModel, Model};
use crate::physics::Particle;
use crate::physics::forces::load::Load;
use crate::physics::origin::{origin_quantum, origin_shift};
use crate::pipeline::contact::Coupling;
use crate::pipeline::integrators::Memory;
use crate::pipeline::{Backend, Edits, Host, HostEngine, Progress, Span, Teleport, host};
use crate::threads::{Pool, ThreadPool, Threads};
use crate::{Error, Result};
use band::{Band, get_lane, set_lane};
use exchange::Link;
use lanes::Lanes;
use worker::Worker;

/// The environment variable that forces narrower vectors, to test or to time them.
const VECTORS_VARIABLE: &str = "MUSLIN_VECTORS";

/// Contact is worth a thread for this many particles, though stepping them is not.
const MIN_COLLIDING_PARTICLES: usize = 256;
/// A round of contact takes about as long as so many substeps of a grid.
const ROUND_WORK: u64 = 30;

/// The vector instructions that are used.
#[derive(Clone, Copy)]
pub(crate) enum Vectors {
    #[cfg(target_arch = "x86_64")]
    Avx512(lanes::x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(lanes::x86::Avx2),
    Portable,
}

impl Vectors {
    pub fn detect() -> Result<Self> {
        let widest = std::env::var(VECTORS_VARIABLE).unwrap_or_default();
        if !["", "avx512", "avx2", "portable"].contains(&widest.as_str()) {
            let problem = format!("`{widest}` is unknown; use avx512, avx2 or portable, or unset it");
            return Err(Error::invalid(VECTORS_VARIABLE, problem));
        }
        #[cfg(target_arch = "x86_64")]
        {
            if let ("" | "avx512", Some(zero)) = (widest.as_str(), Lanes::detect()) {
                return Ok(Self::Avx512(zero));
            }
            if let ("" | "avx512" | "avx2", Some(zero)) = (widest.as_str(), Lanes::detect()) {
                return Ok(Self::Avx2(zero));
            }
        }
        Ok(Self::Portable)
    }

    pub fn name_and_lanes(self) -> (&'static str, usize) {
        fn of<L: Lanes>(_: L) -> (&'static str, usize) {
            (L::NAME, L::COUNT)
        }
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(zero) => of(zero),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(zero) => of(zero),
            Self::Portable => of(glam::Vec4::ZERO),
        }
    }

    pub fn check_fits(self, model: &Model) -> Result<()> {
        super::footprint::check(model, false)?;
        let lanes: u64 = model.cloths().iter().map(|cloth| lanes(cloth, self.name_and_lanes().1) as u64).sum();
        if lanes > 2 * u64::from(MAX_PARTICLES) {
            let problem = format!("rows this short are padded to {lanes} particles; put each grid's long side first");
            return Err(model.invalid_size(problem));
        }
        Ok(())
    }

    pub fn engine(self, model: &Model, pool: &Pool) -> Box<dyn Host> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(zero) => host(Cpu::new(zero, model, pool)),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(zero) => host(Cpu::new(zero, model, pool)),
            Self::Portable => host(Cpu::new(glam::Vec4::ZERO, model, pool)),
        }
    }
}

/// How many of so many `threads` it keeps busy.
pub(crate) fn useful_threads(model: &Model, threads: usize) -> usize {
    let colliding = model.cloths().iter().filter(|cloth| cloth.has_contacts).map(|cloth| cloth.vertices().len());
    partition::workers(model.cloths(), threads).max(threads.min(colliding.sum::<usize>() / MIN_COLLIDING_PARTICLES))
}

/// Of a frame, in substeps of a particle of a grid.
pub(crate) fn work(model: &Model) -> u64 {
    let of_cloth = |cloth: &ClothModel| {
        let rounds = if cloth.has_contacts { model.collision_rounds() } else { 0 };
        partition::work(cloth) as u64 * u64::from(model.substeps())
            + cloth.vertices().len() as u64 * u64::from(rounds) * ROUND_WORK
    };
    model.cloths().iter().map(of_cloth).sum()
}

/// Its particles, with those that pad its rows to vectors of that `width`.
fn lanes(cloth: &ClothModel, width: usize) -> usize {
    let [columns, rows] = partition::size(cloth);
    columns.next_multiple_of(width) * rows
}

struct Cpu<L: Lanes> {
    zero: L,
    workers: Vec<Worker<L>>,
    /// For each cloth, the worker and the place of each of its bands, from the first row on.
    homes: Vec<Vec<(usize, usize)>>,
    origins: Vec<DVec3>,
    /// Runs all workers but the first, which has the caller's thread. Bands wait for each other, so they must all be running.
    pool: Option<Arc<ThreadPool>>,
}

impl<L: Lanes> Cpu<L> {
    fn new(zero: L, model: &Model, pool: &Pool) -> Self {
        let mut workers = Vec::new();
        let mut homes = Vec::new();
        for (index, assignments) in partition::plan(model.cloths(), pool.threads).into_iter().enumerate() {
            let cloth = &model.cloths()[index];
            let (depth, weights) = (partition::depth(cloth, assignments.len()), springs::weight_table(zero, cloth));
            let (mut link_above, all_reduce) =
                (None, exchange::AllReduce::new(assignments.len(), partition::size(cloth)[1]));
            let place = |assignment: partition::Assignment| {
                let mut band =
                    Band::new(zero, (index, cloth), assignment.rows, depth, weights.clone(), all_reduce.clone());
                band.above = link_above.take();
                if depth > 0 && band.rows.end < band.cloth_rows {
                    [band.below, link_above] = Link::pair().map(Some);
                }
                workers.resize_with(workers.len().max(assignment.worker + 1), Worker::new);
                (assignment.worker, workers[assignment.worker].add(band))
            };
            homes.push(assignments.into_iter().map(place).collect());
        }

        let pool = pool.helpers.clone().filter(|_| useful_threads(model, pool.threads) > 1);
        Self { zero, workers, homes, origins: vec![DVec3::ZERO; model.cloths().len()], pool }
    }

    fn bands(&self, cloth: usize) -> impl Iterator<Item = &Band<L>> {
        self.homes[cloth].iter().map(|&(worker, band)| &self.workers[worker].bands[band])
    }

    /// The vertex, position and velocity of each particle of a cloth.
    fn for_each_particle(&self, model: &Model, cloth: usize, mut visit: impl FnMut(u32, [Vec3; 2])) {
        for band in self.bands(cloth) {
            band.slots(&model.cloths()[cloth]).for_each(|(vertex, packet, lane)| {
                let Particle { position, velocity } = &band.packets[packet];
                visit(vertex, [get_lane(position, lane), get_lane(velocity, lane)]);
            });
        }
    }

    /// The band that owns `vertex`, and its packet and lane there.
    fn find(&mut self, model: &Model, vertex: u32) -> (&mut Band<L>, (usize, usize)) {
        let cloth = model.cloth_index(vertex);
        let place = partition::place(&model.cloths()[cloth], vertex);
        let homes = &self.homes[cloth];
        let ends_before =
            |&(worker, band): &(usize, usize)| self.workers[worker].bands[band].rows.end <= place.1 as usize;
        let (worker, band) = homes[homes.partition_point(ends_before)];
        let band = &mut self.workers[worker].bands[band];
        let slot = band.slot(place);
        (band, slot)
    }

    fn teleport(&mut self, model: &Model, index: usize, teleport: &Teleport) {
        let (cloth, moved) = (&model.cloths()[index], teleport.positions.transform_point3(self.origins[index]));
        self.origins[index] = origin_shift(moved, origin_quantum(cloth.extent()));
        for &(worker, band) in &self.homes[index] {
            let band = &mut self.workers[worker].bands[band];
            for (_, packet, lane) in band.slots(cloth) {
                let Particle { position, velocity } = &mut band.packets[packet];
                set_lane(
                    position,
                    lane,
                    teleport.positions.matrix3 * position.lane(lane) + (moved - self.origins[index]),
                );
                set_lane(velocity, lane, teleport.velocities * velocity.lane(lane));
            }
        }
    }

    fn follow_cloths(&mut self, model: &Model) {
        for (index, cloth) in model.cloths().iter().enumerate() {
            let (band, (packet, lane)) = self.find(model, cloth.middle_vertex());
            let middle = get_lane(&band.packets[packet].position, lane);
            let shift = origin_shift(middle.as_dvec3(), origin_quantum(cloth.extent()));
            if shift != DVec3::ZERO {
                self.origins[index] += shift;
                for &(worker, band) in &self.homes[index] {
                    self.workers[worker].bands[band].shift(cloth, shift);
                }
            }
        }
    }
}

impl<L: Lanes> HostEngine for Cpu<L> {
    fn apply(&mut self, model: &Model, edits: &Edits) {
        let zero = self.zero;
        for (index, cloth) in model.cloths().iter().enumerate() {
            let weights = edits.model_changed.then(|| springs::weight_table(zero, cloth));
            let rows = self.homes[index].iter().map(|&(worker, band)| self.workers[worker].bands[band].rows.clone());
            let triangles =
                edits.model_changed.then(|| triangles::Triangles::for_bands(zero, cloth, &rows.collect::<Vec<_>>()));
            let mut triangles = triangles.into_iter().flatten();
            for &(worker, band) in &self.homes[index] {
                self.workers[worker].notice(band, edits.move_anything());
                let band = &mut self.workers[worker].bands[band];
                weights.iter().for_each(|weights| band.weights = weights.clone());
                if edits.model_changed {
                    band.triangles = triangles.next();
                    band.contact_forces.clear();
                }
                if let Some(field) = edits.positions.get(&index) {
                    let origin = field.origin(cloth);
                    self.origins[index] = origin;
                    for (vertex, packet, lane) in band.slots(cloth) {
                        let position = field.position(cloth, vertex, origin);
                        set_lane(&mut band.packets[packet].position, lane, position);
                    }
                }
                if let Some(field) = edits.velocities.get(&index) {
                    for (vertex, packet, lane) in band.slots(cloth) {
                        set_lane(&mut band.packets[packet].velocity, lane, field.velocity(cloth, vertex));
                    }
                }
            }
        }
        edits.teleports.iter().for_each(|(&cloth, teleport)| self.teleport(model, cloth, teleport));
        for (&vertex, &kick) in &edits.kicks {
            let (band, (packet, lane)) = self.find(model, vertex);
            let velocity = &mut band.packets[packet].velocity;
            set_lane(velocity, lane, get_lane(velocity, lane).as_dvec3() + kick);
        }
        edits.loads.iter().for_each(|(&vertex, &load)| self.set_load(model, vertex, load));
    }

    fn set_particle(&mut self, model: &Model, vertex: u32, position: DVec3, velocity: DVec3) {
        let origin = self.origins[model.cloth_index(vertex)];
        let (band, (packet, lane)) = self.find(model, vertex);
        set_lane(&mut band.packets[packet].position, lane, position - origin);
        set_lane(&mut band.packets[packet].velocity, lane, velocity);
    }

    fn particle(&mut self, model: &Model, vertex: u32) -> [DVec3; 2] {
        let origin = self.origins[model.cloth_index(vertex)];
        let (band, (packet, lane)) = self.find(model, vertex);
        [origin + band.packets[packet].position.lane(lane), band.packets[packet].velocity.lane(lane)]
    }

    fn set_load(&mut self, model: &Model, vertex: u32, load: Load<f64>) {
        let cloth = model.cloth_index(vertex);
        let place = partition::place(&model.cloths()[cloth], vertex);
        // A band also steps the rows that it copies from its neighbours.
        for &(worker, band) in &self.homes[cloth] {
            let own = &mut self.workers[worker].bands[band];
            if own.rows_within(own.depth).contains(&(place.1 as usize)) {
                own.set_load(self.zero, own.slot(place), load);
                self.workers[worker].notice(band, false);
            }
        }
    }

    fn measure_reactions(&mut self, _: &Model) {
        let none = Vector::new(self.zero, self.zero, self.zero);
        for band in self.workers.iter_mut().flat_map(|worker| &mut worker.bands) {
            band.reactions = vec![none; band.rows.len() * band.packets_a_row];
        }
    }

    fn take_reactions(&mut self, model: &Model) -> Vec<Vec3> {
        let mut reactions = vec![Vec3::ZERO; model.particles()];
        for band in self.workers.iter_mut().flat_map(|worker| &mut worker.bands) {
            let (own, first) = (std::mem::take(&mut band.reactions), band.packets_of(band.rows.clone()).start);
            for (vertex, packet, lane) in band.slots(&model.cloths()[band.cloth]) {
                reactions[vertex as usize] = get_lane(&own[packet - first], lane);
            }
        }
        reactions
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        self.pool.as_deref()
    }

    fn origin(&self, cloth: usize) -> DVec3 {
        self.origins[cloth]
    }

    fn read(&self, model: &Model, cloth: usize, [positions, velocities]: [&mut [Vec3]; 2]) {
        let (own, origin) = (&model.cloths()[cloth], self.origins[cloth].as_vec3());
        self.for_each_particle(model, cloth, |vertex, [position, velocity]| {
            (positions[own.local(vertex)], velocities[own.local(vertex)]) = (origin + position, velocity);
        });
    }

    fn bounds(&self, model: &Model, cloth: usize) -> ([DVec3; 2], f64) {
        let (mut corners, mut square) = ([Vec3::INFINITY, Vec3::NEG_INFINITY], 0.0_f32);
        self.for_each_particle(model, cloth, |_, [position, velocity]| {
            corners = [corners[0].min(position), corners[1].max(position)];
            square = square.max(velocity.length_squared());
        });
        (corners.map(|corner| self.origins[cloth] + corner.as_dvec3()), square.sqrt().into())
    }

    fn read_exactly(&self, model: &Model) -> (Vec<DVec3>, Particles) {
        let mut particles = vec![[Vec3::ZERO; 2]; model.particles()];
        for cloth in 0..self.homes.len() {
            self.for_each_particle(model, cloth, |vertex, particle| particles[vertex as usize] = particle);
        }
        (self.origins.clone(), Particles::Single(particles))
    }

    fn memory(&self, model: &Model) -> Vec<Memory> {
        let mut memories = vec![Memory::default(); self.homes.len()];
        for ((cloth, homes), memory) in model.cloths().iter().zip(&self.homes).zip(&mut memories) {
            homes.iter().for_each(|&(worker, band)| self.workers[worker].recall(band, cloth, memory));
        }
        memories
    }

    fn remember(&mut self, model: &Model, memories: &[Memory]) {
        for ((cloth, homes), memory) in model.cloths().iter().zip(&self.homes).zip(memories) {
            homes.iter().for_each(|&(worker, band)| self.workers[worker].remember(self.zero, band, cloth, memory));
        }
    }

    fn memory_bytes(&self) -> u64 {
        let bands = self.workers.iter().flat_map(|worker| &worker.bands);
        let bytes = |band: &Band<L>| {
            band.triangles.as_ref().map_or(0, triangles::Triangles::memory_bytes)
                + size_of_val(&band.packets[..])
                + size_of_val(&band.load_slots[..])
                + size_of_val(&band.loads[..])
        };
        let tables = self.homes.len() * size_of::<springs::WeightTable<L>>();
        let solvers: usize = self.workers.iter().map(Worker::solver_bytes).sum();
        (bands.map(bytes).sum::<usize>() + tables + solvers) as u64
    }
}

impl<L: Lanes> Backend for Cpu<L> {
    type Real = L;
    type Boxes = bvh::Bvh<L>;
    type Solver = contacts::Packets<L>;

    fn zero(&self) -> L {
        self.zero
    }

    fn slots(cloth: &ClothModel) -> (Vec<u32>, usize) {
        let stride = partition::size(cloth)[0].next_multiple_of(L::COUNT) as u32;
        let places = cloth.vertices().map(|vertex| partition::place(cloth, vertex));
        (places.map(|(column, row)| row * stride + column).collect(), lanes(cloth, L::COUNT))
    }

    fn advance(&mut self, span: &Span, coupling: Option<Coupling<L>>, finishes: bool) -> Progress {
        let mut couplings: Vec<Vec<_>> = self.workers.iter().map(|_| Vec::new()).collect();
        if let Some(mut coupling) = coupling {
            for &(worker, band) in self.homes.iter().flatten() {
                let Band { cloth, ref rows, packets_a_row, .. } = self.workers[worker].bands[band];
                let stride = packets_a_row * L::COUNT;
                couplings[worker].push(coupling.take(cloth, rows.start * stride..rows.end * stride));
            }
        }
        let threads = Threads(self.pool.as_deref().filter(|_| self.workers.len() > 1));
        let mut jobs = self.workers.iter_mut().zip(&mut couplings);
        // The caller keeps to the first worker, whose particles then stay in its cache.
        let queues = (Mutex::new(jobs.next()), Mutex::new(jobs));
        threads.together(|is_caller| {
            let job = match is_caller {
                true => queues.0.lock().unwrap_or_else(PoisonError::into_inner).take(),
                false => queues.1.lock().unwrap_or_else(PoisonError::into_inner).next(),
            };
            job.into_iter().for_each(|(worker, own)| worker.advance(self.zero, span, &self.origins, own, finishes));
        });
        let non_finite = self.workers.iter().filter_map(|worker| worker.progress.non_finite).min();
        let mut effort = crate::Effort::default();
        self.workers.iter().for_each(|worker| effort += worker.progress.effort);
        if finishes && non_finite.is_none() {
            self.follow_cloths(span.model);
        }
        Progress { non_finite, effort }
    }
}
