//! Runs bloomcrawl and other crawlers against servers of its own on loopback.
//!
//! `cargo bench --bench peers -- --help` lists the options. It needs Linux, nginx, wget, wget2,
//! curl, Scrapy, redis-server, GNU time, unshare, and the Debian manuals named in `sites.rs`.

mod commands;
mod crawlers;
mod domains;
mod fresh;
mod generated;
mod internet;
mod measure;
mod namespace;
#[path = "../../tests/support/nginx.rs"]
mod nginx;
#[path = "../../tests/support/port.rs"]
mod port;
mod race;
#[allow(dead_code)]
#[path = "../../tests/support/redis.rs"]
mod redis;
mod requests;
mod scale;
#[allow(dead_code)]
#[path = "../../tests/support/server.rs"]
mod server;
mod sites;
mod wide;
mod workers;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;

use crawlers::Crawler;
use namespace::isolated;
use race::Race;

/// Compares bloomcrawl with other crawlers, and measures it alone at scale.
#[derive(Parser)]
struct Options {
    /// Run the cases that match: a whole name, or else a part of names. The cases are requests, manuals,
    /// held-out, small, long-manuals, long-small, https, warc, warc-small, commands, scale, wide, queued, domains, troublesome, fresh and workers
    filters: Vec<String>,
    /// Runs of each crawler on each site; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The crawlers to run, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Crawler>,
    /// The pages of the scale case's smaller site; the larger has ten times as many
    #[arg(long, default_value_t = 111_111)]
    scale_pages: usize,
    /// How long the wide and queued cases crawl
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(5..))]
    seconds: u64,
    /// Of the troublesome and commands cases, run only the rows whose names have this in them
    #[arg(long)]
    row: Option<String>,
    /// The binary to measure
    #[arg(long, env = "BLOOMCRAWL", default_value = env!("CARGO_BIN_EXE_bloomcrawl"))]
    bloomcrawl: PathBuf,
    /// The folder with the scripts that start the applications of the requests case
    #[arg(long, env = "BLOOMCRAWL_APPS")]
    apps: Option<PathBuf>,
    /// Where to build spider [default: under target/]
    #[arg(long, env = "SPIDER_TARGET_DIR")]
    spider_target_dir: Option<PathBuf>,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

type Case = fn(&Options) -> Result<()>;

const CASES: [(&str, Case); 17] = [
    ("requests", requests::run),
    ("manuals", |o| Race::Http.run(&sites::manuals()?, o)),
    ("held-out", |o| Race::Http.run(&sites::held_out()?, o)),
    ("small", |o| Race::Http.run(&sites::small()?, o)),
    ("long-manuals", |o| {
        Race::Http.run(&sites::many_manuals()?, o)
    }),
    ("long-small", |o| Race::Http.run(&sites::many_small()?, o)),
    ("https", |o| Race::Https.run(&sites::manuals()?, o)),
    ("warc", |o| Race::Warc.run(&sites::manuals()?, o)),
    ("warc-small", |o| Race::Warc.run(&sites::small()?, o)),
    ("commands", |o| isolated("commands", o, commands::run)),
    ("scale", scale::run),
    ("wide", wide::politeness),
    ("queued", wide::queued_hosts),
    ("domains", |o| isolated("domains", o, domains::quarter_dead)),
    ("troublesome", |o| {
        isolated("troublesome", o, domains::troublesome)
    }),
    ("fresh", fresh::run),
    ("workers", workers::run),
];

fn main() -> Result<()> {
    let mut options = Options::parse();
    if !options.bench {
        return Ok(());
    }
    options.bloomcrawl = std::path::absolute(&options.bloomcrawl)?;
    rlimit::increase_nofile_limit(16_384)?;
    if let Some(wanted) = namespace::case() {
        return CASES
            .iter()
            .filter(|(name, _)| *name == wanted)
            .try_for_each(|(_, case)| case(&options));
    }
    let selects = |filter: &String, name: &str| {
        let is_whole_name = CASES.iter().any(|(name, _)| name == filter);
        name == filter || (!is_whole_name && name.contains(filter))
    };
    let mut failed = Vec::new();
    for (name, case) in CASES {
        if options.filters.is_empty() || options.filters.iter().any(|f| selects(f, name)) {
            println!("\n== {name}");
            if let Err(error) = case(&options) {
                println!("FAILED: {error:#}");
                failed.push(name);
            }
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// Holds the generated sites, which are kept, and each run's output, which is not.
fn work_dir() -> Result<PathBuf> {
    let dir = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("peers");
    std::fs::create_dir_all(&dir)?;
    Ok(dir)
}
