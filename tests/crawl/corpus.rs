//! From a crawl to a corpus: content, duplicates, and streams in and out.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::*;
use crate::support::server::{Response, Server};

fn article(seed: u64, head: &str, links: &str) -> Response {
    Response::html(format!(
        "<html lang=fi>{head}<nav>{links}</nav><article><h1>Tree {seed}</h1><p>{}<p>{}</article>",
        prose(seed),
        prose(seed + 9000)
    ))
}

fn articles(pages: u64) -> Server {
    site(move |target| {
        let number: u64 = target[1..].parse().ok()?;
        let children = (number * 10 + 1..=number * 10 + 10).filter(|&child| child < pages);
        Some(article(
            number,
            "",
            &anchors(children.map(|child| format!("/{child}"))),
        ))
    })
}

#[track_caller]
fn assert_own_content(record: &Value) {
    let number = path_of(record)[1..].parse().unwrap();
    assert_eq!(
        record["content"],
        format!(
            "# Tree {number}\n\n{}\n\n{}",
            prose(number).trim(),
            prose(number + 9000).trim()
        )
    );
}

#[test]
fn after_kills_each_record_has_its_own_content_once() {
    let (server, dir) = (articles(300), Dir::new());
    for kill_at in [30, 90, 150, 210] {
        let crawl = dir.spawn(&[&server.url("/0"), "--content"]);
        wait_until(|| page_hits(&server).len() >= kill_at);
        kill(crawl);
    }
    dir.crawl(&[]);
    let records = dir.export(&["--content"]);
    records.iter().for_each(assert_own_content);
    dir.assert_whole(300);
    let frames = zstd::decode_all(std::fs::File::open(dir.file("content.zst")).unwrap()).unwrap();
    assert_eq!(
        (
            records.len(),
            String::from_utf8_lossy(&frames).matches("# Tree").count()
        ),
        (300, 300)
    );
    assert!(
        dir.records()
            .iter()
            .all(|record| record.get("content").is_none())
    );
    let size = || dir.file("content.zst").metadata().unwrap().len();
    let before = size();
    dir.crawl(&["--refresh"]);
    assert_eq!(size(), before);
    dir.export(&["--content"])
        .iter()
        .for_each(assert_own_content);
}

#[test]
fn an_archive_gives_the_same_content_and_a_plain_crawl_says_what_it_lacks() {
    let (server, archive, plain) = (articles(5), Dir::new(), Dir::new());
    archive.crawl(&[&server.url("/0"), "--warc"]);
    archive
        .export(&["--content"])
        .iter()
        .for_each(assert_own_content);
    assert!(
        archive.export(&["--content=text"])[0]["content"]
            .as_str()
            .unwrap()
            .starts_with("Tree 0\n")
    );
    plain.crawl(&[&server.url("/0")]);
    assert!(expect(1, &plain.run(&["export", "--content"])).contains("--refresh --content"));
}

