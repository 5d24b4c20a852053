//! The JSON chunk. It grows with the frames, so it is written piece by piece.
//!
//! There is a mesh and a node for each segment and each cloth. The accessors are, in order: positions and normals
//! for each frame and each cloth, UVs and the triangles of each primitive for each mesh, then those of the animation.

use std::io::{self, Write};
use std::ops::Range;

use serde_json::{Value, json};

use super::animation::{Animation, segments, targets};
use super::{Layout, View, WORD_BYTES, check_positions, primitives, relative};
use crate::io::spool::Spool;
use crate::io::surface::{Surface, bounds};

const UNSIGNED_INT: u32 = 5125;
pub const FLOAT: u32 = 5126;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

/// An upper bound on the length of the JSON, to tell early whether the file will fit.
pub fn most_bytes(surfaces: &[Surface], frames: u64) -> u64 {
    const FIXED: u64 = 2048;
    const PER_MESH: u64 = 2048;
    const PER_SHAPE: u64 = 512;
    // A name is written four times at most, and a control character takes six bytes.
    const PER_NAME_BYTE: u64 = 4 * 6;
    let meshes = segments(frames as usize).len() as u64;
    let cloth_bytes = |name: &str| PER_SHAPE * frames + meshes * (PER_MESH + PER_NAME_BYTE * name.len() as u64);
    let names = surfaces.iter().flat_map(|surface| surface.parts.names.iter().chain([&surface.name]));
    FIXED + names.map(|name| cloth_bytes(name)).sum::<u64>()
}

pub fn accessor(view: View, offset: u64, component: u32, kind: &str, count: usize) -> Value {
    json!({ "bufferView": view as u32, "byteOffset": offset, "componentType": component, "type": kind, "count": count })
}

/// How many accessors come before those of the animation.
pub fn mesh_accessors(spool: &Spool) -> usize {
    let surfaces = &spool.outline.surfaces;
    2 * surfaces.len() * spool.frames + surface_accessors(surfaces).len() * segments(spool.frames).len()
}

