//! Rigid bodies, and their contacts with other colliders.

pub mod body;
pub mod constraint;
pub mod convex;
pub mod facet;
pub mod finger;
pub mod manifold;
pub mod polytope;
pub mod primitive;
