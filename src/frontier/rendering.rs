//! Pages that are in the browser, and the requests that they make.
//!
//! Such a page keeps its claim and gives up its connection, which its own requests need. Those are
//! paced like any other, go before their host's pages, and are not kept across a resume.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Frontier, OriginId, RetryableError};
use crate::store::Moment;

/// Beyond the tabs, so many pages of all origins may wait for the browser.
const BACKLOG: usize = 32;

#[derive(Default)]
pub(super) struct Rendering {
    pages: HashMap<OriginId, usize>,
    count: usize,
    /// The origins whose pages wait for room in the browser.
    held_back: Vec<OriginId>,
    resources: HashMap<OriginId, VecDeque<u64>>,
    failed: Vec<u64>,
    /// No more pages start in this run, but those in the browser may finish.
    holds_pages: bool,
}

impl Rendering {
    pub fn is_busy_with(&self, id: OriginId) -> bool {
        self.count > 0 && self.pages.contains_key(&id) || self.next_resource(id).is_some()
    }

    pub fn next_resource(&self, id: OriginId) -> Option<u64> {
        self.resources.get(&id)?.front().copied()
    }

    pub fn pop_resource(&mut self, id: OriginId) {
        if self
            .resources
            .get_mut(&id)
            .is_some_and(|queue| queue.pop_front().is_some() && queue.is_empty())
        {
            self.resources.remove(&id);
        }
    }

    /// A page does not wait for a host that is down.
    pub fn fail_resources(&mut self, id: OriginId) {
        self.failed
            .extend(self.resources.remove(&id).into_iter().flatten());
    }

    /// Whether an origin may fetch another page. If not, it is woken when it may.
    pub fn has_room(&mut self, id: OriginId, tabs: usize) -> bool {
        let is_full = self.count >= tabs + BACKLOG;
        if is_full {
            self.held_back.push(id);
        }
        !is_full && !self.holds_pages && self.pages.get(&id).is_none_or(|&pages| pages <= tabs)
    }
}

impl Frontier {
    /// How many pages are in the browser, or wait for it.
    pub fn rendering(&self) -> usize {
        self.rendering.count
    }

    pub fn hold_pages(&mut self) {
        self.rendering.holds_pages = true;
    }

    pub fn begin_rendering(&mut self, id: OriginId, now: Moment) {
        *self.rendering.pages.entry(id).or_default() += 1;
        self.rendering.count += 1;
        self.heard_from(id, now);
        self.end_request(id);
    }

    /// The page counts as in flight again, for its outcome to end.
    pub fn end_rendering(&mut self, id: OriginId) {
        let rendering = &mut self.rendering;
        rendering.count -= 1;
        *rendering.pages.entry(id).or_insert(1) -= 1;
        rendering.pages.retain(|_, pages| *pages > 0);
        rendering
            .held_back
            .drain(..)
            .for_each(|id| self.schedule.wake(&mut self.origins, id));
        self.connections.count(&mut self.origins, id);
    }

    /// It comes back as a candidate whose offset is `number`, or among the failed ones.
    pub fn push_resource(&mut self, url: &str, number: u64) {
        let id = self.origin(url);
        self.rendering
            .resources
            .entry(id)
            .or_default()
            .push_back(number);
        self.schedule.activate(&mut self.origins, id);
    }

    pub fn take_failed_resources(&mut self) -> impl Iterator<Item = u64> {
        self.rendering.failed.drain(..)
    }

    pub fn resource_ended(&mut self, id: OriginId, error: Option<RetryableError>, now: Moment) {
        self.end_request(id);
        if let Some(error @ RetryableError::Busy(_)) = error {
            self.origins[id]
                .backoff
                .after_failure(error, self.settings.retries, now);
        }
    }
}
