//! A mesh collider is met one triangle at a time.
//!
//! A triangle is convex, so all that holds for the other shapes holds for it, from both sides: the
//! mesh may be open, concave or thin. Triangles are looked up along the whole motion.
//! Those that it ends over come first: they hold it up, so that it clears the edges of the others.
//!
//! A triangle of a skin also drifts, as fast as its point that is nearest to the particle.

use super::collider::{AXIS_NUDGE, Deformation, Obstacle, Surface, nearest_surface, surface_velocity};
use super::integrate::Motion;
use super::real::{MAX_LANES, Mask, Real, Vector};
use crate::model::Solid;

/// How far beyond a motion triangles are looked up. It covers a turn that is too slight for another round.
pub const SEARCH_MARGINS: f64 = 1.5;

/// No correction takes a particle nearer to a triangle than this many slops.
pub const LAST_CLEARANCE: f64 = 10.0;

/// A point counts as over a triangle up to this share of its height beyond it, so that an edge leaves no gap.
pub const OVERHANG: f64 = 1e-4;

/// Something convex: an obstacle, or one triangle of it for each lane.
pub struct Target<'a, R: Real> {
    obstacle: &'a Obstacle<R::Scalar>,
    facet: Option<[Vector<R>; 3]>,
    /// Of a skin, on top of the obstacle's velocity.
    drift: Option<Vector<R>>,
    /// Whether the motion ends beside the triangle, and not over it.
    pub is_beside: bool,
}

impl<R: Real> std::ops::Deref for Target<'_, R> {
    type Target = Obstacle<R::Scalar>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.obstacle
    }
}

impl<'a, R: Real> Target<'a, R> {
    #[inline(always)]
    pub fn whole(obstacle: &'a Obstacle<R::Scalar>) -> Self {
        Self { obstacle, facet: None, drift: None, is_beside: false }
    }

    #[inline(always)]
    pub fn velocity_at(&self, point: Vector<R>) -> Vector<R> {
        match self.drift {
            Some(drift) => surface_velocity(self.obstacle, point) + drift,
            None => surface_velocity(self.obstacle, point),
        }
    }

    #[inline(always)]
    pub fn nearest(&self, point: Vector<R>) -> Surface<R> {
        match &self.facet {
            Some(facet) => facet_surface(facet, point),
            None => nearest_surface(self.obstacle, point),
        }
    }

    /// Whether a `path` (m) from `start` is in front of the tangent plane at one of its ends, or of the triangle's own.
    #[inline(always)]
    fn is_missed(&self, start: Vector<R>, path: Vector<R>) -> R::Mask {
        let (first, last) = (self.nearest(start), self.nearest(start + path));
        let clearance = (start.x.splat(self.slop) * start.x.constant(LAST_CLEARANCE)).min(first.distance);
        let (ahead, behind) = (first.distance + first.normal.dot(path), last.distance - last.normal.dot(path));
        let mut gap = ahead.max(behind.min(last.distance));
        if let Some(facet) = &self.facet {
            let face = own_plane(facet, start);
            gap = gap.max(face.distance.min(face.distance + face.normal.dot(path)));
        }
        !gap.less_than(clearance)
    }

    /// The tangent plane to clip a `path` (m) from `start` against, and the start's height over it.
    ///
    /// The plane at the start would make a bump of every edge that cloth slides towards. So a triangle
    /// gives its own if the whole path is clear of that, or else the one at the end if the start is.
    #[inline(always)]
    pub fn first_plane(&self, start: Vector<R>, path: Vector<R>) -> Surface<R> {
        let first = self.nearest(start);
        let Some(facet) = &self.facet else {
            return first;
        };
        let clear = start.x.splat(self.margin) - start.x.splat(self.slop);
        let (last, Surface { distance: above, normal: face }) = (self.nearest(start + path), own_plane(facet, start));
        let height = last.distance - last.normal.dot(path);
        let (by_face, by_end) = (clear.less_than(above.min(above + face.dot(path))), clear.less_than(height));
        Surface {
            distance: R::select(by_face, above, R::select(by_end, height, first.distance)),
            normal: Vector::select(by_face, face, Vector::select(by_end, last.normal, first.normal)),
        }
    }
}

/// The triangle's plane, facing `point`.
#[inline(always)]
fn own_plane<R: Real>(&[a, b, c]: &[Vector<R>; 3], point: Vector<R>) -> Surface<R> {
    let face = (b - a).cross(c - a);
    let inverse_length = face.guarded_square().inverse_sqrt();
    let normal =
        face * R::select((point - a).dot(face).less_than(point.x.constant(0.0)), -inverse_length, inverse_length);
    Surface { distance: (point - a).dot(normal), normal }
}

