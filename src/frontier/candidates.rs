//! Choosing the next entry, and starting its request within the limits.

use std::cmp::Reverse;
use std::time::Duration;

use super::claims::Claim;
use super::host::Access;
use super::origin::QueueState;
use super::{Frontier, LONGEST_WAIT, OriginId, Priority};
use crate::bloom::Fingerprint;
use crate::fetch::{Connection, FetchError, Preconnect, Search};
use crate::store::{At, Checkpoints, Moment, Offset, StoreError};

/// An origin with this many retries waiting starts nothing new.
const MOST_RETRIES_WAITING: usize = 1024;
/// When memory is short, an origin gives way to a cold one after this many requests.
const REQUESTS_A_TURN: u32 = 1000;

/// In a crawl of more origins, those that are silent could take all the places for requests.
const MANY_ORIGINS: usize = 64;

/// An entry whose turn has come. It stays where it is until it is started, discarded or moved.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub origin: OriginId,
    pub offset: Offset,
    /// `None` for a retry.
    pub priority: Option<Priority>,
    pub kind: CandidateKind,
    /// It is a seed that was given without a scheme. Whoever has read its task sets this.
    pub may_use_http: bool,
}

/// What a candidate's offset names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CandidateKind {
    Entry,
    /// The record of a good page that is to be asked for again.
    Probe,
    /// No record, but the number of a request that a rendered page makes.
    Resource,
}

/// What to send now for a candidate. Only `Page` and `GiveUp` use it up; after the others it comes again.
pub(crate) enum Start {
    /// Find the origin's address, and report it to [`Frontier::located`].
    Locate(Search),
    /// Make no request, but record this error and report to [`Frontier::abandon`].
    GiveUp(FetchError),
    /// Fetch robots.txt, and report it to [`Frontier::robots_replied`].
    Robots { url: String, connection: Connection },
    /// Ask again for the page with this record, and report to [`Frontier::probed`].
    Probe { record: Offset },
    /// Fetch the URL, and report to [`Frontier::succeeded`] or [`Frontier::failed`].
    Page { connection: Connection },
}

impl Frontier {
    /// The next entry to look at. Each must be answered before the next is asked for.
    pub fn next_candidate(
        &mut self,
        now: Moment,
        checkpoints: &mut Checkpoints,
    ) -> Result<Option<Candidate>, StoreError> {
        self.schedule.wake_due(&mut self.origins, now);
        while self.schedule.has_work() {
            let line = match self.schedule.is_cold_turn() && self.has_room_for_host(now) {
                true => &mut self.schedule.cold,
                false => &mut self.schedule.ready,
            };
            let Some(id) = line.pop_front() else { break };
            self.origins[id].is_awake = false;
            if self.may_start(id, now)
                && let Some(candidate) = self.head_of(id, now, checkpoints)?
            {
                let folder = checkpoints.directory();
                self.hosts
                    .robots
                    .load(&mut self.origins, id, folder)
                    .at(folder)?;
                return Ok(Some(candidate));
            }
            self.pass_address_on(id);
        }
        Ok(None)
    }

    /// Drops an entry that needs no request.
    pub fn discard(&mut self, candidate: Candidate) {
        self.take(candidate);
        if candidate.kind != CandidateKind::Resource {
            self.release(candidate.offset);
        }
        self.schedule
            .wake_first(&mut self.origins, candidate.origin);
    }

    /// Moves an entry to the back of the queue with `priority`.
    pub fn postpone(&mut self, candidate: Candidate, priority: Priority) {
        self.discard(candidate);
        self.push(candidate.origin, priority, candidate.offset);
    }

    /// If another entry is at work on `key`, sets this one aside until that has an outcome.
    pub fn follow_if_claimed(&mut self, candidate: Candidate, key: Fingerprint) -> bool {
        let follows = self.claims.follow(key, candidate.offset, candidate.origin);
        follows.then(|| self.discard(candidate)).is_some()
    }

    /// Closes every queue but the front ones, or opens them again.
    pub fn set_front_only(&mut self, front_only: bool) {
        self.schedule.set_front_only(&mut self.origins, front_only);
    }

    /// Whether no more candidates will come, unless something in flight leads to more.
    pub fn is_drained(&self) -> bool {
        !self.schedule.has_work()
    }

    /// When an origin that snoozes will next be due.
    pub fn next_alarm(&self) -> Option<Moment> {
        self.schedule.next_alarm()
    }

    /// Starts the candidate, or what must come before it. `None` means that the origin has to wait.
    pub fn start(&mut self, candidate: Candidate, key: Fingerprint, now: Moment) -> Option<Start> {
        let start = self.next_request(candidate, now);
        match start {
            Some(Start::Page { .. } | Start::GiveUp(_)) => self.claim(candidate, key, now),
            Some(_) => self.origins[candidate.origin].is_preparing = true,
            None => {}
        }
        self.pass_address_on(candidate.origin);
        start
    }

