//! NumPy's `.npy`, in format 1.0.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use zip::write::{SimpleFileOptions, ZipWriter};

use super::growing::GrowingFile;
use super::output::{Frame, Writer};
use super::spool::Spool;
use crate::files::{StagedFile, Written};

/// Fixed, so that the number of frames can be filled in later. A multiple of 64, as NumPy asks.
const HEADER_BYTES: usize = 128;
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";

/// `kind` is NumPy's code for the element, without the byte order.
pub fn header(kind: &str, shape: &[usize]) -> Vec<u8> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let dictionary = format!("{{'descr': '{order}{kind}', 'fortran_order': False, 'shape': ({}), }}", shape.trim_end());
    let length = HEADER_BYTES - MAGIC.len() - size_of::<u16>();
    [MAGIC, &(length as u16).to_le_bytes(), format!("{dictionary:width$}\n", width = length - 1).as_bytes()].concat()
}

/// Positions, as f32 of shape (frames, vertices, 3).
pub struct Npy {
    file: GrowingFile,
    frames: usize,
}

impl Npy {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: GrowingFile::open(path, &[])?, frames: 0 })
    }
}

impl Writer for Npy {
    fn write(&mut self, Frame { state, .. }: &Frame) -> io::Result<()> {
        self.frames += 1;
        self.file
            .append(&header("f4", &[self.frames, state.positions.len(), 3]), &[bytemuck::cast_slice(&state.positions)])
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<Written>> {
        self.file.close()
    }
}

pub fn write(file: &mut StagedFile, spool: &Spool) -> io::Result<()> {
    let (frames, surfaces) = (spool.frames, &spool.outline.surfaces);
    let (vertices, colliders) = (spool.outline.vertices(), spool.outline.colliders.len());
    let triangles = surfaces.iter().map(|surface| surface.triangles.len()).sum();
    let renumbered = surfaces.iter().map(|surface| {
        let start = surface.vertices.start as u32;
        Ok(surface.triangles.as_flattened().iter().map(|vertex| start + vertex).collect())
    });
    let mut archive = ZipWriter::new(Sink { file, outcome: Ok(()), position: 0, length: 0 });
    let positions = (0..frames).map(|frame| spool.positions(frame, 0..vertices));
    add(&mut archive, "positions", "f4", &[frames, vertices, 3], positions)?;
    add(&mut archive, "times", "f8", &[frames], [(0..frames).map(|frame| spool.time(frame)).collect()])?;
    add(&mut archive, "triangles", "u4", &[triangles, 3], renumbered)?;
    add(&mut archive, "uv", "f4", &[vertices, 2], surfaces.iter().map(|surface| Ok(surface.uvs.clone())))?;
    let placements = (0..frames).map(|frame| spool.placements(frame, 0..colliders));
    add(&mut archive, "colliders", "f4", &[frames, colliders, 7], placements)?;
    if spool.outline.has_dynamics {
        add(
            &mut archive,
            "velocities",
            "f4",
            &[frames, vertices, 3],
            (0..frames).map(|frame| spool.velocities(frame)),
        )?;
        add(
            &mut archive,
            "collider_forces",
            "f4",
            &[frames, colliders, 3],
            (0..frames).map(|frame| spool.forces(frame)),
        )?;
    }
    archive.finish()?.outcome
}

/// An array, which comes in `pieces`. See [`header`] for `kind`.
fn add<T: bytemuck::Pod>(
    archive: &mut ZipWriter<Sink>,
    name: &str,
    kind: &str,
    shape: &[usize],
    pieces: impl IntoIterator<Item = io::Result<Vec<T>>>,
) -> io::Result<()> {
    archive.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
    archive.write_all(&header(kind, shape))?;
    pieces.into_iter().try_for_each(|piece| archive.write_all(bytemuck::cast_slice(&piece?)))
}

/// Keeps its first error to itself, because a `ZipWriter` that meets one prints it.
struct Sink<'a> {
    file: &'a mut StagedFile,
    outcome: io::Result<()>,
    position: u64,
    length: u64,
}

impl Write for Sink<'_> {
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

impl Seek for Sink<'_> {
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
