//! What a crawl writes beside its journal, and in step with it.

use std::fs::File;
use std::path::PathBuf;

use super::Totals;
use crate::output::{Appended, KeptContent, Page};
use crate::store::{At, Directory, StoreError, files};
use crate::warc::{Archive, ArchiveEnd, Capture, Original, Stored, Warcinfo};

pub(super) struct Outputs {
    pub lines: Appended,
    /// It is opened when it is first needed.
    content: Option<Appended>,
    pub content_path: PathBuf,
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
        warcinfo: Option<Warcinfo>,
    ) -> Result<Self, StoreError> {
        let warc_folder = directory.warc();
        let has_warc = totals.archive_end != ArchiveEnd::default() && warc_folder.exists();
        let archive = (warcinfo.is_some() || has_warc).then(|| {
            Archive::open(&warc_folder, totals.archive_end)
                .map(|archive| archive.described_as(warcinfo.unwrap_or_default()))
        });
        let content_path = directory.content(totals.generation);
        for stale in content_files(directory).filter(|file| *file != content_path) {
            std::fs::remove_file(&stale).at(&stale)?;
        }
        if files::len_of(&content_path) < totals.content_length {
            let why = "it is missing, or shorter than the crawl left it; put it back, or crawl into a new --dir".into();
            return Err(StoreError::Damaged {
                path: content_path,
                why,
            });
        }
        let content = content_path
            .exists()
            .then(|| Appended::open(content_path.clone(), totals.content_length));
        Ok(Self {
            lines: Appended::open(directory.pages(), totals.pages_length)?,
            content: content.transpose()?,
            content_path,
            archive: archive.transpose().at(&warc_folder)?,
            warc_folder,
            stream: None,
        })
    }

    pub fn push(&mut self, page: Page) -> Result<(), StoreError> {
        self.lines.push_line(&page)?;
        if let Some([written, _]) = &mut self.stream {
            written.push(page);
        }
        Ok(())
    }

    pub fn keep_content(
        &mut self,
        mut kept: KeptContent,
        frame: &[u8],
    ) -> Result<KeptContent, StoreError> {
        let file = match &mut self.content {
            Some(file) => file,
            none => none.insert(Appended::open(self.content_path.clone(), 0)?),
        };
        kept.start = file.push(frame);
        Ok(kept)
    }

    /// Gives the page that was pushed last its content, in the stream alone.
    pub fn stream_content(&mut self, markdown: String) {
        if let Some(page) = self
            .stream
            .as_mut()
            .and_then(|[written, _]| written.last_mut())
        {
            page.content = Some(markdown);
        }
    }

    /// The Markdown that an earlier record has, if pages are streamed.
    pub fn content_to_stream(&mut self, kept: KeptContent) -> Result<Option<String>, StoreError> {
        let Some(file) = self.content.as_mut().filter(|_| self.stream.is_some()) else {
            return Ok(None);
        };
        file.flush()?;
        Ok(Some(
            kept.read(&file.handle()?).at(&self.content_path)?.markdown,
        ))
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
        totals.content_length = self.content.as_mut().map_or(Ok(0), Appended::flush)?;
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
        files.extend(self.content.as_ref().map(Appended::handle).transpose()?);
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

/// A compaction that was stopped may have left more than one.
pub(super) fn content_files(directory: &Directory) -> impl Iterator<Item = PathBuf> {
    let is_content = |name: &str| {
        name.strip_suffix(".zst")
            .and_then(|name| name.strip_prefix("content"))
            .is_some_and(|rest| rest.is_empty() || rest.parse::<i64>().is_ok())
    };
    let entries = std::fs::read_dir(directory.path())
        .into_iter()
        .flatten()
        .flatten();
    entries
        .filter(move |entry| entry.file_name().to_str().is_some_and(is_content))
        .map(|entry| entry.path())
}
