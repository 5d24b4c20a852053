//! What recording a step creates on the device.

use glam::{DQuat, DVec3};

use crate::scene::{Cloth, Collider, Edge, Pin};
use crate::{Gpu, Scene, Simulation};

fn flag(x: f64) -> Cloth {
    Cloth::grid([4, 4], [0.3; 2]).without_self_collision().at([x, 0.0, 0.0])
}

fn start(cloth: Cloth) -> (Gpu, Simulation) {
    let (gpu, mut scene) = (Gpu::open("").unwrap(), Scene::default());
    scene.cloths.push(cloth);
    scene.colliders.push(Collider::sphere(0.01).at([-0.5, 0.0, 0.0]).named("pole"));
    let simulation = Simulation::with_options(&scene, &gpu).unwrap();
    (gpu, simulation)
}

/// Asserts that `record` compiles nothing, and returns the buffers that it has created for anything but uploads.
fn created_by(gpu: &Gpu, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Vec<String> {
    let ((kernels, buffers), mut encoder) = (gpu.inventory(), gpu.encoder());
    record(&mut encoder);
    gpu.wait_for(gpu.submit(encoder)).unwrap();
    let (all_kernels, all_buffers) = gpu.inventory();
    assert_eq!(all_kernels.difference(&kernels).next(), None);
    all_buffers.into_iter().skip(buffers.len()).filter(|label| label != "muslin upload").collect()
}

#[test]
fn a_step_after_an_edit_creates_nothing() {
    let edits: [fn(&mut Simulation) -> crate::Result<()>; 12] = [
        |_| Ok(()),
        |own| own.apply_force(&[3], DVec3::Y * 1e-3),
        |own| own.move_collider(0, [-0.5, 0.01, 0.0], DQuat::IDENTITY),
        |own| own.set_wind(DVec3::X),
        |own| own.add_pin(0, Pin::edge(Edge::MinusX)).map(drop),
        |own| own.move_pin(0, [-0.15, 0.0, -0.15]),
        |own| own.add_cloth(flag(1.0).pinned(Pin::vertices([0]).attached_to("pole"))).map(drop),
        |own| own.pause_cloth(own.cloth_handles()[0]),
        |own| own.wake_cloth(own.cloth_handles()[0]),
        |own| own.add_collider(Collider::plane().at([0.0, -1.0, 0.0])).map(drop),
        |own| own.teleport_cloth(0, DVec3::Z, DQuat::IDENTITY),
        |own| own.remove_cloth(own.cloth_handles()[1]).map(drop),
    ];
    let (gpu, mut simulation) = start(flag(0.0));
    for (index, edit) in edits.into_iter().enumerate() {
        edit(&mut simulation).unwrap();
        assert_eq!(created_by(&gpu, |encoder| simulation.encode_step(encoder).unwrap()), [""; 0], "edit {index}");
    }
}

#[test]
fn timed_pins_and_edits_in_the_middle_of_a_frame_compile_ahead() {
    let pin = Pin::edge(Edge::MinusX).attached_to("pole").starting_at(0.01).released_at(0.04);
    let (gpu, mut simulation) = start(flag(0.0).pinned(pin));
    let pins = [(); 4].map(|()| {
        created_by(&gpu, |encoder| simulation.encode_step(encoder).unwrap());
        simulation.model().cloths()[0].pins().len()
    });
    assert_eq!(pins, [4, 4, 0, 0]);

    simulation.step_part(1).unwrap();
    simulation.add_collider(Collider::sphere(0.1).at([0.0, -1.0, 0.0]).moving(DVec3::X)).unwrap();
    created_by(&gpu, |encoder| (0..2).for_each(|_| simulation.encode_step(encoder).unwrap()));
    assert_eq!(simulation.model().colliders().len(), 2);
}

#[test]
fn reading_in_every_frame_reuses_its_buffers() {
    let (gpu, mut simulation) = start(flag(0.0));
    simulation.step_measuring_forces().unwrap();
    for _ in 0..2 {
        let mut request = None;
        let created = created_by(&gpu, |encoder| request = simulation.encode_step_measuring_forces(encoder).ok());
        assert!(created.is_empty() && request.is_some(), "{created:?}");
    }
}
