//! Writes `pages.jsonl` in step with the journal's commits.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::Page;
use crate::store::{At, Directory, StoreError, files};

pub(crate) struct PageLines {
    path: PathBuf,
    file: File,
    written: u64,
    pending: Vec<u8>,
}

impl PageLines {
    /// Opens the file, and cuts the lines past `length`, which no commit vouches for.
    pub fn open(directory: &Directory, length: u64) -> Result<Self, StoreError> {
        let path = directory.path().join("pages.jsonl");
        let file = files::append_from(&path, length).at(&path)?;
        let written = file.metadata().at(&path)?.len();
        Ok(Self {
            path,
            file,
            written,
            pending: Vec::new(),
        })
    }

    pub fn push(&mut self, page: &Page) -> Result<(), StoreError> {
        serde_json::to_writer(&mut self.pending, page)
            .map_err(Into::into)
            .at(&self.path)?;
        self.pending.push(b'\n');
        Ok(())
    }

    /// Hands the lines to the operating system, and returns the file's length.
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
