//! The arithmetic that the formulas need, from one f64 or from a vector of f32 lanes alike.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use glam::DVec3;

/// Added to squared lengths so that a zero vector has a finite inverse length.
pub const TINY: f64 = 1e-30;
/// In the widest vector.
pub const MAX_LANES: usize = 16;

/// A plain float, in which parameters are stored.
pub trait Scalar: Copy + Send + Sync {
    fn from_f64(value: f64) -> Self;
}

impl Scalar for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl Scalar for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

/// One truth value for each lane.
pub trait Mask: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> {
    fn any(self) -> bool;
}

impl Mask for bool {
    fn any(self) -> bool {
        self
    }
}

/// One or more real numbers that are computed alike.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    type Scalar: Scalar;
    type Mask: Mask;
    const LANES: usize;

    fn lane(&self, index: usize) -> f64;
    fn set_lane(&mut self, index: usize, value: f64);
    /// `value` in every lane. `self` only proves that the processor has the instructions.
    fn splat(self, value: Self::Scalar) -> Self;
    /// `self * factor + term`.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn inverse_sqrt(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn less_than(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.splat(Self::Scalar::from_f64(value))
    }

    #[inline(always)]
    fn splat_vector(self, vector: Vector<Self::Scalar>) -> Vector<Self> {
        Vector::new(self.splat(vector.x), self.splat(vector.y), self.splat(vector.z))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self * (self + self.constant(TINY)).inverse_sqrt()
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.max(-self)
    }
}

impl Real for f64 {
    type Scalar = f64;
    type Mask = bool;
    const LANES: usize = 1;

    fn lane(&self, _: usize) -> f64 {
        *self
    }

    fn set_lane(&mut self, _: usize, value: f64) {
        *self = value;
    }

    fn splat(self, value: f64) -> Self {
        value
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    fn inverse_sqrt(self) -> Self {
        1.0 / self.sqrt()
    }

    fn min(self, other: Self) -> Self {
        f64::min(self, other)
    }

    fn max(self, other: Self) -> Self {
        f64::max(self, other)
    }

    fn less_than(self, other: Self) -> bool {
        self < other
    }

    fn select(mask: bool, if_true: Self, if_false: Self) -> Self {
        if mask { if_true } else { if_false }
    }
}

/// Three components, each of which may be a vector of lanes.
#[derive(Clone, Copy, Debug)]
pub struct Vector<T> {
    pub x: T,
    pub y: T,
    pub z: T,
}

impl<T> Vector<T> {
    #[inline(always)]
    pub fn new(x: T, y: T, z: T) -> Self {
        Self { x, y, z }
    }
}

impl<T: Scalar> From<DVec3> for Vector<T> {
    #[inline(always)]
    fn from(vector: DVec3) -> Self {
        Self::new(T::from_f64(vector.x), T::from_f64(vector.y), T::from_f64(vector.z))
    }
}

impl From<Vector<f64>> for DVec3 {
    fn from(vector: Vector<f64>) -> Self {
        Self::new(vector.x, vector.y, vector.z)
    }
}

impl<R: Real> Vector<R> {
    #[inline(always)]
    pub fn zero(like: R) -> Self {
        let zero = like.constant(0.0);
        Self::new(zero, zero, zero)
    }

    /// The unit vectors along X, Y and Z.
    #[inline(always)]
    pub fn axes(like: R) -> [Self; 3] {
        let (zero, one) = (like.constant(0.0), like.constant(1.0));
        [Self::new(one, zero, zero), Self::new(zero, one, zero), Self::new(zero, zero, one)]
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y.mul_add(other.z, -(self.z * other.y)),
            self.z.mul_add(other.x, -(self.x * other.z)),
            self.x.mul_add(other.y, -(self.y * other.x)),
        )
    }

    /// The squared length plus [`TINY`], which is safe to divide by.
    #[inline(always)]
    pub fn guarded_square(self) -> R {
        let z_square = self.z.mul_add(self.z, self.z.constant(TINY));
        self.x.mul_add(self.x, self.y.mul_add(self.y, z_square))
    }

    /// The part at right angles to a unit `normal`.
    #[inline(always)]
    pub fn across(self, normal: Self) -> Self {
        self.add_scaled(normal, -self.dot(normal))
    }

    /// `self + other * factor`.
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: R) -> Self {
        Self::new(other.x.mul_add(factor, self.x), other.y.mul_add(factor, self.y), other.z.mul_add(factor, self.z))
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, if_true: Self, if_false: Self) -> Self {
        Self::new(
            R::select(mask, if_true.x, if_false.x),
            R::select(mask, if_true.y, if_false.y),
            R::select(mask, if_true.z, if_false.z),
        )
    }

    #[inline(always)]
    pub fn lane(&self, index: usize) -> DVec3 {
        DVec3::new(self.x.lane(index), self.y.lane(index), self.z.lane(index))
    }

    #[inline(always)]
    pub fn set_lane(&mut self, index: usize, value: DVec3) {
        self.x.set_lane(index, value.x);
        self.y.set_lane(index, value.y);
        self.z.set_lane(index, value.z);
    }
}

impl<R: Real> Add for Vector<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl<R: Real> Sub for Vector<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl<R: Real> Mul<R> for Vector<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}
