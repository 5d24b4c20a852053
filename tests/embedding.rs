//! As a guest on the host's device and encoder.

use muslin::glam::{DQuat, Quat, Vec3};
use muslin::io::Recorder;
use muslin::render::Photographer;
use muslin::scene::{Camera, Cloth, Collider};
use muslin::{Backend, Gpu, MeshBuffers, Scene, Simulation, Vertex, wgpu};

use crate::support::*;

/// A device with WebGPU's default limits, but for the size of a binding. Its errors panic.
fn host(binding_bytes: u64) -> Gpu {
    let adapter = Gpu::adapters(&Gpu::instance(), "").unwrap().remove(0);
    let required_limits = wgpu::Limits { max_storage_buffer_binding_size: binding_bytes, ..Default::default() };
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Gpu::from_device(device, queue)
}

fn read<T: bytemuck::Pod>(gpu: &Gpu, mut encoder: wgpu::CommandEncoder, buffer: &wgpu::Buffer) -> Vec<T> {
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    let copy = gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: buffer.size(),
        usage,
        mapped_at_creation: false,
    });
    encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
    encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
    gpu.queue().submit([encoder.finish()]);
    gpu.device().poll(wgpu::PollType::wait_indefinitely()).unwrap();
    bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap())
}

fn encoder(gpu: &Gpu) -> wgpu::CommandEncoder {
    gpu.device().create_command_encoder(&Default::default())
}

fn scene() -> Scene {
    let upright = Cloth::grid([3, 4], [0.2, 0.3]).at([40.0, 0.0, 0.0]).rotated([90.0, 0.0, 0.0]);
    let mut scene = scene_of([Cloth::grid([33, 25], [1.0, 1.0]).at([0.0, 0.21, 0.0]), upright]);
    (scene.world.wind.x, scene.world.gusts.strength, scene.world.drag) = (2.0, 1.0, 1.0);
    scene.colliders.push(Collider::sphere(0.2));
    scene.solver.substeps = Some(301);
    scene
}

#[test]
fn frames_and_edits_in_one_submit_equal_those_submitted_apart() {
    let gpu = host(128 << 20);
    let [mut together, mut apart] = [(); 2].map(|()| Simulation::with_options(&scene(), &gpu).unwrap());
    let mut encoder = encoder(&gpu);
    for frame in 1..4 {
        for simulation in [&mut together, &mut apart] {
            simulation.move_collider(0, [0.0, 0.01 * f64::from(frame), 0.0], DQuat::IDENTITY).unwrap();
            simulation.apply_impulse(&[frame], [0.0, 1e-4, 0.0]).unwrap();
        }
        together.encode_step(&mut encoder).unwrap();
        apart.step().unwrap();
    }
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(together.state().unwrap(), apart.state().unwrap());
}

#[test]
fn the_mesh_holds_the_state_in_the_published_layout() {
    // The bindings are so small that the vertex buffer is written in two parts.
    let (gpu, mut scene) = (host(1 << 14), scene());
    scene.colliders[0].smooth = true;
    for mut simulation in [Simulation::with_options(&scene, &gpu).unwrap(), start(&scene, Backend::Cpu)] {
        let mut mesh = MeshBuffers::new(&gpu, simulation.model()).unwrap();
        let buffer = mesh.vertices().clone();
        for _ in 0..2 {
            let mut encoder = encoder(&gpu);
            simulation.encode_step(&mut encoder).unwrap();
            mesh.update(&mut encoder, &mut simulation).unwrap();
            let vertices: Vec<Vertex> = read(&gpu, encoder, &buffer);
            let state = simulation.state().unwrap();
            for ((vertex, position), uv) in vertices.iter().zip(&state.positions).zip(simulation.model().uvs()) {
                assert_eq!(Vec3::from(vertex.position), *position);
                assert!(uv.distance(vertex.uv.into()) < 1e-6 && Vec3::from(vertex.normal).is_normalized());
            }
            assert!(Vec3::from(vertices[0].normal).distance(Vec3::Y) < 1e-3);
            assert!(Vec3::from(vertices[836].normal).distance(Vec3::Z) < 1e-3);
        }
        let indices: Vec<u32> = read(&gpu, encoder(&gpu), mesh.indices());
        assert_eq!(indices[..6], [0, 33, 1, 1, 33, 34]);
        assert_eq!(indices[mesh.index_ranges()[1].start as usize..][..3], [825, 828, 826]);
        assert_eq!(indices.len(), mesh.index_count() as usize);
    }
}

