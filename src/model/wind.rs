//! Gravity, and the wind as a function of time and place. The host evaluates it in f64 for every backend.

use std::f64::consts::TAU;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{ClothModel, Model};
use crate::scene::World;

const WAVES: i32 = 8;
/// From one wave's frequency to the next. Irrational, so that gusts never repeat.
const FREQUENCY_RATIO: f64 = std::f64::consts::FRAC_PI_2;
/// In m/s. Gusts travel no slower, or in a calm they would be finer than the cloths.
const MIN_TRAVEL_SPEED: f64 = 3.0;

/// What acts on all cloth. A program may change it in every frame.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Environment {
    /// In m/s².
    pub gravity: DVec3,
    /// The mean, in m/s.
    pub wind: DVec3,
    /// In m: the gusts are counted from where the first cloth started, so that a scene moves alike wherever it is put.
    /// Without it they are the same everywhere, as in the run that a checkpoint of the first release has begun.
    pub gust_origin: Option<DVec3>,
}

/// Plane waves that the scene's wind carries along unchanged, which is Taylor's hypothesis of frozen turbulence.
#[derive(Clone, Debug)]
pub(super) struct Gusts(Vec<Wave>);

#[derive(Clone, Debug)]
struct Wave {
    /// As a share of the wind's speed.
    amplitude: DVec3,
    /// In rad/s and in rad/m.
    frequency: f64,
    wave_vector: DVec3,
    phase: f64,
}

impl Gusts {
    pub fn new(world: &World) -> Self {
        let count = if world.gusts.strength > 0.0 { WAVES } else { 0 };
        let (downwind, speed) = (world.wind.normalize_or(DVec3::X), world.wind.length().max(MIN_TRAVEL_SPEED));
        // Equal bands of Kolmogorov's spectrum: the amplitude falls as the frequency's cube root.
        let weight = |wave: i32| FREQUENCY_RATIO.powi(-wave).cbrt();
        let mean_square: f64 = (0..count).map(|wave| weight(wave).powi(2) / 2.0).sum();
        let waves = (0..count).map(|wave| {
            let [height, azimuth, phase] = [0, 1, 2].map(|draw| uniform(world.seed, 3 * wave + draw));
            let y = 2.0 * height - 1.0;
            let level = glam::DVec2::from_angle(TAU * azimuth) * (1.0 - y * y).sqrt();
            let frequency = TAU / world.gusts.period * FREQUENCY_RATIO.powi(wave);
            // Eddies are about as wide as they are long.
            let ((first, second), turn) =
                (downwind.any_orthonormal_pair(), TAU * uniform(world.seed, 3 * WAVES + wave));
            Wave {
                amplitude: DVec3::new(level.x, y, level.y) * world.gusts.strength * weight(wave) / mean_square.sqrt(),
                frequency,
                wave_vector: (downwind + first * turn.cos() + second * turn.sin()) * (frequency / speed),
                phase: TAU * phase,
            }
        });
        Self(waves.collect())
    }

    /// As a share of the wind's speed, at `time` (s) and `place` (m).
    fn at(&self, time: f64, place: DVec3) -> DVec3 {
        let gust =
            |wave: &Wave| wave.amplitude * (wave.frequency * time - wave.wave_vector.dot(place) + wave.phase).sin();
        self.0.iter().map(gust).sum()
    }
}

impl Model {
    /// As the scene gives it.
    pub(crate) fn environment(&self) -> Environment {
        let (world, first) = (&self.scene().world, self.cloths().first());
        Environment {
            gravity: world.gravity,
            wind: world.wind,
            gust_origin: Some(first.map_or(DVec3::ZERO, ClothModel::middle)),
        }
    }

    pub(super) fn has_gusts(&self) -> bool {
        !self.0.gusts.0.is_empty()
    }

    /// At a `place` (m) and a `time` (s), in m/s.
    pub(crate) fn gust(&self, environment: &Environment, place: DVec3, time: f64) -> DVec3 {
        let place = environment.gust_origin.map_or(DVec3::ZERO, |origin| place - origin);
        self.0.gusts.at(time, place) * environment.wind.length()
    }
}

/// From 0 to 1. A hash with a frozen definition, so that a seed means the same in every release.
pub(super) fn uniform(seed: u64, draw: i32) -> f64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&draw.to_le_bytes(), seed) as f64 / u64::MAX as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gusty(seed: u64) -> Gusts {
        let mut world = World::default();
        (world.wind, world.gusts.strength, world.seed) = (DVec3::X * 5.0, 0.3, seed);
        Gusts::new(&world)
    }

    fn mean_over_time(value: impl Fn(f64) -> DVec3) -> DVec3 {
        (0..20_000).map(|tick| value(f64::from(tick) * 0.03)).sum::<DVec3>() / 2e4
    }

    #[test]
    fn gusts_have_the_stated_strength_around_the_mean() {
        let gusts = gusty(7);
        let mean = mean_over_time(|time| gusts.at(time, DVec3::ZERO));
        let mean_square = mean_over_time(|time| gusts.at(time, DVec3::ZERO).powf(2.0)).element_sum();
        assert!(mean.length() < 0.002, "{mean}");
        assert!((mean_square.sqrt() - 0.3).abs() < 0.003, "{mean_square}");
    }

    #[test]
    fn gusts_travel_with_the_wind_and_differ_across_it() {
        let gusts = gusty(7);
        assert!(gusts.at(1.0, DVec3::ZERO).abs_diff_eq(gusts.at(5.0, DVec3::X * 20.0), 1e-12));
        let likeness = |distance: f64| {
            mean_over_time(|time| gusts.at(time, DVec3::ZERO) * gusts.at(time, DVec3::Z * distance)).element_sum()
                / 0.09
        };
        assert!(likeness(0.1) > 0.9 && likeness(20.0).abs() < 0.6, "{} {}", likeness(0.1), likeness(20.0));
    }

    #[test]
    fn the_seed_picks_the_gusts() {
        assert_eq!(gusty(1).at(2.0, DVec3::ONE), gusty(1).at(2.0, DVec3::ONE));
        assert_ne!(gusty(1).at(2.0, DVec3::ONE), gusty(2).at(2.0, DVec3::ONE));
    }
}
