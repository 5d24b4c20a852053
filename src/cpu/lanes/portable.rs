//! Four lanes through glam, which uses NEON, SSE2 or whatever the target always has.

use glam::{BVec4A, Vec4};

use super::Lanes;
use crate::physics::real::{Mask, Real};

impl Mask for BVec4A {
    #[inline(always)]
    fn any(self) -> bool {
        BVec4A::any(self)
    }
}

impl Real for Vec4 {
    type Scalar = f32;
    type Mask = BVec4A;

    super::single_lanes!();

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        Vec4::splat(value)
    }

    /// Not fused: without the instruction, that is a library call.
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn inverse_sqrt(self) -> Self {
        self.sqrt().recip()
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Vec4::min(self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Vec4::max(self, other)
    }

    #[inline(always)]
    fn less_than(self, other: Self) -> BVec4A {
        self.cmplt(other)
    }

    #[inline(always)]
    fn select(mask: BVec4A, if_true: Self, if_false: Self) -> Self {
        Vec4::select(mask, if_true, if_false)
    }
}

#[inline(always)]
fn window(low: Vec4, high: Vec4, start: usize) -> Vec4 {
    Vec4::from_slice(&[low.to_array(), high.to_array()].as_flattened()[start..])
}

impl Lanes for Vec4 {
    const COUNT: usize = 4;
    const NAME: &str = "portable vectors";

    fn detect() -> Option<Self> {
        Some(Vec4::ZERO)
    }

    #[inline(never)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn lanes(&self) -> &[f32] {
        self.as_ref()
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f32] {
        self.as_mut()
    }

    #[inline(always)]
    fn ahead<const SHIFT: usize>(self, next: Self) -> Self {
        window(self, next, SHIFT)
    }

    #[inline(always)]
    fn behind<const SHIFT: usize>(self, previous: Self) -> Self {
        window(previous, self, Self::COUNT - SHIFT)
    }
}
