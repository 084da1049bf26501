//! When a lasting set commits, syncs and checkpoints.

use std::time::Instant;

use super::Counts;
use super::state::{Event, State};
use crate::seen::Occasion;
use crate::settings::{Settings, Withheld};
use crate::store::{Directory, Position, SYNC_EVERY, Store, StoreError};

/// The most keys in one event, which keeps the journal's records small.
const EVENT_KEYS: usize = 4096;

/// The directory behind a set that lasts.
pub(super) struct Disk {
    pub store: Store,
    /// The counts as the journal has them.
    counts: Counts,
    synced: Position,
    synced_at: Instant,
}

impl Disk {
    pub fn open(directory: Directory, settings: &Settings) -> Result<(Self, State), StoreError> {
        let (store, state) = Store::open::<State>(directory, settings)?;
        settings.store(&store.directory, &Withheld::default())?;
        let committed = store.journal.committed();
        state.seen.publish(&store, &state.counts)?;
        let disk = Self {
            store,
            counts: state.counts.clone(),
            synced: committed,
            synced_at: Instant::now(),
        };
        Ok((disk, state))
    }

    /// Adds `items` to the next commit, as few events as will hold them.
    pub fn append<T>(&mut self, mut items: impl Iterator<Item = T>, event: fn(Vec<T>) -> Event) {
        loop {
            let some: Vec<T> = items.by_ref().take(EVENT_KEYS).collect();
            if some.is_empty() {
                return;
            }
            self.store.journal.append(&event(some));
        }
    }

    pub fn commit(&mut self, state: &mut State) -> Result<(), StoreError> {
        self.write(state)?;
        let committed = self.store.journal.committed();
        state.seen.exact.maintain(committed)?;
        if self.store.checkpoint_is_due(state.seen.checkpoint_cost()) {
            state.checkpoint(&mut self.store, Occasion::Routine)?;
        } else if self.synced_at.elapsed() >= SYNC_EVERY
            && self.synced != committed
            && !self.store.is_syncing()
        {
            self.store.start_sync(Vec::new())?;
            state.seen.publish(&self.store, &state.counts)?;
            (self.synced, self.synced_at) = (committed, Instant::now());
        }
        Ok(())
    }

    fn write(&mut self, state: &State) -> Result<(), StoreError> {
        if self.store.journal.pending_bytes() > 0 || self.counts != state.counts {
            self.store.journal.commit(&state.counts)?;
            self.counts = state.counts.clone();
        }
        Ok(())
    }

    pub fn close(mut self, state: &mut State) -> Result<(), StoreError> {
        self.write(state)?;
        state.checkpoint(&mut self.store, Occasion::Closing)
    }
}
