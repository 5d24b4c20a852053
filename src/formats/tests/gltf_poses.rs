//! Where skins, morph targets and instances put the vertices of a glTF file.

use base64::Engine;
use glam::{DVec3, Mat4, Vec3};
use serde_json::{Value, json};

use super::{assert_refused, load, normals};
use crate::formats::file::parse_rigged;
use crate::formats::{Mesh, Rig, repair_skin};

const CORNERS: [DVec3; 3] = [DVec3::ZERO, DVec3::X, DVec3::Y];
const HALF: f32 = std::f32::consts::FRAC_1_SQRT_2;

/// Its mesh 0 is a triangle that faces +Z.
struct File(Value);

impl File {
    /// With legs of that `length`.
    fn new(length: f32, nodes: Value) -> Self {
        let mut file = Self(json!({ "nodes": nodes, "accessors": [], "bufferViews": [], "buffers": [] }));
        let positions = file.add(&CORNERS.map(|corner| (corner.as_vec3() * length).to_array()));
        file.0["meshes"] = json!([{ "primitives": [{ "attributes": { "POSITION": positions } }] }]);
        file
    }

    /// Returns the accessor.
    fn add<const N: usize>(&mut self, items: &[[f32; N]]) -> usize {
        let bytes: Vec<_> = items.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        let index = self.0["accessors"].as_array().unwrap().len();
        let kind = if N == 1 { "SCALAR".to_owned() } else { format!("VEC{N}").replace("VEC16", "MAT4") };
        for (list, item) in [
            ("accessors", json!({ "bufferView": index, "componentType": 5126, "count": items.len(), "type": kind })),
            ("bufferViews", json!({ "buffer": index, "byteLength": bytes.len() })),
            ("buffers", json!({ "uri": format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes)) })),
        ] {
            self.0[list].as_array_mut().unwrap().push(item);
        }
        index
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.0["meshes"][0]["primitives"][0]
    }

    /// Skin 0 has the nodes from 1 as its joints. Each corner has `weights` for the first two.
    fn skinned(mut self, inverse_binds: &[Mat4], weights: [[f32; 2]; 3]) -> Self {
        let matrices = self.add(&inverse_binds.iter().map(Mat4::to_cols_array).collect::<Vec<_>>());
        self.0["skins"] =
            json!([{ "joints": Vec::from_iter(1..=inverse_binds.len()), "inverseBindMatrices": matrices }]);
        self.primitive()["attributes"]["JOINTS_0"] = self.add(&[[0.0, 1.0, 0.0, 0.0]; 3]).into();
        self.primitive()["attributes"]["WEIGHTS_0"] = self.add(&weights.map(|[a, b]| [a, b, 0.0, 0.0])).into();
        self
    }

    /// Animation 0 takes the `target` from one value to the other in 1 s.
    fn animated(mut self, target: Value, values: [[f32; 3]; 2]) -> Self {
        let sampler = json!({ "input": self.add(&[[0.0], [1.0]]), "output": self.add(&values) });
        self.0["animations"] = json!([{ "samplers": [sampler], "channels": [{ "sampler": 0, "target": target }] }]);
        self
    }

    fn read(&self) -> Result<Mesh, String> {
        load("gltf", self.0.to_string(), None)
    }

    fn rigged(&self) -> Result<(Mesh, Rig), String> {
        parse_rigged(self.0.to_string().as_bytes(), "a.gltf".as_ref(), None, self.0.get("animations").map(|_| "0"))
    }

    #[track_caller]
    fn assert_posed(&self, time: f64, expected: &[DVec3]) {
        let (mesh, rig) = self.rigged().unwrap();
        let joints = rig.joint_matrices(time);
        assert_eq!(rig.influences.len(), mesh.positions.len());
        let posed = mesh.positions.iter().zip(rig.influences).map(|(&at, own)| own.blend(&joints).transform_point3(at));
        assert_near(&posed.collect::<Vec<_>>(), expected);
    }

    /// With joints and without.
    #[track_caller]
    fn assert_at_rest(&self, expected: &[DVec3]) {
        assert_near(&self.read().unwrap().positions, expected);
        self.assert_posed(0.0, expected);
    }
}

