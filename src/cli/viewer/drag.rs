//! Picks cloth or a sphere under the pointer, and carries it along.

use crate::glam::DVec3;
use crate::scene::{Camera, Shape};
use crate::{Model, Result, Simulation, State};

use super::orbit::at_depth_of;
use super::spheres::above_floors;

/// The hand holds all vertices within this share of the cloth's side, so that it does not pull a spike.
const HAND_SHARE: f64 = 0.035;
/// The strength of the hand over the cloth's mass, in m/s².
const STRENGTH: f64 = 60.0;
/// In m/s. A sphere that jumped with the pointer would hit the cloth like a bullet.
const MAX_SPHERE_SPEED: f64 = 4.0;

pub struct Drag {
    /// Where the pointer holds it, in m.
    point: DVec3,
    held: Held,
}

enum Held {
    /// Each vertex with its offset from the pointer, and the force on each (N).
    Cloth { vertices: Vec<(u32, DVec3)>, force: f64 },
    /// The offset leads from its surface to its centre.
    Sphere { index: usize, offset: DVec3 },
}

impl Drag {
    /// Takes hold of the nearest thing on a ray from the eye.
    pub fn pick(simulation: &mut Simulation, eye: DVec3, ray: DVec3) -> Result<Option<Self>> {
        let (state, model) = (simulation.state()?, simulation.model());
        let (cloth, sphere) = (nearest_triangle(model, &state, eye, ray), nearest_sphere(model, &state, eye, ray));
        // Coarse cloth may sag a little into the sphere that it lies on.
        let cloth = cloth.filter(|&(distance, _)| sphere.is_none_or(|(behind, _)| distance < 1.01 * behind));
        if let Some((distance, triangle)) = cloth {
            let point = eye + ray * distance;
            return Ok(Some(Self { point, held: handful(model, &state, triangle, point) }));
        }
        Ok(sphere.map(|(distance, index)| {
            let point = eye + ray * distance;
            let offset = state.colliders[index].position - point;
            Self { point, held: Held::Sphere { index, offset } }
        }))
    }

    pub fn point_along(&mut self, camera: &Camera, ray: DVec3) {
        self.point = at_depth_of(camera, ray, self.point);
    }

    /// Call it before each frame.
    pub fn pull(&self, simulation: &mut Simulation) -> Result<()> {
        match &self.held {
            Held::Cloth { vertices, force } => {
                vertices.iter().try_for_each(|&(vertex, offset)| simulation.grab(vertex, self.point + offset, *force))
            }
            &Held::Sphere { index, offset } => {
                let collider = simulation.colliders()[index];
                let reach = MAX_SPHERE_SPEED / simulation.model().scene().solver.fps;
                let goal = above_floors(simulation.scene(), self.point + offset, offset.length());
                simulation.move_collider(index, collider.position.move_towards(goal, reach), collider.orientation)
            }
        }
    }

    pub fn release(&self, simulation: &mut Simulation) {
        if let Held::Cloth { vertices, .. } = &self.held {
            vertices.iter().for_each(|&(vertex, _)| simulation.release_grab(vertex));
        }
    }

    /// Its index among the colliders, if it holds one.
    pub fn sphere(&self) -> Option<usize> {
        if let Held::Sphere { index, .. } = self.held { Some(index) } else { None }
    }

    pub fn name(&self) -> &'static str {
        match self.held {
            Held::Cloth { .. } => "cloth",
            Held::Sphere { .. } => "sphere",
        }
    }
}

/// The vertices of `triangle`, and those near it in the weave: layers that only touch are left behind.
fn handful(model: &Model, state: &State, triangle: [u32; 3], point: DVec3) -> Held {
    let cloth = &model.cloths()[model.cloths().partition_point(|cloth| cloth.vertices().end <= triangle[0])];
    let uvs: Vec<_> = model.uvs().collect();
    // A mesh may use the same UVs in distant places.
    let reach = if cloth.grid_particles().is_some() { f64::INFINITY } else { HAND_SHARE * cloth.area().sqrt() };
    let is_near = |&vertex: &u32| {
        let in_weave = uvs[vertex as usize].distance(uvs[triangle[0] as usize]);
        f64::from(in_weave) < HAND_SHARE && state.positions[vertex as usize].as_dvec3().distance(point) < reach
    };
    let held = cloth.vertices().filter(|vertex| triangle.contains(vertex) || is_near(vertex));
    let vertices: Vec<_> = held.map(|vertex| (vertex, state.positions[vertex as usize].as_dvec3() - point)).collect();
    Held::Cloth { force: (STRENGTH * cloth.mass() / vertices.len() as f64).clamp(1e-9, 1e9), vertices }
}

pub fn nearest_triangle(model: &Model, state: &State, eye: DVec3, ray: DVec3) -> Option<(f64, [u32; 3])> {
    let hit = |triangle: [u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| state.positions[vertex as usize].as_dvec3() - eye);
        // The ray passes inside if it is on the same side of all three edges.
        let sides = DVec3::new(ray.dot(b.cross(c)), ray.dot(c.cross(a)), ray.dot(a.cross(b)));
        let distance = a.dot(b.cross(c)) / sides.element_sum();
        let is_inside = sides.min_element() >= 0.0 || sides.max_element() <= 0.0;
        (is_inside && distance > 0.0 && distance.is_finite()).then_some((distance, triangle))
    };
    model.triangles().filter_map(hit).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// Of those that nothing else moves.
fn nearest_sphere(model: &Model, state: &State, eye: DVec3, ray: DVec3) -> Option<(f64, usize)> {
    let hit = |index: usize| {
        let collider = Some(&model.scene().colliders[index]).filter(|own| own.keys.is_empty() && own.mass.is_none())?;
        let Shape::Sphere { radius } = collider.shape else { return None };
        let centre = state.colliders[index].position - eye;
        let distance = centre.dot(ray) - (radius * radius - centre.reject_from_normalized(ray).length_squared()).sqrt();
        (distance > 0.0).then_some((distance, index))
    };
    (0..state.colliders.len()).filter_map(hit).min_by(|a, b| a.0.total_cmp(&b.0))
}
