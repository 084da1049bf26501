//! Lists of URLs as people save them: plain text, tables, workbooks, JSON, WARC or CDX, from a file or
//! a pipe, compressed or not, in UTF-8 or UTF-16, with any line ending.
//!
//! [`List`] reads the rows and keeps their bytes. [`seeds`] turns them into URLs to crawl.

mod ahead;
mod batch;
mod cdx;
mod containers;
mod error;
mod json;
mod list;
mod seed;
mod table;
#[cfg(test)]
mod tests;
mod text;

pub use batch::{Batch, Row};
pub use error::{Flaw, InputError, Problem};
pub use list::{Format, List, is_pipe};
pub use seed::{BadSeed, SeedLine, seed_url, seeds};
pub use text::{MAX_ROW_BYTES, shown};
