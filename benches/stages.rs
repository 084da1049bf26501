//! Criterion benchmarks of the stages that every link goes through.

use std::hint::black_box;

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};
use bloomcrawl::canon::{KeyRules, Normalizer};
use bloomcrawl::dedup::SeenSet;
use bloomcrawl::page::{self, Wants};
use bloomcrawl::settings::Settings;
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};

const KEYS: usize = 100_000;

fn urls(tail: &str) -> Vec<String> {
    (0..KEYS)
        .map(|n| {
            format!(
                "https://www.example{}.org/section/article-{n}.html{tail}",
                n % 100
            )
        })
        .collect()
}

fn normalising(criterion: &mut Criterion) {
    let normalizer = Normalizer::new(&KeyRules::default());
    let mut group = criterion.benchmark_group("normalise");
    group.throughput(Throughput::Elements(KEYS as u64));
    for (name, tail) in [
        ("plain", ""),
        ("query", "?a=1&b=2"),
        ("tracking", "?z=%7e&utm_source=mail&a=1#top"),
        ("parser", "/../a b"),
    ] {
        let urls = urls(tail);
        group.bench_function(name, |bench| {
            bench.iter(|| {
                urls.iter()
                    .for_each(|url| drop(black_box(normalizer.key(url))))
            })
        });
    }
}

fn filter(criterion: &mut Criterion) {
    let (present, absent) = (urls(""), urls("?absent"));
    let empty = || {
        ScalableBloom::new(
            FilterSettings {
                capacity: 10_000,
                ..FilterSettings::default()
            },
            Seed(1),
        )
        .unwrap()
    };
    let mut full = empty();
    full.insert_batch(&present);
    let mut group = criterion.benchmark_group("filter");
    group.throughput(Throughput::Elements(KEYS as u64));
    group.bench_function("insert", |bench| {
        bench.iter_batched_ref(
            empty,
            |filter| filter.insert_batch(&present),
            BatchSize::LargeInput,
        )
    });
    group.bench_function("query", |bench| bench.iter(|| full.contains_batch(&absent)));
}

fn seen_set(criterion: &mut Criterion) {
    let urls = urls("");
    let empty = || SeenSet::temporary(&Settings::default()).unwrap();
    let mut full = empty();
    full.insert(&urls).unwrap();
    let mut group = criterion.benchmark_group("seen-set");
    group.throughput(Throughput::Elements(KEYS as u64));
    group.bench_function("new", |bench| {
        bench.iter_batched_ref(
            empty,
            |set| set.insert(&urls).unwrap().len(),
            BatchSize::LargeInput,
        )
    });
    group.bench_function("repeat", |bench| {
        bench.iter(|| full.insert(&urls).unwrap().len())
    });
}

fn links(criterion: &mut Criterion) {
    let item = |n| {
        format!(
            "<li class=\"item\"><a href=\"../p/{n}.html#top\">Item {n}</a><p>Some <em>words</em> about it.</p></li>\n"
        )
    };
    let html: String = (0..500).map(item).collect();
    let mut group = criterion.benchmark_group("links");
    group.throughput(Throughput::Bytes(html.len() as u64));
    for (name, wants) in [
        ("pages", Wants::default()),
        (
            "assets",
            Wants {
                assets: true,
                ..Wants::default()
            },
        ),
        (
            "signature",
            Wants {
                signature: true,
                ..Wants::default()
            },
        ),
    ] {
        group.bench_function(name, |bench| {
            bench.iter(|| {
                page::read(
                    html.as_bytes(),
                    "https://example.org/a/",
                    Some("text/html"),
                    &wants,
                )
            })
        });
    }
}

criterion_group!(stages, normalising, filter, seen_set, links);
criterion_main!(stages);
