//! What the frontier makes of a request that has ended: a retry, a backoff, or room for the next.

use std::cmp::Reverse;
use std::time::Duration;

use super::health::pause;
use super::host::Access;
use super::origin::QueueState;
use super::unanswered::FEW_ORIGINS;
use super::{Frontier, OriginId, Priority, RetryableError};
use crate::fetch::{FetchError, Robots, ServerId};
use crate::store::{Moment, Offset};

/// RFC 9309, section 2.4.
const ROBOTS_LIFE: Duration = Duration::from_secs(24 * 3600);
/// RFC 9309 asks for at least five.
const MOST_ROBOTS_HOPS: u8 = 10;
const MOST_TROUBLES: usize = 20;

/// How a request for robots.txt ended.
pub(crate) enum RobotsReply {
    /// The file's rules, or none at all if there is no such file.
    Rules(Robots),
    Moved(String),
    Failed(RetryableError, String),
    TurnedAway,
    /// No reply came.
    Unreachable(FetchError),
}

/// What becomes of a URL after a retryable error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Retried,
    FailedForGood,
}

impl Frontier {
    /// Takes an origin's address. `Ok(None)` is a private one that no seed named.
    pub fn located(
        &mut self,
        id: OriginId,
        address: Result<Option<ServerId>, FetchError>,
        now: Moment,
    ) {
        self.origins[id].is_preparing = false;
        self.unanswered.locating -= 1;
        // Two, since one that is woken may have nothing left to do, and would pass its turn to none.
        let woken = if self.unanswered.locating == 0 {
            usize::MAX
        } else {
            2
        };
        for next in self
            .unanswered
            .waiting
            .drain(..woken.min(self.unanswered.waiting.len()))
        {
            self.origins[next].waits_for_server = false;
            self.schedule.wake(&mut self.origins, next);
        }
        match address {
            Ok(Some(address)) => self.origins[id].server = Some(address),
            Ok(None) => self
                .hosts
                .set_access(&mut self.origins, id, Access::Forbidden),
            Err(error) => self.not_reached(id, &error, &error.message, now),
        }
        self.schedule.wake_first(&mut self.origins, id);
    }

    pub fn robots_replied(&mut self, id: OriginId, reply: RobotsReply, now: Moment) {
        self.origins[id].is_preparing = false;
        self.end_request(id);
        let hops = match self.hosts.get(&mut self.origins, id).access {
            Access::Redirected { hops, .. } => hops + 1,
            _ => 1,
        };
        // The rules must outlast the pause that follows them.
        let until = now + ROBOTS_LIFE + self.hosts.period(&self.origins, id);
        let access = match reply {
            RobotsReply::Rules(robots) => Access::Known {
                rules: self.hosts.robots.add(id, robots),
                until,
            },
            RobotsReply::Moved(url) if hops <= MOST_ROBOTS_HOPS => Access::Redirected { url, hops },
            RobotsReply::Moved(_) => Access::Known {
                rules: self.hosts.robots.add(id, Robots::allow_all()),
                until,
            },
            RobotsReply::TurnedAway => Access::TurnedAway,
            RobotsReply::Failed(error, why) => {
                self.host_failed(id, error, &format!("robots.txt: {why}"), now);
                return self.forget_robots(id, now);
            }
            RobotsReply::Unreachable(error) => {
                self.not_reached(id, &error, &format!("robots.txt: {error}"), now);
                return self.forget_robots(id, now);
            }
        };
        self.hosts.set_access(&mut self.origins, id, access);
        self.hosts.set_pace(&mut self.origins, id);
        if self.is_long(self.hosts.period(&self.origins, id)) {
            // Each run reads robots.txt, so none would get a page if that used up its one turn.
            self.origins[id].backoff.until = now + self.settings.period;
        } else {
            // Connecting may have taken most of a period, so the pace is counted from the reply.
            self.hosts.keep_pace(&mut self.origins, id, now);
        }
    }

