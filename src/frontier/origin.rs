//! One scheme, host and port: its queues, and the little that is always kept of it.
//!
//! Queues, robots.txt and health belong to an origin, so that a closed https port never holds up
//! the same host's http pages. The pace, the cap in flight and backoff are shared with its twin, the
//! same host under the other scheme.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::health::Backoff;
use super::host::{Access, Host};
use super::queue::{Priority, Queue};
use super::refusals::GoodPages;
use super::robots_cache::Rules;
use crate::fetch::ServerId;
use crate::store::Moment;

/// An index into [`Origins`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct OriginId(u32);

/// The crawl is over when no origin is active or deferred.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum QueueState {
    /// Nothing is queued.
    #[default]
    Idle,
    /// It has work in flight, ready, or snoozed for a short while.
    Active,
    /// All its work has a priority that is closed for now.
    Deferred,
    /// It is down, or asked for a long pause. It is tried again only if others keep the crawl going.
    Stalled,
}

/// Kept for every origin that was ever queued, so it is small. The rest is in [`Host`].
#[derive(Default, Serialize, Deserialize)]
#[rustfmt::skip]
pub(super) struct Origin {
    pub name: Arc<str>,
    /// In order, and none of them empty.
    pub queues: Vec<(Priority, Queue)>,
    /// The URLs with a record, written or pending.
    pub pages: u32,
    /// Pages whose URLs can show whether the host still answers.
    pub good_pages: GoodPages,
    pub crawl_delay_ms: u32,
    pub has_answered: bool,
    pub backoff: Backoff,
    #[serde(skip)] pub twin: Option<OriginId>,
    #[serde(skip)] pub server: Option<ServerId>,
    #[serde(skip)] pub host: Option<Box<Host>>,
    #[serde(skip)] pub state: QueueState,
    #[serde(skip)] pub in_flight: u32,
    /// Its address or its robots.txt is being fetched, or it is being probed.
    #[serde(skip)] pub is_preparing: bool,
    /// It is left alone for the rest of this run.
    #[serde(skip)] pub is_suspended: bool,
    #[serde(skip)] pub is_awake: bool,
    #[serde(skip)] pub waits_for_server: bool,
    /// Its earliest entry among the timers; the default for none.
    #[serde(skip)] pub alarm: Moment,
}

impl Origin {
    pub fn queue_mut(&mut self, priority: Priority) -> &mut Queue {
        let found = self
            .queues
            .binary_search_by_key(&priority, |&(priority, _)| priority);
        let index = found.unwrap_or_else(|index| {
            self.queues.reserve_exact(1);
            self.queues.insert(index, (priority, Queue::default()));
            index
        });
        &mut self.queues[index].1
    }

    pub fn first_priority(&self) -> Option<Priority> {
        self.queues.first().map(|&(priority, _)| priority)
    }

    pub fn rules_mut(&mut self) -> Option<&mut Rules> {
        match &mut self.host.as_mut()?.access {
            Access::Known { rules, .. } => Some(rules),
            _ => None,
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.in_flight == 0 && !self.is_preparing
    }

    pub fn crawl_delay(&self) -> Duration {
        Duration::from_millis(self.crawl_delay_ms.into())
    }
}

/// Every origin of a crawl, by id and by name.
#[derive(Default)]
pub(super) struct Origins {
    /// Boxed, since a list of the origins themselves would need three times their memory as it grew.
    #[expect(clippy::vec_box)]
    pub all: Vec<Box<Origin>>,
    by_name: HashMap<Arc<str>, OriginId>,
}

impl Origins {
    pub fn ids(&self) -> impl Iterator<Item = OriginId> + use<> {
        (0..self.all.len() as u32).map(OriginId)
    }

    pub fn find(&self, name: &str) -> Option<OriginId> {
        self.by_name.get(name).copied()
    }

    pub fn add(&mut self, mut origin: Box<Origin>) -> OriginId {
        let id = OriginId(self.all.len() as u32);
        origin.twin = self.find(&match origin.name.strip_prefix("https") {
            Some(rest) => format!("http{rest}"),
            None => origin.name.replacen("http", "https", 1),
        });
        if let Some(twin) = origin.twin {
            self[twin].twin = Some(id);
        }
        self.by_name.insert(origin.name.clone(), id);
        self.all.push(origin);
        id
    }

    /// An origin and its twin.
    pub fn twins(&self, id: OriginId) -> impl Iterator<Item = &Origin> {
        [Some(id), self[id].twin]
            .into_iter()
            .flatten()
            .map(|id| &self[id])
    }
}

impl Index<OriginId> for Origins {
    type Output = Origin;

    fn index(&self, id: OriginId) -> &Origin {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<OriginId> for Origins {
    fn index_mut(&mut self, id: OriginId) -> &mut Origin {
        &mut self.all[id.0 as usize]
    }
}
