//! Damaged files through every reader, and on into a step. Each is refused or simulated, and none panics.
//!
//! `MUSLIN_FUZZ_ROUNDS=100000 cargo test -- fuzz damage` searches longer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use muslin::{Backend, Checkpoint, Model, Scene, Simulation};

use crate::support::*;

const WORDS: [&str; 18] = [
    "0",
    "-1",
    "1",
    "2",
    "7",
    "0.5",
    "1e-30",
    "1e-4",
    "9999",
    "65536",
    "4294967295",
    "1e30",
    "1e308",
    "nan",
    "[]",
    "true",
    "\"\"",
    "null",
];

fn rounds() -> u64 {
    std::env::var("MUSLIN_FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap())
}

/// Mostly other numbers, since those get past a parser.
fn damaged(sample: &[u8], seed: u64) -> Vec<u8> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), sample.to_vec());
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let start = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
        let end = (start..bytes.len()).find(|&at| !b"0123456789.e-".contains(&bytes[at])).unwrap_or(bytes.len());
        match random.u8(..8) {
            0 => bytes[at] = random.u8(..),
            1 => bytes[at] = random.alphanumeric() as u8,
            _ => drop(bytes.splice(start..end, random.choice(WORDS).unwrap().bytes())),
        }
    }
    bytes
}

fn try_scene(path: &Path) -> muslin::Result<()> {
    let model = Model::new(&Scene::open(path)?)?;
    if model.particles() > 2000 || model.max_iterations() > Some(2000) {
        return Ok(());
    }
    let mut simulation = Simulation::with_options(model.scene(), Backend::Cpu)?;
    simulation.checkpoint()?;
    simulation.step_part(2)?;
    simulation.state()?.measure().map(drop)
}

/// `attempt` gets each seed. Some must get through, or the damage tests only the parser.
fn search(name: &str, attempt: impl Fn(u64) -> muslin::Result<()>) {
    let outcomes: Vec<_> =
        (0..rounds()).map(|seed| catch_unwind(AssertUnwindSafe(|| attempt(seed).is_ok())).map_err(|_| seed)).collect();
    let panics: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.err()).collect();
    assert!(panics.is_empty(), "{name} panics with the seeds {panics:?}");
    assert!(outcomes.contains(&Ok(true)) && outcomes.contains(&Ok(false)), "{name}");
}

#[test]
fn scenes_and_the_files_that_they_name() {
    let (folder, names) = (tempfile::tempdir().unwrap(), ["scene.toml", "patch.obj", "pins.txt"]);
    let samples = names.map(|name| std::fs::read(Path::new(FIXTURES).join(name)).unwrap());
    search("the scene", |seed| {
        for (index, (name, sample)) in (0..).zip(names.iter().zip(&samples)) {
            let is_chosen = index == (seed % 8).saturating_sub(5);
            std::fs::write(folder.path().join(name), if is_chosen { damaged(sample, seed) } else { sample.clone() })
                .unwrap();
        }
        try_scene(&folder.path().join(names[0]))
    });
}

#[test]
fn skins_and_their_animations() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), ["LINEAR", "CUBICSPLINE"].map(crate::skins::arm));
    let scene = "[[cloth]]\ngrid = { particles = [2, 2], size = [0.1, 0.1] }\nposition = [1, 0, 0]\n\
                 pin = [{ vertices = [0], attach = 'arm', joint = 'Elbow' }]\n\
                 [[collider]]\nname = 'arm'\nshape = 'mesh'\nmesh = { file = 'arm.gltf', animation = 'Wave', scale = 0.01 }";
    std::fs::write(folder.path().join("scene.toml"), scene).unwrap();
    search("the skin", |seed| {
        std::fs::write(folder.path().join("arm.gltf"), damaged(samples[seed as usize % 2].as_bytes(), seed)).unwrap();
        try_scene(&folder.path().join("scene.toml"))
    });
}

#[test]
fn sewing_patterns_and_the_keys_of_garments() {
    let folder = tempfile::tempdir().unwrap();
    let scene = r##"
        collider = [{ name = "ball", shape = "sphere", radius = 0.02, position = [0.02, -0.03, 0.02] }]
        [[cloth]]
        shrinkage = 0.01
        ignored_motion = 0.5
        teleport_distance = 1
        render_mesh = { subdivisions = 1, thickness = 0.001 }
        part = [{ name = "yoke", shrinkage = 0.1 }]
        pin = [{ vertices = [0, 1], attach = "ball", max_distance = 0.01, weight = 0.5, start = 0 }]
        sewing_pattern.spacing = 0.02
        sewing_pattern.json = """{"pattern": {"panels": {"yoke": {"translation": [0, 0, 0], "rotation": [90, 0, 0],
            "vertices": [[0, 0], [6, 0], [6, 6], [3, 2], [0, 6]], "edges": [
            {"endpoints": [0, 1], "curvature": {"type": "circle", "params": [5, 0, 1]}},
            {"endpoints": [1, 2], "curvature": {"type": "cubic", "params": [[0.3, -0.1], [0.6, 0.1]]}},
            {"endpoints": [2, 3]}, {"endpoints": [3, 4]}, {"endpoints": [4, 0]}]}},
            "stitches": [[{"panel": "yoke", "edge": 2}, {"panel": "yoke", "edge": 3}]]}}"""
    "##;
    search("the pattern", |seed| {
        std::fs::write(folder.path().join("scene.toml"), damaged(scene.as_bytes(), seed)).unwrap();
        try_scene(&folder.path().join("scene.toml"))
    });
}

/// The checksum is made to fit, as if a faulty program had written it.
#[test]
fn checkpoints() {
    const HEADER_BYTES: usize = 38;
    let scene = Scene::open(format!("{FIXTURES}/scene.toml")).unwrap();
    let mut saved = start(&scene, Backend::Cpu);
    saved.step().unwrap();
    let sample = saved.checkpoint().unwrap().to_bytes();
    search("the checkpoint", |seed| {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), sample.clone());
        (0..3).for_each(|_| {
            bytes[random.usize(HEADER_BYTES..sample.len())] = random.choice([0, 1, 0x7f, 0xff, 0x43]).unwrap()
        });
        let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[HEADER_BYTES..]);
        bytes[HEADER_BYTES - 8..HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
        let mut simulation = start(&scene, Backend::Cpu);
        simulation.restore(&Checkpoint::from_bytes(&bytes)?)?;
        simulation.step_part(8).map(drop)
    });
}
