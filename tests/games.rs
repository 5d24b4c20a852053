//! What a game does to a running scene.

use std::sync::Arc;

use muslin::glam::{DQuat, DVec3, Vec3};
use muslin::scene::{Cloth, Collider, Edge, Groups, Mesh, Pin};
use muslin::{Backend, Checkpoint, ClothStatus, Error, Model, Options, Scene, Simulation, WarningKind, rayon};

use crate::support::*;

const SQUARE: [[u32; 3]; 2] = [[0, 2, 1], [1, 2, 3]];

fn sheet(position: [f64; 3]) -> Cloth {
    Cloth::grid([5, 5], [0.2, 0.2]).made_of(stretchy(100.0)).without_self_collision().at(position)
}

fn hanging(x: f64) -> Cloth {
    sheet([x, 0.0, 0.0]).pinned(Pin::edge(Edge::MinusX))
}

fn square(height: f32) -> [Vec3; 4] {
    [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]].map(|[x, z]| Vec3::new(x, height, z))
}

#[test]
fn cloths_come_and_go_without_disturbing_the_others() {
    for backend in BACKENDS {
        let mut scene = scene_of([hanging(0.0), hanging(3.0)]);
        scene.colliders.push(Collider::sphere(0.1).with_mass(1.0).at([0.0, 9.0, 0.0]));
        let [mut plain, mut edited] = [(); 2].map(|()| start(&scene, backend));
        for simulation in [&mut plain, &mut edited] {
            simulation.grab(49, [3.1, 0.1, 0.1], 1.0).unwrap();
            step_frames(simulation, 3);
            simulation.apply_impulse(&[45], [0.0, 1e-4, 0.0]).unwrap();
        }
        let [first, second] = edited.cloth_handles().try_into().unwrap();
        let third = edited.add_cloth(sheet([6.0, 1.0, 0.0])).unwrap();
        assert_eq!(edited.remove_cloth(first).unwrap(), hanging(0.0));
        assert_eq!([second, third].map(|cloth| edited.cloth_index(cloth).unwrap()), [0, 1]);
        assert_mentions(&edited.remove_cloth(first).unwrap_err().to_string(), &["removed"]);
        assert!(plain.cloth_index(second).is_err());

        let (expected, state) = (step_frames(&mut plain, 6), step_frames(&mut edited, 6));
        assert!(largest_distance(&expected.positions[25..], &state.positions[..25]) < 1e-6, "{backend}");
        assert!(expected.colliders[0].position.distance(state.colliders[0].position) < 1e-6, "{backend}");
        assert_within(mean(&state.velocities[25..]).y, -GRAVITY * 0.1, 1e-4, backend);
    }
}

#[test]
fn a_scene_may_be_left_without_cloth() {
    for backend in BACKENDS {
        let mut simulation = start(&scene_of([sheet([0.0; 3])]), backend);
        simulation.remove_cloth(simulation.cloth_handles()[0]).unwrap();
        simulation.step().unwrap();
        let cloth = simulation.add_cloth(sheet([0.0; 3])).unwrap();
        assert_within(mean(&step_frames(&mut simulation, 6).velocities).y, -GRAVITY * 0.1, 1e-4, backend);
        simulation.step_part(1).unwrap();
        assert_mentions(&simulation.remove_cloth(cloth).unwrap_err().to_string(), &["middle of a frame"]);
        simulation.step().unwrap();
        simulation.remove_cloth(cloth).unwrap();
        assert!(step_frames(&mut simulation, 1).positions.is_empty());
    }
}

#[test]
fn a_paused_cloth_waits_and_then_follows_its_carrier() {
    let mut scene =
        scene_of([sheet([0.0; 3]).pinned(Pin::edge(Edge::MinusX).attached_to("pole")), sheet([3.0, 0.0, 0.0])]);
    scene.colliders.push(Collider::sphere(0.01).at([-0.5, 0.0, 0.0]).named("pole"));
    for backend in BACKENDS {
        let [mut plain, mut paused] = [(); 2].map(|()| start(&scene, backend));
        let (before, cloth) = (step_frames(&mut paused, 3), paused.cloth_handles()[0]);
        paused.pause_cloth(cloth).unwrap();
        paused.move_collider(0, [-0.5, 0.0, 2.0], DQuat::IDENTITY).unwrap();
        let during = step_frames(&mut paused, 5);
        assert_eq!(
            (&during.positions[..25], &during.velocities[..25]),
            (&before.positions[..25], &before.velocities[..25])
        );
        assert_within(mean(&during.velocities[25..]).y, -GRAVITY * 8.0 / 60.0, 1e-4, backend);

        let (bytes, mut resumed) = (paused.checkpoint().unwrap().to_bytes(), start(&scene, backend));
        assert!(resumed.restore(&Checkpoint::from_bytes(&bytes).unwrap()).unwrap().is_exact);
        let cloth = resumed.cloth_handles()[0];
        assert_eq!(resumed.cloth_status(cloth).unwrap(), ClothStatus::Paused);
        resumed.wake_cloth(cloth).unwrap();
        let expected: Vec<_> =
            step_frames(&mut plain, 6).positions[..25].iter().map(|position| position + Vec3::Z * 2.0).collect();
        assert!(largest_distance(&step_frames(&mut resumed, 3).positions[..25], &expected) < 1e-5, "{backend}");
    }
}

