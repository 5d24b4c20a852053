//! `muslin.Batch`

use muslin::glam::{DQuat, DVec3};
use muslin::{Model, State};
use pyo3::prelude::*;

use crate::arrays::{self, Any, Quantity, array, for_each, indices, orientations};
use crate::calls::{self, Key, Raise, refuse, within};
use crate::image::{Image, Painter, SIZE};
use crate::scene::Scene;

/// Worlds that never meet, one for each of the `scenes`. They have the same meshes and colliders; other values may differ.
///
/// On "cpu" a world has the bits that it has alone. On "gpu" the worlds share each dispatch.
/// A value for the worlds is an array with a row for each, or one row for all. Some `worlds` are indices or a mask, and by default all.
#[pyclass(module = "muslin")]
pub struct Batch {
    /// Boxed, since Python aligns its objects to only 16 bytes.
    inner: Box<muslin::Batch>,
    /// Until the next change.
    states: Option<Vec<State>>,
    painter: Painter,
    owner: calls::Owner,
}

#[pymethods]
impl Batch {
    #[new]
    #[pyo3(signature = (scenes, backend = "auto", *, threads = None, adapter = None))]
    fn new(py: Python, scenes: &Any, backend: &str, threads: Option<i64>, adapter: Option<&str>) -> PyResult<Self> {
        let (scenes, options) = (list_of(scenes)?, calls::options(backend, threads, adapter)?);
        let named = options.gpu.clone();
        let inner = py.detach(|| muslin::Batch::new(&scenes, options)).raise()?;
        calls::warn(py, inner.models().flat_map(Model::warnings))?;
        let painter = Painter { gpu: inner.gpu().cloned().or(named), photographer: None };
        Ok(Self { owner: calls::Owner::new(inner.backend(), threads), inner: Box::new(inner), states: None, painter })
    }

    /// Advances every world by so many frames. It releases the GIL, and Ctrl-C ends it after a whole frame.
    #[pyo3(signature = (frames = 1))]
    fn step(&mut self, py: Python, frames: i64) -> PyResult<()> {
        self.owner.check()?;
        let inner = self.edit();
        calls::step_frames(py, frames, |is_last| if is_last { inner.step_measuring_forces() } else { inner.step() })
    }

    /// Returns some worlds to their time 0. With `scenes`, one for each, they go on with those materials and poses.
    #[pyo3(signature = (worlds = None, scenes = None))]
    fn reset(&mut self, py: Python, worlds: Option<&Any>, scenes: Option<&Any>) -> PyResult<()> {
        let (worlds, scenes) = (self.worlds(worlds)?, scenes.map(list_of).transpose()?);
        let inner = self.edit();
        py.detach(|| match scenes {
            Some(scenes) => inner.reset_to(&worlds, &scenes),
            None => inner.reset(&worlds),
        })
        .raise()
    }

