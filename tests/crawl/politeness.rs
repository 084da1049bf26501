//! The pace, rests and retries, by the server's own clock. These check only that nothing comes
//! too soon, so a slow machine cannot fail them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use crate::common::*;
use crate::support::port::free_address;
use crate::support::server::{Hit, Response, Server};

/// A request that was slow to arrive makes the next one look early, but not the ones after it.
#[track_caller]
pub fn assert_paced(hits: &[Hit], period: Duration) {
    const JITTER: Duration = Duration::from_millis(150);
    for (first, earlier) in hits.iter().enumerate() {
        for (steps, later) in (0..).zip(&hits[first..]) {
            assert!(
                later.at - earlier.at + JITTER >= period * steps,
                "{} came too soon after {}",
                later.target,
                earlier.target
            );
        }
    }
}

#[test]
fn the_default_rate_holds_through_redirects_and_a_kill() {
    let server = site(|target| match target {
        "/" => Some(links(["/r", "/a", "/b"])),
        "/r" => Some(Response::redirect(301, "/c")),
        _ => None,
    });
    let dir = Dir::new();
    let child = dir
        .program(&binary())
        .args(["crawl", &server.url("/")])
        .spawn()
        .unwrap();
    wait_until(|| server.log().len() >= 3);
    kill(child);
    expect(0, &dir.run(&["crawl"]));
    dir.assert_whole(5);
    assert_paced(&server.log(), Duration::from_millis(500));
}

#[test]
fn crawl_delay_holds_at_rate_zero_and_across_a_resume() {
    let server = site(|target| {
        if target == "/robots.txt" {
            Some(Response::text("User-agent: *\nCrawl-delay: 0.7"))
        } else {
            tree_page(target, 4)
        }
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/0"), "--max-pages", "2", "--no-sitemaps"]);
    dir.crawl(&["--max-pages", "none"]);
    dir.assert_whole(4);
    assert_paced(&server.log(), Duration::from_millis(700));
}

fn busy_once(status: u16, retry_after: impl Fn() -> String + Send + Sync + 'static) -> Server {
    let has_refused = AtomicBool::new(false);
    site(move |target| match target {
        "/" => Some(links(["/a", "/b"])),
        "/a" if !has_refused.swap(true, Ordering::Relaxed) => {
            Some(Response::status(status).header("retry-after", retry_after()))
        }
        _ => None,
    })
}

#[track_caller]
fn assert_rested_after_a(server: &Server, seconds: u64) {
    let log = server.log();
    let refusal = log.iter().position(|hit| hit.target == "/a").unwrap();
    assert!(log[refusal + 1].at - log[refusal].at >= Duration::from_secs(seconds));
}

#[test]
fn retry_after_rests_the_whole_host() {
    let by_date = busy_once(503, || {
        httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3))
    });
    let by_seconds = busy_once(429, || "7".into());
    let dir = Dir::new();
    dir.crawl(&[&by_date.url("/"), &by_seconds.url("/"), "--per-host", "1"]);
    assert_rested_after_a(&by_date, 2);
    assert_rested_after_a(&by_seconds, 7);
    assert_eq!(dir.stats()["statuses"], serde_json::json!({"200": 6}));
}

#[test]
fn retry_after_holds_across_a_kill() {
    let (server, dir) = (busy_once(429, || "4".into()), Dir::new());
    let child = dir.spawn(&[&server.url("/"), "--per-host", "1"]);
    wait_until(|| server.hits("/a") == 1 && dir.stats()["retries"] == 1);
    kill(child);
    dir.crawl(&[]);
    assert_rested_after_a(&server, 4);
    dir.assert_whole(3);
}

#[test]
fn a_very_long_rest_is_left_for_a_later_run() {
    let (server, dir) = (busy_once(429, || "86400".into()), Dir::new());
    assert!(
        dir.crawl_to(3, &[&server.url("/"), "--per-host", "1"])
            .contains("asked for a pause")
    );
    let requests = server.log().len();
    dir.crawl_to(3, &[]);
    assert_eq!(server.log().len(), requests);
}

