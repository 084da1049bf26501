use std::fs;

use serde_json::json;

use crate::run::{Site, not_found, page};
use crate::support::server::Response;

fn shop() -> Site {
    Site::new(|target| match target {
        "/robots.txt" => Response::text("User-agent: *\nDisallow: /private"),
        "/" => page(
            "Home",
            &[
                "/a",
                "/a?utm_source=x",
                "/b?gclid=1",
                "/b",
                "/private",
                "/old",
            ],
        ),
        "/a" => page("A\u{1b}[2J\u{9b}", &["/b", "/deep"]),
        "/b" => page("B", &["/b#top"]),
        "/old" => Response::redirect(301, "/b"),
        _ => not_found(),
    })
}

#[test]
fn without_a_directory_it_gives_the_key_and_the_rules() {
    let site = shop();
    assert_eq!(
        site.json(
            "explain HTTP://Example.org/p?z=1&from=x&utm_source=y&a=2#top --ignore-param from"
        ),
        json!({
            "url": "http://example.org/p?z=1&from=x&utm_source=y&a=2",
            "key": "http://example.org/p?a=2&z=1",
            "rules": ["fragment", "syntax", "param-order", "tracking", "ignored-param"],
        })
    );
    let bare = site.json("explain www.example.org/A/ --rules aggressive");
    assert_eq!(bare["key"], "https://example.org/a");
    assert!(
        !site
            .ok("explain https://me:secret@example.org/")
            .contains("secret")
    );
    assert!(
        site.fails("explain mailto:me@example.org", 2)
            .contains("http")
    );
}

#[test]
fn each_fate_has_its_reason() {
    let site = shop();
    site.crawl("~/ --max-depth 1 --exclude gclid");
    let explain = |path: &str| site.json(&format!("explain ~{path} --dir crawl"));
    let fate = |path| {
        let answer = explain(path);
        json!([answer["fate"], answer["reason"], answer["linked_from"]])
    };
    assert_eq!(fate("/"), json!(["fetched", null, []]));
    assert_eq!(fate("/a"), json!(["fetched", null, ["~/"]]));
    assert_eq!(fate("/a?utm_source=x"), json!(["merged", null, ["~/"]]));
    assert_eq!(fate("/private"), json!(["skipped", "robots", ["~/"]]));
    assert_eq!(fate("/deep"), json!(["held", "max-depth", ["~/a"]]));
    assert_eq!(fate("/nowhere"), json!(["never-seen", null, []]));
    assert_eq!(fate("/sitemap.xml"), json!(["sitemap", null, []]));
    assert_eq!(explain("/nowhere")["lookalikes"], json!([]));
    assert_eq!(explain("/a/")["lookalikes"], json!(["~/a"]));
    assert_eq!(explain("/")["seed"], true);
    assert_eq!(explain("/old")["page"]["location"], "~/b");
    assert_eq!(
        explain("/a?utm_source=x")["merged_into"],
        json!({"url": "~/a", "rule": "tracking"})
    );
    assert_eq!(
        explain("/a")["spellings"],
        json!([{"url": "~/a?utm_source=x", "rule": "tracking"}])
    );

    // The refused spelling did not use up the key, and each of the two knows of the other.
    assert_eq!(fate("/b?gclid=1"), json!(["skipped", "excluded", ["~/"]]));
    assert_eq!(explain("/b?gclid=1")["merged_into"]["url"], "~/b");
    assert_eq!(
        explain("/b")["refused"],
        json!({"url": "~/b?gclid=1", "reason": "excluded"})
    );

    assert!(
        site.ok("explain ~/deep --dir crawl")
            .contains("--max-depth")
    );
    let text = site.ok("explain ~/a --dir crawl");
    assert!(text.contains("title: A") && !text.contains(['\u{1b}', '\u{9b}']));
    assert!(
        site.fails("explain ~/a --dir crawl --rules safe", 1)
            .contains("other key rules")
    );
}

#[test]
fn a_queued_url_is_fetched_later_and_links_names_every_source() {
    let site = shop();
    site.crawl("~/ --links --max-pages 1");
    assert_eq!(site.json("explain ~/a --dir crawl")["fate"], "queued");
    site.crawl("--max-pages 100");
    let answer = site.json("explain ~/b --dir crawl");
    let mut sources: Vec<String> = serde_json::from_value(answer["linked_from"].clone()).unwrap();
    sources.sort();
    assert_eq!(sources, ["~/", "~/a", "~/old"]);
}

#[test]
fn a_set_says_seen_or_not() {
    let site = shop();
    fs::write(site.path("list"), "https://example.org/a?utm_source=x\n").unwrap();
    site.ok("dedup list --dir set");
    assert_eq!(site.json("explain example.org/a --dir set")["seen"], true);
    assert!(
        site.ok("explain example.org/b --dir set")
            .contains("not seen")
    );
}
