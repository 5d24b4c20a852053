//! Triangles in a hierarchy of boxes, for the questions that are asked outside of a step.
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
        Self::sorting(&mut facets, |&facet| facet)
    }

    /// Puts `items` in the order of their facets.
    pub fn sorting<T: Copy>(items: &mut [T], facet: impl Fn(&T) -> [Vec3; 3]) -> Self {
        let (facets, mut nodes) = (Vec::from_iter(items.iter().map(facet)), Vec::with_capacity(2 * items.len()));
        let mut centres: Vec<_> = facets.iter().map(|&[a, b, c]| a + b + c).zip(0..).collect();
        split(&mut nodes, &mut centres, &facets, 0);
        let sorted: Vec<_> = centres.iter().map(|&(_, index)| items[index as usize]).collect();
        items.copy_from_slice(&sorted);
        Self { nodes, facets: centres.iter().map(|&(_, index)| facets[index as usize]).collect() }
    }

    /// The facets whose boxes touch the one from `low` to `high`.
    pub fn overlapping(&self, low: Vec3, high: Vec3) -> impl Iterator<Item = usize> {
        search(&self.nodes, move |_, node| (node.low.cmple(high) & low.cmple(node.high)).all())
    }

    /// The longest side of the box around it.
    pub fn size(&self) -> f64 {
        (self.nodes[0].high - self.nodes[0].low).max_element().into()
    }

    /// The half extents of a box about its origin that holds it.
    pub fn reach(&self) -> DVec3 {
        self.nodes[0].low.abs().max(self.nodes[0].high.abs()).as_dvec3()
    }
}

/// Any items by their boxes, each of which is its lowest and its highest corner. It may be empty.
pub struct BoxTree<T> {
    /// In the order of the tree.
    items: Vec<T>,
    tree: Option<Tree>,
}

impl<T: Copy> BoxTree<T> {
    pub fn new(mut items: Vec<T>, corners: impl Fn(&T) -> [Vec3; 2]) -> Self {
        let facet = |item: &T| {
            let [low, high] = corners(item);
            [low, high, high]
        };
        Self { tree: (!items.is_empty()).then(|| Tree::sorting(&mut items, facet)), items }
    }

    pub fn overlapping(&self, [low, high]: [Vec3; 2]) -> impl Iterator<Item = T> {
        self.tree.iter().flat_map(move |tree| tree.overlapping(low, high)).map(|place| self.items[place])
    }
}

/// The facets all of whose nodes are near, by a test that also gets the node's index.
pub fn search(nodes: &[Node], is_near: impl Fn(usize, &Node) -> bool) -> impl Iterator<Item = usize> {
    let mut cursor = 0;
    std::iter::from_fn(move || {
        while let Some(node) = nodes.get(cursor as usize) {
            let is_near = is_near(cursor as usize, node);
            cursor = if is_near { cursor + 1 } else { node.skip };
            if is_near && cursor == node.skip {
                return Some(node.facet as usize);
            }
        }
        None
    })
}

/// Halves some `facets` along the longest side of the box around their `centres`, each of which has its facet's index.
/// Returns the box around those facets.
fn split(nodes: &mut Vec<Node>, centres: &mut [(Vec3, u32)], facets: &[[Vec3; 3]], first: u32) -> [Vec3; 2] {
    let index = nodes.len();
    nodes.push(Node { low: Vec3::ZERO, high: Vec3::ZERO, skip: 0, facet: first });
    let [low, high] = if centres.len() > 1 {
        let ([low, high], middle) = (bounds(centres.iter().map(|centre| centre.0)), centres.len() / 2);
        let axis = (high - low).max_position();
        centres.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        let (before, after) = centres.split_at_mut(middle);
        let [before, after] = [split(nodes, before, facets, first), split(nodes, after, facets, first + middle as u32)];
        [before[0].min(after[0]), before[1].max(after[1])]
    } else {
        bounds(centres.iter().flat_map(|&(_, facet)| facets[facet as usize]))
    };
    nodes[index] = Node { low, high, skip: nodes.len() as u32, facet: first };
    [low, high]
}

pub fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[low, high], point| [low.min(point), high.max(point)])
}

pub fn bounds_f64(points: impl Iterator<Item = DVec3>) -> [DVec3; 2] {
    points.fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], point| [low.min(point), high.max(point)])
}

/// Orders items by their centres, so that from index `first` on every aligned run of a power of two is compact.
pub fn cluster<T: Ord>(mut items: Vec<(Vec3, T)>, first: usize) -> impl Iterator<Item = T> {
    let mut runs = vec![(first, &mut items[..])];
    while let Some((first, run)) = runs.pop() {
        if run.len() < 2 {
            continue;
        }
        let [low, high] = bounds(run.iter().map(|item| item.0));
        let (axis, last) = ((high - low).max_position(), first + run.len() - 1);
        let bit = (first ^ last).ilog2();
        let count = (last >> bit << bit) - first;
        run.select_nth_unstable_by(count, |a, b| a.0[axis].total_cmp(&b.0[axis]).then_with(|| a.1.cmp(&b.1)));
        let (before, after) = run.split_at_mut(count);
        runs.extend([(first, before), (first + count, after)]);
    }
    items.into_iter().map(|item| item.1)
}
