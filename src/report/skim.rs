//! A quick pass over the journals, for their links and redirects alone.

use serde::Deserialize;

use super::Crawls;
use super::crawls::Place;
use crate::bloom::Fingerprint;
use crate::ledger::Visit;
use crate::store::{Position, Scan, StoreError};

/// The start of a journal entry. It has the variants of [`Fact`](crate::ledger::Fact) in the
/// format's order, and leaves unread all that is no link.
#[derive(Deserialize)]
pub(super) enum Skimmed {
    Queued,
    Stopped,
    Merged,
    Redirected(Box<Visit>),
    Recorded,
    Links {
        from: String,
        to: Vec<Fingerprint>,
    },
    #[serde(other)]
    Other,
}

impl Crawls {
    /// Goes through every entry of every directory, in a fraction of the time that facts take.
    pub(super) fn skim(
        &mut self,
        mut step: impl FnMut(&mut Self, Place, Skimmed) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        for dir in 0..self.histories.len() {
            let mut scan = Scan::open(&self.histories[dir].directory.journal(), Position(0))?;
            while let Some(commit) = scan.next_commit::<Skimmed, ()>()? {
                for (position, entry) in commit.events {
                    step(self, Place { dir, position }, entry)?;
                }
            }
        }
        Ok(())
    }

    /// Adds each page and redirect that leads to `url` to its `first` sources, and drops those of
    /// them whose own links say otherwise by now.
    pub(super) fn find_linkers(
        &mut self,
        url: &str,
        first: &mut Vec<String>,
    ) -> Result<(), StoreError> {
        let keys = Vec::from_iter(self.histories.iter().map(|one| one.key(url)));
        let mut found = Vec::new();
        self.skim(|crawls, place, entry| {
            let key = keys[place.dir];
            let is_target = |crawls: &Self, url: &str| crawls.histories[place.dir].key(url) == key;
            let leads_here = |crawls: &Self, visit: &Visit| {
                (visit.page.location.as_ref()).is_some_and(|target| is_target(crawls, target))
            };
            match entry {
                Skimmed::Links { from, to } => {
                    first.retain(|source| *source != from);
                    if key.is_some_and(|key| to.contains(&key))
                        && !is_target(crawls, &from)
                        && crawls.links_are_current(place, &from)?
                    {
                        found.push(from);
                    }
                }
                Skimmed::Redirected(visit)
                    if visit.page.url != url && leads_here(crawls, &visit) =>
                {
                    let latest = crawls.record(&visit.page.url)?;
                    let still = latest.filter(|(_, latest)| leads_here(crawls, latest));
                    found.extend(still.map(|(_, latest)| latest.page.url));
                }
                _ => {}
            }
            Ok(())
        })?;
        first.extend(found);
        Ok(())
    }
}
