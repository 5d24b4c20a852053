//! Small cloths take whole substeps in one dispatch, and move as they do in many.

use muslin::glam::{DQuat, DVec3, Vec3};
use muslin::scene::{Cloth, Collider, Edge, Integrator, Mesh, Pin};
use muslin::{Backend, Scene, Simulation};

use crate::support::*;

/// So small that every cloth here has several tiles, and so large that each has one.
const TILED: &str = "1x1/4x2";
const RESIDENT: &str = "1x2/16x8";

fn dispatches(simulation: &Simulation) -> u32 {
    simulation.cost().dispatches_per_frame
}

fn on_a_ball(integrator: Integrator, has_mesh: bool) -> Scene {
    let sheet = Cloth::grid([13, 11], [0.3, 0.25]).made_of(stretchy(100.0)).pinned(Pin::vertices([0]));
    let disc = Cloth::mesh(Mesh::disc(0.1, 3)).made_of(stretchy(100.0));
    let mut scene = scene_of([sheet].into_iter().chain(has_mesh.then_some(disc)));
    scene.colliders.push(Collider::sphere(0.1).at([0.0, -0.102, 0.0]));
    scene.colliders[0].smooth = true;
    (scene.world.air_density, scene.world.wind, scene.solver.integrator) = (1.2, DVec3::X, integrator);
    (scene.solver.fps, scene.solver.residual, scene.solver.tolerance) = (120.0, 1e-3, 1.0);
    scene
}

#[test]
fn a_hundred_flags_take_under_twenty_dispatches() {
    let flag = |index: i32| {
        let flag = Cloth::grid([25, 17], [0.9, 0.6]).rotated([90.0, 0.0, 0.0]).pinned(Pin::edge(Edge::MinusX));
        flag.at([2.0 * f64::from(index), 2.0, 0.0])
    };
    let mut scene = scene_of((0..100).map(flag));
    scene.colliders.push(Collider::plane());
    for integrator in [Integrator::SemiImplicitEuler, Integrator::Verlet, Integrator::ImplicitEuler, Integrator::Bdf2] {
        scene.solver.integrator = integrator;
        let count = dispatches(&start(&scene, Backend::Gpu));
        assert!((4..20).contains(&count), "{integrator}: {count}");
    }
}

#[test]
fn each_scheme_moves_as_it_does_in_tiles() {
    use Integrator::{Adaptive, Bdf2, Rk4, Verlet};
    for (integrator, has_mesh) in [(Verlet, false), (Verlet, true), (Rk4, false), (Adaptive, false), (Bdf2, true)] {
        let scene = on_a_ball(integrator, has_mesh);
        let [mut tiled, mut resident] = [TILED, RESIDENT].map(|shape| start_shaped(&scene, shape));
        assert!(dispatches(&resident) < 8 && dispatches(&tiled) > 8, "{integrator}: {:?}", resident.cost());
        let [expected, found] = [&mut tiled, &mut resident].map(|simulation| step_frames(simulation, 4));
        assert!(mean(&found.positions).y < -1e-3);
        let distance = largest_distance(&found.positions, &expected.positions);
        assert!(distance < 2e-6, "{integrator}: {distance} m");
        assert_eq!(resident.effort().steps, tiled.effort().steps, "{integrator}");
    }
}

#[test]
fn a_workgroup_that_fills_no_whole_vector_solves_alike() {
    let scene = on_a_ball(Integrator::Bdf2, true);
    let [expected, found] = [TILED, "7x7/3x3"].map(|shape| step_frames(&mut start_shaped(&scene, shape), 4));
    assert!(largest_distance(&found.positions, &expected.positions) < 2e-6);
}

#[test]
fn how_a_frame_is_cut_changes_no_bit() {
    for integrator in [Integrator::Verlet, Integrator::Bdf2] {
        let scene = on_a_ball(integrator, true);
        let [mut whole, mut cut] = [(); 2].map(|()| start_shaped(&scene, RESIDENT));
        while cut.frame() < 2 {
            cut.step_part(1).unwrap();
        }
        assert_eq!(step_frames(&mut whole, 2).positions, cut.state().unwrap().positions, "{integrator}");
    }
}

/// The software adapter would end the loops of too long a dispatch without a word.
#[test]
fn solves_that_use_their_whole_budget_are_not_cut_short() {
    let mut scene = on_a_ball(Integrator::ImplicitEuler, false);
    scene.cloths[0].material = stretchy(1e6);
    (scene.solver.substeps, scene.solver.max_iterations, scene.solver.residual) = (Some(30), Some(40), 1e-6);
    let [mut tiled, mut resident] = [TILED, RESIDENT].map(|shape| start_shaped(&scene, shape));
    assert!(dispatches(&resident) < 10);
    let [expected, found] = [&mut tiled, &mut resident].map(|simulation| {
        disturb(simulation, 1, 1e-4, 0.1);
        step_frames(simulation, 1);
        simulation.effort()
    });
    assert!(expected.iterations > 30 * 60, "{expected:?}");
    assert_eq!(found.steps, 30);
    assert_within(found.iterations as f64, expected.iterations as f64, 0.05, "iterations");
}

/// They need more than one table of edits.
#[test]
fn seven_hundred_cloths_are_teleported_in_one_frame() {
    let scrap = |index: i32| Cloth::grid([2, 2], [0.1, 0.1]).at([0.0, f64::from(index), 0.0]);
    let mut simulation = start(&scene_of((0..700).map(scrap)), Backend::Gpu);
    let before = simulation.state().unwrap().positions;
    for cloth in 0..700 {
        simulation.teleport_cloth(cloth, DVec3::X * cloth as f64, DQuat::IDENTITY).unwrap();
    }
    let moved = (0..).zip(before).map(|(vertex, position)| position + Vec3::X * (vertex / 4) as f32);
    assert!(largest_distance(&simulation.state().unwrap().positions, &Vec::from_iter(moved)) < 1e-4);
}
