//! The Python module. It converts values and errors, and leaves all decisions to the library.

mod batch;
mod crawl;
mod errors;
mod filter;
mod keys;
mod seen_set;
mod settings;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        crawl::{Crawl, crawl},
        errors::Error,
        filter::BloomFilter,
        keys::{normalize, normalize_many},
        seen_set::SeenSet,
    };

    /// Runs the command, and returns its exit status.
    #[pyfunction]
    fn main(py: Python, args: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| bloomcrawl::cli::main(args))
    }
}
