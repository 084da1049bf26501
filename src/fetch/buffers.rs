//! Keeps the read buffers of HTTP/1 connections within a budget.
//!
//! hyper doubles a connection's buffer each time that a read fills it, and reqwest has no setting for
//! that. So while replies are large, fewer requests run at once and fewer connections are kept.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use tokio::time::Instant;

use super::IDLE_TIMEOUT;

/// After a body this large on the wire, a connection's buffer counts as large.
pub(super) const LARGE_BODY: u64 = 128 << 10;
const LARGEST_BUFFER: usize = 408 << 10;
/// While a chunk of one buffer is being copied, its connection may already read into another.
const MOST_IN_USE: usize = 2 * LARGEST_BUFFER;
const FEWEST_REQUESTS: usize = 4;

pub(super) struct ReadBuffers {
    /// For the idle connections, and twice over for those in use.
    budget: usize,
    /// A moving average of the buffers of recent pages, which starts from the worst.
    usual: AtomicUsize,
    /// By local address, the kept connections with large buffers, and when each was last used.
    kept: Mutex<HashMap<SocketAddr, Instant>>,
}

impl ReadBuffers {
    pub fn new(budget: u64) -> Self {
        Self {
            budget: budget.min(1 << 30) as usize,
            usual: MOST_IN_USE.into(),
            kept: Mutex::default(),
        }
    }

    /// How many requests may be in flight now.
    pub fn room(&self) -> usize {
        (self.budget * 2 / self.usual.load(Relaxed).max(1)).max(FEWEST_REQUESTS)
    }

    /// A buffer grows to twice what has come through it.
    pub fn note_page(&self, wire_bytes: u64) {
        self.usual.update(Relaxed, Relaxed, |usual| {
            (usual * 7 + (wire_bytes * 2).min(MOST_IN_USE as u64) as usize) / 8
        });
    }

    /// Notes that a connection with a large buffer is kept, and says whether the idle ones have to go.
    pub fn are_too_many_with(&self, connection: SocketAddr) -> bool {
        let (most, mut kept) = (
            (self.budget / LARGEST_BUFFER).max(FEWEST_REQUESTS),
            self.kept.lock().unwrap_or_else(PoisonError::into_inner),
        );
        kept.insert(connection, Instant::now());
        if kept.len() > most {
            kept.retain(|_, used| used.elapsed() < IDLE_TIMEOUT);
        }
        (kept.len() > most).then(|| kept.clear()).is_some()
    }
}
