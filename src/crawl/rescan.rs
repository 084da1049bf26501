//! Going back over the journal: to refresh, to retry what failed, and to release what other settings
//! had skipped or held. It takes a bounded slice a turn, so a stop or a lease never waits for it.
//! Each step is safe to repeat, so a kill halfway loses nothing.

use std::collections::VecDeque;

use super::admission::{Admission, Decider};
use crate::crawldb::{CrawlDb, Entry, Event, Index, KeyState, Refresh, Task, UrlState};
use crate::scope::{Reason, Role, Rooted};
use crate::store::{Offset, Scan, StoreError, Unread};

/// A turn reads whole commits, until it has had this many events.
const EVENTS_A_TURN: usize = 2048;

/// What one run was asked to go over again.
#[derive(Clone, Copy, Default)]
pub(super) struct Passes {
    pub refresh: bool,
    pub retry_failed: bool,
}

/// One reading of the journal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    Refresh,
    RetryFailed,
    /// Roots come before releases, since a later seed may put an earlier link in scope.
    Roots,
    Release,
}

#[derive(Default)]
pub(super) struct Rescan {
    sweeps: VecDeque<Sweep>,
    /// How far the first of them has come.
    scan: Option<Scan>,
    /// How many roots there were when the release began.
    roots: usize,
}

impl Rescan {
    pub fn plan(db: &mut CrawlDb, passes: Passes) -> Self {
        let mut sweeps = VecDeque::new();
        if passes.refresh
            && db.totals().upkeep.refresh == Refresh::Idle
            && db.totals().counts.pages > 0
        {
            db.start_pass(true);
        }
        if db.totals().upkeep.refresh == Refresh::Queueing {
            sweeps.push_back(Sweep::Refresh);
        } else if passes.retry_failed && !db.is_first_run() {
            db.start_pass(false);
            sweeps.push_back(Sweep::RetryFailed);
        }
        if db.totals().upkeep.must_reconsider {
            sweeps.extend([Sweep::Roots, Sweep::Release]);
        }
        Self {
            sweeps,
            ..Self::default()
        }
    }

    pub fn is_active(&self) -> bool {
        !self.sweeps.is_empty()
    }

    pub fn advance(
        &mut self,
        db: &mut CrawlDb,
        admission: &mut Admission,
    ) -> Result<(), StoreError> {
        let Some(&sweep) = self.sweeps.front() else {
            return Ok(());
        };
        let mut scan = self.scan.take().map_or_else(|| db.scan(Offset(0)), Ok)?;
        let mut events = 0;
        while let Some(commit) = scan.next_commit::<Entry, Unread>()? {
            events += commit.events.len() + 1;
            for (offset, entry) in commit.events {
                sweep.take(db, admission, offset, entry.event)?;
            }
            if events >= EVENTS_A_TURN {
                self.scan = Some(scan);
                return Ok(());
            }
        }
        match sweep {
            Sweep::Refresh => db.set_upkeep(|upkeep| upkeep.refresh = Refresh::Fetching),
            Sweep::RetryFailed => {}
            Sweep::Roots => self.roots = db.roots().len(),
            Sweep::Release => {
                // Another worker's root may have come meanwhile.
                let must_repeat = db.roots().len() > self.roots;
                db.set_upkeep(|upkeep| upkeep.must_reconsider = must_repeat);
                admission.clear_cache();
            }
        }
        self.sweeps.pop_front();
        Ok(())
    }
}

impl Sweep {
    fn take(
        self,
        db: &mut CrawlDb,
        admission: &mut Admission,
        offset: Offset,
        event: Event,
    ) -> Result<(), StoreError> {
        match (self, event) {
            // robots.txt may have changed too.
            (
                Self::Refresh,
                Event::NotFetched {
                    task,
                    reason: Reason::Robots,
                    ..
                },
            ) => release_skipped(db, admission, offset, task),
            // Each pass finds its own sitemaps.
            (Self::Refresh, Event::Sitemap { task, .. }) if !task.is_page() => Ok(()),
            (Self::Refresh, event) => requeue_if(db, offset, event, UrlState::is_fetched),
            (Self::RetryFailed, event) => {
                requeue_if(db, offset, event, |state| state == UrlState::Failed)
            }
            (Self::Roots, Event::Root { url, rooted }) => admission.add_root(db, &url, rooted),
            (Self::Roots, Event::Queued { task, .. }) if task.role == Role::Seed => {
                admission.add_root(db, &task.url, Rooted::Redirect)
            }
            (
                Self::Release,
                Event::NotFetched {
                    task,
                    reason: Reason::Nofollow,
                    ..
                },
            ) if admission
                .policy
                .obeys_robots(task.referrer.as_deref().unwrap_or_default(), db.roots()) =>
            {
                Ok(())
            }
            (Self::Release, Event::NotFetched { task, reason, .. }) if !reason.is_hold() => {
                release_skipped(db, admission, offset, task)
            }
            (Self::Release, Event::NotFetched { task, .. } | Event::Sitemap { task, .. }) => {
                let is_held = current(db, task.key, offset)?
                    .is_some_and(|known| known.state() == UrlState::Held);
                if is_held && may_go(admission.decider(db), &task)? {
                    admission.release(db, task)
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }
}

/// A key's state, if the entry at `offset` is still the one that gives it.
fn current(
    db: &mut CrawlDb,
    key: crate::bloom::Fingerprint,
    offset: Offset,
) -> Result<Option<KeyState>, StoreError> {
    Ok(db.state_of(key)?.filter(|known| known.offset() == offset))
}

fn may_go(mut decider: Decider, task: &Task) -> Result<bool, StoreError> {
    Ok(decider.skip_reason(&task.url, task.way()).is_none() && decider.assess(task)?.is_ok())
}

fn requeue_if(
    db: &mut CrawlDb,
    offset: Offset,
    event: Event,
    is_wanted: fn(UrlState) -> bool,
) -> Result<(), StoreError> {
    if matches!(
        event,
        Event::Recorded(_) | Event::Redirected { .. } | Event::Sitemap { .. }
    ) && let Some(task) = event.into_task()
        && current(db, task.key, offset)?.is_some_and(|known| is_wanted(known.state()))
    {
        db.requeue(task, UrlState::Queued)?;
    }
    Ok(())
}

fn release_skipped(
    db: &mut CrawlDb,
    admission: &mut Admission,
    offset: Offset,
    task: Task,
) -> Result<(), StoreError> {
    let Some(skipped) = current(db, Index::Skipped.on(task.key), offset)? else {
        return Ok(());
    };
    if admission
        .decider(db)
        .skip_reason(&task.url, task.way())
        .is_none()
    {
        db.unskip(task.key, skipped)?;
        return admission.release(db, task);
    }
    match db.state_of(task.key)?.is_some_and(KeyState::is_claimed) {
        true => Ok(()),
        false => admission.replace_skipped(db, &task),
    }
}
