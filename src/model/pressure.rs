//! What is particular to closed cloth: the pressure that it can hold, and shells that were meant as one sheet.

use super::ClothModel;
use crate::warning::{Warning, WarningKind};

/// A closed mesh is a solidified sheet if it is thinner than this share of that sheet's size.
const SHELL_SHARE: f64 = 0.02;

/// A sphere of radius R stretches by ε under a pressure p if 2·K·ε = p·R·(1 + ε)², which has no solution beyond p·R = K/2.
pub(super) fn check(cloth: &ClothModel) -> Result<(), String> {
    let (radius, stencil) = ((cloth.area() / (4.0 * std::f64::consts::PI)).sqrt(), &cloth.stencil);
    let most = (stencil.structural[0].min(stencil.structural[1]) + 2.0 * stencil.diagonal) / (2.0 * radius);
    if cloth.pressure < most {
        return Ok(());
    }
    Err(format!(
        "{} Pa would inflate it without end; use well under {most:.0} Pa, or a higher `stretch`",
        cloth.pressure
    ))
}

pub(super) fn solidified_warning(cloth: &ClothModel) -> Option<Warning> {
    let (volume, sheet) = (cloth.mesh.as_ref()?.volume?, cloth.area() / 2.0);
    (cloth.pressure == 0.0 && volume / sheet < SHELL_SHARE * sheet.sqrt()).then(|| {
        WarningKind::Solidified.with(format!(
            "{} is a closed shell about {:.1} mm thick, as a Solidify modifier makes, so it is simulated as two layers; \
             simulate the single sheet, and give this file as its `render_mesh.mesh`",
            cloth.name(),
            1e3 * volume / sheet
        ))
    })
}
