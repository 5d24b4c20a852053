//! `muslin.Simulation`

use muslin::glam::{DQuat, DVec3, Mat4};
use muslin::toml::Value;
use muslin::{ClothHandle, ClothStatus, Model, State};
use pyo3::prelude::*;
use pyo3::types::PyRange;

use crate::arrays::{self, ANY, Any, Quantity, indices, orientations, points, reals, vector};
use crate::calls::{self, Key, Raise, natural, refuse};
use crate::checkpoint::Checkpoint;
use crate::image::{Image, Painter, SIZE};
use crate::scene::Scene;
use crate::tables;

/// A scene in motion.
///
/// `scene` is a `Scene`, or what `Scene.open` or `Scene.from_dict` takes. `backend` is "auto", "gpu", "cpu" or "reference".
/// `threads` is for "cpu", and `adapter` is part of a GPU's name. Garments are dressed before this returns.
///
/// Units are SI, and Y is up. Colliders and cloths are given by name or by index, and vertices count through all cloths.
/// Each array that is read is a new copy. A call that raises `Error` for its input has changed nothing.
#[pyclass(module = "muslin")]
pub struct Simulation {
    /// Boxed, since Python aligns its objects to only 16 bytes.
    inner: Box<muslin::Simulation>,
    /// Until the next change.
    state: Option<State>,
    painter: Painter,
    owner: calls::Owner,
}

#[pymethods]
impl Simulation {
    #[new]
    #[pyo3(signature = (scene, backend = "auto", *, threads = None, adapter = None))]
    fn new(py: Python, scene: &Any, backend: &str, threads: Option<i64>, adapter: Option<&str>) -> PyResult<Self> {
        let options = calls::options(backend, threads, adapter)?;
        let (scene, named) = (calls::dress(py, &Scene::of(scene)?, &options)?, options.gpu.clone());
        let inner = py.detach(|| muslin::Simulation::with_options(&scene, options)).raise()?;
        calls::warn(py, inner.model().warnings())?;
        let painter = Painter { gpu: inner.gpu().cloned().or(named), photographer: None };
        Ok(Self { owner: calls::Owner::new(inner.backend(), threads), inner: Box::new(inner), state: None, painter })
    }

    /// Advances by so many frames. It releases the GIL, and Ctrl-C ends it after a whole frame.
    #[pyo3(signature = (frames = 1))]
    fn step(&mut self, py: Python, frames: i64) -> PyResult<()> {
        self.owner.check()?;
        let inner = self.edit();
        calls::step_frames(
            py,
            frames,
            |is_last| {
                if is_last { inner.step_measuring_forces_if_possible() } else { inner.step() }
            },
        )
    }

    /// Steps the frames that fit `elapsed` seconds of your own clock, at most 0.1, and returns how many. The rest is carried over.
    fn advance(&mut self, py: Python, elapsed: f64) -> PyResult<u32> {
        let frames = self.inner.frames_due(elapsed).raise()?;
        self.step(py, frames.into()).map(|()| frames)
    }

    /// Returns to time 0 of the present scene, and forgets all grasps, grabs, forces, pauses and failures.
    fn reset(&mut self, py: Python) {
        py.detach(|| self.edit().reset());
    }

    /// A copy of the whole state.
    fn checkpoint(&mut self, py: Python) -> PyResult<Checkpoint> {
        py.detach(|| self.inner.checkpoint()).raise().map(Checkpoint)
    }

    /// Goes on from a checkpoint of the present scene. Returns whether the run will have the bits of an unbroken one.
    fn restore(&mut self, py: Python, checkpoint: &Checkpoint) -> PyResult<bool> {
        Ok(py.detach(|| self.edit().restore(&checkpoint.0)).raise()?.is_exact)
    }

