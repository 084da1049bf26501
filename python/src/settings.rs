//! Keyword arguments as settings.

use std::path::Path;

use bloomcrawl::settings::{Layers, Settings};
use bloomcrawl::store::Directory;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use serde_json::{Map, Value};

use crate::errors::{bad_value, of_store};

/// The arguments over what the directory has stored, over the defaults.
pub fn resolve(directory: Option<&Path>, arguments: Option<&Bound<PyDict>>) -> PyResult<Settings> {
    let mut layers = Layers::default();
    if let Some(stored) = directory
        .map(Directory::find)
        .transpose()
        .map_err(of_store)?
        .flatten()
    {
        layers = layers.stored(&stored).map_err(bad_value)?;
    }
    if let Some(arguments) = arguments {
        let py = arguments.py();
        // A path becomes its text, and any other object is an error.
        let options = [("default", py.import("os")?.getattr("fspath")?)].into_py_dict(py)?;
        let json: String = py
            .import("json")?
            .call_method("dumps", (arguments,), Some(&options))?
            .extract()?;
        let values: Map<String, Value> = serde_json::from_str(&json).map_err(bad_value)?;
        let given = values.into_iter().filter(|(_, value)| !value.is_null());
        let values: Map<_, _> = given
            .map(|(name, value)| (name.replace('_', "-"), value))
            .collect();
        layers = layers.values(&values).map_err(bad_value)?;
    }
    layers.resolve().map_err(bad_value)
}
