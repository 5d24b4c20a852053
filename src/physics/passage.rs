//! Where an edge or a triangle of cloth touches a ridge on its way past it.

use glam::{DMat3, DVec3};

use super::closest::{closest_shares, closest_weights};
use super::collider::{AXIS_NUDGE, Obstacle, nearest_surface};
use super::contact::MAX_PROBES;
use super::real::TINY;

/// Caution sets in when a step could use up this share of the way through the ridge, and is full at twice that.
pub const SAFE_SHARE: f64 = 0.4;
/// The share of its radius and depth that a ridge can spare.
pub const SLACK_SHARE: f64 = 0.05;
/// Cloth within this share of its margin of resting needs no look ahead.
pub const RESTING_SHARE: f64 = 0.05;
/// A box brings back cloth that is up to this share of a cell's diagonal inside it.
pub const DEPTH_SHARE: f64 = 0.25;
/// A point with more than this of one corner is that particle, which has met the collider already.
pub const PARTICLE_WEIGHT: f64 = 0.999;
/// Under this weight a corner's caution fades, so that it does not jump as the touching point leaves it.
pub const FAINT_WEIGHT: f64 = 0.01;

/// A segment of a collider, or a point if both ends are the same.
#[derive(Clone, Copy)]
pub struct Ridge<'a> {
    pub ends: [DVec3; 2],
    pub obstacle: &'a Obstacle<f64>,
    /// See [`Ridges`](crate::model::Ridges).
    pub depth: f64,
}

impl Ridge<'_> {
    /// How far cloth can sink in a step and be far from crossing, in m.
    #[inline]
    pub fn safe_depth(&self) -> f64 {
        SAFE_SHARE * (self.margin() + self.obstacle.radius + self.depth)
    }

    /// How far off it cloth rests, in m. Where the ridge has body to spare, that is less than for
    /// a particle, so that the particles alone carry cloth that all but follows the surface.
    #[inline]
    fn margin(&self) -> f64 {
        self.obstacle.margin - (self.obstacle.margin / 2.0).min(SLACK_SHARE * (self.obstacle.radius + self.depth))
    }
}

/// The closest points of cloth and a ridge.
#[derive(Clone, Copy)]
pub struct Touch {
    pub weights: DVec3,
    /// On the ridge.
    pub point: DVec3,
    pub normal: DVec3,
    /// Above where cloth rests, in m.
    pub height: f64,
}

impl Touch {
    /// Whether its plane, taken through the ridge itself, parts all `corners` from that.
    #[inline]
    fn has_before_it(&self, corners: DMat3) -> bool {
        corners.transpose_mul_vec3(self.normal).min_element() > self.point.dot(self.normal)
    }
}

/// The weights of the closest point of cloth, and the ridge's. A segment meets only the first edge.
#[inline]
fn closest_points(corners: [DVec3; 3], [start, end]: [DVec3; 2]) -> (DVec3, DVec3) {
    if start == end {
        return (closest_weights(corners, start), start);
    }
    let shares = closest_shares([corners[0], corners[1]], [start, end]);
    (DVec3::new(1.0 - shares.x, shares.x, 0.0), start.lerp(end, shares.y))
}

/// The corners are the columns. Cloth inside a box does not touch if it is too deep, or if it has a
/// shorter way out past the ridge's end.
#[inline]
pub fn touch(corners: DMat3, ridge: Ridge) -> Option<Touch> {
    let (weights, point) = closest_points([corners.x_axis, corners.y_axis, corners.z_axis], ridge.ends);
    let away = corners * weights - point + DVec3::Y * AXIS_NUDGE;
    let is_inside = ridge.depth > 0.0 && nearest_surface::<f64>(ridge.obstacle, (point + away).into()).distance < 0.0;
    let distance = (away.length_squared() + TINY).sqrt() * if is_inside { -1.0 } else { 1.0 };
    let height = distance - ridge.obstacle.radius - ridge.margin();
    let [start, end] = ridge.ends;
    let is_under_point = start == end && weights.min_element() > 0.0;
    let is_way_out = || is_under_point || point.distance(start).min(point.distance(end)) > -distance;
    (!is_inside || (distance > -ridge.depth && is_way_out())).then_some(Touch {
        weights,
        point,
        normal: away / distance,
        height,
    })
}

/// How far (m) the `corners` are above where they would rest on a ridge, unless they are too deep in a box.
#[inline]
pub fn height_over([a, b, c]: [DVec3; 3], ridge: Ridge) -> Option<f64> {
    touch(DMat3::from_cols(a, b, c), ridge).map(|touch| touch.height)
}

