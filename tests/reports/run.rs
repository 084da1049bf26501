//! A site, and a folder in which the binary crawls it.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

use crate::support::server::{Request, Response, Server};

pub struct Site {
    pub server: Server,
    folder: tempfile::TempDir,
}

/// A page with a title and links.
pub fn page(title: &str, links: &[&str]) -> Response {
    let links = links
        .iter()
        .map(|href| format!("<a href='{href}'>link</a>"));
    Response::html(format!(
        "<title>{title}</title>{}",
        String::from_iter(links)
    ))
}

pub fn not_found() -> Response {
    Response::status(404)
}

impl Site {
    pub fn new(handler: impl Fn(&str) -> Response + Send + Sync + 'static) -> Self {
        Self::of_requests(move |request| handler(&request.target))
    }

    pub fn of_requests(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self {
            server: Server::start(handler),
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `args` is split at spaces, and `~` stands for the site's origin.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bloomcrawl"));
        let args = args.replace('~', &self.server.url(""));
        command.args(args.split_whitespace());
        command.current_dir(self.folder.path());
        command
    }

    /// The output of a run that must succeed, with `~` for the site's origin.
    pub fn ok(&self, args: &str) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(args).output().unwrap();
        assert!(
            status.success(),
            "{args}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout)
            .unwrap()
            .replace(&self.server.url(""), "~")
    }

    /// The message of a run that must end with `code`, having printed no data.
    pub fn fails(&self, args: &str, code: i32) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{args}");
        assert_eq!(output.stdout, b"");
        String::from_utf8(output.stderr).unwrap()
    }

    /// One request at a time, so that the order of discovery is the order of the links.
    pub fn crawl(&self, args: &str) {
        self.ok(&format!("crawl --rate 0 --per-host 1 --retries 0 {args}"));
    }

    pub fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{args} --json"))).unwrap()
    }

    /// The exported records by URL. None may come twice.
    pub fn records(&self, args: &str) -> HashMap<String, Value> {
        let mut records = HashMap::new();
        for line in self.ok(&format!("export {args}")).lines() {
            let record: Value = serde_json::from_str(line).unwrap();
            let url = record["url"].as_str().unwrap().to_owned();
            assert!(records.insert(url, record).is_none(), "twice: {line}");
        }
        records
    }

    /// The named columns of an exported CSV, joined with `|`, as sorted lines.
    pub fn csv(&self, args: &str, columns: &str) -> Vec<String> {
        let text = self.ok(&format!("export {args}"));
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let rows = reader.deserialize::<HashMap<String, String>>().map(|row| {
            let row = row.unwrap();
            Vec::from_iter(columns.split(' ').map(|name| &*row[name])).join("|")
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort();
        rows
    }

    pub fn table(&self, name: &str, columns: &str) -> Vec<String> {
        self.csv(&format!("--table {name}"), columns)
    }

    pub fn report(&self, args: &str) -> scraper::Html {
        self.ok(&format!("report {args} -o report.html"));
        scraper::Html::parse_document(&fs::read_to_string(self.path("report.html")).unwrap())
    }
}

/// The text of each element that a selector matches.
pub fn texts(html: &scraper::Html, selector: &str) -> Vec<String> {
    let selector = scraper::Selector::parse(selector).unwrap();
    let text = |element: scraper::ElementRef| String::from_iter(element.text()).trim().into();
    html.select(&selector).map(text).collect()
}
