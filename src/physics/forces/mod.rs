//! The forces on cloth.

pub mod air;
pub mod load;
pub mod pressure;
pub mod spring;
pub mod triangle;
