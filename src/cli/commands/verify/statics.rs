//! Cloth at rest under its own weight. Linear drag brings it there, and leaves the rest shape alone.

use crate::scene::{Cloth, Edge, Pin};

use super::elastica;
use super::rig::{DENSITY, GRAVITY, Measured, Rig, TOLERANCE, WEIGHT, lay_strips, material, run};
use crate::cli::plot::{Axis, Chart, Series, Style};

/// Weight times length over stretch, for strips that should hardly stretch.
pub const STRAIN: f64 = 0.001;
/// Critically damped, so many radians leave about a hundred-thousandth of the first displacement.
pub const SETTLING: f64 = 14.0;
/// Γ = wL³/B, the tip's drop over its reach, and segments enough for the bend at the root.
pub const CANTILEVERS: [(f64, f64, u32); 7] = [
    (0.1, 0.012_500, 16),
    (1.0, 0.124_562, 16),
    (2.0, 0.246_673, 16),
    (10.0, 1.066_802, 24),
    (50.0, 3.705_561, 32),
    (100.0, 5.888_105, 40),
    (1000.0, 21.335_44, 120),
];

pub fn hanging(rig: &mut Rig) -> Measured<()> {
    let (length, stretch) = (0.3_f64, 100.0);
    let mut woven = material(stretch, 1e-5);
    woven.shear = 5.0;
    let measure = || {
        let strip = Cloth::grid([5, 17], [0.1, length]).made_of(woven).rotated([90.0, 0.0, 0.0]);
        let mut scene = rig.scene([strip.pinned(Pin::edge(Edge::MinusZ))]);
        let frequency = std::f64::consts::FRAC_PI_2 / length * (stretch / DENSITY).sqrt();
        scene.world.drag = 2.0 * frequency;
        Ok(-length / 2.0 - f64::from(run(&mut rig.start(&scene)?, SETTLING / frequency)?.positions[82].y))
    };
    rig.check("extension, m".into(), WEIGHT * length * length / (2.0 * stretch), measure(), TOLERANCE).map(drop)
}

pub fn catenary(rig: &mut Rig) -> Measured<()> {
    for (span, exact) in [(0.5_f64, 0.398_356), (0.8, 0.265_772), (0.9, 0.191_349)] {
        let measure = || {
            let strip = Cloth::grid([33, 2], [1.0, 0.1]).made_of(material(WEIGHT / STRAIN, 0.0));
            let mut scene = rig.scene([strip.pinned(Pin::edge(Edge::MinusX)).pinned(Pin::edge(Edge::PlusX))]);
            scene.world.drag = 15.0;
            let mut simulation = rig.start(&scene)?;
            // It starts as a V.
            let depth = (1.0 - span * span).sqrt();
            lay_strips(&mut simulation, |_, along| [span * (along - 0.5), depth * ((along - 0.5).abs() - 0.5)])?;
            Ok(-f64::from(run(&mut simulation, 2.0)?.positions[16].y))
        };
        rig.check(format!("sag / length at a span of {span}"), exact, measure(), TOLERANCE)?;
    }
    Ok(())
}

/// The tip's drop over its reach.
pub fn cantilever_slope(rig: &Rig, gamma: f64, segments: u32, fps: Option<f64>) -> Measured<f64> {
    let length: f64 = 0.1;
    // Two pinned columns clamp the strip midway between them.
    let cell = length / (f64::from(segments) + 0.5);
    let (columns, total) = (segments + 2, length + cell / 2.0);
    let strip = Cloth::grid([columns, 2], [total, 0.05]).at([(total - cell) / 2.0, 0.0, 0.0]);
    let strip = strip.made_of(material(WEIGHT * length / STRAIN, WEIGHT * length.powi(3) / gamma));
    let mut scene = rig.scene([strip.pinned(Pin::vertices([0, 1, columns, columns + 1]))]);
    // The lowest modes of a beam and of a hanging chain.
    let frequency = (GRAVITY / length * (12.36 / gamma + 1.45)).sqrt();
    (scene.world.drag, scene.solver.fps) = (2.0 * frequency, fps.unwrap_or(scene.solver.fps));
    let tip = run(&mut rig.start(&scene)?, SETTLING / frequency)?.positions[columns as usize - 1];
    Ok((-tip.y / tip.x).into())
}

pub fn cantilever(rig: &mut Rig) -> Measured<()> {
    let mut points = Vec::new();
    for (gamma, exact, segments) in CANTILEVERS {
        let slope = cantilever_slope(rig, gamma, segments, None);
        points.extend(
            rig.check(format!("drop / reach at Γ = {gamma}"), exact, slope, TOLERANCE)?.map(|slope| (gamma, slope)),
        );
    }
    let curve =
        (-20..=60).map(|step| 10.0_f64.powf(f64::from(step) / 20.0)).map(|gamma| (gamma, elastica::slope(gamma)));
    rig.charts.push(Chart {
        title: "Cantilever".into(),
        x: Axis::logarithmic("Γ = wL³/B"),
        y: Axis::logarithmic("tip drop / tip reach"),
        series: vec![
            Series::new("the heavy elastica", Style::Exact, curve),
            Series::new("measured", Style::Dots(2), points),
        ],
    });
    Ok(())
}

pub fn peirce(rig: &mut Rig) -> Measured<()> {
    let degrees = cantilever_slope(rig, 8.0042, 24, None).map(|slope| slope.atan().to_degrees());
    rig.check("chord at Γ = 8.0042, degrees".into(), 41.5, degrees, TOLERANCE).map(drop)
}
