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
    endless_in(folder, "a.npy", more)
}

/// `name` is where the frames of `a.npy` go.
fn endless_in(folder: &Folder, name: &str, more: &str) -> Child {
    let mut command = folder.command(&format!("{RUN} --seconds 1000 --checkpoint c {more} {}", flags()));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    while !folder.path(name).exists() || frames_in(folder, name) < 10 {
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

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

fn names_with(folder: &Folder, part: &str) -> Vec<String> {
    folder.names().into_iter().filter(|name| name.contains(part)).collect()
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
    ["partial", "spool", "lock"].into_iter().for_each(|part| assert_eq!(names_with(folder, part), [""; 0]));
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
    folder.write("p0001.obj", patch);
    folder.write("notes.frames", patch);
    std::os::unix::fs::symlink("patch.obj", folder.path("link0007.obj")).unwrap();
    folder.write("mesh.toml", "cloth = [{ mesh = { file = 'patch.obj' } }]");
    for line in [
        "patch.obj --out patch.obj",
        "mesh.toml --out ./patch.obj",
        "mesh.toml --checkpoint patch.obj",
        "drape --checkpoint mesh.toml",
        "drape --out ./a.npy --checkpoint a.npy",
        "p0001.obj --out p####.obj",
        "mesh.toml --out link####.obj",
        "drape --out f####.obj --checkpoint f0001.obj",
        "drape --out f####.obj --out f0000.obj",
        "drape --checkpoint notes",
    ] {
        folder.run(&format!("run {line} --backend cpu --frames 1")).failed(2, &["name of its own"]);
    }
    assert_eq!(folder.names(), ["link0007.obj", "mesh.toml", "notes.frames", "p0001.obj", "patch.obj", "scene.toml"]);
    assert_eq!(["notes.frames", "p0001.obj", "patch.obj"].map(|name| folder.text(name)), [patch; 3]);
}

#[test]
fn a_checkpoint_outlives_a_run_that_forgot_to_resume() {
    let folder = Folder::new();
    folder.run(&format!("{RUN} --frames 5 --checkpoint c --out b.npy")).succeeded();
    assert_mentions(&interrupt(endless(&folder, "")), &["c.previous"]);
    let ended = folder.run(&format!("{RUN} --frames 5 --resume c.previous --checkpoint c --out again.npy")).succeeded();
    // Nothing is simulated again, and the interrupted run's checkpoint is kept in its turn.
    assert!(ended.stderr.lines().count() == 1 && ended.stderr.contains("c.previous-2"), "{}", ended.stderr);
    assert!(folder.read("again.npy") == folder.read("b.npy"));
}

#[test]
fn an_unfinished_checkpoint_outlives_every_later_run_of_its_name() {
    let folder = Folder::new();
    interrupt(endless(&folder, ""));
    let first = ["c", "c.frames"].map(|name| folder.read(name));
    assert_mentions(&interrupt(endless_in(&folder, "a.partial.npy", "")), &["unfinished", "c.previous"]);
    let second = ["c", "c.frames"].map(|name| folder.read(name));
    // The second of these replaces a complete run's, which need not stay.
    (0..2).for_each(|_| drop(folder.run("run tumble --backend cpu --frames 1 --checkpoint c").succeeded()));
    let kept = names_with(&folder, "previous");
    assert_eq!(kept, ["c.previous", "c.previous-2", "c.previous-2.frames", "c.previous.frames"]);
    assert!([0, 3].map(|index| folder.read(&kept[index])) == first);
    assert!([1, 2].map(|index| folder.read(&kept[index])) == second);
    folder.run(&format!("{RUN} --resume c")).failed(2, &["another scene", "c.previous\n", "c.previous-2"]);
}

#[test]
fn a_second_run_is_refused_the_names_that_another_is_writing() {
    let folder = Folder::new();
    let child = endless(&folder, "--out f####.obj");
    let lines = ["--out ./a.csv", "--out a.obj", "--out f####.obj", "--checkpoint c"];
    let others = lines.map(|flag| folder.run(&format!("{RUN} {flag}")));
    let [recovery, beside] = [folder.run("recover"), folder.run(&format!("{RUN} --out b.csv"))];
    interrupt(child);
    others.into_iter().for_each(|ended| drop(ended.failed(2, &["another run is writing"])));
    recovery.failed(2, &["a.npz.spool", "still writing"]);
    beside.succeeded();
    assert_eq!(folder.text("a.csv").lines().count(), 1 + frames_in(&folder, "a.npy"));
}

/// Records three frames as `name`, and has `meddle` do its work on the folder before the last.
fn record_with(name: &str, meddle: impl FnOnce(&Folder)) -> (Folder, muslin::Result<()>) {
    let (folder, mut simulation) = (Folder::new(), start(&Scene::from_toml(SCENE).unwrap(), muslin::Backend::Cpu));
    let mut recorder = Recorder::create(simulation.model(), &[folder.path(name)], Default::default()).unwrap();
    (0..2).for_each(|frames| recorder.record(step_frames(&mut simulation, frames)).unwrap());
    recorder.flush().unwrap();
    meddle(&folder);
    let outcome = recorder.finish(step_frames(&mut simulation, 1));
    (folder, outcome)
}

#[test]
fn a_file_that_is_taken_away_during_the_run_is_written_again_or_is_an_error() {
    for (name, place) in [("a.npy", "a.npy"), ("a.csv", "a.csv"), ("a.npz", "a.npz.spool"), ("f####.obj", "f0001.obj")]
    {
        let remove = |folder: &Folder| std::fs::remove_file(folder.path(place)).unwrap();
        let overwrite = |folder: &Folder| folder.write(place, "another's");
        let replace = |folder: &Folder| (remove(folder), overwrite(folder)).1;
        let mut failures = vec![
            record_with(name, overwrite),
            record_with(name, |folder| std::fs::remove_dir_all(folder.path("")).unwrap()),
        ];
        let (whole, rewritten) = (record_with(name, |_| ()).0, [record_with(name, remove), record_with(name, replace)]);
        if name.contains('#') {
            failures.extend(rewritten);
        } else {
            for (folder, outcome) in rewritten {
                outcome.unwrap();
                assert!(folder.read(name) == whole.read(name), "{name}");
            }
        }
        for (_, outcome) in failures {
            assert!(matches!(&outcome, Err(Error::Write { path, .. }) if path.ends_with(name)), "{name}: {outcome:?}");
        }
    }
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
    assert_eq!(assert_resumes(&folder, last + 3, ""), "");
}

#[test]
fn a_resumed_run_removes_the_partial_files_of_its_own_past() {
    let folder = Folder::new();
    folder.run(&format!("{RUN} {}", flags())).succeeded();
    assert_mentions(&interrupt(endless_in(&folder, "a.partial.npy", "")), &["a.partial.glb"]);
    assert_mentions(&interrupt(endless_in(&folder, "a.partial-2.npy", "--resume c")), &["a.partial-2.glb"]);
    let frames = muslin::Checkpoint::open(folder.path("c")).unwrap().frame();
    folder.write("a.partial.csv", "changed since");
    folder.run(&format!("{RUN} --frames {} --resume c --checkpoint c {}", frames + 1, flags())).succeeded();
    assert_eq!(names_with(&folder, "partial"), ["a.partial.csv"]);
    assert_eq!(names_with(&folder, "lock"), [""; 0]);
}

/// With a checkpoint after every frame, nearly all its time goes into writing.
#[test]
fn a_run_that_is_killed_leaves_its_frames_and_a_whole_checkpoint() {
    for (delay, interval) in [(0, 0), (3, 0), (7, 0), (0, 1000)] {
        let folder = Folder::new();
        let child = endless(&folder, &format!("--checkpoint-every {interval}"));
        std::thread::sleep(std::time::Duration::from_millis(delay));
        kill(child);
        let frames = frames_in(&folder, "a.npy");
        assert!(folder.text("a.csv").lines().count() >= frames && folder.read("a.pc2").starts_with(b"POINTCACHE2"));
        assert_eq!(assert_resumes(&folder, frames + 2, ""), "");
    }
}

/// Recovers `path`, which gives the file `name` of a run that ends there. Returns its frames.
#[track_caller]
fn assert_recovers(folder: &Folder, path: &str, name: &str) -> usize {
    let said = folder.run(&format!("recover {path}")).succeeded().stdout;
    let frames = said.split(&format!("wrote {name} with ")).nth(1).expect(&said).split(' ').next().unwrap();
    let (whole, frames) = (Folder::new(), frames.parse::<usize>().unwrap());
    whole.run(&format!("{RUN} --frames {} --out {name}", frames - 1)).succeeded();
    assert!(folder.read(name) == whole.read(name), "{name}");
    frames
}

#[test]
fn one_command_makes_the_files_of_a_run_that_was_killed() {
    let folder = Folder::new();
    folder.write("a.usda", "earlier");
    kill(endless(&folder, ""));
    std::fs::remove_file(folder.path("scene.toml")).unwrap();
    folder.run("recover a.npz b.npz").failed(2, &["no .spool file", "b.npz"]);
    for (path, name) in [("./a.npz.spool a.npz", "a.npz"), ("a.glb.spool", "a.glb"), ("", "a.partial.usda")] {
        // The kill may fall between two outputs of one frame.
        assert!(assert_recovers(&folder, path, name) + 1 >= frames_in(&folder, "a.npy"));
    }
    assert_eq!(folder.text("a.usda"), "earlier");
    folder.run("recover").failed(2, &["no .spool file"]);
}

#[test]
fn a_damaged_spool_gives_its_whole_frames_or_is_refused_and_kept() {
    const FRAME_BYTES: usize = 8 + 2 * 67 * 12 + (7 + 3) * 4;
    let mut spool = Vec::new();
    let (folder, outcome) = record_with("a.npz", |folder| spool = folder.read("a.npz.spool"));
    outcome.unwrap();
    let (header, mut random) = (spool.len() - 2 * FRAME_BYTES, fastrand::Rng::with_seed(1));
    for _ in 0..10 {
        let mut changed = spool.clone();
        changed[random.usize(..header)] ^= random.u8(1..);
        for bytes in [&changed, &spool[..random.usize(..header + FRAME_BYTES)]] {
            std::fs::write(folder.path("b.glb.spool"), bytes).unwrap();
            folder.run("recover b.glb.spool").failed(2, &["b.glb.spool"]);
            assert!(folder.read("b.glb.spool") == bytes);
        }
    }
    std::fs::write(folder.path("b.glb.spool"), &spool[..spool.len() - 1]).unwrap();
    assert_eq!(folder.run("recover").succeeded().stdout, "wrote b.glb with 1 frame\n");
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
fn files_that_are_put_together_at_the_end_lose_no_frame_to_a_full_disk() {
    let folder = Folder::new();
    for name in ["a.npz", "a.glb", "a.usda"] {
        let advice = format!("muslin recover {name}.spool");
        let outcome = limited(&folder, 64, &format!("--out {name} --out {name}.csv"))
            .failed(1, &[&format!("cannot write {name}"), &advice]);
        assert!(!outcome.stderr.contains("ZipWriter"));
        // The last line is the frame that had no room.
        assert_eq!(assert_recovers(&folder, "", name), folder.text(&format!("{name}.csv")).lines().count() - 2);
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
