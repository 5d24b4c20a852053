//! Which faces meet at an edge or at a vertex.
//!
//! Side `3f + k` of face `f` leads from its corner `k` to the next.

/// Every side with the key of its edge, sorted by that.
pub struct Edges(Vec<(u64, u32)>);

impl Edges {
    pub fn new(faces: &[[u32; 3]]) -> Self {
        let keyed = |side| {
            let [start, end, _] = side_vertices(faces, side);
            (u64::from(start.min(end)) << 32 | u64::from(start.max(end)), side)
        };
        let mut sides: Vec<_> = (0..3 * faces.len() as u32).map(keyed).collect();
        sides.sort_unstable();
        Self(sides)
    }

    /// For each edge, its key with each of the sides on it, ascending.
    pub fn iter(&self) -> impl Iterator<Item = &[(u64, u32)]> {
        self.0.chunk_by(|a, b| a.0 == b.0)
    }
}

/// The side's ends, then the corner that faces it.
pub fn side_vertices(faces: &[[u32; 3]], side: u32) -> [u32; 3] {
    [0, 1, 2].map(|ahead| faces[side as usize / 3][(side as usize + ahead) % 3])
}

/// Each face from each of its corners, so that those around a vertex stand together.
pub fn sorted_corners(faces: impl Iterator<Item = [u32; 3]>) -> Vec<[u32; 3]> {
    let mut corners: Vec<_> = faces.flat_map(|[a, b, c]| [[a, b, c], [b, c, a], [c, a, b]]).collect();
    corners.sort_unstable();
    corners
}
