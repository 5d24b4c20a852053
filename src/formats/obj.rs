//! Wavefront OBJ: vertices with their colours, UVs, faces, lines and names. All else is skipped.

use glam::{DVec3, Vec2, Vec4};

use super::checks::{CUT_SHORT, check_count, check_object, check_vertex_count, no_such_vertex};
use super::polygons::{Polygons, check_corner_count};
use super::text::{self, excerpt};
use super::{Mesh, Parts, finite_uv};
use crate::limits::MAX_MESH_VERTICES;

/// The highest index met, from 1, and its line. It is checked last, as faces may precede vertices.
#[derive(Default)]
struct Highest {
    index: usize,
    line: usize,
}

#[derive(Default)]
struct Reader<'a> {
    wanted: Option<&'a str>,
    names: Vec<String>,
    in_wanted_object: bool,
    in_wanted_group: bool,
    positions: Vec<DVec3>,
    /// For each vertex, whether it stands under the wanted `o` line.
    listed_in_wanted: Vec<bool>,
    /// Up to the last vertex that has one.
    colors: Vec<Vec4>,
    uvs: Vec<Vec2>,
    loose_edges: Vec<[u32; 2]>,
    /// The first face and the name of each run of faces: by `usemtl`, and by `g` or `o`.
    materials: Vec<(usize, String)>,
    groups: Vec<(usize, String)>,
    faces: Polygons,
    /// For each corner in `faces`.
    uv_indices: Vec<Option<u32>>,
    /// The corners of the faces that are not wanted.
    other_corners: Vec<u32>,
    highest_vertex: Highest,
    highest_uv: Highest,
}

pub(super) fn parse(bytes: &[u8], object: Option<&str>) -> Result<Mesh, String> {
    let text = text::decode(bytes)?;
    let mut reader = Reader { wanted: object, ..Reader::default() };
    let mut lines = text::lines(&text).peekable();
    let mut joined = String::new();
    while let Some((number, mut line)) = lines.next() {
        // Only lines of numbers continue: a comment or a Windows path may end in a backslash too.
        if line.ends_with('\\') && !line.contains('#') && matches!(text::keyword(line).0, "v" | "vt" | "f" | "l") {
            joined.clear();
            while let Some(start) = line.strip_suffix('\\') {
                joined.extend([start, " "]);
                line = lines.next().map_or("", |(_, line)| line);
            }
            joined.push_str(line);
            line = &joined;
        }
        let whole = if lines.peek().is_none() { check_last_line(line) } else { Ok(()) };
        whole.and_then(|()| reader.statement(line, number)).map_err(|problem| format!("line {number}: {problem}"))?;
    }
    reader.finish()
}

/// OBJ has no counts, so a last corner unlike the one before is the only sign of some cuts.
fn check_last_line(line: &str) -> Result<(), String> {
    let ("f", corners) = text::keyword(without_comment(line)) else { return Ok(()) };
    let mut lengths = corners.split_ascii_whitespace().map(|corner| corner.trim_end_matches('/').split('/').count());
    match (lengths.next_back(), lengths.next_back()) {
        (Some(last), Some(before)) if last < before => Err(format!("{} breaks off; {CUT_SHORT}", excerpt(line))),
        _ => Ok(()),
    }
}

/// What follows the three numbers of a position, if it is three more.
fn color(numbers: &str) -> Option<Vec4> {
    let mut channels = numbers.split_ascii_whitespace().skip(3).map(|word| word.parse().ok());
    Some(Vec4::new(channels.next()??, channels.next()??, channels.next()??, 1.0))
}

fn without_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(before, _)| before)
}

impl Highest {
    /// The index from 0. Negative ones count back from the `count` items read so far.
    fn resolve(&mut self, word: &str, count: usize, line: usize) -> Result<u32, String> {
        let written: i64 =
            word.parse().map_err(|_| format!("{} is not an index; write corners like 7 or 7/3/1", excerpt(word)))?;
        let index = if written < 0 { count as i64 + written } else { written - 1 };
        let index = u32::try_from(index).map_err(|_| {
            format!("index {written} is out of range; count from 1 up to {count}, or from -1 down to -{count}")
        })?;
        if index as usize >= self.index {
            *self = Self { index: (index as usize).saturating_add(1), line };
        }
        Ok(index)
    }
}

