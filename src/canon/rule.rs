//! The names of the rules, and sets of them.

use std::fmt;
use std::ops::{BitOr, BitOrAssign, BitXor};

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// One way in which two spellings may be the same page, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(enum_map::Enum, strum::IntoStaticStr, strum::VariantArray, Encode, Decode)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Rule {
    /// `/p#top` is `/p`.
    #[n(0)] Fragment,
    /// `HTTP://Host:80/a/../p` is `http://host/p`.
    #[n(1)] Syntax,
    /// `/%7e%2f` is `/~%2F`.
    #[n(2)] Escapes,
    /// `/p?` is `/p`, and `/p?a=1&` is `/p?a=1`.
    #[n(3)] EmptyQuery,
    /// `/p?z=1&a=2` is `/p?a=2&z=1`.
    #[n(4)] ParamOrder,
    /// `/p?utm_source=mail` is `/p`.
    #[n(5)] Tracking,
    /// `/p;jsessionid=0123456789ABCDEF` is `/p`.
    #[n(6)] SessionId,
    /// `/p?from=nav` is `/p`, if the user ignores `from`.
    #[n(7)] IgnoredParam,
    /// `http://host/` is `https://host/`.
    #[n(8)] Scheme,
    /// `www.example.com` is `example.com`.
    #[n(9)] Www,
    /// `/p/` is `/p`.
    #[n(10)] TrailingSlash,
    /// `/index.html` is `/`.
    #[n(11)] IndexFile,
    /// `/About` is `/about`.
    #[n(12)] PathCase,
}

impl Rule {
    /// Every rule, weakest first.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// The name that reports use, such as `session-id`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What the rule does, as a phrase.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fragment => "drops the #fragment, which is never sent",
            Self::Syntax => "spells the URL as a browser does: host case, default port, dots",
            Self::Escapes => "decodes needless %-escapes and upper-cases the rest",
            Self::EmptyQuery => "drops a ? or & with nothing after it",
            Self::ParamOrder => "sorts parameters by name",
            Self::Tracking => "drops tracking parameters such as utm_source",
            Self::SessionId => "drops session ids",
            Self::IgnoredParam => "drops parameters that the settings ignore",
            Self::Scheme => "merges http with https",
            Self::Www => "drops www. from the host",
            Self::TrailingSlash => "drops a slash at the end of the path",
            Self::IndexFile => "drops an index file such as index.html",
            Self::PathCase => "lower-cases the path",
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The set of rules that changed a URL.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
#[cbor(transparent)]
pub struct AppliedRules(pub(crate) u16);

impl AppliedRules {
    /// Whether no rule fired.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether `rule` fired.
    pub fn contains(self, rule: Rule) -> bool {
        self.0 & Self::from(rule).0 != 0
    }

    /// Adds `rule`.
    pub fn insert(&mut self, rule: Rule) {
        *self |= rule.into();
    }

    /// The same set less `rule`.
    #[must_use]
    pub fn without(self, rule: Rule) -> Self {
        Self(self.0 & !Self::from(rule).0)
    }

    /// The rules, weakest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Rule> {
        Rule::ALL
            .into_iter()
            .filter(move |&rule| self.contains(rule))
    }

    /// The rule to credit when a URL that these fired on merges into one that `first` fired on.
    /// What fired on only one of them is what they differ in.
    pub fn merging(self, first: Self) -> Option<Rule> {
        (self ^ first).strongest().or(self.strongest())
    }

    /// The rule that claims most, to which a merge is credited.
    pub fn strongest(self) -> Option<Rule> {
        Rule::ALL.get(self.0.checked_ilog2()? as usize).copied()
    }
}

impl From<Rule> for AppliedRules {
    fn from(rule: Rule) -> Self {
        Self(1 << rule as u16)
    }
}

impl BitOr for AppliedRules {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for AppliedRules {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitXor for AppliedRules {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl fmt::Debug for AppliedRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
