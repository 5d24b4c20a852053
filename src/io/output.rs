//! Picks a format by extension, and gives all formats one face.

use std::io;
use std::path::{Path, PathBuf};

use super::staging::{StagedFile, Written};
use super::{csv, gif, glb, numpy, obj, pc2, png, usda};
use crate::render::Picture;
use crate::{ColliderState, Error, Model, Result, State};

/// One kept frame.
pub struct Frame<'a> {
    pub model: &'a Model,
    pub state: &'a State,
    /// Present if the output asked for one.
    pub picture: Option<&'a Picture>,
}

impl Frame<'_> {
    /// For each collider its position, and its quaternion as x, y, z, w.
    pub fn placements(&self) -> Vec<[f32; 7]> {
        let placement = |&ColliderState { position: at, orientation: turn, .. }: &ColliderState| {
            [at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w].map(|value| value as f32)
        };
        self.state.colliders.iter().map(placement).collect()
    }

    pub fn picture(&self) -> io::Result<&Picture> {
        self.picture.ok_or_else(|| io::Error::other("the frame was not drawn"))
    }
}

pub trait Writer: Send {
    /// Fails if the format cannot hold so many frames.
    fn check_length(&self, _model: &Model, _frames: u64) -> io::Result<()> {
        Ok(())
    }

    /// Whether to [`write`](Self::write) this state.
    fn wants(&self, _state: &State, _is_last: bool) -> bool {
        true
    }

    fn write(&mut self, frame: &Frame) -> io::Result<()>;

    fn finish(self: Box<Self>, model: &Model) -> io::Result<Vec<Written>>;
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
}

crate::scene::named!(Format, "extension", {
    Npy = "npy", Npz = "npz", Obj = "obj", Pc2 = "pc2", Glb = "glb", Usda = "usda", Png = "png", Gif = "gif", Csv = "csv"
});

pub struct Output {
    pub path: PathBuf,
    pub format: Format,
    /// Whether it needs more frames than the last.
    pub is_animated: bool,
    pub writer: Box<dyn Writer>,
}

impl Output {
    pub fn create(path: &Path, model: &Model) -> Result<Self> {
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
        let is_still = matches!(format, Format::Obj | Format::Png);
        if numbering.is_some() && !is_still {
            return Err(refuse(format!("a .{format} file holds all frames; remove the #### from its name")));
        }
        let file = StagedFile::create(numbering.as_ref().map_or(path.to_owned(), |numbering| numbering.path(0)))?;
        let is_animated = !is_still || numbering.is_some();
        let stills = |encode| Stills { path: path.to_owned(), numbering, encode, written: Vec::new() };
        let scratch = || StagedFile::create(path);
        let writer: Box<dyn Writer> = match format {
            Format::Npy => Box::new(numpy::Npy::new(file)),
            Format::Npz => Box::new(numpy::Npz::new(file, [scratch()?, scratch()?])),
            Format::Pc2 => Box::new(pc2::Pc2::new(file)),
            Format::Glb => Box::new(glb::Glb::new(file, [scratch()?, scratch()?])),
            Format::Usda => Box::new(usda::Usda::new(file, scratch()?)),
            Format::Gif => Box::new(gif::Gif::new(file)),
            Format::Csv => Box::new(csv::Csv::new(file)),
            Format::Obj => Box::new(stills(obj::write)),
            Format::Png => Box::new(stills(png::write)),
        };
        Ok(Self { path: path.to_owned(), format, is_animated, writer })
    }

    pub fn is_drawn(&self) -> bool {
        matches!(self.format, Format::Png | Format::Gif)
    }
}

/// A file name with a run of four or more `#`, which stands for the frame.
struct Numbering {
    template: PathBuf,
    before: String,
    digits: usize,
    after: String,
}

impl Numbering {
    fn find(path: &Path) -> Option<Self> {
        let (before, rest) = path.file_name()?.to_str()?.split_once("####")?;
        let after = rest.trim_start_matches('#');
        let digits = 4 + rest.len() - after.len();
        Some(Self { template: path.to_owned(), before: before.to_owned(), digits, after: after.to_owned() })
    }

    fn path(&self, frame: u64) -> PathBuf {
        self.template.with_file_name(format!("{}{frame:0digits$}{}", self.before, self.after, digits = self.digits))
    }
}

/// A file for each frame, or one for the last.
struct Stills {
    path: PathBuf,
    numbering: Option<Numbering>,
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
        self.written.push(file.close()?);
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Model) -> io::Result<Vec<Written>> {
        Ok(self.written)
    }
}
