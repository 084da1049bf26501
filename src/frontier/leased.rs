//! A host under both its schemes, as a shared crawl leases it.

use std::time::Duration;

use super::origin::QueueState;
use super::{Frontier, OriginId};
use crate::store::Moment;

pub(crate) struct HostState {
    /// Something is in flight.
    pub is_busy: bool,
    /// All that it has queued is down, or backing off for long.
    pub is_stalled: bool,
    /// It has yet to answer, or is failing. Another worker would start counting its attempts afresh.
    pub is_in_doubt: bool,
    /// How long it must be left alone from now.
    pub pause: Duration,
}

impl Frontier {
    pub fn host_state(&self, authority: &str, now: Moment) -> HostState {
        let ids = self.origins_of(authority);
        let origins = || ids.iter().map(|&id| &self.origins[id]);
        let has = |state| origins().any(|origin| origin.state == state);
        let period = ids.first().map_or(self.settings.period, |&id| {
            self.hosts.period(&self.origins, id)
        });
        let pause = origins()
            .map(|origin| origin.backoff.until.since(now))
            .fold(period, Duration::max);
        HostState {
            is_busy: !origins().all(|origin| origin.is_quiet()),
            is_stalled: self.is_long(pause) || has(QueueState::Stalled) && !has(QueueState::Active),
            is_in_doubt: origins().any(|origin| {
                origin.state == QueueState::Active
                    && (!origin.has_answered && origin.is_preparing || origin.backoff.count > 0)
            }),
            pause,
        }
    }

    /// Gives a host that was down one more try.
    pub fn revive(&mut self, authority: &str) {
        for id in self.origins_of(authority) {
            self.origins[id].backoff.is_down = false;
            self.schedule.activate(&mut self.origins, id);
        }
    }

    /// The first few origins that failed and have not answered since, with their reasons.
    pub fn troubles(&self) -> Vec<String> {
        let describe = |(&id, why)| format!("{}: {why}", self.name(id));
        self.troubles.iter().map(describe).collect()
    }

    fn origins_of(&self, authority: &str) -> Vec<OriginId> {
        let find = |scheme| self.origins.find(&format!("{scheme}://{authority}"));
        ["http", "https"].into_iter().filter_map(find).collect()
    }
}
