//! How long a list of pairs holds.
//!
//! A search expects each vertex to keep its velocity for some rounds and then to stop, and lists the
//! pairs that come within a margin on the way. The list holds until a vertex strays from that path.

use glam::DVec3;

/// The margin, as a share of a cloth's spacing.
pub const MIN_MARGIN: f64 = 0.08;
pub const MAX_MARGIN: f64 = 0.5;
/// The margin is adjusted to give this many pairs for each vertex.
pub const CROWDING: f64 = 24.0;
/// By a factor within these from one search to the next.
pub const MIN_MARGIN_CHANGE: f64 = 0.3;
pub const MAX_MARGIN_CHANGE: f64 = 1.25;
/// In rounds.
pub const MAX_HORIZON: u32 = 8;
/// A vertex may stray this share of the margin. The rest of its half is left for mends.
pub const STRAY_SHARE: f64 = 0.4;
/// That half, with room for rounding.
pub const TETHER_SHARE: f64 = 0.501;
/// A triangle that sweeps over more than this many spacings, or that is near more than this many
/// later ones, belongs to a blow-up. Searching all of it would take for ever.
pub const MAX_SWEEP: f64 = 256.0;
pub const MAX_NEIGHBOURS: u32 = 1024;

#[derive(Clone, Copy, serde::Deserialize, serde::Serialize)]
pub struct Lease {
    pub margin: f64,
    /// In rounds: how far the search looked ahead, and how long ago that was.
    pub horizon: u32,
    pub age: u32,
}

impl Lease {
    pub const FIRST: Self = Self { margin: MIN_MARGIN, horizon: 1, age: 0 };

    /// For the next search, if this one found `crowding` pairs for each vertex.
    pub fn renewed(self, crowding: f64) -> Self {
        let change = (CROWDING / crowding.max(1.0)).clamp(MIN_MARGIN_CHANGE, MAX_MARGIN_CHANGE);
        let most = if change < 1.0 { self.horizon / 2 } else { MAX_HORIZON };
        let horizon = (self.age + self.age / 2 + 1).min(most).max(1);
        Self { margin: (self.margin * change).clamp(MIN_MARGIN, MAX_MARGIN), horizon, age: 0 }
    }

    /// Where a vertex should be, so many rounds `ahead`, that was found at `anchor` and moving a `stride` a round.
    #[inline]
    pub fn expected(self, anchor: DVec3, stride: DVec3, ahead: u32) -> DVec3 {
        anchor + stride * f64::from((self.age + ahead).min(self.horizon))
    }
}

/// `position`, or the nearest point to it within `radius` of `centre`.
#[inline]
pub fn tethered(position: DVec3, centre: DVec3, radius: f64) -> DVec3 {
    centre + (position - centre).clamp_length_max(radius)
}
