//! Lists the pairs of features that may meet before the search ends.
//!
//! A backend finds the boxes that overlap. Of those, a pair is kept unless a plane lies between its parts' tubes all along.

use std::ops::Range;

use glam::DVec4;

use super::narrow_phase::SLACK_SHARE;
use super::nodes::{Clock, Nodes};
use super::pair::{Class, Packet, Pair, advanced, moves};
use crate::geometry::proximity::{Shape, proximity};
use crate::math::{Mask, Quad, Real, Scalar, ones};
use crate::model::{Kind, Side, THINNEST_SHARE, Topology};
use crate::threads::Threads;

/// Parts of one cloth keep at most this share of the distance that they have at rest. So neighbours never push each
/// other, however thick the cloth is. Parts that rest face to face, like a lining, keep the thinnest share all the same.
pub const REST_SHARE: f64 = 0.4;
pub const FACING_COSINE: f64 = 0.7;
/// A round body may sink between the vertices by this many times the square of the spacing over its radius, which is how
/// far a cell of twice its size cuts into it. So vertices bear it, each by one contact, which a single sweep solves at any load.
pub const BODY_SAG: f64 = 2.0;
/// The cloth's features are dealt into buckets of at least so many, each of which is one thread's job.
const BUCKET_FEATURES: usize = 1024;
const MAX_BUCKETS: usize = 32;
/// A list is full at so many pairs for each feature, and a search gives up after so many overlaps.
const MAX_PAIRS: usize = 256;
pub const MAX_OVERLAPS: usize = 2048;
/// Overlaps wait in a list of this length, which stays in the cache.
const BATCH: usize = 512;

/// Finds which of two sets of features have overlapping boxes.
///
/// A feature has a box at each end of its nodes' paths. Two are apart if one axis parts them the same way at both ends.
pub trait Boxes<R: Real>: Default + Send + Sync {
    /// Marks the features that have a node that `is_marked`.
    fn mark(&mut self, features: &[[u32; 3]], kind: Kind, is_marked: &[bool]);

    /// Fits the boxes of the marked features.
    fn refit(&mut self, zero: R, features: &[[u32; 3]], kind: Kind, paths: &[Vec<Quad<R>>; 2]);

    /// Visits each overlap of one of its `own` features with one of the `other` set, if either is marked, until `visit`
    /// returns false. Within one set each pair comes once. `own` starts at a multiple of 256.
    fn overlaps(&self, zero: R, own: Range<usize>, other: &Self, visit: impl FnMut(usize, usize) -> bool);

    fn memory_bytes(&self) -> usize;
}

/// The pairs of one class whose first part is among some `features`.
pub struct Bucket<R: Real> {
    pub class: Class,
    features: Range<usize>,
    /// Its share of the features on both sides.
    budget: usize,
    pub pairs: Vec<Pair<Quad<R>>>,
    is_overfull: bool,
}

pub struct BroadPhase<R: Real, B> {
    /// By side and kind.
    pub boxes: [[B; 3]; 2],
    /// In the order of their classes.
    pub buckets: Vec<Bucket<R>>,
    /// For each side, whether any feature is marked.
    has_marks: [bool; 2],
}

const KINDS: [Kind; 3] = [Kind::Vertex, Kind::Edge, Kind::Face];

impl Topology {
    /// How many of the first features take part in each part of a class.
    pub fn counts(&self, class: Class) -> [usize; 2] {
        let [first, second] = class.kinds();
        match class.side() {
            Side::Cloth => [self.colliding[first as usize], self.colliding[second as usize]],
            Side::Shell => [self.features(Side::Cloth, first).len(), self.features(Side::Shell, second).len()],
        }
    }
}

impl<R: Real, B: Boxes<R>> BroadPhase<R, B> {
    pub fn new(topology: &Topology) -> Self {
        let mut buckets = Vec::new();
        for class in Class::SEARCHED {
            let [own, other] = topology.counts(class);
            let length = own.div_ceil(MAX_BUCKETS).next_multiple_of(BUCKET_FEATURES).max(BUCKET_FEATURES);
            buckets.extend((0..if other > 0 { own } else { 0 }).step_by(length).map(|first| Bucket {
                class,
                features: first..own.min(first + length),
                budget: length + other * length / own.max(length),
                pairs: Vec::new(),
                is_overfull: false,
            }));
        }
        Self { boxes: Default::default(), buckets, has_marks: [false; 2] }
    }

