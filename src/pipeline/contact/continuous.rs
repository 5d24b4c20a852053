//! The continuous test: nothing may have passed through anything in a round.
//!
//! Each node is taken to have moved in a straight line. The parts of a pair that came too near are moved apart along their
//! normal. If that does not clear them, their nodes form an impact zone, which makes the mean move of its nodes instead and so
//! keeps its shape. Zones grow until no pair fails; other cloth is left alone.
//!
//! Zones come last because they also stop sliding. That strains the springs at their rims, and can feed the next failure.
//! A rigid body joins no zone, which would ride on it as if the cloth had no hold. It is moved back instead.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use glam::{DQuat, DVec3, DVec4};

use super::broad_phase::Bucket;
use super::narrow_phase::is_tangled;
use super::nodes::Nodes;
use super::pair::{Class, Packet, Pair, advanced, moves};
use super::solver::MAX_LEVERAGE;
use crate::geometry::proximity::{Shape, proximity, weighted};
use crate::math::{Mask, Quad, Real, Vector, ones};
use crate::model::{Side, Surface, Topology};
use crate::physics::collider::nearest_surface;
use crate::physics::motion::ColliderState;
use crate::pipeline::Span;

/// A pair fails under the first share of its margin. One that starts nearer may halve its distance, down to the second
/// share, and past that lose only what is left of the third.
pub const CLEAR_SHARE: f64 = 0.1;
pub const LAST_SHARE: f64 = 0.03;
pub const SHRINKING: f64 = 0.9;
/// Cloth may be squeezed into a round fixture, but not into a rigid body. Edges and faces keep only this share of its radius,
/// since moving them out of it against their tension would add energy.
pub const CORE_SHARE: f64 = 0.5;
/// A pair that so many planes cannot clear fails too.
pub const MAX_ADVANCES: u32 = 24;
/// Jacobi passes that move parts apart before zones form, and their over-relaxation. Taut cloth needs dozens to slide round
/// a corner, and a zone that forms there instead holds it fast. Twice as many free no more of it.
pub const MAX_PARTINGS: u32 = 48;
pub const PARTING_GAIN: f64 = 1.5;
/// After so many, cloth is taken to be caught between a rigid body and something else, and the body gives way too.
pub const CLOTH_PARTINGS: u32 = 12;
/// How often zones grow before the rest is given up as tangled.
pub const MAX_GROWTHS: u32 = 48;

/// What conservative advancement found.
pub struct Advance<R: Real> {
    pub has_failed: R::Mask,
    /// The parts start too near to tell their sides.
    pub is_lost: R::Mask,
    /// Of those that failed: the share of the way at which they did, the distance (m) that they had to keep, and the core's part in it.
    time: R,
    least: R,
    core: R,
}

/// What so many `planes` cannot clear has failed. The distances count from a `core` (m), or from less if they start within it.
#[inline(always)]
pub fn advance<R: Real>(
    shape: Shape,
    [starts, ends]: &[[Vector<R>; 4]; 2],
    [margin, grain, mut core]: [R; 3],
    planes: u32,
) -> Advance<R> {
    let (zero, one, moves) = (margin.constant(0.0), margin.constant(1.0), moves(starts, ends));
    let (mut time, mut least, mut is_lost) = (zero, zero, one.less_than(zero));
    let (mut is_open, mut has_failed) = (!is_lost, is_lost);
    for advance in 0..planes {
        let points = advanced(starts, &moves, time);
        let near = proximity(shape, &points);
        if advance == 0 {
            core = core.min((near.distance - margin * zero.constant(LAST_SHARE)).max(zero));
            let room = near.distance - core;
            let last = (margin * zero.constant(LAST_SHARE)).min(room * zero.constant(SHRINKING));
            least = core + (margin * zero.constant(CLEAR_SHARE)).min(room * zero.constant(0.5)).max(last);
            is_lost = near.distance.less_than(grain);
            is_open = !is_lost
                & shape.separation(ends, near.normal).min(shape.separation(starts, near.normal)).less_than(least);
        }
        has_failed = has_failed | (is_open & near.distance.less_than(least));
        is_open = is_open & !has_failed;
        if !is_open.any() {
            break;
        }
        // Until the plane no longer lies between the parts.
        let (floor, mut stride) = ((least - core).mul_add(zero.constant(SHRINKING), core), one + one);
        for (span, moved) in shape.spans(&points).into_iter().zip(shape.spans(&moves)) {
            let (room, closing) = ((span.dot(near.normal) - floor).max(zero), -moved.dot(near.normal));
            stride = R::select(room.less_than(closing * stride), room / closing, stride);
        }
        time = R::select(is_open, time + stride, time);
        is_open = is_open & time.less_than(one);
    }
    Advance { has_failed: has_failed | is_open, is_lost, time, least, core }
}

