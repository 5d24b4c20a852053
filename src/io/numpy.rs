//! NumPy's `.npy` (format 1.0) and `.npz`, a zip archive of such arrays.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use zip::write::{SimpleFileOptions, ZipWriter};

use super::growing::GrowingFile;
use super::output::{Frame, Writer};
use super::staging::{StagedFile, Written, reread, scratch};
use crate::Model;

/// Fixed, so that the number of frames can be filled in later. A multiple of 64, as NumPy asks.
const HEADER_BYTES: usize = 128;
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";

/// `kind` is NumPy's code for the element, without the byte order.
fn header(kind: &str, shape: &[usize]) -> Vec<u8> {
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

    fn finish(self: Box<Self>, _: &Model) -> io::Result<Vec<Written>> {
        self.file.close()
    }
}

/// An entry of an archive cannot be amended, so the frames gather in scratch files first.
pub struct Npz {
    path: PathBuf,
    positions: BufWriter<File>,
    placements: BufWriter<File>,
    times: Vec<f64>,
}

impl Npz {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), positions: scratch(path)?, placements: scratch(path)?, times: Vec::new() })
    }
}

impl Writer for Npz {
    fn write(&mut self, Frame { state, placements, .. }: &Frame) -> io::Result<()> {
        self.positions.write_all(bytemuck::cast_slice(&state.positions))?;
        self.placements.write_all(bytemuck::cast_slice(placements))?;
        self.times.push(state.time);
        Ok(())
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        let mut archive = ZipWriter::new(StagedFile::open(&self.path)?);
        let mut add = |name: &str, kind: &str, shape: &[usize], bytes: &mut dyn io::Read| {
            archive.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
            archive.write_all(&header(kind, shape))?;
            io::copy(bytes, &mut archive)
        };
        let (frames, triangles, uvs) =
            (self.times.len(), Vec::from_iter(model.triangles()), Vec::from_iter(model.uvs()));
        add("positions", "f4", &[frames, model.particles(), 3], &mut reread(&mut self.positions)?)?;
        add("times", "f8", &[frames], &mut bytemuck::cast_slice::<_, u8>(&self.times))?;
        add("triangles", "u4", &[triangles.len(), 3], &mut bytemuck::cast_slice::<_, u8>(&triangles))?;
        add("uv", "f4", &[uvs.len(), 2], &mut bytemuck::cast_slice::<_, u8>(&uvs))?;
        add("colliders", "f4", &[frames, model.scene().colliders.len(), 7], &mut reread(&mut self.placements)?)?;
        Ok(vec![archive.finish()?.close()?])
    }
}
