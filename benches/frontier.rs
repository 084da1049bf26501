//! Many distinct URLs through the seen-set and the frontier, by the library. No request is made.
//!
//! `cargo bench --bench frontier [-- URLS]`. Peak memory is read from Linux's `/proc`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use bloomcrawl::crawl::Crawl;
use bloomcrawl::settings::{Limit, Settings};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const HOSTS: u64 = 1000;

fn main() -> Result<()> {
    if !std::env::args().any(|arg| arg == "--bench") {
        return Ok(());
    }
    let urls: u64 = std::env::args()
        .find_map(|arg| arg.parse().ok())
        .unwrap_or(20_000_000);
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let settings = Settings {
        max_pages: Limit(Some(0)),
        ..Settings::default()
    };
    let crawl = || Crawl::new(dir.path(), settings.clone());
    let url = |n| {
        format!(
            "https://host{}.invalid/section/{}/article-{n}.html",
            n % HOSTS,
            n % 97
        )
    };

    let start = Instant::now();
    let progress = crawl().seeds((0..urls).map(url)).start()?.wait()?.progress;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(
        progress.totals.counts.queued == urls,
        "{} are queued",
        progress.totals.counts.queued
    );
    let filter_mib = progress
        .layers
        .iter()
        .map(|layer| layer.bits / 8)
        .sum::<u64>()
        >> 20;
    println!(
        "{urls} URLs of about {} bytes in {seconds:.1} s: {:.0} a second",
        url(urls).len(),
        urls as f64 / seconds
    );
    println!(
        "peak memory {} MiB, against --memory {} plus a filter of {filter_mib} MiB",
        peak_mib()?,
        settings.memory
    );
    for part in ["journal", "seen", "checkpoint", "filter", ""] {
        println!(
            "disk, {:<10} {:>6.1} bytes a URL",
            if part.is_empty() { "all" } else { part },
            size(&dir.path().join(part))? as f64 / urls as f64
        );
    }

    let start = Instant::now();
    let resumed = crawl().seeds([url(0), url(urls)]).start()?.wait()?.progress;
    ensure!(resumed.totals.counts.queued == urls + 1);
    println!(
        "resuming, taking two seeds and closing again: {:.2} s",
        start.elapsed().as_secs_f64()
    );
    Ok(())
}

fn peak_mib() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(kib.unwrap_or_default().parse::<u64>()? >> 10)
}

fn size(path: &Path) -> Result<u64> {
    if path.is_dir() {
        std::fs::read_dir(path)?
            .map(|entry| size(&entry?.path()))
            .sum()
    } else {
        Ok(path.metadata()?.len())
    }
}