pub struct Failure {
    pub class: Class,
    pub nodes: [u32; 4],
    weights: [f64; 4],
    /// In m: how far the parts have to be moved apart.
    parting: DVec3,
    /// Whether it has passed through, and not only come too near.
    pub is_through: bool,
}

impl Failure {
    /// The nodes that are cloth, with their weights.
    pub fn cloth(&self) -> impl Iterator<Item = (u32, f64)> + use<> {
        self.nodes.into_iter().zip(self.weights).take(self.class.cloth_nodes())
    }
}

/// What the test found in one bucket.
#[derive(Default)]
pub struct Verdict {
    pub failed: Vec<Failure>,
    /// Of cloth against cloth, too near to tell their sides.
    pub lost: Vec<[u32; 4]>,
}

/// Tests the pairs of a bucket that have a node that `is_due` or a rigid body, or all if that list is empty.
pub fn test<R: Real>(
    zero: R,
    bucket: &Bucket<R>,
    (topology, nodes): (&Topology, &Nodes<R>),
    [is_due, tangled]: [&[bool]; 2],
    (due, verdict): (&mut Vec<Pair<Quad<R>>>, &mut Verdict),
) {
    let class = bucket.class;
    // A closed skin brings cloth back from behind it.
    let is_tested =
        |node: u32| topology.surface(node).firmness > 0.0 || nodes.rest[node as usize] == Quad::<R>::default();
    due.clear();
    due.extend(bucket.pairs.iter().filter(|pair| {
        let is_on_body = || class.side() == Side::Shell && topology.surface(pair.nodes[3]).body.is_some();
        (is_due.is_empty() || pair.nodes.iter().any(|&node| is_due[node as usize]) || is_on_body())
            && if class.side() == Side::Shell {
                is_tested(pair.nodes[3])
            } else {
                !is_tangled(class, pair.nodes, tangled)
            }
    }));
    zero.enable(
        #[inline(always)]
        || {
            // One plane clears nearly all, so the others are packed together first.
            for planes in [1, MAX_ADVANCES] {
                let mut open = 0;
                for first in (0..due.len()).step_by(R::LANES) {
                    let packet = Packet::<R>::new(&due[first..due.len().min(first + R::LANES)]);
                    let (sizes, lanes) = (packet.sizes(zero), packet.lanes());
                    let mut core = zero;
                    for (lane, pair) in packet.pairs.iter().enumerate().filter(|_| class.side() == Side::Shell) {
                        if topology.surface(pair.nodes[3]).body.is_some() {
                            core.set_lane(
                                lane,
                                sizes.radius.lane(lane) * if class == Class::VertexShell { 1.0 } else { CORE_SHARE },
                            );
                        }
                    }
                    let ways = [packet.gather(zero, &nodes.starts).0, packet.gather(zero, &nodes.positions).0];
                    let mut found = advance(class.shape(), &ways, [sizes.margin, sizes.grain, core], planes);
                    if class.side() == Side::Shell && found.has_failed.any() {
                        // Cloth that is behind a closed shell has to get out.
                        let (near, mut facing) = (proximity(class.shape(), &ways[0]), zero);
                        for corner in class.cloth_nodes()..4 {
                            let outward = zero.gather_at(&nodes.rest, &packet.corners[corner]).0;
                            facing = facing - outward.dot(near.normal) * near.weights[corner];
                        }
                        found.has_failed = found.has_failed & !facing.less_than(zero);
                    }
                    if planes == 1 && class.side() == Side::Cloth {
                        verdict.lost.extend(ones(found.is_lost.bits() & lanes).map(|lane| packet.pairs[lane].nodes));
                    }
                    if planes > 1 && found.has_failed.any() {
                        let near =
                            proximity(class.shape(), &advanced(&ways[0], &moves(&ways[0], &ways[1]), found.time));
                        let height = weighted(&ways[1], &near.weights).dot(near.normal);
                        let parting = near.normal * (found.least - found.core + (found.least - height).max(zero));
                        let is_through = height.less_than((found.core - sizes.margin).max(zero)).bits();
                        verdict.failed.extend(ones(found.has_failed.bits() & lanes).map(|lane| Failure {
                            class,
                            nodes: packet.pairs[lane].nodes,
                            weights: near.weights.map(|weight| weight.lane(lane)),
                            parting: parting.lane(lane),
                            is_through: is_through >> lane & 1 != 0,
                        }));
                    }
                    for lane in ones(found.has_failed.bits() & lanes) {
                        due[open] = due[first + lane];
                        open += 1;
                    }
                }
                due.truncate(open);
            }
        },
    );
}

