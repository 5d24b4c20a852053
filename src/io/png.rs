//! One picture as PNG.

use std::io;

use super::output::Frame;
use super::staging::StagedFile;

pub fn write(out: &mut StagedFile, frame: &Frame) -> io::Result<()> {
    let picture = frame.picture()?;
    let mut encoder = png::Encoder::new(out, picture.size[0], picture.size[1]);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    let rgb: Vec<_> = picture.rgba.as_chunks().0.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect();
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rgb.as_flattened())?;
    Ok(writer.finish()?)
}
