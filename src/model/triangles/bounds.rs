//! How fast a mesh can vibrate, by Gershgorin's bound, and what is done where a few triangles are far faster.

use super::{Element, Triangles};
use crate::physics::triangle::{CORNERS, Moduli};

/// Triangles that are this many times as stiff as the ordinary ones are softened to that.
const SLIVER_FACTOR: f64 = 2.0;
/// The ordinary ones are the least stiff, up to either of these shares of the count and of the area.
const ORDINARY_COUNT: f64 = 0.95;
const ORDINARY_AREA: f64 = 0.99;

/// For stretch and for bending, each corner's sum over its row of the stiffness matrix.
fn row_sums(element: &Element, moduli: &Moduli<f64>) -> [[f64; CORNERS]; 2] {
    let (triangle, mut sums) = (element.triangle.map(f64::from), [[0.0; CORNERS]; 2]);
    let mut add = |kind: usize, weights: &[f64], stiffness: f64| {
        let all = || [weights.iter().sum()].into_iter().chain(weights.iter().copied()).map(f64::abs);
        let total: f64 = all().sum();
        sums[kind].iter_mut().zip(all()).for_each(|(sum, weight)| *sum += stiffness * weight * total);
    };
    for (weights, spring) in triangle.stretch_springs(moduli) {
        add(0, &weights, spring.stiffness);
    }
    for (weights, spring) in (0..3).map(|index| triangle.bend_spring(index, moduli)) {
        add(1, &weights, spring.stiffness);
    }
    sums
}

/// On the squared angular frequency (1/s²) in any pose, from stretch and from bending.
pub fn frequency_bounds(mesh: &Triangles, moduli: &Moduli<f64>, density: f64) -> [f64; 2] {
    let mut totals = vec![[0.0; 2]; mesh.areas.len()];
    for element in &mesh.elements {
        for (kind, sums) in row_sums(element, moduli).into_iter().enumerate() {
            element.vertices.iter().zip(sums).for_each(|(&vertex, sum)| totals[vertex as usize][kind] += sum);
        }
    }
    let stepped = || totals.iter().zip(&mesh.areas).filter(|(_, area)| **area > 0.0);
    [0, 1].map(|kind| stepped().map(|(total, area)| total[kind] / (density * area)).fold(0.0, f64::max))
}

/// Returns how many triangles lost stretch stiffness. They stay stiffer than their neighbours.
pub fn soften_slivers(elements: &mut [Element], areas: &[f64]) -> usize {
    let mut valences = vec![0.0; areas.len()];
    elements.iter().flat_map(|element| &element.vertices[..3]).for_each(|&vertex| valences[vertex as usize] += 1.0);
    let unit = Moduli { structural: [1.0; 2], diagonal: 0.0, bends: [1.0, 1.0, 2.0] };
    let rate = |element: &Element| {
        let per_area = element.vertices.map(|vertex| valences[vertex as usize] / areas[vertex as usize]);
        row_sums(element, &unit)
            .map(|sums| sums.iter().zip(per_area).map(|(sum, share)| sum * share).fold(0.0, f64::max))
    };
    let rates: Vec<_> = elements.iter().map(rate).collect();
    let [[median_stretch, stretch], [median_bending, bending]] = [0, 1].map(|kind| {
        let area_and_rate =
            |(element, rate): (&Element, &[f64; 2])| (f64::from(element.triangle.bend_area), rate[kind]);
        median_and_ordinary(elements.iter().zip(&rates).map(area_and_rate).collect())
    });
    // Bending goes with the inverse fourth power of size where stretch goes with the second. A sliver
    // stiffens the bending of its sound neighbours too, so what is ordinary there is judged by stretch as well.
    let stretch = SLIVER_FACTOR * stretch;
    let bending = SLIVER_FACTOR.powi(2)
        * bending.min(if median_bending > 0.0 { median_bending * (stretch / median_stretch).powi(2) } else { bending });
    for (element, rate) in elements.iter_mut().zip(&rates) {
        let factor = |allowed: f64, rate: f64| if rate > allowed { (allowed / rate) as f32 } else { 1.0 };
        element.triangle.stretch_area *= factor(stretch, rate[0]);
        element.triangle.bend_area *= factor(bending, rate[1]);
    }
    rates.iter().filter(|rate| rate[0] > stretch).count()
}

/// Of the rates, each given after its triangle's area: the median by area, and the largest ordinary one.
fn median_and_ordinary(mut rates: Vec<(f64, f64)>) -> [f64; 2] {
    rates.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    let rank = |share: f64| {
        let mut area_left = share * rates.iter().map(|(area, _)| area).sum::<f64>();
        let covers = |&(area, _): &(f64, f64)| {
            area_left -= area;
            area_left <= 0.0
        };
        rates.iter().position(covers).unwrap_or(rates.len() - 1)
    };
    [rank(0.5), rank(ORDINARY_AREA).min((ORDINARY_COUNT * (rates.len() - 1) as f64) as usize)].map(|rank| rates[rank].1)
}
