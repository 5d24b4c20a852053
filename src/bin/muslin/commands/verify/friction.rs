//! Coulomb's law, flat and wrapped.

use std::f64::consts::PI;

use muslin::State;
use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Shape};

use super::rig::{GRAVITY, Measured, Rig, TOLERANCE, lay_strips, material, mean, run};

const SLOPE_FRICTION: f64 = 0.5;
/// In m, over five seconds.
const MAX_CREEP: f64 = 1e-4;

const WRAP_FRICTION: f64 = 0.3;
/// Of the strip's mid-surface around the cylinder, and its short tail, in m.
const RADIUS: f64 = 0.05;
const SHORT_TAIL: f64 = 0.1;
const WRAP_TOLERANCE: f64 = 0.03;
/// Strips of different tails that are tried at once.
const STRIPS: u32 = 7;

/// How far a patch has slid after each of these times, in m.
fn slide<const COUNT: usize>(rig: &Rig, degrees: f64, intervals: [f64; COUNT]) -> Measured<[f64; COUNT]> {
    let (patch, rotation) = (Cloth::grid([4, 4], [0.2, 0.2]).made_of(material(100.0, 1e-5)), [0.0, 0.0, degrees]);
    let resting = DQuat::from_rotation_z(degrees.to_radians()) * DVec3::Y * patch.material.thickness / 2.0;
    let mut scene = rig.scene([patch.at(resting).rotated(rotation)]);
    scene.colliders.push(Collider::plane().rotated(rotation).with_friction(SLOPE_FRICTION));
    let (mut simulation, mut distances) = (rig.start(&scene)?, intervals);
    for (distance, seconds) in distances.iter_mut().zip(intervals) {
        *distance = mean(&run(&mut simulation, seconds)?.positions).distance(resting);
    }
    Ok(distances)
}

pub fn slope(rig: &mut Rig) -> Measured<()> {
    let creep = slide(rig, 26.0, [5.0]).map(|[creep]| creep);
    rig.check("creep in 5 s at 26° with μ = 0.5, in m".into(), 0.0, creep, MAX_CREEP)?;
    for degrees in [28.0_f64, 45.0] {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let acceleration = slide(rig, degrees, [0.5, 0.5]).map(|[half, whole]| 4.0 * (whole - 2.0 * half));
        rig.check(
            format!("acceleration at {degrees}°, m/s²"),
            GRAVITY * (sine - SLOPE_FRICTION * cosine),
            acceleration,
            TOLERANCE,
        )?;
    }
    Ok(())
}

/// For each long tail (m), whether the strip slips.
fn slips(rig: &Rig, tails: &[f64]) -> Measured<Vec<bool>> {
    let (cell, fabric) = (0.005, material(300.0, 0.0));
    let length = |tail: f64| SHORT_TAIL + PI * RADIUS + tail;
    let strip = |&tail: &f64| Cloth::grid([(length(tail) / cell) as u32, 2], [length(tail), 0.05]).made_of(fabric);
    let mut scene = rig.scene(tails.iter().map(strip));
    let cylinder = Collider::new(Shape::Capsule { radius: RADIUS - fabric.thickness / 2.0, length: 1.0 });
    scene.colliders.push(cylinder.rotated([90.0, 0.0, 0.0]).with_friction(WRAP_FRICTION));
    // At first, heavy drag lets the tails take their weight without a jerk.
    scene.world.drag = 300.0;
    let mut simulation = rig.start(&scene)?;
    lay_strips(&mut simulation, |strip, along| {
        let arc = along * length(tails[strip]) - SHORT_TAIL;
        let wrapped = arc.clamp(0.0, PI * RADIUS);
        [-RADIUS * (wrapped / RADIUS).cos(), RADIUS * (wrapped / RADIUS).sin() - (arc - wrapped).abs()]
    })?;
    run(&mut simulation, 0.1)?;
    scene.world.drag = 30.0;
    simulation.reconfigure(&rig.refined(&scene, 1)?)?;
    let (before, after) = (run(&mut simulation, 0.3)?, run(&mut simulation, 0.3)?);
    let rises = |cloth: &muslin::ClothModel| {
        let height = |state: &State| state.positions[cloth.vertices().start as usize].y;
        height(&after) - height(&before) > 2e-5
    };
    Ok(simulation.model().cloths().iter().map(rises).collect())
}

pub fn cylinder(rig: &mut Rig) -> Measured<()> {
    let measure = || {
        let (mut holding, mut gap) = (SHORT_TAIL, 0.5);
        for _ in 0..3 {
            gap /= f64::from(STRIPS + 1);
            let tails: Vec<_> = (1..=STRIPS).map(|strip| holding + gap * f64::from(strip)).collect();
            holding += gap * slips(rig, &tails)?.iter().take_while(|&&slips| !slips).count() as f64;
        }
        Ok(holding + gap / 2.0)
    };
    let gain = (WRAP_FRICTION * PI).exp();
    let exact = SHORT_TAIL * gain + 2.0 * WRAP_FRICTION * RADIUS * (1.0 + gain) / (1.0 + WRAP_FRICTION.powi(2));
    rig.check("long tail that starts to slip, m".into(), exact, measure(), WRAP_TOLERANCE).map(drop)
}
