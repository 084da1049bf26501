//! What is wrong with single pages: their titles, their descriptions, their speed, and what they say of themselves.

use xxhash_rust::xxh3::xxh3_64;

use super::largest_first;
use crate::crawldb::{Index, Visit};
use crate::page::Format;
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::scope::Role;
use crate::store::StoreError;

const SLOW_MS: u32 = 2000;

#[derive(Default)]
pub struct PageFindings {
    pub all: Vec<EventId>,
    /// They say "not found" with status 200.
    pub soft_404: Vec<EventId>,
    pub listed_noindex: Vec<EventId>,
    /// With their times.
    pub slow: Vec<(u32, EventId)>,
    pub titles: Texts,
    pub descriptions: Texts,
}

/// The pages that lack some text, and those that share theirs.
#[derive(Default)]
pub struct Texts {
    pub missing: Vec<EventId>,
    pub shared: Vec<Vec<EventId>>,
    /// A hash of each text, and of its page's body.
    hashes: Vec<(u64, u64, EventId)>,
}

impl PageFindings {
    pub(super) fn take(
        &mut self,
        crawls: &mut Crawls,
        id: EventId,
        visit: &Visit,
    ) -> Result<(), StoreError> {
        let page = &visit.page;
        self.all.push(id);
        let is_html = Format::of(page.content_type.as_deref()).is_html();
        if visit.says_not_found && visit.is_success() {
            self.soft_404.push(id);
            return Ok(());
        }
        if !visit.role.rights().is_document || !visit.may_be_duplicate() {
            return Ok(());
        }
        self.slow.extend(
            page.response_ms
                .filter(|&time| time >= SLOW_MS && is_html)
                .map(|time| (time, id)),
        );
        if page.noindex {
            if visit.role == Role::Listed
                || crawls.histories[id.dir]
                    .state_of(Index::Listed.on(visit.key))?
                    .is_some()
            {
                self.listed_noindex.push(id);
            }
        } else if is_html
            && page
                .canonical
                .as_ref()
                .is_none_or(|canonical| *canonical == page.url)
        {
            let body = page.digest.map_or(0, |digest| digest.0 as u64);
            self.titles.take(id, page.title.as_deref(), body);
            // A record without a time is of a release that did not keep descriptions.
            if page.response_ms.is_some() {
                self.descriptions
                    .take(id, page.description.as_deref(), body);
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Self {
        self.slow.sort_unstable_by(|a, b| b.cmp(a));
        self.titles.finish();
        self.descriptions.finish();
        self
    }
}

impl Texts {
    /// The pages that have either fault.
    pub fn count(&self) -> usize {
        self.missing.len() + self.shared.iter().map(Vec::len).sum::<usize>()
    }

    fn take(&mut self, id: EventId, text: Option<&str>, body: u64) {
        match text {
            Some(text) => self.hashes.push((xxh3_64(text.as_bytes()), body, id)),
            None => self.missing.push(id),
        }
    }

    /// Exact copies are a finding of their own.
    fn finish(&mut self) {
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.sort_unstable();
        hashes.dedup_by_key(|&mut (text, body, _)| (text, body));
        let groups = hashes
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|group| group.len() > 1);
        self.shared = largest_first(groups.map(|group| group.iter().map(|&(.., id)| id).collect()));
        self.shared
            .iter_mut()
            .for_each(|group| group.sort_unstable());
    }
}
