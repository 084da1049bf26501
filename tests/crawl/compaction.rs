//! `compact`.

use std::time::Duration;

use crate::changes::feed;
use crate::common::*;
use crate::refresh::editable;
use crate::support::server::{Response, Server};

const TABLES: [&str; 10] = [
    "broken",
    "changes",
    "duplicates",
    "merged",
    "redirects",
    "skips",
    "traps",
    "patterns",
    "titles",
    "hosts",
];

/// All that the readers say of a directory.
pub fn readings(dir: &Dir, urls: &[String]) -> Vec<String> {
    let tables = TABLES.map(|table| vec!["export", "--table", table]);
    let traces = urls
        .iter()
        .map(|url| vec!["explain", "--dir", "crawl", url]);
    let read = |args: Vec<&str>| {
        let output = dir.run(&args);
        expect(0, &output);
        String::from_utf8(output.stdout).unwrap()
    };
    let mut stats = dir.stats();
    stats["filter"].take();
    [vec!["export"], vec!["export", "--since", "1"]]
        .into_iter()
        .chain(tables)
        .chain(traces)
        .map(read)
        .chain([stats.to_string()])
        .collect()
}

fn size_of(path: &std::path::Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size_of(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

/// A site with something of everything, whose page `/hot` always changes.
fn varied(pages: usize) -> Server {
    site(move |target| match target {
        "/" => Some(links(
            [
                "/0",
                "/hot",
                "/gone",
                "/old",
                "/copy",
                "/copy-2",
                "/a/a/a/a/a/a/a/a",
                "http://other.test/",
            ]
            .map(String::from)
            .into_iter()
            .chain((0..60).map(|n| format!("/copy?view={n}"))),
        )),
        "/hot" => Some(Response::html(format!("<p>{}", prose(fastrand::u64(..))))),
        "/gone" => Some(Response::status(404)),
        "/old" => Some(Response::redirect(301, "/1")),
        _ if target.starts_with("/copy") => Some(Response::html(prose(1))),
        _ => tree_page(target, pages),
    })
}

#[test]
fn thirty_refreshes_come_down_to_about_the_first_size_and_read_the_same() {
    let (server, dir) = (varied(200), Dir::new());
    dir.crawl(&[
        &server.url("/"),
        "--links",
        "--per-host",
        "8",
        "--filter-capacity",
        "2000",
    ]);
    let first_size = size_of(&dir.file(""));
    let messages = Vec::from_iter((0..30).map(|_| dir.crawl(&["--refresh"])));
    assert!(
        !messages[0].contains("compact") && messages[29].contains("bloomcrawl compact --dir crawl")
    );
    let urls = [
        "/0",
        "/0?utm_source=x",
        "/gone",
        "/old",
        "/hot",
        "/copy?view=59",
    ]
    .map(|path| server.url(path));
    let (before, links) = (
        readings(&dir, &urls),
        dir.run(&["export", "--table", "links"]).stdout,
    );
    let refresh = || {
        let (start, held) = (page_hits(&server).len(), dir.stats()["skips"].clone());
        dir.crawl(&["--refresh"]);
        (
            page_hits(&server).len() - start,
            held,
            dir.stats()["refresh"].clone(),
        )
    };
    expect(0, &dir.run(&["compact"]));
    assert!(
        size_of(&dir.file("")) * 2 <= first_size * 3,
        "{} after {first_size}",
        size_of(&dir.file(""))
    );
    readings(&dir, &urls)
        .iter()
        .zip(&before)
        .for_each(|(after, before)| assert_eq!(after, before));
    assert!(
        dir.run(&["export", "--table", "links"]).stdout == links
            && dir.records().len() == dir.export(&[]).len()
    );
    let after_compacting = refresh();
    assert_eq!(
        (after_compacting.0, &after_compacting.2["changed"]),
        (dir.export(&[]).len(), &1.into())
    );
    assert_eq!(refresh(), after_compacting);
}

#[test]
fn a_hundred_kills_while_compacting_change_nothing() {
    let ((server, pages), dir) = (editable(30), Dir::new());
    dir.crawl(&[&server.url("/0"), "--content", "--warc"]);
    *pages.lock().unwrap().get_mut("/4").unwrap() += "Edited";
    dir.crawl(&["--refresh"]);
    let export = || dir.run(&["export", "--content", "--bodies"]);
    let (before, mut random) = (export().stdout, fastrand::Rng::with_seed(1));
    let start = std::time::Instant::now();
    expect(0, &dir.run(&["compact"]));
    let took = start.elapsed();
    for _ in 0..100 {
        let compaction = dir.program(&binary()).arg("compact").spawn().unwrap();
        std::thread::sleep(
            took.mul_f64(random.f64() * 1.2)
                .max(Duration::from_micros(1)),
        );
        kill(compaction);
        assert!(export().stdout == before, "{}", expect(0, &export()));
    }
    dir.crawl(&["--refresh"]);
    assert_eq!(
        (feed(&dir, "1"), &dir.stats()["refresh"]["unchanged"]),
        (vec!["/4 changed".into()], &30.into())
    );
    assert!(dir.records().len() == 60 && !dir.file("compacting").exists());
}

#[test]
fn a_full_disk_leaves_the_directory_as_it_was() {
    let (server, dir) = (tree(2000), Dir::new());
    dir.crawl(&[&server.url("/0"), "--per-host", "8"]);
    let before = readings(&dir, &[]);
    expect(
        1,
        &dir.program("sh")
            .args([
                "-c",
                "trap '' XFSZ; ulimit -f 100; exec \"$0\" compact",
                &binary(),
            ])
            .output()
            .unwrap(),
    );
    assert!(readings(&dir, &[]) == before && !dir.file("compacting").exists());
}

#[test]
fn a_reader_keeps_what_it_opened_and_a_crawl_goes_on_from_the_middle() {
    let (server, dir) = (tree(300), Dir::new());
    dir.crawl(&[&server.url("/0"), "--max-pages", "100"]);
    dir.crawl(&["--refresh"]);
    let (before, mut crawls) = (
        dir.run(&["export"]).stdout,
        bloomcrawl::report::Crawls::open(&[dir.file("")]).unwrap(),
    );
    expect(0, &dir.run(&["compact"]));
    let mut read = Vec::new();
    bloomcrawl::report::Export::default()
        .write(&mut crawls, &mut read)
        .unwrap();
    assert!(read == before);
    dir.crawl(&["--max-pages", "none"]);
    dir.assert_whole(300);
}
