//! Directories that earlier releases wrote must open whole. The fixtures are never regenerated:
//! a new format adds new ones, and a migration.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::common::*;
use crate::support::copy::copy_folder;
use crate::support::redis::Redis;
use crate::support::server::{Response, Server};

fn fixture(name: &str) -> Dir {
    let dir = Dir::new();
    copy_folder(&fixture_path(name), &dir.file(""));
    dir
}

fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

/// A proxy that answers for `fixture.test` with a tree.
fn fixture_site(pages: usize) -> Server {
    Server::start(move |request| {
        let path = request.target.strip_prefix("http://fixture.test");
        if path == Some("/robots.txt") {
            return Response::text("User-agent: *\nDisallow: /private");
        }
        path.and_then(|path| tree_page(path, pages))
            .unwrap_or_else(|| Response::status(404))
    })
}

/// Checks that a fixture still exports what the release that wrote it did, and returns what else it does.
fn exported_besides(dir: &Dir, name: &str) -> usize {
    let old = fs::read_to_string(fixture_path(&format!("{name}.export.jsonl"))).unwrap();
    let new = String::from_utf8(dir.run(&["export"]).stdout).unwrap();
    let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
    for (old, new) in old.iter().zip(&new) {
        let [old, new] = [old, new].map(|line| serde_json::from_str::<Value>(line).unwrap());
        old.as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(value, &new[field]));
    }
    new.len().checked_sub(old.len()).unwrap()
}

/// It was crawling a tree of 200 pages at `fixture.test`, with `--warc`. It was stopped once, which
/// left a checkpoint, and then killed, which left a tail.
#[test]
fn a_crawl_of_format_1_is_finished_with_or_without_its_checkpoint() {
    for has_checkpoint in [true, false] {
        let proxy = fixture_site(200);
        let dir = fixture("format-1/crawl");
        if !has_checkpoint {
            fs::remove_dir_all(dir.file("checkpoint")).unwrap();
        }
        let fetched = dir.stats()["pages"].as_u64().unwrap() as usize;
        let messages = dir.crawl(&["--proxy", &proxy.url("")]);
        assert!(messages.contains(if has_checkpoint {
            "upgrading"
        } else {
            "rebuilding"
        }));
        dir.assert_whole(200);
        // Besides the pages: robots.txt and the sitemap.
        assert_eq!((fetched, proxy.log().len()), (60, 140 + 2));
        assert_eq!(
            String::from_utf8(dir.run(&["export", "--bodies"]).stdout)
                .unwrap()
                .matches("utm_source")
                .count(),
            200
        );
    }
}

/// It was given `/0` to `/299`, and then told to forget `/7`.
#[test]
fn a_set_of_format_1_remembers() {
    let dir = fixture("format-1/set");
    let list = dir.beside(
        "urls.txt",
        (0..=300)
            .map(|n| format!("http://fixture.test/{n}?b=2&a=1\n"))
            .collect::<String>(),
    );
    let output = dir.run(&["dedup", &list, "--dir", "crawl"]);
    assert!(!expect(0, &output).contains("rebuilding"));
    assert_eq!(
        output.stdout,
        b"http://fixture.test/7?b=2&a=1\nhttp://fixture.test/300?b=2&a=1\n"
    );
}

/// It has every kind of entry that a crawl alone writes. It was finished and refreshed, and then killed
/// while the new seed `/hop` had a redirect to a tree of 30 pages in flight.
#[test]
fn every_entry_of_format_1_is_read_and_the_crawl_finishes_through_kills() {
    const NAME: &str = "format-1/every-entry";
    let stats: Value =
        serde_json::from_slice(&fs::read(fixture_path(&format!("{NAME}.stats.json"))).unwrap())
            .unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..6 {
        let (proxy, dir) = (fixture_site(30), fixture(NAME));
        if round % 2 == 1 {
            fs::remove_dir_all(dir.file("checkpoint")).unwrap();
        }
        let now = dir.stats();
        stats
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(value, &now[field]));
        assert_eq!(exported_besides(&dir, NAME), 0);
        let args = ["--proxy", &proxy.url("")];
        for _ in 0..round * 2 {
            let child = dir.spawn(&args);
            std::thread::sleep(Duration::from_micros(random.u64(..120_000)));
            kill(child);
        }
        dir.crawl(&args);
        assert_eq!(exported_besides(&dir, NAME), 31);
        assert_eq!(dir.record("/hop")["status"], 302);
        assert!(
            fs::read_to_string(dir.file("bloomcrawl.json"))
                .unwrap()
                .contains("\"format\": 2")
        );
        expect(0, &dir.run(&["report", "-o", "report.html"]));
    }
}

/// It had fetched 10 pages of a tree of 30, and `worker.rdb` is its Redis at that time.
#[test]
#[ignore = "needs redis-server"]
fn a_shared_crawl_of_format_1_is_finished() {
    let saved = tempfile::tempdir().unwrap();
    fs::copy(
        fixture_path("format-1/worker.rdb"),
        saved.path().join("dump.rdb"),
    )
    .unwrap();
    let redis = Redis::start(&["--dir", saved.path().to_str().unwrap()]);
    let (proxy, dir) = (fixture_site(30), fixture("format-1/worker"));
    dir.crawl(&[
        "--redis",
        &redis.url(),
        "--proxy",
        &proxy.url(""),
        "--max-pages",
        "none",
    ]);
    assert_eq!(
        (exported_besides(&dir, "format-1/worker"), proxy.log().len()),
        (20, 20 + 1)
    );
}

