//! The constants of the springs that start at each particle of a packet.
//!
//! They vary only near the borders, so a cloth needs sixteen sets: for the first, the inner, the
//! last but one and the last row, times the same four kinds of packet along a row. A spring that
//! would leave the grid has zero constants, which spares the kernel every branch on borders.

use std::sync::Arc;

use super::lanes::Lanes;
use crate::model::{ClothModel, Spring};

#[derive(Clone, Copy)]
pub struct Weights<L> {
    /// To the next particle along the warp and the weft.
    pub structural: [Spring<L>; 2],
    /// To the next but one.
    pub skip: [Spring<L>; 2],
    /// Both diagonals of the cell that starts here.
    pub diagonal: Spring<L>,
    /// One where the structural spring exists, else zero.
    pub has_edge: [L; 2],
    /// In 1/kg; zero in the lanes past the end of the row.
    pub inverse_mass: L,
}

/// Which of the four kinds line `index` out of `count` is.
#[inline(always)]
pub fn line_kind(index: usize, count: usize) -> usize {
    if index == 0 { 0 } else { (index + 4).saturating_sub(count).max(1) & 3 }
}

/// Indexed by the kind of the row, then of the packet.
pub type WeightTable<L> = [[Weights<L>; 4]; 4];

pub fn weight_table<L: Lanes>(zero: L, cloth: &ClothModel) -> Arc<WeightTable<L>> {
    let packets = (cloth.columns as usize).div_ceil(L::COUNT);
    let example = |count: usize| [0, 1, count.saturating_sub(2), count - 1];
    Arc::new(
        example(cloth.rows as usize)
            .map(|row| example(packets).map(|packet| packet_weights(zero, cloth, packet * L::COUNT, row as u32))),
    )
}

fn packet_weights<L: Lanes>(zero: L, cloth: &ClothModel, first_column: usize, row: u32) -> Weights<L> {
    let each_lane = |value: &dyn Fn([u32; 2]) -> f64| {
        let mut lanes = zero;
        for (lane, column) in lanes.lanes_mut().iter_mut().zip(first_column as u32..cloth.columns) {
            *lane = value([column, row]) as f32;
        }
        lanes
    };
    let each_spring = |spring: &dyn Fn([u32; 2]) -> Spring| {
        Spring::new(
            each_lane(&|place| spring(place).rest_length),
            each_lane(&|place| spring(place).stiffness),
            each_lane(&|place| spring(place).bending),
        )
    };
    Weights {
        structural: [0, 1].map(|axis| each_spring(&|place| structural_spring(cloth, axis, place))),
        skip: [0, 1].map(|axis| each_spring(&|place| skip_spring(cloth, axis, place))),
        diagonal: each_spring(&|place| diagonal_spring(cloth, place)),
        has_edge: [0, 1].map(|axis| each_lane(&|place| fits(cloth, axis, place, 1))),
        inverse_mass: each_lane(&|[column, row]| {
            1.0 / cloth.vertex_mass(cloth.vertex(column, row.min(cloth.rows - 1)))
        }),
    }
}

/// One if the grid goes on for `reach` more particles along `axis`, else zero.
fn fits(cloth: &ClothModel, axis: usize, place: [u32; 2], reach: u32) -> f64 {
    f64::from(place[axis] + reach < [cloth.columns, cloth.rows][axis])
}

/// The weight of the line through `place` that runs along `axis`.
fn line_share(cloth: &ClothModel, axis: usize, place: [u32; 2]) -> f64 {
    cloth.stencil.share(place[1 - axis], [cloth.rows, cloth.columns][axis])
}

fn structural_spring(cloth: &ClothModel, axis: usize, place: [u32; 2]) -> Spring {
    let stencil = &cloth.stencil;
    let weight = fits(cloth, axis, place, 1) * line_share(cloth, axis, place);
    let triples = f64::from(place[axis] > 0) + fits(cloth, axis, place, 2);
    let bending = 2.0 * stencil.bend[axis] * triples + 4.0 * stencil.twist;
    Spring::new(stencil.spacing[axis], weight * stencil.structural[axis], weight * bending)
}

fn skip_spring(cloth: &ClothModel, axis: usize, place: [u32; 2]) -> Spring {
    let stencil = &cloth.stencil;
    let weight = fits(cloth, axis, place, 2) * line_share(cloth, axis, place);
    Spring::new(2.0 * stencil.spacing[axis], weight * stencil.skip, -weight * stencil.bend[axis])
}

fn diagonal_spring(cloth: &ClothModel, place: [u32; 2]) -> Spring {
    let weight = fits(cloth, 0, place, 1) * fits(cloth, 1, place, 1);
    let spring = cloth.stencil.diagonal_spring();
    Spring::new(spring.rest_length, weight * spring.stiffness, weight * spring.bending)
}
