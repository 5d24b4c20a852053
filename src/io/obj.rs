//! Wavefront OBJ. It has one object and a group for each cloth: Blender splits a file of several
//! objects, and their vertices then no longer match a point cache.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use glam::Vec3;

use super::contents::Contents;
use super::names;
use super::output::{Format, Frame};
use super::surface::{Shading, Surface};
use crate::files::StagedFile;

const HEADING: &str = "# muslin, frame ";

pub fn write(out: &mut StagedFile, Frame { model, state, placements, .. }: &Frame) -> io::Result<()> {
    writeln!(out, "{HEADING}{} at {:.6} s, in metres with Y up\no muslin", state.frame, state.time)?;
    let contents = Contents::new(model, Format::Obj, false);
    write_surfaces(out, &contents.surfaces, &contents.positions(state, placements))
}

/// The frame that a file holds, if [`write()`] wrote it.
pub fn frame_in(path: &Path) -> Option<u64> {
    let mut start = [0; 48];
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    String::from_utf8_lossy(&start).strip_prefix(HEADING)?.split_once(" at ")?.0.parse().ok()
}

fn write_surfaces(out: &mut impl Write, surfaces: &[Surface], positions: &[Vec3]) -> io::Result<()> {
    for position in positions {
        writeln!(out, "v {} {} {}", position.x, position.y, position.z)?;
    }
    let textures: Vec<_> = surfaces.iter().map(Surface::indexed_uvs).collect();
    for uv in textures.iter().flat_map(|(uvs, _)| uvs) {
        writeln!(out, "vt {} {}", uv.x, uv.y)?;
    }
    for surface in surfaces {
        let positions = &positions[surface.vertices.clone()];
        for normal in Shading::new(surface, positions).normals(positions) {
            writeln!(out, "vn {:.5} {:.5} {:.5}", normal.x, normal.y, normal.z)?;
        }
    }
    writeln!(out, "s 1")?;
    let (mut first_uv, has_parts) = (1, surfaces.iter().any(|surface| !surface.parts.names.is_empty()));
    for ((surface, (uvs, uv_indices)), name) in
        surfaces.iter().zip(&textures).zip(names::distinct(surfaces.iter().map(|surface| surface.name.as_str()), group))
    {
        let number = |vertex: u32| surface.vertices.start + 1 + vertex as usize;
        writeln!(out, "g {name}")?;
        let (parts, mut material) = (names::distinct(surface.parts.names.iter().map(String::as_str), group), None);
        for (face, (triangle, corners)) in
            surface.triangles.iter().zip(uv_indices.as_ref().unwrap_or(&surface.triangles)).enumerate()
        {
            // A material would run on into a cloth that has no parts.
            let own = surface.parts.of_faces.get(face).map_or(&name, |&part| &parts[part as usize]);
            if has_parts && material.replace(own) != Some(own) {
                writeln!(out, "usemtl {own}")?;
            }
            let [a, b, c] = triangle.map(number);
            let [uv_a, uv_b, uv_c] = corners.map(|index| first_uv + index as usize);
            writeln!(out, "f {a}/{uv_a}/{a} {b}/{uv_b}/{b} {c}/{uv_c}/{c}")?;
        }
        // Blender drops a vertex that nothing uses, and renumbers the rest. A line is not rendered.
        let mut line_starts: Vec<u32> = surface.unused_vertices().map(|vertex| vertex.saturating_sub(1)).collect();
        line_starts.dedup();
        for start in line_starts {
            writeln!(out, "l {} {}", number(start), number(start + 1))?;
        }
        first_uv += uvs.len();
    }
    Ok(())
}

/// White space would make several groups, `#` a comment, and a backslash joins two lines.
fn group(name: &str) -> String {
    let is_special = |character: char| character.is_whitespace() || character.is_control() || "#\\".contains(character);
    if name.is_empty() { "_".to_owned() } else { name.replace(is_special, "_") }
}

#[cfg(test)]
mod tests {
    use super::super::surface::tests::{POSITIONS, square};
    use super::*;

    #[test]
    fn corner_uvs_and_unused_vertices_are_kept() {
        let mut bytes = Vec::new();
        let surfaces = [square(0), Surface { corner_uvs: None, ..square(5) }];
        write_surfaces(&mut bytes, &surfaces, &POSITIONS.repeat(2)).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        assert!(text.contains("vt 0 0\nvt 1 0\nvt 1 1\nvt 0.5 1\nvt 0 1\nvt 5 5\n"), "{text}");
        assert!(text.contains("vn 0.00000 1.00000 0.00000\nvn 0.00000 0.00000 1.00000\n"), "{text}");
        let groups = "g square\nf 2/1/2 3/2/3 4/3/4\nf 2/1/2 4/4/4 5/5/5\nl 1 2\n\
                      g square_1\nf 7/7/7 8/8/8 9/9/9\nf 7/7/7 9/9/9 10/10/10\nl 6 7\n";
        assert!(text.ends_with(groups), "{text}");
    }

    #[test]
    fn no_line_is_written_twice() {
        let mut bytes = Vec::new();
        let surface = Surface { triangles: vec![[2, 3, 4], [1, 1, 2]], corner_uvs: None, ..square(0) };
        write_surfaces(&mut bytes, &[surface], &POSITIONS).unwrap();
        assert!(bytes.ends_with(b"f 2/2/2 2/2/2 3/3/3\nl 1 2\n"));
    }
}
