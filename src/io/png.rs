//! One picture as PNG.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use super::output::Frame;
use crate::files::StagedFile;

const COMMENT: &str = "muslin, frame ";

pub fn write(out: &mut StagedFile, frame: &Frame) -> io::Result<()> {
    frame.picture()?.write_png(out, frame.state.frame)
}

impl crate::render::Picture {
    /// Writes it as a PNG file, with a comment that names the `frame`.
    pub fn write_png(&self, out: impl io::Write, frame: u64) -> io::Result<()> {
        let mut encoder = png::Encoder::new(out, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        encoder.add_text_chunk("Comment".to_owned(), format!("{COMMENT}{frame}"))?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.rgb())?;
        Ok(writer.finish()?)
    }
}

/// The frame that a file shows, if [`write()`] wrote it.
pub fn frame_in(path: &Path) -> Option<u64> {
    let reader = png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok()?;
    reader.info().uncompressed_latin1_text.iter().find_map(|chunk| chunk.text.strip_prefix(COMMENT)?.parse().ok())
}
