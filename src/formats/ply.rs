//! PLY, text and binary: the elements `vertex`, `face` and `edge`. Others are skipped.

use std::str::SplitAsciiWhitespace;

use glam::{DVec3, Vec2, Vec4};

use super::checks::{CUT_SHORT, check_object, check_triangle_count, check_vertex_count, finite, no_such_vertex};
use super::polygons::Polygons;
use super::text::{self, excerpt};
use super::{Mesh, Parts, finite_uv};

pub(super) fn parse(bytes: &[u8], object: Option<&str>) -> Result<Mesh, String> {
    check_object(object, &[])?;
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let utf8 = is_utf16.then(|| text::decode(bytes)).transpose()?;
    let (header, body) = split(utf8.as_deref().map_or(bytes, str::as_bytes))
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
    let (mut colors, mut loose_edges) = (Vec::new(), Vec::new());
    for (place, element) in header.elements.iter().enumerate() {
        let ends = ["vertex1", "vertex2"].map(|name| element.find(&[name], false).filter(|_| element.name == "edge"));
        if Some(place) == vertex {
            (positions, vertex_uvs, colors) = read_vertices(&mut body, element)?;
        } else if Some(place) == face && face_count > 0 {
            faces = read_faces(&mut body, element, vertex_count as usize)?;
        } else if let [Some(start), Some(end)] = ends {
            for_each_record(&mut body, element, |record| {
                let [start, end] = [start, end].map(|place| vertex_index(record[place][0], vertex_count as usize));
                loose_edges.push([start?, end?]);
                Ok(())
            })?;
        } else if !element.properties.is_empty() {
            for_each_record(&mut body, element, |_| Ok(()))?;
        }
    }
    body.finish()?;
    if faces.uvs.is_empty() && !vertex_uvs.is_empty() {
        faces.uvs = faces.corners.iter().map(|&vertex| vertex_uvs[vertex as usize]).collect();
    }
    Ok(Mesh { colors, loose_edges, ..faces.into_mesh(positions, Parts::default()) })
}

fn vertex_index(index: f64, count: usize) -> Result<u32, String> {
    if index != f64::from(index as u32) || index as usize >= count {
        return Err(no_such_vertex(index, count, 0));
    }
    Ok(index as u32)
}

/// Positions, UVs and colours.
type Vertices = (Vec<DVec3>, Vec<Vec2>, Vec<Vec4>);

fn read_vertices(body: &mut Body, element: &Element) -> Result<Vertices, String> {
    let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(|name| element.find(&[name], false)) else {
        return Err("the header's `vertex` lacks one of the properties x, y and z; export the file again".to_owned());
    };
    let u = element.find(&["s", "u", "texture_u", "texture_s"], false);
    let v = element.find(&["t", "v", "texture_v", "texture_t"], false);
    let channels = ["red", "green", "blue", "alpha"].map(|name| element.find(&[name], false));
    let (mut positions, mut uvs, mut colors) = (Vec::new(), Vec::new(), Vec::new());
    for_each_record(body, element, |record| {
        positions.push(finite(DVec3::new(record[x][0], record[y][0], record[z][0]))?);
        uvs.extend(u.zip(v).map(|(u, v)| finite_uv(record[u][0], record[v][0])));
        let share = |place: usize| (record[place][0] / element.properties[place].value.full_scale()) as f32;
        colors.extend(channels[0].map(|_| Vec4::from(channels.map(|place| place.map_or(1.0, share)))));
        Ok(())
    })?;
    Ok((positions, uvs, colors))
}

