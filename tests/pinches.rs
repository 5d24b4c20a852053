//! Cloth that colliders squeeze, and a garment on a skin.

use muslin::glam::{DVec3, Vec3};
use muslin::scene::{Cloth, Collider, Edge, Fabric, Integrator, Key, Mesh, Pin};
use muslin::{Backend, Scene};

use crate::support::*;

fn keyed(mut collider: Collider, keys: &[(f64, [f64; 3])]) -> Collider {
    collider.keys = keys.iter().map(|&(time, position)| Key::new(time).at(position).eased()).collect();
    collider
}

/// How far a towel rises (m) when pads of that friction squeeze its 0.98 mm to 0.8 mm and lift by 0.05 m.
fn lift(friction: f64, backend: Backend) -> f64 {
    let mut pin = Pin::edge(Edge::MinusZ);
    pin.release = Some(0.25);
    let mut scene =
        scene_of([Cloth::grid([9, 9], [0.15; 2]).made_of(stretchy(100.0)).rotated([90.0, 0.0, 0.0]).pinned(pin)]);
    scene.colliders.extend([1.0, -1.0].map(|side| {
        let (open, shut) = (0.008 * side, 0.0054 * side);
        let keys =
            [(0.0, [0.0, 0.05, open]), (0.1, [0.0, 0.05, shut]), (0.3, [0.0, 0.05, shut]), (0.55, [0.0, 0.1, shut])];
        keyed(Collider::cuboid(DVec3::new(0.06, 0.06, 0.01)).with_friction(friction), &keys)
    }));
    mean(&step_seconds(&mut start(&scene, backend), 0.6).positions).y
}

#[test]
fn friction_decides_whether_pads_hold_a_towel() {
    for backend in BACKENDS {
        assert_within(lift(1.0, backend), 0.05, 0.02, backend);
        assert!(lift(0.0, backend) < -0.3, "{backend}");
    }
}

#[test]
fn a_slippery_pad_slides_over_cloth_that_the_floor_holds() {
    let mut scene = scene_of([Cloth::grid([11, 11], [0.15; 2]).made_of(stretchy(100.0)).at([0.0, 0.0005, 0.0])]);
    let keys = [(0.0, [0.0, 0.013, 0.0]), (0.1, [0.0, 0.0108, 0.0]), (0.5, [0.04, 0.0108, 0.0])];
    let pad = keyed(Collider::cuboid(DVec3::new(0.06, 0.02, 0.06)).with_friction(0.0), &keys);
    scene.colliders = vec![Collider::plane().with_friction(1.0), pad];
    for backend in BACKENDS {
        let moved = mean(&step_seconds(&mut start(&scene, backend), 0.5).positions).x;
        assert!(moved.abs() < 1e-3, "{backend}: {moved} m");
    }
}

#[test]
fn a_sphere_that_sinks_into_the_floor_leaves_the_cloth_on_it() {
    let mut scene = scene_of([Cloth::grid([17, 17], [0.5; 2]).made_of(stretchy(100.0)).at([0.0, 0.001, 0.0])]);
    scene.colliders =
        vec![Collider::plane(), keyed(Collider::sphere(0.2), &[(0.0, [0.0, 0.21, 0.0]), (0.4, [0.0, 0.15, 0.0])])];
    for backend in BACKENDS {
        let state = step_seconds(&mut start(&scene, backend), 0.5);
        assert!(state.positions.iter().all(|position| position.y >= 0.0), "{backend}");
        assert!(state.measure().unwrap().max_strain < 0.05, "{backend}: {:?}", state.measure());
    }
}

#[test]
fn a_ball_that_stretches_cells_past_its_size_stays_on_the_cloth() {
    let mut jersey = Cloth::grid([17, 17], [0.5; 2]).made_of(Fabric::Jersey);
    jersey.pins.extend([Edge::MinusX, Edge::PlusX, Edge::MinusZ, Edge::PlusZ].map(Pin::edge));
    let (mut scene, mut ball) = (scene_of([jersey]), Collider::sphere(0.02).at([0.01, 0.021, 0.01]));
    ball.mass = Some(0.5);
    scene.colliders.push(ball);
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        let state = step_seconds(&mut simulation, 0.6);
        assert_eq!(simulation.effort().tangled_rounds, 0, "{backend}");
        let lowest = state.positions.iter().map(|position| position.y).fold(0.0, f32::min);
        assert!(state.colliders[0].position.y > f64::from(lowest), "{backend}: {}", state.colliders[0].position);
    }
}

