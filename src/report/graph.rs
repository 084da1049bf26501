//! The link graph as CSV. The journal has its targets as fingerprints, which become URLs again here.

use std::io::Write;

use foldhash::HashMap;

use super::crawls::Place;
use super::writers::Sheet;
use super::{Crawls, ReportError, Table};
use crate::bloom::Fingerprint;
use crate::ledger::{Fact, Note};
use crate::store::StoreError;

/// Most links lead to a few pages, so a small cache saves most reads.
const MOST_CACHED: usize = 50_000;

pub(super) fn write(crawls: &mut Crawls, sheet: &mut Sheet<impl Write>) -> Result<(), ReportError> {
    if !crawls.settings()?.iter().any(|settings| settings.links) {
        return Err(ReportError::NotKept("link graph", "--links"));
    }
    let mut names = Names::default();
    sheet.row(Table::Links.columns().0.iter().map(|(name, _)| name))?;
    crawls.each_fact(|crawls, place, fact| {
        if let Fact::Links { from, to } = fact
            && crawls.links_are_current(place, &from)?
        {
            for key in to {
                if let Some(url) = names.url(crawls, place.dir, key)? {
                    sheet.row([&*from, url])?;
                }
            }
        }
        Ok(())
    })
}

#[derive(Default)]
struct Names {
    cached: HashMap<Fingerprint, String>,
    /// Every directory's URLs under the others' seeds. Only a shared crawl comes to need them.
    foreign: Option<HashMap<Fingerprint, Place>>,
}

impl Names {
    /// The spelling that has a key, or else the one that was refused.
    fn url(
        &mut self,
        crawls: &mut Crawls,
        dir: usize,
        key: Fingerprint,
    ) -> Result<Option<&str>, StoreError> {
        if !self.cached.contains_key(&key) {
            let mut found = crawls.marked(dir, key)?;
            if found.is_none() {
                found = crawls.marked(dir, Note::Refusal.on(key))?;
            }
            let mut fact = found.map(|(_, fact)| fact);
            if fact.is_none() && crawls.histories.len() > 1 {
                let place = self.foreign(crawls)?.get(&key);
                fact = place.map(|&place| crawls.fact(place)).transpose()?;
            }
            if self.cached.len() == MOST_CACHED {
                self.cached.clear();
            }
            (self.cached).extend(fact.and_then(Fact::into_task).map(|task| (key, task.url)));
        }
        Ok(self.cached.get(&key).map(String::as_str))
    }

    fn foreign(&mut self, crawls: &mut Crawls) -> Result<&HashMap<Fingerprint, Place>, StoreError> {
        if let Some(known) = self.foreign.take() {
            return Ok(self.foreign.insert(known));
        }
        let mut places = HashMap::default();
        crawls.each_fact::<StoreError>(|crawls, place, fact| {
            let is_record = matches!(fact, Fact::Recorded(_));
            let Some(task) = fact.into_task() else {
                return Ok(());
            };
            for key in crawls.histories.iter().filter_map(|one| one.key(&task.url)) {
                let known = places.entry(key).or_insert(place);
                if is_record {
                    *known = place;
                }
            }
            Ok(())
        })?;
        Ok(self.foreign.insert(places))
    }
}
