//! Friction, restitution, tunnelling and rest.

use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Integrator};
use muslin::{Backend, Scene};

use crate::support::*;

fn patch() -> Cloth {
    Cloth::grid([4, 4], [0.2, 0.2]).made_of(stretchy(100.0))
}

fn half_thickness() -> f64 {
    patch().material.thickness / 2.0
}

fn pairings() -> impl Iterator<Item = (Backend, Integrator)> {
    BACKENDS.into_iter().flat_map(|backend| Integrator::ALL.iter().map(move |&integrator| (backend, integrator)))
}

/// A patch that lies on a slope of friction 0.5, far from the origin.
fn slope(degrees: f64, integrator: Integrator) -> Scene {
    let (centre, rotation) = (DVec3::new(3.0, 2.0, 1.0), [0.0, 0.0, degrees]);
    let normal = DQuat::from_rotation_z(degrees.to_radians()) * DVec3::Y;
    let mut scene = scene_of([patch().at(centre + normal * half_thickness()).rotated(rotation)]);
    scene.colliders.push(Collider::plane().at(centre).rotated(rotation));
    scene.solver.integrator = integrator;
    // The automatic counts would take long on a software adapter.
    match integrator {
        Integrator::ImplicitEuler | Integrator::Bdf2 => {
            (scene.solver.substeps, scene.solver.max_iterations) = (Some(1), Some(30))
        }
        Integrator::Adaptive => scene.solver.max_iterations = Some(4),
        Integrator::ExplicitEuler => scene.cloths[0].material = stretchy(0.1),
        _ => {}
    }
    scene
}

#[test]
fn a_slope_holds_just_under_the_angle_of_friction() {
    for (backend, integrator) in pairings() {
        let mut simulation = start(&slope(26.0, integrator), backend);
        let before = simulation.state().unwrap();
        let creep = largest_distance(&before.positions, &step_seconds(&mut simulation, 5.0).positions);
        assert!(creep < 1e-4, "{backend} {integrator}: {creep} m");
    }
}

#[test]
fn a_steeper_slope_slides_at_the_textbook_rate() {
    for ((backend, integrator), degrees) in pairings().flat_map(|pairing| [(pairing, 28.0_f64), (pairing, 45.0)]) {
        let mut simulation = start(&slope(degrees, integrator), backend);
        let before = mean(&simulation.state().unwrap().positions);
        let slid = mean(&step_seconds(&mut simulation, 1.0).positions).distance(before);
        let (sine, cosine) = degrees.to_radians().sin_cos();
        assert_within(slid, GRAVITY * (sine - 0.5 * cosine) / 2.0, 0.02, (backend, integrator, degrees));
    }
}

#[test]
fn no_particle_is_ever_inside_a_sphere_and_the_drape_comes_to_rest() {
    let mut scene = scene_of([Cloth::grid([21, 21], [0.6, 0.6]).at([0.01, 0.3, 0.0]).made_of(stretchy(100.0))]);
    scene.colliders = vec![Collider::sphere(0.2), Collider::plane().at([0.0, -0.05, 0.0])];
    scene.world.drag = 4.0;
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        for _ in 0..120 {
            let state = step_frames(&mut simulation, 1);
            let nearest = state.positions.iter().map(|position| position.length()).fold(f32::MAX, f32::min);
            assert!(f64::from(nearest) > 0.2 + 0.9 * half_thickness(), "{backend}, frame {}: {nearest}", state.frame);
        }
        let settled = step_seconds(&mut simulation, 4.0);
        assert!(settled.positions[220].y > 0.199, "{backend}: it slid off");
        let motion = largest_distance(&settled.positions, &step_seconds(&mut simulation, 1.0).positions);
        assert!(motion < 2e-5, "{backend}: {motion} m in a second");
    }
}

#[test]
fn fast_cloth_does_not_tunnel_through_thin_colliders() {
    let corners = [[-0.1, -0.1], [0.1, -0.1], [-0.1, 0.1], [0.1, 0.1]];
    let plate = vec![Collider::cuboid(DVec3::new(1.0, 0.001, 1.0))];
    let beads = corners.map(|[x, z]| Collider::sphere(0.005).at([x, 0.0, z]));
    let rod = |z| Collider::capsule(0.002, 1.0).at([0.0, 0.0, z]).rotated([0.0, 0.0, 90.0]);
    for colliders in [plate, beads.to_vec(), vec![rod(-0.1), rod(0.1)]] {
        let mut scene = scene_of([Cloth::grid([2, 2], [0.2, 0.2]).at([0.0, 7.3, 0.0]).made_of(stretchy(10.0))]);
        (scene.cloths[0].velocity.y, scene.colliders) = (-300.0, colliders);
        for backend in BACKENDS {
            let state = step_frames(&mut start(&scene, backend), 4);
            let has_landed = state.positions.iter().all(|position| (0.0..0.01).contains(&position.y));
            assert!(has_landed, "{backend} {:?}: {:?}", scene.colliders[0].shape, state.positions);
        }
    }
}

