//! A directory to crawl into, and sites to crawl.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::server::{Hit, Response, Server};

/// The binary under test. `BLOOMCRAWL` names another, such as a release build.
pub fn binary() -> String {
    std::env::var("BLOOMCRAWL").unwrap_or_else(|_| env!("CARGO_BIN_EXE_bloomcrawl").into())
}

pub struct Dir(tempfile::TempDir);

impl Dir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A file in the crawl's directory.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("crawl").join(name)
    }

    /// Writes a file beside the crawl's directory, and returns its path.
    pub fn beside(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    /// Runs in the parent folder, so that `--dir` has its default.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for variable in ["http_proxy", "https_proxy", "all_proxy"] {
            command
                .env_remove(variable)
                .env_remove(variable.to_uppercase());
        }
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        finish(self.program(&binary()).args(args).spawn().unwrap())
    }

    /// Starts a crawl in this directory, with no rate limit unless `args` has one.
    pub fn spawn(&self, args: &[&str]) -> Child {
        let rate: &[&str] = if args.contains(&"--rate") {
            &[]
        } else {
            &["--rate", "0"]
        };
        self.program(&binary())
            .args(["crawl", "--dir", "crawl"])
            .args(rate)
            .args(args)
            .spawn()
            .unwrap()
    }

    /// Crawls, expects an exit status, and returns the messages.
    #[track_caller]
    pub fn crawl_to(&self, status: i32, args: &[&str]) -> String {
        expect(status, &finish(self.spawn(args)))
    }

    #[track_caller]
    pub fn crawl(&self, args: &[&str]) -> String {
        self.crawl_to(0, args)
    }

    pub fn records(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.file("pages.jsonl")).unwrap();
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Each record's path and query, sorted, repeats kept.
    pub fn paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.records().iter().map(path_of).collect();
        paths.sort();
        paths
    }

    /// The one record of a path.
    #[track_caller]
    pub fn record(&self, path: &str) -> Value {
        let mut found: Vec<_> = self
            .records()
            .into_iter()
            .filter(|record| path_of(record) == path)
            .collect();
        assert_eq!(found.len(), 1, "records of {path}: {found:?}");
        found.remove(0)
    }

    #[track_caller]
    pub fn export(&self, args: &[&str]) -> Vec<Value> {
        let output = self.run(&[&["export"], args].concat());
        expect(0, &output);
        serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    }

    pub fn stats(&self) -> Value {
        serde_json::from_slice(&self.run(&["stats", "--json"]).stdout).unwrap()
    }

    /// Checks a finished crawl of `pages` pages: one record each, and counters that add up.
    #[track_caller]
    pub fn assert_whole(&self, pages: usize) {
        let (paths, stats) = (self.paths(), self.stats());
        assert_eq!(
            paths.iter().collect::<BTreeSet<_>>().len(),
            pages,
            "distinct records"
        );
        assert_eq!(paths.len(), pages, "records");
        let number = |value: &Value| value.as_u64().unwrap() as usize;
        let sum = |map: &Value| map.as_object().unwrap().values().map(number).sum::<usize>();
        let links = &stats["links"];
        assert_eq!(
            (
                number(&stats["pages"]),
                sum(&stats["statuses"]),
                number(&stats["queued"])
            ),
            (pages, pages, 0),
            "{stats}"
        );
        assert_eq!(
            number(&links["new"]),
            pages + sum(&stats["skips"]),
            "{stats}"
        );
        assert_eq!(
            number(&links["duplicate"]),
            sum(&stats["duplicates"]),
            "{stats}"
        );
        assert_eq!(number(&links["found"]) * 2, sum(links), "{stats}");
    }
}

pub fn path_of(record: &Value) -> String {
    let url = record["url"].as_str().unwrap();
    format!("/{}", url.splitn(4, '/').nth(3).unwrap())
}

/// Waits for a process, but not for ever.
pub fn finish(mut child: Child) -> Output {
    let drain = |pipe: Option<Box<dyn std::io::Read + Send>>| {
        std::thread::spawn(move || {
            pipe.map_or_default(|pipe| std::io::read_to_string(pipe).unwrap().into_bytes())
        })
    };
    let stdout = drain(child.stdout.take().map(|pipe| Box::new(pipe) as _));
    let stderr = drain(child.stderr.take().map(|pipe| Box::new(pipe) as _));
    let deadline = Instant::now() + Duration::from_secs(300);
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            child.kill().unwrap();
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Output {
        status: child.wait().unwrap(),
        stdout: stdout.join().unwrap(),
        stderr: stderr.join().unwrap(),
    }
}

#[track_caller]
pub fn expect(status: i32, output: &Output) -> String {
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{messages}");
    messages
}

pub fn signal(child: &Child, name: &str) {
    let command = format!("kill -{name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &command])
            .status()
            .unwrap()
            .success()
    );
}

pub fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn anchors(hrefs: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    hrefs
        .into_iter()
        .map(|href| format!("<a href=\"{}\">link</a>\n", href.as_ref()))
        .collect()
}

pub fn links(hrefs: impl IntoIterator<Item = impl AsRef<str>>) -> Response {
    Response::html(anchors(hrefs))
}

/// Serves `page` by path and query, and 404 for a robots.txt or sitemap that it gives `None` for.
/// Any other path that it gives `None` for is a page with no links.
pub fn site(page: impl Fn(&str) -> Option<Response> + Send + Sync + 'static) -> Server {
    Server::start(move |request| page(&request.target).unwrap_or_else(|| plain(&request.target)))
}

pub fn plain(target: &str) -> Response {
    if is_page(target) {
        Response::html(format!("<p>{target}"))
    } else {
        Response::status(404)
    }
}

pub fn is_page(target: &str) -> bool {
    !matches!(target, "/robots.txt" | "/sitemap.xml")
}

/// Page `n` of a tree of `pages`: it links ten children, its parent, and a tracked spelling of another.
pub fn tree_page(target: &str, pages: usize) -> Option<Response> {
    let number: usize = target.strip_prefix('/')?.parse().ok()?;
    let children = (number * 10 + 1..=number * 10 + 10)
        .filter(|&child| child < pages)
        .map(|child| format!("/{child}"));
    Some(links(children.chain([
        format!("/{}#top", number / 10),
        "/0?utm_source=x".into(),
    ])))
}

pub fn tree(pages: usize) -> Server {
    site(move |target| tree_page(target, pages))
}

pub fn page_hits(server: &Server) -> Vec<Hit> {
    server
        .log()
        .into_iter()
        .filter(|hit| is_page(&hit.target))
        .collect()
}

/// How often each page was requested.
pub fn requests(server: &Server) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    page_hits(server)
        .into_iter()
        .for_each(|hit| *counts.entry(hit.target).or_default() += 1);
    counts
}

/// The pages that were requested, sorted, repeats kept.
pub fn requested(server: &Server) -> Vec<String> {
    let mut targets: Vec<_> = page_hits(server)
        .into_iter()
        .map(|hit| hit.target)
        .collect();
    targets.sort();
    targets
}

/// Words that are the same for the same seed, and like no other seed's.
pub fn prose(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..40)
        .map(|_| (0..6).map(|_| random.lowercase()).collect::<String>() + " ")
        .collect()
}
