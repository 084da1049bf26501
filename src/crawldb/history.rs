//! Reads a crawl's directory, also while the crawl runs.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

use super::{Entry, Event, Index, KeyState, Keys, Progress, Totals, UrlState};
use crate::bloom::Fingerprint;
use crate::canon::{UrlError, page_url};
use crate::fetch::is_transient;
use crate::output::KeptContent;
use crate::page::Content;
use crate::seen::{ExactSet, Summary};
use crate::settings::Layers;
use crate::store::{At, Commit, Directory, Hold, Journal, Kind, Offset, Scan, StoreError, files};
use crate::warc::{Stored, WarcFiles};

const COMMITS_AHEAD: usize = 8;

/// A crawl as it stood at its last commit when this was opened.
pub struct History {
    /// The directory.
    pub directory: Directory,
    /// Its way from URLs to fingerprints.
    pub keys: Keys,
    keeps_routes: bool,
    exact: ExactSet<KeyState>,
    journal: Journal,
    /// It is opened with the journal, so that the two still match if the directory is compacted.
    pub(crate) content: Option<File>,
    archive: OnceLock<WarcFiles>,
    end: Offset,
    /// As of about the same moment.
    pub(crate) progress: Progress,
    /// No URL has a second record, so none needs looking up.
    has_only_latest: bool,
}