#[test]
fn a_near_miss_is_not_a_hit() {
    let mut scene = scene_of([Cloth::grid([2, 2], [0.2, 0.2]).at([0.0, 1.0, 0.0]).made_of(stretchy(10.0))]);
    (scene.cloths[0].velocity.y, scene.world.gravity) = (-100.0, DVec3::ZERO);
    scene.colliders.push(Collider::sphere(0.05).at([0.155, 0.0, 0.1]));
    for backend in BACKENDS {
        let velocity = step_frames(&mut start(&scene, backend), 2).velocities[3];
        assert!(velocity.distance(muslin::glam::vec3(0.0, -100.0, 0.0)) < 1e-3, "{backend}: {velocity}");
    }
}

#[test]
fn cloth_bounces_with_the_restitution() {
    let mut scene = scene_of([patch().at([0.0, 0.05, 0.0])]);
    (scene.cloths[0].velocity.y, scene.world.gravity) = (-2.0, DVec3::ZERO);
    scene.colliders.push(Collider::plane());
    scene.colliders[0].restitution = 0.6;
    for (backend, integrator) in pairings() {
        scene.solver.integrator = integrator;
        assert_within(
            mean(&step_frames(&mut start(&scene, backend), 4).velocities).y,
            1.2,
            1e-4,
            (backend, integrator),
        );
    }
}

#[test]
fn an_overlap_is_left_without_being_shot_out() {
    let mut scene = scene_of([patch().at([0.0, -0.1, 0.0])]);
    scene.colliders.push(Collider::plane());
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        assert_mentions(&simulation.model().warnings()[0], &["0.1000 m inside collider0"]);
        assert_within(mean(&step_frames(&mut simulation, 5).positions).y, half_thickness(), 0.01, backend);
    }
}

#[test]
fn a_moving_floor_carries_cloth_by_friction() {
    let mut scene = scene_of([patch().at([0.0, half_thickness(), 0.0])]);
    scene.colliders.push(Collider::plane());
    scene.colliders[0].velocity.x = 1.0;
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        assert_within(mean(&step_seconds(&mut simulation, 0.1).velocities).x, 0.5 * GRAVITY * 0.1, 0.01, backend);
        assert_within(mean(&step_seconds(&mut simulation, 0.4).velocities).x, 1.0, 1e-4, backend);
    }
}

#[test]
fn cloth_wedged_between_two_colliders_enters_neither() {
    let mut scene = scene_of([patch().at([0.0, 0.6, 0.0])]);
    scene.colliders =
        [80.0, -80.0].map(|degrees| Collider::plane().rotated([0.0, 0.0, degrees]).with_friction(0.0)).to_vec();
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        for _ in 0..60 {
            let state = step_frames(&mut simulation, 1);
            let depth = state.measure().unwrap().max_penetration;
            assert_eq!(depth, 0.0, "{backend}, frame {}", state.frame);
        }
    }
}

#[test]
fn cloth_that_is_pinched_against_the_floor_is_not_squeezed_out() {
    let mut scene =
        scene_of([Cloth::grid([13, 13], [0.24, 0.24]).at([0.0, half_thickness(), 0.0]).made_of(stretchy(200.0))]);
    scene.colliders = vec![Collider::plane(), Collider::sphere(0.2).at([0.003, 0.202, 0.0])];
    scene.colliders[1].velocity.y = -0.1;
    for (backend, integrator) in
        BACKENDS.into_iter().flat_map(|backend| [(backend, Integrator::SemiImplicitEuler), (backend, Integrator::Bdf2)])
    {
        scene.solver.integrator = integrator;
        let mut simulation = start(&scene, backend);
        let state = step_seconds(&mut simulation, 0.1);
        let strain = state.measure().unwrap().max_strain;
        assert!(strain < 0.05, "{backend} {integrator}: {strain}");
    }
}
