//! Python's dicts and lists as the tables of a scene file, and back.

use muslin::toml::{Table, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyRange, PyString, PyTuple};

use crate::arrays::Any;
use crate::calls::refuse;

/// No scene is nested so deep, but a list that holds itself is.
const MAX_DEPTH: usize = 16;

/// A key whose value is `None` is left out. Errors begin with `name`.
pub fn table(name: &str, given: &Any) -> PyResult<Table> {
    match value(name, given)? {
        Value::Table(table) => Ok(table),
        _ => Err(refuse(name, format_args!("found a {}; give a dict", given.get_type().name()?))),
    }
}

pub fn value(name: &str, given: &Any) -> PyResult<Value> {
    convert(given, 0).map_err(|(keys, problem)| refuse(&format!("{name}{keys}"), problem))
}

/// An error comes with the keys that lead to it.
fn convert(given: &Any, depth: usize) -> Result<Value, (String, String)> {
    let failed = |cause: PyErr| (String::new(), cause.value(given.py()).to_string());
    let inner = |key: &dyn std::fmt::Display, item: &Any| {
        convert(item, depth + 1).map_err(|(keys, problem)| (format!(".{key}{keys}"), problem))
    };
    if depth > MAX_DEPTH {
        Err((String::new(), "it is nested too deep".to_owned()))
    } else if given.is_instance_of::<PyFloat>() {
        given.extract().map(Value::Float).map_err(failed)
    } else if given.is_instance_of::<PyBool>() {
        given.extract().map(Value::Boolean).map_err(failed)
    } else if given.is_instance_of::<PyInt>() {
        given.extract().map(Value::Integer).map_err(failed)
    } else if given.is_instance_of::<PyString>() {
        given.extract().map(Value::String).map_err(failed)
    } else if given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>() || given.is_instance_of::<PyRange>()
    {
        let items = given.try_iter().map_err(failed)?.enumerate();
        items.map(|(index, item)| inner(&index, &item.map_err(failed)?)).collect::<Result<_, _>>().map(Value::Array)
    } else if let Ok(mapping) = given.cast::<PyMapping>() {
        let items: Vec<(String, Any)> = mapping.items().and_then(|items| items.extract()).map_err(failed)?;
        let entries = items.into_iter().filter(|(_, item)| !item.is_none());
        entries.map(|(key, item)| inner(&key, &item).map(|own| (key, own))).collect::<Result<_, _>>().map(Value::Table)
    } else if let Ok(method) = given.getattr("tolist").or_else(|_| given.getattr("__fspath__")) {
        convert(&method.call0().map_err(failed)?, depth + 1)
    } else {
        let kind = given.get_type().name().map_err(failed)?;
        Err((String::new(), format!("found a {kind}; give numbers, strings, lists, arrays or dicts")))
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Any<'py>> {
    match value {
        Value::String(text) => text.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Boolean(flag) => flag.into_bound_py_any(py),
        Value::Datetime(time) => time.to_string().into_bound_py_any(py),
        Value::Array(items) => {
            items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Table(table) => {
            let dict = PyDict::new(py);
            table.iter().try_for_each(|(key, item)| dict.set_item(key, to_python(py, item)?))?;
            Ok(dict.into_any())
        }
    }
}
