//! Finds where rigid bodies meet other colliders, and takes those points in turn.

use glam::{DMat3, DVec3};

use super::meshes::Meshes;
use crate::limits::MAX_BODIES;
use crate::physics::collider::{Obstacle, nearest_surface, surface_speed};
use crate::physics::motion::ColliderState;
use crate::physics::rigid::body::Rigid;
use crate::physics::rigid::constraint::{
    BODY_SLOP_SHARE, BODY_TOLERANCE, Constraint, MATCH_REMOTENESS, MAX_BODY_ITERATIONS, MAX_CONSTRAINTS,
    MERGE_REMOTENESS, Padding,
};
use crate::physics::rigid::convex::Convex;
use crate::physics::rigid::manifold::{ContactPoint, Query};
use crate::physics::rigid::primitive::{lends_balls, meet_primitive};
use crate::pipeline::Span;
use crate::scene::Shape;

#[derive(Default)]
pub struct Constraints {
    /// In the order of the bodies: of this substep, and of the last.
    pub found: Vec<Found>,
    last: Vec<Found>,
    /// For each body in this round, or empty.
    pub paddings: Vec<Padding>,
    /// The primitives without a mass, the bodies, and the meshes.
    parties: Vec<Party>,
    meshes: Meshes,
    /// Of one pair.
    points: Vec<ContactPoint>,
}

#[derive(Clone, Copy, serde::Deserialize, serde::Serialize)]
pub struct Found {
    body: usize,
    /// The other's place among the parties.
    party: usize,
    /// The other's place among the bodies, or else how it moves.
    other: Result<usize, Rigid>,
    constraint: Constraint,
}

struct Party {
    collider: usize,
    motion: Rigid,
    convex: Convex,
    obstacle: Obstacle<f64>,
}

impl Party {
    fn new(span: &Span, collider: usize, state: ColliderState) -> Self {
        let description = &span.model.scene().colliders[collider];
        let ((half_extents, radius), axes) = (description.shape.core_and_radius(), DMat3::from_quat(state.orientation));
        Self {
            collider,
            motion: Rigid::immovable(state.velocity, state.angular_velocity),
            convex: Convex { centre: state.position, axes, half_extents, radius },
            obstacle: Obstacle::bare(description, &state),
        }
    }

    /// A bound on the speed of its surface near a `body`, in m/s.
    fn speed_near(&self, body: &Convex) -> f64 {
        let is_boundless = matches!(self.obstacle.shape, Shape::Plane | Shape::Mesh);
        let arm = if is_boundless { self.convex.centre.distance(body.centre) + body.size() } else { 0.0 };
        surface_speed(&self.obstacle) + self.motion.angular_velocity.length() * arm
    }
}

impl Found {
    fn pair(&self, rigids: &[Rigid]) -> [Rigid; 2] {
        [rigids[self.body], self.other.map_or_else(|fixture| fixture, |body| rigids[body])]
    }

    fn update<T>(&mut self, rigids: &mut [Rigid], work: impl FnOnce(&mut Constraint, &mut [Rigid; 2]) -> T) -> T {
        let mut pair = self.pair(rigids);
        let result = work(&mut self.constraint, &mut pair);
        rigids[self.body] = pair[0];
        self.other.iter().for_each(|&other| rigids[other] = pair[1]);
        result
    }
}

impl Constraints {
    /// For the one substep of `span`.
    pub fn find(&mut self, span: &Span, bodies: &[ColliderState], rigids: &[Rigid]) {
        std::mem::swap(&mut self.found, &mut self.last);
        self.found.clear();
        let (collider_set, elapsed) = (span.model.collider_set(), span.elapsed(span.substeps.start));
        let fixture = |&index: &u32| Party::new(span, index as usize, span.collider(index as usize, elapsed));
        self.parties.clear();
        self.parties.extend(collider_set.primitives.iter().filter(|_| !bodies.is_empty()).map(fixture));
        self.parties.extend(collider_set.bodies.iter().zip(bodies).zip(rigids).map(|((model, state), rigid)| {
            let Rigid { velocity, angular_velocity, .. } = *rigid;
            Party::new(span, model.collider, ColliderState { velocity, angular_velocity, ..*state })
        }));
        self.parties.extend(collider_set.meshes.iter().map(fixture));
        for body in 0..bodies.len() {
            let (first, own) = (self.found.len(), collider_set.primitives.len() + body);
            let peak_speed = self.peak_speed(&self.parties[own], span.model.substep_seconds());
            for party in (0..collider_set.primitives.len()).chain(own + 1..self.parties.len()) {
                if collider_set.body_meets(span.model.scene(), body, self.parties[party].collider) {
                    self.find_with(span, (body, first), party, peak_speed, rigids);
                }
            }
            let size = self.parties[own].convex.size();
            self.last
                .iter()
                .filter(|last| last.body == body)
                .for_each(|last| hand_on(last, &mut self.found[first..], size));
        }
    }

    /// A bound on the speed of a body's surface, in m/s. What strikes it passes its own on within the same substep.
    fn peak_speed(&self, own: &Party, seconds: f64) -> f64 {
        let (body, speed) = (&own.convex, surface_speed(&own.obstacle));
        let of_striker = |other: &Party| {
            let gap = nearest_surface::<f64>(&other.obstacle, body.centre.into()).distance - body.size();
            Some(other.speed_near(body)).filter(|other| gap < (speed + other) * seconds)
        };
        self.parties
            .iter()
            .filter(|other| other.obstacle.shape != Shape::Mesh)
            .filter_map(of_striker)
            .fold(speed, f64::max)
    }

