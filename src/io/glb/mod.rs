//! Binary glTF 2.0. The first frame is the mesh and each later one a morph target, whose weight
//! peaks at that frame's time. Core glTF has no other way to move single vertices. A long run takes several meshes in turn.

mod animation;
mod document;

use std::io::{self, Seek, Write};

use glam::{Vec3, vec2};

use super::binary::write_words;
use super::spool::Spool;
use super::surface::{Shading, Surface};
use crate::files::StagedFile;
use animation::Animation;

const VERSION: u32 = 2;
/// The file's header and those of its two chunks.
const HEADER_BYTES: u64 = 12 + 2 * 8;
/// The keys that switch between segments grow with the square of the frames.
const MAX_FRAMES: u64 = 1 << 16;

/// Fails if so many frames will not fit.
pub fn check_length(surfaces: &[Surface], frames: u64) -> io::Result<()> {
    if frames > MAX_FRAMES {
        return Err(too_large(&format!("{MAX_FRAMES} frames")));
    }
    let layout = Layout::new(surfaces, frames, animation::most_words(frames as usize));
    file_bytes(layout.buffer_bytes() + document::most_bytes(surfaces, frames)).map(drop)
}

/// A morph target is the difference of two frames, which must be finite too.
pub fn check_positions(positions: &[Vec3]) -> io::Result<()> {
    if positions.iter().all(|position| (2.0 * position).is_finite()) {
        return Ok(());
    }
    Err(io::Error::other("glTF cannot hold a position that is not finite; stop the run earlier"))
}

pub fn write(file: &mut StagedFile, spool: &Spool) -> io::Result<()> {
    let surfaces = &spool.outline.surfaces;
    if surfaces.is_empty() {
        return Err(io::Error::other("a .glb file holds only cloth, and there is none"));
    }
    let animation = Animation::new(&key_times(spool)?, surfaces.len(), document::mesh_accessors(spool));
    let layout = Layout::new(surfaces, spool.frames as u64, animation.words.len() as u64);

    let json_start = file.seek(io::SeekFrom::Start(HEADER_BYTES - 8))?;
    document::write(file, spool, &layout, &animation)?;
    let unpadded = file.stream_position()? - json_start;
    let json_bytes = unpadded.next_multiple_of(4);
    let total = file_bytes(json_bytes + layout.buffer_bytes())?;
    file.write_all(&b"   "[..(json_bytes - unpadded) as usize])?;

    // In the order of the layout's views.
    write_words(file, &[layout.buffer_bytes() as u32, u32::from_le_bytes(*b"BIN\0")])?;
    write_shapes(file, spool)?;
    for surface in surfaces {
        // glTF's v runs down the picture.
        write_words(file, &surface.uvs.iter().map(|uv| vec2(uv.x, 1.0 - uv.y)).collect::<Vec<_>>())?;
    }
    for surface in surfaces {
        for (_, triangles) in primitives(surface) {
            write_words(file, &Vec::from_iter(triangles.into_iter().map(|triangle| surface.triangles[triangle])))?;
        }
    }
    write_words(file, &animation.words)?;

    file.rewind()?;
    let [magic, json] = [*b"glTF", *b"JSON"].map(u32::from_le_bytes);
    write_words(file, &[magic, VERSION, total, json_bytes as u32, json])
}

/// The name of its material and its triangles, for each part or else for the whole.
fn primitives(surface: &Surface) -> Vec<(&str, Vec<usize>)> {
    Some(surface.subsets())
        .filter(|subsets| !subsets.is_empty())
        .unwrap_or_else(|| vec![(&surface.name, (0..surface.triangles.len()).collect())])
}

/// In s. They must rise, and two late frames can round to the same f32.
fn key_times(spool: &Spool) -> io::Result<Vec<f32>> {
    let mut times = Vec::<f32>::new();
    for frame in 0..spool.frames {
        let earliest = times.last().map_or(0.0, |time| time.next_up());
        times.push(earliest.max(spool.time(frame)? as f32));
    }
    Ok(times)
}

/// What the buffer holds of a frame: the first as it is, and the others as their difference from it.
fn relative(frame: usize, mut values: Vec<Vec3>, first: &[Vec3]) -> Vec<Vec3> {
    values.iter_mut().zip(first).filter(|_| frame > 0).for_each(|(value, first)| *value -= first);
    values
}

fn write_shapes(file: &mut StagedFile, spool: &Spool) -> io::Result<()> {
    let (surfaces, vertices) = (&spool.outline.surfaces, 0..spool.outline.vertices());
    let first = spool.positions(0, vertices.clone())?;
    let shade = |surface: &Surface| {
        let shading = Shading::new(surface, &first[surface.vertices.clone()]);
        (shading.normals(&first[surface.vertices.clone()]), shading)
    };
    let shadings: Vec<_> = surfaces.iter().map(shade).collect();
    for frame in 0..spool.frames {
        let positions = spool.positions(frame, vertices.clone())?;
        for (surface, (first_normals, shading)) in surfaces.iter().zip(&shadings) {
            let own = &positions[surface.vertices.clone()];
            write_words(file, &relative(frame, own.to_vec(), &first[surface.vertices.clone()]))?;
            write_words(file, &relative(frame, shading.normals(own), first_normals))?;
        }
    }
    Ok(())
}

/// The length of a file with `content` bytes in its chunks.
fn file_bytes(content: u64) -> io::Result<u32> {
    u32::try_from(HEADER_BYTES + content).map_err(|_| too_large("4 GiB, and takes 24 bytes for each vertex and frame"))
}

fn too_large(limit: &str) -> io::Error {
    io::Error::other(format!("a .glb holds at most {limit}; keep fewer frames with --every, or write .pc2 or .usda"))
}

/// In the buffer's order. A single frame has no animation.
#[derive(Clone, Copy)]
pub enum View {
    /// For each frame and each cloth: its positions, then its normals.
    Shapes,
    Uvs,
    Triangles,
    Animation,
}

pub struct Layout {
    /// The length of each [`View`]. All are multiples of 4, so none needs padding.
    pub view_bytes: [u64; 4],
}

pub const WORD_BYTES: u64 = 4;

impl Layout {
    pub fn new(surfaces: &[Surface], frames: u64, animation_words: u64) -> Self {
        let vertices = surfaces.last().map_or(0, |last| last.vertices.end);
        let triangles: usize = surfaces.iter().map(|surface| surface.triangles.len()).sum();
        let words = [6 * vertices as u64 * frames, 2 * vertices as u64, 3 * triangles as u64, animation_words];
        Self { view_bytes: words.map(|words| words * WORD_BYTES) }
    }

    pub fn buffer_bytes(&self) -> u64 {
        self.view_bytes.iter().sum()
    }
}
