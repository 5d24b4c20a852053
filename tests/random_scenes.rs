//! Seeded random scenes of the kinds that users make, under default settings.

use fastrand::Rng;
use muslin::glam::{DVec3, Vec3};
use muslin::scene::{Cloth, Collider, Fabric, Integrator, Mesh, Pin, Shape};
use muslin::{Backend, Scene, State};

use crate::support::*;

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(random.f64())
}

fn vector(random: &mut Rng, sizes: [f64; 3]) -> DVec3 {
    sizes.map(|size| size * (2.0 * random.f64() - 1.0)).into()
}

/// It stays within 0.2 m of its position.
fn collider(random: &mut Rng) -> Collider {
    let collider = match random.u32(0..5) {
        0 => Collider::sphere(between(random, 0.02, 0.2)),
        1 => Collider::capsule(between(random, 0.02, 0.08), between(random, 0.05, 0.2)),
        2 => Collider::capsule(between(random, 0.0005, 0.01), 0.38),
        3 => Collider::cuboid(DVec3::from([(); 3].map(|()| between(random, 0.01, 0.22)))),
        _ => Collider::mesh(Mesh::disc(between(random, 0.05, 0.2), random.u32(2..5))),
    };
    collider.rotated(vector(random, [180.0; 3])).with_friction(random.f64())
}

/// Cloths fall on colliders that keep clear of each other and of the floor, so that nothing has to be crushed or torn.
fn scene(seed: u64) -> Scene {
    let (random, mut scene) = (&mut Rng::with_seed(seed), Scene::default());
    let has_pins = random.u32(0..4) == 0;
    for layer in 0..random.u32(1..3) {
        let size = between(random, 0.3, 0.7);
        let mut cloth = match random.bool() {
            true => Cloth::grid([random.u32(6..14), random.u32(6..14)], [size; 2]),
            false => Cloth::mesh(Mesh::disc(size / 2.0, random.u32(3..7))),
        };
        cloth =
            cloth.made_of(Fabric::ALL[random.usize(..Fabric::ALL.len())]).rotated(vector(random, [5.0, 180.0, 0.0]));
        cloth.position = vector(random, [0.1, 0.0, 0.1]) + DVec3::Y * (0.26 + 0.08 * f64::from(layer));
        cloth.velocity = DVec3::NEG_Y * between(random, 0.01, 3.0) * f64::from(!has_pins);
        scene.cloths.push(if has_pins { cloth.pinned(Pin::vertices([0, 3])) } else { cloth });
    }
    let drift = vector(random, [0.5, 0.0, 0.5]) * f64::from(!has_pins && random.bool());
    for place in 0..random.u32(1..3) {
        let mut collider = collider(random).at([0.45 * f64::from(place), 0.0, 0.0]).moving(drift);
        collider.angular_velocity = vector(random, [3.0; 3]) * f64::from(drift != DVec3::ZERO);
        scene.colliders.push(collider);
    }
    scene.colliders.push(Collider::plane().at([0.0, -0.25, 0.0]));
    if random.u32(0..3) == 0 {
        let body = [Collider::sphere(0.04), Collider::capsule(0.02, 0.06), Collider::cuboid(DVec3::splat(0.06))];
        let body = body[random.usize(..3)].clone().with_mass(between(random, 0.01, 0.2));
        scene
            .colliders
            .push(body.at(vector(random, [0.1, 0.0, 0.1]) + DVec3::Y * 0.45).rotated(vector(random, [180.0; 3])));
    }
    scene.solver.integrator = Integrator::ALL[if random.bool() { 0 } else { random.usize(..Integrator::ALL.len()) }];
    scene.solver.fps = [24.0, 30.0, 60.0, 60.0][random.usize(..4)];
    scene.world.wind = vector(random, [3.0, 0.0, 3.0]) * f64::from(random.bool());
    scene
}

/// Flat cells may cut a little into a round shape, but never through its axis.
fn fault(state: &State) -> Option<String> {
    let (measured, mut sharp) = (state.measure().unwrap(), state.clone());
    let mut threaded = 0;
    for (collider, placed) in state.model().scene().colliders.iter().zip(&mut sharp.colliders) {
        if let Shape::Capsule { length, .. } = collider.shape {
            let axis = [-0.5, 0.5].map(|share| placed.position + placed.orientation * DVec3::Y * share * length);
            threaded += triangles_threaded(state, axis);
        }
        if matches!(collider.shape, Shape::Capsule { .. } | Shape::Sphere { .. }) {
            placed.position = DVec3::Y * 1e3;
        }
    }
    let counts = [state.crossings().unwrap(), sharp.collider_crossings().unwrap(), threaded as u64];
    let is_sound = state.positions.iter().copied().all(Vec3::is_finite)
        && counts == [0; 3]
        && measured.max_penetration < 1e-3
        && measured.max_strain < 1.0;
    (!is_sound).then(|| format!("frame {}: crossings {counts:?}, {measured:.4?}", state.frame))
}

/// Cloth is hooked on the rim of a spinning disc in the first three, and struck against a collider by a rigid body in the others.
const HARD_SEEDS: [u64; 8] = [220, 361, 440, 16, 375, 463, 649, 873];

/// `MUSLIN_FUZZ_ROUNDS` asks for more than the `usual` count.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("MUSLIN_FUZZ_ROUNDS").map_or(usual, |count| count.parse().unwrap())
}

/// Returns its path.
fn save(scene: &Scene, name: &str) -> String {
    let path = format!("{}/{name}.toml", env!("CARGO_TARGET_TMPDIR"));
    scene.save(&path).unwrap();
    path
}

#[test]
fn nothing_is_pierced_sunk_in_or_torn() {
    let others = [(0, Backend::Reference), (0, Backend::Gpu), (220, Backend::Gpu), (463, Backend::Gpu)];
    let runs = seeds(12).chain(HARD_SEEDS).map(|seed| (seed, Backend::Cpu)).chain(others);
    let faults = runs.filter_map(|(seed, backend)| {
        let scene = scene(seed);
        let mut simulation = start(&scene, backend);
        let fault = (0..(0.6 * scene.solver.fps) as u32).find_map(|_| fault(&step_frames(&mut simulation, 1)))?;
        let path = save(&scene, &format!("random-{seed}"));
        Some(format!("{path} on {backend} by {}, {fault}", scene.solver.integrator))
    });
    let faults: Vec<_> = faults.inspect(|fault| eprintln!("{fault}")).collect();
    assert!(faults.is_empty(), "{} scenes fail", faults.len());
}

/// Every other scene has bounces.
#[cfg(feature = "cli")]
#[test]
fn compare_passes_both_backends() {
    let scenes = seeds(2).map(|seed| {
        let (mut scene, mut random) = (scene(2000 + seed), Rng::with_seed(seed));
        scene.colliders.iter_mut().for_each(|collider| collider.restitution = (seed % 2) as f64 * 0.8 * random.f64());
        scene.duration = 0.4;
        save(&scene, &format!("compared-{seed}"))
    });
    let (paths, folder) = (Vec::from_iter(scenes), command::Folder::new());
    let faults =
        paths.iter().flat_map(|path| ["cpu", "gpu"].map(|backend| (path, backend))).filter(|(path, backend)| {
            let ended = command::finish(folder.command(&format!("compare --backend {backend}")).arg(path));
            (ended.code != Some(0)).then(|| eprintln!("{path} on {backend}: {}", ended.stderr)).is_some()
        });
    assert_eq!(faults.count(), 0);
}
