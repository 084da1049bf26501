//! Telling a private page from a host that has shut us out, by asking again for a page that was good.
//!
//! A URL that is refused is parked: it keeps its claim, and gets no record yet. A later page, or a
//! probe, that is not refused clears it. A probe that is refused puts it back in its queue.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::{Frontier, OriginId, RetryableError};
use crate::store::{Moment, Offset};

/// Refusals in a row before the first probe. Each probe that passes doubles it.
const FIRST_BATCH: usize = 3;
const LARGEST_BATCH: usize = 32;

/// The offsets of records whose pages were good. No record lies at offset 0.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct GoodPages {
    first: Option<NonZeroU64>,
    last: Option<NonZeroU64>,
    /// The last one showed that the user was signed in.
    pub shows_session: bool,
}

impl GoodPages {
    /// A public page cannot show that a session has ended, so it never replaces one that can.
    pub fn add(&mut self, record: Offset, shows_session: bool) {
        if shows_session || !self.shows_session {
            (self.last, self.shows_session) = (NonZeroU64::new(record.0), shows_session);
            self.first = self.first.or(self.last);
        }
    }

    pub fn last(&self) -> Option<Offset> {
        self.last.map(|record| Offset(record.get()))
    }
}

#[derive(Default)]
pub(super) struct Refusals {
    pub parked: Vec<Offset>,
    last: Moment,
    passed_probes: u32,
    /// The user's session is in doubt, which no public page can clear.
    is_about_session: bool,
    /// The last good page has passed, and the first is asked for too.
    is_second_probe: bool,
}

impl Refusals {
    /// Whether no more URLs should start before a probe.
    pub fn is_full(&self, is_blocked: bool) -> bool {
        let first = if self.is_about_session {
            1
        } else {
            FIRST_BATCH
        };
        let batch = if is_blocked {
            1
        } else {
            (first << self.passed_probes.min(8)).min(LARGEST_BATCH)
        };
        self.parked.len() >= batch || self.is_second_probe
    }

    pub fn probe(&self, good_pages: &GoodPages) -> Option<Offset> {
        let record = if self.is_second_probe {
            good_pages.first
        } else {
            good_pages.last
        };
        record
            .filter(|_| !self.parked.is_empty())
            .map(|record| Offset(record.get()))
    }

    pub fn take(&mut self) -> Vec<Offset> {
        (self.is_about_session, self.is_second_probe) = (false, false);
        std::mem::take(&mut self.parked)
    }
}

/// What asking again for a page that was good has shown.
pub(crate) enum Probed {
    Passed,
    Failed(RetryableError, String),
    /// The user's session has ended, and will not come back in this run.
    SignedOut(String),
}

impl Frontier {
    /// Sets a refused URL aside, unless its host has never given a page to compare with.
    pub fn park(
        &mut self,
        id: OriginId,
        offset: Offset,
        is_about_session: bool,
        now: Moment,
    ) -> bool {
        if self.origins[id].good_pages.last.is_none() {
            return false;
        }
        self.end_request(id);
        let refusals = &mut self.hosts.get(&mut self.origins, id).refusals;
        refusals.parked.push(offset);
        refusals.last = now;
        refusals.is_about_session |= is_about_session;
        true
    }

    /// The parked URLs that a proper answer clears, if its request `started` after they were refused.
    pub(super) fn cleared_by_page(
        &mut self,
        id: OriginId,
        started: Moment,
        shows_session: bool,
    ) -> Vec<Offset> {
        let refusals = &mut self.hosts.get(&mut self.origins, id).refusals;
        let clears = started >= refusals.last && (shows_session || !refusals.is_about_session);
        if clears { self.clear(id) } else { Vec::new() }
    }

    /// Takes the answer to a [`Start::Probe`](super::Start::Probe), and returns the URLs that it clears.
    pub fn probed(&mut self, id: OriginId, probed: Probed, now: Moment) -> Vec<Offset> {
        self.origins[id].is_preparing = false;
        self.end_request(id);
        match probed {
            Probed::Failed(error, why) => {
                self.hosts.get(&mut self.origins, id).breaker.failed_probe();
                self.host_failed(id, error, &why, now);
            }
            Probed::SignedOut(why) => self.suspend(id, &why),
            Probed::Passed => {
                let good = &self.origins[id].good_pages;
                let may_be_public = !good.shows_session && good.first != good.last;
                let host = self.hosts.get(&mut self.origins, id);
                if host.breaker.is_open() {
                    host.breaker.passed_probe();
                }
                host.allow_last_attempts();
                let refusals = &mut host.refusals;
                refusals.is_second_probe =
                    refusals.is_about_session && may_be_public && !refusals.is_second_probe;
                if !refusals.is_second_probe {
                    refusals.passed_probes += u32::from(!refusals.parked.is_empty());
                    self.mark_up(id);
                    return self.clear(id);
                }
            }
        }
        Vec::new()
    }

    fn clear(&mut self, id: OriginId) -> Vec<Offset> {
        let cleared = self.hosts.get(&mut self.origins, id).refusals.take();
        cleared.iter().for_each(|&offset| _ = self.release(offset));
        cleared
    }
}