    /// Renews the pairs of the nodes that have strayed, and returns whether there were any.
    pub fn update(&mut self, zero: R, threads: Threads, topology: &Topology, nodes: &Nodes<R>, clock: Clock) -> bool {
        let sides = nodes.has_strayed.split_at(topology.body_nodes.start);
        let has_strays = [sides.0, sides.1].map(|flags| flags.iter().fold(false, |any, &flag| any | flag));
        if has_strays == [false; 2] {
            return false;
        }
        let had_marks = std::mem::replace(&mut self.has_marks, has_strays);
        let sets = self.boxes.iter_mut().zip(&topology.features).enumerate();
        let sets = sets.filter(|&(side, _)| has_strays[side] || had_marks[side]);
        let sets = sets.flat_map(|(_, (boxes, features))| boxes.iter_mut().zip(features).zip(KINDS));
        threads.share(nodes.positions.len(), sets, |((boxes, features), kind)| {
            boxes.mark(features, kind, &nodes.has_strayed);
            boxes.refit(zero, features, kind, &nodes.paths);
        });
        let share = (clock.elapsed - clock.last_round) / clock.search;
        threads.share(nodes.positions.len(), self.buckets.iter_mut(), |bucket| {
            bucket.update(zero, &self.boxes, topology, nodes, share);
        });
        true
    }

    /// The cloth's faces, marked by other flags than the strays'.
    pub fn faces_marked_by(&mut self, topology: &Topology, is_marked: &[bool]) -> &B {
        let faces = &mut self.boxes[Side::Cloth as usize][Kind::Face as usize];
        self.has_marks[Side::Cloth as usize] = true;
        faces.mark(topology.features(Side::Cloth, Kind::Face), Kind::Face, is_marked);
        faces
    }

    pub fn is_overfull(&self) -> bool {
        self.buckets.iter().any(|bucket| bucket.is_overfull)
    }

    pub fn pair_count(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.pairs.len()).sum()
    }

    pub fn forget(&mut self) {
        for bucket in &mut self.buckets {
            bucket.pairs.clear();
            bucket.is_overfull = false;
        }
    }
}

impl<R: Real> Bucket<R> {
    /// The paths matter from that `share` of their length on.
    fn update<B: Boxes<R>>(&mut self, zero: R, boxes: &[[B; 3]; 2], topology: &Topology, nodes: &Nodes<R>, share: f64) {
        self.pairs.retain(|pair| !pair.nodes.iter().fold(false, |any, &node| any | nodes.has_strayed[node as usize]));
        let (class, [first, second], kept) = (self.class, self.class.kinds(), self.pairs.len());
        let (firsts, seconds) = (topology.features(Side::Cloth, first), topology.features(class.side(), second));
        let (seconds, shape) = (&seconds[..topology.counts(class)[1]], class.shape());
        let (mut batch, mut waiting, mut budget) =
            ([Pair { nodes: [0; 4], sizes: Default::default() }; BATCH], 0, MAX_OVERLAPS * self.budget);
        let other = &boxes[class.side() as usize][second as usize];
        boxes[Side::Cloth as usize][first as usize].overlaps(
            zero,
            self.features.clone(),
            other,
            #[inline(always)]
            |own, other| {
                let Some(&[d, e, f]) = seconds.get(other) else { return true };
                let [a, b, c] = firsts[own];
                batch[waiting].nodes = match shape {
                    Shape::VertexFace => [a, d, e, f],
                    Shape::Edges => [a, b, d, e],
                    Shape::FaceVertex => [a, b, c, d],
                };
                waiting += usize::from((a != d) & (a != e) & (a != f) & (b != d) & (b != e));
                if waiting < BATCH {
                    return true;
                }
                cull(zero, shape, &batch, nodes, share, &mut self.pairs);
                (waiting, budget) = (0, budget.saturating_sub(BATCH));
                self.is_overfull |= budget == 0 || self.pairs.len() > MAX_PAIRS * self.budget;
                !self.is_overfull
            },
        );
        cull(zero, shape, &batch[..waiting], nodes, share, &mut self.pairs);
        let mut found = self.pairs.split_off(kept);
        // What is tied to a body may well be inside it.
        let is_tied = |node: u32, pair: &Pair<_>| {
            topology.ties.binary_search(&[node, topology.owners[pair.nodes[3] as usize]]).is_ok()
        };
        found.retain(|pair| !pair.nodes[..shape.split()].iter().any(|&node| is_tied(node, pair)));
        found.retain(|pair| topology.share_a_group(pair.nodes[0], pair.nodes[3]));
        found.iter_mut().for_each(|pair| pair.sizes = R::Scalar::narrow(sizes(topology, class, pair.nodes)));
        if class.side() == Side::Shell {
            return self.pairs.append(&mut found);
        }
        found.retain(|pair| !topology.are_sewn_together(&pair.nodes[..shape.split()], &pair.nodes[shape.split()..]));
        thin_neighbours(zero, shape, &found, (topology, nodes), share, &mut self.pairs);
    }
}

