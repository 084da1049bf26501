//! Chunks that are mostly zeros, as those of a young filter layer are. sled writes each value about
//! three times over, so packing these is most of the cost of a small crawl's checkpoint.
//!
//! A packed chunk is a row of three-byte entries: an offset, and the byte that lies there.

use super::CHUNK_BYTES;

const ENTRY: usize = 3;

/// `None` unless the chunk is a whole one and packs to half its size.
pub(super) fn pack(chunk: &[u8]) -> Option<Vec<u8>> {
    if chunk.len() != CHUNK_BYTES {
        return None;
    }
    let mut packed = Vec::new();
    let words = chunk.as_chunks::<8>().0.iter().enumerate();
    for (index, word) in words.filter(|(_, word)| **word != [0; 8]) {
        for (offset, &byte) in (index as u16 * 8..)
            .zip(word)
            .filter(|&(_, &byte)| byte != 0)
        {
            packed.extend(offset.to_le_bytes());
            packed.push(byte);
        }
        if packed.len() > CHUNK_BYTES / 2 {
            return None;
        }
    }
    Some(packed)
}

/// Damage gives wrong bytes, which the chunk's hash then shows.
pub(super) fn unpack(packed: &[u8]) -> Vec<u8> {
    let mut chunk = vec![0; CHUNK_BYTES];
    for &[low, high, byte] in packed.as_chunks::<ENTRY>().0 {
        chunk[usize::from(u16::from_le_bytes([low, high])) % CHUNK_BYTES] = byte;
    }
    chunk
}
