//! A cloth simulator for any GPU, on wgpu, with a fast CPU engine and an f64 reference beside it.
//!
//! Describe a [`Scene`] in code or TOML, start a [`Simulation`], step it, and read its [`State`]:
//!
//! ```
//! use muslin::{Scene, Simulation};
//!
//! let mut simulation = Simulation::new(&Scene::open("drape")?)?;
//! for _ in 0..6 {
//!     simulation.step()?;
//! }
//! let state = simulation.state()?;
//! assert!(state.positions[0].y < 0.36);
//! # Ok::<(), muslin::Error>(())
//! ```
//!
//! Inside a program that has a wgpu device of its own, wrap it with [`Gpu::from_device`], record
//! frames with [`Simulation::encode_step`], and draw straight from [`MeshBuffers`].
//!
//! Units are SI, Y is up, and angles in scenes are degrees.

// The model and the backends keep some tables for the outputs alone.
#![cfg_attr(not(feature = "files"), allow(dead_code, unused_imports))]

mod backends;
mod blocking;
mod checkpoint;
#[cfg(feature = "cli")]
pub mod cli;
mod effort;
mod error;
mod files;
mod formats;
mod geometry;
#[cfg(feature = "files")]
pub mod io;
pub mod limits;
mod math;
mod model;
mod opaque;
mod physics;
mod pipeline;
pub mod render;
pub mod scene;
mod simulation;
mod state;
mod threads;
mod warning;

pub use backends::gpu::{Gpu, KernelShape};
pub(crate) use blocking::block_on;
pub use checkpoint::Checkpoint;
pub use effort::Effort;
pub use error::{Error, Result};
pub use model::{ClothModel, ColliderModel, Model};
pub use physics::motion::ColliderState;
pub use pipeline::Stage;
#[cfg(feature = "threads")]
pub use rayon;
pub use render::mesh_buffers::{MeshBuffers, Vertex};
pub use scene::Scene;
pub use simulation::{
    Backend, Batch, ClothHandle, ClothStatus, Cost, Dressing, Options, Restored, Simulation, StateRequest,
};
pub use state::State;
pub use state::measure::Measurements;
pub use warning::{Warning, WarningKind};
pub use {glam, toml, wgpu};
