//! How many bits a layer needs for its keys and its error.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::layer::{BLOCK_BYTES, WORDS};

pub(super) const MAX_LAYERS: usize = 256;
pub(super) const MAX_LAYER_KEYS: u64 = 4_000_000_000;
pub(super) const MAX_LAYER_BYTES: u64 = 8 << 30;
const MAX_PROBES: u32 = 64;

/// The formula gives the mean over all seeds. Aiming a little lower covers the spread between them.
const HEADROOM: f64 = 0.9;
/// Each probe is a cache miss, so one more has to shrink the layer to this share of its size.
const WORTH_A_PROBE: f64 = 0.9;
/// Below this, rounding would show in [`probe_error`], and more probes are smaller anyway.
const LEAST_PROBE_ERROR: f64 = 1e-9;

/// The size of a textbook Bloom filter, whose bits may lie anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ClassicSize {
    /// m = −n·ln p / (ln 2)²
    pub bits: u64,
    /// k = round(m/n · ln 2)
    pub hashes: u32,
}

impl ClassicSize {
    /// The size for `keys` keys at a false-positive rate between 0 and 1.
    ///
    /// ```
    /// let size = bloomcrawl::bloom::ClassicSize::new(1_000_000, 0.01);
    /// assert_eq!((size.bits, size.hashes), (9_585_058, 7));
    /// ```
    pub fn new(keys: u64, fp_rate: f64) -> Self {
        let bits_per_key = -fp_rate.ln() / (LN_2 * LN_2);
        Self {
            bits: (keys as f64 * bits_per_key).round() as u64,
            hashes: ((bits_per_key * LN_2).round() as u32).max(1),
        }
    }
}

/// The size of one layer. It is saved with the layer and never computed again, so a saved filter
/// does not depend on how a platform rounds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerSize {
    /// The keys that the layer takes before the next one opens.
    pub capacity: u64,
    /// The share of the filter's error that this layer may use when full.
    pub target_error: f64,
    pub(super) blocks: u64,
    /// The blocks that one key touches.
    pub(super) probes: u32,
}

impl LayerSize {
    pub(super) fn new(capacity: u64, target_error: f64) -> Self {
        let blocks_per_key = |probes: u32| {
            let error_per_probe = (target_error * HEADROOM).powf(1.0 / f64::from(probes));
            f64::from(probes) / highest_load(error_per_probe)
        };
        let fewest = (target_error.ln() / LEAST_PROBE_ERROR.ln()).ceil() as u32;
        let probes = (fewest.max(1)..MAX_PROBES)
            .find(|&probes| blocks_per_key(probes + 1) > blocks_per_key(probes) * WORTH_A_PROBE)
            .unwrap_or(MAX_PROBES);
        let blocks = (capacity as f64 * blocks_per_key(probes)).ceil() as u64;
        Self {
            capacity,
            target_error,
            blocks,
            probes,
        }
    }

    /// Gives up capacity, and never accuracy, to stay within the limits of one layer.
    pub(super) fn within_limits(self) -> Self {
        let share = f64::min(
            MAX_LAYER_KEYS as f64 / self.capacity as f64,
            MAX_LAYER_BYTES as f64 / self.bytes() as f64,
        );
        if share >= 1.0 {
            return self;
        }
        Self {
            capacity: ((self.capacity as f64 * share) as u64).clamp(1, MAX_LAYER_KEYS),
            blocks: ((self.blocks as f64 * share) as u64).max(1),
            ..self
        }
    }

    /// Whether a size that was read back is one that sizing could have given.
    pub(super) fn is_valid(&self) -> bool {
        (1..=MAX_LAYER_KEYS).contains(&self.capacity)
            && (1..=MAX_LAYER_BYTES / BLOCK_BYTES as u64).contains(&self.blocks)
            && (1..=MAX_PROBES).contains(&self.probes)
            && self.target_error > 0.0
            && self.target_error < 1.0
    }

    /// The layer's memory.
    pub fn bytes(&self) -> u64 {
        self.blocks.saturating_mul(BLOCK_BYTES as u64)
    }

    /// The layer's bits.
    pub fn bits(&self) -> u64 {
        self.bytes().saturating_mul(8)
    }

    /// The bits that one key sets.
    pub fn hashes(&self) -> u32 {
        self.probes * WORDS as u32
    }

    /// The chance that the layer says "maybe" to a new key while it holds `keys` keys.
    pub fn error_at(&self, keys: u64) -> f64 {
        let load = keys as f64 * f64::from(self.probes) / self.blocks as f64;
        probe_error(load).powi(self.probes as i32)
    }
}

/// The chance that a probe finds all its bits set, where blocks hold `load` probes on average.
///
/// A block that holds j probes errs with (1 − (63/64)ʲ)⁸, and j follows a Poisson law. Expanding
/// the power turns the mean over j into nine terms, as the mean of xʲ is exp(load·(x − 1)).
fn probe_error(load: f64) -> f64 {
    const SIGNED_BINOMIALS: [f64; WORDS + 1] = [1., -8., 28., -56., 70., -56., 28., -8., 1.];
    let terms = (0..)
        .zip(SIGNED_BINOMIALS)
        .map(|(power, factor)| factor * (load * ((63.0_f64 / 64.0).powi(power) - 1.0)).exp());
    terms.sum::<f64>().clamp(0.0, 1.0)
}

/// The inverse of [`probe_error`], by bisection.
fn highest_load(error: f64) -> f64 {
    let (mut fits, mut too_high) = (0.01, 512.0);
    for _ in 0..40 {
        let middle = f64::midpoint(fits, too_high);
        if probe_error(middle) <= error {
            fits = middle;
        } else {
            too_high = middle;
        }
    }
    fits
}