#[test]
fn a_cloth_that_blows_up_is_reported_once_and_the_others_go_on() {
    let stiff = Cloth::grid([9, 9], [0.1, 0.1]).pinned(Pin::vertices([0])).at([5.0, 0.0, 0.0]);
    let mut scene = scene_of([stiff, sheet([0.0, 0.01, 0.0])]);
    scene.colliders.push(Collider::mesh(Mesh::new(&square(0.0), &SQUARE, &[])));
    (scene.solver.substeps, scene.solver.allow_unstable) = (Some(60), true);
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        let failures: Vec<_> =
            (0..20).filter_map(|_| simulation.step().and_then(|()| simulation.wait()).err()).collect();
        assert!(matches!(failures[..], [Error::NonFinite { vertex: 0..81, .. }]), "{backend}: {failures:?}");
        let (state, failed) = (simulation.state().unwrap(), simulation.cloth_handles()[0]);
        assert!(matches!(simulation.cloth_status(failed).unwrap(), ClothStatus::Failed { frame: 1..=2 }));
        assert!(state.positions[..81].iter().all(|position| position.y == 0.0), "{backend}");
        assert!(state.positions[81..].iter().all(|position| (0.0..0.002).contains(&position.y)), "{backend}");
        assert!(simulation.wake_cloth(failed).is_err() && state.frame == 20);

        simulation.reset();
        let failures = (0..4).filter(|_| simulation.advance(0.0501).and_then(|_| simulation.wait()).is_err()).count();
        assert_eq!((failures, simulation.frame()), (1, 12), "{backend}");
    }
}

#[test]
fn wind_and_gravity_that_are_set_act_as_the_scenes_own() {
    let mut calm = scene_of([hanging(0.0)]);
    calm.world.air_density = 1.2;
    let mut windy = calm.clone();
    (windy.world.wind, windy.world.gravity) = (DVec3::new(2.0, 1.0, 0.5), DVec3::new(0.0, -3.0, 1.0));
    for backend in BACKENDS {
        let mut simulation = start(&calm, backend);
        simulation.set_wind(windy.world.wind).unwrap();
        simulation.set_gravity(windy.world.gravity).unwrap();
        assert!(simulation.set_wind(DVec3::NAN).is_err());
        let (checkpoint, mut resumed) = (simulation.checkpoint().unwrap(), start(&calm, backend));
        resumed.restore(&checkpoint).unwrap();
        assert_eq!(step_frames(&mut resumed, 5), step_frames(&mut start(&windy, backend), 5), "{backend}");
    }
}

#[test]
fn flags_apart_feel_different_gusts_on_every_backend() {
    let mut scene = scene_of([sheet([0.0; 3]), sheet([0.0, 0.0, 20.0])]);
    (scene.world.wind, scene.world.gusts.strength, scene.world.drag) = (DVec3::X * 5.0, 0.3, 20.0);
    let [reference, others @ ..] = BACKENDS.map(|backend| step_frames(&mut start(&scene, backend), 20).velocities);
    assert!(reference[12].distance(reference[37]) > 0.3, "{} and {}", reference[12], reference[37]);
    assert!(others.iter().all(|other| largest_distance(other, &reference) < 0.01));
}