#[track_caller]
fn assert_near(positions: &[DVec3], expected: &[DVec3]) {
    let is_near = positions.iter().zip(expected).all(|(own, &expected)| own.abs_diff_eq(expected, 1e-6));
    assert!(is_near && positions.len() == expected.len(), "{positions:?} are not {expected:?}");
}

#[test]
fn joints_and_inverse_binds_place_a_skin_and_its_own_node_does_not() {
    let nodes = json!([
        { "mesh": 0, "skin": 0, "translation": [9, 9, 9] },
        { "translation": [0, 1, 0], "rotation": [HALF, 0, 0, HALF], "children": [2] },
        { "translation": [2, 0, 0] },
    ]);
    let shrink = Mat4::from_scale(Vec3::splat(0.01));
    let file = File::new(100.0, nodes).skinned(&[shrink; 2], [[1.0, 0.0], [0.5, 1.5], [0.0, 0.0]]);
    file.assert_at_rest(&[DVec3::Y, DVec3::new(2.5, 1.0, 0.0), DVec3::new(0.0, 1.0, 1.0)]);
    // `set_joints` takes matrices for the vertices as they are stored.
    assert_eq!(file.rigged().unwrap().0.positions[1], DVec3::X * 100.0);
}

#[test]
fn a_mirrored_skin_keeps_its_outside() {
    let mirror = Mat4::from_scale(Vec3::new(-1.0, 1.0, 1.0));
    for (joint, inverse_bind) in [(json!({ "scale": [-1, 1, 1] }), Mat4::IDENTITY), (json!({}), mirror)] {
        let file = File::new(1.0, json!([{ "mesh": 0, "skin": 0 }, joint])).skinned(&[inverse_bind], [[1.0, 0.0]; 3]);
        file.assert_at_rest(&[DVec3::ZERO, DVec3::NEG_X, DVec3::Y]);
        assert_eq!(normals(&file.read().unwrap()).next(), Some(DVec3::Z));
    }
}

#[test]
fn a_primitive_without_weights_goes_with_its_node() {
    let nodes = json!([{ "mesh": 0, "skin": 0, "translation": [0, 0, 3] }, { "translation": [0, 0, 1] }]);
    let mut file = File::new(1.0, nodes).skinned(&[Mat4::IDENTITY], [[1.0, 0.0]; 3]);
    file.0["meshes"][0]["primitives"].as_array_mut().unwrap().push(json!({ "attributes": { "POSITION": 0 } }));
    file.assert_at_rest([1.0, 3.0].map(|z| CORNERS.map(|corner| corner.with_z(z))).as_flattened());
}

#[test]
fn skins_that_share_a_bind_pose_are_repaired_where_they_stand() {
    let nodes = json!([{ "mesh": 0, "skin": 0 }, {}, { "mesh": 0, "skin": 1 }, { "translation": [0, 0, 5e9] }]);
    let mut file = File::new(1e9, nodes).skinned(&[Mat4::IDENTITY], [[1.0, 0.0]; 3]);
    file.0["skins"].as_array_mut().unwrap().push(json!({ "joints": [3] }));
    let (mesh, rig) = file.rigged().unwrap();
    let repaired = repair_skin(mesh.clone(), &rig).unwrap();
    assert_eq!((repaired.mesh, repaired.notes), (mesh, vec![]));
}

#[test]
fn a_node_that_is_scaled_to_nothing_can_grow() {
    for scale in [[0.0; 3], [1.0, 0.0, 1.0], [1e-8; 3]] {
        let nodes = json!([{ "mesh": 0 }, { "scale": scale, "children": [2] }, { "mesh": 0 }]);
        let file = File::new(1.0, nodes).animated(json!({ "node": 1, "path": "scale" }), [scale, [1.0; 3]]);
        file.assert_at_rest(&[CORNERS, CORNERS.map(|corner| corner * Vec3::from(scale).as_dvec3())].concat());
        file.assert_posed(1.0, &CORNERS.repeat(2));
        // Nor is it a duplicate of the triangle whose place it takes.
        let (mesh, rig) = file.rigged().unwrap();
        assert_eq!(repair_skin(mesh, &rig).unwrap().mesh.triangles, [[0, 1, 2], [3, 4, 5]]);
    }
    let file = File::new(1.0, json!([{ "mesh": 0 }, { "mesh": 0, "scale": [0, 0, 0] }]))
        .animated(json!({ "node": 1, "path": "translation" }), [[0.0; 3], [1.0; 3]]);
    let (mesh, rig) = file.rigged().unwrap();
    assert_eq!(repair_skin(mesh, &rig).unwrap().mesh.triangles, [[0, 1, 2]], "one that never grows has no faces");

    let matrix = Mat4::from_scale_rotation_translation(Vec3::ZERO, glam::Quat::IDENTITY, Vec3::Z).to_cols_array();
    let file = File::new(1.0, json!([{ "mesh": 0 }, { "mesh": 0, "matrix": matrix }]));
    file.assert_at_rest(&[CORNERS, [DVec3::Z; 3]].concat());
    assert_refused(File::new(1.0, json!([{ "mesh": 0, "matrix": matrix }])).read(), "node 0 is scaled to zero");
}

