//! The commands, end to end.

use serde_json::json;

use crate::support::command::{Folder, finish};
use crate::support::*;

#[test]
fn run_reports_one_json_document_on_every_backend() {
    let folder = Folder::new();
    for backend in ["gpu", "cpu", "reference"] {
        let report =
            folder.run(&format!("run scene.toml --json --backend {backend} --set collider.0.velocity=[1,0,0]")).json();
        assert_eq!(
            [&report["backend"], &report["particles"], &report["frames"]],
            [&json!(backend), &json!(67), &json!(6)]
        );
        let number = |key: &str| report[key].as_f64().unwrap();
        assert_within(
            number("particle_steps_per_second") * number("step_seconds"),
            67.0 * 6.0 * number("substeps"),
            1e-9,
            backend,
        );
        assert!(
            number("mean_strain") > 0.0
                && number("max_strain") > number("mean_strain")
                && number("max_penetration") == 0.0
        );
        assert_eq!((report["state_hash"].as_str().unwrap().len(), &report["warnings"]), (16, &json!([])));
        let (cloth, collider) = (&report["cloths"][1], &report["colliders"][0]);
        assert_eq!(
            [&cloth["name"], &cloth["first_vertex"], &cloth["vertices"]],
            [&json!("cloth1"), &json!(63), &json!(4)]
        );
        assert_eq!([&collider["name"], &collider["quaternion"]], [&json!("ball"), &json!([0.0, 0.0, 0.0, 1.0])]);
        assert_within(collider["position"][0].as_f64().unwrap(), 0.1, 1e-9, backend);
    }
}

#[test]
fn the_length_comes_from_the_flags_or_the_scene() {
    let folder = Folder::new();
    for (flags, frames) in [("--seconds 0.06", 4), ("--frames 0", 0), ("--set duration=0.2 --set solver.fps=30", 6)] {
        assert_eq!(folder.run(&format!("run scene.toml --json --backend cpu {flags}")).json()["frames"], frames);
    }
}

#[test]
fn without_a_driver_auto_says_so_and_an_explicit_gpu_is_refused() {
    let folder = Folder::new();
    let ended = folder.run_driverless("run scene.toml --out a.npy --out a.npz --out a.obj --out a.csv").succeeded();
    assert_mentions(&ended.stderr, &["cpu backend", "no GPU driver"]);
    folder.run_driverless("run scene.toml --backend gpu").failed(2, &["no GPU driver"]);
    folder.run_driverless("run scene.toml --out a.png").failed(2, &["cannot draw a.png"]);
    assert_eq!(folder.run_driverless("adapters --json").json(), json!({ "adapters": [] }));
    assert_eq!(folder.names(), ["a.csv", "a.npy", "a.npz", "a.obj", "scene.toml"]);
}

#[test]
fn adapters_lists_what_adapter_chooses_from() {
    let folder = Folder::new();
    let name = folder.run("adapters --json").json()["adapters"][0]["name"].as_str().unwrap().to_owned();
    let part = name.split(' ').next().unwrap().to_uppercase();
    let report = folder.run(&format!("run scene.toml --json --frames 1 --adapter {part}")).json();
    assert_eq!([&report["backend"], &report["adapter"]], ["gpu", &name]);
    folder.run("run scene.toml --adapter nonesuch").failed(2, &["nonesuch", &name]);
}

#[test]
fn bad_input_exits_with_2_and_leaves_no_file() {
    let folder = Folder::new();
    let cases: [(&str, &[&str]); 18] = [
        ("run missing.toml", &["missing.toml"]),
        ("run drap", &["`drap`", "`drape`"]),
        ("run scene.toml --out a.npy --set cloth.0.material.density=-1", &["--set", "density", "-1"]),
        ("run scene.toml --out a.npy --out nowhere/a.csv", &["nowhere/a.csv", "folder"]),
        ("run scene.toml --out a.npx", &["a.npx", "npy"]),
        ("run scene.toml --out a####.npy", &["####"]),
        ("run scene.toml --out a.png --picture-size 0x9", &["0x9", "1 to"]),
        ("run scene.toml --seconds -1", &["--seconds", "-1"]),
        ("run scene.toml --seconds nan", &["--seconds", "NaN"]),
        ("run scene.toml --every 0", &["--every", "last"]),
        ("run scene.toml --threads 0", &["threads", "1 to"]),
        ("run scene.toml --backend reference --set cloth.0.grid.particles=[8000,8000]", &["too many", "reference"]),
        ("bench --sizes 1", &["--sizes"]),
        ("bench --plot a.pdf", &[".svg"]),
        ("bench --table a.txt", &[".csv"]),
        ("bench --sweep --backend cpu", &["--sweep"]),
        ("bench --frames 3", &["SCENE"]),
        ("compare scene.toml --tolerance -1", &["--tolerance"]),
    ];
    for (line, mentions) in cases {
        assert_eq!(folder.run(line).failed(2, mentions).stdout, "", "{line}");
    }
    assert_eq!(folder.names(), ["scene.toml"]);
}

