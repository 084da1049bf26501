//! WARC 1.1 files and their CDXJ index.
//!
//! The costly part, hashing and compressing, is [`Capture::of`], which any task may run. The one
//! [`Archive`] then only appends bytes. The journal stores its [`ArchiveEnd`] in each commit, and
//! a resumed crawl cuts off whatever lies beyond.

mod archive;
mod capture;
mod files;
mod index;
mod read;
mod record;
mod surt;

use std::time::SystemTime;

use minicbor::{Decode, Encode};

pub use archive::{Archive, ArchiveEnd, Warcinfo};
pub use capture::Capture;
pub(crate) use files::WarcFiles;
pub use read::read_body;

/// The file and offset of the response record that holds a page's payload. For a revisit, that is the
/// record it refers to, so revisits never form chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub struct Stored {
    #[n(0)] pub(crate) file: u32,
    #[n(1)] pub(crate) offset: u64,
}

/// An earlier capture with the same payload.
///
/// A revisit names it as the archive's own record does. `url` and `at` stand in only if that
/// record's file has been moved away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Original {
    /// Its URL.
    pub url: String,
    /// When it was fetched.
    pub at: SystemTime,
    /// What [`Archive::write`] returned for it.
    pub stored: Stored,
}
