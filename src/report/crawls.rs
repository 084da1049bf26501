//! One or more crawl directories, read as one crawl.
//!
//! Each directory has its own hash seed, so only a URL's text passes from one to another.

use std::path::{Path, PathBuf};

use crate::bloom::Fingerprint;
use crate::canon::{UrlError, request_url};
use crate::crawldb::{Event, History, Index, UrlState, Visit};
use crate::output::Page;
use crate::scope::Reason;
use crate::settings::{Layers, Settings, SettingsError};
use crate::store::{At, Offset, StoreError};

/// The directories of one shared crawl, or of separate crawls. They may still be running.
pub struct Crawls {
    pub(super) histories: Vec<History>,
}

/// Where an event lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EventId {
    pub dir: usize,
    pub offset: Offset,
}

/// A page's record, and where it lies.
pub(super) type Record = (EventId, Box<Visit>);

impl Crawls {
    /// Opens each directory once, however often it is named.
    pub fn open(dirs: &[impl AsRef<Path>]) -> Result<Self, StoreError> {
        let (mut histories, mut opened) = (Vec::new(), Vec::<PathBuf>::new());
        for dir in dirs.iter().map(AsRef::as_ref) {
            let history = History::open(dir)?;
            let real = dir.canonicalize().at(dir)?;
            if !opened.contains(&real) {
                opened.push(real);
                histories.push(history);
            }
        }
        Ok(Self { histories })
    }

    /// A URL as a record would spell it.
    pub(super) fn page_url(&self, url: &str) -> Result<String, UrlError> {
        self.histories
            .first()
            .map_or_else(|| request_url(url), |history| history.page_url(url))
    }

    /// The settings that each directory was last crawled with.
    pub(super) fn settings(&self) -> Result<Vec<Settings>, SettingsError> {
        let stored = |history: &History| Layers::default().stored(&history.directory)?.resolve();
        self.histories.iter().map(stored).collect()
    }

    /// Goes through every event of every directory.
    pub(super) fn each_event<E: From<StoreError>>(
        &mut self,
        mut step: impl FnMut(&mut Self, EventId, Event) -> Result<(), E>,
    ) -> Result<(), E> {
        for dir in 0..self.histories.len() {
            for commit in self.histories[dir].commits()? {
                for (offset, entry) in commit?.events {
                    step(self, EventId { dir, offset }, entry.event)?;
                }
            }
        }
        Ok(())
    }

    /// Goes through each page's latest record.
    pub(super) fn each_page<E: From<StoreError>>(
        &mut self,
        mut step: impl FnMut(&mut Self, Record) -> Result<(), E>,
    ) -> Result<(), E> {
        self.each_event(|crawls, id, event| match event {
            Event::Recorded(visit) if crawls.is_latest(id, &visit)? => step(crawls, (id, visit)),
            _ => Ok(()),
        })
    }

    pub(super) fn event(&self, id: EventId) -> Result<Event, StoreError> {
        self.histories[id.dir].event(id.offset)
    }

    /// The record at an id that is known to hold one.
    pub(super) fn visit(&self, id: EventId) -> Result<Box<Visit>, StoreError> {
        let visit = self.event(id)?.into_visit();
        visit.ok_or_else(|| self.damaged(id))
    }

    pub(super) fn damaged(&self, id: EventId) -> StoreError {
        StoreError::JournalDamaged {
            path: self.histories[id.dir].directory.journal(),
            at: id.offset,
        }
    }

    /// The event that a key or an index entry points at, unless it has been given up.
    pub(super) fn event_of(
        &mut self,
        dir: usize,
        key: Fingerprint,
    ) -> Result<Option<(EventId, Event)>, StoreError> {
        let state = self.histories[dir].state_of(key)?;
        let Some(state) = state.filter(|state| state.state() != UrlState::Unclaimed) else {
            return Ok(None);
        };
        let offset = state.offset();
        let id = EventId { dir, offset };
        Ok(Some((id, self.event(id)?)))
    }

