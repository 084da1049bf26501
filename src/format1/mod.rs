//! The journal's records as format 1 wrote them: postcard, in which the order of fields and variants
//! is all that names them. These types are frozen, and are only ever read.

#[cfg(feature = "crawl")]
pub(crate) mod crawl;
mod set;

use enum_map::EnumMap;

use crate::canon::Rule;

#[rustfmt::skip]
const RULES: [Rule; 13] = [
    Rule::Fragment, Rule::Syntax, Rule::Escapes, Rule::EmptyQuery, Rule::ParamOrder, Rule::Tracking,
    Rule::SessionId, Rule::IgnoredParam, Rule::Scheme, Rule::Www, Rule::TrailingSlash,
    Rule::IndexFile, Rule::PathCase,
];

/// A fingerprint, big-endian.
type Key = [u8; 16];

fn counts<K: enum_map::Enum, const N: usize>(keys: [K; N], counts: [u64; N]) -> EnumMap<K, u64> {
    keys.into_iter().zip(counts).collect()
}
