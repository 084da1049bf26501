//! `crawl`

use std::ffi::CString;
use std::path::PathBuf;
use std::time::Duration;

use bloomcrawl::crawl::{self as library, End, Running};
use bloomcrawl::input::SeedLine;
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::batch::in_parts;
use crate::errors::{bad_value, of_crawl};
use crate::settings;

/// How long a wait for a page may hold back Ctrl-C.
const POLL: Duration = Duration::from_millis(50);

/// A running crawl, which is an iterator of its records. It waits for a reader that is behind.
#[pyclass(module = "bloomcrawl")]
pub struct Crawl {
    running: Option<Running>,
    /// It is only for the timer.
    runtime: Runtime,
    /// It is last, so that it is removed after the crawl has stopped.
    temporary: Option<TempDir>,
}

/// Crawls from `seeds`, and gives each record as a dict. With a `dir`, the same call resumes.
#[pyfunction]
#[pyo3(signature = (seeds = None, dir = None, *, refresh = false, retry_failed = false, **settings))]
pub fn crawl(
    py: Python,
    seeds: Option<&Bound<PyAny>>,
    dir: Option<PathBuf>,
    refresh: bool,
    retry_failed: bool,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<Crawl> {
    let settings = settings::resolve(dir.as_deref(), settings)?;
    let temporary = dir.is_none().then(TempDir::new).transpose()?;
    let dir = dir
        .or(temporary.as_ref().map(|dir| dir.path().into()))
        .unwrap_or_default();
    let seeds = seeds.map(seed_urls).transpose()?.unwrap_or_default();
    let mut crawl = library::Crawl::new(dir, settings)
        .seeds(seeds)
        .stream_pages();
    if refresh {
        crawl = crawl.refresh();
    }
    if retry_failed {
        crawl = crawl.retry_failed();
    }
    Ok(Crawl {
        running: Some(py.detach(|| crawl.start()).map_err(of_crawl)?),
        runtime: tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()?,
        temporary,
    })
}

fn seed_urls(seeds: &Bound<PyAny>) -> PyResult<Vec<String>> {
    let seed = |text: Bound<PyAny>| SeedLine::of(text.extract()?).into_seed().map_err(bad_value);
    if seeds.extract::<&str>().is_ok() {
        return Ok(vec![seed(seeds.clone())?]);
    }
    let mut urls = Vec::new();
    in_parts(seeds, seed, |part| {
        urls.append(part);
        Ok(())
    })?;
    Ok(urls)
}

#[pymethods]
impl Crawl {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        while let Some(running) = &mut self.running {
            let next = async { tokio::time::timeout(POLL, running.next_page()).await };
            match py.detach(|| self.runtime.block_on(next)) {
                Ok(Some(page)) => {
                    let json = serde_json::to_string(&page).map_err(bad_value)?;
                    return py.import("json")?.call_method1("loads", (json,)).map(Some);
                }
                Ok(None) => self.close(py)?,
                Err(_) => py.check_signals()?,
            }
        }
        Ok(None)
    }

    /// Stops the crawl after the requests in flight, and frees its directory.
    fn close(&mut self, py: Python) -> PyResult<()> {
        let Some(running) = self.running.take() else {
            return Ok(());
        };
        running.remote().stop();
        let ending = py.detach(|| running.wait());
        self.temporary = None;
        let ending = ending.map_err(of_crawl)?;
        let trouble = match &ending.end {
            End::Stalled { hosts, reasons } => Some(format!(
                "URLs are left on {hosts} host(s): {}",
                reasons.join("; ")
            )),
            _ => ending.fruitless().map(|why| why.to_string()),
        };
        if let Some(message) = trouble {
            PyErr::warn(
                py,
                &py.get_type::<PyRuntimeWarning>(),
                &CString::new(message)?,
                1,
            )?;
        }
        Ok(())
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_error))]
    fn __exit__(&mut self, py: Python, _error: &Bound<PyTuple>) -> PyResult<()> {
        self.close(py)
    }
}

impl Drop for Crawl {
    /// The server that it waits for may be a thread of this interpreter.
    fn drop(&mut self) {
        let running = self.running.take();
        Python::try_attach(|py| py.detach(|| drop(running)));
    }
}
