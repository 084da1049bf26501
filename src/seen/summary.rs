//! What a writer tells readers, who never open sled.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ExactSet, RunList, Seen, Value};
use crate::bloom::LayerStats;
use crate::store::{Directory, Position, Scan, Store, StoreError};

/// How often a reader tries again when a merge has just deleted the runs that it was told of.
const ATTEMPTS: usize = 20;

/// How things stood at the commit that ends at `committed`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary<T> {
    pub committed: Position,
    pub runs: RunList,
    pub layers: Vec<LayerStats>,
    pub totals: T,
}

impl<V: Value> Seen<V> {
    /// Replaces the directory's summary. Call it about once a second.
    pub fn publish(&self, store: &Store, totals: &impl Serialize) -> Result<(), StoreError> {
        store.directory.write_summary(&Summary {
            committed: store.journal.committed(),
            runs: self.exact.list(),
            layers: self.filter.layers(),
            totals,
        })
    }
}

impl<T: Default + DeserializeOwned> Summary<T> {
    /// The last summary, with the totals of the journal's last commit, whose events are `E`.
    pub fn latest<E: DeserializeOwned>(directory: &Directory) -> Result<Self, StoreError> {
        let mut summary = Self::published(directory);
        let mut scan = Scan::open(&directory.journal(), summary.committed)?;
        while let Some(commit) = scan.next_commit::<E, T>()? {
            summary.totals = commit.totals;
        }
        summary.committed = scan.end();
        Ok(summary)
    }

    /// The published runs, and the journal from where they end. A reader applies that tail to them.
    pub fn exact_set<V: Value>(directory: &Directory) -> Result<(ExactSet<V>, Scan), StoreError> {
        let open = |runs: RunList| {
            let tail = Scan::open(&directory.journal(), runs.covers)?;
            Ok((ExactSet::open(&directory.runs(), runs, u64::MAX)?, tail))
        };
        for _ in 0..ATTEMPTS {
            match open(Self::published(directory).runs) {
                Err(_) => std::thread::sleep(std::time::Duration::from_millis(60)),
                opened => return opened,
            }
        }
        open(RunList::default())
    }

    /// One that is ahead of the journal, as after a power cut, is of no use.
    fn published(directory: &Directory) -> Self {
        let length = || std::fs::metadata(directory.journal()).map_or(0, |file| file.len());
        directory
            .read_summary()
            .filter(|summary: &Self| summary.committed.0 <= length())
            .unwrap_or_default()
    }
}
