//! The moves of a URL that has had a reply. A redirect's record is pending until its chain ends.

use super::sinks::Attachments;
use super::{Chain, ChangeLog, CrawlDb, Event, Task, Update, UrlState, Visit};
use crate::bloom::Fingerprint;
use crate::output::{PackedContent, Page};
use crate::page::{Citations, Links};
use crate::store::{At, Moment, Offset, StoreError};
use crate::warc::Capture;

/// A redirect's capture waits for its record in the journal, unless its body is larger than this.
const LARGEST_WAITING_BODY: u64 = 1 << 20;

type Moved = Result<(), StoreError>;

/// A record that is ready to be written.
pub(crate) struct Reply {
    pub visit: Box<Visit>,
    /// The record that it replaces.
    pub previous: Option<Box<Visit>>,
    pub capture: Option<Capture>,
    pub content: Option<PackedContent>,
}

impl CrawlDb {
    /// Writes a task's final outcome, and ends the chain that led to it.
    pub fn record(&mut self, task: &Task, state: UrlState, reply: Reply) -> Moved {
        if let Some(chain) = &task.chain {
            self.end_chain_but(chain, Some(self.keys().record(&task.url)))?;
        }
        let update = self.set_state(task, state)?;
        self.write_record(reply, vec![update])
    }

    /// Notes a redirect. If its record `is_pending`, the end of its chain writes that.
    pub fn redirect(
        &mut self,
        task: &Task,
        state: UrlState,
        reply: Reply,
        is_pending: bool,
    ) -> Moved {
        let mut updates = vec![self.set_state(task, state)?];
        updates.extend(
            task.chain
                .as_ref()
                .map(|chain| Update::set(chain.id, UrlState::Done)),
        );
        let (visit, mut capture) = (reply.visit, reply.capture.filter(|_| is_pending));
        if let Some(large) = capture.take_if(|_| visit.page.bytes > LARGEST_WAITING_BODY) {
            self.sinks.warc.append(large)?;
        }
        let capture = capture.map(Capture::into_bytes).transpose();
        let capture = capture.at(self.directory().path())?.map(Into::into);
        self.write(
            Event::Redirected {
                visit,
                is_pending,
                capture,
            },
            updates,
        )
    }

    /// Notes that a sitemap was read or, in another `state` than `Done`, that it was not.
    pub fn record_sitemap(
        &mut self,
        mut task: Task,
        state: UrlState,
        listed: u64,
        problem: Option<String>,
    ) -> Moved {
        self.end_chain(task.chain.take())?;
        let mut updates = vec![self.set_state(&task, state)?];
        if task.is_page() {
            // It was a seed, and must not be read again when robots.txt names it.
            let key = self.keys().sitemap(&task.url, self.totals().refreshes);
            updates.push(Update::set(key, UrlState::Done));
        }
        self.state.totals.counts.sitemaps += u64::from(listed > 0);
        self.write(
            Event::Sitemap {
                task,
                listed,
                problem,
            },
            updates,
        )
    }

    /// Archives an exchange that has no record.
    pub fn archive(&mut self, capture: Capture) -> Moved {
        self.touch();
        self.sinks.warc.append(capture)
    }

    pub fn change_log_of(&self, visit: &Visit) -> Result<ChangeLog, StoreError> {
        ChangeLog::of(visit, |offset| self.event(offset).map(Event::into_visit))
    }

    pub fn has_links(&mut self, url: &str) -> Result<bool, StoreError> {
        Ok(self.state_of(self.keys().links(url))?.is_some())
    }

    pub fn record_links(
        &mut self,
        from: String,
        links: &Links,
        mut citations: Option<Citations>,
    ) -> Moved {
        let keys = Vec::from_iter(
            links
                .iter()
                .map(|link| self.keys().of(link.url).ok().map(|(key, _)| key)),
        );
        let mut to = Vec::from_iter(keys.iter().flatten().copied());
        to.sort_unstable();
        to.dedup();
        if let Some(Citations { links, .. }) = &mut citations {
            links.retain_mut(|cited| {
                let index = keys
                    .get(cited.link as usize)
                    .copied()
                    .flatten()
                    .and_then(|key| to.binary_search(&key).ok());
                index.map(|index| cited.link = index as u32).is_some()
            });
            // The first words for each target are enough.
            links.sort_by(|a, b| (a.link, &a.fragment).cmp(&(b.link, &b.fragment)));
            links.dedup_by(|later, first| {
                (later.link, &later.fragment) == (first.link, &first.fragment)
            });
        }
        let index = self.keys().links(&from);
        self.write(
            Event::Links {
                from,
                to,
                citations,
            },
            vec![Update::index(index)],
        )
    }

    /// The keys that a page links, if they were recorded.
    pub fn links_of(&mut self, url: &str) -> Result<Vec<Fingerprint>, StoreError> {
        let known = self.state_of(self.keys().links(url))?;
        Ok(
            match known.map(|known| self.event(known.offset())).transpose()? {
                Some(Event::Links { to, .. }) => to,
                _ => Vec::new(),
            },
        )
    }

