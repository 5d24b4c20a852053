//! Two features that may meet, and packets of them.

use serde::{Deserialize, Serialize};

use crate::geometry::proximity::Shape;
use crate::math::{MAX_LANES, Quad, Real, Vector};
use crate::model::{Kind, Side};

/// What meets what. Cloth is always the first part.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Class {
    VertexCloth,
    EdgeCloth,
    VertexShell,
    EdgeShell,
    FaceShell,
    /// A vertex that is attached to a rigid body. It needs no search.
    Tie,
    /// Nor does a vertex that is kept within a distance of its place, or in front of it.
    Tether,
    Backstop,
    /// Nor do two vertices that are being sewn together.
    Stitch,
}

impl Class {
    pub const SEARCHED: [Self; 5] =
        [Self::VertexCloth, Self::EdgeCloth, Self::VertexShell, Self::EdgeShell, Self::FaceShell];

    #[inline(always)]
    pub fn shape(self) -> Shape {
        match self {
            Self::VertexCloth | Self::VertexShell | Self::Tie | Self::Tether | Self::Backstop => Shape::VertexFace,
            Self::EdgeCloth | Self::EdgeShell | Self::Stitch => Shape::Edges,
            Self::FaceShell => Shape::FaceVertex,
        }
    }

    /// Of the second part.
    #[inline(always)]
    pub fn side(self) -> Side {
        if self <= Self::EdgeCloth { Side::Cloth } else { Side::Shell }
    }

    pub fn kinds(self) -> [Kind; 2] {
        match self.shape() {
            Shape::VertexFace => [Kind::Vertex, Kind::Face],
            Shape::Edges => [Kind::Edge; 2],
            Shape::FaceVertex => [Kind::Face, Kind::Vertex],
        }
    }

    /// How many of the first nodes are cloth.
    #[inline(always)]
    pub fn cloth_nodes(self) -> usize {
        if self.side() == Side::Cloth { 4 } else { self.shape().split() }
    }
}

#[derive(Clone, Copy)]
pub struct Pair<Q> {
    pub nodes: [u32; 4],
    /// In m: the margin that the parts keep, the shell's radius, and the cloth's spacing and grain.
    pub sizes: Q,
}

/// For each of the four nodes, that of each lane.
pub type Corners = [[u32; MAX_LANES]; 4];

/// Up to a vector's width of pairs. Spare lanes repeat the last.
pub struct Packet<'a, R: Real> {
    pub pairs: &'a [Pair<Quad<R>>],
    pub corners: Corners,
}

impl<'a, R: Real> Packet<'a, R> {
    #[inline(always)]
    pub fn new(pairs: &'a [Pair<Quad<R>>]) -> Self {
        let mut corners = [[0; MAX_LANES]; 4];
        for lane in 0..R::LANES {
            for (corner, node) in corners.iter_mut().zip(pairs[lane.min(pairs.len() - 1)].nodes) {
                corner[lane] = node;
            }
        }
        Self { pairs, corners }
    }

    /// A bit for each lane that is in use.
    #[inline(always)]
    pub fn lanes(&self) -> u32 {
        (1 << self.pairs.len()) - 1
    }

    #[inline(always)]
    pub fn gather(&self, zero: R, quads: &[Quad<R>]) -> ([Vector<R>; 4], [R; 4]) {
        let (mut vectors, mut fourths) = ([Vector::zero(zero); 4], [zero; 4]);
        for corner in 0..4 {
            (vectors[corner], fourths[corner]) = zero.gather_at(quads, &self.corners[corner]);
        }
        (vectors, fourths)
    }

    #[inline(always)]
    pub fn sizes(&self, zero: R) -> Sizes<R> {
        let (Vector { x: margin, y: radius, z: spacing }, grain) = zero.gather(
            #[inline(always)]
            |lane| self.pairs[lane.min(self.pairs.len() - 1)].sizes,
        );
        Sizes { margin, radius, spacing, grain }
    }
}

/// See [`Pair::sizes`].
#[derive(Clone, Copy)]
pub struct Sizes<R> {
    pub margin: R,
    pub radius: R,
    pub spacing: R,
    pub grain: R,
}

/// `points + moves · share`.
#[inline(always)]
pub fn advanced<R: Real>(points: &[Vector<R>; 4], moves: &[Vector<R>; 4], share: R) -> [Vector<R>; 4] {
    let mut result = *points;
    for (point, &moved) in result.iter_mut().zip(moves) {
        *point = point.add_scaled(moved, share);
    }
    result
}

/// From each of the `starts` to its end.
#[inline(always)]
pub fn moves<R: Real>(starts: &[Vector<R>; 4], ends: &[Vector<R>; 4]) -> [Vector<R>; 4] {
    [ends[0] - starts[0], ends[1] - starts[1], ends[2] - starts[2], ends[3] - starts[3]]
}
