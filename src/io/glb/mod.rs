//! Binary glTF 2.0. The first frame is the mesh and each later one a morph target, whose weight
//! peaks at that frame's time. Core glTF has no other way to move single vertices.

mod document;
mod layout;

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use glam::{Vec3, vec2};

use super::binary::write_words;
use super::output::{Frame, Writer};
use super::staging::{StagedFile, Written, reread, scratch};
use super::surface::{Shading, Surface};
use crate::Model;
use layout::Layout;

const VERSION: u32 = 2;
/// The file's header and those of its two chunks.
const HEADER_BYTES: u64 = 12 + 2 * 8;
/// The weights are a table of frames by targets, indexed by 32 bits.
const MAX_FRAMES: u64 = 1 << 16;

/// The JSON comes first in the file but is known last, so the rest gathers in scratch files.
pub struct Glb {
    path: PathBuf,
    buffer: BufWriter<File>,
    /// The JSON of the frames' accessors, which need the bounds of their data.
    accessors: BufWriter<File>,
    /// In s. At most [`MAX_FRAMES`].
    times: Vec<f32>,
    /// For each cloth.
    bases: Vec<Base>,
}

/// A cloth in the first frame, from which morph targets count.
struct Base {
    vertices: std::ops::Range<usize>,
    shading: Shading,
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
}

impl Glb {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (buffer, accessors) = (scratch(path)?, scratch(path)?);
        Ok(Self { path: path.to_owned(), buffer, accessors, times: Vec::new(), bases: Vec::new() })
    }

    fn write_base(&mut self, surface: &Surface, positions: &[Vec3]) -> io::Result<Base> {
        let positions = positions[surface.vertices.clone()].to_vec();
        let shading = Shading::new(surface, &positions);
        let normals = shading.normals(&positions);
        self.write_shape(&positions, &normals)?;
        Ok(Base { vertices: surface.vertices.clone(), shading, positions, normals })
    }

    fn write_target(&mut self, base: &Base, positions: &[Vec3]) -> io::Result<()> {
        let less = |now: &[Vec3], base: &[Vec3]| now.iter().zip(base).map(|(now, base)| now - base).collect::<Vec<_>>();
        let positions = &positions[base.vertices.clone()];
        self.write_shape(&less(positions, &base.positions), &less(&base.shading.normals(positions), &base.normals))
    }

    fn write_shape(&mut self, positions: &[Vec3], normals: &[Vec3]) -> io::Result<()> {
        let offset = self.buffer.stream_position()?;
        document::write_shape_accessors(&mut self.accessors, offset, positions)?;
        write_words(&mut self.buffer, positions)?;
        write_words(&mut self.buffer, normals)
    }

    /// All that follows the shapes, in the order of [`Layout::view_bytes`].
    fn write_tail(&self, file: &mut StagedFile, surfaces: &[Surface]) -> io::Result<()> {
        for surface in surfaces {
            // glTF's v runs down the picture.
            write_words(file, &surface.uvs.iter().map(|uv| vec2(uv.x, 1.0 - uv.y)).collect::<Vec<_>>())?;
        }
        for surface in surfaces {
            write_words(file, &surface.triangles)?;
        }
        let targets = self.times.len().saturating_sub(1) as u32;
        if targets > 0 {
            let peaks: Vec<u32> = (0..targets).map(|target| (target + 1) * targets + target).collect();
            write_words(file, &self.times)?;
            write_words(file, &peaks)?;
            write_words(file, &vec![1.0_f32; peaks.len()])?;
        }
        Ok(())
    }
}

impl Writer for Glb {
    fn check_length(&self, model: &Model, frames: u64) -> io::Result<()> {
        if frames > MAX_FRAMES {
            return Err(too_large(&format!("{MAX_FRAMES} frames")));
        }
        let layout = Layout::new(model, frames);
        file_bytes(layout.buffer_bytes() + document::most_bytes(model, frames)).map(drop)
    }

    fn write(&mut self, Frame { model, state, .. }: &Frame) -> io::Result<()> {
        self.check_length(model, self.times.len() as u64 + 1)?;
        let mut bases = std::mem::take(&mut self.bases);
        if self.times.is_empty() {
            let surfaces = Surface::all(model);
            bases =
                surfaces.iter().map(|surface| self.write_base(surface, &state.positions)).collect::<Result<_, _>>()?;
        } else {
            bases.iter().try_for_each(|base| self.write_target(base, &state.positions))?;
        }
        self.bases = bases;
        // Times must rise, and two late frames can round to the same f32.
        let earliest = self.times.last().map_or(0.0, |time| time.next_up());
        self.times.push(earliest.max(state.time as f32));
        Ok(())
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        let (surfaces, layout) = (Surface::all(model), Layout::new(model, self.times.len() as u64));
        let mut file = StagedFile::open(&self.path)?;
        let json_start = file.seek(io::SeekFrom::Start(HEADER_BYTES - 8))?;
        document::write(&mut file, &surfaces, &layout, &self.times, reread(&mut self.accessors)?)?;
        let unpadded = file.stream_position()? - json_start;
        let json_bytes = unpadded.next_multiple_of(4);
        let total = file_bytes(json_bytes + layout.buffer_bytes())?;
        file.write_all(&b"   "[..(json_bytes - unpadded) as usize])?;

        write_words(&mut file, &[layout.buffer_bytes() as u32, u32::from_le_bytes(*b"BIN\0")])?;
        io::copy(&mut reread(&mut self.buffer)?, &mut file)?;
        self.write_tail(&mut file, &surfaces)?;

        file.rewind()?;
        let [magic, json] = [*b"glTF", *b"JSON"].map(u32::from_le_bytes);
        write_words(&mut file, &[magic, VERSION, total, json_bytes as u32, json])?;
        Ok(vec![file.close()?])
    }
}

/// The length of a file with `content` bytes in its chunks.
fn file_bytes(content: u64) -> io::Result<u32> {
    u32::try_from(HEADER_BYTES + content).map_err(|_| too_large("4 GiB, and takes 24 bytes for each vertex and frame"))
}

fn too_large(limit: &str) -> io::Error {
    io::Error::other(format!("a .glb holds at most {limit}; keep fewer frames with --every, or write .pc2 or .usda"))
}