#[test]
fn a_node_that_is_scaled_to_almost_nothing_keeps_its_shape_in_f32() {
    let file = File::new(1.0, json!([{ "mesh": 0, "translation": [1, 1, 1], "scale": [1e-7, 1e-7, 1e-7] }]))
        .animated(json!({ "node": 0, "path": "scale" }), [[1e-7; 3], [1.0; 3]]);
    let (mesh, rig) = file.rigged().unwrap();
    let grown = |at: &DVec3| rig.joint_matrices(1.0)[0].transform_point3(at.as_vec3().as_dvec3());
    assert_near(&Vec::from_iter(mesh.positions.iter().map(grown)), &CORNERS.map(|corner| corner + 1.0));
}

#[test]
fn morph_targets_apply_at_their_default_weights_before_the_node() {
    let nodes = json!([{ "mesh": 0, "scale": [1, 1, 2] }, { "mesh": 0, "weights": [0, 1, -1] }]);
    let mut file = File::new(1.0, nodes);
    let [lift, shift] = [Vec3::Z, Vec3::X].map(|offset| file.add(&[offset.to_array(); 3]));
    file.primitive()["targets"] = json!([{ "POSITION": lift }, { "NORMAL": lift }, { "POSITION": shift }]);
    file.0["meshes"][0]["weights"] = json!([0.5, 0, 0]);
    file.assert_at_rest([DVec3::Z, DVec3::NEG_X].map(|offset| CORNERS.map(|corner| corner + offset)).as_flattened());

    file.0["accessors"][lift]["count"] = 2.into();
    assert_refused(file.read(), "morph target 0 has 2 vertices, not 3");
    file.0["accessors"][0] = json!({ "componentType": 5126, "count": 30_000, "type": "VEC3" });
    file.primitive()["targets"] = vec![json!({ "POSITION": 0 }); 2001].into();
    file.0["meshes"][0]["weights"] = vec![1; 2001].into();
    assert_refused(file.read(), "vertices in morph targets are more than the limit of 60000000");
}

