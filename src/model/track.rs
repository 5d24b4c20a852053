//! The path of a collider that has keys.

use glam::{DQuat, DVec3};

use crate::Result;
use crate::formats::hermite;
use crate::limits::{MAX_SPEED, MAX_SPIN};
use crate::physics::motion::ColliderState;
use crate::scene::{Scene, orientation};

/// An eased stretch is at most this many times as fast as an even one.
const EASED_PEAK: f64 = 1.5;
/// A loop may miss its start by this much, in m and in radians.
const SEAM: f64 = 1e-6;
/// A collider that carries pins jumps if it goes so far (m) within a frame of film (s), and so many times as fast as before and after.
const JUMP_DISTANCE: f64 = 1.0;
const JUMP_SECONDS: f64 = 1.0 / 23.0;
const JUMP_FACTOR: f64 = 10.0;
/// In s. A jump that is keyed for the start of a frame is not taken early by rounding.
const JUMP_TOLERANCE: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    stations: Vec<Station>,
    is_looping: bool,
    /// The stations that are left by a jump.
    jumps: Vec<usize>,
    /// If a cloth ignores part of its motion or sets a distance for teleports: the length of a frame (s), and the least such
    /// distance (m). It then moves evenly through each frame, as that cloth is told once a frame how it moves.
    teleports: Option<[f64; 2]>,
}

/// The part of a track between two jumps. It stands still beyond those.
#[derive(Clone, Copy)]
pub struct Leg<'a> {
    track: &'a Track,
    /// In s.
    times: [f64; 2],
    /// When its frame starts, in s.
    start: f64,
}

impl Leg<'_> {
    fn keyed(self, time: f64) -> (DVec3, DQuat) {
        self.track.placement(time.max(self.times[0]).min(self.times[1]))
    }

    fn placement(self, time: f64) -> (DVec3, DQuat) {
        let Some([seconds, teleport_distance]) = self.track.teleports else { return self.keyed(time) };
        let ([from, to], share) =
            ([self.start, self.start + seconds].map(|time| self.keyed(time)), (time - self.start) / seconds);
        if from.0.distance(to.0) > teleport_distance {
            from
        } else {
            (from.0.lerp(to.0, share), from.1.slerp(to.1, share).normalize())
        }
    }

    /// At `time` (s), with the velocities that lead to where it is `seconds` later.
    pub fn state(self, time: f64, seconds: f64) -> ColliderState {
        ColliderState::still(self.placement(time)).heading_for(self.placement(time + seconds), seconds)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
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
        let carried = || scene.cloths.iter().filter(|cloth| cloth.is_carried_by(collider));
        let (carries, distance) =
            (carried().next().is_some(), carried().filter_map(|cloth| cloth.teleport_distance).reduce(f64::min));
        let is_framed = distance.is_some() || carried().any(|cloth| cloth.ignored_motion > 0.0);
        let teleports = is_framed.then_some([1.0 / scene.solver.fps, distance.unwrap_or(f64::INFINITY)]);
        let speed = |key: usize| {
            stations.get(key..).and_then(<[_]>::first_chunk).map_or(0.0, |&[from, to]| from.peak_speeds(to)[0])
        };
        let is_jump = |&key: &usize| {
            let [from, to] = [stations[key], stations[key + 1]];
            from.position.distance(to.position) > JUMP_DISTANCE
                && to.time - from.time < JUMP_SECONDS
                && speed(key) > JUMP_FACTOR * speed(key.wrapping_sub(1)).max(speed(key + 1))
        };
        let jumps = (0..stations.len() - 1).filter(|_| carries).filter(is_jump).collect();
        Ok(Some(Self { stations, is_looping: collider.looping, jumps, teleports }))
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

    /// For the frame that starts at `time` (s). A jump is taken at the end of the frame in which it begins.
    pub fn during(&self, time: f64) -> Leg<'_> {
        let (first, last) = (self.stations[0].time, self.stations[self.stations.len() - 1].time);
        let (lap, mut times) = (((time - first) / (last - first)).floor(), [f64::NEG_INFINITY, f64::INFINITY]);
        let laps = if self.is_looping { [lap - 1.0, lap, lap + 1.0] } else { [0.0; 3] };
        for (&key, lap) in self.jumps.iter().flat_map(|key| laps.map(|lap| (key, lap.max(0.0)))) {
            let [start, end] = [key, key + 1].map(|key| self.stations[key].time + lap * (last - first));
            times = if start < time - JUMP_TOLERANCE {
                [times[0].max(end), times[1]]
            } else {
                [times[0], times[1].min(start)]
            };
        }
        Leg { track: self, times, start: time }
    }

    /// Its placements before and after, if it jumps at the end of the frame between two times (s).
    pub fn jump(&self, [start, end]: [f64; 2]) -> Option<[(DVec3, DQuat); 2]> {
        let legs = [start, end].map(|time| self.during(time));
        let is_far = |[_, distance]: [f64; 2]| legs[0].keyed(start).0.distance(legs[0].keyed(end).0) > distance;
        (legs[0].times[0] < legs[1].times[0] || self.teleports.is_some_and(is_far))
            .then(|| legs.map(|leg| leg.placement(end)))
    }

    /// A bound on the speed (m/s) of points within `arm` (m) of the collider's position.
    pub(super) fn peak_speed(&self, arm: f64) -> f64 {
        let stretches = self.stations.windows(2).enumerate().filter(|(key, _)| !self.jumps.contains(key));
        let speeds = stretches.map(|(_, pair)| pair[0].peak_speeds(pair[1]));
        let most = self.teleports.map_or(f64::INFINITY, |[seconds, teleport_distance]| teleport_distance / seconds);
        speeds.map(|[speed, spin]| speed.min(most) + spin * arm).fold(0.0, f64::max)
    }
}