    /// In m, as float32 of shape (vertices, 3).
    #[getter]
    fn positions<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::Positions)
    }

    /// In m/s, likewise.
    #[getter]
    fn velocities<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::Velocities)
    }

    /// In m, of shape (colliders, 3).
    #[getter]
    fn collider_positions<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderPositions)
    }

    /// Quaternions as x, y, z, w, of shape (colliders, 4).
    #[getter]
    fn collider_orientations<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderOrientations)
    }

    /// In m/s, of shape (colliders, 3).
    #[getter]
    fn collider_velocities<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderVelocities)
    }

    /// About the world's axes, in rad/s, likewise.
    #[getter]
    fn collider_angular_velocities<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, Quantity::ColliderAngularVelocities)
    }

    /// The mean force of the cloth on each collider in the last frame, in N, of shape (colliders, 3).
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

    #[setter]
    fn set_positions(&mut self, positions: &Any) -> PyResult<()> {
        let positions = points("positions", positions, self.model().particles())?;
        self.edit().set_positions(&positions).raise()
    }

    #[setter]
    fn set_velocities(&mut self, velocities: &Any) -> PyResult<()> {
        let velocities = points("velocities", velocities, self.model().particles())?;
        self.edit().set_velocities(&velocities).raise()
    }

    /// The GPU's name, or the processor's instructions and threads.
    #[getter]
    fn adapter(&self) -> String {
        self.inner.adapter()
    }

    /// Whole frames since the start.
    #[getter]
    fn frame(&self) -> u64 {
        self.inner.frame()
    }

    /// In s.
    #[getter]
    fn time(&self) -> f64 {
        self.inner.time()
    }

    /// With every change that was made to it.
    #[getter]
    fn scene(&self) -> Scene {
        Scene(self.inner.scene().clone())
    }

    /// In the order of their vertices.
    #[getter]
    fn cloth_names(&self) -> Vec<&str> {
        self.model().cloths().iter().map(|cloth| cloth.name()).collect()
    }

    /// Where the simulation differs from what the scene asked for, and what the solvers have fallen short of.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.model().warnings().iter().chain(&self.inner.effort().warnings()).map(ToString::to_string).collect()
    }

    /// The `state_hash` of `muslin run --json`.
    #[getter]
    fn state_hash(&mut self, py: Python) -> PyResult<String> {
        Ok(format!("{:016x}", self.state(py)?.fingerprint()))
    }

    /// The counts of `effort` in `muslin run --json`.
    #[getter]
    fn effort<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        tables::to_python(py, &Value::try_from(self.inner.effort()).map_err(|cause| refuse("effort", cause))?)
    }

    /// Whether a cloth has far more energy than the scene can have given it, though it is still finite.
    #[getter]
    fn has_blown_up(&mut self, py: Python) -> PyResult<bool> {
        Ok(self.state(py)?.blown_up_cloth().raise()?.is_some())
    }

    /// The energies in J, the mean and the largest strain, and the deepest penetration in m.
    fn measure<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        let measured = self.state(py)?.measure().raise()?;
        let dict = tables::to_python(py, &Value::try_from(measured).map_err(|cause| refuse("measure", cause))?)?;
        dict.set_item("total_energy", measured.total_energy()).map(|()| dict)
    }

    /// How often an edge of the cloth pierces cloth, and how many edges pierce a collider.
    fn crossings(&mut self, py: Python) -> PyResult<(u64, u64)> {
        let state = self.state(py)?;
        py.detach(|| Ok((state.crossings()?, state.collider_crossings()?))).raise()
    }

    /// Draws the present frame, with `size` as (width, height).
    ///
    /// `camera` is a dict like a scene's, and by default the scene's own. It needs a GPU or a software adapter, on any backend.
    #[pyo3(signature = (size = SIZE, *, camera = None, view = "fabric"))]
    fn render(&mut self, py: Python, size: [i64; 2], camera: Option<&Any>, view: &str) -> PyResult<Image> {
        let state = self.state(py)?.clone();
        self.painter.render(py, &state, size, camera, view)
    }

    /// Carries a collider to a pose during the next frame, pushing cloth on the way. It then stands still.
    ///
    /// Give `orientation` as a quaternion (x, y, z, w), or `rotation` in degrees as a scene does. What is left out stays as it is.
    #[pyo3(signature = (collider, position = None, orientation = None, *, rotation = None))]
    fn move_collider(
        &mut self,
        collider: Key,
        position: Option<&Any>,
        orientation: Option<&Any>,
        rotation: Option<&Any>,
    ) -> PyResult<()> {
        let (index, position, orientation) = self.placement(&collider, position, [orientation, rotation])?;
        self.inner.move_collider(index, position, orientation).raise()
    }

    /// Puts a collider at a pose at once, with its fingers and the cloths that are attached to it. It pushes nothing.
    #[pyo3(signature = (collider, position = None, orientation = None, *, rotation = None))]
    fn place_collider(
        &mut self,
        collider: Key,
        position: Option<&Any>,
        orientation: Option<&Any>,
        rotation: Option<&Any>,
    ) -> PyResult<()> {
        self.inner.wait().raise()?;
        let (index, position, orientation) = self.placement(&collider, position, [orientation, rotation])?;
        self.edit().place_collider(index, position, orientation).raise()
    }

    /// In m/s and rad/s. What is left out is zero. A collider without a mass keeps them.
    #[pyo3(signature = (collider, velocity = None, angular_velocity = None))]
    fn set_collider_velocity(
        &mut self,
        collider: Key,
        velocity: Option<&Any>,
        angular_velocity: Option<&Any>,
    ) -> PyResult<()> {
        let or_zero = |name, given: Option<&Any>| given.map_or(Ok(DVec3::ZERO), |given| vector(name, given));
        let (velocity, spin) = (or_zero("velocity", velocity)?, or_zero("angular_velocity", angular_velocity)?);
        let index = collider.collider(self.model())?;
        self.edit().set_collider_velocity(index, velocity, spin).raise()
    }

    /// Drives the fingers of a collider with a `gripper` towards a `gap` in m, with no more than its force. 0 closes them.
    fn move_fingers(&mut self, hand: Key, gap: f64) -> PyResult<()> {
        self.inner.move_fingers(hand.collider(self.model())?, gap).raise()
    }

    /// Attaches the vertices within `radius` m of a collider's position to it, in place of those it held, and returns them.
    fn grasp(&mut self, collider: Key, radius: f64) -> PyResult<Vec<u32>> {
        let index = collider.collider(self.model())?;
        self.edit().grasp(index, radius).raise()
    }

    /// Ends the grasp of a collider, if it has one.
    fn release_grasp(&mut self, collider: Key) -> PyResult<()> {
        let index = collider.collider(self.model())?;
        self.edit().release_grasp(index).raise()
    }

    /// The vertices that a collider has grasped.
    fn grasped(&self, collider: Key) -> PyResult<Vec<u32>> {
        Ok(self.inner.grasped(collider.collider(self.model())?).collect())
    }

    /// The names of a collider's joints, in the order that `set_joints` takes.
    fn joint_names(&self, collider: Key) -> PyResult<Vec<&str>> {
        Ok(self.model().colliders()[collider.collider(self.model())?].joints())
    }

    /// Takes a skin to a pose during the next frame.
    ///
    /// `joints` has the shape (joints, 4, 4): each joint's transform times its inverse bind matrix, with the translation in the last column.
    fn set_joints(&mut self, collider: Key, joints: &Any) -> PyResult<()> {
        let rows = reals("joints", joints, &[&[ANY, 4, 4]])?;
        let matrix = |rows: &[f64; 16]| Mat4::from_cols_array(&rows.map(|value| value as f32)).transpose();
        self.inner
            .set_joints(collider.collider(self.model())?, &Vec::from_iter(rows.as_chunks().0.iter().map(matrix)))
            .raise()
    }

    /// Takes each vertex of a `skinned` collider to one of the `positions`, in its own axes, during the next frame.
    fn set_vertices(&mut self, collider: Key, positions: &Any) -> PyResult<()> {
        self.inner.set_vertices(collider.collider(self.model())?, &points("positions", positions, ANY)?).raise()
    }

    /// Carries a pinned vertex to a position during the next frame.
    fn move_pin(&mut self, vertex: i64, position: &Any) -> PyResult<()> {
        self.inner.move_pin(natural("vertex", vertex)?, vector("position", position)?).raise()
    }

    /// Pulls a vertex towards `target` with at most `max_force` N, until it is released. Call it again to move the target.
    fn grab(&mut self, vertex: i64, target: &Any, max_force: f64) -> PyResult<()> {
        self.inner.grab(natural("vertex", vertex)?, vector("target", target)?, max_force).raise()
    }

    /// Ends the grab of a vertex, if there is one.
    fn release_grab(&mut self, vertex: i64) -> PyResult<()> {
        self.inner.release_grab(natural("vertex", vertex)?);
        Ok(())
    }

    /// Pushes some vertices, given as indices or a mask, with a total force in N throughout the next frame.
    fn apply_force(&mut self, vertices: &Any, force: &Any) -> PyResult<()> {
        self.inner
            .apply_force(&indices("vertices", vertices, self.model().particles())?, vector("force", force)?)
            .raise()
    }

    /// Gives them a total impulse in N·s at once.
    fn apply_impulse(&mut self, vertices: &Any, impulse: &Any) -> PyResult<()> {
        let vertices = indices("vertices", vertices, self.model().particles())?;
        self.edit().apply_impulse(&vertices, vector("impulse", impulse)?).raise()
    }

    /// In m/s, from the next frame on.
    fn set_wind(&mut self, wind: &Any) -> PyResult<()> {
        self.edit().set_wind(vector("wind", wind)?).raise()
    }

    /// In m/s², from the next frame on.
    fn set_gravity(&mut self, gravity: &Any) -> PyResult<()> {
        self.edit().set_gravity(vector("gravity", gravity)?).raise()
    }

    /// Goes on from the present state under another scene that has the same grids and meshes.
    fn reconfigure(&mut self, scene: &Any) -> PyResult<()> {
        self.edit().reconfigure(&Scene::of(scene)?).raise()
    }

    /// Adds a dict like a scene's [[collider]], and returns its index.
    fn add_collider(&mut self, collider: &Any) -> PyResult<usize> {
        self.edit().add_collider(Scene::of_part("collider", collider)?.colliders.remove(0)).raise()
    }

    /// Removes a collider and the pins that are attached to it. Later ones move up.
    fn remove_collider(&mut self, collider: Key) -> PyResult<()> {
        let index = collider.collider(self.model())?;
        self.edit().remove_collider(index).raise().map(drop)
    }

    /// Adds a dict like a scene's [[cloth.pin]], and returns its index in the cloth. It holds its vertices where they are.
    fn add_pin(&mut self, cloth: Key, pin: &Any) -> PyResult<usize> {
        let pin = tables::value("pin", pin)?
            .try_into()
            .map_err(|cause: muslin::toml::de::Error| refuse("pin", cause.message()))?;
        let index = cloth.cloth(self.model())?;
        self.edit().add_pin(index, pin).raise()
    }

    /// Removes a pin of a cloth. Later ones move up.
    fn remove_pin(&mut self, cloth: Key, pin: i64) -> PyResult<()> {
        let index = cloth.cloth(self.model())?;
        self.edit().remove_pin(index, natural("pin", pin)?).raise().map(drop)
    }

    /// Adds a dict like a scene's [[cloth]] after the others, and returns its index.
    fn add_cloth(&mut self, py: Python, cloth: &Any) -> PyResult<usize> {
        let cloth = Scene::of_part("cloth", cloth)?.cloths.remove(0);
        self.painter.photographer = None;
        py.detach(|| self.edit().add_cloth(cloth).and_then(|handle| self.inner.cloth_index(handle))).raise()
    }

    /// Removes a cloth. Later cloths and their vertices move up.
    fn remove_cloth(&mut self, cloth: Key) -> PyResult<()> {
        let handle = self.handle(&cloth)?;
        self.painter.photographer = None;
        self.edit().remove_cloth(handle).raise().map(drop)
    }

    /// Stops stepping a cloth. It keeps its state, and meets nothing.
    fn pause_cloth(&mut self, cloth: Key) -> PyResult<()> {
        let handle = self.handle(&cloth)?;
        self.edit().pause_cloth(handle).raise()
    }

    /// Steps a paused cloth again.
    fn wake_cloth(&mut self, cloth: Key) -> PyResult<()> {
        let handle = self.handle(&cloth)?;
        self.edit().wake_cloth(handle).raise()
    }

    /// Turns a cloth about the world's origin and then moves it, at once, so that it feels nothing of the jump.
    #[pyo3(signature = (cloth, translation, orientation = None, *, rotation = None))]
    fn teleport_cloth(
        &mut self,
        cloth: Key,
        translation: &Any,
        orientation: Option<&Any>,
        rotation: Option<&Any>,
    ) -> PyResult<()> {
        let turn = orientations(orientation, rotation, 1)?.map_or(DQuat::IDENTITY, |all| all[0]);
        let index = cloth.cloth(self.model())?;
        self.edit().teleport_cloth(index, vector("translation", translation)?, turn).raise()
    }

    /// Its rows in the arrays of vertices.
    fn cloth_vertices<'py>(&self, py: Python<'py>, cloth: Key) -> PyResult<Bound<'py, PyRange>> {
        let vertices = self.model().cloths()[cloth.cloth(self.model())?].vertices();
        PyRange::new(py, vertices.start as isize, vertices.end as isize)
    }

    /// "running", "paused" or "failed".
    fn cloth_status(&self, cloth: Key) -> PyResult<&'static str> {
        Ok(match self.inner.cloth_status(self.handle(&cloth)?).raise()? {
            ClothStatus::Running => "running",
            ClothStatus::Paused => "paused",
            _ => "failed",
        })
    }

    /// A machine that cannot draw shows the text.
    fn _repr_png_(&mut self, py: Python) -> Option<Vec<u8>> {
        self.render(py, SIZE, None, "fabric").and_then(|image| image.to_png()).ok()
    }

    fn __repr__(&self) -> String {
        let (vertices, colliders) = (self.model().particles(), self.collider_names());
        format!(
            "<muslin.Simulation frame={} vertices={vertices} colliders={colliders:?} backend='{}'>",
            self.frame(),
            self.backend()
        )
    }
}

