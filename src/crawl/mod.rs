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

mod admission;
mod command;
mod config;
mod dispatcher;
mod due;
mod ending;
mod engine;
mod error;
mod handle;
mod job;
mod live;
mod maintenance;
mod reader;
mod recorder;
#[cfg(feature = "redis")]
mod redis;
#[cfg_attr(not(feature = "render"), path = "no_render.rs")]
mod render;
mod rescan;
mod resume;
mod retriever;
mod run;
mod secrets;
mod seeds;

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use admission::{Local, SkipList};
pub use command::Steering;
use config::Config;
pub use ending::{End, Ending, Fruitless};
use engine::Engine;
pub use error::CrawlError;
pub use handle::{Remote, Running};
pub use live::{HostStatus, Live};
pub use maintenance::{compact, forget};
use rescan::Passes;
use retriever::Retriever;
use seeds::{SeedSource, Seeds};

use crate::bloom::Seed;
#[cfg(feature = "render")]
pub use crate::browser::BrowserError;
use crate::crawldb::CrawlDb;
pub use crate::crawldb::{Compaction, History, Progress};
use crate::fetch::{CookieJar, Fetcher};
#[cfg(feature = "redis")]
pub use crate::fleet::FleetError;
use crate::settings::{Limit, Settings};
use crate::store::{Directory, Kind};

/// A crawl that has yet to start. On a directory that holds one already, it resumes.
pub struct Crawl {
    directory: PathBuf,
    settings: Settings,
    seeds: SeedSource,
    live_seeds: Option<SeedSource>,
    skips: Option<SeedSource>,
    passes: Passes,
    streams: bool,
    keeps_to_its_sites: bool,
    /// A Redis URL, and the crawl's name there.
    fleet: Option<(String, String)>,
}

impl Crawl {
    /// A crawl in `directory`. The settings replace any that it stored; see [`Layers`](crate::settings::Layers) to build on them.
    pub fn new(directory: impl Into<PathBuf>, settings: Settings) -> Self {
        Self {
            directory: directory.into(),
            settings,
            seeds: Box::new(std::iter::empty()),
            live_seeds: None,
            skips: None,
            passes: Passes::default(),
            streams: false,
            keeps_to_its_sites: false,
            fleet: None,
        }
    }

