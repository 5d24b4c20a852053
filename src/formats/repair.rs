//! Makes a mesh fit to simulate, without moving or renumbering its vertices.

use std::collections::{BTreeMap, HashMap, HashSet};

use glam::DVec3;

use super::checks::{check_triangle_count, check_vertex_count, finite, no_such_vertex};
use super::{Mesh, Rig};
use crate::geometry::{DisjointSets, Edges, edges_of, side_vertices};

/// A triangle no higher than this share of the mesh's size has no area in `f32`.
const FLAT_HEIGHT: f64 = 1e-7;
const NO_AREA: &str = "no triangle has any area; export a surface, not only points or lines";

/// A mesh after [`repair`].
#[derive(Clone, Debug)]
pub struct Repaired {
    /// The same positions and indices, without flat or repeated triangles, and wound consistently.
    pub mesh: Mesh,
    /// For each vertex, the lowest one at the same place that `mesh` uses, or else itself.
    pub welded_to: Vec<u32>,
    /// The same once its seams are closed, if it is [sewn](Self::sew).
    pub sewn_to: Option<Vec<u32>>,
    /// What was done or found, a short phrase each. A clean mesh has none.
    pub notes: Vec<String>,
}

/// Welds seams, drops flat and repeated triangles, and winds each part as most of it is wound.
///
/// Fails if the mesh is malformed or too large, or if no triangle has any area.
pub fn repair(mesh: Mesh) -> Result<Repaired, String> {
    repair_with(mesh, weld)
}

/// The same, but vertices in the same place stay apart.
pub fn repair_unwelded(mesh: Mesh) -> Result<Repaired, String> {
    repair_with(mesh, |points, _| (0..points.len() as u32).collect())
}

/// The same for a mesh in its bind pose, where each skin may have a unit and a place of its own. So it is judged at rest.
pub fn repair_skin(mut mesh: Mesh, rig: &Rig) -> Result<Repaired, String> {
    let rest = rig.rest_positions(&mesh.positions);
    let bound = std::mem::replace(&mut mesh.positions, rest);
    let mut repaired = repair_with(mesh, |points, used| {
        let mut welded_to = weld(points, used);
        part_by_bones(&mut welded_to, rig);
        welded_to
    })?;
    repaired.mesh.positions = bound;
    Ok(repaired)
}

fn repair_with(mut mesh: Mesh, weld: impl Fn(&[DVec3], &[bool]) -> Vec<u32>) -> Result<Repaired, String> {
    check(&mesh)?;
    let mut used = used_vertices(&mesh);
    let points = in_unit_cube(&mesh.positions, &used)?;
    let mut welded_to = weld(&points, &used);

    let mut flat = drop_flat(&mut mesh, &points, &welded_to);
    let repeated = drop_repeated(&mut mesh, &welded_to);
    // Choosing another vertex for a place moves it a little, which can flatten a sliver.
    loop {
        used = used_vertices(&mesh);
        prefer_used(&mut welded_to, &used);
        match drop_flat(&mut mesh, &points, &welded_to) {
            0 => break,
            dropped => flat += dropped,
        }
    }
    if mesh.triangles.is_empty() {
        return Err(NO_AREA.to_owned());
    }

    let winding = wind(&welded_triangles(&mesh, &welded_to).collect::<Vec<_>>());
    let turned = mesh.turn_over(&winding.turn_over);

    let welded = (0..).zip(&welded_to).filter(|&(vertex, &target)| vertex != target).count();
    let unused = welded_to.iter().filter(|&&target| !used[target as usize]).count();
    let notes = [
        ("welded", welded, "duplicated vertex", "duplicated vertices"),
        ("dropped", flat, "face without area", "faces without area"),
        ("dropped", repeated, "duplicate face", "duplicate faces"),
        ("turned over", turned, "face", "faces"),
        ("found", unused, "unused vertex", "unused vertices"),
        ("found", winding.non_manifold_edges, "non-manifold edge", "non-manifold edges"),
        ("found", winding.one_sided_parts, "one-sided part", "one-sided parts"),
    ];
    let notes = notes.into_iter().filter(|note| note.1 > 0);
    let notes = notes.map(|(verb, count, one, many)| format!("{verb} {count} {}", if count == 1 { one } else { many }));
    Ok(Repaired { mesh, welded_to, sewn_to: None, notes: notes.collect() })
}

impl Mesh {
    /// Returns how many of the triangles were `chosen`.
    pub fn turn_over(&mut self, chosen: &[bool]) -> usize {
        let triangles = || (0..chosen.len()).filter(|&triangle| chosen[triangle]);
        for triangle in triangles() {
            self.triangles[triangle].swap(1, 2);
            self.corner_uvs.get_mut(triangle).into_iter().for_each(|uvs| uvs.swap(1, 2));
        }
        triangles().count()
    }
}

