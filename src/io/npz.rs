//! NumPy's `.npz`: a zip archive of arrays.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use zip::write::{SimpleFileOptions, ZipWriter};

use super::npy::header;
use super::output::{Frame, Writer};
use super::spool::{Spool, assemble};
use super::staging::{StagedFile, Written};
use crate::Model;

/// An entry of an archive cannot be amended, so the frames are spooled first.
pub struct Npz {
    path: PathBuf,
    positions: Spool,
    placements: Spool,
    times: Vec<f64>,
}

impl Npz {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (positions, placements) = (Spool::beside(path)?, Spool::beside(path)?);
        Ok(Self { path: path.to_owned(), positions, placements, times: Vec::new() })
    }

    fn write_archive(&mut self, model: &Model, frames: usize) -> io::Result<Written> {
        let (mut positions, mut placements) = (self.positions.keep(frames)?, self.placements.keep(frames)?);
        let sink = Sink { file: StagedFile::open(&self.path)?, outcome: Ok(()), position: 0, length: 0 };
        let mut archive = ZipWriter::new(sink);
        let mut add = |name: &str, kind: &str, shape: &[usize], bytes: &mut dyn io::Read| {
            archive.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
            archive.write_all(&header(kind, shape))?;
            io::copy(bytes, &mut archive)
        };
        let (triangles, uvs) = (Vec::from_iter(model.triangles()), Vec::from_iter(model.uvs()));
        add("positions", "f4", &[frames, model.particles(), 3], &mut positions)?;
        add("times", "f8", &[frames], &mut bytemuck::cast_slice::<_, u8>(&self.times[..frames]))?;
        add("triangles", "u4", &[triangles.len(), 3], &mut bytemuck::cast_slice::<_, u8>(&triangles))?;
        add("uv", "f4", &[uvs.len(), 2], &mut bytemuck::cast_slice::<_, u8>(&uvs))?;
        add("colliders", "f4", &[frames, model.scene().colliders.len(), 7], &mut placements)?;
        let Sink { file, outcome, .. } = archive.finish()?;
        outcome.and_then(|()| file.close())
    }
}

impl Writer for Npz {
    fn write(&mut self, Frame { state, placements, .. }: &Frame) -> io::Result<()> {
        self.positions.append(|out| out.write_all(bytemuck::cast_slice(&state.positions)))?;
        self.placements.append(|out| out.write_all(bytemuck::cast_slice(placements)))?;
        self.times.push(state.time);
        Ok(())
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        assemble(self.times.len(), |frames| self.write_archive(model, frames))
    }
}

/// Keeps its first error to itself, because a `ZipWriter` that meets one prints it.
struct Sink {
    file: StagedFile,
    outcome: io::Result<()>,
    position: u64,
    length: u64,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.outcome.is_ok() {
            self.outcome = self.file.write_all(bytes);
        }
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(bytes.len())
    }

    /// Closing the file does.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
        };
        if self.outcome.is_ok() {
            self.outcome = self.file.seek(SeekFrom::Start(self.position)).map(drop);
        }
        Ok(self.position)
    }
}
