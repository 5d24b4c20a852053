//! Cloth that varies from place to place, and cloth under pressure.

use muslin::glam::Vec3;
use muslin::scene::{Channel, Cloth, Fabric, Map, Mesh, Part, Pin, Quantity};
use muslin::{Backend, Model, Scene, WarningKind};

use crate::support::*;

const ROWS: usize = 9;

/// It hangs 0.4 m down from the origin in two parts, and its red grows from 0 to 1 on the way.
fn strip() -> Cloth {
    let vertex = |index: usize| {
        format!("v {} {} 0 {} 1 0\n", 0.05 * (index % 2) as f64, -0.05 * (index / 2) as f64, (index / 2) as f64 / 8.0)
    };
    let face = |row: usize| {
        format!(
            "usemtl {}\nf {} {} {} {}\n",
            ["upper", "lower"][row / 4],
            2 * row + 1,
            2 * row + 3,
            2 * row + 4,
            2 * row + 2
        )
    };
    let text: String = (0..2 * ROWS).map(vertex).chain((0..ROWS - 1).map(face)).collect();
    let mut strip = Cloth::mesh(Mesh::from_bytes("strip.obj", text.into_bytes())).made_of(stretchy(10.0));
    strip.material.shear = 0.1;
    strip.pinned(Pin::vertices([0, 1]))
}

fn mapped(quantity: Quantity, factor: f64) -> Cloth {
    let mut strip = strip();
    strip.maps.push(Map::values(quantity, [factor; 2 * ROWS]));
    strip
}

/// In m, once it is at rest.
fn length(cloth: Cloth, gravity: f64, backend: Backend) -> f64 {
    let mut scene = scene_of([cloth]);
    (scene.world.gravity.y, scene.world.drag) = (-gravity, 50.0);
    -mean(&step_seconds(&mut start(&scene, backend), 0.8).positions[2 * ROWS - 2..]).y
}

#[test]
fn maps_scale_stretch_and_mass() {
    let exact = 0.175 * GRAVITY * 0.16 / 20.0;
    for backend in BACKENDS {
        assert_within(length(mapped(Quantity::Stretch, 4.0), GRAVITY, backend) - 0.4, exact / 4.0, 0.02, backend);
        assert_within(length(mapped(Quantity::Mass, 0.5), GRAVITY, backend) - 0.4, exact / 2.0, 0.02, backend);
    }
}

#[test]
fn a_bending_map_is_a_stiffer_material() {
    let [mut scaled, mut stiffer] = [mapped(Quantity::Bending, 50.0), strip()]
        .map(|strip| strip.rotated([90.0, 0.0, 0.0]).pinned(Pin::vertices([2, 3])));
    (scaled.material.bending, stiffer.material.bending) = ([2e-4; 2], [1e-2; 2]);
    let [scaled, stiffer] = [scaled, stiffer].map(|strip| length(strip, GRAVITY, Backend::Cpu));
    assert!((0.02..0.3).contains(&stiffer), "{stiffer}");
    assert_within(scaled, stiffer, 0.01, "drop");
}

#[test]
fn shrinkage_goes_by_parts_and_by_vertex_colours_and_keeps_the_mass() {
    let (mut by_part, mut by_color) = (strip(), strip());
    by_part.parts.push(Part::named("lower"));
    (by_part.parts[0].shrinkage, by_color.shrinkage) = (Some(0.02), 0.02);
    by_color.maps.push(Map::color(Quantity::Shrinkage, Channel::Red));
    for cloth in [by_part, by_color] {
        assert_within(Model::new(&scene_of([cloth.clone()])).unwrap().cloths()[0].mass(), 0.175 * 0.02, 1e-5, "mass");
        assert_within(0.4 - length(cloth, 0.0, Backend::Cpu), 0.004, 0.05, "length");
    }
}

#[test]
fn a_part_has_its_own_material() {
    let mut cloth = strip();
    let mut lower = cloth.material;
    (lower.density, lower.stretch) = (0.35, [40.0; 2]);
    cloth.parts.push(Part::named("lower"));
    cloth.parts[0].material = Some(lower);
    let [upper, own] = [(0.175 * 0.02 + 0.35 * 0.04) / 10.0, 0.35 * 0.02 / 40.0];
    assert_within(length(cloth, GRAVITY, Backend::Cpu) - 0.4, GRAVITY * (upper + own), 0.02, "extension");
}

