//! The exact set: a table in memory over sorted runs on disk. The newest entry wins.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::merge::Merge;
use super::run::{Run, RunInfo, Window};
use super::table::Table;
use super::{Fingerprint, Value};
use crate::store::{At, Position, StoreError, files};

/// With more runs than this, the writer waits for the merge.
const MOST_RUNS: usize = 16;
/// A merge of up to this many entries takes a moment, so closing waits for it.
const QUICK_MERGE: u64 = 2_000_000;

/// The runs, oldest first, and the part of the journal that they hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunList {
    runs: Vec<RunInfo>,
    /// Events from here on are not in the runs.
    pub covers: Position,
}

pub(crate) struct ExactSet<V: Value> {
    folder: PathBuf,
    table: Table<V>,
    most_entries: usize,
    runs: Vec<Arc<Run<V>>>,
    covers: Position,
    /// The runs that the last checkpoint names. They are on disk, and stay until the next one.
    durable: Vec<RunInfo>,
    merge: Option<Merge<V>>,
    window: Window,
    wanted: Vec<(Fingerprint, u32)>,
}

impl<V: Value> ExactSet<V> {
    /// Opens the listed runs, with a table of up to `memory` bytes. Changes nothing on disk.
    pub fn open(folder: &Path, list: RunList, memory: u64) -> Result<Self, StoreError> {
        let runs = list
            .runs
            .iter()
            .map(|&info| Run::open(folder, info).map(Arc::new));
        Ok(Self {
            folder: folder.into(),
            table: Table::new(),
            most_entries: (memory as usize / Table::<V>::BYTES_PER_ENTRY).max(1),
            runs: runs.collect::<Result<_, _>>()?,
            covers: list.covers,
            durable: list.runs,
            merge: None,
            window: Window::default(),
            wanted: Vec::new(),
        })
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
        self.wanted.clear();
        for (key, tag) in keys {
            match self.table.get(key) {
                Some(value) => found(tag, value),
                None if self.runs.is_empty() => {}
                None => self.wanted.push((key, tag)),
            }
        }
        self.wanted.sort_unstable_by_key(|&(key, _)| key);
        for run in self.runs.iter().rev() {
            run.find_sorted(&mut self.wanted, &mut self.window, &mut found)?;
        }
        Ok(())
    }

    pub fn set(&mut self, key: Fingerprint, value: V) {
        self.table.set(key, value);
    }

    /// Spills a full table and keeps the merges going. Call it after each commit, which ends at
    /// `committed`, and never between commits: a run must hold nothing that the journal lacks.
    pub fn maintain(&mut self, committed: Position) -> Result<(), StoreError> {
        if self.table.len() >= self.most_entries {
            self.spill(committed)?;
        }
        if self.runs.len() > MOST_RUNS || self.merge.as_ref().is_some_and(Merge::is_finished) {
            self.finish_merge()?;
        }
        if self.merge.is_none() {
            self.merge = Merge::start_if_due(&self.folder, &self.runs)?;
        }
        Ok(())
    }

    /// Ends the merge in progress, before the last checkpoint of a run of the program.
    pub fn settle(&mut self) -> Result<(), StoreError> {
        if let Some(long) = self
            .merge
            .take_if(|merge| merge.entries > QUICK_MERGE && !merge.is_finished())
        {
            long.cancel();
        }
        self.finish_merge()
    }

    /// Puts every entry in a run and every run on disk, for a checkpoint to name.
    pub fn persist(&mut self, committed: Position) -> Result<RunList, StoreError> {
        self.spill(committed)?;
        for run in self
            .runs
            .iter()
            .filter(|run| !self.durable.contains(&run.info))
        {
            run.sync()?;
        }
        files::if_present(files::sync_folder(&self.folder)).at(&self.folder)?;
        Ok(self.list())
    }

    /// Deletes the files that are not current runs. Call it when a checkpoint has just been saved
    /// or loaded.
    pub fn sweep(&mut self) -> Result<(), StoreError> {
        let retired = std::mem::replace(
            &mut self.durable,
            self.runs.iter().map(|run| run.info).collect(),
        );
        let mut stale: Vec<_> = retired.iter().map(RunInfo::file_name).collect();
        // A merge's output has no known name until it ends, so strays wait for a quiet moment.
        if self.merge.is_none() {
            let entries = files::if_present(fs::read_dir(&self.folder)).at(&self.folder)?;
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

    fn spill(&mut self, committed: Position) -> Result<(), StoreError> {
        if self.table.len() > 0 {
            fs::create_dir_all(&self.folder).at(&self.folder)?;
            let run = Run::write(
                &self.folder,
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
            .map(|run| run.info)
            .collect();
        let mut unneeded = replaced.iter().filter(|info| !self.durable.contains(info));
        unneeded.try_for_each(|info| self.remove(&info.file_name()))
    }

    fn remove(&self, name: &str) -> Result<(), StoreError> {
        let path = self.folder.join(name);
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
