//! The archive, in which a body that it has already becomes a revisit record.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::{Attachments, Done, Sink};
use crate::crawldb::{Totals, Visit};
use crate::store::{At, Directory, StoreError};
use crate::warc::{Archive, ArchiveEnd, Capture, Original, Warcinfo};

pub(in crate::crawldb) struct WarcSink {
    archive: Option<Archive>,
    folder: PathBuf,
}

impl WarcSink {
    /// An archive that is there is opened even if it is not wanted, since its end may have to be cut.
    pub fn open(
        directory: &Directory,
        totals: &Totals,
        warcinfo: Option<Warcinfo>,
    ) -> Result<Self, StoreError> {
        let folder = directory.warc();
        let is_there = totals.archive_end != ArchiveEnd::default() && folder.exists();
        let archive = (warcinfo.is_some() || is_there).then(|| {
            Archive::open(&folder, totals.archive_end)
                .map(|archive| archive.described_as(warcinfo.unwrap_or_default()))
        });
        Ok(Self {
            archive: archive.transpose().at(&folder)?,
            folder,
        })
    }

    /// Archives an exchange that has no record.
    pub fn append(&mut self, capture: Capture) -> Done {
        self.with_archive(|archive| archive.write(capture, None))
            .map(drop)
    }

    fn with_archive<T>(
        &mut self,
        work: impl FnOnce(&mut Archive) -> io::Result<T>,
    ) -> Result<Option<T>, StoreError> {
        self.archive.as_mut().map(work).transpose().at(&self.folder)
    }
}

impl Sink for WarcSink {
    fn take(&mut self, visit: &mut Visit, attachments: &mut Attachments) -> Done {
        let Some(capture) = attachments.capture.take() else {
            return Ok(());
        };
        let Attachments { previous, twin, .. } = *attachments;
        let earlier = if visit.repeats_previous() {
            previous
        } else {
            twin
        };
        let original = earlier.and_then(|Visit { page, stored, .. }| {
            Some(Original {
                url: page.url.clone(),
                at: page.fetched_at.0,
                stored: (*stored)?,
            })
        });
        let stored = self.with_archive(|archive| archive.write(capture, original.as_ref()))?;
        if visit.page.refresh_error.is_none() {
            visit.stored = stored;
            visit.shares_capture |=
                twin.is_some_and(|twin| twin.stored == stored && twin.page.url != visit.page.url);
        }
        Ok(())
    }

    fn flush(&mut self, totals: &mut Totals) -> Done {
        totals.archive_end = self
            .with_archive(Archive::flush)?
            .unwrap_or(totals.archive_end);
        Ok(())
    }

    fn files_to_sync(&mut self) -> Result<Vec<File>, StoreError> {
        self.with_archive(Archive::files_to_sync)
            .map(Option::unwrap_or_default)
    }

    fn finish(&mut self) -> Done {
        self.with_archive(Archive::finish).map(drop)
    }
}
