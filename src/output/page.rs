//! One line of `pages.jsonl`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A URL that was requested, with its final outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page {
    /// The URL as it was linked, less its fragment.
    pub url: String,
    /// `None` if there was no reply.
    pub status: Option<u16>,
    /// Why there was no reply, or why it was read only in part.
    pub error: Option<String>,
    /// Links from a seed. A redirect adds none.
    pub depth: u32,
    /// The page, sitemap or redirect that led here first.
    pub referrer: Option<String>,
    /// Where a redirect leads.
    pub location: Option<String>,
    /// The `Content-Type` header.
    pub content_type: Option<String>,
    /// The size of the decoded body.
    pub bytes: u64,
    /// A hash of the decoded body.
    pub digest: Option<Digest>,
    /// The page's `<title>`.
    pub title: Option<String>,
    /// The page's `rel=canonical` link.
    pub canonical: Option<String>,
    /// When the request started.
    pub fetched_at: Timestamp,
    /// 1 at first, and higher for each later record of the same URL.
    pub pass: u32,
    /// How it differs from the pass before, once the crawl has been refreshed.
    pub change: Option<Change>,
    /// The values of each `--extract` selector.
    pub fields: BTreeMap<String, Vec<String>>,
}

/// What a refresh found.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, enum_map::Enum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Change {
    New,
    Changed,
    Unchanged,
    Gone,
}

/// A body's xxh3-128, written as 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub u128);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.to_le_bytes().serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            u128::from_str_radix(&String::deserialize(deserializer)?, 16)
                .map(Self)
                .map_err(de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer)
                .map(u128::from_le_bytes)
                .map(Self)
        }
    }
}

/// A time, written in RFC 3339 with milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub SystemTime);

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(self.0.max(SystemTime::UNIX_EPOCH)).fmt(f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.max(SystemTime::UNIX_EPOCH).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = if deserializer.is_human_readable() {
            humantime_serde::deserialize(deserializer)
        } else {
            SystemTime::deserialize(deserializer)
        };
        time.map(Self)
    }
}
