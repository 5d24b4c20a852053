//! Scenes that are refused, with the place, the value and the remedy; and odd ones that are not.

use muslin::scene::{BuiltIn, Fabric, Material};
use muslin::{Model, Scene};

use crate::support::*;

const CLOTH: &str = "[[cloth]]\ngrid = { particles = [4, 4], size = [1, 1] }\n";

#[track_caller]
fn assert_refused(text: &str, mentions: &[&str]) {
    let error = Scene::from_toml(text).and_then(|scene| Model::new(&scene)).unwrap_err();
    assert!(error.is_bad_input());
    assert_mentions(&error.to_string(), mentions);
}

#[test]
fn mistakes_name_their_line_their_value_and_a_remedy() {
    let cases: [(&str, &[&str]); 17] = [
        ("postion = [0, 1, 0]", &["scene:3", "`postion`", "`position`"]),
        ("material = { desnity = 1 }", &["scene:3", "`desnity`", "`density`"]),
        ("material = { density = -0.2 }", &["scene:3", "cloth.0.material.density", "-0.2", "kg/m²"]),
        ("material = 'coton'", &["scene:3", "`coton`", "`cotton`"]),
        ("material = { stretch = [1, 2, 3] }", &["scene:3", "[warp, weft]"]),
        ("position = [0, nan, 0]", &["scene:3", "cloth.0.position", "NaN"]),
        ("position = [0, 1]", &["scene:3", "three numbers"]),
        ("position = [0, 1, 0, 4]", &["scene:3", "cloth.0.position"]),
        ("pleats = { count = 1, width = 0.5 }", &["scene:3", "pleats.count", "four cells"]),
        ("[[cloth.pin]]\nvertices = [3, 16]", &["scene:4", "16", "0 to 15"]),
        ("[[cloth.pin]]\nvertices = [-1]", &["scene:4", "-1", "whole number"]),
        ("[[cloth.pin]]\nedge = '-x'\nvertices = [1]", &["scene:3", "exactly one"]),
        ("[[cloth.pin]]\nbox = { min = [2, 2, 2], max = [3, 3, 3] }", &["scene:4", "no vertex", "nearest"]),
        ("[[collider]]\nshape = 'sphere'", &["scene:3", "`radius`"]),
        ("[solver]\nsubsteps = 1", &["scene:4", "unstable", "needs 7"]),
        ("[solver]\nfps = 0", &["scene:4", "solver.fps"]),
        ("name = 'unclosed", &["scene:3", "not valid TOML"]),
    ];
    for (lines, mentions) in cases {
        assert_refused(&format!("{CLOTH}{lines}"), mentions);
    }
    assert_refused("", &["no cloth", "[[cloth]]"]);
    assert_refused("version = 2\nnovelty = 1", &["scene:1", "version 2"]);
    assert_refused(&CLOTH.replace("4, 4", "1, 4"), &["scene:2", "1 is out of range", "2 to"]);
    assert_refused(&CLOTH.replace("4, 4", "16000, 16000"), &["scene:2", "256000000", "67108864"]);
}

#[test]
fn overrides_make_tables_and_keep_a_preset() {
    let sets = [
        "cloth.0.material.density=0.5",
        "solver.integrator=verlet",
        "world.gusts.strength=1",
        "collider.2.shape=plane",
    ];
    let scene = Scene::open_with("flag", &sets).unwrap();
    let mut material = Material::from(Fabric::Polyester);
    material.density = 0.5;
    assert_eq!((scene.cloths[0].material, scene.solver.integrator.name()), (material, "verlet"));
    assert_eq!((scene.world.gusts.strength, scene.colliders.len()), (1.0, 3));

    for (set, mention) in [
        ("duration", "KEY=VALUE"),
        ("cloth.5.name=a", "cloth.1"),
        ("cloth.name=a", "`cloth.0.`"),
        ("world.dreg=1", "`drag`"),
    ] {
        assert_mentions(&Scene::open_with("flag", &[set]).unwrap_err().to_string(), &["--set", mention]);
    }
}

#[test]
fn files_are_read_as_editors_save_them_and_paths_are_relative_to_the_scene() {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("\u{feff}{CLOTH}[[cloth.pin]]\nvertices_file = 'my pins.txt'\n").replace('\n', "\r\n");
    std::fs::write(folder.path().join("my pins.txt"), "3, 1\r\n\t15,\n").unwrap();
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(folder.path().join("scene.toml"), bytes).unwrap();
        let model = Model::new(&Scene::open(folder.path().join("scene.toml")).unwrap()).unwrap();
        assert_eq!(model.cloths()[0].pins(), [1, 3, 15]);
    }
}

#[test]
fn rotations_turn_about_x_then_y_then_z() {
    let scene = Scene::from_toml(&format!("{CLOTH}rotation = [90, 90, 0]\nposition = [0, 2, 0]")).unwrap();
    let corner = start(&scene, muslin::Backend::Reference).state().unwrap().positions[3];
    assert!(corner.distance(muslin::glam::vec3(0.0, 2.5, -0.5)) < 1e-6, "{corner}");
}

#[test]
fn long_cells_lower_the_shear_and_say_so() {
    let scene =
        Scene::from_toml(&format!("{}material = {{ shear = 500 }}", CLOTH.replace("[1, 1]", "[1, 0.1]"))).unwrap();
    assert_mentions(&Model::new(&scene).unwrap().warnings()[0], &["cloth0", "shear lowered from 500"]);
}

#[test]
fn built_in_scenes_run_without_warnings() {
    for built_in in BuiltIn::ALL {
        let (mut scene, mut options) =
            (Scene::open(built_in.name()).unwrap(), muslin::Options::from(muslin::Backend::Cpu));
        options.threads = Some(1);
        let mut simulation = muslin::Simulation::with_options(&scene, options).unwrap();
        assert_eq!(simulation.model().warnings(), [""; 0], "{}", built_in.name());
        step_seconds(&mut simulation, 0.3);
        assert_eq!(simulation.effort().warnings(), [""; 0], "{}", built_in.name());
        // Past the first impacts, self-collision would take most of the time of all tests.
        scene.cloths.iter_mut().for_each(|cloth| cloth.self_collision = false);
        simulation.reconfigure(&scene).unwrap();
        let state = step_seconds(&mut simulation, 0.7);
        let measured = state.measure().unwrap();
        assert!(measured.max_penetration == 0.0 && measured.mean_strain < 0.01, "{}: {measured:?}", built_in.name());
    }
}
