//! What must hold for any valid scene, tried on seeded random ones.

use muslin::glam::DVec3;
use muslin::scene::{Cloth, Collider, Integrator, Material, Pin, Shape, Springs};
use muslin::{Backend, Scene};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

fn logarithmic(low: f64, high: f64) -> impl Strategy<Value = f64> + Clone {
    (low.ln()..high.ln()).prop_map(f64::exp)
}

fn vector(size: f64) -> impl Strategy<Value = DVec3> {
    [-size..size, -size..size, -size..size].prop_map(DVec3::from)
}

/// Warp and weft differ by up to 1,000 times, and shear may be more than the cells can carry.
fn material() -> impl Strategy<Value = Material> {
    let (stretch, bending) = (logarithmic(30.0, 3e4), logarithmic(1e-8, 1e-2));
    let values = (
        logarithmic(0.02, 1.0),
        [stretch.clone(), stretch],
        logarithmic(0.5, 3e4),
        [bending.clone(), bending],
        0.0..2e-5,
    );
    values.prop_map(|values| {
        let mut material = Material::default();
        (material.density, material.stretch, material.shear, material.bending, material.damping) = values;
        material
    })
}

/// Cells are up to ten times as long as they are wide.
fn cloth() -> impl Strategy<Value = Cloth> {
    let cell = logarithmic(0.01, 0.1);
    ([2..12_u32, 2..12], [cell.clone(), cell], material(), vector(180.0)).prop_map(
        |(particles, cell, material, rotation)| {
            let size = [0, 1].map(|axis| cell[axis] * f64::from(particles[axis] - 1));
            Cloth::grid(particles, size).made_of(material).rotated(rotation)
        },
    )
}

fn collider() -> impl Strategy<Value = Collider> {
    let size = || logarithmic(0.005, 0.5);
    let shape = prop_oneof![
        Just(Shape::Plane),
        size().prop_map(|radius| Shape::Sphere { radius }),
        (size(), size()).prop_map(|(radius, length)| Shape::Capsule { radius, length }),
        [size(), size(), size()].prop_map(|size| Shape::Box { size: size.into() }),
    ];
    (shape, vector(0.4), vector(180.0), 0.0..2.0, 0.0..1.0, vector(1.0)).prop_map(
        |(shape, position, rotation, friction, bounce, velocity)| {
            let mut collider = Collider::new(shape).at(position).rotated(rotation).with_friction(friction);
            (collider.restitution, collider.velocity) = (bounce, velocity);
            collider
        },
    )
}

fn integrator() -> impl Strategy<Value = Integrator> {
    // The others cost many times as much.
    prop_oneof![4 => proptest::sample::select(&STABLE[..2]), 1 => proptest::sample::select(&STABLE[2..])]
}

fn stormy_scene() -> impl Strategy<Value = Scene> {
    let bodies = (
        proptest::collection::vec((cloth(), vector(5.0), any::<[bool; 2]>()), 1..3),
        proptest::collection::vec(collider(), 0..4),
    );
    (bodies, vector(20.0), 0.0..5.0, integrator(), 2..100_u32).prop_map(
        |((cloths, colliders), wind, air_density, integrator, budget)| {
            let mut scene = scene_of(cloths.into_iter().map(|(mut cloth, velocity, [is_pinned, is_textbook])| {
                (cloth.velocity, cloth.springs) = (velocity, is_textbook.then(|| Springs::new(100.0, 10.0, 2.0)));
                if is_pinned { cloth.pinned(Pin::vertices([0])) } else { cloth }
            }));
            (scene.world.wind, scene.world.gusts.strength, scene.world.air_density) = (wind, 0.5, air_density);
            (scene.solver.integrator, scene.solver.max_substeps, scene.colliders) = (integrator, budget, colliders);
            limit_iterations(&mut scene);
            scene
        },
    )
}

/// Few steps and few iterations: quicker, and harder on an implicit solve.
fn limit_iterations(scene: &mut Scene) {
    if matches!(scene.solver.integrator, Integrator::ImplicitEuler | Integrator::Bdf2) {
        (scene.solver.substeps, scene.solver.max_iterations) = (Some(1), Some(40));
    }
}

fn for_all<S: Strategy>(cases: u32, strategy: &S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    TestRunner::new(config).run(strategy, test).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn valid_scenes_stay_finite_and_bounded() {
    for (backend, cases) in [(Backend::Cpu, 300), (Backend::Reference, 20), (Backend::Gpu, 8)] {
        for_all(cases, &stormy_scene(), |scene| {
            let state = step_seconds(&mut start(&scene, backend), 0.5);
            prop_assert!(state.positions.iter().all(|position| position.length() < 100.0), "{backend}");
            Ok(())
        });
    }
}

#[test]
fn unloaded_cloth_returns_to_its_rest_lengths() {
    for (backend, cases) in [(Backend::Cpu, 300), (Backend::Reference, 20), (Backend::Gpu, 8)] {
        for_all(cases, &(cloth(), integrator(), 20..100_u32), |(cloth, integrator, budget)| {
            let mut scene = scene_of([cloth]);
            (scene.world.gravity, scene.world.drag) = (DVec3::ZERO, 20.0);
            (scene.solver.integrator, scene.solver.max_substeps) = (integrator, budget);
            // Their budgets of iterations take the other backends too long.
            prop_assume!(backend == Backend::Cpu || STABLE[..3].contains(&integrator));
            let mut simulation = start(&scene, backend);
            disturb(&mut simulation, 5, 0.001, 0.1);
            // Twisted cells flatten slowly, since their force is of third order.
            let mut strain = 1.0;
            while strain >= 1e-3 && simulation.time() < 8.0 {
                let state = step_seconds(&mut simulation, 1.0);
                strain = state.measure().unwrap().max_strain;
            }
            prop_assert!(strain < 1e-3, "{backend}: strain {strain}");
            Ok(())
        });
    }
}
