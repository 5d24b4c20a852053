//! The whole state of a simulation, and its file.
//!
//! The file is `MAGIC`, a version (u32), the length and the XXH3 of the body (u64 each), all
//! little-endian, and then the body: [`Contents`] and [`Trailer`] in postcard's format.

mod contents;
mod identity;
mod migration;

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

pub(crate) use contents::{Contents, Halt, Particles, Trailer};
pub(crate) use identity::{first_difference, identity, identity_hash};

use crate::scene::Fitting;
use crate::{Error, Result, Scene};

const MAGIC: &[u8] = b"muslin checkpoint\n";
/// Any change of [`Contents`] needs a new one, and a migration from the old.
const VERSION: u32 = 1;

/// Everything a [`Simulation`](crate::Simulation) needs to resume from the end of a frame.
///
/// ```
/// use muslin::{Backend, Checkpoint, Scene, Simulation};
///
/// let scene = Scene::open("flag")?;
/// let mut first = Simulation::with_options(&scene, Backend::Cpu)?;
/// first.step()?;
/// let bytes = first.checkpoint()?.to_bytes();
/// first.step()?;
///
/// let mut second = Simulation::with_options(&scene, Backend::Cpu)?;
/// second.restore(&Checkpoint::from_bytes(&bytes)?)?;
/// second.step()?;
/// assert_eq!(second.state()?, first.state()?);
/// # Ok::<(), muslin::Error>(())
/// ```
#[derive(Clone)]
pub struct Checkpoint {
    pub(crate) contents: std::sync::Arc<Contents>,
    /// For messages: its file, if it has one.
    name: String,
    pub(crate) trailer: Trailer,
}

impl Checkpoint {
    pub(crate) fn new(contents: Contents, trailer: Trailer) -> Self {
        Self { contents: contents.into(), name: "checkpoint".to_owned(), trailer }
    }

    /// Reads a file that [`save`](Self::save) wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let is_file = path.metadata().map(|metadata| metadata.is_file());
        let read = |is_file| {
            if is_file { std::fs::read(path) } else { Err(std::io::Error::other("it is not a regular file")) }
        };
        let bytes =
            is_file.and_then(read).map_err(|cause| Error::invalid(&name, format!("cannot read it: {cause}")))?;
        let checkpoint = decode(&bytes).map_err(|problem| Error::invalid(&name, problem))?;
        Ok(Self { name, ..checkpoint })
    }

    /// Returns a copy of `scene` that is ready to resume from this checkpoint.
    ///
    /// Values that the scene leaves to a default or a preset are set as they were when the checkpoint was taken, and
    /// its garments are dressed.
    pub fn complete(&self, scene: &Scene) -> Scene {
        let mut scene = scene.clone();
        identity::read_identity(&self.contents.scene).iter().for_each(|stored| migration::complete(&mut scene, stored));
        for (index, cloth) in scene.cloths.iter_mut().enumerate() {
            cloth.fitting = Fitting { fit: self.trailer.fits.get(&index).cloned(), ..Fitting::default() };
        }
        scene
    }

    /// Writes the checkpoint to a file. An existing file is replaced only once the new one is complete and on disk.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::files::write_whole(path.as_ref(), &self.encode().each_ref().map(Vec::as_slice))
    }

    /// Reads a checkpoint from bytes that [`to_bytes`](Self::to_bytes) produced.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes).map_err(|problem| Error::invalid("checkpoint", problem))
    }

    /// Serializes the checkpoint, in the format that [`save`](Self::save) writes.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode().concat()
    }

    /// The number of frames that were complete when the checkpoint was taken.
    pub fn frame(&self) -> u64 {
        self.contents.frame
    }

    /// For the `muslin` command: the same, marked as the end of a complete run.
    #[doc(hidden)]
    pub fn finished(mut self) -> Self {
        self.trailer.is_finished = true;
        self
    }

    #[doc(hidden)]
    pub fn is_finished(&self) -> bool {
        self.trailer.is_finished
    }

    pub(crate) fn refusal(&self, problem: impl Into<String>) -> Error {
        Error::invalid(&self.name, problem)
    }

    fn encode(&self) -> [Vec<u8>; 2] {
        let body = postcard::to_stdvec(&(&self.contents, &self.trailer)).expect("plain data fits a vector that grows");
        [
            [MAGIC, &VERSION.to_le_bytes(), &(body.len() as u64).to_le_bytes(), &xxh3_64(&body).to_le_bytes()].concat(),
            body,
        ]
    }
}

impl std::fmt::Debug for Checkpoint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Checkpoint").field("frame", &self.frame()).finish_non_exhaustive()
    }
}

pub(crate) fn damaged(how: &str) -> String {
    format!("the checkpoint is damaged: {how}; use another copy, or run again from the start")
}

fn decode(bytes: &[u8]) -> std::result::Result<Checkpoint, String> {
    let cut_short = || damaged("it is cut short");
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(if MAGIC.starts_with(bytes) {
            cut_short()
        } else {
            "it is not a muslin checkpoint, or its start is damaged".to_owned()
        });
    };
    let (&version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let version = u32::from_le_bytes(version);
    if version != VERSION {
        return Err(format!(
            "this muslin reads checkpoints of version {VERSION}, not version {version}; a later version needs a newer muslin"
        ));
    }
    let (&length, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (&checksum, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    if (body.len() as u64) < u64::from_le_bytes(length) {
        return Err(cut_short());
    }
    if body.len() as u64 != u64::from_le_bytes(length) || xxh3_64(body) != u64::from_le_bytes(checksum) {
        return Err(damaged("its checksum does not match"));
    }
    let (contents, rest) = postcard::take_from_bytes(body).map_err(|cause| damaged(&cause.to_string()))?;
    let trailer = if rest.is_empty() { Ok(Trailer::default()) } else { postcard::from_bytes(rest) };
    Ok(Checkpoint::new(contents, trailer.map_err(|cause| damaged(&cause.to_string()))?))
}
