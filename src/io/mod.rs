//! Writes results: `.npy`, `.npz`, `.obj`, `.pc2`, `.glb`, `.usda`, `.png`, `.gif` and `.csv`.
//!
//! Nothing replaces a file until all of it is written, so a failed run leaves earlier results alone.

mod binary;
mod clock;
mod csv;
mod gif;
mod glb;
mod names;
mod numpy;
mod obj;
mod output;
mod pc2;
mod png;
mod recorder;
mod staging;
mod surface;
mod usda;

pub use recorder::{RecordOptions, Recorder};
pub use staging::StagedFile;
