//! USD as text: a mesh for each cloth, with time samples of its points, normals and extent, and a shape for each collider that moves.

mod stage;

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::Vec3;

use super::output::{Frame, Writer};
use super::spool::{Spool, assemble};
use super::staging::{StagedFile, Written};
use crate::Model;
use stage::write_stage;

/// Time codes are rounded to one part in this, so that whole frames come out whole.
const TIME_CODE_STEPS: f64 = 1e6;

/// The samples of one attribute must stand together, so the frames are spooled first.
pub struct Usda {
    path: PathBuf,
    spool: Spool,
}

impl Usda {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), spool: Spool::beside(path)? })
    }
}

impl Writer for Usda {
    fn write(&mut self, Frame { model, state, placements, .. }: &Frame) -> io::Result<()> {
        let time_code = (state.time * model.scene().solver.fps * TIME_CODE_STEPS).round() / TIME_CODE_STEPS;
        let parts: [&[u8]; 3] =
            [&time_code.to_ne_bytes(), bytemuck::cast_slice(&state.positions), bytemuck::cast_slice(placements)];
        self.spool.append(|out| parts.into_iter().try_for_each(|part| out.write_all(part)))
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        let (particles, colliders) = (model.particles(), model.scene().colliders.len());
        assemble(self.spool.frames(), |frames| {
            let mut samples = Samples { source: self.spool.keep(frames)?, frames: frames as u64, particles, colliders };
            let mut file = StagedFile::open(&self.path)?;
            write_stage(&mut file, model, &mut samples)?;
            file.close()
        })
    }
}

/// The spool: for each frame its time code, then all positions, then all placements.
struct Samples<R> {
    source: R,
    frames: u64,
    particles: usize,
    colliders: usize,
}

impl<R: Read + Seek> Samples<R> {
    fn read(&mut self, frame: u64, vertices: &Range<usize>) -> io::Result<(f64, Vec<Vec3>)> {
        let mut positions = vec![Vec3::ZERO; vertices.len()];
        Ok((self.fill(frame, vertices.start * size_of::<Vec3>(), bytemuck::cast_slice_mut(&mut positions))?, positions))
    }

    fn placements(&mut self, collider: usize) -> io::Result<Vec<(f64, [f32; 7])>> {
        let offset = self.particles * size_of::<Vec3>() + collider * size_of::<[f32; 7]>();
        let frames = self.frames;
        let read = |frame| {
            let mut placement = [0.0; 7];
            Ok((self.fill(frame, offset, bytemuck::cast_slice_mut(&mut placement))?, placement))
        };
        (0..frames).map(read).collect()
    }

    /// From `offset` after the time code, which it returns.
    fn fill(&mut self, frame: u64, offset: usize, bytes: &mut [u8]) -> io::Result<f64> {
        let mut time_code = [0; size_of::<f64>()];
        let frame_bytes = time_code.len() + self.particles * size_of::<Vec3>() + self.colliders * size_of::<[f32; 7]>();
        self.source.seek(SeekFrom::Start(frame * frame_bytes as u64))?;
        self.source.read_exact(&mut time_code)?;
        self.source.seek_relative(offset as i64)?;
        self.source.read_exact(bytes)?;
        Ok(f64::from_ne_bytes(time_code))
    }
}
