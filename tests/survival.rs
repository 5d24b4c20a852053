//! Runs that are interrupted, killed, out of room or out of a device, and how they go on.

use std::process::{Child, Command, Stdio};

use muslin::glam::Vec3;
use muslin::io::Recorder;
use muslin::{Error, Gpu, Scene, Simulation};

use crate::outputs::array;
use crate::support::command::{Ended, Folder, SCENE, finish};
use crate::support::*;

const RUN: &str = "run scene.toml --backend cpu --set solver.integrator=bdf2";
const OUTPUTS: [&str; 7] = ["a.npy", "a.npz", "a.pc2", "a.csv", "a.glb", "a.usda", "a.obj"];

fn flags() -> String {
    OUTPUTS.map(|name| format!(" --out {name}")).concat()
}

/// The frames that a `.npy` says it has, which must all be there.
fn frames_in(folder: &Folder, name: &str) -> usize {
    let bytes = folder.read(name);
    let header = String::from_utf8_lossy(&bytes[10..128]).into_owned();
    let frames: usize = header.split(['(', ',']).nth(3).unwrap().trim().parse().unwrap();
    assert!(bytes.len() >= 128 + frames * 67 * size_of::<Vec3>(), "{header}");
    frames
}

/// Once it has written some frames.
fn endless(folder: &Folder, more: &str) -> Child {
    let mut command = folder.command(&format!("{RUN} --seconds 1000 --checkpoint c {more} {}", flags()));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    while !folder.path("a.npy").exists() || frames_in(folder, "a.npy") < 10 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child
}

/// Twice at once, as `timeout` does. Returns what it said on stderr.
fn interrupt(child: Child) -> String {
    Command::new("sh").args(["-c", "kill -INT $0; kill -TERM $0", &child.id().to_string()]).status().unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    String::from_utf8(ended.stderr).unwrap()
}

/// Resumed to `frames`, every file is that of a run that was never broken. Returns what it said on stderr.
#[track_caller]
fn assert_resumes(folder: &Folder, frames: usize, more: &str) -> String {
    let (unbroken, line) = (Folder::new(), format!("{RUN} --frames {frames} --json {more} {}", flags()));
    let ended = folder.run(&format!("{line} --resume c --checkpoint c"));
    let notes = ended.stderr.clone();
    let [resumed, expected] = [ended.json(), unbroken.run(&line).json()];
    ["state_hash", "effort", "crossings"].into_iter().for_each(|key| assert_eq!(resumed[key], expected[key], "{key}"));
    OUTPUTS.into_iter().for_each(|name| assert!(folder.read(name) == unbroken.read(name), "{name}"));
    assert!(!folder.names().iter().any(|name| name.contains("partial")), "{:?}", folder.names());
    notes
}

#[test]
fn a_resumed_run_has_every_frame_with_or_without_those_that_were_kept() {
    let folder = Folder::new();
    folder.run(&format!("{RUN} --frames 7 --every 2 --checkpoint c --out a.npy")).succeeded();
    assert_eq!(assert_resumes(&folder, 11, "--every 4"), "");
    assert_mentions(&assert_resumes(&folder, 13, "--crossings"), &["c.frames", "first 11 are simulated again"]);
    assert_eq!(assert_resumes(&folder, 13, "--crossings"), "");
}

#[test]
fn a_checkpoint_that_cannot_be_used_is_refused_by_name() {
    let folder = Folder::new();
    folder.run("run scene.toml --backend cpu --checkpoint saved").succeeded();
    folder
        .run("run scene.toml --resume saved --set world.drag=1 --out a.npy")
        .failed(2, &["saved", "another scene", "world.drag"]);
    folder.run("run scene.toml --resume saved --frames 2").failed(2, &["saved", "frame 6"]);
    folder.run("run scene.toml --resume scene.toml").failed(2, &["scene.toml", "not a muslin checkpoint"]);
    folder.run("run scene.toml --checkpoint ./scene.toml").failed(2, &["name of its own"]);
    folder.run("run scene.toml --checkpoint no/folder").failed(2, &["no/folder"]);
    std::fs::write(folder.path("saved"), &folder.read("saved")[..900]).unwrap();
    folder.run("run scene.toml --resume saved").failed(2, &["saved", "damaged", "cut short"]);
    assert_eq!(folder.names(), ["saved", "scene.toml"]);
}

