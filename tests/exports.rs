//! The animated mesh formats, played back against the `.npy`. `scripts/check-exports` does so in other software.

use muslin::glam::Vec3;
use muslin::io::{RecordOptions, Recorder};
use muslin::scene::Cloth;
use muslin::{Backend, Model, Scene};
use serde_json::Value;

use crate::support::command::{Folder, SCENE};
use crate::support::*;

const VERTICES: usize = 67;
const FPS: f64 = 29.97;
/// Flags, and the frames that they keep.
const RUNS: [(&str, &[u32]); 4] = [
    ("--frames 3", &[0, 1, 2, 3]),
    ("--frames 5 --every 2", &[0, 2, 4, 5]),
    ("--frames 3 --every last", &[3]),
    ("--frames 0", &[0]),
];

/// The file, and the positions in each of its frames.
fn export(name: &str, flags: &str) -> (Vec<u8>, Vec<Vec<Vec3>>) {
    let folder = Folder::new();
    let line = format!("run scene.toml --backend reference --set solver.fps={FPS} --out a.npy --out {name} {flags}");
    folder.run_driverless(&line).succeeded();
    assert_eq!(folder.names().len(), 3);
    (folder.read(name), words(&folder.read("a.npy")[128..]).chunks(VERTICES).map(<[Vec3]>::to_vec).collect())
}

fn words<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
    bytemuck::pod_collect_to_vec(bytes)
}

#[test]
fn pc2_has_its_spacing_and_every_kept_frame() {
    for ((flags, frames), spacing) in RUNS.into_iter().zip([1.0, 2.0, 1.0, 1.0]) {
        let (bytes, positions) = export("a.pc2", flags);
        assert_eq!(bytes[..12], *b"POINTCACHE2\0");
        assert_eq!(words::<u32>(&bytes[12..20]), [1, VERTICES as u32]);
        assert_eq!(words::<f32>(&bytes[20..28]), [frames[0] as f32, spacing]);
        assert_eq!(words::<u32>(&bytes[28..32]), [frames.len() as u32]);
        assert_eq!(words::<Vec3>(&bytes[32..]), positions.concat());
    }
}

struct Gltf {
    json: Value,
    buffer: Vec<u8>,
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

impl Gltf {
    fn new(bytes: &[u8]) -> Self {
        let header = words::<u32>(&bytes[..16]);
        assert_eq!((&bytes[..4], header[1], header[2] as usize, header[3] % 4), (&b"glTF"[..], 2, bytes.len(), 0));
        let (json, rest) = bytes[20..].split_at(header[3] as usize);
        let gltf = Self { json: serde_json::from_slice(json).unwrap(), buffer: rest[8..].to_vec() };
        assert_eq!(number(&gltf.json["buffers"][0]["byteLength"]), gltf.buffer.len());
        gltf
    }

    fn view(&self, owner: &Value) -> &[u8] {
        let view = &self.json["bufferViews"][number(&owner["bufferView"])];
        &self.buffer[number(&view["byteOffset"])..][..number(&view["byteLength"])]
    }

    fn read<T: bytemuck::Pod>(&self, index: &Value) -> Vec<T> {
        let accessor = &self.json["accessors"][number(index)];
        let (count, sparse) = (number(&accessor["count"]), &accessor["sparse"]);
        if sparse.is_null() {
            return words(&self.view(accessor)[number(&accessor["byteOffset"])..][..count * size_of::<T>()]);
        }
        let mut all = vec![T::zeroed(); count];
        for (at, value) in words::<u32>(self.view(&sparse["indices"])).iter().zip(words(self.view(&sparse["values"]))) {
            all[*at as usize] = value;
        }
        all
    }

