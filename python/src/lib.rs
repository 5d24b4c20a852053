//! `muslin._muslin`, on the library's public interface. `python/muslin/_muslin.pyi` has its types.

mod arrays;
mod batch;
mod calls;
mod checkpoint;
mod image;
mod recorder;
mod scene;
mod simulation;
mod tables;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `muslin` command, and returns its exit status. `program` is the command line that starts it again.
#[pyfunction]
fn run_command(py: Python, program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| muslin::cli::main(&program, arguments))
}

#[pymodule]
fn _muslin(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let fabrics = muslin::scene::Fabric::ALL.iter().map(|fabric| fabric.name());
    module.add("FABRICS", pyo3::types::PyTuple::new(module.py(), fabrics)?)?;
    module.add("Error", module.py().get_type::<calls::Error>())?;
    module.add("BlowUpError", module.py().get_type::<calls::BlowUpError>())?;
    module.add_class::<batch::Batch>()?;
    module.add_class::<checkpoint::Checkpoint>()?;
    module.add_class::<image::Image>()?;
    module.add_class::<recorder::Recorder>()?;
    module.add_class::<scene::Scene>()?;
    module.add_class::<simulation::Simulation>()?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}

// Python aligns its objects to 16 bytes, so a class must box whatever needs more.
const _: () = assert!(
    align_of::<(
        batch::Batch,
        checkpoint::Checkpoint,
        image::Image,
        recorder::Recorder,
        scene::Scene,
        simulation::Simulation
    )>() <= 16
);
