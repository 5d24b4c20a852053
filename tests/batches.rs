//! Worlds that are stepped together and never meet.

use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Key, Pin};
use muslin::{Backend, Batch, Options, Scene, State};

use crate::grippers::{PINCHED, pinch};
use crate::support::*;

/// They lie through each other, and differ in their cloth, their floor, and where their ball and their box are.
fn world(index: u32) -> Scene {
    let (shift, mut material) = (0.01 * f64::from(index), stretchy(20.0));
    material.density += shift;
    let sheet =
        Cloth::grid([6, 6], [0.3, 0.3]).at([shift, 0.07, 0.0]).rotated([0.0, 0.0, 100.0 * shift]).made_of(material);
    let mut scene = scene_of([sheet.self_colliding().pinned(Pin::vertices([0]).attached_to("peg").released_at(0.1))]);
    scene.solver.substeps = Some(24);
    scene.colliders = vec![
        Collider::plane().at([0.0, -shift, 0.0]).with_friction(10.0 * shift),
        Collider::cuboid([0.08; 3]).at([-shift, 0.01, 0.0]).named("box"),
        Collider::sphere(0.02).at([0.3, 0.03, shift]).with_mass(0.01),
        Collider::sphere(0.001).following([Key::new(0.0).at(DVec3::Y), Key::new(0.2).at(1.05 * DVec3::Y)]).named("peg"),
    ];
    scene
}

fn start_batch(scenes: &[Scene], backend: Backend) -> Batch {
    Batch::new(scenes, if backend == Backend::Gpu { Options::from(gpu()) } else { backend.into() }).unwrap()
}

fn step_batch(batch: &mut Batch, frames: u32) -> Vec<State> {
    (0..frames).for_each(|_| batch.step_measuring_forces().unwrap());
    batch.states().unwrap()
}

/// On the GPU, a world's first kick and its rounding are its own.
#[track_caller]
fn assert_as_alone(state: &State, scene: &Scene, backend: Backend) {
    let alone = step_frames(&mut start(scene, backend), state.frame as u32);
    if backend != Backend::Gpu {
        return assert_eq!(*state, alone);
    }
    let distance = largest_distance(&state.positions, &alone.positions);
    assert!(distance < 1e-3, "{distance}");
    for (own, other) in state.colliders.iter().zip(&alone.colliders) {
        assert!(own.position.distance(other.position) < 1e-5, "{own:?} {other:?}");
    }
}

#[test]
fn each_world_moves_as_it_does_alone_and_is_reset_alone() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut batch = start_batch(&[0, 1, 2].map(world), backend);
        step_batch(&mut batch, 7);
        batch.reset(&[0]).unwrap();
        batch.reset_to(&[2], &[world(3)]).unwrap();
        assert_eq!(batch.states().unwrap()[2].positions, start(&world(3), backend).state().unwrap().positions);
        let states = step_batch(&mut batch, 9);
        assert!(states.iter().map(|state| state.frame).eq([9, 16, 9]));
        for (state, index) in states.iter().zip([0, 1, 3]) {
            assert_as_alone(state, &world(index), backend);
            assert!(state.collider_forces.as_ref().unwrap()[1].y < 0.0, "{backend}: the cloth lies on the box");
        }
    }
}

#[test]
fn worlds_share_their_dispatches_unless_their_gravity_differs() {
    let mut scenes = [0, 1, 2].map(world);
    let alone = start(&scenes[0], Backend::Gpu).cost().dispatches_per_frame;
    assert_eq!(start_batch(&scenes, Backend::Gpu).cost().dispatches_per_frame, alone);
    scenes[1].world.gravity.y = -1.0;
    let mut batch = start_batch(&scenes, Backend::Gpu);
    assert_eq!(batch.cost().dispatches_per_frame, 2 * alone);
    step_batch(&mut batch, 4)
        .iter()
        .zip(&scenes)
        .for_each(|(state, scene)| assert_as_alone(state, scene, Backend::Gpu));
    assert_mentions(&batch.reset_to(&[0], &scenes[1..2]).unwrap_err().to_string(), &["world 0", "[world]"]);
}

