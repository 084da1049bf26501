//! The one writer of a crawl's directory: entries, commits, syncs and checkpoints.

use std::fs::File;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use super::state::{CrawlState, StateSettings};
use super::{Entry, Fact, Mark, Marking, State, Task, Totals, Visit};
use crate::bloom::Fingerprint;
use crate::frontier::{Frontier, Moment, Offer};
use crate::output::{Page, PageLines};
use crate::seen::Occasion;
use crate::store::{At, Directory, Position, SYNC_EVERY, Scan, Store, StoreError};
use crate::warc::{Archive, ArchiveEnd, Capture, Original, Stored};

/// What a kill can cost, besides the requests in flight.
const COMMIT_EVERY: Duration = Duration::from_millis(5);
const LARGE_COMMIT: usize = 1 << 20;

/// Reads as its [`CrawlState`], which changes only through [`Ledger::write`], but for the totals and
/// the frontier's schedule.
pub(crate) struct Ledger {
    state: CrawlState,
    lines: PageLines,
    archive: Option<Archive>,
    warc_folder: PathBuf,
    /// When the oldest change that is not committed was made.
    dirty_since: Option<Moment>,
    /// When the oldest commit that is not being synced was made.
    unsynced_since: Option<Moment>,
    /// For a caller who wants the pages: those written, and those committed.
    stream: Option<[Vec<Page>; 2]>,
    /// For a worker of a shared crawl: the keys and tickets that have left the frontier.
    settled: Option<Vec<Fingerprint>>,
    store: Store,
}

impl Ledger {
    pub fn open(directory: Directory, settings: &StateSettings) -> Result<Self, StoreError> {
        let (store, state) = Store::open::<CrawlState>(directory, settings)?;
        let lines = PageLines::open(&store.directory, state.totals.pages_length)?;
        let warc_folder = store.directory.warc();
        let mut ledger = Self {
            state,
            lines,
            archive: None,
            warc_folder,
            dirty_since: None,
            unsynced_since: None,
            stream: None,
            settled: None,
            store,
        };
        if ledger.lines.flush()? < ledger.totals.pages_length {
            ledger.rewrite_lines()?;
        }
        ledger.publish()?;
        Ok(ledger)
    }

    pub fn directory(&self) -> &Directory {
        &self.store.directory
    }

    /// Opens the archive if it is wanted or is there, so that a torn tail is always cut.
    pub fn open_archive(&mut self, wanted: bool) -> Result<(), StoreError> {
        if wanted || self.totals.archive_end != ArchiveEnd::default() && self.warc_folder.exists() {
            self.archive = Some(
                Archive::open(&self.warc_folder, self.totals.archive_end).at(&self.warc_folder)?,
            );
        }
        Ok(())
    }

    /// Each commit holds the totals whole.
    pub fn totals_mut(&mut self) -> &mut Totals {
        &mut self.state.totals
    }

    /// For what is in flight and when a host may be asked, which a resume works out afresh.
    pub fn frontier_mut(&mut self) -> &mut Frontier {
        &mut self.state.frontier
    }

    pub fn limit_table(&mut self, memory: u64) {
        self.state.seen.exact.limit_table(memory);
    }

    pub fn stream_pages(&mut self) {
        self.stream = Some(Default::default());
    }

    /// The pages that were committed since the last call, if they are streamed.
    pub fn take_pages(&mut self) -> Vec<Page> {
        self.stream
            .as_mut()
            .map(|[_, committed]| std::mem::take(committed))
            .unwrap_or_default()
    }

    pub fn track_settled(&mut self) {
        self.settled = Some(Vec::new());
    }

    pub fn has_settled(&self) -> bool {
        self.settled
            .as_ref()
            .is_some_and(|settled| !settled.is_empty())
    }

