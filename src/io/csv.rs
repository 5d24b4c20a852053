//! A line of measurements for each frame.

use std::io::{self, Write};

use super::output::{Frame, Writer};
use super::staging::{StagedFile, Written};
use crate::{Measurements, Model};

pub struct Csv {
    file: StagedFile,
    has_header: bool,
}

impl Csv {
    pub fn new(file: StagedFile) -> Self {
        Self { file, has_header: false }
    }
}

impl Writer for Csv {
    fn write(&mut self, Frame { model, state, .. }: &Frame) -> io::Result<()> {
        let measured = Measurements::new(model, state).map_err(io::Error::other)?;
        let columns = [
            ("time", state.time),
            ("kinetic_energy", measured.kinetic_energy),
            ("potential_energy", measured.potential_energy),
            ("stretch_energy", measured.stretch_energy),
            ("bending_energy", measured.bending_energy),
            ("total_energy", measured.total_energy()),
            ("mean_strain", measured.mean_strain),
            ("max_strain", measured.max_strain),
            ("max_penetration", measured.max_penetration),
        ];
        if !std::mem::replace(&mut self.has_header, true) {
            writeln!(self.file, "frame,{}", columns.map(|(name, _)| name).join(","))?;
        }
        writeln!(self.file, "{},{}", state.frame, columns.map(|(_, value)| format!("{value:?}")).join(","))
    }

    fn finish(self: Box<Self>, _: &Model) -> io::Result<Vec<Written>> {
        Ok(vec![self.file.close()?])
    }
}
