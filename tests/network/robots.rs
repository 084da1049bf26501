//! robots.txt by RFC 9309. The expectations for the public files are model-labelled.

use std::path::PathBuf;
use std::time::Duration;

use bloomcrawl::fetch::{ROBOTS_MAX_BYTES, Robots};

/// Checks paths separated by spaces. Those that must be denied start with `!`.
#[track_caller]
fn check(file: impl AsRef<[u8]>, agent: &str, paths: &str) {
    let robots = Robots::parse(file.as_ref(), agent);
    for path in paths.split(' ') {
        let denied = path.strip_prefix('!');
        let allowed = robots.allows(denied.unwrap_or(path));
        assert_eq!(allowed, denied.is_none(), "{agent}: {path}");
    }
}

#[test]
fn the_longest_match_wins_and_allow_wins_a_tie() {
    for (rules, paths) in [
        ("Disallow: /", "!/ !/a /robots.txt"),
        ("Disallow:", "/ /a"),
        ("Disallow: /a\nAllow: /a/b", "!/a !/ab /a/b /A"),
        ("Disallow: /a\nAllow: /a", "/a"),
        ("Disallow: /\nAllow: /$", "/ !/a !/?q"),
        ("Disallow: *.gif$", "!/a.gif !/a.gif.gif /a.gif?x /a.gifs"),
        ("Disallow: /a*b*b$", "!/abb !/a-b-b /ab"),
        ("Disallow: /*?s= # search", "!/a?s=1 /a?t=1"),
        ("Disallow: /a^b$c", "!/a^b$c !/a%5Eb%24c /a^b"),
        ("Disallow: /a%2Ab", "!/a*b /a-b"),
        ("Disallow: /%62%2f", "!/b%2F !/%62%2f /b/"),
        ("Disallow: /é x", "!/%C3%A9%20x !/%c3%a9%20x /e"),
    ] {
        check(format!("User-agent: *\n{rules}"), "bot", paths);
    }
}

#[test]
fn groups_are_chosen_by_product_token_and_merged() {
    let file = "Disallow: /early\rUser-agent: *\r\nDisallow: /rest\n\
        User-agent: MyBot/2\nCrawl-delay: 1.5\n\nUser-agent: other\nDisallow: /a\n\
        USER-AGENT : mybot\nDisalow: /b\nUser-agent: free\n";
    for agent in ["mybot/1.0 (+url)", "Mozilla/5.0 (compatible; MyBot/1.0)"] {
        check(file, agent, "/early /rest !/a !/b");
    }
    check(file, "other", "!/a /b");
    check(file, "free", "/rest /a /b");
    check(file, "mybot-news", "!/rest /a");
    let delay = |agent| Robots::parse(file.as_bytes(), agent).crawl_delay();
    assert_eq!(delay("mybot"), Some(Duration::from_millis(1500)));
    assert_eq!(delay("other"), None);
}

#[test]
fn absurd_delays_are_capped_or_ignored() {
    for (value, seconds) in [("1e99", Some(86_400)), ("-1", None), ("NaN", None)] {
        let file = format!("User-agent: *\nCrawl-delay: {value}");
        let delay = Robots::parse(file.as_bytes(), "bot").crawl_delay();
        assert_eq!(delay, seconds.map(Duration::from_secs));
    }
}

#[test]
fn a_line_cut_by_the_size_limit_is_dropped() {
    let (start, cut_line) = ("User-agent: *\nDisallow: /a\n", "\nDisallow: /");
    let padding = "#".repeat(ROBOTS_MAX_BYTES as usize - start.len() - cut_line.len());
    check(format!("{start}{padding}{cut_line}"), "bot", "!/a /b");
}

#[test]
fn many_wildcards_do_not_backtrack() {
    let file = format!("User-agent: *\nDisallow: /{}b", "*a".repeat(500));
    check(file, "bot", &format!("/{0} !/{0}b", "a".repeat(5000)));
}

fn public_data(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../shared/public", path]
        .iter()
        .collect()
}

#[test]
#[ignore = "needs the public test data"]
fn the_rfcs_examples_hold() {
    let file = |name| std::fs::read(public_data("crawler-commons/robots").join(name)).unwrap();
    let simple = file("rfc9309-example-simple-robots.txt");
    check(
        &simple,
        "foobot",
        "/example/page.html /example/allowed.gif !/",
    );
    check(&simple, "bazbot", "!/example/page.html /example/ /a.gif");
    check(&simple, "quxbot", "/example/page.html /a.gif");
    check(&simple, "other", "!/example/ !/a.gif /publications/a.gif /");
    let longest = file("rfc9309-example-longest-match-robots.txt");
    check(
        longest,
        "foobot",
        "/example/page/ !/example/page/disallowed.gif",
    );
    let merging = file("rfc9309-example-rule-group-merging.txt");
    check(&merging, "ExampleBot", "!/foo !/bar !/baz");
    check(&merging, "BazBot", "/foo /bar !/baz");
    let delays = file("crawl-delay-group-merging.txt");
    check(&delays, "mybot", "!/private/ /login/");
    check(&delays, "yourbot", "!/private/ !/login/");
    for name in ["robots-with-utf16be-bom.txt", "robots-with-utf16le-bom.txt"] {
        check(file(name), "bot", "!/profile /");
    }
}

#[test]
#[ignore = "needs the public test data"]
fn real_files_give_their_sitemaps_and_deny_their_plain_rules() {
    let mut denied = 0;
    for entry in public_data("real-robots").read_dir().unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        let robots = Robots::parse(text.as_bytes(), "bloomcrawl");
        let mut for_anyone = false;
        for (key, value) in text.lines().filter_map(|line| line.trim().split_once(": ")) {
            match key.to_lowercase().as_str() {
                "sitemap" => assert!(robots.sitemaps().iter().any(|url| url == value.trim())),
                "user-agent" => for_anyone = value == "*",
                "disallow" if for_anyone && value.starts_with('/') => {
                    let is_plain = !value.contains(['*', '$', '#', ' ']);
                    if is_plain && !text.contains(&format!("Allow: {value}")) {
                        assert!(!robots.allows(value), "{value}");
                        denied += 1;
                    }
                }
                _ => {}
            }
        }
    }
    assert!(denied > 100, "only {denied} rules were checked");
}
