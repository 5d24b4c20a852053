//! What the textbooks say of each integrator on one spring.

use crate::glam::DVec2;
use crate::scene::Integrator;

use super::spring::Limit;

/// In one undamped step of h·ω = `z`. The adaptive integrator has no fixed step.
pub fn growth(integrator: Integrator, z: f64) -> Option<f64> {
    Some(match integrator {
        Integrator::SemiImplicitEuler | Integrator::Verlet => {
            let mean = (1.0 - z * z / 2.0).abs().max(1.0);
            mean + (mean * mean - 1.0).sqrt()
        }
        Integrator::ExplicitEuler => z.hypot(1.0),
        Integrator::Midpoint => (1.0 + z.powi(4) / 4.0).sqrt(),
        Integrator::Rk4 => (1.0 - z.powi(6) / 72.0 + z.powi(8) / 576.0).sqrt(),
        Integrator::ImplicitEuler => 1.0 / z.hypot(1.0),
        // The larger root of (3 − 2iz)·r² − 4r + 1, which is 1/(2 − √(1 + 2iz)).
        Integrator::Bdf2 => {
            let square = DVec2::new(1.0, 2.0 * z);
            let root = DVec2::from_angle(square.to_angle() / 2.0) * square.length().sqrt();
            1.0 / (DVec2::new(2.0, 0.0) - root).length()
        }
        _ => return None,
    })
}

/// At each of the [`DAMPING_RATIOS`](super::spring::DAMPING_RATIOS).
pub fn limits(integrator: Integrator) -> [Limit; 4] {
    let limits = match integrator {
        Integrator::SemiImplicitEuler | Integrator::Verlet => [2.0, 1.980, 1.810, 0.828],
        Integrator::ExplicitEuler => [0.0, 0.02, 0.2, 2.0],
        Integrator::Midpoint => [0.0, 0.444, 1.050, 2.0],
        Integrator::Rk4 => [2.828, 2.849, 2.951, 2.785],
        _ => return [Limit::Any; 4],
    };
    limits.map(|limit| if limit > 0.0 { Limit::UpTo(limit) } else { Limit::None })
}

pub fn order(integrator: Integrator) -> u32 {
    match integrator {
        Integrator::Rk4 | Integrator::Adaptive => 4,
        Integrator::Verlet | Integrator::Midpoint | Integrator::Bdf2 => 2,
        _ => 1,
    }
}
