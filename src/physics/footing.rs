//! A particle on all its ledges at once.
//!
//! Each pushes and rubs in turn. But cloth that hangs over a thin ridge wedges it between two edges,
//! whose ledges all but face each other and undo each other's push. So a last look makes sure that the
//! particle at least does not sink. It asks no more, or the wedge would shoot it out.

use glam::DVec3;

use super::contact::impulse;
use super::ledge::Ledge;

/// That last look knows the latest so many ledges, and mends up to so many.
pub const MAX_LEDGES: usize = 12;
pub const MAX_MENDS: u32 = 4;
/// The least squared sine between two ledges that is followed.
pub const MIN_WEDGE: f64 = 1e-3;

/// A ledge pushes at most this many times what it asked for, or the whole speed if it is firm, so that it sets in without a jump.
pub const MAX_GAIN: f64 = 4.0;

/// `normal·velocity` is at least `least`, in m/s.
#[derive(Clone, Copy, Default)]
struct Bound {
    normal: DVec3,
    least: f64,
    /// The most that it pushes.
    most: f64,
    spare: f64,
}

pub struct Footing {
    /// Before any ledge.
    proposed: DVec3,
    travel: DVec3,
    velocity: DVec3,
    /// Out of overlaps, in m. It brings no friction and no velocity.
    lift: DVec3,
    /// The velocity of the last ridge.
    carried: DVec3,
    count: usize,
    bounds: [Bound; MAX_LEDGES],
}

impl Footing {
    pub fn new(travel: DVec3, velocity: DVec3) -> Self {
        Self {
            proposed: travel,
            travel,
            velocity,
            lift: DVec3::ZERO,
            carried: DVec3::ZERO,
            count: 0,
            bounds: Default::default(),
        }
    }

    pub fn stand_on(&mut self, ledge: &Ledge, friction: f64) {
        let Ledge { normal, carried, .. } = *ledge;
        let proposed = self.proposed - carried;
        let most =
            MAX_GAIN * ((ledge.least_travel - proposed.dot(normal)).max(0.0) + ledge.firmness * proposed.length());
        let raised = |velocity: DVec3, bounce: f64| {
            let push = (ledge.least_travel + bounce - (velocity - carried).dot(normal)).min(most + bounce).max(0.0);
            velocity + DVec3::from(impulse::<f64>((velocity - carried).into(), normal.into(), push, friction))
        };
        self.travel = raised(self.travel, 0.0);
        self.velocity = raised(self.velocity, ledge.bounce);
        if ledge.lift > 0.0 {
            self.lift += normal * (ledge.lift - self.lift.dot(normal)).max(0.0);
        }
        self.bounds[self.count % MAX_LEDGES] =
            Bound { normal, least: ledge.least_travel.min(0.0) + carried.dot(normal), most, spare: ledge.spare };
        (self.count, self.carried) = (self.count + 1, carried);
    }

    /// The travel and the final velocity. As travel, a lift cannot carry the particle into a collider.
    pub fn outcome(&self, seconds: f64) -> [DVec3; 2] {
        [self.travel + self.lift / seconds, self.velocity].map(|velocity| self.slowed(self.mended(velocity)))
    }

    /// Towards standing still on the ridge, as far as any bound that is still badly broken asks.
    fn slowed(&self, velocity: DVec3) -> DVec3 {
        let relative = velocity - self.carried;
        let allowed = |bound: &Bound| {
            let room = (bound.normal.dot(self.carried) - bound.least).max(0.0) + bound.spare;
            room / room.max(-bound.normal.dot(relative))
        };
        velocity - relative * (1.0 - self.bounds[..self.count.min(MAX_LEDGES)].iter().map(allowed).fold(1.0, f64::min))
    }

    /// Meets the most broken bound, again and again, each time without undoing the last.
    fn mended(&self, mut velocity: DVec3) -> DVec3 {
        let (start, mut last) = (velocity, DVec3::ZERO);
        for _ in 0..MAX_MENDS {
            let (mut lack, mut normal) = (0.0, DVec3::ZERO);
            for bound in &self.bounds[..self.count.min(MAX_LEDGES)] {
                let own = bound.least.min(bound.normal.dot(start) + bound.most) - bound.normal.dot(velocity);
                if own > lack {
                    (lack, normal) = (own, bound.normal);
                }
            }
            if lack == 0.0 {
                break;
            }
            let way = normal - last * normal.dot(last).min(0.0);
            (velocity, last) = (velocity + way * (lack / way.length_squared().max(MIN_WEDGE)), normal);
        }
        velocity
    }
}
