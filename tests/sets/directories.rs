//! Sets that last: `dedup --dir`, `forget` and `lookup`.

use std::collections::HashSet;
use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::run::{Scratch, url, urls};

#[test]
fn a_directory_remembers_its_urls_and_its_rules() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.ok("dedup --dir seen --ignore-param from", urls(0..3)),
        urls(0..3)
    );
    let later = format!("https://example.org/page/1?from=nav\n{}text\n", urls(2..4));
    assert_eq!(scratch.ok("dedup --dir seen", later), url(3) + "text\n");

    let stats: Value = serde_json::from_str(&scratch.ok("stats --dir seen --json", "")).unwrap();
    assert_eq!(
        stats["links"],
        json!({"found": 7, "new": 4, "duplicate": 2, "invalid": 1})
    );
    assert_eq!(
        stats["duplicates"],
        json!({"identical": 1, "ignored-param": 1})
    );
    assert_eq!(stats["filter"]["layers"][0]["count"], 5);
    assert!(scratch.ok("stats --dir seen", "").contains("ignored-param"));

    let refused = scratch.run("dedup --dir seen --rules aggressive", "");
    assert!(refused.code == Some(1) && refused.err.contains("would change its keys"));
}

#[test]
fn kills_repeat_some_urls_and_lose_none() {
    const ARGS: &str = "dedup list --dir seen --memory 1MiB --filter-capacity 100";
    let scratch = Scratch::new();
    scratch.write("list", urls(0..60_000));
    let (mut printed, mut random) = (HashSet::new(), fastrand::Rng::with_seed(2));
    for _ in 0..4 {
        let mut dedup = scratch.start(ARGS);
        let mut text: String = (0..random.usize(1..15_000))
            .map(|_| dedup.read_line())
            .collect();
        dedup.child.kill().unwrap();
        dedup.out.take().unwrap().read_to_string(&mut text).unwrap();
        printed.extend(text.split_inclusive('\n').map(String::from));
    }
    printed.extend(scratch.ok(ARGS, "").split_inclusive('\n').map(String::from));
    assert!((0..60_000).all(|page| printed.contains(&url(page))));
    assert_eq!(scratch.ok(ARGS, ""), "");
}

#[test]
fn forgetting_survives_merges_and_a_rebuild() {
    const DEDUP: &str = "dedup --dir seen --memory 1MiB --filter-capacity 1000";
    let scratch = Scratch::new();
    scratch.ok(DEDUP, urls(0..100));
    let typed =
        "https://example.org/page/7#top https://example.org/page/7 https://example.org/other";
    assert!(
        scratch
            .run(&format!("forget {typed} --dir seen"), "")
            .err
            .contains("forgot 1 of 3")
    );
    scratch.ok("forget - --dir seen", urls(8..10));
    scratch.ok(DEDUP, urls(100..60_000));
    assert_eq!(
        scratch.ok("lookup - --dir seen", urls(6..10)),
        "https://example.org/page/6\tseen\n"
    );
    assert_eq!(scratch.ok(DEDUP, urls(0..8).repeat(2)), url(7));

    fs::remove_dir_all(scratch.path("seen/checkpoint")).unwrap();
    assert_eq!(scratch.ok(DEDUP, urls(0..100)), urls(8..10));
    assert_eq!(scratch.run("forget - --dir absent", "").code, Some(1));
    assert!(!scratch.path("absent").exists());
}

#[test]
fn lookup_names_each_directory_and_counts_the_reads_saved() {
    let scratch = Scratch::new();
    scratch.ok("dedup --dir a", urls(0..2));
    scratch.ok("dedup --dir b --rules aggressive", urls(1..3));
    let ended = scratch.run(
        "lookup http://example.org/page/2/ - --dir a b",
        urls(1..2) + &url(9),
    );
    let lines = [
        "http://example.org/page/2/\tb",
        "https://example.org/page/1\ta",
        "https://example.org/page/1\tb",
    ];
    assert_eq!(ended.out.lines().collect::<Vec<_>>(), lines);
    assert!(
        ended
            .err
            .contains("2 of 3 URLs seen; filters saved 3 of 6 reads"),
        "{}",
        ended.err
    );
}

#[test]
fn lookup_reads_past_a_stale_or_damaged_filter() {
    let scratch = Scratch::new();
    scratch.ok("dedup --dir seen", url(0));
    let mut filter = fs::read(scratch.path("seen/filter")).unwrap();
    filter[200..].fill(0);
    scratch.write("seen/filter", filter);
    assert_eq!(
        scratch
            .ok("lookup - --dir seen", urls(0..2))
            .lines()
            .count(),
        1
    );

    scratch.ok("dedup --dir seen", url(1));
    let mut running = scratch.start("dedup --dir seen");
    // The second row comes out only after the first is committed.
    for page in 2..4 {
        running.send(&url(page));
        running.read_line();
    }
    assert_eq!(
        scratch
            .ok("lookup - --dir seen", urls(0..3) + &url(9))
            .lines()
            .count(),
        3
    );
    assert!(
        scratch
            .run("forget - --dir seen", url(0))
            .err
            .contains("in use")
    );
}

/// It was given the pages 0 to 99 of `fixture.test`, and then forgot page 7.
#[test]
fn a_set_of_format_2_opens() {
    let (scratch, page) = (Scratch::new(), |n| format!("https://fixture.test/{n}\n"));
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2/set");
    crate::copy::copy_folder(fixture.as_ref(), &scratch.path("seen"));
    assert_eq!(
        scratch.ok("dedup --dir seen", String::from_iter((0..=100).map(page))),
        page(7) + &page(100)
    );
}
