//! Bringing an origin to life, with its address and its robots.txt, and retiring it to save memory.

use std::time::Duration;

use super::origin::{Access, Live, Standing};
use super::{Frontier, Moment, OriginId, Setback};
use crate::fetch::{Robots, ServerId};

/// RFC 9309, section 2.4.
const ROBOTS_LIFE: Duration = Duration::from_secs(24 * 3600);
/// RFC 9309 asks for at least five.
const MOST_ROBOTS_HOPS: u8 = 10;
/// When memory is short, an origin gives way to a cold one after this many requests.
const REQUESTS_A_TURN: u32 = 1000;

/// How a request for robots.txt ended.
pub(crate) enum RobotsReply {
    /// The file's rules, or none at all if there is no such file.
    Rules(Robots),
    Moved(String),
    Failed(Setback, String),
}

impl Frontier {
    /// Takes an origin's address. `Ok(None)` is a private one that no seed named.
    pub fn located(
        &mut self,
        id: OriginId,
        address: Result<Option<ServerId>, String>,
        now: Moment,
    ) {
        self[id].is_preparing = false;
        match address {
            Ok(Some(address)) => self[id].server = Some(address),
            Ok(None) => self.set_access(id, Access::Forbidden),
            Err(why) => self.host_failed(id, Setback::Unreachable, &why, now),
        }
        self.wake_first(id);
    }

    pub fn robots_replied(&mut self, id: OriginId, reply: RobotsReply, now: Moment) {
        self[id].is_preparing = false;
        self.land(id);
        let hops = match self.live(id).access {
            Access::Redirected { hops, .. } => hops + 1,
            _ => 1,
        };
        // The rules must outlast the pause that follows them.
        let until = now + ROBOTS_LIFE + self.period(id);
        let known = |robots| Access::Known { robots, until };
        let access = match reply {
            RobotsReply::Rules(robots) => known(robots),
            RobotsReply::Moved(url) if hops <= MOST_ROBOTS_HOPS => Access::Redirected { url, hops },
            RobotsReply::Moved(_) => known(Robots::allow_all()),
            RobotsReply::Failed(setback, why) => {
                self.host_failed(id, setback, &format!("robots.txt: {why}"), now);
                self.set_access(id, Access::Unknown);
                self.retire(id, now);
                return;
            }
        };
        self.set_access(id, access);
        // Connecting may have taken most of a period, so the pace is counted from the reply.
        self.set_pace(id);
        self.keep_pace(id, now);
    }

    pub fn crawl_delay(&self, id: OriginId) -> Duration {
        self[id].crawl_delay()
    }

    pub fn set_crawl_delay(&mut self, id: OriginId, delay: Duration) {
        self[id].crawl_delay_ms = delay.as_millis().try_into().unwrap_or(u32::MAX);
    }

    pub(super) fn live(&mut self, id: OriginId) -> &mut Live {
        if self[id].live.is_none() {
            let shared = self[id]
                .twin
                .and_then(|twin| self[twin].live.as_ref())
                .map(|twin| twin.limiter.clone());
            let live = Box::new(Live {
                limiter: shared.clone().flatten(),
                ..Live::default()
            });
            self.live_bytes += live.memory_bytes();
            self[id].live = Some(live);
            if shared.is_none() {
                self.set_pace(id);
            }
        }
        self[id].live.get_or_insert_default()
    }

    fn set_access(&mut self, id: OriginId, access: Access) {
        let live = self.live(id);
        let before = live.memory_bytes();
        live.access = access;
        let after = live.memory_bytes();
        self.live_bytes = self.live_bytes + after - before;
    }

    pub(super) fn mark_spare(&mut self, id: OriginId) {
        if self[id]
            .live
            .as_mut()
            .is_some_and(|live| !std::mem::replace(&mut live.is_spare, true))
        {
            self.spare.push_back(id);
        }
    }

    /// Retires spare origins until one more can be live. With none ready and none due, one may anyway.
    pub(super) fn make_room(&mut self, now: Moment) -> bool {
        while self.live_bytes >= self.settings.memory {
            let Some(id) = self.spare.pop_front() else {
                return self.ready.is_empty() && self.servers.is_empty() && self.alarms.is_empty();
            };
            if let Some(live) = &mut self[id].live {
                live.is_spare = false;
            }
            if self[id].standing != Standing::Active {
                self.retire(id, now);
            }
        }
        true
    }

    /// Sends an origin that has had a long turn to the back of the cold ones, if they lack room.
    pub(super) fn give_way(&mut self, id: OriginId, now: Moment) -> bool {
        let had_its_turn = self[id]
            .live
            .as_ref()
            .is_some_and(|live| live.requests >= REQUESTS_A_TURN);
        let gives_way =
            had_its_turn && !self.cold.is_empty() && !self.make_room(now) && self.retire(id, now);
        if gives_way {
            self.wake(id);
        }
        gives_way
    }

    /// Drops an origin's live part, unless something still depends on it.
    fn retire(&mut self, id: OriginId, now: Moment) -> bool {
        let origin = &mut self[id];
        let is_quiet = origin.in_flight == 0 && !origin.is_preparing;
        let Some(live) = origin.live.take_if(|live| is_quiet && live.claimed == 0) else {
            return false;
        };
        self.live_bytes -= live.memory_bytes();
        self.keep_pace(id, now);
        true
    }
}
