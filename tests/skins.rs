//! Colliders that joints deform.

use base64::Engine;
use muslin::glam::{DVec3, Mat4, Vec3};
use muslin::scene::{Cloth, Collider, Mesh, Pin};
use muslin::{Backend, Model, Scene};
use serde_json::json;

use crate::support::*;

/// A table of two triangles. One joint holds its -X edge and another its +X edge.
fn table() -> Collider {
    let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]].map(|[x, z]| Vec3::new(x, 0.0, z));
    let influences = [0, 0, 1, 1].map(|joint| ([joint, 0, 0, 0], [1.0, 0.0, 0.0, 0.0]));
    let mesh = Mesh::skin(&corners, &[[0, 1, 2], [0, 2, 3]], &influences);
    Collider::mesh(mesh).named("table").with_friction(1.0)
}

#[test]
fn a_skin_that_the_host_poses_carries_cloth_at_the_speed_of_its_surface() {
    let patch = |x: f64| Cloth::grid([2, 2], [0.01; 2]).made_of(stretchy(1.0)).at([x, 0.0005, 0.0]);
    let mut scene =
        scene_of([patch(-0.5), patch(0.5), patch(2.0).pinned(Pin::vertices(0..4).attached_to("table").on_joint("1"))]);
    scene.colliders.push(table());
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        for frame in 1..=15 {
            let shift = Vec3::Z * (frame as f32 / 60.0).powi(2);
            simulation.set_joints(0, &[Mat4::IDENTITY, Mat4::from_translation(shift)]).unwrap();
            simulation.step().unwrap();
        }
        // Without another pose it stands still.
        let state = step_frames(&mut simulation, 1);
        assert_within(mean(&state.positions[8..]).z, 0.0625, 1e-5, backend);
        for (patch, share) in state.positions.chunks(4).zip([0.25, 0.75]) {
            assert_within(mean(patch).z, share * 0.0625, 0.12, backend);
            assert!(mean(patch).y > 0.0, "{backend}");
        }
    }
}

#[test]
fn a_skin_does_not_pass_through_cloth_at_ten_metres_a_second() {
    let mut scene = scene_of([Cloth::grid([3, 3], [0.2; 2]).made_of(stretchy(50.0)).at([0.0, 0.05, 0.0])]);
    scene.colliders.push(table());
    for backend in BACKENDS {
        let mut simulation = start(&scene, backend);
        simulation.set_joints(0, &[Mat4::from_translation(Vec3::Y / 6.0); 2]).unwrap();
        let state = step_frames(&mut simulation, 1);
        assert!(state.positions.iter().all(|position| position.y > 1.0 / 6.0), "{backend}");
        assert!(mean(&state.velocities).abs_diff_eq(DVec3::Y * 10.0, 0.01), "{backend}");
    }
}

#[test]
fn backends_agree_on_cloth_that_a_running_figure_kicks() {
    let apron = Cloth::grid([9, 9], [0.5; 2]).made_of(stretchy(100.0)).rotated([90.0, 0.0, 0.0]).at([0.0, 0.7, 0.17]);
    let mut scene = scene_of([apron.pinned(Pin::vertices(0..9).attached_to("runner").on_joint("Hips"))]);
    scene.colliders.push(Collider::mesh(Mesh::figure().playing("Run")).named("runner"));
    let expected = step_frames(&mut start(&scene, Backend::Reference), 8);
    assert!(expected.positions.iter().any(|position| position.z > 0.3));
    for backend in [Backend::Cpu, Backend::Gpu] {
        let error = largest_distance(&step_frames(&mut start(&scene, backend), 8).positions, &expected.positions);
        assert!(error < 1e-3, "{backend}: {error} m");
    }
}