#[test]
fn unique_keeps_the_canonical_or_the_plainest_and_distrusts_a_wrong_canonical() {
    const PATHS: [&str; 11] = [
        "/tag",
        "/the-post",
        "/copy-of-a",
        "/a",
        "/b",
        "/b-for-print",
        "/wrong",
        "/gone",
        "/near",
        "/nearly",
        "/empty",
    ];
    let canonical = |path| format!("<link rel=canonical href={path}>");
    let long = |end: &str| {
        Response::html(format!(
            "<p>{}<p>{}<p>{} {end}",
            prose(5),
            prose(6),
            prose(7)
        ))
    };
    let server = site(move |target| match target {
        "/" => Some(article(0, "", &anchors(PATHS))),
        "/a" | "/copy-of-a" => Some(article(1, "", "")),
        "/b" => Some(Response::html(format!(
            "{}<h1>Tree 2</h1><p>{}<p>{}<p>And an advert",
            canonical("/b-for-print"),
            prose(2),
            prose(9002)
        ))),
        "/tag" => Some(article(8, "<title>All trees</title>", "")),
        "/the-post" => Some(article(8, "<title>Tree 8 | All trees</title>", "")),
        "/b-for-print" => Some(article(2, "", "")),
        "/wrong" => Some(article(3, &canonical("/"), "")),
        "/near" | "/nearly" => Some(long(target)),
        "/gone" => Some(article(4, "", "").with_status(404)),
        "/empty" => Some(Response::html("<p>")),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--content", "--similar"]);
    let describe = |record: &Value| {
        format!(
            "{} {}",
            path_of(record),
            record["duplicates"]
                .to_string()
                .replace(&server.url(""), "")
        )
    };
    let mut groups = Vec::from_iter(dir.export(&["--unique", "--content"]).iter().map(describe));
    groups.sort();
    assert_eq!(
        groups,
        [
            "/ []",
            r#"/a ["/copy-of-a"]"#,
            r#"/b-for-print ["/b"]"#,
            r#"/near ["/nearly"]"#,
            r#"/the-post ["/tag"]"#,
            "/wrong []"
        ]
    );
}

#[test]
fn records_have_language_description_noindex_and_time() {
    let server = site(|target| match target {
        "/" => Some(article(
            0,
            "<meta name=Description content='Oak &amp;\n ash'><meta name=robots content=noindex>",
            "<a href=/b>",
        )),
        "/b" => {
            std::thread::sleep(std::time::Duration::from_millis(50));
            Some(Response::html("<p>B").header("Content-Language", "sv"))
        }
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    let fields =
        |path| ["language", "description", "noindex"].map(|name| dir.record(path)[name].clone());
    assert_eq!(
        json!([fields("/"), fields("/b")]),
        json!([["fi", "Oak & ash", true], ["sv", null, false]])
    );
    assert!(dir.record("/b")["response_ms"].as_u64().unwrap() >= 50);
}

#[test]
fn seeds_are_crawled_as_they_arrive_and_records_stream_out() {
    let (servers, dir) = ([articles(1), articles(1)], Dir::new());
    let mut crawl = dir
        .program(&binary())
        .args(["crawl", "--seeds=-", "--stdout", "--content", "--rate=0"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut seeds, mut lines) = (
        crawl.stdin.take().unwrap(),
        BufReader::new(crawl.stdout.take().unwrap()).lines(),
    );
    for server in &servers {
        writeln!(seeds, "{}", server.url("/0")).unwrap();
        let record: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(record["url"], server.url("/0"));
        assert_own_content(&record);
    }
    drop(seeds);
    assert!(expect(0, &finish(crawl)).contains("Finished"));
}

#[test]
fn a_closed_pipe_stops_the_crawl_and_loses_nothing() {
    let (server, dir) = (tree(5000), Dir::new());
    let mut crawl = dir.spawn(&[&server.url("/0"), "--stdout"]);
    BufReader::new(crawl.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert!(expect(0, &finish(crawl)).contains("Stopped"));
    dir.crawl(&[]);
    dir.assert_whole(5000);
}

#[test]
#[ignore = "needs Python with duckdb and pandas"]
fn the_manuals_recipes_read_a_column_that_starts_with_nulls() {
    let (server, dir) = (articles(3), Dir::new());
    dir.crawl(&[&server.url("/0"), "--content"]);
    let first = std::fs::read_to_string(dir.file("pages.jsonl")).unwrap();
    dir.crawl(&["--refresh"]);
    dir.beside(
        "corpus.jsonl",
        dir.run(&["export", "--content", "--unique"]).stdout,
    );
    let all = std::fs::read_to_string(dir.file("pages.jsonl")).unwrap();
    std::fs::write(dir.file("pages.jsonl"), first.repeat(20_000) + &all).unwrap();
    let recipes = include_str!("../../docs/corpus.md")
        .split("```python\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let printed = Vec::from_iter(recipes.map(|recipe| {
        let output = dir
            .program("python3")
            .args(["-c", recipe])
            .output()
            .unwrap();
        expect(0, &output);
        String::from_utf8(output.stdout).unwrap()
    }));
    assert_eq!(printed, ["[('unchanged', 3)]\n", "{'fi': 3}\n"]);
}
