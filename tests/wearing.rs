//! Garments on their wearers: dressing, pins that follow a skin, and motion that cloth is spared.

use muslin::glam::{DQuat, DVec3, Mat4, Vec3};
use muslin::scene::{Cloth, Collider, Edge, Integrator, Key, Map, Mesh, Pin, Quantity};
use muslin::{Backend, Scene, Simulation, State};

use crate::support::*;

fn cone() -> Collider {
    Collider::mesh(tube(&[[0.0, 0.3], [0.06, 0.3], [0.18, -0.3], [0.0, -0.3]], 40)).named("body")
}

/// Its gap (m) from the cone is negative if it is modelled inside.
fn skirt(gap: f32) -> Cloth {
    let rings: Vec<_> = (0..6).map(|row| [0.11 + gap + 0.005 * row as f32, 0.05 - 0.025 * row as f32]).collect();
    Cloth::mesh(tube(&rings, 30)).made_of(stretchy(30.0)).worn_by("body").self_colliding()
}

fn height_over_cone(position: Vec3) -> f32 {
    position.with_y(0.0).length() - (0.12 - 0.2 * position.y)
}

fn is_clear(state: &State) -> bool {
    [state.crossings().unwrap(), state.collider_crossings().unwrap()] == [0, 0]
}

#[test]
fn garments_come_out_of_the_body_and_layer_in_order() {
    // The outer one is modelled deeper inside.
    let mut scene = scene_of([skirt(-0.004), skirt(-0.012)]);
    scene.colliders.push(cone());
    let state = start(&scene, Backend::Cpu).state().unwrap();
    assert!(is_clear(&state));
    let [inner, outer] = [0, 1].map(|cloth| height_over_cone(state.positions[180 * cloth + 75]));
    assert!(0.0 < inner && inner < outer && outer < 0.004, "{inner} {outer}");
}

#[test]
fn a_garment_is_carried_from_the_bind_pose_to_the_first() {
    // A cuff on the left forearm, which hangs in the bind pose and points forwards as the run begins. It slides to the hand.
    let cuff =
        Cloth::mesh(sleeve(0.045, 1.02, (4, 0.02), 14)).at([0.24, 0.0, 0.0]).made_of(stretchy(100.0)).worn_by("runner");
    let mut scene = scene_of([cuff]);
    let runner = Collider::mesh(Mesh::figure().playing("Run")).named("runner");
    scene.colliders.push(runner.following([Key::new(0.0).at([3.0, 0.0, 0.0]).rotated([0.0, 90.0, 0.0])]));
    let state = start(&scene, Backend::Cpu).state().unwrap();
    assert_eq!(state.collider_crossings().unwrap(), 0);
    let middle = mean(&state.positions);
    assert!(middle.abs_diff_eq(DVec3::new(3.25, 1.0, -0.24), 0.04), "{middle}");
}

#[test]
fn a_garment_that_is_not_around_its_wearer_is_refused() {
    let mut scene = scene_of([skirt(0.0).at([5.0, 0.0, 0.0])]);
    scene.colliders.push(cone());
    assert_mentions(&Simulation::with_options(&scene, Backend::Cpu).unwrap_err().to_string(), &["worn_by", "position"]);
}

#[test]
fn a_garment_is_added_where_its_wearer_is_now() {
    let mut scene = scene_of([]);
    scene.colliders.push(cone());
    let mut simulation = start(&scene, Backend::Cpu);
    simulation.move_collider(0, [2.0, 1.0, 0.0], DQuat::IDENTITY).unwrap();
    step_frames(&mut simulation, 1);
    simulation.add_cloth(skirt(0.002)).unwrap();
    let state = step_frames(&mut simulation, 3);
    assert!(
        is_clear(&state) && mean(&state.positions).abs_diff_eq(DVec3::new(2.0, 0.98, 0.0), 0.03),
        "{}",
        mean(&state.positions)
    );
}

const PLATE: [Vec3; 4] =
    [Vec3::new(-1.0, 0.0, -1.0), Vec3::new(-1.0, 0.0, 1.0), Vec3::new(1.0, 0.0, 1.0), Vec3::new(1.0, 0.0, -1.0)];