/// Moves the rigid `bodies` back from the cloth in the pairs that have `failed`. Returns whether there were any.
pub fn part_bodies<R: Real>(
    topology: &Topology,
    nodes: &mut Nodes<R>,
    failed: &[Failure],
    bodies: &mut [ColliderState],
) -> bool {
    let mut sums = BTreeMap::<usize, (Range<usize>, DVec4)>::new();
    for failure in failed {
        if let Surface { body: Some(body), nodes: shell, .. } = topology.surface(failure.nodes[3]) {
            sums.entry(*body).or_insert((shell.clone(), DVec4::ZERO)).1 += (-failure.parting).extend(1.0);
        }
    }
    for (&body, (shell, sum)) in &sums {
        let shift = sum.truncate() * (PARTING_GAIN / sum.w);
        bodies[body].position += shift;
        for node in shell.start as u32..shell.end as u32 {
            nodes.set(node, nodes.position(node) + shift, nodes.velocity(node));
        }
    }
    !sums.is_empty()
}

/// The impact zones of one round. A node that was only moved apart is a zone by itself.
#[derive(Default)]
pub struct Zones(BTreeMap<u32, Member>);

#[derive(Clone, Copy)]
struct Member {
    /// A node of its zone that is no higher.
    parent: u32,
    /// The move (m) that a pin or a shell which holds it would give it, times a count that comes last.
    anchor: DVec4,
    /// The last of those shells, whose turn the zone follows.
    shell: Option<usize>,
    /// The plane that it is not pushed through.
    support: DVec4,
}

impl Zones {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = u32> {
        self.0.keys().copied()
    }

    fn root(&self, mut node: u32) -> u32 {
        while self.0[&node].parent != node {
            node = self.0[&node].parent;
        }
        node
    }

