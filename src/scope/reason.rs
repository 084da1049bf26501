//! Why a URL was not fetched.

use serde::{Deserialize, Serialize};

/// A skip refuses one spelling. A hold keeps a page back, and a change of settings releases it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    enum_map::Enum,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Reason {
    OutOfScope,
    Excluded,
    NotIncluded,
    Robots,
    Nofollow,
    PrivateAddress,
    MaxDepth,
    MaxPagesPerHost,
    RepeatingPath,
    GrowingUrl,
    RepeatingPages,
    LearnedParam,
}

impl Reason {
    /// The name that reports use, such as `out-of-scope`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it holds a URL back, rather than refusing a spelling.
    pub fn is_hold(self) -> bool {
        self >= Self::MaxDepth
    }

    /// Whether it is one of the crawler traps.
    pub fn is_trap(self) -> bool {
        matches!(
            self,
            Self::RepeatingPath | Self::GrowingUrl | Self::RepeatingPages
        )
    }

    /// What happened, and the setting that changes it.
    pub fn describe(self) -> &'static str {
        match self {
            Self::OutOfScope => "it is outside the seeds' scope (--scope)",
            Self::Excluded => "it matches --exclude",
            Self::NotIncluded => "it matches no --include",
            Self::Robots => "robots.txt disallows it",
            Self::Nofollow => "the page that links it says nofollow",
            Self::PrivateAddress => "its address is private and no seed names it (--allow-private)",
            Self::MaxDepth => "it is deeper than --max-depth",
            Self::MaxPagesPerHost => "its host has reached --max-pages-per-host",
            Self::RepeatingPath => "a trap: its path repeats itself (--allow-trap)",
            Self::GrowingUrl => {
                "a trap: each link on the way to it was longer than the last (--allow-trap)"
            }
            Self::RepeatingPages => {
                "a trap: a long chain of pages that repeat each other leads to it (--allow-trap)"
            }
            Self::LearnedParam => {
                "it differs from a fetched page only in a parameter that never mattered (--learn)"
            }
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
