//! Rigid bodies: with cloth, with each other, and by themselves.

use crate::Scene;
use crate::glam::DVec3;
use crate::scene::{Cloth, Collider, Edge, Pin, Shape};

use super::conservation::{momenta, sheet};
use super::rig::{GRAVITY, Measured, Rig, TOLERANCE, material, run};

/// Only rounding may miss these.
const EXACT_TOLERANCE: f64 = 1e-4;
/// Of the energy, in one frame: rounding in f32.
const GAIN_TOLERANCE: f64 = 1e-6;

fn weightless(rig: &Rig, cloths: Vec<Cloth>, colliders: Vec<Collider>) -> Scene {
    let mut scene = rig.scene(cloths);
    (scene.world.gravity, scene.colliders) = (DVec3::ZERO, colliders);
    scene
}

/// A ball hits a free sheet off its centre.
pub fn ball_momentum(rig: &mut Rig) -> Measured<()> {
    const MASS: f64 = 0.05;
    let ball = Collider::sphere(0.08).with_mass(MASS).at([0.06, 0.1, 0.03]).moving([0.3, -2.0, 0.0]);
    let mut simulation = rig.start(&weightless(rig, vec![sheet()], vec![ball]))?;
    let (start, end) = (simulation.state()?, run(&mut simulation, 0.3)?);
    let model = simulation.model();
    let inertia = model.colliders()[0].inertia().unwrap_or_default();
    let [before, after] = [&start, &end].map(|state| {
        let ball = state.colliders[0];
        [MASS * ball.velocity, MASS * ball.position.cross(ball.velocity) + inertia * ball.angular_velocity]
    });
    for (kind, name) in ["momentum", "angular momentum"].into_iter().enumerate() {
        let lost = before[kind] - after[kind];
        let missing = momenta(model, &end)[kind].distance(lost) / lost.length();
        rig.check(format!("{name} lost, over that passed on"), 0.0, Ok(missing), TOLERANCE)?;
    }
    Ok(())
}

/// A box sticks to the middle of a taut strip that weighs little, and stretches its two ends.
pub fn hammock(rig: &mut Rig) -> Measured<()> {
    const STRETCH: f64 = 300.0;
    const MASS: f64 = 1.0;
    const WIDTH: f64 = 0.2;
    /// From a pin to the first particle under the box, in m.
    const SPAN: f64 = 0.4;
    let mut strip = Cloth::grid([21, 3], [1.0, WIDTH]).pinned(Pin::edge(Edge::MinusX)).pinned(Pin::edge(Edge::PlusX));
    (strip.material, strip.material.density, strip.material.damping) = (material(STRETCH, 0.0), 0.02, 1e-3);
    strip.material.thickness = 0.0;
    let mut scene = rig.scene([strip]);
    let size = DVec3::new(0.22, 0.02, 1.2 * WIDTH);
    scene
        .colliders
        .push(Collider::new(Shape::Box { size }).with_mass(MASS).at(size * DVec3::Y / 2.0).with_friction(10.0));
    // The exact answer has the strip bend at particles, and not at the box's edges.
    scene.colliders[0].smooth = true;
    let mut simulation = rig.start(&scene)?;
    // Nothing else would damp the box.
    for _ in 0..60 {
        let body = run(&mut simulation, 0.0)?.colliders[0];
        simulation.set_collider_velocity(0, 0.7 * body.velocity, DVec3::ZERO)?;
    }
    let sag = size.y / 2.0 - simulation.colliders()[0].position.y;
    // The ends carry the box, the cloth under it, and half of themselves.
    let weight = GRAVITY * (MASS + simulation.model().cloths()[0].mass() * (1.0 - SPAN));
    let lift = |sag: f64| 2.0 * STRETCH * WIDTH * (sag / SPAN - sag / sag.hypot(SPAN));
    let exact = (0..60).fold([0.0, SPAN], |[low, high], _| {
        let middle = f64::midpoint(low, high);
        if lift(middle) < weight { [middle, high] } else { [low, middle] }
    });
    rig.check("sag under a box of 1 kg, m".into(), exact[0], Ok(sag), TOLERANCE).map(drop)
}

