//! sled as a store of small checksummed chunks, and the root that makes some of them a checkpoint.
//!
//! A chunk is never overwritten while a root needs it, so the last root stays whole through a kill.
//! sled deadlocks or swells with large values and batches, hence 4 KB values and frequent flushes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{fs, io};

use minicbor::Encode;
use postcard::SerializerError;
use postcard::ser_flavors::Flavor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::{At, Offset, Record, StoreError, cbor, files, sparse};

/// The most that one chunk holds.
pub(crate) const CHUNK_BYTES: usize = 4096;

/// Seeds the manifest's hash. Raise it when a type in any snapshot changes: checkpoints are never
/// migrated, and one with another layout is rebuilt from the journal.
const LAYOUT: u64 = 2;

const WRITES_PER_FLUSH: usize = 128;
const EXTRA_ACCESSES: usize = 16;
const SMALL_VALUE: usize = CHUNK_BYTES / 4;
const CACHE_BYTES: u64 = 1 << 20;

/// These sort before every chunk's key.
const ROOT: &[u8] = b"\0";
const SWEPT: &[u8] = b"\0\0";

/// Names a chunk, and proves its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ChunkRef {
    number: u64,
    #[serde(with = "postcard::fixint::le")]
    hash: u64,
    is_packed: bool,
}

impl ChunkRef {
    /// Whether the chunk holds exactly these bytes, so that they need not be written again.
    pub fn holds(self, bytes: &[u8]) -> bool {
        self.hash == xxh3_64(bytes)
    }
}

/// Points at the consecutive chunks that hold a [`Manifest`].
#[derive(Serialize, Deserialize)]
struct Root {
    chunks: std::ops::Range<u64>,
    hash: u64,
}

#[derive(Serialize, Deserialize)]
struct Manifest<S> {
    offset: Offset,
    /// Chunks that only earlier checkpoints need.
    released: Vec<u64>,
    /// As the commit has them, so that a new counter is no new layout.
    totals: Vec<u8>,
    snapshot: S,
}

pub(crate) struct Checkpoints {
    path: PathBuf,
    /// Opened on first use.
    db: Option<sled::Db>,
    next: u64,
    released: Vec<u64>,
    unflushed: usize,
}

