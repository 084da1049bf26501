//! A set that is only its filter.

use super::keys::Spelling;
use super::{Counts, Keys, Verdict};
use crate::bloom::ScalableBloom;
use crate::seen::PREFETCH_AHEAD;

pub(super) struct Approximate {
    pub filter: ScalableBloom,
    pub counts: Counts,
}

impl Approximate {
    /// The verdicts of the filter alone, which does not know how a key was first spelled.
    pub fn decide(&mut self, keys: &Keys) -> Vec<Verdict> {
        let decide = |(at, &spelling): (usize, &Spelling)| {
            if let Some(&ahead) = keys.fingerprints.get(at + PREFETCH_AHEAD) {
                self.filter.prefetch(ahead);
            }
            let verdict = match self.filter.add_if_new(keys.fingerprints[at]) {
                true => Verdict::New,
                false => Verdict::Duplicate(spelling.repeats(Spelling::default())),
            };
            self.counts.record(spelling, verdict);
            verdict
        };
        keys.spellings.iter().enumerate().map(decide).collect()
    }
}
