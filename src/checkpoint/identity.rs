//! Tells whether two scenes are the same simulation.
//!
//! The identity is itself a scene file, so it is read by every later version, whatever keys that adds.
//! Unlike other scene files, it has `self_collision` off wherever it leaves the key out, and names no preset.

use std::path::PathBuf;

use toml::{Table, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::migration::fill_material;
use crate::scene::{MapSource, Mesh, MeshSource, Pattern, PatternSource, Selector, Solver, World};
use crate::{Error, Model, Result, Scene};

/// The scene as TOML, without what only changes its pictures or its length, and with a hash of its contents for each file.
pub fn identity(model: &Model) -> Result<String> {
    spell_out(&physics_of(model))
}

/// Of all that garments are dressed by, which the solver and the air are not.
pub fn identity_hash(model: &Model) -> Result<u64> {
    let mut scene = physics_of(model);
    scene.solver = Solver { fps: scene.solver.fps, ..Solver::default() };
    scene.world = World { gravity: scene.world.gravity, ..World::default() };
    Ok(xxh3_64(spell_out(&scene)?.as_bytes()))
}

fn spell_out(scene: &Scene) -> Result<String> {
    let mut cloths = scene.cloths.iter();
    edit_cloths(&scene.to_toml()?, |table| {
        let Some(cloth) = cloths.next() else { return };
        table.insert("self_collision".to_owned(), cloth.self_collision.into());
        table.insert("material".to_owned(), cloth.material.whole_table().into());
    })
}

fn edit_cloths(text: &str, edit: impl FnMut(&mut Table)) -> Result<String> {
    let mut scene: Table = text.parse().map_err(|cause: toml::de::Error| Error::invalid("scene", cause.message()))?;
    let cloths = scene.get_mut("cloth").and_then(Value::as_array_mut).into_iter().flatten();
    cloths.filter_map(Value::as_table_mut).for_each(edit);
    Ok(scene.to_string())
}

fn physics_of(model: &Model) -> Scene {
    let mut scene = model.scene().clone();
    (scene.duration, scene.camera) = (Scene::default().duration, None);
    let mut selections = model.pin_selections();
    for (cloth, own) in scene.cloths.iter_mut().zip(model.cloths()) {
        (cloth.color, cloth.pattern, cloth.render_mesh) = (None, Pattern::default(), None);
        for (pattern, triangles) in cloth.sewing_pattern.iter_mut().zip(&own.mesh) {
            pattern.source = PatternSource::File(name(triangles.digest));
        }
        for (map, (_, factors)) in cloth.maps.iter_mut().zip(&own.maps.0) {
            map.source = MapSource::File(name(xxh3_64(bytemuck::cast_slice(factors))));
        }
        for (mesh, triangles) in cloth.mesh.iter_mut().zip(&own.mesh) {
            rename(mesh, triangles.digest);
        }
        for (pin, vertices) in cloth.pins.iter_mut().zip(&mut selections) {
            if matches!(pin.selector, Selector::VerticesFile(_)) {
                pin.selector = Selector::VerticesFile(name(xxh3_64(bytemuck::cast_slice(vertices))));
            }
        }
    }
    for (collider, solid) in scene.colliders.iter_mut().zip(model.solids()) {
        collider.color = None;
        for (mesh, solid) in collider.mesh.iter_mut().zip(solid) {
            rename(mesh, solid.digest);
        }
    }
    scene
}

pub fn read_identity(text: &str) -> Result<Scene> {
    Scene::from_toml(&edit_cloths(text, |cloth| {
        cloth.entry("self_collision").or_insert(false.into());
        fill_material(cloth);
    })?)
}

fn name(hash: u64) -> PathBuf {
    format!("contents {hash:016x}").into()
}

fn rename(mesh: &mut Mesh, hash: u64) {
    mesh.point_cache.iter_mut().for_each(|path| *path = name(hash));
    match &mut mesh.source {
        MeshSource::File { path, .. } => *path = name(hash),
        MeshSource::Bytes { object, .. } => mesh.source = MeshSource::File { path: name(hash), object: object.take() },
        MeshSource::Given { .. } => mesh.source = MeshSource::File { path: name(hash), object: None },
        MeshSource::Disc(_) | MeshSource::Dress { .. } | MeshSource::Figure => {}
    }
}

/// In words, the first key in which a `stored` identity differs from that of `model`.
pub fn first_difference(stored: &str, model: &Model) -> Result<Option<String>> {
    let value = |text: &str| -> Result<Value> {
        Ok(spell_out(&read_identity(text)?)?.parse().map_or(Value::Boolean(false), Value::Table))
    };
    Ok(difference("", Some(&value(stored)?), Some(&value(&identity(model)?)?)))
}

fn difference(key: &str, stored: Option<&Value>, own: Option<&Value>) -> Option<String> {
    let inner = |part: &str| if key.is_empty() { part.to_owned() } else { format!("{key}.{part}") };
    let is_table = |value: Option<&Value>| value.is_none_or(Value::is_table);
    match (stored, own) {
        _ if stored == own => None,
        _ if is_table(stored) && is_table(own) => {
            let mut parts = [stored, own].into_iter().flatten().filter_map(Value::as_table).flat_map(toml::Table::keys);
            parts.find_map(|part| {
                difference(&inner(part), stored.and_then(|own| own.get(part)), own.and_then(|own| own.get(part)))
            })
        }
        (Some(Value::Array(stored)), Some(Value::Array(own))) if stored.len() == own.len() && stored[0].is_table() => {
            (0..own.len()).find_map(|index| difference(&inner(&index.to_string()), stored.get(index), own.get(index)))
        }
        _ => {
            let [stored, own] = [stored, own].map(|value| match value {
                None => "its default".to_owned(),
                Some(Value::Array(list)) if list.first().is_some_and(Value::is_table) => {
                    format!("a list of {}", list.len())
                }
                Some(value) => format!("{:.60}", value.to_string()),
            });
            Some(format!("`{key}` was {stored} and is now {own}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::BuiltIn;

    /// Stored checkpoints name them, so other physics needs a scene of another name, or a migration.
    /// A new key leaves this hash alone if it is not written at its default. Self-collision is taken from the checkpoint.
    #[test]
    fn released_built_in_scenes_keep_their_physics() {
        let as_json = |scene: &BuiltIn| {
            let had_it = ["spheres", "tablecloth", "fabrics", "round-table", "pile", "layers", "twist"];
            let mut released = Scene::open(scene.name()).unwrap();
            assert!(released.cloths.iter().all(|cloth| cloth.collides_by_default()), "{}", scene.name());
            if scene.name() == "fabrics" {
                released.cloths.truncate(6);
                released.colliders.truncate(7);
            }
            let text = edit_cloths(&physics_of(&Model::new(&released).unwrap()).to_toml().unwrap(), |cloth| {
                cloth.extend(had_it.contains(&scene.name()).then(|| ("self_collision".to_owned(), true.into())));
            });
            let mut keys = serde_json::to_value(text.as_ref().unwrap().parse::<Table>().unwrap()).unwrap();

            let (stored, mut scene) = (read_identity(&text.unwrap()).unwrap(), Scene::open(scene.name()).unwrap());
            super::super::migration::complete(&mut scene, &stored);
            let stored = identity(&Model::new(&stored).unwrap()).unwrap();
            assert_eq!(first_difference(&stored, &Model::new(&scene).unwrap()).unwrap(), None);
            keys.sort_all_objects();
            keys.to_string()
        };
        assert_eq!(
            xxh3_64(String::from_iter(BuiltIn::ALL[..14].iter().map(as_json)).as_bytes()),
            6_049_451_094_599_133_471
        );
    }
}
