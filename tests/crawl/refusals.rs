//! A ban or a lost session is told from a private folder, and costs no page.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::common::*;
use crate::support::server::{Response, Server};

/// A tree that gives `refusal` once it has served as many pages as the counter holds.
fn turning(pages: usize, refusal: fn() -> Response) -> (Server, Arc<AtomicUsize>) {
    let left = Arc::new(AtomicUsize::new(20));
    let counter = left.clone();
    let server = site(move |target| {
        let is_served = counter
            .try_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .is_ok();
        if is_served {
            tree_page(target, pages)
        } else {
            Some(refusal())
        }
    });
    (server, left)
}

#[test]
fn a_host_that_turns_to_refusing_everything_keeps_its_urls_for_a_later_run() {
    let refusals: [fn() -> Response; 4] = [
        || Response::status(403),
        || Response::status(430),
        || Response::html("<title>Just a moment...</title><script src=/c.js></script>"),
        || Response::redirect(302, "/captcha?from=x"),
    ];
    for refusal in refusals {
        let ((server, left), dir) = (turning(200, refusal), Dir::new());
        let messages = dir.crawl_to(3, &[&server.url("/0"), "--retries", "1"]);
        assert!(messages.contains("is blocking the crawl"), "{messages}");
        assert!(server.log().len() < 35, "{}", server.log().len());
        left.store(usize::MAX, Relaxed);
        dir.crawl(&[]);
        dir.assert_whole(200);
        assert!(
            dir.records()
                .iter()
                .all(|record| record["status"] == 200 && record["title"].is_null())
        );
    }
}

#[test]
fn a_private_folder_is_recorded_with_one_request_a_page() {
    let server = site(|target| match target {
        "/" => Some(links(
            (0..100)
                .map(|n| format!("/private/{n}"))
                .chain(["/last".into()]),
        )),
        _ => target
            .starts_with("/private/")
            .then(|| Response::status(403)),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    dir.assert_whole(102);
    assert_eq!(dir.stats()["statuses"]["403"], 100);
    assert!(
        requests(&server)
            .iter()
            .all(|(path, &count)| count == 1 || path == "/" && count < 10)
    );
}

#[test]
fn a_lost_session_stops_the_host_and_fresh_cookies_get_the_rest() {
    let signed_out: [fn() -> Response; 4] = [
        || Response::redirect(302, "/login?next=x"),
        || Response::status(401),
        || Response::html("<form><input type=password></form>"),
        || Response::html("Members only. <a href=/login>Log in</a>"),
    ];
    for (index, signed_out) in signed_out.into_iter().enumerate() {
        let served = AtomicUsize::new(0);
        let server = Server::start(move |request| {
            let is_valid =
                request.header("cookie") == Some("s=fresh") || served.fetch_add(1, Relaxed) < 20;
            let logout = if index == 3 {
                "<a href=/logout>Bye</a>"
            } else {
                ""
            };
            match request.target[1..].parse::<usize>() {
                Ok(n) if is_valid => Response::html(format!(
                    "<title>in</title>{logout}{}",
                    anchors((1..=3).map(|step| ((n + step) % 60).to_string()))
                )),
                Ok(_) => signed_out(),
                Err(_) => Response::status(404),
            }
        });
        let dir = Dir::new();
        let jar = |value| {
            dir.beside(
                "jar",
                format!("127.0.0.1\tFALSE\t/\tFALSE\t0\ts\t{value}\n"),
            )
        };
        for args in [&[&server.url("/0"), "--cookies", &jar("stale")][..], &[]] {
            let messages = dir.crawl_to(3, args);
            assert!(messages.contains("the session has ended"), "{messages}");
        }
        dir.crawl(&["--cookies", &jar("fresh")]);
        dir.assert_whole(60);
        assert!(dir.records().iter().all(|record| record["title"] == "in"));
    }
}

#[test]
fn a_refresh_that_is_refused_throughout_fails_and_overwrites_nothing() {
    let refusals: [(i32, fn() -> Response); 2] = [
        (3, || Response::status(403)),
        (1, || Response::text("User-agent: *\nDisallow: /")),
    ];
    for (status, refusal) in refusals {
        let ((server, left), dir) = (turning(11, refusal), Dir::new());
        dir.crawl(&[&server.url("/0")]);
        let before = dir.run(&["export"]).stdout;
        left.store(0, Relaxed);
        dir.crawl_to(status, &["--refresh", "--retries", "1"]);
        assert_eq!(dir.run(&["export"]).stdout, before);
        left.store(usize::MAX, Relaxed);
        dir.crawl(&["--refresh"]);
        assert_eq!(dir.stats()["refresh"]["unchanged"], 11);
    }
}

#[test]
fn a_failed_refresh_keeps_the_last_good_version() {
    use std::io::Write;
    let failures: [fn() -> Response; 3] = [
        || Response::html("<title>Oops</title>").with_status(500),
        || Response::raw(|_| ()),
        || {
            Response::raw(|stream| {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 99\r\n\r\n<title>Cut")
            })
        },
    ];
    for failure in failures {
        let pass = Arc::new(AtomicUsize::new(0));
        let now = pass.clone();
        let server = site(move |target| match target {
            "/" => Some(links(["/a", "/b"])),
            "/a" if now.load(Relaxed) == 1 => Some(failure()),
            "/a" => Some(Response::html("<title>Good</title>words")),
            _ => None,
        });
        let dir = Dir::new();
        let exported = || {
            let lines = String::from_utf8(dir.run(&["export", "--text"]).stdout).unwrap();
            let mut records = lines
                .lines()
                .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
            records.find(|record| path_of(record) == "/a").unwrap()
        };
        dir.crawl(&[&server.url("/"), "--warc", "--retries", "0"]);
        let good = exported();
        pass.store(1, Relaxed);
        assert!(
            dir.crawl(&["--refresh"])
                .contains("1 page could not be fetched again")
        );
        let kept = exported();
        ["status", "title", "digest", "text", "error"]
            .iter()
            .for_each(|field| assert_eq!(kept[field], good[field]));
        assert!(kept["refresh_error"].is_string() && kept["change"].is_null());
        assert_eq!(
            dir.run(&["export", "--table", "broken"])
                .stdout
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count(),
            1
        );
        pass.store(2, Relaxed);
        dir.crawl(&["--refresh"]);
        assert!(exported()["change"] == "unchanged" && exported()["refresh_error"].is_null());
    }
}