    fn next_request(&mut self, candidate: Candidate, now: Moment) -> Option<Start> {
        let id = candidate.origin;
        if let Some(verdict) = self.unanswered.verdict(id) {
            self.origins[id].in_flight += 1;
            return Some(Start::GiveUp(verdict.clone()));
        }
        if !self.origins[id].has_answered {
            self.unanswered
                .begin_attempt(id, candidate.may_use_http, now);
        }
        let Some(address) = self.origins[id].server else {
            return self.locate(candidate);
        };
        if !self.connections.has_room(&mut self.origins, id, address) {
            return None;
        }
        if let Err(wait) = self.hosts.get(&mut self.origins, id).take_turn() {
            let until = now + wait.max(Duration::from_micros(1));
            self.schedule.snooze(&mut self.origins, id, until);
            if self.is_long(wait) {
                self.origins[id].backoff.until = until;
                self.schedule.wake(&mut self.origins, id);
            }
            return None;
        }
        let connection = self.connections.open(&mut self.origins, id, now);
        let origin = &self.origins[id];
        let is_last_chance = u32::from(origin.backoff.outages) >= self.settings.retries;
        let host = origin.host.as_ref()?;
        let needs_probe = host.breaker.is_open() && (!host.breaker.was_busy || is_last_chance);
        let probe = (candidate.kind == CandidateKind::Probe).then_some(candidate.offset);
        let url = match (
            &host.access,
            probe.or(origin.good_pages.last().filter(|_| needs_probe)),
        ) {
            (Access::Known { until, .. }, probe) if now < *until => {
                let probe = probe.map(|record| Start::Probe { record });
                return probe.or(Some(Start::Page { connection }));
            }
            (Access::Redirected { url, .. }, _) => url.clone(),
            _ => format!("{}/robots.txt", origin.name),
        };
        Some(Start::Robots { url, connection })
    }

    fn locate(&mut self, candidate: Candidate) -> Option<Start> {
        let origin = &mut self.origins[candidate.origin];
        if self.unanswered.locating >= self.settings.locating {
            let is_in_line = std::mem::replace(&mut origin.waits_for_server, true);
            self.unanswered
                .waiting
                .extend((!is_in_line).then_some(candidate.origin));
            return None;
        }
        self.unanswered.locating += 1;
        let origin = &self.origins[candidate.origin];
        let preconnect = match origin.has_answered {
            false if candidate.may_use_http => Preconnect::OrHttp,
            _ if self.origins.all.len() > MANY_ORIGINS => Preconnect::Yes,
            _ => Preconnect::No,
        };
        Some(Start::Locate(Search {
            preconnect,
            is_repeat: !origin.has_answered && origin.backoff.outages > 0,
        }))
    }

    /// Whether a site asks for a longer pause than the crawl stays up for.
    pub(super) fn is_long(&self, pause: Duration) -> bool {
        pause > LONGEST_WAIT + self.settings.period
    }

    fn claim(&mut self, candidate: Candidate, key: Fingerprint, started: Moment) {
        self.take(candidate);
        let Candidate {
            origin,
            offset,
            priority,
            ..
        } = candidate;
        if let Some(priority) = priority {
            let claim = Claim {
                origin,
                priority,
                key,
                failures: 0,
                started,
                followers: Vec::new(),
            };
            self.claims.insert(offset, claim);
            let host = self.hosts.get(&mut self.origins, origin);
            host.claimed += 1;
            host.level = priority.level().unwrap_or(host.level);
        } else if let Some(claim) = self
            .claims
            .get_mut(offset)
            .filter(|_| candidate.kind == CandidateKind::Entry)
        {
            claim.started = started;
        }
        self.schedule.wake(&mut self.origins, origin);
    }

    /// With no origin ready and none due, one more host is allowed beyond the memory.
    fn has_room_for_host(&mut self, now: Moment) -> bool {
        self.hosts.make_room(&mut self.origins, now)
            || self.schedule.ready.is_empty()
                && self.connections.is_idle()
                && self.next_alarm().is_none()
    }

