//! The `muslin` command, as a function, so that the binary and the Python package both have it.
//!
//! It simulates and draws only through the library's public interface.

// A page has the viewer, and only the commands that measure a GPU.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod arguments;
#[cfg(not(target_family = "wasm"))]
mod command_line;
mod commands;
mod console;
mod failure;
mod interrupt;
#[cfg(target_family = "wasm")]
mod page;
mod plot;
#[cfg(feature = "viewer")]
mod viewer;

#[cfg(not(target_family = "wasm"))]
pub use command_line::main;
