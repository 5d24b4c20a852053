//! STL, text and binary. Each triangle has three vertices of its own.

use glam::{DVec3, Vec3};

use super::checks::{CUT_SHORT, check_object, check_triangle_count, check_vertex_count, finite};
use super::polygons::Polygons;
use super::{Mesh, text};

/// A comment of 80 bytes and the number of triangles.
const HEADER_BYTES: usize = 84;
/// A normal, three vertices and two spare bytes.
const TRIANGLE_BYTES: usize = 50;

pub(super) fn parse(bytes: &[u8], object: Option<&str>) -> Result<Mesh, String> {
    let binary = bytes.split_first_chunk::<HEADER_BYTES>();
    let binary = binary.map(|(&[.., a, b, c, d], body)| (u64::from(u32::from_le_bytes([a, b, c, d])), body));
    // Binary files may begin with `solid` too. Their count, if within the limit, holds a zero byte.
    let fits = binary.is_some_and(|(count, body)| count * TRIANGLE_BYTES as u64 == body.len() as u64);
    if !fits && let Ok(text) = text::decode(bytes) {
        return parse_text(&text, object);
    }
    let (count, body) = binary.ok_or_else(|| format!("{} bytes are less than a header; {CUT_SHORT}", bytes.len()))?;
    check_object(object, &[])?;
    parse_binary(count, body)
}

fn parse_binary(count: u64, body: &[u8]) -> Result<Mesh, String> {
    let records = body.as_chunks::<TRIANGLE_BYTES>().0;
    if count > records.len() as u64 {
        return Err(format!("the header claims {count} triangles, but {} follow; {CUT_SHORT}", records.len()));
    }
    check_triangle_count(count)?;
    let mut positions = Vec::<DVec3>::with_capacity(3 * count as usize);
    for (number, record) in (1..=count).zip(records) {
        for vertex in record.as_chunks::<4>().0[3..].as_chunks::<3>().0 {
            let position = finite(Vec3::from(vertex.map(f32::from_le_bytes)).as_dvec3());
            positions.push(position.map_err(|problem| format!("triangle {number}: {problem}"))?);
        }
    }
    let triangles = (0..count as u32).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect();
    Ok(Mesh { positions, triangles, ..Mesh::default() })
}

fn parse_text(text: &str, object: Option<&str>) -> Result<Mesh, String> {
    let (mut positions, mut faces, mut names) = (Vec::new(), Polygons::default(), Vec::new());
    let (mut in_solid, mut in_loop, mut is_wanted) = (false, false, object.is_none());
    let mut last_line = 0;
    for (number, line) in text::lines(text).filter(|(_, line)| !line.is_empty()) {
        last_line = number;
        let (keyword, rest) = text::keyword(line);
        let is = |word| keyword.eq_ignore_ascii_case(word);
        let located = |problem| format!("line {number}: {problem}");
        if is("vertex") && is_wanted {
            (in_solid, in_loop) = (true, true);
            faces.corners.push(positions.len() as u32);
            positions.push(text::position(rest).map_err(located)?);
            check_vertex_count(positions.len() as u64).map_err(located)?;
        } else if in_loop && (is("endloop") || is("endfacet") || is("facet") || is("endsolid")) {
            in_loop = false;
            faces.end_face().map_err(located)?;
        }
        if is("solid") {
            names.push(rest);
            (in_solid, is_wanted) = (true, object.is_none_or(|name| name == rest));
        } else if is("endsolid") || is("end") && rest.starts_with("solid") {
            in_solid = false;
        }
    }
    if in_solid || in_loop {
        return Err(format!("line {last_line}: the file ends before `endsolid`; {CUT_SHORT}"));
    }
    check_object(object, &names)?;
    Ok(faces.into_mesh(positions, Default::default()))
}
