//! Projection, picking rays and automatic framing.

use glam::dcamera::rh::proj::directx::{orthographic, perspective};
use glam::dcamera::rh::view::look_to_mat4;
use glam::{DMat3, DMat4, DVec2, DVec3, Mat4, Vec3};

use crate::backends::gpu::shader_struct;
use crate::model::{Model, core_and_radius};
use crate::physics::motion::ColliderState;
use crate::scene::{Camera, Collider, Shape, default_field_of_view};
use crate::state::State;

const TO_SUN: DVec3 = DVec3::new(-0.42, 0.78, 0.46);
const TO_DEFAULT_EYE: DVec3 = DVec3::new(0.5, 0.42, 0.76);

impl Camera {
    /// Returns the scene's camera, or else one that frames the cloth and what it will fall on.
    pub fn of(model: &Model) -> Self {
        let corners = model.cloths().iter().flat_map(|cloth| {
            // Cloth that is pinned will hang below its pins.
            let hanging = cloth.pins().first().map(|&pin| {
                let down = model.scene().world.gravity.normalize_or_zero();
                cloth.initial_position(pin) + down * cloth.extent() * std::f64::consts::FRAC_1_SQRT_2
            });
            cloth.initial_corners().into_iter().chain(hanging)
        });
        Self::framing(model, corners, &model.initial_colliders())
    }

    /// Returns the scene's camera, or else one that frames the cloth as it is in `state`.
    pub fn of_state(state: &State) -> Self {
        Self::framing(state.model(), state.positions.iter().map(|position| position.as_dvec3()), &state.colliders)
    }

    /// Without `points` of cloth, it takes in the colliders that have an end.
    fn framing(model: &Model, points: impl Iterator<Item = DVec3>, states: &[ColliderState]) -> Self {
        if let Some(camera) = model.scene().camera {
            return camera;
        }
        let colliders = model.scene().colliders.iter().zip(model.solids()).zip(states);
        let ends = |((collider, solid), state): ((&Collider, &Option<_>), &ColliderState)| {
            let (core, radius) = core_and_radius(collider, solid.as_ref());
            let reach = DMat3::from_quat(state.orientation).abs() * core + radius;
            [state.position - reach, state.position + reach]
        };
        let is_plane = |own: &((&Collider, _), _)| own.0.0.shape == Shape::Plane;
        let solids = colliders.clone().filter(|own| !is_plane(own)).flat_map(ends);
        let grow = |(low, high): (DVec3, DVec3), point: DVec3| (low.min(point), high.max(point));
        let points = points.chain(solids.clone().filter(|_| model.cloths().is_empty()));
        let cloth = points.map(|point| (point, point)).reduce(|ends, (point, _)| grow(ends, point));
        let cloth = cloth.unwrap_or((DVec3::NEG_ONE, DVec3::ONE));
        let (middle, size) = (cloth.0.midpoint(cloth.1), cloth.0.distance(cloth.1).max(1e-4));
        let feet = colliders.filter(is_plane).map(|(_, state)| {
            let up = state.orientation * DVec3::Y;
            middle - up * up.dot(middle - state.position)
        });
        let scenery = solids.chain(feet);
        // Far or huge colliders would shrink the cloth to a dot.
        let (low, high) = scenery.filter(|point| point.distance(middle) < 1.5 * size).fold(cloth, grow);
        let distance = 0.5 * low.distance(high).max(size) / (default_field_of_view().to_radians() / 2.0).tan();
        Self::new(low.midpoint(high) + TO_DEFAULT_EYE.normalize() * distance, low.midpoint(high))
    }

    /// Returns the unit direction from the camera through `pixel`, measured from the top left of a picture of `size`.
    pub fn ray(&self, pixel: [f64; 2], size: [u32; 2]) -> DVec3 {
        let in_view = self.intrinsics(size).inverse() * DVec2::from(pixel).extend(1.0);
        self.extrinsics().inverse().transform_vector3(in_view).normalize()
    }

