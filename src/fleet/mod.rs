//! A crawl's shared state in Redis or Valkey: the exact set, a queue for each host, the leases and
//! the counters. This module knows the wire and the scripts, and makes no decisions.
//!
//! The state is split by host into partitions. Each has one hash tag, and each script touches one
//! partition, so the same code runs on a cluster.

mod exchange;
mod messages;
mod server;

use std::time::Duration;

pub(crate) use exchange::Exchange;
pub(crate) use messages::{
    Ack, EntryId, FleetStatus, HostOrder, Known, Order, Pulled, Reply, Request, Spelling,
};
pub(crate) use server::Server;

use crate::canon::{Parts, without_www};

/// How long a host stays with a worker that has gone silent.
pub(crate) const LEASE: Duration = Duration::from_secs(15);

/// Part of the format: it decides where each key is.
pub(crate) const PARTITIONS: usize = 16;

/// Why a shared crawl cannot be joined. No message holds the server's URL, which may have a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FleetError {
    #[error("cannot use Redis: {0}")]
    Redis(String),
    #[error(
        "Redis may evict this crawl's keys, since its maxmemory-policy is {0}; set `maxmemory-policy noeviction`"
    )]
    Evicts(String),
    #[error(
        "Redis holds something under this crawl's keys that bloomcrawl did not write ({0}); choose another --name"
    )]
    Foreign(String),
    #[error("a crawl's --name has 1 to 64 letters, digits, dots, dashes or underscores")]
    BadName,
    #[error(
        "the shared crawl `{name}` has {theirs}, and this worker has {ours}; give it the same, or another --name"
    )]
    Differs {
        name: String,
        theirs: String,
        ours: String,
    },
    #[error(
        "this directory belongs to another crawl than the shared crawl `{0}`; give the worker a new --dir"
    )]
    OtherCrawl(String),
}

impl From<redis::RedisError> for FleetError {
    fn from(error: redis::RedisError) -> Self {
        // Anything else may pass: an outage, a failover, or a full server that is given more memory.
        let text = error.to_string();
        if text.contains("WRONGTYPE") {
            Self::Foreign(text)
        } else {
            Self::Redis(text)
        }
    }
}

/// Every spelling of a key must land in one partition, so `www.` is left out.
pub(crate) fn partition_of(authority: &str) -> usize {
    let site = without_www(authority);
    xxhash_rust::xxh3::xxh3_64(site.as_bytes()) as usize % PARTITIONS
}

/// What is leased: a host and port, under either scheme.
pub(crate) fn host_of(url: &str) -> &str {
    Parts::of(url).authority()
}
