//! `dedup` from file to file, beside `huniq` if that is on the PATH.
//!
//! `cargo bench --bench dedup -- [--urls FILE] [CASE]...` runs the cases `small`, `plain`,
//! `queries`, `large` and `approximate`, or those named. Lists are built in the temporary folder
//! from the real URLs in FILE, and each output is checked against the one known by construction.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use xxhash_rust::xxh3::Xxh3;

/// The share of lines that are a new page. The others repeat any earlier page with equal chance.
const NEW_SHARE: f64 = 0.432;
/// The share of repeats that are spelled another way.
const RESPELLED_SHARE: f64 = 0.16;

#[derive(Parser)]
struct Args {
    #[arg(default_values = ["small", "plain", "queries", "large", "approximate"])]
    cases: Vec<String>,
    /// Real URLs, one a line
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/public/real-urls/urls.txt"))]
    urls: PathBuf,
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    /// Every URL has unsorted parameters and escapes to rewrite.
    Queries,
}

struct Input {
    folder: tempfile::TempDir,
    pages: u64,
    /// The hash of the right output.
    expected: u64,
}

impl Input {
    fn build(real: &[String], lines: u64, style: Style) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut file = BufWriter::new(File::create(folder.path().join("in"))?);
        let (mut random, mut pages, mut expected) = (fastrand::Rng::with_seed(1), 0, Xxh3::new());
        for _ in 0..lines {
            let is_new = pages == 0 || random.f64() < NEW_SHARE;
            let page = if is_new { pages } else { random.u64(..pages) };
            let mut url = page_url(&real[page as usize % real.len()], page, style);
            if !is_new && random.f64() < RESPELLED_SHARE {
                respell(&mut url, &mut random);
            }
            url.push('\n');
            file.write_all(url.as_bytes())?;
            if is_new {
                pages += 1;
                expected.update(url.as_bytes());
            }
        }
        let file = file.into_inner()?;
        file.sync_all()?;
        println!(
            "\n{lines} lines, {:.1} MB, {pages} pages",
            file.metadata()?.len() as f64 / 1e6
        );
        Ok(Self {
            folder,
            pages,
            expected: expected.digest(),
        })
    }

    /// Prints the median of `runs`, and returns its seconds, its lines, and whether it was right.
    fn time(&self, label: &str, runs: usize, command: &[&str]) -> Result<(f64, u64, bool)> {
        let out = self.folder.path().join("out");
        let mut measured = (0..runs)
            .map(|_| run(command, &self.folder.path().join("in"), &out))
            .collect::<Result<Vec<_>>>()?;
        measured.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, peak) = (
            measured[runs / 2].0,
            measured.iter().map(|run| run.1).max().unwrap_or(0),
        );
        let (mut lines, mut hash) = (0, Xxh3::new());
        for line in BufReader::new(File::open(out)?).split(b'\n') {
            hash.update(&line?);
            hash.update(b"\n");
            lines += 1;
        }
        println!(
            "  {label:<34}{seconds:>8.3} s{:>7.0} MB{lines:>11} lines out",
            peak as f64 / 1e6
        );
        Ok((seconds, lines, hash.digest() == self.expected))
    }

    fn ours(&self, runs: usize, flags: &[&str]) -> Result<(f64, u64, bool)> {
        let command = [&[env!("CARGO_BIN_EXE_bloomcrawl"), "dedup"], flags].concat();
        self.time(&format!("dedup {}", flags.join(" ")), runs, &command)
    }

    fn exact(&self, runs: usize) -> Result<f64> {
        let (seconds, _, is_right) = self.ours(runs, &[])?;
        ensure!(
            is_right,
            "the output is not the first spelling of each page"
        );
        Ok(seconds)
    }

    fn against_huniq(&self, runs: usize) -> Result<f64> {
        let ours = self.exact(runs)?;
        match self.time("huniq", runs, &["huniq"]) {
            Ok((theirs, ..)) => println!("  {:.1}x huniq's speed", theirs / ours),
            Err(error) => println!("  no comparison: {error:#}"),
        }
        Ok(ours)
    }
}

/// A real URL, made into page number `page` by a last path segment.
fn page_url(real: &str, page: u64, style: Style) -> String {
    let real = real.split('#').next().unwrap_or(real);
    let (path, query) = real.split_at(real.find('?').unwrap_or(real.len()));
    let path = path.trim_end_matches('/');
    match style {
        Style::Plain => format!("{path}/{page}{query}"),
        Style::Queries => format!(
            "{path}/%7e{page}?q=caf%c3%a9+au%20lait&page={}&from=%2fa%2fb&lang=en",
            page % 50
        ),
    }
}

fn respell(url: &mut String, random: &mut fastrand::Rng) {
    match random.u8(..5) {
        0 | 1 => url.push_str(&format!("#part-{}", random.u8(..4))),
        2 | 3 => url.push_str(&format!(
            "{}utm_source=list{}",
            if url.contains('?') { '&' } else { '?' },
            random.u8(..4)
        )),
        _ => url[..4].make_ascii_uppercase(),
    }
}

/// Seconds, and peak memory in bytes where the system shows it.
fn run(command: &[&str], input: &Path, output: &Path) -> Result<(f64, u64)> {
    let output = File::create(output)?;
    // Every size starts with its list in the page cache, which a long one may have left.
    io::copy(&mut File::open(input)?, &mut io::sink())?;
    let input = File::open(input)?;
    let started = Instant::now();
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .stdin(input)
        .stdout(output)
        .stderr(Stdio::null())
        .spawn()
        .with_context(|| command[0].to_owned())?;
    let status = format!("/proc/{}/status", child.id());
    let watcher = thread::spawn(move || {
        let peak = || -> Option<u64> {
            let text = fs::read_to_string(&status).ok()?;
            thread::sleep(Duration::from_millis(2));
            text.split("VmHWM:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        };
        std::iter::from_fn(peak).max().unwrap_or(0) * 1024
    });
    ensure!(child.wait()?.success(), "{} failed", command[0]);
    Ok((started.elapsed().as_secs_f64(), watcher.join().unwrap_or(0)))
}

fn main() -> Result<()> {
    let args = Args::parse();
    let real = fs::read_to_string(&args.urls).context("name a list of real URLs with --urls")?;
    let real: Vec<String> = real.lines().map(String::from).collect();
    let five_million = || Input::build(&real, 5_000_000, Style::Plain);
    for case in &args.cases {
        match case.as_str() {
            "small" => _ = Input::build(&real, 1_000, Style::Plain)?.against_huniq(21)?,
            "plain" => _ = five_million()?.against_huniq(3)?,
            "queries" => _ = Input::build(&real, 5_000_000, Style::Queries)?.against_huniq(3)?,
            "large" => {
                let base = five_million()?.exact(3)?;
                let large = Input::build(&real, 50_000_000, Style::Plain)?.exact(3)?;
                println!("  {:.1}x the time of 5 million", large / base);
            }
            "approximate" => {
                let input = five_million()?;
                input.ours(3, &["--approximate"])?;
                for rate in ["1e-2", "1e-4", "1e-6"] {
                    let (_, lines, _) = input.ours(
                        1,
                        &[
                            "--approximate",
                            "--filter-capacity",
                            "2000",
                            "--fp-rate",
                            rate,
                        ],
                    )?;
                    println!(
                        "  lost {} pages: {:.1e} of them",
                        input.pages - lines,
                        1.0 - lines as f64 / input.pages as f64
                    );
                }
            }
            other => anyhow::bail!("there is no case named {other}"),
        }
    }
    Ok(())
}