#[test]
fn no_file_that_the_run_reads_is_replaced() {
    let (folder, patch) = (Folder::new(), "v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 3 2\n");
    folder.write("patch.obj", patch);
    folder.write("mesh.toml", "cloth = [{ mesh = { file = 'patch.obj' } }]");
    for line in [
        "patch.obj --out patch.obj",
        "mesh.toml --out ./patch.obj",
        "mesh.toml --checkpoint patch.obj",
        "drape --checkpoint mesh.toml",
        "drape --out ./a.npy --checkpoint a.npy",
    ] {
        folder.run(&format!("run {line} --backend cpu --frames 1")).failed(2, &["name of its own"]);
    }
    assert_eq!(folder.names(), ["mesh.toml", "patch.obj", "scene.toml"]);
    assert_eq!(folder.text("patch.obj"), patch);
}

#[test]
fn a_checkpoint_outlives_a_run_that_forgot_to_resume() {
    let folder = Folder::new();
    folder.run(&format!("{RUN} --frames 5 --checkpoint c --out b.npy")).succeeded();
    assert_mentions(&interrupt(endless(&folder, "")), &["c.previous"]);
    let ended = folder.run(&format!("{RUN} --frames 5 --resume c.previous --checkpoint c --out again.npy")).succeeded();
    assert!(ended.stderr.is_empty() && folder.read("again.npy") == folder.read("b.npy"));
}

#[test]
fn frames_of_another_run_are_never_joined_to_these() {
    let (folder, run) =
        (Folder::new(), "run scene.toml --set solver.integrator=bdf2 --backend reference --checkpoint c");
    folder.run(&format!("{run} --frames 4 --out a.npy")).succeeded();
    folder.run(&format!("{run} --frames 3")).succeeded();
    assert_eq!(folder.names(), ["a.npy", "c", "scene.toml"]);
    assert_mentions(&assert_resumes(&folder, 5, ""), &["simulated again"]);
}

#[test]
fn the_frames_of_a_checkpoint_stay_until_new_ones_have_caught_up() {
    let (folder, scene) = (Folder::new(), Scene::from_toml(SCENE).unwrap());
    folder.write("c.frames", "earlier");
    let mut simulation = start(&scene, muslin::Backend::Cpu);
    let mut record = |flushes: bool| {
        let mut recorder =
            Recorder::create(simulation.model(), &[folder.path("c.frames")], Default::default()).unwrap();
        recorder.record(simulation.state().unwrap()).unwrap();
        flushes.then(|| recorder.flush().unwrap());
        recorder.stop()
    };
    assert_eq!((record(false), folder.text("c.frames")), (vec![folder.path("c.partial.frames")], "earlier".into()));
    assert_eq!(record(true), [folder.path("c.frames")]);
}

#[test]
fn ctrl_c_saves_a_checkpoint_and_completes_every_file() {
    let folder = Folder::new();
    let notes = interrupt(endless(&folder, ""));
    let last = frames_in(&folder, "a.npy") - 1;
    assert_mentions(&notes, &["interrupted", "a.usda", &format!("from frame {last}"), "--resume c"]);

    let whole = Folder::new();
    whole.run(&format!("{RUN} --frames {last} {}", flags())).succeeded();
    OUTPUTS.into_iter().for_each(|name| assert!(folder.read(name) == whole.read(name), "{name}"));
    folder.write("a.partial.glb", "left by a broken run");
    assert_eq!(assert_resumes(&folder, last + 3, ""), "");
}

