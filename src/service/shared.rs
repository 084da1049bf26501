//! What all requests share. One lock around the set puts their changes in one order.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::Semaphore;

use super::body::BODIES_IN_FLIGHT_BYTES;
use super::gate::Gate;
use super::meters::Meters;
use crate::dedup::{Keyer, SeenSet};
use crate::store::StoreError;

pub(super) struct Shared {
    pub gate: Gate,
    pub meters: Meters,
    pub keyer: Keyer,
    /// One permit a byte.
    pub bodies: Arc<Semaphore>,
    slot: Mutex<Slot>,
}

enum Slot {
    Open(SeenSet),
    /// Memory may be ahead of the journal, so the set must not answer again.
    Failed(StoreError),
    Closed,
}

impl Shared {
    pub fn new(set: SeenSet, gate: Gate, meters: Meters) -> Self {
        let bodies = Arc::new(Semaphore::new(BODIES_IN_FLIGHT_BYTES));
        Self {
            gate,
            meters,
            keyer: set.keyer().clone(),
            bodies,
            slot: Mutex::new(Slot::Open(set)),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Slot> {
        self.slot.lock().unwrap_or_else(|poisoned| {
            let mut slot = poisoned.into_inner();
            *slot = Slot::Failed(StoreError::Io {
                path: "the set".into(),
                cause: std::io::Error::other("a request failed halfway"),
            });
            slot
        })
    }

    /// Runs `work` on the set, and blocks while another request has it. `None` if it is not open.
    pub fn with_set<T>(
        &self,
        work: impl FnOnce(&mut SeenSet) -> Result<T, StoreError>,
    ) -> Option<T> {
        let mut slot = self.lock();
        let Slot::Open(set) = &mut *slot else {
            return None;
        };
        work(set).map_err(|error| *slot = Slot::Failed(error)).ok()
    }

    /// Runs `work` where it may block. A client that hangs up does not cut it short.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let shared = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
    }

    /// Gets the last commits synced, updates the metrics, and reports a failure of the set.
    pub async fn resume(self: &Arc<Self>) -> Result<(), StoreError> {
        self.off_thread(|shared| {
            let stats = shared.with_set(|set| set.commit().map(|()| set.stats()));
            stats.map_or_else(
                || shared.close_now(),
                |stats| {
                    shared.meters.show(&stats);
                    Ok(())
                },
            )
        })
        .await
    }

    pub async fn close(self: &Arc<Self>) -> Result<(), StoreError> {
        self.off_thread(Self::close_now).await
    }

    fn close_now(&self) -> Result<(), StoreError> {
        match mem::replace(&mut *self.lock(), Slot::Closed) {
            Slot::Open(set) => set.close(),
            Slot::Failed(error) => Err(error),
            Slot::Closed => Ok(()),
        }
    }
}
