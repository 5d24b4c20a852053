//! A point on its way through a search.

use std::ops::{Add, Sub};

use glam::{Vec3A, Vec4, Vec4Swizzles};

/// When the round began, now, and at the horizon: one time to a lane, and the last twice.
#[derive(Clone, Copy, Default)]
pub struct Path {
    x: Vec4,
    y: Vec4,
    z: Vec4,
}

impl Path {
    #[inline(always)]
    pub fn new(start: Vec3A, now: Vec3A, last: Vec3A) -> Self {
        let lanes =
            glam::Mat4::from_cols(start.extend(0.0), now.extend(0.0), last.extend(0.0), last.extend(0.0)).transpose();
        Self { x: lanes.x_axis, y: lanes.y_axis, z: lanes.z_axis }
    }

    /// The same at all times.
    #[inline(always)]
    pub fn still(point: glam::DVec3) -> Self {
        Self { x: Vec4::splat(point.x as f32), y: Vec4::splat(point.y as f32), z: Vec4::splat(point.z as f32) }
    }

    /// Where it is now, at all times.
    #[inline(always)]
    pub fn now(self) -> Self {
        Self { x: self.x.yyyy(), y: self.y.yyyy(), z: self.z.yyyy() }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Vec4 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let Self { x, y, z } = self;
        Self { x: y * other.z - z * other.y, y: z * other.x - x * other.z, z: x * other.y - y * other.x }
    }

    #[inline(always)]
    pub fn scaled(self, factors: Vec4) -> Self {
        Self { x: self.x * factors, y: self.y * factors, z: self.z * factors }
    }

    /// The corners of a box around all three, at all times.
    #[inline(always)]
    pub fn bounds([a, b, c]: [&Self; 3]) -> [Vec3A; 2] {
        let times = |pick: fn(Vec4, Vec4) -> Vec4| {
            let [x, y, z] = [pick(pick(a.x, b.x), c.x), pick(pick(a.y, b.y), c.y), pick(pick(a.z, b.z), c.z)];
            let points = glam::Mat4::from_cols(x, y, z, z).transpose();
            Vec3A::from_vec4(pick(pick(points.x_axis, points.y_axis), points.z_axis))
        };
        [times(Vec4::min), times(Vec4::max)]
    }
}

impl Add for Path {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl Sub for Path {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

/// How far all of `first` is ahead of all of `second` along a still `axis`, at each time. In between
/// it is never less than the least of these.
#[inline(always)]
pub fn lead(first: &[&Path], second: &[&Path], axis: Path) -> Vec4 {
    let low = first[1..].iter().fold(first[0].dot(axis), |low, path| low.min(path.dot(axis)));
    low - second[1..].iter().fold(second[0].dot(axis), |high, path| high.max(path.dot(axis)))
}

/// Whether they stay `reach` (m) apart along the line that is now between their centres.
#[inline(always)]
pub fn stay_apart(first: &[&Path], second: &[&Path], reach: f32) -> bool {
    let axis = (centre(first) - centre(second)).now();
    let lead = lead(first, second, axis).max(Vec4::ZERO);
    (lead * lead).cmpgt(axis.dot(axis) * (reach * reach)).all()
}

#[inline(always)]
fn centre(paths: &[&Path]) -> Path {
    paths[1..].iter().fold(*paths[0], |sum, &&path| sum + path).scaled(Vec4::splat(1.0 / paths.len() as f32))
}