/// With a checkpoint after every frame, nearly all its time goes into writing.
#[test]
fn a_run_that_is_killed_leaves_its_frames_and_a_whole_checkpoint() {
    for (delay, interval) in [(0, 0), (3, 0), (7, 0), (0, 1000)] {
        let folder = Folder::new();
        let mut child = endless(&folder, &format!("--checkpoint-every {interval}"));
        std::thread::sleep(std::time::Duration::from_millis(delay));
        child.kill().unwrap();
        child.wait().unwrap();
        let frames = frames_in(&folder, "a.npy");
        assert!(folder.text("a.csv").lines().count() >= frames && folder.read("a.pc2").starts_with(b"POINTCACHE2"));
        assert_eq!(assert_resumes(&folder, frames + 2, ""), "");
    }
}

/// A limit on the size of files, in `blocks` of the shell, fails a write as a full disk does.
fn limited(folder: &Folder, blocks: u32, flags: &str) -> Ended {
    let line = format!("ulimit -f {blocks}; exec \"$0\" {RUN} --frames 100 {flags}");
    finish(Command::new("sh").args(["-c", &line, env!("CARGO_BIN_EXE_muslin")]).current_dir(folder.path("")))
}

#[test]
fn a_full_disk_is_named_and_the_frames_so_far_open() {
    let folder = Folder::new();
    let limited = |flags: &str| limited(&folder, 16, flags);
    limited("--out a.npy --out a.csv").failed(1, &["cannot write a.npy", "too large", "so far are in a.npy, a.csv"]);
    let frames = frames_in(&folder, "a.npy");
    assert!(frames >= 10 && array::<Vec3>(&folder.read("a.npy")).1.len() == frames * 67);

    let finer = "--set cloth.0.grid.particles=[16,16]";
    folder.run(&format!("{RUN} --checkpoint c {finer}")).succeeded();
    let earlier = folder.read("c");
    limited(&format!("--resume c --checkpoint c --checkpoint-every 0 {finer}")).failed(1, &["cannot write c"]);
    assert!(folder.read("c") == earlier);
    assert_eq!(folder.names(), ["a.csv", "a.npy", "c", "scene.toml"]);
}

#[test]
fn files_that_are_put_together_at_the_end_keep_what_there_is_room_for() {
    let folder = Folder::new();
    for extension in ["npz", "glb", "usda"] {
        let outcome = limited(&folder, 64, &format!("--out a.{extension}"))
            .failed(1, &[&format!("cannot write a.{extension}"), "only the first"]);
        assert!(!outcome.stderr.contains("ZipWriter"));
        let kept: u32 = outcome.stderr.split("the first ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        folder.run(&format!("{RUN} --frames {} --out b.{extension}", kept - 1)).succeeded();
        assert!(kept > 3 && folder.read(&format!("a.{extension}")) == folder.read(&format!("b.{extension}")));
    }
}

#[test]
fn a_closed_pipe_costs_no_file() {
    let folder = Folder::new();
    for line in ["run scene.toml --out a.npy --json", "completions bash", "schema"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = folder.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
    assert_eq!(frames_in(&folder, "a.npy"), 7);
}

#[test]
fn a_destroyed_device_is_an_error_and_the_frames_so_far_open() {
    let (folder, gpu) = (Folder::new(), Gpu::open("").unwrap());
    let mut simulation = Simulation::with_options(&Scene::from_toml(SCENE).unwrap(), &gpu).unwrap();
    let mut recorder =
        Recorder::create(simulation.model(), &["a.npy", "a.glb"].map(|name| folder.path(name)), Default::default())
            .unwrap();
    (0..2).for_each(|_| recorder.record(step_frames(&mut simulation, 1)).unwrap());
    let checkpoint = simulation.checkpoint().unwrap();
    gpu.device().destroy();
    for outcome in [simulation.step().and_then(|()| simulation.state().map(drop)), simulation.checkpoint().map(drop)] {
        assert!(matches!(outcome, Err(Error::Device(_))), "{outcome:?}");
    }
    assert_eq!((recorder.stop().len(), frames_in(&folder, "a.npy")), (2, 2));
    let mut successor = start(simulation.scene(), muslin::Backend::Cpu);
    successor.restore(&checkpoint).unwrap();
    assert_eq!(step_frames(&mut successor, 1).frame, 3);
}