impl Checkpoints {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            db: None,
            next: 0,
            released: Vec::new(),
            unflushed: 0,
        }
    }

    /// The directory that the checkpoints belong to.
    #[cfg(feature = "crawl")]
    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The last whole checkpoint, and the journal offset that it stands for.
    pub(super) fn load<T: Record, S: DeserializeOwned>(
        &mut self,
    ) -> Result<Option<(Offset, T, S)>, StoreError> {
        if !self.path.exists() {
            return Ok(None);
        }
        let Some(root) = self.with_db(|db| db.get(ROOT))? else {
            return Ok(None);
        };
        let Root { chunks, hash } =
            postcard::from_bytes(&root).map_err(|_| self.damaged("its root is unreadable"))?;
        let mut bytes = Vec::new();
        for number in chunks.clone() {
            bytes.extend_from_slice(&self.read(number)?);
        }
        if xxh3_64_with_seed(&bytes, LAYOUT) != hash {
            return Err(self.damaged("a checksum is wrong"));
        }
        let manifest: Manifest<S> =
            postcard::from_bytes(&bytes).map_err(|_| self.damaged("its manifest is unreadable"))?;
        if self.with_db(|db| db.get(SWEPT))?.as_ref() != Some(&root) {
            self.released = manifest.released;
        }
        self.next = chunks.end;
        self.released.extend(chunks);
        let totals = minicbor::decode(&manifest.totals).map_err(|why| self.damaged(why))?;
        Ok(Some((manifest.offset, totals, manifest.snapshot)))
    }

    /// Makes `snapshot`, and the chunks that it names, the checkpoint for `offset`.
    pub(super) fn save(
        &mut self,
        offset: Offset,
        totals: &impl Encode<()>,
        snapshot: &impl Serialize,
    ) -> Result<(), StoreError> {
        let manifest = Manifest {
            offset,
            released: std::mem::take(&mut self.released),
            totals: cbor::to_vec(totals),
            snapshot,
        };
        // Streamed, since a wide crawl's manifest is tens of megabytes.
        let first = self.next;
        let writer = ChunkWriter {
            checkpoints: self,
            chunk: Vec::new(),
            hasher: Xxh3::with_seed(LAYOUT),
        };
        let hash = postcard::serialize_with_flavor(&manifest, writer).map_err(|why| match why {
            SerializerError::PushError(why) | SerializerError::FinalizeError(why) => why,
            why => self.damaged(why),
        })?;
        let root = Root {
            chunks: first..self.next,
            hash,
        };
        let root = postcard::to_vec(&root).map_err(|why| self.damaged(why))?;
        // sled recovers a prefix of its writes, so a root that survives has its chunks.
        self.with_db(|db| db.insert(ROOT, &*root).and_then(|_| db.flush()))?;
        self.released.extend(first..self.next);
        if manifest.released.is_empty() {
            return Ok(());
        }
        for number in manifest.released {
            self.hasten_eviction(number)?;
            self.write(|db| db.remove(key(number)))?;
        }
        self.write(|db| db.insert(SWEPT, root))
    }

    /// Deletes everything, so that the journal can be replayed from its top.
    pub(super) fn discard(&mut self) -> Result<(), StoreError> {
        *self = Self::new(&self.path);
        let removed = if self.path.is_file() {
            fs::remove_file(&self.path)
        } else {
            fs::remove_dir_all(&self.path)
        };
        files::if_present(removed).at(&self.path)?;
        // sled allocates 20 MB of zeros that it never reads. Now they are fresh pages that cost
        // nothing; later the allocator would clear used ones for it.
        // Its first flush starts threads that spin until all have started, which is brief only while
        // nothing else runs.
        self.with_db(|db| db.flush().map(drop))
    }

    /// Stores up to [`CHUNK_BYTES`].
    pub fn put(&mut self, bytes: &[u8]) -> Result<ChunkRef, StoreError> {
        let packed = sparse::pack(bytes);
        let number = self.append(packed.as_deref().unwrap_or(bytes))?;
        Ok(ChunkRef {
            number,
            hash: xxh3_64(bytes),
            is_packed: packed.is_some(),
        })
    }

    pub fn get(&mut self, chunk: ChunkRef) -> Result<Vec<u8>, StoreError> {
        let stored = self.read(chunk.number)?;
        let bytes = if chunk.is_packed {
            sparse::unpack(&stored)
        } else {
            stored.to_vec()
        };
        if chunk.holds(&bytes) {
            Ok(bytes)
        } else {
            Err(self.damaged("a checksum is wrong"))
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<u64, StoreError> {
        let number = self.next;
        self.next += 1;
        self.write(|db| db.insert(key(number), bytes))?;
        if bytes.len() > SMALL_VALUE {
            self.hasten_eviction(number)?;
        }
        Ok(number)
    }

    /// Deletes a chunk once the next checkpoint no longer names it.
    pub fn release(&mut self, chunk: ChunkRef) {
        self.released.push(chunk.number);
    }

    pub fn damaged(&self, why: impl std::fmt::Display) -> StoreError {
        StoreError::rebuildable(&self.path, why)
    }

    /// Each of the 256 shards of sled's cache evicts only after 64 accesses. With values this large,
    /// that lag comes to about 50 MB whatever the cache's limit, unless there are more accesses.
    fn hasten_eviction(&mut self, number: u64) -> Result<(), StoreError> {
        self.with_db(|db| (0..EXTRA_ACCESSES).try_for_each(|_| db.get(key(number)).map(drop)))
    }

    fn read(&mut self, number: u64) -> Result<sled::IVec, StoreError> {
        self.hasten_eviction(number)?;
        self.with_db(|db| db.get(key(number)))?
            .ok_or_else(|| self.damaged("a part is missing"))
    }

    fn write<T>(
        &mut self,
        change: impl FnOnce(&sled::Db) -> sled::Result<T>,
    ) -> Result<(), StoreError> {
        self.with_db(change)?;
        self.unflushed += 1;
        if self.unflushed == WRITES_PER_FLUSH {
            self.unflushed = 0;
            self.with_db(|db| db.flush())?;
        }
        Ok(())
    }

    fn with_db<T>(
        &mut self,
        call: impl FnOnce(&sled::Db) -> sled::Result<T>,
    ) -> Result<T, StoreError> {
        // sled answers some damage with a panic.
        let outcome = catch_unwind(AssertUnwindSafe(|| match &self.db {
            Some(db) => call(db),
            None => {
                let config = sled::Config::new()
                    .path(&self.path)
                    .cache_capacity(CACHE_BYTES)
                    .flush_every_ms(None);
                call(self.db.insert(config.open()?))
            }
        }));
        match outcome {
            Ok(Ok(value)) => Ok(value),
            // sled words a failed write as a debug dump, which says no more than its kind.
            Ok(Err(sled::Error::Io(cause))) if cause.kind() == io::ErrorKind::StorageFull => {
                Err(io::Error::from(cause.kind())).at(&self.path)
            }
            Ok(Err(sled::Error::Io(cause))) => Err(cause).at(&self.path),
            Ok(Err(why)) => Err(self.damaged(why)),
            Err(_) => Err(self.damaged("sled cannot read it")),
        }
    }
}

/// Cuts what is serialised into consecutive chunks, of which the last may be short, and gives the hash of it all.
struct ChunkWriter<'a> {
    checkpoints: &'a mut Checkpoints,
    chunk: Vec<u8>,
    hasher: Xxh3,
}

impl ChunkWriter<'_> {
    fn end_chunk(&mut self) -> Result<(), StoreError> {
        self.hasher.update(&self.chunk);
        self.checkpoints.append(&self.chunk)?;
        self.chunk.clear();
        Ok(())
    }
}

impl Flavor for ChunkWriter<'_> {
    type Output = u64;
    type PushError = StoreError;
    type FinalizeError = StoreError;

    fn try_push(&mut self, byte: u8) -> Result<(), StoreError> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, mut bytes: &[u8]) -> Result<(), StoreError> {
        while let room = CHUNK_BYTES - self.chunk.len()
            && bytes.len() > room
        {
            self.chunk.extend_from_slice(&bytes[..room]);
            self.end_chunk()?;
            bytes = &bytes[room..];
        }
        self.chunk.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(mut self) -> Result<u64, StoreError> {
        self.end_chunk()?;
        Ok(self.hasher.digest())
    }
}

fn key(number: u64) -> [u8; 8] {
    number.to_be_bytes()
}