#[test]
fn a_grip_holds_while_another_world_starts_over() {
    let mut batch = start_batch(&[pinch(1.3).0, pinch(1.3).0], Backend::Gpu);
    let held = step_batch(&mut batch, 24)[0].positions[PINCHED].y;
    for _ in 0..10 {
        batch.reset(&[1]).unwrap();
        step_batch(&mut batch, 1);
    }
    let fall = held - batch.states().unwrap()[0].positions[PINCHED].y;
    assert!(held > -2e-3 && fall < 2e-5, "{held}, {fall}");
}

#[test]
fn each_world_has_its_own_controls() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut scene = scene_of([Cloth::grid([3, 3], [0.2, 0.2]).made_of(stretchy(20.0))]);
        scene.colliders.push(Collider::sphere(0.002).at([0.1, 0.01, 0.1]));
        let mut batch = start_batch(&vec![scene; 3], backend);
        batch.grasp(0, 0.02, &[1, 2]).unwrap();
        let raised = |heights: [f64; 3]| heights.map(|height| (DVec3::new(0.1, 0.01 + height, 0.1), DQuat::IDENTITY));
        batch.move_collider(0, &raised([0.0, 0.01, 0.02])).unwrap();
        assert!(batch.move_collider(0, &raised([0.5, 0.5, f64::NAN])).is_err());
        let heights = Vec::from_iter(step_batch(&mut batch, 6).iter().map(|state| f64::from(state.positions[8].y)));
        assert!(heights[0] < -0.04, "{backend}: {heights:?}");
        [1, 2].into_iter().for_each(|world| assert_within(heights[world], 0.01 * world as f64, 1e-3, backend));
        batch.reset(&[1]).unwrap();
        assert_eq!(batch.is_grasping(0).unwrap(), [false, false, true]);
        batch.release_grasp(0, &[2]).unwrap();
        assert!(step_batch(&mut batch, 6).iter().all(|state| state.positions[8].y < -0.01), "{backend}");
    }
}

#[test]
fn a_world_that_blows_up_is_flagged_and_the_rest_go_on() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let scenes = [1e6, 20.0].map(|stretch| {
            let mut scene = world(1);
            (scene.cloths[0].material, scene.solver.allow_unstable) = (stretchy(stretch), true);
            scene
        });
        let mut batch = start_batch(&scenes, backend);
        let states = step_batch(&mut batch, 8);
        assert!(batch.has_failed().eq([true, false]), "{backend}");
        assert!(states.iter().all(|state| state.frame == 8 && state.positions.iter().all(|own| own.is_finite())));
        assert_as_alone(&states[1], &scenes[1], backend);
        batch.reset_to(&[0], &scenes[1..]).unwrap();
        assert_as_alone(&step_batch(&mut batch, 4)[0], &scenes[1], backend);
        assert!(batch.has_failed().eq([false, false]), "{backend}");
    }
}

#[test]
fn worlds_that_do_not_match_are_refused() {
    let refusal = |scenes: &[Scene]| Batch::new(scenes, Backend::Cpu).unwrap_err().to_string();
    let changed = |change: fn(&mut Scene)| {
        let mut scenes = [0, 1].map(world);
        change(&mut scenes[1]);
        refusal(&scenes)
    };
    assert_mentions(&refusal(&[]), &["give 1 to"]);
    assert_mentions(&changed(|scene| scene.cloths[0] = Cloth::grid([5, 5], [9.0; 2])), &["world 1", "meshes"]);
    assert_mentions(&changed(|scene| scene.colliders.swap(0, 1)), &["world 1", "names"]);
    assert_mentions(&changed(|scene| scene.colliders[0].friction = -1.0), &["world 1", "friction"]);
}

#[test]
fn a_reset_world_is_untangled_as_a_new_one_is() {
    let sheet = Cloth::grid([8, 8], [0.3, 0.3]).made_of(stretchy(20.0)).self_colliding();
    let scene = scene_of([sheet.clone(), sheet.at([0.011, 0.004, 0.013]).rotated([0.0, 0.0, 3.0])]);
    let mut batch = start_batch(&vec![scene; 2], Backend::Gpu);
    assert!(batch.states().unwrap()[1].crossings().unwrap() > 0);
    step_batch(&mut batch, 1);
    batch.reset(&[1]).unwrap();
    assert_eq!(step_batch(&mut batch, 1)[1].crossings().unwrap(), 0);
}
