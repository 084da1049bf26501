//! The moves of a URL that need no reply. Each writes its event, its index entries and its counters
//! together, so that none of them can drift from the others.

use std::time::Duration;

use super::{CrawlDb, Event, Index, KeyState, Refresh, Status, Task, Update, UrlState};
use crate::bloom::Fingerprint;
use crate::canon::{AppliedRules, Parts, Rule};
use crate::frontier::{OriginId, Priority};
use crate::learn::Evidence;
use crate::scope::{Reason, Role, Rooted, Secret};
use crate::store::StoreError;

type Moved = Result<(), StoreError>;

/// Why a URL is not fetched.
pub(crate) struct Why {
    pub reason: Reason,
    /// For a hold that was learned.
    pub evidence: Option<Evidence>,
}

impl From<Reason> for Why {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            evidence: None,
        }
    }
}

impl CrawlDb {
    /// Gives a task its key, whose state is `known`, and puts it in the frontier.
    pub fn queue(
        &mut self,
        task: Task,
        applied: AppliedRules,
        known: Option<KeyState>,
        priority: Priority,
    ) -> Moved {
        let update = self.move_key(&task, applied, known, UrlState::Queued)?;
        self.push(task, priority, vec![update])
    }

    /// Puts a chain's next hop in the frontier, while its key stays with another task.
    pub fn queue_hop(&mut self, task: Task) -> Moved {
        self.push(task, Priority::FRONT, Vec::new())
    }

    /// Queues a URL that was fetched, at the front, which `--max-pages` leaves open.
    pub fn requeue(&mut self, task: Task, state: UrlState) -> Moved {
        let update = self.set_state(&task, state)?;
        self.push(task, Priority::FRONT, vec![update])
    }

    /// Queues a URL that was fetched, behind those that are new.
    pub fn requeue_last(&mut self, task: Task) -> Moved {
        let update = self.set_state(&task, UrlState::Queued)?;
        self.push(task, Priority::new(0, 1), vec![update])
    }

    /// Notes the date that a sitemap or a feed gives for a key, unless that is as it was.
    pub fn note_date(&mut self, index: Index, key: Fingerprint, date: u64) -> Moved {
        let known = self
            .state_of(index.on(key))?
            .map(|known| self.event(known.offset()))
            .transpose()?;
        let moved_in = match known {
            Some(Event::Dated { date: before, .. }) if before == date => return Ok(()),
            known => known.map(|_| self.totals().pass()),
        };
        self.write(
            Event::Dated { date, moved_in },
            vec![Update::index(index.on(key))],
        )
    }

    /// Whether a sitemap or a feed has given a key another date after `pass`. `None` if none gives it one.
    pub fn date_moved_after(
        &mut self,
        key: Fingerprint,
        pass: u32,
    ) -> Result<Option<bool>, StoreError> {
        let mut has_moved = None;
        for index in [Index::SitemapDate, Index::FeedDate] {
            if let Some(Event::Dated { moved_in, .. }) = self
                .state_of(index.on(key))?
                .map(|known| self.event(known.offset()))
                .transpose()?
            {
                has_moved = has_moved.max(Some(moved_in > Some(pass)));
            }
        }
        Ok(has_moved)
    }

    /// Gives a task its key, whose state is `known`, and keeps it back.
    pub fn hold(
        &mut self,
        task: Task,
        applied: AppliedRules,
        known: Option<KeyState>,
        why: Why,
    ) -> Moved {
        let update = self.move_key(&task, applied, known, UrlState::Held)?;
        self.leave_unfetched(task, why, update)
    }

    /// Skips a spelling, unless one of its key is skipped already. The key stays free for another.
    pub fn skip(&mut self, mut task: Task, skipped: Option<KeyState>, reason: Reason) -> Moved {
        if skipped.is_some_and(KeyState::is_claimed) {
            return self.end_chain(task.chain.take());
        }
        let mut update = Update::index(Index::Skipped.on(task.key));
        update.status.respelled = !self.keys().applied(&task.url).is_empty();
        update.is_new = skipped.is_none();
        self.leave_unfetched(task, reason.into(), update)
    }

    /// Takes back the skip of a key's spelling.
    pub fn unskip(&mut self, key: Fingerprint, skipped: KeyState) -> Moved {
        self.uncount_unfetched(skipped)?;
        self.update(Index::Skipped.on(key), UrlState::Unclaimed)
    }

    /// Takes its key from a task that is queued or held.
    pub fn unclaim(&mut self, task: &Task) -> Moved {
        let update = self.set_state(task, UrlState::Unclaimed)?;
        self.write(Event::Updates, vec![update])
    }

    /// Sets the state of a key that no counter follows: a chain's id, or an index entry.
    pub fn update(&mut self, key: Fingerprint, state: UrlState) -> Moved {
        self.write(Event::Updates, vec![Update::set(key, state)])
    }

    /// Notes, once, that `rule` merges a spelling into the one that has its key.
    pub fn merge(&mut self, mut task: Task, rule: Rule) -> Moved {
        let spelling = Index::Spelling.on(self.keys().spelling(&task.url));
        if self.state_of(spelling)?.is_some() {
            return Ok(());
        }
        let newest = Index::Merged.on(task.key);
        let earlier = self.state_of(newest)?.map(KeyState::offset);
        task.chain = None;
        let updates = vec![Update::index(spelling), Update::index(newest)];
        self.write(
            Event::Merged {
                task,
                rule,
                earlier,
            },
            updates,
        )
    }

