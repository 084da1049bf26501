//! Which URL may be fetched next: a queue for each origin, the pace, and retries.
//!
//! The queues hold journal offsets, and may hold more than is left to do: whoever takes a
//! [`Candidate`] checks that it is still queued. So recovery only ever pushes, and never has to find
//! an entry to remove.
//!
//! Each part owns its own state. [`Frontier`] joins them: here for what is stored, in `candidates`
//! for what starts next, and in `outcomes` for what came of it.

mod candidates;
mod claims;
mod connections;
mod health;
mod host;
mod host_cache;
#[cfg(feature = "redis")]
mod leased;
mod origin;
mod outcomes;
mod queue;
mod refusals;
mod rendering;
mod robots_cache;
mod schedule;
mod status;
#[cfg(test)]
mod tests;
mod unanswered;

use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use candidates::{Candidate, CandidateKind, Start};
use claims::Claims;
use connections::Connections;
pub(crate) use health::RetryableError;
use host_cache::HostCache;
pub(crate) use origin::OriginId;
use origin::{Origin, Origins, QueueState};
pub(crate) use outcomes::{Fate, RobotsReply};
pub use queue::Priority;
pub(crate) use refusals::Probed;
use rendering::Rendering;
use schedule::Schedule;
pub use status::HostStatus;
use unanswered::Unanswered;

use crate::canon::Parts;
use crate::scope::Permission;
use crate::store::{Checkpoints, Moment, Offset, StoreError};

/// The crawl does not stay up for a backoff that is longer than this.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// With its name, its queue's head, and its entries in the maps of the frontier and the scope.
const ORIGIN_BYTES: u64 = 350;

#[derive(Clone, Copy)]
pub(crate) struct FrontierSettings {
    /// The least time between two requests to a host.
    pub period: Duration,
    pub per_host: u32,
    pub per_address: u32,
    pub retries: u32,
    /// How many origins may keep idle connections, within the limit on open files.
    pub keep_alive: usize,
    /// How many origins may be looked for at once.
    pub locating: usize,
    pub tabs: usize,
    /// For queued offsets, and as much again for the hosts that are being crawled.
    pub memory: usize,
}

/// What a checkpoint holds of the frontier; [`Frontier::snapshot`] writes it.
#[derive(Deserialize)]
#[expect(clippy::vec_box)]
pub(crate) struct FrontierSnapshot(Vec<Box<Origin>>, Vec<(Offset, OriginId)>);

pub(crate) struct Frontier {
    settings: FrontierSettings,
    origins: Origins,
    hosts: HostCache,
    claims: Claims,
    schedule: Schedule,
    connections: Connections,
    unanswered: Unanswered,
    rendering: Rendering,
    /// Why stalled origins are so, for the first few.
    troubles: HashMap<OriginId, String>,
    long_tails: Vec<OriginId>,
    /// Offsets that have come into memory since it was last measured.
    taken_in: usize,
}

impl Frontier {
    pub fn new(settings: FrontierSettings) -> Self {
        Self {
            settings,
            origins: Origins::default(),
            hosts: HostCache::new(settings.period, settings.memory),
            claims: Claims::default(),
            schedule: Schedule::default(),
            connections: Connections::new(settings.per_address, settings.keep_alive),
            unanswered: Unanswered::default(),
            rendering: Rendering::default(),
            troubles: HashMap::default(),
            long_tails: Vec::new(),
            taken_in: 0,
        }
    }