    /// Whether no other record of this page, here or in another directory, comes after it.
    pub(super) fn is_latest(&mut self, id: EventId, visit: &Visit) -> Result<bool, StoreError> {
        let url = &visit.page.url;
        if !self.histories[id.dir].is_latest(id.offset, url)? {
            return Ok(false);
        }
        for dir in (0..self.histories.len()).filter(|&dir| dir != id.dir) {
            let mut rival = self.record_in(dir, url)?;
            // Two crawls may have met one page in different spellings. A redirect is no such page.
            let rules = |dir: usize| &self.histories[dir].directory.identity.keys;
            if rival.is_none() && visit.page.location.is_none() && rules(dir) == rules(id.dir) {
                rival = self.record_of_key(dir, url)?;
                rival = rival.filter(|(_, rival)| rival.page.location.is_none());
            }
            if rival.is_some_and(|(at, rival)| rank(at, &rival) > rank(id, visit)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The latest record of just this spelling.
    pub(super) fn record(&mut self, url: &str) -> Result<Option<Record>, StoreError> {
        self.latest(|crawls, dir| crawls.record_in(dir, url))
    }

    /// What following a link to `url` gives: its own record, or that of the spelling with its key.
    pub(super) fn outcome(&mut self, url: &str) -> Result<Option<Record>, StoreError> {
        if let Some((id, visit)) = self.record(url)?
            && (self.histories.len() == 1 || self.is_latest(id, &visit)?)
        {
            return Ok(Some((id, visit)));
        }
        self.latest(|crawls, dir| crawls.record_of_key(dir, url))
    }

    /// Why a URL is skipped or held, if it is.
    pub(super) fn skip_reason(&mut self, url: &str) -> Result<Option<Reason>, StoreError> {
        for dir in 0..self.histories.len() {
            let key = self.histories[dir].key(url);
            for key in key
                .into_iter()
                .flat_map(|key| [key, Index::Skipped.on(key)])
            {
                if let Some((_, Event::NotFetched { reason, .. })) = self.event_of(dir, key)? {
                    return Ok(Some(reason));
                }
            }
        }
        Ok(None)
    }

    /// Whether the [`Event::Links`] at `id` are what the page `from` links now.
    pub(super) fn links_are_current(
        &mut self,
        id: EventId,
        from: &str,
    ) -> Result<bool, StoreError> {
        let Some((mut read_at, mut visit)) = self.record(from)? else {
            return Ok(false);
        };
        if read_at.dir != id.dir || self.histories.len() > 1 && !self.is_latest(read_at, &visit)? {
            return Ok(false);
        }
        // A 304 or a failed refresh keeps the links of the last reply that was read.
        while let Some(offset) = visit.previous.filter(|_| visit.repeats_previous()) {
            read_at.offset = offset;
            visit = self.visit(read_at)?;
        }
        Ok(read_at < id)
    }

    fn record_in(&mut self, dir: usize, url: &str) -> Result<Option<Record>, StoreError> {
        let found = self.event_of(dir, self.histories[dir].keys.record(url))?;
        Ok(found.and_then(|(id, event)| Some((id, event.into_visit()?))))
    }

    fn record_of_key(&mut self, dir: usize, url: &str) -> Result<Option<Record>, StoreError> {
        let Some(key) = self.histories[dir].key(url) else {
            return Ok(None);
        };
        let holder = self.event_of(dir, key)?;
        match holder.and_then(|(_, event)| event.into_task()) {
            Some(task) => self.record_in(dir, &task.url),
            None => Ok(None),
        }
    }

    fn latest(
        &mut self,
        mut find: impl FnMut(&mut Self, usize) -> Result<Option<Record>, StoreError>,
    ) -> Result<Option<Record>, StoreError> {
        let mut found = Vec::new();
        for dir in 0..self.histories.len() {
            found.extend(find(self, dir)?);
        }
        Ok((found.into_iter()).max_by_key(|(id, visit)| rank(*id, visit)))
    }
}

/// Of two records of one page, the greater wins.
fn rank(id: EventId, visit: &Visit) -> impl Ord + use<> {
    (visit.page.pass, visit.page.fetched_at, id)
}

/// A record with its effective status: a 304 or a failed refresh shows that of the page before.
pub(super) fn effective_page(visit: Visit) -> Page {
    Page {
        status: visit.effective_status,
        ..visit.page
    }
}
