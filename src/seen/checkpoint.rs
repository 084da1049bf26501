//! Saving a [`Seen`] together with the state around it.

use std::fs::File;
use std::thread;

use minicbor::Encode;
use serde::Serialize;

use super::published::publish_filter;
use super::{Seen, SeenSnapshot, Value};
use crate::bloom::ScalableBloom;
use crate::store::{At, Checkpoints, ChunkRef, Save, Store, StoreError};

impl<V: Value> Seen<V> {
    /// Saves the state at the last commit. `outputs` are the files that the journal vouches for. A
    /// checkpoint reads back as a [`SeenSnapshot`] and then `rest`.
    pub fn save<R: Serialize>(
        &mut self,
        store: &mut Store,
        save: Save,
        outputs: Vec<File>,
        rest: impl FnOnce() -> R,
        totals: &(impl Serialize + Encode<()>),
    ) -> Result<(), StoreError> {
        if store.since_checkpoint() == 0 {
            return Ok(());
        }
        let committed = store.journal.committed();
        store.start_sync(outputs)?;
        match save {
            Save::Sync => return self.publish(store, totals),
            Save::Checkpoint => {}
            Save::Close => self.exact.finish_merging()?,
        }
        let Self {
            filter,
            exact,
            chunks,
            ..
        } = self;
        // Nothing else is going on, so the files are written beside sled.
        let runs = thread::scope(|scope| {
            let write_files = || {
                let runs = exact.persist(committed)?;
                if save == Save::Close {
                    publish_filter(filter, &store.directory, committed)?;
                }
                Ok(runs)
            };
            let files = thread::Builder::new()
                .spawn_scoped(scope, write_files)
                .at(store.directory.path())?;
            let saved = save_chunks(filter, chunks, &mut store.checkpoints);
            saved.and(
                files
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        })?;
        let snapshot = SeenSnapshot {
            settings: self.settings,
            shape: self.filter.shape(),
            chunks: self.chunks.clone(),
            runs,
        };
        store.checkpoint(totals, &(snapshot, rest()))?;
        // Readers learn of the new runs before the old ones go.
        self.publish(store, totals)?;
        self.exact.sweep()
    }

    /// About how many bytes the next checkpoint writes: the open layer, half of the filter.
    pub fn checkpoint_cost(&self) -> u64 {
        self.filter.memory_bytes() / 2
    }
}

/// Writes the filter's changed chunks.
fn save_chunks(
    filter: &ScalableBloom,
    chunks: &mut Vec<Option<ChunkRef>>,
    checkpoints: &mut Checkpoints,
) -> Result<(), StoreError> {
    chunks.resize(filter.chunk_count(), None);
    let mut bytes = Vec::new();
    for (index, saved) in chunks.iter_mut().enumerate() {
        bytes.clear();
        filter.copy_chunk(index, &mut bytes);
        let unchanged = saved.map_or_else(
            || bytes.iter().all(|&byte| byte == 0),
            |chunk| chunk.holds(&bytes),
        );
        if !unchanged && let Some(old) = saved.replace(checkpoints.put(&bytes)?) {
            checkpoints.release(old);
        }
    }
    Ok(())
}
