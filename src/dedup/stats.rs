//! What a set has counted, and the report made of it.

use std::collections::BTreeMap;
use std::fmt;

use enum_map::EnumMap;
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};

use super::keys::Spelling;
use super::state::Event;
use super::{Reason, Verdict};
use crate::bloom::{FilterStats, LayerStats};
use crate::canon::Rule;
use crate::seen::Summary;
use crate::store::{Directory, Kind, StoreError};

/// Running totals of a set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Lines that were new.
    pub new: u64,
    /// Lines spelled as an earlier one was.
    pub identical: u64,
    /// The other duplicates, by the rule that they needed.
    pub by_rule: EnumMap<Rule, u64>,
    /// Of the new lines, those that were no http(s) URL.
    pub new_text: u64,
    /// Of the identical lines, those that were no http(s) URL.
    pub identical_text: u64,
    /// Keys that were made new again.
    pub forgotten: u64,
    /// The filter's maybes that the exact set overruled.
    pub false_positives: u64,
}

impl Counts {
    #[inline]
    pub(super) fn record(&mut self, spelling: Spelling, verdict: Verdict) {
        let is_text = u64::from(spelling == Spelling::TEXT);
        match verdict {
            Verdict::New => {
                self.new += 1;
                self.new_text += is_text;
            }
            Verdict::Duplicate(Reason::Identical) => {
                self.identical += 1;
                self.identical_text += is_text;
            }
            Verdict::Duplicate(Reason::Rule(rule)) => self.by_rule[rule] += 1,
        }
    }

    /// Lines that were not new.
    pub fn duplicates(&self) -> u64 {
        self.identical + self.by_rule.values().sum::<u64>()
    }

    /// All lines.
    pub fn lines(&self) -> u64 {
        self.new + self.duplicates()
    }

    /// Lines that were no http(s) URL.
    pub fn text(&self) -> u64 {
        self.new_text + self.identical_text
    }

    /// The duplicates for each reason that has any, the commonest first.
    pub fn reasons(&self) -> Vec<(Reason, u64)> {
        let rules = self
            .by_rule
            .iter()
            .map(|(rule, &count)| (Reason::Rule(rule), count));
        let mut reasons: Vec<_> = rules
            .chain([(Reason::Identical, self.identical)])
            .filter(|&(_, count)| count > 0)
            .collect();
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        reasons
    }

    /// What was counted after `earlier`.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            new: self.new - earlier.new,
            identical: self.identical - earlier.identical,
            by_rule: self
                .by_rule
                .map(|rule, count| count - earlier.by_rule[rule]),
            new_text: self.new_text - earlier.new_text,
            identical_text: self.identical_text - earlier.identical_text,
            forgotten: self.forgotten - earlier.forgotten,
            false_positives: self.false_positives - earlier.false_positives,
        }
    }
}

/// The report on a set. As JSON it has the fields that a crawl's report has, and some of its own.
#[derive(Clone, Debug, Serialize)]
pub struct SetStats {
    /// The keys that the set holds now.
    pub remembered: u64,
    /// Keys that were made new again.
    pub forgotten: u64,
    /// Always 0, as a set fetches nothing.
    pub pages: u64,
    /// The lines that it was given.
    pub links: LineCounts,
    /// The duplicate URLs by reason.
    pub duplicates: BTreeMap<&'static str, u64>,
    /// Always empty, as a set refuses nothing.
    pub skips: BTreeMap<&'static str, u64>,
    /// The Bloom filter.
    pub filter: FilterStats,
}

/// Lines by their fate. `found` is the sum of the other three.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LineCounts {
    /// All lines.
    pub found: u64,
    /// URLs that were new.
    pub new: u64,
    /// URLs that were not.
    pub duplicate: u64,
    /// Lines that were no http(s) URL, and were deduplicated as text.
    pub invalid: u64,
}

impl SetStats {
    /// The report on a set's directory, whether or not a writer has it.
    pub fn read(directory: &Directory) -> Result<Self, StoreError> {
        directory.expect(Kind::Set)?;
        let summary = Summary::<Counts>::latest::<Event>(directory)?;
        Ok(Self::new(&summary.totals, summary.layers))
    }

    pub(super) fn new(counts: &Counts, layers: Vec<LayerStats>) -> Self {
        let of_urls = Counts {
            identical: counts.identical - counts.identical_text,
            ..counts.clone()
        };
        Self {
            remembered: counts.new - counts.forgotten,
            forgotten: counts.forgotten,
            pages: 0,
            links: LineCounts {
                found: counts.lines(),
                new: counts.new - counts.new_text,
                duplicate: of_urls.duplicates(),
                invalid: counts.text(),
            },
            duplicates: of_urls
                .reasons()
                .into_iter()
                .map(|(reason, count)| (reason.name(), count))
                .collect(),
            skips: BTreeMap::new(),
            filter: FilterStats {
                layers,
                false_positives: counts.false_positives,
            },
        }
    }
}

impl fmt::Display for SetStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |count: u64| HumanCount(count).to_string();
        let mut row = |label: &str, number: u64| writeln!(f, "{label:<20}{:>15}", count(number));
        row("Remembered", self.remembered)?;
        row("Forgotten", self.forgotten)?;
        row("Lines", self.links.found)?;
        row("  new URLs", self.links.new)?;
        row("  duplicate URLs", self.links.duplicate)?;
        for (reason, &number) in &self.duplicates {
            row(&format!("    {reason}"), number)?;
        }
        row("  not URLs", self.links.invalid)?;
        row("False positives", self.filter.false_positives)?;
        self.filter.fmt(f)
    }
}
