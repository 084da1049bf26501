//! Making each origin's [`Host`] when it is needed, and dropping idle ones to stay within memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use governor::{Quota, RateLimiter};

use super::host::{Access, Host};
use super::origin::{OriginId, Origins, QueueState};
use super::robots_cache::RobotsCache;
use crate::store::Moment;

#[derive(Default)]
pub(super) struct HostCache {
    /// The least time between two requests to any host.
    pub period: Duration,
    most_bytes: usize,
    bytes: usize,
    /// Origins that had nothing to do, oldest first.
    spare: VecDeque<OriginId>,
    pub robots: RobotsCache,
}

impl HostCache {
    pub fn new(period: Duration, most_bytes: usize) -> Self {
        Self {
            period,
            most_bytes: most_bytes / 2,
            robots: RobotsCache::new(most_bytes / 2),
            ..Self::default()
        }
    }

    pub fn get<'a>(&mut self, origins: &'a mut Origins, id: OriginId) -> &'a mut Host {
        if origins[id].host.is_none() {
            let twin = origins[id]
                .twin
                .and_then(|twin| origins[twin].host.as_ref());
            let shared = twin.map(|twin| twin.limiter.clone());
            let host = origins[id].host.insert(Box::default());
            self.bytes += host.memory_bytes();
            match shared {
                Some(limiter) => host.limiter = limiter,
                None => self.set_pace(origins, id),
            }
        }
        origins[id].host.get_or_insert_default()
    }

    pub fn set_access(&mut self, origins: &mut Origins, id: OriginId, access: Access) {
        let host = self.get(origins, id);
        self.uncount(host);
        host.access = access;
        self.bytes += host.memory_bytes();
    }

    /// The least time between two requests to this origin's host.
    pub fn period(&self, origins: &Origins, id: OriginId) -> Duration {
        origins
            .twins(id)
            .map(|origin| origin.crawl_delay())
            .fold(self.period, Duration::max)
    }

    /// Gives the host a limiter that lets one request through each period, the first of them now.
    pub fn set_pace(&self, origins: &mut Origins, id: OriginId) {
        let quota = Quota::with_period(self.period(origins, id));
        let limiter = quota.map(|quota| Arc::new(RateLimiter::direct(quota)));
        for id in [Some(id), origins[id].twin].into_iter().flatten() {
            origins[id]
                .host
                .iter_mut()
                .for_each(|host| host.limiter = limiter.clone());
        }
    }

    /// Keeps the pace where there is no limiter that knows of `last_request`.
    pub fn keep_pace(&self, origins: &mut Origins, id: OriginId, last_request: Moment) {
        let next = last_request + self.period(origins, id);
        let backoff = &mut origins[id].backoff;
        backoff.until = backoff.until.max(backoff.asked_until).max(next);
    }

    pub fn mark_spare(&mut self, origins: &mut Origins, id: OriginId) {
        let host = origins[id].host.as_mut();
        if host.is_some_and(|host| !std::mem::replace(&mut host.is_spare, true)) {
            self.spare.push_back(id);
        }
    }

    /// Drops spare hosts until there is room for one more, and says whether there is.
    pub fn make_room(&mut self, origins: &mut Origins, now: Moment) -> bool {
        while self.bytes >= self.most_bytes
            && let Some(id) = self.spare.pop_front()
        {
            origins[id]
                .host
                .iter_mut()
                .for_each(|host| host.is_spare = false);
            if origins[id].state != QueueState::Active {
                self.evict(origins, id, now);
            }
        }
        self.bytes < self.most_bytes
    }

    /// Drops an origin's host, unless something still depends on it.
    pub fn evict(&mut self, origins: &mut Origins, id: OriginId, now: Moment) -> bool {
        let is_quiet = origins[id].is_quiet();
        let Some(host) = origins[id]
            .host
            .take_if(|host| is_quiet && host.claimed == 0)
        else {
            return false;
        };
        self.uncount(&host);
        self.keep_pace(origins, id, now);
        true
    }

    fn uncount(&mut self, host: &Host) {
        self.bytes -= host.memory_bytes();
        if let Access::Known { rules, .. } = &host.access {
            self.robots.remove(rules);
        }
    }
}
