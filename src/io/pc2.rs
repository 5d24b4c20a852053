//! The PC2 point cache: a header, then the positions of all vertices at evenly spaced frames.
//!
//! It has no time for each sample, so a last frame that is off the spacing plays a little late.

use std::io;

use super::binary::write_words;
use super::contents::Contents;
use super::growing::GrowingFile;
use super::output::{Frame, Writer};
use crate::files::Written;

const MAGIC: &[u8] = b"POINTCACHE2\0";
const VERSION: i32 = 1;

pub struct Pc2 {
    file: GrowingFile,
    contents: Contents,
    samples: u64,
    first_frame: u64,
    frames_per_sample: u64,
}

impl Pc2 {
    pub fn new(file: GrowingFile, contents: Contents) -> Self {
        Self { file, contents, samples: 0, first_frame: 0, frames_per_sample: 1 }
    }
}

impl Writer for Pc2 {
    fn write(&mut self, Frame { state, placements, .. }: &Frame) -> io::Result<()> {
        let points = self.contents.positions(state, placements);
        match self.samples {
            0 => self.first_frame = state.frame,
            1 => self.frames_per_sample = state.frame.saturating_sub(self.first_frame).max(1),
            _ => {}
        }
        self.samples += 1;
        let too_many = |_| io::Error::other("a point cache holds under 2³¹ frames; keep fewer with --every");
        let (mut header, mut positions) = (MAGIC.to_vec(), Vec::new());
        write_words(&mut header, &[VERSION, points.len() as i32])?;
        write_words(&mut header, &[self.first_frame as f32, self.frames_per_sample as f32])?;
        write_words(&mut header, &[i32::try_from(self.samples).map_err(too_many)?])?;
        write_words(&mut positions, &points)?;
        self.file.append(&header, &[&positions])
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<Written>> {
        self.file.close()
    }
}
