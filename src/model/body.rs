//! The colliders that have a mass.

use glam::DVec3;

use super::collider_name;
use super::fingers::Finger;
use crate::scene::{Collider, Scene, Shape, orientation};
use crate::warning::{Warning, WarningKind};

/// Between bodies whose masses differ more, contacts that are taken in turn do not converge.
const MAX_MASS_RATIO: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub struct BodyModel {
    /// Its index among the colliders.
    pub collider: usize,
    /// In kg.
    pub mass: f64,
    /// About its own axes, in kg·m².
    pub inertia: DVec3,
    pub finger: Option<Finger>,
}

impl BodyModel {
    pub(super) fn new((index, collider): (usize, &Collider)) -> Option<Self> {
        let mass = collider.mass?;
        Some(Self { collider: index, mass, inertia: mass * gyration(collider.shape), finger: None })
    }

    /// The fastest that it turns while it tumbles freely from its start, in rad/s.
    pub(super) fn peak_spin(&self, collider: &Collider) -> f64 {
        let spin = orientation(collider.rotation).inverse() * collider.angular_velocity;
        let (momentum, least, most) = (self.inertia * spin, self.inertia.min_element(), self.inertia.max_element());
        ((spin.dot(momentum) * (least + most) - momentum.length_squared()) / (least * most)).max(0.0).sqrt()
    }
}

/// The moments of inertia for each kg, in m².
fn gyration(shape: Shape) -> DVec3 {
    let (core, radius) = shape.core_and_radius();
    if radius == 0.0 {
        return ((core * core).element_sum() - core * core) / 3.0;
    }
    // A rod, and the two halves of a ball at its ends.
    let (half, square) = (core.y, radius * radius);
    let rod = half / (half + 2.0 * radius / 3.0);
    let along = rod * square / 2.0 + (1.0 - rod) * 0.4 * square;
    let across =
        rod * (square / 4.0 + half * half / 3.0) + (1.0 - rod) * (0.4 * square + half * (half + 0.75 * radius));
    DVec3::new(across, along, across)
}

pub(super) fn crushing_warning(scene: &Scene, bodies: &[BodyModel]) -> Option<Warning> {
    let by_mass = |a: &&BodyModel, b: &&BodyModel| a.mass.total_cmp(&b.mass);
    let (heavy, light) = (bodies.iter().max_by(by_mass)?, bodies.iter().rev().min_by(by_mass)?);
    let [heavy_name, light_name] =
        [heavy, light].map(|body| collider_name(&scene.colliders[body.collider], body.collider));
    let ratio = heavy.mass / light.mass;
    (heavy.mass > MAX_MASS_RATIO * light.mass).then(|| {
        WarningKind::MassRatio.with(format!(
            "{heavy_name} has {ratio:.0} times the mass of {light_name}; if it presses that on a floor or on cloth, \
             it will sink in, bounce or squeeze it through. Keep bodies that pile up within {MAX_MASS_RATIO} times"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_of_inertia_are_those_of_the_filled_shape() {
        let shapes = [
            Shape::Sphere { radius: 0.9 },
            Shape::Capsule { radius: 0.4, length: 1.1 },
            Shape::Box { size: DVec3::new(0.5, 1.0, 1.5) },
        ];
        for shape in shapes {
            let (core, radius) = shape.core_and_radius();
            let cell = |index: u32| (glam::uvec3(index % 80, index / 80 % 80, index / 6400).as_dvec3() - 39.5) / 40.0;
            let inside = (0..512_000).map(cell).filter(|point| point.distance(point.clamp(-core, core)) <= radius);
            let (sum, count) = inside.fold((DVec3::ZERO, 0.0), |(sum, count), point| {
                (sum + point.length_squared() - point * point, count + 1.0)
            });
            assert!((sum / count / gyration(shape)).abs_diff_eq(DVec3::ONE, 0.01), "{shape:?}: {}", sum / count);
        }
    }
}
