//! `--learn` saves requests and loses no content.

use std::collections::BTreeSet;

use crate::common::*;
use crate::support::server::{Response, Server};

const ITEMS: usize = 150;

/// `via` is junk on `/item/N` as far as `junk_below`, and picks the content on `/route`.
fn shop(junk_below: usize) -> Server {
    site(move |target| {
        let (path, via) = target.split_once("?via=").unwrap_or((target, ""));
        let text = match path.strip_prefix("/item/").map(str::parse::<usize>) {
            Some(item) => {
                let item = item.ok()?;
                let others =
                    (1..=6).map(|step| format!("/item/{}?via={item}", (item + step) % ITEMS));
                format!(
                    "<title>{item} {}</title>{}{}",
                    if item < junk_below { "" } else { via },
                    prose(item as u64),
                    anchors(others)
                )
            }
            None if path == "/route" => format!("<title>route {via}</title>"),
            None if path == "/" => anchors(
                (0..30)
                    .map(|via| format!("/route?via={via}"))
                    .chain(["/item/0".into()]),
            ),
            None => return None,
        };
        Some(Response::html(text))
    })
}

fn titles(dir: &Dir) -> BTreeSet<String> {
    dir.records()
        .iter()
        .map(|record| record["title"].to_string())
        .collect()
}

#[test]
fn a_junk_parameter_is_learned_for_its_path_alone_and_across_a_resume() {
    let (server, plain, learning) = (shop(ITEMS), Dir::new(), Dir::new());
    plain.crawl(&[&server.url("/")]);
    learning.crawl(&[&server.url("/"), "--learn", "--max-pages", "100"]);
    learning.crawl(&["--max-pages", "none"]);
    let (all, fewer) = (plain.records().len(), learning.records().len());
    println!("{all} requests, and {fewer} with --learn");
    assert!(fewer * 2 <= all, "{fewer} of {all}");
    assert_eq!(titles(&learning), titles(&plain));

    learning.crawl(&["--learn=false"]);
    assert_eq!(learning.paths(), plain.paths());
}

#[test]
fn a_lesson_that_misses_is_withdrawn_and_releases_what_it_held() {
    let (server, plain, learning) = (shop(60), Dir::new(), Dir::new());
    plain.crawl(&[&server.url("/")]);
    assert!(
        learning
            .crawl(&[&server.url("/"), "--learn"])
            .contains("via does matter")
    );
    assert_eq!(learning.paths(), plain.paths());
}

#[test]
fn a_junk_parameter_is_learned_though_pages_hand_it_on() {
    let server = site(|target| match target.split_once("?visitor=") {
        Some((path, visitor)) => {
            let item: u64 = path.strip_prefix("/item/")?.parse().ok()?;
            Some(Response::html(
                prose(item) + &anchors([format!("/item/{}?visitor={visitor}", (item + 1) % 50)]),
            ))
        }
        None => (target == "/")
            .then(|| links((0..8).map(|visitor| format!("/item/0?visitor={visitor}")))),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--learn"]);
    let items: BTreeSet<_> = dir
        .paths()
        .iter()
        .map(|path| path.split('?').next().unwrap().to_owned())
        .collect();
    assert!(
        items.len() == 51 && dir.records().len() < 200,
        "{} records",
        dir.records().len()
    );
}
