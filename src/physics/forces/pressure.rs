//! The gas inside a closed cloth.

use crate::math::{Real, Vector};

/// On a vertex, in N, at a `pressure` in Pa. Its `normal` is the sum over its triangles of twice their areas, of which it bears a third.
#[inline(always)]
pub fn pressure_force<R: Real>(normal: Vector<R>, pressure: R) -> Vector<R> {
    normal * (pressure * pressure.constant(1.0 / 6.0))
}
