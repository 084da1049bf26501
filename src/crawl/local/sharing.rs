//! What changes when the crawl is shared. Links go to Redis and not to the frontier, and the
//! frontier holds only what was pulled from leased hosts. From there on all is as in a crawl alone.

use super::Local;
use super::leases::Leases;
use crate::bloom::Fingerprint;
use crate::canon::Fired;
use crate::fleet::{Ack, Known, Pulled};
use crate::ledger::{Fact, Forward, Intent, Mark, Marking, Note, State, Task};
use crate::scope::{Reason, Role, Rooted};
use crate::store::{Position, StoreError};

/// What a worker has for Redis, and from it.
#[derive(Default)]
pub(in crate::crawl) struct Sharing {
    pub links: Vec<Forward>,
    pub roots: Vec<(String, Rooted)>,
    pub leases: Leases,
}

impl Local {
    pub(super) fn is_shared(&self) -> bool {
        self.sharing.is_some()
    }

    /// Journals links for Redis, so that they can be sent again.
    pub(super) fn forward(&mut self, links: Vec<Forward>) -> Result<(), StoreError> {
        if let Some(sharing) = &mut self.sharing {
            sharing.links.extend(links.iter().cloned());
        }
        self.ledger.write(Fact::Forwarded(links), Vec::new())
    }

    /// Judges a link as far as that needs no state.
    pub(super) fn intent(&self, task: &Task, refusal: Option<Reason>) -> Intent {
        refusal
            .or_else(|| {
                self.plan
                    .scope
                    .hold(&task.url, task.role, task.depth, task.lineage)
            })
            .map_or(Intent::Fetch, Intent::Stop)
    }

    /// Counts a link by Redis's answer, and records why if it was stopped.
    pub(in crate::crawl) fn take_verdict(
        &mut self,
        Forward {
            task,
            intent,
            fired,
        }: Forward,
        known: Option<Known>,
    ) -> Result<(), StoreError> {
        self.ledger.touch();
        if task.role == Role::Sitemap || intent == Intent::Again {
            return Ok(());
        }
        let Some(Known {
            first, spelling, ..
        }) = known
        else {
            self.ledger.totals_mut().counts.new_link();
            return self.note_stopped(Forward {
                task,
                intent,
                fired,
            });
        };
        let rule = if first == spelling {
            None
        } else {
            fired.merging(first.fired)
        };
        if task.role != Role::Seed || self.is_first_run {
            self.ledger.totals_mut().counts.duplicate_link(rule);
        }
        rule.map_or(Ok(()), |rule| self.note_merged(task, rule))
    }

    /// Journals why a link was stopped, if it was and that is not on record here.
    pub(in crate::crawl) fn note_stopped(
        &mut self,
        Forward { task, intent, .. }: Forward,
    ) -> Result<(), StoreError> {
        let Intent::Stop(reason) = intent else {
            return Ok(());
        };
        let mark = self.ledger.mark(if reason.is_hold() {
            task.key
        } else {
            Note::Refusal.on(task.key)
        })?;
        match mark {
            _ if !reason.is_hold() => self.refuse(task, reason, mark),
            Some(mark) if mark.state() != State::Vacant => Ok(()),
            _ => self.turn_away(&task, reason, true),
        }
    }

    /// Takes an entry of a leased host's queue into the frontier.
    pub(in crate::crawl) fn import(
        &mut self,
        host: &str,
        Pulled { entry, state, task }: Pulled,
    ) -> Result<(), StoreError> {
        let Some(lease) = self.leases().hosts.get_mut(host) else {
            return Ok(());
        };
        lease.place = Some(entry.clone());
        if !lease.pulled.insert(entry.clone()) {
            return Ok(());
        }
        let is_wanted = if task.chain.is_some() {
            Self::may_request(&task, state)
        } else {
            matches!(state, State::Queued | State::Vacant)
        };
        if !is_wanted {
            lease.acks.push(Ack {
                entry,
                key: task.key,
                state: None,
            });
            return Ok(());
        }
        // A task from an earlier lease may still have the key here.
        if let Some(mark) = self
            .ledger
            .mark(task.key)?
            .filter(|mark| mark.state().is_queued())
        {
            let holder = self.ledger.task(mark.place())?;
            if !self.leases().is_awaited(holder.ticket()) {
                self.drop_task(&holder, true)?;
            }
        }
        let ticket = task.ticket();
        self.leases().await_outcome(host, entry, &task);
        if task.role == Role::Seed {
            self.add_root(&task.url, Rooted::Redirect)?;
        }
        let is_settled_hop = task.chain.is_some()
            && self
                .ledger
                .mark(ticket)?
                .is_some_and(|mark| mark.state() == State::Done);
        if task.role == Role::Sitemap {
            self.queue_sitemap_here(task)?;
        } else if !is_settled_hop {
            self.admit_one(task)?;
        }
        self.acknowledge_if_settled(ticket)
    }

    /// Readies the acknowledgements of all that has had an outcome. Commit before sending them.
    pub(in crate::crawl) fn acknowledge_settled(&mut self) -> Result<(), StoreError> {
        self.ledger
            .take_settled()
            .into_iter()
            .try_for_each(|ticket| self.acknowledge_if_settled(ticket))
    }

    fn acknowledge_if_settled(&mut self, ticket: Fingerprint) -> Result<(), StoreError> {
        let Some(key) = self.leases().key_of(ticket) else {
            return Ok(());
        };
        if !self
            .ledger
            .mark(ticket)?
            .is_some_and(|mark| mark.state().is_queued())
        {
            let state = self
                .ledger
                .mark(key)?
                .map_or(State::Vacant, |mark| mark.state());
            self.leases()
                .acknowledge(ticket, Some(state).filter(|state| !state.is_queued()));
        }
        Ok(())
    }

    /// Drops the frontier's entry at `position`, unless a newer one has taken its place.
    pub(super) fn drop_if_standing(
        &mut self,
        task: &Task,
        position: Position,
    ) -> Result<(), StoreError> {
        let is_here = |mark: Option<Mark>| {
            mark.is_some_and(|mark| mark.place() == position && mark.state().is_queued())
        };
        let has_key = is_here(self.ledger.mark(task.key)?);
        if has_key || is_here(self.ledger.mark(task.ticket())?) {
            self.drop_task(task, has_key)
        } else {
            Ok(())
        }
    }

    /// Lets go of a task that is no longer this worker's. It stays in Redis for whoever leases its host.
    pub(super) fn drop_task(&mut self, task: &Task, has_key: bool) -> Result<(), StoreError> {
        let mut marks: Vec<_> = task
            .chain
            .iter()
            .map(|chain| Marking::set(chain.ticket, State::Vacant))
            .collect();
        self.leases().abandon(task.ticket());
        if has_key {
            self.leases().abandon(task.key);
            marks.push(self.set_state(task, State::Vacant)?);
        }
        self.ledger.write(Fact::Marks, marks)
    }

    /// Offers a skipped or held URL to Redis again.
    pub(super) fn forward_again(&mut self, task: Task, fired: Fired) -> Result<(), StoreError> {
        if self
            .ledger
            .mark(task.key)?
            .is_some_and(|mark| mark.state() == State::Held)
        {
            self.drop_task(&task, true)?;
        }
        self.forward(vec![Forward {
            task,
            intent: Intent::Again,
            fired,
        }])
    }

    pub(in crate::crawl) fn leases(&mut self) -> &mut Leases {
        &mut self.sharing.get_or_insert_default().leases
    }
}