#[test]
fn cloth_meets_only_what_shares_a_group() {
    let in_groups = |groups: &[u32], height: f64| {
        let mut cloth = sheet([0.003 * height, height, 0.01 * height]).self_colliding();
        cloth.collision_groups = Groups::new(groups).unwrap();
        cloth
    };
    let mut scene = scene_of([in_groups(&[1], 0.02), in_groups(&[2], 0.04), in_groups(&[31], 0.06)]);
    scene.colliders.extend([
        Collider::plane(),
        Collider::mesh(Mesh::new(&square(-0.1), &SQUARE, &[])),
        Collider::plane().at([0.0, -0.2, 0.0]),
    ]);
    scene.colliders[0].collision_groups = Groups::new(&[0, 1]).unwrap();
    scene.colliders[1].collision_groups = Groups::new(&[2]).unwrap();
    assert_eq!(Scene::from_toml(&scene.to_toml().unwrap()).unwrap(), scene);
    for backend in BACKENDS {
        let state = step_frames(&mut start(&scene, backend), 25);
        for (positions, height) in state.positions.chunks(25).zip([0.0, -0.1, -0.2]) {
            assert!(positions.iter().all(|position| (position.y - height).abs() < 0.002), "{backend}: {positions:?}");
        }
        assert_eq!(state.measure().unwrap().max_penetration, 0.0);
    }
    assert!(Groups::new(&[]).is_err() && Groups::new(&[32]).is_err());
}

#[test]
fn vertices_that_are_set_lift_cloth_and_outlast_a_checkpoint() {
    let mut scene = scene_of([sheet([0.0, 0.001, 0.0])]);
    scene.colliders.push(Collider::mesh(Mesh::deformable(&square(0.0), &SQUARE)));
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        assert!(simulation.set_vertices(0, &square(f32::NAN)).is_err() && simulation.set_vertices(0, &[]).is_err());
        for frame in 1..=10 {
            simulation.set_vertices(0, &square(0.002 * frame as f32)).unwrap();
            if frame == 5 {
                let checkpoint = Checkpoint::from_bytes(&simulation.checkpoint().unwrap().to_bytes()).unwrap();
                simulation = start(&scene, backend);
                simulation.restore(&checkpoint).unwrap();
            }
            simulation.step().unwrap();
        }
        let state = step_frames(&mut simulation, 5);
        assert!(state.positions.iter().all(|position| (0.02..0.022).contains(&position.y)), "{backend}: {state:?}");
    }
}

#[test]
fn elapsed_time_is_kept_whatever_the_frame_rate() {
    let mut simulation = start(&scene_of([sheet([0.0; 3])]), Backend::Cpu);
    let frames: u32 =
        [0.007, 0.016, 0.033, 0.0, 0.049].into_iter().map(|elapsed| simulation.advance(elapsed).unwrap()).sum();
    assert_eq!((frames, simulation.frame()), (6, 6));
    assert_within(simulation.shown_time(), 0.105 - 1.0 / 60.0, 1e-12, "the time");
    assert_eq!(simulation.advance(1e9).unwrap(), 6);
    assert!(simulation.advance(-1.0).is_err() && simulation.advance(f64::NAN).is_err());
}

#[test]
fn a_lent_pool_gives_the_same_bits_from_outside_and_from_within() {
    let large =
        Cloth::grid([64, 64], [2.0, 2.0]).made_of(stretchy(20.0)).self_colliding().pinned(Pin::edge(Edge::MinusX));
    let (scene, pool) =
        (scene_of([large, hanging(9.0), hanging(12.0)]), rayon::ThreadPoolBuilder::new().num_threads(2).build());
    let (pool, mut options) = (Arc::new(pool.unwrap()), Options::from(Backend::Cpu));
    options.pool = Some(pool.clone());
    let run = || step_frames(&mut Simulation::with_options(&scene, options.clone()).unwrap(), 2);
    let (expected, (first, second)) = (step_frames(&mut start(&scene, Backend::Cpu), 2), pool.join(run, run));
    assert!([run(), first, second].iter().all(|state| *state == expected));
}

/// A thread that spins or yields is never in the state `S`.
#[cfg(target_os = "linux")]
#[test]
fn threads_sleep_between_steps() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let threads = pool.broadcast(|_| std::fs::canonicalize("/proc/thread-self/stat").unwrap());
    let mut options = Options::from(Backend::Cpu);
    options.pool = Some(Arc::new(pool));
    let large = Cloth::grid([64, 64], [2.0, 2.0]).made_of(stretchy(20.0)).self_colliding();
    let mut simulation = Simulation::with_options(&scene_of([large]), options).unwrap();
    simulation.step().unwrap();
    let all_sleep = |_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        threads.iter().all(|path| std::fs::read_to_string(path).unwrap().contains(") S "))
    };
    assert!((0..2000).any(all_sleep));
}

