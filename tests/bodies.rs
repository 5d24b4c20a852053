//! Rigid bodies. `muslin verify` has the cases with exact answers.

use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Edge, Key, Pin, Shape};
use muslin::{Backend, Model, Scene, State};

use crate::support::*;

pub const CUBOID: Shape = Shape::Box { size: DVec3::new(0.2, 0.1, 0.15) };
pub const CAPSULE: Shape = Shape::Capsule { radius: 0.05, length: 0.3 };

pub fn on_a_floor(bodies: impl IntoIterator<Item = Collider>) -> Scene {
    let mut scene = scene_of([]);
    scene.colliders = bodies.into_iter().chain([Collider::plane()]).collect();
    scene
}

/// Of 28 g, held all round.
fn trampoline() -> Cloth {
    let edges = [Edge::MinusX, Edge::PlusX, Edge::MinusZ, Edge::PlusZ].map(Pin::edge);
    edges.into_iter().fold(Cloth::grid([13, 13], [0.4; 2]), Cloth::pinned)
}

pub fn energy(state: &State) -> f64 {
    state.measure().unwrap().total_energy()
}

#[test]
fn a_light_cloth_holds_from_a_gram_to_ten_kilograms() {
    for (mass, shape) in
        [1e-3, 0.1, 10.0].into_iter().flat_map(|mass| [(mass, Shape::Sphere { radius: 0.08 }), (mass, CUBOID)])
    {
        let mut scene = scene_of([trampoline()]);
        scene.colliders.push(Collider::new(shape).with_mass(mass).at([0.01, 0.12, 0.0]).rotated([5.0, 20.0, 0.0]));
        let mut simulation = start(&scene, Backend::Cpu);
        let first = simulation.state().unwrap();
        for _ in 0..90 {
            let state = step_frames(&mut simulation, 1);
            let measured = state.measure().unwrap();
            // Semi-implicit Euler lets the energy of a swing ripple by half its phase in a step.
            assert!(measured.total_energy() <= 1.01 * energy(&first), "{mass} kg, {shape:?}: {measured:?}");
            assert!(measured.max_penetration < 1e-4, "{mass} kg, {shape:?}: {measured:?}");
            assert!(state.colliders[0].position.y > state.positions[84].y.into(), "{mass} kg, {shape:?}");
        }
    }
}

#[test]
fn a_hanging_sheet_catches_a_ball_under_every_integrator() {
    for integrator in STABLE {
        let sheet = Cloth::grid([17, 17], [1.0; 2]).made_of(stretchy(300.0)).rotated([90.0, 0.0, 0.0]);
        let mut scene = scene_of([sheet.pinned(Pin::edge(Edge::MinusZ))]);
        scene.colliders.push(Collider::sphere(0.08).with_mass(0.03).at([0.0, 0.2, 0.15]).moving([0.0, 0.0, -5.0]));
        scene.solver.integrator = integrator;
        let ball = step_seconds(&mut start(&scene, Backend::Cpu), 0.25).colliders[0];
        assert!(ball.position.z > -0.3 && ball.velocity.z.abs() < 1.0, "{integrator}: {ball:?}");
    }
}

#[test]
fn a_body_at_rest_stays_still() {
    let bodies = [
        Collider::sphere(0.1).at([-1.0, 0.1, 0.0]),
        Collider::new(CUBOID).at([0.0, 0.05, 0.0]).rotated([0.0, 30.0, 0.0]),
        Collider::new(CAPSULE).at([1.0, 0.05, 0.0]).rotated([90.0, 0.0, 0.0]),
    ];
    let mut scene = on_a_floor(bodies.map(|body| body.with_mass(2.0)));
    scene.colliders.iter_mut().for_each(|collider| collider.restitution = 0.8);
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        let (first, last) = (simulation.colliders(), step_seconds(&mut simulation, 1.0).colliders);
        for (first, last) in first.iter().zip(last) {
            assert!(first.position.distance(last.position) < 1e-6, "{backend}: {last:?}");
            assert!(last.velocity.length() + last.angular_velocity.length() < 1e-4, "{backend}: {last:?}");
        }
    }
}

