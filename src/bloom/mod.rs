//! A scalable Bloom filter for any bytes.
//!
//! The filter answers "new" for certain and "seen" as a maybe. It follows Almeida et al., "Scalable
//! Bloom Filters" (2007): a full layer is sealed, and a larger, stricter one opens, so the errors
//! of all layers sum to less than [`FilterSettings::fp_rate`] however many keys arrive.
//!
//! ```
//! use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};
//!
//! let settings = FilterSettings { capacity: 100, ..FilterSettings::default() };
//! let mut filter = ScalableBloom::new(settings, Seed::random())?;
//! for n in 0..10_000 {
//!     filter.insert(format!("key {n}"));
//! }
//! assert!(filter.contains("key 7"));
//! assert_eq!(filter.layers().len(), 7);
//! # Ok::<(), bloomcrawl::bloom::FilterError>(())
//! ```

mod fingerprint;
mod layer;
mod persist;
mod scalable;
mod settings;
mod sizing;
mod stats;
#[cfg(test)]
mod tests;

#[cfg(feature = "crawl")]
pub(crate) use fingerprint::hash_bytes;
pub use fingerprint::{Fingerprint, Seed};
pub use persist::{CHUNK_BYTES, FilterShape};
pub use scalable::{LayerStats, ScalableBloom};
pub use settings::{FilterSettings, SettingsError};
pub use sizing::{ClassicSize, LayerSize};
pub use stats::FilterStats;

/// Why a filter could not be made or loaded.
#[derive(Debug, thiserror::Error)]
pub enum FilterError {
    /// A setting is outside its limits.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The system refused the memory for a layer.
    #[error("no memory for a filter layer of {bytes} bytes; lower the filter's capacity")]
    OutOfMemory {
        /// The size of the layer.
        bytes: u64,
    },
    /// The input does not begin as a saved filter does.
    #[error("this is not a saved filter")]
    NotAFilter,
    /// The filter was saved in a format that this version does not know.
    #[error("the filter was saved in format {0}, which needs a newer bloomcrawl")]
    UnknownVersion(u32),
    /// The saved filter was cut short or altered.
    #[error("the saved filter is damaged: {0}")]
    Damaged(&'static str),
    /// The reader failed.
    #[error("cannot read the saved filter: {0}")]
    Read(std::io::Error),
}