    /// Notes the first page that links what a sitemap brought in.
    pub fn link(&mut self, key: Fingerprint, from: &str) -> Moved {
        let index = Index::Linked.on(key);
        if self.state_of(index)?.is_some() {
            return Ok(());
        }
        self.write(
            Event::Linked {
                key,
                from: from.into(),
            },
            vec![Update::index(index)],
        )
    }

    /// Says whether the root was new.
    pub fn add_root(&mut self, url: &str, rooted: Rooted) -> Result<bool, StoreError> {
        if !self.roots().lacks(Parts::of(url), rooted, self.state.scope) {
            return Ok(false);
        }
        let counts = &self.totals().counts.not_fetched;
        if counts[Reason::OutOfScope] + counts[Reason::PrivateAddress] > 0 {
            self.reconsider();
        }
        self.write(
            Event::Root {
                url: url.into(),
                rooted,
            },
            Vec::new(),
        )
        .map(|()| true)
    }

    pub fn grant(&mut self, secret: Secret, origin: &str) -> Moved {
        if self.roots().is_granted(secret, origin) {
            return Ok(());
        }
        self.write(
            Event::Granted {
                origin: origin.into(),
                secret,
            },
            Vec::new(),
        )
    }

    pub fn set_crawl_delay(&mut self, origin: OriginId, delay: Duration) -> Moved {
        let origin = self.frontier().name(origin).into();
        self.write(Event::Pace { origin, delay }, Vec::new())
    }

    /// Makes an origin's backoff hold across a resume.
    pub fn keep_backoff(&mut self, origin: OriginId) -> Moved {
        let (until, origin) = (
            self.frontier().backoff_until(origin),
            self.frontier().name(origin).into(),
        );
        self.write(Event::Backoff { origin, until }, Vec::new())
    }

    /// Journals links for Redis, so that they can be sent again.
    #[cfg(feature = "redis")]
    pub fn forward(&mut self, links: Vec<super::Forward>) -> Moved {
        self.write(Event::Forwarded(links), Vec::new())
    }

    /// Makes this directory a worker of a shared crawl, and returns its name there.
    #[cfg(feature = "redis")]
    pub fn become_worker(&mut self) -> u64 {
        self.dequeued = Some(Vec::new());
        *self
            .state
            .totals
            .worker
            .get_or_insert_with(|| fastrand::u64(..))
    }

    /// What is left in a worker's frontier is Redis's, and is dropped when it comes up.
    #[cfg(feature = "redis")]
    pub fn hand_back_queue(&mut self) {
        self.state.totals.counts.queued = 0;
    }

    /// Records from now on have a higher `pass`.
    pub fn start_pass(&mut self, is_refresh: bool) {
        let totals = &mut self.state.totals;
        totals.later_passes += 1;
        totals.resume.is_pass_complete = false;
        if is_refresh {
            totals.refreshes += 1;
            totals.resume.refresh = Refresh::Queueing;
            totals.counts.changes.clear();
            totals.counts.sitemaps = 0;
        }
        self.touch();
    }

    pub fn count_new_link(&mut self) {
        self.state.totals.counts.new_link();
        self.touch();
    }

    /// On a resume, the same seeds again are no finding.
    pub fn count_duplicate_link(&mut self, role: Role, rule: Option<Rule>) {
        if self.is_first_run() || role != Role::Seed {
            self.state.totals.counts.duplicate_link(rule);
            self.touch();
        }
    }

    pub fn count_invalid_links(&mut self, count: u64) {
        self.state.totals.counts.invalid_links(count);
    }

    pub fn count_retry(&mut self) {
        self.state.totals.counts.retries += 1;
        self.touch();
    }

    fn push(&mut self, task: Task, priority: Priority, mut updates: Vec<Update>) -> Moved {
        updates.extend(
            task.chain
                .as_ref()
                .map(|chain| Update::set(chain.id, UrlState::Queued)),
        );
        self.write(Event::Queued { task, priority }, updates)
    }

    fn leave_unfetched(
        &mut self,
        mut task: Task,
        Why { reason, evidence }: Why,
        update: Update,
    ) -> Moved {
        self.end_chain(task.chain.take())?;
        self.state.totals.counts.not_fetched[reason] += 1;
        self.write(
            Event::NotFetched {
                task,
                reason,
                evidence,
            },
            vec![update],
        )
    }

    fn uncount_unfetched(&mut self, known: KeyState) -> Moved {
        if let Event::NotFetched { reason, .. } = self.event(known.offset())? {
            let count = &mut self.state.totals.counts.not_fetched[reason];
            *count = count.saturating_sub(1);
        }
        Ok(())
    }

    /// [`CrawlDb::move_key`], for a key that has not been looked up yet.
    pub(super) fn set_state(&mut self, task: &Task, state: UrlState) -> Result<Update, StoreError> {
        let known = self.state_of(task.key)?;
        self.move_key(task, self.keys().applied(&task.url), known, state)
    }

    /// The update that moves a task's key from `known` to `state`. Keeps the counts in step.
    fn move_key(
        &mut self,
        task: &Task,
        applied: AppliedRules,
        known: Option<KeyState>,
        state: UrlState,
    ) -> Result<Update, StoreError> {
        let before = known.unwrap_or_default();
        if before.state() == UrlState::Held {
            self.uncount_unfetched(before)?;
        }
        if task.is_page() {
            let queued = &mut self.state.totals.counts.queued;
            *queued = (*queued + u64::from(state.is_queued()))
                .saturating_sub(before.state().is_queued().into());
        }
        let status = Status {
            state,
            respelled: !applied.is_empty(),
            listed: task.role == Role::Listed || before.status().listed,
            is_asset: task.role == Role::Asset,
        };
        Ok(Update {
            key: task.key,
            status,
            is_new: known.is_none() && task.is_page(),
        })
    }
}