#[test]
fn a_render_mesh_is_rounder_and_thicker_and_is_drawn_as_it_is_exported() {
    let (gpu, folder) = (host(128 << 20), tempfile::tempdir().unwrap());
    let mut fine = Cloth::mesh(sleeve(0.1, 0.0, (3, 0.05), 12));
    let mut bound = fine.clone().at([1.0, 0.0, 0.0]);
    let render_mesh = fine.render_mesh.insert(Default::default());
    (render_mesh.subdivisions, render_mesh.thickness) = (2, 0.004);
    bound.render_mesh.insert(Default::default()).mesh = Some(sleeve(0.11, 0.0, (5, 0.025), 30));
    let mut scene = scene_of([fine, bound]);
    scene.world.gravity.y = 0.0;
    for mut simulation in [Simulation::with_options(&scene, &gpu).unwrap(), start(&scene, Backend::Cpu)] {
        let turn = Quat::from_rotation_x(1.0);
        let turned = Vec::from_iter(simulation.state().unwrap().positions.iter().map(|&position| turn * position));
        simulation.set_positions(&turned).unwrap();
        let (mut mesh, mut encoder) = (MeshBuffers::new(&gpu, simulation.model()).unwrap(), encoder(&gpu));
        simulation.encode_step(&mut encoder).unwrap();
        mesh.update(&mut encoder, &mut simulation).unwrap();
        let vertices: Vec<Vertex> = read(&gpu, encoder, mesh.vertices());
        let drawn = Vec::from_iter(vertices[turned.len()..].iter().map(|vertex| Vec3::from(vertex.position)));

        let (own, other) = drawn.split_at(drawn.len() - 6 * 30);
        let radius = |position: Vec3| (turn.inverse() * position).with_y(0.0).length();
        // The twelve flat sides are 3.4 mm inside the circle.
        let error = own.iter().map(|&position| ((radius(position) - 0.1).abs() - 0.002).abs()).fold(0.0, f32::max);
        assert!(error < 8e-4, "{error}");
        assert!(other.iter().all(|&position| (radius(position - Vec3::X) - 0.11).abs() < 1e-5));

        let path = folder.path().join("drawn.pc2");
        let mut recorder = Recorder::create(simulation.model(), &[&path], Default::default()).unwrap();
        recorder.record(simulation.state().unwrap()).unwrap();
        recorder.finish(simulation.state().unwrap()).unwrap();
        let exported: Vec<Vec3> = bytemuck::pod_collect_to_vec(&std::fs::read(path).unwrap()[32..]);
        assert!(exported.len() == drawn.len() && largest_distance(&exported, &drawn) < 1e-6);
    }
}

#[test]
fn a_grid_past_the_limit_of_the_device_is_refused_by_name() {
    let error = Simulation::with_options(&scene_of([Cloth::grid([33, 32], [1.0; 2])]), &host(1 << 14)).unwrap_err();
    assert!(error.is_bad_input());
    assert_mentions(&error.to_string(), &["cloth.0.grid.particles", "1056", "at most 1024", "cpu"]);
}

#[test]
fn more_tiles_than_one_dimension_holds_are_all_stepped() {
    let mut scene = scene_of([Cloth::grid([257, 256], [1.0; 2])]);
    (scene.solver.max_substeps, scene.solver.fps) = (1, 1000.0);
    let state = step_frames(&mut start_shaped(&scene, "1x1/1x1"), 1);
    assert!(state.velocities.iter().all(|velocity| (velocity.y + 0.00981).abs() < 1e-6));
}

