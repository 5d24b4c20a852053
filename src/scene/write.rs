//! Turns scenes into text and files.

use std::path::{Path, PathBuf};

use super::{Cloth, MapSource, Mesh, MeshSource, PatternSource, Scene, Selector, SewingPattern};
use crate::files::{folder_of, fs, write_whole};
use crate::limits::MAX_TEXT_BYTES;
use crate::{Error, Result};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Scene {
    /// The text of a scene file that reads back as an equal scene. Paths stay as they are written.
    pub fn to_toml(&self) -> Result<String> {
        let refuse = |cause: toml::ser::Error| Error::invalid("scene", format!("TOML cannot hold it: {cause}"));
        let insists = |cloth: &Cloth| cloth.self_collision && !cloth.collides_by_default();
        let is_empty = self.cloths.is_empty() && self.colliders.is_empty();
        if !is_empty && !self.cloths.iter().any(insists) {
            return toml::to_string(self).map_err(refuse);
        }
        // Serde leaves out an empty list and a default value, but here they mean something.
        let mut scene = toml::Table::try_from(self).map_err(refuse)?;
        let tables =
            scene.entry("cloth").or_insert(toml::Value::Array(Vec::new())).as_array_mut().into_iter().flatten();
        for (table, _) in
            tables.filter_map(toml::Value::as_table_mut).zip(&self.cloths).filter(|(_, cloth)| insists(cloth))
        {
            table.insert("self_collision".to_owned(), true.into());
        }
        toml::to_string(&scene).map_err(refuse)
    }

    /// Writes a scene file, whose relative paths lead to the same files from its folder.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), Path::is_relative)
    }

    /// The same, but its absolute paths become relative too, so that it can be moved together with its files.
    pub fn save_with_relative_paths(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), |_| true)
    }

    fn write(&self, path: &Path, becomes_relative: impl Fn(&Path) -> bool) -> Result<()> {
        let mut scene = self.clone();
        let folder =
            fs::canonicalize(folder_of(path)).map_err(|source| Error::Write { path: path.to_owned(), source })?;
        for file in scene.paths_mut().filter(|file| becomes_relative(file)) {
            let resolved = self.resolve(file);
            // Only its folder, since a link's name may be what gives a mesh its format.
            let whole = fs::canonicalize(folder_of(&resolved))
                .ok()
                .zip(resolved.file_name())
                .map(|(parent, name)| parent.join(name));
            *file = whole.and_then(|whole| pathdiff::diff_paths(whole, &folder)).unwrap_or(resolved);
        }
        let text = scene.to_toml()?;
        if text.len() as u64 > MAX_TEXT_BYTES {
            let problem =
                format!("it takes more than the {} MiB of a scene file; put its meshes in files", MAX_TEXT_BYTES >> 20);
            return Err(Error::invalid("scene", problem));
        }
        write_whole(path, &[text.as_bytes()])
    }

    /// The meshes, patterns, caches and lists that it names, as they are opened.
    pub fn files(&self) -> Vec<PathBuf> {
        self.clone().paths_mut().map(|path| self.resolve(path)).collect()
    }

    /// The same, but its paths lead to their files from any folder.
    pub fn with_absolute_paths(&self) -> Self {
        let mut scene = self.clone();
        for path in scene.paths_mut() {
            let resolved = self.resolve(path);
            *path = std::path::absolute(&resolved).unwrap_or(resolved);
        }
        scene
    }

    fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let (mut meshes, mut paths) = (Vec::new(), Vec::new());
        for Cloth { mesh, sewing_pattern, render_mesh, maps, pins, .. } in &mut self.cloths {
            meshes.extend(mesh.iter_mut().chain(render_mesh.iter_mut().flat_map(|own| &mut own.mesh)));
            if let Some(SewingPattern { source: PatternSource::File(path), .. }) = sewing_pattern {
                paths.push(path);
            }
            paths.extend(
                maps.iter_mut()
                    .filter_map(|map| if let MapSource::File(path) = &mut map.source { Some(path) } else { None }),
            );
            paths.extend(pins.iter_mut().filter_map(|pin| {
                if let Selector::VerticesFile(path) = &mut pin.selector { Some(path) } else { None }
            }));
        }
        meshes.extend(self.colliders.iter_mut().flat_map(|collider| &mut collider.mesh));
        let of_meshes = meshes.into_iter().flat_map(|Mesh { source, point_cache, .. }| {
            if let MeshSource::File { path, .. } = source { Some(path) } else { None }.into_iter().chain(point_cache)
        });
        of_meshes.chain(paths)
    }
}
