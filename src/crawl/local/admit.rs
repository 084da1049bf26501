//! What becomes of one URL: queued, held, skipped, or merged into one that is known.

use super::Local;
use crate::bloom::Fingerprint;
use crate::canon::{Fired, Parts, Rule};
use crate::fetch::guard;
use crate::frontier::{Lane, Permission};
use crate::ledger::{Fact, Mark, Marking, Note, State, Status, Task};
use crate::scope::{Naming, Reason, Role};
use crate::store::StoreError;

#[derive(Clone, Copy)]
pub(super) enum Verdict {
    New(State),
    /// `rule` merged it, unless it is spelled like the first.
    Known {
        state: State,
        rule: Option<Rule>,
    },
}

impl Verdict {
    /// Where the key stands now. A refused spelling is `Noted`.
    pub fn state(self) -> State {
        let (Self::New(state) | Self::Known { state, .. }) = self;
        state
    }

    pub fn rule(self) -> Option<Rule> {
        if let Self::Known { rule, .. } = self {
            rule
        } else {
            None
        }
    }
}

/// Where a URL's mark is. A refused spelling is remembered apart from its key, which it must not use up.
pub(super) fn probe(key: Fingerprint, refusal: Option<Reason>) -> Fingerprint {
    refusal.map_or(key, |_| Note::Refusal.on(key))
}

impl Local {
    /// Why this spelling is not to be requested, as far as can be told now.
    pub(super) fn refusal(&self, url: &str, role: Role) -> Option<Reason> {
        let (parts, ledger) = (Parts::of(url), &self.ledger);
        self.plan
            .scope
            .refusal(url, role, &ledger.roots)
            .or_else(|| {
                let origin = ledger.frontier.find(parts.origin());
                let may_be_private = || {
                    self.plan.settings.allow_private
                        || ledger.roots.naming(parts) != Naming::Unnamed
                };
                match origin
                    .map(|origin| ledger.frontier.permission(origin, parts.path_and_query()))
                {
                    Some(Permission::Allowed) => None,
                    Some(Permission::Disallowed) => Some(Reason::Robots),
                    Some(Permission::PrivateAddress) => Some(Reason::PrivateAddress),
                    _ => (guard::names_private_address(parts.host()) && !may_be_private())
                        .then_some(Reason::PrivateAddress),
                }
            })
    }

    /// Why this page has to wait. No limit holds back a URL that has been requested before.
    pub(super) fn hold(&mut self, task: &Task) -> Result<Option<Reason>, StoreError> {
        let mut reason = self
            .plan
            .scope
            .hold(&task.url, task.role, task.depth, task.lineage);
        let limit = self.plan.settings.max_pages_per_host;
        if reason.is_none() && limit.0.is_some() && task.role != Role::Sitemap {
            let frontier = &self.ledger.frontier;
            let pages = frontier
                .find(Parts::of(&task.url).origin())
                .map_or(0, |origin| frontier.pages_of_host(origin));
            reason = (!limit.allows(pages + 1)).then_some(Reason::MaxPagesPerHost);
        }
        if reason.is_none() && self.is_learned_duplicate(task)? {
            reason = Some(Reason::LearnedParam);
        }
        Ok(if reason.is_some() && self.was_requested(task)? {
            None
        } else {
            reason
        })
    }

    pub(super) fn was_requested(&mut self, task: &Task) -> Result<bool, StoreError> {
        let record = self.ledger.keys.record(&task.url);
        Ok(self.ledger.owed.contains_key(&record) || self.ledger.mark(record)?.is_some())
    }

    /// Decides for a URL whose [`probe`] has `mark`.
    /// `task` is called only if it is needed, so a plain repeat allocates nothing.
    pub(super) fn decide(
        &mut self,
        task: impl Fn() -> Task,
        fired: Fired,
        refusal: Option<Reason>,
        mark: Option<Mark>,
    ) -> Result<Verdict, StoreError> {
        match (mark.filter(|mark| mark.state() != State::Vacant), refusal) {
            (Some(refused), Some(_)) => {
                let rule = self.merge(&task, fired, refused)?;
                Ok(Verdict::Known {
                    state: State::Noted,
                    rule,
                })
            }
            (None, Some(reason)) => self
                .refuse(task(), reason, mark)
                .map(|()| Verdict::New(State::Noted)),
            (None, None) => {
                let task = task();
                let was_seen = self.lift_nofollow(task.key)?;
                let state = self.place(task, fired, mark)?;
                Ok(if was_seen {
                    Verdict::Known { state, rule: None }
                } else {
                    Verdict::New(state)
                })
            }
            (Some(known), None) => {
                let mut state = known.state();
                let rule = self.merge(&task, fired, known)?;
                // A shorter way, or one that is no trap, releases a held page.
                if state == State::Held
                    && let task = task()
                    && self.hold(&task)?.is_none()
                {
                    state = self.place(task, fired, mark)?;
                }
                Ok(Verdict::Known { state, rule })
            }
        }
    }

