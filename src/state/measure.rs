//! Energies, strain and penetration of a state, in f64 on the host.

use glam::DVec3;

use super::State;
use crate::Result;
use crate::model::{ClothModel, Model, deepest};
use crate::physics::Particle;
use crate::physics::collider::is_within_reach;
use crate::physics::forces::spring::Spring;
use crate::physics::forces::triangle::{CORNERS, Triangle, thread_normal, weighted_span};

/// The energies (J), strain and penetration of a state, over all cloths and rigid bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Measurements {
    /// The kinetic energy, in J.
    pub kinetic_energy: f64,
    /// The gravitational potential energy, in J. It is zero at the world's origin.
    pub potential_energy: f64,
    /// The elastic energy of stretch and shear, or of all springs in a cloth with textbook springs, in J.
    pub stretch_energy: f64,
    /// The elastic energy of the material's bending, in J.
    pub bending_energy: f64,
    /// The mean strain, |length / rest length − 1|, along warp and weft, over grid edges and mesh triangles.
    pub mean_strain: f64,
    /// The largest strain along warp or weft.
    pub max_strain: f64,
    /// The depth of the deepest free vertex inside a collider, in m. Mesh colliders have no inside, and do not count.
    pub max_penetration: f64,
}

impl State {
    /// Computes the energies, strain and penetration of this state.
    pub fn measure(&self) -> Result<Measurements> {
        self.check().map(|()| Measurements::new(self))
    }
}

impl Measurements {
    fn new(state: &State) -> Self {
        let (model, mut sums) = (state.model(), Self::default());
        let mut edges = 0.0;
        for cloth in model.cloths() {
            sums.add_energies(cloth, state, state.environment.gravity);
            edges += sums.add_strains(cloth, state);
            sums.add_penetration(cloth, state, model);
        }
        for body in &model.collider_set().bodies {
            let own = &state.colliders[body.collider];
            let spin = own.orientation.inverse() * own.angular_velocity;
            sums.kinetic_energy += (body.mass * own.velocity.length_squared() + spin.dot(body.inertia * spin)) / 2.0;
            sums.potential_energy -= body.mass * state.environment.gravity.dot(own.position);
        }
        sums.mean_strain /= f64::max(edges, 1.0);
        sums
    }

    /// Returns the sum of the kinetic, potential, stretch and bending energies, in J.
    pub fn total_energy(&self) -> f64 {
        self.kinetic_energy + self.potential_energy + self.stretch_energy + self.bending_energy
    }

    fn add_energies(&mut self, cloth: &ClothModel, state: &State, gravity: DVec3) {
        for vertex in cloth.vertices() {
            let mass = cloth.vertex_mass(vertex);
            let velocity = state.velocities[vertex as usize].as_dvec3();
            self.kinetic_energy += mass / 2.0 * velocity.length_squared();
            self.potential_energy -= mass * gravity.dot(state.exact_position(vertex));
        }
        for_each_triangle(cloth, state, |_, triangle, corners| {
            let moduli = &cloth.stencil.moduli();
            let energy = |span: Particle<f64>, spring: Spring| {
                spring.stiffness / 2.0 * (DVec3::from(span.position).length() - spring.rest_length).powi(2)
            };
            for (weights, spring) in triangle.stretch_springs(moduli) {
                self.stretch_energy += energy(weighted_span(weights, corners), spring);
            }
            let normal = thread_normal(triangle.threads(corners));
            for (index, modulus) in moduli.bends.into_iter().enumerate() {
                let bend = triangle.bend(index, corners, normal).position;
                self.bending_energy += modulus * triangle.bend_area / 2.0 * bend.dot(bend);
            }
        });
        cloth.for_each_spring(|[first, second], spring| {
            let length = state.exact_position(first).distance(state.exact_position(second));
            self.stretch_energy += spring.stiffness / 2.0 * (length - spring.rest_length).powi(2);
            self.bending_energy += spring.bending / 2.0 * length * length;
        });
    }

    /// Returns the number of edges.
    fn add_strains(&mut self, cloth: &ClothModel, state: &State) -> f64 {
        let mut edges = 0.0;
        for_each_strain(cloth, state, |_, strain| {
            (self.mean_strain, self.max_strain) = (self.mean_strain + strain, self.max_strain.max(strain));
            edges += 1.0;
        });
        edges
    }

    fn add_penetration(&mut self, cloth: &ClothModel, state: &State, model: &Model) {
        let middle = state.exact_position(cloth.middle_vertex());
        let distances = cloth.vertices().map(|vertex| state.exact_position(vertex).distance(middle));
        let radius = distances.fold(0.0, f64::max);
        for (collider, collider_state) in model.scene().colliders.iter().zip(&state.colliders) {
            let obstacle = cloth.obstacle(collider, collider_state);
            if collider.mesh.is_none() && cloth.meets(collider) && is_within_reach(&obstacle, middle, radius, 0.0) {
                let depth = deepest(&obstacle, cloth, model.attachments(), cloth.vertices(), |vertex| {
                    state.exact_position(vertex)
                });
                self.max_penetration = self.max_penetration.max(depth);
            }
        }
    }
}

/// Each |length / rest length − 1| along warp and weft, with the vertices of its edge or triangle.
pub(crate) fn for_each_strain(cloth: &ClothModel, state: &State, mut visit: impl FnMut(&[u32], f64)) {
    for_each_triangle(cloth, state, |vertices, triangle, corners| {
        for thread in [triangle.warp, triangle.weft] {
            visit(&vertices[..3], (DVec3::from(weighted_span(thread, corners).position).length() - 1.0).abs());
        }
    });
    for vertex in cloth.vertices().filter(|_| cloth.mesh.is_none()) {
        for ([_, next], rest_length) in cloth.neighbours(vertex).into_iter().zip(cloth.stencil.spacing) {
            if next != vertex {
                visit(
                    &[vertex, next],
                    (state.exact_position(vertex).distance(state.exact_position(next)) / rest_length - 1.0).abs(),
                );
            }
        }
    }
}

/// Of a mesh, with its vertices over all cloths.
pub(crate) fn for_each_triangle(
    cloth: &ClothModel,
    state: &State,
    mut visit: impl FnMut([u32; CORNERS], Triangle<f64>, &[Particle<f64>; CORNERS]),
) {
    let still = |vertex: u32| Particle { position: state.exact_position(vertex).into(), velocity: DVec3::ZERO.into() };
    for element in cloth.mesh.iter().flat_map(|mesh| &mesh.elements) {
        let vertices = element.vertices.map(|vertex| cloth.vertices().start + vertex);
        visit(vertices, element.triangle.map(f64::from), &vertices.map(still));
    }
}
