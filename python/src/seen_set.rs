//! `SeenSet`

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use bloomcrawl::dedup::{self, Verdict};
use bloomcrawl::store::StoreError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::batch::{Text, answers, bytes_of, changes, in_parts};
use crate::errors::{bad_value, of_store};
use crate::settings;

/// An exact set of URLs in any spelling, in bounded memory. With a `path` it lasts in that directory,
/// and what a call has added survives a kill.
#[pyclass(frozen, module = "bloomcrawl")]
pub struct SeenSet(Mutex<Option<dedup::SeenSet>>);

impl SeenSet {
    /// Call it without the GIL. A set that has failed is dropped, as the library asks.
    fn with<T>(
        &self,
        work: impl FnOnce(&mut dedup::SeenSet) -> Result<T, StoreError>,
    ) -> PyResult<T> {
        let mut set = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = work(set.as_mut().ok_or_else(|| bad_value("the set is closed"))?);
        outcome.inspect_err(|_| *set = None).map_err(of_store)
    }

    fn one(
        &self,
        url: &Bound<PyAny>,
        work: impl FnOnce(&mut dedup::SeenSet, &[&[u8]]) -> Result<Vec<bool>, StoreError> + Send,
    ) -> PyResult<bool> {
        let bytes = bytes_of(url)?;
        url.py().detach(|| {
            self.with(|set| work(set, &[bytes]))
                .map(|answers| answers[0])
        })
    }
}

fn insert(set: &mut dedup::SeenSet, urls: &[impl AsRef<[u8]>]) -> Result<Vec<bool>, StoreError> {
    Ok(set.insert(urls)?.into_iter().map(Verdict::is_new).collect())
}

#[pymethods]
impl SeenSet {
    #[new]
    #[pyo3(signature = (path = None, **settings))]
    fn new(py: Python, path: Option<PathBuf>, settings: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let settings = settings::resolve(path.as_deref(), settings)?;
        let set = py.detach(|| match path {
            Some(path) => dedup::SeenSet::open(&path, &settings),
            None => dedup::SeenSet::temporary(&settings),
        });
        Ok(Self(Mutex::new(Some(set.map_err(of_store)?))))
    }

    /// Adds a URL, and says whether it was new.
    #[pyo3(signature = (url, /))]
    fn add(&self, url: &Bound<PyAny>) -> PyResult<bool> {
        self.one(url, |set, urls| insert(set, urls))
    }

    /// Adds many URLs, which is much faster than adding each.
    #[pyo3(signature = (urls, /))]
    fn update(&self, urls: &Bound<PyAny>) -> PyResult<()> {
        in_parts(urls, Text::of, |part| {
            urls.py()
                .detach(|| self.with(|set| set.insert(part).map(drop)))
        })
    }

    /// Like `update`, and says of each URL whether it was new.
    #[pyo3(signature = (urls, /))]
    fn add_many(&self, urls: &Bound<PyAny>) -> PyResult<Vec<bool>> {
        changes(urls, |part| self.with(|set| insert(set, part)))
    }

    /// `in` for each URL.
    #[pyo3(signature = (urls, /))]
    fn contains_many(&self, urls: &Bound<PyAny>) -> PyResult<Vec<bool>> {
        answers(urls, |part| self.with(|set| set.contains(part)))
    }

    /// Makes a URL new again, and says whether the set had it.
    #[pyo3(signature = (url, /))]
    fn forget(&self, url: &Bound<PyAny>) -> PyResult<bool> {
        self.one(url, |set, urls| set.forget(urls))
    }

    /// Frees the directory, and leaves it so that it opens at once.
    fn close(&self, py: Python) -> PyResult<()> {
        py.detach(|| {
            let set = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
            set.map_or(Ok(()), dedup::SeenSet::close).map_err(of_store)
        })
    }

    fn __contains__(&self, url: &Bound<PyAny>) -> PyResult<bool> {
        self.one(url, |set, urls| set.contains(urls))
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        py.detach(|| self.with(|set| Ok((set.counts().new - set.counts().forgotten) as usize)))
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_error))]
    fn __exit__(&self, py: Python, _error: &Bound<PyTuple>) -> PyResult<()> {
        self.close(py)
    }
}
