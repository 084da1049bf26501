//! One immutable sorted file of the exact set.
//!
//! A run is a row of checksummed blocks. An entry lies in the block that its fingerprint scales to,
//! or just after it if that one is full. So a lookup needs no index and about one read.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::mem;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Fingerprint, Value, entry, scale};
use crate::store::{At, StoreError, files};

const BLOCK: usize = 512;
/// A checksum of four bytes, then the number of entries.
const HEADER: usize = 5;

/// Reading over a gap this small costs less than another system call.
const GAP_BLOCKS: u64 = 16;
const WINDOW_BLOCKS: u64 = 256;
const CURSOR_ENTRIES: usize = 1024;

/// What a checkpoint or a summary says of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunInfo {
    id: u64,
    pub entries: u64,
    /// The blocks that fingerprints scale to. Overflow may add a few after them.
    home_blocks: u64,
    blocks: u64,
}

impl RunInfo {
    pub fn file_name(&self) -> String {
        format!("{:016x}.run", self.id)
    }
}

/// Where runs are written.
#[derive(Clone)]
pub(super) enum Location {
    /// A folder that holds nothing else.
    Lasting(PathBuf),
    /// Nameless temporary files, which the system removes however the program ends.
    Temporary,
}

impl Location {
    /// The folder, for messages.
    pub fn path(&self) -> PathBuf {
        match self {
            Self::Lasting(folder) => folder.clone(),
            Self::Temporary => std::env::temp_dir(),
        }
    }

    fn create(&self, name: &str) -> Result<(File, PathBuf), StoreError> {
        let Self::Lasting(folder) = self else {
            let folder = self.path();
            return Ok((tempfile::tempfile_in(&folder).at(&folder)?, folder));
        };
        fs::create_dir_all(folder).at(folder)?;
        let path = folder.join(name);
        Ok((File::create_new(&path).at(&path)?, path))
    }
}

pub(super) struct Run<V> {
    pub info: RunInfo,
    path: PathBuf,
    file: File,
    /// Checksums guard files that outlive the program. A temporary run spares their cost.
    is_summed: bool,
    value: PhantomData<V>,
}

/// The blocks of a run that were read last.
#[derive(Default)]
pub(super) struct Window {
    blocks: Range<u64>,
    /// Never shrinks, so that it is not zeroed again for each read.
    bytes: Vec<u8>,
}

impl<V: Value> Run<V> {
    const ENTRY: usize = entry::bytes::<V>();
    const PER_BLOCK: usize = (BLOCK - HEADER) / Self::ENTRY;

    /// Blocks are four fifths full, so that few overflow.
    fn home_blocks(entries: u64) -> u64 {
        entries * 5 / (4 * Self::PER_BLOCK as u64) + 1
    }

    /// About the size of a run of this many entries.
    pub fn bytes_for(entries: u64) -> u64 {
        Self::home_blocks(entries) * BLOCK as u64
    }

    /// Writes sorted entries, which come in batches and of which there are `at_most`, as a new run.
    pub fn write(
        location: &Location,
        at_most: u64,
        entries: impl Iterator<Item = Result<Vec<(Fingerprint, V)>, StoreError>>,
    ) -> Result<Self, StoreError> {
        let home_blocks = Self::home_blocks(at_most);
        let mut info = RunInfo {
            id: fastrand::u64(..),
            entries: 0,
            home_blocks,
            blocks: 0,
        };
        let (file, path) = location.create(&info.file_name())?;
        let is_summed = matches!(location, Location::Lasting(_));
        let mut out = BufWriter::with_capacity(256 << 10, &file);
        let mut seal = |block: &mut [u8; BLOCK], blocks: &mut u64| {
            if is_summed {
                let sum = checksum(block, *blocks);
                block[..4].copy_from_slice(&sum);
            }
            *blocks += 1;
            out.write_all(&mem::replace(block, [0; BLOCK]))
        };
        let mut block = [0; BLOCK];
        for batch in entries {
            for (key, value) in batch? {
                while info.blocks < scale(key.0, home_blocks)
                    || usize::from(block[HEADER - 1]) == Self::PER_BLOCK
                {
                    seal(&mut block, &mut info.blocks).at(&path)?;
                }
                let filled = usize::from(block[HEADER - 1]);
                block[HEADER + filled * Self::ENTRY..][..Self::ENTRY]
                    .copy_from_slice(&entry::encode(key, value)[..Self::ENTRY]);
                block[HEADER - 1] += 1;
                info.entries += 1;
            }
        }
        seal(&mut block, &mut info.blocks)
            .and_then(|()| out.flush())
            .at(&path)?;
        drop(out);
        Ok(Self {
            is_summed,
            info,
            path,
            file,
            value: PhantomData,
        })
    }

    pub fn open(folder: &Path, info: RunInfo) -> Result<Self, StoreError> {
        let path = folder.join(info.file_name());
        let file = File::open(&path).at(&path)?;
        if Some(file.metadata().at(&path)?.len()) != info.blocks.checked_mul(BLOCK as u64) {
            return Err(StoreError::rebuildable(&path, "its length is wrong"));
        }
        Ok(Self {
            is_summed: true,
            info,
            path,
            file,
            value: PhantomData,
        })
    }

