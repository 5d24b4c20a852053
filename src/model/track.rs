//! The path of a collider that has keys.

use glam::{DQuat, DVec3};

use crate::Result;
use crate::limits::{MAX_SPEED, MAX_SPIN};
use crate::mesh::hermite;
use crate::scene::{Scene, orientation};
use crate::state::ColliderState;

/// An eased stretch is at most this many times as fast as an even one.
const EASED_PEAK: f64 = 1.5;
/// A loop may miss its start by this much, in m and in radians.
const SEAM: f64 = 1e-6;

#[derive(Clone, Debug)]
pub struct Track {
    stations: Vec<Station>,
    is_looping: bool,
}

#[derive(Clone, Copy, Debug)]
struct Station {
    time: f64,
    position: DVec3,
    degrees: DVec3,
    is_eased: bool,
}

impl Station {
    fn placement(self) -> (DVec3, DQuat) {
        (self.position, orientation(self.degrees))
    }

    /// Bounds on the way to `next`, in m/s and rad/s.
    fn peak_speeds(self, next: Self) -> [f64; 2] {
        let rate = if self.is_eased || next.is_eased { EASED_PEAK } else { 1.0 } / (next.time - self.time);
        let angle = (next.degrees - self.degrees).abs().element_sum().to_radians();
        [self.position.distance(next.position) * rate, angle * rate]
    }
}

impl Track {
    /// Of collider `index`, if it has keys.
    pub(super) fn new(scene: &Scene, index: usize) -> Result<Option<Self>> {
        let collider = &scene.colliders[index];
        let stations: Vec<_> = (collider.keys.iter())
            .map(|key| Station {
                time: key.time,
                position: key.position.unwrap_or(collider.position),
                degrees: key.rotation.unwrap_or(collider.rotation),
                is_eased: key.ease,
            })
            .collect();
        let refuse = |key: usize, problem: String| Err(scene.invalid(&format!("collider.{index}.key.{key}"), problem));
        for (key, pair) in (1..).zip(stations.windows(2)) {
            let [speed, spin] = pair[0].peak_speeds(pair[1]);
            if !(speed <= MAX_SPEED && spin <= MAX_SPIN) {
                let limits = format!("{MAX_SPEED} m/s and {MAX_SPIN} rad/s");
                return refuse(
                    key,
                    format!(
                        "it takes {speed:.3e} m/s and {spin:.3e} rad/s to reach; allow it time for at most {limits}"
                    ),
                );
            }
        }
        let (Some(first), Some(last)) = (stations.first(), stations.last()) else { return Ok(None) };
        let ((start, from), (end, to)) = (first.placement(), last.placement());
        if collider.looping && (start.distance(end) > SEAM || (to * from.inverse()).xyz().length() > SEAM) {
            let problem =
                "a loop would jump from here to the first key; end it with a key that is placed like the first";
            return refuse(stations.len() - 1, problem.to_owned());
        }
        Ok(Some(Self { stations, is_looping: collider.looping }))
    }

    /// At `time` (s).
    fn placement(&self, time: f64) -> (DVec3, DQuat) {
        let (first, last) = (self.stations[0], self.stations[self.stations.len() - 1]);
        let repeats = self.is_looping && time > last.time;
        let time = if repeats { first.time + (time - first.time) % (last.time - first.time) } else { time };
        let after = self.stations.partition_point(|station| station.time <= time);
        let Some(&[from, to]) = self.stations.get(after.wrapping_sub(1)..after + 1) else {
            return if after == 0 { first } else { last }.placement();
        };
        let [rise, leaving, arriving] = hermite((time - from.time) / (to.time - from.time));
        let share = rise + leaving * f64::from(!from.is_eased) + arriving * f64::from(!to.is_eased);
        let between = |from: DVec3, to: DVec3| from + (to - from) * share;
        (between(from.position, to.position), orientation(between(from.degrees, to.degrees)))
    }

    /// At `time`, with the velocities that lead to where it is `seconds` later.
    pub fn state(&self, time: f64, seconds: f64) -> ColliderState {
        ColliderState::still(self.placement(time)).heading_for(self.placement(time + seconds), seconds)
    }

    /// A bound on the speed (m/s) of points within `arm` (m) of the collider's position.
    pub(super) fn peak_speed(&self, arm: f64) -> f64 {
        let speeds = self.stations.windows(2).map(|pair| pair[0].peak_speeds(pair[1]));
        speeds.map(|[speed, spin]| speed + spin * arm).fold(0.0, f64::max)
    }
}
