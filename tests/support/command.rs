//! Runs the binary in a folder of its own.

use std::path::PathBuf;
use std::process::Command;

/// A small scene of two cloths, whose names need care in every format.
pub const SCENE: &str = r#"
duration = 0.1

[[cloth]]
name = "red sheet"
grid = { particles = [9, 7], size = [0.6, 0.4] }
position = [0, 0.22, 0]

[[cloth]]
grid = { particles = [2, 2], size = [0.1, 0.1] }
position = [0.5, 0.1, 0]

[[collider]]
name = "ball"
shape = "sphere"
radius = 0.2
smooth = true
"#;

pub struct Folder(tempfile::TempDir);

pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// It holds [`SCENE`] as `scene.toml`.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("scene.toml", SCENE);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_muslin"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Ended {
        finish(&mut self.command(line))
    }

    /// As on a machine without any GPU driver.
    pub fn run_driverless(&self, line: &str) -> Ended {
        finish(self.command(line).env("WGPU_BACKEND", "noop"))
    }
}

pub fn finish(command: &mut Command) -> Ended {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Ended { code: output.status.code(), stdout, stderr }
}

impl Ended {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.succeeded().stdout).unwrap()
    }

    #[track_caller]
    pub fn failed(self, code: i32, mentions: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        super::assert_mentions(&self.stderr, mentions);
        self
    }
}
