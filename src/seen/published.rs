//! A copy of the filter for readers, who cannot open the one in sled.
//!
//! The file is the journal offset that the filter stands for, and then the saved filter. It is
//! only ever a short cut, so a reader passes over one that is stale or damaged.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Write};

use crate::bloom::ScalableBloom;
use crate::store::files::{self, Durability};
use crate::store::{At, Directory, Offset, StoreError};

const BUFFER_BYTES: usize = 256 << 10;

/// Leaves the filter for readers. Call it on closing, after the last commit.
pub(super) fn publish_filter(
    filter: &ScalableBloom,
    directory: &Directory,
    committed: Offset,
) -> Result<(), StoreError> {
    let path = directory.filter();
    let write = |file: &mut File| {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        file.write_all(&committed.0.to_le_bytes())?;
        filter.save(file)
    };
    files::replace(&path, Durability::Cached, write).at(&path)
}

/// A published filter that holds every key of its directory, not yet read.
pub(crate) struct PublishedFilter {
    file: File,
    pub bytes: u64,
}

impl PublishedFilter {
    /// `None` if there is none, or if the journal has moved on since.
    pub fn open(directory: &Directory) -> Option<Self> {
        let mut file = File::open(directory.filter()).ok()?;
        let mut offset = [0; 8];
        file.read_exact(&mut offset).ok()?;
        let is_current =
            u64::from_le_bytes(offset) == fs::metadata(directory.journal()).ok()?.len();
        let bytes = file.metadata().ok()?.len();
        is_current.then_some(Self { file, bytes })
    }

    pub fn load(self) -> Option<ScalableBloom> {
        ScalableBloom::load(BufReader::with_capacity(BUFFER_BYTES, self.file)).ok()
    }
}
