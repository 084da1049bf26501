//! What a user chooses about the filter, and the limits of each choice.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::sizing::{LayerSize, MAX_LAYER_BYTES, MAX_LAYER_KEYS, MAX_LAYERS};

const FP_RATE: RangeInclusive<f64> = 1e-15..=0.5;
const GROWTH: RangeInclusive<u32> = 2..=16;
const TIGHTENING: RangeInclusive<f64> = 0.5..=0.99;

/// How a filter starts and grows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FilterSettings {
    /// The keys that the first layer holds: 1 to 4 billion, in at most 8 GiB.
    pub capacity: u64,
    /// The bound on the false-positive rate of all layers together: 1e-15 to 0.5.
    pub fp_rate: f64,
    /// Each layer holds this many times the keys of the one before: 2 to 16.
    pub growth: u32,
    /// Each layer errs this many times as often as the one before: 0.5 to 0.99.
    pub tightening: f64,
}

impl Default for FilterSettings {
    fn default() -> Self {
        Self {
            capacity: 1_000_000,
            fp_rate: 0.01,
            growth: 2,
            tightening: 0.85,
        }
    }
}

/// A filter setting outside its limits.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum SettingsError {
    /// [`FilterSettings::capacity`] is out of range.
    #[error(
        "the filter's capacity must be from 1 to {MAX_LAYER_KEYS}, not {0}; the filter grows past it by itself"
    )]
    Capacity(u64),
    /// [`FilterSettings::fp_rate`] is out of range.
    #[error("the false-positive rate must be from {:e} to {}, not {value:?}; write 1% as 0.01", FP_RATE.start(), FP_RATE.end(), value = .0)]
    FpRate(f64),
    /// [`FilterSettings::growth`] is out of range.
    #[error("the filter's growth must be from {} to {}, not {value}", GROWTH.start(), GROWTH.end(), value = .0)]
    Growth(u32),
    /// [`FilterSettings::tightening`] is out of range.
    #[error("the filter's tightening must be from {} to {}, not {value:?}", TIGHTENING.start(), TIGHTENING.end(), value = .0)]
    Tightening(f64),
    /// The first layer would take this many bytes, which is too many.
    #[error("the filter's first layer would take {} MiB, and the limit is {} MiB; lower the capacity, as the filter grows by itself", .0 >> 20, MAX_LAYER_BYTES >> 20)]
    TooLarge(u64),
}

impl FilterSettings {
    /// Checks every setting against its limits.
    pub fn check(&self) -> Result<(), SettingsError> {
        if !(1..=MAX_LAYER_KEYS).contains(&self.capacity) {
            return Err(SettingsError::Capacity(self.capacity));
        }
        if !FP_RATE.contains(&self.fp_rate) {
            return Err(SettingsError::FpRate(self.fp_rate));
        }
        if !GROWTH.contains(&self.growth) {
            return Err(SettingsError::Growth(self.growth));
        }
        if !TIGHTENING.contains(&self.tightening) {
            return Err(SettingsError::Tightening(self.tightening));
        }
        match self.first_layer().bytes() {
            bytes if bytes > MAX_LAYER_BYTES => Err(SettingsError::TooLarge(bytes)),
            _ => Ok(()),
        }
    }

    /// The layers that a filter has once it holds `keys` keys. Their capacities sum to less than
    /// `keys` only if that is past the largest filter, of 256 layers of 8 GiB.
    ///
    /// ```
    /// let layers = bloomcrawl::bloom::FilterSettings::default().layers_for(5_000_000)?;
    /// let capacities: Vec<u64> = layers.iter().map(|layer| layer.capacity).collect();
    /// assert_eq!(capacities, [1_000_000, 2_000_000, 4_000_000]);
    /// # Ok::<(), bloomcrawl::bloom::SettingsError>(())
    /// ```
    pub fn layers_for(&self, keys: u64) -> Result<Vec<LayerSize>, SettingsError> {
        self.check()?;
        let mut last = self.first_layer();
        let mut room = last.capacity;
        let mut layers = vec![last];
        while room < keys && layers.len() < MAX_LAYERS {
            last = self.layer_after(&last);
            room += last.capacity;
            layers.push(last);
        }
        Ok(layers)
    }

    /// The layers' errors are a geometric series, and this first term makes it sum to `fp_rate`.
    pub(super) fn first_layer(&self) -> LayerSize {
        LayerSize::new(self.capacity, self.fp_rate * (1.0 - self.tightening))
    }

    pub(super) fn layer_after(&self, full: &LayerSize) -> LayerSize {
        let capacity = full.capacity * u64::from(self.growth);
        LayerSize::new(capacity, full.target_error * self.tightening).within_limits()
    }
}
