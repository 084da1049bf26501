//! Times the stages that every link goes through, as a program that uses the library calls them.

use std::hint::black_box;
use std::time::Instant;

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};
use bloomcrawl::canon::{KeyRules, Normalizer};
use bloomcrawl::dedup::SeenSet;
use bloomcrawl::page::{self, Wants};
use bloomcrawl::settings::Settings;

const KEYS: usize = 100_000;
const LINKS: usize = 500;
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

fn urls(tail: &str) -> Vec<String> {
    let url = |n| {
        format!(
            "https://www.example{}.org/section/article-{n}.html{tail}",
            n % 100
        )
    };
    (0..KEYS).map(url).collect()
}

fn normalising() {
    let normalizer = Normalizer::new(&KeyRules::default());
    for (name, tail) in [
        ("plain", ""),
        ("query", "?a=1&b=2"),
        ("tracking", "?z=%7e&utm_source=mail&a=1#top"),
        ("parser", "/../a b"),
    ] {
        let urls = urls(tail);
        let normalise = |(): &mut ()| {
            urls.iter()
                .for_each(|url| drop(black_box(normalizer.key(url))))
        };
        time(&format!("normalise, {name}"), KEYS, || (), normalise);
    }
}

fn filter() {
    let (present, absent) = (urls(""), urls("?absent"));
    let settings = FilterSettings {
        capacity: 10_000,
        ..FilterSettings::default()
    };
    let empty = || ScalableBloom::new(settings, Seed(1)).unwrap();
    time("filter, insert", KEYS, empty, |filter| {
        filter.insert_batch(&present)
    });
    let mut full = empty();
    full.insert_batch(&present);
    time(
        "filter, query",
        KEYS,
        || (),
        |()| full.contains_batch(&absent),
    );
}

fn seen_set() {
    let urls = urls("");
    let empty = || SeenSet::temporary(&Settings::default()).unwrap();
    time("seen-set, new", KEYS, empty, |set| {
        set.insert(&urls).unwrap().len()
    });
    let mut full = empty();
    full.insert(&urls).unwrap();
    time(
        "seen-set, repeat",
        KEYS,
        || (),
        |()| full.insert(&urls).unwrap().len(),
    );
}

fn links() {
    let item = |n| {
        format!(
            "<li class=\"item\"><a href=\"../p/{n}.html#top\">Item {n}</a><p>Some <em>words</em> about it.</p></li>\n"
        )
    };
    let html: String = (0..LINKS).map(item).collect();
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
        time(name, LINKS, || (), read);
    }
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if std::env::args().any(|word| word == "--bench") {
        [normalising, filter, seen_set, links]
            .iter()
            .for_each(|stage| stage());
    }
}