    /// Has an origin's other URLs skipped.
    pub fn turned_away(&mut self, id: OriginId) {
        self.hosts
            .set_access(&mut self.origins, id, Access::TurnedAway);
    }

    fn forget_robots(&mut self, id: OriginId, now: Moment) {
        self.hosts
            .set_access(&mut self.origins, id, Access::Unknown);
        self.hosts.evict(&mut self.origins, id, now);
    }

    /// Backs off from an origin that gave no reply, or gives it up if it has never given one.
    fn not_reached(&mut self, id: OriginId, error: &FetchError, why: &str, now: Moment) {
        // The time that a stranger has been silent for counts toward its pause.
        let began = self.unanswered.attempt_began(id).unwrap_or(now);
        self.host_failed(id, RetryableError::Unreachable, why, began);
        let are_few = self.origins.all.len() <= FEW_ORIGINS;
        let origin = &mut self.origins[id];
        if self
            .unanswered
            .judge(id, error, origin.backoff.is_down, are_few)
        {
            (origin.backoff.is_down, origin.backoff.until, origin.server) = (false, now, None);
            self.troubles.remove(&id);
            self.schedule.activate(&mut self.origins, id);
        }
    }

    /// Ends the claim of a URL whose server gave a proper answer. Returns the parked URLs that this clears.
    pub fn succeeded(&mut self, offset: Offset, shows_session: bool) -> Vec<Offset> {
        let attempt = self
            .claims
            .get_mut(offset)
            .map(|claim| (claim.started, claim.failures > 0));
        let Some((id, (started, was_retry))) = self.abandon(offset).zip(attempt) else {
            return Vec::new();
        };
        let host = self.hosts.get(&mut self.origins, id);
        host.breaker.succeeded(was_retry);
        // A reply that was already on its way does not show that the trouble is over.
        if started >= host.breaker.last_failure {
            host.allow_last_attempts();
            self.mark_up(id);
        }
        self.cleared_by_page(id, started, shows_session)
    }

    /// Ends the claim of a URL in flight, whatever its outcome was.
    pub fn abandon(&mut self, offset: Offset) -> Option<OriginId> {
        let (id, _) = self.release(offset)?;
        self.end_request(id);
        Some(id)
    }

    pub fn failed(
        &mut self,
        offset: Offset,
        error: RetryableError,
        why: &str,
        now: Moment,
    ) -> Fate {
        let Some(claim) = self.claims.get_mut(offset) else {
            return Fate::Retried;
        };
        claim.failures += 1;
        let (id, failures, retries) = (claim.origin, claim.failures, self.settings.retries);
        let origin = &self.origins[id];
        let follows_pause = origin.backoff.count > 0
            && claim.started >= origin.backoff.until
            && origin.good_pages.last().is_some();
        self.end_request(id);
        let breaker = &mut self.hosts.get(&mut self.origins, id).breaker;
        let error = match error {
            RetryableError::Unavailable => breaker.read_unavailable(follows_pause),
            other => other,
        };
        breaker.failed(error, failures, now);
        let (is_open, mut due) = (breaker.is_open(), now + pause(failures));
        match error {
            RetryableError::CutBody => self.mark_up(id),
            _ if is_open || error == RetryableError::Unreachable => {
                self.requeue(offset);
                // Where a probe can tell whether the host is down, that comes first.
                if error != RetryableError::Broken || self.origins[id].good_pages.last().is_none() {
                    self.host_failed(id, error, why, now);
                }
                return Fate::Retried;
            }
            RetryableError::Busy(_) => {
                self.origins[id].backoff.after_failure(error, retries, now);
                self.note_trouble(id, why);
                due = now;
            }
            _ => {}
        }
        if failures > retries {
            self.release(offset);
            return Fate::FailedForGood;
        }
        let host = self.hosts.get(&mut self.origins, id);
        if failures == retries && error != RetryableError::CutBody {
            host.last_attempts.push((due, offset));
        } else {
            host.retries.push(Reverse((due, offset)));
        }
        Fate::Retried
    }