impl Repaired {
    /// The loose edges that join two different vertices of faces, and are no side of one.
    pub fn seams(&self) -> Vec<[u32; 2]> {
        if self.mesh.loose_edges.is_empty() {
            return Vec::new();
        }
        let (used, faces) = (used_vertices(&self.mesh), Vec::from_iter(welded_triangles(&self.mesh, &self.welded_to)));
        let sides: HashSet<_> = edges_of(&faces).into_iter().flat_map(|[a, b]| [[a, b], [b, a]]).collect();
        let edges = self.mesh.loose_edges.iter().map(|ends| ends.map(|end| self.welded_to[end as usize]));
        edges.filter(|&[a, b]| a != b && used[a as usize] && used[b as usize] && !sides.contains(&[a, b])).collect()
    }

    /// Joins the ends of each of the `seams`. Faces that this closes up are dropped, and the panels are wound alike.
    pub fn sew(mut self, seams: &[[u32; 2]]) -> Result<Self, String> {
        if self.mesh.has_broken_lines {
            return Err("an `l` line names a vertex that the file lacks, so a seam is lost; export it again".to_owned());
        }
        let mut sets = DisjointSets::new(self.welded_to.len());
        seams.iter().for_each(|&[first, second]| sets.join(first as usize, second as usize));
        let mut sewn_to: Vec<_> = self.welded_to.iter().map(|&vertex| sets.root(vertex as usize) as u32).collect();
        let keep: Vec<_> = welded_triangles(&self.mesh, &sewn_to).map(|[a, b, c]| a != b && b != c && c != a).collect();
        retain(&mut self.mesh, &keep);
        if self.mesh.triangles.is_empty() {
            return Err("its seams close up every face; join only the edges of panels".to_owned());
        }
        let used = used_vertices(&self.mesh);
        [&mut sewn_to, &mut self.welded_to].into_iter().for_each(|targets| prefer_used(targets, &used));
        let winding = wind(&Vec::from_iter(welded_triangles(&self.mesh, &sewn_to)));
        self.mesh.turn_over(&winding.turn_over);
        Ok(Self { sewn_to: Some(sewn_to), ..self })
    }
}

fn check(mesh: &Mesh) -> Result<(), String> {
    let (vertices, triangles, uvs) = (mesh.positions.len(), mesh.triangles.len(), mesh.corner_uvs.len());
    check_vertex_count(vertices as u64)?;
    check_triangle_count(triangles as u64)?;
    for (vertex, &position) in mesh.positions.iter().enumerate() {
        finite(position).map_err(|problem| format!("vertex {vertex}: {problem}"))?;
    }
    let mut corners = mesh.triangles.as_flattened().iter().enumerate();
    if let Some((corner, vertex)) = corners.find(|&(_, &vertex)| vertex as usize >= vertices) {
        return Err(format!("triangle {}: {}", corner / 3, no_such_vertex(vertex, vertices, 0)));
    }
    if uvs != 0 && uvs != triangles {
        return Err(format!("there are UVs for {uvs} triangles, not {triangles}; give them for all or for none"));
    }
    match mesh.corner_uvs.as_flattened().iter().enumerate().find(|(_, uv)| !uv.is_finite()) {
        Some((corner, uv)) => Err(format!("triangle {}: the UV {uv} is not finite; give two numbers", corner / 3)),
        None => Ok(()),
    }
}

fn used_vertices(mesh: &Mesh) -> Vec<bool> {
    let mut used = vec![false; mesh.positions.len()];
    mesh.triangles.as_flattened().iter().for_each(|&vertex| used[vertex as usize] = true);
    used
}

/// Scales the used vertices' box to a longest side of 1, so that tolerances hold in any unit.
fn in_unit_cube(positions: &[DVec3], used: &[bool]) -> Result<Vec<DVec3>, String> {
    let used = positions.iter().zip(used).filter(|&(_, &used)| used);
    let (low, high) = used.fold((DVec3::MAX, DVec3::MIN), |(low, high), (&at, _)| (low.min(at), high.max(at)));
    match (high - low).max_element() {
        ..=0.0 => Err(NO_AREA.to_owned()),
        f64::INFINITY => Err("the mesh is too large to measure; scale it down".to_owned()),
        size => Ok(positions.iter().map(|&position| (position - low) / size).collect()),
    }
}

fn welded_triangles(mesh: &Mesh, welded_to: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    mesh.triangles.iter().map(|corners| corners.map(|vertex| welded_to[vertex as usize]))
}

fn drop_flat(mesh: &mut Mesh, points: &[DVec3], welded_to: &[u32]) -> usize {
    let has_area = |corners: [u32; 3]| {
        let [a, b, c] = corners.map(|vertex| points[vertex as usize]);
        let base_squared = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a));
        (b - a).cross(c - a).length_squared() > FLAT_HEIGHT * FLAT_HEIGHT * base_squared
    };
    let keep: Vec<_> = welded_triangles(mesh, welded_to).map(has_area).collect();
    retain(mesh, &keep)
}

