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

    fn read<T: bytemuck::Pod>(&self, index: &Value) -> Vec<T> {
        let accessor = &self.json["accessors"][number(index)];
        assert!(accessor["sparse"].is_null(), "glTFast reads no sparse weights");
        let view = &self.json["bufferViews"][number(&accessor["bufferView"])];
        let bytes = &self.buffer[number(&view["byteOffset"])..][..number(&view["byteLength"])];
        words(&bytes[number(&accessor["byteOffset"])..][..number(&accessor["count"]) * size_of::<T>()])
    }

    /// A property of a node at `time`, if the animation drives it.
    fn sample(&self, node: usize, path: &str, time: f32) -> Option<Vec<f32>> {
        let animation = &self.json["animations"][0];
        let is_its = |channel: &&Value| channel["target"]["node"] == node && channel["target"]["path"] == path;
        let sampler =
            &animation["samplers"][number(&animation["channels"].as_array()?.iter().find(is_its)?["sampler"])];
        let (times, output) = (self.read::<f32>(&sampler["input"]), &sampler["output"]);
        let values = if path == "scale" { self.read::<[f32; 3]>(output).concat() } else { self.read(output) };
        let keys: Vec<_> = values.chunks(values.len() / times.len()).collect();
        let key = times.iter().rposition(|&start| start <= time).unwrap_or(0);
        if key + 1 == times.len() || sampler["interpolation"] == "STEP" {
            return Some(keys[key].to_vec());
        }
        let share = ((time - times[key]) / (times[key + 1] - times[key])).max(0.0);
        Some(keys[key].iter().zip(keys[key + 1]).map(|(from, to)| from + share * (to - from)).collect())
    }

    /// An attribute of all meshes that show at `time`, in the scene's order.
    fn play(&self, attribute: &str, time: f32) -> Vec<Vec3> {
        let roots = self.json["scenes"][0]["nodes"].as_array().unwrap();
        roots.iter().flat_map(|root| self.play_node(number(root), attribute, time)).collect()
    }

    fn play_node(&self, index: usize, attribute: &str, time: f32) -> Vec<Vec3> {
        let node = &self.json["nodes"][index];
        if let Some(children) = node["children"].as_array() {
            return children.iter().flat_map(|child| self.play_node(number(child), attribute, time)).collect();
        }
        if let Some(scale) = self.sample(index, "scale", time).filter(|scale| *scale != [1.0; 3]) {
            assert_eq!(scale, [0.0; 3]);
            return Vec::new();
        }
        let primitive = &self.json["meshes"][number(&node["mesh"])]["primitives"][0];
        let targets = primitive["targets"].as_array().map_or(&[][..], Vec::as_slice);
        let weights = self.sample(index, "weights", time).unwrap_or_default();
        assert!(targets.len() == weights.len() && targets.len() <= 256, "Bevy takes 256 targets");
        let mut values = self.read::<Vec3>(&primitive["attributes"][attribute]);
        for (target, weight) in targets.iter().zip(weights).filter(|&(_, weight)| weight != 0.0) {
            let changes = self.read::<Vec3>(&target[attribute]);
            values.iter_mut().zip(changes).for_each(|(value, change)| *value += weight * change);
        }
        values
    }

    #[track_caller]
    fn assert_shows(&self, time: f32, expected: &[Vec3]) {
        let played = self.play("POSITION", time);
        assert_eq!(played.len(), VERTICES, "at {time} s");
        assert!(largest_distance(&played, expected) < 1e-7, "at {time} s");
    }
}

#[test]
fn glb_morphs_through_every_kept_frame_at_its_time() {
    for (flags, frames) in RUNS {
        let (bytes, positions) = export("a.glb", flags);
        let gltf = Gltf::new(&bytes);
        let times: Vec<_> = frames.iter().map(|&frame| (f64::from(frame) / FPS) as f32).collect();
        for (&time, expected) in times.iter().zip(&positions) {
            gltf.assert_shows(time, expected);
            assert!(gltf.play("NORMAL", time).iter().all(|normal| normal.is_normalized() && normal.y > 0.0));
        }
        if frames.len() == 1 {
            assert!(gltf.json["animations"].is_null());
        } else {
            assert_eq!(gltf.read::<f32>(&gltf.json["animations"][0]["samplers"][0]["input"]), times);
        }
        let second = &gltf.json["meshes"][1]["primitives"][0];
        assert_eq!(gltf.read::<u32>(&second["indices"]), [0, 2, 1, 1, 2, 3]);
        assert_eq!(gltf.read::<[f32; 2]>(&second["attributes"]["TEXCOORD_0"])[1], [1.0, 1.0]);
    }
}

