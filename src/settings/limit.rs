//! A limit that can be lifted again.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A whole number, or `none`. TOML has no null, and a stored limit must be one that a flag can lift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit(pub Option<u64>);

const EXPECTED: &str = "give a whole number, or \"none\" for no limit";

impl Limit {
    /// No limit.
    pub const NONE: Self = Self(None);

    /// Whether `count` is within the limit.
    pub fn allows(self, count: u64) -> bool {
        self.0.is_none_or(|most| count <= most)
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self::NONE);
        }
        text.parse()
            .map(|most| Self(Some(most)))
            .map_err(|_| EXPECTED)
    }
}

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.and_then(|most| i64::try_from(most).ok()) {
            Some(most) => serializer.serialize_i64(most),
            None => serializer.serialize_str("none"),
        }
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Some(most) => most.fmt(f),
            None => f.write_str("none"),
        }
    }
}
