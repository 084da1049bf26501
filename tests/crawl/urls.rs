//! Which URLs are one page, which are two, and how each is requested.

use crate::common::*;
use crate::support::server::Response;

fn requested_from(hrefs: &'static [&str], args: &[&str]) -> Vec<String> {
    let server = site(move |target| (target == "/").then(|| links(hrefs)));
    Dir::new().crawl(&[&[server.url("/").as_str()], args].concat());
    requested(&server).split_off(1)
}

#[test]
fn a_url_is_requested_as_it_was_linked() {
    assert_eq!(
        requested_from(&["/p?z=1&a=2#top", "/p?a=2&z=1"], &[]),
        ["/p?z=1&a=2"]
    );
    assert_eq!(
        requested_from(&["/p?k=%252F", "/p?k=%2F", "/p?k=%252F"], &[]),
        ["/p?k=%252F", "/p?k=%2F"]
    );
}

#[test]
fn what_sites_tell_apart_stays_apart() {
    let distinct = &[
        "/Img/A.png",
        "/img/a.png",
        "/item?id=1",
        "/item?id=2",
        "/x",
        "/x/",
    ];
    assert_eq!(requested_from(distinct, &[]), distinct);
}

#[test]
fn an_ignored_parameter_makes_one_fetch() {
    assert_eq!(
        requested_from(
            &["/p", "/p?from=nav", "/p?from=foot"],
            &["--ignore-param", "from"]
        ),
        ["/p"]
    );
}

#[test]
fn a_paged_list_is_fetched_to_its_end() {
    let server = site(|target| {
        let from: u32 = target.strip_prefix("/list?from=")?.parse().ok()?;
        Some(links(
            (from < 200).then(|| format!("/list?from={}", from + 1)),
        ))
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/list?from=0")]);
    dir.assert_whole(201);
}

#[test]
fn a_refused_spelling_never_uses_up_the_key() {
    for order in [["/p?utm_source=x", "/p"], ["/p", "/p?utm_source=x"]] {
        for (robots, args) in [
            ("", &["--exclude", "utm_"][..]),
            ("User-agent: *\nDisallow: /*utm_", &[]),
        ] {
            let server = site(move |target| match target {
                "/robots.txt" => Some(Response::text(robots)),
                "/" => Some(links(order)),
                _ => None,
            });
            Dir::new().crawl(&[&[server.url("/").as_str()], args].concat());
            assert_eq!(requested(&server), ["/", "/p"]);
            // As seeds, both are queued before robots.txt is known.
            Dir::new().crawl(
                &[
                    &[server.url(order[0]).as_str(), &server.url(order[1])],
                    args,
                ]
                .concat(),
            );
            assert_eq!(requested(&server), ["/", "/p", "/p"]);
        }
    }
}

#[test]
fn duplicates_are_credited_to_the_rule_that_merged_them() {
    let server = site(|target| {
        (target == "/").then(|| {
            links([
                "/a?gclid=1",
                "/a",
                "/a?gclid=1",
                "/b",
                "/b#x",
                "/c?x=1&y=2",
                "/c?y=2&x=1",
                "mailto:a@b",
            ])
        })
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    dir.assert_whole(4);
    let stats = dir.stats();
    assert_eq!(
        stats["duplicates"],
        serde_json::json!({"tracking": 1, "identical": 1, "fragment": 1, "param-order": 1})
    );
    assert_eq!(stats["links"]["invalid"], 1);
}

#[test]
fn a_tiny_filter_grows_errs_and_loses_nothing() {
    let (server, dir) = (tree(10_000), Dir::new());
    dir.crawl(&[
        &server.url("/0"),
        "--filter-capacity",
        "100",
        "--fp-rate",
        "0.1",
        "--per-host",
        "16",
        "--memory",
        "1MiB",
    ]);
    dir.assert_whole(10_000);
    assert_eq!(page_hits(&server).len(), 10_000);
    let filter = &dir.stats()["filter"];
    assert_eq!(filter["layers"].as_array().unwrap().len(), 7);
    assert!(
        (1..1000).contains(&filter["false_positives"].as_u64().unwrap()),
        "{filter}"
    );
}

#[test]
fn nofollow_is_obeyed_for_that_page_alone() {
    let server = site(|target| match target {
        "/" => Some(links(["/meta", "/header", "/open"])),
        "/meta" => Some(Response::html(format!(
            "<meta name=robots content=nofollow>{}",
            anchors(["/a", "/shared"])
        ))),
        "/header" => Some(links(["/b"]).header("x-robots-tag", "nofollow")),
        "/open" => Some(links(["/shared"])),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--per-host", "1"]);
    dir.assert_whole(5);
    assert_eq!(dir.stats()["skips"]["nofollow"], 2);
    assert_eq!(
        requested(&server),
        ["/", "/header", "/meta", "/open", "/shared"]
    );
}

#[test]
fn a_record_holds_the_page_and_its_fields() {
    let body = "<title>T &amp; U</title><link rel=canonical href=/c><h1>One</h1><h1>Two</h1>";
    let server = site(move |target| match target {
        "/" => Some(links(["/page"])),
        "/page" => Some(Response::html(body).gzipped()),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--extract", "heading=h1"]);
    let record = dir.record("/page");
    assert_eq!(
        (&record["title"], &record["depth"], &record["bytes"]),
        (&"T & U".into(), &1.into(), &body.len().into())
    );
    assert_eq!(
        (&record["referrer"], &record["canonical"]),
        (&server.url("/").into(), &server.url("/c").into())
    );
    assert_eq!(
        record["fields"]["heading"],
        serde_json::json!(["One", "Two"])
    );
}

#[test]
fn the_demo_runs_and_prints_its_stats() {
    let output = Dir::new().run(&["demo"]);
    expect(0, &output);
    let stats = String::from_utf8(output.stdout).unwrap();
    assert!(
        ["tracking", "session-id", "robots", "repeating-pages"]
            .iter()
            .all(|name| stats.contains(name)),
        "{stats}"
    );
}