/// See [`Pair::sizes`].
fn sizes(topology: &Topology, class: Class, nodes: [u32; 4]) -> DVec4 {
    let (own, other) = (topology.surface(nodes[0]), topology.surface(nodes[3]));
    let grain = own.grain.max(other.grain);
    match class.side() {
        Side::Cloth => DVec4::new(own.thickness.midpoint(other.thickness), 0.0, own.spacing.min(other.spacing), grain),
        Side::Shell if other.radius > 0.0 => {
            let sag = (BODY_SAG * own.spacing * own.spacing / other.radius).min(other.radius / 2.0);
            let recess = if other.body.is_some() && class != Class::VertexShell { sag } else { 0.0 };
            DVec4::new(own.margin, other.radius - recess, own.spacing, grain)
        }
        Side::Shell => DVec4::new(own.thickness / 2.0, 0.0, own.spacing, grain),
    }
}

/// The least distance (m) between the parts' tubes that a plane proves, and the same between all that they may touch.
#[inline(always)]
fn clearances<R: Real>(zero: R, shape: Shape, packet: &Packet<R>, nodes: &Nodes<R>, share: f64) -> [R; 2] {
    let ((starts, tubes), (ends, reaches)) =
        (packet.gather(zero, &nodes.paths[0]), packet.gather(zero, &nodes.paths[1]));
    let moves = moves(&starts, &ends);
    let normal = proximity(shape, &advanced(&starts, &moves, zero.constant(share.midpoint(1.0)))).normal;
    let early = shape.separation(&advanced(&starts, &moves, zero.constant(share)), normal);
    let mut clearances = [early.min(shape.separation(&ends, normal)); 2];
    for (clearance, [a, b, c, d]) in clearances.iter_mut().zip([tubes, reaches]) {
        *clearance = *clearance
            - match shape {
                Shape::VertexFace => a + b.max(c).max(d),
                Shape::Edges => a.max(b) + c.max(d),
                Shape::FaceVertex => a.max(b).max(c) + d,
            };
    }
    clearances
}

fn cull<R: Real>(
    zero: R,
    shape: Shape,
    pairs: &[Pair<Quad<R>>],
    nodes: &Nodes<R>,
    share: f64,
    kept: &mut Vec<Pair<Quad<R>>>,
) {
    zero.enable(
        #[inline(always)]
        || {
            for pairs in pairs.chunks(R::LANES) {
                let packet = Packet::<R>::new(pairs);
                let is_near = clearances(zero, shape, &packet, nodes, share)[1].less_than(zero);
                ones(is_near.bits() & packet.lanes()).for_each(|lane| kept.push(pairs[lane]));
            }
        },
    );
}

/// Lowers the margins of parts of one cloth that are near at rest, and keeps the pairs that may still meet.
fn thin_neighbours<R: Real>(
    zero: R,
    shape: Shape,
    pairs: &[Pair<Quad<R>>],
    (topology, nodes): (&Topology, &Nodes<R>),
    share: f64,
    kept: &mut Vec<Pair<Quad<R>>>,
) {
    zero.enable(
        #[inline(always)]
        || {
            for pairs in pairs.chunks(R::LANES) {
                let packet = Packet::<R>::new(pairs);
                let (sizes, rest) = (packet.sizes(zero), proximity(shape, &packet.gather(zero, &nodes.rest).0));
                let is_facing = (rest.distance * zero.constant(FACING_COSINE)).less_than(rest.height)
                    & if shape == Shape::Edges { rest.is_interior } else { zero.less_than(rest.distance) };
                let thinnest = R::select(is_facing, sizes.spacing * zero.constant(THINNEST_SHARE), zero);
                let margin = sizes.margin.min((rest.distance * zero.constant(REST_SHARE)).max(thinnest));
                let is_near = clearances(zero, shape, &packet, nodes, share)[0]
                    .less_than(margin * zero.constant(1.0 + SLACK_SHARE));
                for (lane, &pair) in pairs.iter().enumerate() {
                    if topology.owners[pair.nodes[0] as usize] != topology.owners[pair.nodes[3] as usize] {
                        kept.push(pair);
                    } else if is_near.bits() >> lane & 1 != 0 {
                        let sizes = R::Scalar::narrow(R::Scalar::widen(pair.sizes).with_x(margin.lane(lane)));
                        kept.push(Pair { sizes, ..pair });
                    }
                }
            }
        },
    );
}
