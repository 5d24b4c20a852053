//! Vectors of f32 for each instruction set, behind one trait.

mod portable;
#[cfg(target_arch = "x86_64")]
pub mod x86;

use crate::math::Real;

/// Neighbouring particles of one row, one to a lane.
pub trait Lanes: Real<Scalar = f32> {
    const COUNT: usize;
    const NAME: &str;

    /// Zeros, if the processor has the instructions.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    fn detect() -> Option<Self>;
    fn lanes(&self) -> &[f32];
    fn lanes_mut(&mut self) -> &mut [f32];
    /// The window that starts `SHIFT` lanes into `self` and ends in `next`. `SHIFT` is 1 or 2.
    fn ahead<const SHIFT: usize>(self, next: Self) -> Self;
    /// The window that starts `SHIFT` lanes before `self`, in `previous`. `SHIFT` is 1 or 2.
    fn behind<const SHIFT: usize>(self, previous: Self) -> Self;
}

/// The items of [`Real`] that follow from [`Lanes`].
macro_rules! single_lanes {
    () => {
        const LANES: usize = <Self as Lanes>::COUNT;

        #[inline(always)]
        fn lane(&self, index: usize) -> f64 {
            self.lanes()[index].into()
        }

        #[inline(always)]
        fn set_lane(&mut self, index: usize, value: f64) {
            self.lanes_mut()[index] = value as f32;
        }
    };
}
use single_lanes;