/// A patch 10 cm above a plate that it never touches, with a `pin` on all of it.
fn over_plate(pin: impl FnOnce(Pin) -> Pin) -> Scene {
    let patch = Cloth::grid([4, 4], [0.1; 2]).at([0.3, 0.1, 0.0]).made_of(stretchy(20.0));
    let mut scene = scene_of([patch.pinned(pin(Pin::vertices(0..16).attached_to("plate")))]);
    scene.colliders.push(Collider::mesh(Mesh::deformable(&PLATE, &[[0, 1, 2], [0, 2, 3]])).named("plate"));
    scene.world.drag = 10.0;
    scene
}

#[test]
fn pins_follow_the_skin_as_it_deforms() {
    for backend in BACKENDS {
        let mut simulation = start(&over_plate(|pin| pin.on_skin(0.0)), backend);
        let begun = simulation.state().unwrap().positions;
        let turn = Mat4::from_rotation_z(0.3) * Mat4::from_translation(Vec3::Z * 0.05);
        simulation.set_vertices(0, &PLATE.map(|corner| turn.transform_point3(corner))).unwrap();
        let wanted: Vec<_> = begun.iter().map(|&position| turn.transform_point3(position)).collect();
        assert!(largest_distance(&step_frames(&mut simulation, 1).positions, &wanted) < 1e-5, "{backend}");
    }
}

#[test]
fn a_vertex_is_free_within_its_distance_and_stops_there_or_at_its_backstop() {
    for (backend, integrator) in
        BACKENDS.into_iter().zip([Integrator::Verlet, Integrator::Bdf2, Integrator::SemiImplicitEuler])
    {
        for (backstop, drop) in [(None, 0.03), (Some(0.01), 0.01)] {
            let mut scene = over_plate(|pin| pin.on_skin(0.03));
            (scene.cloths[0].pins[0].backstop, scene.solver.integrator) = (backstop, integrator);
            let mut simulation = start(&scene, backend);
            assert_within(
                0.1 - mean(&step_frames(&mut simulation, 1).positions).y,
                GRAVITY / 7200.0,
                0.1,
                (backend, "free"),
            );
            assert_within(0.1 - mean(&step_frames(&mut simulation, 20).positions).y, drop, 0.01, (backend, backstop));
            // The plate rises at 3 m/s, and the patch trails by no more than a millimetre besides.
            for frame in 1..=4 {
                simulation.set_vertices(0, &PLATE.map(|corner| corner + Vec3::Y * 0.05 * frame as f32)).unwrap();
                let lag = 0.1 + 0.05 * f64::from(frame) - mean(&step_frames(&mut simulation, 1).positions).y;
                assert!((lag - drop).abs() < 1e-3, "{backend}, frame {frame}: {lag}");
            }
        }
    }
}

#[test]
fn a_map_scales_the_distance_and_zero_pins() {
    let mut scene = over_plate(|pin| pin.on_skin(0.01));
    scene.cloths[0]
        .maps
        .push(Map::values(Quantity::MaxDistance, Vec::from_iter((0..16).map(|vertex| f64::from(vertex % 4) / 3.0))));
    let mut simulation = start(&scene, Backend::Cpu);
    assert_eq!(simulation.model().cloths()[0].pins(), [0, 4, 8, 12]);
    let (begun, ended) = (simulation.state().unwrap(), step_frames(&mut simulation, 30));
    assert_within(begun.positions[7].distance(ended.positions[7]).into(), 0.01, 0.02, "far edge");
}

#[test]
fn a_pin_of_half_weight_sags_by_eleven_millimetres() {
    for backend in BACKENDS {
        let mut scene = over_plate(|_| Pin::vertices(0..16));
        scene.cloths[0].pins[0].weight = 0.5;
        scene.colliders.clear();
        assert_within(
            0.1 - mean(&step_frames(&mut start(&scene, backend), 50).positions).y,
            GRAVITY / 900.0,
            0.03,
            backend,
        );
    }
}

