//! USD as text: a mesh for each cloth, with time samples of its points, normals and extent, and a shape for each collider that moves.

mod stage;

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::Vec3;

use super::output::{Frame, Writer};
use super::staging::{StagedFile, Written, reread, scratch};
use crate::Model;
use stage::write_stage;

/// Time codes are rounded to one part in this, so that whole frames come out whole.
const TIME_CODE_STEPS: f64 = 1e6;

/// The samples of one attribute must stand together, so the frames gather in a scratch file first.
pub struct Usda {
    path: PathBuf,
    scratch: BufWriter<File>,
    frames: u64,
}

impl Usda {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), scratch: scratch(path)?, frames: 0 })
    }
}

impl Writer for Usda {
    fn write(&mut self, Frame { model, state, placements, .. }: &Frame) -> io::Result<()> {
        let time_code = (state.time * model.scene().solver.fps * TIME_CODE_STEPS).round() / TIME_CODE_STEPS;
        self.frames += 1;
        self.scratch.write_all(&time_code.to_ne_bytes())?;
        self.scratch.write_all(bytemuck::cast_slice(&state.positions))?;
        self.scratch.write_all(bytemuck::cast_slice(placements))
    }

    fn finish(self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        let Self { path, mut scratch, frames } = *self;
        let mut file = StagedFile::open(&path)?;
        let mut samples = Samples {
            source: reread(&mut scratch)?,
            frames,
            particles: model.particles(),
            colliders: model.scene().colliders.len(),
        };
        write_stage(&mut file, model, &mut samples)?;
        Ok(vec![file.close()?])
    }
}

/// The scratch file: for each frame its time code, then all positions, then all placements.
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
