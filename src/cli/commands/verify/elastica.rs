//! The heavy elastica: θ″ = −Γ(1 − s)·cos θ, with θ(0) = 0 and θ′(1) = 0.

use crate::glam::DVec2;

const STEPS: u32 = 2000;

/// The tip's drop over its reach, by shooting from the root.
pub fn slope(gamma: f64) -> f64 {
    let (mut low, mut high) = (0.0, gamma / 2.0);
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        *(if shoot(gamma, middle).0 { &mut high } else { &mut low }) = middle;
    }
    let tip = shoot(gamma, low).1;
    tip.y / tip.x
}

/// Whether a `curvature` at the root is too much, and where it puts the tip.
fn shoot(gamma: f64, mut curvature: f64) -> (bool, DVec2) {
    let (step, mut angle, mut tip) = (1.0 / f64::from(STEPS), 0.0_f64, DVec2::ZERO);
    for index in 0..STEPS {
        angle += curvature * step / 2.0;
        tip += DVec2::from_angle(angle) * step;
        curvature -= gamma * (1.0 - (f64::from(index) + 0.5) * step) * angle.cos() * step;
        angle += curvature * step / 2.0;
        if !(0.0..std::f64::consts::FRAC_PI_2).contains(&angle) {
            return (angle > 0.0, tip);
        }
    }
    (curvature > 0.0, tip)
}

#[test]
fn it_gives_the_tabulated_slopes() {
    for (gamma, exact, _) in super::statics::CANTILEVERS {
        assert!((slope(gamma) / exact - 1.0).abs() < 1e-4, "{gamma}: {}", slope(gamma));
    }
}
