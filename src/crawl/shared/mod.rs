//! A worker of a shared crawl: the local store, fed from Redis in rounds that run beside the loop.
//!
//! A URL's record is committed, then its links are sent, then it is acknowledged under its host's
//! lease. Whichever step a worker dies at, the URL is still queued for another.

mod balance;
mod calls;

use std::time::Duration;

use calls::{Answer, Call};

use super::job::{Job, Outcome};
use super::local::{Local, Sharing};
use super::run::Store;
use super::{CrawlError, End, Progress};
use crate::fleet::{Exchange, Server, Standing};
use crate::frontier::Moment;
use crate::output::Page;
use crate::store::{Position, Scan};

const LONGEST_GOODBYE: Duration = Duration::from_secs(5);

pub(super) struct Shared {
    local: Local,
    server: Server,
    /// Here between calls, unless Redis has been lost.
    exchange: Option<Exchange>,
    call: Option<Call>,
    answer: Option<Answer>,
    /// The part of the journal that Redis may lack.
    resend: Option<Scan>,
    /// How much of the journal Redis has, or is being sent.
    sent: Position,
    last_call: Moment,
    last_poll: Moment,
    /// Whether the last round brought or took anything.
    is_lively: bool,
    is_away: bool,
    is_closing: bool,
    standing: Standing,
    /// The last two standings were the same, so `standing` is a true picture.
    is_steady: bool,
    level: u32,
}

impl Shared {
    pub async fn open(mut local: Local, server: Server) -> Result<Self, CrawlError> {
        local.sharing = Some(Sharing::default());
        local.ledger.track_settled();
        let worker = *local
            .ledger
            .totals_mut()
            .worker
            .get_or_insert_with(|| fastrand::u64(..));
        let (exchange, sent) =
            Exchange::open(server.clone(), local.ledger.keys.clone(), worker, true).await?;
        let mut shared = Self {
            local,
            server,
            exchange: None,
            call: None,
            answer: None,
            resend: None,
            sent,
            last_call: Moment::default(),
            last_poll: Moment::default(),
            is_lively: true,
            is_away: false,
            is_closing: false,
            standing: Standing::default(),
            is_steady: false,
            level: 0,
        };
        shared.start_over(exchange, sent)?;
        Ok(shared)
    }

    /// Sends what is left, and hands the hosts back.
    async fn say_goodbye(&mut self) -> Result<(), CrawlError> {
        self.is_closing = true;
        while self.has_unsent() || !self.local.leases().hosts.is_empty() || self.call.is_some() {
            self.is_lively = true;
            self.step_once().await?;
        }
        if let Some(exchange) = self.exchange.take() {
            exchange.leave().await.ok();
        }
        Ok(())
    }
}

impl Store for Shared {
    async fn admit(&mut self, seeds: &[String]) -> Result<(), CrawlError> {
        self.local.admit(seeds).await?;
        // A long list goes at Redis's pace. If Redis is away, the journal keeps it.
        while self.has_unsent() && !self.is_away {
            self.step_once().await?;
        }
        if self.exchange.is_none()
            && self.is_away
            && let Some(sharing) = &mut self.local.sharing
        {
            sharing.links.clear();
        }
        Ok(())
    }

    async fn begin(&mut self) -> Result<(), CrawlError> {
        self.local.begin().await
    }

    async fn lease(&mut self, room: usize, jobs: &mut Vec<Job>) -> Result<(), CrawlError> {
        self.local.lease(room, jobs).await
    }

    async fn complete(&mut self, outcomes: &mut Vec<Outcome>) -> Result<(), CrawlError> {
        self.local.complete(outcomes).await?;
        if self
            .call
            .as_ref()
            .is_some_and(|call| call.task.is_finished())
        {
            Self::next_step(&mut self.call, &mut self.answer, Moment::default()).await;
        }
        self.step()
    }

    async fn wait(&mut self, has_room: bool) {
        let due = self.next_call();
        tokio::select! {
            () = self.local.wait(has_room) => {}
            () = Self::next_step(&mut self.call, &mut self.answer, due) => {}
        }
    }

    async fn end(&mut self) -> Result<Option<End>, CrawlError> {
        // This also releases what a new root or a withdrawn lesson has freed.
        let local_end = self.local.end().await?;
        if local_end.is_some() && self.local.is_at_page_limit() {
            return Ok(Some(End::PageLimit));
        }
        let Standing {
            version,
            queued,
            lowest_level,
            hosts_down,
            ..
        } = self.standing;
        // A worker that came without seeds may be ahead of the one that brings them.
        let has_begun = version > 0 || self.local.ledger.totals.counts.links.found > 0;
        let is_over = self.is_steady
            && !self.is_lively
            && !self.has_unsent()
            && lowest_level.is_none()
            && has_begun;
        Ok(local_end.filter(|_| is_over).map(|_| match queued {
            0 => End::Finished,
            _ => End::Stalled {
                hosts: hosts_down,
                reasons: self.local.ledger.frontier.troubles(),
            },
        }))
    }

    async fn close(&mut self, end: &End) -> Result<(), CrawlError> {
        if tokio::time::timeout(LONGEST_GOODBYE, self.say_goodbye())
            .await
            .ok()
            .transpose()?
            .is_none()
        {
            tracing::warn!(
                "Redis did not answer; this worker's hosts will pass to others when its leases run out"
            );
        }
        // What is left in the frontier is Redis's, and will be dropped when it comes up.
        self.local.ledger.totals_mut().counts.queued = 0;
        self.local.close(end).await
    }

    fn progress(&self) -> Progress {
        let mut progress = self.local.progress();
        progress.totals.counts.queued = self.standing.queued;
        progress
    }

    fn take_pages(&mut self) -> Vec<Page> {
        self.local.take_pages()
    }
}
