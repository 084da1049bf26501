//! The crawl as a program uses it, and as a monitor sees it.

use std::io::{BufRead, BufReader, Read, Write};

use bloomcrawl::crawl::{Crawl, End, Steering};
use bloomcrawl::settings::{Limit, Settings};

use crate::common::*;

#[tokio::test]
async fn a_crawl_is_a_stream_of_pages_that_can_be_dropped_and_resumed() {
    let (server, dir) = (tree(2000), Dir::new());
    let start = || {
        Crawl::new(
            dir.file(""),
            Settings {
                rate: 0.0,
                ..Settings::default()
            },
        )
        .seeds([server.url("/0")])
        .stream_pages()
        .start()
        .unwrap()
    };
    assert_eq!(start().next_page().await.unwrap().url, server.url("/0"));

    let (before, mut crawl, mut streamed) = (dir.records().len(), start(), 0);
    while let Some(page) = crawl.next_page().await {
        assert_eq!(page.status, Some(200));
        streamed += 1;
    }
    assert_eq!(
        (crawl.finish().await.unwrap().end, before + streamed),
        (End::Finished, 2000)
    );
    dir.assert_whole(2000);
}

#[test]
fn metrics_and_json_logs_tell_of_a_running_crawl() {
    let (server, dir) = (tree(100), Dir::new());
    let mut child = dir.spawn(&[
        &server.url("/0"),
        "--rate",
        "5",
        "--metrics",
        "127.0.0.1:0",
        "--json-logs",
    ]);
    let line = BufReader::new(child.stderr.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let message: serde_json::Value = serde_json::from_str(&line).unwrap();
    let address = message["message"]
        .as_str()
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap();
    wait_until(|| {
        let (mut socket, mut reply) = (
            std::net::TcpStream::connect(address).unwrap(),
            String::new(),
        );
        socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        socket.read_to_string(&mut reply).unwrap();
        reply.contains("bloomcrawl_duplicates_total{rule=\"tracking\"}")
            && reply.contains("bloomcrawl_pages_total")
    });
    kill(child);
}

#[tokio::test]
async fn a_reader_that_takes_no_page_slows_the_crawl_and_does_not_block_its_deadline() {
    let (server, dir) = (tree(5000), Dir::new());
    let max_time = Some(std::time::Duration::from_secs(2));
    let settings = Settings {
        rate: 0.0,
        max_time,
        ..Settings::default()
    };
    let crawl = Crawl::new(dir.file(""), settings).seeds([server.url("/0")]);
    let mut crawl = crawl.stream_pages().start().unwrap();
    // Only a clean stop leaves this file.
    wait_until(|| dir.file("filter").exists());
    let mut streamed = 0;
    while crawl.next_page().await.is_some() {
        streamed += 1;
    }
    assert!(
        streamed == dir.records().len() && streamed < 400,
        "{streamed}"
    );
    assert_eq!(crawl.finish().await.unwrap().end, End::TimeLimit);
}

#[test]
fn a_deadline_ends_a_rescan_and_the_next_run_goes_on_with_it() {
    let (server, dir) = (tree(3000), Dir::new());
    dir.crawl(&[&server.url("/0"), "--per-host", "8"]);
    assert!(
        dir.crawl(&["--refresh", "--max-time", "1us"])
            .contains("--max-time with 0 URLs")
    );
    dir.crawl(&[]);
    assert_eq!(dir.stats()["refresh"]["unchanged"], 3000);
}

#[tokio::test]
async fn a_limit_that_is_raised_during_a_rescan_releases_what_that_had_passed() {
    // These take a rescan more than one turn.
    let outside = || (0..2100).map(|n| format!("http://other.test/{n}"));
    let server = site(move |target| match target {
        "/" => Some(links(outside().chain(["/held".into()]))),
        _ => (target == "/held").then(|| links(["/"])),
    });
    // The loop takes one command a turn, so one of these comes in each part of the rescan.
    for turns in 0..6 {
        let (dir, (more_seeds, seeds)) = (Dir::new(), std::sync::mpsc::channel());
        more_seeds
            .send(Ok::<_, std::io::Error>(server.url("/")))
            .unwrap();
        let settings = Settings {
            rate: 0.0,
            max_depth: Limit(Some(0)),
            sitemaps: false,
            ..Settings::default()
        };
        let crawl = Crawl::new(dir.file(""), settings).live_seeds(seeds.into_iter());
        let mut crawl = crawl.stream_pages().start().unwrap();
        crawl.next_page().await.unwrap();
        let (remote, mut changes) = (crawl.remote(), vec![Steering::Exclude("nothing".into())]);
        changes.extend((0..turns).map(|_| Steering::Resume));
        changes.push(Steering::MaxDepth(Limit(Some(1))));
        futures_util::future::try_join_all(changes.into_iter().map(|change| remote.steer(change)))
            .await
            .unwrap();
        drop(more_seeds);
        crawl.finish().await.unwrap();
        assert_eq!(dir.paths(), ["/", "/held"], "after {turns} turns");
    }
}
