//! Which pages have probably changed, for `--refresh --due`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::canon::Parts;
use crate::crawldb::{CrawlDb, LastmodTally, Visit};
use crate::store::{Offset, StoreError};

/// A page is due once the steps that it is expected to have been stale for come to this. Checking by
/// that sum spaces checks by the square root of the rate, which keeps the most pages current for the requests.
const STALENESS: f32 = 0.4;
/// What is left of a page's rate while its site's dates, which have proved true, say that it has not changed.
const DOUBT: f32 = 0.01;
/// Memory is bounded by leaving the least likely ones for the next run.
const MOST_PAGES: usize = 2_000_000;

pub(super) struct Due {
    now: SystemTime,
    max_age: Duration,
    /// By origin.
    dates: HashMap<u64, LastmodTally>,
    /// The records, by the chance in a million that their pages have changed.
    pages: BinaryHeap<Reverse<(u32, Reverse<Offset>)>>,
}

impl Due {
    pub fn new(max_age: Duration) -> Self {
        Self {
            now: SystemTime::now(),
            max_age,
            dates: HashMap::default(),
            pages: BinaryHeap::new(),
        }
    }

    /// Takes each page's latest record once, before any is weighed.
    pub fn tally(&mut self, visit: &Visit) {
        if let Some(own) = visit.change_log.and_then(|log| log.lastmod) {
            let all = self.dates.entry(origin_of(visit)).or_default();
            *all = LastmodTally {
                hits: all.hits + own.hits,
                false_alarms: all.false_alarms + own.false_alarms,
                misses: all.misses + own.misses,
            };
        }
    }

    pub fn weigh(
        &mut self,
        db: &mut CrawlDb,
        offset: Offset,
        visit: &Visit,
    ) -> Result<(), StoreError> {
        let (log, fetched_at) = (db.change_log_of(visit)?, visit.page.fetched_at);
        let LastmodTally {
            hits,
            false_alarms,
            misses,
        } = self
            .dates
            .get(&origin_of(visit))
            .copied()
            .unwrap_or_default();
        let rate = match db.date_moved_after(visit.key, log.checked_in)? {
            Some(true) if false_alarms <= 2 * hits + 5 => f32::INFINITY,
            Some(false) if hits > 10 * misses => log.rate() * DOUBT,
            _ => log.rate(),
        };
        let steps = log.steps_since(fetched_at, (db.totals().pass(), self.now));
        // Pages that were fetched together should not all fall due together. That must not put off one that keeps changing.
        let has_just_changed = log.changed_in == log.checked_in && log.checked_in > log.new_in;
        let spread = 0.25 + 1.5 * f32::from(visit.key.0 as u16) / f32::from(u16::MAX);
        let spread = if has_just_changed {
            spread.min(1.0)
        } else {
            spread
        };
        let is_old = self
            .now
            .duration_since(fetched_at.0)
            .is_ok_and(|age| age >= self.max_age);
        let has_failed = visit.page.refresh_error.is_some();
        if is_old || has_failed || rate * steps * (steps + 1.0) / 2.0 >= STALENESS * spread {
            let chance = (1.0 - (-rate * steps).exp()).max(if is_old { 0.99 } else { 0.0 });
            self.pages
                .push(Reverse(((chance * 1e6) as u32, Reverse(offset))));
            if self.pages.len() > MOST_PAGES {
                self.pages.pop();
            }
        }
        Ok(())
    }

    /// The records of the pages that are due, the likeliest last.
    pub fn take(&mut self) -> Vec<Offset> {
        std::mem::take(&mut self.pages)
            .into_sorted_vec()
            .into_iter()
            .rev()
            .map(|Reverse((_, Reverse(offset)))| offset)
            .collect()
    }
}

fn origin_of(visit: &Visit) -> u64 {
    xxh3_64(Parts::of(&visit.page.url).origin().as_bytes())
}