    /// An attribute of all meshes at one of the animation's keys.
    fn play(&self, attribute: &str, key: usize) -> Vec<Vec3> {
        let morph = |mesh: &Value| {
            let primitive = &mesh["primitives"][0];
            let mut values = self.read::<Vec3>(&primitive["attributes"][attribute]);
            let targets = primitive["targets"].as_array().map_or(&[][..], Vec::as_slice);
            for (index, target) in targets.iter().enumerate() {
                let weights = self.read::<f32>(&self.json["animations"][0]["samplers"][0]["output"]);
                for (value, change) in values.iter_mut().zip(self.read::<Vec3>(&target[attribute])) {
                    *value += weights[key * targets.len() + index] * change;
                }
            }
            values
        };
        self.json["meshes"].as_array().unwrap().iter().flat_map(morph).collect()
    }
}

#[test]
fn glb_morphs_through_every_kept_frame_at_its_time() {
    for (flags, frames) in RUNS {
        let (bytes, positions) = export("a.glb", flags);
        let gltf = Gltf::new(&bytes);
        for (key, expected) in positions.iter().enumerate() {
            let played = gltf.play("POSITION", key);
            assert_eq!(played.len(), VERTICES);
            assert!(played.iter().zip(expected).all(|(played, expected)| played.distance(*expected) < 1e-7));
            assert!(gltf.play("NORMAL", key).iter().all(|normal| normal.is_normalized() && normal.y > 0.0));
        }
        if frames.len() == 1 {
            assert!(gltf.json["animations"].is_null());
        } else {
            let times: Vec<_> = frames.iter().map(|&frame| (f64::from(frame) / FPS) as f32).collect();
            assert_eq!(gltf.read::<f32>(&gltf.json["animations"][0]["samplers"][0]["input"]), times);
        }
        let second = &gltf.json["meshes"][1]["primitives"][0];
        assert_eq!(gltf.read::<u32>(&second["indices"]), [0, 2, 1, 1, 2, 3]);
        assert_eq!(gltf.read::<[f32; 2]>(&second["attributes"]["TEXCOORD_0"])[1], [1.0, 1.0]);
    }
}

#[test]
fn usda_samples_each_cloth_at_the_frame_numbers() {
    for (flags, frames) in RUNS {
        let (bytes, positions) = export("a.usda", flags);
        let text = String::from_utf8(bytes).unwrap();
        let range = format!("startTimeCode = {}\n    endTimeCode = {}\n", frames[0], frames[frames.len() - 1]);
        assert_mentions(&text, &[&range, "timeCodesPerSecond = 29.97\n", "Mesh \"red_sheet\"", "Mesh \"cloth1\""]);
        let mut played = vec![Vec::<f32>::new(); frames.len()];
        for block in text.split("points.timeSamples = {\n").skip(1) {
            for (index, line) in block.lines().take_while(|line| line.trim() != "}").enumerate() {
                let (time_code, points) = line.trim().split_once(':').unwrap();
                assert_eq!(time_code, frames[index].to_string());
                let numbers = points.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty());
                played[index].extend(numbers.map(|word| word.parse::<f32>().unwrap()));
            }
        }
        assert_eq!(played.concat(), bytemuck::cast_slice::<_, f32>(&positions.concat()));
    }
}

#[test]
fn any_text_can_name_a_cloth() {
    let folder = Folder::new();
    let cloth = |name| format!("[[cloth]]\nname = {name}\ngrid = {{ particles = [2, 2], size = [1, 1] }}\n");
    folder.write("scene.toml", &[r#""1 \"é\"\\\n""#, "'a b'", "'a_b'"].map(cloth).concat());
    folder.run("run scene.toml --backend reference --frames 1 --out a.glb --out a.usda --out a.obj").succeeded();
    assert_eq!(Gltf::new(&folder.read("a.glb")).json["nodes"][0]["name"], "1 \"é\"\\\n");
    let prims = [r#"Mesh "_1______""#, r#"displayName = "1 \"é\"\\\012""#, r#"Mesh "a_b""#, r#"Mesh "a_b_2""#];
    assert_mentions(&folder.text("a.usda"), &prims);
    assert_mentions(&folder.text("a.obj"), &["g 1_\"é\"__\n", "g a_b\n", "g a_b_2\n"]);
}

#[test]
fn a_glb_that_would_pass_its_limits_is_refused() {
    let folder = Folder::new();
    let create = |side, states| {
        let mut scene = Scene::from_toml(SCENE).unwrap();
        scene.cloths = vec![Cloth::grid([side; 2], [10.0; 2])];
        let mut options = RecordOptions::default();
        options.states = Some(states);
        Recorder::create(&Model::new(&scene).unwrap(), &[folder.path("a.glb")], options).map(drop)
    };
    create(256, 2700).unwrap();
    for (side, states, limit) in [(256, 2731, "4 GiB"), (2, 65_537, "65536 frames"), (2, u64::MAX, "65536 frames")] {
        let error = create(side, states).unwrap_err();
        assert!(error.is_bad_input());
        assert_mentions(&error.to_string(), &["a.glb", limit, "--every"]);
    }
    assert_eq!(folder.names(), ["scene.toml"]);
}

#[test]
fn a_repeated_state_is_written_once_and_an_earlier_one_fails() {
    let mut simulation = start(&Scene::from_toml(SCENE).unwrap(), Backend::Reference);
    let [first, second] = [0, 1].map(|frames| step_frames(&mut simulation, frames));
    for name in ["a.pc2", "a.glb", "a.usda"] {
        let folder = Folder::new();
        let record = |states: &[&muslin::State], last: &muslin::State| {
            let mut recorder = Recorder::create(simulation.model(), &[folder.path(name)], Default::default())?;
            states.iter().try_for_each(|&state| recorder.record(state.clone()))?;
            recorder.finish(last.clone())
        };
        record(&[&first], &second).unwrap();
        let once = folder.read(name);
        record(&[&first, &second], &second).unwrap();
        assert_mentions(&record(&[&second], &first).unwrap_err().to_string(), &["new recorder"]);
        assert_eq!(folder.read(name), once);
    }
}

#[test]
fn rigid_bodies_are_written_with_or_without_cloth() {
    let folder = Folder::new();
    folder
        .run("run tumble --backend cpu --frames 2 --out a.usda --out a.npz --out a.png --picture-size 32x24")
        .succeeded();
    assert_mentions(
        &folder.text("a.usda"),
        &["def Xform \"box\"", "def Cube", "xformOp:scale = (0.2, 0.11, 0.025)", "2: (0.99"],
    );
    assert_mentions(&String::from_utf8_lossy(&folder.read("a.npz")), &["colliders.npy", "(3, 1, 7,)"]);
    folder.run("run tumble --out a.obj").failed(2, &["a.obj", "only cloth"]);
}
