//! Where frames wait for a format that can only be put together at the end.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Seek};
use std::path::Path;

use super::staging::{BUFFER_BYTES, Written, folder_of};

/// A file without a name. The system removes it however the process ends.
pub struct Spool {
    file: File,
    /// Of each whole frame, in bytes.
    ends: Vec<u64>,
}

impl Spool {
    pub fn beside(path: &Path) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder_of(path))?, ends: Vec::new() })
    }

    pub fn frames(&self) -> usize {
        self.ends.len()
    }

    pub fn append(&mut self, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, &self.file);
        write(&mut writer)?;
        self.ends.push(writer.stream_position()?);
        Ok(())
    }

    /// Frees the room of all but the first `frames`, and reads those.
    pub fn keep(&mut self, frames: usize) -> io::Result<&File> {
        self.ends.truncate(frames);
        self.file.set_len(self.ends.last().copied().unwrap_or(0))?;
        self.file.rewind()?;
        Ok(&self.file)
    }
}

/// `attempt` writes a file of so many frames. On a full disk the later ones are given up, to make room for the earlier.
pub fn assemble(frames: usize, mut attempt: impl FnMut(usize) -> io::Result<Written>) -> io::Result<Vec<Written>> {
    let lacks_room = |cause: &io::Error| {
        matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
    };
    let cause = match attempt(frames) {
        Err(cause) if lacks_room(&cause) => cause,
        outcome => return Ok(vec![outcome?]),
    };
    for kept in std::iter::successors(Some(frames), |count| Some(count * 3 / 4)).skip(1).take_while(|&count| count > 0)
    {
        if let Ok(mut written) = attempt(kept) {
            let loss = format!("{cause}; it holds only the first {kept} of {frames} frames");
            written.loss = Some(io::Error::new(cause.kind(), loss));
            return Ok(vec![written]);
        }
    }
    Err(cause)
}