    /// Moves the parts of the pairs that have `failed` apart in the round that `span` ends, and returns the nodes that it moved.
    pub fn part<R: Real>(
        &mut self,
        topology: &Topology,
        nodes: &mut Nodes<R>,
        failed: &[Failure],
        (span, seconds): (&Span, f64),
    ) -> Vec<u32> {
        let inverse_mass = |node: u32| topology.inverse_masses[node as usize];
        // Each node's move, and the sum of its weights.
        let mut sums = BTreeMap::<u32, DVec4>::new();
        for (node, weight) in failed.iter().flat_map(Failure::cloth).filter(|&(node, _)| inverse_mass(node) > 0.0) {
            sums.entry(node).or_default().w += weight.abs();
        }
        for failure in failed {
            let free = || failure.cloth().filter(|&(node, _)| inverse_mass(node) > 0.0);
            let mobility: f64 = free().map(|(node, weight)| weight.abs() * inverse_mass(node) * sums[&node].w).sum();
            let mobility = free().map(|(node, _)| inverse_mass(node) / MAX_LEVERAGE).fold(mobility, f64::max);
            for (node, weight) in free() {
                *sums.entry(node).or_default() +=
                    (failure.parting * (PARTING_GAIN * weight * inverse_mass(node) / mobility)).extend(0.0);
            }
        }
        for (&node, sum) in &sums {
            let member = || Member {
                parent: node,
                anchor: DVec4::ZERO,
                shell: None,
                support: support(span, topology, nodes, node),
            };
            let (support, position) = (self.0.entry(node).or_insert_with(member).support, nodes.position(node));
            let change =
                sum.truncate() - support.truncate() * support.dot((position + sum.truncate()).extend(1.0)).min(0.0);
            nodes.set(node, position + change, nodes.velocity(node) + change / seconds);
        }
        sums.into_keys().collect()
    }

    /// Joins the cloth of the pairs that have `failed`. Returns whether that changed any zone.
    pub fn grow<R: Real>(
        &mut self,
        topology: &Topology,
        nodes: &Nodes<R>,
        failed: &[Failure],
        (span, seconds): (&Span, f64),
    ) -> bool {
        let moved = |node: u32| nodes.position(node) - nodes.start(node);
        let (mut has_grown, mut anchors) = (false, Vec::new());
        let on_no_body = |failure: &&Failure| topology.surface(failure.nodes[3]).body.is_none();
        for &Failure { class, nodes: corners, .. } in failed.iter().filter(on_no_body) {
            let cloth = &corners[..class.cloth_nodes()];
            for &node in cloth {
                let is_pinned = topology.inverse_masses[node as usize] == 0.0;
                let anchor = if is_pinned { moved(node).extend(1.0) } else { DVec4::ZERO };
                self.0.entry(node).or_insert_with(|| Member {
                    parent: node,
                    anchor,
                    shell: None,
                    support: support(span, topology, nodes, node),
                });
                let roots = [node, cloth[0]].map(|node| self.root(node));
                self.0.entry(roots[0].max(roots[1])).and_modify(|member| member.parent = roots[0].min(roots[1]));
                has_grown |= roots[0] != roots[1];
            }
            if class.side() == Side::Shell && self.0[&cloth[0]].anchor.w == 0.0 {
                let weights = proximity::<f64>(class.shape(), &corners.map(|node| nodes.start(node).into())).weights;
                let on_shell = |value: &dyn Fn(u32) -> DVec3| {
                    (cloth.len()..4).map(|corner| value(corners[corner]) * -weights[corner]).sum::<DVec3>()
                };
                let (shell, arm) =
                    (topology.surface(corners[3]).index, nodes.start(cloth[0]) - on_shell(&|node| nodes.start(node)));
                anchors.push((cloth[0], shell, on_shell(&moved) + swing(span, Some(shell), arm, seconds)));
            }
        }
        for &(node, shell, anchor) in &anchors {
            let member = self.0.get_mut(&node).expect("it has joined");
            (member.anchor, member.shell) = (member.anchor + anchor.extend(1.0), member.shell.max(Some(shell)));
        }
        has_grown || !anchors.is_empty()
    }

