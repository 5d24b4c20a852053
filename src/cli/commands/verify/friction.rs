//! Coulomb's law: flat, wrapped and pinched.

use std::f64::consts::PI;

use crate::State;
use crate::glam::{DQuat, DVec3};
use crate::scene::{Cloth, Collider, Key, Shape};

use super::rig::{GRAVITY, Measured, Rig, TOLERANCE, WEIGHT, lay_strips, material, mean, run};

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

/// The sizes of the swatch and of each pad, in m.
const SWATCH: f64 = 0.12;
const PAD: DVec3 = DVec3::new(0.05, 0.04, 0.01);
/// The vertex in the middle of the pads.
const GRIPPED: usize = 22;
/// The load, in weights of the swatch.
const LOAD: f64 = 8.0;
const GRIP_TOLERANCE: f64 = 0.03;
const GRIP_HALVINGS: u32 = 6;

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
    let rises = |cloth: &crate::ClothModel| {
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

/// The least friction with which two flat pads hold a swatch that they squeeze to a `share` of its thickness.
/// It is given times their force, over the load.
fn least_grip(rig: &Rig, share: f64) -> Measured<f64> {
    let mut swatch = Cloth::grid([9, 9], [SWATCH; 2]).made_of(material(100.0, 1e-5)).rotated([90.0, 0.0, 0.0]);
    // Without shear, its sides would sag for good.
    swatch.material.shear = 10.0;
    let mut scene = rig.scene([swatch]);
    let [open, shut] = [1.5, share].map(|share| PAD.z / 2.0 + share * scene.cloths[0].material.thickness / 2.0);
    scene.colliders.extend([1.0, -1.0].map(|side| {
        let mut pad = Collider::cuboid(PAD);
        pad.keys =
            [(0.0, open), (0.1, shut)].map(|(time, gap)| Key::new(time).at([0.0, 0.03, side * gap]).eased()).into();
        pad
    }));
    let gravity = std::mem::take(&mut scene.world.gravity) * LOAD;
    scene.world.drag = 100.0;
    let mut simulation = rig.start(&scene)?;
    // The ratio, and whether it holds.
    let mut attempt = |friction: f64| -> Measured<(f64, bool)> {
        scene.colliders.iter_mut().for_each(|pad| pad.friction = friction);
        simulation.reset();
        // The load comes in parts, so that no jerk starts a slip.
        let mut load = |(share, seconds): (f64, f64)| -> Measured<f64> {
            scene.world.gravity = gravity * share;
            simulation.reconfigure(&rig.refined(&scene, 1)?)?;
            Ok(run(&mut simulation, seconds)?.positions[GRIPPED].y.into())
        };
        let parts = [(0.0, 1.5), (0.4, 0.1), (0.7, 0.1), (0.9, 0.1), (0.97, 0.1), (1.0, 0.1)];
        let loaded = parts.into_iter().try_fold(0.0, |_, part| load(part))?;
        let slip = loaded - load((1.0, 0.2))?;
        let forces = simulation.step_measuring_forces()?;
        Ok((friction * (forces[0].z - forces[1].z) / (LOAD * WEIGHT * SWATCH * SWATCH), slip < MAX_CREEP))
    };
    let unit = 1.0 / attempt(1.0)?.0;
    let (mut bounds, mut ratios) = ([0.85, 1.2], [0.0, f64::INFINITY]);
    for _ in 0..GRIP_HALVINGS {
        let middle = f64::midpoint(bounds[0], bounds[1]);
        let (ratio, holds) = attempt(middle * unit)?;
        (bounds[usize::from(holds)], ratios[usize::from(holds)]) = (middle, ratio);
    }
    Ok(ratios[1])
}

pub fn grip(rig: &mut Rig) -> Measured<()> {
    for share in [0.8, 0.5] {
        rig.check(format!("least μN / load, squeezed to {share}"), 1.0, least_grip(rig, share), GRIP_TOLERANCE)?;
    }
    Ok(())
}
