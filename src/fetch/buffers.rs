//! Keeps the read buffers of HTTP/1 connections within a budget.
//!
//! hyper doubles a connection's buffer each time that a read fills it, and reqwest has no setting for
//! that. So only so many connections may read in large chunks at once, or lie idle after that.

use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::IDLE_TIMEOUT;

/// A chunk this large shows that the buffer is growing. A slow server never sends one.
pub(super) const LARGE_CHUNK: usize = 32 << 10;
const LARGEST_BUFFER: u64 = 408 << 10;

pub(super) struct ReadBuffers {
    most: usize,
    reading: Semaphore,
    /// By local address, the kept connections with large buffers, and when each was last used.
    kept: Mutex<HashMap<SocketAddr, Instant>>,
}

impl ReadBuffers {
    pub fn new(bytes: u64) -> Self {
        let most = (bytes / LARGEST_BUFFER).clamp(4, 1 << 16) as usize;
        Self {
            most,
            reading: Semaphore::new(most),
            kept: Mutex::default(),
        }
    }

    /// Waits until one more connection may read in large chunks. Meanwhile the kernel holds its data.
    pub async fn wait_for_room(&self) -> Option<SemaphorePermit<'_>> {
        self.reading.acquire().await.ok()
    }

    /// Notes that a connection with a large buffer is kept, and says whether the idle ones have to go.
    pub fn are_too_many_with(&self, connection: SocketAddr) -> bool {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.insert(connection, Instant::now());
        if kept.len() > self.most {
            kept.retain(|_, used| used.elapsed() < IDLE_TIMEOUT);
        }
        (kept.len() > self.most).then(|| kept.clear()).is_some()
    }
}
