//! Going back over the journal: to refresh, to retry what failed, to forget, and to release what
//! other settings had stopped. Each step is safe to repeat, so a kill halfway loses nothing.

use super::Local;
use crate::canon::request_url;
use crate::frontier::Lane;
use crate::ledger::{Entry, Fact, Mark, Note, Refresh, State, Task, Totals};
use crate::scope::{Reason, Role, Rooted};
use crate::store::{Position, StoreError};

/// What one run was asked to go over again.
#[derive(Clone, Copy, Default)]
pub(in crate::crawl) struct Passes {
    pub refresh: bool,
    pub retry_failed: bool,
}

impl Local {
    pub(super) fn start_passes(&mut self) -> Result<(), StoreError> {
        let totals = self.ledger.totals_mut();
        if self.passes.refresh && totals.refresh == Refresh::Idle && totals.counts.pages > 0 {
            totals.later_passes += 1;
            totals.refreshes += 1;
            totals.refresh = Refresh::Queueing;
            totals.counts.changes.clear();
            totals.counts.sitemaps = 0;
        }
        if self.ledger.totals.refresh == Refresh::Queueing {
            self.sweep(|local, place, fact| match fact {
                // robots.txt may have changed too.
                Fact::Stopped {
                    task,
                    reason: Reason::Robots,
                } => local.reconsider_refused(place, task),
                Fact::Sitemap { task, .. } if task.role == Role::Sitemap => Ok(()),
                fact => local.requeue_if(place, fact, |_| true),
            })?;
            self.ledger.totals_mut().refresh = Refresh::Fetching;
            self.ledger.touch();
        } else if self.passes.retry_failed && !self.is_first_run {
            self.ledger.totals_mut().later_passes += 1;
            self.sweep(|local, place, fact| {
                local.requeue_if(place, fact, |state| state == State::Failed)
            })?;
        }
        if self.ledger.totals.must_reconsider {
            self.reconsider()
        } else {
            Ok(())
        }
    }

    /// Judges every skipped and held URL again.
    pub(super) fn reconsider(&mut self) -> Result<(), StoreError> {
        // Roots come first, since a later seed may put an earlier link in scope.
        self.sweep(|local, _, fact| match fact {
            Fact::Root { url, rooted } => local.add_root(&url, rooted),
            Fact::Queued { task, .. } if task.role == Role::Seed => {
                local.add_root(&task.url, Rooted::Redirect)
            }
            _ => Ok(()),
        })?;
        self.sweep(|local, place, fact| match fact {
            Fact::Stopped { task, reason } if reason.is_hold() => {
                local.reconsider_held(place, task)
            }
            Fact::Stopped {
                reason: Reason::Nofollow,
                ..
            } => Ok(()),
            Fact::Stopped { task, .. } => local.reconsider_refused(place, task),
            _ => Ok(()),
        })?;
        self.ledger.totals_mut().must_reconsider = false;
        self.ledger.touch();
        self.recent.clear();
        Ok(())
    }

    pub(in crate::crawl) fn forget(
        mut self,
        urls: impl Iterator<Item = String>,
    ) -> Result<u64, StoreError> {
        let (mut forgotten, pass) = (0, self.ledger.totals.pass());
        for url in urls {
            let Ok((key, _)) = request_url(&url).and_then(|url| self.ledger.keys.of(&url)) else {
                continue;
            };
            if let Some(mark) = self.ledger.mark(key)?.filter(|&mark| is_settled(mark)) {
                self.ledger.totals_mut().later_passes = pass;
                self.requeue(self.ledger.task(mark.place())?, State::Forgotten)?;
                self.tend()?;
                forgotten += 1;
            }
        }
        self.ledger.close().map(|()| forgotten)
    }

    fn sweep(
        &mut self,
        mut step: impl FnMut(&mut Self, Position, Fact) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        self.ledger.commit()?;
        let mut scan = self.ledger.scan(Position(0))?;
        while let Some(commit) = scan.next_commit::<Entry, Totals>()? {
            for (place, entry) in commit.events {
                step(self, place, entry.fact)?;
            }
            self.tend()?;
        }
        Ok(())
    }

    /// Queues a URL again, if `fact` is its key's last word and that is a state that is `wanted`.
    fn requeue_if(
        &mut self,
        place: Position,
        fact: Fact,
        wanted: impl Fn(State) -> bool,
    ) -> Result<(), StoreError> {
        if matches!(
            fact,
            Fact::Recorded(_) | Fact::Redirected { .. } | Fact::Sitemap { .. }
        ) && let Some(task) = fact.into_task()
            && self.ledger.mark(task.key)?.is_some_and(|mark| {
                mark.place() == place && is_settled(mark) && wanted(mark.state())
            })
        {
            self.requeue(task, State::Queued)?;
        }
        Ok(())
    }

    /// In the front lane, which `--max-pages` leaves open: the URL is counted already.
    fn requeue(&mut self, task: Task, state: State) -> Result<(), StoreError> {
        let marking = self.set_state(&task, state)?;
        self.ledger.write(
            Fact::Queued {
                task,
                lane: Lane::FRONT,
            },
            vec![marking],
        )
    }

    fn reconsider_held(&mut self, place: Position, task: Task) -> Result<(), StoreError> {
        let mark = self.ledger.mark(task.key)?;
        if mark.is_some_and(|mark| mark.place() == place) && self.hold(&task)?.is_none() {
            let fired = self.fired(&task.url);
            if self.is_shared() {
                return self.forward_again(task, fired);
            }
            self.place(task, fired, mark)?;
        }
        Ok(())
    }

    fn reconsider_refused(&mut self, place: Position, task: Task) -> Result<(), StoreError> {
        let note = Note::Refusal.on(task.key);
        let Some(refused) = self.ledger.mark(note)?.filter(|mark| mark.place() == place) else {
            return Ok(());
        };
        if self.refusal(&task.url, task.role).is_some() {
            let is_free = self
                .ledger
                .mark(task.key)?
                .is_none_or(|mark| mark.state() == State::Vacant);
            return if is_free && !self.is_shared() {
                self.find_stand_in(&task)
            } else {
                Ok(())
            };
        }
        self.lift_refusal(note, refused)?;
        let (fired, mark) = (self.fired(&task.url), self.ledger.mark(task.key)?);
        if self.is_shared() {
            return self.forward_again(task, fired);
        }
        self.decide(|| task.clone(), fired, None, mark).map(drop)
    }
}

fn is_settled(mark: Mark) -> bool {
    matches!(
        mark.state(),
        State::Done | State::Failed | State::Moved | State::Bounced
    )
}