#[test]
fn meshes_from_bytes_and_from_code_are_saved_with_their_scene() {
    let obj = b"v 0 0 0\nv 0.1 0 0\nv 0 0 0.1\nf 1 3 2\n";
    let mut scene =
        scene_of([Cloth::mesh(Mesh::from_bytes("scrap.obj", &obj[..])), Cloth::mesh(sleeve(0.1, 1.0, (2, 0.05), 7))]);
    scene.colliders.push(Collider::mesh(Mesh::deformable(&square(-0.1), &SQUARE)));
    let read = Scene::from_bytes(scene.to_toml().unwrap().as_bytes()).unwrap();
    assert_eq!(read, scene);
    let (mut first, mut second) = (start(&scene, Backend::Cpu), start(&read, Backend::Cpu));
    first.step().unwrap();
    second.restore(&first.checkpoint().unwrap()).unwrap();
    assert_eq!(step_frames(&mut first, 1), step_frames(&mut second, 1));

    let gltf = br#"{"asset": {"version": "2.0"}, "buffers": [{"uri": "Cargo.toml", "byteLength": 4}]}"#;
    let refusal = Model::new(&scene_of([Cloth::mesh(Mesh::from_bytes("a.gltf", &gltf[..]))])).unwrap_err();
    assert_mentions(&refusal.to_string(), &["a.gltf", ".glb"]);
}

#[test]
fn a_warning_has_a_kind() {
    let mut scene = scene_of([Cloth::grid([30, 30], [0.1, 0.1])]);
    scene.solver.max_substeps = 10;
    let model = Model::new(&scene).unwrap();
    assert!(
        matches!(model.warnings(), [warning] if warning.kind() == WarningKind::Softened && warning.contains("softened"))
    );
}

#[test]
fn a_paused_cloth_that_is_teleported_after_its_carrier_does_not_jump_twice() {
    let mut scene = scene_of([sheet([0.0; 3]).pinned(Pin::edge(Edge::MinusX).attached_to("pole"))]);
    scene.colliders.push(Collider::sphere(0.01).at([-0.5, 0.0, 0.0]).named("pole"));
    let mut simulation = start(&scene, Backend::Cpu);
    let cloth = simulation.cloth_handles()[0];
    simulation.pause_cloth(cloth).unwrap();
    simulation.place_collider(0, [9.5, 0.0, 0.0], DQuat::IDENTITY).unwrap();
    simulation.teleport_cloth(0, [10.0, 0.0, 0.0], DQuat::IDENTITY).unwrap();
    simulation.wake_cloth(cloth).unwrap();
    assert_within(step_frames(&mut simulation, 1).positions[0].x.into(), 9.9, 1e-6, "the pin");
}

#[test]
fn a_garment_that_is_spawned_a_little_through_a_mesh_comes_free() {
    let garment = Cloth::mesh(sleeve(0.1, 0.1, (6, 0.03), 24)).made_of(stretchy(100.0)).at([0.013, 0.0, 0.0]);
    let mut scene = scene_of([garment.clone()]);
    scene.world.gravity = DVec3::ZERO;
    scene.colliders.push(Collider::mesh(tube(&[[0.0, 0.3], [0.09, 0.3], [0.09, -0.3], [0.0, -0.3]], 32)));
    let [mut moved, mut added] = [(); 2].map(|()| start(&scene, Backend::Cpu));
    moved.place_collider(0, [7.0, 0.0, 0.0], DQuat::IDENTITY).unwrap();
    moved.teleport_cloth(0, [7.0, 0.0, 0.0], DQuat::IDENTITY).unwrap();
    assert!(moved.state().unwrap().collider_crossings().unwrap() > 0);
    added.remove_cloth(added.cloth_handles()[0]).unwrap();
    added.move_collider(0, [7.0, 0.0, 0.0], DQuat::IDENTITY).unwrap();
    added.step().unwrap();
    added.add_cloth(garment.at([7.013, 0.0, 0.0])).unwrap();
    for mut simulation in [moved, added] {
        let state = step_frames(&mut simulation, 3);
        assert_eq!(state.collider_crossings().unwrap(), 0);
        assert_within(mean(&state.positions).x, 7.0, 0.01, "its place");
    }
}

