//! Finds where rigid bodies meet other colliders, and takes those points in turn.

use glam::{BVec3, DVec3};

use crate::engine::Span;
use crate::model::collide;
use crate::physics::body::Rigid;
use crate::physics::bump::{BUMP_SLOP_SHARE, BUMP_TOLERANCE, Bump, MAX_BUMP_ROUNDS, MAX_BUMPS};
use crate::physics::collider::{Obstacle, nearest_surface, surface_speed};
use crate::scene::{Collider, Shape};
use crate::state::ColliderState;

#[derive(Default)]
pub struct Bumps {
    /// In the order of the bodies: of this substep, and of the last.
    pub found: Vec<Found>,
    last: Vec<Found>,
    /// The fixtures, then the bodies.
    parties: Vec<Party>,
}

#[derive(Clone, Copy, serde::Deserialize, serde::Serialize)]
pub struct Found {
    body: usize,
    /// The other's place among the parties, and the corner of the body.
    key: (usize, u32),
    /// The other's place among the bodies, or else how it moves.
    other: Result<usize, Rigid>,
    bump: Bump,
}

struct Party {
    collider: usize,
    state: ColliderState,
    obstacle: Obstacle<f64>,
}

impl Found {
    fn pair(&self, rigids: &[Rigid]) -> [Rigid; 2] {
        [rigids[self.body], self.other.map_or_else(|fixture| fixture, |body| rigids[body])]
    }

    fn update<T>(&mut self, rigids: &mut [Rigid], work: impl FnOnce(&mut Bump, &mut [Rigid; 2]) -> T) -> T {
        let mut pair = self.pair(rigids);
        let result = work(&mut self.bump, &mut pair);
        rigids[self.body] = pair[0];
        self.other.iter().for_each(|&other| rigids[other] = pair[1]);
        result
    }
}

impl Bumps {
    /// For the one substep of `span`.
    pub fn find(&mut self, span: &Span, bodies: &[ColliderState], rigids: &[Rigid]) {
        std::mem::swap(&mut self.found, &mut self.last);
        self.found.clear();
        let (cast, colliders) = (span.model.cast(), &span.model.scene().colliders);
        let elapsed = span.elapsed(span.substeps.start);
        let fixtures = cast.fixtures.iter().map(|&index| (index as usize, span.collider(index as usize, elapsed)));
        let moving = cast.bodies.iter().zip(bodies).zip(rigids).map(|((model, state), rigid)| {
            (
                model.collider,
                ColliderState { velocity: rigid.velocity, angular_velocity: rigid.angular_velocity, ..*state },
            )
        });
        self.parties.clear();
        self.parties.extend(fixtures.filter(|_| !bodies.is_empty()).chain(moving).map(|(collider, state)| Party {
            collider,
            state,
            obstacle: Obstacle::bare(&colliders[collider], &state),
        }));
        for body in 0..bodies.len() {
            let (first, own) = (self.found.len(), cast.fixtures.len() + body);
            for party in (0..cast.fixtures.len()).chain(own + 1..self.parties.len()) {
                let pair = [&self.parties[own], &self.parties[party]];
                let ColliderState { velocity, angular_velocity, .. } = pair[1].state;
                let other = party.checked_sub(cast.fixtures.len()).ok_or(Rigid::immovable(velocity, angular_velocity));
                for (corner, bump) in
                    bumps_of(pair, pair.map(|party| &colliders[party.collider]), span.model.substep_seconds())
                {
                    let mut found = Found { body, key: (party, corner), other, bump };
                    found.bump.note_approach(&found.pair(rigids));
                    let last = self.last.iter().find(|last| (last.body, last.key) == (body, found.key));
                    last.inspect(|last| found.bump.resume(&last.bump));
                    keep_nearest(&mut self.found, first, found);
                }
            }
        }
    }

    /// Before the bodies move, or else for their bounces.
    pub fn solve(&mut self, rigids: &mut [Rigid], seconds: f64, has_moved: bool) {
        if !has_moved {
            self.found.iter_mut().for_each(|found| found.update(rigids, |bump, pair| bump.reapply(pair)));
        } else if !self.found.iter().any(|found| found.bump.bounces()) {
            return;
        }
        for _ in 0..MAX_BUMP_ROUNDS {
            let settle = |found: &mut Found| {
                found.update(rigids, |bump, pair| bump.settle(pair, bump.least_speed(seconds, has_moved)))
            };
            if self.found.iter_mut().map(settle).fold(0.0, f64::max) <= BUMP_TOLERANCE {
                return;
            }
        }
    }

    /// Moves the bodies out of overlaps.
    pub fn open(&self, span: &Span, bodies: &mut [ColliderState], rigids: &[Rigid]) {
        let model = span.model;
        for found in &self.found {
            let size = model.scene().colliders[model.cast().bodies[found.body].collider].shape.size();
            let shifts = found.bump.opening(&found.pair(rigids), size, model.substep_seconds());
            bodies[found.body].position += shifts[0];
            found.other.iter().for_each(|&other| bodies[other].position += shifts[1]);
        }
    }
}

/// Those that could close within `seconds`, each with its corner of the body, which is the first of the pair.
fn bumps_of(pair: [&Party; 2], [own, other]: [&Collider; 2], seconds: f64) -> impl Iterator<Item = (u32, Bump)> {
    let is_reversed = other.shape != Shape::Plane && !own.shape.is_ball();
    let (ball, surface, shape) =
        if is_reversed { (pair[1], pair[0], other.shape) } else { (pair[0], pair[1], own.shape) };
    let ((core, radius), centres) = (shape.core_and_radius(), pair.map(|party| party.state.position));
    let swing = pair[1].state.angular_velocity.length()
        * centres[0].distance(centres[1])
        * f64::from(other.shape == Shape::Plane);
    let speed = surface_speed(&pair[0].obstacle) + surface_speed(&pair[1].obstacle) + swing;
    let reach = 2.0 * speed * seconds + BUMP_SLOP_SHARE * own.shape.size();
    let corners = if collide(own.shape, other.shape) { 0..8 } else { 0..0 };
    corners.filter_map(move |corner: u32| {
        let is_far = BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
        if (is_far & core.cmpeq(DVec3::ZERO)).any() {
            return None;
        }
        let point = ball.state.position + ball.state.orientation * DVec3::select(is_far, core, -core);
        let nearest = nearest_surface::<f64>(&surface.obstacle, point.into());
        let bump = Bump {
            friction: (own.friction * other.friction).sqrt(),
            restitution: own.restitution.max(other.restitution),
            rolling: own.rolling_resistance.max(other.rolling_resistance) * radius,
            ..Bump::new(point, radius, nearest, if is_reversed { -1.0 } else { 1.0 }, centres)
        };
        (bump.gap < reach).then_some((corner, bump))
    })
}

/// Adds to those of one body, which start at `first`.
fn keep_nearest(list: &mut Vec<Found>, first: usize, found: Found) {
    if list.len() - first < MAX_BUMPS {
        return list.push(found);
    }
    let farthest = list[first..].iter_mut().max_by(|a, b| a.bump.gap.total_cmp(&b.bump.gap));
    farthest.filter(|farthest| found.bump.gap < farthest.bump.gap).into_iter().for_each(|farthest| *farthest = found);
}