#[test]
fn a_printed_scene_is_the_built_in_one() {
    let folder = Folder::new();
    assert_mentions(
        &folder.run("scenes").succeeded().stdout,
        &["drape", "spheres", "flag", "curtain", "tablecloth", "fabrics", "pile", "layers"],
    );
    folder.write("copy.toml", &folder.run("scenes flag").succeeded().stdout);
    assert_eq!(folder.run("check copy.toml --json").json(), folder.run("check flag --json").json());
}

#[test]
fn check_says_what_would_be_simulated_and_repaired() {
    let ended = Folder::new().run("check scene.toml --set solver.max_substeps=2").succeeded();
    assert_mentions(&ended.stdout, &["red sheet: 9 × 7", "ball: sphere", "67 particles", "6 frames", "softened"]);
}

#[test]
fn compare_passes_and_exits_with_1_past_the_tolerance() {
    let folder = Folder::new();
    let report = folder.run("compare scene.toml --json").json();
    assert_eq!(
        (&report["passed"], &report["backend"], report["frames"].as_array().unwrap().len()),
        (&json!(true), &json!("gpu"), 6)
    );
    folder.run("compare scene.toml --tolerance 1e-12").failed(1, &["mean error", "1e-12"]);
    folder.run("compare scene.toml --set cloth=[] --set collider=[{shape='plane'}]").failed(2, &["nothing to compare"]);
}

#[test]
fn compare_tells_an_impact_that_amplifies_rounding_from_a_fault() {
    let (folder, sets) = (Folder::new(), ["grid.particles=[24,24]", "material=denim", "velocity=[0,-12,0]"]);
    let sets = sets.map(|set| format!("--set cloth.0.{set}")).join(" ");
    let more = "--set solver.integrator=verlet --set collider.0.radius=0.15";
    let line = format!("compare drape --backend cpu --frames 10 {sets} --set world.air_density=0 {more} --json");
    let report = folder.run(&format!("{line} --plot errors.svg")).json();
    assert!(report["passed"] == true && report["amplified_frames"] != 0, "{report:#}");
    assert_ne!(report["exercised"]["frames_on_colliders"], 0);
    assert_mentions(&folder.text("errors.svg"), &["left alone"]);
    folder.run(&format!("{line} --tolerance {}", report["tolerance"])).failed(1, &["frames differ"]);
}

#[test]
fn compare_knows_what_f32_loses_in_a_fall_of_many_substeps() {
    let folder = Folder::new();
    let body = "[[collider]]\nshape = 'sphere'\nradius = 0.1\nmass = 1\nvelocity = [0, -7.2, 0]";
    folder.write("fall.toml", &format!("solver = {{ substeps = 2000, fps = 30 }}\n{body}"));
    let report = folder.run("compare fall.toml --frames 4 --json").json();
    assert!(report["passed"] == true && report["amplified_frames"] != 0, "{report:#}");
    let still = "--set world.gravity=[0,0,0] --set collider.0.velocity=[0,0,0]";
    folder.run(&format!("compare fall.toml --frames 1 {still}")).failed(1, &["nothing moves"]);
}

#[test]
fn bench_refuses_what_it_would_ignore() {
    let folder = Folder::new();
    for flag in ["--set a=1", "--frames 2", "--seconds 1", "--stages", "--worlds 2"] {
        folder.run(&format!("bench --sizes 4 {flag}")).failed(2, &["SCENE"]);
    }
    folder.write("empty.toml", "[[collider]]\nshape = 'plane'");
    folder.run("bench empty.toml").failed(2, &["no cloth"]);
}