    /// Adds the points of a body and a `party` that could close within the substep. The body's start at `first`.
    fn find_with(
        &mut self,
        span: &Span,
        (body, first): (usize, usize),
        party: usize,
        peak_speed: f64,
        rigids: &[Rigid],
    ) {
        let (scene, seconds, primitives) =
            (span.model.scene(), span.model.substep_seconds(), span.model.collider_set().primitives.len());
        let (own, other) = (&self.parties[primitives + body], &self.parties[party]);
        let (centres, size) = ([own.convex.centre, other.convex.centre], own.convex.size());
        let partner = party.checked_sub(primitives).filter(|&partner| partner < rigids.len()).ok_or(other.motion);
        let paddings = [Some(body), partner.ok()]
            .map(|body| body.and_then(|body| self.paddings.get(body).copied()).unwrap_or_default());
        let query = Query {
            body: own.convex,
            travel: (own.motion.velocity - other.motion.velocity_at(centres[0] - centres[1])) * seconds,
            reach: 2.0 * (peak_speed + other.speed_near(&own.convex)) * seconds
                + BODY_SLOP_SHARE * size
                + paddings[0].depth.max(paddings[1].depth),
            fall: span.environment.gravity.length() * seconds * seconds,
        };
        if other.obstacle.shape == Shape::Mesh {
            self.meshes.meet(span, other.collider, &other.convex, &query, &mut self.points);
        } else {
            meet_primitive(&query, &other.convex, [&own.obstacle, &other.obstacle], &mut self.points);
        }
        let radius =
            if lends_balls([&own.obstacle, &other.obstacle]) { other.convex.radius } else { own.convex.radius };
        let [own, other] = [own, other].map(|party| &scene.colliders[party.collider]);
        for point in self.points.drain(..) {
            let clearance = paddings[0].clearance(point.normal).max(paddings[1].clearance(-point.normal));
            let constraint = Constraint {
                friction: (own.friction * other.friction).sqrt(),
                restitution: own.restitution.max(other.restitution),
                rolling: own.rolling_resistance.max(other.rolling_resistance) * radius,
                ..Constraint::new(point, centres)
            };
            let mut found = Found { body, party, other: partner, constraint };
            found.constraint.note_approach(&found.pair(rigids));
            found.constraint.pad(clearance, seconds);
            keep_nearest(&mut self.found, first, found, size);
        }
    }

    /// Before the bodies move, or else for their bounces.
    pub fn solve(&mut self, rigids: &mut [Rigid], seconds: f64, has_moved: bool) {
        if !has_moved {
            self.found.iter_mut().for_each(|found| found.update(rigids, |constraint, pair| constraint.reapply(pair)));
        } else if !self.found.iter().any(|found| found.constraint.bounces()) {
            return;
        }
        for _ in 0..MAX_BODY_ITERATIONS {
            let settle = |found: &mut Found| {
                found.update(rigids, |constraint, pair| {
                    constraint.settle(pair, constraint.least_speed(seconds, has_moved))
                })
            };
            if self.found.iter_mut().map(settle).fold(0.0, f64::max) <= BODY_TOLERANCE {
                return;
            }
        }
    }

    /// Moves the bodies out of overlaps.
    pub fn open(&self, span: &Span, bodies: &mut [ColliderState], rigids: &[Rigid]) {
        let (model, mut moves) = (span.model, [DVec3::ZERO; MAX_BODIES as usize]);
        for found in &self.found {
            let size = model.scene().colliders[model.collider_set().bodies[found.body].collider].shape.size();
            let parted = moves[found.body] - found.other.map_or(DVec3::ZERO, |other| moves[other]);
            let shifts = found.constraint.opening(&found.pair(rigids), size, parted, model.substep_seconds());
            moves[found.body] += shifts[0];
            found.other.iter().for_each(|&other| moves[other] += shifts[1]);
        }
        bodies.iter_mut().zip(moves).for_each(|(body, shift)| body.position += shift);
    }
}

/// Among the points of one body of that `size` (m): the nearest to `found` with the same party, within `limit`.
fn nearest_to(found: &Found, list: &[Found], size: f64, limit: f64) -> Option<usize> {
    let alike = list.iter().enumerate().filter(|(_, other)| other.party == found.party);
    let near = alike
        .map(|(slot, other)| (slot, other.constraint.remoteness(&found.constraint, size)))
        .filter(|own| own.1 < limit);
    near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(slot, _)| slot)
}

/// The warm start. Each point of the last substep hands its impulse to one new point at most, so none is counted twice.
fn hand_on(last: &Found, list: &mut [Found], size: f64) {
    if let Some(matched) = nearest_to(last, list, size, MATCH_REMOTENESS) {
        list[matched].constraint.resume(&last.constraint);
    }
}

/// Adds to those of one body of that `size` (m), which start at `first`. A twin or a full list loses the wider gap.
fn keep_nearest(list: &mut Vec<Found>, first: usize, found: Found, size: f64) {
    let own = &mut list[first..];
    let farthest = || (0..own.len()).rev().max_by(|&a, &b| own[a].constraint.gap.total_cmp(&own[b].constraint.gap));
    match nearest_to(&found, own, size, MERGE_REMOTENESS).or_else(|| (own.len() == MAX_CONSTRAINTS).then(farthest)?) {
        Some(rival) if found.constraint.gap < own[rival].constraint.gap => own[rival] = found,
        Some(_) => {}
        None => list.push(found),
    }
}
