//! `muslin view`, in a window or in a page. Only the event loops differ.

mod action;
mod app;
mod balls;
#[cfg(target_family = "wasm")]
mod browser;
mod controls;
#[cfg(not(target_family = "wasm"))]
mod desktop;
mod drag;
mod history;
mod input;
mod orbit;
mod overlay;
mod pacer;
mod pane;
mod panel;
mod pinning;
mod preview;
mod readouts;
mod resample;
mod run;
mod saving;
mod scene_list;
mod screen;
mod session;
mod spheres;
mod touch;

#[cfg(not(target_family = "wasm"))]
pub use desktop::view;
