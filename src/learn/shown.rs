//! What each host has shown so far, in Bloom filters of bounded size. Forgetting costs requests and
//! never a page, since all that is forgotten is new again.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::bloom::{FilterSettings, Fingerprint, ScalableBloom, Seed};

/// A false positive hides one feature, and new text has several.
const FP_RATE: f64 = 0.001;
const FIRST_CAPACITY: u64 = 1 << 14;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Shown {
    newer: Option<Filter>,
    older: Option<Filter>,
}

impl Shown {
    /// What only a URL of a higher rank has shown is still new for a plainer one. Otherwise
    /// `?version=2` would use up the text of its page, and get the page's own kind held.
    pub fn has(&self, host: u64, rank: u8, feature: u32) -> bool {
        let filters = || self.newer.iter().chain(&self.older);
        (0..=rank)
            .map(|rank| key(host, rank, feature))
            .any(|key| filters().any(|filter| filter.0.may_contain(key)))
    }

    pub fn add(&mut self, host: u64, rank: u8, features: impl Iterator<Item = u32>, memory: u64) {
        // A full filter's next layer would more than double it.
        let is_full = |Filter(filter): &Filter| {
            let next_layer_at = (filter.count() / FIRST_CAPACITY + 2).next_power_of_two()
                * FIRST_CAPACITY
                - FIRST_CAPACITY;
            filter.memory_bytes() > memory / 5 && filter.count() > next_layer_at / 10 * 9
                || filter.memory_bytes() > memory
        };
        if self.newer.as_ref().is_none_or(is_full) {
            let settings = FilterSettings {
                capacity: FIRST_CAPACITY,
                fp_rate: FP_RATE,
                ..FilterSettings::default()
            };
            self.older = self.newer.take();
            self.newer = ScalableBloom::new(settings, Seed(0)).ok().map(Filter);
        }
        if let Some(Filter(filter)) = &mut self.newer {
            features.for_each(|feature| filter.add(key(host, rank, feature)));
        }
    }

    pub fn memory_bytes(&self) -> u64 {
        self.newer
            .iter()
            .chain(&self.older)
            .map(|filter| filter.0.memory_bytes())
            .sum()
    }
}

fn key(host: u64, rank: u8, feature: u32) -> Fingerprint {
    Seed(host).fingerprint(&(u64::from(rank) << 32 | u64::from(feature)).to_le_bytes())
}

struct Filter(ScalableBloom);

impl Serialize for Filter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        self.0.save(&mut bytes).map_err(ser::Error::custom)?;
        serializer.serialize_bytes(&bytes)
    }
}

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ScalableBloom::load(<&[u8]>::deserialize(deserializer)?)
            .map(Self)
            .map_err(de::Error::custom)
    }
}