#[test]
fn a_picture_shows_cloth_from_both_sides_and_its_shadow() {
    let mut scene = scene_of([Cloth::grid([4, 4], [0.5, 0.5]).at([0.0, 0.5, 0.0])]);
    (scene.cloths[0].color, scene.cloths[0].pattern) = (Some([0.0, 0.0, 1.0]), muslin::scene::Pattern::Plain);
    scene.colliders.push(Collider::plane());
    let mut simulation = start(&scene, Backend::Cpu);
    let mut photographer = Photographer::new(gpu(), simulation.model(), [33, 21]).unwrap();
    let mut middle = |eye: [f64; 3], target: [f64; 3]| -> [u8; 3] {
        let picture =
            photographer.take(&simulation.state().unwrap(), Camera::new(eye, target), Default::default()).unwrap();
        picture.rgba[4 * (10 * 33 + 16)..][..3].try_into().unwrap()
    };
    let (above, below) = (middle([0.0, 2.0, 0.0], [0.0, 0.5, 0.0]), middle([0.0, 0.1, 1.0], [0.0, 0.5, 0.0]));
    assert!(
        above[2] > 150 && above[0] < 40 && below[2] > 100 && below[0] < 40 && below[2] < above[2],
        "{above:?} {below:?}"
    );
    let (shaded, sunny) = (middle([2.0, 0.4, -0.3], [0.27, 0.0, -0.3]), middle([2.0, 0.4, 0.8], [0.27, 0.0, 0.8]));
    assert!(shaded[0] + 40 < sunny[0], "{shaded:?} {sunny:?}");
}

#[test]
fn cloth_is_drawn_evenly_between_frames_and_a_paused_one_stays() {
    let (gpu, mut scene) =
        (host(128 << 20), scene_of([0.0, 5.0].map(|z| Cloth::grid([3, 3], [0.2; 2]).at([0.0, 0.0, z]))));
    scene.world.gravity.y = 0.0;
    scene.cloths.iter_mut().for_each(|cloth| cloth.velocity.x = 9.0);
    for mut simulation in [Simulation::with_options(&scene, &gpu).unwrap(), start(&scene, Backend::Cpu)] {
        simulation.pause_cloth(simulation.cloth_handles()[0]).unwrap();
        let (mut mesh, mut clock) = (MeshBuffers::new(&gpu, simulation.model()).unwrap(), 0.0);
        for elapsed in [0.0, 0.02, 0.007, 0.033, 0.004, 0.016] {
            let mut encoder = encoder(&gpu);
            // Neither may make the moving cloth judder.
            if elapsed == 0.033 {
                simulation.add_cloth(Cloth::grid([2, 2], [0.1; 2]).at([0.0, 0.0, 9.0])).unwrap();
            } else if elapsed == 0.016 {
                simulation.teleport_cloth(2, [0.0, 0.0, 1.0], DQuat::IDENTITY).unwrap();
            }
            (0..simulation.frames_due(elapsed).unwrap()).for_each(|_| simulation.encode_step(&mut encoder).unwrap());
            mesh.update(&mut encoder, &mut simulation).unwrap();
            clock += elapsed;
            let (vertices, expected): (Vec<Vertex>, _) =
                (read(&gpu, encoder, mesh.vertices()), 9.0 * (clock - 1.0 / 60.0).max(0.0));
            assert!((f64::from(vertices[13].position[0]) - expected).abs() < 1e-4, "{:?} at {clock}", vertices[13]);
            assert_eq!(vertices[4].position, [0.0; 3]);
            let depth = if elapsed == 0.016 { 9.95 } else { 8.95 };
            assert!(vertices.get(18).is_none_or(|vertex| (vertex.position[2] - depth).abs() < 1e-4), "{vertices:?}");
        }
    }
}

