//! What a crawl writes beside its journal, and in step with it.

use std::fs::File;
use std::path::PathBuf;

use super::Totals;
use crate::output::{Page, PageLines};
use crate::store::{At, Directory, StoreError};
use crate::warc::{Archive, ArchiveEnd, Capture, Original, Stored};

pub(super) struct Outputs {
    pub lines: PageLines,
    archive: Option<Archive>,
    warc_folder: PathBuf,
    /// For a caller who wants the pages: those written, and those committed.
    pub stream: Option<[Vec<Page>; 2]>,
}

impl Outputs {
    /// Cuts what no commit vouches for. So an archive that is there is opened, wanted or not.
    pub fn open(
        directory: &Directory,
        totals: &Totals,
        wants_warc: bool,
    ) -> Result<Self, StoreError> {
        let warc_folder = directory.warc();
        let has_warc = totals.archive_end != ArchiveEnd::default() && warc_folder.exists();
        let archive =
            (wants_warc || has_warc).then(|| Archive::open(&warc_folder, totals.archive_end));
        Ok(Self {
            lines: PageLines::open(directory, totals.pages_length)?,
            archive: archive.transpose().at(&warc_folder)?,
            warc_folder,
            stream: None,
        })
    }

    pub fn push(&mut self, page: Page) -> Result<(), StoreError> {
        self.lines.push(&page)?;
        if let Some([written, _]) = &mut self.stream {
            written.push(page);
        }
        Ok(())
    }

    pub fn archive(
        &mut self,
        capture: Capture,
        original: Option<&Original>,
    ) -> Result<Option<Stored>, StoreError> {
        let archive = self.archive.as_mut();
        archive
            .map(|archive| archive.write(capture, original))
            .transpose()
            .at(&self.warc_folder)
    }

    /// Hands all to the operating system, and notes how far each file reaches.
    pub fn flush(&mut self, totals: &mut Totals) -> Result<(), StoreError> {
        totals.pages_length = self.lines.flush()?;
        if let Some(archive) = &mut self.archive {
            totals.archive_end = archive.flush().at(&self.warc_folder)?;
        }
        Ok(())
    }

    pub fn committed(&mut self) {
        if let Some([written, committed]) = &mut self.stream {
            committed.append(written);
        }
    }

    pub fn files_to_sync(&mut self) -> Result<Vec<File>, StoreError> {
        let mut files = vec![self.lines.handle()?];
        if let Some(archive) = &mut self.archive {
            files.extend(archive.files_to_sync().at(&self.warc_folder)?);
        }
        Ok(files)
    }

    pub fn finish(&mut self) -> Result<(), StoreError> {
        self.archive
            .as_mut()
            .map_or(Ok(()), Archive::finish)
            .at(&self.warc_folder)
    }
}
