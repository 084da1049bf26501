//! One journal record as bytes: length, checksum, tag, payload.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A record's offset in the journal. It names the record for good.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Position(pub u64);

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Events count only once a commit follows them.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Tag {
    Event = 0xE5,
    Commit = 0xC3,
}

pub(super) const HEADER: usize = 9;
const TAG_AT: usize = 8;

/// Keeps a damaged length from becoming a huge allocation.
const MAX_PAYLOAD: usize = 256 << 20;

/// Appends the record that will lie at `position`.
pub(super) fn encode(out: &mut Vec<u8>, position: Position, tag: Tag, value: &impl Serialize) {
    let start = out.len();
    out.extend_from_slice(&[0; TAG_AT]);
    out.push(tag as u8);
    postcard::to_io(value, &mut *out)
        .expect("journal types have known lengths, and a Vec takes all");
    let record = &mut out[start..];
    let length = (record.len() - HEADER) as u32;
    let sum = checksum(record, position);
    record[..4].copy_from_slice(&length.to_le_bytes());
    record[4..TAG_AT].copy_from_slice(&sum);
}

/// The tag and whole size of the record that starts these bytes, if its header is plausible.
pub(super) fn peek(bytes: &[u8]) -> Option<(Tag, usize)> {
    let header = bytes.first_chunk::<HEADER>()?;
    let tag = [Tag::Event, Tag::Commit]
        .into_iter()
        .find(|&tag| tag as u8 == header[TAG_AT])?;
    let length = u32::from_le_bytes(*header.first_chunk()?) as usize;
    (length <= MAX_PAYLOAD).then_some((tag, HEADER + length))
}

/// The payload of the record that starts these bytes, if it is whole and unchanged.
pub(super) fn payload(bytes: &[u8], position: Position) -> Option<&[u8]> {
    let record = bytes.get(..peek(bytes)?.1)?;
    (record[4..TAG_AT] == checksum(record, position)).then(|| &record[HEADER..])
}

/// Seeded with the position, so that a record copied elsewhere is not valid there.
fn checksum(record: &[u8], position: Position) -> [u8; 4] {
    (xxh3_64_with_seed(&record[TAG_AT..], position.0) as u32).to_le_bytes()
}