    /// Gives each zone its anchors' move in a round of `seconds`, or else keeps its momentum. One that would sink into a primitive stops.
    pub fn rigidify<R: Real>(&mut self, topology: &Topology, nodes: &mut Nodes<R>, (span, seconds): (&Span, f64)) {
        let mut sums = BTreeMap::<u32, ([DVec4; 3], Option<usize>)>::new();
        for node in self.nodes().collect::<Vec<_>>() {
            let (root, inverse_mass) = (self.root(node), topology.inverse_masses[node as usize]);
            self.0.entry(node).and_modify(|member| member.parent = root);
            let (([anchor, moved, velocity], shell), own) = (sums.entry(root).or_default(), self.0[&node]);
            let to_root = swing(span, own.shell, nodes.start(root) - nodes.start(node), seconds);
            (*anchor, *shell) = (*anchor + own.anchor + to_root.extend(0.0) * own.anchor.w, own.shell.max(*shell));
            if inverse_mass > 0.0 {
                *moved += (nodes.position(node) - nodes.start(node)).extend(1.0) / inverse_mass;
                *velocity += nodes.velocity(node).extend(1.0) / inverse_mass;
            }
        }
        let motion = |member: &Member, arm: DVec3| {
            let (sums, shell) = sums[&member.parent];
            let [anchor, moved, velocity] = sums.map(|sum| sum.truncate() / sum.w);
            let anchor = anchor + swing(span, shell, arm, seconds);
            if anchor.is_finite() { [anchor, anchor / seconds] } else { [moved, velocity] }
        };
        let free = || self.0.iter().filter(|(node, _)| topology.inverse_masses[**node as usize] > 0.0);
        let sinks = |&(&node, member): &(&u32, &Member)| {
            let height = |point: DVec3| member.support.dot(point.extend(1.0));
            height(nodes.start(node) + motion(member, nodes.start(node) - nodes.start(member.parent))[0])
                < height(nodes.start(node)).min(-topology.surface(node).margin)
        };
        let stopped: BTreeSet<_> = free().filter(sinks).map(|(_, member)| member.parent).collect();
        for (&node, member) in free() {
            let arm = nodes.start(node) - nodes.start(member.parent);
            let [moved, velocity] =
                if stopped.contains(&member.parent) { [DVec3::ZERO; 2] } else { motion(member, arm) };
            nodes.set(node, nodes.start(node) + moved, velocity);
        }
    }
}

/// How far (m) the turn of a `collider` moves the end of an `arm` in the round of `seconds` that `span` ends.
fn swing(span: &Span, collider: Option<usize>, arm: DVec3, seconds: f64) -> DVec3 {
    let spin = |collider| span.collider(collider, span.elapsed(span.substeps.end)).angular_velocity;
    DQuat::from_scaled_axis(collider.map_or(DVec3::ZERO, spin) * seconds) * arm - arm
}

/// The plane of the nearest primitive that is round or bears vertices by its closed form, as `span` ends.
fn support<R: Real>(span: &Span, topology: &Topology, nodes: &Nodes<R>, node: u32) -> DVec4 {
    let (cloth, position) = (&span.model.cloths()[topology.surface(node).index], nodes.position(node));
    let gaps = span
        .model
        .collider_set()
        .primitives
        .iter()
        .filter(|&&collider| {
            let is_round = span.model.scene().colliders[collider as usize].shape.core_and_radius().1 > 0.0;
            is_round || span.model.margin_share(collider as usize) == 1.0
        })
        .map(|&collider| {
            let obstacle =
                span.obstacle::<f64>(collider as usize, span.elapsed(span.substeps.end), cloth, nodes.origin);
            let surface = nearest_surface::<f64>(&obstacle, position.into());
            DVec3::from(surface.normal).extend(surface.distance - obstacle.margin)
        });
    let nearest = gaps.min_by(|a, b| a.w.total_cmp(&b.w)).unwrap_or_default();
    nearest.with_w(nearest.w.max(0.0) - nearest.truncate().dot(position))
}
