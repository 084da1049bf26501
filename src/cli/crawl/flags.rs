//! The flags of `crawl` that are settings. Each serialises as its key in a config file.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bloomcrawl::settings::{Limit, RenderMode, ScopeKind};
use serde::Serialize;

use crate::cli::flags::bytes;

const WHERE: &str = "Where to go";
const PACE: &str = "Politeness";
const REQUESTS: &str = "Requests";
const BROWSER: &str = "JavaScript";
const KEEP: &str = "What to keep";

#[derive(clap::Args, Serialize)]
#[command(mut_args = as_switch)]
#[serde(rename_all = "kebab-case")]
pub struct CrawlFlags {
    /// Where to stay [default: host]
    #[arg(long, help_heading = WHERE, ignore_case = true)]
    scope: Option<ScopeKind>,
    /// Follow only links that match one of these regular expressions
    #[arg(long, help_heading = WHERE, value_name = "REGEX")]
    include: Option<Vec<String>>,
    /// Skip URLs that match this regular expression
    #[arg(long, help_heading = WHERE, value_name = "REGEX")]
    exclude: Option<Vec<String>>,
    /// Go at most this many links from a seed; `none` lifts a stored limit
    #[arg(long, help_heading = WHERE, value_name = "N")]
    max_depth: Option<Limit>,
    /// Stop when the directory has this many pages
    ///
    /// With --due, stop when this run has asked for so many.
    #[arg(long, help_heading = WHERE, value_name = "N")]
    pub max_pages: Option<Limit>,
    /// Hold a host's other URLs back once it has this many pages
    #[arg(long, help_heading = WHERE, value_name = "N")]
    max_pages_per_host: Option<Limit>,
    /// Stop this run after a time such as 90s or 2h
    #[arg(long, help_heading = WHERE, value_name = "TIME", value_parser = time)]
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    max_time: Option<Duration>,
    /// With --due, check each page at least this often [default: 30days]
    #[arg(long, help_heading = WHERE, value_name = "TIME", value_parser = time)]
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    max_age: Option<Duration>,
    /// Read no sitemap unless it is a seed
    #[arg(long = "no-sitemaps", help_heading = WHERE)]
    #[serde(rename = "sitemaps", serialize_with = "opposite")]
    no_sitemaps: Option<bool>,
    /// Fetch URLs that match this even if they look like a trap; `.` matches all
    #[arg(long = "allow-trap", help_heading = WHERE, value_name = "REGEX")]
    allow_traps: Option<Vec<String>>,
    /// Follow links that match this even if they look like an action, such as logging out
    #[arg(long = "allow-action", help_heading = WHERE, value_name = "REGEX")]
    allow_actions: Option<Vec<String>>,
    /// Ignore robots.txt's rules and nofollow, on the seeds' own hosts only
    #[arg(long, help_heading = WHERE)]
    ignore_robots: Option<bool>,
    /// Follow links to loopback and private addresses that no seed names
    #[arg(long, help_heading = WHERE)]
    allow_private: Option<bool>,
    /// Hold the kinds of URL that bring nothing new; --learn=false fetches them [default: on]
    #[arg(long, help_heading = WHERE)]
    learn: Option<bool>,

    /// Requests a second to one host; 0 is no limit [default: 2]
    #[arg(long, help_heading = PACE, value_name = "N")]
    rate: Option<f64>,
    /// Requests in flight to one host [default: 2]
    #[arg(long, help_heading = PACE, value_name = "N")]
    per_host: Option<NonZeroUsize>,
    /// Requests in flight to all names on one address; at least --per-host [default: 8]
    #[arg(long, help_heading = PACE, value_name = "N")]
    per_address: Option<NonZeroUsize>,
    /// Requests in flight in all [default: 256]
    #[arg(long, help_heading = PACE, value_name = "N")]
    concurrency: Option<NonZeroUsize>,

