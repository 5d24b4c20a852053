//! The parts of the binary buffer, which glTF calls views.

use crate::Model;

/// In the buffer's order. A single frame has no animation, and so none of the last three.
#[derive(Clone, Copy)]
pub enum View {
    /// For each frame and each cloth: its positions, then its normals.
    Shapes,
    Uvs,
    Triangles,
    Times,
    /// Where the table of weights is not zero.
    PeakIndices,
    PeakWeights,
}

pub struct Layout {
    /// The length of each [`View`]. All are multiples of 4, so none needs padding.
    pub view_bytes: [u64; 6],
}

pub const WORD_BYTES: u64 = 4;

impl Layout {
    pub fn new(model: &Model, frames: u64) -> Self {
        let (vertices, triangles) = (model.particles() as u64, model.triangle_count() as u64);
        let targets = frames.saturating_sub(1);
        let times = if targets > 0 { frames } else { 0 };
        let words = [6 * vertices * frames, 2 * vertices, 3 * triangles, times, targets, targets];
        Self { view_bytes: words.map(|words| words * WORD_BYTES) }
    }

    pub fn buffer_bytes(&self) -> u64 {
        self.view_bytes.iter().sum()
    }
}
