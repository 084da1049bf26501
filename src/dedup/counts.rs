//! What a set has counted. Each commit ends with all of it.

use enum_map::EnumMap;
use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::keys::{Reason, Spelling, Verdict};
use crate::canon::Rule;
use crate::store::cbor::counts;

/// Running totals of a set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[serde(default)]
#[rustfmt::skip]
pub struct Counts {
    /// Lines that were new.
    #[n(0)] pub new: u64,
    /// Lines spelled as an earlier one was.
    #[n(1)] pub identical: u64,
    /// The other duplicates, by the rule that they needed.
    #[cbor(with = "counts")] #[serde(deserialize_with = "counts::deserialize")]
    #[n(2)] pub by_rule: EnumMap<Rule, u64>,
    /// Of the new lines, those that were no http(s) URL.
    #[n(3)] pub new_text: u64,
    /// Of the identical lines, those that were no http(s) URL.
    #[n(4)] pub identical_text: u64,
    /// Keys that were made new again.
    #[n(5)] pub forgotten: u64,
    /// The filter's maybes that the exact set overruled.
    #[n(6)] pub false_positives: u64,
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
