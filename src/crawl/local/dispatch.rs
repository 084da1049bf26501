//! Turning the frontier's offers into jobs. Settings and robots.txt may have changed since a URL
//! was queued, so this is where it is judged for the last time.

use super::Local;
use crate::canon::Parts;
use crate::crawl::job::{Job, Work};
use crate::fetch::{Connection, Trust, Validators};
use crate::frontier::{Moment, Offer, Start};
use crate::ledger::{Fact, Marking, Note, Refresh, State, Task};
use crate::scope::{Naming, Reason, Role};
use crate::store::StoreError;

/// After a rebuild, millions of entries in a row may need no request.
const MOST_OFFERS: usize = 4096;

impl Local {
    pub(super) fn lease_jobs(
        &mut self,
        room: usize,
        jobs: &mut Vec<Job>,
    ) -> Result<(), StoreError> {
        let now = Moment::now();
        for _ in 0..MOST_OFFERS {
            let is_at_limit = self.is_at_page_limit();
            self.ledger.frontier_mut().set_front_only(is_at_limit);
            let offer = if jobs.len() < room {
                self.ledger.offer(now)?
            } else {
                None
            };
            let Some(offer) = offer else {
                self.has_more = false;
                return Ok(());
            };
            let task = self.ledger.task(offer.position)?;
            if self
                .sharing
                .as_ref()
                .is_some_and(|sharing| !sharing.leases.may_start(&task))
            {
                self.ledger.frontier_mut().discard(offer);
                self.drop_if_standing(&task, offer.position)?;
            } else if self.vet(offer, &task, is_at_limit)? {
                jobs.extend(self.start(offer, task, now)?);
            }
        }
        self.has_more = true;
        Ok(())
    }

    /// Counts what is in flight too, so that the limit is met exactly.
    pub(in crate::crawl) fn is_at_page_limit(&self) -> bool {
        let ledger = &self.ledger;
        let requested =
            ledger.totals.counts.pages + ledger.owed.len() as u64 + ledger.frontier.claimed();
        !self.plan.settings.max_pages.allows(requested + 1)
    }

    /// Whether the task is to be requested. If not, its offer has been answered.
    fn vet(&mut self, offer: Offer, task: &Task, is_at_limit: bool) -> Result<bool, StoreError> {
        let ticket = self.ledger.mark(task.ticket())?;
        if !ticket.is_some_and(|mark| mark.state().is_queued() && mark.place() == offer.position) {
            self.ledger.frontier_mut().discard(offer);
            return Ok(false);
        }
        if self
            .ledger
            .frontier_mut()
            .follow_if_claimed(offer, task.key)
        {
            return Ok(false);
        }
        let mark = if task.chain.is_some() {
            self.ledger.mark(task.key)?
        } else {
            ticket
        };
        let has_key = mark.is_some_and(|mark| mark.place() == offer.position);
        if mark.is_some_and(|mark| !Self::may_request(task, mark.state())) {
            self.ledger.frontier_mut().discard(offer);
            return self.end_chain(task.chain.clone()).map(|()| false);
        }
        let reason = match self.refusal(&task.url, task.role) {
            // A retry is counted already, so no limit applies. robots.txt may have changed, though.
            None if offer.is_retry() => return Ok(true),
            None => self.hold(task)?,
            refusal => refusal,
        };
        if let Some(reason) = reason {
            self.ledger.frontier_mut().discard(offer);
            return self.turn_away(task, reason, has_key).map(|()| false);
        }
        if is_at_limit && !self.was_requested(task)? {
            let lane = self.lane(task);
            self.ledger.frontier_mut().postpone(offer, lane);
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn turn_away(
        &mut self,
        task: &Task,
        reason: Reason,
        has_key: bool,
    ) -> Result<(), StoreError> {
        if task.role == Role::Sitemap {
            let problem = task
                .referrer
                .as_ref()
                .map(|_| format!("not read, since {}", reason.describe()));
            return self.ledger.write(
                Fact::Sitemap {
                    task: task.clone(),
                    listed: 0,
                    problem,
                },
                vec![Marking::set(task.key, State::Done)],
            );
        }
        if !reason.is_hold() {
            let noted = self.ledger.mark(Note::Refusal.on(task.key))?;
            self.refuse(task.clone(), reason, noted)?;
            return if has_key { self.vacate(task) } else { Ok(()) };
        }
        if !has_key {
            return self.end_chain(task.chain.clone());
        }
        let marking = self.set_state(task, State::Held)?;
        self.stop(task.clone(), reason, vec![marking])
    }

    fn start(&mut self, offer: Offer, task: Task, now: Moment) -> Result<Option<Job>, StoreError> {
        let Some(start) = self.ledger.frontier_mut().start(offer, task.key, now) else {
            return Ok(None);
        };
        let (trust, connection, work) = match start {
            Start::Locate => (
                self.trust(&task.url),
                Connection::Close,
                Work::Locate(task.url),
            ),
            Start::Robots { url, connection } => (self.trust(&url), connection, Work::Robots(url)),
            Start::Probe { record } => (
                self.trust(&task.url),
                Connection::Close,
                Work::Probe(self.ledger.task(record)?.url),
            ),
            Start::Page { connection } => {
                let validators = self.validators(&task)?;
                (
                    self.trust(&task.url),
                    connection,
                    Work::Page {
                        position: offer.position,
                        task,
                        validators,
                    },
                )
            }
        };
        Ok(Some(Job {
            origin: offer.origin,
            trust,
            connection,
            work,
        }))
    }

    fn trust(&self, url: &str) -> Trust {
        match self.ledger.roots.naming(Parts::of(url)) {
            Naming::Named => Trust::Named,
            Naming::Downgraded => Trust::Address,
            Naming::Unnamed => Trust::Found,
        }
    }

    fn validators(&mut self, task: &Task) -> Result<Option<Validators>, StoreError> {
        if self.ledger.totals.refresh == Refresh::Idle {
            return Ok(None);
        }
        let record = self.ledger.keys.record(&task.url);
        let previous = self.ledger.visit_of(record)?.map(|(_, visit)| visit);
        let whole = previous.filter(|visit| {
            visit.is_success() && visit.page.error.is_none() && visit.reading == self.reading
        });
        Ok(whole.map(|visit| visit.validators))
    }
}
