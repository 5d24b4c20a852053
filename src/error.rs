//! The one error type of the library.

use std::path::PathBuf;

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Everything that can go wrong. Each message names the place, the value and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A scene or an argument was refused. Nothing was changed.
    #[error("{}{problem}", prefix(.location.as_deref(), .key))]
    #[non_exhaustive]
    Invalid {
        /// The scene key (`cloth.0.material.density`) or argument; empty for a whole file.
        key: String,
        /// Where the key was written (`shirt.toml:12`), if it came from text.
        location: Option<String>,
        /// What is wrong, and what to do about it.
        problem: String,
    },
    /// A GPU was required and no suitable one could be opened.
    #[error("{0}")]
    NoGpu(String),
    /// A position or velocity became NaN or infinite.
    #[error(
        "vertex {vertex} is not finite after frame {frame}; \
         raise solver.substeps, or lower the speeds and forces that reach it"
    )]
    #[non_exhaustive]
    NonFinite {
        /// The first frame that ended with a NaN or infinite value.
        frame: u64,
        /// The lowest index of a NaN or infinite vertex in that frame, in the numbering shared by all cloths.
        vertex: u32,
    },
    /// The GPU failed or was lost while in use.
    #[error("the GPU failed: {0}")]
    Device(String),
    /// Writing a result failed. Any earlier file of that name is untouched.
    #[error("cannot write {}: {source}", .path.display())]
    #[non_exhaustive]
    Write {
        /// The file that was being written.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },
}

impl Error {
    /// Returns whether the error was caused by the request, rather than by a failure during the run.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Invalid { .. } | Self::NoGpu(_))
    }

    pub(crate) fn invalid(key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { key: key.into(), location: None, problem: problem.into() }
    }
}

fn prefix(location: Option<&str>, key: &str) -> String {
    let parts = location.into_iter().chain([key]);
    parts.filter(|part| !part.is_empty()).flat_map(|part| [part, ": "]).collect()
}