#[test]
fn a_bounce_gives_back_its_share_and_rolling_resistance_its_torque() {
    let (mut bouncer, mut roller) = (Collider::sphere(0.1).with_mass(1.0), Collider::sphere(0.1).with_mass(1.0));
    (bouncer.position, bouncer.velocity.y, bouncer.restitution) = (DVec3::new(0.0, 0.2, 1.0), -5.0, 0.6);
    (roller.position.y, roller.velocity.x, roller.angular_velocity.z, roller.rolling_resistance) =
        (0.1, 1.0, -10.0, 0.1);
    for backend in BACKENDS {
        let [bouncer, roller, _] =
            step_seconds(&mut start(&on_a_floor([bouncer.clone(), roller.clone()]), backend), 0.2).colliders[..]
        else {
            panic!()
        };
        let squared = |height: f64, speed: f64| speed * speed + 2.0 * GRAVITY * (height - 0.1);
        assert_within(squared(bouncer.position.y, bouncer.velocity.y), 0.36 * squared(0.2, 5.0), 0.01, backend);
        assert_within(1.0 - roller.velocity.x, 0.2 * 0.1 * GRAVITY / 1.4, 0.01, backend);
    }
}

#[test]
fn a_sphere_meets_every_primitive_and_a_bat_on_keys() {
    let shapes = [(Shape::Sphere { radius: 0.05 }, 0.0), (CAPSULE, 1.0), (Shape::Box { size: DVec3::splat(0.1) }, 2.0)];
    for (backend, mass) in BACKENDS.into_iter().flat_map(|backend| [(backend, None), (backend, Some(1.0))]) {
        let mut scene = scene_of([]);
        scene.world.gravity = DVec3::ZERO;
        for (shape, z) in shapes {
            let mut other = Collider::new(shape).at([-0.3, 0.0, z]);
            (other.mass, other.restitution) = (mass, 1.0);
            let keys = [Key::new(0.0), Key::new(1.0).at([9.7, 0.0, z])];
            scene.colliders.push(if mass.is_some() { other.moving(DVec3::X * 10.0) } else { other.following(keys) });
            scene.colliders.push(Collider::sphere(0.02).with_mass(1.0).at([0.0, 0.0, z]));
        }
        for ball in step_frames(&mut start(&scene, backend), 3).colliders.iter().skip(1).step_by(2) {
            assert_within(ball.velocity.x, if mass.is_some() { 10.0 } else { 20.0 }, 1e-4, (backend, mass));
        }
    }
}

#[test]
fn a_capsule_that_spins_nearly_upright_falls_over() {
    let top =
        Collider::new(CAPSULE).with_mass(1.0).at([0.0, 0.2, 0.0]).rotated([2.0, 0.0, 0.0]).spinning([0.0, 15.0, 0.0]);
    let mut simulation = start(&on_a_floor([top]), Backend::Cpu);
    let first = simulation.state().unwrap();
    let last = step_seconds(&mut simulation, 3.0);
    assert_within(last.colliders[0].position.y, 0.05, 0.01, "its height");
    assert!(energy(&last) < energy(&first));
}

#[test]
fn automatic_substeps_turn_a_body_by_under_a_fiftieth() {
    let scene = on_a_floor([Collider::new(CUBOID).with_mass(1.0).at([0.0, 9.0, 0.0]).spinning([1.0, 2.0, 100.0])]);
    let mut simulation = start(&scene, Backend::Cpu);
    for _ in 0..30 {
        let spin = step_frames(&mut simulation, 1).colliders[0].angular_velocity.length();
        assert!(spin / (60.0 * f64::from(simulation.model().substeps())) < 0.02, "{spin}");
    }
}

