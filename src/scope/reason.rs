//! Why a URL was not fetched.

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

/// A skip is for one spelling of a URL. A hold keeps a page back, and a change of settings releases it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(enum_map::Enum, strum::IntoStaticStr, Encode, Decode)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
#[non_exhaustive]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Reason {
    #[n(0)] OutOfScope,
    #[n(1)] Excluded,
    #[n(2)] NotIncluded,
    #[n(3)] Robots,
    #[n(4)] Nofollow,
    #[n(5)] PrivateAddress,
    #[n(6)] MaxDepth,
    #[n(7)] MaxPagesPerHost,
    #[n(8)] RepeatingPath,
    #[n(9)] GrowingUrl,
    #[n(10)] RepeatingPages,
    #[n(11)] LearnedParam,
    #[n(12)] NestedAsset,
    #[n(13)] Action,
    #[n(14)] LearnedPattern,
    #[n(15)] TurnedAway,
    #[n(16)] SkipList,
}

impl Reason {
    /// The name that reports use, such as `out-of-scope`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it holds a page back, rather than skipping a spelling.
    pub fn is_hold(self) -> bool {
        self.row().0 != Kind::Skip
    }

    /// Whether it is one of the crawler traps.
    pub fn is_trap(self) -> bool {
        self.row().0 == Kind::Trap
    }

    /// Whether `--learn=false` releases it.
    pub fn is_learned(self) -> bool {
        self.row().0 == Kind::Learned
    }

    /// What happened, and the setting that changes it.
    pub fn describe(self) -> &'static str {
        self.row().1
    }

    #[rustfmt::skip]
    fn row(self) -> (Kind, &'static str) {
        use Kind::{Hold, Learned, Skip, Trap};
        match self {
            Self::OutOfScope => (Skip, "it is outside the seeds' scope (--scope)"),
            Self::Excluded => (Skip, "it matches --exclude"),
            Self::SkipList => (Skip, "it is in a list or a directory that was given to --skip"),
            Self::NotIncluded => (Skip, "it matches no --include"),
            Self::Robots => (Skip, "robots.txt disallows it (--ignore-robots)"),
            Self::Nofollow => (Skip, "the page that links it says nofollow (--ignore-robots)"),
            Self::PrivateAddress => (Skip, "its address is private and no seed names it (--allow-private)"),
            Self::TurnedAway => (Skip, "its host is outside the crawl, and has turned the crawler away"),
            Self::Action => (Skip, "following it would do something, such as log out or delete (--allow-action)"),
            Self::MaxDepth => (Hold, "it is deeper than --max-depth"),
            Self::MaxPagesPerHost => (Hold, "its host has reached --max-pages-per-host"),
            Self::RepeatingPath => (Trap, "a trap: its path repeats itself (--allow-trap)"),
            Self::GrowingUrl => (Trap, "a trap: each link on the way to it was longer than the last (--allow-trap)"),
            Self::RepeatingPages => (Trap, "a trap: a long chain of pages with nothing new leads to it (--allow-trap)"),
            Self::LearnedParam => (Learned, "URLs with such parameters have brought nothing new (--learn=false)"),
            Self::LearnedPattern => (Learned, "the site calls URLs like it no pages of their own, and they have brought nothing new (--learn=false)"),
            Self::NestedAsset => (Trap, "a trap: it is an asset of an asset, too many times over (--allow-trap)"),
        }
    }
}

#[derive(PartialEq, Eq)]
enum Kind {
    Skip,
    Hold,
    Trap,
    Learned,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
