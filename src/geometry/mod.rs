//! Triangles and boxes, with no knowledge of cloth.

mod adjacency;
pub mod bvh;
mod intersection;
mod nearest;
pub mod proximity;

pub use adjacency::{DisjointSets, Edges, closed_parts, edges_of, side_vertices, sorted_corners};
pub use bvh::{BoxTree, Tree};
pub use intersection::pierces;

pub use nearest::{FaceTree, frame};
