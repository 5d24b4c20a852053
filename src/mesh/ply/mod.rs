//! PLY, text and binary: the elements `vertex` and `face`. Others are skipped.

mod body;
mod header;

use glam::{DVec3, Vec2};

use super::polygons::Polygons;
use super::refusals::{CUT_SHORT, check_object, check_triangle_count, check_vertex_count, finite, no_such_vertex};
use super::{Mesh, finite_uv, text};
use body::Body;
use header::{Element, Format, Header};

pub(super) fn parse(bytes: &[u8], object: Option<&str>) -> Result<Mesh, String> {
    check_object(object, &[])?;
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let utf8 = is_utf16.then(|| text::decode(bytes)).transpose()?;
    let (header, body) = header::split(utf8.as_deref().map_or(bytes, str::as_bytes))
        .ok_or_else(|| format!("there is no line `end_header`; {CUT_SHORT}"))?;
    let header = Header::parse(header)?;
    match header.format {
        Format::Binary { big_endian } => read_elements(&header, Body::Binary { rest: body, big_endian }),
        Format::Text => {
            let text = text::decode(body).map_err(|problem| format!("after the header, {problem}"))?;
            read_elements(&header, Body::text(&text, &header))
        }
    }
}

fn read_elements(header: &Header, mut body: Body) -> Result<Mesh, String> {
    let [vertex, face] = ["vertex", "face"].map(|name| header.elements.iter().position(|element| element.name == name));
    let [vertex_count, face_count] = [vertex, face].map(|place| place.map_or(0, |place| header.elements[place].count));
    check_vertex_count(vertex_count)
        .and(check_triangle_count(face_count))
        .map_err(|problem| format!("the header: {problem}"))?;

    let (mut positions, mut vertex_uvs, mut faces) = (Vec::new(), Vec::new(), Polygons::default());
    for (place, element) in header.elements.iter().enumerate() {
        if Some(place) == vertex {
            (positions, vertex_uvs) = read_vertices(&mut body, element)?;
        } else if Some(place) == face && face_count > 0 {
            faces = read_faces(&mut body, element, vertex_count as usize)?;
        } else if !element.properties.is_empty() {
            for_each_record(&mut body, element, |_| Ok(()))?;
        }
    }
    body.finish()?;
    if faces.uvs.is_empty() && !vertex_uvs.is_empty() {
        faces.uvs = faces.corners.iter().map(|&vertex| vertex_uvs[vertex as usize]).collect();
    }
    Ok(faces.into_mesh(positions))
}

fn read_vertices(body: &mut Body, element: &Element) -> Result<(Vec<DVec3>, Vec<Vec2>), String> {
    let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(|name| element.find(&[name], false)) else {
        return Err("the header's `vertex` lacks one of the properties x, y and z; export the file again".to_owned());
    };
    let u = element.find(&["s", "u", "texture_u", "texture_s"], false);
    let v = element.find(&["t", "v", "texture_v", "texture_t"], false);
    let (mut positions, mut uvs) = (Vec::new(), Vec::new());
    for_each_record(body, element, |record| {
        positions.push(finite(DVec3::new(record[x][0], record[y][0], record[z][0]))?);
        uvs.extend(u.zip(v).map(|(u, v)| finite_uv(record[u][0], record[v][0])));
        Ok(())
    })?;
    Ok((positions, uvs))
}

fn read_faces(body: &mut Body, element: &Element, vertex_count: usize) -> Result<Polygons, String> {
    let indices = element.find(&["vertex_indices", "vertex_index"], true);
    let indices = indices.ok_or("the header's `face` lacks the list `vertex_indices`; export the file again")?;
    let uvs = element.find(&["texcoord"], true);
    let mut faces = Polygons::default();
    for_each_record(body, element, |record| {
        for (corner, &index) in record[indices].iter().enumerate() {
            if index != f64::from(index as u32) || index as usize >= vertex_count {
                return Err(no_such_vertex(index, vertex_count, 0));
            }
            faces.corners.push(index as u32);
            let uv = uvs.map(|uvs| record[uvs].as_chunks().0.get(corner).copied().unwrap_or_default());
            faces.uvs.extend(uv.map(|[u, v]: [f64; 2]| finite_uv(u, v)));
        }
        faces.end_face()
    })?;
    Ok(faces)
}

fn for_each_record(
    body: &mut Body,
    element: &Element,
    mut take: impl FnMut(&[Vec<f64>]) -> Result<(), String>,
) -> Result<(), String> {
    let mut record = vec![Vec::new(); element.properties.len()];
    (0..element.count).try_for_each(|index| {
        let taken = body.read(element, &mut record).and_then(|()| take(&record));
        taken.map_err(|problem| format!("{}: {problem}", body.place(element, index)))
    })
}
