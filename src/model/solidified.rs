//! Notices a closed shell that was meant as one sheet.

use super::ClothModel;
use crate::warning::{Warning, WarningKind};

/// A closed mesh is a solidified sheet if it is thinner than this share of that sheet's size.
const SHELL_SHARE: f64 = 0.02;

pub(super) fn warning(cloth: &ClothModel) -> Option<Warning> {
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
