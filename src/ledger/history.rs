//! Reads a crawl's directory, also while the crawl runs.

use std::path::Path;

use super::{Entry, Fact, Keys, Mark, Note, State, Totals};
use crate::bloom::Fingerprint;
use crate::canon::request_url;
use crate::seen::{ExactSet, Summary};
use crate::store::{Commit, Directory, Journal, Kind, Position, Scan, StoreError};

/// A crawl as it stood at its last commit when this was opened.
pub struct History {
    /// The directory.
    pub directory: Directory,
    /// Its way from URLs to fingerprints.
    pub keys: Keys,
    exact: ExactSet<Mark>,
    journal: Journal,
    end: Position,
}

impl History {
    /// Opens the exact set's runs, and applies the journal's tail to them.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let directory = Directory::read(path)?;
        directory.expect(Kind::Crawl)?;
        let (mut exact, mut tail) = Summary::<Totals>::exact_set(&directory)?;
        while let Some(commit) = tail.next_commit::<Entry, Totals>()? {
            for (position, entry) in commit.events {
                entry.marks.iter().for_each(|marking| {
                    exact.set(marking.key, Mark::new(marking.status, position))
                });
            }
        }
        let (keys, journal) = (
            Keys::new(&directory.identity),
            Journal::read(&directory.journal())?,
        );
        Ok(Self {
            directory,
            keys,
            exact,
            journal,
            end: tail.end(),
        })
    }

    /// The fingerprint of a URL's key, unless it is no http(s) URL.
    pub fn key(&self, url: &str) -> Option<Fingerprint> {
        let (key, _) = self.keys.of(&request_url(url).ok()?).ok()?;
        Some(key)
    }

    /// Calls `seen` with the tag of each key that was fetched, is queued or is held. A skipped URL
    /// does not count.
    pub(crate) fn find_seen(
        &mut self,
        keys: Vec<(Fingerprint, u32)>,
        mut seen: impl FnMut(u32),
    ) -> Result<(), StoreError> {
        self.exact.find(keys, |tag, mark| {
            if !matches!(mark.state(), State::Vacant | State::Forgotten) {
                seen(tag);
            }
        })
    }

    /// Where a key or a [`Note`] stands.
    pub fn mark(&mut self, key: Fingerprint) -> Result<Option<Mark>, StoreError> {
        self.exact.get(key)
    }

    /// The fact at a position.
    pub fn fact(&self, position: Position) -> Result<Fact, StoreError> {
        self.journal.get::<Entry>(position).map(|entry| entry.fact)
    }

    /// Whether the [`Fact::Recorded`] or [`Fact::Stopped`] at `position` is still the last word.
    pub fn is_current(&mut self, position: Position, fact: &Fact) -> Result<bool, StoreError> {
        let key = match fact {
            Fact::Recorded(visit) => self.keys.record(&visit.page.url),
            Fact::Stopped { task, reason } if reason.is_hold() => task.key,
            Fact::Stopped { task, .. } => Note::Refusal.on(task.key),
            _ => return Ok(false),
        };
        Ok(self.mark(key)?.is_some_and(|mark| mark.place() == position))
    }

    /// Every commit in order: its entries with their positions, and the totals after them.
    pub fn commits(&self) -> Result<Commits, StoreError> {
        Ok(Commits {
            scan: Scan::open(&self.directory.journal(), Position(0))?,
            end: self.end,
        })
    }
}

/// See [`History::commits`].
pub struct Commits {
    scan: Scan,
    end: Position,
}

impl Iterator for Commits {
    type Item = Result<Commit<Entry, Totals>, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.scan.end() >= self.end {
            return None;
        }
        self.scan
            .next_commit()
            .inspect_err(|_| self.end = Position(0))
            .transpose()
    }
}
