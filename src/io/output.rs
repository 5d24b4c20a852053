//! Picks a format by extension, and gives all formats one face.

use std::io;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::growing::GrowingFile;
use super::sequence::{Numbering, first_covered};
use super::spool::{Assemble, Spooling};
use super::{csv, frames, gif, glb, numpy, obj, pc2, png, usda};
use crate::files::{StagedFile, Written};
use crate::render::Picture;
use crate::{Error, Model, Result, State};

/// One kept frame.
pub struct Frame<'a> {
    /// The recorder's. The state's own may have other colliders and materials.
    pub model: &'a Model,
    pub state: &'a State,
    /// For each collider of `model`: its position, and its quaternion as x, y, z, w.
    pub placements: &'a [[f32; 7]],
    /// Likewise, the force of the cloth on it in N. It is NaN if the frame was not measured.
    pub forces: &'a [[f32; 3]],
    /// Present if the output asked for one.
    pub picture: Option<&'a Picture>,
}

impl Frame<'_> {
    pub fn picture(&self) -> io::Result<&Picture> {
        self.picture.ok_or_else(|| io::Error::other("the frame was not drawn"))
    }
}

pub trait Writer: Send {
    /// Fails if the format cannot hold so many frames.
    fn check_length(&self, _frames: u64) -> io::Result<()> {
        Ok(())
    }

    /// Whether to [`write`](Self::write) this state.
    fn wants(&self, _state: &State, _is_last: bool) -> bool {
        true
    }

    fn write(&mut self, frame: &Frame) -> io::Result<()>;

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<Written>>;
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Format {
    Npy,
    Npz,
    Obj,
    Pc2,
    Glb,
    Usda,
    Png,
    Gif,
    Csv,
    Frames,
}

crate::scene::named!(Format, "extension", {
    Npy = "npy", Npz = "npz", Obj = "obj", Pc2 = "pc2", Glb = "glb", Usda = "usda", Png = "png", Gif = "gif", Csv = "csv",
    Frames = "frames"
});

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// For the formats that can only be put together at the end.
    pub fn assembler(self) -> Option<Assemble> {
        match self {
            Self::Npz => Some(numpy::write),
            Self::Glb => Some(glb::write),
            Self::Usda => Some(usda::write),
            _ => None,
        }
    }

    fn is_still(self) -> bool {
        matches!(self, Self::Obj | Self::Png)
    }
}

pub fn is_animated(path: &Path) -> bool {
    !Format::of(path).is_some_and(Format::is_still) || Numbering::find(path).is_some()
}

pub struct Output {
    pub path: PathBuf,
    pub format: Format,
    /// Whether it needs more frames than the last.
    pub is_animated: bool,
    pub writer: Box<dyn Writer>,
}

impl Output {
    /// See [`RecordOptions::characters`](super::RecordOptions::characters).
    pub fn create(path: &Path, model: &Model, characters: bool) -> Result<Self> {
        let refuse = |problem: String| Error::invalid(path.display().to_string(), problem);
        let Some(extension) = path.extension() else {
            let known: Vec<_> = Format::ALL.iter().map(|format| format!(".{format}")).collect();
            return Err(refuse(format!("the extension picks the format; end it in {}", known.join(", "))));
        };
        let format: Format = extension.to_string_lossy().parse().map_err(|error: Error| refuse(error.to_string()))?;
        if model.cloths().is_empty() && matches!(format, Format::Npy | Format::Obj | Format::Pc2 | Format::Glb) {
            return Err(refuse(format!(
                "a .{format} file holds only cloth, and the scene has none; write .npz or .usda"
            )));
        }
        let numbering = Numbering::find(path);
        if numbering.is_some() && !format.is_still() {
            return Err(refuse(format!("a .{format} file holds all frames; remove the #### from its name")));
        }
        StagedFile::create(numbering.as_ref().map_or(path.to_owned(), |numbering| numbering.path(0)))?;
        // Whoever gives a pattern has not chosen each file that it replaces.
        if let Some(file) = numbering.as_ref().and_then(|_| first_covered(path, model.scene().files())) {
            return Err(refuse(format!("the scene is read from {}; give it a name of its own", file.display())));
        }
        let is_read_only = |file: &PathBuf| file.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
        if let Some(file) = numbering.iter().flat_map(Numbering::earlier_frames).find(is_read_only) {
            return Err(refuse(format!("the earlier frame {} is read-only; choose another path", file.display())));
        }
        let is_animated = is_animated(path);
        let stills = |encode| Stills { path: path.to_owned(), numbering, partial: None, encode, written: Vec::new() };
        let contents = || Contents::new(model, format, characters);
        let open = || -> io::Result<Box<dyn Writer>> {
            Ok(match format {
                Format::Npy => Box::new(numpy::Npy::open(path)?),
                Format::Npz | Format::Glb | Format::Usda => Box::new(Spooling::open(path, format, contents())?),
                Format::Pc2 => Box::new(pc2::Pc2::new(GrowingFile::open(path, &[])?, contents())),
                Format::Gif => Box::new(gif::Gif::open(path)?),
                Format::Csv => Box::new(csv::Csv(GrowingFile::open(path, &[])?)),
                Format::Frames => Box::new(frames::FramesWriter::open(path, model)?),
                Format::Obj => Box::new(stills(obj::write)),
                Format::Png => Box::new(stills(png::write)),
            })
        };
        let writer = open().map_err(|cause| refuse(format!("cannot write it: {cause}")))?;
        Ok(Self { path: path.to_owned(), format, is_animated, writer })
    }

    pub fn is_drawn(&self) -> bool {
        matches!(self.format, Format::Png | Format::Gif)
    }
}

/// A file for each frame, or one for the last.
struct Stills {
    path: PathBuf,
    numbering: Option<Numbering>,
    /// The number in the partial names of all its files, once there is one.
    partial: Option<usize>,
    encode: fn(&mut StagedFile, &Frame) -> io::Result<()>,
    written: Vec<Written>,
}

impl Writer for Stills {
    fn wants(&self, _: &State, is_last: bool) -> bool {
        is_last || self.numbering.is_some()
    }

    fn write(&mut self, frame: &Frame) -> io::Result<()> {
        let numbered = self.numbering.as_ref().map(|numbering| numbering.path(frame.state.frame));
        let mut file = StagedFile::open(numbered.as_ref().unwrap_or(&self.path))?;
        (self.encode)(&mut file, frame)?;
        let mut written = file.close()?;
        let first_free = || self.numbering.as_ref().map_or(0, Numbering::first_free);
        written.show_from(*self.partial.get_or_insert_with(first_free))?;
        self.written.push(written);
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<Written>> {
        Ok(self.written)
    }
}
