//! One journal record as bytes: length, checksum, tag, payload.

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::cbor;

/// A record's offset in the journal. It names the record for good.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Encode,
    Decode,
)]
#[cbor(transparent)]
pub struct Offset(pub u64);

impl std::fmt::Display for Offset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// What a record's payload is read as.
pub(crate) trait Record: for<'b> Decode<'b, ()> {
    /// Reads a payload that format 1 wrote.
    fn from_format_1(payload: &[u8]) -> Option<Self>;
}

/// For a reader that has no use for the payload.
impl Record for Unread {
    fn from_format_1(_: &[u8]) -> Option<Self> {
        Some(Self {})
    }
}

#[derive(Decode)]
pub(crate) struct Unread {}

/// A record's kind and format. Offsets name records for good, so one journal holds both formats.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum Tag {
    Event = 0xE6,
    Commit = 0xC4,
    Format1Event = 0xE5,
    Format1Commit = 0xC3,
}

impl Tag {
    /// Events count only once a commit follows them.
    pub fn is_commit(self) -> bool {
        matches!(self, Self::Commit | Self::Format1Commit)
    }

    pub fn decode<R: Record>(self, payload: &[u8]) -> Option<R> {
        match self {
            Self::Event | Self::Commit => minicbor::decode(payload).ok(),
            Self::Format1Event | Self::Format1Commit => R::from_format_1(payload),
        }
    }
}

pub(super) const HEADER: usize = 9;
const TAG_AT: usize = 8;

/// Keeps a damaged length from becoming a huge allocation.
const MAX_PAYLOAD: usize = 256 << 20;

/// Appends the record that will lie at `offset`.
pub(super) fn encode(out: &mut Vec<u8>, offset: Offset, tag: Tag, value: &impl Encode<()>) {
    let start = out.len();
    out.extend_from_slice(&[0; TAG_AT]);
    out.push(tag as u8);
    cbor::append(value, out);
    let record = &mut out[start..];
    let length = (record.len() - HEADER) as u32;
    let sum = checksum(record, offset);
    record[..4].copy_from_slice(&length.to_le_bytes());
    record[4..TAG_AT].copy_from_slice(&sum);
}

/// The tag and whole size of the record that starts these bytes, if its header is plausible.
pub(super) fn peek(bytes: &[u8]) -> Option<(Tag, usize)> {
    let header = bytes.first_chunk::<HEADER>()?;
    let tag = Tag::from_repr(header[TAG_AT])?;
    let length = u32::from_le_bytes(*header.first_chunk()?) as usize;
    (length <= MAX_PAYLOAD).then_some((tag, HEADER + length))
}

/// The tag and payload of the record that starts these bytes, if it is whole and unchanged.
pub(super) fn payload(bytes: &[u8], offset: Offset) -> Option<(Tag, &[u8])> {
    let (tag, size) = peek(bytes)?;
    let record = bytes.get(..size)?;
    (record[4..TAG_AT] == checksum(record, offset)).then(|| (tag, &record[HEADER..]))
}

/// Seeded with the offset, so that a record copied elsewhere is not valid there.
fn checksum(record: &[u8], offset: Offset) -> [u8; 4] {
    (xxh3_64_with_seed(&record[TAG_AT..], offset.0) as u32).to_le_bytes()
}
