//! `muslin compare` catches small faults in the WGSL, and names where they are.

use crate::support::command::{Folder, finish};

/// A sheet that slides and folds over a ball.
const ON_A_BALL: &str = r#"
duration = 0.25
[[cloth]]
grid = { particles = [16, 16], size = [0.2, 0.2] }
position = [0.01, 0.103, 0]
self_collision = false
[[collider]]
shape = "sphere"
radius = 0.1
friction = 0.2
"#;

/// A scrap that lies on a tilted box, which it meets through the contact pipeline.
const ON_A_BOX: &str = r#"
duration = 0.1
[[cloth]]
grid = { particles = [8, 8], size = [0.2, 0.2] }
position = [0, 0.0585, 0]
rotation = [0, 0, 30]
[[collider]]
shape = "box"
size = [0.5, 0.1, 0.5]
rotation = [0, 0, 30]
"#;

/// A strip that falls on its end and folds sharply.
const FOLDING: &str = r#"
duration = 0.35
[[cloth]]
grid = { particles = [6, 16], size = [0.1, 0.3] }
position = [0, 0.16, 0]
rotation = [85, 0, 3]
material = "silk"
[[collider]]
shape = "plane"
"#;

#[track_caller]
fn assert_caught(scene: &str, [old, new]: [&str; 2], stage: &str) {
    let folder = Folder::new();
    folder.write("scene.toml", scene);
    finish(folder.command("compare scene.toml --plant").args([old, new])).failed(1, &["in frame ", "vertex ", stage]);
}

#[test]
fn the_scenes_pass_without_a_fault() {
    for scene in [ON_A_BALL, ON_A_BOX, FOLDING] {
        let folder = Folder::new();
        folder.write("scene.toml", scene);
        let report = folder.run("compare scene.toml --json").json();
        assert!(report["exercised"]["frames_on_colliders"].as_u64() > Some(4), "{report}");
        folder.run("compare scene.toml --plant nowhere else").failed(2, &["--plant"]);
    }
    Folder::new().run("compare drape --plant a b --plant c d").failed(2, &["--plant"]);
}

#[test]
fn bend_springs_that_are_one_percent_off() {
    assert_caught(ON_A_BALL, ["cloth.bend[axis]", "(1.01 * cloth.bend[axis])"], "integrate: its forces");
}

#[test]
fn friction_that_is_five_percent_off() {
    let fault = ["min(friction * push", "min(1.05 * friction * push"];
    assert_caught(ON_A_BALL, fault, "integrate: its smooth primitives");
    assert_caught(ON_A_BOX, ["push, contact.friction)", "push, 1.05 * contact.friction)"], "solve");
}

#[test]
fn a_row_of_a_tile_that_is_skipped() {
    let fault =
        ["if cursor.x + index < cloth.particles.x {", "if cursor.x + index < cloth.particles.x && cursor.y != 5 {"];
    assert_caught(ON_A_BALL, fault, "integrate: its forces");
}

#[test]
fn a_contact_that_is_dropped() {
    assert_caught(
        ON_A_BOX,
        ["    add_contact(contact);\n}\n\n// A tie", "if four.x != 27u { add_contact(contact); } }\n//"],
        "narrow_phase",
    );
}

#[test]
fn a_body_that_falls_five_percent_too_fast_beside_a_cloth() {
    let scene = format!("{ON_A_BALL}[[collider]]\nshape = 'sphere'\nradius = 0.02\nmass = 1\nposition = [1, 0, 0]");
    assert_caught(&scene, ["velocity += substep.fall;", "velocity += 1.05 * substep.fall;"], "bodies");
}

/// It touches nothing, and falls far enough to move its origin.
const FALLING: &str = r#"
duration = 0.8
[[cloth]]
grid = { particles = [8, 8], size = [0.2, 0.2] }
rotation = [80, 0, 0]
self_collision = false
"#;
const RECENTRE: &str = "heads[vertex] -= vec4f(shift, 0.0);";

#[test]
fn a_velocity_that_goes_wrong_as_a_frame_ends() {
    assert_caught(FALLING, [RECENTRE, "heads[vertex] -= vec4f(shift, 0.1);"], "integrate");
}

#[test]
fn a_fault_that_comes_and_goes() {
    let jump = "heads[vertex].x += 0.05 * f32((bitcast<u32>(heads[vertex].x) >> 2u) % 61u == 7u);";
    assert_caught(FALLING, [RECENTRE, &format!("{RECENTRE} {jump}")], "the stage is");
}

#[test]
fn faults_under_implicit_steps() {
    let under = |integrator: &str| format!("solver.integrator = '{integrator}'{ON_A_BALL}");
    assert_caught(&under("bdf2"), ["cloth.bend[axis]", "(1.01 * cloth.bend[axis])"], "integrate");
    let fault = ["let limit = obstacle.collider.friction", "let limit = 1.05 * obstacle.collider.friction"];
    assert_caught(&under("implicit-euler"), fault, "integrate");
    for integrator in ["bdf2", "implicit-euler"] {
        let folder = Folder::new();
        folder.write("scene.toml", &under(integrator));
        folder.run("compare scene.toml").succeeded();
    }
}

#[test]
fn a_pin_that_lags_its_collider() {
    let scene = r#"
duration = 0.1
[[cloth]]
grid = { particles = [8, 8], size = [0.2, 0.2] }
pin = [{ edge = "-x", attach = "hand" }]
[[collider]]
name = "hand"
shape = "sphere"
radius = 0.01
position = [-0.2, 0, 0]
velocity = [-0.5, 0, 0]
"#;
    assert_caught(scene, ["way / substep.seconds", "0.9 * way / substep.seconds"], "pins");
}

#[test]
fn a_body_feels_contacts_that_are_each_too_weak_to_change_its_speed_by_a_unit() {
    let sets = "--set cloth.0.sewing_pattern.spacing=0.04 --set collider.0.position=[0,0.27,0] --set collider.0.velocity=[0,-1,0]";
    Folder::new().run(&format!("compare pillow {sets} --frames 6 --tolerance 1e-7")).succeeded();
}

#[test]
fn a_continuous_test_that_finds_nothing() {
    let scene = r#"
duration = 0.12
[world]
air_density = 0
[solver]
integrator = "verlet"
[[cloth]]
grid = { particles = [14, 14], size = [1.0, 1.0] }
position = [0, 0.45, 0]
velocity=[0,-7,0]
material = "denim"
[[collider]]
shape = "sphere"
radius = 0.2
"#;
    assert_caught(scene, ["return Advance(true, false, time, nearest, core);", "return Advance();"], "continuous_test");
}

#[test]
fn a_kernel_that_is_not_finite_is_told_from_a_scene_that_blows_up() {
    assert_caught(ON_A_BALL, ["cloth.bend[axis]", "sqrt(-1.0 - cloth.bend[axis])"], "integrate: its forces");
    let folder = Folder::new();
    folder.write("scene.toml", ON_A_BALL);
    let unstable = "--set solver.substeps=20 --set solver.allow_unstable=true";
    folder.run(&format!("compare scene.toml --backend cpu {unstable}")).failed(1, &["on the reference too"]);
}

#[test]
fn cloth_that_nothing_acts_on_proves_nothing() {
    let folder = Folder::new();
    folder.write("scene.toml", FALLING);
    folder.run("compare scene.toml --backend cpu --frames 3 --set world.gravity=[0,0,0]").failed(1, &["nothing moves"]);
}
