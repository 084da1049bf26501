//! Why a crawl could not start or go on.

use crate::fetch::{CookieError, SetupError};
#[cfg(feature = "redis")]
use crate::fleet::FleetError;
use crate::settings::SettingsError;
use crate::store::StoreError;

/// A fault in the settings, the directory or this machine. A broken page is never one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum CrawlError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    Cookies(#[from] CookieError),
    #[cfg(feature = "render")]
    #[error(transparent)]
    Browser(#[from] crate::browser::BrowserError),
    #[cfg(feature = "redis")]
    #[error(transparent)]
    Fleet(#[from] FleetError),
    #[error(transparent)]
    Seeds(Box<dyn std::error::Error + Send + Sync>),
    #[error(
        "there is no seed to crawl: give a URL, a --seeds file that lists some, or the --dir of a crawl to resume"
    )]
    NoSeeds,
    #[error(
        "a run was stopped before it had read all its seeds; give the list again, and those that were read are not fetched twice"
    )]
    SeedsUnread,
    #[error("this directory holds a crawl of {0}, and these seeds are of another site")]
    OtherSite(String),
    #[error(
        "{0} goes only to the seeds that are named with it, and here that is not plain; name them in this command too"
    )]
    SecretNeedsSeeds(&'static str),
    #[error("the run has ended")]
    Ended,
    #[error("{0} does not work with --redis")]
    NotForWorkers(&'static str),
    #[error("{0}. Mend that and run the same command again; nothing is lost")]
    Machine(String),
}
