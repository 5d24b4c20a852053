//! The `gpu` backend.

mod bodies;
mod capacity;
mod colliders;
mod constants;
mod contact;
mod device;
mod edit;
mod engine;
pub mod kernel;
pub mod layout;
mod meshes;
mod particles;
mod passes;
mod pins;
mod residence;
mod scheme;
mod shape;
pub mod source;
mod status;
pub mod storage;
mod timer;
mod transfer;
pub mod triangles;

pub(crate) use bodies::{BODY_BYTES, PLACEMENT_BYTES};
pub(crate) use capacity::check_fits;
pub use device::Gpu;
pub(crate) use device::Submission;
pub(crate) use engine::{GpuEngine, Needs, Recording};
#[cfg(test)]
pub(crate) use layout::Fields;
pub(crate) use layout::{encode, shader_struct};
pub(crate) use particles::{Download, ImpulseDownload, Stored};
pub use shape::KernelShape;
#[cfg(test)]
pub(crate) use source::tests::{assert_layout, translate};
pub(crate) use transfer::{Uploader, download};
