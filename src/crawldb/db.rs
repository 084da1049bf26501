//! The one writer of a crawl's directory: lookups, commits and checkpoints. What it holds changes
//! only through the named moves in `moves` and `records`.

use std::time::Duration;

use super::notable::Notable;
use super::sinks::{LineSink, Sink, Sinks};
use super::state::{CrawlState, StateSettings};
use super::{
    Entry, Event, Index, KeyState, Keys, Progress, ResumeState, Task, Totals, Update, UrlState,
    Visit,
};
use crate::bloom::Fingerprint;
use crate::frontier::{Candidate, Frontier};
use crate::output::Page;
use crate::scope::Roots;
use crate::store::{At, Directory, Moment, Offset, Save, Scan, Store, StoreError, Unread, files};
use crate::warc::Warcinfo;

/// What a kill can cost, besides the requests in flight: this time, or this many replies.
const COMMIT_EVERY: Duration = Duration::from_millis(5);
const MOST_UNCOMMITTED_REPLIES: u32 = 64;
const LARGE_COMMIT: usize = 1 << 20;

pub(crate) struct CrawlDb {
    pub(super) state: CrawlState,
    pub(super) sinks: Sinks,
    /// When the oldest change that is not committed was made.
    dirty_since: Option<Moment>,
    uncommitted_replies: u32,
    /// The journal was empty when this run began.
    is_first_run: bool,
    /// For a worker of a shared crawl: the keys and chain ids that have left the frontier.
    pub dequeued: Option<Vec<Fingerprint>>,
    pub notable: Notable,
    store: Store,
}

impl CrawlDb {
    pub fn open(
        directory: Directory,
        settings: &StateSettings,
        warcinfo: Option<Warcinfo>,
    ) -> Result<Self, StoreError> {
        let (store, state) = Store::open::<CrawlState>(directory, settings)?;
        let mut db = Self {
            sinks: Sinks::open(&store.directory, &state.totals, warcinfo)?,
            state,
            dirty_since: None,
            uncommitted_replies: 0,
            is_first_run: store.journal.end() == Offset(0),
            dequeued: None,
            notable: Notable::default(),
            store,
        };
        // A compaction that was stopped may have left the new lines beside the old journal.
        let leftovers = db.directory().compacting();
        if db.sinks.lines.0.flush()? < db.totals().pages_length || leftovers.exists() {
            db.rewrite_lines()?;
            files::if_present(std::fs::remove_dir_all(&leftovers)).at(&leftovers)?;
        }
        db.state.seen.publish(&db.store, db.totals())?;
        Ok(db)
    }

    pub fn directory(&self) -> &Directory {
        &self.store.directory
    }

    pub fn is_first_run(&self) -> bool {
        self.is_first_run
    }

    pub fn keys(&self) -> &Keys {
        &self.state.keys
    }

    pub fn roots(&self) -> &Roots {
        &self.state.roots
    }

    pub fn totals(&self) -> &Totals {
        &self.state.totals
    }

    pub fn progress(&self) -> Progress {
        Progress {
            totals: self.totals().clone(),
            layers: self.state.seen.filter.layers(),
        }
    }

    pub fn frontier(&self) -> &Frontier {
        &self.state.frontier
    }

    /// For what is in flight and when a host may be asked, which a resume works out afresh.
    pub fn frontier_mut(&mut self) -> &mut Frontier {
        &mut self.state.frontier
    }

    pub fn next_candidate(&mut self, now: Moment) -> Result<Option<Candidate>, StoreError> {
        self.state
            .frontier
            .next_candidate(now, &mut self.store.checkpoints)
    }

    pub fn limit_table(&mut self, memory: u64) {
        self.state.seen.exact.limit_table(memory);
    }

    pub fn stream_pages(&mut self) {
        (self.sinks.stream.is_wanted, self.sinks.content.reads_back) = (true, true);
    }

    /// The pages that were committed since the last call, if they are streamed.
    pub fn take_pages(&mut self) -> Vec<Page> {
        std::mem::take(&mut self.sinks.stream.committed)
    }

    pub fn state_of(&mut self, key: Fingerprint) -> Result<Option<KeyState>, StoreError> {
        self.state.seen.exact.get(key)
    }

    /// The states of keys that went through the filter, which rules out most of the new ones.
    pub fn states_of(&mut self, keys: &[Fingerprint]) -> Result<Vec<Option<KeyState>>, StoreError> {
        let mut states = Vec::new();
        self.state.seen.find(keys, &mut states)?;
        Ok(states)
    }

    /// Where a spelling of this key is skipped, if one is.
    pub fn skip_of(&mut self, key: Fingerprint) -> Result<Option<KeyState>, StoreError> {
        let index = Index::Skipped.on(key);
        let skipped = self
            .state
            .seen
            .filter
            .may_contain(index)
            .then(|| self.state_of(index));
        Ok(skipped
            .transpose()?
            .flatten()
            .filter(|skipped| skipped.is_claimed()))
    }

    /// A key's state if it has changed lately, as since [`CrawlDb::states_of`]. It reads no file.
    pub fn recent_state_of(&self, key: Fingerprint) -> Option<KeyState> {
        self.state.seen.exact.newest(key)
    }

    pub fn event(&self, offset: Offset) -> Result<Event, StoreError> {
        self.store
            .journal
            .get::<Entry>(offset)
            .map(|entry| entry.event)
    }

    pub fn task(&self, offset: Offset) -> Result<Task, StoreError> {
        let task = self.event(offset)?.into_task();
        task.ok_or_else(|| self.store.journal.damaged(offset))
    }

