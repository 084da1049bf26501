//! Starting a request within the limits: the pace, the cap on an address, and open files.

use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{Quota, RateLimiter};

use super::origin::Access;
use super::{Claim, Frontier, Moment, Offer, OriginId};
use crate::bloom::Fingerprint;
use crate::fetch::{Connection, IDLE_TIMEOUT};
use crate::store::Position;

/// What is known so far of whether a URL may be requested.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permission {
    Unknown,
    Allowed,
    Disallowed,
    PrivateAddress,
}

/// What to send now for an offer. Only `Page` uses the offer up; after the others it comes again.
pub(crate) enum Start {
    /// Find the origin's address, and report it to [`Frontier::located`].
    Locate,
    /// Fetch robots.txt, and report it to [`Frontier::robots_replied`].
    Robots { url: String, connection: Connection },
    /// Ask for the head of the page with this record, and report to [`Frontier::probed`].
    Probe { record: Position },
    /// Fetch the URL, and report to [`Frontier::succeeded`] or [`Frontier::failed`].
    Page { connection: Connection },
}

impl Frontier {
    pub fn permission(&self, id: OriginId, path_and_query: &str) -> Permission {
        match self[id].live.as_ref().map(|live| &live.access) {
            Some(Access::Forbidden) => Permission::PrivateAddress,
            Some(Access::Known { robots, until }) if Moment::now() < *until => {
                if robots.allows(path_and_query) {
                    Permission::Allowed
                } else {
                    Permission::Disallowed
                }
            }
            _ => Permission::Unknown,
        }
    }

    /// Starts the offer, or what must come before it. `None` means that the origin has to wait.
    pub fn start(&mut self, offer: Offer, key: Fingerprint, now: Moment) -> Option<Start> {
        let start = self.try_start(offer, key, now);
        self.pass_server_on(offer.origin);
        start
    }

    fn try_start(&mut self, offer: Offer, key: Fingerprint, now: Moment) -> Option<Start> {
        let id = offer.origin;
        let Some(address) = self[id].server else {
            self[id].is_preparing = true;
            return Some(Start::Locate);
        };
        let server = self.servers.entry(address).or_default();
        if server.in_flight >= self.settings.per_address {
            if !std::mem::replace(&mut self.origins[id.0 as usize].waits_for_server, true) {
                server.waiting.push_back(id);
            }
            return None;
        }
        if let Some(limiter) = &self.live(id).limiter
            && let Err(not_until) = limiter.check()
        {
            let wait = not_until.wait_time_from(limiter.clock().now());
            self.snooze(id, now + wait.max(Duration::from_micros(1)));
            return None;
        }
        self.servers.entry(address).or_default().in_flight += 1;
        self[id].in_flight += 1;
        let connection = self.connection(id, now);
        let (good_page, is_last_chance) = (
            self[id].good_page,
            u32::from(self[id].outages) >= self.settings.retries,
        );
        let live = self.live(id);
        let url = match &live.access {
            Access::Known { until, .. } if now < *until => {
                if let Some(record) =
                    good_page.filter(|_| live.is_suspect() && (!live.was_busy || is_last_chance))
                {
                    self[id].is_preparing = true;
                    return Some(Start::Probe {
                        record: Position(record.get()),
                    });
                }
                self.claim(offer, key, now);
                return Some(Start::Page { connection });
            }
            Access::Redirected { url, .. } => url.clone(),
            _ => format!("{}/robots.txt", self[id].name),
        };
        self[id].is_preparing = true;
        Some(Start::Robots { url, connection })
    }

    fn claim(&mut self, offer: Offer, key: Fingerprint, now: Moment) {
        self.take(offer);
        if let Some(lane) = offer.lane {
            let claim = Claim {
                origin: offer.origin,
                lane,
                key,
                failures: 0,
                started: now,
                followers: Vec::new(),
            };
            self.claims.insert(offer.position, claim);
            self.claimed_keys.insert(key, offer.position);
            self.live(offer.origin).claimed += 1;
        } else if let Some(claim) = self.claims.get_mut(&offer.position) {
            claim.started = now;
        }
        self.wake(offer.origin);
    }

    /// Frees the places of a request that has ended.
    pub(super) fn land(&mut self, id: OriginId) {
        self[id].in_flight -= 1;
        if let Some(server) = self[id]
            .server
            .and_then(|address| self.servers.get_mut(&address))
        {
            server.in_flight -= 1;
        }
        self.pass_server_on(id);
        if let Some(twin) = self[id].twin {
            self.wake(twin);
        }
        self.wake(id);
    }

    /// Wakes one origin that waits for this one's address. Each that is woken does the same, so a
    /// free place is never left unused.
    pub(super) fn pass_server_on(&mut self, id: OriginId) {
        let Some(address) = self[id].server else {
            return;
        };
        let Some(server) = self.servers.get_mut(&address) else {
            return;
        };
        if server.in_flight >= self.settings.per_address {
            return;
        }
        match server.waiting.pop_front() {
            Some(next) => {
                self[next].waits_for_server = false;
                self.wake_first(next);
            }
            None if server.in_flight == 0 => drop(self.servers.remove(&address)),
            None => {}
        }
    }

    /// reqwest has no cap on idle connections in all, so only so many origins may keep any.
    fn connection(&mut self, id: OriginId, now: Moment) -> Connection {
        let live = self.live(id);
        live.requests = live.requests.saturating_add(1);
        live.last_request = now;
        if live.keeps_connections {
            return Connection::Keep;
        }
        if self.keepers.len() >= self.settings.keepers {
            let Some(oldest) = self.keepers.pop_front() else {
                return Connection::Close;
            };
            let in_flight = self[oldest].in_flight;
            if let Some(keeper) = &mut self[oldest].live {
                if in_flight > 0 || now.since(keeper.last_request) < 2 * IDLE_TIMEOUT {
                    self.keepers.push_back(oldest);
                    return Connection::Close;
                }
                keeper.keeps_connections = false;
            }
        }
        self.keepers.push_back(id);
        self.live(id).keeps_connections = true;
        Connection::Keep
    }

    /// The least time between two requests to this origin's host.
    pub(super) fn period(&self, id: OriginId) -> Duration {
        self.host(id)
            .map(|origin| origin.crawl_delay())
            .fold(self.settings.period, Duration::max)
    }

    /// Gives the host a limiter that lets one request through each period, the first of them now.
    pub(super) fn set_pace(&mut self, id: OriginId) {
        let limiter =
            Quota::with_period(self.period(id)).map(|quota| Arc::new(RateLimiter::direct(quota)));
        for id in [Some(id), self[id].twin].into_iter().flatten() {
            if let Some(live) = &mut self[id].live {
                live.limiter = limiter.clone();
            }
        }
    }

    /// Keeps the pace across a resume: no host is asked within a period of `last_request`.
    pub fn keep_pace_since(&mut self, last_request: Moment) {
        for id in (0..self.origins.len() as u32).map(OriginId) {
            self.keep_pace(id, last_request);
        }
    }

    pub(super) fn keep_pace(&mut self, id: OriginId, last_request: Moment) {
        self[id].rest_until = self[id]
            .rest_until
            .max(self[id].asked_rest)
            .max(last_request + self.period(id));
    }
}
