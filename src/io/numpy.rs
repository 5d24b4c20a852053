//! NumPy's `.npy` (format 1.0) and `.npz`, a zip archive of such arrays.

use std::io::{self, Seek, Write};

use zip::write::{SimpleFileOptions, ZipWriter};

use super::output::{Frame, Writer};
use super::staging::{StagedFile, Written};
use crate::Model;

/// Fixed, so that the number of frames can be filled in at the end. A multiple of 64, as NumPy asks.
const HEADER_BYTES: usize = 128;
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";

/// `kind` is NumPy's code for the element, without the byte order.
fn write_header(out: &mut impl Write, kind: &str, shape: &[usize]) -> io::Result<()> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let dictionary = format!("{{'descr': '{order}{kind}', 'fortran_order': False, 'shape': ({}), }}", shape.trim_end());
    let length = HEADER_BYTES - MAGIC.len() - size_of::<u16>();
    out.write_all(MAGIC)?;
    out.write_all(&(length as u16).to_le_bytes())?;
    writeln!(out, "{dictionary:width$}", width = length - 1)
}

/// Positions, as f32 of shape (frames, vertices, 3), or else placements of shape (frames, colliders, 7).
pub struct Npy {
    file: StagedFile,
    is_of_colliders: bool,
    times: Vec<f64>,
}

impl Npy {
    pub fn new(file: StagedFile) -> Self {
        Self { file, is_of_colliders: false, times: Vec::new() }
    }

    fn fill_in_header(&mut self, model: &Model) -> io::Result<()> {
        self.file.rewind()?;
        let [rows, columns] =
            if self.is_of_colliders { [model.scene().colliders.len(), 7] } else { [model.particles(), 3] };
        write_header(&mut self.file, "f4", &[self.times.len(), rows, columns])
    }
}

impl Writer for Npy {
    fn write(&mut self, frame: &Frame) -> io::Result<()> {
        if self.times.is_empty() {
            self.fill_in_header(frame.model)?;
        }
        self.times.push(frame.state.time);
        if self.is_of_colliders {
            return self.file.write_all(bytemuck::cast_slice(&frame.placements()));
        }
        self.file.write_all(bytemuck::cast_slice(&frame.state.positions))
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        self.fill_in_header(model)?;
        Ok(vec![self.file.close()?])
    }
}

/// An entry of an archive cannot be amended, so the frames gather in scratch files first.
pub struct Npz {
    file: StagedFile,
    positions: Npy,
    colliders: Npy,
}

impl Npz {
    pub fn new(file: StagedFile, [positions, colliders]: [StagedFile; 2]) -> Self {
        Self { file, positions: Npy::new(positions), colliders: Npy { is_of_colliders: true, ..Npy::new(colliders) } }
    }
}

impl Writer for Npz {
    fn write(&mut self, frame: &Frame) -> io::Result<()> {
        self.positions.write(frame)?;
        self.colliders.write(frame)
    }

    fn finish(self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        let Self { file, mut positions, mut colliders } = *self;
        let options = SimpleFileOptions::default().large_file(true);
        let mut archive = ZipWriter::new(file);
        for (name, array) in [("positions.npy", &mut positions), ("colliders.npy", &mut colliders)] {
            array.fill_in_header(model)?;
            archive.start_file(name, options)?;
            io::copy(&mut array.file.reread()?, &mut archive)?;
        }

        let mut add = |name: &str, kind: &str, shape: &[usize], bytes: &[u8]| {
            archive.start_file(format!("{name}.npy"), options)?;
            write_header(&mut archive, kind, shape)?;
            archive.write_all(bytes)
        };
        let (triangles, uvs): (Vec<_>, Vec<_>) = (model.triangles().collect(), model.uvs().collect());
        add("times", "f8", &[positions.times.len()], bytemuck::cast_slice(&positions.times))?;
        add("triangles", "u4", &[triangles.len(), 3], bytemuck::cast_slice(&triangles))?;
        add("uv", "f4", &[uvs.len(), 2], bytemuck::cast_slice(&uvs))?;
        Ok(vec![archive.finish()?.close()?])
    }
}
