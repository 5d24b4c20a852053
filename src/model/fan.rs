//! The edges and triangles around each vertex of a cloth.

use glam::DVec3;

use super::ClothModel;
use crate::mesh::sorted_corners;

/// The neighbours of a grid's vertex that share a triangle with it, in columns and rows.
const RING: [[i32; 2]; 6] = [[1, 0], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, -1]];

/// The far end of an edge, and the third corner of the triangle that follows it around the vertex.
/// Where none follows, the far end stands twice.
pub type Spoke = [u32; 2];

/// Of a mesh, with vertices counted within it.
#[derive(Debug)]
pub struct Fans {
    /// Where each vertex's spokes start, and where the last one's end.
    pub starts: Vec<u32>,
    pub spokes: Vec<Spoke>,
    /// The mean over the area of each triangle's longest edge, and the longest of all, in m.
    coarseness: f64,
    longest_edge: f64,
}

impl Fans {
    pub fn new(positions: &[DVec3], faces: &[[u32; 3]]) -> Self {
        let corners = sorted_corners(faces.iter().copied());
        let (mut starts, mut spokes) = (Vec::new(), Vec::new());
        for fan in corners.chunk_by(|a, b| a[0] == b[0]) {
            starts.resize(fan[0][0] as usize + 1, spokes.len() as u32);
            spokes.extend(fan.iter().map(|&[_, end, third]| [end, third]));
            let is_last = |corner: &&[u32; 3]| fan.binary_search_by_key(&corner[2], |other| other[1]).is_err();
            spokes.extend(fan.iter().filter(is_last).map(|&[.., third]| [third; 2]));
        }
        starts.resize(positions.len() + 1, spokes.len() as u32);

        let (mut sum, mut weights, mut longest_edge) = (0.0, 0.0, 0.0_f64);
        for [a, b, c] in faces.iter().map(|face| face.map(|vertex| positions[vertex as usize])) {
            let (longest, weight) =
                (a.distance(b).max(b.distance(c)).max(c.distance(a)), (b - a).cross(c - a).length());
            (sum, weights, longest_edge) = (sum + weight * longest, weights + weight, longest_edge.max(longest));
        }
        Self { starts, spokes, coarseness: sum / weights, longest_edge }
    }
}

impl ClothModel {
    /// With vertices counted over all cloths.
    pub(crate) fn for_each_spoke(&self, vertex: u32, mut visit: impl FnMut(Spoke)) {
        if let Some(mesh) = &self.mesh {
            let [start, end] = [0, 1].map(|ahead| mesh.fans.starts[self.local(vertex) + ahead] as usize);
            let first = self.vertices().start;
            return mesh.fans.spokes[start..end].iter().for_each(|spoke| visit(spoke.map(|local| first + local)));
        }
        let (column, row) = self.column_and_row(vertex);
        let ring = RING.map(|[right, down]| {
            let column = column.checked_add_signed(right).filter(|&column| column < self.columns)?;
            Some(self.vertex(column, row.checked_add_signed(down).filter(|&row| row < self.rows)?))
        });
        for (index, end) in ring.into_iter().enumerate() {
            end.into_iter().for_each(|end| visit([end, ring[(index + 1) % RING.len()].unwrap_or(end)]));
        }
    }

    /// The longest edge of a typical triangle at rest, in m.
    pub(crate) fn coarseness(&self) -> f64 {
        self.mesh.as_ref().map_or(self.cell_diagonal(), |mesh| mesh.fans.coarseness)
    }

    /// At rest, in m.
    pub(crate) fn longest_edge(&self) -> f64 {
        self.mesh.as_ref().map_or(self.cell_diagonal(), |mesh| mesh.fans.longest_edge)
    }
}
