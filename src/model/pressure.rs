//! The pressure that closed cloth can hold.

use super::ClothModel;
use super::maps::Factors;

/// A sphere of radius R stretches by ε under a pressure p if 2·K·ε = p·R·(1 + ε)², which has no solution beyond p·R = K/2.
/// A part that is softer by some of the `factors` of its faces bulges by itself, as a smaller sphere.
pub(super) fn check(cloth: &ClothModel, factors: &Factors) -> Result<(), String> {
    if cloth.pressure == 0.0 {
        return Ok(());
    }
    let (radius, stencil) = ((cloth.area() / (4.0 * std::f64::consts::PI)).sqrt(), &cloth.stencil);
    let mut stretches: Vec<_> = factors.stiffnesses.iter().map(|[stretch, _]| *stretch).collect();
    stretches.sort_by(f64::total_cmp);
    let of_softest = |(count, stretch): (u32, &f64)| stretch * (stretches.len() as f64 / f64::from(count)).sqrt();
    let factor = (1..).zip(&stretches).map(of_softest).reduce(f64::min).unwrap_or(1.0);
    let most = factor * (stencil.structural[0].min(stencil.structural[1]) + 2.0 * stencil.diagonal) / (2.0 * radius);
    if cloth.pressure < most {
        return Ok(());
    }
    Err(format!(
        "{} Pa would inflate it without end; use well under {most:.0} Pa, or a higher `stretch`",
        cloth.pressure
    ))
}
