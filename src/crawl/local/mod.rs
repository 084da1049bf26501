//! The crawl's decisions, made on the state in its own directory.

mod admit;
mod complete;
mod dispatch;
mod learn;
mod leases;
mod links;
mod passes;
mod record;
mod redirects;
mod roots;
mod sharing;
mod sitemaps;
mod source;
mod spellings;

use std::sync::Arc;

pub(super) use passes::Passes;
pub(super) use sharing::Sharing;

use super::job::{Job, Outcome};
use super::plan::{Plan, Share};
use super::run::Store;
use super::{CrawlError, End};
use crate::fetch::CookieJar;
use crate::frontier::Moment;
use crate::ledger::{Ledger, Progress, Refresh};
use crate::output::Page;
use crate::seen::Recent;
use crate::store::{At, Directory, Position, StoreError};

/// The caches are sized again each time that the list of hosts has grown by this much.
const ROOM_STEP: u64 = 1 << 20;

pub(super) struct Local {
    pub plan: Plan,
    pub sharing: Option<Sharing>,
    /// By spelling: the rule that makes it a duplicate, if it needs one.
    recent: Recent,
    cookies: Arc<CookieJar>,
    next_cookie_save: Moment,
    passes: Passes,
    reading: u32,
    /// What the list of hosts took when the caches were last sized.
    host_bytes: u64,
    /// On a resume, the same seeds again are no finding.
    is_first_run: bool,
    /// `lease` stopped early, so as not to keep the loop from its other work.
    has_more: bool,
    pub ledger: Ledger,
}

impl Local {
    pub fn open(
        directory: Directory,
        plan: Plan,
        cookies: Arc<CookieJar>,
        passes: Passes,
    ) -> Result<Self, StoreError> {
        let mut ledger = Ledger::open(directory, &plan.state())?;
        ledger.open_archive(plan.settings.warc)?;
        // After a kill there is no telling when the last request was.
        let last_request = if ledger.totals.is_running {
            Moment::now()
        } else {
            ledger.totals.at.min(Moment::now())
        };
        ledger.frontier_mut().keep_pace_since(last_request);
        let is_first_run = ledger.end() == Position(0);
        let admission = plan.admission();
        if std::mem::replace(&mut ledger.totals_mut().admission, admission) != admission
            && !is_first_run
        {
            ledger.totals_mut().must_reconsider = true;
        }
        let recent = Recent::new(plan.memory(Share::RecentLinks));
        Ok(Self {
            reading: plan.reading(),
            plan,
            recent,
            cookies,
            passes,
            is_first_run,
            has_more: false,
            next_cookie_save: Moment::default(),
            host_bytes: 0,
            sharing: None,
            ledger,
        })
    }

    pub fn stream_pages(&mut self) {
        self.ledger.stream_pages();
    }

    pub fn forget_recent(&mut self) {
        self.recent.clear();
    }

    /// The list of hosts cannot shrink, so in a wide crawl the caches give way to it.
    fn make_room_for_hosts(&mut self) {
        let hosts = self.ledger.frontier.origin_bytes();
        if hosts < self.host_bytes + ROOM_STEP {
            return;
        }
        self.host_bytes = hosts;
        let less_hosts = |share: u64| share.saturating_sub(hosts / 2).max(share / 12);
        self.recent
            .limit_to(less_hosts(self.plan.memory(Share::RecentLinks)));
        self.ledger
            .limit_table(less_hosts(self.plan.memory(Share::ExactSet)));
    }

    fn tend(&mut self) -> Result<(), StoreError> {
        self.make_room_for_hosts();
        if self.ledger.tend(Moment::now())? {
            self.save_cookies()
        } else {
            Ok(())
        }
    }

    /// A redirect's next hop may need its cookie after a kill. With a jar so large that saving
    /// would take a tenth of the time, some cookies wait for the next sync.
    fn save_cookies_if_cheap(&mut self) -> Result<(), StoreError> {
        let start = Moment::now();
        if start >= self.next_cookie_save {
            self.save_cookies()?;
            self.next_cookie_save = start + Moment::now().since(start) * 10;
        }
        Ok(())
    }

    fn save_cookies(&self) -> Result<(), StoreError> {
        self.cookies
            .save_if_changed()
            .at(self.ledger.directory().path())
    }
}

impl Store for Local {
    async fn admit(&mut self, seeds: &[String]) -> Result<(), CrawlError> {
        self.admit_seeds(seeds)?;
        Ok(self.tend()?)
    }

    async fn begin(&mut self) -> Result<(), CrawlError> {
        self.start_passes()?;
        self.ledger.totals_mut().is_running = true;
        self.ledger.touch();
        self.ledger.commit()?;
        Ok(self.save_cookies()?)
    }

    async fn lease(&mut self, room: usize, jobs: &mut Vec<Job>) -> Result<(), CrawlError> {
        Ok(self.lease_jobs(room, jobs)?)
    }

    async fn complete(&mut self, outcomes: &mut Vec<Outcome>) -> Result<(), CrawlError> {
        for outcome in outcomes.drain(..) {
            self.take_in(outcome)?;
            self.tend()?;
        }
        Ok(self.tend()?)
    }

    async fn wait(&mut self, has_room: bool) {
        if has_room && self.has_more {
            return tokio::task::yield_now().await;
        }
        let alarm = self.ledger.frontier.next_alarm().filter(|_| has_room);
        match alarm.into_iter().chain(self.ledger.next_duty()).min() {
            Some(due) => tokio::time::sleep(due.since(Moment::now())).await,
            None => std::future::pending().await,
        }
    }

    async fn end(&mut self) -> Result<Option<End>, CrawlError> {
        if self.has_more || !self.ledger.frontier_mut().is_drained() {
            return Ok(None);
        }
        if self.ledger.totals.must_reconsider {
            self.reconsider()?;
            self.has_more = true;
            return Ok(None);
        }
        let (hosts, reasons) = self.ledger.frontier.stalled(Moment::now());
        Ok(Some(match self.ledger.totals.counts.queued {
            0 => End::Finished,
            _ if self.is_at_page_limit() => End::PageLimit,
            _ => End::Stalled { hosts, reasons },
        }))
    }

    async fn close(&mut self, end: &End) -> Result<(), CrawlError> {
        if !matches!(end, End::Stopped | End::TimeLimit) {
            // These chains cannot end in this run, and their hops were requested all the same.
            self.record_all_owed()?;
            self.ledger.totals_mut().refresh = Refresh::Idle;
        }
        self.ledger.totals_mut().is_running = false;
        self.ledger.touch();
        self.ledger.close()?;
        Ok(self.save_cookies()?)
    }

    fn progress(&self) -> Progress {
        Progress {
            totals: self.ledger.totals.clone(),
            layers: self.ledger.seen.filter.layers(),
        }
    }

    fn take_pages(&mut self) -> Vec<Page> {
        self.ledger.take_pages()
    }
}
