//! The PC2 point cache: a header, then the positions of all vertices at evenly spaced frames.
//!
//! It has no time for each sample, so a last frame that is off the spacing plays a little late.

use std::io::{self, Seek, Write};

use super::binary::write_words;
use super::clock::Clock;
use super::output::{Frame, Writer};
use super::staging::{StagedFile, Written};
use crate::Model;

const MAGIC: &[u8] = b"POINTCACHE2\0";
const VERSION: i32 = 1;

pub struct Pc2 {
    file: StagedFile,
    clock: Clock,
    samples: u64,
    first_frame: u64,
    frames_per_sample: u64,
}

impl Pc2 {
    pub fn new(file: StagedFile) -> Self {
        Self { file, clock: Clock::default(), samples: 0, first_frame: 0, frames_per_sample: 1 }
    }

    fn fill_in_header(&mut self, model: &Model) -> io::Result<()> {
        let too_many = |_| io::Error::other("a point cache holds under 2³¹ frames; keep fewer with --every");
        let samples = i32::try_from(self.samples).map_err(too_many)?;
        self.file.rewind()?;
        self.file.write_all(MAGIC)?;
        write_words(&mut self.file, &[VERSION, model.particles() as i32])?;
        write_words(&mut self.file, &[self.first_frame as f32, self.frames_per_sample as f32])?;
        write_words(&mut self.file, &[samples])
    }
}

impl Writer for Pc2 {
    fn write(&mut self, Frame { model, state, .. }: &Frame) -> io::Result<()> {
        if !self.clock.advance(state.time)? {
            return Ok(());
        }
        if self.samples == 0 {
            self.first_frame = state.frame;
            self.fill_in_header(model)?;
        } else if self.samples == 1 {
            self.frames_per_sample = state.frame.saturating_sub(self.first_frame).max(1);
        }
        self.samples += 1;
        write_words(&mut self.file, &state.positions)
    }

    fn finish(mut self: Box<Self>, model: &Model) -> io::Result<Vec<Written>> {
        self.fill_in_header(model)?;
        Ok(vec![self.file.close()?])
    }
}