    /// Brings an origin's state up to date, and says whether it may make a request now.
    fn may_start(&mut self, id: OriginId, now: Moment) -> bool {
        let (origin, twins) = (&self.origins[id], || self.origins.twins(id));
        let backoff = &origin.backoff;
        if origin.is_suspended
            || backoff.is_down
            || backoff.outages > 0 && backoff.until > now
            || self.is_long(backoff.until.since(now))
            || self.unanswered.verdict(id).is_some()
        {
            self.rendering.fail_resources(id);
        }
        let has_work = self.rendering.is_busy_with(id)
            || origin
                .first_priority()
                .is_some_and(|first| self.schedule.is_open(first))
            || origin
                .host
                .as_ref()
                .is_some_and(|host| host.waiting_retries() + host.refusals.parked.len() > 0);
        let until = twins()
            .map(|origin| origin.backoff.until)
            .max()
            .unwrap_or_default();
        let is_long = || self.is_long(until.since(now));
        let state = match has_work {
            false if origin.queues.is_empty() => QueueState::Idle,
            false => QueueState::Deferred,
            true if origin.backoff.is_down || origin.is_suspended || is_long() => {
                QueueState::Stalled
            }
            true => QueueState::Active,
        };
        // A host that has been backing off is tried with one request, not with a burst.
        let cap = if origin.backoff.count > 0 {
            1
        } else {
            self.settings.per_host
        };
        let has_room =
            !origin.is_preparing && twins().map(|origin| origin.in_flight).sum::<u32>() < cap;
        let (is_quiet, is_suspended) = (origin.is_quiet(), origin.is_suspended);
        if is_quiet {
            self.schedule.set_state(&mut self.origins, id, state);
            if state == QueueState::Idle && !self.origins[id].has_answered {
                self.unanswered.forget(id);
            }
            if state != QueueState::Active {
                self.hosts.mark_spare(&mut self.origins, id);
            }
            if state == QueueState::Stalled && (until > now || is_suspended) {
                // So that its host can be dropped, and leave its memory to others.
                self.requeue_retries(id);
            }
        }
        if has_work && until > now {
            self.schedule.snooze(&mut self.origins, id, until);
        }
        has_work
            && until <= now
            && has_room
            && !is_suspended
            && !(is_quiet && self.give_way(id, now))
    }

    /// Sends an origin that has had a long turn to the back of the cold ones, if they lack room.
    fn give_way(&mut self, id: OriginId, now: Moment) -> bool {
        let host = self.origins[id].host.as_ref();
        let gives_way = host.is_some_and(|host| host.requests >= REQUESTS_A_TURN)
            && !self.schedule.cold.is_empty()
            && !self.has_room_for_host(now)
            && self.hosts.evict(&mut self.origins, id, now);
        gives_way
            .then(|| self.schedule.wake(&mut self.origins, id))
            .is_some()
    }

    /// An origin's retry that is due, or else the head of its first open queue.
    fn head_of(
        &mut self,
        id: OriginId,
        now: Moment,
        checkpoints: &mut Checkpoints,
    ) -> Result<Option<Candidate>, StoreError> {
        let is_quiet = self.origins[id].is_quiet() && !self.rendering.is_busy_with(id);
        let is_open = |&first: &Priority| {
            self.schedule.is_open(first) && (first != Priority::LAST || is_quiet)
        };
        let mut priority = self.origins[id].first_priority().filter(is_open);
        let candidate = |offset, priority| Candidate {
            origin: id,
            offset,
            priority,
            kind: CandidateKind::Entry,
            may_use_http: false,
        };
        if let Some(number) = self.rendering.next_resource(id) {
            return Ok(Some(Candidate {
                kind: CandidateKind::Resource,
                ..candidate(Offset(number), None)
            }));
        }
        if !self.rendering.has_room(id, self.settings.tabs) {
            return Ok(None);
        }
        let origin = &mut self.origins[id];
        if let Some(host) = &mut origin.host {
            // A host's level ends before its next one starts, so its own links come shortest path first.
            priority.take_if(|next| host.claimed > 0 && next.level() > Some(host.level));
            if let Some(record) = host.refusals.probe(&origin.good_pages)
                && (priority.is_none() || host.refusals.is_full(origin.backoff.outages > 0))
            {
                return Ok(is_quiet.then(|| Candidate {
                    kind: CandidateKind::Probe,
                    ..candidate(record, None)
                }));
            }
            if priority.is_none() && is_quiet && host.retries.is_empty() {
                // No other URL is left to show that the host is up, so robots.txt must.
                host.allow_last_attempts();
                if let Access::Known { until, .. } = &mut host.access {
                    *until = now;
                }
            }
            priority.take_if(|_| {
                host.waiting_retries() >= MOST_RETRIES_WAITING && !host.retries.is_empty()
            });
            match host.retries.peek() {
                Some(&Reverse((due, offset))) if due <= now => {
                    return Ok(Some(candidate(offset, None)));
                }
                Some(&Reverse((due, _))) => self.schedule.snooze(&mut self.origins, id, due),
                None => {}
            }
        }
        let Some(queue) = priority.map(|priority| self.origins[id].queue_mut(priority)) else {
            return Ok(None);
        };
        let held = queue.held();
        let offset = queue.front(checkpoints)?;
        self.taken_in += queue.held().saturating_sub(held);
        Ok(offset.map(|offset| candidate(offset, priority)))
    }

    /// Removes a candidate from its queue, or from the retries.
    fn take(&mut self, candidate: Candidate) {
        let origin = &mut self.origins[candidate.origin];
        if candidate.kind == CandidateKind::Resource {
            self.rendering.pop_resource(candidate.origin);
        } else if let Some(priority) = candidate.priority {
            origin.queue_mut(priority).pop();
            origin.queues.retain(|(_, queue)| !queue.is_empty());
        } else if let Some(host) = &mut origin.host {
            host.retries.pop();
        }
    }
}