impl Reader<'_> {
    fn statement(&mut self, line: &str, number: usize) -> Result<(), String> {
        let (keyword, rest) = text::keyword(line);
        // A name may hold a #, as "Material #25" does.
        let rest = rest.split_once(" # ").map_or(rest, |(before, _)| before.trim_end());
        if matches!(keyword, "o" | "O" | "g" | "G") {
            self.groups.push((self.faces.count(), rest.to_owned()));
        }
        match keyword {
            "v" | "V" => {
                self.positions.push(text::position(without_comment(rest))?);
                if let Some(color) = color(without_comment(rest)) {
                    self.colors.resize(self.positions.len() - 1, Vec4::ONE);
                    self.colors.push(color);
                }
                self.listed_in_wanted.push(self.in_wanted_object);
                check_vertex_count(self.positions.len() as u64)?;
            }
            "vt" | "VT" | "Vt" => {
                let mut words = without_comment(rest).split_ascii_whitespace();
                let mut next = || words.next().map_or(Ok(0.0), text::number);
                self.uvs.push(finite_uv(next()?, next()?));
                check_count(self.uvs.len() as u64, MAX_MESH_VERTICES, "UVs")?;
            }
            "f" | "F" => self.face(without_comment(rest), number)?,
            "l" | "L" => self.polyline(without_comment(rest), number)?,
            "usemtl" => self.materials.push((self.faces.count(), rest.to_owned())),
            "o" | "O" if self.wanted.is_some() => {
                self.in_wanted_object = self.wanted == Some(rest);
                self.in_wanted_group = false;
                self.names.push(rest.to_owned());
            }
            "g" | "G" if self.wanted.is_some() => {
                // The format means several groups by several words; some exporters mean one name.
                let is_wanted = |name| self.wanted == Some(name);
                self.in_wanted_group = is_wanted(rest) || rest.split_whitespace().any(is_wanted);
                self.names.push(self.wanted.filter(|_| self.in_wanted_group).unwrap_or(rest).to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.wanted.is_none() || self.in_wanted_object || self.in_wanted_group
    }

    /// Only sewing reads lines, so a bad one must not refuse the file.
    fn polyline(&mut self, corners: &str, line: usize) -> Result<(), String> {
        let mut last = None;
        for corner in corners.split_ascii_whitespace() {
            let index = corner.split('/').next().unwrap_or("");
            let vertex = Highest::default().resolve(index, self.positions.len(), line).unwrap_or(u32::MAX);
            let edge = last.replace(vertex).filter(|_| self.is_wanted());
            self.loose_edges.extend(edge.map(|last| [last, vertex]));
        }
        check_count(self.loose_edges.len() as u64, MAX_MESH_VERTICES, "lines")
    }

    fn face(&mut self, corners: &str, line: usize) -> Result<(), String> {
        let is_wanted = self.is_wanted();
        for (count, corner) in (1..).zip(corners.split_ascii_whitespace()) {
            check_corner_count(count)?;
            let mut indices = corner.split('/');
            let vertex = self.highest_vertex.resolve(indices.next().unwrap_or(""), self.positions.len(), line)?;
            // Some exporters write 0 for a missing UV.
            let uv = indices.next().filter(|word| !matches!(*word, "" | "0"));
            let uv = uv.map(|word| self.highest_uv.resolve(word, self.uvs.len(), line)).transpose()?;
            if is_wanted {
                self.faces.corners.push(vertex);
                self.uv_indices.push(uv);
            } else {
                self.other_corners.push(vertex);
            }
        }
        if is_wanted { self.faces.end_face() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<Mesh, String> {
        let Highest { index, line } = self.highest_vertex;
        if index > self.positions.len() {
            return Err(format!("line {line}: {}", no_such_vertex(index, self.positions.len(), 1)));
        }
        // Some tools strip the `vt` lines but leave their indices.
        if !self.uvs.is_empty() && self.uv_indices.iter().any(Option::is_some) {
            let (Highest { index, line }, count) = (&self.highest_uv, self.uvs.len());
            if *index > count {
                return Err(format!("line {line}: UV {index} is out of range, as there are {count}; export again"));
            }
            let uv = |index: &Option<u32>| index.map_or(Vec2::ZERO, |index| self.uvs[index as usize]);
            self.faces.uvs = self.uv_indices.iter().map(uv).collect();
        }
        if !self.colors.is_empty() {
            self.colors.resize(self.positions.len(), Vec4::ONE);
        }
        let has_broken_lines = self.loose_edges.as_flattened().iter().any(|&end| end as usize >= self.positions.len());
        self.loose_edges.retain(|ends| ends.iter().all(|&end| (end as usize) < self.positions.len()));
        if self.wanted.is_some() {
            check_object(self.wanted, &self.names.iter().map(String::as_str).collect::<Vec<_>>())?;
            self.keep_wanted_vertices();
        }
        let [materials, groups] =
            [&self.materials, &self.groups].map(|runs| Parts::from_runs(runs, self.faces.count()));
        // A single material or group is only the name of the whole.
        let parts = if materials.names.len() < 2 && groups.names.len() > 1 { groups } else { materials };
        Ok(Mesh {
            colors: self.colors,
            loose_edges: self.loose_edges,
            has_broken_lines,
            ..self.faces.into_mesh(self.positions, parts)
        })
    }

    /// An object's loose vertices stay, because a point cache must match its vertex count.
    fn keep_wanted_vertices(&mut self) {
        let mut keep = std::mem::take(&mut self.listed_in_wanted);
        self.other_corners.iter().for_each(|&vertex| keep[vertex as usize] = false);
        self.faces.corners.iter().for_each(|&vertex| keep[vertex as usize] = true);
        self.colors = self.colors.iter().zip(&keep).filter_map(|(&color, &keep)| keep.then_some(color)).collect();
        self.loose_edges.retain(|ends| ends.iter().all(|&end| keep[end as usize]));
        let mut new_indices = Vec::with_capacity(keep.len());
        for (position, keep) in std::mem::take(&mut self.positions).into_iter().zip(keep) {
            new_indices.push(self.positions.len() as u32);
            self.positions.extend(keep.then_some(position));
        }
        let vertices = self.faces.corners.iter_mut().chain(self.loose_edges.as_flattened_mut());
        vertices.for_each(|vertex| *vertex = new_indices[*vertex as usize]);
    }
}