/// An edge or a triangle on its way past a ridge. The columns are its corners.
pub struct Passage<'a> {
    pub starts: DMat3,
    /// Relative to the ridge, in m.
    pub paths: DMat3,
    pub ridge: Ridge<'a>,
    pub nearness: f64,
}

impl Passage<'_> {
    /// In m.
    #[inline]
    pub fn closing(&self, touch: &Touch) -> f64 {
        -(self.paths * touch.weights).dot(touch.normal)
    }

    /// It has no jump: a contact that hovers would chatter across that, and its friction would creep.
    #[inline]
    pub fn gap(&self, height: f64) -> f64 {
        (height - self.ridge.obstacle.slop).max(0.0)
    }

    #[inline]
    pub fn is_contact(&self, touch: &Touch) -> bool {
        self.closing(touch) - self.gap(touch.height) > -self.nearness || touch.height < -self.ridge.obstacle.slop
    }

    /// Whether it may turn so far in the step that its touching point says nothing about the rest.
    #[inline]
    pub fn is_wild(&self) -> bool {
        let DMat3 { x_axis, y_axis, z_axis } = self.paths;
        let turn = x_axis.distance(y_axis).max(x_axis.distance(z_axis)).max(y_axis.distance(z_axis));
        turn * self.longest_path() > self.ridge.safe_depth() * self.starts.x_axis.distance(self.starts.y_axis)
    }

    /// Whether it would end past the plane of `contact`, and beyond the ridge or nearly so.
    #[inline]
    pub fn crosses(&self, contact: &Touch) -> bool {
        let ends = self.starts + self.paths;
        let is_behind = |last: Touch| {
            (last.normal.dot(contact.normal) < 0.0 || last.height < -self.ridge.safe_depth())
                && last.weights.max_element() <= PARTICLE_WEIGHT
        };
        !contact.has_before_it(ends) && touch(ends, self.ridge).is_some_and(is_behind)
    }

    /// A tangent plane nearer to where it would hit, and the start's height over that. The `first`
    /// would make a hit of every near miss, and a bump of every ridge that cloth slides towards.
    /// Cloth may also turn, so a plane only counts if all corners start before it.
    pub fn look_ahead(&self, first: Touch) -> Touch {
        let Obstacle { margin, slop, .. } = *self.ridge.obstacle;
        let probe = |fraction: f64| {
            let probe = touch(self.starts + self.paths * fraction, self.ridge)
                .filter(|probe| probe.has_before_it(self.starts))?;
            Some((Touch { height: probe.height + fraction * self.closing(&probe), ..probe }, probe.height))
        };
        let (mut height, mut contact) = (first.height, first);
        for _ in 1..MAX_PROBES {
            let closing = self.closing(&contact);
            let is_unsure = height > margin && closing > contact.height;
            let Some(nearer) = is_unsure.then(|| probe(contact.height / closing)).flatten() else { break };
            (contact, height) = nearer;
        }
        let last =
            (contact.height > slop + RESTING_SHARE * margin && self.is_contact(&contact)).then(|| probe(1.0)).flatten();
        last.map(|(last, _)| last).filter(|last| last.height > -slop).unwrap_or(contact)
    }

    /// From 0 to 1: whether its corners are so fast that a deflection could take it through the ridge.
    pub fn haste(&self) -> f64 {
        (self.longest_path() / self.ridge.safe_depth() - 1.0).clamp(0.0, 1.0)
    }

    /// In m.
    pub fn longest_path(&self) -> f64 {
        let DMat3 { x_axis, y_axis, z_axis } = self.paths;
        x_axis.length_squared().max(y_axis.length_squared()).max(z_axis.length_squared()).sqrt()
    }

    /// From 0 to 1.
    pub fn caution(&self, contact: &Touch) -> f64 {
        let (margin, body) = (self.ridge.margin(), self.ridge.obstacle.radius + self.ridge.depth);
        // A corner that means to leave may be stopped by something else.
        let closing = -self.paths.transpose_mul_vec3(contact.normal).min(DVec3::ZERO).dot(contact.weights);
        let danger = (closing - contact.height) / self.ridge.safe_depth();
        let sinking = -contact.height / (margin + SLACK_SHARE * body);
        let caution = (danger - 1.0).max(sinking / (2.0 * SAFE_SHARE));
        caution.clamp(0.0, 1.0) * (contact.weights.x / FAINT_WEIGHT).min(1.0)
    }
}
