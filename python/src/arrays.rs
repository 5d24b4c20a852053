//! NumPy arrays, in and out. Anything that NumPy takes as real numbers will do, in any layout.

use muslin::State;
use muslin::glam::{DQuat, DVec3, Vec3};
use numpy::{
    Element, PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::calls::{natural, refuse};

pub type Any<'py> = Bound<'py, PyAny>;

/// In a shape: any length.
pub const ANY: usize = usize::MAX;

/// The values in C's order. The array must have one of the `shapes`, and one of NumPy's `kinds` of element.
fn values<T: Element + Copy>(name: &str, given: &Any, shapes: &[&[usize]], kinds: &[u8]) -> PyResult<Vec<T>> {
    let numpy = given.py().import("numpy")?;
    let array = numpy.call_method1("asarray", (given,)).map_err(|cause| refuse(name, cause.value(given.py())))?;
    let array = array.cast_into::<PyUntypedArray>()?;
    if !array.is_empty() && !kinds.contains(&array.dtype().kind()) {
        let wanted = if kinds.contains(&b'f') { "real" } else { "whole" };
        return Err(refuse(name, format_args!("its dtype is {}; give {wanted} numbers", array.dtype())));
    }
    let fits = |shape: &&[usize]| {
        shape.len() == array.ndim()
            && shape.iter().zip(array.shape()).all(|(&wanted, &own)| wanted == own || wanted == ANY)
    };
    if !shapes.iter().any(fits) {
        let wanted = Vec::from_iter(shapes.iter().map(|shape| describe(shape))).join(" or ");
        return Err(refuse(name, format_args!("its shape is {}; give {wanted}", describe(array.shape()))));
    }
    let packed = numpy.call_method1("require", (array, T::get_dtype(given.py()), "CA"))?;
    Ok(packed.cast_into::<PyArrayDyn<T>>()?.to_vec()?)
}

fn describe(shape: &[usize]) -> String {
    let lengths =
        Vec::from_iter(shape.iter().map(|&length| if length == ANY { "n".to_owned() } else { length.to_string() }));
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

pub fn reals(name: &str, given: &Any, shapes: &[&[usize]]) -> PyResult<Vec<f64>> {
    values(name, given, shapes, b"fiu")
}

pub fn vector(name: &str, given: &Any) -> PyResult<DVec3> {
    Ok(DVec3::from_slice(&reals(name, given, &[&[3]])?))
}

/// There may be [`ANY`] `count`.
pub fn points(name: &str, given: &Any, count: usize) -> PyResult<Vec<Vec3>> {
    Ok(bytemuck::cast_vec(values::<f32>(name, given, &[&[count, 3]], b"fiu")?.as_chunks::<3>().0.to_vec()))
}

/// One of so many `worlds` each, or one for all.
pub fn for_each<const LENGTH: usize>(name: &str, given: &Any, worlds: usize) -> PyResult<Vec<[f64; LENGTH]>> {
    let shape = if LENGTH == 1 { vec![worlds] } else { vec![worlds, LENGTH] };
    Ok(reals(name, given, &[&shape[1..], &shape])?.as_chunks().0.iter().copied().cycle().take(worlds).collect())
}

/// A list of indices, a single one, or a mask over so many items.
pub fn indices<T: TryFrom<i64>>(name: &str, given: &Any, count: usize) -> PyResult<Vec<T>> {
    let listed = values::<i64>(name, given, &[&[ANY], &[]], b"iub")?;
    let is_mask = !listed.is_empty() && values::<i64>(name, given, &[&[ANY], &[]], b"b").is_ok();
    if !is_mask {
        return listed.into_iter().map(|index| natural(name, index)).collect();
    }
    let mask = values::<i64>(name, given, &[&[count]], b"b")?;
    (0..).zip(mask).filter(|&(_, is_set)| is_set != 0).map(|(index, _)| natural(name, index)).collect()
}

/// From a quaternion (x, y, z, w) or from a scene's angles in degrees, for so many `worlds`.
pub fn orientations(orientation: Option<&Any>, rotation: Option<&Any>, worlds: usize) -> PyResult<Option<Vec<DQuat>>> {
    Ok(match (orientation, rotation) {
        (Some(_), Some(_)) => return Err(refuse("rotation", "give either this or `orientation`")),
        (Some(given), _) => Some(for_each("orientation", given, worlds)?.into_iter().map(DQuat::from_array).collect()),
        (_, Some(given)) => {
            let turn = |degrees: [f64; 3]| muslin::scene::orientation(degrees.into());
            Some(for_each("rotation", given, worlds)?.into_iter().map(turn).collect())
        }
        _ => None,
    })
}

pub fn array<'py, T: Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> PyResult<Any<'py>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
}

/// What can be read of a state.
#[derive(Clone, Copy)]
pub enum Quantity {
    Positions,
    Velocities,
    ColliderPositions,
    ColliderOrientations,
    ColliderVelocities,
    ColliderAngularVelocities,
    ColliderForces,
}

impl Quantity {
    /// Of one state, or of all with an axis for the worlds if they are a batch's.
    pub fn array<'py>(self, py: Python<'py>, states: &[State], is_batch: bool) -> PyResult<Any<'py>> {
        let shape = |rows: usize, columns: usize| [states.len(), rows, columns][usize::from(!is_batch)..].to_vec();
        let of_vertices = |list: fn(&State) -> &[Vec3]| {
            let lists = Vec::from_iter(states.iter().map(|state| bytemuck::cast_slice::<_, f32>(list(state))));
            array(py, lists.concat(), &shape(states[0].positions.len(), 3))
        };
        let (colliders, count) = (states.iter().flat_map(|state| &state.colliders), states[0].colliders.len());
        let values = match self {
            Self::Positions => return of_vertices(|state| &state.positions),
            Self::Velocities => return of_vertices(|state| &state.velocities),
            Self::ColliderOrientations => {
                return array(py, colliders.flat_map(|own| own.orientation.to_array()).collect(), &shape(count, 4));
            }
            Self::ColliderPositions => colliders.map(|own| own.position).collect(),
            Self::ColliderVelocities => colliders.map(|own| own.velocity).collect(),
            Self::ColliderAngularVelocities => colliders.map(|own| own.angular_velocity).collect(),
            Self::ColliderForces => {
                let forces = |state: &State| state.collider_forces.clone().unwrap_or_else(|| vec![DVec3::NAN; count]);
                Vec::from_iter(states.iter().flat_map(forces))
            }
        };
        array(py, values.iter().flat_map(DVec3::to_array).collect(), &shape(count, 3))
    }
}

pub fn triangles<'py>(py: Python<'py>, model: &muslin::Model) -> PyResult<Any<'py>> {
    array(py, model.triangles().flatten().collect(), &[model.triangle_count(), 3])
}

pub fn uv<'py>(py: Python<'py>, model: &muslin::Model) -> PyResult<Any<'py>> {
    array(py, model.uvs().flat_map(|uv| uv.to_array()).collect(), &[model.particles(), 2])
}