#[inline(always)]
pub fn facet_surface<R: Real>(facet: &[Vector<R>; 3], point: Vector<R>) -> Surface<R> {
    let (zero, one) = (point.x.constant(0.0), point.x.constant(1.0));
    let Surface { distance: above, normal: face } = own_plane(facet, point);
    let mut away = point - facet[0];
    for corner in 0..3 {
        let (edge, offset) = (facet[(corner + 1) % 3] - facet[corner], point - facet[corner]);
        let beside = offset.add_scaled(edge, -(offset.dot(edge) / edge.guarded_square()).max(zero).min(one));
        away = Vector::select(beside.dot(beside).less_than(away.dot(away)), beside, away);
    }
    let away = Vector::select(is_over(facet, point), face * above, away);
    let away = away.add_scaled(face, zero.constant(AXIS_NUDGE));
    let inverse_length = away.guarded_square().inverse_sqrt();
    Surface { distance: away.guarded_square() * inverse_length, normal: away * inverse_length }
}

/// What the corners' `values` come to at the point of the triangle that is nearest to `point`.
#[inline(always)]
fn value_near<R: Real>(facet: &[Vector<R>; 3], values: &[Vector<R>; 3], point: Vector<R>) -> Vector<R> {
    let ([a, b, c], Surface { distance, normal }) = (*facet, facet_surface(facet, point));
    let (offset, face) = (point.add_scaled(normal, -distance) - a, (b - a).cross(c - a));
    let (zero, one) = (distance.constant(0.0), distance.constant(1.0));
    let second = (offset.cross(c - a).dot(face) / face.guarded_square()).max(zero).min(one);
    let third = ((b - a).cross(offset).dot(face) / face.guarded_square()).max(zero).min(one - second);
    values[0].add_scaled(values[1] - values[0], second).add_scaled(values[2] - values[0], third)
}

/// Whether `point` lies straight above or below the triangle.
#[inline(always)]
fn is_over<R: Real>(&[a, b, c]: &[Vector<R>; 3], point: Vector<R>) -> R::Mask {
    let face = (b - a).cross(c - a);
    let least = (b - a).cross(point - a).dot(face).min((c - b).cross(point - b).dot(face));
    (face.dot(face) * face.x.constant(-OVERHANG)).less_than(least.min((a - c).cross(point - c).dot(face)))
}

/// In a narrow crease, the way out of one wall may lead through the other. Then the `lanes` of
/// `motion` stay where they were on the mesh, which is at `start`.
#[inline(always)]
pub fn forbid_crossing<R: Real>(
    motion: &mut Motion<R>,
    start: Vector<R>,
    lanes: R::Mask,
    obstacle: &Obstacle<R::Scalar>,
    seconds: R,
) {
    let (mut carried, mut crosses) = (motion.travel, lanes & !lanes);
    let travel = motion.travel.add_scaled(motion.position - start, seconds.constant(1.0) / seconds);
    let mut targets = Targets::new(obstacle, &Motion { position: start, travel, velocity: travel }, lanes, seconds);
    while let Some((target, lanes)) = targets.next() {
        let own = target.velocity_at(start);
        let is_first = lanes & !crosses & !target.is_missed(start, (travel - own) * seconds);
        (carried, crosses) = (Vector::select(is_first, own, carried), crosses | is_first);
    }
    motion.position = Vector::select(crosses, start, motion.position);
    motion.travel = Vector::select(crosses, carried, motion.travel);
    motion.velocity = Vector::select(crosses, carried, motion.velocity);
}

/// The targets that an obstacle has for a motion.
pub struct Targets<'a, R: Real> {
    obstacle: &'a Obstacle<R::Scalar>,
    /// The lanes that have yet to meet it, or for a mesh, to go through it a second time.
    waiting: R::Mask,
    /// For a mesh, and in its own axes: each lane's start and end, a ball around its motion, and the node that it has reached.
    start: Vector<R>,
    end: Vector<R>,
    centre: Vector<R>,
    radius: R,
    cursors: [u32; MAX_LANES],
    is_second_search: bool,
    seconds: R,
}

impl<'a, R: Real> Targets<'a, R> {
    #[inline(always)]
    pub fn new(obstacle: &'a Obstacle<R::Scalar>, motion: &Motion<R>, free: R::Mask, seconds: R) -> Self {
        let (start, cursors) = (motion.position, [0; MAX_LANES]);
        let mut targets = Self {
            obstacle,
            waiting: free,
            start,
            end: start,
            centre: start,
            radius: seconds,
            cursors,
            is_second_search: false,
            seconds,
        };
        if obstacle.solid.is_some() {
            let half = (motion.travel - surface_velocity(obstacle, start)) * (seconds * seconds.constant(0.5));
            let clearance =
                seconds.constant(SEARCH_MARGINS) * (seconds.splat(obstacle.margin) + seconds.splat(obstacle.slop));
            (targets.centre, targets.end) = (obstacle.localise(start + half), obstacle.localise(start + half + half));
            targets.start = obstacle.localise(start);
            targets.radius = half.dot(half).sqrt() + clearance;
            targets.start_search();
        }
        targets
    }

