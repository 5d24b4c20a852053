//! Writes results as `.npy`, `.npz`, `.obj`, `.pc2`, `.glb`, `.usda`, `.png`, `.gif` and `.csv` files.
//!
//! A run that ends early keeps the frames recorded so far, and does not overwrite earlier results.

mod binary;
mod contents;
mod csv;
mod frames;
mod gif;
mod glb;
mod growing;
mod names;
mod numpy;
mod obj;
mod outline;
mod output;
mod pc2;
mod png;
mod recorder;
mod sequence;
mod spool;
mod surface;
mod usda;
mod worker;

/// In a browser, files are kept in memory. `put_file` and `take_file` move them in and out.
#[cfg(target_family = "wasm")]
pub use crate::files::fs::{put_file, take_file};
/// For the `muslin` command, and no part of the interface.
#[doc(hidden)]
pub use crate::files::{StagedFile, Stamp, canonical, entries, is_free, is_partial, leads_to, previous_names};
/// For the `muslin` command, and no part of the interface.
#[doc(hidden)]
pub use frames::read_frames;
pub use recorder::{RecordOptions, Recorder};
/// For the `muslin` command, and no part of the interface.
#[doc(hidden)]
pub use sequence::{covers, first_covered, foreign_frames};
/// For the `muslin` command, and no part of the interface.
#[doc(hidden)]
pub use spool::{find_spools, recover, recovery_advice};

crate::opaque::opaque_debug!(Recorder);
