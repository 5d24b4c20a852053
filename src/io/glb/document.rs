//! The JSON chunk. It grows with the frames, so it is written piece by piece.
//!
//! The accessors are, in order: positions and normals for each frame and each cloth, UVs and
//! triangles for each cloth, then the times and the weights that all cloths share.

use std::io::{self, Read, Write};

use glam::Vec3;
use serde_json::{Value, json};

use super::super::surface::{Surface, bounds};
use super::layout::{Layout, View, WORD_BYTES};
use crate::Model;

const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

/// An upper bound on the length of the JSON, to tell early whether the file will fit.
pub fn most_bytes(model: &Model, frames: u64) -> u64 {
    const FIXED: u64 = 2048;
    const PER_CLOTH: u64 = 1024;
    const PER_SHAPE: u64 = 512;
    // A name is written three times, and a control character takes six bytes.
    const PER_NAME_BYTE: u64 = 3 * 6;
    let cloth_bytes = |name: &str| PER_CLOTH + PER_SHAPE * frames + PER_NAME_BYTE * name.len() as u64;
    FIXED + model.cloths().iter().map(|cloth| cloth_bytes(cloth.name())).sum::<u64>()
}

fn accessor(view: View, offset: u64, component: u32, kind: &str, count: usize) -> Value {
    json!({ "bufferView": view as u32, "byteOffset": offset, "componentType": component, "type": kind, "count": count })
}

/// Those of `positions`, which start `offset` bytes into the buffer, and of the normals that follow.
pub fn write_shape_accessors(out: &mut impl Write, offset: u64, positions: &[Vec3]) -> io::Result<()> {
    if !positions.iter().all(|position| position.is_finite()) {
        return Err(io::Error::other("glTF cannot hold a position that is not finite; stop the run earlier"));
    }
    let [mut points, normals] = [offset, offset + size_of_val(positions) as u64]
        .map(|offset| accessor(View::Shapes, offset, FLOAT, "VEC3", positions.len()));
    let [min, max] = bounds(positions).map(|corner| json!(corner.to_array()));
    (points["min"], points["max"]) = (min, max);
    write!(out, "{points},{normals},")
}

/// `times` are in s, and `shape_accessors` is all that [`write_shape_accessors`] wrote.
pub fn write(
    out: &mut impl Write,
    surfaces: &[Surface],
    layout: &Layout,
    times: &[f32],
    mut shape_accessors: impl Read,
) -> io::Result<()> {
    let (cloths, frames) = (surfaces.len(), times.len());
    let first_uvs = 2 * cloths * frames;
    let mut accessors = surface_accessors(surfaces);
    let node = |(index, surface): (usize, &Surface)| json!({ "name": surface.name, "mesh": index });
    let material = |surface: &Surface| json!({ "name": surface.name, "doubleSided": true, "pbrMetallicRoughness": { "metallicFactor": 0 } });
    let mut members = vec![
        ("asset", json!({ "version": "2.0", "generator": concat!("muslin ", env!("CARGO_PKG_VERSION")) })),
        ("scene", json!(0)),
        ("scenes", json!([{ "nodes": (0..cloths).collect::<Vec<_>>() }])),
        ("nodes", surfaces.iter().enumerate().map(node).collect()),
        ("materials", surfaces.iter().map(material).collect()),
        ("buffers", json!([{ "byteLength": layout.buffer_bytes() }])),
        ("bufferViews", views(layout)),
    ];
    if let &[start, .., end] = times {
        members.push(("animations", json!([animation(cloths, first_uvs + accessors.len())])));
        accessors.extend(animation_accessors(frames, [start, end]));
    }

    write!(out, "{{")?;
    members.iter().try_for_each(|(key, value)| write!(out, r#""{key}":{value},"#))?;
    write!(out, r#""meshes":["#)?;
    for (index, surface) in surfaces.iter().enumerate() {
        write!(out, "{}", comma(index))?;
        let shapes = (0..frames).map(|frame| 2 * (frame * cloths + index));
        write_mesh(out, surface.name, index, first_uvs + 2 * index, shapes)?;
    }
    write!(out, r#"],"accessors":["#)?;
    io::copy(&mut shape_accessors, out)?;
    accessors.iter().enumerate().try_for_each(|(index, accessor)| write!(out, "{}{accessor}", comma(index)))?;
    write!(out, "]}}")
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

/// `uvs` and each of `shapes` is the first of a pair of accessors.
fn write_mesh(
    out: &mut impl Write,
    name: &str,
    material: usize,
    uvs: usize,
    shapes: impl ExactSizeIterator<Item = usize>,
) -> io::Result<()> {
    write!(out, r#"{{"name":{},"primitives":[{{"material":{material},"indices":{}"#, json!(name), uvs + 1)?;
    let has_targets = shapes.len() > 1;
    for (frame, positions) in shapes.enumerate() {
        let shape = format!(r#""POSITION":{positions},"NORMAL":{}"#, positions + 1);
        match frame {
            0 => write!(out, r#","attributes":{{{shape},"TEXCOORD_0":{uvs}}}"#)?,
            1 => write!(out, r#","targets":[{{{shape}}}"#)?,
            _ => write!(out, ",{{{shape}}}")?,
        }
    }
    write!(out, "{}}}]}}", if has_targets { "]" } else { "" })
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
    for Surface { uvs, triangles, .. } in surfaces {
        accessors.push(accessor(View::Uvs, uv_offset, FLOAT, "VEC2", uvs.len()));
        accessors.push(accessor(View::Triangles, triangle_offset, UNSIGNED_INT, "SCALAR", 3 * triangles.len()));
        uv_offset += size_of_val(uvs.as_slice()) as u64;
        triangle_offset += size_of_val(triangles.as_slice()) as u64;
    }
    accessors
}

/// The weights are sparse, since their full table grows with the square of the frames.
fn animation_accessors(frames: usize, [start, end]: [f32; 2]) -> [Value; 2] {
    let mut times = accessor(View::Times, 0, FLOAT, "SCALAR", frames);
    (times["min"], times["max"]) = (json!([start]), json!([end]));
    let sparse = json!({
        "count": frames - 1,
        "indices": { "bufferView": View::PeakIndices as u32, "componentType": UNSIGNED_INT },
        "values": { "bufferView": View::PeakWeights as u32 },
    });
    [times, json!({ "componentType": FLOAT, "type": "SCALAR", "count": frames * (frames - 1), "sparse": sparse })]
}

/// `times` is the accessor before that of the weights.
fn animation(cloths: usize, times: usize) -> Value {
    let channel = |node| json!({ "sampler": 0, "target": { "node": node, "path": "weights" } });
    json!({
        "name": "muslin",
        "samplers": [{ "input": times, "output": times + 1, "interpolation": "LINEAR" }],
        "channels": (0..cloths).map(channel).collect::<Value>(),
    })
}
