//! The counters. Each commit ends with all of them, so no replay has to add anything up.

use std::collections::BTreeMap;

use enum_map::EnumMap;
use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::Visit;
use crate::canon::Rule;
use crate::output::Change;
use crate::page::Barrier;
use crate::scope::Reason;
use crate::store::Moment;
use crate::store::cbor::counts;
use crate::warc::ArchiveEnd;

/// A crawl's counts and progress at a commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Encode, Decode)]
#[serde(default)]
#[rustfmt::skip]
pub struct Totals {
    /// When it was written.
    #[n(0)] pub at: Moment,
    /// What has been counted.
    #[n(1)] pub counts: Counts,
    /// How often `--refresh`, `--retry-failed` or `forget` has started a new pass.
    #[n(2)] pub later_passes: u32,
    /// How many of those were refreshes.
    #[n(3)] pub refreshes: u32,
    /// Names this directory to Redis, if it is a worker of a shared crawl.
    #[n(4)] pub worker: Option<u64>,
    #[serde(alias = "upkeep")]
    #[n(5)] pub(crate) resume: ResumeState,
    #[n(6)] pub(crate) pages_length: u64,
    #[n(7)] pub(crate) archive_end: ArchiveEnd,
    #[cbor(default)] #[n(8)] pub(crate) content_length: u64,
    /// How often the directory has been compacted.
    #[cbor(default)] #[n(9)] pub(crate) generation: u32,
    /// The records that later ones have replaced, since then.
    #[cbor(default)] #[n(10)] pub(crate) superseded: u64,
}

/// What one run has to tell the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
#[serde(default)]
#[rustfmt::skip]
pub(crate) struct ResumeState {
    #[n(0)] pub refresh: Refresh,
    /// Requests may follow this commit.
    #[n(1)] pub is_running: bool,
    /// A hash of the settings under which URLs were last skipped and held.
    #[n(2)] pub admission: u64,
    /// Something has changed that may release a skipped or held URL.
    #[n(3)] pub must_reconsider: bool,
    /// A list of seeds has not been read to its end.
    #[n(4)] pub lacks_seeds: bool,
    /// Runs named different origins with their headers, so only seeds can say whose a header is.
    #[n(5)] pub headers_differ: bool,
    /// Format 1 gave every secret to every seed, and did not record that.
    #[n(6)] pub lacks_grants: bool,
    /// The last refresh is of the pages that are due, and not of all.
    #[cbor(default)] #[n(7)] pub only_due: bool,
    /// A run has ended with nothing of the pass left to do.
    #[cbor(default)] #[n(8)] pub is_pass_complete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub(crate) enum Refresh {
    #[default] #[n(0)] Idle,
    /// The known pages are being queued again.
    #[n(1)] Queueing,
    #[n(2)] Fetching,
    /// Sitemaps and feeds are being read, to see which pages are due.
    #[n(3)] Listing,
}

impl Totals {
    /// The `pass` of a record that is written now.
    pub fn pass(&self) -> u32 {
        self.later_passes + 1
    }

    /// The last pass that no more changes will be counted to.
    pub fn complete_pass(&self) -> u32 {
        self.later_passes + u32::from(self.resume.is_pass_complete)
    }

    /// Whether a list of seeds was not read to its end, so that a resume needs it again.
    pub fn lacks_seeds(&self) -> bool {
        self.resume.lacks_seeds
    }

    /// Whether the last refresh asked only for the pages that were due.
    pub fn is_refresh_partial(&self) -> bool {
        self.resume.only_due
    }
}

/// Links by their fate. Seeds and redirect targets count as links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[rustfmt::skip]
pub struct LinkCounts {
    /// The sum of the other three.
    #[n(0)] pub found: u64,
    /// The first sight of a URL, whether it was then queued, held or skipped.
    #[n(1)] pub new: u64,
    /// Every later sight.
    #[n(2)] pub duplicate: u64,
    /// Not a URL, or not http(s).
    #[n(3)] pub invalid: u64,
}

/// What a crawl has done. Pages, statuses and bytes count each URL's latest record.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Encode, Decode)]
#[serde(default)]
#[rustfmt::skip]
pub struct Counts {
    /// The URLs with a record.
    #[n(0)] pub pages: u64,
    /// The URLs that wait to be fetched.
    #[n(1)] pub queued: u64,
    /// The pages by status.
    #[n(2)] pub statuses: BTreeMap<u16, u64>,
    /// The pages with an `error`.
    #[n(3)] pub errors: u64,
    /// The size of the pages' decoded bodies.
    #[n(4)] pub bytes: u64,
    /// Requests that failed and were made again.
    #[n(5)] pub retries: u64,
    /// The sitemaps that listed something.
    #[n(6)] pub sitemaps: u64,
    /// The links by their fate.
    #[n(7)] pub links: LinkCounts,
    /// Duplicate links that were spelled just like the first.
    #[n(8)] pub identical: u64,
    /// The other duplicate links, by the rule that merged them.
    #[cbor(with = "counts")] #[serde(deserialize_with = "counts::deserialize")]
    #[n(9)] pub merged: EnumMap<Rule, u64>,
    /// The pages whose body an earlier page had.
    #[n(10)] pub duplicate_bodies: u64,
    /// The URLs that are skipped or held now.
    #[cbor(with = "counts")] #[serde(deserialize_with = "counts::deserialize", alias = "stopped")]
    #[n(11)] pub not_fetched: EnumMap<Reason, u64>,
    /// The pages of the last refresh.
    #[cbor(with = "counts")] #[serde(deserialize_with = "counts::deserialize")]
    #[n(12)] pub changes: EnumMap<Change, u64>,
    /// The new keys that the filter took for known.
    #[n(13)] pub false_positives: u64,
    /// The pages that could not be fetched again, and keep their last good version.
    #[cbor(default)] #[n(14)] pub refresh_errors: u64,
    /// The pages that are empty until a script has run.
    #[cbor(default)] #[n(15)] pub shells: u64,
}

impl Counts {
    pub(super) fn new_link(&mut self) {
        self.links.found += 1;
        self.links.new += 1;
    }

    pub(super) fn duplicate_link(&mut self, rule: Option<Rule>) {
        self.links.found += 1;
        self.links.duplicate += 1;
        *rule.map_or(&mut self.identical, |rule| &mut self.merged[rule]) += 1;
    }

    pub(super) fn invalid_links(&mut self, count: u64) {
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
            add(
                &mut self.refresh_errors,
                visit.page.refresh_error.is_some().into(),
            );
            add(
                &mut self.shells,
                (visit.barrier == Some(Barrier::Shell)).into(),
            );
            add(&mut self.bytes, visit.page.bytes);
            if let Some(status) = visit.effective_status {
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
