//! Which parameters have never changed a page, after Bar-Yossef et al., "Do Not Crawl in the DUST".
//!
//! Two fetched URLs that differ in one parameter are one sample. A rule is for one host and one
//! path pattern, since a name can be junk on one page and matter on the next.

use std::collections::BTreeMap;

use memchr::memmem;
use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::canon::{Normalizer, Parts};

/// Agreeing samples before a parameter counts as junk.
const ENOUGH_SAMPLES: u64 = 5;
/// Past these, a site's parameters are simply not learned.
const MOST_RULES: usize = 20_000;
const MOST_PARAMS: usize = 8;
const LONGEST_SUBJECT: usize = 256;

/// A parameter on one host, under one path pattern.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Encode, Decode)]
#[rustfmt::skip]
pub struct Subject {
    /// The host, with its port unless that is the default.
    #[n(0)] pub host: String,
    /// The path, with `*` for each segment that looks like an id or a slug.
    #[n(1)] pub path: String,
    /// The parameter's name.
    #[n(2)] pub param: String,
}

/// What comparing two pages showed. A bare page is one whose URL lacks the parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Sample {
    #[n(0)] Same,
    #[n(1)] Different,
    #[n(2)] SameAsBare,
    #[n(3)] DifferentFromBare,
}

/// The samples of one [`Subject`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Pairs with two values and one page.
    pub same: u64,
    /// Pairs with two values and two pages.
    pub different: u64,
    /// Pages that were the same without the parameter.
    pub same_as_bare: u64,
    /// Pages that were not.
    pub different_from_bare: u64,
}

impl Tally {
    /// Whether any value of the parameter gives the same page.
    pub fn value_is_junk(self) -> bool {
        self.different == 0 && (self.same >= ENOUGH_SAMPLES || self.is_junk())
    }

    /// Whether the page is also the same without it, as `ignore-params` assumes.
    pub fn is_junk(self) -> bool {
        self.different + self.different_from_bare == 0
            && self.same_as_bare > 0
            && self.same + self.same_as_bare >= ENOUGH_SAMPLES
    }
}

/// The tallies of a crawl.
#[derive(Default, Serialize, Deserialize)]
pub struct LearnedRules(BTreeMap<Subject, Tally>);

impl LearnedRules {
    /// Counts a sample.
    pub fn add(&mut self, subject: &Subject, sample: Sample) {
        if self.0.len() >= MOST_RULES && !self.0.contains_key(subject) {
            return;
        }
        let tally = self.0.entry(subject.clone()).or_default();
        *match sample {
            Sample::Same => &mut tally.same,
            Sample::Different => &mut tally.different,
            Sample::SameAsBare => &mut tally.same_as_bare,
            Sample::DifferentFromBare => &mut tally.different_from_bare,
        } += 1;
    }

    /// The samples of one subject so far.
    pub fn tally(&self, subject: &Subject) -> Tally {
        self.0.get(subject).copied().unwrap_or_default()
    }

    /// Every subject with its tally, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&Subject, Tally)> {
        self.0.iter().map(|(subject, &tally)| (subject, tally))
    }
}

/// Each parameter of a key that can be learned, with the key as it would be without it.
pub(crate) fn subjects(key: Parts<'_>) -> impl Iterator<Item = (Subject, String)> {
    let fits = key.authority().len() + key.path().len() <= LONGEST_SUBJECT;
    learnable(key).filter(move |_| fits).map(move |name| {
        let others: Vec<_> = key
            .params()
            .filter(|&(other, _)| other != name)
            .map(|(_, pair)| pair)
            .collect();
        let mark = if others.is_empty() { "" } else { "?" };
        let bare = format!("{}{}{mark}{}", key.origin(), key.path(), others.join("&"));
        (
            Subject {
                host: key.authority().into(),
                path: pattern(key.path()),
                param: name.into(),
            },
            bare,
        )
    })
}

/// The [`subjects`] of a request URL.
pub(crate) fn subjects_of(normalizer: &Normalizer, url: &str) -> Vec<(Subject, String)> {
    let key = url
        .contains('?')
        .then(|| normalizer.key(url).ok())
        .flatten();
    key.map(|key| subjects(Parts::of(&key.text)).collect())
        .unwrap_or_default()
}

/// For each of [`subjects`], a hash of the body less that parameter's values in its links. A site
/// that hands a junk parameter on to its links still gives equal hashes.
pub(crate) fn masked_digests(key: Parts, body: &[u8]) -> Vec<u64> {
    let masked_digest = |name: &str| {
        let (mut hasher, mut done) = (Xxh3Default::new(), 0);
        let assignment = format!("{name}=");
        for start in memmem::find_iter(body, &assignment) {
            let value = start + assignment.len();
            if start >= done && is_in_link(&body[..start]) {
                hasher.update(&body[done..value]);
                done = value
                    + body[value..]
                        .iter()
                        .take_while(|byte| !b"&#\"'<> \n".contains(byte))
                        .count();
            }
        }
        hasher.update(&body[done..]);
        hasher.digest()
    };
    learnable(key).map(masked_digest).collect()
}

fn learnable(key: Parts<'_>) -> impl Iterator<Item = &str> {
    let comes_once =
        move |name: &&str| key.params().filter(|(other, _)| other == name).count() == 1;
    let is_plain = |name: &&str| (1..=64).contains(&name.len()) && !name.contains('*');
    key.params()
        .take(MOST_PARAMS)
        .map(|(name, _)| name)
        .filter(is_plain)
        .filter(comes_once)
}

/// Whether `before` ends inside the query of an `href`. In a `src` the value picks the content.
fn is_in_link(before: &[u8]) -> bool {
    let near = &before[before.len().saturating_sub(512)..];
    let attribute = near
        .rsplit(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();
    matches!(near.last(), Some(b'?' | b'&' | b';'))
        && attribute
            .get(..5)
            .is_some_and(|name| name.eq_ignore_ascii_case(b"href="))
}

fn pattern(path: &str) -> String {
    let is_id = |segment: &str| {
        segment.bytes().any(|byte| byte.is_ascii_digit())
            || segment.matches(['-', '_']).count() >= 2
    };
    path.split('/')
        .map(|segment| if is_id(segment) { "*" } else { segment })
        .collect::<Vec<_>>()
        .join("/")
}