#[test]
fn instances_stand_within_their_node() {
    let mut file = File::new(1.0, json!([{ "mesh": 0, "translation": [0, 0, 1], "scale": [1, 1, 2] }]));
    let attributes = json!({
        "TRANSLATION": file.add(&[[0.0; 3], [0.0, 0.0, 1.0]]),
        "ROTATION": file.add(&[[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, HALF, HALF]]),
        "SCALE": file.add(&[[1.0; 3], [-3.0, 1.0, 1.0]]),
    });
    file.0["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    let second = [DVec3::ZERO, DVec3::Y * -3.0, DVec3::NEG_X].map(|corner| corner.with_z(3.0));
    file.assert_at_rest(&[CORNERS.map(|corner| corner.with_z(1.0)), second].concat());
    assert!(normals(&file.read().unwrap()).all(|normal| normal.z > 0.0));

    file.0["accessors"][3]["count"] = 1.into();
    assert_refused(file.read(), "unequal numbers");
    file.0["accessors"][0] = json!({ "componentType": 5126, "count": 30_000, "type": "VEC3" });
    file.0["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"] = json!({ "TRANSLATION": 0 });
    assert_refused(file.read(), "900000000 vertices are more than the limit");
}

#[test]
fn an_invisible_node_is_read_only_by_name() {
    let invisible = json!({ "KHR_node_visibility": { "visible": false } });
    let nodes = json!([{ "mesh": 0 }, { "name": "Proxy", "extensions": invisible, "children": [2] }, { "mesh": 0, "translation": [0, 0, 1] }]);
    let file = File::new(1.0, nodes);
    file.assert_at_rest(&CORNERS);
    assert_eq!(load("gltf", file.0.to_string(), Some("Proxy")).unwrap().positions, CORNERS.map(|at| at.with_z(1.0)));
}

#[test]
fn a_pointer_animates_a_node() {
    let pointer = json!({ "KHR_animation_pointer": { "pointer": "/nodes/0/translation" } });
    let file = File::new(1.0, json!([{ "mesh": 0 }]))
        .animated(json!({ "path": "pointer", "extensions": pointer }), [[0.0; 3], [0.0, 0.0, 4.0]]);
    file.assert_posed(0.25, &CORNERS.map(|corner| corner.with_z(1.0)));
}

#[test]
fn a_required_extension_is_refused_unless_it_is_read_or_leaves_the_shape_alone() {
    let mut file = File::new(1.0, json!([{ "mesh": 0 }]));
    file.0["extensionsRequired"] =
        json!(["KHR_mesh_quantization", "KHR_materials_unlit", "EXT_texture_webp", "KHR_lights_punctual", "VRMC_vrm"]);
    file.assert_at_rest(&CORNERS);
    file.0["extensionsRequired"][1] = "EXT_made_up_geometry".into();
    assert_refused(file.read(), "requires the extension `EXT_made_up_geometry`");
}

#[test]
fn a_broken_skin_is_refused() {
    let file = |inverse_bind, weights| {
        File::new(1.0, json!([{ "mesh": 0, "skin": 0 }, {}])).skinned(&[inverse_bind], [weights; 3])
    };
    let mut without_armature = file(Mat4::IDENTITY, [1.0, 0.0]);
    without_armature.0["scenes"] = json!([{ "nodes": [0] }]);
    for (file, phrase) in [
        (file(Mat4::NAN, [1.0, 0.0]), "not finite"),
        (file(Mat4::IDENTITY, [0.5, 0.5]), "vertex 0: joint 1 is out of range"),
        (file(Mat4::IDENTITY, [2.0, -1.0]), "no negative one"),
        (without_armature, "export the armature too"),
    ] {
        assert_refused(file.read(), phrase);
        assert_refused(file.rigged(), phrase);
    }
}

#[test]
fn an_animation_drives_the_weights_of_morph_targets() {
    let mut file = File::new(1.0, json!([{ "mesh": 0, "scale": [1, 1, 2] }]));
    file.primitive()["targets"] = json!([{ "POSITION": file.add(&[[0.0, 0.0, 1.0]; 3]) }]);
    file.0["meshes"][0]["weights"] = json!([0.25]);
    let sampler = json!({ "input": file.add(&[[0.0], [1.0]]), "output": file.add(&[[0.0], [1.0]]) });
    let channel = json!({ "sampler": 0, "target": { "node": 0, "path": "weights" } });
    file.0["animations"] = json!([{ "samplers": [sampler], "channels": [channel] }]);
    let (mesh, rig) = file.rigged().unwrap();
    for time in [0.0, 0.75] {
        let (deformed, joints) = (rig.deformed(&mesh.positions, time).unwrap(), rig.joint_matrices(time));
        let posed =
            deformed.iter().zip(&rig.influences).map(|(at, own)| own.blend(&joints).transform_point3(at.as_dvec3()));
        assert_near(&posed.collect::<Vec<_>>(), &CORNERS.map(|corner| corner + DVec3::Z * 2.0 * time));
    }
}

#[test]
fn colours_and_the_names_of_materials_are_kept() {
    let mut file = File::new(1.0, json!([{ "mesh": 0 }]));
    file.primitive()["attributes"]["COLOR_0"] = file.add(&[[0.5, 0.25, 0.0]; 3]).into();
    (file.primitive()["material"], file.0["materials"]) = (1.into(), json!([{}, { "name": "Lace" }]));
    let mesh = file.read().unwrap();
    assert_eq!(mesh.colors, [glam::Vec4::new(0.5, 0.25, 0.0, 1.0); 3]);
    assert_eq!(mesh.parts.names[mesh.parts.of_faces[0] as usize], "Lace");
}
