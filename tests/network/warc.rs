//! Archives of real exchanges, read back by a parser of the tests' own and by warcio and pywb.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use bloomcrawl::fetch::{Fetcher, Trust};
use bloomcrawl::warc::{Archive, ArchiveEnd, Capture, Original, Stored, read_body};
use flate2::bufread::GzDecoder;
use sha1::{Digest, Sha1};
use tempfile::TempDir;

use crate::common::*;
use crate::support::server::{Response, Server};

const PAGE: &str = "<h1>A page</h1>\r\n\r\n";

/// A server and an archive of what is fetched from it.
struct Session {
    server: Server,
    fetcher: Fetcher,
    trust: Trust,
    dir: TempDir,
    archive: Archive,
    clock: SystemTime,
}

impl Session {
    fn new() -> Self {
        let server = Server::start(|request| match request.target.as_str() {
            "/gzip" => Response::html(PAGE).gzipped().chunked(),
            "/large" => Response::bytes("video/mp4", noise(1 << 20)),
            "/cut" => Response::raw(|stream| {
                stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
            }),
            "/moved" => Response::redirect(301, "/"),
            "/unchanged" => Response::status(304),
            _ => Response::html(PAGE).header("Set-Cookie", "sid=hunter2"),
        });
        let dir = TempDir::new().unwrap();
        Self {
            server,
            trust: NAMED.clone(),
            fetcher: fetcher_with(|settings| settings.body_memory = 100_000),
            archive: Archive::open(dir.path(), ArchiveEnd::default()).unwrap(),
            dir,
            clock: SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000),
        }
    }

    /// Archives the reply for `path` as that of `url`.
    async fn store_as(&mut self, url: &str, path: &str, original: Option<&Original>) -> Original {
        self.clock += Duration::from_secs(60);
        let reply = get_as(&self.fetcher, &self.server.url(path), &self.trust)
            .await
            .unwrap();
        let capture = Capture::of(url, self.clock, &reply, self.dir.path()).unwrap();
        Original {
            url: url.to_owned(),
            at: self.clock,
            stored: self.archive.write(capture, original).unwrap(),
        }
    }

    async fn store(&mut self, path: &str, original: Option<&Original>) -> Original {
        let url = format!("http://site.test{path}");
        self.store_as(&url, path, original).await
    }

    fn reopen(self, end: ArchiveEnd, file_bytes: u64) -> Self {
        drop(self.archive);
        let archive = Archive::open(self.dir.path(), end).unwrap();
        let archive = archive.rotate_at(file_bytes);
        Self { archive, ..self }
    }

    fn files(&self) -> Vec<PathBuf> {
        let paths = self.dir.path().read_dir().unwrap();
        let mut paths: Vec<_> = paths.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|end| end == "gz"));
        paths.sort();
        paths
    }

    fn records(&mut self, kind: &str) -> Vec<Record> {
        self.archive.finish().unwrap();
        let mut records = Vec::new();
        for path in self.files() {
            let mut file = BufReader::new(File::open(path).unwrap());
            let first = records.len();
            while !file.fill_buf().unwrap().is_empty() {
                records.push(Record::read(&mut file));
            }
            assert_eq!(records[first].field("WARC-Type"), Some("warcinfo"));
        }
        records.retain(|record| record.field("WARC-Type") == Some(kind));
        records
    }

    fn body(&self, stored: Stored) -> Vec<u8> {
        read_body(self.dir.path(), stored).unwrap()
    }

    /// The URLs in the index, once each line has led to a record for its URL.
    fn indexed_urls(&mut self) -> Vec<String> {
        self.archive.finish().unwrap();
        let index = fs::read_to_string(self.dir.path().join("index.cdxj")).unwrap();
        assert!(index.lines().is_sorted());
        let url_of = |line: &str| {
            let json: serde_json::Value = line.splitn(3, ' ').last().unwrap().parse().unwrap();
            let field = |name| json[name].as_str().unwrap();
            let file = fs::read(self.dir.path().join(field("filename"))).unwrap();
            let [offset, length] = ["offset", "length"].map(|name| field(name).parse().unwrap());
            let record = Record::read(&mut &file[offset..offset + length]);
            assert_eq!(record.field("WARC-Target-URI"), Some(field("url")));
            field("url").to_owned()
        };
        index.lines().map(url_of).collect()
    }
}

struct Record {
    header: String,
    block: Vec<u8>,
}

