//! The counters. Each commit ends with all of them, so no replay has to add anything up.

use std::collections::BTreeMap;

use enum_map::EnumMap;
use serde::{Deserialize, Serialize};

use super::Visit;
use crate::canon::Rule;
use crate::frontier::Moment;
use crate::output::Change;
use crate::scope::Reason;
use crate::warc::ArchiveEnd;

/// How a crawl stands at a commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    /// When it was written.
    pub at: Moment,
    /// What has been counted.
    pub counts: Counts,
    /// How often `--refresh`, `--retry-failed` or `forget` has started a new pass.
    pub later_passes: u32,
    /// How many of those were refreshes.
    pub refreshes: u32,
    pub(crate) refresh: Refresh,
    /// Requests may follow this commit.
    pub(crate) is_running: bool,
    /// A hash of the settings under which URLs were last skipped and held.
    pub(crate) admission: u64,
    /// Something has changed that may release a skipped or held URL.
    pub(crate) must_reconsider: bool,
    /// Names this directory to Redis, if it is a worker of a shared crawl.
    pub worker: Option<u64>,
    pub(crate) pages_length: u64,
    pub(crate) archive_end: ArchiveEnd,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Refresh {
    #[default]
    Idle,
    /// The known pages are being queued again.
    Queueing,
    Fetching,
}

impl Totals {
    /// The `pass` of a record that is written now.
    pub fn pass(&self) -> u32 {
        self.later_passes + 1
    }
}

/// Links by their fate. Seeds and redirect targets count as links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkCounts {
    /// The sum of the other three.
    pub found: u64,
    /// The first sight of a URL, whether it was then queued, held or skipped.
    pub new: u64,
    /// Every later sight.
    pub duplicate: u64,
    /// Not a URL, or not http(s).
    pub invalid: u64,
}

/// What a crawl has done. Pages, statuses and bytes count each URL's latest record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// The URLs with a record.
    pub pages: u64,
    /// The URLs that wait to be fetched.
    pub queued: u64,
    /// The pages by status.
    pub statuses: BTreeMap<u16, u64>,
    /// The pages with an `error`.
    pub errors: u64,
    /// The size of the pages' decoded bodies.
    pub bytes: u64,
    /// Requests that failed and were made again.
    pub retries: u64,
    /// The sitemaps that listed something.
    pub sitemaps: u64,
    /// The links by their fate.
    pub links: LinkCounts,
    /// Duplicate links that were spelled just like the first.
    pub identical: u64,
    /// The other duplicate links, by the rule that merged them.
    pub merged: EnumMap<Rule, u64>,
    /// The pages whose body an earlier page had.
    pub duplicate_bodies: u64,
    /// The URLs that are skipped or held now.
    pub stopped: EnumMap<Reason, u64>,
    /// The pages of the last refresh.
    pub changes: EnumMap<Change, u64>,
    /// The maybes that the exact set overruled.
    pub false_positives: u64,
}

impl Counts {
    pub(crate) fn new_link(&mut self) {
        self.links.found += 1;
        self.links.new += 1;
    }

    pub(crate) fn duplicate_link(&mut self, rule: Option<Rule>) {
        self.links.found += 1;
        self.links.duplicate += 1;
        *rule.map_or(&mut self.identical, |rule| &mut self.merged[rule]) += 1;
    }

    pub(crate) fn invalid_links(&mut self, count: u64) {
        self.links.found += count;
        self.links.invalid += count;
    }

    /// Counts a record, in place of the one that it replaces.
    pub fn record(&mut self, visit: &Visit, replaced: Option<&Visit>) {
        for (visit, sign) in [(visit, 1)]
            .into_iter()
            .chain(replaced.map(|old| (old, -1)))
        {
            let add = |count: &mut u64, amount: u64| {
                *count = count.saturating_add_signed(sign * amount as i64)
            };
            add(&mut self.pages, 1);
            add(&mut self.errors, visit.page.error.is_some().into());
            add(&mut self.bytes, visit.page.bytes);
            if let Some(status) = visit.standing {
                add(self.statuses.entry(status).or_default(), 1);
            }
        }
        if replaced.is_some() {
            self.statuses.retain(|_, count| *count > 0);
        }
        if let Some(change) = visit.page.change {
            self.changes[change] += 1;
        }
    }

    /// The pages with a 2xx status.
    pub fn successes(&self) -> u64 {
        self.statuses.range(200..300).map(|(_, count)| count).sum()
    }
}
