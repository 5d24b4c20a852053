//! Fingers that hold by friction, and grasps that attach.

use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Gripper, Pin};
use muslin::{Backend, Model, Scene, Simulation};

use crate::support::*;

const FRICTION: f64 = 0.5;
/// A vertex between the pads.
pub const PINCHED: usize = 13;
/// In m.
const OPEN: f64 = 0.004;

/// A strip hangs from its upper edge for 0.3 s, between fingers that press with `factor` times the force that its weight needs.
pub fn pinch(factor: f64) -> (Scene, f64) {
    let mut material = stretchy(100.0);
    (material.density, material.thickness) = (2.0, 0.002);
    let strip = Cloth::grid([4, 7], [0.03, 0.06]).rotated([90.0, 0.0, 0.0]).made_of(material);
    let mut scene = scene_of([strip.pinned(Pin::edge(muslin::scene::Edge::MinusZ).released_at(0.3))]);
    let force = factor * Model::new(&scene).unwrap().cloths()[0].mass() * GRAVITY / (2.0 * FRICTION);
    let mut hand = Collider::sphere(0.005).at([0.1, 0.0, 0.0]).named("hand");
    let mut gripper = Gripper::new(["front", "back"], force);
    gripper.close = Some(0.0);
    hand.gripper = Some(gripper);
    let finger = |name, side: f64| {
        let pad = Collider::cuboid([0.05, 0.025, 0.01]).at([0.0, 0.0, side * (0.005 + OPEN / 2.0)]);
        pad.named(name).with_mass(0.005).with_friction(FRICTION)
    };
    scene.colliders = vec![hand, finger("front", 1.0), finger("back", -1.0)];
    (scene, force)
}

fn gap(simulation: &mut Simulation) -> f64 {
    let colliders = simulation.state().unwrap().colliders;
    colliders[1].position.distance(colliders[2].position) - 0.01
}

#[test]
fn fingers_press_with_their_force_and_hold_what_friction_can() {
    for backend in BACKENDS {
        for (factor, holds) in [(1.3, true), (0.7, false)] {
            let (scene, force) = pinch(factor);
            let mut simulation = start(&scene, backend);
            step_seconds(&mut simulation, 0.25);
            let forces = simulation.step_measuring_forces().unwrap();
            assert_within(forces[1].z, force, 0.02, backend);
            assert_within(-forces[2].z, force, 0.02, backend);
            // The sudden load at its release makes it slip by a millimetre, whatever then happens.
            let [early, late] = [0.15, 0.1].map(|seconds| step_seconds(&mut simulation, seconds).positions[PINCHED].y);
            let fall = early - late;
            assert!(
                if holds { late > -2e-3 && fall < 2e-5 } else { fall > 0.02 },
                "{backend}, {factor}: {late}, {fall}"
            );
        }
    }
}

#[test]
fn fingers_carry_cloth_with_their_hand_and_let_go() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut simulation = start(&pinch(20.0).0, backend);
        step_seconds(&mut simulation, 0.35);
        for frame in 1..=12 {
            let share = f64::from(frame) / 12.0;
            let turn = DQuat::from_rotation_y(0.5 * share);
            simulation.move_collider(0, turn * DVec3::X * 0.1 + DVec3::new(0.0, 0.03, 0.04) * share, turn).unwrap();
            simulation.step().unwrap();
        }
        let state = step_frames(&mut simulation, 2);
        assert!(state.colliders[1].orientation.angle_between(state.colliders[0].orientation) < 1e-3, "{backend}");
        let middle = state.colliders[1].position.midpoint(state.colliders[2].position);
        assert!(middle.distance(DVec3::new(0.0, 0.03, 0.04)) < 1e-4, "{backend}: {middle}");
        assert!(mean(&state.positions).distance(middle) < 0.01, "{backend}");

        simulation.move_fingers(0, 1.0).unwrap();
        let saved = simulation.checkpoint().unwrap();
        let fallen = step_seconds(&mut simulation, 0.25);
        assert!(mean(&fallen.positions).y < -0.05, "{backend}");
        assert_within(gap(&mut simulation), OPEN, 0.01, backend);
        simulation.restore(&saved).unwrap();
        assert_eq!(step_seconds(&mut simulation, 0.25), fallen, "{backend}");
    }
}

#[test]
fn a_placed_hand_takes_its_fingers_along() {
    let mut simulation = start(&pinch(1.0).0, Backend::Cpu);
    simulation.place_collider(0, [0.1, 2.0, 0.0], DQuat::IDENTITY).unwrap();
    simulation.move_fingers(0, 0.001).unwrap();
    assert_within(simulation.state().unwrap().colliders[1].position.y, 2.0, 1e-9, "at once");
    step_frames(&mut simulation, 12);
    assert_within(gap(&mut simulation), 0.001, 0.01, "gap");
}

