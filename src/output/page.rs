//! One line of `pages.jsonl`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::SystemTime;

use minicbor::{Decode, Encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A URL that was requested, with its final outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
#[non_exhaustive]
#[rustfmt::skip]
pub struct Page {
    /// The URL as it was linked, less its fragment.
    #[n(0)] pub url: String,
    /// `None` if there was no reply.
    #[n(1)] pub status: Option<u16>,
    /// Why there was no reply, or why it was read only in part.
    #[n(2)] pub error: Option<String>,
    /// Links from a seed. A redirect adds none.
    #[n(3)] pub depth: u32,
    /// The page, sitemap or redirect that led here first.
    #[n(4)] pub referrer: Option<String>,
    /// Where a redirect leads.
    #[n(5)] pub location: Option<String>,
    /// The `Content-Type` header.
    #[n(6)] pub content_type: Option<String>,
    /// The size of the decoded body.
    #[n(7)] pub bytes: u64,
    /// A hash of the decoded body.
    #[n(8)] pub digest: Option<Digest>,
    /// The page's `<title>`.
    #[n(9)] pub title: Option<String>,
    /// The page's `rel=canonical` link.
    #[n(10)] pub canonical: Option<String>,
    /// When the request started.
    #[n(11)] pub fetched_at: Timestamp,
    /// 1 at first, and higher for each later record of the same URL.
    #[n(12)] pub pass: u32,
    /// How it differs from the pass before, once the crawl has been refreshed.
    #[n(13)] pub change: Option<Change>,
    /// The values of each `--extract` selector.
    #[n(14)] pub fields: BTreeMap<String, Vec<String>>,
    /// Why the page could not be fetched again. The fields about its body are then its last good ones.
    #[serde(default)]
    #[n(15)] pub refresh_error: Option<String>,
    /// The `lang` of the page's `<html>`, or else its `Content-Language`.
    #[serde(default)]
    #[n(16)] pub language: Option<String>,
    /// The page's `<meta name=description>`.
    #[serde(default)]
    #[n(17)] pub description: Option<String>,
    /// Whether a `<meta>` tag or a header asks that it is left out of indexes.
    #[serde(default)]
    #[cbor(default)] #[n(18)] pub noindex: bool,
    /// Milliseconds from the start of the request to the end of the reply.
    #[serde(default)]
    #[n(19)] pub response_ms: Option<u32>,
    /// Whether it was run in the browser. Its title, digest, fields and content are then of what that showed.
    #[serde(default)]
    #[cbor(default)] #[n(20)] pub rendered: bool,
    /// Whether it is outside the scope, and was requested only by `--check-links`.
    #[serde(default)]
    #[cbor(default)] #[n(21)] pub outside: bool,
    /// Its main content, where a stream or an export has that. `pages.jsonl` never does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cbor(skip)] pub content: Option<String>,
}

/// What a refresh found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(enum_map::Enum, strum::Display, Encode, Decode)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Change {
    #[n(0)] New,
    #[n(1)] Changed,
    #[n(2)] Unchanged,
    #[n(3)] Gone,
}

/// A body's xxh3-128, written as 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Digest(#[cbor(with = "crate::bloom::hash_bytes")] pub u128);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u128::from_str_radix(&String::deserialize(deserializer)?, 16)
            .map(Self)
            .map_err(de::Error::custom)
    }
}

/// A time, written in RFC 3339 with milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(transparent)]
pub struct Timestamp(pub SystemTime);

impl Default for Timestamp {
    fn default() -> Self {
        Self(SystemTime::UNIX_EPOCH)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(self.0.max(SystemTime::UNIX_EPOCH)).fmt(f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        humantime_serde::deserialize(deserializer).map(Self)
    }
}