#[test]
fn a_game_that_is_saved_after_edits_loads() {
    let mut held = sheet([0.0; 3]).pinned(Pin::vertices([0]).attached_to("hook"));
    (held.teleport_distance, held.ignored_motion) = (Some(1.0), 0.5);
    let mut hooked = scene_of([held]);
    hooked.colliders.push(Collider::sphere(0.1).named("hook").at([0.0, 1.0, 0.0]));
    let (small, lone) = (|| Cloth::grid([3, 3], [0.2; 2]), scene_of([sheet([0.0; 3])]));
    let check = |scene: &Scene, backend: Backend, edit: &dyn Fn(&mut Simulation) -> bool| {
        let mut played = start(scene, backend);
        assert!(edit(&mut played) && played.step().is_ok());
        let mut loaded = start(&Scene::from_toml(&played.scene().to_toml().unwrap()).unwrap(), backend);
        loaded.restore(&played.checkpoint().unwrap()).unwrap();
        assert_eq!(step_frames(&mut loaded, 1), step_frames(&mut played, 1));
    };
    check(&hooked, Backend::Cpu, &|own| own.remove_collider(0).is_ok());
    check(&hooked, Backend::Cpu, &|own| own.remove_pin(0, 0).is_ok());
    check(&lone, Backend::Cpu, &|own| own.remove_cloth(own.cloth_handles()[0]).is_ok());
    check(&scene_of([]), Backend::Gpu, &|own| {
        [0.0, 5e3].iter().all(|&x| own.add_cloth(small().at([x, 0.0, 0.0])).is_ok())
    });
    hooked.cloths[0].pins.clear();
    assert_eq!(Model::new(&hooked).unwrap().warnings()[0].kind(), WarningKind::Unused);
}

#[test]
fn an_edit_leaves_the_solvers_of_other_islands_alone() {
    let mut scene = scene_of([hanging(0.0), hanging(9.0)]);
    scene.solver.integrator = muslin::scene::Integrator::Bdf2;
    let [mut plain, mut edited] = [(); 2].map(|()| start(&scene, Backend::Cpu));
    for simulation in [&mut plain, &mut edited] {
        step_frames(simulation, 2);
    }
    edited.add_pin(1, Pin::vertices([24]).released_at(0.06)).unwrap();
    edited.add_collider(Collider::sphere(0.1).at([9.1, -0.2, 0.0])).unwrap();
    let [expected, state] = [&mut plain, &mut edited].map(|simulation| step_frames(simulation, 12));
    assert_eq!(state.positions[..25], expected.positions[..25]);
    assert!(largest_distance(&state.positions[25..], &expected.positions[25..]) > 0.01);
}

#[test]
fn gusts_are_those_of_where_a_cloth_is_however_it_got_there() {
    let flat =
        |offset: f32| Cloth::mesh(Mesh::new(&square(0.0).map(|corner| 0.1 * corner + Vec3::Z * offset), &SQUARE, &[]));
    let mut scene =
        scene_of([flat(0.0), flat(0.0).at([0.0, 0.0, 20.0]), flat(20.0), flat(0.0)].map(Cloth::without_self_collision));
    (scene.world.wind, scene.world.gusts.strength, scene.world.drag) = (DVec3::X * 5.0, 0.3, 20.0);
    let [mut first, mut resumed] = [(); 2].map(|()| start(&scene, Backend::Cpu));
    first.teleport_cloth(3, [0.0, 0.0, 20.0], DQuat::IDENTITY).unwrap();
    resumed.restore(&first.checkpoint().unwrap()).unwrap();
    let velocities: Vec<_> = step_frames(&mut resumed, 20).velocities.chunks(4).map(mean).collect();
    assert!(velocities[0].distance(velocities[1]) > 0.3, "{velocities:?}");
    assert!(velocities[2..].iter().all(|velocity| velocity.distance(velocities[1]) < 0.01), "{velocities:?}");
    assert_within(resumed.model().masses().sum(), 4.0 * resumed.model().cloths()[0].mass(), 1e-4, "the mass");
}

#[test]
fn a_blow_up_that_impact_zones_keep_finite_fails_too() {
    let mut scene = scene_of([sheet([0.0, 0.01, 0.0]).made_of(stretchy(1e6))]);
    scene.colliders = vec![Collider::sphere(0.01).at([0.1, 0.025, 0.1]), Collider::plane()];
    (scene.solver.substeps, scene.solver.allow_unstable, scene.world.air_density) = (Some(8), true, 1.204);
    for (seed, backend) in (0..6).flat_map(|seed| HOSTS.map(|backend| (seed, backend))) {
        scene.world.seed = seed;
        let mut simulation = start(&scene, backend);
        let failure = (0..10).find_map(|_| simulation.step().err());
        assert!(matches!(failure, Some(Error::NonFinite { .. })), "seed {seed} on {backend}: {failure:?}");
    }
}
