//! What others ask of the loop while it runs.

use tokio::sync::{mpsc, oneshot};

use super::CrawlError;
use super::job::Resource;
use super::live::Live;
use crate::settings::Limit;

pub(super) type Commands = mpsc::UnboundedSender<Command>;

pub(super) enum Command {
    /// A page that is being rendered needs this.
    #[cfg_attr(not(feature = "render"), expect(dead_code))]
    Fetch(Box<Resource>),
    Inspect(oneshot::Sender<Live>),
    Steer(Steering, oneshot::Sender<Result<(), CrawlError>>),
}

/// A change to a running crawl. All but a pause are stored, and hold when it resumes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Steering {
    /// No new request starts.
    Pause,
    /// Ends a pause.
    Resume,
    /// Adds seeds, which get none of the run's secrets. One like `//example.org/` may fall back to http.
    AddSeeds(Vec<String>),
    /// Adds an `--exclude` pattern.
    Exclude(String),
    /// Adds an `--allow-trap` pattern, which releases traps and learned holds.
    Release(String),
    /// Sets `--rate`.
    Rate(f64),
    /// Sets `--max-pages`.
    MaxPages(Limit),
    /// Sets `--max-pages-per-host`.
    MaxPagesPerHost(Limit),
    /// Sets `--max-depth`, in a crawl that has one.
    MaxDepth(Limit),
}
