//! Draws a simulation into any texture view, or into a picture.

mod camera;
mod instances;
mod photographer;
mod pipelines;
mod renderer;
mod solid;
mod style;

pub use photographer::{Photographer, Picture};
pub use renderer::{Renderer, Shot};
