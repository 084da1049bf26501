//! A set of seen URLs for any use, on the crawler's own keys, filter and exact set.
//!
//! ```
//! use bloomcrawl::canon::Rule;
//! use bloomcrawl::dedup::{Reason, SeenSet, Verdict};
//! use bloomcrawl::settings::Settings;
//!
//! let mut seen = SeenSet::temporary(&Settings::default())?;
//! let verdicts = seen.insert(&["https://example.org/a", "https://example.org/a?utm_source=x"])?;
//! assert_eq!(verdicts, [Verdict::New, Verdict::Duplicate(Reason::Rule(Rule::Tracking))]);
//! # Ok::<(), bloomcrawl::store::StoreError>(())
//! ```
//!
//! [`SeenSet::open`] remembers in a directory, [`Stream`] runs whole lists through a set, and
//! [`Shard`] reads a directory that another process may be writing.

pub(crate) mod answers;
mod approximate;
mod backlog;
mod counts;
mod disk;
mod item;
mod keyed_batch;
pub(crate) mod keys;
mod plan;
mod readers;
mod set;
mod shard;
mod spill;
pub(crate) mod state;
mod stats;
mod stream;

pub use counts::Counts;
pub use item::StreamError;
pub use keyed_batch::Print;
pub use keys::{Keyer, Keys, Reason, Verdict};
pub use plan::{Plan, PlannedLayer};
#[cfg(feature = "service")]
pub(crate) use set::Change;
pub use set::SeenSet;
pub use shard::{LookupCounts, LookupState, Shard};
pub use stats::{LineCounts, SetStats};
pub use stream::{Stopper, Stream};

/// How often an idle set is committed, which gets its last rows synced.
pub(crate) const IDLE_COMMIT: std::time::Duration = std::time::Duration::from_millis(500);
