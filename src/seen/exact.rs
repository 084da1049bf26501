//! The exact set: a table in memory over sorted runs on disk. The newest entry wins.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::merge::Merge;
use super::run::{Cursor, Location, Run, RunInfo, Window};
use super::table::Table;
use super::{Fingerprint, PREFETCH_AHEAD, Value};
use crate::store::{At, Offset, StoreError, files};

/// With more runs than this, the writer waits for the merge.
const MOST_RUNS: usize = 16;
/// A merge of up to this many entries takes a moment, so closing waits for it.
const QUICK_MERGE: u64 = 2_000_000;

/// The runs, oldest first, and the part of the journal that they hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunList {
    runs: Vec<RunInfo>,
    /// Events from here on are not in the runs.
    pub covers: Offset,
}

pub(crate) struct ExactSet<V: Value> {
    location: Location,
    table: Table<V>,
    /// The table's length after the last [`ExactSet::maintain`].
    maintained_len: usize,
    runs: Vec<Arc<Run<V>>>,
    covers: Offset,
    /// The runs that the last checkpoint names. They are on disk, and stay until the next one.
    durable: Vec<RunInfo>,
    merge: Option<Merge<V>>,
    window: Window,
}

impl<V: Value> ExactSet<V> {
    /// Opens the listed runs, with a table of up to `memory` bytes. Changes nothing on disk.
    pub fn open(folder: &Path, list: RunList, memory: u64) -> Result<Self, StoreError> {
        let runs = list
            .runs
            .iter()
            .map(|&info| Run::open(folder, info).map(Arc::new));
        let mut set = Self::temporary(memory);
        set.runs = runs.collect::<Result<_, _>>()?;
        (set.location, set.covers, set.durable) =
            (Location::Lasting(folder.into()), list.covers, list.runs);
        Ok(set)
    }

    /// An empty set that spills to temporary files.
    pub fn temporary(memory: u64) -> Self {
        Self {
            location: Location::Temporary,
            table: Table::new(memory),
            maintained_len: 0,
            runs: Vec::new(),
            covers: Offset::default(),
            durable: Vec::new(),
            merge: None,
            window: Window::default(),
        }
    }

    /// About the disk that this many entries take, between merges.
    pub fn disk_bytes_for(entries: u64) -> u64 {
        Run::<V>::bytes_for(entries)
    }

    /// About the size of the runs.
    pub fn run_bytes(&self) -> u64 {
        self.runs
            .iter()
            .map(|run| Run::<V>::bytes_for(run.info.entries))
            .sum()
    }

    /// Gives the table another limit. A table that is over it shrinks at its next spill.
    pub fn limit_table(&mut self, memory: u64) {
        self.table.limit_to(memory);
        if self.table.len() == 0 && self.table.memory_bytes() > memory {
            self.table.clear();
        }
    }