fn read_faces(body: &mut Body, element: &Element, vertex_count: usize) -> Result<Polygons, String> {
    let indices = element.find(&["vertex_indices", "vertex_index"], true);
    let indices = indices.ok_or("the header's `face` lacks the list `vertex_indices`; export the file again")?;
    let uvs = element.find(&["texcoord"], true);
    let mut faces = Polygons::default();
    for_each_record(body, element, |record| {
        for (corner, &index) in record[indices].iter().enumerate() {
            faces.corners.push(vertex_index(index, vertex_count)?);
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

#[derive(Clone, Copy)]
pub(super) enum Format {
    Text,
    Binary { big_endian: bool },
}

#[derive(Clone, Copy)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F64,
}

pub(super) struct Property {
    /// In lower case, like an element's.
    pub name: String,
    /// The type of its length, if it is a list.
    pub length: Option<Scalar>,
    pub value: Scalar,
}

pub(super) struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub(super) struct Header {
    pub format: Format,
    pub elements: Vec<Element>,
    pub line_count: usize,
}

/// The header's bytes and the body's.
pub(super) fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut end = 0;
    for line in bytes.split_inclusive(is_line_end) {
        let follows_bare_cr = bytes[..end].ends_with(b"\r");
        end += line.len();
        if line.trim_ascii().eq_ignore_ascii_case(b"end_header") {
            // Where lines end in CR alone, a following LF is binary data.
            let is_crlf = bytes[end - 1..].starts_with(b"\r\n") && !follows_bare_cr;
            return Some(bytes.split_at(end + usize::from(is_crlf)));
        }
    }
    None
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = text::decode(bytes)?.to_ascii_lowercase();
        let mut format = None;
        let mut elements = Vec::<Element>::new();
        for (number, line) in text::lines(&text) {
            let invalid = |remedy| format!("line {number}: {} is not valid; {remedy}", excerpt(line));
            let scalar = |name| Scalar::named(name).ok_or_else(|| invalid("use types such as uchar, int and float"));
            let property = match *line.split_whitespace().take(5).collect::<Vec<_>>() {
                ["format", name, ..] => {
                    format = Some(match name {
                        "ascii" => Format::Text,
                        "binary_little_endian" => Format::Binary { big_endian: false },
                        "binary_big_endian" => Format::Binary { big_endian: true },
                        _ => return Err(invalid("use ascii, binary_little_endian or binary_big_endian")),
                    });
                    continue;
                }
                ["element", name, count, ..] => {
                    let count = count.parse().map_err(|_| invalid("the count must be a whole number"))?;
                    elements.push(Element { name: name.to_owned(), count, properties: Vec::new() });
                    continue;
                }
                ["property", "list", length, value, name] => {
                    Property { name: name.to_owned(), length: Some(scalar(length)?), value: scalar(value)? }
                }
                ["property", value, name, ..] => {
                    Property { name: name.to_owned(), length: None, value: scalar(value)? }
                }
                ["element" | "property", ..] => return Err(invalid(CUT_SHORT)),
                _ => continue,
            };
            elements.last_mut().ok_or_else(|| invalid("put an `element` line before it"))?.properties.push(property);
        }
        let format = format.ok_or("the header has no `format` line; export the file again")?;
        Ok(Self { format, elements, line_count: text::lines(text.trim_end()).count() })
    }
}

impl Element {
    /// The place of the first list, or single value, that has one of `names`.
    pub fn find(&self, names: &[&str], is_list: bool) -> Option<usize> {
        let matches = |property: &Property| names.contains(&&*property.name) && property.length.is_some() == is_list;
        self.properties.iter().position(matches)
    }
}

impl Scalar {
    /// What stands for a full channel of a colour.
    fn full_scale(self) -> f64 {
        match self {
            Self::F32 | Self::F64 => 1.0,
            Self::U16 => u16::MAX.into(),
            _ => u8::MAX.into(),
        }
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return None,
        })
    }
}

/// The longest list in a record, which bounds the memory that one takes.
const MAX_LIST_LENGTH: f64 = 1e7;

pub(super) enum Body<'a> {
    Text { lines: Box<dyn Iterator<Item = (usize, &'a str)> + 'a>, line: usize, words: SplitAsciiWhitespace<'a> },
    Binary { rest: &'a [u8], big_endian: bool },
}

impl<'a> Body<'a> {
    pub fn text(text: &'a str, header: &Header) -> Self {
        let line = header.line_count;
        let lines = text::lines(text).map(move |(number, text)| (line + number, text));
        let lines =
            lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#') && !text.starts_with("comment"));
        Self::Text { lines: Box::new(lines), line, words: "".split_ascii_whitespace() }
    }

    /// Fills `record` with the values of each property.
    pub fn read(&mut self, element: &Element, record: &mut [Vec<f64>]) -> Result<(), String> {
        if let Self::Text { lines, line, words } = self {
            let (number, text) = lines.next().ok_or_else(ends_early)?;
            (*line, *words) = (number, text.split_ascii_whitespace());
        }
        for (property, values) in element.properties.iter().zip(record) {
            let length = property.length.map_or(Ok(1.0), |scalar| self.value(scalar))?;
            if !(0.0..=MAX_LIST_LENGTH).contains(&length) || length != f64::from(length as u32) {
                return Err(format!("{length:?} is not the length of a list; {CUT_SHORT}"));
            }
            values.clear();
            for _ in 0..length as u32 {
                values.push(self.value(property.value)?);
            }
        }
        if let Self::Text { words, .. } = self
            && let Some(word) = words.next().filter(|word| !word.starts_with('#'))
        {
            return Err(format!("{} is one value more than the header lists; mend the header", excerpt(word)));
        }
        Ok(())
    }

    /// Records beyond the header's counts would be lost silently.
    pub fn finish(self) -> Result<(), String> {
        if let Self::Text { mut lines, .. } = self
            && let Some((number, line)) = lines.find(|(_, line)| text::number(text::keyword(line).0).is_ok())
        {
            return Err(format!("line {number}: {} is beyond the header's counts; mend the header", excerpt(line)));
        }
        Ok(())
    }

    /// Where record `index` was read.
    pub fn place(&self, element: &Element, index: u64) -> String {
        let record = format!("{} {} of {}", excerpt(&element.name), index + 1, element.count);
        if let Self::Text { line, .. } = self { format!("line {line}, {record}") } else { record }
    }

    fn value(&mut self, scalar: Scalar) -> Result<f64, String> {
        match self {
            Self::Text { words, .. } => text::number(words.next().ok_or_else(ends_early)?),
            Self::Binary { rest, big_endian } => Ok(match scalar {
                Scalar::I8 => i8::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::U8 => u8::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::I16 => i16::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::U16 => u16::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::I32 => i32::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::U32 => u32::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::F32 => f32::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::F64 => f64::from_le_bytes(take(rest, *big_endian)?),
            }),
        }
    }
}

/// The next value's bytes, least significant first.
fn take<const N: usize>(rest: &mut &[u8], big_endian: bool) -> Result<[u8; N], String> {
    let (&(mut bytes), after) = rest.split_first_chunk::<N>().ok_or_else(ends_early)?;
    *rest = after;
    if big_endian {
        bytes.reverse();
    }
    Ok(bytes)
}

fn ends_early() -> String {
    format!("values are missing; {CUT_SHORT}")
}