    pub fn take_settled(&mut self) -> Vec<Fingerprint> {
        self.settled
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Journals a fact and applies it.
    pub fn write(&mut self, fact: Fact, marks: Vec<Marking>) -> Result<(), StoreError> {
        let entry = Entry { fact, marks };
        let position = self.store.journal.append(&entry);
        self.state.apply(position, &entry);
        self.touch();
        if let Some(settled) = &mut self.settled {
            let is_settled = |state: State| !state.is_queued() && state != State::Noted;
            settled.extend(
                entry
                    .marks
                    .iter()
                    .filter(|mark| is_settled(mark.status.state))
                    .map(|mark| mark.key),
            );
        }
        if let Fact::Recorded(visit) = entry.fact {
            self.lines.push(&visit.page)?;
            if let Some([written, _]) = &mut self.stream {
                written.push(visit.page);
            }
        }
        Ok(())
    }

    pub fn archive(
        &mut self,
        capture: Capture,
        original: Option<&Original>,
    ) -> Result<Option<Stored>, StoreError> {
        self.archive
            .as_mut()
            .map(|archive| archive.write(capture, original))
            .transpose()
            .at(&self.warc_folder)
    }

    /// Asks for a commit soon, though no entry may have been written.
    pub fn touch(&mut self) {
        self.dirty_since.get_or_insert_with(Moment::now);
    }

    pub fn mark(&mut self, key: Fingerprint) -> Result<Option<Mark>, StoreError> {
        self.state.seen.exact.get(key)
    }

    /// The marks of keys that went through the filter, which rules out most of the new ones.
    pub fn marks(&mut self, keys: &[Fingerprint]) -> Result<Vec<Option<Mark>>, StoreError> {
        let mut marks = Vec::new();
        self.state.totals.counts.false_positives += self.state.seen.find(keys, &mut marks)?;
        Ok(marks)
    }

    pub fn fact(&self, position: Position) -> Result<Fact, StoreError> {
        self.store
            .journal
            .get::<Entry>(position)
            .map(|entry| entry.fact)
    }

    pub fn task(&self, position: Position) -> Result<Task, StoreError> {
        self.fact(position)?
            .into_task()
            .ok_or_else(|| self.store.journal.damaged(position))
    }

    /// The reply that a key or a note points at, if it points at one.
    pub fn visit_of(
        &mut self,
        key: Fingerprint,
    ) -> Result<Option<(Position, Box<Visit>)>, StoreError> {
        let Some(mark) = self.mark(key)? else {
            return Ok(None);
        };
        Ok(self
            .fact(mark.place())?
            .into_visit()
            .map(|visit| (mark.place(), visit)))
    }

    pub fn offer(&mut self, now: Moment) -> Result<Option<Offer>, StoreError> {
        self.state.frontier.offer(now, &mut self.store.checkpoints)
    }

    /// Reads the journal from `from` to its last commit.
    pub fn scan(&self, from: Position) -> Result<Scan, StoreError> {
        Scan::open(&self.store.directory.journal(), from)
    }

    /// Where the next entry will lie.
    pub fn end(&self) -> Position {
        self.store.journal.end()
    }

    /// When [`Ledger::tend`] next has something to do.
    pub fn next_duty(&self) -> Option<Moment> {
        let commit = self.dirty_since.map(|since| since + COMMIT_EVERY);
        commit
            .into_iter()
            .chain(self.unsynced_since.map(|since| since + SYNC_EVERY))
            .min()
    }

    /// Commits, syncs and checkpoints as each falls due, and says whether it synced. Call it only
    /// between pages, since a record and its links must commit together.
    pub fn tend(&mut self, now: Moment) -> Result<bool, StoreError> {
        let is_due = |since: Option<Moment>, every| since.is_some_and(|since| now >= since + every);
        if is_due(self.dirty_since, COMMIT_EVERY)
            || self.store.journal.pending_bytes() >= LARGE_COMMIT
        {
            self.commit()?;
            if self
                .store
                .checkpoint_is_due(self.seen.checkpoint_cost() + self.frontier.checkpoint_cost())
            {
                self.checkpoint(Occasion::Routine)?;
                return Ok(true);
            }
        }
        if !is_due(self.unsynced_since, SYNC_EVERY) {
            return Ok(false);
        }
        self.commit()?;
        if self.store.is_syncing() {
            self.unsynced_since = Some(now);
        } else {
            let outputs = self.take_unsynced()?;
            self.store.start_sync(outputs)?;
        }
        self.publish().map(|()| true)
    }

    /// Outputs first: a commit must never vouch for bytes that a kill could take.
    pub fn commit(&mut self) -> Result<(), StoreError> {
        if self.dirty_since.take().is_none() {
            return Ok(());
        }
        let totals = &mut self.state.totals;
        totals.at = Moment::now();
        totals.pages_length = self.lines.flush()?;
        if let Some(archive) = &mut self.archive {
            totals.archive_end = archive.flush().at(&self.warc_folder)?;
        }
        self.store.journal.commit(totals)?;
        self.unsynced_since.get_or_insert(totals.at);
        if let Some([written, committed]) = &mut self.stream {
            committed.append(written);
        }
        self.state
            .maintain(self.store.journal.committed(), &mut self.store.checkpoints)
    }

    /// Leaves the directory so that the next run has nothing to replay.
    pub fn close(&mut self) -> Result<(), StoreError> {
        self.commit()?;
        self.checkpoint(Occasion::Closing)?;
        self.archive
            .as_mut()
            .map_or(Ok(()), Archive::finish)
            .at(&self.warc_folder)
    }

    fn checkpoint(&mut self, occasion: Occasion) -> Result<(), StoreError> {
        let outputs = self.take_unsynced()?;
        self.state.checkpoint(&mut self.store, occasion, outputs)
    }

    /// The output files, which the caller is about to sync.
    fn take_unsynced(&mut self) -> Result<Vec<File>, StoreError> {
        let mut outputs = vec![self.lines.handle()?];
        if let Some(archive) = &mut self.archive {
            outputs.extend(archive.files_to_sync().at(&self.warc_folder)?);
        }
        self.unsynced_since = None;
        Ok(outputs)
    }

    fn publish(&self) -> Result<(), StoreError> {
        self.seen.publish(&self.store, &self.totals)
    }

    fn rewrite_lines(&mut self) -> Result<(), StoreError> {
        tracing::warn!(
            "pages.jsonl is shorter than the crawl left it; writing it again from the journal"
        );
        self.lines = PageLines::open(&self.store.directory, 0)?;
        let mut scan = self.scan(Position(0))?;
        while let Some(commit) = scan.next_commit::<Entry, Totals>()? {
            for (_, entry) in commit.events {
                if let Fact::Recorded(visit) = entry.fact {
                    self.lines.push(&visit.page)?;
                }
            }
            self.lines.flush()?;
        }
        Ok(())
    }
}

impl Deref for Ledger {
    type Target = CrawlState;

    fn deref(&self) -> &CrawlState {
        &self.state
    }
}
