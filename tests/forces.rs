//! The force of the cloth on the colliders.

use muslin::glam::DVec3;
use muslin::scene::{Cloth, Collider, Integrator, Key, Mesh};
use muslin::{Backend, Scene};

use crate::support::*;

fn swatch(x: f64) -> Cloth {
    Cloth::grid([5, 5], [0.1; 2]).made_of(stretchy(100.0)).at([x, 0.0005, 0.0])
}

fn forces_after(scene: &Scene, backend: Backend, frames: u32) -> (Vec<DVec3>, f64) {
    let mut simulation = start(scene, backend);
    step_frames(&mut simulation, frames);
    (simulation.step_measuring_forces().unwrap(), simulation.model().cloths()[0].mass())
}

#[test]
fn each_collider_bears_the_weight_and_the_friction_of_what_lies_on_it() {
    let mut scene = scene_of([swatch(0.0), triangulated(swatch(1.0)), swatch(2.0)]);
    let mut block = Collider::cuboid(DVec3::splat(0.2)).at([1.0, -0.1, 0.0]);
    block.smooth = true;
    scene.colliders = vec![
        Collider::sphere(2.0).at([0.0, -2.0, 0.0]),
        block,
        Collider::mesh(Mesh::disc(0.2, 2)).at([2.0, 0.0, 0.0]),
        Collider::plane().at([0.0, -1.0, 0.0]),
    ];
    (scene.world.gravity.x, scene.world.drag, scene.solver.residual) = (2.0, 5.0, 0.01);
    let on_gpu = [Integrator::SemiImplicitEuler, Integrator::Adaptive, Integrator::Bdf2].map(|own| (Backend::Gpu, own));
    for (backend, integrator) in HOSTS.iter().flat_map(|&backend| STABLE.map(|own| (backend, own))).chain(on_gpu) {
        scene.solver.integrator = integrator;
        let (forces, mass) = forces_after(&scene, backend, 6);
        let errors: Vec<_> =
            forces[..3].iter().map(|force| force.distance(scene.world.gravity * mass) / (GRAVITY * mass)).collect();
        assert!(
            errors.iter().all(|&error| error < 0.01) && forces[3] == DVec3::ZERO,
            "{backend} by {integrator}: {forces:?}"
        );
    }
}

#[test]
fn cloth_does_not_creep_down_a_mesh_under_any_integrator() {
    let mut scene = scene_of([Cloth::grid([5, 5], [0.1; 2]).at([0.0, 0.0005, 0.0])]);
    (scene.colliders, scene.world.gravity.x) = (vec![Collider::mesh(Mesh::disc(0.2, 2))], 2.0);
    for integrator in STABLE {
        scene.solver.integrator = integrator;
        let mut simulation = start(&scene, Backend::Cpu);
        let [settled, later] = [20, 40].map(|frames| mean(&step_frames(&mut simulation, frames).positions));
        assert!(settled.distance(later) < 1e-5, "{integrator}: {settled} to {later}");
    }
    (scene.solver.integrator, scene.solver.substeps) = (Integrator::Adaptive, Some(8));
    assert_mentions(&muslin::Model::new(&scene).unwrap().warnings()[0], &["may creep"]);
}

#[test]
fn a_floor_takes_the_momentum_of_an_impact_and_measuring_changes_nothing() {
    let mut scene = scene_of([swatch(0.0).at([0.0, 0.01, 0.0])]);
    (scene.cloths[0].velocity.y, scene.colliders) = (-2.0, vec![Collider::plane()]);
    for backend in BACKENDS {
        let (mut measuring, mut plain) = (start(&scene, backend), start(&scene, backend));
        let force = measuring.step_measuring_forces().unwrap()[0];
        assert_within(-force.y, plain.model().cloths()[0].mass() * (GRAVITY + 2.0 * scene.solver.fps), 1e-3, backend);
        assert_eq!(step_frames(&mut measuring, 1), step_frames(&mut plain, 2), "{backend}");
    }
}

#[test]
fn a_floor_bears_a_pad_that_presses_cloth_on_it() {
    let (mut scene, mut pad) = (scene_of([swatch(0.0)]), Collider::cuboid(DVec3::new(0.06, 0.02, 0.06)));
    pad.keys = vec![Key::new(0.0).at([0.0, 0.0112, 0.0]), Key::new(0.05).at([0.0, 0.0108, 0.0])];
    scene.colliders = vec![Collider::plane(), pad];
    for backend in BACKENDS {
        let (forces, mass) = forces_after(&scene, backend, 9);
        assert!(forces[1].y > 10.0 * GRAVITY * mass, "{backend}: {forces:?}");
        assert_within(-forces[0].y, forces[1].y + GRAVITY * mass, 1e-3, backend);
    }
}