/// `serve` was given `/1` and `/2` in a named request, and then told to forget `/2`.
#[test]
fn a_served_set_of_format_1_remembers() {
    let dir = fixture("format-1/served-set");
    let list = dir.beside("urls.txt", "http://fixture.test/1\nhttp://fixture.test/2\n");
    assert_eq!(
        dir.run(&["dedup", &list, "--dir", "crawl"]).stdout,
        b"http://fixture.test/2\n"
    );
    assert_eq!(dir.stats()["duplicates"]["tracking"], 1);
}

/// Appends an entry as it is given, and then the last commit again.
fn append_entry(dir: &Dir, entry: &[u8]) {
    let mut journal = fs::read(dir.file("journal")).unwrap();
    let (mut at, mut commit) = (0, Vec::new());
    while let Some(length) = journal.get(at..at + 4) {
        let end = at + 9 + u32::from_le_bytes(length.try_into().unwrap()) as usize;
        (commit, at) = (journal[at + 8..end].to_vec(), end);
    }
    for record in [[&[0xE6], entry].concat(), commit] {
        let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(&record, journal.len() as u64) as u32;
        journal.extend((record.len() as u32 - 1).to_le_bytes());
        journal.extend(checksum.to_le_bytes());
        journal.extend(record);
    }
    fs::write(dir.file("journal"), journal).unwrap();
}

#[test]
fn a_field_of_a_later_release_is_passed_over_and_its_events_are_never_cut() {
    let (server, other, dir) = (tree(3), tree(2), Dir::new());
    dir.crawl(&[&server.url("/0")]);
    // Event 0 queues a task. Both the task and the entry have a last field that no release knows.
    let (url, keys) = (
        other.url("/1"),
        bloomcrawl::crawl::History::open(&dir.file("")).unwrap(),
    );
    let key = keys.key(&url).unwrap();
    let mut entry = minicbor::Encoder::new(Vec::new());
    entry
        .array(3)
        .unwrap()
        .array(2)
        .unwrap()
        .u8(0)
        .unwrap()
        .array(2)
        .unwrap();
    let mut task = bloomcrawl::crawldb::Task::default();
    (task.url, task.key, task.role) = (url, key, bloomcrawl::scope::Role::Seed);
    let mut task = minicbor::to_vec(task).unwrap();
    let unknown = 22 - (task[0] & 31);
    task[0] += unknown + 1;
    entry
        .writer_mut()
        .extend([task, vec![0xF6; unknown.into()]].concat());
    entry.str("a new field").unwrap().u8(0).unwrap();
    entry
        .encode([(key, (1, false, false, false), true)])
        .unwrap()
        .str("another")
        .unwrap();
    append_entry(&dir, entry.writer());
    dir.crawl(&["--allow-private"]);
    assert!(requested(&other).contains(&"/1".into()));

    append_entry(&dir, &minicbor::to_vec(((999, [0; 0]), [0; 0])).unwrap());
    let journal = fs::read(dir.file("journal")).unwrap();
    assert!(dir.crawl_to(1, &[]).contains("upgrade bloomcrawl"));
    assert_eq!(fs::read(dir.file("journal")).unwrap(), journal);
}

#[test]
fn a_directory_of_format_1_reads_the_same_after_compacting() {
    for name in ["crawl", "every-entry"] {
        let dir = fixture(&format!("format-1/{name}"));
        let urls = Vec::from_iter(
            dir.export(&[])
                .iter()
                .take(20)
                .map(|record| record["url"].as_str().unwrap().to_owned()),
        );
        let before = crate::compaction::readings(&dir, &urls);
        expect(0, &dir.run(&["compact"]));
        crate::compaction::readings(&dir, &urls)
            .iter()
            .zip(&before)
            .for_each(|(after, before)| assert_eq!(after, before));
    }
}

/// It crawled a tree of 30 pages at `fixture.test` with `--content --warc --links` and `--skip` for `/29`. It
/// was refreshed and compacted at 5 pages, and then stopped at 20.
#[test]
fn a_crawl_of_format_2_is_read_and_finished() {
    let (proxy, dir) = (fixture_site(30), fixture("format-2/crawl"));
    assert_eq!(exported_besides(&dir, "format-2/crawl"), 0);
    dir.crawl(&["--proxy", &proxy.url(""), "--max-pages", "none"]);
    let pages = dir.export(&["--content", "--bodies"]);
    assert_eq!(pages.len(), 29);
    assert!(pages.iter().all(|page| page["body"].is_string()));
    assert_eq!(
        pages
            .iter()
            .filter(|page| page["content"]
                .as_str()
                .is_some_and(|text| text.contains("Fixture page")))
            .count(),
        20
    );
}

/// Only the journal and the settings of the demo's crawl are kept. It has redirects, merges, holds and a sitemap.
#[test]
fn a_journal_of_format_2_reads_the_same_before_and_after_a_rebuild() {
    let dir = fixture("format-2/demo");
    assert_eq!(exported_besides(&dir, "format-2/demo"), 0);
    expect(0, &dir.run(&["compact"]));
    assert_eq!(exported_besides(&dir, "format-2/demo"), 0);
}
