//! `--refresh` and `forget`: later passes over a crawl.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::common::*;
use crate::support::server::{Response, Server};

type Pages = Arc<Mutex<BTreeMap<String, String>>>;

/// A chain of `length` pages that can be edited, served with an `ETag`.
pub fn editable(length: usize) -> (Server, Pages) {
    let page = |n: usize| {
        (
            format!("/{n}"),
            format!(
                "<title>{n}</title>{}{}",
                prose(n as u64),
                anchors((n + 1 < length).then(|| format!("/{}", n + 1)))
            ),
        )
    };
    let pages: Pages = Arc::new(Mutex::new((0..length).map(page).collect()));
    let served = pages.clone();
    let server = Server::start(
        move |request| match served.lock().unwrap().get(&request.target) {
            Some(body)
                if request.header("if-none-match") == Some(&format!("\"{}\"", body.len())) =>
            {
                Response::status(304)
            }
            Some(body) => {
                Response::html(body.clone()).header("etag", format!("\"{}\"", body.len()))
            }
            None => Response::status(404),
        },
    );
    (server, pages)
}

#[test]
fn a_refresh_checks_every_page_and_finds_what_changed() {
    let ((server, pages), dir) = (editable(20), Dir::new());
    dir.crawl(&[&server.url("/0")]);
    dir.crawl(&["--refresh"]);
    let second = dir.records().split_off(20);
    assert!(
        second.len() == 20
            && second.iter().all(|record| record["status"] == 304
                && record["pass"] == 2
                && record["title"].is_string())
    );

    {
        let mut pages = pages.lock().unwrap();
        *pages.get_mut("/15").unwrap() += &anchors(["/added"]);
        pages.insert("/added".into(), "new".into());
        pages.remove("/7");
    }
    dir.crawl(&["--refresh"]);
    let stats = dir.stats();
    assert_eq!(
        stats["refresh"],
        json!({"new": 1, "changed": 1, "unchanged": 18, "gone": 1})
    );
    assert_eq!(
        (&stats["pages"], &stats["statuses"]),
        (&json!(21), &json!({"200": 20, "404": 1}))
    );
    let exported = String::from_utf8(dir.run(&["export"]).stdout).unwrap();
    assert_eq!(
        (
            exported.lines().count(),
            exported.matches("\"pass\":3").count()
        ),
        (21, 21)
    );
}

#[test]
fn a_refresh_resumes_after_a_kill_and_within_the_page_limit() {
    let ((server, _), dir) = (editable(40), Dir::new());
    dir.crawl(&[&server.url("/0"), "--max-pages", "30"]);
    let child = dir.spawn(&["--refresh", "--rate", "5"]);
    wait_until(|| page_hits(&server).len() >= 40);
    kill(child);
    dir.crawl(&["--refresh"]);
    assert_eq!(
        (dir.records().len(), &dir.stats()["refresh"]["unchanged"]),
        (60, &json!(30))
    );
}

#[test]
fn a_refresh_gives_each_redirect_one_more_record() {
    let server = site(|target| match target {
        "/" => Some(links(["/a", "/b", "/end"])),
        "/a" | "/b" => Some(Response::redirect(302, "/hop")),
        "/hop" => Some(Response::redirect(301, "/end")),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    dir.crawl(&["--refresh"]);
    assert!(requests(&server).values().all(|&count| count == 2));
    assert_eq!(dir.paths(), requested(&server));
}

#[test]
fn new_fields_are_said_to_need_a_refresh_and_get_whole_bodies() {
    let ((server, _), dir) = (editable(1), Dir::new());
    dir.crawl(&[&server.url("/0")]);
    assert!(
        dir.crawl(&["--extract", "name=title"])
            .contains("add --refresh")
    );
    dir.crawl(&["--refresh"]);
    assert_eq!(dir.records()[1]["fields"]["name"], json!(["0"]));
}

#[test]
fn a_forgotten_page_is_fetched_again_also_after_a_rebuild() {
    let ((server, _), dir) = (editable(5), Dir::new());
    dir.crawl(&[&server.url("/0")]);
    let is_known = || {
        !dir.run(&["lookup", &server.url("/3"), "--dir", "crawl"])
            .stdout
            .is_empty()
    };
    assert!(is_known());
    expect(
        0,
        &dir.run(&["forget", &server.url("/3#part"), "--dir", "crawl"]),
    );
    assert!(!is_known());
    std::fs::remove_dir_all(dir.file("checkpoint")).unwrap();
    dir.crawl(&[]);
    let again = dir.records().split_off(5);
    assert!(
        again.len() == 1
            && path_of(&again[0]) == "/3"
            && again[0]["pass"] == 2
            && again[0]["status"] == 200,
        "{again:?}"
    );
}
