//! Finds the parts of a mesh that enclose a volume.

use glam::DVec3;

/// For each of the welded `faces`: `None` if its part is open, or else whether that is wound inside out.
pub fn closed_parts(positions: &[DVec3], faces: &[[u32; 3]]) -> Vec<Option<bool>> {
    let mut edges: Vec<_> = faces.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
    edges.sort_unstable();
    let mut parents: Vec<_> = (0..positions.len() as u32).collect();
    for ends in &edges {
        let [first, second] = ends.map(|end| root(&mut parents, end));
        parents[first.max(second)] = first.min(second) as u32;
    }
    let mut volumes = vec![Some(0.0); positions.len()];
    for &[start, _] in edges.iter().filter(|&&[start, end]| edges.binary_search(&[end, start]).is_err()) {
        volumes[root(&mut parents, start)] = None;
    }
    for face in faces {
        let part = root(&mut parents, face[0]);
        let [a, b, c] = face.map(|vertex| positions[vertex as usize] - positions[part]);
        volumes[part] = volumes[part].map(|volume| volume + a.dot(b.cross(c)));
    }
    faces.iter().map(|face| volumes[root(&mut parents, face[0])].map(|volume| volume < 0.0)).collect()
}

fn root(parents: &mut [u32], vertex: u32) -> usize {
    let mut vertex = vertex as usize;
    while parents[vertex] as usize != vertex {
        parents[vertex] = parents[parents[vertex] as usize];
        vertex = parents[vertex] as usize;
    }
    vertex
}
