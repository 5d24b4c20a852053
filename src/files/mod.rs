//! Files that are written beside their destination and then replace it in one step.
//!
//! Only a complete result replaces an earlier one. Until then it is `NAME.partial.EXTENSION`, unless its own name is free.
//! A partial name that is taken gets a number, since its file may be anyone's.

#[cfg_attr(not(target_family = "wasm"), path = "disk.rs")]
#[cfg_attr(target_family = "wasm", path = "memory.rs")]
pub(crate) mod fs;

use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};
use fs::{File, TempPath};
pub use fs::{entries, is_free, leads_to};

pub(crate) const BUFFER_BYTES: usize = 1 << 16;

/// A file that takes its name only when it is committed. Dropped before, it leaves no trace.
#[derive(Debug)]
pub struct StagedFile {
    pub(crate) writer: BufWriter<File>,
    pub(crate) written: Written,
}

/// Where a staged file is, and where it belongs.
#[derive(Debug)]
pub(crate) struct Written {
    /// Until it is shown.
    temporary: Option<TempPath>,
    place: PathBuf,
    destination: PathBuf,
    /// Once it is closed.
    stamp: Option<Stamp>,
    /// Why it stands in for the file that was asked for, if it does.
    pub(crate) failure: Option<io::Error>,
}

impl StagedFile {
    /// Fails at once, as bad input, if `path` cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::open(path).map_err(|cause| {
            let remedy = match cause.kind() {
                io::ErrorKind::NotFound => "make its folder first, or choose another path",
                _ => "choose another path",
            };
            Error::invalid("", format!("cannot write {}: {cause}; {remedy}", path.display()))
        })
    }

    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let (file, temporary, destination) = fs::create_beside(path)?;
        let place = temporary.to_path_buf();
        let written = Written { place, temporary: Some(temporary), destination, stamp: None, failure: None };
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, file), written })
    }

    /// Gives the file its name, replacing any file that had it.
    pub fn commit(self) -> Result<()> {
        let path = self.written.destination.clone();
        self.close().and_then(|mut written| written.commit()).map_err(|source| Error::Write { path, source })
    }

    /// Everything that can fail for lack of space fails here, before anything is replaced.
    pub(crate) fn close(self) -> io::Result<Written> {
        self.writer.into_inner()?.sync_all()?;
        self.written.seal()
    }
}

/// Writes all of a file in one go.
pub(crate) fn write_whole(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let failed = |source| Error::Write { path: path.to_owned(), source };
    let mut file = StagedFile::open(path).map_err(failed)?;
    parts.iter().try_for_each(|part| file.write_all(part)).map_err(failed)?;
    file.commit()
}

impl Written {
    pub fn place(&self) -> &Path {
        &self.place
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Once nothing more is written. From then on it notices what others do to it.
    pub fn seal(mut self) -> io::Result<Self> {
        self.stamp = Some(Stamp::of(&self.place).ok_or_else(|| self.lost())?);
        Ok(self)
    }

    pub fn lost(&self) -> io::Error {
        let name = if self.temporary.is_some() { &self.destination } else { &self.place };
        io::Error::other(format!("something else removed or changed {} during the run", name.display()))
    }

    /// Gives it a name under which it outlives the process. That replaces nothing.
    pub fn show(&mut self) -> io::Result<()> {
        self.show_from(0)
    }

    /// Under the first [`partial_name`] from `number` on that is free.
    pub fn show_from(&mut self, number: usize) -> io::Result<()> {
        self.check()?;
        let mut names = (number..).map(|number| partial_name(&self.destination, number));
        let name = self.temporary.as_ref().and_then(|_| names.find(|name| is_free(name)));
        name.map_or(Ok(()), |name| self.rename(name))
    }

    /// Gives it its own name, in place of any file that had it.
    pub fn commit(&mut self) -> io::Result<()> {
        self.check()?;
        self.rename(self.destination.clone())
    }

    fn check(&self) -> io::Result<()> {
        if self.stamp.is_none_or(|stamp| Stamp::of(&self.place) == Some(stamp)) { Ok(()) } else { Err(self.lost()) }
    }

    fn rename(&mut self, name: PathBuf) -> io::Result<()> {
        if name != self.place {
            fs::rename(&self.place, &name)?;
            // Some file systems rename by copying.
            self.stamp = self.stamp.map(|stamp| Stamp::of(&name).unwrap_or(stamp));
        }
        self.temporary.take().iter_mut().for_each(|temporary| temporary.disable_cleanup(true));
        self.place = name;
        Ok(())
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Seek for StagedFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.writer.seek(position)
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// One spelling of a path, whose file need not exist.
pub fn canonical(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let by_folder = || Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?));
    whole.canonicalize().ok().or_else(by_folder).unwrap_or(whole)
}

/// `path` itself at 0, then `NAME.partial.EXTENSION`, `NAME.partial-2.EXTENSION` and so on.
pub(crate) fn partial_name(path: &Path, number: usize) -> PathBuf {
    if number == 0 {
        return path.to_owned();
    }
    path.with_extension(counted("partial", number)).with_added_extension(path.extension().unwrap_or_default())
}

/// Whether it has the form of a name that stands in for another.
pub fn is_partial(path: &Path) -> bool {
    path.with_extension("").extension().is_some_and(|tag| tag.as_encoded_bytes().starts_with(b"partial"))
}

/// `FILE.previous`, `FILE.previous-2` and so on.
pub fn previous_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number| path.with_added_extension(counted("previous", number)))
}

fn counted(word: &str, number: usize) -> String {
    if number == 1 { word.to_owned() } else { format!("{word}-{number}") }
}

/// Tells whether a file has changed, without reading it or keeping it open.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    /// Nothing, if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}
