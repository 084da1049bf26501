//! Rows that wait on disk, to be resolved together by one pass over a set that has outgrown memory.
//!
//! A spill may grow with the set, so the passes add a fixed cost to each row however long the
//! list is.

use std::fs::File;
use std::io::Seek;
use std::path::PathBuf;

use super::SeenSet;
use super::keyed_batch::KeyedBatch;
use super::keys::Spelling;
use crate::seen::{Sieve, Sifted};
use crate::store::{At, StoreError};

/// While a spill could hold no more than this many batches, a pass for each batch costs less.
const FEWEST_BATCHES: u64 = 8;
/// A pass reads this many keys in the time that looking up one takes.
const KEYS_PER_LOOKUP: u64 = 100;

pub(super) struct SpillLimits {
    folder: PathBuf,
    memory: u64,
    bytes: u64,
    spare: Option<File>,
}

impl SpillLimits {
    /// `None` while the set is too small to gain from spills. Writing over a `spare` spool
    /// costs the system less than a new file does.
    pub fn of(set: &SeenSet, spare: Option<File>) -> Option<Self> {
        // Spills of twice this size took more disk and no less time.
        let bytes = set.run_bytes();
        (bytes > set.batch_bytes() * FEWEST_BATCHES).then(|| Self {
            folder: set.scratch_folder(),
            // One spill gathers while another is resolved.
            memory: set.memory() / 16,
            bytes,
            spare,
        })
    }
}

pub(super) struct Spill {
    folder: PathBuf,
    spool: File,
    sieve: Sieve<Spelling>,
    batches: u64,
    room: u64,
}

impl Spill {
    pub fn new(limits: &mut SpillLimits) -> Result<Self, StoreError> {
        let folder = limits.folder.clone();
        let spool = match limits.spare.take() {
            Some(mut spare) => spare.rewind().map(|()| spare),
            None => tempfile::tempfile_in(&folder),
        };
        Ok(Self {
            spool: spool.at(&folder)?,
            sieve: Sieve::new(&folder, limits.memory)?,
            folder,
            batches: 0,
            room: limits.bytes,
        })
    }

    pub fn has_room(&self) -> bool {
        self.room > 0 && !self.sieve.is_full()
    }

    /// The spill with these rows at its end.
    pub fn with(mut self, keyed: &KeyedBatch) -> Result<Self, StoreError> {
        keyed.write_to(&mut self.spool).at(&self.folder)?;
        for (key, spelling) in keyed.keys.iter() {
            self.sieve.push(key, spelling)?;
        }
        self.batches += 1;
        self.room = self.room.saturating_sub(keyed.bytes());
        Ok(self)
    }

    /// Makes the pass, unless the rows are too few to pay for one.
    pub fn close(mut self, set: &mut SeenSet) -> Result<Replay, StoreError> {
        let is_worth_a_pass = self.sieve.len() * KEYS_PER_LOOKUP >= set.counts().new;
        self.spool.rewind().at(&self.folder)?;
        Ok(Replay {
            sifted: match is_worth_a_pass {
                true => set.sift(self.sieve)?,
                false => None,
            },
            folder: self.folder,
            spool: self.spool,
            batches: self.batches,
            batch_bytes: set.batch_bytes(),
        })
    }
}

/// The rows of a closed spill, in their order.
pub(super) struct Replay {
    pub sifted: Option<Sifted<Spelling>>,
    pub spool: File,
    folder: PathBuf,
    batches: u64,
    batch_bytes: u64,
}

impl Replay {
    pub fn next_batch(&mut self) -> Result<Option<Vec<KeyedBatch>>, StoreError> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while self.batches > 0 && bytes <= self.batch_bytes {
            let keyed = KeyedBatch::read_from(&mut self.spool).at(&self.folder)?;
            self.batches -= 1;
            bytes += keyed.bytes();
            batch.push(keyed);
        }
        Ok((!batch.is_empty()).then_some(batch))
    }
}
