//! The link graph as CSV. The journal has its targets as fingerprints, which become URLs again here.

use std::io::Write;

use foldhash::HashMap;

use super::crawls::EventId;
use super::writers::Sheet;
use super::{Crawls, ReportError, Table};
use crate::bloom::Fingerprint;
use crate::crawldb::{Event, Index};
use crate::store::StoreError;

/// Most links lead to a few pages, so a small cache saves most reads.
const MOST_CACHED: usize = 50_000;

pub(super) fn write(crawls: &mut Crawls, sheet: &mut Sheet<impl Write>) -> Result<(), ReportError> {
    if !crawls
        .settings()?
        .iter()
        .any(|settings| settings.keeps_links())
    {
        return Err(ReportError::NotKept("link graph", "--links"));
    }
    let mut names = Names::default();
    sheet.row(Table::Links.columns().0.iter().map(|(name, _)| name))?;
    crawls.each_event(|crawls, id, event| {
        if let Event::Links { from, to, .. } = event
            && crawls.links_are_current(id, &from)?
        {
            for key in to {
                if let Some(url) = names.url(crawls, id.dir, key)? {
                    sheet.row([&*from, url])?;
                }
            }
        }
        Ok(())
    })
}

#[derive(Default)]
pub(super) struct Names {
    cached: HashMap<Fingerprint, String>,
    /// Every directory's URLs under the others' seeds. Only a shared crawl comes to need them.
    foreign: Option<HashMap<Fingerprint, EventId>>,
}

impl Names {
    /// The spelling that has a key, or else the one that was skipped.
    pub fn url(
        &mut self,
        crawls: &mut Crawls,
        dir: usize,
        key: Fingerprint,
    ) -> Result<Option<&str>, StoreError> {
        if !self.cached.contains_key(&key) {
            let mut found = crawls.event_of(dir, key)?;
            if found.is_none() {
                found = crawls.event_of(dir, Index::Skipped.on(key))?;
            }
            let mut event = found.map(|(_, event)| event);
            if event.is_none() && crawls.histories.len() > 1 {
                let id = self.foreign(crawls)?.get(&key);
                event = id.map(|&id| crawls.event(id)).transpose()?;
            }
            if self.cached.len() == MOST_CACHED {
                self.cached.clear();
            }
            (self.cached).extend(event.and_then(Event::into_task).map(|task| (key, task.url)));
        }
        Ok(self.cached.get(&key).map(String::as_str))
    }

    fn foreign(
        &mut self,
        crawls: &mut Crawls,
    ) -> Result<&HashMap<Fingerprint, EventId>, StoreError> {
        if let Some(known) = self.foreign.take() {
            return Ok(self.foreign.insert(known));
        }
        let mut ids = HashMap::default();
        crawls.each_event::<StoreError>(|crawls, id, event| {
            let is_record = matches!(event, Event::Recorded(_));
            let Some(task) = event.into_task() else {
                return Ok(());
            };
            for key in crawls.histories.iter().filter_map(|one| one.key(&task.url)) {
                let known = ids.entry(key).or_insert(id);
                if is_record {
                    *known = id;
                }
            }
            Ok(())
        })?;
        Ok(self.foreign.insert(ids))
    }
}
