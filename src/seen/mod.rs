//! The filter and the exact set behind one batch call, and a cache of recent answers for in front.
//!
//! The filter says "new" for certain and "seen" only as a maybe. The exact set resolves each maybe,
//! so a false positive costs one read and never a URL.

mod bins;
mod checkpoint;
pub(crate) mod entry;
mod exact;
mod merge;
mod published;
mod recent;
mod run;
mod sieve;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use exact::{ExactSet, RunList};
pub(crate) use published::PublishedFilter;
pub(crate) use recent::Recent;
pub(crate) use sieve::{Sieve, Sifted};
pub(crate) use summary::Summary;

use crate::bloom::{FilterSettings, FilterShape, Fingerprint, ScalableBloom, Seed};
use crate::store::{Checkpoints, ChunkRef, StoreError};

/// How far ahead of its work a batch asks for memory.
pub(crate) const PREFETCH_AHEAD: usize = 12;

/// What the exact set keeps beside a fingerprint.
pub(crate) trait Value: Copy + Default + Send + Sync + 'static {
    /// The low bytes of [`Value::to_bits`] that a run stores, eight at most.
    const BYTES: usize;
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

/// What it takes to make a [`Seen`].
#[derive(Clone, Copy)]
pub(crate) struct SeenSettings {
    pub filter: FilterSettings,
    /// For the exact set's table.
    pub memory: u64,
}

/// What a checkpoint holds of a [`Seen`].
#[derive(Serialize, Deserialize)]
pub(crate) struct SeenSnapshot {
    settings: FilterSettings,
    shape: FilterShape,
    /// `None` for a chunk with no bit set.
    chunks: Vec<Option<ChunkRef>>,
    runs: RunList,
}

/// Which keys have been seen, and a value for each.
pub(crate) struct Seen<V: Value> {
    settings: FilterSettings,
    pub filter: ScalableBloom,
    /// Holds every key of the filter. It may hold others, which are only ever asked of it directly.
    pub exact: ExactSet<V>,
    chunks: Vec<Option<ChunkRef>>,
}

impl<V: Value> Seen<V> {
    /// An empty set whose runs will go in `folder`, which is emptied.
    pub fn empty(folder: &Path, seed: Seed, settings: SeenSettings) -> Result<Self, StoreError> {
        let filter = ScalableBloom::new(settings.filter, seed)?;
        Self::assemble(folder, settings, filter, Vec::new(), RunList::default())
    }

    /// An empty set that spills to temporary files and is never checkpointed.
    pub fn temporary(seed: Seed, settings: SeenSettings) -> Result<Self, StoreError> {
        Ok(Self {
            settings: settings.filter,
            filter: ScalableBloom::new(settings.filter, seed)?,
            exact: ExactSet::temporary(settings.memory),
            chunks: Vec::new(),
        })
    }

    pub fn restore(
        folder: &Path,
        settings: SeenSettings,
        snapshot: SeenSnapshot,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError> {
        if snapshot.settings != settings.filter {
            return Err(checkpoints.damaged("it was made for other filter settings"));
        }
        let mut filter =
            ScalableBloom::from_shape(snapshot.shape).map_err(|why| checkpoints.damaged(why))?;
        for (index, chunk) in snapshot.chunks.iter().enumerate() {
            if let Some(chunk) = *chunk {
                filter
                    .load_chunk(index, &checkpoints.get(chunk)?)
                    .map_err(|why| checkpoints.damaged(why))?;
            }
        }
        Self::assemble(folder, settings, filter, snapshot.chunks, snapshot.runs)
    }

    fn assemble(
        folder: &Path,
        settings: SeenSettings,
        filter: ScalableBloom,
        chunks: Vec<Option<ChunkRef>>,
        runs: RunList,
    ) -> Result<Self, StoreError> {
        let mut exact = ExactSet::open(folder, runs, settings.memory)?;
        exact.sweep()?;
        Ok(Self {
            settings: settings.filter,
            filter,
            exact,
            chunks,
        })
    }

    /// Fills `values` with the value of each key, and returns the filter's false positives.
    /// A key that the caller adds while it goes through the batch shows in [`ExactSet::newest`].
    pub fn find(
        &mut self,
        keys: &[Fingerprint],
        values: &mut Vec<Option<V>>,
    ) -> Result<u64, StoreError> {
        values.clear();
        values.resize(keys.len(), None);
        let filter = &self.filter;
        keys.iter()
            .take(PREFETCH_AHEAD)
            .for_each(|&key| filter.prefetch(key));
        let (mut maybes, mut confirmed) = (0, 0);
        let is_maybe = |index: usize| {
            if let Some(&ahead) = keys.get(index + PREFETCH_AHEAD) {
                filter.prefetch(ahead);
            }
            let maybe = filter.may_contain(keys[index]);
            maybes += u64::from(maybe);
            maybe
        };
        self.exact.find_maybes(keys, is_maybe, |index, value| {
            values[index as usize] = Some(value);
            confirmed += 1;
        })?;
        Ok(maybes - confirmed)
    }

    /// Starts to fetch the memory that [`Seen::add`] will write for this key.
    pub fn prefetch_add(&self, key: Fingerprint) {
        self.filter.prefetch_add(key);
        self.exact.prefetch(key);
    }

    /// Adds a key that is not in the set.
    pub fn add(&mut self, key: Fingerprint, value: V) {
        self.filter.add(key);
        self.exact.set(key, value);
    }
}

/// Maps a uniform key onto `0..count`, keeping the keys' order.
fn scale(key: u128, count: u64) -> u64 {
    (((key >> 64) * u128::from(count)) >> 64) as u64
}
