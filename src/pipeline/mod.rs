//! The stages of a frame, and all of them that the backends on the host share.

mod bodies;
pub mod contact;
mod edits;
mod host_engine;
pub mod integrators;
mod pins;
mod span;
mod stage;
mod stepper;

pub(crate) use edits::{BodyEdit, Edits, Fault, Field, Teleport};
pub(crate) use host_engine::{Backend, HostEngine, Progress};
pub(crate) use span::{Span, collider_at};
pub use stage::Stage;
pub(crate) use stage::TEST_PASSES;
pub(crate) use stepper::{Host, Impulses, MAX_EXTENTS, host};
