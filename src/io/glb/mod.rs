//! Binary glTF 2.0. The first frame is the mesh and each later one a morph target, whose weight
//! peaks at that frame's time. Core glTF has no other way to move single vertices.

mod document;
mod layout;

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use glam::{Vec3, vec2};

use super::binary::write_words;
use super::output::{Frame, Writer};
use super::spool::{Spool, assemble};
use super::staging::{StagedFile, Written};
use super::surface::{Shading, Surface};
use crate::Model;
use layout::Layout;

const VERSION: u32 = 2;
/// The file's header and those of its two chunks.
const HEADER_BYTES: u64 = 12 + 2 * 8;
/// The weights are a table of frames by targets, indexed by 32 bits.
const MAX_FRAMES: u64 = 1 << 16;

/// The JSON comes first in the file but is known last, so the rest is spooled.
pub struct Glb {
    path: PathBuf,
    buffer: Spool,
    /// The JSON of the frames' accessors, which need the bounds of their data.
    accessors: Spool,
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

impl Base {
    fn new(surface: &Surface, positions: &[Vec3]) -> Self {
        let positions = positions[surface.vertices.clone()].to_vec();
        let shading = Shading::new(surface, &positions);
        Self { vertices: surface.vertices.clone(), normals: shading.normals(&positions), shading, positions }
    }

    /// How its positions and its normals have changed.
    fn target(&self, positions: &[Vec3]) -> [Vec<Vec3>; 2] {
        let less = |now: &[Vec3], base: &[Vec3]| now.iter().zip(base).map(|(now, base)| now - base).collect();
        let positions = &positions[self.vertices.clone()];
        [less(positions, &self.positions), less(&self.shading.normals(positions), &self.normals)]
    }
}

impl Glb {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (buffer, accessors) = (Spool::beside(path)?, Spool::beside(path)?);
        Ok(Self { path: path.to_owned(), buffer, accessors, times: Vec::new(), bases: Vec::new() })
    }

    fn write_file(&mut self, model: &Model, frames: usize) -> io::Result<Written> {
        self.times.truncate(frames);
        let (mut buffer, accessors) = (self.buffer.keep(frames)?, self.accessors.keep(frames)?);
        let (surfaces, layout) = (Surface::all(model), Layout::new(model, frames as u64));
        let mut file = StagedFile::open(&self.path)?;
        let json_start = file.seek(io::SeekFrom::Start(HEADER_BYTES - 8))?;
        document::write(&mut file, &surfaces, &layout, &self.times, accessors)?;
        let unpadded = file.stream_position()? - json_start;
        let json_bytes = unpadded.next_multiple_of(4);
        let total = file_bytes(json_bytes + layout.buffer_bytes())?;
        file.write_all(&b"   "[..(json_bytes - unpadded) as usize])?;

        write_words(&mut file, &[layout.buffer_bytes() as u32, u32::from_le_bytes(*b"BIN\0")])?;
        io::copy(&mut buffer, &mut file)?;
        self.write_tail(&mut file, &surfaces)?;

        file.rewind()?;
        let [magic, json] = [*b"glTF", *b"JSON"].map(u32::from_le_bytes);
        write_words(&mut file, &[magic, VERSION, total, json_bytes as u32, json])?;
        file.close()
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
        let is_first = self.times.is_empty();
        if is_first {
            self.bases = Surface::all(model).iter().map(|surface| Base::new(surface, &state.positions)).collect();
        }
        let shape = |base: &Base| {
            if is_first { [base.positions.clone(), base.normals.clone()] } else { base.target(&state.positions) }
        };
        self.buffer.append(|buffer| {
            self.accessors.append(|accessors| {
                self.bases.iter().map(shape).try_for_each(|[positions, normals]| {
                    document::write_shape_accessors(accessors, buffer.stream_position()?, &positions)?;
                    write_words(buffer, &positions)?;
                    write_words(buffer, &normals)
                })
            })
        })?;
        // Times must rise, and two late frames can round to the same f32.
        let earliest = self.times.last().map_or(0.0, |time| time.next_up());
        self.times.push(earliest.max(state.time as f32));
        Ok(())
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        assemble(self.times.len(), |frames| self.write_file(model, frames))
    }
}

/// The length of a file with `content` bytes in its chunks.
fn file_bytes(content: u64) -> io::Result<u32> {
    u32::try_from(HEADER_BYTES + content).map_err(|_| too_large("4 GiB, and takes 24 bytes for each vertex and frame"))
}

fn too_large(limit: &str) -> io::Error {
    io::Error::other(format!("a .glb holds at most {limit}; keep fewer frames with --every, or write .pc2 or .usda"))
}
