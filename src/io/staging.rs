//! Files that are written beside their destination and then replace it in one step.
//!
//! Only a complete result replaces an earlier one. Until then it is `NAME.partial.EXTENSION`, unless its own name is free.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

pub(super) const BUFFER_BYTES: usize = 1 << 16;

/// A file that takes its name only when it is committed. Dropped before, it leaves no trace.
#[derive(Debug)]
pub struct StagedFile {
    pub(super) writer: BufWriter<File>,
    pub(super) written: Written,
}

/// Where a staged file is, and where it belongs.
#[derive(Debug)]
pub(crate) struct Written {
    /// Until it is shown.
    temporary: Option<TempPath>,
    place: PathBuf,
    destination: PathBuf,
    /// Why it lacks frames, if it does.
    pub(super) loss: Option<io::Error>,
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
        // Replaces what a link points to, and not the link.
        let destination = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let existing = match destination.metadata() {
            Ok(existing) if !existing.is_file() => return Err(io::Error::other("it is not a regular file")),
            Ok(existing) if existing.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            Ok(existing) => Some(existing),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        // Opened by hand, since a plain temporary file is readable by its owner alone.
        let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
        let (file, temporary) =
            tempfile::Builder::new().prefix(".muslin-").make_in(folder_of(&destination), create)?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        let written = Written { place: temporary.to_path_buf(), temporary: Some(temporary), destination, loss: None };
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, file), written })
    }

    /// Gives the file its name, replacing any file that had it.
    pub fn commit(self) -> Result<()> {
        let path = self.written.destination.clone();
        self.close().map_err(|source| Error::Write { path, source })?.commit()
    }

    /// Everything that can fail for lack of space fails here, before anything is replaced.
    pub(super) fn close(self) -> io::Result<Written> {
        self.writer.into_inner()?.sync_all()?;
        Ok(self.written)
    }
}

/// Writes all of a file in one go.
pub(crate) fn write_whole(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let failed = |source| Error::Write { path: path.to_owned(), source };
    let mut file = StagedFile::open(path).map_err(failed)?;
    parts.iter().try_for_each(|part| file.write_all(part)).map_err(failed)?;
    file.commit()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Written {
    /// Gives it a name under which it outlives the process, and returns that.
    pub fn show(&mut self) -> io::Result<&Path> {
        if self.temporary.is_some() {
            self.rename(self.destination.exists().then(|| self.partial_name()))?;
        }
        Ok(&self.place)
    }

    fn partial_name(&self) -> PathBuf {
        let mut extension = std::ffi::OsString::from("partial.");
        extension.push(self.destination.extension().unwrap_or_default());
        self.destination.with_extension(extension)
    }

    /// Commits a result, which also outdates what a broken run has left of it.
    pub fn conclude(self) -> Result<()> {
        let partial = self.partial_name();
        self.commit().map(|()| drop(std::fs::remove_file(partial)))
    }

    pub fn commit(mut self) -> Result<()> {
        self.rename(None).map_err(|source| Error::Write { path: self.destination, source })
    }

    /// To its destination, unless another `name` is given.
    pub(super) fn rename(&mut self, name: Option<PathBuf>) -> io::Result<()> {
        let name = name.unwrap_or_else(|| self.destination.clone());
        if name != self.place {
            std::fs::rename(&self.place, &name)?;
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
