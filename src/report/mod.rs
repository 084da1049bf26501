//! What a crawl did, read from its directory.

mod stats;

pub use stats::{FilterStats, Stats};
