//! The file of the pages' main content.

use std::fs::File;
use std::path::PathBuf;

use super::{Attachments, Done, Sink};
use crate::crawldb::{Totals, Visit};
use crate::output::{Appended, KeptContent};
use crate::store::{At, Directory, StoreError, files};

pub(in crate::crawldb) struct ContentSink {
    /// It is made when it is first needed.
    file: Option<Appended>,
    pub path: PathBuf,
    /// A later sink wants each page's Markdown, even where an earlier record brought it.
    pub reads_back: bool,
}

impl ContentSink {
    pub fn open(directory: &Directory, totals: &Totals) -> Result<Self, StoreError> {
        let path = directory.content(totals.generation);
        for stale in content_files(directory).filter(|file| *file != path) {
            std::fs::remove_file(&stale).at(&stale)?;
        }
        if files::len_of(&path) < totals.content_length {
            let why = "it is missing, or shorter than the crawl left it; put it back, or crawl into a new --dir".into();
            return Err(StoreError::Damaged { path, why });
        }
        let file = path
            .exists()
            .then(|| Appended::open(path.clone(), totals.content_length));
        Ok(Self {
            file: file.transpose()?,
            path,
            reads_back: false,
        })
    }

    pub fn append(
        &mut self,
        mut kept: KeptContent,
        frame: &[u8],
    ) -> Result<KeptContent, StoreError> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Appended::open(self.path.clone(), 0)?),
        };
        kept.start = file.push(frame);
        Ok(kept)
    }
}

impl Sink for ContentSink {
    fn take(&mut self, visit: &mut Visit, attachments: &mut Attachments) -> Done {
        if let Some(fresh) = attachments
            .content
            .take()
            .filter(|_| !visit.repeats_previous())
        {
            let same = attachments
                .previous
                .and_then(|previous| previous.content)
                .filter(|kept| kept.frame_hash == fresh.kept.frame_hash);
            visit.content = Some(same.map_or_else(|| self.append(fresh.kept, &fresh.frame), Ok)?);
            attachments.markdown = Some(fresh.markdown);
        } else if self.reads_back
            && let Some((kept, file)) = visit.content.zip(self.file.as_mut())
        {
            file.flush()?;
            attachments.markdown = Some(kept.read(&file.handle()?).at(&self.path)?.markdown);
        }
        Ok(())
    }

    fn flush(&mut self, totals: &mut Totals) -> Done {
        totals.content_length = self.file.as_mut().map_or(Ok(0), Appended::flush)?;
        Ok(())
    }

    fn files_to_sync(&mut self) -> Result<Vec<File>, StoreError> {
        self.file.iter().map(Appended::handle).collect()
    }
}

/// A compaction that was stopped may have left more than one.
pub(in crate::crawldb) fn content_files(directory: &Directory) -> impl Iterator<Item = PathBuf> {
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