#[test]
fn tangents_run_along_u_and_know_a_mirrored_map() {
    let corners = [Vec3::ZERO, Vec3::Z, Vec3::X];
    let mapped =
        |uvs: [[f32; 2]; 3]| Cloth::mesh(muslin::scene::Mesh::new(&corners, &[[0, 1, 2]], &uvs.map(Into::into)));
    let [plain, mirrored] = [[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]], [[0.0, 0.0], [-1.0, 0.0], [0.0, 1.0]]].map(mapped);
    let (gpu, scene) = (host(128 << 20), scene_of([Cloth::grid([2, 2], [1.0; 2]), plain, mirrored]));
    let (mut simulation, mut encoder) = (Simulation::with_options(&scene, &gpu).unwrap(), encoder(&gpu));
    let mut mesh = MeshBuffers::new(&gpu, simulation.model()).unwrap();
    mesh.update(&mut encoder, &mut simulation).unwrap();
    let expected = [&[[1.0, 0.0, 0.0, -1.0]; 4][..], &[[0.0, 0.0, 1.0, 1.0]; 3], &[[0.0, 0.0, -1.0, -1.0]; 3]].concat();
    let tangents: Vec<[f32; 4]> = read(&gpu, encoder, mesh.tangents());
    assert!(
        tangents.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-5),
        "{tangents:?}"
    );
}

#[test]
fn a_requested_state_comes_without_waiting_and_is_of_its_frame() {
    let gpu = host(128 << 20);
    let mut simulation = Simulation::with_options(&scene(), &gpu).unwrap();
    let (mut state, mut encoder) = (simulation.state().unwrap(), encoder(&gpu));
    simulation.encode_step(&mut encoder).unwrap();
    let request = simulation.request_state(&mut encoder).unwrap();
    simulation.encode_step(&mut encoder).unwrap();
    assert!(!request.try_read(&mut state).unwrap());
    gpu.queue().submit([encoder.finish()]);
    gpu.device().poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let list = state.positions.as_ptr();
    assert!(request.try_read(&mut state).unwrap() && state.positions.as_ptr() == list);
    assert_eq!(state, step_frames(&mut Simulation::with_options(&scene(), &gpu).unwrap(), 1));
}

#[test]
fn forces_that_are_requested_equal_those_that_are_waited_for() {
    let on = |x: f64| Cloth::grid([5, 5], [0.1; 2]).made_of(stretchy(100.0)).at([x, 0.0005, 0.0]);
    let pin = muslin::scene::Pin::vertices([0]).released_at(0.03);
    let (gpu, mut scene) = (host(128 << 20), scene_of([on(0.0).pinned(pin), on(1.0)]));
    scene.colliders.push(Collider::sphere(2.0).at([0.0, -2.0, 0.0]));
    scene.colliders.push(Collider::mesh(muslin::scene::Mesh::disc(0.2, 2)).at([1.0, 0.0, 0.0]));
    let on_gpu = || Simulation::with_options(&scene, &gpu).unwrap();
    for [mut asking, mut waiting] in [[on_gpu(), on_gpu()], [(); 2].map(|()| start(&scene, Backend::Cpu))] {
        let (mut encoder, mut state) = (encoder(&gpu), asking.state().unwrap());
        let requests = [(); 4].map(|()| asking.encode_step_measuring_forces(&mut encoder).unwrap());
        assert_eq!(requests[0].try_read(&mut state).unwrap(), asking.gpu().is_none());
        gpu.queue().submit([encoder.finish()]);
        gpu.wait().unwrap();
        for request in requests {
            assert!(request.try_read(&mut state).unwrap());
            assert_eq!(state.collider_forces, Some(waiting.step_measuring_forces().unwrap()));
            assert_eq!(state, waiting.state().unwrap());
        }
        assert!(state.collider_forces.unwrap().iter().all(|force| force.y < 0.0));
    }
}

#[test]
fn the_mesh_follows_a_removal_that_a_new_scene_has_followed() {
    let (gpu, mut scene) = (host(128 << 20), scene());
    let mut simulation = start(&scene, Backend::Cpu);
    let mut mesh = MeshBuffers::new(&gpu, simulation.model()).unwrap();
    simulation.remove_cloth(simulation.cloth_handles()[0]).unwrap();
    scene.cloths.remove(0);
    simulation.reconfigure(&scene).unwrap();
    let mut encoder = encoder(&gpu);
    mesh.update(&mut encoder, &mut simulation).unwrap();
    let drawn = read::<Vertex>(&gpu, encoder, mesh.vertices()).into_iter().map(|vertex| Vec3::from(vertex.position));
    assert_eq!(Vec::from_iter(drawn), simulation.state().unwrap().positions);
}