    /// A URL that one page said not to follow is skipped no longer, once another page links it.
    fn lift_nofollow(&mut self, key: Fingerprint) -> Result<bool, StoreError> {
        if self.ledger.totals.counts.stopped[Reason::Nofollow] == 0 {
            return Ok(false);
        }
        let note = Note::Refusal.on(key);
        let Some(mark) = self.ledger.mark(note)? else {
            return Ok(false);
        };
        if !matches!(
            self.ledger.fact(mark.place())?,
            Fact::Stopped {
                reason: Reason::Nofollow,
                ..
            }
        ) {
            return Ok(false);
        }
        self.lift_refusal(note, mark).map(|()| true)
    }

    pub(super) fn lift_refusal(&mut self, note: Fingerprint, mark: Mark) -> Result<(), StoreError> {
        self.uncount_stopped(mark)?;
        self.ledger
            .write(Fact::Marks, vec![Marking::set(note, State::Vacant)])
    }

    /// Queues or holds a task, and gives it its key, which has `mark`.
    pub(super) fn place(
        &mut self,
        task: Task,
        fired: Fired,
        mark: Option<Mark>,
    ) -> Result<State, StoreError> {
        let hold = self.hold(&task)?;
        let state = if hold.is_some() {
            State::Held
        } else {
            State::Queued
        };
        let marking = self.move_key(&task, fired, mark, state)?;
        match hold {
            Some(reason) => self.stop(task, reason, vec![marking])?,
            None => self.enqueue(task, vec![marking])?,
        }
        Ok(state)
    }

    pub(super) fn enqueue(
        &mut self,
        task: Task,
        mut marks: Vec<Marking>,
    ) -> Result<(), StoreError> {
        let lane = if task.chain.is_some() {
            Lane::FRONT
        } else {
            self.lane(&task)
        };
        marks.extend(
            task.chain
                .as_ref()
                .map(|chain| Marking::set(chain.ticket, State::Queued)),
        );
        self.ledger.write(Fact::Queued { task, lane }, marks)
    }

    pub(super) fn lane(&self, task: &Task) -> Lane {
        match (self.plan.settings.max_depth.0, task.role) {
            (None, Role::Sitemap) => Lane::LAST,
            (None, _) => Lane::of_depth(0),
            (Some(_), _) => Lane::of_depth(task.level()),
        }
    }

    /// The marking that moves a task's key from `mark` to `state`. Keeps the counts in step.
    fn move_key(
        &mut self,
        task: &Task,
        fired: Fired,
        mark: Option<Mark>,
        state: State,
    ) -> Result<Marking, StoreError> {
        if let Some(held) = mark.filter(|mark| mark.state() == State::Held) {
            self.uncount_stopped(held)?;
        }
        if task.role != Role::Sitemap {
            let queued = &mut self.ledger.totals_mut().counts.queued;
            *queued = (*queued + u64::from(state.is_queued()))
                .saturating_sub(mark.is_some_and(|mark| mark.state().is_queued()).into());
        }
        let listed = task.role == Role::Listed || mark.is_some_and(|mark| mark.status().listed);
        let status = Status {
            state,
            respelled: !fired.is_empty(),
            listed,
        };
        Ok(Marking {
            key: task.key,
            status,
            is_new: mark.is_none() && task.role != Role::Sitemap,
        })
    }

    /// [`Local::move_key`], for a key that has not been looked up yet.
    pub(super) fn set_state(&mut self, task: &Task, state: State) -> Result<Marking, StoreError> {
        let mark = self.ledger.mark(task.key)?;
        self.move_key(task, self.fired(&task.url), mark, state)
    }

    pub(super) fn fired(&self, url: &str) -> Fired {
        self.ledger
            .keys
            .normalizer
            .key(url)
            .map(|key| key.fired)
            .unwrap_or_default()
    }

    pub(super) fn stop(
        &mut self,
        mut task: Task,
        reason: Reason,
        marks: Vec<Marking>,
    ) -> Result<(), StoreError> {
        self.end_chain(task.chain.take())?;
        self.ledger.totals_mut().counts.stopped[reason] += 1;
        self.ledger.write(Fact::Stopped { task, reason }, marks)
    }

    fn uncount_stopped(&mut self, mark: Mark) -> Result<(), StoreError> {
        if let Fact::Stopped { reason, .. } = self.ledger.fact(mark.place())? {
            let count = &mut self.ledger.totals_mut().counts.stopped[reason];
            *count = count.saturating_sub(1);
        }
        Ok(())
    }

    /// Skips a spelling whose refusal note has `mark`, unless that is on record already.
    pub(super) fn refuse(
        &mut self,
        mut task: Task,
        reason: Reason,
        mark: Option<Mark>,
    ) -> Result<(), StoreError> {
        if mark.is_some_and(|mark| mark.state() != State::Vacant) {
            return self.end_chain(task.chain.take());
        }
        let status = Status {
            respelled: !self.fired(&task.url).is_empty(),
            ..State::Noted.into()
        };
        let marking = Marking {
            key: Note::Refusal.on(task.key),
            status,
            is_new: mark.is_none(),
        };
        self.stop(task, reason, vec![marking])
    }

    pub(super) fn note_linked(&mut self, key: Fingerprint, from: &str) -> Result<(), StoreError> {
        let note = Note::Linked.on(key);
        if self.ledger.mark(note)?.is_some() {
            return Ok(());
        }
        self.ledger.write(
            Fact::Linked {
                key,
                from: from.into(),
            },
            vec![Marking::note(note)],
        )
    }
}
