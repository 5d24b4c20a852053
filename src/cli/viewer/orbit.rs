//! Moves the camera by mouse. Motions are in shares of the pane's shorter side.

use crate::glam::{DQuat, DVec2, DVec3};
use crate::scene::Camera;

/// In radians for a drag across the pane.
const TURN: f64 = 4.0;
/// In radians. Straight above or below, the view would spin.
const MIN_POLE_ANGLE: f64 = 0.02;
/// The distance changes by this factor for each notch of the wheel.
const ZOOM: f64 = 0.88;

pub fn orbit(camera: &mut Camera, motion: DVec2) {
    let offset = camera.position - camera.target;
    let from_pole = offset.angle_between(DVec3::Y) - TURN * motion.y;
    let azimuth = offset.x.atan2(offset.z) - TURN * motion.x;
    let from_pole = from_pole.clamp(MIN_POLE_ANGLE, std::f64::consts::PI - MIN_POLE_ANGLE);
    let turn = DQuat::from_rotation_y(azimuth) * DQuat::from_rotation_x(from_pole);
    camera.position = camera.target + turn * DVec3::Y * offset.length();
}

/// Keeps what is at the target's depth under the pointer as it goes between two rays.
pub fn pan(camera: &mut Camera, [from, to]: [DVec3; 2]) {
    let shift = at_depth_of(camera, from, camera.target) - at_depth_of(camera, to, camera.target);
    camera.position += shift;
    camera.target += shift;
}

pub fn zoom(camera: &mut Camera, notches: f64) {
    magnify(camera, ZOOM.powf(-notches.clamp(-20.0, 20.0)));
}

pub fn magnify(camera: &mut Camera, factor: f64) {
    let offset = (camera.position - camera.target) / factor;
    camera.position = camera.target + offset.clamp_length(1e-3, 1e5);
}

/// The point on a ray from the eye that is as far ahead as `other`.
pub fn at_depth_of(camera: &Camera, ray: DVec3, other: DVec3) -> DVec3 {
    let forward = camera.target - camera.position;
    camera.position + ray * ((other - camera.position).dot(forward) / ray.dot(forward))
}
