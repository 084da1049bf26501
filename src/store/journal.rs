//! The journal's writer, and reading one event by its offset.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use minicbor::Encode;

use super::record::{self, Record, Tag};
use super::{At, Offset, StoreError, files};

/// Most events fit, so most take one read.
const FIRST_READ: usize = 512;

/// The append-only file that is a directory's truth.
pub(crate) struct Journal {
    path: PathBuf,
    file: File,
    /// Where the last commit ends, and `pending` begins.
    committed: Offset,
    pending: Vec<u8>,
}

impl Journal {
    /// Opens the journal for appending, cutting the torn tail that follows `end`.
    pub(super) fn append_from(path: &Path, end: Offset) -> Result<Self, StoreError> {
        let file = files::append_from(path, end.0).at(path)?;
        Ok(Self {
            path: path.into(),
            file,
            committed: end,
            pending: Vec::new(),
        })
    }

    /// Opens the journal only for [`Journal::get`].
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        let file = File::open(path).at(path)?;
        Ok(Self {
            path: path.into(),
            file,
            committed: Offset(u64::MAX),
            pending: Vec::new(),
        })
    }

    /// Adds an event to the next commit.
    pub fn append(&mut self, event: &impl Encode<()>) -> Offset {
        let offset = self.end();
        record::encode(&mut self.pending, offset, Tag::Event, event);
        offset
    }

    pub(super) fn commit(&mut self, totals: &impl Encode<()>) -> Result<(), StoreError> {
        let offset = self.end();
        record::encode(&mut self.pending, offset, Tag::Commit, totals);
        self.file.write_all(&self.pending).at(&self.path)?;
        self.committed = self.end();
        self.pending.clear();
        self.pending.shrink_to(4 << 20);
        Ok(())
    }

    /// Where the next event will lie.
    pub fn end(&self) -> Offset {
        Offset(self.committed.0 + self.pending.len() as u64)
    }

    /// Where the last commit ends.
    pub fn committed(&self) -> Offset {
        self.committed
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.len()
    }

    /// The event at `offset`, committed or not.
    pub fn get<E: Record>(&self, offset: Offset) -> Result<E, StoreError> {
        let decode = |bytes: &[u8]| {
            let (tag, payload) =
                record::payload(bytes, offset).ok_or_else(|| self.damaged(offset))?;
            tag.decode(payload)
                .ok_or_else(|| StoreError::UnknownRecord(self.path.clone(), offset))
        };
        if let Some(start) = offset.0.checked_sub(self.committed.0) {
            return decode(self.pending.get(start as usize..).unwrap_or_default());
        }
        let mut start = [0; FIRST_READ];
        let read = files::read_at(&self.file, &mut start, offset.0).at(&self.path)?;
        match record::peek(&start[..read]) {
            Some((_, size)) if size > read => {
                let mut whole = vec![0; size];
                files::read_at(&self.file, &mut whole, offset.0).at(&self.path)?;
                decode(&whole)
            }
            _ => decode(&start[..read]),
        }
    }

    #[cfg(feature = "crawl")]
    pub fn starts_in_format_1(&self) -> Result<bool, StoreError> {
        let mut header = [0; record::HEADER];
        files::read_at(&self.file, &mut header, 0).at(&self.path)?;
        Ok(matches!(
            record::peek(&header),
            Some((Tag::Format1Event | Tag::Format1Commit, _))
        ))
    }

    /// The error for an offset that does not hold what it should.
    pub fn damaged(&self, at: Offset) -> StoreError {
        StoreError::JournalDamaged {
            path: self.path.clone(),
            at,
        }
    }

    pub fn handle(&self) -> Result<File, StoreError> {
        self.file.try_clone().at(&self.path)
    }
}