#[test]
fn many_short_substeps_do_not_tilt_a_spinning_body() {
    let (mut scene, mut ball) = (scene_of([]), Collider::sphere(0.04).with_mass(0.03).rotated([151.0, -175.0, -150.0]));
    ball.angular_velocity = DVec3::new(-38.0, 3.0, -14.0);
    let exact = DQuat::from_scaled_axis(ball.angular_velocity / 30.0) * muslin::scene::orientation(ball.rotation);
    (scene.colliders, scene.solver.fps, scene.solver.substeps) = (vec![ball], 30.0, Some(2000));
    for backend in BACKENDS {
        let radians = 2.0 * (step_frames(&mut start(&scene, backend), 1).colliders[0].orientation - exact).length();
        assert!(radians < 5e-6, "{backend}: {radians}");
    }
}

#[test]
fn a_body_hangs_from_the_cloth_that_is_attached_to_it() {
    let strip = Cloth::grid([2, 5], [0.1, 0.4]).made_of(stretchy(500.0)).rotated([90.0, 0.0, 0.0]);
    let mut scene = scene_of([strip.pinned(Pin::edge(Edge::MinusZ)).pinned(Pin::edge(Edge::PlusZ).attached_to("bob"))]);
    scene.colliders.push(Collider::sphere(0.05).named("bob").with_mass(0.1).at([0.0, -0.26, 0.0]));
    let stiffness = 500.0 * 0.1 / 0.4;
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        let lowest = (0..7).map(|_| step_frames(&mut simulation, 1).colliders[0].position.y).fold(0.0, f64::min);
        let weight = GRAVITY * (0.1 + simulation.model().cloths()[0].mass() / 2.0);
        assert_within(-0.26 - lowest, 2.0 * weight / stiffness, 0.03, backend);
    }
}

/// Three bodies on two cloths, one of them pressed on a floor.
#[test]
fn backends_agree_and_parts_of_frames_change_nothing() {
    let sheet = |x: f64| Cloth::grid([9, 9], [0.3; 2]).made_of(stretchy(200.0)).at([x, 0.0, 0.0]);
    let mut scene = scene_of([sheet(0.0).pinned(Pin::edge(Edge::MinusX)), sheet(0.35)]);
    let bodies = [(Shape::Sphere { radius: 0.06 }, 0.0, 0.07), (CUBOID, 0.35, 0.06), (CAPSULE, 0.17, 0.21)];
    scene.colliders.extend(
        bodies.map(|(shape, x, y)| Collider::new(shape).with_mass(0.05).at([x, y, 0.01]).moving([0.1, -1.0, 0.0])),
    );
    scene.colliders.push(Collider::plane().at([0.0, -0.03, 0.0]));
    let expected = step_frames(&mut start(&scene, Backend::Reference), 4);
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut simulation = start(&scene, backend);
        let state = step_frames(&mut simulation, 4);
        assert!(largest_distance(&state.positions, &expected.positions) < 2e-4, "{backend}");
        for (body, expected) in state.colliders.iter().zip(&expected.colliders) {
            assert!(body.position.distance(expected.position) < 1e-4, "{backend}: {body:?}, {expected:?}");
            assert!(DQuat::angle_between(body.orientation, expected.orientation) < 1e-3, "{backend}");
        }
        simulation.reset();
        while simulation.frame() < 4 {
            simulation.step_part(5).unwrap();
        }
        assert_eq!(simulation.state().unwrap().fingerprint(), state.fingerprint(), "{backend}");
    }
}

#[test]
fn a_mass_that_would_crush_another_is_named() {
    let ball = |name: &str, mass: f64| Collider::sphere(0.1).named(name).with_mass(mass);
    let warnings =
        |mass: f64| Model::new(&on_a_floor([ball("pea", 0.5), ball("shot", mass)])).unwrap().warnings().concat();
    assert_eq!(warnings(10.0), "");
    assert_mentions(&warnings(50.0), &["shot has 100 times the mass of pea"]);
}