    pub fn sync(&self) -> Result<(), StoreError> {
        self.file.sync_data().at(&self.path)
    }

    /// Looks up `wanted`, which is sorted, and returns the part of it that this run lacks. Neighbouring
    /// blocks are read together, so a large batch costs about one pass over the file.
    pub fn find_sorted<'w>(
        &self,
        wanted: &'w mut [(Fingerprint, u32)],
        window: &mut Window,
        mut found: impl FnMut(u32, V),
    ) -> Result<&'w mut [(Fingerprint, u32)], StoreError> {
        window.blocks = 0..0;
        let mut missing = 0;
        for index in 0..wanted.len() {
            let (Fingerprint(key), tag) = wanted[index];
            match self.find(key, &wanted[index + 1..], window)? {
                Some(value) => found(tag, value),
                None => {
                    wanted[missing] = wanted[index];
                    missing += 1;
                }
            }
        }
        Ok(&mut wanted[..missing])
    }

    fn find(
        &self,
        key: u128,
        later: &[(Fingerprint, u32)],
        window: &mut Window,
    ) -> Result<Option<V>, StoreError> {
        for number in scale(key, self.info.home_blocks)..self.info.blocks {
            let entries = self.block(number, window, || self.reach(number, later))?;
            // Counting has no branch to mispredict, unlike a search that stops at its key.
            let entries = || entry::decode_all::<V>(entries);
            let before = entries().filter(|(found, _)| found.0 < key).count();
            match entries().nth(before) {
                Some((found, value)) => return Ok((found.0 == key).then_some(value)),
                None if before == Self::PER_BLOCK => {}
                None => break,
            }
        }
        Ok(None)
    }

    /// How many blocks to read from `first`, so as to serve the lookups that come next too.
    fn reach(&self, first: u64, later: &[(Fingerprint, u32)]) -> u64 {
        let mut last = first;
        for (key, _) in later {
            let home = scale(key.0, self.info.home_blocks);
            if home > last + GAP_BLOCKS || home > first + WINDOW_BLOCKS {
                break;
            }
            last = last.max(home);
        }
        last - first + 2
    }

    /// The entries of one block, reading `reach` blocks from it if the window lacks it.
    fn block<'w>(
        &self,
        number: u64,
        window: &'w mut Window,
        reach: impl FnOnce() -> u64,
    ) -> Result<&'w [u8], StoreError> {
        if !window.blocks.contains(&number) {
            let count = reach().min(self.info.blocks - number);
            let length = count as usize * BLOCK;
            window.bytes.resize(window.bytes.len().max(length), 0);
            let read = files::read_at(
                &self.file,
                &mut window.bytes[..length],
                number * BLOCK as u64,
            );
            if read.at(&self.path)? < length {
                return Err(StoreError::rebuildable(&self.path, "it is cut short"));
            }
            window.blocks = number..number + count;
        }
        let block = &window.bytes[(number - window.blocks.start) as usize * BLOCK..][..BLOCK];
        block[HEADER..]
            .get(..usize::from(block[HEADER - 1]) * Self::ENTRY)
            .filter(|_| !self.is_summed || block[..4] == checksum(block, number))
            .ok_or_else(|| {
                StoreError::rebuildable(
                    &self.path,
                    format_args!("block {number} has a wrong checksum"),
                )
            })
    }

    /// Reads every entry in order.
    pub fn cursor(&self) -> Cursor<'_, V> {
        Cursor {
            run: self,
            window: Window::default(),
            next_block: 0,
            entries: Vec::new(),
        }
    }
}

pub(super) struct Cursor<'a, V> {
    run: &'a Run<V>,
    window: Window,
    next_block: u64,
    /// Read, and not yet taken.
    entries: Vec<(Fingerprint, V)>,
}

impl<V: Value> Cursor<'_, V> {
    /// Reads on if need be. Returns the last key that is read, or `None` at the end of the run.
    pub fn read_ahead(&mut self) -> Result<Option<Fingerprint>, StoreError> {
        while self.entries.len() < CURSOR_ENTRIES && self.next_block < self.run.info.blocks {
            let block = self
                .run
                .block(self.next_block, &mut self.window, || WINDOW_BLOCKS / 4)?;
            self.entries.extend(entry::decode_all(block));
            self.next_block += 1;
        }
        Ok(self.entries.last().map(|&(key, _)| key))
    }

    /// Takes the entries that are read, up to and including `last`.
    pub fn take_through(&mut self, last: Fingerprint) -> impl Iterator<Item = (Fingerprint, V)> {
        let count = self.entries.partition_point(|&(key, _)| key <= last);
        self.entries.drain(..count)
    }

    /// Reads on as far as `last`, and calls `each` with those entries.
    pub fn each_through(
        &mut self,
        last: Fingerprint,
        mut each: impl FnMut(Fingerprint, V),
    ) -> Result<(), StoreError> {
        while let Some(read) = self.read_ahead()? {
            self.take_through(last)
                .for_each(|(key, value)| each(key, value));
            if read > last {
                break;
            }
        }
        Ok(())
    }
}

fn checksum(block: &[u8], number: u64) -> [u8; 4] {
    (xxhash_rust::xxh3::xxh3_64(&block[4..]).wrapping_add(number) as u32).to_le_bytes()
}
