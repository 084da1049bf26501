//! Many lists of small records in one nameless file, with only the last chunk of each in memory.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::store::files;

/// Push every record before reading any.
pub(super) struct Bins {
    file: File,
    written: u64,
    /// A multiple of the size of a record.
    chunk_bytes: usize,
    bins: Vec<Bin>,
}

#[derive(Clone, Default)]
struct Bin {
    /// Where its full chunks start in the file, oldest first.
    chunks: Vec<u64>,
    last: Vec<u8>,
}

impl Bins {
    pub fn new(folder: &Path, count: usize, chunk_bytes: usize) -> io::Result<Self> {
        Ok(Self {
            file: tempfile::tempfile_in(folder)?,
            written: 0,
            chunk_bytes,
            bins: vec![Bin::default(); count],
        })
    }

    #[inline]
    pub fn push(&mut self, bin: usize, record: &[u8]) -> io::Result<()> {
        let Bin { chunks, last } = &mut self.bins[bin];
        if last.is_empty() {
            last.reserve_exact(self.chunk_bytes);
        }
        last.extend_from_slice(record);
        if last.len() == self.chunk_bytes {
            self.file.write_all(last)?;
            last.clear();
            chunks.push(self.written);
            self.written += self.chunk_bytes as u64;
        }
        Ok(())
    }

    /// Chunk `number` of a bin, by way of `buffer` if it is on disk. Past the last one it is empty.
    pub fn chunk<'a>(
        &'a self,
        bin: usize,
        number: usize,
        buffer: &'a mut Vec<u8>,
    ) -> io::Result<&'a [u8]> {
        let Bin { chunks, last } = &self.bins[bin];
        let Some(&start) = chunks.get(number) else {
            return Ok(if number == chunks.len() { last } else { &[] });
        };
        buffer.resize(self.chunk_bytes, 0);
        if files::read_at(&self.file, buffer, start)? < self.chunk_bytes {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(buffer)
    }

    /// Calls `each` with every chunk of a bin, oldest first.
    pub fn each_chunk(
        &self,
        bin: usize,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = Vec::new();
        (0..=self.bins[bin].chunks.len())
            .try_for_each(|number| each(self.chunk(bin, number, &mut buffer)?))
    }
}
