//! Reading the journal in order, one commit at a time.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Take};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::record::{self, HEADER, Tag};
use super::{At, Position, StoreError, files};

/// Events that count together, and the totals after them.
pub struct Commit<E, T> {
    /// The events in order, each with its position.
    pub events: Vec<(Position, E)>,
    /// How things stand after them.
    pub totals: T,
}

/// Reads commits up to the end that the journal had when it was opened.
pub(crate) struct Scan {
    path: PathBuf,
    reader: BufReader<Take<File>>,
    length: u64,
    end: Position,
    record: Vec<u8>,
}

impl Scan {
    /// Starts at `from`, which is the top or the end of a commit.
    pub fn open(path: &Path, from: Position) -> Result<Self, StoreError> {
        let mut file = File::open(path).at(path)?;
        let length = file.metadata().at(path)?.len();
        file.seek(SeekFrom::Start(from.0)).at(path)?;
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
    pub fn end(&self) -> Position {
        self.end
    }

    /// The next whole commit. A torn tail is the end; damage with a commit after it is an error.
    pub fn next_commit<E, T>(&mut self) -> Result<Option<Commit<E, T>>, StoreError>
    where
        E: DeserializeOwned,
        T: DeserializeOwned,
    {
        let mut events = Vec::new();
        let mut at = self.end;
        loop {
            let tag = self.read_record(at)?;
            let damaged = || StoreError::JournalDamaged {
                path: self.path.clone(),
                at,
            };
            let Some((tag, payload)) = tag.zip(record::payload(&self.record, at)) else {
                return if self.commit_follows(at)? {
                    Err(damaged())
                } else {
                    Ok(None)
                };
            };
            let next = Position(at.0 + self.record.len() as u64);
            if tag == Tag::Commit {
                let totals = postcard::from_bytes(payload).map_err(|_| damaged())?;
                self.end = next;
                return Ok(Some(Commit { events, totals }));
            }
            events.push((at, postcard::from_bytes(payload).map_err(|_| damaged())?));
            at = next;
        }
    }

    fn read_record(&mut self, at: Position) -> Result<Option<Tag>, StoreError> {
        let left = self.length.saturating_sub(at.0);
        self.record.clear();
        if left < HEADER as u64 || !self.fill(HEADER)? {
            return Ok(None);
        }
        match record::peek(&self.record) {
            Some((tag, size)) if size as u64 <= left && self.fill(size)? => Ok(Some(tag)),
            _ => Ok(None),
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
    fn commit_follows(&self, bad: Position) -> Result<bool, StoreError> {
        const STEP: usize = 1 << 20;
        const LARGEST_COMMIT: usize = 64 << 10;
        let file = self.reader.get_ref().get_ref();
        for start in (bad.0 + 1..self.length).step_by(STEP) {
            let mut window =
                vec![0; (self.length - start).min((STEP + LARGEST_COMMIT) as u64) as usize];
            let read = files::read_at(file, &mut window, start).at(&self.path)?;
            let is_commit = |offset: usize| {
                let bytes = &window[offset..read];
                matches!(record::peek(bytes), Some((Tag::Commit, size)) if size <= LARGEST_COMMIT)
                    && record::payload(bytes, Position(start + offset as u64)).is_some()
            };
            if (0..read.min(STEP)).any(is_commit) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
