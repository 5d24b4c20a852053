//! The cross-section of a pleated grid.

use std::f64::consts::TAU;

use glam::DVec2;

use crate::scene::{Grid, Pleats};

/// In radians. The width falls steadily up to this steepest slope, by when it is under a fifth.
const MAX_SLOPE: f64 = 2.2;

/// Local X and Y of each column, in m. The slope varies as a cosine along the cloth, which is
/// close to how a pushed strip buckles, and every edge keeps its length.
pub(super) fn profile(grid: Grid, pleats: Pleats) -> Vec<DVec2> {
    let cells = f64::from(grid.particles[0] - 1);
    let edges = |slope: f64| {
        let phase = move |cell: u32| TAU * f64::from(pleats.count) * (f64::from(cell) + 0.5) / cells;
        (0..grid.particles[0] - 1).map(move |cell| DVec2::from_angle(slope * phase(cell).cos()) * grid.size[0] / cells)
    };
    let (mut low, mut high) = (0.0, MAX_SLOPE);
    for _ in 0..f64::MANTISSA_DIGITS {
        let slope = f64::midpoint(low, high);
        let is_too_wide = edges(slope).sum::<DVec2>().x > pleats.width;
        (low, high) = if is_too_wide { (slope, high) } else { (low, slope) };
    }
    let walk = |point: &mut DVec2, edge: DVec2| {
        *point += edge;
        Some(*point)
    };
    [DVec2::ZERO].into_iter().chain(edges(low)).scan(DVec2::NEG_X * pleats.width / 2.0, walk).collect()
}
