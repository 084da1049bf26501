//! A crawl: the one loop that joins the stages, and the handle that a program holds.
//!
//! ```no_run
//! use bloomcrawl::crawl::Crawl;
//! use bloomcrawl::settings::Settings;
//!
//! # async fn example() -> Result<(), bloomcrawl::crawl::CrawlError> {
//! let mut crawl = Crawl::new("crawl", Settings::default())
//!     .seeds(["https://example.com/"])
//!     .stream_pages()
//!     .start()?;
//! while let Some(page) = crawl.next_page().await {
//!     println!("{} {:?}", page.url, page.title);
//! }
//! println!("{} pages", crawl.finish().await?.progress.totals.counts.pages);
//! # Ok(()) }
//! ```

mod earlier_origins;
mod error;
mod handle;
mod job;
mod local;
mod plan;
mod run;
mod seeds;
mod shared;
mod worker;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use error::CrawlError;
pub use handle::{Remote, Running};
use local::{Local, Passes};
use plan::Plan;
use seeds::{SeedSource, Seeds};
use shared::Shared;
use worker::Worker;

use crate::bloom::Seed;
use crate::canon::Normalizer;
use crate::fetch::{CookieJar, Fetcher};
pub use crate::fleet::FleetError;
use crate::fleet::Server;
pub use crate::ledger::{History, Progress};
use crate::settings::{Layers, Settings};
use crate::store::{Directory, Kind};

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Nothing is left to fetch.
    Finished,
    /// It reached `max_pages`.
    PageLimit,
    /// It reached `max_time`.
    TimeLimit,
    /// It was asked to stop.
    Stopped,
    /// All that is left is on hosts that are down or resting. A later run will try them again.
    Stalled {
        /// How many such hosts there are.
        hosts: u64,
        /// The first few, each with what is wrong.
        reasons: Vec<String>,
    },
}

/// How a run ended, and how the crawl stands.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Ending {
    pub end: End,
    pub progress: Progress,
}

/// A crawl that has yet to start. On a directory that holds one already, it resumes.
pub struct Crawl {
    directory: PathBuf,
    settings: Settings,
    seeds: SeedSource,
    passes: Passes,
    streams: bool,
    /// A Redis URL, and the crawl's name there.
    fleet: Option<(String, String)>,
}

impl Crawl {
    /// A crawl in `directory`. The settings replace any that it stored; see [`Layers`] to build on them.
    pub fn new(directory: impl Into<PathBuf>, settings: Settings) -> Self {
        Self {
            directory: directory.into(),
            settings,
            seeds: Box::new(std::iter::empty()),
            passes: Passes::default(),
            streams: false,
            fleet: None,
        }
    }

