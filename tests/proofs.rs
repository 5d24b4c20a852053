//! `muslin verify` and `muslin stability`, end to end.

use muslin::scene::Integrator;
use serde_json::json;

use crate::support::command::Folder;
use crate::support::*;

#[test]
fn the_quick_cases_pass_on_the_gpu() {
    let folder = Folder::new();
    let ended = folder.run("verify --quick --backend gpu --plot cases.svg").succeeded();
    assert_mentions(&ended.stdout, &["exact", "measured", "tolerance", "membrane", "passed: 17 checks"]);
    assert_mentions(&folder.text("cases.svg"), &["<svg", "Flat sheet falling"]);
}

#[test]
fn all_cases_pass_on_the_cpu() {
    let report = Folder::new().run("verify --backend cpu --integrator verlet --json").json();
    let checks = report["checks"].as_array().unwrap();
    assert!(
        checks.iter().filter(|check| check["passed"] == true).count() >= 72 && report["passed"] == true,
        "{:#?}",
        checks.iter().filter(|check| check["passed"] != true).collect::<Vec<_>>()
    );
}

#[test]
fn every_integrator_converges_and_rubs_truly() {
    for integrator in Integrator::ALL {
        // Explicit Euler's steps on the cylinder are too short for f32, and too many for a test.
        let cases = if *integrator == Integrator::ExplicitEuler { "step,slope" } else { "step,slope,cylinder" };
        let report = Folder::new()
            .run(&format!("verify --backend cpu --set solver.integrator={integrator} --case {cases} --json"))
            .json();
        assert_eq!(report["integrator"], integrator.name());
        for check in report["checks"].as_array().unwrap().iter().filter(|check| check["case"] != "step") {
            let tolerance = if check["exact"] == 0.0 { 1e-4 } else { 0.01 };
            assert!(check["error"].as_f64().unwrap() < tolerance, "{integrator}: {check}");
        }
    }
}

#[test]
fn a_miss_is_exit_1_and_bad_input_exit_2() {
    let folder = Folder::new();
    folder.run("verify --set solver.tolerance=0").failed(2, &["solver.tolerance"]);
    folder
        .run("verify --backend cpu --case spring --integrator adaptive --set solver.max_iterations=1")
        .failed(1, &["missed"]);
    folder.run("verify --set world.drag=1").failed(2, &["solver.integrator"]);
    folder.run("verify --integrator rk5").failed(2, &["rk4"]);
    folder.run("stability --step 0").failed(2, &["--step"]);
    folder.run("stability --plot a.pdf").failed(2, &[".svg", ".png"]);
}

#[test]
fn one_spring_behaves_as_the_textbooks_say() {
    let folder = Folder::new();
    let report = folder.run("stability --json --plot spring.svg").json();
    let rows = report["integrators"].as_array().unwrap();
    assert_eq!(rows.len(), Integrator::ALL.len());
    for row in rows {
        let number = |value: &serde_json::Value| value.as_f64().unwrap();
        if !row["growth"].is_null() {
            assert_within(number(&row["growth"]["measured"]), number(&row["growth"]["exact"]), 1e-6, row);
        }
        assert_within(number(&row["order"]["measured"]), number(&row["order"]["exact"]), 0.1, row);
        let [measured, exact] = ["measured", "exact"].map(|key| row["largest_stable_step"][key].as_array().unwrap());
        for (measured, exact) in measured.iter().zip(exact) {
            match exact.as_f64() {
                Some(exact) => assert_within(number(measured), exact, 0.005, row),
                None => assert_eq!(measured, exact, "{row}"),
            }
        }
    }
    assert_eq!(rows[7]["integrator"], json!("bdf2"));
    assert_within(rows[7]["growth"]["measured"].as_f64().unwrap(), 0.990_401, 1e-6, "bdf2");
    assert_mentions(&folder.text("spring.svg"), &["explicit-euler", "Energy"]);
}

#[test]
fn a_plot_can_be_a_png() {
    let folder = Folder::new();
    folder.run("stability --plot spring.PNG").succeeded();
    let mut reader = png::Decoder::new(std::io::Cursor::new(folder.read("spring.PNG"))).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let inked = pixels.iter().filter(|&&value| value < 128).count();
    assert!((pixels.len() / 200..pixels.len() / 5).contains(&inked), "{inked} of {}", pixels.len());
}
