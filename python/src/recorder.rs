//! `muslin.Recorder`

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::arrays::Any;
use crate::calls::{Raise, natural, refuse};
use crate::simulation::Simulation;

/// Writes the frames of a simulation to the files of `muslin run --out`, whose extensions pick the formats.
///
/// It starts with the present frame. At the end of a `with` block it finishes; after an exception it keeps the frames
/// that it has, and leaves earlier files alone.
#[pyclass(module = "muslin")]
pub struct Recorder {
    simulation: Py<Simulation>,
    recorder: Option<muslin::io::Recorder>,
}

#[pymethods]
impl Recorder {
    #[new]
    #[pyo3(signature = (simulation, *paths, size = None, view = "fabric", characters = false))]
    fn new(
        py: Python,
        simulation: Py<Simulation>,
        paths: Vec<PathBuf>,
        size: Option<[i64; 2]>,
        view: &str,
        characters: bool,
    ) -> PyResult<Self> {
        let mut options = muslin::io::RecordOptions::default();
        if let Some([width, height]) = size {
            options.picture_size = Some([natural("size", width)?, natural("size", height)?]);
        }
        (options.view, options.characters) = (view.parse().raise()?, characters);
        let model = simulation.try_borrow_mut(py)?.state(py)?.model().clone();
        let recorder = py.detach(|| muslin::io::Recorder::create(&model, &paths, options)).raise()?;
        let mut own = Self { simulation, recorder: Some(recorder) };
        own.record(py).map(|()| own)
    }

    /// Adds the present frame, unless that was the last to be added.
    fn record(&mut self, py: Python) -> PyResult<()> {
        let state = self.simulation.try_borrow_mut(py)?.state(py)?.clone();
        let recorder = self.recorder.as_mut().ok_or_else(|| refuse("recorder", "it has finished; make a new one"))?;
        py.detach(|| recorder.record(state)).raise()
    }

    /// Adds the present frame likewise, and completes the files, which then replace any earlier ones.
    fn finish(&mut self, py: Python) -> PyResult<()> {
        let Some(recorder) = self.recorder.take() else { return Ok(()) };
        let state = self.simulation.try_borrow_mut(py)?.state(py)?.clone();
        py.detach(|| recorder.finish(state)).raise()
    }

    fn __enter__(own: PyRef<Self>) -> PyRef<Self> {
        own
    }

    fn __exit__(&mut self, py: Python, kind: Option<&Any>, _error: &Any, _traceback: &Any) -> PyResult<()> {
        self.recorder.take_if(|_| kind.is_some());
        self.finish(py)
    }
}
