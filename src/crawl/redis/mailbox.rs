//! What a worker has for Redis, and what it makes of Redis's answers.

use super::leases::Leases;
use crate::bloom::Fingerprint;
use crate::crawl::admission::{Decider, may_request};
use crate::crawldb::{CrawlDb, Forward, Index, Intent, KeyState, Task, UrlState};
use crate::fleet::{Ack, Known, Pulled};
use crate::scope::{Role, Rooted};
use crate::store::StoreError;

type Done = Result<(), StoreError>;

#[derive(Default)]
pub(super) struct Mailbox {
    pub links: Vec<Forward>,
    pub roots: Vec<(String, Rooted)>,
    pub leases: Leases,
}

impl Mailbox {
    pub fn forward(&mut self, db: &mut CrawlDb, links: Vec<Forward>) -> Done {
        self.links.extend(links.iter().cloned());
        db.forward(links)
    }

    /// Takes an entry of a leased host's queue into the frontier.
    pub fn import(
        &mut self,
        decider: &mut Decider,
        host: &str,
        Pulled { entry, state, task }: Pulled,
    ) -> Done {
        let Some(lease) = self.leases.hosts.get_mut(host) else {
            return Ok(());
        };
        lease.cursor = Some(entry.clone());
        if !lease.pulled.insert(entry.clone()) {
            return Ok(());
        }
        let is_wanted = match task.chain {
            Some(_) => may_request(&task, state),
            None => matches!(state, UrlState::Queued | UrlState::Unclaimed),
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
        let db = &mut *decider.db;
        if let Some(known) = db
            .state_of(task.key)?
            .filter(|known| known.state().is_queued())
        {
            let holder = db.task(known.offset())?;
            if !self.leases.is_awaited(holder.id()) {
                self.drop_task(db, &holder, true)?;
            }
        }
        let id = task.id();
        self.leases.await_outcome(host, entry, &task);
        if task.role == Role::Seed && db.add_root(&task.url, Rooted::Redirect)? {
            self.roots.push((task.url.clone(), Rooted::Redirect));
        }
        if let Some(earlier) = &task.earlier
            && db
                .visit_of(db.keys().record(&task.url))?
                .is_none_or(|(_, own)| own.page.pass <= earlier.page.pass)
        {
            db.requeue(task, UrlState::Queued)?;
        } else if task.chain.is_none()
            || db.state_of(id)?.unwrap_or_default().state() != UrlState::Done
        {
            decider.admit(task)?;
        }
        self.acknowledge_if_dequeued(decider.db, id)
    }

    /// Readies the acknowledgements of all that has had an outcome. Commit before sending them.
    pub fn acknowledge(&mut self, db: &mut CrawlDb) -> Done {
        let mut dequeued = db.dequeued.replace(Vec::new()).into_iter().flatten();
        dequeued.try_for_each(|id| self.acknowledge_if_dequeued(db, id))
    }

    /// Lets go of a task that is no longer this worker's. It stays in Redis for whoever leases its host.
    pub fn drop_task(&mut self, db: &mut CrawlDb, task: &Task, has_key: bool) -> Done {
        self.leases.abandon(task.id());
        task.chain
            .iter()
            .try_for_each(|chain| db.update(chain.id, UrlState::Unclaimed))?;
        if has_key {
            self.leases.abandon(task.key);
            db.unclaim(task)?;
        }
        Ok(())
    }

    fn acknowledge_if_dequeued(&mut self, db: &mut CrawlDb, id: Fingerprint) -> Done {
        if let Some(key) = self.leases.key_of(id)
            && !db.state_of(id)?.unwrap_or_default().state().is_queued()
        {
            let state = db.state_of(key)?.unwrap_or_default().state();
            self.leases
                .acknowledge(id, Some(state).filter(|state| !state.is_queued()));
        }
        Ok(())
    }
}

/// Counts a link by Redis's answer, and records why if it is not fetched.
pub(super) fn take_verdict(db: &mut CrawlDb, link: Forward, known: Option<Known>) -> Done {
    if !link.task.is_page() || matches!(link.intent, Intent::Again | Intent::Renew) {
        return Ok(());
    }
    let Some(Known {
        first, spelling, ..
    }) = known
    else {
        db.count_new_link();
        return record_not_fetched(db, link);
    };
    let rule = link
        .applied
        .merging(first.applied)
        .filter(|_| first != spelling);
    db.count_duplicate_link(link.task.role, rule);
    rule.map_or(Ok(()), |rule| db.merge(link.task, rule))
}

/// Journals why a link is skipped or held, if it is and that is not on record here.
pub(super) fn record_not_fetched(
    db: &mut CrawlDb,
    Forward {
        task,
        intent,
        applied,
    }: Forward,
) -> Done {
    let Intent::NotFetched(reason) = intent else {
        return Ok(());
    };
    match db.state_of(if reason.is_hold() {
        task.key
    } else {
        Index::Skipped.on(task.key)
    })? {
        skipped if !reason.is_hold() => db.skip(task, skipped, reason),
        known if known.is_some_and(KeyState::is_claimed) => Ok(()),
        known => db.hold(task, applied, known, reason.into()),
    }
}
