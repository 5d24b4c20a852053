//! `NAME.spool`: where frames wait for a format that can only be put together at the end.
//!
//! It is `MAGIC`, the length and the XXH3 of an [`Outline`], and that in postcard's format. Then each frame has its time
//! (s, f64), all positions and all placements, and for a `.npz` all velocities and all forces, in the machine's byte order.

use std::fs::TryLockError;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::Vec3;
use xxhash_rust::xxh3::xxh3_64;

use super::contents::Contents;
use super::glb;
use super::growing::GrowingFile;
use super::outline::Outline;
use super::output::{Format, Frame, Writer};
use crate::files::fs::{self, File};
use crate::files::{BUFFER_BYTES, StagedFile, Written, entries, folder_of, is_partial, leads_to, partial_name};
use crate::{Error, Result};

pub const EXTENSION: &str = "spool";
/// What the spools of every version start with.
pub const KIND: &[u8] = b"muslin spool";
const MAGIC: &[u8] = b"muslin spool 1\n";

/// Writes a whole file in one format.
pub type Assemble = fn(&mut StagedFile, &Spool) -> io::Result<()>;

pub fn header(outline: &Outline) -> io::Result<Vec<u8>> {
    let bytes = outline.encode().map_err(io::Error::other)?;
    Ok([MAGIC, &(bytes.len() as u64).to_le_bytes(), &xxh3_64(&bytes).to_le_bytes(), &bytes].concat())
}

/// Reads one.
pub struct Spool<'a> {
    file: &'a File,
    pub outline: Outline,
    /// The whole ones, of which there is at least one. A run that is killed may leave part of another.
    pub frames: usize,
    /// Of the first frame, in bytes.
    start: u64,
}

