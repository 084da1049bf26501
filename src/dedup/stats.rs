//! The report on a set.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Counts;
use crate::bloom::{FilterStats, LayerStats};
use crate::numbers::thousands;
use crate::seen::Summary;
use crate::store::{Directory, Kind, StoreError};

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
        let summary = Summary::<Counts>::latest(directory)?;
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
        let mut row =
            |label: &str, number: u64| writeln!(f, "{label:<20}{:>15}", thousands(number));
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
