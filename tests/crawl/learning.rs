//! Kinds of URL that bring nothing are held, and no content is lost by it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::*;
use crate::support::server::{Response, Server};

const ITEMS: usize = 150;

/// Each item links six others with `?via=`, which changes the text of the items that `matters` names.
fn shop(matters: impl Fn(usize) -> bool + Send + Sync + 'static) -> Server {
    site(move |target| {
        let (path, via) = target.split_once("?via=").unwrap_or((target, "0"));
        if path == "/" {
            return Some(links((0..ITEMS).map(|item| format!("/item/{item}"))));
        }
        let item: usize = path.strip_prefix("/item/")?.parse().ok()?;
        let variant = if matters(item) { via.parse().ok()? } else { 0 };
        let others =
            (1..=6).map(|step| format!("/item/{}?via={}", (item + step) % ITEMS, item + 1));
        Some(Response::html(format!(
            "<p>{}</p>{}",
            prose((variant * ITEMS + item) as u64),
            anchors(others)
        )))
    })
}

/// The digests of what was fetched.
fn bodies(dir: &Dir) -> BTreeSet<String> {
    dir.records()
        .iter()
        .map(|record| record["digest"].to_string())
        .collect()
}

#[test]
fn a_junk_parameter_is_held_with_its_evidence_and_a_flag_fetches_the_rest() {
    let (server, dir) = (shop(|_| false), Dir::new());
    dir.crawl(&[&server.url("/"), "--max-pages", "100"]);
    let messages = dir.crawl(&["--max-pages", "none"]);
    let fetched = dir.records().len();
    assert!(
        fetched < 2 * ITEMS && bodies(&dir).len() == ITEMS + 1,
        "{fetched}"
    );
    let held = 7 * ITEMS + 1 - fetched;
    assert!(
        messages.contains(&format!("Saved {held} requests")) && messages.contains("--learn=false"),
        "{messages}"
    );

    let paths = dir.paths();
    let mut variants = (1..ITEMS)
        .rev()
        .map(|item| format!("/item/{item}?via={item}"));
    let path = variants.find(|path| !paths.contains(path)).unwrap();
    let explained = String::from_utf8(
        dir.run(&["explain", &server.url(&path), "--dir", "crawl"])
            .stdout,
    )
    .unwrap();
    assert!(
        explained.contains("learned-param") && explained.contains("were fetched, and the last"),
        "{explained}"
    );
    let patterns = String::from_utf8(dir.run(&["export", "--table", "patterns"]).stdout).unwrap();
    assert!(
        patterns.contains(&format!("/item/*?via=*,{},0,{held}", fetched - ITEMS - 1)),
        "{patterns}"
    );

    dir.crawl(&["--learn=false"]);
    dir.assert_whole(7 * ITEMS + 1);
}