    pub fn restore(
        settings: FrontierSettings,
        FrontierSnapshot(origins, claimed): FrontierSnapshot,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError> {
        let mut frontier = Self::new(settings);
        for origin in origins {
            origin
                .queues
                .iter()
                .try_for_each(|(_, queue)| queue.verify(checkpoints))?;
            frontier.unanswered.any_has_answered |= origin.has_answered;
            let id = frontier.origins.add(origin);
            if !frontier.origins[id].queues.is_empty() {
                frontier.schedule.activate(&mut frontier.origins, id);
            }
        }
        for (offset, id) in claimed {
            frontier.push(id, Priority::FRONT, offset);
        }
        Ok(frontier)
    }

    /// Reads back as a [`FrontierSnapshot`].
    pub fn snapshot(&self) -> impl Serialize {
        (&self.origins.all, self.claims.entries())
    }

    /// About how many bytes [`Frontier::snapshot`] comes to.
    pub fn checkpoint_cost(&self) -> u64 {
        self.origins.all.len() as u64 * 64
    }

    /// About how much memory the list of origins takes.
    pub fn origin_bytes(&self) -> u64 {
        self.origins.all.len() as u64 * ORIGIN_BYTES
    }

    /// The origin of a URL, which is added if it is new.
    pub fn origin(&mut self, url: &str) -> OriginId {
        let name = Parts::of(url).origin();
        let new = || {
            Box::new(Origin {
                name: name.into(),
                ..Origin::default()
            })
        };
        self.origins
            .find(name)
            .unwrap_or_else(|| self.origins.add(new()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.origins.all.iter().map(|origin| &*origin.name)
    }

    pub fn name(&self, id: OriginId) -> &str {
        &self.origins[id].name
    }

    pub fn push(&mut self, id: OriginId, priority: Priority, offset: Offset) {
        self.taken_in += 1;
        if self.origins[id].queue_mut(priority).push(offset) == queue::SEGMENT {
            self.long_tails.push(id);
        }
        if self.origins[id].state != QueueState::Stalled {
            self.schedule.activate(&mut self.origins, id);
        }
    }

    /// Counts one more URL of this origin as requested.
    pub fn count_page(&mut self, id: OriginId) {
        self.origins[id].pages = self.origins[id].pages.saturating_add(1);
    }

    /// Notes that an origin has sent a reply, now or in an earlier run. It is never given up.
    pub fn set_answered(&mut self, id: OriginId) {
        if !std::mem::replace(&mut self.origins[id].has_answered, true) {
            self.unanswered.any_has_answered = true;
            self.unanswered.forget(id);
        }
    }

    /// Notes a reply that has just come, which also shows that the network works.
    pub fn heard_from(&mut self, id: OriginId, now: Moment) {
        self.set_answered(id);
        self.unanswered.last_answer = now;
    }

    pub fn any_has_answered(&self) -> bool {
        self.unanswered.any_has_answered
    }

    /// How many origins are being looked for. That takes no place among the requests.
    pub fn locating(&self) -> usize {
        self.unanswered.locating
    }

    pub fn add_good_page(&mut self, id: OriginId, record: Offset, shows_session: bool) {
        self.origins[id].good_pages.add(record, shows_session);
    }

    /// Whether this origin's pages have shown that the user is signed in.
    pub fn shows_session(&self, id: OriginId) -> bool {
        self.origins[id].good_pages.shows_session
    }

    pub fn crawl_delay(&self, id: OriginId) -> Duration {
        self.origins[id].crawl_delay()
    }

    pub fn set_crawl_delay(&mut self, id: OriginId, delay: Duration) {
        self.origins[id].crawl_delay_ms = delay.as_millis().try_into().unwrap_or(u32::MAX);
    }

    pub fn backoff_until(&self, id: OriginId) -> Moment {
        self.origins[id].backoff.until
    }

    /// Notes a backoff that the server asked for, which a checkpoint keeps.
    pub fn set_asked_backoff(&mut self, id: OriginId, until: Moment) {
        self.origins[id].backoff.asked_until = until;
    }

    /// Keeps the pace across a resume: no host is asked within a period of `last_request`.
    pub fn keep_pace_since(&mut self, last_request: Moment) {
        for id in self.origins.ids() {
            self.origins[id].backoff.keep_within_cap(last_request);
            self.hosts.keep_pace(&mut self.origins, id, last_request);
        }
    }

    /// Changes the least time between two requests to any host.
    pub fn set_period(&mut self, period: Duration, now: Moment) {
        (self.settings.period, self.hosts.period) = (period, period);
        for id in self.origins.ids() {
            // A new limiter would let one request through at once.
            if let Some(last_request) = self.origins[id].host.as_ref().map(|host| host.last_request)
            {
                self.hosts.set_pace(&mut self.origins, id);
                self.hosts
                    .keep_pace(&mut self.origins, id, last_request.min(now));
                self.schedule.wake(&mut self.origins, id);
            }
        }
    }

    /// What is known so far of whether a URL may be requested.
    pub fn permission(&self, url: Parts, now: Moment) -> Permission {
        let host = self
            .origins
            .find(url.origin())
            .and_then(|id| self.origins[id].host.as_ref());
        host.map_or(Permission::Unknown, |host| {
            host.permission(url.path_and_query(), now)
        })
    }

    /// The URLs of a URL's host that have been requested, or are being.
    pub fn pages_of_host(&self, url: Parts) -> u64 {
        let twins = self
            .origins
            .find(url.origin())
            .into_iter()
            .flat_map(|id| self.origins.twins(id));
        let claimed = |origin: &Origin| origin.host.as_ref().map_or(0, |host| host.claimed);
        twins
            .map(|origin| u64::from(origin.pages) + claimed(origin))
            .sum()
    }

    pub fn is_claimed(&self, key: crate::bloom::Fingerprint) -> bool {
        self.claims.has_key(key)
    }

    /// How many URLs are in flight or wait for a retry.
    pub fn claimed(&self) -> u64 {
        self.claims.len() as u64
    }

    /// Moves long queues to sled, and all queues if they have outgrown their share of memory.
    pub fn maintain(&mut self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        for id in std::mem::take(&mut self.long_tails) {
            let mut queues = self.origins[id].queues.iter_mut();
            queues.try_for_each(|(_, queue)| queue.spill_tail(checkpoints))?;
        }
        let (room, all) = (
            self.settings.memory / size_of::<Offset>(),
            &mut self.origins.all,
        );
        if self.taken_in > (room / 4).max(all.len()) {
            self.taken_in = 0;
            let queues = all.iter().flat_map(|origin| &origin.queues);
            if queues.map(|(_, queue)| queue.held()).sum::<usize>() > room / 2 {
                for (_, queue) in all.iter_mut().flat_map(|origin| &mut origin.queues) {
                    queue.spill_head(checkpoints)?;
                    queue.spill_tail(checkpoints)?;
                }
            }
        }
        Ok(())
    }
}
