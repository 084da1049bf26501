//! Lists of bare domains, many of them dead or troublesome, on default settings.

use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use crate::internet::Internet;
use crate::internet::Kind::{self, *};
use crate::measure::{Cost, measure};
use crate::redis::Redis;
use crate::{Options, work_dir};

const DEAD: [Kind; 5] = [Unnamed, Silent, Refusing, HttpOnly, BadCertificate];

/// A list, and how it is crawled.
#[derive(Default)]
struct Run<'a> {
    hosts: Vec<Kind>,
    flags: &'a [&'a str],
    /// With none, it is one process without Redis.
    workers: usize,
    open_files: Option<u32>,
}

/// `count` hosts of the kind `usual`, but for `others` spread among them, which take turns at `kinds`.
fn list(count: usize, usual: Kind, others: usize, kinds: &[Kind]) -> Run<'static> {
    let before = |host| host * others / count;
    let kind = |host| {
        if before(host + 1) > before(host) {
            kinds[before(host) % kinds.len()]
        } else {
            usual
        }
    };
    Run {
        hosts: (0..count).map(kind).collect(),
        ..Run::default()
    }
}

fn only(count: usize, kind: Kind) -> Run<'static> {
    list(count, kind, 0, &[])
}

/// A quarter of the list is dead: alone, ten times over, on workers, and beside Scrapy.
pub fn quarter_dead(options: &Options) -> Result<()> {
    let quarter = |count| list(count, Good, count / 4, &DEAD);
    let ours = quarter(2000).report("2,000 domains", options)?;
    let large = quarter(20_000).report("20,000 domains", options)?;
    let shared = Run {
        workers: 4,
        ..quarter(2000)
    }
    .report("2,000 domains, four workers", options)?;
    let (internet, dir) = quarter(2000).prepare()?;
    let spider = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/broad_crawl.py");
    let scrapy = measure(
        Command::new("scrapy").args(["runspider", spider, "--nolog"]),
        dir.path(),
        &[0],
    )?;
    print("2,000 domains, Scrapy", scrapy, &internet);
    let times = |other: Cost| other.seconds / ours.seconds;
    println!(
        "20,000 take {:.1} times as long, four workers {:.2} times, and Scrapy {:.1} times",
        times(large),
        times(shared),
        times(scrapy)
    );
    Ok(())
}

/// Hosts that could cost others their time, or the crawl its memory.
pub fn troublesome(options: &Options) -> Result<()> {
    let runs = [
        ("1,540 good", only(1540, Good)),
        (
            "1,540 good among 12,460 dead",
            list(
                14_000,
                Good,
                12_460,
                &[Unnamed, Refusing, Unnamed, BadCertificate, Silent],
            ),
        ),
        (
            "101 connections to one host",
            Run {
                flags: &["--rate=0"],
                ..only(1, Closing)
            },
        ),
        (
            "4,500 good among 500 slow, for 20 s",
            Run {
                flags: &["--max-time=20s"],
                ..list(5000, Good, 500, &[Slow])
            },
        ),
        (
            "1,000 with 1 MB in halves",
            list(1000, Gzip, 666, &[Brotli, Zstd]),
        ),
        (
            "a long base, in 16 MiB",
            Run {
                flags: &["--rate=0", "--memory=16MiB", "--per-host=24"],
                ..only(1, LongBase)
            },
        ),
        ("5,000 that want a cookie back", only(5000, Bouncing)),
        (
            "20 of 1,000 pages give 503, for 60 s",
            Run {
                flags: &["--rate=0", "--max-time=60s"],
                ..only(1, Patchy)
            },
        ),
        (
            "2,700 silent of 3,000, with 1,024 files",
            Run {
                open_files: Some(1024),
                ..list(3000, Good, 2700, &[Silent])
            },
        ),
    ];
    let is_wanted = |name: &str| options.row.as_ref().is_none_or(|row| name.contains(row));
    runs.iter()
        .filter(|(name, _)| is_wanted(name))
        .try_for_each(|(name, run)| run.report(name, options).map(drop))
}

impl Run<'_> {
    fn prepare(&self) -> Result<(Internet, tempfile::TempDir)> {
        let (internet, dir) = (Internet::start()?, tempfile::tempdir_in(work_dir()?)?);
        let names = self
            .hosts
            .iter()
            .enumerate()
            .map(|(number, kind)| format!("{kind}{number}.test\n"));
        std::fs::write(dir.path().join("seeds.txt"), String::from_iter(names))?;
        std::fs::write(dir.path().join("ca.pem"), &internet.authority_pem)?;
        Ok((internet, dir))
    }

    /// Crawls, and prints the cost of the slowest process.
    fn report(&self, name: &str, options: &Options) -> Result<Cost> {
        let ((internet, dir), redis) = (
            self.prepare()?,
            (self.workers > 0).then(|| Redis::start(&[])),
        );
        let limit = self
            .open_files
            .map_or_default(|files| format!("ulimit -n {files} && "));
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("{limit}exec \"$@\""), "sh"])
            .arg(&options.bloomcrawl)
            .args(["crawl", "--seeds", "../seeds.txt", "--ca-file", "../ca.pem"])
            .args(self.flags)
            .args(
                redis
                    .as_ref()
                    .map(|redis| format!("--redis={}", redis.url())),
            );
        let folders = Vec::from_iter(
            (0..self.workers.max(1)).map(|worker| dir.path().join(worker.to_string())),
        );
        folders.iter().try_for_each(std::fs::create_dir)?;
        let costs = std::thread::scope(|scope| {
            let runs = Vec::from_iter(
                folders
                    .iter()
                    .map(|folder| scope.spawn(|| measure(&command, folder, &[0]))),
            );
            runs.into_iter()
                .map(|run| run.join().expect("measuring does not panic"))
                .collect::<Result<Vec<_>>>()
        })?;
        let slowest = costs.iter().fold(costs[0], |most, &cost| {
            if cost.seconds > most.seconds {
                cost
            } else {
                most
            }
        });
        print(name, slowest, &internet);
        let mut recorded = HashSet::new();
        for folder in folders {
            let lines = std::fs::read_to_string(folder.join("crawl/pages.jsonl"))?;
            recorded.extend(
                lines
                    .lines()
                    .filter_map(|line| line.split('/').nth(2).map(String::from)),
            );
        }
        let is_cut_short = self.flags.iter().any(|flag| flag.starts_with("--max-time"));
        ensure!(
            is_cut_short || recorded.len() == self.hosts.len(),
            "only {} hosts have a record",
            recorded.len()
        );
        Ok(slowest)
    }
}

fn print(name: &str, cost: Cost, internet: &Internet) {
    println!(
        "{name}: {:.1} s, {:.1} s of CPU, peak {:.0} MB",
        cost.seconds, cost.cpu_seconds, cost.peak_mb
    );
    for (kind, pages) in internet
        .counts
        .pages
        .iter()
        .filter(|(_, pages)| pages.load(Relaxed) > 0)
    {
        let (queries, last) = (
            internet.counts.queries[kind].load(Relaxed),
            internet.counts.last_page_ms[kind].load(Relaxed),
        );
        println!(
            "  {kind}: {} pages by {:.1} s, {queries} DNS queries",
            pages.load(Relaxed),
            last as f64 / 1e3
        );
    }
}
