//! Files that are written beside their destination and then replace it in one step.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// A file that takes its name only when it is committed. Dropped before, it leaves no trace.
#[derive(Debug)]
pub struct StagedFile {
    writer: BufWriter<File>,
    written: Written,
}

/// A staged file that is complete and closed.
#[derive(Debug)]
pub(super) struct Written {
    temporary: TempPath,
    destination: PathBuf,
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

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        // Replaces what a link points to, and not the link.
        let destination = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let existing = match destination.metadata() {
            Ok(existing) if !existing.is_file() => return Err(io::Error::other("it is not a regular file")),
            Ok(existing) if existing.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            Ok(existing) => Some(existing),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty());
        // Opened by hand, since a plain temporary file is readable by its owner alone.
        let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
        let mut builder = tempfile::Builder::new();
        let (file, temporary) =
            builder.prefix(".muslin-").make_in(folder.unwrap_or(Path::new(".")), create)?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, file), written: Written { temporary, destination } })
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

    /// What has been written so far, from its start.
    pub(super) fn reread(&mut self) -> io::Result<&File> {
        self.rewind()?;
        Ok(self.writer.get_ref())
    }
}

impl Written {
    pub fn commit(self) -> Result<()> {
        let Self { temporary, destination: path } = self;
        temporary.persist(&path).map_err(|failure| Error::Write { path, source: failure.error })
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
