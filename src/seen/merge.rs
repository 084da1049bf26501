//! Merging runs in the background, so that a lookup has few to read.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use super::Value;
use super::run::{Cursor, Location, Run};
use crate::store::{At, StoreError};

pub(super) struct Merge<V> {
    /// The runs that the result replaces.
    pub inputs: Range<usize>,
    pub entries: u64,
    cancelled: Arc<AtomicBool>,
    job: JoinHandle<Result<Run<V>, StoreError>>,
}

impl<V: Value> Merge<V> {
    /// Starts on the newest runs if they have caught up with the one before them. Sizes then about
    /// double from run to run, so there are few runs and each entry is rewritten few times.
    pub fn start_if_due(
        location: &Location,
        runs: &[Arc<Run<V>>],
    ) -> Result<Option<Self>, StoreError> {
        let entries_from = |first: usize| {
            runs[first..]
                .iter()
                .map(|run| run.info.entries)
                .sum::<u64>()
        };
        let caught_up =
            |&first: &usize| runs[first].info.entries * 2 <= entries_from(first + 1) * 3;
        let Some(first) = (0..runs.len()).find(caught_up) else {
            return Ok(None);
        };
        let entries = entries_from(first);
        let cancelled = Arc::new(AtomicBool::new(false));
        let (inputs, target, stop) = (runs[first..].to_vec(), location.clone(), cancelled.clone());
        let work = move || merge(&target, &inputs, entries, &stop);
        let job = thread::Builder::new()
            .name("merge".into())
            .spawn(work)
            .at(&location.path())?;
        Ok(Some(Self {
            inputs: first..runs.len(),
            entries,
            cancelled,
            job,
        }))
    }

    pub fn is_finished(&self) -> bool {
        self.job.is_finished()
    }

    pub fn wait(self) -> Result<Run<V>, StoreError> {
        self.job
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Stops the work. The half-written file goes with the next sweep.
    pub fn cancel(self) {
        self.cancelled.store(true, Ordering::Relaxed);
        drop(self.wait());
    }
}

fn merge<V: Value>(
    location: &Location,
    runs: &[Arc<Run<V>>],
    entries: u64,
    cancelled: &AtomicBool,
) -> Result<Run<V>, StoreError> {
    // Newest first: of equal fingerprints, the stable sort leaves that one in front.
    let mut cursors: Vec<_> = runs.iter().rev().map(|run| run.cursor()).collect();
    let mut next = || {
        if cancelled.load(Ordering::Relaxed) {
            return Err(std::io::ErrorKind::Interrupted.into()).at(&location.path());
        }
        // Every run has been read as far as the least of these keys.
        let read = cursors
            .iter_mut()
            .map(Cursor::read_ahead)
            .collect::<Result<Vec<_>, _>>()?;
        let Some(last) = read.into_iter().flatten().min() else {
            return Ok(None);
        };
        let mut batch = Vec::new();
        for cursor in &mut cursors {
            batch.extend(cursor.take_through(last));
        }
        batch.sort_by_key(|&(key, _)| key);
        batch.dedup_by_key(|&mut (key, _)| key);
        Ok(Some(batch))
    };
    Run::write(location, entries, std::iter::from_fn(|| next().transpose()))
}
