//! What a writer tells readers, who never open sled.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ExactSet, RunList, Seen, Value};
use crate::bloom::LayerStats;
use crate::store::{Directory, Offset, Record, Scan, Store, StoreError, Unread, files};

/// How often a reader tries again when a merge has just deleted the runs that it was told of.
const ATTEMPTS: usize = 20;

/// How things stood at the commit that ends at `committed`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary<T> {
    pub committed: Offset,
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

impl<T: Default + DeserializeOwned + Record> Summary<T> {
    /// The last summary, with the totals of the journal's last commit.
    pub fn latest(directory: &Directory) -> Result<Self, StoreError> {
        let mut summary = Self::published(directory);
        let mut scan = Scan::open(&directory.journal(), summary.committed)?;
        while let Some(commit) = scan.next_commit::<Unread, T>()? {
            summary.totals = commit.totals;
        }
        summary.committed = scan.end();
        Ok(summary)
    }

    /// The exact set as of the last commit, and where that ends: the published runs, with `apply`
    /// called on each later event.
    pub fn exact_set<V: Value, E: Record>(
        directory: &Directory,
        apply: impl Fn(&mut ExactSet<V>, Offset, E),
    ) -> Result<(ExactSet<V>, Offset), StoreError> {
        let (mut exact, mut tail) = Self::open_runs(directory)?;
        while let Some(commit) = tail.next_commit::<E, Unread>()? {
            (commit.events.into_iter())
                .for_each(|(offset, event)| apply(&mut exact, offset, event));
        }
        Ok((exact, tail.end()))
    }

    /// The published runs, and the journal from where they end.
    fn open_runs<V: Value>(directory: &Directory) -> Result<(ExactSet<V>, Scan), StoreError> {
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
        directory
            .read_summary()
            .filter(|summary: &Self| summary.committed.0 <= files::len_of(&directory.journal()))
            .unwrap_or_default()
    }
}
