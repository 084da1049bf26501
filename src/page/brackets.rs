//! Finds a page's angle brackets 64 bytes at a time, as simdjson finds a document's structure.
//!
//! Most of a page is short tags. Searching for each one's end, attribute by attribute, spends its
//! time on mispredicted branches, and bit masks have none.

use wide::u8x16;

const BLOCK: usize = 64;

/// A `<` or a `>`.
#[derive(Clone, Copy)]
pub(super) struct Bracket {
    pub at: usize,
    /// Since the bracket before it, a quote may have opened a value that is still open.
    pub may_be_quoted: bool,
}

/// The brackets of a page, in order.
pub(super) struct Brackets<'html> {
    page: &'html [u8],
    block_end: usize,
    /// One bit for each byte of the block: its brackets that are still to come, and those that may be quoted.
    brackets: u64,
    quoted: u64,
    /// For each kind of quote, whether a value may be open at the block's end.
    is_open: [bool; 2],
    /// The block's last byte is one that a value may follow.
    may_open: bool,
}

impl<'html> Brackets<'html> {
    /// Starts at an offset that is outside any tag.
    pub fn from(page: &'html [u8], start: usize) -> Self {
        Self {
            page,
            block_end: start,
            brackets: 0,
            quoted: 0,
            is_open: [false; 2],
            may_open: false,
        }
    }

    #[inline(always)]
    fn read_block(&mut self) -> Option<()> {
        let rest = self
            .page
            .get(self.block_end..)
            .filter(|rest| !rest.is_empty())?;
        let last: [u8; BLOCK];
        let block = match rest.first_chunk() {
            Some(block) => block,
            None => {
                last = padded(rest);
                &last
            }
        };
        // The two brackets differ in one bit.
        self.brackets = mask(block, |bytes| is(b'>', bytes | u8x16::splat(2)));
        let before_values = mask(block, |bytes| is(b'=', bytes) | is_space(bytes));
        let value_starts = before_values << 1 | u64::from(self.may_open);
        self.may_open = before_values >> 63 != 0;
        self.quoted = 0;
        for (quote, is_open) in (*b"\"'").into_iter().zip(&mut self.is_open) {
            // A value holds no quote of its own kind, so it can be open only if the last such quote
            // may have opened it. The addition carries each of those to the next quote or bracket.
            let quotes = mask(block, |bytes| is(quote, bytes));
            let openers = quotes & value_starts;
            let landings;
            (landings, *is_open) =
                (!(quotes | self.brackets) | openers).carrying_add(openers, *is_open);
            self.quoted |= landings;
        }
        self.block_end += BLOCK;
        Some(())
    }
}

impl Iterator for Brackets<'_> {
    type Item = Bracket;

    #[inline(always)]
    fn next(&mut self) -> Option<Bracket> {
        while self.brackets == 0 {
            self.read_block()?;
        }
        let index = self.brackets.trailing_zeros();
        self.brackets &= self.brackets - 1;
        Some(Bracket {
            at: self.block_end - BLOCK + index as usize,
            may_be_quoted: self.quoted >> index & 1 != 0,
        })
    }
}

/// The start of `bytes`, with zeros after it if it is short.
#[cold]
pub(super) fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let (mut padded, len) = ([0; N], bytes.len().min(N));
    padded[..len].copy_from_slice(&bytes[..len]);
    padded
}

#[inline(always)]
pub(super) fn is(byte: u8, bytes: u8x16) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

/// Control characters count as white space too.
#[inline(always)]
pub(super) fn is_space(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(b' ')).simd_eq(bytes)
}

/// One bit for each of up to 64 bytes, which is set if the byte passes the test.
#[inline(always)]
pub(super) fn mask<const N: usize>(block: &[u8; N], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let mut mask = 0;
    for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
        mask |= u64::from(test(u8x16::from_array(*bytes)).to_bitmask()) << (16 * index);
    }
    mask
}
