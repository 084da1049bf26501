//! A host under both its schemes, as a shared crawl leases it.

use std::time::Duration;

use super::origin::Standing;
use super::{Frontier, LONGEST_WAIT, Moment, OriginId};

pub(crate) struct HostState {
    /// Something is in flight.
    pub is_busy: bool,
    /// All that it has queued is down, or resting for long.
    pub is_stalled: bool,
    /// How long it must be left alone from now.
    pub pause: Duration,
}

impl Frontier {
    pub fn host_state(&self, authority: &str, now: Moment) -> HostState {
        let ids = self.origins_of(authority);
        let origins = || ids.iter().map(|&id| &self[id]);
        let has = |standing| origins().any(|origin| origin.standing == standing);
        let pauses = ids
            .iter()
            .map(|&id| self.period(id).max(self[id].rest_until.since(now)));
        let pause = pauses.max().unwrap_or(self.settings.period);
        HostState {
            is_busy: origins().any(|origin| origin.in_flight > 0 || origin.is_preparing),
            is_stalled: ids.iter().any(|&id| pause > LONGEST_WAIT + self.period(id))
                || has(Standing::Stalled) && !has(Standing::Active),
            pause,
        }
    }

    /// Gives a host that was down one more try.
    pub fn revive(&mut self, authority: &str) {
        for id in self.origins_of(authority) {
            self[id].is_down = false;
            self.activate(id);
        }
    }

    /// The first few origins that failed and have not answered since, with their reasons.
    pub fn troubles(&self) -> Vec<String> {
        self.troubles
            .iter()
            .map(|(&id, why)| format!("{}: {why}", self[id].name))
            .collect()
    }

    fn origins_of(&self, authority: &str) -> Vec<OriginId> {
        ["http", "https"]
            .iter()
            .filter_map(|scheme| self.find(&format!("{scheme}://{authority}")))
            .collect()
    }
}