#[test]
fn a_broken_page_is_retried_with_backoff_recorded_and_can_be_tried_again() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let server = site(move |target| match target {
        "/" => Some(links(["/500", "/502", "/reset", "/404", "/fine"])),
        "/404" => Some(Response::status(404)),
        _ if mended.load(Ordering::Relaxed) => None,
        "/reset" => Some(Response::raw(|_| ())),
        _ => Some(Response::status(target[1..].parse().ok()?)),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--retries", "2"]);
    let attempts: Vec<_> = server
        .log()
        .into_iter()
        .filter(|hit| hit.target == "/500")
        .map(|hit| hit.at)
        .collect();
    assert_eq!(
        (attempts.len(), server.hits("/502"), server.hits("/404")),
        (3, 3, 1)
    );
    assert!(
        attempts[1] - attempts[0] >= Duration::from_secs(1)
            && attempts[2] - attempts[1] >= Duration::from_secs(2)
    );
    assert!(dir.record("/reset")["status"].is_null() && dir.record("/502")["status"] == 502);

    is_mended.store(true, Ordering::Relaxed);
    dir.crawl(&["--retry-failed"]);
    let again: Vec<_> = dir.records().split_off(6);
    assert!(
        again.len() == 3
            && again
                .iter()
                .all(|record| record["pass"] == 2 && record["status"] == 200),
        "{again:?}"
    );
    assert_eq!(
        dir.stats()["statuses"],
        serde_json::json!({"200": 5, "404": 1})
    );
}

#[test]
fn a_page_that_is_always_busy_costs_only_itself() {
    let server = site(|target| {
        if target == "/3" {
            Some(Response::status(503))
        } else {
            tree_page(target, 8)
        }
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/0"), "--retries", "1"]);
    assert_eq!(
        (&dir.record("/3")["status"], server.hits("/3")),
        (&503.into(), 2)
    );
    dir.assert_whole(8);
}

#[test]
fn an_outage_keeps_the_queue_for_a_later_run() {
    let outages: [fn(&str) -> Option<Response>; 4] = [
        |_| Some(Response::raw(|_| ())),
        |_| Some(Response::status(503)),
        // A gateway serves robots.txt itself, while the application behind it is down.
        |target| is_page(target).then(|| Response::status(502)),
        |target| is_page(target).then(|| Response::status(500)),
    ];
    std::thread::scope(|scope| {
        for outage in outages {
            scope.spawn(move || {
                let left = Arc::new(AtomicUsize::new(30));
                let budget = left.clone();
                let server = site(move |target| {
                    match budget.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                        left.checked_sub(1)
                    }) {
                        Ok(_) => tree_page(target, 400),
                        Err(_) => outage(target),
                    }
                });
                let dir = Dir::new();
                dir.crawl_to(3, &[&server.url("/0"), "--retries", "1"]);
                left.store(usize::MAX, Ordering::Relaxed);
                dir.crawl(&[]);
                dir.assert_whole(400);
                assert_eq!(dir.stats()["statuses"]["200"], 400);
            });
        }
    });
}

#[test]
fn many_broken_pages_in_a_row_are_findings_and_no_outage() {
    let server = site(|target| {
        if target.len() == 3 {
            Some(Response::status(500))
        } else {
            tree_page(target, 100)
        }
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/0"), "--retries", "1"]);
    assert_eq!(
        dir.stats()["statuses"],
        serde_json::json!({"200": 10, "500": 90})
    );
}

#[test]
fn a_few_pages_that_are_always_busy_bar_no_others() {
    let server = site(|target| {
        if ["/1", "/2", "/3"].contains(&target) {
            Some(Response::status(503))
        } else {
            tree_page(target, 9)
        }
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/0"), "--retries", "1", "--per-host", "1"]);
    assert_eq!(
        dir.stats()["statuses"],
        serde_json::json!({"200": 6, "503": 3})
    );
}

#[test]
fn a_dead_host_holds_up_no_other_and_waits_for_its_robots_txt() {
    let (healthy, address) = (tree(200), free_address());
    let unreadable = site(|target| (target == "/robots.txt").then(|| Response::status(500)));
    let dead_seed = format!("http://{address}/");
    let dir = Dir::new();
    let messages = dir.crawl_to(
        3,
        &[
            &dead_seed,
            &unreadable.url("/"),
            &healthy.url("/0"),
            "--retries",
            "1",
        ],
    );
    assert!(messages.contains("robots.txt: status 500"), "{messages}");
    assert_eq!(
        (
            dir.records().len(),
            &dir.stats()["queued"],
            page_hits(&unreadable).len()
        ),
        (201, &1.into(), 0)
    );

    let revived = Server::start_on(address, |request| plain(&request.target));
    dir.crawl_to(3, &["--retries", "0", "--retry-failed"]);
    assert_eq!(requested(&revived), ["/"]);
}

#[test]
fn robots_txt_is_followed_through_redirects() {
    let server = site(|target| match target {
        "/robots.txt" => Some(Response::redirect(301, "/rules/1")),
        "/rules/5" => Some(Response::text("User-agent: *\nDisallow: /no")),
        "/" => Some(links(["/no", "/yes"])),
        _ => Some(Response::redirect(
            302,
            format!(
                "/rules/{}",
                target.strip_prefix("/rules/")?.parse::<u8>().ok()? + 1
            ),
        )),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    assert_eq!(dir.paths(), ["/", "/yes"]);
}

#[test]
fn names_on_one_address_share_a_cap() {
    // A proxy lets any name lead here, and there a domain stands for its address.
    let proxy = Server::start(|request| {
        std::thread::sleep(Duration::from_millis(20));
        if request.target.ends_with("/page") {
            Response::html("")
        } else {
            Response::status(404)
        }
    });
    let dir = Dir::new();
    let seeds: String = (0..40)
        .map(|n| format!("http://n{n}.wildcard.test/page\n"))
        .collect();
    dir.crawl(&[
        "--seeds",
        &dir.beside("seeds.txt", seeds),
        "--proxy",
        &proxy.url(""),
    ]);
    assert_eq!(dir.records().len(), 40);
    assert!(
        (2..=8).contains(&proxy.peak_in_flight()),
        "{}",
        proxy.peak_in_flight()
    );
}

#[test]
fn a_host_has_no_more_in_flight_than_it_may() {
    let server = site(|target| {
        std::thread::sleep(Duration::from_millis(10));
        tree_page(target, 60)
    });
    Dir::new().crawl(&[&server.url("/0"), "--per-host", "3"]);
    assert!((2..=3).contains(&server.peak_in_flight()));
}