impl<'a> Spool<'a> {
    pub fn open(mut file: &'a File) -> io::Result<Self> {
        file.rewind()?;
        let take = |length: u64| {
            let mut bytes = Vec::new();
            file.take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        if take(MAGIC.len() as u64)? != MAGIC {
            return Err(io::Error::other("it is not a spool of this version of muslin"));
        }
        let damaged = || io::Error::other("its start is damaged or cut short");
        let word = || take(8)?.try_into().map(u64::from_le_bytes).map_err(|_| damaged());
        let (length, checksum) = (word()?, word()?);
        let bytes = Some(take(length)?).filter(|bytes| xxh3_64(bytes) == checksum);
        let outline = bytes.and_then(|bytes| Outline::decode(&bytes));
        let mut spool = Self { file, outline: outline.ok_or_else(damaged)?, frames: 0, start: file.stream_position()? };
        spool.frames = (file.metadata()?.len().saturating_sub(spool.start) / spool.frame_bytes()) as usize;
        if spool.frames == 0 { Err(io::Error::other("it holds no whole frame")) } else { Ok(spool) }
    }

    /// Makes the file `path` of all its frames, and replaces nothing.
    pub fn assemble(&self, path: &Path, write: Assemble) -> io::Result<Written> {
        let mut file = StagedFile::open(path)?;
        write(&mut file, self)?;
        let mut written = file.close()?;
        written.show()?;
        Ok(written)
    }

    /// In s.
    pub fn time(&self, frame: usize) -> io::Result<f64> {
        Ok(self.read(frame, 0, 0..1)?[0])
    }

    pub fn positions(&self, frame: usize, vertices: Range<usize>) -> io::Result<Vec<Vec3>> {
        self.read(frame, size_of::<f64>(), vertices)
    }

    /// See [`Frame::placements`](super::output::Frame::placements).
    pub fn placements(&self, frame: usize, colliders: Range<usize>) -> io::Result<Vec<[f32; 7]>> {
        self.read(frame, self.placements_offset(), colliders)
    }

    fn placements_offset(&self) -> usize {
        size_of::<f64>() + self.outline.vertices() * size_of::<Vec3>()
    }

    /// In m/s.
    pub fn velocities(&self, frame: usize) -> io::Result<Vec<Vec3>> {
        self.read(frame, self.velocities_offset(), 0..self.outline.vertices())
    }

    /// See [`Frame::forces`](super::output::Frame::forces).
    pub fn forces(&self, frame: usize) -> io::Result<Vec<Vec3>> {
        let offset = self.velocities_offset() + self.outline.vertices() * size_of::<Vec3>();
        self.read(frame, offset, 0..self.outline.colliders.len())
    }

    fn velocities_offset(&self) -> usize {
        self.placements_offset() + self.outline.colliders.len() * size_of::<[f32; 7]>()
    }

    fn frame_bytes(&self) -> u64 {
        let dynamics = (self.outline.vertices() + self.outline.colliders.len()) * size_of::<Vec3>();
        (self.velocities_offset() + if self.outline.has_dynamics { dynamics } else { 0 }) as u64
    }

    /// The `items` of the array that starts `offset` bytes into a frame.
    fn read<T: bytemuck::Pod>(&self, frame: usize, offset: usize, items: Range<usize>) -> io::Result<Vec<T>> {
        let (mut file, mut values) = (self.file, vec![T::zeroed(); items.len()]);
        let within = (offset + items.start * size_of::<T>()) as u64;
        file.seek(SeekFrom::Start(self.start + frame as u64 * self.frame_bytes() + within))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

pub struct Spooling {
    path: PathBuf,
    format: Format,
    contents: Contents,
    assemble: Assemble,
    spool: GrowingFile,
    frames: u64,
}

impl Spooling {
    pub fn open(path: &Path, format: Format, contents: Contents) -> io::Result<Self> {
        let assemble = format.assembler().expect("a format that is put together at the end");
        let spool = GrowingFile::open(&path.with_added_extension(EXTENSION), &[])?;
        // Keeps `recover` away. Not every file system has locks.
        drop(spool.file().try_lock());
        Ok(Self { path: path.to_owned(), format, contents, assemble, spool, frames: 0 })
    }

    /// Removes its own spool, and those of killed runs that hold nothing more.
    fn remove_spools(&self) {
        let (own, written) = (self.spool.file(), self.spool.written());
        let earlier = (0..).map(|number| partial_name(written.destination(), number));
        let earlier: Vec<_> = earlier.take_while(|path| path != written.place() && path.exists()).collect();
        let is_contained = |file: File| !is_in_use(&file) && starts_with(own, &file).unwrap_or(false);
        let outdated = earlier.iter().filter(|path| is_spool(path) && File::open(path).is_ok_and(is_contained));
        let own = Some(written.place()).filter(|path| leads_to(path, own));
        outdated.map(PathBuf::as_path).chain(own).for_each(|path| drop(fs::remove_file(path)));
    }
}

impl Writer for Spooling {
    fn check_length(&self, frames: u64) -> io::Result<()> {
        if self.format == Format::Glb { glb::check_length(&self.contents.surfaces, frames) } else { Ok(()) }
    }

    fn write(&mut self, Frame { model, state, placements, forces, .. }: &Frame) -> io::Result<()> {
        let positions = self.contents.positions(state, placements);
        // A frame that the format cannot hold would cost all the others.
        if self.format == Format::Glb {
            glb::check_length(&self.contents.surfaces, self.frames + 1)
                .and_then(|()| glb::check_positions(&positions))?;
        }
        let has_dynamics = self.format == Format::Npz;
        let header = if self.frames == 0 {
            header(&Outline::new(model, &self.contents.surfaces, has_dynamics))?
        } else {
            Vec::new()
        };
        let (positions, placements) = (bytemuck::cast_slice(&positions), bytemuck::cast_slice(placements));
        let dynamics = [bytemuck::cast_slice(&state.velocities), bytemuck::cast_slice(forces)];
        let [velocities, forces] = if has_dynamics { dynamics } else { Default::default() };
        self.spool.append(&[], &[&header, &state.time.to_ne_bytes(), positions, placements, velocities, forces])?;
        self.frames += 1;
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<Written>> {
        self.spool.check()?;
        match Spool::open(self.spool.file()).and_then(|spool| spool.assemble(&self.path, self.assemble)) {
            Ok(written) => {
                self.remove_spools();
                Ok(vec![written])
            }
            // The spool stands in for the file, until `recover` makes that.
            Err(cause) => match self.spool.close().ok().and_then(|mut kept| kept.pop()) {
                Some(mut spool) => {
                    spool.failure = Some(cause);
                    Ok(vec![spool])
                }
                None => Err(cause),
            },
        }
    }
}

fn starts_with(mut whole: &File, start: &File) -> io::Result<bool> {
    whole.rewind()?;
    let (mut start, mut own) = (BufReader::with_capacity(BUFFER_BYTES, start), vec![0; BUFFER_BYTES]);
    loop {
        let piece = start.fill_buf()?;
        let length = piece.len();
        whole.read_exact(&mut own[..length])?;
        if length == 0 || *piece != own[..length] {
            return Ok(length == 0);
        }
        start.consume(length);
    }
}

pub(super) fn is_spool(path: &Path) -> bool {
    let mut start = [0; KIND.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == KIND
}

/// If it is not, `file` now holds the lock.
pub(super) fn is_in_use(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

/// `a.npz`, for `a.npz.spool` and for `a.npz.partial.spool`.
fn output_of(spool: &Path) -> PathBuf {
    let name = spool.with_extension("");
    if is_partial(spool) { name.with_extension("") } else { name }
}

/// The spools in a folder, those of an output, or the one that `path` is.
pub fn find_spools(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        // Without a leading `./`.
        let folder = if path == Path::new(".") { Path::new("") } else { path };
        let paths = entries(path).into_iter().map(|name| folder.join(name));
        return paths.filter(|path| has_extension(path) && is_spool(path)).collect();
    }
    if has_extension(path) && path.is_file() {
        return vec![path.to_owned()];
    }
    let beside = Some(folder_of(path)).filter(|folder| folder.is_dir()).into_iter().flat_map(find_spools);
    beside.filter(|spool| output_of(spool).file_name() == path.file_name()).collect()
}

/// Makes the file of a spool under a name that is free, and then removes the spool. Returns that name and the frames.
pub fn recover(path: &Path) -> Result<(PathBuf, usize)> {
    let refuse = |problem: String| Error::invalid(path.display().to_string(), problem);
    let output = output_of(path);
    let misnamed = || refuse("its name picks the format; end it in .npz.spool, .glb.spool or .usda.spool".to_owned());
    let assemble = Format::of(&output).and_then(Format::assembler).ok_or_else(misnamed)?;
    let file = File::open(path).map_err(|cause| refuse(format!("cannot read it: {cause}")))?;
    if is_in_use(&file) {
        return Err(refuse("a run is still writing it; wait for that, or stop it".to_owned()));
    }
    let spool = Spool::open(&file).map_err(|cause| refuse(cause.to_string()))?;
    let written = spool.assemble(&output, assemble).map_err(|source| Error::Write { path: output, source })?;
    drop(fs::remove_file(path));
    Ok((written.place().to_owned(), spool.frames))
}

/// What to do about the spools among the files that a recorder has `kept`, if there are any.
pub fn recovery_advice(kept: &[PathBuf]) -> Option<String> {
    let spools: Vec<_> =
        kept.iter().filter(|path| has_extension(path)).map(|path| path.display().to_string()).collect();
    (!spools.is_empty()).then(|| format!("once there is room, run: muslin recover {}", spools.join(" ")))
}
