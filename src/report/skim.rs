//! A quick pass over the journals, for their links and redirects alone.

use super::Crawls;
use super::crawls::EventId;
use crate::crawldb::{Event, LinksOnly, Visit};
use crate::store::{StoreError, Unread};

impl Crawls {
    /// Goes through the lists of links and the redirects, in a fraction of the time that all events take.
    pub(super) fn skim(
        &mut self,
        mut step: impl FnMut(&mut Self, EventId, Event) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        for dir in 0..self.histories.len() {
            let mut scan = self.histories[dir].scan()?;
            while let Some(commit) = scan.next_commit::<LinksOnly, Unread>()? {
                for (offset, LinksOnly(event)) in commit.events {
                    event.map_or(Ok(()), |event| step(self, EventId { dir, offset }, event))?;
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
        self.skim(|crawls, id, entry| {
            let key = keys[id.dir];
            let is_target = |crawls: &Self, url: &str| crawls.histories[id.dir].key(url) == key;
            let leads_here = |crawls: &Self, visit: &Visit| {
                (visit.page.location.as_ref()).is_some_and(|target| is_target(crawls, target))
            };
            match entry {
                Event::Links { from, to, .. } => {
                    first.retain(|source| *source != from);
                    if key.is_some_and(|key| to.contains(&key))
                        && !is_target(crawls, &from)
                        && crawls.links_are_current(id, &from)?
                    {
                        found.push(from);
                    }
                }
                Event::Redirected { visit, .. }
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
