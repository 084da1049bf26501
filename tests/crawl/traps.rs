//! Traps end soon, and what only looks like one is crawled whole.

use crate::common::*;
use crate::support::server::{Response, Server};

/// Crawls a trap, and returns how many pages were requested.
fn fall_into(reason: &str, seed: &str, server: &Server) -> usize {
    let dir = Dir::new();
    let messages = dir.crawl(&[&server.url(seed), "--max-pages", "3000", "--per-host", "8"]);
    assert!(
        messages.contains("Held as traps") && messages.contains(reason),
        "{messages}"
    );
    let pages = page_hits(server).len();
    println!("{reason}: {pages} requests");
    assert!(pages < 1000, "{pages}");
    pages
}

fn calendar(path: fn(i32) -> String, parse: fn(&str) -> Option<i32>) -> Server {
    site(move |target| {
        let month = parse(target)?;
        let name = ["January", "February", "March"][month.rem_euclid(3) as usize];
        Some(Response::html(format!(
            "<h1>{name} {}</h1><p>No events.</p>{}",
            month / 12,
            anchors([path(month - 1), path(month + 1)])
        )))
    })
}

#[test]
fn an_empty_calendar_ends() {
    let by_date = calendar(
        |month| format!("/events/{}/{}", month / 12, month % 12 + 1),
        |target| {
            target
                .strip_prefix("/events/")?
                .split_once('/')
                .and_then(|(year, month)| {
                    Some(year.parse::<i32>().ok()? * 12 + month.parse::<i32>().ok()? - 1)
                })
        },
    );
    assert!(fall_into("repeating-pages", "/events/2024/1", &by_date) < 100);
    let by_number = calendar(
        |month| format!("/view?n={month}"),
        |target| target.strip_prefix("/view?n=")?.parse().ok(),
    );
    fall_into("repeating-pages", "/view?n=5000", &by_number);
}

#[test]
fn an_empty_calendar_ends_in_any_language() {
    const MONTHS: [&str; 12] = [
        "styczen",
        "luty",
        "marzec",
        "kwiecien",
        "maj",
        "czerwiec",
        "lipiec",
        "sierpien",
        "wrzesien",
        "pazdziernik",
        "listopad",
        "grudzien",
    ];
    let path = |month: usize| format!("/kalendarz/{}/{}", month / 12, MONTHS[month % 12]);
    let server = site(move |target| {
        let (year, name) = target.strip_prefix("/kalendarz/")?.split_once('/')?;
        let month = year.parse::<usize>().ok()? * 12
            + MONTHS.iter().position(|month| name.starts_with(month))?;
        let days = (1..=3).map(|day| format!("{}/{day}", path(month)));
        Some(Response::html(format!(
            "<title>{name} {year}</title><h1>{name} {year}</h1><p>Brak wydarzeń.</p>{}",
            anchors(days.chain([path(month - 1), path(month + 1)]))
        )))
    });
    fall_into("repeating-pages", "/kalendarz/2024/maj", &server);
}

#[test]
fn a_menu_of_relative_links_on_a_page_that_every_path_gives_ends() {
    let menu = [
        "home/", "news/", "shop/", "team/", "jobs/", "help/", "contact/",
    ];
    let server =
        site(move |target| is_page(target).then(|| Response::html(prose(1) + &anchors(menu))));
    assert!(fall_into("repeating-path", "/", &server) < 200);
}

#[test]
fn a_relative_link_that_repeats_itself_ends() {
    for hrefs in [
        &["more/"][..],
        &["news/", "about/"],
        &["a/", "b/", "c/", "d/"],
        &["x/y/"],
    ] {
        fall_into(
            "repeating-path",
            "/",
            &site(move |target| is_page(target).then(|| links(hrefs))),
        );
    }
    let never_the_same = site(|target| {
        is_page(target).then(|| Response::html(prose(target.len() as u64) + &anchors(["more/"])))
    });
    fall_into("repeating-path", "/", &never_the_same);
}

#[test]
fn a_url_that_keeps_growing_ends() {
    let server = site(|target| {
        is_page(target)
            .then(|| Response::html(prose(target.len() as u64) + &anchors([format!("{target}x")])))
    });
    fall_into("growing-url", "/page?trail=", &server);
}

#[test]
fn a_setting_releases_a_trap() {
    let (server, dir) = (
        site(|target| (is_page(target) && target.len() < 60).then(|| links(["more/"]))),
        Dir::new(),
    );
    dir.crawl(&[&server.url("/")]);
    assert!(dir.records().len() < 13);
    assert!(!dir.crawl(&["--allow-trap", "/more/"]).contains("as traps"));
    dir.assert_whole(13);
}

#[test]
fn a_long_chain_of_real_pages_is_no_trap() {
    let server = site(|target| {
        let number: u64 = target.strip_prefix("/diary/2024/1/")?.parse().ok()?;
        Some(Response::html(
            prose(number) + &anchors((number < 4999).then(|| (number + 1).to_string())),
        ))
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/diary/2024/1/0")]);
    dir.assert_whole(5000);
}

#[test]
fn a_long_list_whose_pages_differ_only_in_their_items_is_no_trap() {
    let server = site(|target| {
        let page: u32 = target.strip_prefix("/list?page=")?.parse().ok()?;
        Some(links([format!("/item/{page}")].into_iter().chain(
            (page < 499).then(|| format!("/list?page={}", page + 1)),
        )))
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/list?page=0")]);
    dir.assert_whole(1000);
}

#[test]
fn a_deep_tree_of_look_alike_pages_is_no_trap() {
    let (server, dir) = (
        site(|target| (is_page(target) && target.len() < 21).then(|| links(["0/", "1/"]))),
        Dir::new(),
    );
    dir.crawl(&[&server.url("/"), "--per-host", "8"]);
    dir.assert_whole(2047);
}