#[test]
fn a_dress_stays_on_a_walking_figure_and_off_its_skin() {
    for (backend, frames) in [(Backend::Cpu, 72), (Backend::Gpu, 3)] {
        let mut simulation = start(&Scene::open("dress").unwrap(), backend);
        let mut through_body = Vec::new();
        for _ in 0..frames {
            let state = step_frames(&mut simulation, 1);
            assert_eq!(state.crossings().unwrap(), 0, "{backend}, frame {}", state.frame);
            assert!(state.positions.iter().any(|position| position.y > 1.38), "{backend}: it has slipped off");
            through_body.push(state.collider_crossings().unwrap());
        }
        // The arms pinch it against the trunk.
        assert!(through_body.iter().all(|&edges| edges <= 10), "{backend}: {through_body:?}");
        assert!(through_body.iter().sum::<u64>() <= frames / 2, "{backend}: {through_body:?}");
        assert_eq!(simulation.effort().warnings(), [""; 0], "{backend}");
    }
}

#[test]
fn edges_through_colliders_are_counted_once() {
    let rod = Collider::capsule(0.005, 2.0).rotated([0.0, 0.0, 90.0]);
    let blade = Collider::mesh(Mesh::disc(1.0, 2)).rotated([90.0, 0.0, 0.0]).at([0.003, 0.007, 0.0]);
    // Between its two rows lie three edges and two diagonals.
    for (colliders, exact) in
        [(vec![rod.clone()], 5), (vec![blade.clone()], 5), (vec![rod, blade], 5), (vec![Collider::sphere(1.0)], 0)]
    {
        let mut scene = scene_of([Cloth::grid([3, 2], [0.2, 0.1])]);
        scene.colliders = colliders;
        assert_eq!(start(&scene, Backend::Cpu).state().unwrap().collider_crossings().unwrap(), exact);
    }
}

#[test]
fn a_fast_ball_bounces_off_taut_cloth() {
    let edges = [Edge::MinusX, Edge::PlusX, Edge::MinusZ, Edge::PlusZ].map(Pin::edge);
    let mut scene = scene_of([edges.into_iter().fold(Cloth::grid([33, 33], [1.0; 2]), Cloth::pinned)]);
    scene.colliders.push(Collider::sphere(0.05).with_mass(1.0).at([0.01, 0.1, 0.01]).moving([0.0, -10.0, 0.0]));
    for backend in [Backend::Cpu, Backend::Gpu] {
        let ball = step_seconds(&mut start(&scene, backend), 0.2).colliders[0];
        assert!(ball.position.y > 0.0 && (5.0..10.0).contains(&ball.velocity.y), "{backend}: {ball:?}");
    }
}

#[test]
fn the_rim_of_a_fine_disc_does_not_cut_coarse_silk() {
    let silk = Cloth::mesh(Mesh::disc(0.5243, 4)).made_of(Fabric::Silk);
    let mut scene = scene_of([silk.at([0.0, 0.45, 0.0]).rotated([4.3497, 89.1982, 0.0])]);
    scene
        .colliders
        .push(Collider::mesh(Mesh::disc(0.1635, 3)).at([0.0, 0.05, 0.0]).rotated([69.3397, 51.6881, 26.3747]));
    (scene.solver.fps, scene.world.air_density) = (24.0, 1.204);
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        for _ in 0..36 {
            assert_eq!(step_frames(&mut simulation, 1).collider_crossings().unwrap(), 0, "{backend}");
        }
    }
}

#[test]
fn a_paddle_at_ten_metres_a_second_flings_a_curtain_aside() {
    let curtain = Cloth::grid([16, 16], [0.5; 2]).self_colliding().at([0.0, 0.3, 0.0]).rotated([90.0, 0.0, 0.0]);
    let mut scene = scene_of([curtain.pinned(Pin::edge(Edge::MinusZ))]);
    scene.world.air_density = 1.204;
    scene.colliders.push(Collider::cuboid(DVec3::new(0.3, 0.1, 0.01)).at([0.0, 0.2, -0.5]).moving([0.0, 0.0, 10.0]));
    // Cloth that stayed hooked on its corner would be stretched severalfold in a frame.
    for height in [0.2, 0.203, 0.211] {
        scene.colliders[0].position.y = height;
        let mut simulation = start(&scene, Backend::Cpu);
        let states = [(); 18].map(|()| step_frames(&mut simulation, 1));
        let strains = states.each_ref().map(|state| state.measure().unwrap().max_strain);
        assert!(strains.iter().all(|&strain| strain < 1.0) && strains[17] < 0.1, "{height}: {strains:.2?}");
        assert_eq!(states[17].crossings().unwrap(), 0);
    }
}

