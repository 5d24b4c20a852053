//! Draws a simulation into any texture view, or into a picture.

mod camera;
mod contacts;
mod instances;
mod marks;
mod photographer;
mod pipelines;
mod renderer;
mod shot;
mod solid;
mod style;
mod targets;
mod view;

pub use photographer::{Photographer, Picture};
pub use renderer::Renderer;
pub use shot::Shot;
pub use view::View;

crate::opaque::opaque_debug!(Photographer, Renderer);
