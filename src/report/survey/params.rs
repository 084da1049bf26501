//! Which parameters have never changed a page, after Bar-Yossef et al., "Do Not Crawl in the DUST".
//!
//! Two fetched URLs that differ in one parameter are one sample. A suggestion is for one host and one
//! path pattern, since a name can be junk on one page and matter on the next.

use std::collections::BTreeMap;

use super::patterns::masked_path;
use crate::canon::Parts;

/// Agreeing samples before a parameter counts as junk.
const ENOUGH_SAMPLES: u64 = 5;
/// Past these, a site's parameters are simply not learned.
const MOST_RULES: usize = 20_000;
const MOST_PARAMS: usize = 8;
const LONGEST_SUBJECT: usize = 256;

/// A parameter on one host, under one path pattern.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// The host, with its port unless that is the default.
    pub host: String,
    /// The path, with `*` for each segment that looks like an id or a slug.
    pub path: String,
    /// The parameter's name.
    pub param: String,
}

/// What comparing two pages showed. A bare page is one whose URL lacks the parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Sample {
    Same,
    Different,
    SameAsBare,
    DifferentFromBare,
}

/// The samples of one [`Subject`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// Whether the page is the same with any value and without it, as `ignore-params` assumes.
    pub fn is_junk(self) -> bool {
        self.different + self.different_from_bare == 0
            && self.same_as_bare > 0
            && self.same + self.same_as_bare >= ENOUGH_SAMPLES
    }
}

/// The tallies of a crawl.
#[derive(Default)]
pub struct Tallies(BTreeMap<Subject, Tally>);

impl Tallies {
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
                path: masked_path(key.path()),
                param: name.into(),
            },
            bare,
        )
    })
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
