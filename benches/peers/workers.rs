//! A crawl shared through Redis: what one worker costs, and what more of them gain.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::generated::{Answer, Generated};
use crate::measure::{measure, median};
use crate::redis::Redis;
use crate::sites::{small_page, small_page_number};
use crate::{Options, work_dir};

/// Some hosts that each have the same small site.
struct Web {
    server: Generated,
    hosts: usize,
    pages: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let fast = Web::start(12, 10_000, Duration::ZERO)?;
    let (mut alone, mut shared, mut bytes) = (Vec::new(), Vec::new(), 0.0);
    for _ in 0..options.rounds {
        alone.push(fast.crawl(None, 1, "256", options)?);
        let redis = Redis::start(&["--appendonly", "yes"]);
        let before = used_memory(&redis);
        shared.push(fast.crawl(Some(&redis), 1, "256", options)?);
        bytes = (used_memory(&redis) - before) / (fast.hosts * fast.pages) as f64;
    }
    let (alone, shared) = (median(alone), median(shared));
    println!(
        "fast servers: {alone:.0} pages/s alone, {shared:.0} as one worker: {:.2}x",
        shared / alone
    );
    println!("Redis holds {bytes:.0} bytes for each finished URL");

    let slow = Web::start(48, 200, Duration::from_millis(50))?;
    let with = |workers| {
        slow.crawl(
            Some(&Redis::start(&["--appendonly", "yes"])),
            workers,
            "16",
            options,
        )
    };
    let (one, four) = (with(1)?, with(4)?);
    println!(
        "50 ms servers, --concurrency 16: {one:.0} pages/s with one worker, {four:.0} with four: {:.2}x",
        four / one
    );
    Ok(())
}

fn used_memory(redis: &Redis) -> f64 {
    let info = redis.command(&["info", "memory"]);
    info.lines()
        .find_map(|line| line.strip_prefix("used_memory:")?.parse().ok())
        .unwrap_or(f64::NAN)
}

impl Web {
    fn start(hosts: usize, pages: usize, delay: Duration) -> Result<Self> {
        let server = Generated::start(move |_, target| {
            Answer::page(
                small_page_number(target).map(|number| small_page(number, pages)),
                delay,
            )
        })?;
        Ok(Self {
            server,
            hosts,
            pages,
        })
    }

    /// Returns pages a second, from the first worker's start to the last one's end.
    fn crawl(
        &self,
        redis: Option<&Redis>,
        workers: usize,
        concurrency: &str,
        options: &Options,
    ) -> Result<f64> {
        let dirs = (0..workers)
            .map(|_| Ok(tempfile::tempdir_in(work_dir()?)?))
            .collect::<Result<Vec<_>>>()?;
        let mut command = Command::new(&options.bloomcrawl);
        command.args([
            "crawl",
            "--rate",
            "0",
            "--per-host",
            "4",
            "--concurrency",
            concurrency,
        ]);
        command.args(
            (1..=self.hosts)
                .map(|host| format!("http://127.2.0.{host}:{}/index.html", self.server.port)),
        );
        command.args(redis.map(|redis| format!("--redis={}", redis.url())));
        let start = Instant::now();
        std::thread::scope(|scope| {
            let runs: Vec<_> = dirs
                .iter()
                .map(|dir| scope.spawn(|| measure(&command, dir.path(), &[0])))
                .collect();
            runs.into_iter()
                .try_for_each(|run| run.join().expect("measuring does not panic").map(drop))
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let records = dirs
            .iter()
            .map(|dir| records(dir.path()))
            .sum::<Result<usize>>()?;
        ensure!(
            records == self.hosts * self.pages,
            "{records} records for {} pages",
            self.hosts * self.pages
        );
        Ok(records as f64 / seconds)
    }
}

fn records(parent: &Path) -> Result<usize> {
    Ok(std::fs::read_to_string(parent.join("crawl/pages.jsonl"))?
        .lines()
        .count())
}
