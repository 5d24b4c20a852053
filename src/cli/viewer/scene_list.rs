//! The scenes to choose from, and a watch on the files of the one that is shown.

use std::path::{Path, PathBuf};

use web_time::{Duration, Instant};

use crate::io::Stamp;
use crate::scene::BuiltIn;
use crate::{Result, Scene};

/// Files are looked at this often. Editors replace them in so many ways that nothing else sees them all.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Entry {
    /// A file, or the name of a built-in scene.
    pub path: PathBuf,
    pub sets: Vec<String>,
}

impl Entry {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn open(&self) -> Result<Scene> {
        Scene::open_with(&self.path, &self.sets)
    }

    /// A mesh starts paused, so that it can be pinned before it falls.
    pub fn is_mesh(&self) -> bool {
        Scene::is_mesh_file(&self.path)
    }
}

pub struct SceneList {
    /// The built-in scenes, then the user's.
    pub entries: Vec<Entry>,
    pub current: usize,
    /// Each with how it was when last looked at.
    watched: Vec<(PathBuf, Option<Stamp>)>,
    has_changed: bool,
    pub next_look: Option<Instant>,
}

impl SceneList {
    pub fn new() -> Self {
        let entries = BuiltIn::ALL.iter().map(|scene| Entry { path: scene.name().into(), sets: Vec::new() }).collect();
        Self { entries, current: 0, watched: Vec::new(), has_changed: false, next_look: None }
    }

    /// In place of its built-in namesake, or else of the user's last.
    pub fn show(&mut self, entry: Entry) {
        let own = BuiltIn::ALL.iter().position(|scene| entry.path == Path::new(scene.name()));
        self.current = own.unwrap_or(BuiltIn::ALL.len());
        self.entries.splice(self.current..self.entries.len().min(self.current + 1), [entry]);
    }

    pub fn entry(&self) -> &Entry {
        &self.entries[self.current]
    }

    /// The present entry, and the `files` that it names. What was watched before keeps its stamp, so that no change is missed.
    pub fn watch(&mut self, files: Vec<PathBuf>) {
        // A page has only copies.
        if cfg!(target_family = "wasm") {
            return;
        }
        let known = |path: &PathBuf| {
            self.watched.iter().find(|(own, _)| own == path).map_or_else(|| Stamp::of(path), |own| own.1)
        };
        let paths = files.into_iter().chain([self.entry().path.clone()]);
        self.watched = paths.map(|path| (known(&path), path)).map(|(stamp, path)| (path, stamp)).collect();
        self.next_look =
            self.watched.iter().any(|(path, _)| path.extension().is_some() || path.exists()).then(Instant::now);
    }

    /// Whether a file has changed, and has then been left alone from one look to the next.
    pub fn needs_reload(&mut self) -> bool {
        if self.next_look.is_none_or(|time| Instant::now() < time) {
            return false;
        }
        self.next_look = Some(Instant::now() + LOOK_INTERVAL);
        let changes = self.watched.iter_mut().map(|(path, last)| std::mem::replace(last, Stamp::of(path)) != *last);
        let is_changing = changes.filter(|&has_changed| has_changed).count() > 0;
        std::mem::replace(&mut self.has_changed, is_changing) && !is_changing
    }
}
