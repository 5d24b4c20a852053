//! The local origin of a cloth.
//!
//! f32 positions are kept relative to a point that follows the cloth, so that springs and
//! friction are as exact a kilometre from the world's origin as they are beside it.

use glam::DVec3;

/// The origin moves in steps of this (m): a power of two, so that moving it rounds next to nothing.
pub fn origin_quantum(extent: f64) -> f64 {
    (extent / 2.0).log2().floor().exp2()
}

/// How far to move the origin when the cloth's middle vertex is at `middle` from it.
pub fn origin_shift(middle: DVec3, quantum: f64) -> DVec3 {
    (middle / quantum).trunc() * quantum
}
