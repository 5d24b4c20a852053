//! Opens a mesh file and hands it to the reader of its format.

use std::io::Read;
use std::path::Path;

use super::{Mesh, Rig, gltf, obj, ply, stl};
use crate::files::fs;
use crate::limits::MAX_MESH_BYTES;

/// Reads the part of a file that `object` names, or else all of it. The extension gives the format.
///
/// The error names the place, the value and the remedy, but not the file.
pub fn read(path: &Path, object: Option<&str>) -> Result<Mesh, String> {
    parse(&read_bytes(path, MAX_MESH_BYTES)?, path, object)
}

/// The same, with a rig if `has_joints`, and with a digest of the very bytes that both came from.
pub fn read_whole(
    path: &Path,
    object: Option<&str>,
    has_joints: bool,
    animation: Option<&str>,
) -> Result<Whole, String> {
    parse_whole(&read_bytes(path, MAX_MESH_BYTES)?, path, object, has_joints, animation)
}

/// The same for the `bytes` of a file of that `name`. No file is opened.
pub fn read_given(
    bytes: &[u8],
    name: &Path,
    object: Option<&str>,
    has_joints: bool,
    animation: Option<&str>,
) -> Result<Whole, String> {
    check_present(bytes)?;
    if bytes.len() as u64 > MAX_MESH_BYTES {
        return Err(format!("it is over the limit of {} MiB; simplify the mesh", MAX_MESH_BYTES >> 20));
    }
    if is_gltf(name) && gltf::has_buffer_files(bytes)? {
        return Err("it keeps a buffer in a file of its own; export it as .glb".to_owned());
    }
    parse_whole(bytes, name, object, has_joints, animation)
}

type Whole = (Mesh, Option<Rig>, u64);

fn parse_whole(
    bytes: &[u8],
    path: &Path,
    object: Option<&str>,
    has_joints: bool,
    animation: Option<&str>,
) -> Result<Whole, String> {
    let (mesh, rig) = if has_joints {
        parse_rigged(bytes, path, object, animation).map(|(mesh, rig)| (mesh, Some(rig)))?
    } else {
        (parse(bytes, path, object)?, None)
    };
    Ok((mesh, rig, digest(bytes, path)?))
}

/// A glTF file with its joints and one `animation` of them, or none.
pub(super) fn parse_rigged(
    bytes: &[u8],
    path: &Path,
    object: Option<&str>,
    animation: Option<&str>,
) -> Result<(Mesh, Rig), String> {
    if !is_gltf(path) {
        return Err("only glTF has joints; export as .gltf or .glb, or remove `animation` and `skinned`".to_owned());
    }
    check_present(bytes)?;
    let (mesh, rig) = gltf::parse_rigged(bytes, folder(path), object, animation)?;
    Ok((with_faces(mesh, object)?, rig))
}

/// A hash of its bytes, and of those of the buffers beside a glTF file. No change of a reader changes it.
fn digest(bytes: &[u8], path: &Path) -> Result<u64, String> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    hasher.update(bytes);
    if is_gltf(path) {
        gltf::visit_buffer_files(bytes, folder(path), |buffer| hasher.update(buffer))?;
    }
    Ok(hasher.digest())
}

fn is_gltf(path: &Path) -> bool {
    matches!(extension(path).as_str(), "gltf" | "glb" | "vrm")
}

pub fn has_known_extension(path: &Path) -> bool {
    matches!(extension(path).as_str(), "obj" | "ply" | "stl") || is_gltf(path)
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn check_present(bytes: &[u8]) -> Result<(), String> {
    if bytes.is_empty() {
        return Err("the file is empty; export it again".to_owned());
    }
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("the file is only a Git LFS pointer; fetch the mesh with `git lfs pull`".to_owned());
    }
    Ok(())
}

pub(super) fn parse(bytes: &[u8], path: &Path, object: Option<&str>) -> Result<Mesh, String> {
    check_present(bytes)?;
    let extension = extension(path);
    let mesh = match extension.as_str() {
        "obj" => obj::parse(bytes, object),
        "ply" => ply::parse(bytes, object),
        "stl" => stl::parse(bytes, object),
        _ if is_gltf(path) => gltf::parse(bytes, folder(path), object),
        _ => Err(format!("the extension `{extension}` is not known; export as .obj, .ply, .stl, .gltf or .glb")),
    }?;
    with_faces(mesh, object)
}

fn with_faces(mesh: Mesh, object: Option<&str>) -> Result<Mesh, String> {
    if mesh.triangles.is_empty() {
        let part = object.map_or("the file".to_owned(), |name| format!("the object `{name}`"));
        return Err(format!("{part} has no faces; export a surface, not only points, lines or curves"));
    }
    Ok(mesh)
}

/// `room` is what is left of [`MAX_MESH_BYTES`].
pub(super) fn read_bytes(path: &Path, room: u64) -> Result<Vec<u8>, String> {
    let unreadable = |cause| format!("the file cannot be read: {cause}; check the path");
    let metadata = fs::metadata(path).map_err(unreadable)?;
    // A pipe or a device might never end.
    if !metadata.is_file() {
        return Err("the path is a folder or a device; name a file".to_owned());
    }
    if metadata.len() > room {
        let (size, limit) = (metadata.len().div_ceil(1 << 20), MAX_MESH_BYTES >> 20);
        return Err(format!("the file's {size} MiB take the mesh over the limit of {limit} MiB; simplify the mesh"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    fs::File::open(path).and_then(|file| file.take(room).read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}
