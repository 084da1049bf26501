//! `BloomFilter`

use std::sync::{Mutex, MutexGuard, PoisonError};

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyType;

use crate::batch::{Text, answers, bytes_of, changes, in_parts};
use crate::errors::bad_value;

/// A Bloom filter of strings or bytes that grows past `capacity`, and keeps its errors under `fp_rate`.
#[pyclass(frozen, module = "bloomcrawl")]
pub struct BloomFilter(Mutex<ScalableBloom>);

impl BloomFilter {
    fn lock(&self, py: Python) -> MutexGuard<'_, ScalableBloom> {
        self.0
            .lock_py_attached(py)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_detached(&self) -> MutexGuard<'_, ScalableBloom> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl BloomFilter {
    #[new]
    #[pyo3(signature = (capacity = None, fp_rate = None))]
    fn new(capacity: Option<i64>, fp_rate: Option<f64>) -> PyResult<Self> {
        let default = FilterSettings::default();
        let settings = FilterSettings {
            capacity: capacity.map_or(default.capacity, |capacity| capacity.max(0) as u64),
            fp_rate: fp_rate.unwrap_or(default.fp_rate),
            ..default
        };
        Ok(Self(Mutex::new(
            ScalableBloom::new(settings, Seed::random()).map_err(bad_value)?,
        )))
    }

    /// Adds a key. True means that it is certainly new, and False that it was probably there.
    #[pyo3(signature = (key, /))]
    fn add(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        let bytes = bytes_of(key)?;
        Ok(self.lock(key.py()).insert(bytes))
    }

    /// Adds many keys, which is faster than adding each.
    #[pyo3(signature = (keys, /))]
    fn update(&self, keys: &Bound<PyAny>) -> PyResult<()> {
        in_parts(keys, Text::of, |part| {
            keys.py().detach(|| self.lock_detached().insert_batch(part));
            Ok(())
        })
    }

    /// Like `update`, and returns what `add` would have for each key.
    #[pyo3(signature = (keys, /))]
    fn add_many(&self, keys: &Bound<PyAny>) -> PyResult<Vec<bool>> {
        changes(keys, |part| Ok(self.lock_detached().insert_batch(part)))
    }

    /// `in` for each key.
    #[pyo3(signature = (keys, /))]
    fn contains_many(&self, keys: &Bound<PyAny>) -> PyResult<Vec<bool>> {
        answers(keys, |part| Ok(self.lock_detached().contains_batch(part)))
    }

    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        let bytes = bytes_of(key)?;
        Ok(self.lock(key.py()).contains(bytes))
    }

    fn __len__(&self, py: Python) -> usize {
        self.lock(py).count() as usize
    }

    /// The size of its bits.
    #[getter]
    fn nbytes(&self, py: Python) -> u64 {
        self.lock(py).memory_bytes()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (i64,), Vec<u8>)> {
        let mut saved = Vec::new();
        py.detach(|| self.lock_detached().save(&mut saved))?;
        Ok((py.get_type::<Self>(), (1,), saved))
    }

    fn __setstate__(&self, py: Python, saved: &[u8]) -> PyResult<()> {
        *self.lock(py) = py
            .detach(|| ScalableBloom::load(saved))
            .map_err(bad_value)?;
        Ok(())
    }
}
