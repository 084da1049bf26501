//! One scheme, host and port: its queues, and what is known of it.
//!
//! Queues, robots.txt and health belong to an origin, so that a closed https port never holds up
//! the same host's http pages. The pace, the cap in flight and rests are shared with its twin, the
//! same host under the other scheme.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use governor::DefaultDirectRateLimiter;
use serde::{Deserialize, Serialize};

use super::Moment;
use super::queue::Queue;
use crate::fetch::{Robots, ServerId};
use crate::store::Position;

/// How many URLs may fail in a row before their host is doubted.
pub(super) const SUSPECT: u32 = 15;

/// An index into the frontier's origins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct OriginId(pub(super) u32);

/// One of an origin's queues. The lowest that is not empty is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lane(u32);

impl Lane {
    /// Redirect targets, and URLs that have been requested before.
    pub const FRONT: Self = Self(0);
    /// Sitemaps. They wait until links lead no further, so that depths and referrers come from links.
    pub const LAST: Self = Self(u32::MAX);

    /// The lane of one level of a crawl that goes level by level.
    pub fn of_depth(depth: u32) -> Self {
        Self(depth.saturating_add(1).min(u32::MAX - 1))
    }
}

/// The crawl is over when no origin is active and none waits for a later level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Nothing is queued.
    #[default]
    Idle,
    /// It has work in flight, ready, or snoozed for a short while.
    Active,
    /// All its work is in lanes that are closed for now.
    Deferred,
    /// It is down, or asked for a long rest. It is tried again only if others keep the crawl going.
    Stalled,
}

/// Kept for every origin that was ever queued, so it is small. The rest is in [`Live`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub name: Arc<str>,
    /// In order, and none of them empty.
    pub lanes: Vec<(Lane, Queue)>,
    /// The URLs with a record, or owed one.
    pub pages: u64,
    /// A record with a 2xx status, whose URL can show whether the host is still up.
    /// Its position is never 0, which keeps this struct within 128 bytes.
    pub good_page: Option<NonZeroU64>,
    pub crawl_delay_ms: u32,
    /// The end of the last rest that the server asked for.
    pub asked_rest: Moment,
    /// The end of any pause: one that was asked for, a backoff, or the pace.
    #[serde(skip)]
    pub rest_until: Moment,
    #[serde(skip)]
    pub twin: Option<OriginId>,
    #[serde(skip)]
    pub server: Option<ServerId>,
    #[serde(skip)]
    pub live: Option<Box<Live>>,
    #[serde(skip)]
    pub standing: Standing,
    #[serde(skip)]
    pub in_flight: u32,
    /// Rests since its last good reply.
    #[serde(skip)]
    pub rests: u8,
    /// Those of them that were for the whole host, and not for one URL.
    #[serde(skip)]
    pub outages: u8,
    #[serde(skip)]
    pub is_down: bool,
    /// Its address or its robots.txt is being fetched.
    #[serde(skip)]
    pub is_preparing: bool,
    #[serde(skip)]
    pub is_awake: bool,
    #[serde(skip)]
    pub waits_for_server: bool,
    /// Its earliest entry among the timers; the default for none.
    #[serde(skip)]
    pub alarm: Moment,
}

/// What an origin needs while it is being crawled. It can be dropped and made again.
#[derive(Default)]
pub(crate) struct Live {
    pub access: Access,
    pub limiter: Option<Arc<DefaultDirectRateLimiter>>,
    pub retries: BinaryHeap<Reverse<(Moment, Position)>>,
    /// Retries that have one attempt left. It is not spent until the host has shown that it is up.
    pub on_trial: Vec<(Moment, Position)>,
    /// Grows with each URL that fails as if the host were down; a good reply clears it.
    pub suspicion: u32,
    /// How often the host has been shown to be up, though URLs kept failing.
    pub acquittals: u32,
    /// URLs that are in flight or wait for a retry.
    pub claimed: u64,
    /// Its last failure was a 429 or 503, which is believed without a probe, up to a point.
    pub was_busy: bool,
    pub requests: u32,
    pub last_request: Moment,
    pub last_failure: Moment,
    pub keeps_connections: bool,
    pub is_spare: bool,
}

/// What may be requested of an origin.
#[derive(Default)]
pub(crate) enum Access {
    #[default]
    Unknown,
    /// robots.txt has moved to `url`.
    Redirected {
        url: String,
        hops: u8,
    },
    Known {
        robots: Robots,
        until: Moment,
    },
    /// It has a private address that no seed named.
    Forbidden,
}

impl Origin {
    pub fn lane_mut(&mut self, lane: Lane) -> &mut Queue {
        let index = self
            .lanes
            .binary_search_by_key(&lane, |&(lane, _)| lane)
            .unwrap_or_else(|index| {
                self.lanes.reserve_exact(1);
                self.lanes.insert(index, (lane, Queue::default()));
                index
            });
        &mut self.lanes[index].1
    }

    pub fn first_lane(&self) -> Option<Lane> {
        self.lanes.first().map(|&(lane, _)| lane)
    }

    pub fn has_retries(&self) -> bool {
        self.live
            .as_ref()
            .is_some_and(|live| !live.retries.is_empty() || !live.on_trial.is_empty())
    }

    pub fn crawl_delay(&self) -> Duration {
        Duration::from_millis(self.crawl_delay_ms.into())
    }
}

impl Live {
    /// The struct, its limiter, and the allocator's share.
    const BYTES: usize = 400;

    pub fn memory_bytes(&self) -> usize {
        match &self.access {
            Access::Known { robots, .. } => Self::BYTES + robots.memory_bytes(),
            _ => Self::BYTES,
        }
    }

    /// Whether so many URLs have failed in a row that the host may be down.
    pub fn is_suspect(&self) -> bool {
        self.suspicion >= SUSPECT << self.acquittals.min(20)
    }

    pub fn end_trial(&mut self) {
        self.retries.extend(self.on_trial.drain(..).map(Reverse));
    }
}