#[test]
fn a_pin_takes_hold_at_its_start() {
    for backend in BACKENDS {
        let mut scene = over_plate(|_| Pin::vertices(0..16));
        (scene.cloths[0].pins[0].start, scene.world.drag) = (0.1, 0.0);
        let mut simulation = start(&scene, backend);
        let caught = step_frames(&mut simulation, 6);
        assert_within(0.1 - mean(&caught.positions).y, GRAVITY * 0.005, 0.03, backend);
        assert_eq!(step_frames(&mut simulation, 3).positions, caught.positions);
    }
}

fn cape_on(carrier: Collider) -> Scene {
    let cape = Cloth::grid([8, 12], [0.4, 0.8]).rotated([90.0, 0.0, 0.0]).at([0.0, -0.4, -0.1]);
    let mut scene = scene_of([cape.pinned(Pin::edge(Edge::MinusZ).attached_to("hero"))]);
    scene.world.air_density = 1.204;
    scene.colliders.push(carrier.named("hero"));
    scene
}

fn largest_strain(simulation: &mut Simulation, frames: u32) -> f64 {
    (0..frames).map(|_| step_frames(simulation, 1).measure().unwrap().max_strain).fold(0.0, f64::max)
}

#[test]
fn a_cape_that_ignores_a_dash_is_not_stretched() {
    for (backend, ease) in BACKENDS.into_iter().zip([false, true, false]) {
        let mut keys = [Key::new(0.04), Key::new(0.24).at([0.0, 0.0, 4.0])];
        keys.iter_mut().for_each(|key| key.ease = ease);
        let mut scene = cape_on(Collider::sphere(0.02).following(keys));
        let felt = largest_strain(&mut start(&scene, backend), 24);
        scene.cloths[0].ignored_motion = 0.9;
        let spared = largest_strain(&mut start(&scene, backend), 24);
        assert!(felt > 0.08 && spared < 0.2 * felt, "{backend}: {felt} {spared}");

        scene.cloths[0].ignored_motion = 1.0;
        let mut dashing = start(&scene, backend);
        step_frames(&mut dashing, 8);
        let mut resumed = start(&scene, backend);
        resumed.restore(&dashing.checkpoint().unwrap()).unwrap();
        let ended = step_frames(&mut dashing, 12);
        assert_eq!(step_frames(&mut resumed, 12), ended);
        assert!(ended.positions.iter().all(|position| (position.z - 3.9).abs() < 5e-3), "{backend}");
    }
}

#[test]
fn a_jump_past_the_distance_is_a_teleport_however_it_is_made() {
    let far = [0.0, 0.0, 0.6];
    let plate = || Collider::mesh(Mesh::deformable(&PLATE.map(|corner| corner * 0.01), &[[0, 1, 2], [0, 2, 3]]));
    for way in 0..3 {
        let keyed = Collider::sphere(0.02).following([Key::new(0.0), Key::new(0.01).at(far)]);
        let mut scene = cape_on([keyed, Collider::sphere(0.02), plate()][way].clone());
        (scene.cloths[0].teleport_distance, scene.cloths[0].pins[0].skin) = (Some(0.5), way == 2);
        let mut simulation = start(&scene, BACKENDS[way]);
        match way {
            1 => simulation.move_collider(0, far, DQuat::IDENTITY).unwrap(),
            2 => simulation.set_vertices(0, &PLATE.map(|corner| corner * 0.01 + Vec3::Z * 0.6)).unwrap(),
            _ => {}
        }
        assert!(largest_strain(&mut simulation, 4) < 0.01, "{way}");
        assert_within(mean(&simulation.state().unwrap().positions).z, 0.5, 0.01, way);
    }
}

