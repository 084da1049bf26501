//! Redirects: each hop is a line, and no chain loses a page or fetches one twice.

use std::sync::Mutex;
use std::time::Duration;

use crate::common::*;
use crate::support::server::{Response, Server};

#[test]
fn each_hop_is_a_line_and_links_resolve_against_the_last() {
    let server = site(|target| match target {
        "/old" => Some(Response::redirect(301, "/mid")),
        "/mid" => Some(Response::redirect(302, "new/page#x")),
        "/new/page" => Some(links(["child"])),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/old")]);
    assert_eq!(dir.paths(), ["/mid", "/new/child", "/new/page", "/old"]);
    assert_eq!(dir.record("/mid")["location"], server.url("/new/page"));
    assert_eq!(dir.record("/new/page")["depth"], 0);
    dir.assert_whole(4);
}

#[test]
fn a_page_that_sets_a_cookie_and_redirects_to_itself_is_fetched() {
    for status in [301, 302] {
        let server = Server::start(move |request| {
            match (request.target.as_str(), request.header("cookie")) {
                ("/a", None) => Response::redirect(status, "/a").header("set-cookie", "seen=1"),
                ("/a", Some(_)) => links(["/b"]),
                (other, _) => plain(other),
            }
        });
        let dir = Dir::new();
        dir.crawl(&[&server.url("/a")]);
        assert_eq!(dir.record("/a")["status"], 200);
        dir.assert_whole(2);
    }
}

#[test]
fn two_pages_may_each_bounce_through_one_consent_page() {
    for per_host in ["1", "8"] {
        let waiting = Mutex::new((Vec::<String>::new(), Vec::new()));
        let server = Server::start(move |request| {
            let (bounced, consented) = &mut *waiting.lock().unwrap();
            match request.target.as_str() {
                "/" => links(["/a", "/b", "/c"]),
                page @ ("/a" | "/b" | "/c") if !consented.iter().any(|done| done == page) => {
                    bounced.push(page.into());
                    Response::redirect(302, "/consent")
                }
                "/consent" => {
                    consented.push(bounced.remove(0));
                    Response::redirect(302, consented.last().unwrap())
                }
                other => plain(other),
            }
        });
        let dir = Dir::new();
        dir.crawl(&[&server.url("/"), "--per-host", per_host]);
        assert_eq!(server.hits("/consent"), 3);
        assert_eq!(dir.record("/consent")["status"], 302);
        assert_eq!(
            dir.stats()["statuses"],
            serde_json::json!({"200": 4, "302": 1})
        );
        // At once, this server may send one chain back to another's page, which then has two lines.
        if per_host == "1" {
            dir.assert_whole(5);
        }
    }
}

#[test]
fn a_site_may_redirect_to_its_preferred_spelling() {
    let server = site(|target| match target {
        "/" => Some(links(["/docs", "/docs/", "/p?utm_source=x", "/p"])),
        "/docs" => Some(Response::redirect(301, "/docs/")),
        "/p?utm_source=x" => Some(Response::redirect(301, "/p")),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--rules", "aggressive"]);
    assert_eq!(
        dir.paths(),
        ["/", "/docs", "/docs/", "/p", "/p?utm_source=x"]
    );
    assert_eq!(requested(&server), dir.paths());
}

#[test]
fn a_target_that_is_queued_or_in_flight_is_requested_once() {
    let server = site(|target| match target {
        "/" => Some(links(
            ["/slow".to_string()]
                .into_iter()
                .chain((0..20).map(|n| format!("/r/{n}")))
                .chain(["/queued".into()]),
        )),
        "/slow" => {
            std::thread::sleep(Duration::from_millis(300));
            None
        }
        _ => Some(Response::redirect(
            302,
            if target.strip_prefix("/r/")?.len() == 1 {
                "/slow"
            } else {
                "/queued"
            },
        )),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--per-host", "4"]);
    dir.assert_whole(23);
    assert_eq!(requested(&server), dir.paths());
}

#[test]
fn loops_and_endless_chains_end_with_an_error() {
    let server = site(|target| match target {
        "/" => Some(links(["/ping", "/self", "/hop/0", "/ftp"])),
        "/ping" => Some(Response::redirect(301, "/pong")),
        "/pong" => Some(Response::redirect(301, "/ping")),
        "/self" => Some(Response::redirect(302, "/self")),
        "/ftp" => Some(Response::redirect(302, "ftp://example.org/")),
        _ => Some(Response::redirect(
            302,
            format!(
                "/hop/{}",
                target.strip_prefix("/hop/")?.parse::<u32>().ok()? + 1
            ),
        )),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    assert_eq!(dir.record("/pong")["error"], "redirect loop");
    assert_eq!(dir.record("/self")["error"], "redirect loop");
    assert_eq!(dir.record("/self")["referrer"], server.url("/"));
    assert_eq!(dir.record("/hop/10")["error"], "too many redirects");
    assert!(dir.record("/ftp")["error"].is_string());
    dir.assert_whole(16);
    assert_eq!(page_hits(&server).len(), 17);
}

#[test]
fn a_redirect_obeys_scope_and_robots() {
    let elsewhere = site(|_| None);
    let away = elsewhere.url("/away");
    let server = site(move |target| match target {
        "/robots.txt" => Some(Response::text("User-agent: *\nDisallow: /private")),
        "/" => Some(links(["/in", "/out"])),
        "/in" => Some(Response::redirect(301, "/private")),
        "/out" => Some(Response::redirect(301, &away)),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--allow-private"]);
    assert_eq!(requested(&server), ["/", "/in", "/out"]);
    assert!(elsewhere.log().is_empty());
    assert_eq!(
        dir.stats()["skips"],
        serde_json::json!({"robots": 1, "out-of-scope": 1})
    );
}

#[test]
fn only_a_seed_that_has_moved_for_good_takes_the_scope_along() {
    for (status, exit, expected) in [(301, 0, &["/", "/more"][..]), (302, 1, &[])] {
        let new_home = site(|target| (target == "/").then(|| links(["/more"])));
        let address = new_home.url("/");
        let old_home =
            site(move |target| (target == "/").then(|| Response::redirect(status, &address)));
        Dir::new().crawl_to(exit, &[&old_home.url("/"), "--allow-private"]);
        assert_eq!(requested(&new_home), expected);
    }
}