    /// The reply that a key or an index entry points at, if it points at one.
    pub fn visit_of(
        &mut self,
        key: Fingerprint,
    ) -> Result<Option<(Offset, Box<Visit>)>, StoreError> {
        let Some(offset) = self.state_of(key)?.map(KeyState::offset) else {
            return Ok(None);
        };
        Ok(self
            .event(offset)?
            .into_visit()
            .map(|visit| (offset, visit)))
    }

    /// Commits, and reads the journal from `from` to there.
    pub fn scan(&mut self, from: Offset) -> Result<Scan, StoreError> {
        self.commit()?;
        Scan::open(&self.store.directory.journal(), from)
    }

    /// Where the next entry will lie.
    pub fn end(&self) -> Offset {
        self.store.journal.end()
    }

    /// Notes that something has changed which may release a skipped or held URL.
    pub fn reconsider(&mut self) {
        self.state.reconsider();
        self.touch();
    }

    /// How often that has been noted in this run.
    pub fn reconsiderations(&self) -> u64 {
        self.state.reconsiderations
    }

    /// Changes what the next run is told.
    pub fn set_resume_state(&mut self, change: impl FnOnce(&mut ResumeState)) {
        let before = self.state.totals.resume;
        change(&mut self.state.totals.resume);
        if self.state.totals.resume != before {
            self.touch();
        }
    }

    /// Journals an event and applies it.
    pub(super) fn write(&mut self, event: Event, updates: Vec<Update>) -> Result<(), StoreError> {
        // Asked just before a key goes in, as the predicted error assumes. A batch's own answers are older.
        let is_mistaken =
            |update: &&Update| update.is_new && self.state.seen.filter.may_contain(update.key);
        self.state.totals.counts.false_positives +=
            updates.iter().filter(is_mistaken).count() as u64;
        let entry = Entry { event, updates };
        let offset = self.store.journal.append(&entry);
        self.state.apply(offset, &entry);
        self.touch();
        self.notable.note(offset, &entry.event);
        if let Some(dequeued) = &mut self.dequeued {
            let has_left = |state: UrlState| !state.is_queued() && state != UrlState::Indexed;
            let updates = entry
                .updates
                .iter()
                .filter(|update| has_left(update.status.state));
            dequeued.extend(updates.map(|update| update.key));
        }
        self.uncommitted_replies += u32::from(matches!(
            entry.event,
            Event::Recorded(_) | Event::Redirected { .. }
        ));
        Ok(())
    }

    /// Asks for a commit soon, though no entry may have been written.
    pub(super) fn touch(&mut self) {
        self.dirty_since.get_or_insert_with(Moment::now);
    }

    /// When [`CrawlDb::flush`] next has something to do.
    pub fn next_flush(&self) -> Option<Moment> {
        let commit = self.dirty_since.map(|since| since + COMMIT_EVERY);
        commit.into_iter().chain(self.store.next_sync()).min()
    }

    /// Commits, syncs and checkpoints as each falls due, and says whether it synced. Call it only
    /// between pages, since a record and its links must commit together.
    pub fn flush(&mut self, now: Moment) -> Result<bool, StoreError> {
        let is_large = self.store.journal.pending_bytes() >= LARGE_COMMIT
            || self.uncommitted_replies >= MOST_UNCOMMITTED_REPLIES;
        if !is_large && self.next_flush().is_none_or(|due| now < due) {
            return Ok(false);
        }
        self.commit()?;
        let cost = self.state.seen.checkpoint_cost()
            + self.state.frontier.checkpoint_cost()
            + self.learner_bytes();
        self.store
            .due(now, cost)
            .map_or(Ok(false), |save| self.save(save).map(|()| true))
    }

    /// Sinks first: a commit must never vouch for bytes that a kill could take.
    pub fn commit(&mut self) -> Result<(), StoreError> {
        if self.dirty_since.is_none() {
            return Ok(());
        }
        self.commit_at(Moment::now())
    }

    pub(super) fn commit_at(&mut self, at: Moment) -> Result<(), StoreError> {
        (
            self.state.totals.at,
            self.uncommitted_replies,
            self.dirty_since,
        ) = (at, 0, None);
        self.sinks
            .each()
            .try_for_each(|sink| sink.flush(&mut self.state.totals))?;
        self.store.commit(&self.state.totals)?;
        self.sinks.each().for_each(Sink::committed);
        self.state
            .maintain(self.store.journal.committed(), &mut self.store.checkpoints)
    }

    /// Leaves the directory so that the next run has nothing to replay.
    pub fn close(&mut self) -> Result<(), StoreError> {
        self.commit()?;
        self.save(Save::Close)?;
        self.sinks.each().try_for_each(Sink::finish)
    }

    /// Closes sled and every file, and keeps the lock.
    pub(super) fn into_directory(self) -> Directory {
        self.store.directory
    }

    fn save(&mut self, save: Save) -> Result<(), StoreError> {
        let mut files = Vec::new();
        for sink in self.sinks.each() {
            files.extend(sink.files_to_sync()?);
        }
        self.state.save(&mut self.store, save, files)
    }

    fn rewrite_lines(&mut self) -> Result<(), StoreError> {
        tracing::warn!(
            "pages.jsonl may not be as the crawl left it; writing it again from the journal"
        );
        self.sinks.lines = LineSink::open(&self.store.directory, 0)?;
        let mut scan = self.scan(Offset(0))?;
        while let Some(commit) = scan.next_commit::<Entry, Unread>()? {
            for (_, entry) in commit.events {
                if let Event::Recorded(visit) = entry.event {
                    self.sinks.lines.0.push_line(&visit.page)?;
                }
            }
            self.sinks.lines.0.flush()?;
        }
        self.touch();
        self.commit()
    }
}
