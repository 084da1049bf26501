//! `--warc` and `--assets`.

use std::io::Read;
use std::path::PathBuf;
use std::process::Command;

use crate::common::*;
use crate::support::server::{Response, Server};

fn warc_files(dir: &Dir) -> Vec<PathBuf> {
    let files = std::fs::read_dir(dir.file("warc"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .filter(|path| path.to_string_lossy().ends_with(".warc.gz"))
        .collect()
}

/// The type and URL of each response and revisit, sorted by URL.
fn captures(dir: &Dir) -> Vec<(String, String)> {
    let mut bytes = Vec::new();
    for file in warc_files(dir) {
        flate2::read::MultiGzDecoder::new(std::fs::File::open(file).unwrap())
            .read_to_end(&mut bytes)
            .unwrap();
    }
    let field = |record: &str, name: &str| {
        Some(
            record
                .lines()
                .find_map(|line| line.strip_prefix(name))?
                .to_owned(),
        )
    };
    let text = String::from_utf8_lossy(&bytes);
    let records = text
        .split("WARC/1.1\r\n")
        .filter_map(|record| field(record, "WARC-Target-URI: ").zip(field(record, "WARC-Type: ")));
    let mut captures: Vec<_> = records.filter(|(_, kind)| kind != "request").collect();
    captures.sort();
    captures
}

/// A crawl that was killed again and again, of a site with every kind of reply.
fn killed_crawl() -> Dir {
    let server = Server::start(|request| {
        let target = request.target.as_str();
        match (
            target[1..].parse::<usize>().map(|number| number % 7),
            tree_page(target, 1500),
        ) {
            (Ok(1), Some(page)) => page.gzipped(),
            (Ok(2), Some(page)) => page.chunked(),
            (Ok(3), Some(page)) => page.gzipped().chunked(),
            _ if target == "/1000" && request.header("cookie").is_none() => {
                Response::redirect(302, "/1000").header("set-cookie", "a=b")
            }
            (Ok(4), _) if target.len() > 4 => Response::redirect(301, format!("/moved{target}")),
            (Ok(5), _) if target.len() > 4 => Response::status(404),
            (_, page) => page.unwrap_or_else(|| plain(target)),
        }
    });
    let dir = Dir::new();
    let args = [&server.url("/0"), "--warc", "--per-host", "8"];
    for hits in (200..1500).step_by(250) {
        let child = dir.spawn(&args);
        wait_until(|| server.log().len() >= hits);
        kill(child);
    }
    dir.crawl(&args);
    dir
}

#[test]
fn after_kills_each_record_has_exactly_one_capture() {
    let dir = killed_crawl();
    let mut recorded: Vec<_> = dir
        .records()
        .iter()
        .map(|record| record["url"].as_str().unwrap().to_owned())
        .collect();
    recorded.sort();
    let (urls, kinds): (Vec<_>, Vec<_>) = captures(&dir).into_iter().unzip();
    assert!(
        recorded.len() > 1500 && urls == recorded,
        "{} captures, {} records",
        urls.len(),
        recorded.len()
    );
    assert!(kinds.iter().any(|kind| kind == "revisit"));
    assert_eq!(
        std::fs::read_to_string(dir.file("warc/index.cdxj"))
            .unwrap()
            .lines()
            .count(),
        recorded.len()
    );
}

#[test]
#[ignore = "needs warcio"]
fn after_kills_warcio_check_passes() {
    let dir = killed_crawl();
    let check = Command::new("warcio")
        .args(["check", "-v"])
        .args(warc_files(&dir))
        .output()
        .unwrap();
    assert!(
        check.status.success()
            && String::from_utf8_lossy(&check.stdout)
                .matches("digest pass")
                .count()
                > 1500
    );
}

#[test]
fn an_unchanged_page_is_a_revisit_and_its_body_can_still_be_exported() {
    let ((server, _), dir) = (crate::refresh::editable(2), Dir::new());
    dir.crawl(&[&server.url("/0"), "--warc"]);
    dir.crawl(&["--refresh"]);
    let kinds: Vec<_> = captures(&dir).into_iter().map(|(_, kind)| kind).collect();
    assert_eq!(kinds, ["response", "revisit", "response", "revisit"]);
    assert!(
        String::from_utf8(dir.run(&["export", "--text"]).stdout)
            .unwrap()
            .contains(prose(1).trim())
    );
}

#[test]
fn assets_are_fetched_past_the_scope_and_the_depth_limit() {
    let cdn = site(|target| match target {
        "/site.css" => Some(Response::bytes(
            "text/css",
            "@import 'more.css'; p { background: url(bg.png) }",
        )),
        "/more.css" => Some(Response::html("<img src=/leads-nowhere.png>")),
        _ => None,
    });
    let page = format!(
        "<link rel=stylesheet href={}><img srcset='/a.png 1x, /b.png 2x'>{}",
        cdn.url("/site.css"),
        anchors([cdn.url("/page")])
    );
    let server = site(move |target| (target == "/").then(|| Response::html(page.clone())));
    Dir::new().crawl(&[&server.url("/"), "--allow-private"]);
    assert!(cdn.log().is_empty());
    Dir::new().crawl(&[
        &server.url("/"),
        "--assets",
        "--allow-private",
        "--max-depth",
        "0",
    ]);
    assert_eq!(requested(&server), ["/", "/", "/a.png", "/b.png"]);
    assert_eq!(
        (requested(&cdn), cdn.hits("/sitemap.xml")),
        (
            vec!["/bg.png".into(), "/more.css".into(), "/site.css".into()],
            0
        )
    );
}
