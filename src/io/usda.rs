//! USD as text: a mesh for each cloth, with time samples of its points, normals and extent, and a shape for each collider that moves.

use std::fmt::Display;
use std::io::{self, Write};

use glam::{DVec3, Vec3};

use super::names;
use super::outline::Outline;
use super::spool::Spool;
use super::surface::{Shading, Surface, bounds};
use crate::files::StagedFile;
use crate::scene::Shape;

/// Normals are rounded to one part in this, which nearly halves their text.
const NORMAL_STEPS: f32 = 1e5;
/// Time codes are rounded to one part in this, so that whole frames come out whole.
const TIME_CODE_STEPS: f64 = 1e6;

pub fn write(out: &mut StagedFile, spool: &Spool) -> io::Result<()> {
    let Outline { fps, surfaces, colliders, .. } = &spool.outline;
    let shown = surfaces.iter().map(|surface| &surface.name).chain(colliders.iter().map(|collider| &collider.name));
    let names = names::distinct(shown.map(String::as_str), identifier);
    let time_code = |frame| Ok((spool.time(frame)? * fps * TIME_CODE_STEPS).round() / TIME_CODE_STEPS);
    let time_codes = (0..spool.frames).map(time_code).collect::<io::Result<Vec<_>>>()?;
    let (start, end) = (time_codes[0], time_codes[spool.frames - 1]);
    writeln!(out, "#usda 1.0\n(\n    defaultPrim = \"muslin\"\n    metersPerUnit = 1\n    upAxis = \"Y\"")?;
    writeln!(out, "    framesPerSecond = {fps}\n    timeCodesPerSecond = {fps}")?;
    writeln!(out, "    startTimeCode = {start}\n    endTimeCode = {end}\n)\n\ndef Xform \"muslin\"\n{{")?;
    for (surface, name) in surfaces.iter().zip(&names) {
        writeln!(out, "    def Mesh \"{name}\" (\n        displayName = \"{}\"\n    )\n    {{", escape(&surface.name))?;
        write_topology(out, surface)?;
        write_motion(out, surface, spool, &time_codes)?;
        write_subsets(out, surface)?;
        writeln!(out, "    }}")?;
    }
    for (index, (collider, name)) in colliders.iter().zip(&names[surfaces.len()..]).enumerate() {
        let sample = |frame| Ok((time_codes[frame], spool.placements(frame, index..index + 1)?[0]));
        let placements = (0..spool.frames).map(sample).collect::<io::Result<Vec<_>>>()?;
        if placements.iter().any(|(_, placement)| *placement != placements[0].1) {
            let shown = escape(&collider.name);
            writeln!(out, "    def Xform \"{name}\" (\n        displayName = \"{shown}\"\n    )\n    {{")?;
            write_collider(out, collider.shape, &placements)?;
            writeln!(out, "    }}")?;
        }
    }
    writeln!(out, "}}")
}

/// A plane or a mesh leaves its transform empty, to parent something to.
fn write_collider(out: &mut impl Write, shape: Shape, placements: &[(f64, [f32; 7])]) -> io::Result<()> {
    let mut write_operation = |declaration: &str, value: fn([f32; 7]) -> String| {
        writeln!(out, "        {declaration} = {}\n        {declaration}.timeSamples = {{", value(placements[0].1))?;
        placements
            .iter()
            .try_for_each(|&(time_code, placement)| writeln!(out, "            {time_code}: {},", value(placement)))?;
        writeln!(out, "        }}")
    };
    write_operation("double3 xformOp:translate", |[x, y, z, ..]| Tuple([x, y, z]).to_string())?;
    write_operation("quatf xformOp:orient", |[.., x, y, z, w]| Tuple([w, x, y, z]).to_string())?;
    writeln!(out, "        uniform token[] xformOpOrder = [\"xformOp:translate\", \"xformOp:orient\"]")?;
    let (core, radius) = shape.core_and_radius();
    let (kind, reach, attributes) = match shape {
        Shape::Sphere { .. } => ("Sphere", core + radius, vec![format!("double radius = {radius}")]),
        Shape::Capsule { length, .. } => {
            let sizes = [format!("double radius = {radius}"), format!("double height = {length}")];
            ("Capsule", core + radius, [&sizes[..], &["uniform token axis = \"Y\"".to_owned()]].concat())
        }
        Shape::Box { .. } => {
            let order = "uniform token[] xformOpOrder = [\"xformOp:scale\"]".to_owned();
            ("Cube", DVec3::ONE, vec![format!("float3 xformOp:scale = {}", Tuple(core.as_vec3().into())), order])
        }
        Shape::Plane | Shape::Mesh => return Ok(()),
    };
    let [low, high] = [-reach, reach].map(|corner| Tuple(corner.as_vec3().into()));
    writeln!(out, "        def {kind} \"shape\"\n        {{\n            float3[] extent = [{low}, {high}]")?;
    attributes.iter().try_for_each(|attribute| writeln!(out, "            {attribute}"))?;
    writeln!(out, "        }}")
}