#[test]
fn a_point_cache_moves_a_collider_by_a_sample_a_frame() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("plate.obj"), "v -100 -100 0\nv 100 -100 0\nv 0 100 0\nf 1 2 3\n").unwrap();
    let samples =
        [0.0, 1.0, 3.0_f32].map(|z| [-100.0, -100.0, z, 100.0, -100.0, z, 0.0, 100.0, z].map(f32::to_le_bytes));
    let cache = [
        b"POINTCACHE2\0",
        [1, 3, 0, 0x3f80_0000, 3_u32].map(u32::to_le_bytes).as_flattened(),
        samples.as_flattened().as_flattened(),
    ]
    .concat();
    let text = "[[cloth]]\ngrid = { particles = [2, 2], size = [0.1, 0.1] }\nposition = [0, 0.05, 0]\n\
                pin = [{ vertices = [0, 1, 2, 3], attach = 'plate', skin = true }]\n\
                [[collider]]\nname = 'plate'\nshape = 'mesh'\nmesh = { file = 'plate.obj', cache = 'plate.pc2', unit = 'cm', up = 'z' }\n";
    std::fs::write(path("scene.toml"), text).unwrap();
    std::fs::write(path("plate.pc2"), &cache).unwrap();
    for backend in BACKENDS {
        let mut simulation = start(&Scene::open(path("scene.toml")).unwrap(), backend);
        [0.06, 0.08, 0.08].into_iter().for_each(|height| {
            assert_within(mean(&step_frames(&mut simulation, 1).positions).y, height, 1e-4, backend)
        });
    }
    std::fs::write(path("plate.pc2"), &cache[..cache.len() - 1]).unwrap();
    let error = muslin::Model::new(&Scene::open(path("scene.toml")).unwrap()).unwrap_err().to_string();
    assert_mentions(&error, &["plate.pc2", "claims 3 samples", "cut short"]);
}

#[test]
fn a_reset_puts_a_late_garment_on_the_wearer_at_time_0() {
    let mut scene = scene_of([]);
    scene.colliders.push(cone());
    let mut simulation = start(&scene, Backend::Cpu);
    simulation.place_collider(0, [2.0, 1.0, 0.0], DQuat::IDENTITY).unwrap();
    simulation.add_cloth(skirt(0.002)).unwrap();
    simulation.reset();
    assert!(mean(&simulation.state().unwrap().positions).length() < 0.05);

    // Without its wearer it is no garment, and starts where it is placed.
    simulation.remove_collider(0).unwrap();
    let mut scene = simulation.scene().clone();
    scene.cloths[0].position.x = 5.0;
    assert_within(mean(&start(&scene, Backend::Cpu).state().unwrap().positions).x, 5.0, 1e-5, "place");
}

#[test]
fn garments_layer_in_order_on_a_primitive() {
    let cap = |radius: f32| {
        let rings =
            Vec::from_iter((1..8).map(|ring| (0.17 * ring as f32).sin_cos()).map(|(x, y)| [radius * x, radius * y]));
        Cloth::mesh(tube(&rings, 24)).made_of(stretchy(30.0)).worn_by("head").self_colliding()
    };
    let mut scene = scene_of([cap(0.103), cap(0.099)]);
    scene.colliders.push(Collider::sphere(0.1).named("head"));
    let state = start(&scene, Backend::Cpu).state().unwrap();
    assert!(state.crossings().unwrap() == 0 && state.positions[60].length() < state.positions[168 + 60].length());
}

#[test]
fn a_late_pin_on_the_skin_draws_its_cloth_back_over_several_frames() {
    let mut scene = over_plate(|pin| pin.on_skin(0.0));
    scene.cloths[0].pins[0].start = 0.1;
    scene.world.gravity.y = 30.0;
    let mut simulation = start(&scene, Backend::Cpu);
    let heights = [6, 1, 60].map(|frames| mean(&step_frames(&mut simulation, frames).positions).y - 0.1);
    assert!(heights[1] > heights[0] / 2.0 && heights[2].abs() < 1e-3, "{heights:?}");
}

#[test]
fn a_tether_in_the_world_gives_a_worn_cloth_its_distance_once() {
    let mut pin = Pin::vertices(0..180);
    pin.max_distance = 0.02;
    let mut scene = scene_of([skirt(0.05).pinned(pin)]);
    scene.colliders.push(cone().following([Key::new(0.0).at([0.0, 1.0, 0.0])]));
    let mut simulation = start(&scene, Backend::Cpu);
    let heights = [0, 30].map(|frames| mean(&step_frames(&mut simulation, frames).positions).y);
    assert!(heights.iter().all(|height| (height - (1.0 - 0.0125 - 0.02)).abs() < 1e-3), "{heights:?}");
}