impl History {
    /// Opens the exact set's runs, and applies the journal's tail to them.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let directory = Directory::read(path)?;
        directory.expect(Kind::Crawl)?;
        let _unchanged = directory.hold_files(Hold::Shared);
        let (exact, end) =
            Summary::<Totals>::exact_set(&directory, |exact, offset, entry: Entry| {
                for update in entry.updates {
                    exact.set(update.key, KeyState::new(update.status, offset));
                }
            })?;
        let (keys, journal) = (
            Keys::new(&directory.identity),
            Journal::read(&directory.journal())?,
        );
        // This is read after the end was found, and so is not older. Format 1 did not count such
        // records, and a worker may not know that it has fetched a URL before.
        let progress = Progress::read(&directory)?;
        let totals = &progress.totals;
        let content = directory.content(totals.generation);
        let has_only_latest =
            totals.superseded == 0 && totals.worker.is_none() && !journal.starts_in_format_1()?;
        let settings = Layers::default()
            .stored(&directory)
            .and_then(Layers::resolve);
        Ok(Self {
            keeps_routes: settings.is_ok_and(|settings| settings.keeps_routes()),
            directory,
            keys,
            exact,
            journal,
            content: files::if_present(File::open(&content)).at(&content)?,
            archive: OnceLock::new(),
            end,
            progress,
            has_only_latest,
        })
    }

    /// A URL as this crawl would spell it in a record.
    pub fn page_url(&self, url: &str) -> Result<String, UrlError> {
        page_url(url, self.keeps_routes)
    }

    /// The fingerprint of a URL's key, unless it is no http(s) URL.
    pub fn key(&self, url: &str) -> Option<Fingerprint> {
        let (key, _) = self.keys.of(&self.page_url(url).ok()?).ok()?;
        Some(key)
    }

    /// Calls `found` with the tag and the state of each key that the crawl knows. A page that
    /// waits to be checked again counts as done.
    pub(crate) fn find_states(
        &mut self,
        keys: Vec<(Fingerprint, u32)>,
        mut found: impl FnMut(u32, UrlState),
    ) -> Result<(), StoreError> {
        let mut queued = Vec::new();
        self.exact.find(keys, |tag, known| match known.state() {
            UrlState::Queued => queued.push((known.offset(), tag)),
            state => found(tag, state),
        })?;
        for (offset, tag) in queued {
            let has_record = match self.event(offset)? {
                Event::Queued { task, .. } => self.state_of(self.keys.record(&task.url))?.is_some(),
                _ => false,
            };
            found(
                tag,
                if has_record {
                    UrlState::Done
                } else {
                    UrlState::Queued
                },
            );
        }
        Ok(())
    }

    /// The URLs that got a lasting answer, so not those that failed. Some may come more than once.
    pub fn fetched_urls(
        &self,
    ) -> Result<impl Iterator<Item = Result<String, StoreError>> + Send + use<>, StoreError> {
        let fetched = |(_, entry): (Offset, Entry)| match entry.event {
            Event::Recorded(visit)
                if visit.page.error.is_none()
                    && visit
                        .page
                        .status
                        .is_some_and(|status| status < 500 && !is_transient(status)) =>
            {
                Some(Ok(visit.page.url))
            }
            _ => None,
        };
        Ok(self.commits()?.flat_map(move |commit| match commit {
            Ok(commit) => commit.events.into_iter().filter_map(fetched).collect(),
            Err(error) => vec![Err(error)],
        }))
    }

    /// The state of a key, or of an [`Index`] entry.
    pub fn state_of(&mut self, key: Fingerprint) -> Result<Option<KeyState>, StoreError> {
        self.exact.get(key)
    }

    /// The event at an offset.
    pub fn event(&self, offset: Offset) -> Result<Event, StoreError> {
        self.journal.get::<Entry>(offset).map(|entry| entry.event)
    }

    /// Whether the [`Event::Recorded`] or [`Event::NotFetched`] at `offset` is still current.
    pub fn is_current(&mut self, offset: Offset, event: &Event) -> Result<bool, StoreError> {
        let key = match event {
            Event::Recorded(visit) => return self.is_latest(offset, &visit.page.url),
            Event::NotFetched { task, reason, .. } if reason.is_hold() => task.key,
            Event::NotFetched { task, .. } => Index::Skipped.on(task.key),
            _ => return Ok(false),
        };
        Ok(self
            .state_of(key)?
            .is_some_and(|known| known.offset() == offset))
    }

    /// Whether the record at `offset` is the last one of its URL.
    pub(crate) fn is_latest(&mut self, offset: Offset, url: &str) -> Result<bool, StoreError> {
        let mut look_up = || {
            Ok(self
                .exact
                .get(self.keys.record(url))?
                .is_some_and(|known| known.offset() == offset))
        };
        if !self.has_only_latest {
            return look_up();
        }
        debug_assert!(
            look_up()?,
            "{url} has a record that was not counted as replaced"
        );
        Ok(true)
    }

    pub(crate) fn read_content(&self, kept: KeptContent) -> Result<Content, StoreError> {
        let file = self
            .content
            .as_ref()
            .ok_or_else(|| std::io::Error::other("its content file is missing"));
        file.and_then(|file| kept.read(file))
            .at(self.directory.path())
    }

    /// The payload of a page in the archive.
    pub fn read_body(&self, stored: Stored) -> Result<Vec<u8>, StoreError> {
        let folder = self.directory.warc();
        self.archive
            .get_or_init(|| WarcFiles::list(&folder))
            .read_body(stored)
            .at(&folder)
    }

    pub(crate) fn scan(&self) -> Result<Scan, StoreError> {
        Scan::of(&self.directory.journal(), self.journal.handle()?, Offset(0))
    }

    /// Every commit in order: its entries with their offsets, and the totals after them.
    pub fn commits(&self) -> Result<Commits, StoreError> {
        let (mut scan, end, (sender, ahead)) =
            (self.scan()?, self.end, sync_channel(COMMITS_AHEAD));
        let read = move || {
            while scan.end() < end
                && let Some(commit) = scan.next_commit().transpose()
            {
                let has_failed = commit.is_err();
                if sender.send(commit).is_err() || has_failed {
                    break;
                }
            }
        };
        let reader = thread::Builder::new().name("journal".into()).spawn(read);
        Ok(Commits {
            ahead,
            reader: Some(reader.at(self.directory.path())?),
        })
    }
}

/// See [`History::commits`]. They are decoded on a thread of their own.
pub struct Commits {
    ahead: Receiver<<Self as Iterator>::Item>,
    reader: Option<JoinHandle<()>>,
}

impl Iterator for Commits {
    type Item = Result<Commit<Entry, Totals>, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let commit = self.ahead.recv().ok();
        if let Some(Err(panic)) = self
            .reader
            .take_if(|_| commit.is_none())
            .map(JoinHandle::join)
        {
            std::panic::resume_unwind(panic);
        }
        commit
    }
}
