//! Places the spheres that the user adds, resizes and drags.

use crate::Scene;
use crate::glam::{DQuat, DVec3};
use crate::scene::{Camera, Collider, Shape, orientation};

/// Of the distance from the eye to its target: a new sphere's radius, and how far beside the target it is.
const RADIUS_SHARE: f64 = 0.05;
const OFFSET_SHARE: f64 = 0.2;
/// In radians. No number of new spheres comes round to the same place.
const GOLDEN_ANGLE: f64 = 2.4;

/// Returns its index.
pub fn add(scene: &mut Scene, camera: &Camera) -> usize {
    let is_free =
        |number: &u32| scene.colliders.iter().all(|collider| collider.name != Some(format!("sphere {number}")));
    let (number, ahead) = ((1..).find(is_free).unwrap_or_default(), camera.target - camera.position);
    let beside =
        DQuat::from_rotation_y(GOLDEN_ANGLE * f64::from(number - 1)) * ahead.cross(DVec3::Y).normalize_or(DVec3::X);
    let radius = RADIUS_SHARE * ahead.length();
    let centre = above_floors(scene, camera.target + beside * OFFSET_SHARE * ahead.length(), radius);
    scene.colliders.push(Collider::sphere(radius).at(centre).named(format!("sphere {number}")));
    scene.colliders.len() - 1
}

/// With the pins that are attached to it.
pub fn remove(scene: &mut Scene, index: usize) {
    let removed = scene.colliders.remove(index);
    scene.cloths.iter_mut().for_each(|cloth| cloth.detach(&removed));
}

/// The nearest place to a `centre` at which a sphere leaves room for cloth between itself and each plane.
pub fn above_floors(scene: &Scene, centre: DVec3, radius: f64) -> DVec3 {
    let room = radius + scene.cloths.iter().map(|cloth| cloth.material.thickness).fold(0.0, f64::max);
    scene.colliders.iter().filter(|collider| collider.shape == Shape::Plane).fold(centre, |centre, plane| {
        let up = orientation(plane.rotation) * DVec3::Y;
        centre + up * (room - up.dot(centre - plane.position)).max(0.0)
    })
}
