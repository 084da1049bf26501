//! The filter's speed.
//!
//! `cargo bench --bench filter [-- KEYS]` sets it beside `growable-bloom-filter` and a presized
//! `fastbloom`, all at the same measured error.

use std::fmt::Write;
use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};
use growable_bloom_filter::GrowableBloom;

/// Keys are made this many at a time, off the clock.
const BATCH: u64 = 1_000;
/// The growing filters start at this fraction of the keys, and so end with six layers.
const START: u64 = 50;
const QUERIES: u64 = 2_000_000;

trait Filter {
    /// Each returns how many keys the filter took for seen.
    fn insert_all(&mut self, keys: &[String]) -> usize;
    fn query_all(&self, keys: &[String]) -> usize;
    fn bytes(&self) -> usize;
}

struct Ours {
    filter: ScalableBloom,
    batched: bool,
}

impl Ours {
    fn new(keys: u64, batched: bool) -> Self {
        let settings = FilterSettings {
            capacity: (keys / START).max(1),
            ..FilterSettings::default()
        };
        Self {
            filter: ScalableBloom::new(settings, Seed(1)).unwrap(),
            batched,
        }
    }
}

impl Filter for Ours {
    fn insert_all(&mut self, keys: &[String]) -> usize {
        match self.batched {
            true => self
                .filter
                .insert_batch(keys)
                .iter()
                .filter(|new| !**new)
                .count(),
            false => keys.iter().filter(|key| !self.filter.insert(key)).count(),
        }
    }
    fn query_all(&self, keys: &[String]) -> usize {
        match self.batched {
            true => self
                .filter
                .contains_batch(keys)
                .iter()
                .filter(|seen| **seen)
                .count(),
            false => keys.iter().filter(|key| self.filter.contains(key)).count(),
        }
    }
    fn bytes(&self) -> usize {
        self.filter.memory_bytes() as usize
    }
}

impl Filter for GrowableBloom {
    fn insert_all(&mut self, keys: &[String]) -> usize {
        keys.iter().filter(|key| !self.insert(key)).count()
    }
    fn query_all(&self, keys: &[String]) -> usize {
        keys.iter().filter(|key| self.contains(key)).count()
    }
    fn bytes(&self) -> usize {
        postcard::to_vec(self).unwrap().len()
    }
}

impl Filter for fastbloom::BloomFilter {
    fn insert_all(&mut self, keys: &[String]) -> usize {
        keys.iter().filter(|key| self.insert(key)).count()
    }
    fn query_all(&self, keys: &[String]) -> usize {
        keys.iter().filter(|key| self.contains(key)).count()
    }
    fn bytes(&self) -> usize {
        self.num_bits() / 8
    }
}

fn write_urls(urls: &mut Vec<String>, numbers: Range<u64>) {
    urls.resize(numbers.clone().count(), String::new());
    for (url, n) in urls.iter_mut().zip(numbers) {
        url.clear();
        write!(
            url,
            "https://host{}.example.org/articles/{n}/index.html",
            n % 997
        )
        .unwrap();
    }
}

/// Nanoseconds a key, and the share of keys taken for seen.
fn time(numbers: Range<u64>, mut work: impl FnMut(&[String]) -> usize) -> (f64, f64) {
    let (mut urls, mut spent, mut seen) = (Vec::new(), Duration::ZERO, 0);
    for start in numbers.clone().step_by(BATCH as usize) {
        write_urls(&mut urls, start..numbers.end.min(start + BATCH));
        let clock = Instant::now();
        seen += work(black_box(&urls));
        spent += clock.elapsed();
    }
    let count = (numbers.end - numbers.start) as f64;
    (spent.as_nanos() as f64 / count, seen as f64 / count)
}

struct Figures {
    /// Nanoseconds to insert, to query an absent key, and to query a present one.
    nanos: [f64; 3],
    error: f64,
    bits_per_key: f64,
}

/// Small filters are built several times, and each time is the median.
fn measure<F: Filter>(keys: u64, make: impl Fn() -> F) -> Figures {
    let once = || {
        let mut filter = make();
        let (insert, _) = time(0..keys, |urls| filter.insert_all(urls));
        let (absent, error) = time(keys..keys + QUERIES, |urls| filter.query_all(urls));
        // Present keys come from all layers, in their proportions.
        let stretch = (QUERIES.min(keys) / 20).max(1);
        let present = (0..20).map(|part| {
            let start = keys / 20 * part;
            let (nanos, found) = time(start..start + stretch, |urls| filter.query_all(urls));
            assert_eq!(found, 1.0, "a key was lost");
            nanos / 20.0
        });
        let nanos = [insert, absent, present.sum()];
        Figures {
            nanos,
            error,
            bits_per_key: filter.bytes() as f64 * 8.0 / keys as f64,
        }
    };
    let runs: Vec<Figures> = (0..if keys > QUERIES { 1 } else { 5 })
        .map(|_| once())
        .collect();
    let median = |which: usize| {
        let mut nanos: Vec<f64> = runs.iter().map(|run| run.nanos[which]).collect();
        nanos.sort_by(f64::total_cmp);
        nanos[nanos.len() / 2]
    };
    Figures {
        nanos: [0, 1, 2].map(median),
        ..runs[0]
    }
}

fn peers(keys: u64) {
    let single = measure(keys, || Ours::new(keys, false));
    let batched = measure(keys, || Ours::new(keys, true));

    // The peer's setting is the error of its first layer. A small trial finds what gives ours.
    let growable =
        |keys: u64, setting: f64| GrowableBloom::new(setting, (keys / START).max(1) as usize);
    let trial_keys = keys.min(100_000);
    let setting = 0.001 * single.error / measure(trial_keys, || growable(trial_keys, 0.001)).error;
    let peer = measure(keys, || growable(keys, setting));
    let presized = measure(keys, || {
        fastbloom::BloomFilter::with_false_pos(single.error).expected_items(keys as usize)
    });

    println!("{keys} keys; ns a key, and speed against growable-bloom-filter");
    println!(
        "{:22}{:>17}{:>17}{:>17}{:>9}{:>10}",
        "", "insert", "query absent", "query present", "error", "bits/key"
    );
    for (name, figures) in [
        ("bloomcrawl", &single),
        ("bloomcrawl, batches", &batched),
        ("growable-bloom-filter", &peer),
        ("fastbloom, presized", &presized),
    ] {
        print!("{name:22}");
        for (nanos, peer) in figures.nanos.iter().zip(peer.nanos) {
            print!("{nanos:10.1} {:5.1}x", peer / nanos);
        }
        println!(
            "{:8.2}%{:10.1}",
            figures.error * 100.0,
            figures.bits_per_key
        );
    }
}

fn main() {
    match std::env::args().skip(1).find(|word| word != "--bench") {
        Some(keys) => peers(keys.parse().expect("KEYS is a number")),
        None => [100_000, 50_000_000].into_iter().for_each(peers),
    }
}
