//! Sixty daily runs of `--refresh --due` over pages that change at random, beside refreshing the oldest first.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use crate::generated::{Answer, Generated};
use crate::measure::measure;
use crate::{Options, work_dir};

const PAGES: usize = 10_000;
const DAYS: usize = 60;
/// So many of each hundred pages change with this chance a day: daily, weekly, monthly, yearly and never.
const RATES: [(usize, f64); 5] = [
    (5, 1.0),
    (10, 1.0 / 7.0),
    (20, 1.0 / 30.0),
    (25, 1.0 / 365.0),
    (40, 0.0),
];

/// Each page's version on the site, and as it was last served.
struct Versions {
    current: Vec<u32>,
    served: Vec<u32>,
    requests: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let site = Arc::new(Mutex::new(Versions {
        current: vec![0; PAGES],
        served: vec![0; PAGES],
        requests: 0,
    }));
    let shared = site.clone();
    let server = Generated::start(move |_, target| {
        let site = &mut *shared.lock().unwrap();
        site.requests += 1;
        let html = target[1..]
            .parse()
            .ok()
            .filter(|&page: &usize| page < PAGES)
            .map(|page| {
                site.served[page] = site.current[page];
                let links = (page * 10 + 1..PAGES.min(page * 10 + 11))
                    .map(|child| format!("<a href=/{child}>more</a>"));
                format!(
                    "<p>Page {page}, version {}{}",
                    site.current[page],
                    String::from_iter(links)
                )
            });
        Answer::page(html, Duration::ZERO)
    })?;
    let (dir, mut random) = (
        tempfile::tempdir_in(work_dir()?)?,
        fastrand::Rng::with_seed(1),
    );
    let crawl = |args: &[&str]| {
        measure(
            Command::new(&options.bloomcrawl)
                .args(["crawl", "--rate=0", "--per-host=16"])
                .args(args),
            dir.path(),
            &[0],
        )
    };
    crawl(&[&format!("http://127.0.0.1:{}/0", server.port)])?;
    let rates = Vec::from_iter(
        RATES
            .iter()
            .flat_map(|&(share, rate)| std::iter::repeat_n(rate, share)),
    );
    let (mut theirs, mut oldest, mut days) = (vec![0; PAGES], (0..PAGES).cycle(), Vec::new());
    for _ in 0..DAYS {
        let mut versions = site.lock().unwrap();
        versions.requests = 0;
        versions
            .current
            .iter_mut()
            .zip(rates.iter().cycle())
            .for_each(|(version, &rate)| *version += u32::from(random.f64() < rate));
        drop(versions);
        crawl(&["--refresh", "--due"])?;
        let Versions {
            current,
            served,
            requests,
        } = &*site.lock().unwrap();
        oldest
            .by_ref()
            .take(*requests)
            .for_each(|page| theirs[page] = current[page]);
        let share = |known: &[u32]| {
            known
                .iter()
                .zip(current)
                .filter(|(known, current)| known == current)
                .count() as f64
                / PAGES as f64
        };
        days.push([
            *requests as f64 / PAGES as f64,
            share(served),
            share(&theirs),
        ]);
    }
    let mean =
        |column: usize| 100.0 * days.iter().map(|day| day[column]).sum::<f64>() / DAYS as f64;
    let worst = |column: usize| 100.0 * days.iter().map(|day| day[column]).fold(1.0, f64::min);
    println!("requests: {:.1}% of those of full refreshes", mean(0));
    println!(
        "current after a run, with --due: {:.1}% (worst day {:.1}%, last day {:.1}%)",
        mean(1),
        worst(1),
        100.0 * days[DAYS - 1][1]
    );
    println!(
        "current after a run, oldest first: {:.1}% (worst day {:.1}%)",
        mean(2),
        worst(2)
    );
    Ok(())
}
