//! How a directory's counts grew, commit by commit.

use std::time::Duration;

use crate::crawldb::{Entry, Event, Moment, Totals};
use crate::store::Commit;

/// More than a chart has room for.
const MOST_SAMPLES: usize = 512;
/// A gap is a pause between runs if it is longer than this, and far longer than the usual one.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);

/// The counts at one commit.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub at: Moment,
    /// Records, so a page counts again when it is refreshed.
    pub pages: u64,
    pub links: u64,
    pub duplicates: u64,
    /// The keys in the filter.
    pub keys: u64,
    pub false_positives: u64,
}

/// Evenly spaced samples of any number of commits.
#[derive(Default)]
pub struct Timeline {
    kept: Vec<Sample>,
    pub last: Sample,
    commits: u64,
    /// One commit in two to the power of this is kept.
    thinned: u32,
}

impl Timeline {
    pub(super) fn add(&mut self, commit: &Commit<Entry, Totals>) {
        let (last, counts) = (&mut self.last, &commit.totals.counts);
        for (_, entry) in &commit.events {
            last.pages += u64::from(matches!(entry.event, Event::Recorded(_)));
            last.keys += entry.updates.iter().filter(|update| update.is_new).count() as u64;
        }
        (last.at, last.false_positives) = (commit.totals.at, counts.false_positives);
        (last.links, last.duplicates) = (counts.links.found, counts.links.duplicate);
        if self.commits.is_multiple_of(1 << self.thinned) {
            self.kept.push(*last);
        }
        self.commits += 1;
        if self.kept.len() == MOST_SAMPLES {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.thinned += 1;
        }
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample> {
        let last = (self.commits > 0).then_some(self.last);
        self.kept.iter().copied().chain(last)
    }

    /// The pages and links of all directories together, by the time spent crawling until then.
    pub fn joined(timelines: &[Self]) -> Vec<(Duration, Sample)> {
        let mut all = Vec::new();
        for (dir, timeline) in timelines.iter().enumerate() {
            all.extend(timeline.samples().map(|sample| (dir, sample)));
        }
        all.sort_by_key(|(_, sample)| sample.at);
        let gap = |pair: &[(usize, Sample)]| pair[1].1.at.since(pair[0].1.at);
        let mut gaps: Vec<_> = all.windows(2).map(gap).collect();
        gaps.sort_unstable();
        let usual = gaps.get(gaps.len() / 2).copied().unwrap_or_default();
        let pause = usual.saturating_mul(50).max(SHORTEST_PAUSE);

        let mut before = vec![Sample::default(); timelines.len()];
        let (mut spent, mut sum) = (Duration::ZERO, Sample::default());
        sum.at = all.first().map_or(sum.at, |(_, first)| first.at);
        let join = |(dir, sample): (usize, Sample)| {
            let gap = sample.at.since(sum.at);
            spent += if gap > pause { usual } else { gap };
            let old = std::mem::replace(&mut before[dir], sample);
            sum.at = sample.at;
            sum.pages += sample.pages - old.pages;
            sum.links += sample.links.saturating_sub(old.links);
            sum.duplicates += sample.duplicates.saturating_sub(old.duplicates);
            (spent, sum)
        };
        all.into_iter().map(join).collect()
    }
}
