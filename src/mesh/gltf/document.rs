//! The parts of glTF's JSON that give shapes and their motion, and the GLB container around it.

use serde::Deserialize;

use super::super::refusals::CUT_SHORT;
use super::super::text::{self, excerpt};

/// Extensions that move the geometry to where it is not read.
const UNREADABLE_EXTENSIONS: [&str; 4] =
    ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression", "EXT_mesh_gpu_instancing"];
const GLB_HEADER_BYTES: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    extensions_required: Vec<String>,
    pub scene: usize,
    pub scenes: Vec<Scene>,
    pub nodes: Vec<Node>,
    pub meshes: Vec<Shape>,
    pub skins: Vec<Skin>,
    pub animations: Vec<Animation>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<View>,
    pub buffers: Vec<Buffer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    pub nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub name: Option<String>,
    pub children: Vec<usize>,
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub matrix: Option<[f64; 16]>,
    pub translation: [f64; 3],
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
}

/// What glTF calls a mesh.
#[derive(Deserialize)]
pub(super) struct Shape {
    pub name: Option<String>,
    pub primitives: Vec<Primitive>,
}

#[derive(Deserialize)]
pub(super) struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<usize>,
    pub mode: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Attributes {
    #[serde(rename = "POSITION")]
    pub positions: Option<usize>,
    #[serde(rename = "TEXCOORD_0")]
    pub uvs: Option<usize>,
    #[serde(rename = "JOINTS_0")]
    pub joints: Option<usize>,
    #[serde(rename = "WEIGHTS_0")]
    pub weights: Option<usize>,
    #[serde(rename = "JOINTS_1")]
    pub more_joints: Option<usize>,
    #[serde(rename = "WEIGHTS_1")]
    pub more_weights: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Skin {
    pub joints: Vec<usize>,
    pub inverse_bind_matrices: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<Sampler>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Channel {
    pub sampler: usize,
    pub target: Target,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Target {
    pub node: Option<usize>,
    pub path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sampler {
    pub input: usize,
    pub output: usize,
    pub interpolation: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Accessor {
    pub buffer_view: Option<usize>,
    pub byte_offset: usize,
    pub component_type: u32,
    pub normalized: bool,
    pub count: usize,
    #[serde(rename = "type")]
    pub kind: String,
    pub sparse: Option<Box<Sparse>>,
}

/// Replaces some of an accessor's items. Its two lists are laid out as accessors are.
#[derive(Deserialize)]
pub(super) struct Sparse {
    pub count: usize,
    pub indices: Accessor,
    pub values: Accessor,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    pub byte_stride: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Buffer {
    pub uri: Option<String>,
}

impl Document {
    /// Also returns a GLB's binary chunk.
    pub fn parse(bytes: &[u8]) -> Result<(Self, &[u8]), String> {
        let (json, binary) = if bytes.starts_with(b"glTF") { split_glb(bytes)? } else { (bytes, &[][..]) };
        let mut document: Self = serde_json::from_str(&text::decode(json)?)
            .map_err(|error| format!("the JSON is not valid: {error}; export the file again as glTF 2.0"))?;
        if let Some(name) = document.extensions_required.iter().find(|name| UNREADABLE_EXTENSIONS.contains(&&***name)) {
            return Err(format!(
                "the extension {} is not read; export without compression or instancing",
                excerpt(name)
            ));
        }
        if document.nodes.is_empty() {
            let node = |mesh| Node { mesh: Some(mesh), ..Node::default() };
            (document.nodes, document.scenes) = ((0..document.meshes.len()).map(node).collect(), Vec::new());
        }
        Ok((document, binary))
    }
}

/// The JSON chunk and the binary one.
fn split_glb(bytes: &[u8]) -> Result<(&[u8], &[u8]), String> {
    let word =
        |bytes: &[u8], index: usize| bytes.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize);
    let (version, length) = word(bytes, 1).zip(word(bytes, 2)).ok_or(format!("the header breaks off; {CUT_SHORT}"))?;
    if version != 2 {
        return Err(format!("the header gives version {version}; export the file as glTF 2.0"));
    }
    let mut rest = bytes
        .get(GLB_HEADER_BYTES..length)
        .ok_or_else(|| format!("the header claims {length} bytes, but there are {}; {CUT_SHORT}", bytes.len()))?;
    let (mut json, mut binary) = (None, None);
    while let Some((&[a, b, c, d, ref kind @ ..], after)) = rest.split_first_chunk::<8>() {
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        let overrun = || format!("a chunk claims {length} bytes, but {} are left; {CUT_SHORT}", after.len());
        let (chunk, after) = after.split_at_checked(length).ok_or_else(overrun)?;
        match kind {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
        rest = after;
    }
    Ok((json.ok_or(format!("there is no JSON chunk; {CUT_SHORT}"))?, binary.unwrap_or_default()))
}

/// Follows an index into one of the document's lists.
pub(super) fn item<'a, T>(list: &'a [T], index: usize, thing: &str) -> Result<&'a T, String> {
    let missing = || format!("{thing} {index} is out of range, as there are {}; export the file again", list.len());
    list.get(index).ok_or_else(missing)
}
