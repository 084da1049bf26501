//! A bad server costs one page.

use std::io::Write;
use std::time::Duration;

use crate::common::*;
use crate::support::server::{Response, gzip};

const HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\nconnection: close\r\n";

fn stream(head: String, piece: Vec<u8>, pieces: usize, pause: Duration) -> Response {
    Response::raw(move |socket| {
        socket.write_all(head.as_bytes())?;
        (0..pieces).try_for_each(|_| socket.write_all(&piece).map(|()| std::thread::sleep(pause)))
    })
}

/// Crawls a site on which `/bad` is `bad`, and returns its record.
fn survive(args: &[&str], bad: impl Fn() -> Response + Send + Sync + 'static) -> serde_json::Value {
    let server = site(move |target| match target {
        "/" => Some(links(["/bad", "/0"])),
        "/bad" => Some(bad()),
        _ => tree_page(target, 30),
    });
    let dir = Dir::new();
    dir.crawl(&[&[server.url("/").as_str(), "--retries", "1"], args].concat());
    assert_eq!(dir.records().len(), 32);
    dir.record("/bad")
}

#[test]
fn an_endless_body_is_cut() {
    let record = survive(&["--max-body", "1MiB"], || {
        stream(
            format!("{HEAD}\r\n"),
            vec![b'x'; 65_536],
            10_000,
            Duration::ZERO,
        )
    });
    assert!(
        record["error"].is_string() && record["bytes"] == 1 << 20,
        "{record}"
    );
}

#[test]
fn a_dripping_body_runs_out_of_time() {
    let record = survive(&["--timeout", "3s"], || {
        stream(
            format!("{HEAD}\r\n"),
            b"x".into(),
            200,
            Duration::from_millis(50),
        )
    });
    assert!(
        record["error"].is_string() && record["status"] == 200,
        "{record}"
    );
}

#[test]
fn a_body_that_inflates_is_cut() {
    let bomb = gzip(&vec![b' '; 20 << 20]);
    let record = survive(&["--max-body", "2MiB"], move || {
        Response::html(bomb.clone()).header("content-encoding", "gzip")
    });
    assert!(
        record["error"].is_string() && record["bytes"] == 2 << 20,
        "{record}"
    );
}

#[test]
fn a_body_that_ends_early_is_recorded_as_cut() {
    let record = survive(&[], || {
        stream(
            format!("{HEAD}content-length: 999\r\n\r\n"),
            b"<p>".into(),
            1,
            Duration::ZERO,
        )
    });
    assert!(
        record["error"].is_string() && record["bytes"] == 3,
        "{record}"
    );
}

#[test]
fn deep_nesting_costs_only_the_fields() {
    let record = survive(&["--extract", "text=p"], || {
        Response::html("<div>".repeat(100_000) + "<title>Deep</title>")
    });
    assert!(
        record["error"].as_str().unwrap().contains("--extract") && record["title"] == "Deep",
        "{record}"
    );
}

#[test]
fn a_huge_number_of_links_is_cut() {
    let record = survive(&[], || Response::html("<a href=/0>".repeat(260_000)));
    assert_eq!(record["error"], "too many links");
}

#[test]
fn a_reply_that_is_not_http_is_recorded() {
    let record = survive(&[], || {
        Response::raw(|socket| socket.write_all(b"SSH-2.0-OpenSSH_9.2\r\n\r\n"))
    });
    assert!(
        record["error"].is_string() && record["status"].is_null(),
        "{record}"
    );
}

#[test]
fn a_large_file_is_recorded_whole() {
    let record = survive(&["--memory", "1MiB"], || {
        Response::bytes("application/zip", vec![7; 20 << 20])
    });
    assert!(
        record["error"].is_null() && record["bytes"] == 20 << 20,
        "{record}"
    );
}
