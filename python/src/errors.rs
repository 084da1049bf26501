//! The library's errors as Python's exceptions.

use bloomcrawl::crawl::CrawlError;
use bloomcrawl::store::StoreError;
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    bloomcrawl,
    Error,
    PyException,
    "A directory or a crawl that cannot be used."
);

pub fn bad_value(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn of_store(error: StoreError) -> PyErr {
    match &error {
        StoreError::Io { cause, .. } => std::io::Error::new(cause.kind(), error.to_string()).into(),
        _ => Error::new_err(error.to_string()),
    }
}

pub fn of_crawl(error: CrawlError) -> PyErr {
    match error {
        CrawlError::Store(error) => of_store(error),
        CrawlError::Settings(_) | CrawlError::Seeds(_) | CrawlError::NoSeeds => bad_value(error),
        _ => Error::new_err(error.to_string()),
    }
}
