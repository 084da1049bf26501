//! Settings, checked once and turned into what each stage needs.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::CrawlError;
use crate::crawldb::StateSettings;
use crate::fetch::{FetchSettings, Header, ProxyUrl, product_token};
use crate::frontier::FrontierSettings;
use crate::page::Wants;
use crate::scope::Policy;
use crate::seen::SeenSettings;
use crate::settings::{SecretName, Settings, SettingsError};
use crate::warc::Warcinfo;

/// For the journal, runs, sled and the standard streams.
const OTHER_FILES: u64 = 96;
/// A socket, and a file for its body or a lookup.
const FILES_PER_REQUEST: u64 = 2;

/// The shares of `--memory`. The rest is for buffers, sled and the origins' names.
#[derive(Clone, Copy)]
pub(super) enum Share {
    ExactSet,
    RecentLinks,
    /// Twice over: for queues, and for the hosts that are being crawled.
    Frontier,
    Bodies,
    Parsing,
    /// It is taken from the first two as it is needed.
    Learner,
}

pub(super) struct Config {
    pub settings: Settings,
    pub policy: Arc<Policy>,
    pub wants: Wants,
    pub is_shared: bool,
    pub headers: Vec<Header>,
    proxy: Option<ProxyUrl>,
    open_files: u64,
}

impl Config {
    pub fn new(settings: Settings) -> Result<Self, CrawlError> {
        settings.check()?;
        let extractors = settings.extract.iter().map(|text| {
            text.parse()
                .map_err(|why| SettingsError::invalid("extract", why))
        });
        let headers = settings.headers.iter().map(|text| {
            text.parse()
                .map_err(|why| SettingsError::invalid("header", why))
        });
        let proxy = settings
            .proxy
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|why| SettingsError::invalid("proxy", why))?;
        Ok(Self {
            policy: Policy::new(&settings)?.into(),
            wants: Wants {
                agent: product_token(&settings.user_agent).into(),
                assets: settings.assets || settings.check_links,
                citations: settings.check_links,
                signature: settings.similar,
                routes: settings.keeps_routes(),
                fingerprint: false,
                is_alternate: false,
                extractors: extractors.collect::<Result<_, _>>()?,
            },
            headers: headers.collect::<Result<_, _>>()?,
            proxy,
            is_shared: false,
            open_files: rlimit::increase_nofile_limit(1 << 16)
                .unwrap_or(1024)
                .saturating_sub(OTHER_FILES),
            settings,
        })
    }

    pub fn memory(&self, share: Share) -> u64 {
        let sixteenths = match share {
            Share::ExactSet | Share::RecentLinks => 4,
            Share::Bodies | Share::Parsing => 2,
            Share::Learner => 3,
            Share::Frontier => 1,
        };
        self.settings.memory.as_u64() / 16 * sixteenths
    }

    /// Whether a shorter path may turn up late. Workers go level by level together, so theirs cannot.
    pub fn lowers_depths(&self) -> bool {
        self.settings.max_depth.0.is_some() && !self.is_shared
    }

    /// `--concurrency`, or as much of it as the limit on open files allows.
    pub fn concurrency(&self) -> usize {
        self.settings
            .concurrency
            .get()
            .min((self.open_files * 2 / 3 / FILES_PER_REQUEST).max(1) as usize)
    }

    /// How many hosts may be looked for at once. Most of that is waiting for the silent ones.
    fn locating(&self) -> u64 {
        (self.open_files / 3 / FILES_PER_REQUEST)
            .min(self.concurrency() as u64 * 8)
            .max(1)
    }

    fn per_host(&self) -> usize {
        self.settings.per_host.get().min(self.concurrency())
    }

    pub fn state(&self) -> StateSettings {
        let settings = &self.settings;
        let spare_files = self
            .open_files
            .saturating_sub((self.concurrency() as u64 + self.locating()) * FILES_PER_REQUEST);
        let frontier = FrontierSettings {
            period: if settings.rate > 0.0 {
                Duration::from_secs_f64(1.0 / settings.rate)
            } else {
                Duration::ZERO
            },
            per_host: self.per_host() as u32,
            per_address: settings
                .per_address
                .get()
                .clamp(self.per_host(), self.concurrency()) as u32,
            retries: settings.retries,
            keep_alive: (spare_files as usize / self.per_host()).clamp(1, self.most_keep_alive()),
            locating: self.locating() as usize,
            tabs: settings.tabs.get(),
            memory: self.memory(Share::Frontier) as usize,
        };
        let seen = SeenSettings {
            filter: settings.filter(),
            memory: self.memory(Share::ExactSet),
        };
        StateSettings {
            seen,
            frontier,
            scope: settings.scope,
            learner_memory: self.memory(Share::Learner),
            by_level: settings.max_depth.0.is_some() && self.is_shared,
        }
    }

    /// An idle connection holds buffers too.
    fn most_keep_alive(&self) -> usize {
        const CONNECTION_BYTES: u64 = 40 << 10;
        (self.memory(Share::Bodies) / CONNECTION_BYTES).max(1) as usize
    }

    pub fn fetch(&self, directory: &Path) -> FetchSettings {
        let settings = &self.settings;
        FetchSettings {
            user_agent: settings.user_agent.clone(),
            timeout: settings.timeout,
            max_body: settings.max_body.as_u64(),
            allow_private: settings.allow_private,
            per_host: self.per_host(),
            proxy: self.proxy.clone(),
            ca_file: settings.ca_file.clone(),
            body_memory: self.memory(Share::Bodies),
            spool_dir: directory.into(),
        }
    }

    /// What each WARC file says of itself, if there is an archive.
    pub fn warcinfo(&self) -> Option<Warcinfo> {
        let settings = &self.settings;
        settings.warc.then(|| Warcinfo {
            operator: settings.warc_operator.clone(),
            description: settings.warc_description.clone(),
        })
    }

    /// The secrets among the settings. A Redis URL may hold a password.
    pub fn secrets(&self) -> impl Iterator<Item = SecretName<'_>> {
        let headers = self
            .headers
            .iter()
            .map(|header| SecretName::Header(header.name.as_str()));
        let has_login = self.proxy.as_ref().is_some_and(ProxyUrl::has_password);
        headers
            .chain(has_login.then_some(SecretName::ProxyLogin))
            .chain(self.is_shared.then_some(SecretName::Redis))
    }

    /// Changes with any setting that may release a skipped or held URL.
    pub fn admission(&self) -> u64 {
        let s = &self.settings;
        hash(&(
            s.scope,
            &s.include,
            &s.exclude,
            s.max_depth.0,
            s.max_pages_per_host.0,
            &s.allow_traps,
            s.allow_private,
            s.learn,
            &s.user_agent,
            &s.allow_actions,
            s.ignore_robots,
        ))
    }

    /// Changes with any setting that needs a page's body again.
    pub fn reading(&self) -> u32 {
        let s = &self.settings;
        // Later settings change it only when they are on, so that older records keep their validators.
        hash(&(&s.extract, s.links, s.similar, s.warc, s.assets)) as u32
            ^ u32::from(s.check_links) << 3
            ^ u32::from(s.content)
            ^ (s.render as u32) << 1
    }
}

fn hash(settings: &impl serde::Serialize) -> u64 {
    xxh3_64(&postcard::to_vec(settings).unwrap_or_default())
}
