//! A browser's stand-in for `disk.rs`: one folder in memory, where a path means only its last name.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::TryLockError;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

/// WebAssembly has 4 GiB, which must hold a recording, the file that is made of it, and their room to grow.
const MAX_FILE_BYTES: u64 = 256 << 20;

type Bytes = Arc<Mutex<Vec<u8>>>;

static FOLDER: Mutex<BTreeMap<OsString, Bytes>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn name(path: &Path) -> OsString {
    path.file_name().unwrap_or_default().to_owned()
}

fn missing() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "the page does not have it; open it together with the file that names it")
}

/// Adds a file, in place of any that had its name.
pub fn put_file(path: &Path, bytes: Vec<u8>) {
    lock(&FOLDER).insert(name(path), Arc::new(bytes.into()));
}

/// Removes a file, and returns what it held.
pub fn take_file(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = lock(&FOLDER).remove(&name(path)).ok_or_else(missing)?;
    Ok(std::mem::take(&mut lock(&bytes)))
}

/// An open file.
#[derive(Debug)]
pub struct File {
    bytes: Bytes,
    position: AtomicU64,
}

impl File {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { bytes: lock(&FOLDER).get(&name(path)).ok_or_else(missing)?.clone(), position: 0.into() })
    }

    pub(crate) fn metadata(&self) -> io::Result<Metadata> {
        Ok(Metadata(lock(&self.bytes).len() as u64))
    }

    pub(crate) fn set_len(&self, length: u64) -> io::Result<()> {
        lock(&self.bytes).resize(length as usize, 0);
        Ok(())
    }

    pub(crate) fn sync_all(&self) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn try_lock(&self) -> Result<(), TryLockError> {
        Ok(())
    }

    fn with_cursor<T>(&self, work: impl FnOnce(&mut Cursor<&mut Vec<u8>>) -> T) -> T {
        let mut bytes = lock(&self.bytes);
        let mut cursor = Cursor::new(&mut *bytes);
        cursor.set_position(self.position.load(Relaxed));
        let result = work(&mut cursor);
        self.position.store(cursor.position(), Relaxed);
        result
    }
}

macro_rules! read_and_seek {
    ($($file:ty),+) => {$(
        impl Read for $file {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.with_cursor(|cursor| cursor.read(buffer))
            }
        }

        impl Seek for $file {
            fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
                self.with_cursor(|cursor| cursor.seek(position))
            }
        }
    )+};
}
read_and_seek!(File, &File);

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.position.load(Relaxed) + bytes.len() as u64 > MAX_FILE_BYTES {
            let problem = format!("a page holds at most {} MiB in a file", MAX_FILE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::StorageFull, problem));
        }
        self.with_cursor(|cursor| cursor.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Metadata(u64);

impl Metadata {
    pub fn len(&self) -> u64 {
        self.0
    }

    pub fn is_file(&self) -> bool {
        true
    }

    pub fn modified(&self) -> io::Result<SystemTime> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub fn metadata(path: &Path) -> io::Result<Metadata> {
    File::open(path)?.metadata()
}

/// Every folder is the same one.
pub fn canonicalize(_: &Path) -> io::Result<PathBuf> {
    Ok("/".into())
}

pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    lock(&FOLDER).remove(&name(path.as_ref())).map(drop).ok_or_else(missing)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let mut folder = lock(&FOLDER);
    let bytes = folder.remove(&name(from)).ok_or_else(missing)?;
    folder.insert(name(to), bytes);
    Ok(())
}

/// Removes its file when it is dropped.
#[derive(Debug)]
pub struct TempPath {
    path: PathBuf,
    is_kept: bool,
}

impl TempPath {
    pub fn to_path_buf(&self) -> PathBuf {
        self.path.clone()
    }

    pub fn disable_cleanup(&mut self, is_kept: bool) {
        self.is_kept = is_kept;
    }
}

impl Drop for TempPath {
    fn drop(&mut self) {
        if !self.is_kept {
            drop(remove_file(&self.path));
        }
    }
}

/// A new file under a temporary name, and the name that it is to replace.
pub fn create_beside(path: &Path) -> io::Result<(File, TempPath, PathBuf)> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let temporary = PathBuf::from(format!(".muslin-{}", COUNT.fetch_add(1, Relaxed)));
    put_file(&temporary, Vec::new());
    Ok((File::open(&temporary)?, TempPath { path: temporary, is_kept: false }, path.to_owned()))
}

/// In order.
pub fn entries(_: &Path) -> Vec<OsString> {
    lock(&FOLDER).keys().cloned().collect()
}

/// Whether no file has this name.
pub fn is_free(path: &Path) -> bool {
    File::open(path).is_err()
}

/// Whether `path` still leads to an open `file`.
pub fn leads_to(path: &Path, file: &File) -> bool {
    File::open(path).is_ok_and(|own| Arc::ptr_eq(&own.bytes, &file.bytes))
}