#[test]
fn a_crate_rests_on_cloth_on_the_floor() {
    let mut scene = scene_of([Cloth::grid([10, 10], [0.3; 2]).at([0.0, 0.002, 0.0])]);
    scene.colliders = vec![Collider::cuboid(DVec3::splat(0.2)).with_mass(1.0).at([0.0, 0.11, 0.0]), Collider::plane()];
    let mut simulation = start(&scene, Backend::Cpu);
    let [settled, later] = [4.0, 0.5].map(|seconds| step_seconds(&mut simulation, seconds));
    assert!(largest_distance(&settled.positions, &later.positions) < 1e-4);
    assert!(later.colliders[0].position.distance(DVec3::Y * 0.101) < 1e-3, "{:?}", later.colliders[0]);

    // At 3 m/s it neither goes through the cloth nor is thrown aside.
    scene.colliders[0].velocity.y = -3.0;
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        for state in (0..6).map(|_| step_frames(&mut simulation, 1)) {
            let place = state.colliders[0].position;
            assert!(
                state.collider_crossings().unwrap() == 0 && place.with_y(0.0).length() < 2e-4,
                "{backend}: {place}"
            );
        }
    }
}

#[test]
fn cloth_bears_a_heavy_crate_and_holds_it_on_a_slick_slope() {
    let cloth = Cloth::grid([13, 13], [0.36; 2]).at([0.0, 0.0005, 0.0]).pinned(Pin::edge(Edge::MinusX));
    let mut scene = scene_of([cloth]);
    let load = Collider::cuboid(DVec3::splat(0.1)).with_mass(2.0).at([0.007, 0.051, 0.004]);
    (scene.colliders, scene.world.gravity) =
        (vec![load, Collider::plane().with_friction(0.05)], DVec3::new(2.5, -9.5, 0.0));
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut simulation = start(&scene, backend);
        step_seconds(&mut simulation, 0.5);
        let force = simulation.step_measuring_forces().unwrap()[0];
        let speed = simulation.state().unwrap().colliders[0].velocity.length();
        assert!(force.distance(-2.0 * scene.world.gravity) < 1.0 && speed < 0.01, "{backend}: {force} N, {speed} m/s");
    }
}

#[test]
fn a_ball_rolls_over_cloth_without_a_hop() {
    let mut scene = scene_of([Cloth::grid([17, 17], [0.5; 2]).at([0.0, 0.0005, 0.0])]);
    let mut ball = Collider::sphere(0.05).with_mass(0.5).at([-0.2, 0.051, 0.004]).moving([0.3, 0.0, 0.0]);
    ball.angular_velocity.z = -6.0;
    scene.colliders = vec![ball, Collider::plane()];
    let mut simulation = start(&scene, Backend::Cpu);
    for place in (0..80).map(|_| step_frames(&mut simulation, 1).colliders[0].position) {
        assert!((0.0499..0.0515).contains(&place.y), "{place}");
    }
}

#[test]
fn cloth_that_starts_in_a_surface_or_just_behind_it_comes_out_on_top() {
    let corners = [[-0.15, 0.0, -0.15], [0.15, 0.0, -0.15], [0.15, 0.0, 0.15], [-0.15, 0.0, 0.15]].map(Vec3::from);
    let table = Collider::mesh(Mesh::new(&corners, &[[0, 1, 2], [0, 3, 2]], &[]));
    let block = Collider::cuboid(DVec3::new(0.3, 0.2, 0.3)).at([0.0, -0.099, 0.0]);
    for (backend, collider) in BACKENDS.into_iter().flat_map(|backend| [(backend, &table), (backend, &block)]) {
        let mut scene = scene_of([Cloth::grid([12, 12], [0.4; 2]).made_of(stretchy(100.0))]);
        scene.colliders.push(collider.clone());
        let state = step_seconds(&mut start(&scene, backend), 0.5);
        assert!(state.collider_crossings().unwrap() == 0 && state.positions[65].y > 0.0, "{backend}");
    }
}

