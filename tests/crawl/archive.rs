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

/// The type and URL of each page's response or revisit, sorted by URL.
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
    let mut captures: Vec<_> = records
        .filter(|(url, kind)| kind != "request" && is_page(&url[url.rfind('/').unwrap()..]))
        .collect();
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
            .filter(|line| !line.contains("/robots.txt") && !line.contains("/sitemap"))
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

#[test]
fn each_run_has_files_of_its_own_with_robots_txt_and_sitemaps() {
    let (server, dirs) = (tree(5), [Dir::new(), Dir::new()]);
    for dir in &dirs {
        dir.crawl(&[
            &server.url("/0"),
            "--warc",
            "--warc-operator",
            "A library",
            "--warc-description",
            "Two\nlines",
        ]);
    }
    let [first, other] = dirs.each_ref().map(|dir| warc_files(dir).remove(0));
    let (bytes, dir) = (std::fs::read(&first).unwrap(), &dirs[0]);
    dir.crawl(&["--refresh"]);
    assert!(
        first.file_name() != other.file_name()
            && std::fs::read(&first).unwrap() == bytes
            && warc_files(dir).len() == 2
    );
    let text = std::io::read_to_string(flate2::read::MultiGzDecoder::new(&bytes[..])).unwrap();
    let wanted = [
        "operator: A library\r\ndescription: Two lines\r\n",
        "/robots.txt\r\n",
        "/sitemap.xml\r\n",
    ];
    assert!(wanted.iter().all(|part| text.contains(part)));
    warc_files(dir)
        .into_iter()
        .for_each(|file| std::fs::remove_file(file).unwrap());
    dir.crawl(&["--refresh"]);
}

#[test]
fn a_page_that_shares_its_body_keeps_its_own_headers_through_a_refresh() {
    let server = Server::start(|request| match &request.target[..] {
        _ if request.header("if-none-match").is_some() => Response::status(304),
        "/" => links(["/a", "/b"]),
        "/a" | "/b" => Response::html("Twins")
            .header("ETag", "\"1\"")
            .header("X-Own", &request.target),
        other => plain(other),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--warc", "--per-host", "1"]);
    dir.crawl(&["--refresh"]);
    let newest = std::fs::File::open(warc_files(&dir).into_iter().max().unwrap()).unwrap();
    let text = std::io::read_to_string(flate2::read::MultiGzDecoder::new(newest)).unwrap();
    assert!(
        text.contains("x-own: /b") && text.matches("server-not-modified").count() == 1,
        "{text}"
    );
}
