//! Remembers the partial files of a run that ends early, so that the run that completes it can remove them.
//!
//! A name alone does not tell whose a file is. The list is kept in the file of the checkpoint's lock.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::path::PathBuf;

use crate::Scene;
use crate::io::{Stamp, canonical, is_partial};
use serde::{Deserialize, Serialize};

use super::Arguments;
use super::lock::Locks;
use super::resuming::is_in_place;

/// What one run left. All paths are canonical.
#[derive(Deserialize, Serialize)]
struct Left {
    outputs: Vec<PathBuf>,
    files: Vec<(PathBuf, Stamp)>,
}

pub struct Leftovers<'a> {
    /// If there is a checkpoint.
    list: Option<&'a File>,
    outputs: Vec<PathBuf>,
    earlier: Vec<Left>,
}

impl<'a> Leftovers<'a> {
    /// A run that does not go on from its checkpoint forgets those of the runs before, which then stay.
    pub fn new(arguments: &Arguments, locks: &'a Locks) -> Self {
        let list = arguments.checkpoint.as_deref().and_then(|path| locks.get(&canonical(path))).map(|lock| &lock.file);
        let earlier =
            list.filter(|_| is_in_place(arguments)).and_then(|file| serde_json::from_reader(BufReader::new(file)).ok());
        let outputs = arguments.outputs.iter().map(|path| canonical(path)).collect();
        let leftovers = Self { list, outputs, earlier: earlier.unwrap_or_default() };
        leftovers.store(&[]);
        leftovers
    }

    /// Of the files that this run has `kept`, those under their own names will be replaced anyway.
    pub fn add(&self, kept: &[PathBuf]) {
        let stamped =
            kept.iter().filter(|path| is_partial(path)).filter_map(|path| Some((canonical(path), Stamp::of(path)?)));
        self.store(&[Left { outputs: self.outputs.clone(), files: stamped.collect() }]);
    }

    /// Once the run is complete: those that nothing has changed, of runs whose outputs it has all written again.
    pub fn remove(mut self, scene: &Scene) {
        let in_use: HashSet<_> = scene.files().iter().map(|path| canonical(path)).chain(self.outputs.clone()).collect();
        let is_outdated = |left: &&Left| left.outputs.iter().all(|output| self.outputs.contains(output));
        for (path, stamp) in self.earlier.iter().filter(is_outdated).flat_map(|left| &left.files) {
            if Stamp::of(path) == Some(*stamp) && !in_use.contains(path) {
                drop(std::fs::remove_file(path));
            }
        }
        self.earlier.clear();
        self.store(&[]);
    }

    /// If that fails, the files stay.
    fn store(&self, more: &[Left]) {
        let Some(mut file) = self.list else { return };
        let all: Vec<_> = self.earlier.iter().chain(more).filter(|left| !left.files.is_empty()).collect();
        let text = if all.is_empty() { Vec::new() } else { serde_json::to_vec(&all).unwrap_or_default() };
        drop(file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(&text)));
    }
}
