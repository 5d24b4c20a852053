//! The parts of glTF's JSON that give shapes and their motion, and the GLB container around it.
//!
//! `gltf-json` would hold transforms in f32, and refuse indices that are written as floats.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::formats::checks::CUT_SHORT;
use crate::formats::text::{self, excerpt};

const GLB_HEADER_BYTES: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    extensions_required: Vec<String>,
    #[serde(deserialize_with = "with_integers")]
    pub scene: usize,
    #[serde(deserialize_with = "with_integers")]
    pub scenes: Vec<Scene>,
    #[serde(deserialize_with = "with_integers")]
    pub nodes: Vec<Node>,
    #[serde(deserialize_with = "with_integers")]
    pub meshes: Vec<Shape>,
    #[serde(deserialize_with = "with_integers")]
    pub skins: Vec<Skin>,
    #[serde(deserialize_with = "with_integers")]
    pub animations: Vec<Animation>,
    #[serde(deserialize_with = "with_integers")]
    pub accessors: Vec<Accessor>,
    #[serde(deserialize_with = "with_integers")]
    pub buffer_views: Vec<View>,
    pub buffers: Vec<Buffer>,
    pub materials: Vec<Material>,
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
    /// Of the morph targets, in place of the mesh's.
    pub weights: Option<Vec<f64>>,
    pub extensions: NodeExtensions,
}

/// What glTF calls a mesh.
#[derive(Deserialize)]
pub(super) struct Shape {
    pub name: Option<String>,
    pub primitives: Vec<Primitive>,
    /// Of the morph targets.
    #[serde(default)]
    pub weights: Vec<f64>,
}

#[derive(Deserialize)]
pub(super) struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<usize>,
    pub mode: Option<u32>,
    pub material: Option<usize>,
    #[serde(default)]
    pub targets: Vec<MorphTarget>,
}

#[derive(Deserialize)]
pub(super) struct Material {
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct MorphTarget {
    #[serde(rename = "POSITION")]
    pub positions: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Attributes {
    #[serde(rename = "POSITION")]
    pub positions: Option<usize>,
    #[serde(rename = "TEXCOORD_0")]
    pub uvs: Option<usize>,
    #[serde(rename = "COLOR_0")]
    pub colors: Option<usize>,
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
    pub extensions: TargetExtensions,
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
        document.extensions_required.iter().try_for_each(|name| check_required(name))?;
        if document.nodes.is_empty() {
            let node = |mesh| Node { mesh: Some(mesh), ..Node::default() };
            (document.nodes, document.scenes) = ((0..document.meshes.len()).map(node).collect(), Vec::new());
        }
        Ok((document, binary))
    }
}

/// glTF lets an integer be written as `3.0` or `3e0`.
fn with_integers<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    fn convert(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(convert),
            Value::Object(fields) => fields.values_mut().for_each(convert),
            _ => {
                if let Some(number) = value.as_f64().filter(|&number| number == f64::from(number as u32)) {
                    *value = (number as u32).into();
                }
            }
        }
    }
    let mut value = Value::deserialize(deserializer)?;
    convert(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| D::Error::custom(format!("{error}, in the list that ends")))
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

const READ: [&str; 4] =
    ["EXT_mesh_gpu_instancing", "KHR_animation_pointer", "KHR_mesh_quantization", "KHR_node_visibility"];
const COMPRESSIONS: [&str; 3] = ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"];
/// A name runs vendor, scope, feature. These scopes change only the look or the metadata.
const SHAPELESS_SCOPES: [&str; 7] = ["lights", "materials", "packing", "technique", "techniques", "texture", "xmp"];
/// An avatar is whole without its extensions.
const AVATAR_VENDORS: [&str; 2] = ["VRM", "VRMC"];

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
    #[serde(rename = "KHR_node_visibility")]
    visibility: Option<Visibility>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: InstanceAttributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) struct InstanceAttributes {
    pub translation: Option<usize>,
    pub rotation: Option<usize>,
    pub scale: Option<usize>,
}

#[derive(Deserialize)]
struct Visibility {
    visible: Option<bool>,
}

#[derive(Default, Deserialize)]
pub(super) struct TargetExtensions {
    #[serde(rename = "KHR_animation_pointer")]
    pointer: Option<Pointer>,
}

#[derive(Deserialize)]
struct Pointer {
    pointer: String,
}

impl NodeExtensions {
    pub fn is_invisible(&self) -> bool {
        self.visibility.as_ref().is_some_and(|own| own.visible == Some(false))
    }
}

impl TargetExtensions {
    /// The node and the path, if a pointer names a property of a node.
    pub fn pointed_at(&self) -> Option<(usize, &str)> {
        let (node, path) = self.pointer.as_ref()?.pointer.strip_prefix("/nodes/")?.split_once('/')?;
        Some((node.parse().ok()?, path))
    }
}

pub(super) fn check_required(name: &str) -> Result<(), String> {
    let mut words = name.split('_');
    let is_shapeless = words.next().is_some_and(|vendor| AVATAR_VENDORS.contains(&vendor))
        || words.next().is_some_and(|scope| SHAPELESS_SCOPES.contains(&scope));
    if is_shapeless || READ.contains(&name) {
        return Ok(());
    }
    let remedy = if COMPRESSIONS.contains(&name) { "compression" } else { "it" };
    Err(format!("the file requires the extension {}, which is not read; export without {remedy}", excerpt(name)))
}
