//! The filter as a gate before a slow cache: a key that it rules out is never looked up.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bloomcrawl::bloom::{FilterError, FilterSettings, ScalableBloom, Seed};

/// Stands for a cache on another machine.
#[derive(Default)]
struct SlowCache {
    entries: HashMap<String, String>,
    lookups: u32,
}

impl SlowCache {
    fn get(&mut self, key: &str) -> Option<&String> {
        sleep(Duration::from_millis(1));
        self.lookups += 1;
        self.entries.get(key)
    }
}

struct GatedCache {
    gate: ScalableBloom,
    cache: SlowCache,
}

impl GatedCache {
    fn put(&mut self, key: String, value: String) {
        self.gate.insert(&key);
        self.cache.entries.insert(key, value);
    }

    /// The gate never hides a key. When it errs, the cost is one needless lookup.
    fn get(&mut self, key: &str) -> Option<&String> {
        if self.gate.contains(key) {
            self.cache.get(key)
        } else {
            None
        }
    }
}

fn main() -> Result<(), FilterError> {
    let settings = FilterSettings {
        capacity: 100,
        ..FilterSettings::default()
    };
    let mut cache = GatedCache {
        gate: ScalableBloom::new(settings, Seed::random())?,
        cache: SlowCache::default(),
    };
    for user in (0..20_000).step_by(100) {
        cache.put(format!("user {user}"), format!("the profile of {user}"));
    }

    let started = Instant::now();
    let hits = (0..20_000)
        .filter(|user| cache.get(&format!("user {user}")).is_some())
        .count();
    println!(
        "20000 requests, {hits} hits, {} slow lookups, in {:.1?}",
        cache.cache.lookups,
        started.elapsed()
    );
    Ok(())
}
