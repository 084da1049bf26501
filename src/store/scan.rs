//! Reading the journal in order, one commit at a time.

use std::fs::File;
use std::io::{BufReader, Read, Take};
use std::path::{Path, PathBuf};

use super::record::{self, HEADER, Record};
use super::{At, Offset, StoreError, files};

/// Events that count together, and the totals after them.
pub struct Commit<E, T> {
    /// The events in order, each with its offset.
    pub events: Vec<(Offset, E)>,
    /// How things stand after them.
    pub totals: T,
}

/// Reads commits up to the end that the journal had when it was opened.
pub(crate) struct Scan {
    path: PathBuf,
    reader: BufReader<Take<files::ReadFrom>>,
    length: u64,
    end: Offset,
    record: Vec<u8>,
}

impl Scan {
    /// Starts at `from`, which is the top or the end of a commit.
    pub fn open(path: &Path, from: Offset) -> Result<Self, StoreError> {
        Self::of(path, File::open(path).at(path)?, from)
    }

    /// Reads a journal that is open already, whatever has become of its path.
    pub fn of(path: &Path, file: File, from: Offset) -> Result<Self, StoreError> {
        let (length, file) = (
            file.metadata().at(path)?.len(),
            files::ReadFrom {
                file,
                offset: from.0,
            },
        );
        let reader = BufReader::with_capacity(256 << 10, file.take(length.saturating_sub(from.0)));
        Ok(Self {
            path: path.into(),
            reader,
            length,
            end: from,
            record: Vec::new(),
        })
    }

    /// Where the last commit that was read ends.
    pub fn end(&self) -> Offset {
        self.end
    }

    /// The next whole commit. A torn tail is the end; damage with a commit after it is an error.
    pub fn next_commit<E: Record, T: Record>(
        &mut self,
    ) -> Result<Option<Commit<E, T>>, StoreError> {
        let mut events = Vec::new();
        let mut at = self.end;
        loop {
            let is_whole = self.read_record(at)?;
            let path = || self.path.clone();
            let Some((tag, payload)) = record::payload(&self.record, at).filter(|_| is_whole)
            else {
                return match self.commit_follows(at)? {
                    true => Err(StoreError::JournalDamaged { path: path(), at }),
                    false => Ok(None),
                };
            };
            let unknown = || StoreError::UnknownRecord(path(), at);
            let next = Offset(at.0 + self.record.len() as u64);
            if tag.is_commit() {
                let totals = tag.decode(payload).ok_or_else(unknown)?;
                self.end = next;
                return Ok(Some(Commit { events, totals }));
            }
            events.push((at, tag.decode(payload).ok_or_else(unknown)?));
            at = next;
        }
    }

    /// Says whether the file holds as many bytes as the record's header promises.
    fn read_record(&mut self, at: Offset) -> Result<bool, StoreError> {
        let left = self.length.saturating_sub(at.0);
        self.record.clear();
        if left < HEADER as u64 || !self.fill(HEADER)? {
            return Ok(false);
        }
        match record::peek(&self.record) {
            Some((_, size)) if size as u64 <= left => self.fill(size),
            _ => Ok(false),
        }
    }

    /// Reads the record on to `size` bytes. A recovering writer may cut the file meanwhile.
    fn fill(&mut self, size: usize) -> Result<bool, StoreError> {
        let have = self.record.len();
        self.record.resize(size, 0);
        match self.reader.read_exact(&mut self.record[have..]) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Ok(false),
            other => other.at(&self.path).map(|()| true),
        }
    }

    /// Tries every offset, since the bad record's own length cannot be trusted.
    fn commit_follows(&self, bad: Offset) -> Result<bool, StoreError> {
        const STEP: usize = 1 << 20;
        const LARGEST_COMMIT: usize = 64 << 10;
        let file = &self.reader.get_ref().get_ref().file;
        for start in (bad.0 + 1..self.length).step_by(STEP) {
            let mut window =
                vec![0; (self.length - start).min((STEP + LARGEST_COMMIT) as u64) as usize];
            let read = files::read_at(file, &mut window, start).at(&self.path)?;
            let is_commit = |offset: usize| {
                let bytes = &window[offset..read];
                matches!(record::peek(bytes), Some((tag, size)) if tag.is_commit() && size <= LARGEST_COMMIT)
                    && record::payload(bytes, Offset(start + offset as u64)).is_some()
            };
            if (0..read.min(STEP)).any(is_commit) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
