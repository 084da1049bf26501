//! Rewrites a directory to its current state.
//!
//! The entries that still count are copied into a new directory inside the old one, and its files then take
//! the place of the old. All but the journal and the content can be made again from the journal, so its
//! rename is the one step that decides between the old and the new.

mod current;

use std::fs::{self, File};
use std::path::Path;

use current::Current;

use super::sinks::Attachments;
use super::{
    CrawlDb, Entry, Event, Index, KeyState, StateSettings, Totals, Update, UrlState, Visit,
};
use crate::output::Page;
use crate::store::{At, DERIVED, Directory, Hold, JOURNAL, Kind, Offset, PAGES, StoreError, files};

/// The report's charts go by commits, so some are kept: one for so many bytes.
const COMMIT_BYTES: u64 = 64 << 10;
/// A smaller directory is not worth a word.
const NOTABLE_BYTES: u64 = 1 << 20;

/// The size of a directory before and after it was compacted.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Compaction {
    pub bytes_before: u64,
    pub bytes_after: u64,
}

impl Compaction {
    /// Whether the records that were replaced take about half of a directory, or more.
    pub fn would_halve(totals: &Totals, directory: &Path) -> bool {
        let share =
            totals.superseded as f64 / (totals.superseded + totals.counts.pages).max(1) as f64;
        let history =
            share * (files::len_of(&directory.join(JOURNAL)) + totals.pages_length) as f64;
        share >= 0.5
            && totals.worker.is_none()
            && history as u64 * 2 >= size_of_folder(directory).max(NOTABLE_BYTES)
    }
}

pub(crate) fn compact(
    mut old: CrawlDb,
    settings: &StateSettings,
) -> Result<Compaction, StoreError> {
    let (folder, bytes_before) = (
        old.directory().compacting(),
        size_of_folder(old.directory().path()),
    );
    let generation = old.totals().generation + 1;
    build(&mut old, settings, generation).inspect_err(|_| _ = fs::remove_dir_all(&folder))?;
    let directory = old.into_directory();
    exchange(&directory, generation).at(directory.path())?;
    Ok(Compaction {
        bytes_before,
        bytes_after: size_of_folder(directory.path()),
    })
}

fn build(old: &mut CrawlDb, settings: &StateSettings, generation: u32) -> Result<(), StoreError> {
    let identity = &old.directory().identity;
    let directory = Directory::write_seeded(
        &old.directory().compacting(),
        Kind::Crawl,
        &identity.keys,
        identity.seed,
    )?;
    let mut new = CrawlDb::open(directory, settings, None)?;
    new.sinks.content.path = new.directory().content(generation);
    let content =
        files::if_present(File::open(&old.sinks.content.path)).at(&old.sinks.content.path)?;
    let last = Totals {
        generation,
        ..old.totals().clone()
    };
    let mut copy = Copy {
        current: Current::of(old)?,
        old,
        new,
        content,
        superseded: 0,
    };
    let (mut scan, mut committed) = (copy.old.scan(Offset(0))?, 0);
    while let Some(commit) = scan.next_commit::<Entry, Totals>()? {
        commit
            .events
            .into_iter()
            .try_for_each(|(offset, entry)| copy.take(offset, entry))?;
        if copy.new.end().0 >= committed + COMMIT_BYTES {
            copy.commit(Totals {
                counts: commit.totals.counts,
                at: commit.totals.at,
                ..last.clone()
            })?;
            committed = copy.new.end().0;
        }
    }
    assert!(copy.current.is_used_up(), "the second pass ended early");
    copy.commit(last)?;
    copy.new.close()
}

