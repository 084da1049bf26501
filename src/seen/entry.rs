//! A fingerprint and its value as bytes on disk, both little-endian.

use super::{Fingerprint, Value};

const KEY: usize = 16;

/// The size of one entry.
pub(crate) const fn bytes<V: Value>() -> usize {
    KEY + V::BYTES
}

/// The entry is the first [`bytes`] of the result.
#[inline]
pub(crate) fn encode<V: Value>(key: Fingerprint, value: V) -> [u8; KEY + 8] {
    let mut entry = [0; KEY + 8];
    entry[..KEY].copy_from_slice(&key.0.to_le_bytes());
    entry[KEY..].copy_from_slice(&value.to_bits().to_le_bytes());
    entry
}

#[inline]
pub(crate) fn decode_all<V: Value>(entries: &[u8]) -> impl Iterator<Item = (Fingerprint, V)> {
    entries.chunks_exact(bytes::<V>()).map(|entry| {
        let mut key = [0; KEY];
        key.copy_from_slice(&entry[..KEY]);
        (Fingerprint(u128::from_le_bytes(key)), value(&entry[KEY..]))
    })
}

#[inline]
pub(super) fn value<V: Value>(bytes: &[u8]) -> V {
    let mut bits = [0; 8];
    bits[..V::BYTES].copy_from_slice(bytes);
    V::from_bits(u64::from_le_bytes(bits))
}
