//! What all calls into the library share: its errors, its options, and long work that answers Ctrl-C.

use std::time::{Duration, Instant};

use muslin::{Gpu, Options};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(muslin, Error, PyException, "Bad input, or a run that failed. The message says what to do.");
pyo3::create_exception!(muslin, BlowUpError, Error, "A cloth is no longer finite. The other cloths go on.");

/// Between two looks for a signal, each of which has to wait for the GIL.
const SLICE: Duration = Duration::from_millis(50);

pub fn refuse(name: &str, problem: impl std::fmt::Display) -> PyErr {
    Error::new_err(format!("{name}: {problem}"))
}

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for muslin::Result<T> {
    fn raise(self) -> PyResult<T> {
        self.map_err(|error| match error {
            muslin::Error::NonFinite { .. } => BlowUpError::new_err(error.to_string()),
            _ => Error::new_err(error.to_string()),
        })
    }
}

/// A count or an index.
pub fn natural<T: TryFrom<i64>>(name: &str, value: i64) -> PyResult<T> {
    value.try_into().map_err(|_| refuse(name, format_args!("{value} is out of range; use a whole number from 0")))
}

pub fn options(backend: &str, threads: Option<i64>, adapter: Option<&str>) -> PyResult<Options> {
    let mut options = Options::from(backend.parse::<muslin::Backend>().raise()?);
    options.threads = threads.map(|threads| natural("threads", threads)).transpose()?;
    options.gpu = adapter.map(Gpu::open).transpose().raise()?;
    Ok(options)
}

/// Repeats `work` without the GIL until it returns true.
pub fn until_done(py: Python, mut work: impl FnMut() -> muslin::Result<bool> + Send) -> PyResult<()> {
    let mut slice = || {
        let start = Instant::now();
        while start.elapsed() < SLICE {
            if work()? {
                return Ok(true);
            }
        }
        Ok(false)
    };
    while !py.detach(&mut slice).raise()? {
        py.check_signals()?;
    }
    Ok(())
}

/// The process that made an object, unless that needs neither a thread nor a device.
#[derive(Clone, Copy)]
pub struct Owner(Option<u32>);

impl Owner {
    pub fn new(backend: muslin::Backend, threads: Option<i64>) -> Self {
        Self((backend == muslin::Backend::Gpu || threads != Some(1)).then(std::process::id))
    }

    /// A forked child has neither, and would wait for them for ever.
    pub fn check(self) -> PyResult<()> {
        if self.0.is_none_or(|owner| owner == std::process::id()) {
            return Ok(());
        }
        Err(refuse(
            "fork",
            "this was made in the parent process; make it in the child, or with backend=\"cpu\" and threads=1",
        ))
    }
}

/// `step` is told whether the frame is the last.
pub fn step_frames(py: Python, frames: i64, mut step: impl FnMut(bool) -> muslin::Result<()> + Send) -> PyResult<()> {
    let mut left: u64 = natural("frames", frames)?;
    until_done(py, || {
        if left > 0 {
            left -= 1;
            step(left == 0)?;
        }
        Ok(left == 0)
    })
}

/// As Python's warnings.
pub fn warn<'a>(py: Python, warnings: impl IntoIterator<Item = &'a muslin::Warning>) -> PyResult<()> {
    let mut warnings = warnings.into_iter();
    warnings.try_for_each(|warning| py.import("warnings")?.call_method1("warn", (warning.to_string(),)).map(drop))
}

/// The scene with its garments dressed.
pub fn dress(py: Python, scene: &muslin::Scene, options: &Options) -> PyResult<muslin::Scene> {
    let mut dressing = py.detach(|| muslin::Dressing::new(scene, options.clone())).raise()?;
    until_done(py, || Ok(dressing.step()?.is_none()))?;
    dressing.finish().raise()
}

/// A collider or a cloth, by its name or its index.
#[derive(FromPyObject)]
pub enum Key {
    #[pyo3(annotation = "str")]
    Name(String),
    #[pyo3(annotation = "int")]
    Index(i64),
}

impl Key {
    pub fn collider(&self, model: &muslin::Model) -> PyResult<usize> {
        self.find("collider", model.colliders().iter().map(|collider| collider.name()))
    }

    pub fn cloth(&self, model: &muslin::Model) -> PyResult<usize> {
        self.find("cloth", model.cloths().iter().map(|cloth| cloth.name()))
    }

    fn find<'a>(&self, kind: &str, names: impl ExactSizeIterator<Item = &'a str> + Clone) -> PyResult<usize> {
        let name = match self {
            Self::Index(index) => return within(kind, *index, names.len()),
            Self::Name(name) => name,
        };
        let mut namesakes = names.clone().enumerate().filter(|(_, own)| own == name);
        match (namesakes.next(), namesakes.next()) {
            (Some((index, _)), None) => Ok(index),
            (Some(_), _) => Err(refuse(kind, format_args!("several are named {name:?}; give its index"))),
            _ => Err(refuse(kind, format_args!("none is named {name:?}; the scene has {:?}", Vec::from_iter(names)))),
        }
    }
}

/// An index among so many, which counts from the end if it is negative.
pub fn within(kind: &str, index: i64, count: usize) -> PyResult<usize> {
    let found = usize::try_from(if index < 0 { index + count as i64 } else { index }).ok().filter(|&own| own < count);
    found.ok_or_else(|| refuse(kind, format_args!("there is no {kind} {index}; there are {count}, counted from 0")))
}
