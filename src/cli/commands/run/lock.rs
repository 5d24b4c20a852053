//! Keeps two runs from writing the same output or checkpoint at once.
//!
//! The lock is on a hidden file beside it, since a checkpoint is replaced again and again, and a sequence is many files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use crate::io::{canonical, leads_to};
use xxhash_rust::xxh3::xxh3_64;

use super::Arguments;
use crate::cli::failure::{Failure, Outcome};

/// The system releases it however the process ends. Its file stays only if something is written in it.
pub struct Lock {
    pub file: File,
    path: PathBuf,
}

/// By the canonical path of what they guard.
pub type Locks = BTreeMap<PathBuf, Lock>;

pub fn take_all(arguments: &Arguments) -> Outcome<Locks> {
    let mut locks = Locks::new();
    for path in arguments.outputs.iter().chain(&arguments.checkpoint) {
        let Entry::Vacant(entry) = locks.entry(canonical(path)) else { continue };
        let in_use = |_| format!("another run is writing {}; wait for it, or choose another name", path.display());
        if let Some(lock) = take(entry.key()).map_err(in_use).map_err(Failure::bad_input)? {
            entry.insert(lock);
        }
    }
    Ok(locks)
}

/// Nothing, if the folder cannot be written: whatever writes there says so better.
fn take(guarded: &Path) -> Result<Option<Lock>, TryLockError> {
    let name = guarded.file_name().unwrap_or_default();
    let path = guarded.with_file_name(format!(".muslin-{:016x}.lock", xxh3_64(name.as_encoded_bytes())));
    // A run that ends just now may remove the file after it is opened.
    for _ in 0..2 {
        let Ok(file) = File::options().read(true).write(true).create(true).truncate(false).open(&path) else { break };
        match file.try_lock() {
            Err(held @ TryLockError::WouldBlock) => return Err(held),
            // Not every file system has locks.
            _ if leads_to(&path, &file) => return Ok(Some(Lock { file, path })),
            _ => {}
        }
    }
    Ok(None)
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|metadata| metadata.len() == 0) && leads_to(&self.path, &self.file) {
            drop(std::fs::remove_file(&self.path));
        }
    }
}
