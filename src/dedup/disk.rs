//! The journal of a set that lasts.

use super::Counts;
use super::state::{Event, State};
use crate::settings::{Settings, Withheld};
use crate::store::{Directory, Moment, Save, Store, StoreError};

/// The most keys in one event, which keeps the journal's records small.
const EVENT_KEYS: usize = 4096;

/// The directory behind a set that lasts.
pub(super) struct Disk {
    pub store: Store,
    /// The counts as the journal has them.
    counts: Counts,
}

impl Disk {
    pub fn open(directory: Directory, settings: &Settings) -> Result<(Self, State), StoreError> {
        let (store, state) = Store::open::<State>(directory, settings)?;
        settings.store(&store.directory, &Withheld::default())?;
        state.seen.publish(&store, &state.counts)?;
        let disk = Self {
            store,
            counts: state.counts.clone(),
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
        let due = self.store.due(Moment::now(), state.seen.checkpoint_cost());
        due.map_or(Ok(()), |save| state.save(&mut self.store, save))
    }

    fn write(&mut self, state: &State) -> Result<(), StoreError> {
        if self.store.journal.pending_bytes() > 0 || self.counts != state.counts {
            self.store.commit(&state.counts)?;
            self.counts = state.counts.clone();
        }
        Ok(())
    }

    pub fn close(mut self, state: &mut State) -> Result<(), StoreError> {
        self.write(state)?;
        state.save(&mut self.store, Save::Close)
    }
}