#[test]
fn a_page_limit_is_spent_on_the_best_urls() {
    let server = site(|target| {
        let item: u64 = target
            .strip_prefix("/item/")?
            .split('?')
            .next()?
            .parse()
            .ok()?;
        let sorted = (0..5).map(|order| format!("/item/{item}?order={order}"));
        Some(Response::html(
            prose(item)
                + &anchors(sorted.chain([2, 1].map(|side| format!("/item/{}", item * 2 + side)))),
        ))
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/item/0"), "--max-pages", "200"]);
    assert!(bodies(&dir).len() > 170, "{}", bodies(&dir).len());
}

#[test]
fn a_spot_check_releases_a_parameter_that_matters_further_on() {
    let (server, dir) = (shop(|item| item >= 60), Dir::new());
    dir.crawl(&[&server.url("/")]);
    assert_eq!(bodies(&dir).len(), 1 + ITEMS + 6 * 90);
}

#[test]
fn a_refresh_withdraws_a_rule_that_no_longer_holds() {
    let matters = Arc::new(AtomicBool::new(false));
    let (switch, dir) = (matters.clone(), Dir::new());
    let server = shop(move |_| matters.load(Ordering::SeqCst));
    assert!(dir.crawl(&[&server.url("/")]).contains("Saved"));
    switch.store(true, Ordering::SeqCst);
    assert!(!dir.crawl(&["--refresh"]).contains("Saved"));
    assert_eq!(requests(&server).len(), 7 * ITEMS + 1);
}

#[test]
fn what_is_learned_survives_kills() {
    let (server, dir) = (shop(|_| false), Dir::new());
    for hits in [60, 170, 200, 225] {
        let child = dir.spawn(&[&server.url("/"), "--rate", "100"]);
        wait_until(|| page_hits(&server).len() >= hits);
        kill(child);
    }
    dir.crawl(&[]);
    assert_eq!(bodies(&dir).len(), ITEMS + 1);
    assert!(dir.records().len() < 2 * ITEMS, "{}", dir.records().len());
}

#[test]
fn seeds_and_what_a_sitemap_lists_are_never_held() {
    let server = Server::start(|request| match &request.target[..] {
        "/sitemap.xml" => {
            let host = request.header("host").unwrap();
            let urls =
                (200..400).map(|copy| format!("<url><loc>http://{host}/?copy={copy}</loc></url>"));
            Response::html(format!("<urlset>{}</urlset>", String::from_iter(urls)))
        }
        "/robots.txt" => Response::status(404),
        _ => links((0..1000).map(|copy| format!("/?copy={copy}"))),
    });
    let dir = Dir::new();
    let seeds = String::from_iter((400..600).map(|copy| server.url(&format!("/?copy={copy}\n"))));
    assert!(
        dir.crawl(&[&server.url("/"), "--seeds", &dir.beside("seeds.txt", seeds)])
            .contains("Saved")
    );
    let paths = dir.paths();
    assert!((200..600).all(|copy| paths.contains(&format!("/?copy={copy}"))));
}

#[test]
fn a_depth_limit_stays_exact() {
    // A chain of copies is the shorter way to the end of a chain of real pages.
    let server = site(|target| match target.strip_prefix("/step/") {
        Some(step) => {
            let step: u64 = step.parse().ok()?;
            Some(Response::html(
                prose(step) + &anchors([format!("/step/{}", step + 1)]),
            ))
        }
        None if target == "/" => Some(links(["/step/1", "/hop?a=1&b=2&c=3"])),
        None => is_page(target).then(|| links(["/step/4"])),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--max-depth", "5"]);
    assert_eq!(
        (
            &dir.record("/step/4")["depth"],
            &dir.record("/step/7")["depth"]
        ),
        (&2.into(), &5.into())
    );
    assert_eq!(dir.records().len(), 9);
}

#[test]
fn facets_that_toggle_end_with_every_book() {
    let server = site(|target| {
        if let Some(book) = target.strip_prefix("/book/") {
            return Some(Response::html(prose(book.parse().ok()?)));
        }
        let query = target.strip_prefix("/books")?.trim_start_matches('?');
        let chosen = BTreeSet::<u64>::from_iter(
            query
                .split('&')
                .filter_map(|pair| pair.split_once('=')?.1.parse().ok()),
        );
        let toggled = (0..20).map(|facet| {
            let facets = chosen
                .symmetric_difference(&[facet].into())
                .enumerate()
                .map(|(index, facet)| format!("f[{index}]={facet}"))
                .collect::<Vec<_>>();
            format!(
                "<li><a href='/books?{}'>{}</a>",
                facets.join("&"),
                &prose(500 + facet)[..6]
            )
        });
        let books = Vec::from_iter(
            (0..30u64).filter(|book| chosen.iter().all(|facet| (book * 7 + facet * 3) % 4 != 0)),
        );
        let listed = books
            .iter()
            .map(|book| format!("<li><a href='/book/{book}'>{}</a>", &prose(*book)[..20]));
        Some(Response::html(format!(
            "<title>Books</title><p>{} books match {} filters</p>{}",
            books.len(),
            chosen.len(),
            String::from_iter(toggled.chain(listed))
        )))
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/books"), "--max-pages", "3000"]);
    let paths = dir.paths();
    assert!(paths.len() < 1000, "{}", paths.len());
    assert_eq!(
        paths
            .iter()
            .filter(|path| path.starts_with("/book/"))
            .count(),
        30
    );
}

#[test]
fn a_fresh_token_under_an_unknown_name_ends() {
    let server = site(|target| {
        let page: u64 = target.strip_prefix("/page")?[..1].parse().ok()?;
        let token = fastrand::u128(1 << 124..);
        Some(Response::html(
            prose(page) + &anchors((0..5).map(|page| format!("/page{page}?visit={token:x}"))),
        ))
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/page0"), "--max-pages", "3000"]);
    let paths = dir.paths();
    assert!(paths.len() < 100, "{}", paths.len());
    assert_eq!(
        BTreeSet::from_iter(paths.iter().map(|path| &path[..6])).len(),
        5
    );
}

#[test]
fn a_return_address_that_nests_ends() {
    let server = site(|target| {
        let back = target
            .replace('%', "%25")
            .replace('?', "%3F")
            .replace('=', "%3D");
        let page = &target[..target.len().min(5)];
        is_page(target).then(|| {
            Response::html(format!(
                "<h1>{page}</h1>{}",
                anchors(["/join", "/help", "/lang"].map(|path| format!("{path}?back={back}")))
            ))
        })
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--max-pages", "3000"]);
    assert!(dir.records().len() < 300, "{}", dir.records().len());
}

#[test]
#[ignore = "needs redis-server"]
fn workers_learn_too() {
    let (server, redis, dirs) = (
        shop(|_| false),
        crate::support::redis::Redis::start(&[]),
        [Dir::new(), Dir::new()],
    );
    let workers = dirs
        .each_ref()
        .map(|dir| dir.spawn(&[&server.url("/"), "--redis", &redis.url()]));
    for worker in workers {
        expect(0, &finish(worker));
    }
    let paths = requests(&server);
    assert!((0..ITEMS).all(|item| paths.contains_key(&format!("/item/{item}"))));
    assert!(paths.len() < 2 * ITEMS, "{} of {}", paths.len(), 7 * ITEMS);
}

#[test]
fn a_table_that_repeats_its_page_is_held_but_one_with_more_and_a_data_set_are_not() {
    let server = site(|target| {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        if path == "/" {
            return Some(links((0..ITEMS).map(|item| format!("/item/{item}"))));
        }
        let item: u64 = path.strip_prefix("/item/")?.parse().ok()?;
        let csv = |text| {
            Response::bytes(
                "text/csv",
                format!("id,text,kind\n{item},\"{text}\",tree\n"),
            )
        };
        Some(match query {
            "same" => csv(prose(item)),
            "more" => csv(prose(item + 1000)),
            "data" => csv((item % 7).to_string()),
            "file" => csv(prose(item)),
            _ => {
                let formats = ["same", "more", "data"]
                    .map(|query| format!("<link rel=alternate type=text/csv href=?{query}>"));
                Response::html(format!(
                    "{}<a href=?file></a><p>{}",
                    formats.concat(),
                    prose(item)
                ))
            }
        })
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    let paths = dir.paths();
    let fetched = |query| paths.iter().filter(|path| path.ends_with(query)).count();
    assert!(fetched("?same") < ITEMS / 2, "{}", fetched("?same"));
    assert_eq!(["?more", "?data", "?file"].map(fetched), [ITEMS; 3]);
}

#[test]
fn parameters_between_semicolons_are_learned_as_those_between_ampersands_are() {
    // With digits, all the items' URLs would be of one kind however they were split.
    let name =
        |item: u32| String::from_iter([item / 26, item % 26].map(|n| char::from(b'a' + n as u8)));
    for separator in ["&", ";"] {
        let server = site(move |target| {
            let url = |item: &str, view| {
                format!("/?p=shop&item={item}&do={view}").replace('&', separator)
            };
            let Some((_, rest)) = target.split_once("item=") else {
                let shown = (0..300).map(|item| url(&name(item), "show"));
                return (target == "/").then(|| links(shown));
            };
            let (item, _) = rest.split_once(separator)?;
            Some(Response::html(
                prose(u64::from_str_radix(item, 36).ok()?) + &anchors([url(item, "print")]),
            ))
        });
        let dir = Dir::new();
        dir.crawl(&[&server.url("/")]);
        let paths = dir.paths();
        let fetched = |view| paths.iter().filter(|path| path.ends_with(view)).count();
        assert_eq!(fetched("show"), 300);
        assert!(fetched("print") < 200, "{separator} {}", fetched("print"));
    }
}
