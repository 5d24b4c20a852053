//! Contact between the particles: an edge of cloth on a collider's segment, or a triangle on its point.
//!
//! The impulse that would stop the touching point is shared among the corners, as by a lever. Each
//! corner takes its part as a ledge: a plane that it may not pass in this step. So one that has
//! several needs no sum, nothing counts twice, and one pass suffices.
//!
//! A wedged corner cannot do its part. So where that could take the cloth through the ridge, caution
//! replaces the lever, and each corner only closes the gap: standing still always meets that.
//!
//! Contacts are few and scattered, so this is plain f64 on the host.

use glam::{DMat3, DVec3, FloatExt};

use super::collider::{Obstacle, surface_velocity};
use super::contact::rebound;
use super::facet::Target;
use super::freedom::Freedom;
use super::passage::{PARTICLE_WEIGHT, Passage, Ridge, Touch, touch};
use super::real::{Real, Scalar};

/// A contact is looked for this many times as far as the cloth moves in the step.
pub const STRIDES: f64 = 2.0;
/// A corner beside a pinned one takes at most this many times what the touching point needs.
pub const MAX_LEVERAGE: f64 = 4.0;
/// An implicit solve holds the corners that have this much of the touching point. The others may swing.
pub const HELD_WEIGHT: f64 = 0.1;
/// It takes two planes for one if their normals are within this cosine.
pub const LIKE_COSINE: f64 = 0.7;
/// It is told of contacts that are missed by less than this share of a cell's diagonal.
pub const NEARNESS_SHARE: f64 = 0.1;

/// Of a triangle, at the start of a step.
#[derive(Clone, Copy)]
pub struct Corner {
    pub position: DVec3,
    pub travel: DVec3,
    /// Its inverse mass, in any unit. It is zero for a pin.
    pub mobility: f64,
}

/// Which contacts of a step of `seconds` are wanted.
#[derive(Clone, Copy)]
pub struct Outlook {
    pub seconds: f64,
    /// Added to the travel of every free corner, in m/s.
    pub fall: DVec3,
    /// A contact that is missed by less than this (m) counts too.
    pub nearness: f64,
}

impl Outlook {
    /// When the travel is known.
    pub fn certain(seconds: f64) -> Self {
        Self { seconds, fall: DVec3::ZERO, nearness: 0.0 }
    }

    /// Before an implicit solve, on cloth whose cells are `coarseness` (m) across.
    pub fn expected(seconds: f64, fall: DVec3, coarseness: f64) -> Self {
        Self { seconds, fall, nearness: NEARNESS_SHARE * coarseness }
    }
}

/// What a contact asks of its first corner.
#[derive(Clone, Copy)]
pub struct Ledge {
    /// The corner's, in the touching point.
    pub weight: f64,
    /// Of the touching point above where it would rest, in m.
    pub height: f64,
    /// From 0 to 1: how far it holds against other ledges, whatever it asked for.
    pub firmness: f64,
    pub normal: DVec3,
    /// Where the corner would be if all of them had closed the gap.
    resting: DVec3,
    /// The ridge's velocity.
    pub carried: DVec3,
    /// Along the normal and relative to the ridge, and what a bounce adds to that at the end. Both are in m/s.
    pub least_travel: f64,
    pub bounce: f64,
    /// By how much the corner may fall short without danger, in m/s.
    pub spare: f64,
    /// Out of an overlap, in m.
    pub lift: f64,
}

/// How near (m) to a ridge cloth at rest has to be for a contact.
pub fn clearance(obstacle: &Obstacle<f64>, depth: f64, nearness: f64) -> f64 {
    obstacle.radius + obstacle.margin + obstacle.slop + depth + nearness
}

/// For the first of the `corners`, which is free.
#[inline]
pub fn find_ledge([a, b, c]: [Corner; 3], ridge: Ridge, outlook: Outlook) -> Option<Ledge> {
    let (c, seconds) = (if ridge.ends[0] == ridge.ends[1] { c } else { b }, outlook.seconds);
    let starts = DMat3::from_cols(a.position, b.position, c.position);
    let first = touch(starts, ridge)?;
    let carried = DVec3::from(surface_velocity::<f64>(ridge.obstacle, first.point.into()));
    let paths = DMat3::from_cols(a.travel - carried, b.travel - carried, c.travel - carried) * seconds;
    let mut passage = Passage { starts, paths, ridge, nearness: outlook.nearness };
    // A near miss bounds what other ledges may do to the corner.
    let haste = passage.haste();
    passage.nearness += haste * passage.longest_path();
    let mut contact = passage.look_ahead(first);
    let caution = if passage.is_wild() || passage.crosses(&contact) {
        // The touching point may slide, so each corner stops by itself.
        contact.height += (a.position - starts * contact.weights).dot(contact.normal);
        contact.weights = DVec3::X;
        if contact.height > passage.longest_path() + outlook.nearness {
            return None;
        }
        1.0
    } else if passage.is_contact(&contact)
        && contact.weights.x > 0.0
        && contact.weights.max_element() <= PARTICLE_WEIGHT
    {
        passage.caution(&contact)
    } else {
        return None;
    };

    let Touch { weights, normal, height, .. } = contact;
    let yields = weights * DVec3::new(a.mobility, b.mobility, c.mobility);
    let leverage = (yields.x / yields.dot(weights)).min(MAX_LEVERAGE);
    let (closing, gap, share) = (passage.closing(&contact), passage.gap(height), leverage.lerp(1.0, caution));
    let by_lever = paths.x_axis.dot(normal) + leverage * (closing - gap);
    let bounce = if closing > gap { rebound(&Target::whole(ridge.obstacle), closing / seconds) } else { 0.0 };
    Some(Ledge {
        weight: weights.x,
        height,
        firmness: caution.max(haste),
        normal,
        resting: a.position - normal * gap,
        carried,
        least_travel: by_lever.lerp(-gap, caution) / seconds,
        bounce: if bounce > 0.0 { share * (gap / seconds + bounce) } else { 0.0 },
        spare: ridge.safe_depth() / (2.0 * seconds),
        lift: share * passage.gap(-height),
    })
}

impl Ledge {
    /// Whether a corner slides on much the same plane already. Holding it on both would leave it only
    /// a line, and a round collider would drag the cloth along.
    #[inline(always)]
    pub fn is_like<R: Real>(&self, Freedom { axis, others }: Freedom<R>) -> R::Mask {
        others.constant(LIKE_COSINE).less_than(axis.dot(others.splat_vector(self.normal.into())) * others)
    }

    /// What an implicit solve holds the corner on. It cannot know what the other corners will do,
    /// so each may only close the gap.
    pub fn plane<T: Scalar>(&self, obstacle: &Obstacle<f64>) -> Obstacle<T> {
        Obstacle::plane_like(obstacle, self.resting - self.normal * obstacle.margin, self.normal, self.carried)
    }
}
