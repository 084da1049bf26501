//! Every setting with its default, and how files and flags are layered over the defaults.

mod file;
mod layers;
mod limit;
mod stored;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

pub use layers::Layers;
pub use limit::Limit;
pub(crate) use stored::{SecretName, Withheld};

use crate::bloom::FilterSettings;
use crate::canon::{HostParams, KeyRules, RuleSet};

/// The least memory in which the caches and buffers are of any use.
const LEAST_MEMORY: ByteSize = ByteSize::mib(1);
const MOST_IN_FLIGHT: usize = 65_536;
const MOST_TABS: usize = 256;
const MOST_RETRIES: u32 = 100;
/// One request a day.
const LEAST_RATE: f64 = 1.0 / 86_400.0;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// A setting or a settings file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SettingsError {
    #[error("{}: {why}", path.display())]
    File { path: PathBuf, why: String },
    #[error("--{name}: {why}")]
    Invalid { name: &'static str, why: String },
    #[error(
        "this crawl was started with {0}. Secrets are not stored, so give it again, or choose a new --dir for another crawl. To go on without it, take it off the `withheld` line of the directory's settings.toml"
    )]
    SecretMissing(String),
}

impl SettingsError {
    pub(crate) fn invalid(name: &'static str, why: impl std::fmt::Display) -> Self {
        Self::Invalid {
            name,
            why: why.to_string(),
        }
    }
}

/// Which hosts a crawl stays on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum ScopeKind {
    /// A seed's host and port, with or without `www.`
    #[default]
    Host,
    /// A seed's registrable domain, with all its subdomains
    Domain,
    /// A seed's host, at or below the seed's folder
    Prefix,
    /// Every public host
    Any,
}

/// Which pages are run in a browser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum RenderMode {
    /// None
    #[default]
    #[cfg_attr(feature = "cli", value(alias = "false"))]
    Never,
    /// Empty shells, and the kinds of page that gain links or text from it
    Auto,
    /// Every HTML page
    Always,
}

/// The settings of a crawl or a set. The repository's `config.toml` explains each one.
///
/// It has no `Debug`, since `headers` and `proxy` may hold secrets.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[allow(missing_docs)]
pub struct Settings {
    pub rate: f64,
    pub per_host: NonZeroUsize,
    pub per_address: NonZeroUsize,
    pub concurrency: NonZeroUsize,

    #[serde(deserialize_with = "in_any_case")]
    pub scope: ScopeKind,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub max_depth: Limit,
    pub max_pages: Limit,
    pub max_pages_per_host: Limit,
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    pub max_time: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub max_age: Duration,
    pub sitemaps: bool,
    pub allow_traps: Vec<String>,
    pub allow_actions: Vec<String>,
    pub allow_private: bool,
    pub ignore_robots: bool,

    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub retries: u32,
    #[serde(serialize_with = "exact_size")]
    pub max_body: ByteSize,
    pub user_agent: String,
    pub headers: Vec<String>,
    pub cookies: Option<PathBuf>,
    pub proxy: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub insecure: bool,

    #[serde(deserialize_with = "in_any_case")]
    pub rules: RuleSet,
    pub ignore_params: Vec<String>,
    pub keep_params: Vec<String>,

    pub filter_capacity: u64,
    pub fp_rate: f64,
    #[serde(serialize_with = "exact_size")]
    pub memory: ByteSize,

    pub extract: Vec<String>,
    pub links: bool,
    pub check_links: bool,
    pub similar: bool,
    pub content: bool,
    pub learn: bool,
    pub warc: bool,
    pub warc_operator: Option<String>,
    pub warc_description: Option<String>,
    pub assets: bool,
    #[serde(deserialize_with = "in_any_case")]
    pub render: RenderMode,
    pub browser: Option<PathBuf>,
    pub tabs: NonZeroUsize,

    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hosts: BTreeMap<String, HostParams>,
}

