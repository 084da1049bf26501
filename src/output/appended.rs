//! A file that only grows, in step with the journal's commits.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use crate::store::{At, StoreError, files};

pub(crate) struct Appended {
    path: PathBuf,
    file: File,
    written: u64,
    pending: Vec<u8>,
}

impl Appended {
    /// Opens the file, and cuts what lies past `length`, which no commit vouches for.
    pub fn open(path: PathBuf, length: u64) -> Result<Self, StoreError> {
        let file = files::append_from(&path, length).at(&path)?;
        let written = file.metadata().at(&path)?.len();
        Ok(Self {
            path,
            file,
            written,
            pending: Vec::new(),
        })
    }

    /// Returns where the bytes will start.
    pub fn push(&mut self, bytes: &[u8]) -> u64 {
        let start = self.written + self.pending.len() as u64;
        self.pending.extend_from_slice(bytes);
        start
    }

    pub fn push_line(&mut self, value: &impl Serialize) -> Result<(), StoreError> {
        serde_json::to_writer(&mut self.pending, value)
            .map_err(Into::into)
            .at(&self.path)?;
        self.pending.push(b'\n');
        Ok(())
    }

    /// Hands all to the operating system, and returns the file's length.
    pub fn flush(&mut self) -> Result<u64, StoreError> {
        self.file.write_all(&self.pending).at(&self.path)?;
        self.written += self.pending.len() as u64;
        self.pending.clear();
        Ok(self.written)
    }

    pub fn handle(&self) -> Result<File, StoreError> {
        self.file.try_clone().at(&self.path)
    }
}