#[test]
fn bad_maps_and_parts_are_refused() {
    let with = |change: &dyn Fn(&mut Cloth)| {
        let mut cloth = strip();
        change(&mut cloth);
        Model::new(&scene_of([cloth])).unwrap_err().to_string()
    };
    assert_mentions(
        &with(&|cloth| cloth.maps.push(Map::values(Quantity::Mass, [1.0; 3]))),
        &["map.0", "3 values", "18 vertices"],
    );
    assert_mentions(
        &with(&|cloth| cloth.maps.push(Map::color(Quantity::Stretch, Channel::Red))),
        &["vertex 0 by 0", "range"],
    );
    assert_mentions(&with(&|cloth| cloth.maps.push(Map::values(Quantity::Bending, [f64::NAN; 18]))), &["NaN"]);
    assert_mentions(&with(&|cloth| cloth.maps.push(Map::color(Quantity::Shrinkage, Channel::Red))), &["no shrinkage"]);
    assert_mentions(&with(&|cloth| cloth.parts.push(Part::named("lowr"))), &["part.0.name", "`lower`"]);
    assert_mentions(&with(&|cloth| cloth.pressure = 5.0), &["open between vertices", "pressure"]);
}

fn drum(height: f32) -> Cloth {
    Cloth::mesh(tube(&[[0.0, height], [0.05, height], [0.1, height], [0.1, 0.0], [0.05, 0.0], [0.0, 0.0]], 12))
        .made_of(Fabric::Jersey)
}

#[test]
fn pressure_inflates_either_winding_and_pushes_nowhere() {
    let inverted =
        Cloth::mesh(tube(&[[0.0, 0.0], [0.05, 0.0], [0.1, 0.0], [0.1, 0.05], [0.05, 0.05], [0.0, 0.05]], 12))
            .made_of(Fabric::Jersey);
    for (mut cloth, backend) in [drum(0.05), inverted, drum(0.05)].into_iter().zip(BACKENDS) {
        cloth.pressure = 20.0;
        let mut scene = scene_of([cloth]);
        (scene.world.gravity.y, scene.world.drag) = (0.0, 30.0);
        let state = step_frames(&mut start(&scene, backend), 30);
        assert!(state.positions[0].distance(state.positions[71]) > 0.09, "{backend}");
        assert!(state.positions[0].midpoint(state.positions[71]).abs_diff_eq(Vec3::Y * 0.025, 2e-3), "{backend}");
        scene.cloths[0].pressure = 1e4;
        assert_mentions(&Model::new(&scene).unwrap_err().to_string(), &["pressure", "without end"]);
    }
}

#[test]
fn a_solidified_sheet_is_noticed() {
    let warns = |scene: Scene| {
        Model::new(&scene)
            .unwrap()
            .warnings()
            .iter()
            .any(|own| own.kind() == WarningKind::Solidified && own.contains("render_mesh"))
    };
    assert!(warns(scene_of([drum(0.002)])) && !warns(scene_of([drum(0.05)])));
}

#[test]
fn limits_hold_for_the_product_of_maps_and_for_the_softest_part() {
    let mut twice = mapped(Quantity::Stretch, 100.0);
    twice.maps.push(twice.maps[0].clone());
    assert_mentions(&Model::new(&scene_of([twice])).unwrap_err().to_string(), &["cloth.0.map", "by 10000"]);
    let soft = "cloth.0.part=[{ name = 'top', material = { stretch = 5 } }]";
    let error = Scene::open_with("pillow", &[soft]).and_then(|scene| Model::new(&scene)).unwrap_err();
    assert_mentions(&error.to_string(), &["pressure", "without end"]);

    let mut slack = Cloth::grid([3, 3], [0.1; 2]);
    slack.springs = Some(muslin::scene::Springs::new(0.0, 0.0, 1.0));
    assert!(Model::new(&scene_of([slack])).is_ok());
}