fn write_topology(out: &mut impl Write, surface: &Surface) -> io::Result<()> {
    // The default scheme would subdivide the mesh, and shrink it into the colliders.
    writeln!(out, "        uniform token subdivisionScheme = \"none\"\n        uniform bool doubleSided = 1")?;
    write_array(out, "int[] faceVertexCounts =", surface.triangles.iter().map(|_| 3), "")?;
    write_array(out, "int[] faceVertexIndices =", surface.triangles.as_flattened(), "")?;
    let (uvs, indices) = surface.indexed_uvs();
    let interpolation = if indices.is_some() { "faceVarying" } else { "vertex" };
    let metadata = format!(" (interpolation = \"{interpolation}\")");
    write_array(out, "texCoord2f[] primvars:st =", uvs.iter().map(|uv| Tuple(uv.to_array())), &metadata)?;
    indices.map_or(Ok(()), |indices| write_array(out, "int[] primvars:st:indices =", indices.as_flattened(), ""))
}

/// Each part is bound to a material of its name, since importers drop a subset that has none.
fn write_subsets(out: &mut impl Write, surface: &Surface) -> io::Result<()> {
    let subsets = surface.subsets();
    for ((shown, triangles), name) in
        subsets.iter().zip(names::distinct(subsets.iter().map(|subset| subset.0), identifier))
    {
        writeln!(
            out,
            "        def GeomSubset \"{name}\" (\n            prepend apiSchemas = [\"MaterialBindingAPI\"]\n            displayName = \"{}\"\n        )\n        {{",
            escape(shown)
        )?;
        writeln!(
            out,
            "            uniform token elementType = \"face\"\n            uniform token familyName = \"materialBind\""
        )?;
        write_array(out, "    int[] indices =", triangles, "")?;
        writeln!(
            out,
            "            rel material:binding = <{name}>\n            def Material \"{name}\"\n            {{\n            }}\n        }}"
        )?;
    }
    if !subsets.is_empty() {
        writeln!(out, "        uniform token subsetFamily:materialBind:familyType = \"partition\"")?;
    }
    Ok(())
}

fn write_motion(out: &mut impl Write, surface: &Surface, spool: &Spool, time_codes: &[f64]) -> io::Result<()> {
    let start = spool.positions(0, surface.vertices.clone())?;
    let shading = Shading::new(surface, &start);
    let mut write_attribute = |declaration: &str, values: &dyn Fn(&[Vec3]) -> Vec<Vec3>| {
        let tuples = |positions: &[Vec3]| values(positions).into_iter().map(|value| Tuple(value.to_array()));
        // A reader that asks for no time gets this default, and never a sample.
        write_array(out, &format!("{declaration} ="), tuples(&start), "")?;
        writeln!(out, "        {declaration}.timeSamples = {{")?;
        for (frame, time_code) in time_codes.iter().enumerate() {
            let positions = spool.positions(frame, surface.vertices.clone())?;
            write_array(out, &format!("    {time_code}:"), tuples(&positions), ",")?;
        }
        writeln!(out, "        }}")
    };
    let rounded = |normal: Vec3| (normal * NORMAL_STEPS).round() / NORMAL_STEPS;
    write_attribute("float3[] extent", &|positions| bounds(positions).to_vec())?;
    write_attribute("point3f[] points", &<[Vec3]>::to_vec)?;
    write_attribute("normal3f[] normals", &|positions| shading.normals(positions).into_iter().map(rounded).collect())
}

fn write_array(
    out: &mut impl Write,
    before: &str,
    items: impl IntoIterator<Item = impl Display>,
    after: &str,
) -> io::Result<()> {
    write!(out, "        {before} [")?;
    for (index, item) in items.into_iter().enumerate() {
        write!(out, "{}{item}", if index == 0 { "" } else { ", " })?;
    }
    writeln!(out, "]{after}")
}

struct Tuple<const N: usize>([f32; N]);

impl<const N: usize> Display for Tuple<N> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (index, value) in self.0.iter().enumerate() {
            write!(formatter, "{}{value}", if index == 0 { "(" } else { ", " })?;
        }
        formatter.write_str(")")
    }
}

/// Older readers take only ASCII letters, digits and `_` in the name of a prim, and no digit first.
fn identifier(name: &str) -> String {
    let prefix = if name.chars().next().is_none_or(|first| first.is_ascii_digit()) { "_" } else { "" };
    prefix.to_owned() + &name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// For use between double quotes.
fn escape(text: &str) -> String {
    let escaped = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        _ => character.to_string(),
    };
    text.chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::surface::tests::square;

    #[test]
    fn corner_uvs_are_face_varying() {
        let mut bytes = Vec::new();
        write_topology(&mut bytes, &square(7)).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        for line in [
            "faceVertexIndices = [1, 2, 3, 1, 3, 4]\n",
            "primvars:st = [(0, 0), (1, 0), (1, 1), (0.5, 1), (0, 1)] (interpolation = \"faceVarying\")\n",
            "primvars:st:indices = [0, 1, 2, 0, 3, 4]\n",
        ] {
            assert!(text.contains(line), "{text}");
        }
    }
}
