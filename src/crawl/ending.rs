//! How a run ended.

use crate::crawldb::Progress;
use crate::scope::Reason;

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Nothing is left to fetch.
    Finished,
    /// It reached `max_pages`.
    PageLimit,
    /// It reached `max_time`.
    TimeLimit,
    /// It was asked to stop.
    Stopped,
    /// All that is left is on hosts that are down or backing off. A later run will try them again.
    Stalled {
        /// How many such hosts there are.
        hosts: u64,
        /// The first few, each with what is wrong.
        reasons: Vec<String>,
    },
}

/// How a run ended, and the crawl's counts then.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Ending {
    pub end: End,
    pub progress: Progress,
    /// The pages and sitemaps that this run asked for.
    pub requests: u64,
}

/// Why a run that had nothing left to fetch has failed all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Fruitless {
    /// Every seed gave an error, or could not be asked.
    #[strum(to_string = "no seed gave a page")]
    NoPage,
    /// Every request of the last refresh failed.
    #[strum(
        to_string = "the last refresh could check no page, so each keeps its last good version"
    )]
    NoPageChecked,
}

impl Ending {
    /// What is wrong with a run that is [`End::Finished`] and has nothing to show.
    pub fn fruitless(&self) -> Option<Fruitless> {
        let (totals, counts) = (&self.progress.totals, &self.progress.totals.counts);
        let has_checked = counts.changes.values().any(|&count| count > 0);
        let had_no_work = counts.pages == 0 && counts.not_fetched[Reason::SkipList] > 0
            || totals.is_refresh_partial() && !has_checked && counts.refresh_errors == 0;
        if self.end != End::Finished || totals.worker.is_some() || had_no_work {
            None
        } else if counts.successes() + counts.sitemaps == 0 {
            Some(Fruitless::NoPage)
        } else {
            (totals.refreshes > 0 && !has_checked).then_some(Fruitless::NoPageChecked)
        }
    }
}
