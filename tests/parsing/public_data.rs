//! Other projects' test data. Its URLs are only strings here.

use std::path::PathBuf;

use bloomcrawl::canon::{Resolver, RuleSet, request_url};
use bloomcrawl::page::sitemap;
use encoding_rs::UTF_8;
use regex::Regex;
use serde_json::Value;

use crate::support::{RULE_SETS, normalizer};

fn public(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../shared/public", path]
        .iter()
        .collect()
}

fn text(path: &str) -> String {
    std::fs::read_to_string(public(path)).unwrap()
}

#[test]
#[ignore = "needs the public test data"]
fn web_platform_tests_resolve_as_in_a_browser() {
    let cases: Vec<Value> = serde_json::from_str(&text("wpt-url/urltestdata.json")).unwrap();
    let safe = normalizer(RuleSet::Safe);
    let (mut parsed, mut refused, mut different) = (0, 0, Vec::new());
    for case in cases.iter().filter(|case| case.is_object()) {
        let field = |name: &str| case[name].as_str().unwrap_or_default();
        let input = field("input");
        let is_http = matches!(field("protocol"), "http:" | "https:");
        let expected = is_http.then(|| {
            let query = field("href").split('#').next().unwrap().split_once('?');
            let query = query.map_or_default(|(_, query)| format!("?{query}"));
            format!(
                "{}//{}{}{query}",
                field("protocol"),
                field("host"),
                field("pathname")
            )
        });
        let mut out = String::new();
        let actual = match Resolver::new(field("base"), UTF_8) {
            Ok(resolver) => resolver.resolve(input, &mut out).ok().map(|_| out),
            Err(_) => request_url(input).ok(),
        };
        let keys_agree = !(is_http && case["base"].is_null())
            || safe.key(input).map(|key| key.text) == safe.key(field("href")).map(|key| key.text);
        if actual != expected || !keys_agree {
            different.push((input, actual, expected));
        }
        *(if is_http { &mut parsed } else { &mut refused }) += 1;
    }
    assert_eq!((parsed, refused), (244, 644));
    // The deliberate difference: a host whose Punycode is invalid is refused.
    assert_eq!(different.len(), 7, "{different:?}");
    for (input, actual, _) in different {
        assert!(
            input.to_lowercase().contains("xn--") && actual.is_none(),
            "{input}"
        );
    }
}

#[test]
#[ignore = "needs the public test data"]
fn the_crawler_commons_table_differs_only_on_purpose() {
    let table = text("crawler-commons/normalizer/weirdToNormalizedUrls.csv");
    let mut rows = csv::ReaderBuilder::new()
        .has_headers(false)
        .comment(Some(b'#'))
        .trim(csv::Trim::All)
        .from_reader(table.as_bytes());
    let standard = normalizer(RuleSet::Standard);
    let mut counts = std::collections::BTreeMap::new();
    for row in rows.records().map(Result::unwrap) {
        let (input, expected) = (&row[0], &row[1]);
        let outcome = match standard.key(input) {
            Ok(key) if key.text == expected => "same",
            Ok(key) => deliberate_difference(&key.text, expected),
            Err(_) if !input.starts_with("http") || input.trim_end_matches('/') == "http:" => {
                "no http host"
            }
            Err(error) => panic!("{input}: {error}"),
        };
        *counts.entry(outcome).or_insert(0) += 1;
    }
    println!("{counts:#?}");
    assert_eq!(counts.values().sum::<u32>(), 112);
    for line in text("crawler-commons/normalizer/invalidUrls.csv").lines() {
        assert!(standard.key(line).is_err(), "{line}");
    }
}

/// The one further merge that turns our key into theirs. docs/rules.md gives the reasons.
fn deliberate_difference(ours: &str, theirs: &str) -> &'static str {
    let decoded = |url| percent_encoding::percent_decode_str(url).collect::<Vec<_>>();
    let merges = [
        ("empty path segments", "([^:])//+", "$1/"),
        ("trailing dot of a host", r"\./$", "/"),
        ("empty value", "=(&|$)", "$1"),
        ("empty name", r"\?=[^&]*&", "?"),
    ];
    let merge = merges
        .into_iter()
        .find(|(_, from, to)| Regex::new(from).unwrap().replace_all(ours, *to) == theirs);
    match merge {
        Some((name, ..)) => name,
        None if decoded(ours) == decoded(theirs) && theirs.contains("%25") => "stray percent sign",
        None if decoded(ours) == decoded(theirs) => "escaped in a query",
        None => panic!("{ours} is not {theirs}"),
    }
}

#[test]
#[ignore = "needs the public test data"]
fn the_keys_of_real_urls_are_their_own_keys() {
    let urls = text("real-urls/urls.txt");
    for normalizer in RULE_SETS.map(normalizer) {
        let keys: Vec<_> = urls
            .lines()
            .filter_map(|url| normalizer.key(url).ok())
            .collect();
        assert!(keys.len() > 21_800);
        for key in keys {
            assert_eq!(normalizer.key(&key.text).unwrap().text, key.text);
        }
    }
}

#[test]
#[ignore = "needs the public test data"]
fn every_sitemap_and_feed_gives_the_urls_that_it_lists() {
    let listing = Regex::new(concat!(
        r"(?m)<(?:sit:)?loc>([^<]*)<|^\W?(http\S+)\r?$|",
        r#"(?:<link|rel="alternate"[^>]*) href="([^"]*)"|<(?:link|guid[^>]*)>(http.*)</"#
    ))
    .unwrap();
    let mut files = 0;
    for folder in ["sitemaps", "sitemaps/extension", "rss"] {
        let entries = std::fs::read_dir(public("crawler-commons").join(folder)).unwrap();
        for path in entries
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_file())
        {
            let body = std::fs::read(&path).unwrap();
            let inflated = std::io::read_to_string(flate2::read::GzDecoder::new(&*body));
            let text = inflated.unwrap_or_else(|_| String::from_utf8_lossy(&body).into_owned());
            let first_entry = ["<item>", "<entry>", "<url>"]
                .iter()
                .find_map(|tag| text.find(tag));
            let mut listed: Vec<_> = (listing.captures_iter(&text[first_entry.unwrap_or(0)..]))
                .map(|found| found.iter().flatten().last().unwrap().as_str())
                .map(|url| url.replace("<![CDATA[", "").replace("]]>", ""))
                .map(|url| request_url(&url.replace("&amp;", "&")).unwrap())
                .collect();

            let url = "http://h.test/sitemap";
            let sitemap = sitemap::read(&body, url);
            let links = sitemap.pages.iter().chain(sitemap.sitemaps.iter());
            let mut found: Vec<_> = links.map(|link| link.url.to_owned()).collect();
            found.sort();
            listed.sort();
            assert_eq!((&found, sitemap.problem), (&listed, None), "{path:?}");
            assert!(
                !found.is_empty() && sitemap::sniff(&body, url, None),
                "{path:?}"
            );
            files += 1;
        }
    }
    assert_eq!(files, 19);
}
