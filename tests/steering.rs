//! Moving, adding and removing colliders and pins between steps, and teleports.

use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Edge, Key, Pin};
use muslin::{Backend, Scene};

use crate::support::*;

fn banner(pin: Pin) -> Scene {
    scene_of([Cloth::grid([7, 7], [0.4; 2]).made_of(stretchy(200.0)).pinned(pin)])
}

#[test]
fn a_teleported_cloth_feels_nothing() {
    let (rotation, translation) = (DQuat::from_rotation_y(2.0), DVec3::new(30.0, -5.0, 7.0));
    for backend in BACKENDS {
        let mut scene = banner(Pin::edge(Edge::MinusZ).attached_to("hand"));
        scene.colliders.push(Collider::sphere(0.5).at([0.0, 1.0, 0.0]).named("hand"));
        let [mut still, mut by_cloth, mut by_collider] = [(); 3].map(|()| start(&scene, backend));
        for simulation in [&mut still, &mut by_cloth, &mut by_collider] {
            step_frames(simulation, 4);
        }
        by_cloth.teleport_cloth(0, DVec3::ZERO, rotation).unwrap();
        by_cloth.teleport_cloth(0, translation, DQuat::IDENTITY).unwrap();
        by_collider.place_collider(0, translation + DVec3::Y, rotation).unwrap();
        let expected = step_frames(&mut still, 4);
        let places: Vec<_> =
            expected.positions.iter().map(|place| (rotation * place.as_dvec3() + translation).as_vec3()).collect();
        let velocities: Vec<_> = expected.velocities.iter().map(|velocity| rotation.as_quat() * *velocity).collect();
        for state in [&mut by_cloth, &mut by_collider].map(|simulation| step_frames(simulation, 4)) {
            assert!(largest_distance(&state.positions, &places) < 2e-5, "{backend}");
            assert!(largest_distance(&state.velocities, &velocities) < 2e-3, "{backend}");
        }
    }
}

#[test]
fn a_jump_takes_along_what_was_ordered_before_it() {
    for (backend, mass) in BACKENDS.into_iter().flat_map(|backend| [(backend, None), (backend, Some(1.0))]) {
        let mut scene = banner(Pin::vertices([6]).attached_to("hand"));
        scene.cloths[0].pins.push(Pin::vertices([0]));
        scene.colliders.push(Collider::sphere(0.5).at([0.0, 1.0, 0.0]).named("hand"));
        (scene.colliders[0].mass, scene.world.gravity) = (mass, DVec3::ZERO);
        let mut simulation = start(&scene, backend);
        simulation.move_pin(0, [-0.2, 0.0, -0.2]).unwrap();
        simulation.grab(48, [0.2, 0.0, 0.2], 1.0).unwrap();
        assert_eq!(simulation.move_collider(0, DVec3::Y, DQuat::IDENTITY).is_ok(), mass.is_none());
        simulation.place_collider(0, [10.0, 1.0, 0.0], DQuat::IDENTITY).unwrap();
        let state = step_frames(&mut simulation, 2);
        assert!(mean(&state.positions).abs_diff_eq(DVec3::X * 10.0, 1e-5), "{backend}, {mass:?}");
        assert!(state.velocities.iter().all(|velocity| velocity.length() < 1e-3), "{backend}, {mass:?}");
    }
}

#[test]
fn a_collider_that_gains_or_loses_its_mass_stays_where_it_is() {
    let mut scene = scene_of([]);
    scene.colliders.push(Collider::sphere(0.1));
    let mut simulation = start(&scene, Backend::Cpu);
    simulation.move_collider(0, [3.0; 3], DQuat::IDENTITY).unwrap();
    for mass in [None, Some(1.0), None] {
        scene.colliders[0].mass = mass;
        simulation.reconfigure(&scene).unwrap();
        step_frames(&mut simulation, 6);
    }
    assert!(simulation.colliders()[0].position.abs_diff_eq(DVec3::new(3.0, 3.0 - GRAVITY * 0.005, 3.0), 1e-3));
}

