//! Rows that are ready for their verdicts, in memory and in a file.

use std::io::{self, Read, Write};
use std::ops::Range;

use super::keys::Spelling;
use super::{Keyer, Keys};
use crate::input::{Batch, Row};
use crate::seen::entry;

/// What a row takes besides its text: where that lies, and its key.
const ROW_BYTES: usize = 8 + entry::bytes::<Spelling>();

/// What a [`Stream`](super::Stream) writes, each on a line that ends in LF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Print {
    /// Each new row, byte for byte, under the header of a table.
    Rows,
    /// The key of each new row.
    Keys,
    /// Each duplicate row, after its reason and a tab.
    Duplicates,
}

/// The rows of one read: the key of each, and the line that it may be printed as.
#[derive(Default)]
pub(super) struct KeyedBatch {
    pub keys: Keys,
    text: Vec<u8>,
    lines: Vec<Range<u32>>,
}

impl KeyedBatch {
    pub fn new(batch: Batch, keyer: &Keyer, print: Print) -> Self {
        let mut keyed = Self::default();
        let mut keep_key = |key: &[u8]| {
            if print == Print::Keys {
                let start = keyed.text.len() as u32;
                keyed.text.extend_from_slice(key);
                keyed.lines.push(start..keyed.text.len() as u32);
            }
        };
        // A row with an empty cell is compared as a whole, so that such rows all stay.
        let key = |row: Row<'_>| match row.value.ok().filter(|value| !value.is_empty()) {
            Some(url) => keyer.one_with_text(url, &mut keep_key),
            None => {
                keep_key(row.text);
                keyer.text(row.text)
            }
        };
        keyed.keys = Keys::of(batch.rows().map(key));
        if print != Print::Keys {
            (keyed.text, keyed.lines) = batch.into_text();
        }
        keyed
    }

    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let line = |offset: &Range<u32>| &self.text[offset.start as usize..offset.end as usize];
        self.lines.iter().map(line)
    }

    /// Its size in a file, and about that in memory.
    pub fn bytes(&self) -> u64 {
        (self.text.len() + self.lines.len() * ROW_BYTES) as u64
    }

    pub fn write_to(&self, file: &mut impl Write) -> io::Result<()> {
        let mut head = Vec::with_capacity(8 + self.lines.len() * ROW_BYTES);
        head.extend(pair(self.lines.len() as u32, self.text.len() as u32));
        for line in &self.lines {
            head.extend(pair(line.start, line.end));
        }
        for (key, spelling) in self.keys.iter() {
            head.extend_from_slice(&entry::encode(key, spelling)[..entry::bytes::<Spelling>()]);
        }
        file.write_all(&head)?;
        file.write_all(&self.text)
    }

    pub fn read_from(file: &mut impl Read) -> io::Result<Self> {
        let mut sizes = [0; 8];
        file.read_exact(&mut sizes)?;
        let (rows, text_bytes) = unpair(sizes);
        let offsets = read_bytes(file, rows as usize * ROW_BYTES)?;
        let text = read_bytes(file, text_bytes as usize)?;
        let (lines, keys) = offsets.split_at(rows as usize * 8);
        let lines = lines.as_chunks().0.iter().copied().map(unpair);
        Ok(Self {
            keys: Keys::of(entry::decode_all(keys)),
            text,
            lines: lines.map(|(start, end)| start..end).collect(),
        })
    }
}

/// Unlike `read_exact`, this needs no buffer to be zeroed first.
fn read_bytes(file: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count);
    match file.take(count as u64).read_to_end(&mut bytes)? == count {
        true => Ok(bytes),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn pair(first: u32, second: u32) -> [u8; 8] {
    (u64::from(first) << 32 | u64::from(second)).to_le_bytes()
}

fn unpair(bytes: [u8; 8]) -> (u32, u32) {
    let both = u64::from_le_bytes(bytes);
    ((both >> 32) as u32, both as u32)
}