    /// The time for a whole request [default: 30s]
    #[arg(long, help_heading = REQUESTS, value_name = "TIME", value_parser = time)]
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    timeout: Option<Duration>,
    /// Further attempts after a reset, a timeout, a 429 or a 5xx [default: 3]
    #[arg(long, help_heading = REQUESTS, value_name = "N")]
    retries: Option<u32>,
    /// Cut a decoded body at this size [default: 32MiB]
    #[arg(long, help_heading = REQUESTS, value_name = "SIZE", value_parser = bytes)]
    max_body: Option<u64>,
    /// Its first word is the name looked for in robots.txt [default: bloomcrawl/VERSION]
    #[arg(long, help_heading = REQUESTS, value_name = "TEXT")]
    user_agent: Option<String>,
    /// Send this header, to the seeds' own hosts only; it is never stored
    #[arg(long = "header", short = 'H', help_heading = REQUESTS, value_name = "NAME: VALUE")]
    headers: Option<Vec<String>>,
    /// Send the cookies in this Netscape cookie file, to the seeds' own hosts only
    #[arg(long, help_heading = REQUESTS, value_name = "FILE")]
    cookies: Option<PathBuf>,
    /// An http, https, socks4 or socks5 proxy, or `none` [default: the usual variables]
    #[arg(long, help_heading = REQUESTS, value_name = "URL")]
    proxy: Option<String>,
    /// Trust the PEM certificates in this file too
    #[arg(long, help_heading = REQUESTS, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Accept any certificate, on the seeds' own hosts only
    #[arg(long, help_heading = REQUESTS)]
    insecure: Option<bool>,

    /// Put the text that a CSS selector matches into each page's record
    #[arg(long, help_heading = KEEP, value_name = "NAME=SELECTOR")]
    extract: Option<Vec<String>>,
    /// Keep the link graph, so that reports name every source of a broken link
    #[arg(long, help_heading = KEEP)]
    links: Option<bool>,
    /// Also check outside links, assets and anchors
    ///
    /// Nothing is crawled on from them. It implies --links.
    #[arg(long, help_heading = KEEP)]
    check_links: Option<bool>,
    /// Compare the pages' texts, so that reports find near-duplicates
    #[arg(long, help_heading = KEEP)]
    similar: Option<bool>,
    /// Keep each page's main content, for `export --content`
    #[arg(long, help_heading = KEEP)]
    content: Option<bool>,
    /// Keep every request and reply in WARC files
    #[arg(long, help_heading = KEEP)]
    warc: Option<bool>,
    /// Who runs the crawl, for each WARC file's warcinfo
    #[arg(long, help_heading = KEEP, value_name = "TEXT")]
    warc_operator: Option<String>,
    /// What the crawl is for, for each WARC file's warcinfo
    #[arg(long, help_heading = KEEP, value_name = "TEXT")]
    warc_description: Option<String>,
    /// Also fetch images, styles, scripts and media, on any public host
    #[arg(long, help_heading = KEEP)]
    assets: Option<bool>,

    /// Run the pages that need it in Chromium or Chrome; =always runs all
    #[arg(long, help_heading = BROWSER, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "auto", ignore_case = true, hide_possible_values = true)]
    render: Option<RenderMode>,
    /// The browser's program [default: chromium or chrome on the PATH]
    #[arg(long, help_heading = BROWSER, value_name = "PATH")]
    browser: Option<PathBuf>,
    /// Pages in the browser at once [default: 4]
    #[arg(long, help_heading = BROWSER, value_name = "N")]
    tabs: Option<NonZeroUsize>,
}

/// A switch is stored like any setting, so there has to be a way to turn it off: `--warc=false`.
fn as_switch(flag: clap::Arg) -> clap::Arg {
    if flag.get_value_parser().type_id() != std::any::TypeId::of::<bool>()
        || !flag.get_action().takes_values()
    {
        return flag;
    }
    flag.value_name("BOOL")
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .hide_possible_values(true)
}

/// A bare number is seconds, as it is for curl and wget.
fn time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or("give a time such as 30s, 5m or 2h")
}

fn opposite<S: serde::Serializer>(flag: &Option<bool>, serializer: S) -> Result<S::Ok, S::Error> {
    flag.map(|flag| !flag).serialize(serializer)
}
