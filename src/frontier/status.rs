//! What each host is doing, in words.

use std::time::Duration;

use super::origin::QueueState;
use super::{Frontier, OriginId};
use crate::store::Moment;

/// A host that has work.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct HostStatus {
    pub origin: String,
    pub pages: u32,
    /// An estimate, where part of the queue is on disk.
    pub queued: usize,
    pub in_flight: u32,
    /// What it waits for.
    pub why: String,
}

impl Frontier {
    /// How many origins have work, and `most` of them: those in trouble first, and then the largest.
    pub fn statuses(&self, most: usize, now: Moment) -> (usize, Vec<HostStatus>) {
        let mut ids = Vec::from_iter(
            self.origins
                .ids()
                .filter(|&id| self.origins[id].state != QueueState::Idle),
        );
        let order = |&id: &OriginId| {
            (
                !self.troubles.contains_key(&id),
                std::cmp::Reverse(self.origins[id].pages),
                id,
            )
        };
        let count = ids.len();
        if count > most {
            ids.select_nth_unstable_by_key(most, order);
            ids.truncate(most);
        }
        ids.sort_unstable_by_key(order);
        let status = |id: OriginId| {
            let origin = &self.origins[id];
            let queued = origin
                .queues
                .iter()
                .map(|(_, queue)| queue.about_len())
                .sum();
            HostStatus {
                origin: origin.name.to_string(),
                pages: origin.pages,
                queued,
                in_flight: origin.in_flight,
                why: self.why_waiting(id, now),
            }
        };
        (count, ids.into_iter().map(status).collect())
    }

    fn why_waiting(&self, id: OriginId, now: Moment) -> String {
        let (origin, period) = (&self.origins[id], self.hosts.period(&self.origins, id));
        let pause = humantime::format_duration(Duration::from_secs(
            origin.backoff.until.since(now).as_secs() + 1,
        ));
        let trouble = self.troubles.get(&id).map_or("it failed", |why| why);
        match origin.state {
            _ if origin.is_suspended || origin.backoff.is_down => {
                format!("left for a later run: {trouble}")
            }
            _ if origin.backoff.count > 0 && origin.backoff.until > now => {
                format!("backing off for {pause}: {trouble}")
            }
            QueueState::Stalled => format!("it asked for a pause, with {pause} to go"),
            QueueState::Deferred => "the crawl is at --max-pages".into(),
            _ if origin.is_preparing => "its address, its robots.txt or a probe".into(),
            _ if origin.waits_for_server => "other hosts on its address (--per-address)".into(),
            _ if self.rendering.is_busy_with(id) => "the browser (--tabs)".into(),
            _ if origin.in_flight >= self.settings.per_host => "its replies (--per-host)".into(),
            _ if origin.queues.is_empty() && origin.in_flight == 0 => "the time to retry".into(),
            _ if period > self.settings.period => {
                format!("its Crawl-delay of {}", humantime::format_duration(period))
            }
            _ if !period.is_zero() => "its next turn (--rate)".into(),
            _ => "nothing".into(),
        }
    }
}