#[test]
fn bad_grippers_are_refused() {
    let refusal = |set: &str| Model::new(&Scene::open_with("gripper", &[set]).unwrap()).unwrap_err().to_string();
    for (set, words) in [
        ("collider.0.gripper.fingers=['upper','uper']", "`uper`"),
        ("collider.0.gripper.fingers=['upper','upper']", "twice"),
        ("collider.0.gripper.fingers=['upper','table']", "same `mass`"),
        ("collider.0.gripper.force=0", "out of range"),
        ("collider.0.gripper.open=0", "start open"),
        ("collider.1.position=[0.15,0.085,0]", "no gap"),
    ] {
        assert_mentions(&refusal(set), &["collider.0.gripper", words]);
    }
    let mut simulation = start(&pinch(1.0).0, Backend::Cpu);
    assert_mentions(&simulation.move_fingers(1, 0.0).unwrap_err().to_string(), &["front has no fingers"]);
    assert_mentions(&simulation.move_fingers(0, f64::NAN).unwrap_err().to_string(), &["gap", "out of range"]);
}

#[test]
fn a_grasp_holds_the_near_vertices_through_edits_and_checkpoints() {
    for backend in BACKENDS {
        let sheet = Cloth::grid([5, 5], [0.2, 0.2]).made_of(stretchy(20.0));
        let mut scene = scene_of([sheet.clone().at([5.0, 0.0, 0.0]), sheet]);
        scene.colliders = vec![Collider::plane().at([0.0, -9.0, 0.0]), Collider::sphere(0.002).at([0.1, 0.01, 0.1])];
        let mut simulation = start(&scene, backend);
        let free = simulation.checkpoint().unwrap();
        assert_eq!(simulation.grasp(1, 0.001).unwrap(), [0; 0]);
        assert_eq!(simulation.grasp(1, 0.02).unwrap(), [49]);
        let held = simulation.checkpoint().unwrap();
        let height = |simulation: &mut Simulation| step_frames(simulation, 6).positions.last().unwrap().y;
        assert!(height(&mut simulation).abs() < 1e-6, "{backend}");
        simulation.restore(&free).unwrap();
        assert!(height(&mut simulation) < -0.04, "{backend}");
        simulation.restore(&held).unwrap();

        simulation.remove_collider(0).unwrap();
        simulation.remove_cloth(simulation.cloth_handles()[0]).unwrap();
        assert!(simulation.grasped(0).eq([24]));
        simulation.move_collider(0, [0.1, 0.02, 0.1], DQuat::IDENTITY).unwrap();
        assert_within(height(&mut simulation).into(), 0.01, 1e-3, backend);
        simulation.release_grasp(0).unwrap();
        assert!(height(&mut simulation) < -0.02, "{backend}");
        simulation.reset();
        simulation.grasp(0, 0.02).unwrap();
        simulation.reset();
        assert!(height(&mut simulation) < -0.04, "{backend}");
    }
}

#[test]
fn a_grasp_leaves_every_kind_of_pin_alone() {
    let mut soft = Pin::vertices([1]);
    soft.weight = 0.5;
    let mut scene =
        scene_of([Cloth::grid([2, 2], [0.1; 2]).pinned(soft).pinned(Pin::vertices([0]).attached_to("body"))]);
    scene.colliders.push(Collider::sphere(0.01).at([0.0, 0.1, 0.0]).with_mass(0.1).named("body"));
    assert_eq!(start(&scene, Backend::Cpu).grasp(0, 1.0).unwrap(), [2, 3]);
}

#[test]
fn fingers_that_are_pressed_on_a_table_yield_and_pinch_up_what_lies_there() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut material = stretchy(100.0);
        material.thickness = 0.002;
        let mut scene =
            scene_of([Cloth::grid([13, 5], [0.15, 0.05]).at([0.0, 0.001, 0.0]).made_of(material).self_colliding()]);
        let mut hand = Collider::sphere(0.005).at([0.0, 0.1, 0.0]);
        hand.gripper = Some(Gripper::new(["left", "right"], 2.0));
        let finger = |name, x| {
            Collider::cuboid([0.008, 0.04, 0.025]).at([x, 0.023, 0.0]).named(name).with_mass(0.01).with_friction(1.0)
        };
        scene.colliders =
            vec![hand, finger("left", -0.025), finger("right", 0.025), Collider::plane().with_friction(0.3)];
        let mut simulation = start(&scene, backend);
        let carry = |simulation: &mut Simulation, heights: [f64; 2]| {
            for frame in 1..=12 {
                let height = heights[0] + (heights[1] - heights[0]) * f64::from(frame) / 12.0;
                simulation.move_collider(0, [0.0, height, 0.0], DQuat::IDENTITY).unwrap();
                simulation.step().unwrap();
            }
        };
        carry(&mut simulation, [0.1, 0.09]);
        step_seconds(&mut simulation, 0.6);
        assert_within(simulation.step_measuring_forces().unwrap()[1].y, 1.0, 0.03, backend);
        simulation.move_fingers(0, 0.0).unwrap();
        step_seconds(&mut simulation, 1.0);
        carry(&mut simulation, [0.09, 0.2]);
        let top = simulation.state().unwrap().positions.iter().map(|position| position.y).fold(0.0, f32::max);
        assert!(top > 0.1, "{backend}: {top}");
    }
}