#[test]
fn a_run_reports_the_force_on_each_collider_and_prints_names_as_text() {
    let (folder, lying) = (Folder::new(), "--set collider=[{shape='plane'}] --set cloth.0.position=[0,0.0005,0]");
    let report = folder.run(&format!("run drape {lying} --frames 3 --backend cpu --json")).json();
    let weight = report["cloths"][0]["mass"].as_f64().unwrap() * GRAVITY;
    assert_within(report["colliders"][0]["force"][1].as_f64().unwrap(), -weight, 1e-3, "the floor");
    let printed = folder.run(r#"check drape --set cloth.0.name="a\u001b[2J\nb""#).succeeded().stdout;
    assert!(printed.contains(r"a\u001b[2J\nb") && !printed.contains('\u{1b}'), "{printed}");
}

#[test]
fn crossings_are_counted_and_the_gpu_agrees_on_self_collision() {
    let folder = Folder::new();
    let small = "pile --set cloth.0.grid={particles=[3,16],size=[0.04,0.3]} --set cloth.0.position=[0,0.155,0]";
    let report = folder.run(&format!("run {small} --frames 18 --backend cpu --crossings --json")).json();
    assert_eq!(report["crossings"], json!([0; 19].to_vec()));
    assert_eq!(report["effort"]["rounds"], 18 * report["collision_rounds"].as_u64().unwrap());
    folder.run(&format!("compare {small} --frames 18")).succeeded();
    assert_mentions(&folder.run("check pile").succeeded().stdout, &["itself at 4.00 mm", "rounds a frame"]);
}

#[test]
fn every_width_of_vectors_agrees_with_the_reference() {
    for vectors in ["avx512", "avx2", "portable"] {
        let line = "compare drape --backend cpu --frames 2 --json --set cloth.0.position=[0,0.251,0] --set cloth.0.grid.particles=[67,50]";
        assert_eq!(
            finish(Folder::new().command(line).env("MUSLIN_VECTORS", vectors)).json()["passed"],
            true,
            "{vectors}"
        );
    }
}

#[test]
fn bench_prints_a_table_json_and_a_plot() {
    let folder = Folder::new();
    let table = folder.run("bench --backend cpu --sizes 8 --min-time 0").succeeded().stdout;
    assert_mentions(&table, &["million particle-steps", "8²", "falling", "draped"]);
    let report = folder
        .run("bench --backend cpu,gpu --sizes 8,16 --min-time 0 --json --plot rates.svg --table a.csv --table a.md")
        .json();
    let rows = report["results"].as_array().unwrap();
    assert!(rows.len() == 8 && rows.iter().all(|row| row["particle_steps_per_second"].as_f64().unwrap() > 0.0));
    assert!(rows[7]["copy_particles_per_second"].is_number());
    assert_eq!(rows[7]["dispatches_per_frame"], 4);
    assert_mentions(&folder.text("rates.svg"), &["<svg", "cpu, draped", "<polyline"]);
    assert!(folder.text("a.csv").starts_with("backend,adapter,") && folder.text("a.csv").lines().count() == 9);
    assert_mentions(&folder.text("a.md"), &["| cpu | 16² | draped |", "over cpu, draped: ", "driver", "thread"]);
    ["a.csv", "a.md"].into_iter().for_each(|name| assert_mentions(&folder.text(name), &["cotton sheet", " cores"]));
    let report = folder.run("bench scene.toml --backend cpu --frames 2 --min-time 0 --json").json();
    assert_eq!((&report["results"][0]["particles"], &report["results"][0]["repeats"]), (&json!(67), &json!(3)));
    assert_eq!(report["results"][0]["workload"], "scene.toml");
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_the_viewer_names_run() {
    let folder = Folder::new();
    finish(folder.command("").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY")).failed(2, &["muslin run"]);
}

#[test]
fn a_run_that_has_blown_up_says_so() {
    let flag = "run flag --backend cpu --seconds 1 --set cloth.0.grid.particles=[21,15] --json";
    let folder = Folder::new();
    assert_eq!(folder.run(flag).json()["warnings"], json!([]));
    let report =
        folder.run(&format!("{flag} --set solver.integrator=explicit-euler --set solver.allow_unstable=true")).json();
    assert_mentions(&report["warnings"].to_string(), &["has blown up"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_scene_past_the_memory_is_refused_with_the_amount() {
    let line =
        "ulimit -v 1000000; exec \"$0\" run drape --backend cpu --frames 0 --set 'cloth.0.grid.particles=[8192,8192]'";
    let mut shell = std::process::Command::new("sh");
    finish(shell.args(["-c", line, env!("CARGO_BIN_EXE_muslin")])).failed(2, &["3.2 GB of memory"]);
}

#[test]
fn stages_are_timed_on_both_tuned_backends() {
    for backend in ["cpu", "gpu"] {
        let report = Folder::new().run(&format!("run scene.toml --backend {backend} --json")).json();
        let seconds = |value: &serde_json::Value| value.as_f64().unwrap();
        let stages = report["stage_seconds"].as_object().unwrap();
        assert!(seconds(&stages["integrate"]) > 0.0 && seconds(&stages["broad_phase"]) > 0.0, "{stages:?}");
        assert_within(stages.values().map(seconds).sum(), seconds(&report["step_seconds"]), 1e-6, backend);
    }
    let ended = Folder::new().run("bench dress --backend cpu --set cloth.0.mesh.fineness=0.5 --frames 1 --stages");
    assert_mentions(&ended.succeeded().stdout, &["cpu, stages: broad_phase", "integrate"]);
}

#[test]
fn a_report_never_replaces_a_file() {
    let folder = Folder::new();
    folder.run("bench --report scene.toml").failed(2, &["--report scene.toml", "exists"]);
    assert_eq!(folder.text("scene.toml"), crate::support::command::SCENE);
}

#[test]
fn bench_times_a_batch() {
    let line = "bench towel --backend cpu --worlds 3 --frames 1 --min-time 0 --json";
    let row = &Folder::new().run(line).json()["results"][0];
    assert_eq!((&row["pose"], &row["particles"]), (&"batch".into(), &(3 * 625).into()));
}
