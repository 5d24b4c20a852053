//! Decides which triangles to turn over so that neighbours agree.

use crate::mesh::{Edges, side_vertices};

/// What it takes to wind a surface consistently, and where that is impossible.
pub(super) struct Winding {
    /// For each triangle.
    pub turn_over: Vec<bool>,
    /// Edges of more than two triangles. Winding does not spread across them.
    pub non_manifold_edges: usize,
    /// Parts like a Möbius strip, which keep a seam where the winding changes.
    pub one_sided_parts: usize,
}

#[derive(Clone, Copy)]
struct Neighbour {
    triangle: u32,
    disagrees: bool,
}

/// `triangles` are welded, and have three different corners each.
pub(super) fn wind(triangles: &[[u32; 3]]) -> Winding {
    let (neighbours, non_manifold_edges) = neighbours(triangles);
    let mut turn_over = vec![false; triangles.len()];
    let mut seen = vec![false; triangles.len()];
    let mut one_sided_parts = 0;
    let mut part = Vec::new();
    for first in 0..triangles.len() {
        if std::mem::replace(&mut seen[first], true) {
            continue;
        }
        part.clear();
        part.push(first);
        let (mut visited, mut is_one_sided) = (0, false);
        while let Some(&triangle) = part.get(visited) {
            visited += 1;
            for neighbour in neighbours[triangle].into_iter().flatten() {
                let (other, turn) = (neighbour.triangle as usize, turn_over[triangle] != neighbour.disagrees);
                if std::mem::replace(&mut seen[other], true) {
                    is_one_sided |= turn_over[other] != turn;
                } else {
                    turn_over[other] = turn;
                    part.push(other);
                }
            }
        }
        one_sided_parts += usize::from(is_one_sided);
        if 2 * part.iter().filter(|&&triangle| turn_over[triangle]).count() > part.len() {
            part.iter().for_each(|&triangle| turn_over[triangle] ^= true);
        }
    }
    Winding { turn_over, non_manifold_edges, one_sided_parts }
}

/// The neighbour across each side of each triangle, and the number of non-manifold edges.
fn neighbours(triangles: &[[u32; 3]]) -> (Vec<[Option<Neighbour>; 3]>, usize) {
    let mut neighbours = vec![[None; 3]; triangles.len()];
    let mut non_manifold_edges = 0;
    for shared in Edges::new(triangles).iter() {
        if let [(_, a), (_, b)] = *shared {
            let disagrees = side_vertices(triangles, a)[0] == side_vertices(triangles, b)[0];
            for (side, other) in [(a as usize, b), (b as usize, a)] {
                neighbours[side / 3][side % 3] = Some(Neighbour { triangle: other / 3, disagrees });
            }
        }
        non_manifold_edges += usize::from(shared.len() > 2);
    }
    (neighbours, non_manifold_edges)
}
