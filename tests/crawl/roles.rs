//! A URL is treated by why it is wanted, and by the better reason if it has two.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::*;
use crate::support::server::Response;

#[test]
fn pages_that_come_in_place_of_assets_do_not_lead_on_for_ever() {
    let html = "<img src=a/1.png><script src=b/2.js></script><link rel=stylesheet href=c/3.css>";
    let server = site(move |target| is_page(target).then(|| Response::html(html)));
    let messages = Dir::new().crawl(&[&server.url("/"), "--assets", "--max-depth", "0"]);
    assert_eq!(page_hits(&server).len(), 1 + 3 + 9);
    assert!(messages.contains("nested-asset"), "{messages}");
}

#[test]
fn a_page_that_an_image_led_to_is_crawled_once_it_is_a_seed() {
    let other = site(|target| (target == "/").then(|| links(["/inner"])));
    let home = other.url("/");
    let server = site(move |target| match target {
        "/" => Some(Response::html("<img src=/logo.png>")),
        "/logo.png" => Some(Response::redirect(301, &home)),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--assets", "--allow-private"]);
    assert_eq!(requested(&other), ["/"]);
    for _ in 0..2 {
        dir.crawl(&[&other.url("/")]);
        assert_eq!(requested(&other), ["/", "/", "/inner"]);
    }
    assert_eq!(dir.stats()["pages"], 4);
}

#[test]
fn a_queued_link_that_becomes_a_seed_is_fetched_as_one() {
    for limit in [["--max-depth", "1"], ["--include", "/c$"]] {
        let server = site(|target| match target {
            "/" => Some(links(["/a"])),
            "/a" => Some(links(["/b"])),
            "/b" => Some(links(["/c"])),
            _ => None,
        });
        let dir = Dir::new();
        dir.crawl(&[&server.url("/"), "--max-pages", "2"]);
        dir.crawl(&[&server.url("/b"), "--max-pages", "none", limit[0], limit[1]]);
        assert_eq!(
            [&dir.record("/b")["depth"], &dir.record("/c")["depth"]],
            [0, 1]
        );
        dir.assert_whole(4);
    }
}

#[test]
fn a_sitemap_that_failed_or_was_excluded_is_read_later() {
    for is_excluded in [false, true] {
        let is_down = Arc::new(AtomicBool::new(!is_excluded));
        let flag = is_down.clone();
        let server = site(move |target| match target {
            "/sitemap.xml" if flag.load(Ordering::Relaxed) => Some(Response::status(500)),
            "/sitemap.xml" => Some(Response::bytes(
                "text/xml",
                "<urlset><url><loc>/listed</loc></url></urlset>",
            )),
            _ => None,
        });
        let dir = Dir::new();
        let pattern = if is_excluded { "sitemap" } else { "nothing" };
        dir.crawl(&[&server.url("/"), "--retries", "0", "--exclude", pattern]);
        assert_eq!(dir.paths(), ["/"]);
        is_down.store(false, Ordering::Relaxed);
        dir.crawl(if is_excluded {
            &["--exclude", "nothing"]
        } else {
            &["--retry-failed"]
        });
        assert_eq!(dir.paths(), ["/", "/listed"]);
    }
}

#[test]
fn a_site_addresses_the_crawler_by_the_name_in_its_user_agent() {
    let server = site(|target| match target {
        "/" => Some(links(["/header", "/meta", "/other"])),
        "/header" => Some(links(["/1"]).header("X-Robots-Tag", "mybot: nofollow")),
        "/meta" => Some(Response::html(
            "<meta name=MyBot content=nofollow><a href=/2>2</a>",
        )),
        "/other" => Some(links(["/3"]).header("X-Robots-Tag", "otherbot: nofollow")),
        _ => None,
    });
    Dir::new().crawl(&[&server.url("/"), "--user-agent", "mybot/1.0"]);
    assert_eq!(
        requested(&server),
        ["/", "/3", "/header", "/meta", "/other"]
    );
}
