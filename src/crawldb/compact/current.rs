//! A first pass over the journal, which finds what no later entry has replaced.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::bloom::Fingerprint;
use crate::crawldb::{CrawlDb, Entry, Event, KeyState};
use crate::store::{Offset, StoreError, Unread};

/// The exact set reads neighbouring keys together, so a large batch costs far less than its keys would one by one.
const BATCH: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Current {
    /// For each update of the journal in turn, whether its key still points at its entry.
    updates: VecDeque<bool>,
    /// By [`subject`], the newest event.
    newest: HashMap<Fingerprint, Offset>,
    has_links: bool,
}

impl Current {
    pub fn of(db: &mut CrawlDb) -> Result<Self, StoreError> {
        let (mut current, mut batch, mut scan) = (Self::default(), Vec::new(), db.scan(Offset(0))?);
        while let Some(commit) = scan.next_commit::<Entry, Unread>()? {
            for (offset, entry) in commit.events {
                current
                    .newest
                    .extend(subject(db, &entry).map(|subject| (subject, offset)));
                current.has_links |= matches!(entry.event, Event::Links { .. });
                batch.extend(entry.updates.iter().map(|update| (update.key, offset)));
            }
            if batch.len() >= BATCH {
                current.look_up(db, &batch)?;
                batch.clear();
            }
        }
        current.look_up(db, &batch)?;
        Ok(current)
    }

    /// Whether the journal's next update still counts. Call it once for each, in their order.
    pub fn next_update(&mut self) -> bool {
        self.updates
            .pop_front()
            .expect("the journal is locked, so both passes see the same updates")
    }

    pub fn is_used_up(&self) -> bool {
        self.updates.is_empty()
    }

    /// Whether an event is the last about its [`subject`].
    pub fn is_newest(&self, db: &CrawlDb, offset: Offset, entry: &Entry) -> bool {
        subject(db, entry).is_some_and(|subject| self.newest.get(&subject) == Some(&offset))
    }

    /// The newest list of links under this `Index::Links`.
    pub fn links(
        &self,
        db: &mut CrawlDb,
        index: Fingerprint,
    ) -> Result<Option<Offset>, StoreError> {
        let known = if self.has_links {
            db.state_of(index)?
        } else {
            None
        };
        Ok(known
            .map(KeyState::offset)
            .or(self.newest.get(&index).copied()))
    }

    fn look_up(
        &mut self,
        db: &mut CrawlDb,
        batch: &[(Fingerprint, Offset)],
    ) -> Result<(), StoreError> {
        let (start, keys) = (self.updates.len(), batch.iter().map(|&(key, _)| key));
        self.updates.resize(start + batch.len(), false);
        db.state.seen.exact.find(keys.zip(0..), |index, known| {
            self.updates[start + index as usize] = known.offset() == batch[index as usize].1
        })
    }
}

/// What an event is about, if a later one replaces it without the exact set knowing.
fn subject(db: &CrawlDb, entry: &Entry) -> Option<Fingerprint> {
    let of = |kind: &str, name: &str| Some(db.keys().spelling(&format!("{kind} {name}")));
    match &entry.event {
        Event::Backoff { origin, .. } => of("backoff", origin),
        Event::Pace { origin, .. } => of("pace", origin),
        Event::Sitemap { task, .. } => of("sitemap", &task.url),
        // Earlier releases did not index these.
        Event::Links { from, .. } if entry.updates.is_empty() => Some(db.keys().links(from)),
        _ => None,
    }
}