pub fn write(out: &mut impl Write, spool: &Spool, layout: &Layout, animation: &Animation) -> io::Result<()> {
    let (surfaces, segments) = (&spool.outline.surfaces, segments(spool.frames));
    let (cloths, nodes) = (surfaces.len(), nodes(surfaces, &segments));
    let materials: Vec<Vec<_>> =
        surfaces.iter().map(|surface| primitives(surface).into_iter().map(|own| own.0).collect()).collect();
    let material =
        |name: &&str| json!({ "name": name, "doubleSided": true, "pbrMetallicRoughness": { "metallicFactor": 0 } });
    let mut members = vec![
        ("asset", json!({ "version": "2.0", "generator": concat!("muslin ", env!("CARGO_PKG_VERSION")) })),
        ("scene", json!(0)),
        ("scenes", json!([{ "nodes": (nodes.len() - cloths..nodes.len()).collect::<Vec<_>>() }])),
        ("nodes", nodes.into()),
        ("materials", materials.iter().flatten().map(material).collect()),
        ("buffers", json!([{ "byteLength": layout.buffer_bytes() }])),
        ("bufferViews", views(layout)),
    ];
    members.extend(animation.json().map(|animation| ("animations", json!([animation]))));

    write!(out, "{{")?;
    members.iter().try_for_each(|(key, value)| write!(out, r#""{key}":{value},"#))?;
    write!(out, r#""meshes":["#)?;
    let (mut uvs, mut first_material) = (2 * spool.frames * cloths, 0);
    for index in 0..segments.len() * cloths {
        let (cloth, targets) = (index % cloths, targets(&segments[index / cloths]));
        let shapes = targets.map(|frame| 2 * (frame * cloths + cloth));
        first_material *= usize::from(cloth > 0);
        let own = first_material..first_material + materials[cloth].len();
        write!(out, "{}{}", comma(index), mesh(&surfaces[cloth].name, cloth, (uvs, own.clone()), shapes.collect()))?;
        (uvs, first_material) = (uvs + 1 + own.len(), own.end);
    }
    write!(out, r#"],"accessors":["#)?;
    write_shape_accessors(out, spool)?;
    // Each mesh has its own, so that no loader takes two with the same attributes for one.
    let of_surfaces = surface_accessors(surfaces);
    let accessors = segments.iter().flat_map(|_| &of_surfaces).chain(&animation.accessors);
    accessors.enumerate().try_for_each(|(index, accessor)| write!(out, "{}{accessor}", comma(index)))?;
    write!(out, "]}}")
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

/// The last are the roots, one for each cloth. Engines find what to animate by name, so the children's differ.
fn nodes(surfaces: &[Surface], segments: &[Range<usize>]) -> Vec<Value> {
    let (cloths, meshes) = (surfaces.len(), surfaces.len() * segments.len());
    let node = |mesh: usize| {
        let (name, segment) = (&surfaces[mesh % cloths].name, mesh / cloths);
        match segment {
            _ if segments.len() == 1 => json!({ "name": name, "mesh": mesh }),
            0 => json!({ "name": format!("{name}_0"), "mesh": mesh }),
            _ => json!({ "name": format!("{name}_{segment}"), "mesh": mesh, "scale": [0, 0, 0] }),
        }
    };
    let parent = |cloth: usize| json!({ "name": surfaces[cloth].name, "children": (cloth..meshes).step_by(cloths).collect::<Vec<_>>() });
    (0..meshes).map(node).chain((0..cloths).filter(|_| segments.len() > 1).map(parent)).collect()
}

/// The accessor of the `uvs` is followed by one of triangles for each of the `materials`. Each of `targets` is the first of a pair.
fn mesh(name: &str, cloth: usize, (uvs, materials): (usize, Range<usize>), targets: Vec<usize>) -> Value {
    let shape = |positions: usize| json!({ "POSITION": positions, "NORMAL": positions + 1 });
    let primitive = |(indices, material): (usize, usize)| {
        let mut primitive = json!({ "material": material, "indices": indices, "attributes": shape(2 * cloth) });
        primitive["attributes"]["TEXCOORD_0"] = json!(uvs);
        if !targets.is_empty() {
            primitive["targets"] = targets.iter().copied().map(shape).collect();
        }
        primitive
    };
    json!({ "name": name, "primitives": (uvs + 1..).zip(materials).map(primitive).collect::<Vec<_>>() })
}

fn write_shape_accessors(out: &mut impl Write, spool: &Spool) -> io::Result<()> {
    let (vertices, mut offset) = (0..spool.outline.vertices(), 0);
    let first = spool.positions(0, vertices.clone())?;
    for frame in 0..spool.frames {
        let positions = spool.positions(frame, vertices.clone())?;
        check_positions(&positions)?;
        let positions = relative(frame, positions, &first);
        for own in spool.outline.surfaces.iter().map(|surface| &positions[surface.vertices.clone()]) {
            let bytes = size_of_val(own) as u64;
            let [mut points, normals] =
                [offset, offset + bytes].map(|offset| accessor(View::Shapes, offset, FLOAT, "VEC3", own.len()));
            let [min, max] = bounds(own).map(|corner| json!(corner.to_array()));
            (points["min"], points["max"]) = (min, max);
            write!(out, "{points},{normals},")?;
            offset += 2 * bytes;
        }
    }
    Ok(())
}

fn views(layout: &Layout) -> Value {
    let (mut views, mut offset) = (Vec::new(), 0);
    for (index, bytes) in layout.view_bytes.into_iter().enumerate().filter(|&(_, bytes)| bytes > 0) {
        let mut view = json!({ "buffer": 0, "byteOffset": offset, "byteLength": bytes });
        // A view that several vertex attributes share must state its stride.
        for (attribute, words) in [(View::Shapes, 3), (View::Uvs, 2)] {
            if index == attribute as usize {
                (view["target"], view["byteStride"]) = (json!(ARRAY_BUFFER), json!(words * WORD_BYTES));
            }
        }
        if index == View::Triangles as usize {
            view["target"] = json!(ELEMENT_ARRAY_BUFFER);
        }
        views.push(view);
        offset += bytes;
    }
    views.into()
}

fn surface_accessors(surfaces: &[Surface]) -> Vec<Value> {
    let (mut accessors, mut uv_offset, mut triangle_offset) = (Vec::new(), 0, 0);
    for surface in surfaces {
        accessors.push(accessor(View::Uvs, uv_offset, FLOAT, "VEC2", surface.uvs.len()));
        uv_offset += size_of_val(surface.uvs.as_slice()) as u64;
        for (_, triangles) in primitives(surface) {
            accessors.push(accessor(View::Triangles, triangle_offset, UNSIGNED_INT, "SCALAR", 3 * triangles.len()));
            triangle_offset += 3 * WORD_BYTES * triangles.len() as u64;
        }
    }
    accessors
}
