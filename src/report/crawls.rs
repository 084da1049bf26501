//! One or more crawl directories, read as one crawl.
//!
//! Each directory has its own hash seed, so only a URL's text passes from one to another.

use std::path::{Path, PathBuf};

use crate::bloom::Fingerprint;
use crate::ledger::{Fact, History, Note, State, Visit};
use crate::output::Page;
use crate::scope::Reason;
use crate::settings::{Layers, Settings, SettingsError};
use crate::store::{At, Position, StoreError};

/// The directories of one shared crawl, or of separate crawls. They may still be running.
pub struct Crawls {
    pub(super) histories: Vec<History>,
}

/// Where a fact lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub dir: usize,
    pub position: Position,
}

/// A page's record, and where it lies.
pub(super) type Record = (Place, Box<Visit>);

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

    /// The settings that each directory was last crawled with.
    pub(super) fn settings(&self) -> Result<Vec<Settings>, SettingsError> {
        let stored = |history: &History| Layers::default().stored(&history.directory)?.resolve();
        self.histories.iter().map(stored).collect()
    }

    /// Goes through every fact of every directory.
    pub(super) fn each_fact<E: From<StoreError>>(
        &mut self,
        mut step: impl FnMut(&mut Self, Place, Fact) -> Result<(), E>,
    ) -> Result<(), E> {
        for dir in 0..self.histories.len() {
            for commit in self.histories[dir].commits()? {
                for (position, entry) in commit?.events {
                    step(self, Place { dir, position }, entry.fact)?;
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
        self.each_fact(|crawls, place, fact| match fact {
            Fact::Recorded(visit) if crawls.is_latest(place, &visit)? => {
                step(crawls, (place, visit))
            }
            _ => Ok(()),
        })
    }

    pub(super) fn fact(&self, place: Place) -> Result<Fact, StoreError> {
        self.histories[place.dir].fact(place.position)
    }

    /// The record at a place that is known to hold one.
    pub(super) fn visit(&self, place: Place) -> Result<Box<Visit>, StoreError> {
        let visit = self.fact(place)?.into_visit();
        visit.ok_or_else(|| self.damaged(place))
    }

    pub(super) fn damaged(&self, place: Place) -> StoreError {
        StoreError::JournalDamaged {
            path: self.histories[place.dir].directory.journal(),
            at: place.position,
        }
    }

    /// The fact that a key or a note points at, unless it has been given up.
    pub(super) fn marked(
        &mut self,
        dir: usize,
        key: Fingerprint,
    ) -> Result<Option<(Place, Fact)>, StoreError> {
        let mark = self.histories[dir].mark(key)?;
        let Some(mark) = mark.filter(|mark| mark.state() != State::Vacant) else {
            return Ok(None);
        };
        let position = mark.place();
        let place = Place { dir, position };
        Ok(Some((place, self.fact(place)?)))
    }

    /// Whether no other record of this page, here or in another directory, comes after it.
    pub(super) fn is_latest(&mut self, place: Place, visit: &Visit) -> Result<bool, StoreError> {
        let (history, url) = (&mut self.histories[place.dir], &visit.page.url);
        let mark = history.mark(history.keys.record(url))?;
        if mark.is_none_or(|mark| mark.place() != place.position) {
            return Ok(false);
        }
        for dir in (0..self.histories.len()).filter(|&dir| dir != place.dir) {
            let mut rival = self.record_in(dir, url)?;
            // Two crawls may have met one page in different spellings. A redirect is no such page.
            let rules = |dir: usize| &self.histories[dir].directory.identity.keys;
            if rival.is_none() && visit.page.location.is_none() && rules(dir) == rules(place.dir) {
                rival = self.record_of_key(dir, url)?;
                rival = rival.filter(|(_, rival)| rival.page.location.is_none());
            }
            if rival.is_some_and(|(at, rival)| rank(at, &rival) > rank(place, visit)) {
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
        if let Some((place, visit)) = self.record(url)?
            && (self.histories.len() == 1 || self.is_latest(place, &visit)?)
        {
            return Ok(Some((place, visit)));
        }
        self.latest(|crawls, dir| crawls.record_of_key(dir, url))
    }

    /// Why a URL is skipped or held, if it is.
    pub(super) fn stop_reason(&mut self, url: &str) -> Result<Option<Reason>, StoreError> {
        for dir in 0..self.histories.len() {
            let key = self.histories[dir].key(url);
            for key in key.into_iter().flat_map(|key| [key, Note::Refusal.on(key)]) {
                if let Some((_, Fact::Stopped { reason, .. })) = self.marked(dir, key)? {
                    return Ok(Some(reason));
                }
            }
        }
        Ok(None)
    }

    /// Whether the [`Fact::Links`] at `place` are what the page `from` links now.
    pub(super) fn links_are_current(
        &mut self,
        place: Place,
        from: &str,
    ) -> Result<bool, StoreError> {
        let Some((mut read_at, mut visit)) = self.record(from)? else {
            return Ok(false);
        };
        if read_at.dir != place.dir
            || self.histories.len() > 1 && !self.is_latest(read_at, &visit)?
        {
            return Ok(false);
        }
        // A 304 keeps the links of the last reply that was read.
        while let Some(position) = visit.previous.filter(|_| visit.page.status == Some(304)) {
            read_at.position = position;
            visit = self.visit(read_at)?;
        }
        Ok(read_at < place)
    }

    fn record_in(&mut self, dir: usize, url: &str) -> Result<Option<Record>, StoreError> {
        let found = self.marked(dir, self.histories[dir].keys.record(url))?;
        Ok(found.and_then(|(place, fact)| Some((place, fact.into_visit()?))))
    }

    fn record_of_key(&mut self, dir: usize, url: &str) -> Result<Option<Record>, StoreError> {
        let Some(key) = self.histories[dir].key(url) else {
            return Ok(None);
        };
        let holder = self.marked(dir, key)?;
        match holder.and_then(|(_, fact)| fact.into_task()) {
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
        Ok((found.into_iter()).max_by_key(|(place, visit)| rank(*place, visit)))
    }
}

/// Of two records of one page, the greater wins.
fn rank(place: Place, visit: &Visit) -> impl Ord + use<> {
    (visit.page.pass, visit.page.fetched_at, place)
}

/// A record as its page stands: a 304 shows the status that it confirmed.
pub(super) fn standing_page(visit: Visit) -> Page {
    Page {
        status: visit.standing,
        ..visit.page
    }
}
