//! Crawlers take turns on one site, and nginx's log says what each one fetched.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::crawlers::{Crawler, Job, build_spider};
use crate::measure::{Cost, measure, median};
use crate::nginx::{Nginx, UNLINKED_HOST};
use crate::sites::Site;
use crate::{Options, work_dir};

#[derive(Clone, Copy, PartialEq)]
pub enum Race {
    Http,
    /// With HTTP/2 on offer.
    Https,
    Warc,
}

struct Run {
    cost: Cost,
    /// The site's pages that were not fetched.
    missed: Vec<String>,
    requests: usize,
}

impl Race {
    pub fn run(self, site: &Site, options: &Options) -> Result<()> {
        use Crawler::*;
        let mut crawlers = match self {
            Self::Http | Self::Https => vec![Bloomcrawl, Wget2, Spider, Curl],
            Self::Warc => vec![Bloomcrawl, Wget],
        };
        crawlers.retain(|crawler| options.only.is_empty() || options.only.contains(crawler));
        if crawlers.contains(&Spider) {
            build_spider(options)?;
        }
        let mut track = Track::new(self, site)?;
        let mut results: Vec<_> = crawlers.into_iter().map(|c| (c, Vec::new())).collect();
        // Interleaved, so that a noisy minute falls on all alike.
        for _ in 0..options.rounds {
            for (crawler, runs) in &mut results {
                runs.push(track.run(*crawler, options)?);
            }
        }
        report(site, &results)
    }
}

struct Track<'a> {
    race: Race,
    site: &'a Site,
    nginx: Nginx,
    origin: String,
    log: File,
}

impl<'a> Track<'a> {
    fn new(race: Race, site: &'a Site) -> Result<Self> {
        let (scheme, tls) = match race {
            Race::Https => ("https", "ssl http2"),
            _ => ("http", ""),
        };
        // Real manuals link to the outside, and to other ports of 127.0.0.1, which wget2 would take
        // for the same site. The second server is every crawler's proxy for all other hosts, so
        // that a request for one goes nowhere and is noticed.
        let nginx = Nginx::start(&format!(
            "log_format brief escape=none '$status $uri';
             sendfile on; tcp_nopush on; keepalive_requests 1000000; log_not_found off;
             open_file_cache max=8000;
             server {{
                 listen {UNLINKED_HOST}:PORT {tls} backlog=1024; root \"{}\";
                 access_log site.log brief buffer=256k flush=50ms;
             }}
             server {{ listen 127.0.0.1:PORT; access_log outside.log; return 403; }}",
            site.root.display()
        ));
        let origin = format!("{scheme}://{UNLINKED_HOST}:{}", nginx.port);
        let mut list = String::new();
        for path in &site.pages {
            let mut url = url::Url::parse(&origin)?;
            url.set_path(&path.replace('%', "%25"));
            list += &format!("url = \"{url}\"\n");
        }
        fs::write(nginx.file("pages.curl"), list)?;
        let log = File::open(nginx.file("site.log"))?;
        Ok(Self {
            race,
            site,
            nginx,
            origin,
            log,
        })
    }

    fn run(&mut self, crawler: Crawler, options: &Options) -> Result<Run> {
        let output_dir = tempfile::tempdir_in(work_dir()?)?;
        let memory_dir = tempfile::tempdir_in("/dev/shm")?;
        let job = Job {
            race: self.race,
            seed: &format!("{}/index.html", self.origin),
            ca_file: &self.nginx.ca_file(),
            page_list: &self.nginx.file("pages.curl"),
            output_dir: output_dir.path(),
            memory_dir: memory_dir.path(),
        };
        let mut command = crawler.command(&job, options)?;
        let proxy = format!("http://127.0.0.1:{}", self.nginx.port);
        command.envs([("http_proxy", &proxy), ("https_proxy", &proxy)]);
        command.env("no_proxy", UNLINKED_HOST);
        let cost = measure(&command, output_dir.path(), crawler.good_statuses())?;

        // Long enough for nginx to flush its log.
        sleep(Duration::from_millis(200));
        let outside = fs::read_to_string(self.nginx.file("outside.log"))?;
        ensure!(
            outside.is_empty(),
            "{crawler} left the site: {outside:.300}"
        );
        let mut log = Vec::new();
        self.log.read_to_end(&mut log)?;
        let log = String::from_utf8_lossy(&log);
        let fetched: HashSet<&str> = (log.lines())
            .filter_map(|line| line.strip_prefix("200 "))
            .collect();
        let pages = self.site.pages.iter();
        Ok(Run {
            cost,
            missed: pages
                .filter(|path| !fetched.contains(path.as_str()))
                .cloned()
                .collect(),
            requests: log.lines().count(),
        })
    }
}

/// A peer that misses pages is marked, and credited with those it got. We may miss none.
fn report(site: &Site, results: &[(Crawler, Vec<Run>)]) -> Result<()> {
    let rate = |run: &Run| (site.pages.len() - run.missed.len()) as f64 / run.cost.seconds;
    let ours = results.iter().find(|(c, _)| *c == Crawler::Bloomcrawl);
    let our_rate = ours.map(|(_, runs)| median(runs.iter().map(rate)));
    println!("{} reachable pages; medians", site.pages.len());
    println!("crawler      pages/s  slowest  fastest    CPU s  peak MB requests  ours/theirs");
    for (crawler, runs) in results {
        let typical = |figure: &dyn Fn(&Run) -> f64| median(runs.iter().map(figure));
        let ratio = our_rate.map(|ours| format!("{:.2}x", ours / typical(&rate)));
        let worst = runs
            .iter()
            .map(|run| &run.missed)
            .max_by_key(|missed| missed.len());
        let coverage = match worst.map(Vec::as_slice) {
            Some(missed @ [first, ..]) => format!("MISSED {}, such as {first}", missed.len()),
            _ => "whole site".to_owned(),
        };
        println!(
            "{crawler:<11}{:>9.0}{:>9.0}{:>9.0}{:>9.2}{:>9.0}{:>9.0}{:>13}  {coverage}",
            typical(&rate),
            runs.iter().map(rate).fold(f64::INFINITY, f64::min),
            runs.iter().map(rate).fold(0.0, f64::max),
            typical(&|run| run.cost.cpu_seconds),
            typical(&|run| run.cost.peak_mb),
            typical(&|run| run.requests as f64),
            ratio.unwrap_or_default(),
        );
    }
    let is_whole = ours.is_none_or(|(_, runs)| runs.iter().all(|run| run.missed.is_empty()));
    ensure!(is_whole, "bloomcrawl missed pages");
    Ok(())
}