impl Default for Settings {
    fn default() -> Self {
        let count = |count| NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN);
        let filter = FilterSettings::default();
        Self {
            rate: 2.0,
            per_host: count(2),
            per_address: count(8),
            concurrency: count(256),
            scope: ScopeKind::default(),
            include: Vec::new(),
            exclude: Vec::new(),
            max_depth: Limit::NONE,
            max_pages: Limit::NONE,
            max_pages_per_host: Limit::NONE,
            max_time: None,
            max_age: Duration::from_secs(30 * 86_400),
            sitemaps: true,
            allow_traps: Vec::new(),
            allow_actions: Vec::new(),
            allow_private: false,
            ignore_robots: false,
            timeout: Duration::from_secs(30),
            retries: 3,
            max_body: ByteSize::mib(32),
            user_agent: concat!("bloomcrawl/", env!("CARGO_PKG_VERSION")).into(),
            headers: Vec::new(),
            cookies: None,
            proxy: None,
            ca_file: None,
            insecure: false,
            rules: RuleSet::default(),
            ignore_params: Vec::new(),
            keep_params: Vec::new(),
            filter_capacity: filter.capacity,
            fp_rate: filter.fp_rate,
            memory: ByteSize::mib(128),
            extract: Vec::new(),
            links: false,
            check_links: false,
            similar: false,
            content: false,
            learn: true,
            warc: false,
            warc_operator: None,
            warc_description: None,
            assets: false,
            render: RenderMode::Never,
            browser: None,
            tabs: count(4),
            hosts: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The settings that decide keys.
    pub fn key_rules(&self) -> KeyRules {
        let Self {
            rules,
            ignore_params,
            keep_params,
            hosts,
            ..
        } = self.clone();
        KeyRules {
            rules,
            ignore_params,
            keep_params,
            hosts,
        }
        .tidied()
    }

    /// Whether the link graph is kept.
    pub fn keeps_links(&self) -> bool {
        self.links || self.check_links
    }

    /// Whether `#/` and `#!` routes are pages of their own, as they are only in a browser.
    pub fn keeps_routes(&self) -> bool {
        self.render != RenderMode::Never
    }

    /// The settings of the Bloom filter.
    pub fn filter(&self) -> FilterSettings {
        FilterSettings {
            capacity: self.filter_capacity,
            fp_rate: self.fp_rate,
            ..FilterSettings::default()
        }
    }

    /// Refuses numbers that are out of range.
    pub fn check(&self) -> Result<(), SettingsError> {
        let require = |holds: bool, name, why: &str| {
            if holds {
                Ok(())
            } else {
                Err(SettingsError::invalid(name, why))
            }
        };
        let rate_fits = self.rate == 0.0 || (self.rate >= LEAST_RATE && self.rate.is_finite());
        require(
            rate_fits,
            "rate",
            "give requests a second, at least one a day, or 0 for no limit",
        )?;
        require(
            self.concurrency.get() <= MOST_IN_FLIGHT,
            "concurrency",
            "the most is 65536",
        )?;
        require(self.tabs.get() <= MOST_TABS, "tabs", "the most is 256")?;
        require(self.retries <= MOST_RETRIES, "retries", "the most is 100")?;
        require(
            !self.timeout.is_zero() && self.timeout <= LONGEST_TIMEOUT,
            "timeout",
            "give a time up to a day, such as 30s",
        )?;
        require(
            self.max_body.as_u64() > 0,
            "max-body",
            "give a size such as 32MiB",
        )?;
        require(
            self.memory >= LEAST_MEMORY,
            "memory",
            "give at least 1MiB, with its unit, such as 128MiB",
        )?;
        self.filter()
            .check()
            .map_err(|why| SettingsError::invalid("filter-capacity or --fp-rate", why))
    }
}

fn in_any_case<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::deserialize(serde::de::value::StringDeserializer::new(
        String::deserialize(deserializer)?.to_lowercase(),
    ))
}

/// `ByteSize` rounds when it is written, which would change a setting on its way through a file.
fn exact_size<S: serde::Serializer>(size: &ByteSize, serializer: S) -> Result<S::Ok, S::Error> {
    match size.as_u64() {
        bytes if bytes % bytesize::MIB == 0 => {
            serializer.collect_str(&format_args!("{}MiB", bytes / bytesize::MIB))
        }
        bytes => serializer.serialize_u64(bytes),
    }
}