    /// In m, as float32 of shape (worlds, vertices, 3).
    #[getter]
    fn positions<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::Positions)
    }

    /// In m/s, likewise.
    #[getter]
    fn velocities<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::Velocities)
    }

    /// In m, of shape (worlds, colliders, 3).
    #[getter]
    fn collider_positions<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderPositions)
    }

    /// Quaternions as x, y, z, w, of shape (worlds, colliders, 4).
    #[getter]
    fn collider_orientations<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderOrientations)
    }

    /// In m/s, of shape (worlds, colliders, 3).
    #[getter]
    fn collider_velocities<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderVelocities)
    }

    /// About the world's axes, in rad/s, likewise.
    #[getter]
    fn collider_angular_velocities<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderAngularVelocities)
    }

    /// The mean force of the cloth on each collider in the last frame, in N, of shape (worlds, colliders, 3).
    #[getter]
    fn collider_forces<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderForces)
    }

    /// Three vertices each, anticlockwise from the front, as uint32 of shape (triangles, 3).
    #[getter]
    fn triangles<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        arrays::triangles(py, self.model())
    }

    /// Texture coordinates, as float32 of shape (vertices, 2).
    #[getter]
    fn uv<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        arrays::uv(py, self.model())
    }

    /// In the order of the arrays of colliders.
    #[getter]
    fn collider_names(&self) -> Vec<&str> {
        self.model().colliders().iter().map(|collider| collider.name()).collect()
    }

    /// "gpu", "cpu" or "reference".
    #[getter]
    fn backend(&self) -> &'static str {
        self.inner.backend().name()
    }

    /// For each world, the frames since its last reset.
    #[getter]
    fn frames<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        array(py, self.states(py)?.iter().map(|state| state.frame as i64).collect(), &[self.__len__()])
    }

    /// For each world, whether its cloth has blown up. Reset such a world; the others go on either way.
    #[getter]
    fn failed<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        let has_blown_up =
            self.states(py)?.iter().map(|state| state.blown_up_cloth().is_ok_and(|cloth| cloth.is_some()));
        let has_blown_up = Vec::from_iter(has_blown_up);
        array(
            py,
            self.inner.has_failed().zip(has_blown_up).map(|(own, has_blown_up)| own || has_blown_up).collect(),
            &[self.__len__()],
        )
    }

    /// For each world.
    #[getter]
    fn scenes(&self) -> Vec<Scene> {
        self.inner.models().map(|model| Scene(model.scene().clone())).collect()
    }

    /// `Simulation.move_collider` in each world.
    #[pyo3(signature = (collider, position = None, orientation = None, *, rotation = None))]
    fn move_collider(
        &mut self,
        collider: Key,
        position: Option<&Any>,
        orientation: Option<&Any>,
        rotation: Option<&Any>,
    ) -> PyResult<()> {
        let (index, count) = (collider.collider(self.model())?, self.__len__());
        let positions = position.map(|given| for_each::<3>("position", given, count)).transpose()?;
        let turns = orientations(orientation, rotation, count)?;
        let placement = |(world, now): (usize, (DVec3, DQuat))| {
            let position = positions.as_ref().map_or(now.0, |all| all[world].into());
            (position, turns.as_ref().map_or(now.1, |all| all[world]))
        };
        let placements =
            Vec::from_iter(self.inner.collider_goals(index).raise()?.into_iter().enumerate().map(placement));
        self.inner.move_collider(index, &placements).raise()
    }

    /// `Simulation.move_fingers` in each world.
    fn move_fingers(&mut self, hand: Key, gap: &Any) -> PyResult<()> {
        self.inner
            .move_fingers(hand.collider(self.model())?, for_each::<1>("gap", gap, self.__len__())?.as_flattened())
            .raise()
    }

    /// `Simulation.grasp` in some worlds.
    #[pyo3(signature = (collider, radius, worlds = None))]
    fn grasp(&mut self, py: Python, collider: Key, radius: f64, worlds: Option<&Any>) -> PyResult<()> {
        let (index, worlds) = (collider.collider(self.model())?, self.worlds(worlds)?);
        py.detach(|| self.inner.grasp(index, radius, &worlds)).raise()
    }

    /// `Simulation.release_grasp` in some worlds.
    #[pyo3(signature = (collider, worlds = None))]
    fn release_grasp(&mut self, py: Python, collider: Key, worlds: Option<&Any>) -> PyResult<()> {
        let (index, worlds) = (collider.collider(self.model())?, self.worlds(worlds)?);
        py.detach(|| self.inner.release_grasp(index, &worlds)).raise()
    }

    /// For each world, whether a collider has grasped any vertex.
    fn is_grasping<'py>(&self, py: Python<'py>, collider: Key) -> PyResult<Any<'py>> {
        array(py, self.inner.is_grasping(collider.collider(self.model())?).raise()?, &[self.__len__()])
    }

    /// `Simulation.render` of one world.
    #[pyo3(signature = (world, size = SIZE, *, camera = None, view = "fabric"))]
    fn render(&mut self, py: Python, world: i64, size: [i64; 2], camera: Option<&Any>, view: &str) -> PyResult<Image> {
        let world = within("world", world, self.__len__())?;
        let state = self.states(py)?[world].clone();
        self.painter.render(py, &state, size, camera, view)
    }

    fn __len__(&self) -> usize {
        self.inner.models().len()
    }

    fn __repr__(&self) -> String {
        let (worlds, vertices, colliders) = (self.__len__(), self.model().particles(), self.collider_names());
        format!(
            "<muslin.Batch worlds={worlds} vertices={vertices} colliders={colliders:?} backend='{}'>",
            self.backend()
        )
    }
}

impl Batch {
    fn model(&self) -> &Model {
        self.inner.models().next().expect("a batch has a world")
    }

    fn edit(&mut self) -> &mut muslin::Batch {
        self.states = None;
        &mut self.inner
    }

    fn states(&mut self, py: Python) -> PyResult<&[State]> {
        let states = self.states.take().map_or_else(|| py.detach(|| self.inner.states()), Ok).raise()?;
        Ok(self.states.insert(states))
    }

    fn read<'py>(&mut self, py: Python<'py>, quantity: Quantity) -> PyResult<Any<'py>> {
        quantity.array(py, self.states(py)?, true)
    }

    fn worlds(&self, given: Option<&Any>) -> PyResult<Vec<usize>> {
        given.map_or_else(|| Ok((0..self.__len__()).collect()), |given| indices("worlds", given, self.__len__()))
    }
}

fn list_of(scenes: &Any) -> PyResult<Vec<muslin::Scene>> {
    let items: Vec<Any> = scenes.extract().map_err(|_: PyErr| refuse("scenes", "give a list, such as [scene] * 64"))?;
    items.iter().map(Scene::of).collect()
}