    /// Every entry in order, as a cursor for each run, oldest first. The table is spilled.
    /// Like [`ExactSet::maintain`], call it only right after a commit.
    pub(super) fn all_entries(
        &mut self,
        committed: Offset,
    ) -> Result<Vec<Cursor<'_, V>>, StoreError> {
        self.spill(committed)?;
        Ok(self.runs.iter().map(|run| run.cursor()).collect())
    }

    pub fn prefetch(&self, key: Fingerprint) {
        self.table.prefetch(key);
    }

    /// The value, if it was set since the last spill. Never reads the disk.
    pub fn newest(&self, key: Fingerprint) -> Option<V> {
        self.table.get(key)
    }

    pub fn get(&mut self, key: Fingerprint) -> Result<Option<V>, StoreError> {
        let mut value = None;
        self.find([(key, 0)], |_, found| value = Some(found))?;
        Ok(value)
    }

    /// Calls `found` with the tag and value of each of `keys` that is in the set.
    pub fn find(
        &mut self,
        keys: impl IntoIterator<Item = (Fingerprint, u32)>,
        mut found: impl FnMut(u32, V),
    ) -> Result<(), StoreError> {
        let mut wanted = Vec::new();
        for (key, tag) in keys {
            match self.table.get(key) {
                Some(value) => found(tag, value),
                None if self.runs.is_empty() => {}
                None => wanted.push((key, tag)),
            }
        }
        self.find_wanted(&mut wanted, found)
    }

    /// Like [`ExactSet::find`] for those of `keys` whose index `is_maybe` accepts, tagged with it.
    pub(super) fn find_maybes(
        &mut self,
        keys: &[Fingerprint],
        mut is_maybe: impl FnMut(usize) -> bool,
        mut found: impl FnMut(u32, V),
    ) -> Result<(), StoreError> {
        let mut wanted = Vec::new();
        keys.iter()
            .take(PREFETCH_AHEAD)
            .for_each(|&key| self.prefetch(key));
        for (index, &key) in keys.iter().enumerate() {
            if let Some(&ahead) = keys.get(index + PREFETCH_AHEAD) {
                self.prefetch(ahead);
            }
            if is_maybe(index) {
                match self.table.get(key) {
                    Some(value) => found(index as u32, value),
                    None if self.runs.is_empty() => {}
                    None => wanted.push((key, index as u32)),
                }
            }
        }
        self.find_wanted(&mut wanted, found)
    }

    /// Looks in the newest run first, and in each older one for what is still missing.
    fn find_wanted(
        &mut self,
        mut wanted: &mut [(Fingerprint, u32)],
        mut found: impl FnMut(u32, V),
    ) -> Result<(), StoreError> {
        // As much of a key as decides where it lies in a run.
        wanted.sort_unstable_by_key(|(key, _)| (key.0 >> 64) as u64);
        for run in self.runs.iter().rev() {
            wanted = run.find_sorted(wanted, &mut self.window, &mut found)?;
        }
        Ok(())
    }

    pub fn set(&mut self, key: Fingerprint, value: V) {
        self.table.set(key, value);
    }

    /// Spills a full table and keeps the merges going. Call it after each commit, which ends at
    /// `committed`, and never between commits: a run must hold nothing that the journal lacks.
    pub fn maintain(&mut self, committed: Offset) -> Result<(), StoreError> {
        // The next batch is taken to add as much as the last, and must fit too.
        let added = self.table.len().saturating_sub(self.maintained_len);
        if self.table.len() + added >= self.table.capacity() {
            self.spill(committed)?;
        }
        self.maintained_len = self.table.len();
        if self.runs.len() > MOST_RUNS || self.merge.as_ref().is_some_and(Merge::is_finished) {
            self.finish_merge()?;
        }
        if self.merge.is_none() {
            self.merge = Merge::start_if_due(&self.location, &self.runs)?;
        }
        Ok(())
    }

    /// Ends the merge in progress, before the last checkpoint of a run of the program.
    pub fn finish_merging(&mut self) -> Result<(), StoreError> {
        if let Some(long) = self
            .merge
            .take_if(|merge| merge.entries > QUICK_MERGE && !merge.is_finished())
        {
            long.cancel();
        }
        self.finish_merge()
    }

    /// Puts every entry in a run and every run on disk, for a checkpoint to name.
    pub fn persist(&mut self, committed: Offset) -> Result<RunList, StoreError> {
        self.spill(committed)?;
        for run in self
            .runs
            .iter()
            .filter(|run| !self.durable.contains(&run.info))
        {
            run.sync()?;
        }
        if let Location::Lasting(folder) = &self.location {
            files::if_present(files::sync_folder(folder)).at(folder)?;
        }
        Ok(self.list())
    }

    /// Deletes the files that are not current runs. Call it when a checkpoint has just been saved
    /// or loaded.
    pub fn sweep(&mut self) -> Result<(), StoreError> {
        let Location::Lasting(folder) = &self.location else {
            return Ok(());
        };
        let retired = std::mem::replace(
            &mut self.durable,
            self.runs.iter().map(|run| run.info).collect(),
        );
        let mut stale: Vec<_> = retired.iter().map(RunInfo::file_name).collect();
        // A merge's output has no known name until it ends, so strays wait for a quiet moment.
        if self.merge.is_none() {
            let entries = files::if_present(fs::read_dir(folder)).at(folder)?;
            stale = entries
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok())
                .collect();
        }
        stale.retain(|name| self.durable.iter().all(|info| info.file_name() != *name));
        stale.iter().try_for_each(|name| self.remove(name))
    }

    pub fn list(&self) -> RunList {
        RunList {
            runs: self.runs.iter().map(|run| run.info).collect(),
            covers: self.covers,
        }
    }

    fn spill(&mut self, committed: Offset) -> Result<(), StoreError> {
        if self.table.len() > 0 {
            let run = Run::write(
                &self.location,
                self.table.len() as u64,
                self.table.sorted().map(Ok),
            )?;
            self.runs.push(Arc::new(run));
            self.table.clear();
        }
        self.covers = committed;
        Ok(())
    }

    fn finish_merge(&mut self) -> Result<(), StoreError> {
        let Some(merge) = self.merge.take() else {
            return Ok(());
        };
        let inputs = merge.inputs.clone();
        let replaced: Vec<_> = self
            .runs
            .splice(inputs, [Arc::new(merge.wait()?)])
            .collect();
        for run in replaced
            .iter()
            .filter(|run| !self.durable.contains(&run.info))
        {
            self.remove(&run.info.file_name())?;
        }
        files::close_aside(replaced);
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<(), StoreError> {
        let Location::Lasting(folder) = &self.location else {
            return Ok(());
        };
        let path = folder.join(name);
        files::if_present(fs::remove_file(&path))
            .at(&path)
            .map(drop)
    }
}

impl<V: Value> Drop for ExactSet<V> {
    fn drop(&mut self) {
        if let Some(merge) = self.merge.take() {
            merge.cancel();
        }
    }
}
