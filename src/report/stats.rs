//! The dedup report for a terminal, or as JSON.

use std::collections::BTreeMap;
use std::fmt;

use enum_map::EnumMap;
use serde::Serialize;

use super::Crawls;
use crate::bloom::FilterStats;
use crate::crawldb::{Counts, LinkCounts, Progress, Visit};
use crate::numbers::thousands;
use crate::output::{Change, Digest};
use crate::store::StoreError;

/// A crawl's counts under the names that users see. Counts of zero are left out of the maps.
#[derive(Clone, Debug, Serialize)]
pub struct Stats {
    /// The URLs with a record.
    pub pages: u64,
    /// The URLs that wait to be fetched.
    pub queued: u64,
    /// The pages by their latest status.
    pub statuses: BTreeMap<u16, u64>,
    /// The pages with an `error`.
    pub errors: u64,
    /// Requests that failed and were made again.
    pub retries: u64,
    /// The size of the pages' decoded bodies.
    pub bytes: u64,
    /// The sitemaps that listed something.
    pub sitemaps: u64,
    /// The links by their fate.
    pub links: LinkCounts,
    /// The duplicate links by rule; `identical` needed none.
    pub duplicates: BTreeMap<&'static str, u64>,
    /// The pages whose body an earlier page had.
    pub duplicate_bodies: u64,
    /// The URLs that are skipped or held, by reason.
    pub skips: BTreeMap<&'static str, u64>,
    /// The `pass` of the newest records.
    pub pass: u32,
    /// The last pass that has run to its end. It is the one to give to the next `export --since`.
    pub complete_pass: u32,
    /// What the last refresh found, if there was one.
    pub refresh: Option<EnumMap<Change, u64>>,
    /// The pages that could not be fetched again, and keep their last good version.
    pub refresh_errors: u64,
    /// The Bloom filter.
    pub filter: FilterStats,
}

impl From<Progress> for Stats {
    fn from(Progress { totals, layers }: Progress) -> Self {
        let (pass, complete_pass, counts) = (totals.pass(), totals.complete_pass(), totals.counts);
        let merged = counts
            .merged
            .iter()
            .map(|(rule, &count)| (rule.name(), count));
        Self {
            pages: counts.pages,
            queued: counts.queued,
            errors: counts.errors,
            retries: counts.retries,
            bytes: counts.bytes,
            sitemaps: counts.sitemaps,
            links: counts.links,
            duplicates: merged
                .chain([("identical", counts.identical)])
                .filter(|&(_, count)| count > 0)
                .collect(),
            duplicate_bodies: counts.duplicate_bodies,
            skips: counts
                .not_fetched
                .iter()
                .map(|(reason, &count)| (reason.name(), count))
                .filter(|&(_, count)| count > 0)
                .collect(),
            pass,
            complete_pass,
            refresh_errors: counts.refresh_errors,
            refresh: (totals.refreshes > 0).then_some(counts.changes),
            filter: FilterStats {
                layers,
                false_positives: counts.false_positives,
            },
            statuses: counts.statuses,
        }
    }
}

impl Stats {
    /// The counts of several directories together. This reads their journals, to count each page
    /// once; one directory's come at once from its [`Progress`].
    pub fn of(crawls: &mut Crawls) -> Result<Self, StoreError> {
        let mut pages = PageCounts::default();
        crawls.each_page::<StoreError>(|_, (_, visit)| {
            pages.add(&visit);
            Ok(())
        })?;
        pages.into_stats(crawls)
    }

    /// The share of links that were duplicates, from 0 to 1.
    pub fn duplicate_share(&self) -> f64 {
        self.links.duplicate as f64 / self.links.found.max(1) as f64
    }
}

/// The counts that cannot be added up over directories, since two may hold the same page.
#[derive(Default)]
pub(super) struct PageCounts {
    counts: Counts,
    digests: Vec<Digest>,
}

impl PageCounts {
    pub fn add(&mut self, visit: &Visit) {
        self.counts.record(visit, None);
        (self.digests).extend(visit.page.digest.filter(|_| visit.may_be_duplicate()));
    }

    /// Adds the counts that do add up.
    pub fn into_stats(mut self, crawls: &Crawls) -> Result<Stats, StoreError> {
        self.digests.sort_unstable();
        let repeats = self.digests.windows(2).filter(|pair| pair[0] == pair[1]);
        self.counts.duplicate_bodies = repeats.count() as u64;
        let mut all = Progress::default();
        all.totals.counts = self.counts;
        all.totals.resume.is_pass_complete = true;
        for history in &crawls.histories {
            let Progress { totals, layers } = history.progress.clone();
            all.layers.extend(layers);
            all.totals.later_passes = all.totals.later_passes.max(totals.later_passes);
            all.totals.resume.is_pass_complete &= totals.resume.is_pass_complete;
            all.totals.refreshes += totals.refreshes;
            let (sum, one) = (&mut all.totals.counts, totals.counts);
            sum.queued += one.queued;
            sum.retries += one.retries;
            sum.sitemaps += one.sitemaps;
            sum.links.found += one.links.found;
            sum.links.new += one.links.new;
            sum.links.duplicate += one.links.duplicate;
            sum.links.invalid += one.links.invalid;
            sum.identical += one.identical;
            sum.false_positives += one.false_positives;
            for (rule, count) in one.merged {
                sum.merged[rule] += count;
            }
            for (reason, count) in one.not_fetched {
                sum.not_fetched[reason] += count;
            }
        }
        Ok(all.into())
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row =
            |label: &str, number: u64| writeln!(f, "{label:<24}{:>15}", thousands(number));
        row("Pass", self.pass.into())?;
        row("Pages", self.pages)?;
        self.statuses
            .iter()
            .try_for_each(|(status, &count)| row(&format!("  status {status}"), count))?;
        row("  with an error", self.errors)?;
        row("  with a duplicate body", self.duplicate_bodies)?;
        self.refresh
            .iter()
            .flatten()
            .try_for_each(|(change, &count)| row(&format!("  {change} in refresh"), count))?;
        if self.refresh_errors > 0 {
            row("  failed in refresh", self.refresh_errors)?;
        }
        row("Queued", self.queued)?;
        row("Links", self.links.found)?;
        row("  new", self.links.new)?;
        row("  duplicate", self.links.duplicate)?;
        self.duplicates
            .iter()
            .try_for_each(|(rule, &count)| row(&format!("    {rule}"), count))?;
        row("  invalid", self.links.invalid)?;
        row("Skipped or held", self.skips.values().sum())?;
        self.skips
            .iter()
            .try_for_each(|(reason, &count)| row(&format!("  {reason}"), count))?;
        row("False positives", self.filter.false_positives)?;
        self.filter.fmt(f)
    }
}
