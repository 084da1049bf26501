//! What the URLs of one kind have brought so far.

use serde::{Deserialize, Serialize};

/// The evidence that it takes to hold a kind. Each fetch that brings nothing adds its weight.
pub(super) const ENOUGH: u32 = 256;
/// The weight of a plain copy. Sixty-four in a row miss a kind that matters one time in ten, once in 850.
pub(super) const COPY: u8 = 4;
/// The weight of a page that the site itself calls no page of its own.
pub(super) const DECLARED: u8 = 32;
/// A kind that has brought something only every so many fetches needs a longer run in proportion.
const USUAL_GAP: u64 = 7;
/// So many hits are no luck.
const PROVEN_HITS: u32 = 5;
/// Whatever the site declares, a run of so many of a kind's usual gaps comes by chance once in 3,000.
const FEWEST_GAPS: u64 = 8;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub fetched: u32,
    /// The fetches that brought something, themselves or through their links.
    pub hits: u32,
    /// The fetches since the last of those, and their weight.
    pub misses: u32,
    pub weight: u32,
    /// Those of the misses that came after there was enough evidence.
    checks: u32,
    pub held: u32,
}

impl Tally {
    pub fn hit(&mut self) {
        self.fetched = self.fetched.saturating_add(1);
        self.credit();
    }

    /// A fetch that was counted as a miss has led to something after all.
    pub fn credit(&mut self) {
        self.hits = self.hits.saturating_add(1).min(self.fetched);
        (self.misses, self.weight, self.checks) = (0, 0, 0);
    }

    pub fn miss(&mut self, weight: u8) {
        self.checks += u32::from(self.is_barren());
        self.fetched = self.fetched.saturating_add(1);
        self.misses = self.misses.saturating_add(1);
        self.weight = self.weight.saturating_add(weight.into());
    }

    /// The fetches from one hit to the next, on average.
    fn gap(&self) -> u64 {
        u64::from(self.fetched - self.misses) / u64::from(self.hits.max(1))
    }

    /// How much of the evidence for a hold there is, in percent.
    pub fn evidence(&self) -> u64 {
        let gap = self.gap();
        let by_weight =
            u64::from(self.weight) * 100 * USUAL_GAP / (u64::from(ENOUGH) * gap.max(USUAL_GAP));
        // A kind that has brought much may cost as many requests again before it is given up.
        let by_gaps = if self.hits > 2 { gap * FEWEST_GAPS } else { 1 };
        by_weight.min(u64::from(self.misses) * 100 / by_gaps.max(self.hits.into()))
    }

    pub fn is_barren(&self) -> bool {
        self.evidence() >= 100
    }

    pub fn yield_percent(&self) -> u32 {
        (u64::from(self.hits) * 100 / u64::from(self.fetched.max(1))) as u32
    }

    pub fn is_fruitful(&self) -> bool {
        (self.hits >= PROVEN_HITS || self.hits >= 2 && self.yield_percent() >= 60)
            && self.evidence() < 50
    }

    /// Spot checks grow more slowly than what is held, or a space without end would get them without
    /// end: as its square root, or its logarithm where the evidence is more than plain copies.
    pub fn is_check_due(&self) -> bool {
        let is_plain = self.weight < self.misses.saturating_mul(2 * u32::from(COPY));
        self.checks
            < if is_plain && self.hits >= 2 * PROVEN_HITS && self.gap() >= USUAL_GAP {
                // Its hits are rare but real, so a few checks would not find one.
                self.held.isqrt() * 4
            } else if is_plain {
                self.held.isqrt()
            } else {
                (self.held / 2 + 1).ilog2()
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn misses_until_barren(mut tally: Tally, weight: u8) -> u32 {
        while !tally.is_barren() {
            tally.miss(weight);
        }
        tally.misses
    }

    #[test]
    fn rare_hits_ask_for_a_longer_run_and_one_early_hit_does_not() {
        let mut tally = Tally::default();
        tally.hit();
        assert_eq!(
            [COPY, DECLARED].map(|weight| misses_until_barren(tally, weight)),
            [64, 8]
        );
        (0..41).for_each(|_| tally.miss(COPY));
        tally.hit();
        assert_eq!(misses_until_barren(tally, COPY), 192);
    }
}
