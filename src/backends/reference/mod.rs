//! The oracle: f64, one thread, world coordinates, lists of springs and contacts, and every collider.
//!
//! It shares the formulas with the other backends but none of their tricks, so that agreement
//! with it means something.

mod contacts;
mod sheet;
mod sweep_and_prune;

use glam::{DVec3, Vec3};

use crate::Effort;
use crate::checkpoint::Particles;
use crate::geometry::bvh::bounds_f64;
use crate::limits::MAX_REFERENCE_PARTICLES;
use crate::math::Vector;
use crate::model::{ClothModel, Model};
use crate::physics::Particle;
use crate::physics::forces::load::Load;
use crate::physics::forces::spring::Spring;
use crate::pipeline::contact::Coupling;
use crate::pipeline::integrators::{Memory, Obstacles, Solver, Task};
use crate::pipeline::{Backend, Edits, HostEngine, Progress, Span};
use sheet::{Sheet, merged_springs};

pub(crate) struct Reference {
    particles: Vec<Particle<f64>>,
    loads: Vec<Load<f64>>,
    /// For each cloth.
    springs: Vec<Vec<([u32; 2], Spring)>>,
    solvers: Vec<Solver<f64>>,
    contact_forces: Vec<Vec<Vector<f64>>>,
    /// For each vertex, while they are measured.
    reactions: Vec<Vector<f64>>,
}

impl Reference {
    pub fn check_fits(model: &Model) -> crate::Result<()> {
        let count = model.particles();
        if count > MAX_REFERENCE_PARTICLES as usize {
            let problem = format!(
                "{count} particles are too many for the reference backend; \
                 use at most {MAX_REFERENCE_PARTICLES}, or another backend"
            );
            return Err(model.invalid_size(problem));
        }
        super::footprint::check(model, true)
    }

    pub fn new(model: &Model) -> Self {
        let (zero, count) = (Vector::zero(0.0), model.particles());
        let still = Particle { position: zero, velocity: zero };
        Self {
            particles: vec![still; count],
            loads: vec![Load::acceleration(DVec3::ZERO); count],
            springs: Vec::new(),
            reactions: Vec::new(),
            contact_forces: vec![Vec::new(); model.cloths().len()],
            solvers: model.cloths().iter().map(|_| Solver::default()).collect(),
        }
    }
}

impl HostEngine for Reference {
    fn apply(&mut self, model: &Model, edits: &Edits) {
        if edits.model_changed {
            self.springs = model.cloths().iter().map(merged_springs).collect();
            self.contact_forces.iter_mut().for_each(Vec::clear);
        }
        self.solvers.iter_mut().for_each(Solver::forget_sites);
        for (index, cloth) in model.cloths().iter().enumerate() {
            for vertex in cloth.vertices() {
                let particle = &mut self.particles[vertex as usize];
                if let Some(field) = edits.positions.get(&index) {
                    particle.position = field.position(cloth, vertex, DVec3::ZERO).into();
                }
                if let Some(field) = edits.velocities.get(&index) {
                    particle.velocity = field.velocity(cloth, vertex).into();
                }
            }
        }
        for (&cloth, teleport) in &edits.teleports {
            for vertex in model.cloths()[cloth].vertices() {
                let [position, velocity] = self.particle(model, vertex);
                self.set_particle(
                    model,
                    vertex,
                    teleport.positions.transform_point3(position),
                    teleport.velocities * velocity,
                );
            }
        }
        for (&vertex, &kick) in &edits.kicks {
            let velocity = &mut self.particles[vertex as usize].velocity;
            *velocity = *velocity + kick.into();
        }
        for (&vertex, &load) in &edits.loads {
            self.loads[vertex as usize] = load;
        }
    }

    fn read(&self, model: &Model, cloth: usize, [positions, velocities]: [&mut [Vec3]; 2]) {
        for (local, vertex) in model.cloths()[cloth].vertices().enumerate() {
            let Particle { position, velocity } = self.particles[vertex as usize];
            (positions[local], velocities[local]) = (narrow(position), narrow(velocity));
        }
    }

    fn bounds(&self, model: &Model, cloth: usize) -> ([DVec3; 2], f64) {
        let particles = model.cloths()[cloth].vertices().map(|vertex| self.particles[vertex as usize]);
        let speed = particles.clone().map(|particle| particle.velocity.length()).fold(0.0, f64::max);
        (bounds_f64(particles.map(|particle| particle.position.into())), speed)
    }