/// In cm. The elbow, 100 from the shoulder, holds one triangle. `Wave` turns the shoulder a quarter
/// round Z in 1 s, and takes the elbow 100 further out by `interpolation`.
pub fn arm(interpolation: &str) -> String {
    const HALF: f32 = std::f32::consts::FRAC_1_SQRT_2;
    let inverse_binds = [Mat4::IDENTITY, Mat4::from_translation(Vec3::X * -100.0)];
    let reaches: &[f32] =
        if interpolation == "CUBICSPLINE" { &[0.0, 100.0, 0.0, 0.0, 200.0, 0.0] } else { &[100.0, 200.0] };
    let reaches: Vec<_> = reaches.iter().map(|&x| Vec3::X * x).collect();
    let accessors: [(&[u8], &str, usize); 7] = [
        (bytemuck::cast_slice(&[[100.0_f32, 0.0, 0.0], [110.0, 0.0, 0.0], [100.0, 10.0, 0.0]]), "VEC3", 3),
        (&[1, 0, 0, 0].repeat(3), "VEC4", 3),
        (bytemuck::cast_slice(&[[1.0_f32, 0.0, 0.0, 0.0]; 3]), "VEC4", 3),
        (bytemuck::cast_slice(&inverse_binds), "MAT4", 2),
        (bytemuck::cast_slice(&[0.0_f32, 1.0]), "SCALAR", 2),
        (bytemuck::cast_slice(&[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, HALF, HALF]), "VEC4", 2),
        (bytemuck::cast_slice(&reaches), "VEC3", reaches.len()),
    ];
    type Make<'a> = &'a dyn Fn(usize, &[u8], &str, usize) -> serde_json::Value;
    let each = |make: Make| {
        (0..).zip(accessors).map(|(index, (bytes, kind, count))| make(index, bytes, kind, count)).collect::<Vec<_>>()
    };
    let uri = |bytes: &[u8]| format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes));
    let channel = |index: usize, path: &str| json!({ "sampler": index, "target": { "node": index + 1, "path": path } });
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1] }],
        "nodes": [{ "mesh": 0, "skin": 0 }, { "name": "Shoulder", "children": [2] }, { "name": "Elbow", "translation": [100, 0, 0] }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2 } }] }],
        "skins": [{ "joints": [1, 2], "inverseBindMatrices": 3 }],
        "animations": [{
            "name": "Wave",
            "samplers": [{ "input": 4, "output": 5 }, { "input": 4, "output": 6, "interpolation": interpolation }],
            "channels": [channel(0, "rotation"), channel(1, "translation")],
        }],
        "accessors": each(&|index, _, kind, count| json!({ "bufferView": index, "type": kind, "count": count, "componentType": if index == 1 { 5121 } else { 5126 } })),
        "bufferViews": each(&|index, bytes, _, _| json!({ "buffer": index, "byteLength": bytes.len() })),
        "buffers": each(&|_, bytes, _, _| json!({ "uri": uri(bytes), "byteLength": bytes.len() })),
    });
    document.to_string()
}

#[test]
fn a_gltf_animation_moves_its_joints_as_the_format_says() {
    let folder = tempfile::tempdir().unwrap();
    for (interpolation, reach) in [("LINEAR", 1.25), ("STEP", 1.0), ("CUBICSPLINE", 1.15625)] {
        let path = folder.path().join(format!("{interpolation}.gltf"));
        std::fs::write(&path, arm(interpolation)).unwrap();
        let mut mesh = Mesh::file(path).playing("Wave");
        mesh.scale = 0.01;
        let patch = Cloth::grid([2, 2], [0.01; 2]).made_of(stretchy(1.0)).at([1.0, 0.0, 0.5]);
        let mut scene = scene_of([patch.pinned(Pin::vertices(0..4).attached_to("arm").on_joint("Elbow"))]);
        scene.colliders.push(Collider::mesh(mesh).named("arm"));
        let place = mean(&step_seconds(&mut start(&scene, Backend::Cpu), 0.25).positions);
        let expected = (muslin::glam::DVec2::from_angle(std::f64::consts::FRAC_PI_8) * reach).extend(0.5);
        assert!(place.abs_diff_eq(expected, 1e-6), "{interpolation}: {place}");
    }
}

#[test]
fn mistakes_about_skins_are_named() {
    let refusal = |mesh: &str, joint: &str| {
        let overrides =
            [format!("collider.0.mesh={{ figure = true, {mesh} }}"), format!("cloth.0.pin.0.joint={joint}")];
        Scene::open_with("cape", &overrides).and_then(|scene| Model::new(&scene)).unwrap_err().to_string()
    };
    assert_mentions(&refusal("animation = 'Rum'", "Chest"), &["collider.0.mesh", "Run"]);
    assert_mentions(&refusal("animation = 'Run'", "Chess"), &["cloth.0.pin.0.joint", "Chest"]);

    let mut scene = scene_of([]);
    scene.colliders.push(table());
    let mut simulation = start(&scene, Backend::Cpu);
    assert_eq!(simulation.model().colliders()[0].joints(), ["0", "1"]);
    assert_mentions(&simulation.set_joints(0, &[Mat4::IDENTITY]).unwrap_err().to_string(), &["each of the 2"]);
    assert_mentions(&simulation.set_joints(0, &[Mat4::NAN; 2]).unwrap_err().to_string(), &["finite"]);
}