/// Keeps the first of the triangles that have the same corners, whichever way they are wound.
fn drop_repeated(mesh: &mut Mesh, welded_to: &[u32]) -> usize {
    let mut sorted: Vec<_> = welded_triangles(mesh, welded_to).zip(0u32..).collect();
    sorted.iter_mut().for_each(|(corners, _)| corners.sort_unstable());
    sorted.sort_unstable();
    let mut keep = vec![false; sorted.len()];
    sorted.chunk_by(|a, b| a.0 == b.0).for_each(|same| keep[same[0].1 as usize] = true);
    retain(mesh, &keep)
}

/// Returns how many triangles were dropped.
fn retain(mesh: &mut Mesh, keep: &[bool]) -> usize {
    let [mut for_triangles, mut for_uvs, mut for_parts] = [(); 3].map(|()| keep.iter());
    mesh.parts.of_faces.retain(|_| for_parts.next() == Some(&true));
    mesh.triangles.retain(|_| for_triangles.next() == Some(&true));
    mesh.corner_uvs.retain(|_| for_uvs.next() == Some(&true));
    keep.len() - mesh.triangles.len()
}

/// Vertices this close on every axis are one, as a share of the mesh's size: a few roundings of `f32`.
const TOLERANCE: f64 = 1e-6;
/// Wide enough that most searches stay in one cell, and narrow enough that few places fit in one.
const CELL: f64 = 8.0 * TOLERANCE;
const NONE: u32 = u32::MAX;

/// A hash grid of one vertex for each place.
struct Places<'a> {
    points: &'a [DVec3],
    last_in_cell: HashMap<u64, u32>,
    previous_in_cell: Vec<u32>,
}

/// For each vertex, the first used one at its place, or else itself.
///
/// The used `points` lie in the unit cube.
pub(super) fn weld(points: &[DVec3], used: &[bool]) -> Vec<u32> {
    let mut places = Places { points, last_in_cell: HashMap::new(), previous_in_cell: vec![NONE; points.len()] };
    let mut welded_to: Vec<_> = (0..points.len() as u32).collect();
    for vertex in (0..points.len()).filter(|&vertex| used[vertex]) {
        match places.find(points[vertex]) {
            Some(first) => welded_to[vertex] = first,
            None => places.insert(vertex),
        }
    }
    for vertex in (0..points.len()).filter(|&vertex| !used[vertex]) {
        welded_to[vertex] = places.find(points[vertex]).unwrap_or(vertex as u32);
    }
    welded_to
}

/// Points each vertex at the lowest one of its place that is still used, or else at itself.
pub(super) fn prefer_used(welded_to: &mut [u32], used: &[bool]) {
    let mut lowest = vec![NONE; used.len()];
    for vertex in (0..used.len()).rev().filter(|&vertex| used[vertex]) {
        lowest[welded_to[vertex] as usize] = vertex as u32;
    }
    for (vertex, target) in (0..).zip(welded_to) {
        *target = Some(lowest[*target as usize]).filter(|&lowest| lowest != NONE).unwrap_or(vertex);
    }
}

/// The shift puts a flat mesh in the middle of its cells.
fn cell(point: DVec3) -> [u64; 3] {
    (point.clamp(DVec3::ZERO, DVec3::ONE) / CELL + 0.5).to_array().map(|coordinate| coordinate as u64)
}

fn key([x, y, z]: [u64; 3]) -> u64 {
    x << 42 | y << 21 | z
}

impl Places<'_> {
    fn insert(&mut self, vertex: usize) {
        let previous = self.last_in_cell.insert(key(cell(self.points[vertex])), vertex as u32);
        self.previous_in_cell[vertex] = previous.unwrap_or(NONE);
    }

    fn find(&self, point: DVec3) -> Option<u32> {
        let (low, high) = (cell(point - TOLERANCE), cell(point + TOLERANCE));
        let mut lowest = NONE;
        for x in low[0]..=high[0] {
            for y in low[1]..=high[1] {
                for z in low[2]..=high[2] {
                    let mut vertex = self.last_in_cell.get(&key([x, y, z])).copied().unwrap_or(NONE);
                    while vertex != NONE {
                        if self.points[vertex as usize].abs_diff_eq(point, TOLERANCE) {
                            lowest = lowest.min(vertex);
                        }
                        vertex = self.previous_in_cell[vertex as usize];
                    }
                }
            }
        }
        (lowest != NONE).then_some(lowest)
    }
}

/// Undoes the welds of vertices that have no bone in common, since those only happen to touch.
pub(super) fn part_by_bones(welded_to: &mut [u32], rig: &Rig) {
    let mut firsts = BTreeMap::new();
    for ((vertex, target), influence) in (0..).zip(welded_to).zip(&rig.influences) {
        let place = *target;
        let keys = || influence.parts().map(|(joint, _)| (place, rig.joints[joint].bone));
        *target = keys().find_map(|key| firsts.get(&key).copied()).unwrap_or(vertex);
        for key in keys() {
            firsts.entry(key).or_insert(*target);
        }
    }
}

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
