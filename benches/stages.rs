//! Times the stages that every link goes through, as a program that uses the library calls them.

use std::hint::black_box;
use std::time::Instant;

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};
use bloomcrawl::canon::{KeyRules, Normalizer};
use bloomcrawl::dedup::SeenSet;
use bloomcrawl::page::{self, Wants};
use bloomcrawl::settings::Settings;

/// How many keys a batch has, and how many links a page.
const SIZES: [(usize, usize); 3] = [(100, 5), (100_000, 500), (1_000_000, 50_000)];
const ROUNDS: usize = 21;

/// Prints the median time for one of `count` items. Each round's `input` is made off the clock.
fn time<I, O>(name: &str, count: usize, input: impl Fn() -> I, mut work: impl FnMut(&mut I) -> O) {
    let mut times = [(); ROUNDS].map(|()| {
        let (mut input, clock) = (input(), Instant::now());
        black_box(work(&mut input));
        clock.elapsed()
    });
    times.sort();
    println!(
        "{name:32}{:8} ns",
        times[ROUNDS / 2].as_nanos() / count as u128
    );
}

fn urls(keys: usize, tail: &str) -> Vec<String> {
    let url = |n| {
        format!(
            "https://www.example{}.org/section/article-{n}.html{tail}",
            n % 100
        )
    };
    (0..keys).map(url).collect()
}

fn normalising(keys: usize) {
    let normalizer = Normalizer::new(&KeyRules::default());
    for (name, tail) in [
        ("plain", ""),
        ("query", "?a=1&b=2"),
        ("tracking", "?z=%7e&utm_source=mail&a=1#top"),
        ("parser", "/../a b"),
    ] {
        let urls = urls(keys, tail);
        let normalise = |(): &mut ()| {
            urls.iter()
                .for_each(|url| drop(black_box(normalizer.key(url))))
        };
        time(&format!("normalise, {name}"), keys, || (), normalise);
    }
}

fn filter(keys: usize) {
    let (present, absent) = (urls(keys, ""), urls(keys, "?absent"));
    let settings = FilterSettings {
        capacity: 10_000,
        ..FilterSettings::default()
    };
    let empty = || ScalableBloom::new(settings, Seed(1)).unwrap();
    time("filter, insert", keys, empty, |filter| {
        filter.insert_batch(&present)
    });
    let mut full = empty();
    full.insert_batch(&present);
    time(
        "filter, query",
        keys,
        || (),
        |()| full.contains_batch(&absent),
    );
}

fn seen_set(keys: usize) {
    let urls = urls(keys, "");
    let empty = || SeenSet::temporary(&Settings::default()).unwrap();
    time("seen-set, new", keys, empty, |set| {
        set.insert(&urls).unwrap().len()
    });
    let mut full = empty();
    full.insert(&urls).unwrap();
    time(
        "seen-set, repeat",
        keys,
        || (),
        |()| full.insert(&urls).unwrap().len(),
    );
}

fn links(count: usize) {
    let item = |n| {
        format!(
            "<li class=\"item\"><a href=\"../p/{n}.html#top\">Item {n}</a><p>Some <em>words</em> about it.</p></li>\n"
        )
    };
    let html: String = (0..count).map(item).collect();
    let plain = Wants::default;
    for (name, wants) in [
        ("a link and its text", plain()),
        (
            "the same, with assets",
            Wants {
                assets: true,
                ..plain()
            },
        ),
        (
            "the same, with a signature",
            Wants {
                signature: true,
                ..plain()
            },
        ),
        (
            "the same, with a fingerprint",
            Wants {
                fingerprint: true,
                ..plain()
            },
        ),
    ] {
        let read = |(): &mut ()| {
            page::read(
                html.as_bytes(),
                "https://example.org/a/",
                Some("text/html"),
                &wants,
            )
        };
        time(name, count, || (), read);
    }
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if std::env::args().any(|word| word == "--bench") {
        for (keys, link_count) in SIZES {
            println!("{keys} keys, {link_count} links");
            [normalising, filter, seen_set]
                .iter()
                .for_each(|stage| stage(keys));
            links(link_count);
        }
    }
}