    fn read_exactly(&self, model: &Model) -> (Vec<DVec3>, Particles) {
        let particles = self.particles.iter().map(|particle| [particle.position.into(), particle.velocity.into()]);
        (vec![DVec3::ZERO; model.cloths().len()], Particles::Double(particles.collect()))
    }

    fn memory(&self, model: &Model) -> Vec<Memory> {
        let of_cloth = |(solver, cloth): (&Solver<f64>, &ClothModel)| {
            let mut memory = Memory::default();
            solver.recall((0..cloth.vertices().len()).map(|item| (item, 0)), &mut memory);
            memory
        };
        self.solvers.iter().zip(model.cloths()).map(of_cloth).collect()
    }

    fn remember(&mut self, _: &Model, memories: &[Memory]) {
        for (solver, memory) in self.solvers.iter_mut().zip(memories) {
            solver.remember(0.0, (0..).map(|item| (item, 0)), memory.step_control, &memory.histories);
        }
    }

    fn origin(&self, _: usize) -> DVec3 {
        DVec3::ZERO
    }

    fn set_particle(&mut self, _: &Model, vertex: u32, position: DVec3, velocity: DVec3) {
        self.particles[vertex as usize] = Particle { position: position.into(), velocity: velocity.into() };
    }

    fn particle(&mut self, _: &Model, vertex: u32) -> [DVec3; 2] {
        let Particle { position, velocity } = self.particles[vertex as usize];
        [position.into(), velocity.into()]
    }

    fn set_load(&mut self, model: &Model, vertex: u32, load: Load<f64>) {
        self.solvers[model.cloth_index(vertex)].forget_sites();
        self.loads[vertex as usize] = load;
    }

    fn measure_reactions(&mut self, model: &Model) {
        self.reactions = vec![Vector::zero(0.0); model.particles()];
    }

    fn take_reactions(&mut self, _: &Model) -> Vec<Vec3> {
        self.reactions.drain(..).map(narrow).collect()
    }

    fn helpers(&self) -> Option<&crate::threads::ThreadPool> {
        None
    }

    fn memory_bytes(&self) -> u64 {
        let springs: usize = self.springs.iter().map(|springs| size_of_val(&springs[..])).sum();
        let solvers: usize = self.solvers.iter().map(Solver::memory_bytes).sum();
        (springs + solvers + size_of_val(&self.particles[..]) + size_of_val(&self.loads[..])) as u64
    }
}

impl Backend for Reference {
    type Real = f64;
    type Boxes = sweep_and_prune::SweepAndPrune;
    type Solver = contacts::ContactList;

    fn zero(&self) -> f64 {
        0.0
    }

    fn slots(cloth: &ClothModel) -> (Vec<u32>, usize) {
        crate::model::plain_slots(cloth)
    }

    fn advance(&mut self, span: &Span, mut coupling: Option<Coupling<f64>>, finishes: bool) -> Progress {
        let (colliders, mut effort) = (&span.model.collider_set().primitives, Effort::default());
        let obstacles = &mut Obstacles::default();
        for (index, cloth) in span.model.cloths().iter().enumerate() {
            let own = cloth.vertices().start as usize..cloth.vertices().end as usize;
            let mut coupling = coupling.as_mut().and_then(|coupling| coupling.take(index, 0..own.len()));
            let reactions = self.reactions.get_mut(own.clone()).unwrap_or_default();
            let (particles, loads) = (&mut self.particles[own.clone()], &self.loads[own]);
            let (springs, contact_forces) = (&self.springs[index], &mut self.contact_forces[index]);
            let sheet = &mut Sheet { cloth, particles, loads, springs, colliders, contact_forces, reactions };
            let task = Task::new(0.0, span, cloth, DVec3::ZERO);
            coupling.iter().for_each(|coupling| coupling.feed_back(sheet, &task, obstacles));
            effort += self.solvers[index].advance(sheet, task, obstacles);
            coupling.iter_mut().for_each(|coupling| coupling.capture(sheet, &task));
        }
        // Judged in f32, in which the state is handed out.
        let is_finite =
            |particle: &Particle<f64>| narrow(particle.position).is_finite() && narrow(particle.velocity).is_finite();
        let non_finite = finishes.then(|| self.particles.iter().position(|particle| !is_finite(particle)));
        Progress { non_finite: non_finite.flatten().map(|vertex| vertex as u32), effort }
    }
}

fn narrow(vector: Vector<f64>) -> Vec3 {
    DVec3::from(vector).as_vec3()
}