fn exchange(directory: &Directory, generation: u32) -> std::io::Result<()> {
    let (home, new) = (directory.path(), directory.compacting());
    let bring =
        |name: &Path| files::if_present(fs::rename(new.join(name), home.join(name))).map(drop);
    let content = directory.content(generation);
    bring(Path::new(content.file_name().unwrap_or_default()))?;
    {
        let _no_readers = directory.hold_files(Hold::Exclusive);
        for name in DERIVED.iter().rev() {
            files::if_present(fs::rename(home.join(name), new.join(format!("old-{name}"))))?;
        }
        files::sync_folder(home)?;
        [PAGES, JOURNAL]
            .iter()
            .try_for_each(|name| bring(name.as_ref()))?;
        files::sync_folder(home)?;
        DERIVED.iter().try_for_each(|name| bring(name.as_ref()))?;
    }
    files::if_present(fs::remove_file(directory.content(generation - 1)))?;
    fs::remove_dir_all(&new)?;
    files::sync_folder(home)
}

struct Copy<'a> {
    old: &'a mut CrawlDb,
    new: CrawlDb,
    content: Option<File>,
    current: Current,
    /// The records that were kept for a key, though their URL has a later one.
    superseded: u64,
}

impl Copy<'_> {
    fn commit(&mut self, totals: Totals) -> Result<(), StoreError> {
        self.new.state.totals = Totals {
            superseded: self.superseded,
            ..totals
        };
        self.new.commit_at(self.new.totals().at)
    }

    fn take(&mut self, offset: Offset, entry: Entry) -> Result<(), StoreError> {
        let is_newest = self.current.is_newest(self.old, offset, &entry);
        let Entry { mut event, updates } = entry;
        let mut live = self.still_pointing(&event, &updates);
        self.keep_finding(&mut event, &live)?;
        let is_kept = match &mut event {
            Event::Recorded(_) => return self.take_record(offset, event, live),
            Event::Root { .. } | Event::Granted { .. } | Event::Judged(_) => true,
            Event::Backoff { .. } | Event::Pace { .. } => is_newest,
            Event::Sitemap { task, .. } => is_newest || task.is_page() && !live.is_empty(),
            // They are copied after their page's record.
            Event::Links { .. } => false,
            // The others say that a chain has ended or that a key is free, as no entry at all does.
            Event::Updates => {
                live.retain(|update| update.status.state == UrlState::Indexed);
                !live.is_empty()
            }
            Event::Merged { task, earlier, .. } => {
                *earlier = self
                    .new
                    .state_of(Index::Merged.on(task.key))?
                    .map(KeyState::offset);
                let spelling = Index::Spelling.on(self.old.keys().spelling(&task.url));
                let state = self.old.state_of(spelling)?.unwrap_or_default().state();
                live = vec![
                    Update::set(spelling, state),
                    Update::index(Index::Merged.on(task.key)),
                ];
                true
            }
            Event::Redirected {
                visit,
                is_pending,
                capture,
            } => {
                *is_pending =
                    self.old.pending(self.old.keys().record(&visit.page.url)) == Some(offset);
                *capture = capture.take().filter(|_| *is_pending);
                visit.change_log = Some(self.old.change_log_of(visit)?);
                visit.previous = self
                    .new
                    .state_of(self.new.keys().record(&visit.page.url))?
                    .map(KeyState::offset);
                *is_pending || !live.is_empty()
            }
            _ => !live.is_empty(),
        };
        if is_kept {
            self.new.write(event, live)
        } else {
            Ok(())
        }
    }

    /// The updates that no later entry has replaced. A page's key goes into the filter with its last entry.
    fn still_pointing(&mut self, event: &Event, updates: &[Update]) -> Vec<Update> {
        let (key, body) = match event {
            Event::Queued { task, .. }
            | Event::NotFetched { task, .. }
            | Event::Sitemap { task, .. } => (task.is_page().then_some(task.key), None),
            Event::Recorded(visit) | Event::Redirected { visit, .. } => (
                Some(visit.key),
                visit.page.digest.map(|digest| self.old.keys().body(digest)),
            ),
            _ => (None, None),
        };
        let mut live = Vec::new();
        for update in updates {
            if self.current.next_update()
                && Some(update.key) != body
                && (update.status.state != UrlState::Done
                    || Some(update.key) == key
                    || matches!(event, Event::Sitemap { .. }))
            {
                live.push(Update {
                    is_new: key
                        .is_some_and(|key| [key, Index::Skipped.on(key)].contains(&update.key)),
                    ..*update
                });
            }
        }
        live
    }

    /// What a page's first record taught stays, even if the record goes. Later ones mostly teach nothing.
    fn keep_finding(&mut self, event: &mut Event, live: &[Update]) -> Result<(), StoreError> {
        let visit = match event {
            Event::Recorded(visit) if visit.page.location.is_none() => visit,
            Event::Redirected { visit, .. } => visit,
            _ => return Ok(()),
        };
        if visit.previous.is_some() {
            visit.finding = None;
        } else if live.is_empty()
            && let Some(finding) = visit.finding.take()
        {
            let page = Page {
                url: visit.page.url.clone(),
                depth: visit.page.depth,
                referrer: visit.page.referrer.clone(),
                ..Page::default()
            };
            let judged = Visit {
                page,
                finding: Some(finding),
                trap_state: visit.trap_state,
                hints: visit.hints,
                ..Visit::default()
            };
            self.new
                .write(Event::Judged(Box::new(judged)), Vec::new())?;
        }
        Ok(())
    }

    fn take_record(
        &mut self,
        offset: Offset,
        event: Event,
        mut live: Vec<Update>,
    ) -> Result<(), StoreError> {
        let Some(mut visit) = event.into_visit().filter(|_| !live.is_empty()) else {
            return Ok(());
        };
        let record = self.new.keys().record(&visit.page.url);
        self.superseded += u64::from(live.iter().all(|update| update.key != record));
        let links = self.current_links(offset, &visit)?;
        if visit.previous.is_some() {
            visit.change_log = Some(self.old.change_log_of(&visit)?);
            (visit.previous, visit.finding) = (None, None);
        }
        if let Some(body) = visit
            .page
            .digest
            .filter(|_| visit.has_content())
            .map(|digest| self.new.keys().body(digest))
            && self.new.state_of(body)?.is_none()
        {
            live.push(Update::index(body));
        }
        if let Some((kept, file)) = visit.content.zip(self.content.as_ref()) {
            visit.content = Some(
                self.new
                    .sinks
                    .content
                    .append(kept, &kept.frame(file).at(&self.old.sinks.content.path)?)?,
            );
        }
        let index = self.new.keys().links(&visit.page.url);
        self.new.write_visit(visit, live, Attachments::default())?;
        links.map_or(Ok(()), |links| {
            self.new.write(links, vec![Update::index(index)])
        })
    }

    /// The links of the last reply that was read. A page whose links are all older than that has none now.
    fn current_links(
        &mut self,
        mut read_at: Offset,
        visit: &Visit,
    ) -> Result<Option<Event>, StoreError> {
        let index = self.old.keys().links(&visit.page.url);
        let Some(listed_at) = self.current.links(self.old, index)? else {
            return Ok(None);
        };
        let mut earlier = visit.previous.filter(|_| visit.repeats_previous());
        while let Some(offset) = earlier.filter(|_| read_at > listed_at) {
            read_at = offset;
            earlier = self
                .old
                .event(offset)?
                .into_visit()
                .and_then(|visit| visit.previous.filter(|_| visit.repeats_previous()));
        }
        match read_at < listed_at {
            true => self.old.event(listed_at).map(Some),
            false => Ok(Some(Event::Links {
                from: visit.page.url.clone(),
                to: Vec::new(),
                citations: None,
            })),
        }
    }
}

fn size_of_folder(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => size_of_folder(&entry.path()),
        found => found.map_or(0, |found| found.len()),
    };
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(size)
        .sum()
}
