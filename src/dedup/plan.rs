//! What a number of URLs would take, worked out without making a set.

use serde::Serialize;

use super::keys::Spelling;
use crate::bloom::{ClassicSize, FilterSettings, SettingsError};
use crate::seen::ExactSet;
use crate::settings::Settings;

/// A fingerprint, and a spelling of one to three bytes.
const JOURNAL_BYTES_PER_URL: u64 = 18;

/// The sizes for a number of distinct URLs.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// The URLs planned for.
    pub urls: u64,
    /// The bound on the filter's error.
    pub fp_rate: f64,
    /// A textbook filter sized for exactly these URLs.
    pub classic: ClassicSize,
    /// The layers that the scalable filter would have.
    pub layers: Vec<PlannedLayer>,
    /// The size of all layers.
    pub filter_bytes: u64,
    /// Their false-positive rate with these URLs in them.
    pub predicted_error: f64,
    /// The most memory: the filter and the `memory` budget.
    pub memory_bytes: u64,
    /// The exact set on disk. While its largest files are merged, it takes up to twice this.
    pub exact_set_bytes: u64,
    /// A set's directory: the exact set, the journal, and the filter in sled and for readers.
    pub disk_bytes: u64,
}

/// One layer of a [`Plan`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PlannedLayer {
    /// The URLs that it can take.
    pub capacity: u64,
    /// The URLs that it would hold.
    pub count: u64,
    /// Its size.
    pub bits: u64,
    /// The bits that one URL sets.
    pub hashes: u32,
    /// The false-positive rate that it may reach when full.
    pub target_error: f64,
}

impl Plan {
    /// The most URLs that a plan is made for. Any valid filter settings hold them.
    pub const MAX_URLS: u64 = 100_000_000_000;

    /// Plans for `urls` distinct URLs, or for [`MAX_URLS`](Self::MAX_URLS) if that is fewer.
    pub fn new(urls: u64, settings: &Settings) -> Result<Self, SettingsError> {
        let urls = urls.min(Self::MAX_URLS);
        let filter @ FilterSettings { fp_rate, .. } = settings.filter();
        let (mut layers, mut left, mut filter_bytes, mut predicted_error) =
            (Vec::new(), urls, 0, 0.0);
        for size in filter.layers_for(urls)? {
            let count = left.min(size.capacity);
            left -= count;
            filter_bytes += size.bytes();
            predicted_error += size.error_at(count);
            layers.push(PlannedLayer {
                capacity: size.capacity,
                count,
                bits: size.bits(),
                hashes: size.hashes(),
                target_error: size.target_error,
            });
        }
        let exact_set_bytes = ExactSet::<Spelling>::disk_bytes_for(urls);
        Ok(Self {
            urls,
            fp_rate,
            classic: ClassicSize::new(urls, fp_rate),
            layers,
            filter_bytes,
            predicted_error,
            memory_bytes: filter_bytes.saturating_add(settings.memory.as_u64()),
            exact_set_bytes,
            disk_bytes: exact_set_bytes + urls * JOURNAL_BYTES_PER_URL + 2 * filter_bytes,
        })
    }
}