#[test]
fn pins_are_moved_added_and_removed() {
    for backend in BACKENDS {
        let mut simulation = start(&banner(Pin::vertices([0])), backend);
        let goal = DVec3::new(-0.21, 0.01, -0.2);
        simulation.move_pin(0, goal).unwrap();
        simulation.step_part(3).unwrap();
        let moved = step_frames(&mut simulation, 1);
        assert!(moved.positions[0].as_dvec3().distance(goal) < 1e-6, "{backend}");

        assert_eq!(simulation.add_pin(0, Pin::vertices([48])).unwrap(), 1);
        let held = step_frames(&mut simulation, 3);
        assert!(largest_distance(&[0, 48].map(|at| held.positions[at]), &[0, 48].map(|at| moved.positions[at])) < 1e-7);

        assert_eq!(simulation.remove_pin(0, 0).unwrap(), Pin::vertices([0]));
        assert!(step_frames(&mut simulation, 6).positions[0].y < -0.01, "{backend}");
        assert_eq!(simulation.model().cloths()[0].pins(), [48]);
    }
}

#[test]
fn colliders_come_and_go_while_the_others_carry_on() {
    let ball = |x: f64| Collider::sphere(0.1).with_mass(1.0).at([x, 0.0, 0.0]).moving([0.0, 0.0, x]);
    for backend in BACKENDS {
        let mut scene = banner(Pin::edge(Edge::MinusZ).attached_to("hand"));
        scene.colliders = vec![ball(1.0).named("hand"), ball(2.0), Collider::sphere(0.5).at([9.0; 3]).moving(DVec3::X)];
        scene.world.gravity = DVec3::ZERO;
        let mut simulation = start(&scene, backend);
        simulation.step_part(2).unwrap();
        assert_eq!(simulation.add_collider(ball(3.0)).unwrap(), 3);
        assert_eq!(simulation.remove_collider(0).unwrap().name.unwrap(), "hand");
        assert!(simulation.scene().cloths[0].pins.is_empty());
        step_frames(&mut simulation, 3);
        simulation.set_collider_velocity(0, DVec3::Y, DVec3::ZERO).unwrap();
        simulation.place_collider(2, [5.0, 0.0, 0.0], DQuat::IDENTITY).unwrap();
        let places: Vec<_> =
            step_frames(&mut simulation, 3).colliders.iter().map(|collider| collider.position).collect();
        for (place, expected) in places.iter().zip([[2.0, 0.05, 0.1], [9.1, 9.0, 9.0], [5.0, 0.0, 0.15]]) {
            assert!(place.abs_diff_eq(expected.into(), 1e-6), "{backend}: {places:?}");
        }
    }
}

#[test]
fn what_cannot_be_steered_is_refused_and_changes_nothing() {
    let mut scene = banner(Pin::vertices([0]).attached_to("keyed"));
    let far = |name: &str, x: f64| Collider::sphere(0.5).named(name).at([x, 5.0, 0.0]);
    scene.colliders = vec![far("keyed", 0.0).following([Key::new(0.0)]), far("body", 3.0).with_mass(1.0)];
    let [mut simulation, mut untouched] = [(); 2].map(|()| start(&scene, Backend::Cpu));
    simulation.step_part(1).unwrap();
    let (here, straight) = (DVec3::ZERO, DQuat::IDENTITY);
    let refusals = [
        (simulation.move_collider(0, here, straight), "keyed follows its keys"),
        (simulation.move_collider(1, here, straight), "body has a mass"),
        (simulation.place_collider(1, here, straight), "middle of a frame"),
        (simulation.set_collider_velocity(2, here, here), "no collider 2"),
        (simulation.move_pin(0, here), "attached"),
        (simulation.move_pin(1, here), "no pin"),
        (simulation.set_joints(0, &[]), "no joints"),
        (simulation.teleport_cloth(1, here, straight), "no cloth 1"),
        (simulation.teleport_cloth(0, DVec3::NAN, straight), "translation"),
        (simulation.add_collider(Collider::sphere(-1.0)).map(drop), "collider.2.radius"),
        (simulation.add_pin(0, Pin::vertices([49])).map(drop), "49"),
        (simulation.remove_pin(0, 1).map(drop), "no pin 1"),
    ];
    for (outcome, part) in refusals {
        assert_mentions(&outcome.unwrap_err().to_string(), &[part]);
    }
    assert_eq!(step_frames(&mut simulation, 2).fingerprint(), step_frames(&mut untouched, 2).fingerprint());
}
