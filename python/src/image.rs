//! `muslin.Image`, and what draws it.

use muslin::render::{Photographer, Picture};
use muslin::scene::Camera;
use muslin::{Gpu, State};
use pyo3::prelude::*;

use crate::arrays::{Any, array};
use crate::calls::{Raise, natural, refuse};
use crate::tables;

pub const SIZE: [i64; 2] = [640, 480];

/// A picture with its depths and its camera. A notebook shows it.
#[pyclass(module = "muslin", frozen)]
pub struct Image {
    picture: Picture,
    depths: Vec<f32>,
    camera: Camera,
    frame: u64,
}

#[pymethods]
impl Image {
    /// sRGB, as uint8 of shape (height, width, 3).
    #[getter]
    fn color<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let [width, height] = self.picture.size.map(|side| side as usize);
        array(py, self.picture.rgb(), &[height, width, 3])
    }

    /// In m along the camera's Z axis, as float32 of shape (height, width). It is infinite where there is nothing.
    #[getter]
    fn depth<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let [width, height] = self.picture.size.map(|side| side as usize);
        array(py, self.depths.clone(), &[height, width])
    }

    /// The 3×3 matrix from the camera's axes to (column, row), as OpenCV has it: whole numbers are the middles of pixels.
    #[getter]
    fn intrinsics<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let matrix =
            muslin::glam::DMat3::from_translation([-0.5; 2].into()) * self.camera.intrinsics(self.picture.size);
        array(py, matrix.transpose().to_cols_array().into(), &[3, 3])
    }

    /// The 4×4 matrix from the world to the camera's axes: X to the right, Y down and Z ahead.
    #[getter]
    fn extrinsics<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        array(py, self.camera.extrinsics().transpose().to_cols_array().into(), &[4, 4])
    }

    /// The colours as the bytes of a PNG file.
    pub fn to_png(&self) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.picture.write_png(&mut bytes, self.frame)?;
        Ok(bytes)
    }

    fn _repr_png_(&self) -> PyResult<Vec<u8>> {
        self.to_png()
    }

    fn __repr__(&self) -> String {
        let [width, height] = self.picture.size;
        format!("<muslin.Image {width}x{height} frame={}>", self.frame)
    }
}

/// Keeps the buffers of the last picture.
#[derive(Default)]
pub struct Painter {
    pub gpu: Option<Gpu>,
    /// It is made for one set of cloths.
    pub photographer: Option<Photographer>,
}

impl Painter {
    pub fn render(
        &mut self,
        py: Python,
        state: &State,
        size: [i64; 2],
        camera: Option<&Any>,
        view: &str,
    ) -> PyResult<Image> {
        let (size, view) = ([natural("size", size[0])?, natural("size", size[1])?], view.parse().raise()?);
        let camera = match camera {
            Some(given) => tables::value("camera", given)?
                .try_into()
                .map_err(|cause: muslin::toml::de::Error| refuse("camera", cause.message()))?,
            None => Camera::of(state.model()),
        };
        let take = || {
            let gpu = self.gpu.take().map_or_else(|| Gpu::open(""), Ok)?;
            let gpu = self.gpu.insert(gpu);
            let kept = self.photographer.take().filter(|own| own.size() == size);
            let photographer =
                self.photographer.insert(kept.map_or_else(|| Photographer::new(gpu, state.model(), size), Ok)?);
            let (picture, depths) = (photographer.take(state, camera, view)?, photographer.take_depth(state, camera)?);
            Ok(Image { picture, depths, camera, frame: state.frame })
        };
        py.detach(take).raise()
    }
}
