//! From lines to fingerprints, and from two spellings to the reason that they are one.

use std::fmt;
use std::sync::Arc;

use minicbor::{Decode, Encode};
use xxhash_rust::xxh3::xxh3_64;

use crate::bloom::{Fingerprint, Seed};
use crate::canon::{AppliedRules, Key, KeyRules, Normalizer, Rule};
use crate::seen::Value;

/// What a set says of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The set had not seen its key.
    New,
    /// The set had.
    Duplicate(Reason),
}

impl Verdict {
    /// Whether this is [`Verdict::New`].
    pub fn is_new(self) -> bool {
        self == Self::New
    }
}

/// Why a line is a duplicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is spelled as the first one was.
    Identical,
    /// The strongest rule that it or the first spelling needed.
    Rule(Rule),
}

impl Reason {
    /// `identical`, or the rule's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Rule(rule) => rule.name(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a set keeps of a spelling. The top four bits are the strongest rule that was applied, counting
/// from 1, and the rest are a hash that tells a plain repeat from another spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Spelling(pub u16);

impl Spelling {
    const HASH_BITS: u32 = 12;
    /// A line that is no URL.
    pub const TEXT: Self = Self(1);
    pub const FORGOTTEN: Self = Self(2);

    fn of(url: &[u8], key: &Key<'_>) -> Self {
        const { assert!(Rule::ALL.len() < 1 << (u16::BITS - Self::HASH_BITS)) };
        key.fired.strongest().map_or_else(Self::default, |rule| {
            Self(
                (rule as u16 + 1) << Self::HASH_BITS
                    | (xxh3_64(url) >> (64 - Self::HASH_BITS)) as u16,
            )
        })
    }

    /// Why this spelling is a duplicate of `first`.
    pub fn repeats(self, first: Self) -> Reason {
        let rule = self.applied().merging(first.applied());
        rule.filter(|_| self != first)
            .map_or(Reason::Identical, Reason::Rule)
    }

    /// Only the strongest of the rules is kept.
    fn applied(self) -> AppliedRules {
        let rank = usize::from(self.0 >> Self::HASH_BITS).wrapping_sub(1);
        Rule::ALL
            .get(rank)
            .map_or_else(AppliedRules::default, |&rule| rule.into())
    }

    /// The spelling, unless it stands for a key that was forgotten.
    pub fn remembered(self) -> Option<Self> {
        (self != Self::FORGOTTEN).then_some(self)
    }
}

impl Value for Spelling {
    const BYTES: usize = 2;

    fn to_bits(self) -> u64 {
        self.0.into()
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits as u16)
    }
}

/// Lines made ready for one set by its [`Keyer`].
#[derive(Debug, Default)]
pub struct Keys {
    pub(super) fingerprints: Vec<Fingerprint>,
    pub(super) spellings: Vec<Spelling>,
}

impl Keys {
    pub(super) fn extend_from(&mut self, later: &Self) {
        self.fingerprints.extend_from_slice(&later.fingerprints);
        self.spellings.extend_from_slice(&later.spellings);
    }

    pub(super) fn of(keys: impl Iterator<Item = (Fingerprint, Spelling)>) -> Self {
        let (fingerprints, spellings) = keys.unzip();
        Self {
            fingerprints,
            spellings,
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Fingerprint, Spelling)> {
        (self.fingerprints.iter().copied()).zip(self.spellings.iter().copied())
    }

    pub(super) fn clear(&mut self) {
        self.fingerprints.clear();
        self.spellings.clear();
    }
}

/// Normalises and hashes lines for one set. That is most of the work and needs nothing of the set,
/// so clones can do it on other threads.
#[derive(Clone, Debug)]
pub struct Keyer {
    normalizer: Arc<Normalizer>,
    seed: Seed,
}

impl Keyer {
    pub(super) fn new(rules: &KeyRules, seed: Seed) -> Self {
        Self {
            normalizer: Arc::new(Normalizer::new(rules)),
            seed,
        }
    }

    /// The keys of these lines. A line that is no http(s) URL is its own key.
    pub fn keys(&self, lines: impl IntoIterator<Item: AsRef<[u8]>>) -> Keys {
        Keys::of(lines.into_iter().map(|line| self.one(line.as_ref())))
    }

    #[inline]
    pub(super) fn one(&self, line: &[u8]) -> (Fingerprint, Spelling) {
        self.one_with_text(line, |_| {})
    }

    /// Also shows the key as text to `on_text`.
    #[inline]
    pub(super) fn one_with_text(
        &self,
        line: &[u8],
        on_text: impl FnOnce(&[u8]),
    ) -> (Fingerprint, Spelling) {
        let Some(key) = self.url_key(line) else {
            on_text(line);
            return self.text(line);
        };
        on_text(key.text.as_bytes());
        (
            self.seed.fingerprint(key.text.as_bytes()),
            Spelling::of(line, &key),
        )
    }

    /// The key of a line as plain text, whatever it looks like. It never equals a URL's key.
    pub(super) fn text(&self, line: &[u8]) -> (Fingerprint, Spelling) {
        (Seed(!self.seed.0).fingerprint(line), Spelling::TEXT)
    }

    #[inline]
    fn url_key<'a>(&self, line: &'a [u8]) -> Option<Key<'a>> {
        self.normalizer.key(str::from_utf8(line).ok()?).ok()
    }
}
