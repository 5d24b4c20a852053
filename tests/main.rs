//! The integration tests, in one binary. Those that name the GPU fail without an adapter.

mod bad_scenes;
mod bad_starts;
mod batches;
mod bodies;
mod bodies_on_colliders;
mod cases;
mod checkpoints;
#[cfg(feature = "cli")]
mod commands;
mod contact;
mod controls;
mod cross_check;
mod embedding;
#[cfg(feature = "cli")]
mod exports;
mod forces;
mod fuzz;
mod games;
mod grippers;
mod integrators;
mod islands;
mod keys;
mod layers;
mod maps;
mod mesh_colliders;
mod meshes;
#[cfg(feature = "cli")]
mod outputs;
mod pinches;
#[cfg(feature = "cli")]
mod planted_faults;
#[cfg(feature = "cli")]
mod proofs;
mod properties;
mod random_scenes;
mod repeatability;
mod residence;
mod ridges;
mod saved_scenes;
mod self_collision;
mod sewing;
mod skins;
mod steering;
mod support;
#[cfg(all(feature = "cli", unix))]
mod survival;
mod symmetry;
mod views;
mod wearing;
#[cfg(all(feature = "viewer", target_os = "linux"))]
mod window;
