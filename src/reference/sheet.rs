//! One cloth of the reference, with its springs in a list.

use glam::DVec3;

use crate::model::{ClothModel, Spring, Triangles};
use crate::physics::integrate::Motion;
use crate::physics::load::Load;
use crate::physics::real::Vector;
use crate::physics::spring::Law;
use crate::physics::triangle::face_normal;
use crate::physics::{Particle, Site};
use crate::solver::Patch;

/// Vertices are counted from the cloth's first.
pub struct Sheet<'a> {
    pub cloth: &'a ClothModel,
    pub particles: &'a mut [Particle<f64>],
    pub loads: &'a [Load<f64>],
    pub springs: &'a [([u32; 2], Spring)],
    /// The index of every collider that is no rigid body.
    pub colliders: &'a [u32],
}

/// The springs of a cloth, with the parts that join the same two vertices added up.
pub fn merged_springs(cloth: &ClothModel) -> Vec<([u32; 2], Spring)> {
    let mut springs = Vec::new();
    cloth.for_each_spring(|ends, spring| springs.push((ends.map(|end| end - cloth.vertices().start), spring)));
    springs.sort_by_key(|&(ends, _)| ends);
    springs.dedup_by(|(ends, part), (kept_ends, kept)| {
        if ends == kept_ends {
            kept.stiffness += part.stiffness;
            kept.bending += part.bending;
        }
        ends == kept_ends
    });
    springs.shrink_to_fit();
    springs
}

impl Sheet<'_> {
    fn sum_triangles(
        &self,
        mesh: &Triangles,
        law: impl Law<f64>,
        sums: &mut [Vector<f64>],
        normals: &mut [Vector<f64>],
    ) {
        normals.fill(Vector::zero(0.0));
        for element in &mesh.elements {
            let vertices = element.vertices.map(|vertex| vertex as usize);
            let corners = vertices.map(|vertex| self.particles[vertex]);
            let parts = element.triangle.map(f64::from).parts(law, &self.cloth.stencil.moduli(), &corners);
            vertices.iter().zip(parts).for_each(|(&vertex, part)| sums[vertex] = sums[vertex] + part);
            if !normals.is_empty() {
                let normal = face_normal(&corners.map(|corner| law.sampled(corner)));
                vertices[..3].iter().for_each(|&vertex| normals[vertex] = normals[vertex] + normal);
            }
        }
    }
}

impl Patch<f64> for Sheet<'_> {
    fn enable<T>(_: f64, work: impl FnOnce() -> T) -> T {
        work()
    }

    fn row_length(&self) -> usize {
        self.particles.len()
    }

    fn particles(&mut self) -> &mut [Particle<f64>] {
        self.particles
    }

    fn first_row(&self) -> usize {
        0
    }

    fn share(&mut self) {}

    fn locate(&self, vertex: u32) -> usize {
        (vertex - self.cloth.vertices().start) as usize
    }

    fn particle(&self, slot: usize) -> [DVec3; 2] {
        [self.particles[slot].position.into(), self.particles[slot].velocity.into()]
    }

    fn list_sites(&self, sites: &mut Vec<Site<f64>>) {
        sites.extend(self.cloth.vertices().zip(self.loads).map(|(vertex, &load)| {
            let weight = self.cloth.vertex_mass(vertex) / self.cloth.stencil.mass;
            let (weight, load) = if weight > 0.0 { (weight, load) } else { (1.0, Load::pin()) };
            Site { weight, inverse_weight: 1.0 / weight, load }
        }));
    }

    fn sum_springs(&mut self, law: impl Law<f64>, sums: &mut [Vector<f64>], normals: &mut [Vector<f64>]) {
        sums.fill(Vector::zero(0.0));
        if let Some(mesh) = &self.cloth.mesh {
            return self.sum_triangles(mesh, law, sums, normals);
        }
        for &(ends, spring) in self.springs {
            let [first, second] = ends.map(|vertex| vertex as usize);
            let (vector, factor) = law.part(spring, true, self.particles[second].relative_to(self.particles[first]));
            sums[first] = sums[first].add_scaled(vector, factor);
            sums[second] = sums[second].add_scaled(vector, if law.is_opposed() { -factor } else { factor });
        }
        let first = self.cloth.vertices().start;
        let position = |vertex: u32| law.sampled(self.particles[(vertex - first) as usize]).position.into();
        for (normal, vertex) in normals.iter_mut().zip(first..) {
            *normal = self.cloth.normal(vertex, position).into();
        }
    }

    fn nearby(&self, _: usize, _: &Motion<f64>, _: bool) -> &[u32] {
        self.colliders
    }

    fn combine(&mut self, rows: &[DVec3], _: fn(DVec3, DVec3) -> DVec3) -> DVec3 {
        rows[0]
    }
}
