//! What a crawl did, read from its directory, or from several as if they were one.
//!
//! ```no_run
//! use bloomcrawl::report::{Crawls, Export};
//!
//! let mut crawls = Crawls::open(&["crawl"])?;
//! Export::default().write(&mut crawls, std::io::stdout().lock())?;
//! # Ok::<(), bloomcrawl::report::ReportError>(())
//! ```

mod crawls;
mod diagnosis;
mod explain;
mod export;
mod findings;
mod graph;
mod html;
mod link_rows;
mod rows;
mod skim;
mod stats;
mod survey;
mod table;
mod trace_text;
mod unique;
mod writers;

use std::io;
use std::path::PathBuf;

pub use crate::numbers::counted;
pub use crawls::Crawls;
pub use diagnosis::Diagnosis;
pub use explain::{Explanation, Fate, Refusal, Spelling, Trace};
pub use export::{Export, ExportFormat};
#[cfg(feature = "service")]
pub(crate) use html::{Query, View};
pub use stats::Stats;
pub use survey::{Subject, Suggestion, Survey};
pub use table::Table;
pub use writers::{is_active, shell_word, write_json_line};

use crate::canon::UrlError;
use crate::settings::SettingsError;
use crate::store::StoreError;

/// Why a directory could not be reported on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ReportError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error("{} has no WARC files, so it kept no bodies; crawl it again with --refresh --warc", .0.display())]
    NoArchive(PathBuf),
    #[error("the crawl kept no {0}; crawl it again with --refresh {1}")]
    NotKept(&'static str, &'static str),
    #[error("there is no pass {since} to start after; the crawl is at pass {last}")]
    NoSuchPass { since: u32, last: u32 },
    #[error("cannot write the output")]
    Write(#[from] io::Error),
}
