//! The state that a crawl's entries lead to. A live crawl and a replay go through the same `apply`.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use foldhash::HashMap;

use super::{Entry, Fact, Keys, Mark, Totals};
use crate::bloom::Fingerprint;
use crate::canon::Parts;
use crate::frontier::{Frontier, FrontierSettings, FrontierSnapshot, Moment};
use crate::scope::{Lessons, Rooted, Roots};
use crate::seen::{Occasion, Seen, SeenSettings, SeenSnapshot};
use crate::settings::ScopeKind;
use crate::store::{Checkpoints, Commit, Directory, Position, Recover, Store, StoreError};

/// Commits this close to the journal's last write may have reached the disk before their outputs.
const UNSYNCED: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(crate) struct StateSettings {
    pub seen: SeenSettings,
    pub frontier: FrontierSettings,
    pub scope: ScopeKind,
}

pub(crate) struct CrawlState {
    pub keys: Keys,
    pub seen: Seen<Mark>,
    pub frontier: Frontier,
    pub roots: Roots,
    pub lessons: Lessons,
    /// The redirects that are owed a record, by their `Note::Record`.
    pub owed: HashMap<Fingerprint, Position>,
    pub totals: Totals,
    scope: ScopeKind,
    warc_folder: PathBuf,
    last_written: Moment,
}

type Snapshot = (
    SeenSnapshot,
    FrontierSnapshot,
    Roots,
    Lessons,
    HashMap<Fingerprint, Position>,
    Totals,
);

impl CrawlState {
    pub(super) fn apply(&mut self, position: Position, entry: &Entry) {
        for marking in &entry.marks {
            let mark = Mark::new(marking.status, position);
            if marking.is_new {
                self.seen.add(marking.key, mark)
            } else {
                self.seen.exact.set(marking.key, mark)
            }
        }
        match &entry.fact {
            Fact::Queued { task, lane } => {
                let origin = self.frontier.origin(Parts::of(&task.url).origin());
                self.frontier.push(origin, *lane, position);
            }
            Fact::Redirected {
                visit, owed: true, ..
            } => {
                self.owed
                    .insert(self.keys.record(&visit.page.url), position);
                if visit.previous.is_none() {
                    let origin = self.frontier.origin(Parts::of(&visit.page.url).origin());
                    self.frontier.count_page(origin);
                }
            }
            Fact::Recorded(visit) => {
                let was_counted = !self.owed.is_empty()
                    && self
                        .owed
                        .remove(&self.keys.record(&visit.page.url))
                        .is_some();
                let origin = self.frontier.origin(Parts::of(&visit.page.url).origin());
                if visit.previous.is_none() && !was_counted {
                    self.frontier.count_page(origin);
                }
                if visit.is_success() {
                    self.frontier.set_good_page(origin, position);
                }
            }
            Fact::Root { url, rooted } => {
                self.roots.add(Parts::of(url), *rooted, self.scope);
                // Roots are only hashes, so this is how a seed's host is listed even if nothing on
                // it is queued. A worker lists only the hosts that it leases.
                if *rooted == Rooted::Seed && self.totals.worker.is_none() {
                    self.frontier.origin(Parts::of(url).origin());
                }
            }
            Fact::Compared {
                subject, sample, ..
            } => self.lessons.add(subject, *sample),
            Fact::Rest { origin, until } => {
                let origin = self.frontier.origin(origin);
                self.frontier.set_asked_rest(origin, *until);
            }
            Fact::Pace { origin, delay } => {
                let origin = self.frontier.origin(origin);
                self.frontier.set_crawl_delay(origin, *delay);
            }
            _ => {}
        }
    }

    /// Keeps memory within its budget. Call it after each commit.
    pub(super) fn maintain(
        &mut self,
        committed: Position,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError> {
        self.seen.exact.maintain(committed)?;
        self.frontier.maintain(checkpoints)
    }

    /// It reads back as a [`Snapshot`].
    pub(super) fn checkpoint(
        &mut self,
        store: &mut Store,
        occasion: Occasion,
        outputs: Vec<File>,
    ) -> Result<(), StoreError> {
        let rest = (
            self.frontier.snapshot(),
            &self.roots,
            &self.lessons,
            &self.owed,
            &self.totals,
        );
        (self.seen).checkpoint(store, occasion, outputs, rest, &self.totals)
    }

    fn new(directory: &Directory, settings: &StateSettings, seen: Seen<Mark>) -> Self {
        let modified = std::fs::metadata(directory.journal()).and_then(|file| file.modified());
        Self {
            keys: Keys::new(&directory.identity),
            seen,
            frontier: Frontier::new(settings.frontier),
            roots: Roots::new(directory.identity.seed),
            lessons: Lessons::default(),
            owed: HashMap::default(),
            totals: Totals::default(),
            scope: settings.scope,
            warc_folder: directory.warc(),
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
        (seen, frontier, roots, lessons, owed, totals): Snapshot,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError> {
        let seen = Seen::restore(&directory.runs(), settings.seen, seen, checkpoints)?;
        let frontier = Frontier::restore(settings.frontier, frontier, checkpoints)?;
        Ok(Self {
            frontier,
            roots,
            lessons,
            owed,
            totals,
            ..Self::new(directory, settings, seen)
        })
    }

    /// Older files may have been moved away on purpose, and that must not cut the journal.
    fn outputs_reach(&self, totals: &Totals) -> bool {
        let is_recent = self.last_written.since(totals.at) < UNSYNCED;
        let grew = totals.archive_end != self.totals.archive_end;
        !(is_recent && grew && self.warc_folder.exists())
            || totals.archive_end.is_on_disk(&self.warc_folder)
    }

    fn replay(
        &mut self,
        commit: Commit<Entry, Totals>,
        end: Position,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError> {
        for (position, entry) in &commit.events {
            self.apply(*position, entry);
        }
        self.totals = commit.totals;
        self.maintain(end, checkpoints)
    }
}
