//! The operating system's files.

use std::ffi::OsString;
pub use std::fs::{File, canonicalize, metadata, remove_file, rename};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;
pub use tempfile::TempPath;

use super::folder_of;

/// A new file under a temporary name, and the name that it is to replace.
pub fn create_beside(path: &Path) -> io::Result<(File, TempPath, PathBuf)> {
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
    Ok((file, temporary, destination))
}

/// In order. A folder that cannot be read has none.
pub fn entries(folder: &Path) -> Vec<OsString> {
    let mut names: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

/// Whether nothing has this name, not even a link that leads nowhere.
pub fn is_free(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

/// Whether `path` still leads to an open `file`.
pub fn leads_to(path: &Path, file: &File) -> bool {
    let is_same = || std::io::Result::Ok(Handle::from_path(path)? == Handle::from_file(file.try_clone()?)?);
    path.is_file() && is_same().unwrap_or(false)
}
