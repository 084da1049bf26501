//! What an origin needs while it is being crawled: its pace, its robots.txt and its retries. It can
//! be dropped to save memory, and made again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::Duration;

use governor::DefaultDirectRateLimiter;
use governor::clock::Clock;

use super::health::CircuitBreaker;
use super::refusals::Refusals;
use super::robots_cache::Rules;
use crate::scope::Permission;
use crate::store::{Moment, Offset};

#[derive(Default)]
pub(super) struct Host {
    pub access: Access,
    pub limiter: Option<Arc<DefaultDirectRateLimiter>>,
    pub breaker: CircuitBreaker,
    pub refusals: Refusals,
    pub retries: BinaryHeap<Reverse<(Moment, Offset)>>,
    /// Retries that have one attempt left. It is not spent until the host has shown that it is up.
    pub last_attempts: Vec<(Moment, Offset)>,
    /// URLs that are in flight or wait for a retry.
    pub claimed: u64,
    /// The level of depth of the last of them that had one.
    pub level: u32,
    pub requests: u32,
    pub last_request: Moment,
    pub keeps_connections: bool,
    /// It is on the list of those that may be dropped.
    pub is_spare: bool,
}

/// What may be requested of an origin.
#[derive(Default)]
pub(super) enum Access {
    #[default]
    Unknown,
    /// robots.txt has moved to `url`.
    Redirected {
        url: String,
        hops: u8,
    },
    Known {
        rules: Rules,
        until: Moment,
    },
    /// It has a private address that no seed named.
    Forbidden,
    /// Its links were only to be checked, and it does not want that.
    TurnedAway,
}

impl Host {
    /// The struct, its limiter, and the allocator's share.
    const BYTES: usize = 400;

    pub fn memory_bytes(&self) -> usize {
        match &self.access {
            Access::Known {
                rules: Rules::Small(robots),
                ..
            } => Self::BYTES + robots.memory_bytes(),
            _ => Self::BYTES,
        }
    }

    pub fn permission(&self, path_and_query: &str, now: Moment) -> Permission {
        match &self.access {
            Access::TurnedAway => Permission::TurnedAway,
            Access::Forbidden => Permission::PrivateAddress,
            Access::Known { rules, until } if now < *until => {
                match rules.get().map(|robots| robots.allows(path_and_query)) {
                    Some(true) => Permission::Allowed,
                    Some(false) => Permission::Disallowed,
                    None => Permission::Unknown,
                }
            }
            _ => Permission::Unknown,
        }
    }

    /// Takes a turn of the pace, or says how long it is until the next.
    pub fn take_turn(&self) -> Result<(), Duration> {
        self.limiter.as_ref().map_or(Ok(()), |limiter| {
            let turn = limiter.check();
            turn.map_err(|not_until| not_until.wait_time_from(limiter.clock().now()))
        })
    }

    pub fn waiting_retries(&self) -> usize {
        self.retries.len() + self.last_attempts.len()
    }

    pub fn allow_last_attempts(&mut self) {
        self.retries
            .extend(self.last_attempts.drain(..).map(Reverse));
    }
}