impl Simulation {
    fn model(&self) -> &Model {
        self.inner.model()
    }

    /// For a call that may change the state.
    fn edit(&mut self) -> &mut muslin::Simulation {
        self.state = None;
        &mut self.inner
    }

    pub fn state(&mut self, py: Python) -> PyResult<&State> {
        let state = self.state.take().map_or_else(|| py.detach(|| self.inner.state()), Ok).raise()?;
        Ok(self.state.insert(state))
    }

    fn read<'py>(&mut self, py: Python<'py>, quantity: Quantity) -> PyResult<Any<'py>> {
        quantity.array(py, std::slice::from_ref(self.state(py)?), false)
    }

    fn handle(&self, cloth: &Key) -> PyResult<ClothHandle> {
        Ok(self.inner.cloth_handles()[cloth.cloth(self.model())?])
    }

    fn placement(
        &self,
        collider: &Key,
        position: Option<&Any>,
        [orientation, rotation]: [Option<&Any>; 2],
    ) -> PyResult<(usize, DVec3, DQuat)> {
        let index = collider.collider(self.model())?;
        let now = self.inner.collider_goals()[index];
        let position = position.map_or(Ok(now.0), |given| vector("position", given))?;
        Ok((index, position, orientations(orientation, rotation, 1)?.map_or(now.1, |all| all[0])))
    }
}