    /// Writes the record at `offset` again, as `change` leaves it. No counter follows what may change.
    pub fn amend(
        &mut self,
        offset: Offset,
        mut visit: Box<Visit>,
        change: impl FnOnce(&mut Page),
    ) -> Moved {
        visit.change_log = Some(self.change_log_of(&visit)?);
        change(&mut visit.page);
        visit.page.pass += 1;
        (visit.previous, visit.finding, visit.is_amendment) = (Some(offset), None, true);
        let mut updates = vec![Update::index(self.keys().record(&visit.page.url))];
        let known = self
            .state_of(visit.key)?
            .filter(|known| known.state().is_fetched());
        if let Some(known) = known
            && self.task(known.offset())?.url == visit.page.url
        {
            updates.push(Update {
                key: visit.key,
                status: known.status(),
                is_new: false,
            });
        }
        self.state.totals.superseded += 1;
        self.write_visit(visit, updates, Attachments::default())
    }

    /// The redirect whose record is pending under this `Index::Record`.
    pub fn pending(&self, record: Fingerprint) -> Option<Offset> {
        self.state.pending.get(&record).copied()
    }

    pub fn pending_count(&self) -> usize {
        self.state.pending.len()
    }

    pub fn was_requested(&mut self, url: &str) -> Result<bool, StoreError> {
        let record = self.keys().record(url);
        Ok(self.pending(record).is_some() || self.state_of(record)?.is_some())
    }

    /// Writes the records that a chain has pending.
    pub fn end_chain(&mut self, chain: Option<Box<Chain>>) -> Moved {
        chain.map_or(Ok(()), |chain| self.end_chain_but(&chain, None))
    }

    /// Writes the records that a chain has pending, though it goes on.
    pub fn record_hops_early(&mut self, chain: &mut Chain) -> Moved {
        chain.is_recorded_early = true;
        let mut pending = chain
            .hops
            .iter_mut()
            .filter_map(|hop| std::mem::take(&mut hop.is_pending).then_some(hop.record));
        pending.try_for_each(|record| self.record_pending(record))
    }

    pub fn record_all_pending(&mut self) -> Moved {
        let mut pending = Vec::from_iter(
            self.state
                .pending
                .iter()
                .map(|(&record, &offset)| (offset, record)),
        );
        pending.sort_unstable();
        for (_, record) in pending {
            self.record_pending(record)?;
            self.flush(Moment::now())?;
        }
        Ok(())
    }

    /// `last` is the hop that has a newer answer.
    fn end_chain_but(&mut self, chain: &Chain, last: Option<Fingerprint>) -> Moved {
        let mut pending = chain
            .hops
            .iter()
            .filter(|hop| hop.is_pending && Some(hop.record) != last);
        pending.try_for_each(|hop| self.record_pending(hop.record))?;
        self.update(chain.id, UrlState::Done)
    }

    fn record_pending(&mut self, record: Fingerprint) -> Moved {
        let event = self
            .pending(record)
            .map(|offset| self.event(offset))
            .transpose()?;
        let Some(Event::Redirected { visit, capture, .. }) = event else {
            return Ok(());
        };
        let capture = capture.map(|bytes| Capture::from_bytes(&bytes)).transpose();
        let reply = Reply {
            visit,
            previous: self.visit_of(record)?.map(|(_, previous)| previous),
            capture: capture.at(self.directory().path())?,
            content: None,
        };
        self.write_record(reply, Vec::new())
    }

    /// Counts and indexes a record, and writes it.
    fn write_record(&mut self, reply: Reply, mut updates: Vec<Update>) -> Moved {
        let Reply {
            visit,
            previous,
            capture,
            content,
        } = reply;
        let (previous, is_confirmed) = (previous.as_deref(), visit.repeats_previous());
        let mut twin = None;
        if let Some(digest) = visit
            .page
            .digest
            .filter(|_| visit.has_content() && !is_confirmed)
        {
            let body = self.keys().body(digest);
            twin = self.visit_of(body)?.map(|(_, twin)| twin);
            if twin
                .as_ref()
                .is_none_or(|twin| capture.is_some() && twin.stored.is_none())
            {
                updates.push(Update::index(body));
            }
            let is_news = previous.is_none_or(|previous| previous.page.digest != Some(digest));
            let is_copy = twin.as_ref().is_some_and(|twin| twin.key != visit.key);
            self.state.totals.counts.duplicate_bodies +=
                u64::from(is_news && is_copy && visit.may_be_duplicate());
        }
        updates.push(Update::index(self.keys().record(&visit.page.url)));
        self.state.totals.counts.record(&visit, previous);
        self.state.totals.superseded += u64::from(previous.is_some() || visit.previous.is_some());
        let attachments = Attachments {
            previous,
            twin: twin.as_deref(),
            capture,
            content,
            markdown: None,
        };
        self.write_visit(visit, updates, attachments)
    }

    /// Gives a record to each sink, and journals it.
    pub(super) fn write_visit(
        &mut self,
        mut visit: Box<Visit>,
        updates: Vec<Update>,
        mut attachments: Attachments,
    ) -> Moved {
        self.sinks
            .each()
            .try_for_each(|sink| sink.take(&mut visit, &mut attachments))?;
        self.write(Event::Recorded(visit), updates)
    }
}
