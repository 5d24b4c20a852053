//! `muslin.Checkpoint`

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::arrays::Any;
use crate::calls::Raise;

/// All that a simulation needs to go on from the end of a frame. It pickles.
#[pyclass(module = "muslin", frozen)]
pub struct Checkpoint(pub muslin::Checkpoint);

#[pymethods]
impl Checkpoint {
    /// Reads a file that `save` or `muslin run --checkpoint` wrote.
    #[staticmethod]
    fn open(path: PathBuf) -> PyResult<Self> {
        muslin::Checkpoint::open(path).raise().map(Self)
    }

    /// From what `to_bytes` gave.
    #[staticmethod]
    fn from_bytes(data: &[u8]) -> PyResult<Self> {
        muslin::Checkpoint::from_bytes(data).raise().map(Self)
    }

    /// Writes a file, which replaces an earlier one only once it is whole.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).raise()
    }

    /// The bytes of that file.
    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// Whole frames since the start.
    #[getter]
    fn frame(&self) -> u64 {
        self.0.frame()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>().getattr("from_bytes")?, (self.to_bytes(),)))
    }

    fn __repr__(&self) -> String {
        format!("<muslin.Checkpoint frame={}>", self.frame())
    }
}