    /// Adds absolute http(s) URLs to start from. They are read one by one, so there may be many.
    #[must_use]
    pub fn seeds<S: Into<String> + 'static>(
        self,
        seeds: impl IntoIterator<Item = S, IntoIter: Send + 'static>,
    ) -> Self {
        self.try_seeds(
            seeds
                .into_iter()
                .map(Into::into)
                .map(Ok::<_, std::convert::Infallible>),
        )
    }

    /// Adds seeds from a source that can fail. An error ends the run.
    #[must_use]
    pub fn try_seeds<E: Into<Box<dyn Error + Send + Sync>>>(
        mut self,
        seeds: impl Iterator<Item = Result<String, E>> + Send + 'static,
    ) -> Self {
        self.seeds = Box::new(self.seeds.chain(seeds.map(|seed| seed.map_err(Into::into))));
        self
    }

    /// Checks every known page again, or goes on with a refresh that was stopped.
    #[must_use]
    pub fn refresh(mut self) -> Self {
        self.passes.refresh = true;
        self
    }

    /// Queues the URLs that failed again.
    #[must_use]
    pub fn retry_failed(mut self) -> Self {
        self.passes.retry_failed = true;
        self
    }

    /// Hands each page to [`Running::next_page`] once it is committed. The crawl waits for a slow reader.
    #[must_use]
    pub fn stream_pages(mut self) -> Self {
        self.streams = true;
        self
    }

    /// Makes this one worker of the crawl called `name` on the Redis or Valkey at `url`.
    #[must_use]
    pub fn shared(mut self, url: impl Into<String>, name: impl Into<String>) -> Self {
        self.fleet = Some((url.into(), name.into()));
        self
    }

    /// Checks the settings, locks the directory, and starts the crawl on threads of its own.
    /// It raises the process's soft limit on open files.
    pub fn start(mut self) -> Result<Running, CrawlError> {
        let mut plan = Plan::new(self.settings)?;
        plan.is_shared = self.fleet.is_some();
        let first_seed = self.seeds.next().transpose().map_err(CrawlError::Seeds)?;
        let existing = Directory::find(&self.directory)?;
        let has_work = first_seed.is_some() || existing.is_some();
        let join = |(url, name)| join(url, name, &plan, self.passes, existing.as_ref(), has_work);
        let server = self.fleet.map(join).transpose()?.flatten();
        if !has_work && server.is_none() {
            return Err(CrawlError::NoSeeds);
        }
        let cookies = Arc::new(CookieJar::open(self.directory.join("cookies.json"))?);
        plan.settings
            .cookies
            .as_deref()
            .map(|file| cookies.import(file))
            .transpose()?;
        let fetcher = Fetcher::new(plan.fetch(&self.directory), cookies.clone())?;

        let seed = server.as_ref().map_or_else(Seed::random, Server::seed);
        let directory = Directory::write_seeded(
            &self.directory,
            Kind::Crawl,
            &plan.settings.key_rules(),
            seed,
        )?;
        // The workers of a shared crawl have one another's seeds.
        let guards_headers =
            first_seed.is_some() && !plan.settings.headers.is_empty() && !plan.is_shared;
        let source = Box::new(first_seed.map(Ok).into_iter().chain(self.seeds));
        let mut seeds = Seeds::new(
            source,
            plan.settings.clone(),
            Directory::read(&self.directory)?,
            plan.withheld(),
        )?;
        let normalizer = Normalizer::new(&directory.identity.keys);
        let worker = Arc::new(Worker::new(&plan, fetcher, normalizer, self.directory));
        Running::spawn(
            plan.concurrency(),
            plan.settings.max_time,
            move |controls| async move {
                let mut local = Local::open(directory, plan, cookies, self.passes)?;
                if guards_headers {
                    seeds.must_name(local.named_origins());
                }
                seeds.store_settings()?;
                if self.streams {
                    local.stream_pages();
                }
                match server {
                    Some(server) => {
                        run::crawl(Shared::open(local, server).await?, worker, seeds, controls)
                            .await
                    }
                    None => run::crawl(local, worker, seeds, controls).await,
                }
            },
        )
    }
}

fn join(
    url: String,
    name: String,
    plan: &Plan,
    passes: Passes,
    existing: Option<&Directory>,
    may_found: bool,
) -> Result<Option<Server>, CrawlError> {
    if passes.refresh || passes.retry_failed {
        return Err(FleetError::Unsupported("--refresh or --retry-failed").into());
    }
    if let Some(totals) = existing
        .map(Progress::read)
        .transpose()?
        .map(|progress| progress.totals)
        && totals.worker.is_none()
        && totals.counts.links.found > 0
    {
        return Err(FleetError::OtherCrawl(name).into());
    }
    let (keys, by_level) = (
        plan.settings.key_rules(),
        plan.settings.max_depth.0.is_some(),
    );
    Ok(Server::join(
        url,
        name,
        keys,
        by_level,
        existing.map(|directory| directory.identity.seed),
        may_found,
    )?)
}

/// Queues fetched URLs again, for the crawl's next run. Returns how many there were.
pub fn forget(directory: &Path, urls: impl Iterator<Item = String>) -> Result<u64, CrawlError> {
    let settings = Layers::default()
        .stored(&Directory::read(directory)?)?
        .resolve()?;
    let directory = Directory::write(directory, Kind::Crawl, &settings.key_rules())?;
    if Progress::read(&directory)?.totals.worker.is_some() {
        return Err(FleetError::Unsupported("forget").into());
    }
    Ok(Local::open(
        directory,
        Plan::new(settings)?,
        Arc::default(),
        Passes::default(),
    )?
    .forget(urls)?)
}
