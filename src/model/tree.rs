//! The triangles or the ridges of a collider, in a hierarchy of boxes.
//!
//! Nodes are stored depth first, each with the place after its last descendant. So a search is one
//! index that only moves forward, and needs no stack.

use glam::{DVec3, Vec3};

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub low: Vec3,
    pub high: Vec3,
    /// Where to go on if the box is missed. In a leaf that is the next node.
    pub skip: u32,
    /// The first facet in it, and in a leaf the only one.
    pub facet: u32,
}

/// In m, in the collider's own axes.
#[derive(Debug)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub facets: Vec<[Vec3; 3]>,
}

impl Tree {
    /// There must be a facet.
    pub fn new(mut facets: Vec<[Vec3; 3]>) -> Self {
        let mut nodes = Vec::with_capacity(2 * facets.len());
        split(&mut nodes, &mut facets, 0);
        Self { nodes, facets }
    }

    /// The longest side of the box around it.
    pub fn size(&self) -> f64 {
        (self.nodes[0].high - self.nodes[0].low).max_element().into()
    }

    /// The half extents of a box about its origin that holds it.
    pub fn reach(&self) -> DVec3 {
        self.nodes[0].low.abs().max(self.nodes[0].high.abs()).as_dvec3()
    }

    /// The next facet, from node `cursor` on, whose box is within `radius` of `point`.
    #[inline]
    pub fn next_facet(&self, cursor: &mut u32, point: Vec3, radius: f32) -> Option<&[Vec3; 3]> {
        while let Some(node) = self.nodes.get(*cursor as usize) {
            let is_near = point.max(node.low).min(node.high).distance_squared(point) <= radius * radius;
            *cursor = if is_near { *cursor + 1 } else { node.skip };
            if is_near && *cursor == node.skip {
                return self.facets.get(node.facet as usize);
            }
        }
        None
    }
}

/// Halves the facets along the longest side of the box around their centres.
fn split(nodes: &mut Vec<Node>, facets: &mut [[Vec3; 3]], first: u32) {
    let (index, [low, high]) = (nodes.len(), bounds(facets.as_flattened().iter().copied()));
    nodes.push(Node { low, high, skip: 0, facet: first });
    if facets.len() > 1 {
        let centre = |&[a, b, c]: &[Vec3; 3]| a + b + c;
        let ([low, high], middle) = (bounds(facets.iter().map(centre)), facets.len() / 2);
        let axis = (high - low).max_position();
        facets.select_nth_unstable_by(middle, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
        let (before, after) = facets.split_at_mut(middle);
        split(nodes, before, first);
        split(nodes, after, first + middle as u32);
    }
    nodes[index].skip = nodes.len() as u32;
}

fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[low, high], point| [low.min(point), high.max(point)])
}