impl Record {
    /// Reads one gzip member, which must be one whole record with the right digest.
    fn read(file: &mut impl BufRead) -> Self {
        let mut member = Vec::new();
        GzDecoder::new(file).read_to_end(&mut member).unwrap();
        let (header, block) = split_head(member.strip_suffix(b"\r\n\r\n").unwrap());
        let record = Self {
            header,
            block: block.to_vec(),
        };
        assert!(record.header.starts_with("WARC/1.1\r\n"));
        let length = block.len().to_string();
        assert_eq!(record.field("Content-Length"), Some(&*length));
        assert_eq!(record.field("WARC-Block-Digest"), Some(&*sha1(block)));
        record
    }

    fn field(&self, name: &str) -> Option<&str> {
        let mut lines = self.header.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

fn split_head(bytes: &[u8]) -> (String, &[u8]) {
    let end = memchr::memmem::find(bytes, b"\r\n\r\n").unwrap() + 4;
    (String::from_utf8_lossy(&bytes[..end]).into(), &bytes[end..])
}

fn sha1(bytes: &[u8]) -> String {
    let digest = data_encoding::BASE32.encode(&Sha1::digest(bytes));
    format!("sha1:{digest}")
}

#[tokio::test]
async fn stored_headers_match_the_stored_body() {
    let mut session = Session::new();
    let cases = [
        ("/gzip", PAGE.into(), None),
        ("/large", noise(1 << 20), None),
        ("/cut", b"half".to_vec(), Some("disconnect")),
        ("/moved", Vec::new(), None),
    ];
    for (path, body, truncated) in cases {
        let stored = session.store(path, None).await.stored;
        let response = session.records("response").pop().unwrap();
        let (head, payload) = split_head(&response.block);
        assert!(payload == body && session.body(stored) == body, "{path}");
        assert!(head.contains(&format!("content-length: {}\r\n", body.len())));
        assert!(!head.contains("-encoding"), "{head}");
        assert_eq!(response.field("WARC-Payload-Digest"), Some(&*sha1(&body)));
        assert_eq!(response.field("WARC-Truncated"), truncated);
        let request = session.records("request").pop().unwrap();
        let id = response.field("WARC-Record-ID");
        assert_eq!(request.field("WARC-Concurrent-To"), id);
    }
}

#[tokio::test]
async fn revisits_refer_to_the_response_even_through_other_revisits() {
    let mut session = Session::new();
    let first = session.store("/", None).await;
    let copy = session.store("/gzip", Some(&first)).await;
    let unchanged = session.store("/unchanged", Some(&copy)).await;
    let different = session.store("/large", Some(&first)).await;

    let (responses, revisits) = (session.records("response"), session.records("revisit"));
    assert_eq!((responses.len(), revisits.len()), (2, 2));
    for (revisit, profile) in revisits.iter().zip(["payload-digest", "not-modified"]) {
        assert!(revisit.field("WARC-Profile").unwrap().ends_with(profile));
        for (theirs, ours) in [
            ("WARC-Record-ID", "WARC-Refers-To"),
            ("WARC-Target-URI", "WARC-Refers-To-Target-URI"),
            ("WARC-Date", "WARC-Refers-To-Date"),
            ("WARC-Payload-Digest", "WARC-Payload-Digest"),
        ] {
            assert_eq!(revisit.field(ours), responses[0].field(theirs));
        }
    }
    assert_eq!(session.body(unchanged.stored), PAGE.as_bytes());
    assert!(session.body(different.stored) == noise(1 << 20));
}

#[tokio::test]
async fn the_users_secrets_stay_out() {
    let mut session = Session::new();
    session.store("/", None).await;
    let anonymous = session.records("response").remove(0);
    assert!(split_head(&anonymous.block).0.contains("set-cookie"));

    let mut session = Session::new();
    session.trust.signed_in = true;
    session
        .trust
        .headers
        .insert("x-key", "hunter2".parse().unwrap());
    for _ in 0..2 {
        let url = "http://ann:hunter2@site.test/";
        session.store_as(url, "/", None).await;
    }
    assert_eq!(
        session.server.log()[1].header("cookie"),
        Some("sid=hunter2")
    );
    for record in ["request", "response"]
        .map(|kind| session.records(kind))
        .iter()
        .flatten()
    {
        let text = format!(
            "{}{}",
            record.header,
            String::from_utf8_lossy(&record.block)
        );
        assert!(!text.contains("hunter2"), "{text}");
    }
    assert_eq!(session.indexed_urls(), ["http://site.test/"; 2]);
}

#[tokio::test]
async fn reopening_at_any_commit_leaves_exactly_what_was_committed() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut session = Session::new();
    let (mut end, mut committed) = (ArchiveEnd::default(), Vec::new());
    for round in 0..12 {
        session = session.reopen(end, 3000);
        for page in 0..rng.u32(0..5) {
            let path = format!("/{}-{round}-{page}", rng.u8(..));
            committed.push(session.store(&path, None).await.url);
            end = session.archive.flush().unwrap();
        }
        for _ in 0..rng.u32(1..6) {
            session.store("/lost", None).await;
        }
        let uncommitted = session.archive.flush().unwrap();
        if rng.bool() {
            session.archive.finish().unwrap();
        }
        let last = File::options()
            .write(true)
            .open(session.files().pop().unwrap());
        let last = last.unwrap();
        last.set_len(last.metadata().unwrap().len() - 9).unwrap();
        assert!(end.is_on_disk(session.dir.path()));
        assert!(Archive::open(session.dir.path(), uncommitted).is_err());
    }
    session = session.reopen(end, 3000);
    let responses = session.records("response");
    let urls = responses.iter().flat_map(|r| r.field("WARC-Target-URI"));
    assert_eq!(urls.collect::<Vec<_>>(), committed);
    assert!(session.files().len() > 3);
    committed.sort();
    assert_eq!(session.indexed_urls(), committed);
}

/// An archive with every kind of record. Its first page is archived again as unchanged.
async fn varied_archive() -> Session {
    let mut session = Session::new().reopen(ArchiveEnd::default(), 100_000);
    let first = session.store("/Page?b=%2541&a", None).await;
    for path in ["/large", "/gzip", "/cut", "/moved"] {
        session.store(path, Some(&first)).await;
    }
    session
        .store_as(&first.url, "/unchanged", Some(&first))
        .await;
    session.archive.finish().unwrap();
    session
}

fn run(command: &mut Command) -> String {
    let output = command.output().expect("the program must be on PATH");
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{err}");
    out
}

#[tokio::test]
#[ignore = "needs warcio"]
async fn warcio_finds_no_fault() {
    let session = varied_archive().await;
    let report = run(Command::new("warcio")
        .args(["check", "-v"])
        .args(session.files()));
    assert!(report.matches("digest pass").count() >= 12, "{report}");
}

#[tokio::test]
#[ignore = "needs pywb"]
async fn pywb_replays_responses_and_both_kinds_of_revisit() {
    const REPLAY: &str = "
import sys
from pywb.apps.frontendapp import FrontEndApp
from werkzeug.test import Client
client = Client(FrontEndApp())
for path in sys.argv[1:]:
    sys.stdout.buffer.write(b''.join(client.get(path).response))
";
    let session = varied_archive().await;
    let home = TempDir::new().unwrap();
    let dir = session.dir.path().display();
    let config =
        format!("collections: {{crawl: {{index_paths: '{dir}', archive_paths: '{dir}/'}}}}");
    fs::write(home.path().join("config.yaml"), config).unwrap();
    let pages = [
        "/crawl/2000id_/http://site.test/Page?b=%2541&a",
        "/crawl/2100id_/http://site.test/Page?b=%2541&a",
        "/crawl/2100id_/http://site.test/gzip",
    ];
    let mut python = Command::new("python3");
    let replayed = run(python.current_dir(&home).args(["-c", REPLAY]).args(pages));
    assert_eq!(replayed.matches(PAGE).count(), pages.len(), "{replayed}");
}

#[tokio::test]
#[ignore = "needs pywb and the public test data"]
async fn the_index_has_the_keys_that_pywb_gives_real_urls() {
    let list = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/public/real-urls/urls.txt");
    let mut session = Session::new();
    let reply = get(&session.fetcher, &session.server.url("/")).await;
    let list = fs::read_to_string(list).unwrap();
    // The URLs only label one reply from the test's own server.
    for url in list.lines().filter(|url| url.contains(['?', '%', '('])) {
        let capture = Capture::of(url, session.clock, &reply, session.dir.path()).unwrap();
        session.archive.write(capture, None).unwrap();
    }
    session.archive.finish().unwrap();
    let theirs = run(Command::new("cdx-indexer")
        .args(["-j", "-s"])
        .args(session.files()));
    let ours = fs::read_to_string(session.dir.path().join("index.cdxj")).unwrap();
    assert!(ours.lines().count() > 1000 && ours.lines().count() == theirs.lines().count());
    for (ours, theirs) in ours.lines().zip(theirs.lines()) {
        assert_eq!(ours.split(" {").next(), theirs.split(" {").next());
    }
}
