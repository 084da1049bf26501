//! The state that a crawl's entries lead to. A live crawl and a replay go through the same `apply`.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use foldhash::HashMap;

use super::learning::Learning;
use super::sinks::content_files;
use super::{Entry, Event, KeyState, Keys, Totals};
use crate::bloom::Fingerprint;
use crate::canon::Parts;
use crate::frontier::{Frontier, FrontierSettings, FrontierSnapshot};
use crate::learn::Learner;
use crate::scope::{Rooted, Roots};
use crate::seen::{Seen, SeenSettings, SeenSnapshot};
use crate::settings::ScopeKind;
use crate::store::{
    Checkpoints, Commit, Directory, Moment, Offset, Recover, Save, Store, StoreError, files,
};

/// Commits this close to the journal's last write may have reached the disk before their outputs.
const UNSYNCED: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(crate) struct StateSettings {
    pub seen: SeenSettings,
    pub frontier: FrontierSettings,
    pub scope: ScopeKind,
    /// For what is learned of the kinds of URL.
    pub learner_memory: u64,
    pub by_level: bool,
}

pub(super) struct CrawlState {
    pub keys: Keys,
    pub seen: Seen<KeyState>,
    pub frontier: Frontier,
    pub roots: Roots,
    pub learning: Learning,
    /// The redirects whose records are pending, by their `Index::Record`.
    pub pending: HashMap<Fingerprint, Offset>,
    pub totals: Totals,
    pub scope: ScopeKind,
    pub reconsiderations: u64,
    warc_folder: PathBuf,
    content_length: u64,
    last_written: Moment,
}

type Snapshot = (
    SeenSnapshot,
    FrontierSnapshot,
    Roots,
    Learner,
    HashMap<Fingerprint, Offset>,
);

impl CrawlState {
    pub fn apply(&mut self, offset: Offset, entry: &Entry) {
        for update in &entry.updates {
            let state = KeyState::new(update.status, offset);
            match update.is_new {
                true => self.seen.add(update.key, state),
                false => self.seen.exact.set(update.key, state),
            }
        }
        if self.learning.apply(&entry.event) {
            self.reconsider();
        }
        let frontier = &mut self.frontier;
        match &entry.event {
            Event::Queued { task, priority } => {
                let origin = frontier.origin(&task.url);
                frontier.push(origin, *priority, offset);
            }
            Event::Redirected {
                visit,
                is_pending: true,
                ..
            } => {
                self.pending
                    .insert(self.keys.record(&visit.page.url), offset);
                if visit.previous.is_none() {
                    let origin = frontier.origin(&visit.page.url);
                    frontier.count_page(origin);
                    frontier.set_answered(origin);
                }
            }
            Event::Recorded(visit) => {
                let was_counted = !self.pending.is_empty()
                    && self
                        .pending
                        .remove(&self.keys.record(&visit.page.url))
                        .is_some();
                let origin = frontier.origin(&visit.page.url);
                if visit.previous.is_none() && !was_counted {
                    frontier.count_page(origin);
                }
                if visit.page.status.is_some() {
                    frontier.set_answered(origin);
                }
                if visit.is_success() && visit.page.refresh_error.is_none() && !visit.is_refusal() {
                    frontier.add_good_page(origin, offset, visit.shows_session);
                }
            }
            Event::Root { url, rooted } => {
                self.roots.add(Parts::of(url), *rooted, self.scope);
                // Roots are only hashes, so this is how a seed's host is listed even if nothing on
                // it is queued. A worker lists only the hosts that it leases.
                if *rooted == Rooted::Seed && self.totals.worker.is_none() {
                    frontier.origin(url);
                }
            }
            Event::Granted { origin, secret } => self.roots.grant(*secret, origin),
            Event::Backoff { origin, until } => {
                let origin = frontier.origin(origin);
                frontier.set_asked_backoff(origin, *until);
            }
            Event::Pace { origin, delay } => {
                let origin = frontier.origin(origin);
                frontier.set_crawl_delay(origin, *delay);
            }
            _ => {}
        }
    }

    pub fn reconsider(&mut self) {
        self.totals.resume.must_reconsider = true;
        self.reconsiderations += 1;
    }

    /// Keeps memory within its budget. Call it after each commit.
    pub fn maintain(
        &mut self,
        committed: Offset,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError> {
        self.seen.exact.maintain(committed)?;
        self.frontier.maintain(checkpoints)
    }

    /// A checkpoint reads back as a [`Snapshot`].
    pub fn save(
        &mut self,
        store: &mut Store,
        save: Save,
        outputs: Vec<File>,
    ) -> Result<(), StoreError> {
        let rest = || {
            (
                self.frontier.snapshot(),
                &self.roots,
                &self.learning.learner,
                &self.pending,
            )
        };
        self.seen.save(store, save, outputs, rest, &self.totals)
    }

    fn new(directory: &Directory, settings: &StateSettings, seen: Seen<KeyState>) -> Self {
        let modified = std::fs::metadata(directory.journal()).and_then(|file| file.modified());
        Self {
            keys: Keys::new(&directory.identity),
            seen,
            frontier: Frontier::new(settings.frontier),
            roots: Roots::new(directory.identity.seed),
            learning: Learning {
                learner: Learner::default().within(settings.learner_memory),
                by_level: settings.by_level,
            },
            pending: HashMap::default(),
            totals: Totals::default(),
            scope: settings.scope,
            reconsiderations: 0,
            warc_folder: directory.warc(),
            content_length: content_files(directory)
                .map(|file| files::len_of(&file))
                .max()
                .unwrap_or(0),
            last_written: modified.map_or_else(|_| Moment::now(), Moment::from),
        }
    }
}

impl Recover for CrawlState {
    type Settings = StateSettings;
    type Event = Entry;
    type Totals = Totals;
    type Snapshot = Snapshot;

    fn empty(directory: &Directory, settings: &StateSettings) -> Result<Self, StoreError> {
        let seen = Seen::empty(&directory.runs(), directory.identity.seed, settings.seen)?;
        Ok(Self::new(directory, settings, seen))
    }

    fn restore(
        directory: &Directory,
        settings: &StateSettings,
        (seen, frontier, roots, learner, pending): Snapshot,
        totals: Totals,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError> {
        let seen = Seen::restore(&directory.runs(), settings.seen, seen, checkpoints)?;
        let frontier = Frontier::restore(settings.frontier, frontier, checkpoints)?;
        Ok(Self {
            frontier,
            roots,
            learning: Learning {
                learner: learner.within(settings.learner_memory),
                by_level: settings.by_level,
            },
            pending,
            totals,
            ..Self::new(directory, settings, seen)
        })
    }

    /// Older files may have been moved away on purpose, and that must not cut the journal.
    fn outputs_reach(&self, totals: &Totals) -> bool {
        let is_recent = self.last_written.since(totals.at) < UNSYNCED;
        // A compacted journal's first commit names all of an archive, whose files may have gone since.
        let grew = totals.archive_end != self.totals.archive_end
            && totals.generation == self.totals.generation;
        let lacks_archive = is_recent
            && grew
            && self.warc_folder.exists()
            && !totals.archive_end.is_on_disk(&self.warc_folder);
        let lacks_content = totals.content_length > self.content_length
            && self.content_length >= self.totals.content_length.max(1);
        !(lacks_archive || is_recent && lacks_content)
    }

    fn replay(
        &mut self,
        commit: Commit<Entry, Totals>,
        end: Offset,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError> {
        for (offset, entry) in &commit.events {
            self.apply(*offset, entry);
        }
        self.totals = commit.totals;
        self.maintain(end, checkpoints)
    }
}
