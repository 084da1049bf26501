//! Why a crawl could not start or go on.

use crate::fetch::{CookieError, SetupError};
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
    #[error(transparent)]
    Fleet(#[from] FleetError),
    #[error(transparent)]
    Seeds(Box<dyn std::error::Error + Send + Sync>),
    #[error(
        "there is no seed to crawl: give a URL, a --seeds file that lists some, or the --dir of a crawl to resume"
    )]
    NoSeeds,
    #[error(
        "this directory also crawls {0}, which would get your --header too. For another site, choose a new --dir. To send it to every seed's host, name the earlier seeds first, or give no seed"
    )]
    HeadersWouldSpread(String),
    #[error("{0}. Mend that and run the same command again; nothing is lost")]
    Machine(String),
}
