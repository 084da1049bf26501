//! Counts the requests that each crawler makes of real applications, and the content pages it gets.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

use crate::Options;
use crate::measure::{measure, median};
use crate::port::free_port;

/// Each application's script, and the most requests that bloomcrawl may need.
const APPS: [(&str, usize); 4] = [
    ("autoindex", 180),
    ("mediawiki", 500),
    ("wordpress", 700),
    ("cgit", 500),
];

/// Scrapy ignores a page's `nofollow`, so it may never end.
const MOST_FOR_SCRAPY: usize = 5000;

/// A running application. Its script takes a port and a folder, and writes `content-urls.txt` and
/// `access.log` there.
struct App {
    script: Child,
    folder: tempfile::TempDir,
    origin: String,
}

struct Count {
    requests: usize,
    missed: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let scripts = options
        .apps
        .as_ref()
        .context("name the folder of the applications' scripts with --apps")?;
    println!(
        "application  content   bloomcrawl (range)      wget -r       Scrapy   wget / bloomcrawl"
    );
    let (mut product, mut are_within_limits) = (1.0, true);
    for (name, limit) in APPS {
        let app = App::start(&scripts.join(format!("{name}.sh")))?;
        let mut ours = Vec::new();
        for _ in 0..options.rounds {
            let count = app.crawl(Command::new(&options.bloomcrawl).args([
                "crawl",
                &app.origin,
                "--rate",
                "0",
            ]))?;
            ensure!(
                count.missed == 0,
                "bloomcrawl missed {} pages of {name}",
                count.missed
            );
            ours.push(count.requests);
        }
        ours.sort_unstable();
        let wget = app.crawl(Command::new("wget").args([
            "--quiet",
            "-r",
            "-l",
            "0",
            "--no-directories",
            &app.origin,
        ]))?;
        let spider = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/follow_links.py");
        let scrapy = || {
            app.crawl(Command::new("scrapy").args([
                "runspider",
                spider,
                "--nolog",
                "-s",
                "ROBOTSTXT_OBEY=1",
                "-s",
                &format!("CLOSESPIDER_PAGECOUNT={MOST_FOR_SCRAPY}"),
                "-a",
                &format!("seed={}", app.origin),
            ]))
        };
        // It takes most of the time.
        let scrapy = options.only.is_empty().then(scrapy).transpose()?;
        let (middle, least, most) = (
            median(ours.iter().map(|&count| count as f64)),
            ours[0],
            ours[ours.len() - 1],
        );
        let ratio = wget.requests as f64 / middle;
        println!(
            "{name:12} {:7} {middle:8} ({least} to {most}) {wget:>12} {scrapy:>12} {ratio:12.1}",
            app.content()?.len(),
            wget = wget.describe(),
            scrapy = scrapy.map_or("not run".into(), |count| count.describe())
        );
        product *= ratio;
        are_within_limits &= most <= limit;
    }
    println!(
        "geometric mean: {:.1} times fewer than wget",
        product.powf(1.0 / APPS.len() as f64)
    );
    println!("Scrapy is stopped after {MOST_FOR_SCRAPY} replies");
    ensure!(are_within_limits, "a run took more requests than its limit");
    Ok(())
}

impl Count {
    fn describe(&self) -> String {
        match self.missed {
            0 => self.requests.to_string(),
            missed => format!("{}, missed {missed}", self.requests),
        }
    }
}

impl App {
    fn start(script: &Path) -> Result<Self> {
        let (folder, port) = (tempfile::tempdir()?, free_port());
        let mut command = Command::new("bash");
        // By default cgit tells crawlers to follow none of its links.
        command
            .arg(script)
            .arg(port.to_string())
            .arg(folder.path())
            .env("ROBOTS", "index, follow");
        let mut script = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(script.stderr.take().context("no pipe")?)
            .lines()
            .map_while(Result::ok);
        let app = Self {
            script,
            folder,
            origin: format!("http://127.0.0.1:{port}/"),
        };
        ensure!(
            lines.any(|line| line.starts_with("serving")),
            "the application did not start"
        );
        std::thread::spawn(|| lines.count());
        sleep(Duration::from_secs(2));
        Ok(app)
    }

    fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join(name))?)
    }

    fn content(&self) -> Result<Vec<String>> {
        Ok(self
            .read("content-urls.txt")?
            .lines()
            .map(|url| plain(url.trim_start_matches(&self.origin)))
            .collect())
    }

    fn crawl(&self, command: &mut Command) -> Result<Count> {
        let before = self.read("access.log")?.len();
        // wget ends with 8 if a link is broken.
        measure(command, tempfile::tempdir()?.path(), &[0, 8])?;
        sleep(Duration::from_millis(300));
        let log = self.read("access.log")?.split_off(before);
        let served = log
            .lines()
            .filter_map(|line| line.strip_prefix("200 GET ")?.split(' ').next());
        let served: HashSet<_> = served.map(plain).collect();
        Ok(Count {
            requests: log.lines().count(),
            missed: self
                .content()?
                .iter()
                .filter(|target| !served.contains(*target))
                .count(),
        })
    }
}

impl Drop for App {
    fn drop(&mut self) {
        // On this signal the script stops its servers.
        let _ = Command::new("kill")
            .arg(self.script.id().to_string())
            .status();
        let _ = self.script.wait();
    }
}

fn plain(target: &str) -> String {
    percent_decode_str(target.trim_matches('/'))
        .decode_utf8_lossy()
        .into_owned()
}