#[test]
fn a_long_glb_passes_from_mesh_to_mesh_without_a_jump() {
    // The rate keeps the fall short, and makes every time exact.
    for (frames, meshes) in [(256, 1), (257, 2), (511, 2), (800, 4)] {
        let (bytes, positions) = export("a.glb", &format!("--set solver.fps=4096 --frames {frames}"));
        let gltf = Gltf::new(&bytes);
        assert_eq!(gltf.json["meshes"].as_array().unwrap().len(), 2 * meshes);
        for (frame, pair) in positions.windows(2).enumerate() {
            let between: Vec<_> = pair[0].iter().zip(&pair[1]).map(|(from, to)| from.midpoint(*to)).collect();
            gltf.assert_shows((frame as f32 + 0.5) / 4096.0, &between);
            gltf.assert_shows((frame as f32 + 1.0) / 4096.0, &pair[1]);
        }
        // Without the animation, each cloth shows once.
        let is_shown = |node: &&Value| !node["mesh"].is_null() && node["scale"].is_null();
        assert_eq!(gltf.json["nodes"].as_array().unwrap().iter().filter(is_shown).count(), 2);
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

#[test]
fn exports_keep_parts_and_split_uvs_and_can_carry_the_character() {
    let folder = Folder::new();
    let positions = "v 0 2 0\nv 0.1 2 0\nv 0 2 0.1\nv 0.1 2 0.1\nvt 0 0\nvt 1 0\nvt 0 1\nvt 5 5\nvt 6 5\nvt 5 6\n";
    folder.write("patch.obj", &format!("{positions}usemtl Lace\nf 1/1 3/3 2/2\nusemtl Felt\nf 2/4 3/5 4/6\n"));
    let runner = "{ name = 'runner', shape = 'mesh', mesh = { figure = true, animation = 'Run' } }";
    folder.write("a.toml", &format!("cloth = [{{ mesh.file = 'patch.obj' }}]\ncollider = [{runner}]"));
    folder.run_driverless("run a.toml --frames 4 --characters --out a.glb --out a.usda --out a.obj").succeeded();
    assert_mentions(&folder.text("a.obj"), &["usemtl Lace", "usemtl Felt", "vt 6 5"]);
    assert_mentions(&folder.text("a.usda"), &["GeomSubset \"Lace\"", "GeomSubset \"Felt\"", "Mesh \"runner\""]);

    let gltf = Gltf::new(&folder.read("a.glb"));
    let primitives = gltf.json["meshes"][0]["primitives"].as_array().unwrap();
    for (primitive, (name, least)) in primitives.iter().zip([("Lace", 0.0), ("Felt", 5.0)]) {
        assert_eq!(gltf.json["materials"][number(&primitive["material"])]["name"], name);
        let uvs = gltf.read::<[f32; 2]>(&primitive["attributes"]["TEXCOORD_0"]);
        let corners = gltf.read::<u32>(&primitive["indices"]);
        assert!(corners.len() == 3 && corners.iter().all(|&own| (least..=least + 1.0).contains(&uvs[own as usize][0])));
    }
    let [first, last] = [0.0, 4.0 / 60.0].map(|time| gltf.play("POSITION", time));
    assert!(primitives.len() == 2 && last[4..6].iter().all(|copy| last[1..3].contains(copy)));
    assert!((0.05..0.5).contains(&largest_distance(&first[6..], &last[6..])));
}

#[test]
fn a_resumed_run_exports_a_cached_character_as_a_whole_run_does() {
    let folder = Folder::new();
    let samples = (0..5).flat_map(|frame| [Vec3::ZERO, Vec3::X, Vec3::Z].map(|corner| corner + Vec3::Y * frame as f32));
    let samples = Vec::from_iter(samples);
    let header = [1_u32, 3, 0.0_f32.to_bits(), 1.0_f32.to_bits(), 5];
    let cache = [&b"POINTCACHE2\0"[..], bytemuck::cast_slice(&header), bytemuck::cast_slice(&samples)];
    std::fs::write(folder.path("a.pc2"), cache.concat()).unwrap();
    folder.write("a.obj", "v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3\n");
    let cloth = "{ grid = { particles = [2, 2], size = [1, 1] }, position = [5, 0, 0] }";
    let collider = "{ shape = 'mesh', mesh = { file = 'a.obj', cache = 'a.pc2' } }";
    folder.write("a.toml", &format!("cloth = [{cloth}]\ncollider = [{collider}]"));
    for flags in [
        "4 --out whole.usda",
        "2 --out part.usda --checkpoint a.state",
        "4 --out part.usda --checkpoint a.state --resume a.state",
    ] {
        folder.run_driverless(&format!("run a.toml --characters --frames {flags}")).succeeded();
    }
    assert_mentions(&folder.text("whole.usda"), &["(1, 1, 0)", "(1, 4, 0)"]);
    assert_eq!(folder.text("part.usda"), folder.text("whole.usda"));
}
