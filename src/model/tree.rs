//! The triangles or the ridges of a collider, in a hierarchy of boxes.
//!
//! Nodes are stored depth first, each with the place after its last descendant. So a search is one
//! index that only moves forward, and needs no stack.

use glam::{DVec3, Vec3, Vec3A};

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub low: Vec3,
    pub high: Vec3,
    /// Where to go on if the box is missed. In a leaf that is the next node.
    pub skip: u32,
    /// The first facet in it, and in a leaf the only one.
    pub facet: u32,
}

impl Node {
    #[inline]
    fn ends(&self) -> [Vec3A; 2] {
        [self.low.into(), self.high.into()]
    }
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
        Self::sorting(&mut facets, |&facet| facet)
    }

    /// Puts `items` in the order of their facets.
    pub fn sorting<T>(items: &mut [T], facet: impl Fn(&T) -> [Vec3; 3]) -> Self {
        let mut nodes = Vec::with_capacity(2 * items.len());
        split(&mut nodes, items, &facet, 0);
        Self { nodes, facets: items.iter().map(facet).collect() }
    }

    /// The same hierarchy around `facets` that have moved.
    pub fn refitted(&self, facets: Vec<[Vec3; 3]>) -> Self {
        let mut nodes = self.nodes.clone();
        for index in (0..nodes.len()).rev() {
            [nodes[index].low, nodes[index].high] = if nodes[index].skip as usize == index + 1 {
                bounds(facets[nodes[index].facet as usize].into_iter())
            } else {
                let (first, second) = (nodes[index + 1], nodes[nodes[index + 1].skip as usize]);
                [first.low.min(second.low), first.high.max(second.high)]
            };
        }
        Self { nodes, facets }
    }

    /// The facets whose boxes touch the one from `low` to `high`.
    pub fn overlapping(&self, low: Vec3, high: Vec3) -> impl Iterator<Item = usize> {
        let mut cursor = 0;
        std::iter::from_fn(move || {
            self.next_leaf(&mut cursor, |_, node| (node.low.cmple(high) & low.cmple(node.high)).all())
        })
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
        self.facets.get(self.next_leaf(cursor, |_, node| is_within(node.ends(), point, radius))?)
    }

    /// The same, as an index, while the tree is between two `shares` of its way to another pose.
    #[inline]
    pub fn next_moving_facet(
        &self,
        to: &Self,
        shares: [f32; 2],
        cursor: &mut u32,
        point: Vec3,
        radius: f32,
    ) -> Option<usize> {
        self.next_leaf(cursor, |index, node| {
            let ([low, high], [last_low, last_high]) = (node.ends(), to.nodes[index].ends());
            let (low_way, high_way) = (last_low - low, last_high - high);
            let low = low + (low_way * shares[0]).min(low_way * shares[1]);
            is_within([low, high + (high_way * shares[0]).max(high_way * shares[1])], point, radius)
        })
    }

    #[inline]
    fn next_leaf(&self, cursor: &mut u32, is_near: impl Fn(usize, &Node) -> bool) -> Option<usize> {
        while let Some(node) = self.nodes.get(*cursor as usize) {
            let is_near = is_near(*cursor as usize, node);
            *cursor = if is_near { *cursor + 1 } else { node.skip };
            if is_near && *cursor == node.skip {
                return Some(node.facet as usize);
            }
        }
        None
    }
}

#[inline]
fn is_within([low, high]: [Vec3A; 2], point: Vec3, radius: f32) -> bool {
    let point = Vec3A::from(point);
    point.max(low).min(high).distance_squared(point) <= radius * radius
}

/// Halves the facets along the longest side of the box around their centres.
fn split<T>(nodes: &mut Vec<Node>, facets: &mut [T], corners: &impl Fn(&T) -> [Vec3; 3], first: u32) {
    let (index, [low, high]) = (nodes.len(), bounds(facets.iter().flat_map(corners)));
    nodes.push(Node { low, high, skip: 0, facet: first });
    if facets.len() > 1 {
        let centre = |facet: &T| corners(facet).into_iter().reduce(|sum, corner| sum + corner).unwrap_or_default();
        let ([low, high], middle) = (bounds(facets.iter().map(centre)), facets.len() / 2);
        let axis = (high - low).max_position();
        facets.select_nth_unstable_by(middle, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
        let (before, after) = facets.split_at_mut(middle);
        split(nodes, before, corners, first);
        split(nodes, after, corners, first + middle as u32);
    }
    nodes[index].skip = nodes.len() as u32;
}

pub(super) fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[low, high], point| [low.min(point), high.max(point)])
}
