//! Loads glTF's buffers when they are first needed, and reads accessors from them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use glam::{DVec3, DVec4, Vec4};

use super::document::{Accessor, Document, item};
use crate::formats::checks::{CUT_SHORT, check_count};
use crate::formats::file::read_bytes;
use crate::formats::text::excerpt;
use crate::limits::{MAX_MESH_BYTES, MAX_MESH_VERTICES};

pub(super) struct Buffers<'a> {
    document: &'a Document,
    glb_chunk: &'a [u8],
    folder: &'a Path,
    loaded: Vec<Option<Cow<'a, [u8]>>>,
    /// How many more bytes may be loaded.
    room: u64,
}

/// One type of number.
struct Component {
    bytes: usize,
    /// What stands for 1 when it is normalized.
    full_scale: f64,
    read: fn(&[u8]) -> f64,
}

impl Component {
    fn new(code: u32) -> Result<Self, String> {
        let (bytes, full_scale, read): (_, _, fn(&[u8]) -> f64) = match code {
            5120 => (1, 127.0, |at| at[0].cast_signed().into()),
            5121 => (1, 255.0, |at| at[0].into()),
            5122 => (2, 32767.0, |at| i16::from_le_bytes([at[0], at[1]]).into()),
            5123 => (2, 65535.0, |at| u16::from_le_bytes([at[0], at[1]]).into()),
            5125 => (4, 1.0, |at| u32::from_le_bytes([at[0], at[1], at[2], at[3]]).into()),
            5126 => (4, 1.0, |at| f32::from_le_bytes([at[0], at[1], at[2], at[3]]).into()),
            _ => return Err(format!("the component type {code} is not known; export the file again")),
        };
        Ok(Self { bytes, full_scale, read })
    }
}

impl<'a> Buffers<'a> {
    pub fn new(document: &'a Document, glb_chunk: &'a [u8], folder: &'a Path) -> Self {
        Self { document, glb_chunk, folder, loaded: vec![None; document.buffers.len()], room: MAX_MESH_BYTES }
    }

    /// The items of an accessor, which must have `N` components each.
    pub fn accessor<const N: usize>(&mut self, index: usize) -> Result<Vec<[f64; N]>, String> {
        let accessor = item(&self.document.accessors, index, "accessor")?;
        self.patched_items(accessor).map_err(|problem| format!("accessor {index}: {problem}"))
    }

    /// The same for colours, which have an alpha or not.
    pub fn colors(&mut self, index: usize) -> Result<Vec<Vec4>, String> {
        if item(&self.document.accessors, index, "accessor")?.kind == "VEC3" {
            return Ok(self
                .accessor(index)?
                .into_iter()
                .map(|color| DVec3::from_array(color).as_vec3().extend(1.0))
                .collect());
        }
        Ok(self.accessor(index)?.into_iter().map(|color| DVec4::from_array(color).as_vec4()).collect())
    }

    fn patched_items<const N: usize>(&mut self, accessor: &Accessor) -> Result<Vec<[f64; N]>, String> {
        let kind = if N == 16 { "MAT4" } else { ["SCALAR", "VEC2", "VEC3", "VEC4"][(N - 1) % 4] };
        if accessor.kind != kind {
            return Err(format!("the type is {}, not `{kind}`; export the file again", excerpt(&accessor.kind)));
        }
        let mut items = self.items(accessor, accessor, accessor.count)?;
        if let Some(sparse) = &accessor.sparse {
            let indices = self.items(&sparse.indices, &sparse.indices, sparse.count.min(accessor.count))?;
            for (&[index], value) in indices.iter().zip(self.items(&sparse.values, accessor, indices.len())?) {
                item(&items, index as usize, "sparse item")?;
                items[index as usize] = value;
            }
        }
        Ok(items)
    }

    /// Reads at the view and offset of `place`, in the component type of `format`.
    fn items<const N: usize>(
        &mut self,
        place: &Accessor,
        format: &Accessor,
        count: usize,
    ) -> Result<Vec<[f64; N]>, String> {
        check_count(count as u64, MAX_MESH_VERTICES, "items")?;
        let component = Component::new(format.component_type)?;
        let Some(view_index) = place.buffer_view else { return Ok(vec![[0.0; N]; count]) };
        let view = item(&self.document.buffer_views, view_index, "buffer view")?;
        let buffer = self.buffer(view.buffer)?;
        let bytes = buffer.get(view.byte_offset..).and_then(|rest| rest.get(..view.byte_length)).ok_or_else(|| {
            format!("buffer view {view_index} ends beyond its buffer's {} bytes; {CUT_SHORT}", buffer.len())
        })?;
        let size = N * component.bytes;
        let stride = view.byte_stride.unwrap_or(size).max(size);
        let records = bytes.get(place.byte_offset..).unwrap_or_default().windows(size).step_by(stride);
        if records.len() < count {
            return Err(format!("it claims {count} items, but its buffer view holds {}; {CUT_SHORT}", records.len()));
        }
        let value = |bytes: &[u8]| {
            let value = (component.read)(bytes);
            if format.normalized && component.bytes < 4 { (value / component.full_scale).max(-1.0) } else { value }
        };
        Ok(records.take(count).map(|record| std::array::from_fn(|at| value(&record[at * component.bytes..]))).collect())
    }

    pub fn buffer(&mut self, index: usize) -> Result<&[u8], String> {
        let uri = &item(&self.document.buffers, index, "buffer")?.uri;
        let bytes = match (self.loaded[index].take(), uri) {
            (Some(bytes), _) => bytes,
            (None, None) => self.glb_chunk.into(),
            (None, Some(uri)) => {
                let bytes = self.load(uri).map_err(|problem| format!("buffer {}: {problem}", excerpt(uri)))?;
                self.room = self.room.saturating_sub(bytes.len() as u64);
                bytes.into()
            }
        };
        Ok(self.loaded[index].insert(bytes))
    }

    fn load(&self, uri: &str) -> Result<Vec<u8>, String> {
        if uri.starts_with("data:") {
            let encoded = uri.split_once(";base64,").map(|(_, encoded)| encoded.trim_end_matches('='));
            let bytes = encoded.and_then(|encoded| STANDARD_NO_PAD.decode(encoded).ok());
            return bytes.ok_or_else(|| format!("it is not valid base64; {CUT_SHORT}"));
        }
        let path = PathBuf::from(percent_decoded(uri).replace('\\', "/"));
        if path.has_root() || path.to_string_lossy().contains(':') {
            return Err("only relative paths are followed; put the buffer beside the file, or export a .glb".to_owned());
        }
        read_bytes(&self.folder.join(path), self.room)
    }
}

fn percent_decoded(uri: &str) -> String {
    let mut parts = uri.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let escape = part.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', part));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