    /// Keeps an origin's URLs for a later run.
    pub fn suspend(&mut self, id: OriginId, why: &str) {
        self.origins[id].is_suspended = true;
        self.note_trouble(id, why);
        self.schedule.wake(&mut self.origins, id);
    }

    /// How many origins are stalled, and the first few with their reasons.
    pub fn stalled(&self, now: Moment) -> (u64, Vec<String>) {
        let stalled = || {
            self.origins
                .ids()
                .filter(|&id| self.origins[id].state == QueueState::Stalled)
        };
        let reason = |id| {
            let origin = &self.origins[id];
            let left = Duration::from_secs(origin.backoff.until.since(now).as_secs());
            if origin.backoff.is_down || origin.is_suspended {
                format!(
                    "{}: {}",
                    origin.name,
                    self.troubles.get(&id).map_or("unreachable", |why| why)
                )
            } else {
                format!(
                    "{}: asked for a pause, with {} to go",
                    origin.name,
                    humantime::format_duration(left)
                )
            }
        };
        (
            stalled().count() as u64,
            stalled().take(MOST_TROUBLES).map(reason).collect(),
        )
    }

    pub(super) fn mark_up(&mut self, id: OriginId) {
        if !self.origins[id].is_suspended && self.origins[id].backoff.reset() {
            self.troubles.remove(&id);
            self.schedule
                .set_state(&mut self.origins, id, QueueState::Active);
        }
    }

    /// Backs off from the origin, and gives its URLs their attempts back.
    pub(super) fn host_failed(
        &mut self,
        id: OriginId,
        error: RetryableError,
        why: &str,
        now: Moment,
    ) {
        self.origins[id]
            .backoff
            .after_outage(error, self.settings.retries, now);
        self.note_trouble(id, why);
        self.rendering.fail_resources(id);
        self.requeue_retries(id);
    }

    fn note_trouble(&mut self, id: OriginId, why: &str) {
        if self.troubles.len() < MOST_TROUBLES || self.troubles.contains_key(&id) {
            self.troubles.insert(id, why.into());
        }
    }

    pub(super) fn requeue_retries(&mut self, id: OriginId) {
        if let Some(host) = &mut self.origins[id].host {
            host.allow_last_attempts();
            let retries = std::mem::take(&mut host.retries)
                .into_iter()
                .map(|Reverse((_, offset))| offset);
            retries
                .chain(host.refusals.take())
                .for_each(|offset| self.requeue(offset));
        }
    }

    /// To the back, so that a few broken URLs cannot bar the way to the rest.
    fn requeue(&mut self, offset: Offset) {
        if let Some((id, priority)) = self.release(offset) {
            self.push(id, priority, offset);
        }
    }

    /// Ends a claim, and queues the entries that waited for it.
    pub(super) fn release(&mut self, offset: Offset) -> Option<(OriginId, Priority)> {
        let claim = self.claims.remove(offset)?;
        self.origins[claim.origin]
            .host
            .iter_mut()
            .for_each(|host| host.claimed -= 1);
        for (follower, origin) in claim.followers {
            self.push(origin, Priority::FRONT, follower);
        }
        Some((claim.origin, claim.priority))
    }

    pub(super) fn end_request(&mut self, id: OriginId) {
        self.connections.close(&mut self.origins, id);
        self.pass_address_on(id);
        for id in [self.origins[id].twin, Some(id)].into_iter().flatten() {
            self.schedule.wake(&mut self.origins, id);
        }
    }

    /// Wakes one origin that waits for this one's address. Each that is woken does the same, so a
    /// free slot is never left unused.
    pub(super) fn pass_address_on(&mut self, id: OriginId) {
        if let Some(next) = self.connections.next_in_line(&mut self.origins, id) {
            self.schedule.wake_first(&mut self.origins, next);
        }
    }
}
