//! Whether a pair passes through itself in a round, and how to mend that.
//!
//! Only planes between the parts count as proof, so a poor closest point costs time but never a
//! crossing. Only relative motion enters, so layers that travel together are not braked.

use glam::DVec4;

use super::pair::{Four, Gap, weighted};

/// Planes tried along one motion.
pub const MAX_ADVANCES: u32 = 24;
/// Shares of the thickness: a pair that comes closer than the first is pushed back to the second.
pub const SQUEEZED_SHARE: f64 = 0.2;
pub const MENDED_SHARE: f64 = 0.35;
/// A round may halve a distance. Under this share of the thickness it only takes off a tenth, so
/// it takes a long pinch to bring a pair so close that it is let go.
pub const LAST_SHARE: f64 = 0.03;
pub const LAST_SHRINKING: f64 = 0.9;
/// Colliders keep this share of their margin against a mend, to leave room for pinched layers.
pub const YIELDED_MARGIN: f64 = 0.25;
/// Passes of mending before the pairs are searched again, and as many after.
pub const MENDS: u32 = 3;
/// A mend moves no vertex more than about this many times as far as the pair is too close.
pub const MAX_LEVER: f64 = 4.0;

pub struct Verdict {
    /// The share of the motion that is proved free.
    pub time: f64,
    /// At that time.
    pub gap: Gap,
    /// How far its end should be pushed apart, in m.
    pub depth: f64,
}

/// Its distance is what its plane proves. A start that overstated it could never be left.
#[inline]
pub fn proved_gap(points: Four) -> Gap {
    let gap = points.gap();
    Gap { distance: points.heights(gap.normal).min_element(), ..gap }
}

/// `first` is the proved gap at the `starts`.
#[inline]
pub fn judge_motion(starts: Four, moves: Four, first: Gap, thickness: f64) -> Verdict {
    let least = (SQUEEZED_SHARE * thickness / 2.0).min(first.distance / 2.0);
    let least = least.max((LAST_SHARE * thickness).min(LAST_SHRINKING * first.distance));
    let floor = (2.0 * least).min(f64::midpoint(least, first.distance));
    let (mut time, mut gap) = (0.0, first);
    for _ in 0..MAX_ADVANCES {
        let falls = -moves.heights(gap.normal);
        let room = starts.heights(gap.normal) - falls * time - least;
        if gap.distance < floor || room.min_element() < 0.0 {
            break;
        }
        let is_free = (falls * (1.0 - time)).cmple(room);
        if is_free.all() {
            time = 1.0;
            break;
        }
        time += DVec4::select(is_free, DVec4::ONE, room / falls).min_element();
        gap = proved_gap(starts.advanced(moves, time));
    }
    let ends = starts.advanced(moves, 1.0);
    if time >= 1.0 && ends.heights(gap.normal).min_element() < SQUEEZED_SHARE * thickness {
        gap = ends.gap();
    }
    let height = gap.normal.dot(weighted(ends.vectors, gap.weights));
    let needs_push = time < 1.0 || height < SQUEEZED_SHARE * thickness;
    Verdict { time, gap, depth: if needs_push { MENDED_SHARE * thickness - height } else { 0.0 } }
}

/// How far each vertex moves along the normal, in m. `mobilities` are inverse masses.
#[inline]
pub fn mend_shares(verdict: &Verdict, mobilities: DVec4) -> DVec4 {
    let levers = verdict.gap.weights * mobilities;
    let least = mobilities.max_element() / (MAX_LEVER * MAX_LEVER);
    levers * (verdict.depth / levers.dot(verdict.gap.weights).max(least).max(super::real::TINY))
}