    /// Adds absolute http(s) URLs to start from. They are read one by one, so there may be many.
    /// One like `//example.org/` is tried over https, and over http if its host has no https.
    #[must_use]
    pub fn seeds<S: Into<String> + 'static>(
        self,
        seeds: impl IntoIterator<Item = S, IntoIter: Send + 'static>,
    ) -> Self {
        self.try_seeds(seeds.into_iter().map(Into::into).map(Ok::<_, !>))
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

    /// Adds seeds from a source that may be slow, such as a pipe. They are crawled as they arrive, and
    /// the run does not finish before the source has.
    #[must_use]
    pub fn live_seeds<E: Into<Box<dyn Error + Send + Sync>>>(
        mut self,
        seeds: impl Iterator<Item = Result<String, E>> + Send + 'static,
    ) -> Self {
        let earlier = self.live_seeds.into_iter().flatten();
        self.live_seeds = Some(Box::new(
            earlier.chain(seeds.map(|seed| seed.map_err(Into::into))),
        ));
        self
    }

    /// Adds URLs that are not to be fetched, in this run or a later one. Their links are never seen.
    #[must_use]
    pub fn skip<E: Into<Box<dyn Error + Send + Sync>>>(
        mut self,
        urls: impl Iterator<Item = Result<String, E>> + Send + 'static,
    ) -> Self {
        let earlier = self.skips.into_iter().flatten();
        self.skips = Some(Box::new(
            earlier.chain(urls.map(|url| url.map_err(Into::into))),
        ));
        self
    }

    /// Checks every known page again, or goes on with a refresh that was stopped.
    #[must_use]
    pub fn refresh(mut self) -> Self {
        self.passes.refresh = true;
        self
    }

    /// Checks the known pages that have probably changed, the likeliest first, and no more than `most`.
    #[must_use]
    pub fn refresh_due(mut self, most: Limit) -> Self {
        self.passes.due = Some(most);
        self.refresh()
    }

    /// Queues the URLs that failed again.
    #[must_use]
    pub fn retry_failed(mut self) -> Self {
        self.passes.retry_failed = true;
        self
    }

    /// Refuses to add seeds to a directory that crawls only other sites, as when nobody chose it.
    #[must_use]
    pub fn keep_to_its_sites(mut self) -> Self {
        self.keeps_to_its_sites = true;
        self
    }

    /// Hands each page to [`Running::next_page`] once it is committed. While the reader is behind, no new request starts.
    #[must_use]
    pub fn stream_pages(mut self) -> Self {
        self.streams = true;
        self
    }

    /// Makes this one worker of the crawl called `name` on the Redis or Valkey at `url`.
    #[cfg(feature = "redis")]
    #[must_use]
    pub fn shared(mut self, url: impl Into<String>, name: impl Into<String>) -> Self {
        self.fleet = Some((url.into(), name.into()));
        self
    }

    /// Checks the settings, locks the directory, and starts the crawl on threads of its own.
    /// It raises the process's soft limit on open files.
    pub fn start(self) -> Result<Running, CrawlError> {
        let mut config = Config::new(self.settings)?;
        config.is_shared = self.fleet.is_some();
        let is_live = self.live_seeds.is_some();
        let mut seeds = Seeds::new(
            Box::new(self.seeds.chain(self.live_seeds.into_iter().flatten())),
            is_live,
        )?;
        let has_seeds = !seeds.first().is_empty();
        let existing = Directory::find(&self.directory)?;
        let (has_work, seed) = (has_seeds || existing.is_some(), Seed::random());
        #[cfg(feature = "redis")]
        let server = redis::join(self.fleet, &config, existing.as_ref(), has_work)?;
        #[cfg(feature = "redis")]
        let (has_work, seed) = server
            .as_ref()
            .map_or((has_work, seed), |server| (true, server.seed()));
        if !has_work {
            return Err(CrawlError::NoSeeds);
        }
        let (commands, inbox) = tokio::sync::mpsc::unbounded_channel();
        let renderer = render::Renderer::new(&config, &self.directory, commands.clone())?;
        let cookies = Arc::new(CookieJar::open(self.directory.join("cookies.json"))?);
        let had_cookies = cookies.has_user_cookies();
        let cookie_file = config.settings.cookies.as_deref();
        cookie_file.map(|file| cookies.import(file)).transpose()?;
        let fetcher = Fetcher::new(config.fetch(&self.directory), cookies.clone())?;

        let rules = config.settings.key_rules();
        let directory = Directory::write_seeded(&self.directory, Kind::Crawl, &rules, seed)?;
        let secrets = secrets::Secrets::new(&config, &directory, had_cookies)?;
        let retriever = Arc::new(Retriever::new(&config, fetcher, renderer, self.directory));
        Running::spawn(
            config.concurrency(),
            config.settings.max_time,
            commands,
            move |controls| async move {
                let mut db = CrawlDb::open(directory, &config.state(), config.warcinfo())?;
                if self.keeps_to_its_sites && !config.is_shared {
                    resume::require_related(&db, seeds.first())?;
                }
                // Only now is it sure that the list is meant for this crawl.
                if let Some(urls) = self.skips {
                    SkipList::extend(
                        db.directory(),
                        &config.settings,
                        urls.map(|url| url.map_err(CrawlError::Seeds)),
                    )?;
                }
                if self.streams {
                    db.stream_pages();
                }
                let route: Box<dyn admission::Route> = Box::new(Local);
                #[cfg(feature = "redis")]
                let route = match server {
                    Some(server) => Box::new(redis::Worker::open(server, &mut db, &config).await?),
                    None => route,
                };
                let engine = Engine::open(db, route, config, secrets, cookies, has_seeds)?;
                let ending = run::crawl(
                    engine,
                    retriever.clone(),
                    &mut seeds,
                    inbox,
                    self.passes,
                    controls,
                )
                .await;
                retriever.close().await;
                ending
            },
        )
    }
}

#[cfg(test)]
pub(crate) fn state_settings(settings: Settings) -> crate::crawldb::StateSettings {
    Config::new(settings).unwrap().state()
}
