//! Bodies: in memory while one shared budget allows, and on disk beyond it.
//!
//! A body never waits for memory. If bodies waited, half-read ones could hold the whole budget
//! and wait for each other.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, mem};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::store::files;

/// The most that is set aside on the word of a `Content-Length`.
const MAX_PRESIZE: u64 = 1 << 20;

/// A decoded body. Dropping it gives its memory back to the budget.
pub struct Body {
    len: u64,
    digest: u128,
    content: Content,
}

enum Content {
    Memory(Buffer),
    Detached(Vec<u8>),
    Spooled(File),
    NotKept,
}

impl Body {
    /// The number of decoded bytes that arrived, whether kept or not.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether no bytes arrived.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The xxh3-128 hash of the bytes that arrived, whether kept or not.
    pub fn digest(&self) -> u128 {
        self.digest
    }

    /// Whether the request asked to keep the bytes.
    pub fn is_kept(&self) -> bool {
        !matches!(self.content, Content::NotKept)
    }

    /// The kept bytes, none if the body was not kept. A body on disk is read into memory.
    pub fn bytes(&self) -> io::Result<Cow<'_, [u8]>> {
        Ok(match &self.content {
            Content::Memory(buffer) => Cow::Borrowed(&buffer.bytes),
            Content::Detached(bytes) => Cow::Borrowed(bytes),
            Content::NotKept => Cow::Borrowed(&[]),
            Content::Spooled(file) => {
                let mut bytes = vec![0; self.len as usize];
                files::read_at(file, &mut bytes, 0)?;
                Cow::Owned(bytes)
            }
        })
    }

    /// Takes it out of the shared budget, for a caller who keeps it within one of its own.
    pub(crate) fn detach(&mut self) -> io::Result<()> {
        self.content = Content::Detached(self.bytes()?.into_owned());
        Ok(())
    }

    /// Streams the kept bytes from the start.
    pub fn reader(&self) -> impl Read + '_ {
        Reader {
            content: &self.content,
            position: 0,
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len)
    }
}

struct Reader<'a> {
    content: &'a Content,
    position: usize,
}

impl Read for Reader<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = match self.content {
            Content::Memory(buffer) => (&buffer.bytes[self.position..]).read(into)?,
            Content::Spooled(file) => files::read_at(file, into, self.position as u64)?,
            Content::Detached(bytes) => (&bytes[self.position..]).read(into)?,
            Content::NotKept => 0,
        };
        self.position += count;
        Ok(count)
    }
}

/// The memory that all bodies share, and the folder for those that do not fit.
pub(super) struct BodySpace {
    free_bytes: AtomicU64,
    spool_dir: PathBuf,
}

impl BodySpace {
    pub(super) fn new(bytes: u64, spool_dir: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            free_bytes: AtomicU64::new(bytes),
            spool_dir,
        })
    }

    fn take(&self, bytes: u64) -> bool {
        let less = |free: u64| free.checked_sub(bytes);
        let taken = self
            .free_bytes
            .try_update(Ordering::Relaxed, Ordering::Relaxed, less);
        taken.is_ok()
    }
}

/// Bytes whose whole capacity is charged to the budget. Chunks are copied in, because even a
/// one-byte chunk would keep the connection's whole read buffer alive.
struct Buffer {
    bytes: Vec<u8>,
    charged: usize,
    space: Arc<BodySpace>,
}

impl Buffer {
    /// Makes room for `more` bytes, if the budget has it.
    fn reserve(&mut self, more: usize) -> bool {
        let needed = self.bytes.len() + more;
        if needed > self.charged {
            let capacity = needed.max(self.charged * 2);
            if !self.space.take((capacity - self.charged) as u64) {
                return false;
            }
            self.charged = capacity;
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        true
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let free = &self.space.free_bytes;
        free.fetch_add(self.charged as u64, Ordering::Relaxed);
    }
}

/// A body that is still arriving.
pub(super) struct BodyWriter {
    len: u64,
    content: Content,
    /// Hashes what does not stay in memory. The rest is hashed faster in one piece.
    streamed: Option<Box<Xxh3Default>>,
}

impl BodyWriter {
    pub(super) fn counting() -> Self {
        Self {
            len: 0,
            content: Content::NotKept,
            streamed: None,
        }
    }

    pub(super) fn keeping(space: &Arc<BodySpace>, expected_len: u64) -> Self {
        let mut buffer = Buffer {
            bytes: Vec::new(),
            charged: 0,
            space: Arc::clone(space),
        };
        buffer.reserve(expected_len.min(MAX_PRESIZE) as usize);
        Self {
            content: Content::Memory(buffer),
            ..Self::counting()
        }
    }

    /// Takes as much as `limit` allows, and says whether that was all.
    pub(super) fn push_within(&mut self, chunk: &[u8], limit: u64) -> io::Result<bool> {
        let count = (limit - self.len).min(chunk.len() as u64) as usize;
        self.push(&chunk[..count]).map(|()| count == chunk.len())
    }

    fn push(&mut self, chunk: &[u8]) -> io::Result<()> {
        if let Content::Memory(buffer) = &mut self.content {
            if buffer.reserve(chunk.len()) {
                buffer.bytes.extend_from_slice(chunk);
                self.len += chunk.len() as u64;
                return Ok(());
            }
            let file = tempfile::tempfile_in(&buffer.space.spool_dir)?;
            let held = mem::take(&mut buffer.bytes);
            self.content = Content::Spooled(file);
            self.stream(&held)?;
        }
        self.len += chunk.len() as u64;
        self.stream(chunk)
    }

    fn stream(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.streamed.get_or_insert_default().update(chunk);
        match &mut self.content {
            Content::Spooled(file) => file.write_all(chunk),
            _ => Ok(()),
        }
    }

    pub(super) fn finish(self) -> Body {
        let digest = match (&self.content, self.streamed) {
            (Content::Memory(buffer), _) => xxh3_128(&buffer.bytes),
            (_, Some(hasher)) => hasher.digest128(),
            (_, None) => xxh3_128(&[]),
        };
        Body {
            len: self.len,
            digest,
            content: self.content,
        }
    }
}
