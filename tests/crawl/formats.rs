//! Directories that earlier releases wrote must open whole. The fixtures are never regenerated:
//! a new format adds new ones, and a migration.

use std::fs;
use std::path::Path;

use crate::common::*;
use crate::support::copy::copy_folder;
use crate::support::server::{Response, Server};

fn fixture(name: &str) -> Dir {
    let dir = Dir::new();
    copy_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures")
            .join(name),
        &dir.file(""),
    );
    dir
}

/// It was crawling a tree of 200 pages at `fixture.test`, with `--warc`. It was stopped once, which
/// left a checkpoint, and then killed, which left a tail.
#[test]
fn a_crawl_of_format_1_is_finished_with_or_without_its_checkpoint() {
    for has_checkpoint in [true, false] {
        let proxy = Server::start(|request| {
            let page = request
                .target
                .strip_prefix("http://fixture.test")
                .and_then(|path| tree_page(path, 200));
            page.unwrap_or_else(|| Response::status(404))
        });
        let dir = fixture("format-1/crawl");
        if !has_checkpoint {
            fs::remove_dir_all(dir.file("checkpoint")).unwrap();
        }
        let fetched = dir.stats()["pages"].as_u64().unwrap() as usize;
        assert_eq!(
            dir.crawl(&["--proxy", &proxy.url("")])
                .contains("rebuilding"),
            !has_checkpoint
        );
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