#[test]
fn fine_silk_rests_on_a_large_slab() {
    let mut scene = scene_of([Cloth::grid([12, 12], [0.07; 2]).made_of(Fabric::Silk).at([0.0, 0.005, 0.0])]);
    scene.colliders.push(Collider::cuboid(DVec3::new(20.0, 1.0, 20.0)).at([0.0, -0.5, 0.0]).rotated([1.0, 20.0, 0.0]));
    let mut simulation = start(&scene, Backend::Cpu);
    let state = step_seconds(&mut simulation, 0.4);
    assert!(state.velocities.iter().all(|velocity| velocity.length() < 1e-3));
    assert_eq!(simulation.effort().shortened_rounds, 0);
}

#[test]
fn a_hem_that_is_tied_to_a_light_rod_gains_no_energy() {
    let mut hem = Pin::edge(Edge::PlusZ);
    hem.attach = Some("rod".into());
    let mut scene = scene_of([Cloth::grid([8, 8], [0.5; 2]).at([0.0, 1.0, 0.0]).rotated([90.0, 0.0, 0.0]).pinned(hem)]);
    let mut rod = Collider::capsule(0.015, 0.5).with_mass(0.02).at([0.0, 0.7, 0.0]).rotated([0.0, 0.0, 90.0]);
    (rod.name, rod.velocity.z, scene.world.gravity) = (Some("rod".into()), 0.01, DVec3::ZERO);
    scene.colliders.push(rod);
    for backend in BACKENDS {
        let energy = step_seconds(&mut start(&scene, backend), 1.0).measure().unwrap().total_energy();
        assert!(energy < 1.05e-6, "{backend}: {energy} J");
    }
}

#[test]
fn a_sleeve_that_two_spheres_stretch_comes_to_rest_and_does_not_climb() {
    let mut scene =
        scene_of([Cloth::mesh(sleeve(0.13, 0.09, (9, 0.02), 40)).made_of(stretchy(300.0)).self_colliding()]);
    scene.world.drag = 6.0;
    scene.colliders.extend(
        [1.0, -1.0].map(|side| {
            keyed(Collider::sphere(0.07), &[(0.0, [0.02 * side, 0.0, 0.0]), (0.15, [0.12 * side, 0.0, 0.0])])
        }),
    );
    let mut simulation = start(&scene, Backend::Cpu);
    let [settled, last] = [2.5, 0.5].map(|seconds| step_seconds(&mut simulation, seconds));
    assert!(last.measure().unwrap().max_strain > 0.05, "it is not tight");
    assert!(last.velocities.iter().all(|velocity| velocity.length() < 0.005));
    assert!(mean(&last.positions).distance(mean(&settled.positions)) < 5e-5);
}

#[test]
fn a_thin_roller_feeds_a_strip_as_far_as_its_surface_turns() {
    let strip = Cloth::grid([41, 3], [0.8, 0.04]).made_of(stretchy(100.0)).at([0.0, 0.051, 0.0]);
    let (mut scene, mut roller) = (scene_of([strip]), Collider::capsule(0.05, 0.5).with_friction(1.0));
    roller.keys =
        vec![Key::new(1.2).rotated([90.0, 0.0, 0.0]), Key::new(1.7).rotated([90.0, 0.0, -1_f64.to_degrees()])];
    (scene.world.drag, scene.colliders) = (6.0, vec![roller]);
    for backend in HOSTS {
        let mut simulation = start(&scene, backend);
        let [before, after] = [1.2, 0.7].map(|seconds| step_seconds(&mut simulation, seconds).positions[41].y);
        assert_within((after - before).into(), 0.05, 0.05, backend);
    }
}

#[test]
fn a_wire_catches_cloth_that_falls_at_thirty_metres_a_second() {
    let mut scene = scene_of([Cloth::grid([10, 10], [1.0; 2])
        .made_of(stretchy(60.0))
        .at([0.003, 0.3, 0.0])
        .rotated([0.0, 10.0, 0.0])]);
    (scene.cloths[0].velocity.y, scene.world.air_density) = (-30.0, 1.204);
    scene.colliders.push(Collider::capsule(0.0005, 4.0).rotated([90.0, 0.0, 0.0]));
    for integrator in [Integrator::SemiImplicitEuler, Integrator::ImplicitEuler] {
        scene.solver.integrator = integrator;
        let mut simulation = start(&scene, Backend::Cpu);
        for _ in 0..20 {
            let state = step_frames(&mut simulation, 1);
            assert_eq!(
                triangles_threaded(&state, [-2.0, 2.0].map(|z| DVec3::Z * z)),
                0,
                "{integrator}, frame {}",
                state.frame
            );
        }
    }
}