    #[inline(always)]
    fn start_search(&mut self) {
        let is_waiting = R::select(self.waiting, self.radius.constant(1.0), self.radius.constant(0.0));
        for (lane, cursor) in self.cursors[..R::LANES].iter_mut().enumerate() {
            *cursor = if is_waiting.lane(lane) > 0.0 { 0 } else { u32::MAX };
        }
        self.waiting = self.waiting & !self.waiting;
    }

    /// With the lanes that it is for.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(Target<'a, R>, R::Mask)> {
        let (obstacle, waiting) = (self.obstacle, self.waiting);
        let Some(solid) = &obstacle.solid else {
            self.waiting = waiting & !waiting;
            return if waiting.any() { Some((Target::whole(obstacle), waiting)) } else { None };
        };
        loop {
            let (facet, drift, found) = match &obstacle.deformation {
                Some(deformation) => self.next_moving_facets(solid, deformation),
                None => self.next_facets(solid),
            };
            if !found.any() {
                if std::mem::replace(&mut self.is_second_search, true) || !self.waiting.any() {
                    return None;
                }
                self.start_search();
                continue;
            }
            let beside = found & !is_over(&facet, self.end.add_scaled(drift, -self.seconds));
            self.waiting = self.waiting | beside;
            let lanes = if self.is_second_search { beside } else { found & !beside };
            if lanes.any() {
                let facet = Some([obstacle.place(facet[0]), obstacle.place(facet[1]), obstacle.place(facet[2])]);
                let drift = if obstacle.deformation.is_some() { Some(obstacle.turn(drift)) } else { None };
                return Some((Target { obstacle, facet, drift, is_beside: self.is_second_search }, lanes));
            }
        }
    }

    /// With their drift, and the lanes that found one.
    #[inline(always)]
    fn next_facets(&mut self, solid: &Solid) -> ([Vector<R>; 3], Vector<R>, R::Mask) {
        let zero = self.radius.constant(0.0);
        let (mut facet, mut found) = ([Vector::zero(zero); 3], zero);
        for (lane, cursor) in self.cursors[..R::LANES].iter_mut().enumerate() {
            let centre = self.centre.lane(lane);
            if let Some(corners) = solid.tree.next_facet(cursor, centre.as_vec3(), self.radius.lane(lane) as f32) {
                found.set_lane(lane, 1.0);
                for (stored, corner) in facet.iter_mut().zip(corners) {
                    stored.set_lane(lane, corner.as_dvec3());
                }
            }
        }
        (facet, Vector::zero(zero), zero.less_than(found))
    }

    /// Likewise of a skin. A closed one may swallow cloth where it folds, so its triangles are not met from behind.
    #[inline(always)]
    fn next_moving_facets(&mut self, solid: &Solid, deformation: &Deformation) -> ([Vector<R>; 3], Vector<R>, R::Mask) {
        let (zero, &Deformation { ref poses, share, rate }) = (self.radius.constant(0.0), deformation);
        let (mut facet, mut velocities, mut found) = ([Vector::zero(zero); 3], [Vector::zero(zero); 3], zero);
        let skin = solid.skin.as_ref().expect("only a skin is deformed");
        let (from, to) = (poses[0].tree(skin, &solid.tree), poses[1].tree(skin, &solid.tree));
        let shares = [share, share + rate * self.seconds.lane(0) as f32];
        for (lane, cursor) in self.cursors[..R::LANES].iter_mut().enumerate() {
            let (centre, radius) = (self.centre.lane(lane).as_vec3(), self.radius.lane(lane) as f32);
            while let Some(index) = from.next_moving_facet(to, shares, cursor, centre, radius) {
                let ways = [0, 1, 2].map(|at| to.facets[index][at] - from.facets[index][at]);
                let corners @ [a, b, c] = [0, 1, 2].map(|at| from.facets[index][at] + ways[at] * share);
                if !skin.is_closed[index] || (self.start.lane(lane).as_vec3() - a).dot((b - a).cross(c - a)) > 0.0 {
                    found.set_lane(lane, 1.0);
                    for at in 0..3 {
                        facet[at].set_lane(lane, corners[at].as_dvec3());
                        velocities[at].set_lane(lane, (ways[at] * rate).as_dvec3());
                    }
                    break;
                }
            }
        }
        let found = zero.less_than(found);
        (facet, if found.any() { value_near(&facet, &velocities, self.start) } else { velocities[0] }, found)
    }
}