    /// Returns the world-to-camera matrix, in OpenCV's convention: X right, Y down and Z forward.
    pub fn extrinsics(&self) -> DMat4 {
        DMat4::from_scale(DVec3::new(1.0, -1.0, -1.0)) * self.view()
    }

    /// Returns the matrix from camera coordinates (see [`extrinsics`](Self::extrinsics)) to pixels in a picture of
    /// `size`.
    ///
    /// The centre of the top left pixel is at (0.5, 0.5).
    pub fn intrinsics(&self, size: [u32; 2]) -> DMat3 {
        let middle = glam::UVec2::from(size).as_dvec2().max(DVec2::ONE) / 2.0;
        DMat3::from_scale_angle_translation(DVec2::splat(middle.min_element() / self.spread()), 0.0, middle)
    }

    fn view(&self) -> DMat4 {
        let along = self.target - self.position;
        self.up.map_or_else(
            || looking(self.position, along),
            |up| look_to_mat4(self.position, along.normalize(), up.normalize()),
        )
    }

    /// Half of the picture's shorter side, at a distance of one.
    fn spread(&self) -> f64 {
        (self.field_of_view.to_radians() / 2.0).tan()
    }

    /// The nearest and the farthest that is drawn, in m.
    pub(super) fn depth_range(&self) -> [f64; 2] {
        [0.01, 100.0].map(|factor| factor * self.position.distance(self.target).max(1e-6))
    }

    /// With the depths 0 and 1 at those distances (m).
    pub(super) fn clip_from_world(&self, [width, height]: [u32; 2], [first, last]: [f64; 2]) -> Mat4 {
        let aspect = f64::from(width) / f64::from(height);
        let projection = perspective(2.0 * (self.spread() / aspect.min(1.0)).atan(), aspect, first, last);
        (projection * self.view()).as_mat4()
    }
}

fn looking(eye: DVec3, along: DVec3) -> DMat4 {
    let along = along.normalize_or(DVec3::NEG_Z);
    look_to_mat4(eye, along, if along.y.abs() < 0.999_999 { DVec3::Y } else { DVec3::NEG_Z })
}

shader_struct!(Lens {
    clip_from_world: Mat4,
    sun_from_world: Mat4,
    sky_from_world: Mat4,
    eye: Vec3,
    radius: f32,
    focus: Vec3,
    encodes_srgb: u32,
    to_sun: Vec3,
});

impl Lens {
    pub fn new(camera: &Camera, size: [u32; 2], encodes_srgb: bool) -> Self {
        let distance = camera.position.distance(camera.target).max(1e-6);
        let [near, far] = camera.depth_range();
        let radius = 0.8 * distance;
        let light = |towards: DVec3| {
            let eye = camera.target + towards.normalize() * 3.0 * radius;
            (orthographic(-radius, radius, -radius, radius, 0.0, 6.0 * radius) * looking(eye, -towards)).as_mat4()
        };
        Self {
            // Near and far are swapped: a float depth is then as fine far away as nearby.
            clip_from_world: camera.clip_from_world(size, [far, near]),
            sun_from_world: light(TO_SUN),
            sky_from_world: light(DVec3::Y),
            eye: camera.position.as_vec3(),
            radius: radius as f32,
            focus: camera.target.as_vec3(),
            encodes_srgb: encodes_srgb.into(),
            to_sun: TO_SUN.normalize().as_vec3(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ray_through_a_pixel_is_drawn_at_that_pixel() {
        let camera = Camera::new([1.0, 2.0, 3.0], [0.0, 0.5, 0.0]);
        for size in [[800, 600], [300, 900]] {
            let point = camera.position + 2.0 * camera.ray([100.0, 250.0], size);
            let clip = Lens::new(&camera, size, false).clip_from_world.project_point3(point.as_vec3());
            let pixel = glam::vec2(1.0 + clip.x, 1.0 - clip.y) / 2.0 * glam::UVec2::from(size).as_vec2();
            assert!(pixel.distance(glam::vec2(100.0, 250.0)) < 0.01, "{pixel}");
        }
    }
}
