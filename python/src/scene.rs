//! `muslin.Scene`

use std::collections::HashMap;
use std::path::PathBuf;

use muslin::toml::{Table, Value};
use pyo3::prelude::*;

use crate::arrays::{Any, array};
use crate::calls::{Key, Raise, refuse};
use crate::tables;

/// What is simulated: cloths, colliders, the world and the solver. It never changes, and it pickles.
///
/// `overrides` maps keys such as "cloth.0.material.density" to values, as `--set` does on the command line.
#[pyclass(module = "muslin", frozen, eq)]
#[derive(PartialEq)]
pub struct Scene(pub muslin::Scene);

#[pymethods]
impl Scene {
    /// Reads a TOML file, a mesh file, or the built-in scene of that name.
    #[staticmethod]
    #[pyo3(signature = (path, overrides = None))]
    fn open(path: PathBuf, overrides: Option<&Any>) -> PyResult<Self> {
        muslin::Scene::open_with(path, &sets(overrides)?).raise().map(Self::new)
    }

    /// From a dict with the structure of a scene file. NumPy arrays may stand for its lists.
    #[staticmethod]
    #[pyo3(signature = (tables, overrides = None))]
    fn from_dict(tables: &Any, overrides: Option<&Any>) -> PyResult<Self> {
        muslin::Scene::from_table(tables::table("scene", tables)?, &sets(overrides)?).raise().map(Self::new)
    }

    /// From the text of a scene file.
    #[staticmethod]
    fn from_toml(text: &str) -> PyResult<Self> {
        muslin::Scene::from_toml(text).raise().map(Self::new)
    }

    /// The names of the built-in scenes.
    #[staticmethod]
    fn built_in() -> Vec<&'static str> {
        muslin::scene::BuiltIn::ALL.iter().map(|scene| scene.name()).collect()
    }

    /// A copy with some values changed.
    fn replace(&self, overrides: &Any) -> PyResult<Self> {
        muslin::Scene::from_table(self.table()?, &sets(Some(overrides))?).raise().map(Self::new)
    }

    /// What `from_dict` takes. Its paths are absolute.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        tables::to_python(py, &Value::Table(self.table()?))
    }

    /// What `from_toml` takes. Its paths are absolute.
    fn to_toml(&self) -> PyResult<String> {
        self.0.to_toml().raise()
    }

    /// Writes a scene file, with paths that are relative to it.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save_with_relative_paths(path).raise()
    }

    /// A cloth before anything is sewn or dressed: its "positions", "triangles" and "uv", and its "stitches" as pairs of vertices.
    fn layout<'py>(&self, py: Python<'py>, cloth: Key) -> PyResult<HashMap<&'static str, Any<'py>>> {
        let model = py.detach(|| muslin::Model::new(&self.0)).raise()?;
        let cloth = &model.cloths()[cloth.cloth(&model)?];
        let (first, count) = (cloth.vertices().start, cloth.vertices().len());
        let uvs = model.uvs().skip(first as usize).take(count).flat_map(|uv| uv.to_array());
        let corners = Vec::from_iter(cloth.triangles().flatten().map(|vertex| vertex - first));
        let triangles = corners.len() / 3;
        Ok(HashMap::from([
            ("positions", array(py, cloth.layout().flat_map(|own| own.to_array()).collect(), &[count, 3])?),
            ("triangles", array(py, corners, &[triangles, 3])?),
            ("uv", array(py, uvs.collect(), &[count, 2])?),
            ("stitches", array(py, cloth.stitch_ends().flatten().collect(), &[cloth.stitches(), 2])?),
        ]))
    }

    /// The meshes, patterns, caches and lists that it names.
    #[getter]
    fn files(&self) -> Vec<PathBuf> {
        self.0.files()
    }

    /// How long a run lasts, in s.
    #[getter]
    fn duration(&self) -> f64 {
        self.0.duration
    }

    /// Frames in a simulated second.
    #[getter]
    fn fps(&self) -> f64 {
        self.0.solver.fps
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, (Any<'py>,))> {
        Ok((py.get_type::<Self>().getattr("from_dict")?, (self.to_dict(py)?,)))
    }

    fn __repr__(&self) -> String {
        let muslin::Scene { cloths, colliders, duration, solver, .. } = &self.0;
        let (cloths, colliders) = (cloths.len(), colliders.len());
        format!(
            "<muslin.Scene cloths={cloths} colliders={colliders} duration={duration} fps={} integrator='{}'>",
            solver.fps, solver.integrator
        )
    }
}

impl Scene {
    /// It no longer depends on the working directory.
    fn new(scene: muslin::Scene) -> Self {
        Self(scene.with_absolute_paths())
    }

    fn table(&self) -> PyResult<Table> {
        Table::try_from(&self.0).map_err(|cause| refuse("scene", cause))
    }

    /// From a `Scene`, or from what `open` or `from_dict` takes.
    pub fn of(given: &Any) -> PyResult<muslin::Scene> {
        if let Ok(scene) = given.cast::<Self>() {
            return Ok(scene.get().0.clone());
        }
        Ok(given.extract().map_or_else(|_: PyErr| Self::from_dict(given, None), |path| Self::open(path, None))?.0)
    }

    /// One whose list of that `name` has only the `given` table.
    pub fn of_part(name: &str, given: &Any) -> PyResult<muslin::Scene> {
        let list = Value::Array(vec![tables::table(name, given)?.into()]);
        Ok(Self::new(muslin::Scene::from_table(Table::from_iter([(name.to_owned(), list)]), &sets(None)?).raise()?).0)
    }
}

fn sets(overrides: Option<&Any>) -> PyResult<Vec<String>> {
    let Some(overrides) = overrides else { return Ok(Vec::new()) };
    let items = overrides.call_method0("items").map_err(|_| refuse("overrides", "give a dict of keys and values"))?;
    let set = |item: PyResult<Any>| {
        let (key, value): (String, Any) = item?.extract()?;
        Ok(format!("{key}={}", tables::value(&key, &value)?))
    };
    let mut sets: Vec<String> = items.try_iter()?.map(set).collect::<PyResult<_>>()?;
    // A table is set before the keys in it, or it would erase them.
    sets.sort_by_key(|set| set.bytes().take_while(|&letter| letter != b'=').filter(|&letter| letter == b'.').count());
    Ok(sets)
}
