//! A file that is valid after each frame, so that it survives whatever ends the run.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crate::files::fs::File;
use crate::files::{StagedFile, Written, leads_to};

pub struct GrowingFile {
    file: File,
    written: Written,
    /// Where the next frame goes. It is zero before the first.
    length: u64,
    /// Follows the last frame.
    trailer: &'static [u8],
    /// Whether it replaces an earlier file before it is complete.
    replaces: bool,
}

impl GrowingFile {
    pub fn open(path: &Path, trailer: &'static [u8]) -> io::Result<Self> {
        let StagedFile { writer, written } = StagedFile::open(path)?;
        Ok(Self { file: writer.into_inner()?, written, length: 0, trailer, replaces: false })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn written(&self) -> &Written {
        &self.written
    }

    /// Fails if another program has written into it.
    pub fn check(&self) -> io::Result<()> {
        let is_own = self.length == 0 || self.file.metadata()?.len() == self.length + self.trailer.len() as u64;
        if is_own { Ok(()) } else { Err(self.written.lost()) }
    }

    /// The `header`, whose length never changes, counts the frame only once all its `parts` are there.
    pub fn append(&mut self, header: &[u8], parts: &[&[u8]]) -> io::Result<()> {
        self.check()?;
        let start = self.length.max(header.len() as u64);
        if let Err(cause) = self.write_at(start, parts).and_then(|()| self.file.write_all(self.trailer)) {
            // Neither needs more room. If they fail all the same, readers still find the earlier frames.
            drop(self.file.set_len(start).and_then(|()| self.write_at(start, &[self.trailer])));
            return Err(cause);
        }
        self.length = start + parts.iter().map(|part| part.len() as u64).sum::<u64>();
        self.write_at(0, &[header])?;
        if self.replaces { self.written.commit() } else { self.written.show() }
    }

    /// Now, or else with its first frame.
    pub fn replace_earlier(&mut self) -> io::Result<()> {
        self.replaces = true;
        if self.length > 0 { self.written.commit() } else { Ok(()) }
    }

    /// Nothing, if it has no frame.
    pub fn close(mut self) -> io::Result<Vec<Written>> {
        if self.length == 0 {
            return Ok(Vec::new());
        }
        self.check()?;
        if leads_to(self.written.place(), &self.file) {
            self.file.sync_all()?;
            drop(self.file);
            return Ok(vec![self.written.seal()?]);
        }
        // It was removed or replaced, but the open file still has every frame.
        let mut copy = StagedFile::open(self.written.destination())?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy)?;
        Ok(vec![copy.close()?])
    }

    fn write_at(&mut self, offset: u64, parts: &[&[u8]]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        parts.iter().try_for_each(|part| self.file.write_all(part))
    }
}