/// A sphere of 1 kg hits one of 3 kg head on.
pub fn elastic(rig: &mut Rig) -> Measured<()> {
    const MASSES: [f64; 2] = [1.0, 3.0];
    const SPEED: f64 = 2.0;
    let mut spheres = MASSES.map(|mass| Collider::sphere(0.1).with_mass(mass));
    spheres.iter_mut().for_each(|sphere| sphere.restitution = 1.0);
    (spheres[0].position.x, spheres[0].velocity.x) = (-0.33, SPEED);
    let state = run(&mut rig.start(&weightless(rig, Vec::new(), spheres.into()))?, 0.15)?;
    for (index, share) in [MASSES[0] - MASSES[1], 2.0 * MASSES[0]].into_iter().enumerate() {
        let (quantity, exact) =
            (format!("velocity of {} kg, m/s", MASSES[index]), SPEED * share / (MASSES[0] + MASSES[1]));
        rig.record(quantity, exact, Ok(state.colliders[index].velocity.x), Some(EXACT_TOLERANCE))?;
    }
    Ok(())
}

/// A sphere that slides on a floor rolls on at five sevenths of its speed.
pub fn rolling(rig: &mut Rig) -> Measured<()> {
    let mut scene = rig.scene([]);
    scene.colliders =
        vec![Collider::sphere(0.1).with_mass(1.0).at([0.0, 0.1, 0.0]).moving(DVec3::X), Collider::plane()];
    let speed = run(&mut rig.start(&scene)?, 0.15)?.colliders[0].velocity.x;
    rig.record("speed after a slide at 1 m/s".into(), 5.0 / 7.0, Ok(speed), Some(EXACT_TOLERANCE)).map(drop)
}

/// A box spun about its middle axis turns over at the times that Euler's equations give.
pub fn flip(rig: &mut Rig) -> Measured<()> {
    const SECONDS: f64 = 6.0;
    let spin = DVec3::new(0.0, 6.0, 0.5);
    let body = Collider::cuboid(DVec3::new(0.4, 0.22, 0.05)).with_mass(1.0).spinning(spin);
    let mut simulation = rig.start(&weightless(rig, Vec::new(), vec![body]))?;
    let model = simulation.model().clone();
    let energy = |state: &crate::State| state.measure().map(|measured| measured.kinetic_energy);
    let (mut state, mut flips, mut gain) = (simulation.state()?, Vec::new(), 0.0_f64);
    while state.time < SECONDS - 1e-9 {
        let last = std::mem::replace(&mut state, run(&mut simulation, 0.0)?);
        let [before, after] = [&last, &state]
            .map(|state| (state.colliders[0].orientation.inverse() * state.colliders[0].angular_velocity).y);
        flips.extend((before * after < 0.0).then(|| last.time + (state.time - last.time) * before / (before - after)));
        gain = gain.max(energy(&state)? / energy(&last)? - 1.0);
    }
    let first = first_flip(model.colliders()[0].inertia().unwrap_or_default(), spin);
    rig.record("time of the first flip, s".into(), first, Ok(flips.first().copied().unwrap_or(0.0)), Some(TOLERANCE))?;
    rig.record("flips in 6 s".into(), (SECONDS / (2.0 * first)).round(), Ok(flips.len() as f64), Some(0.0))?;
    rig.record("largest gain of energy in a frame".into(), 0.0, Ok(gain), Some(GAIN_TOLERANCE)).map(drop)
}

/// A quarter period of Jacobi's elliptic functions, in s. The `inertia` ascends, and the `spin` has no X.
fn first_flip(inertia: DVec3, spin: DVec3) -> f64 {
    let (momentum, twice_energy) = ((inertia * spin).length_squared(), spin.dot(inertia * spin));
    let above = (inertia.z - inertia.y) * (momentum - twice_energy * inertia.x);
    let modulus_squared = (inertia.y - inertia.x) * (twice_energy * inertia.z - momentum) / above;
    let means =
        (0..10).fold([1.0, (1.0 - modulus_squared).sqrt()], |[a, b]: [f64; 2], _| [a.midpoint(b), (a * b).sqrt()]);
    std::f64::consts::FRAC_PI_2 / means[0] / (above / inertia.element_product()).sqrt()
}
