//! Two parts of cloth that may meet: a vertex and a triangle, or two edges.

use glam::{DVec3, DVec4, Vec4Swizzles};

use super::closest::{closest_shares, closest_weights};
use super::real::TINY;

/// Parts of one cloth keep at most this share of the distance that they have at rest. So neighbours
/// never push each other, however thick the cloth is.
pub const REST_SHARE: f64 = 0.4;
/// Even cloth of no thickness keeps this share of its spacing off itself. So do parts that rest face
/// to face, within this cosine, like a lining: neighbours do not, and less would stall the guard.
pub const THINNEST_SHARE: f64 = 0.01;
pub const FACING_COSINE: f64 = 0.7;

/// A vector for each of a pair's vertices: the vertex and then the triangle, or one edge after the other.
#[derive(Clone, Copy)]
pub struct Four {
    pub vectors: [DVec3; 4],
    pub is_edges: bool,
}

/// Between the closest points of a pair.
#[derive(Clone, Copy)]
pub struct Gap {
    /// Of the vertices: positive in the first part and negative in the second.
    pub weights: DVec4,
    /// Towards the first part.
    pub normal: DVec3,
    /// In m.
    pub distance: f64,
}

#[inline(always)]
pub fn weighted(vectors: [DVec3; 4], weights: DVec4) -> DVec3 {
    // The weights add up to zero, and differences round less.
    let [first, second, third, fourth] = vectors;
    (second - first) * weights.y + (third - first) * weights.z + (fourth - first) * weights.w
}

impl Four {
    #[inline(always)]
    pub fn of([a, b, c, d]: [u32; 4], is_edges: bool, vector: impl Fn(usize) -> DVec3) -> Self {
        Self { vectors: [vector(a as usize), vector(b as usize), vector(c as usize), vector(d as usize)], is_edges }
    }

    #[inline(always)]
    pub fn advanced(self, moves: Self, share: f64) -> Self {
        Self::of([0, 1, 2, 3], self.is_edges, |index| self.vectors[index] + moves.vectors[index] * share)
    }

    /// What a pair of one cloth keeps of the `thickness`, from its places at rest. Lengths are in m.
    #[inline(always)]
    pub fn thickness_at_rest(self, thickness: f64, spacing: f64) -> f64 {
        let (gap, [a, b, c, d]) = (self.gap(), self.vectors);
        let across = if self.is_edges { (b - a).cross(d - c) } else { (c - b).cross(d - b) };
        let is_facing = gap.normal.dot(across).abs() > FACING_COSINE * across.length()
            && !(self.is_edges && self.are_parallel(thickness));
        thickness.min((REST_SHARE * gap.distance).max(if is_facing { THINNEST_SHARE * spacing } else { 0.0 }))
    }

    #[inline(always)]
    pub fn gap(self) -> Gap {
        let [a, b, c, d] = self.vectors;
        let weights = if self.is_edges {
            let shares = closest_shares([a, b], [c, d]);
            DVec4::new(1.0 - shares.x, shares.x, shares.y - 1.0, -shares.y)
        } else {
            (-closest_weights([b, c, d], a)).extend(1.0).wxyz()
        };
        let offset = weighted(self.vectors, weights);
        let distance = (offset.length_squared() + TINY).sqrt();
        Gap { weights, normal: offset * distance.recip(), distance }
    }

    /// Of edges: whether the shorter strays less than `width` (m) from the direction of the longer.
    #[inline(always)]
    pub fn are_parallel(self, width: f64) -> bool {
        let [a, b, c, d] = self.vectors;
        (b - a).cross(d - c).length_squared() < width * width * a.distance_squared(b).max(c.distance_squared(d))
    }

    /// From each vertex of the second part to each of the first.
    #[inline(always)]
    fn spans(self) -> [DVec3; 4] {
        let [a, b, c, d] = self.vectors;
        if self.is_edges { [a - c, a - d, b - c, b - d] } else { [a - c, a - d, a - b, a - b] }
    }

    /// While all are positive, a plane across `normal` lies between the parts.
    #[inline(always)]
    pub fn heights(self, normal: DVec3) -> DVec4 {
        let [a, b, c, d] = self.spans();
        DVec4::new(a.dot(normal), b.dot(normal), c.dot(normal), d.dot(normal))
    }

    /// Of moves: the most by which they can change the distance.
    #[inline(always)]
    pub fn longest_span(self) -> f64 {
        let [a, b, c, d] = self.spans();
        DVec4::new(a.dot(a), b.dot(b), c.dot(c), d.dot(d)).max_element().sqrt()
    }
}
